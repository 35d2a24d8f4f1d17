import { CfnResource, RemovalPolicy, Stack, Tags } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { FileAccess, checkEntriesEnabled } from './access';
import { cniHasRole, createAddons } from './addons';
import { createCluster, hasVersion } from './cluster';
import { FileContext, createEach } from './context';
import { createCapabilities, createFargateProfiles, createHybridRole, createIdentityProviders, createKarpenter, noteCoreDnsOnFargate } from './features';
import { Findings } from './findings';
import { createIdentities } from './identities';
import { createNetwork } from './network';
import { createManaged, createSelfManaged } from './nodegroups';
import { ClusterConfig, readClusterConfig } from './schema';
import { AccessPolicy } from '../../access/policy';
import { AccessManagedCluster } from '../../cluster/cluster';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { AccessManagedClusterProps } from '../../cluster/cluster-props';
import { ClusterHandle } from '../../cluster/handle';
import { MAX_STACK_RESOURCES } from '../../contract/assembly';
import { fail, warn } from '../../private/diagnostics';
import { literal } from '../../private/tokens';
import type { EksctlCluster, EksctlClusterProps } from '../eksctl-cluster';

type Contents = Pick<EksctlCluster, 'cluster' | 'nodegroups' | 'managedNodegroups'>;

/** What is about the cluster itself, and so is left alone if that exists. */
const CLUSTER_SECTIONS = [
  'addons', 'addonsConfig', 'autoModeConfig', 'availabilityZones', 'capabilities', 'cloudWatch', 'controlPlaneScalingConfig', 'iam',
  'identityProviders', 'karpenter', 'kubernetesNetworkConfig', 'localZones', 'privateCluster', 'remoteNetworkConfig', 'secretsEncryption',
  'upgradePolicy', 'zonalShiftConfig',
] as const;

const ADMIN_ADVICE = 'Under eksctl the caller would be an admin. Use --admin ARN (in an app: admins), or add an item to accessConfig.accessEntries '
  + 'with the policy AmazonEKSClusterAdminPolicy.';

/** Creates all that a file describes, or lists everything that stands in the way. */
export function createContents(scope: Construct, props: EksctlClusterProps): Contents {
  const { file, ignoreUnsupported, existingCluster, adopt, retainEntries, admins = [], nodesFollowVersion = true, ...options } = props;
  const given = Object.entries(options).filter(([, value]) => value !== undefined).map(([name]) => name);
  if (existingCluster && given.length > 0) {
    fail(scope, `${given.join(' and ')} would have no effect on an existingCluster. Give that where the cluster is imported.`);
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

  const owned = adopt ? RemovalPolicy.DESTROY : undefined;
  const contents = createParts(scope, existingCluster === undefined, {
    config,
    cluster,
    findings,
    entryOptions: { adopt, removalPolicy: retainEntries ? RemovalPolicy.RETAIN : owned },
    nodesFollowVersion: nodesFollowVersion && hasVersion(config),
    cniHasRole: !existingCluster && cniHasRole(config),
  });
  admins.forEach((principal, index) => cluster.grantAccess(`Admin${index}`, { principal, policies: [AccessPolicy.clusterAdmin()] }));
  checkSize(scope, config, findings);

  if (findings.lines('invalid').length > 0 || (!ignoreUnsupported && findings.lines('unsupported').length > 0)) {
    refuse(scope, file, findings, ignoreUnsupported);
  }
  findings.lines('unsupported').forEach((line) => warn(scope, 'eksctlIgnored', `Ignored: ${line}`));
  findings.lines('note').forEach((line) => warn(scope, 'eksctlNote', line));
  return contents;
}

function createWithNetwork(
  scope: Construct, config: ClusterConfig, options: Partial<AccessManagedClusterProps>, findings: Findings,
): AccessManagedCluster | undefined {
  const vpc = findings.attempt(config.where(config.vpc ? 'vpc' : 'availabilityZones'), () => createNetwork(scope, config, findings));
  const settings = { ...options, adoptLogGroup: options.adoptLogGroup ?? false };
  return vpc && findings.attempt(config.at, () => createCluster(scope, config, vpc, settings, findings));
}

function createParts(scope: Construct, isNew: boolean, context: FileContext): Contents {
  const { config, cluster, findings } = context;
  const idOf = ({ name }: { name: string }): string => `Nodegroup-${name}`;
  const selfManaged = createEach(scope, findings, config.nodeGroups, idOf, (holder, group) => createSelfManaged(holder, group, context));
  const managed = createEach(scope, findings, config.managedNodeGroups, idOf, (holder, group) => createManaged(holder, group, context));
  createFargateProfiles(scope, context);
  new FileAccess(scope, context).add();
  if (isNew) {
    ClusterHandle.of(scope, cluster).adminAdvice = ADMIN_ADVICE;
    noteCoreDnsOnFargate(context);
    createAddons(scope, context, [...selfManaged, ...managed].map(([, { role }]) => role));
    [createIdentities, createIdentityProviders, createCapabilities, createHybridRole, createKarpenter].forEach((create) => create(scope, context));
  }
  return {
    cluster,
    nodegroups: Object.fromEntries(selfManaged.map(([{ name }, group]) => [name, group])),
    managedNodegroups: Object.fromEntries(managed.map(([{ name }, { nodegroup }]) => [name, nodegroup])),
  };
}

function checkSize(scope: Construct, config: ClusterConfig, findings: Findings): void {
  const stack = Stack.of(scope);
  const count = stack.node.findAll().filter((each) => CfnResource.isCfnResource(each) && each.stack === stack).length;
  if (count > MAX_STACK_RESOURCES) {
    findings.invalid(config.at, `this makes ${count} resources, and a stack holds ${MAX_STACK_RESOURCES}. Move some nodegroups to further files, and add `
      + 'each with --existing --stack-name NAME (in an app: existingCluster, in another stack).');
  }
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
