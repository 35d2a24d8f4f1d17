import { Action, Request, templateIn } from './request';
import { StackIndex } from './stack-index';
import type { Aws } from '../../aws';
import { Resource } from '../resource';
import { Stack } from '../stack';
import { Template } from '../template';

/** Small, so that a caller that reads one page is caught. */
const PAGE_SIZE = 5;
const EVENTS_PAGE_SIZE = 100;

/** The types that can be imported, with the properties that identify a resource of each. */
const IDENTIFIERS: Record<string, string> = {
  'AWS::EKS::AccessEntry': 'PrincipalArn,ClusterName',
  'AWS::EKS::Cluster': 'Name',
  'AWS::IAM::Role': 'RoleName',
  'AWS::IAM::User': 'UserName',
  'AWS::Logs::LogGroup': 'LogGroupName',
};

/** The actions that change no stack. */
export function stackReads(aws: Aws, stacks: StackIndex): Record<string, Action> {
  const ofStack = (fields: string[], read: (stack: Stack, request: Request) => object | void): Action =>
    ({ fields, run: (request) => read(stacks.get(request.input.StackName), request) });
  return {
    DescribeStacks: {
      fields: [],
      run: (request) => {
        const { StackName } = request.input;
        return page(request, 'Stacks', (StackName ? [stacks.get(StackName)] : stacks.live()).map(describe));
      },
    },
    ListStacks: {
      fields: ['StackStatusFilter'],
      run: (request) => {
        const summaries = [...new Set([...stacks.live(), ...stacks.deleted])].map(summarize);
        return page(request, 'StackSummaries', summaries.filter((each) => request.input.StackStatusFilter?.includes(each.StackStatus) ?? true));
      },
    },
    ListExports: {
      fields: [],
      run: (request) => page(request, 'Exports', stacks.live().flatMap(({ id, state }) =>
        Object.entries(state.exports).map(([Name, Value]) => ({ Name, Value, ExportingStackId: id })))),
    },
    GetTemplateSummary: {
      fields: ['TemplateBody', 'TemplateURL'],
      run: (request) => ({ ResourceIdentifierSummaries: identifiersIn(templateIn(request, aws)) }),
    },
    GetTemplate: ofStack(['TemplateStage'], ({ state }) => ({ TemplateBody: JSON.stringify(state.source?.template)?.replace(/[^ -~]/gu, '?') })),
    ListStackResources: ofStack([], (stack, request) => page(request, 'StackResourceSummaries', resourcesOf(stack))),
    DescribeStackResources: ofStack(['LogicalResourceId'], (stack, { input: { LogicalResourceId: only } }) =>
      ({ StackResources: resourcesOf(stack).filter(({ LogicalResourceId }) => LogicalResourceId === (only ?? LogicalResourceId)) })),
    DescribeStackEvents: ofStack([], ({ events }, request) => page(request, 'StackEvents', events.newestFirst(), EVENTS_PAGE_SIZE)),
    // The findings of early validation and of hooks. The bed has neither.
    DescribeEvents: { fields: ['ChangeSetName', 'OperationId', 'Filters'], run: () => ({ OperationEvents: [] }) },
    SignalResource: ofStack(['LogicalResourceId', 'UniqueId', 'Status'], (stack, { input }) =>
      stack.signal(input.LogicalResourceId, input.UniqueId, input.Status)),
  };
}

function page({ input }: Request, field: string, items: unknown[], size: number = PAGE_SIZE): object {
  const start = Number(input.NextToken ?? 0);
  const end = start + size;
  return { [field]: items.slice(start, end), NextToken: end < items.length ? end : undefined };
}

function summarize({ name, id, status, root, createdAt, updatedAt }: Stack): { StackStatus: string } & Record<string, unknown> {
  return {
    StackName: name,
    StackId: id,
    // The bed keeps a status for top-level stacks only.
    StackStatus: root?.status ?? status,
    RootId: root?.id,
    CreationTime: createdAt,
    LastUpdatedTime: updatedAt,
  };
}

function describe(stack: Stack): object {
  const { source, outputs } = stack.state;
  return {
    ...summarize(stack),
    RoleARN: stack.executionRoleArn,
    EnableTerminationProtection: stack.terminationProtection,
    Parameters: Object.entries(stack.parameterValues).map(([ParameterKey, { given, resolved }]) =>
      ({ ParameterKey, ParameterValue: given, ResolvedValue: resolved })),
    Outputs: source && Object.entries(outputs).map(([OutputKey, OutputValue]) => ({ OutputKey, OutputValue })),
    Tags: Object.entries(stack.tags).map(([Key, Value]) => ({ Key, Value })),
  };
}

function resourcesOf({ state }: Stack): Record<string, unknown>[] {
  const describeResource = ({ logicalId, physicalId, type }: Resource): Record<string, unknown> =>
    ({ LogicalResourceId: logicalId, PhysicalResourceId: physicalId, ResourceType: type });
  return [...state.resources.values()].map(describeResource);
}

function identifiersIn({ Resources }: Template): object[] {
  return Object.entries(IDENTIFIERS)
    .map(([ResourceType, identifier]) => ({
      ResourceType,
      ResourceIdentifiers: [identifier],
      LogicalResourceIds: Object.keys(Resources).filter((id) => Resources[id].Type === ResourceType),
    }))
    .filter(({ LogicalResourceIds }) => LogicalResourceIds.length > 0);
}
