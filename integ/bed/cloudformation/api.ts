import { Stack } from './stack';
import type { Aws } from '../aws';
import { AwsError, HttpRequest, NotModelled, Operation, arnIn, onlyKnown, queryParameters, queryResult } from '../aws/service';

/** Small, so that a caller that reads one page is caught. */
const PAGE_SIZE = 5;

/** Serves DescribeStacks, GetTemplate, ListStackResources and SignalResource, each for one stack. */
export class CloudFormationApi {
  private readonly stacks: Map<string, Stack>;

  public constructor(private readonly aws: Aws) {
    this.stacks = aws.stacks;
  }

  public route(request: HttpRequest): Operation {
    const { action, input } = queryParameters(request);
    onlyKnown(action, input, ['StackName', 'NextToken', 'TemplateStage', 'LogicalResourceId', 'UniqueId', 'Status']);
    const answers: Record<string, (stack: Stack) => object> = {
      DescribeStacks: ({ name, id, status, root, createdAt, updatedAt, executionRoleArn, state: { source } }) => ({
        Stacks: [{
          StackName: name,
          StackId: id,
          // The bed keeps a status for top-level stacks only.
          StackStatus: root?.status ?? status,
          RootId: root?.id,
          CreationTime: createdAt,
          LastUpdatedTime: updatedAt,
          RoleARN: executionRoleArn,
          Parameters: Object.entries(source?.template.Parameters ?? {})
            .map(([ParameterKey, { Default }]) => ({ ParameterKey, ParameterValue: source!.parameters[ParameterKey] ?? Default })),
        }],
      }),
      GetTemplate: ({ state }) => ({ TemplateBody: JSON.stringify(state.source?.template).replace(/[^ -~]/gu, '?') }),
      SignalResource: (stack) => {
        stack.signal(input.LogicalResourceId, input.UniqueId, input.Status);
        return {};
      },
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
    const all = [...this.stacks.values()].flatMap((each) => [each, ...each.resources().flatMap(({ nested }) => nested ?? [])]);
    const stack = all.find(({ name, id }) => [name, id].includes(input.StackName));
    return {
      action: `cloudformation:${action}`,
      resource: stack?.id ?? arnIn(this.aws, 'cloudformation', `stack/${input.StackName}/none`),
      run: () => {
        if (!stack) {
          throw new AwsError('ValidationError', `Stack with id ${input.StackName} does not exist`);
        }
        return queryResult(action, answers[action](stack));
      },
    };
  }
}
