import { Stack, Token } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { IConstruct } from 'constructs';
import { KUBECTL_GRANT_ID } from './kubectl-provider';
import { CLUSTER_NAME, CLUSTER_NAME_FORM } from '../../contract/cluster-name';
import { CLUSTER_ADMIN_POLICY } from '../../contract/entries';
import { modeChangeProblem } from '../../contract/modes';
import { fail, warn } from '../../private/diagnostics';
import { isOwnEntry } from '../../private/own-entries';
import { sameRole } from '../../private/principals';
import { literal } from '../../private/tokens';
import type { AccessManagedClusterProps } from '../cluster-props';
import { ClusterHandle } from '../handle';
import { AccessMechanism, AuthenticationMode } from '../modes';
import { elsewhereProblem, isElsewhere } from '../reach';
import { minorVersion } from '../version';

/** The oldest minor version of Kubernetes 1 that this release knows to be in EKS's standard support. */
const OLDEST_SUPPORTED_MINOR = 35;

export function checkClusterName(cluster: IConstruct, name: string): void {
  if (typeof name !== 'string' || !(Token.isUnresolved(name) || CLUSTER_NAME.test(name))) {
    fail(cluster, `clusterName is ${JSON.stringify(name)}. Give ${CLUSTER_NAME_FORM}.`);
  }
}

/** Refuses the settings of a new cluster that EKS would refuse. */
export function checkClusterProps(cluster: IConstruct, props: AccessManagedClusterProps, mode: AuthenticationMode): void {
  if (props.clusterName !== undefined) {
    checkClusterName(cluster, props.clusterName);
  }
  if (typeof props.version === 'string') {
    fail(cluster, `version is the string '${props.version}'. Give KubernetesVersion.of('${props.version}').`);
  }
  if ((minorVersion(cluster, props.version?.version) ?? Infinity) < OLDEST_SUPPORTED_MINOR) {
    warn(cluster, 'oldVersion', `Kubernetes ${props.version.version} is past EKS's standard support: it costs more, or can no longer be created. `
      + `Use 1.${OLDEST_SUPPORTED_MINOR} or later.`);
  }
  if (mode === AuthenticationMode.CONFIG_MAP && props.bootstrapClusterCreatorAdminPermissions === false) {
    fail(cluster, 'bootstrapClusterCreatorAdminPermissions cannot be false in CONFIG_MAP mode, where the creator is the only way in. '
      + 'Leave it out, or use API_AND_CONFIG_MAP or API.');
  }
  const previous = props.previousAuthenticationMode ?? mode;
  const problem = modeChangeProblem(previous, mode);
  if (problem) {
    fail(cluster, `${problem}.`);
  }
  if (previous === AuthenticationMode.CONFIG_MAP && mode !== previous && props.accessMechanism !== AccessMechanism.AWS_AUTH) {
    fail(cluster, `the step from CONFIG_MAP to ${mode} cannot be rolled back, so nothing else may change with it. Set accessMechanism to AWS_AUTH.`);
  }
  const executionRole = Stack.of(cluster).synthesizer.cloudFormationExecutionRole;
  const adminArn = literal(props.adminRole?.roleArn);
  if (mode === AuthenticationMode.CONFIG_MAP && adminArn && executionRole && !/:iam::.*\$\{/.test(executionRole) && !sameRole(adminArn, executionRole)) {
    warn(cluster, 'adminRoleIsNotCreator', `A new CONFIG_MAP cluster admits only its creator, ${executionRole}, and adminRole is ${adminArn}. `
      + "Make adminRole the synthesizer's cloudFormationExecutionRole, or deploy with --role-arn.");
  }
}

/** Finds out, once every grant is known, whether a person could administer a new cluster. */
export function adminProblems(handle: ClusterHandle): string[] {
  const { cluster } = handle;
  const kubectl = cluster.node.tryFindChild(KUBECTL_GRANT_ID);
  const creator = handle.settings.adminRole?.roleArn;
  const admins = (handle.state.principals?.bindings ?? []).filter(({ merged }) => merged.isAdmin && merged.first.source !== kubectl);
  const hasPerson = admins.some(({ merged }) => !handle.settings.creatorIsAdmin || merged.arn !== creator);
  if (hasPerson || handle.state.resources<CfnAccessEntry>('AWS::EKS::AccessEntry').filter((entry) => !isOwnEntry(entry)).some(isAdminEntry)) {
    return [];
  }
  const fix = handle.adminAdvice
    ?? "Add cluster.grantAccess('Admins', { principal: AccessPrincipal.fromRole(role), policies: [AccessPolicy.clusterAdmin()] }).";
  if (!handle.settings.creatorIsAdmin) {
    return [`Nobody could administer this cluster: bootstrapClusterCreatorAdminPermissions is false, and no grant has clusterAdmin(). ${fix}`];
  }
  warn(cluster, 'onlyDeployerIsAdmin', `The only admin of this cluster is the role that deploys it, which people usually cannot assume. ${fix}`);
  return [];
}

/** Other modules' constructs take the cluster too, and know nothing of where it is. */
export function strayProblems({ state }: ClusterHandle): string[] {
  const types = ['AccessEntry', 'Addon', 'FargateProfile', 'Nodegroup', 'PodIdentityAssociation'].map((type) => `AWS::EKS::${type}`);
  const strays = state.resources(...types).filter(({ stack }) => isElsewhere(stack, state.env));
  return strays.map(({ node, stack }) => `${node.path}: ${elsewhereProblem(stack, state)}`);
}

function isAdminEntry({ accessPolicies, stack }: CfnAccessEntry): boolean {
  const policies: { policyArn?: unknown; accessScope?: { type?: string } }[] = [stack.resolve(accessPolicies) ?? []].flat();
  return policies.some(({ policyArn, accessScope }) => JSON.stringify(policyArn ?? '').includes(CLUSTER_ADMIN_POLICY) && accessScope?.type === 'cluster');
}

/** Auto Mode and Fargate bring their own network, and hybrid nodes need another. */
export function warnOfNoNetwork({ state }: ClusterHandle): void {
  const missing = ['vpc-cni', 'kube-proxy'].filter((name) => !state.addon(name));
  const nodes = state.nodeSources.find(({ kind }) => ['managed', 'self-managed', 'karpenter'].includes(kind));
  if (nodes && missing.length > 0) {
    warn(nodes.construct, 'noNetworkAddons', `The cluster is created without the default add-ons, and these nodes need ${missing.join(' and ')}. `
      + 'Add each as a ClusterAddon (in an eksctl file: under addons), unless something else, such as Cilium, takes its place.');
  }
}
