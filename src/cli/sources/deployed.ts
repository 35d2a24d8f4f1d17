import { CloudFormationClient, DescribeStacksCommand, GetTemplateCommand, paginateListStackResources } from '@aws-sdk/client-cloudformation';
import { readAssembly } from './assembly';
import { TEMPLATE_YAML, readYamlData } from '../../contract/yaml';
import { ClusterAccess, emptyCluster, isKnown } from '../../review/model/access';
import { clusterName } from '../../review/model/names';
import { Declared, declaredAccess } from '../../review/read/declared';
import { ResolvedApp } from '../../review/read/resolve';
import { NESTED_STACK, StackSource, TemplateSource, checkTemplate } from '../../review/read/template';
import { inWords } from '../../review/words';
import { AwsOptions, callAws, clientConfig, collect, concurrently } from '../aws';
import { CliError } from '../errors';

/**
 * What an assembly declares of a live cluster, and what the same stacks declare as they are deployed now.
 *
 * Only CloudFormation knows the names that it has generated, and which entries are a stack's own.
 */
export async function readAgainstDeployed(
  directory: string, live: Pick<ClusterAccess, 'name' | 'account' | 'region'>, options: AwsOptions,
): Promise<{ deployed: Declared; wanted: Declared }> {
  const { name, account, region } = live;
  const stacks = readAssembly(directory).map((stack) => ({ ...stack, account: stack.account ?? account, region: stack.region ?? region }));
  const isHere = (each: { account?: string; region?: string }): boolean => each.account === account && each.region === region;
  const client = new CloudFormationClient(clientConfig(options));
  const found = await concurrently(stacks, async (stack) =>
    (isHere(stack) ? callAws(`read the stack ${stack.name}`, () => readStack(client, stack.name)) : undefined));
  const deployedApp = new ResolvedApp(stacks.flatMap((stack, index) => (found[index] ? [{ ...stack, ...found[index] }] : [])));
  const wantedApp = new ResolvedApp(stacks.map((stack, index) =>
    ({ ...stack, ...withPhysicalIds(stack, found[index]), executionRoleArn: found[index]?.executionRoleArn ?? stack.executionRoleArn })));

  const deployed = declaredAccess(deployedApp).find((cluster) => isHere(cluster) && cluster.name === name);
  const all = declaredAccess(wantedApp);
  const here = all.filter(isHere);
  const unnamed = here.filter((cluster) => !isKnown(cluster.name) && !cluster.created);
  const wanted = here.find(({ created }) => created && created.resource === deployed?.created?.resource)
    ?? here.find((cluster) => cluster.name === name)
    ?? (deployed?.created && here.find(({ created }) => created?.stack === deployed.created!.stack));
  if (!wanted && !deployed && unnamed.length === 1) {
    // Its name comes from outside the app, so the caller's word is all there is.
    const same = declaredAccess(deployedApp).find((cluster) => cluster.name === unnamed[0].name);
    return { deployed: { app: deployedApp, cluster: same ?? emptyCluster(live) }, wanted: { app: wantedApp, cluster: unnamed[0] } };
  }
  if (!wanted && !deployed) {
    const others = all.map((cluster) => `${clusterName(cluster)} in ${cluster.account}/${cluster.region}`);
    throw new CliError(`${directory} declares nothing for the cluster ${name} in ${account}/${region}.${others.length > 0 ? ` It has ${inWords(others, 5)}.` : ''}`);
  }
  return {
    deployed: { app: deployedApp, cluster: deployed ?? emptyCluster(live) },
    wanted: { app: wantedApp, cluster: wanted ?? emptyCluster(live) },
  };
}

async function readStack(client: CloudFormationClient, StackName: string): Promise<TemplateSource & Pick<StackSource, 'executionRoleArn' | 'tags'> | undefined> {
  const stack = await client.send(new DescribeStacksCommand({ StackName })).then(({ Stacks }) => Stacks?.[0], (error: Error) => {
    if (!/does not exist/.test(error.message)) {
      throw error;
    }
  });
  if (!stack || ['REVIEW_IN_PROGRESS', 'ROLLBACK_COMPLETE', 'DELETE_COMPLETE'].includes(stack.StackStatus!)) {
    return undefined;
  }
  const { TemplateBody = '' } = await client.send(new GetTemplateCommand({ StackName, TemplateStage: 'Processed' }));
  const resources = await collect(paginateListStackResources({ client }, { StackName }), (page) => page.StackResourceSummaries);
  const nested = new Map<string, TemplateSource>();
  for (const { LogicalResourceId, PhysicalResourceId, ResourceType } of resources) {
    const child = ResourceType === NESTED_STACK && PhysicalResourceId ? await readStack(client, PhysicalResourceId) : undefined;
    if (child) {
      nested.set(LogicalResourceId!, child);
    }
  }
  const values = [
    ...resources.map((each) => [each.LogicalResourceId, each.PhysicalResourceId]),
    ...(stack.Parameters ?? []).map((each) => [each.ParameterKey, each.ResolvedValue ?? each.ParameterValue]),
  ];
  // The CDK sends a small template as YAML.
  const template = /^\s*\{/.test(TemplateBody) ? JSON.parse(TemplateBody) : readYamlData(TemplateBody, TEMPLATE_YAML);
  return {
    template: checkTemplate(template, `The template of ${StackName}`),
    nested,
    paths: new Map(),
    declaredBy: [],
    deployed: new Map(values.filter((pair): pair is [string, string] => pair[1] !== undefined)),
    tags: Object.fromEntries((stack.Tags ?? []).map(({ Key, Value }) => [Key, Value])),
    ...stack.RoleARN && { executionRoleArn: stack.RoleARN },
  };
}

function withPhysicalIds(source: TemplateSource, deployed: TemplateSource | undefined): TemplateSource {
  const nested = new Map([...source.nested].map(([logicalId, child]) => [logicalId, withPhysicalIds(child, deployed?.nested.get(logicalId))]));
  return { ...source, nested, deployed: deployed?.deployed };
}
