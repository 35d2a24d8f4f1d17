import { Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { acknowledgeNag } from '../private/nag';
import { allow } from '../private/policies';

const IPV6_ACTIONS = [
  'ec2:AssignIpv6Addresses',
  'ec2:DescribeInstances',
  'ec2:DescribeInstanceTypes',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSecurityGroups',
  'ec2:DescribeSubnets',
  'ec2:DescribeTags',
];

/** Gives a role what the VPC CNI needs. AWS has a managed policy for IPv4 only. */
export function addCniPolicy(role: iam.IRole, ipv6: boolean): void {
  if (!ipv6) {
    role.addManagedPolicy(iam.ManagedPolicy.fromAwsManagedPolicyName('AmazonEKS_CNI_Policy'));
  } else if (!role.node.tryFindChild('CniIpv6')) {
    const interfaces = `arn:${Stack.of(role).partition}:ec2:*:*:network-interface/*`;
    const policy = new iam.Policy(role, 'CniIpv6', { statements: [allow(IPV6_ACTIONS, '*'), allow(['ec2:CreateTags'], interfaces)] });
    role.attachInlinePolicy(policy);
    acknowledgeNag(policy, 'IAM5', 'The CNI works on network interfaces that do not exist at deploy time.');
  }
}
