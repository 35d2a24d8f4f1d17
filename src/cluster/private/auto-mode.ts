import { CfnCluster } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { fail, warn } from '../../private/diagnostics';
import { acknowledgeNag } from '../../private/nag';
import { awsPolicies, trustPolicyOf } from '../../private/policies';
import { AccessManagedClusterProps } from '../cluster-props';
import { AuthenticationMode } from '../modes';
import { AUTO_MODE_NODE_POLICIES } from '../node-sources';

const POOLS = ['system', 'general-purpose'];
const CLUSTER_POLICIES = ['AmazonEKSComputePolicy', 'AmazonEKSBlockStoragePolicy', 'AmazonEKSLoadBalancingPolicy', 'AmazonEKSNetworkingPolicy'];

export interface AutoMode {
  /** Compute, storage and load balancing move together. */
  readonly compute: CfnCluster.ComputeConfigProperty;
  readonly nodeRole?: iam.IRole;
}

/** Prepares the roles that Auto Mode needs. Undefined if the cluster's resource is to say nothing of it. */
export function prepareAutoMode(cluster: Construct, props: AccessManagedClusterProps, role: iam.IRole): AutoMode | undefined {
  const { autoMode, fromEksV2 } = props;
  if (!autoMode) {
    return fromEksV2 && { compute: { enabled: false } };
  }
  // Also while it is turned off, since EKS needs them to terminate its nodes.
  equipClusterRole(cluster, role);
  if (autoMode.enabled === false) {
    return { compute: { enabled: false } };
  }
  check(cluster, props);
  const nodePools = [...new Set(autoMode.nodePools ?? POOLS)];
  const nodeRole = nodePools.length === 0 ? undefined : autoMode.nodeRole ?? createNodeRole(cluster, fromEksV2 !== undefined);
  return { compute: { enabled: true, nodePools, nodeRoleArn: nodeRole?.roleArn }, nodeRole };
}

function check(cluster: Construct, { autoMode, authenticationMode, bootstrapSelfManagedAddons, fromEksV2 }: AccessManagedClusterProps): void {
  if (authenticationMode === AuthenticationMode.CONFIG_MAP) {
    fail(cluster, "Auto Mode's nodes join by access entries, which the authentication mode CONFIG_MAP lacks. Use API_AND_CONFIG_MAP or API.");
  }
  const unknown = autoMode!.nodePools?.find((pool) => !POOLS.includes(pool));
  if (unknown !== undefined) {
    fail(cluster, `Auto Mode has no built-in pool '${unknown}'. Give ${POOLS.join(' or ')}.`);
  }
  if (autoMode!.nodePools?.length === 0 && autoMode!.nodeRole) {
    fail(cluster, 'autoMode.nodeRole is for the built-in pools, and there are none. Give the role to a node class.');
  }
  // Its default cannot follow autoMode, since a change to it replaces the cluster.
  if (bootstrapSelfManagedAddons === undefined && !fromEksV2) {
    warn(cluster, 'autoModeAddons', 'EKS may refuse to create an Auto Mode cluster that has the self-managed add-ons. For a new cluster, set '
      + 'bootstrapSelfManagedAddons to false. For one that is deployed, set it to true: a change replaces the cluster.');
  }
}

function equipClusterRole(cluster: Construct, role: iam.IRole): void {
  const trust = trustPolicyOf(role);
  if (!trust) {
    warn(cluster, 'autoModeClusterRole', `The cluster's role is imported. For Auto Mode it needs ${CLUSTER_POLICIES.join(', ')}, `
      + 'and must let eks.amazonaws.com call sts:TagSession.');
    return;
  }
  awsPolicies(...CLUSTER_POLICIES).forEach((policy) => role.addManagedPolicy(policy));
  trust.addStatements(new iam.PolicyStatement({ principals: [new iam.ServicePrincipal('eks.amazonaws.com')], actions: ['sts:TagSession'] }));
}

function createNodeRole(cluster: Construct, fromEksV2: boolean): iam.IRole {
  const role = new iam.Role(cluster, fromEksV2 ? `${cluster.node.id}nodePoolRole` : 'AutoModeNodeRole', {
    assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com'),
    managedPolicies: awsPolicies(...fromEksV2 ? ['AmazonEKSWorkerNodePolicy', 'AmazonEC2ContainerRegistryReadOnly'] : AUTO_MODE_NODE_POLICIES),
  });
  acknowledgeNag(role, 'IAM4', 'EKS requires its managed policies on the role of a node, and changes them as the service changes.');
  return role;
}
