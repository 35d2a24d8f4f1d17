import { Stack } from './stack';
import { AwsError, HttpRequest, NotModelled, Operation, onlyKnown, queryParameters, queryResult } from '../aws/service';

/** Small, so that a caller that reads one page is caught. */
const PAGE_SIZE = 5;

/** Serves DescribeStacks, GetTemplate and ListStackResources, each for one stack. */
export class CloudFormationApi {
  public constructor(private readonly stacks: Map<string, Stack>) {}

  public route(request: HttpRequest): Operation {
    const { action, input } = queryParameters(request);
    onlyKnown(action, input, ['StackName', 'NextToken', 'TemplateStage']);
    const answers: Record<string, (stack: Stack) => object> = {
      DescribeStacks: ({ name, id, status, executionRoleArn, state: { source } }) => ({
        Stacks: [{
          StackName: name,
          StackId: id,
          // The bed keeps a status for top-level stacks only.
          StackStatus: this.stacks.has(name) ? status : 'CREATE_COMPLETE',
          RoleARN: executionRoleArn,
          Parameters: Object.entries(source?.template.Parameters ?? {})
            .map(([ParameterKey, { Default }]) => ({ ParameterKey, ParameterValue: source!.parameters[ParameterKey] ?? Default })),
        }],
      }),
      GetTemplate: ({ state }) => ({ TemplateBody: JSON.stringify(state.source?.template).replace(/[^ -~]/gu, '?') }),
      ListStackResources: ({ state }) => {
        const start = Number(input.NextToken ?? 0);
        return {
          StackResourceSummaries: [...state.resources.values()].slice(start, start + PAGE_SIZE)
            .map(({ logicalId, physicalId, type }) => ({ LogicalResourceId: logicalId, PhysicalResourceId: physicalId, ResourceType: type })),
          NextToken: start + PAGE_SIZE < state.resources.size ? start + PAGE_SIZE : undefined,
        };
      },
    };
    if (!answers[action] || !input.StackName) {
      throw new NotModelled(`cloudformation:${action} of ${input.StackName}`);
    }
    return {
      action: `cloudformation:${action}`,
      resource: '*',
      run: () => {
        const all = [...this.stacks.values()].flatMap((stack) => [stack, ...stack.resources().flatMap(({ nested }) => nested ?? [])]);
        const stack = all.find(({ name, id }) => [name, id].includes(input.StackName));
        if (!stack) {
          throw new AwsError('ValidationError', `Stack with id ${input.StackName} does not exist`);
        }
        return queryResult(action, answers[action](stack));
      },
    };
  }
}
