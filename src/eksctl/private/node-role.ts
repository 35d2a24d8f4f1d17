import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { CommonNodeConfig } from './schema';
import { parsePrincipalArn } from '../../contract/arn';
import { fail } from '../../private/diagnostics';
import { acknowledgeNag } from '../../private/nag';

const MANAGED_ADDON_POLICIES = {
  cloudWatch: 'CloudWatchAgentServerPolicy',
  ebs: 'service-role/AmazonEBSCSIDriverPolicy',
  imageBuilder: 'AmazonEC2ContainerRegistryPowerUser',
  xRay: 'AWSXRayDaemonWriteAccess',
} as const;

const DNS_ACTIONS = ['route53:ChangeResourceRecordSets', 'route53:ListResourceRecordSets'];
const INLINE_ADDON_POLICIES = {
  autoScaler: [
    ...['DescribeAutoScalingGroups', 'DescribeAutoScalingInstances', 'DescribeLaunchConfigurations', 'DescribeScalingActivities', 'DescribeTags',
      'SetDesiredCapacity', 'TerminateInstanceInAutoScalingGroup'].map((action) => `autoscaling:${action}`),
    ...['DescribeImages', 'DescribeInstanceTypes', 'DescribeLaunchTemplateVersions', 'GetInstanceTypesFromInstanceRequirements']
      .map((action) => `ec2:${action}`),
    'eks:DescribeNodegroup',
  ],
  certManager: [...DNS_ACTIONS, 'route53:GetChange', 'route53:ListHostedZonesByName'],
  externalDNS: [...DNS_ACTIONS, 'route53:ListHostedZones', 'route53:ListTagsForResource'],
} as const;

/** The role that a nodegroup names, or a new one with its extra policies. What every node needs is added elsewhere. */
export function nodeRoleOf(scope: Construct, { iam: settings }: CommonNodeConfig): iam.IRole {
  const { instanceRoleARN, instanceProfileARN, instanceRoleName, instanceRolePermissionsBoundary: boundary, attachPolicy } = settings ?? {};
  const { attachPolicyARNs = [], withAddonPolicies: addons } = settings ?? {};
  const wanted = <K extends keyof NonNullable<typeof addons>, V>(table: Record<K, V>): V[] =>
    (Object.keys(table) as K[]).filter((key) => addons?.[key]).map((key) => table[key]);
  const managed = ['AmazonSSMManagedInstanceCore', ...wanted(MANAGED_ADDON_POLICIES)];
  const actions = [...new Set(wanted(INLINE_ADDON_POLICIES).flat())];

  if (instanceProfileARN && !instanceRoleARN) {
    fail(scope, `access is given to the role in ${instanceProfileARN}, and finding that takes a lookup. Give iam.instanceRoleARN too.`);
  }
  if (instanceRoleARN) {
    const parsed = parsePrincipalArn(instanceRoleARN);
    if ('problem' in parsed) {
      fail(scope, `iam.instanceRoleARN ${parsed.problem}.`);
    }
    if (instanceRoleName || boundary || attachPolicy || attachPolicyARNs.length + actions.length + managed.length > 1) {
      fail(scope, `the existing role ${instanceRoleARN} is not changed, so iam can give it no name or policies. Remove those.`);
    }
    return iam.Role.fromRoleArn(scope, 'Role', instanceRoleARN, { mutable: false });
  }

  const role = new iam.Role(scope, 'Role', {
    assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com'),
    roleName: instanceRoleName,
    permissionsBoundary: boundary ? managedPolicy(scope, boundary) : undefined,
    inlinePolicies: {
      ...(attachPolicy && { Attached: iam.PolicyDocument.fromJson(attachPolicy) }),
      ...(actions.length > 0 && { Addons: new iam.PolicyDocument({ statements: [new iam.PolicyStatement({ actions, resources: ['*'] })] }) }),
    },
  });
  managed.forEach((name) => role.addManagedPolicy(iam.ManagedPolicy.fromAwsManagedPolicyName(name)));
  attachPolicyARNs.forEach((arn) => role.addManagedPolicy(managedPolicy(scope, arn)));
  acknowledgeNag(role, 'IAM4', 'EKS requires its managed policies on the role of a node, and eksctl adds that of Systems Manager.');
  return role;
}

/** A policy of AWS's own is written as the CDK writes it, so that one that the file lists and a node needs is attached once. */
export function managedPolicy(scope: Construct, arn: string): iam.IManagedPolicy {
  const name = /^arn:[^:]+:iam::aws:policy\/(.+)$/.exec(arn)?.[1];
  return name
    ? iam.ManagedPolicy.fromAwsManagedPolicyName(name)
    : iam.ManagedPolicy.fromManagedPolicyArn(scope, `Policy${scope.node.children.length}`, arn);
}
