import { Resource } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, IConstruct } from 'constructs';
import { INodeClass, NodeClassOptions } from './node-class';
import { applyNodeClass } from './private/node-class-object';
import { nodeEntryStack } from './private/role';
import { AccessEntryGrant } from '../access/grant';
import { AccessEntryType } from '../access/grant-options';
import { AccessPolicy } from '../access/policy';
import { AccessPrincipal } from '../access/principal';
import type { AccessManagedCluster } from '../cluster/cluster';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { ClusterHandle } from '../cluster/handle';
import { AUTO_MODE_NODE_POLICIES, computeConfigOf } from '../cluster/node-sources';
import { fail, warn } from '../private/diagnostics';
import { acknowledgeNag } from '../private/nag';
import { awsPolicies } from '../private/policies';

/** Auto Mode's managed policies allow these with its own tags only. */
const TAGGED_ACTIONS = [
  'ec2:CreateFleet', 'ec2:CreateLaunchTemplate', 'ec2:CreateNetworkInterface', 'ec2:CreateSnapshot', 'ec2:CreateVolume', 'ec2:RunInstances',
];

/** Properties of an `AutoModeNodeClass`. */
export interface AutoModeNodeClassProps extends NodeClassOptions {
  /** A cluster with Auto Mode on. */
  readonly cluster: IAccessManagedCluster;
}

/** A `NodeClass` of EKS Auto Mode. EKS makes no access entry for such a class's role, so this does. */
export class AutoModeNodeClass extends Construct implements INodeClass, iam.IGrantable {
  public readonly cluster: IAccessManagedCluster;
  public readonly apiGroup: string = 'eks.amazonaws.com';
  public readonly kind: string = 'NodeClass';
  public readonly nodeClassName: string;
  public readonly operatingSystem: string = 'linux';
  /** The nodes' role. */
  public readonly role: iam.IRole;
  /** The nodes' role, for `grant` methods. */
  public readonly grantPrincipal: iam.IPrincipal;

  constructor(scope: Construct, id: string, props: AutoModeNodeClassProps) {
    super(scope, id);
    const cluster = this.cluster = props.cluster;
    const handle = ClusterHandle.reachedBy(this, cluster);
    this.nodeClassName = props.nodeClassName ?? id.toLowerCase();
    if (handle.state.creator && !handle.state.autoMode) {
      fail(this, 'the cluster does not have Auto Mode on. Give it autoMode, or use Karpenter.');
    }
    if (this.nodeClassName === 'default') {
      fail(this, "the node class 'default' is EKS's own. Give another nodeClassName.");
    }
    this.role = props.role ?? new iam.Role(this, 'Role', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
    this.grantPrincipal = this.role;
    const needs = props.tags ? this.allowTags(handle) : [];
    // EKS has made the entry of the built-in pools' role.
    if (this.role.roleArn !== computeConfigOf(handle.state.resource)?.nodeRoleArn) {
      needs.push(this.admit(handle));
    }
    applyNodeClass(this, props, this.role, {}, needs);
  }

  private admit(handle: ClusterHandle): IConstruct {
    if (Resource.isOwnedResource(this.role)) {
      awsPolicies(...AUTO_MODE_NODE_POLICIES).forEach((policy) => this.role.addManagedPolicy(policy));
      acknowledgeNag(this, 'IAM4', 'EKS requires its managed policies on the role of a node, and changes them as the service changes.');
    }
    return new AccessEntryGrant(this, 'Access', {
      cluster: this.cluster,
      principal: AccessPrincipal.fromRole(this.role),
      type: AccessEntryType.EC2,
      policies: [AccessPolicy.of('AmazonEKSAutoNodePolicy')],
      entryStack: nodeEntryStack(this.role, handle),
    });
  }

  private allowTags({ state }: ClusterHandle): IConstruct[] {
    const cluster = state.creator?.cluster as AccessManagedCluster | undefined;
    if (!cluster || !Resource.isOwnedResource(cluster.role)) {
      warn(this, 'autoModeClusterRole', `For tags of your own, the cluster's role must allow ${TAGGED_ACTIONS.join(', ')} with any tags.`);
      return [];
    }
    let policy = cluster.node.tryFindChild('AutoModeTags') as iam.Policy | undefined;
    if (!policy) {
      const conditions = { StringEquals: { 'aws:RequestTag/eks:eks-cluster-name': '${aws:PrincipalTag/eks:eks-cluster-name}' } };
      policy = new iam.Policy(cluster, 'AutoModeTags', { statements: [new iam.PolicyStatement({ actions: TAGGED_ACTIONS, resources: ['*'], conditions })] });
      cluster.role.attachInlinePolicy(policy);
      acknowledgeNag(policy, 'IAM5', "Instances do not exist at deploy time. The condition keeps the policy to this cluster's.");
    }
    return [policy];
  }
}
