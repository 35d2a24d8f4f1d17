import { Resource, Stack } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { fail } from '../../private/diagnostics';
import { acknowledgeNag } from '../../private/nag';
import { SelfManagedNodegroupProps } from '../nodegroup-props';

const equipped = new WeakSet<iam.IRole>();

/** The nodes' role. If this app creates it, it gets the policies that a node needs. */
export function nodeRole(scope: Construct, props: SelfManagedNodegroupProps): iam.IRole {
  const inProfile = props.instanceProfile?.role;
  if (props.instanceProfile && !props.role && !inProfile) {
    fail(scope, `the role in ${props.instanceProfile.node.path} is not known, and access is given to the role. Give the role prop too.`);
  }
  if (props.role && inProfile && props.role.roleArn !== inProfile.roleArn) {
    fail(scope, `role is ${props.role.node.path}, but the instanceProfile holds ${inProfile.node.path}. Leave role out.`);
  }
  const given = props.role ?? inProfile;
  const role = given ?? new iam.Role(scope, 'Role', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
  if (Resource.isOwnedResource(role) && !equipped.has(role)) {
    equipped.add(role);
    addNodePolicies(role, props.cluster.ipFamily === eks.IpFamily.IP_V6);
  }
  if (!given) {
    acknowledgeNag(role, 'IAM4', 'EKS requires its managed policies on the role of a node, and changes them as the service changes.');
  }
  return role;
}

function addNodePolicies(role: iam.IRole, ipv6: boolean): void {
  for (const name of ['AmazonEKSWorkerNodePolicy', 'AmazonEC2ContainerRegistryPullOnly', ...(ipv6 ? [] : ['AmazonEKS_CNI_Policy'])]) {
    role.addManagedPolicy(iam.ManagedPolicy.fromAwsManagedPolicyName(name));
  }
  if (ipv6) {
    // AWS has no managed policy for the CNI on IPv6.
    const policy = new iam.Policy(role, 'CniIpv6', {
      roles: [role],
      statements: [
        new iam.PolicyStatement({
          actions: ['AssignIpv6Addresses', 'DescribeInstances', 'DescribeInstanceTypes', 'DescribeNetworkInterfaces', 'DescribeSubnets', 'DescribeTags']
            .map((action) => `ec2:${action}`),
          resources: ['*'],
        }),
        new iam.PolicyStatement({ actions: ['ec2:CreateTags'], resources: [`arn:${Stack.of(role).partition}:ec2:*:*:network-interface/*`] }),
      ],
    });
    acknowledgeNag(policy, 'IAM5', 'The CNI works on network interfaces that do not exist at deploy time.');
  }
}
