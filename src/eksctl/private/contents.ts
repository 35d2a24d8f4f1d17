import { RemovalPolicy, Stack, Tags } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { FileAccess, checkEntriesEnabled } from './access';
import { createAddons } from './addons';
import { createCluster } from './cluster';
import { Findings } from './findings';
import { createNetwork } from './network';
import { NodeContext } from './node-settings';
import { createManaged, createSelfManaged } from './nodegroups';
import { ClusterConfig, CommonNodeConfig, readClusterConfig } from './schema';
import { AccessManagedCluster } from '../../cluster/cluster';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { AccessOptions } from '../../cluster/cluster-props';
import { fail, warn } from '../../private/diagnostics';
import { literal } from '../../private/tokens';
import type { EksctlCluster, EksctlClusterProps } from '../eksctl-cluster';

/** What is about the cluster itself, and so is left alone if that exists. */
const CLUSTER_SECTIONS = ['availabilityZones', 'kubernetesNetworkConfig', 'cloudWatch', 'secretsEncryption', 'iam', 'addons', 'addonsConfig'] as const;

/** Creates all that a file describes, or lists everything that stands in the way. */
export function createContents(scope: Construct, props: EksctlClusterProps): Pick<EksctlCluster, 'cluster' | 'nodegroups' | 'managedNodegroups'> {
  const { file, ignoreUnsupported, existingCluster, adopt, retainEntries, ...options } = props;
  if (existingCluster && Object.values(options).some((value) => value !== undefined)) {
    fail(scope, `${Object.keys(options).join(' and ')} would have no effect on an existingCluster. Give that where the cluster is imported.`);
  }
  const findings = new Findings(file);
  const config = readClusterConfig(file, findings);
  if (config) {
    checkEntriesEnabled(config, existingCluster?.authenticationMode ?? config.accessConfig?.authenticationMode, findings);
  }
  const cluster = config && (existingCluster ?? createWithNetwork(scope, config, options, findings));
  if (!config || !cluster) {
    refuse(scope, file, findings, ignoreUnsupported);
  }
  checkTarget(scope, config, existingCluster, findings);
  Object.entries(config.metadata.tags ?? {}).forEach(([key, value]) => Tags.of(scope).add(key, value, { priority: 90 }));

  const entryOptions = { adopt, removalPolicy: retainEntries ? RemovalPolicy.RETAIN : (adopt || undefined) && RemovalPolicy.DESTROY };
  const context = { config, cluster, findings, entryOptions };
  const nodegroups = createEach(scope, config.nodeGroups, context, createSelfManaged);
  const managedNodegroups = createEach(scope, config.managedNodeGroups, context, createManaged);
  new FileAccess(scope, config, cluster, findings, entryOptions).add();
  if (!existingCluster) {
    const nodes = [...Object.values(nodegroups).map((group) => group.autoScalingGroup), ...Object.values(managedNodegroups)];
    createAddons(scope, config, cluster as AccessManagedCluster, nodes, findings);
  }

  if (findings.lines('invalid').length > 0 || (!ignoreUnsupported && findings.lines('unsupported').length > 0)) {
    refuse(scope, file, findings, ignoreUnsupported);
  }
  findings.lines('unsupported').forEach((line) => warn(scope, 'eksctlIgnored', `Ignored: ${line}`));
  findings.lines('note').forEach((line) => warn(scope, 'eksctlNote', line));
  return { cluster, nodegroups, managedNodegroups };
}

function createWithNetwork(scope: Construct, config: ClusterConfig, options: AccessOptions, findings: Findings): AccessManagedCluster | undefined {
  const vpc = findings.attempt(config.where(config.vpc ? 'vpc' : 'availabilityZones'), () => createNetwork(scope, config, findings));
  return vpc && findings.attempt(config.at, () => createCluster(scope, config, vpc, options, findings));
}

function createEach<G extends CommonNodeConfig, T>(
  scope: Construct, groups: G[] | undefined, context: NodeContext, create: (holder: Construct, group: G, context: NodeContext) => T,
): Record<string, T> {
  return Object.fromEntries((groups ?? []).flatMap((group) => context.findings.attempt(group.at, () => {
    const id = `Nodegroup-${group.name}`;
    if (scope.node.tryFindChild(id)) {
      fail(scope, `the name ${group.name} is used twice. Rename one of the groups.`);
    }
    return [[group.name, create(new Construct(scope, id), group, context)]];
  }) ?? []));
}

function checkTarget(scope: Construct, config: ClusterConfig, existing: IAccessManagedCluster | undefined, findings: Findings): void {
  const { metadata, accessConfig } = config;
  const region = literal(Stack.of(scope).region) ?? metadata.region;
  if (region !== metadata.region) {
    findings.invalid(metadata.where('region'), `this is ${metadata.region}, and the stack is in ${region}. Make them agree.`);
  }
  if (!existing) {
    return;
  }
  const name = literal(existing.clusterName) ?? metadata.name;
  if (name !== metadata.name) {
    findings.invalid(metadata.where('name'), `this is ${metadata.name}, and the existing cluster is ${name}. Make them agree.`);
  }
  if ((accessConfig?.authenticationMode ?? existing.authenticationMode) !== existing.authenticationMode) {
    findings.note(accessConfig!.where('authenticationMode'), `the cluster is in ${existing.authenticationMode} mode, and stays in it.`);
  }
  for (const key of CLUSTER_SECTIONS.filter((candidate) => config[candidate])) {
    findings.note(config.where(key), 'this is left alone, because the cluster exists.');
  }
}

function refuse(scope: Construct, file: string, findings: Findings, ignoreUnsupported: boolean | undefined): never {
  const ignorable = !ignoreUnsupported && findings.lines('unsupported').length > 0;
  const lines = ignorable ? findings.lines('invalid', 'unsupported') : findings.lines('invalid');
  const advice = ignorable ? ['To go on without what is unsupported or unknown, use --ignore-unsupported (in an app: ignoreUnsupported).'] : [];
  fail(scope, [`${file} cannot be used as it is:`, ...lines.map((line) => `  ${line}`), ...advice].join('\n'));
}
