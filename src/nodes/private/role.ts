import { Resource, Stack } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { AccessEntryGrant } from '../../access/grant';
import { AccessEntryType } from '../../access/grant-options';
import { AccessPrincipal } from '../../access/principal';
import { addCniPolicy } from '../../cluster/cni-policy';
import { ClusterHandle } from '../../cluster/handle';
import { isElsewhere } from '../../cluster/reach';
import { fail } from '../../private/diagnostics';
import { acknowledgeNag } from '../../private/nag';
import { awsPolicies } from '../../private/policies';
import { identifyPrincipal } from '../../private/principals';
import { SelfManagedNodegroupProps } from '../nodegroup-props';

/** The nodes' role. If this app creates it, it gets the policies that a node needs. */
export function nodeRole(scope: Construct, props: Pick<SelfManagedNodegroupProps, 'cluster' | 'role' | 'instanceProfile' | 'cniPolicy'>): iam.IRole {
  const inProfile = props.instanceProfile?.role;
  if (props.instanceProfile && !props.role && !inProfile) {
    fail(scope, `the role in ${props.instanceProfile.node.path} is not known, and access is given to the role. Give the role prop too.`);
  }
  if (props.role && inProfile && props.role.roleArn !== inProfile.roleArn) {
    fail(scope, `role is ${props.role.node.path}, but the instanceProfile holds ${inProfile.node.path}. Leave role out.`);
  }
  const given = props.role ?? inProfile;
  const role = given ?? new iam.Role(scope, 'Role', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
  if (Resource.isOwnedResource(role)) {
    awsPolicies('AmazonEKSWorkerNodePolicy', 'AmazonEC2ContainerRegistryPullOnly').forEach((policy) => role.addManagedPolicy(policy));
    if (props.cniPolicy ?? true) {
      addCniPolicy(role, props.cluster.ipFamily === eks.IpFamily.IP_V6);
    }
  }
  if (!given) {
    acknowledgeNag(role, 'IAM4', 'EKS requires its managed policies on the role of a node, and changes them as the service changes.');
  }
  return role;
}

/** With its role, or else with the cluster: either way the entry outlives any one group that shares it. */
export function nodeEntryStack(role: iam.IRole, handle: ClusterHandle): Stack {
  const created = identifyPrincipal(role.roleArn, handle.stack.account).resource;
  // IAM is global, so the role's stack may be in another region.
  return created && !isElsewhere(created.stack, handle.state.env) ? created.stack : handle.stack;
}

/** The entry or the row for the role of nodes that something else launches. */
export function admitNodes(scope: Construct, handle: ClusterHandle, role: iam.IRole, windows: boolean): AccessEntryGrant {
  return new AccessEntryGrant(scope, 'Access', {
    cluster: handle.cluster,
    principal: AccessPrincipal.fromRole(role),
    type: windows ? AccessEntryType.EC2_WINDOWS : AccessEntryType.EC2_LINUX,
    entryStack: nodeEntryStack(role, handle),
  });
}
