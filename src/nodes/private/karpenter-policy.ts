import { Stack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { allow } from '../../private/policies';

const LAUNCH = ['RunInstances', 'CreateFleet'];
const CREATE = [...LAUNCH, 'CreateLaunchTemplate'];
const CREATED = ['fleet', 'instance', 'volume', 'network-interface', 'launch-template', 'spot-instances-request'];
const DESCRIBED = [
  'CapacityReservations', 'Images', 'InstanceStatus', 'InstanceTypeOfferings', 'InstanceTypes', 'Instances', 'LaunchTemplates', 'PlacementGroups',
  'SecurityGroups', 'SpotPriceHistory', 'Subnets',
];

type Tags = Record<string, string>;
type Conditions = Record<string, Record<string, unknown>>;

/** What Karpenter's controller may do, but for its queue and for passing node roles. It changes only what has its cluster's tags. */
export function controllerStatements(stack: Stack, clusterName: string): iam.PolicyStatement[] {
  const { partition, region, account } = stack;
  const ec2 = (...actions: string[]): string[] => actions.map((action) => `ec2:${action}`);
  const inRegion = (owner: string, ...types: string[]): string[] => types.map((type) => `arn:${partition}:ec2:${region}:${owner}:${type}/*`);
  const profiles = [`arn:${partition}:iam::${account}:instance-profile/*`];
  const cluster = stack.formatArn({ service: 'eks', resource: 'cluster', resourceName: clusterName });

  const owned = { [`kubernetes.io/cluster/${clusterName}`]: 'owned' };
  const named = { 'eks:eks-cluster-name': clusterName };
  const regional = { 'topology.kubernetes.io/region': region };
  const ownNode = tagged('ResourceTag', owned, 'karpenter.sh/nodepool');
  const newNode = tagged('RequestTag', { ...owned, ...named }, 'karpenter.sh/nodepool');
  const ownProfile = tagged('ResourceTag', { ...owned, ...regional }, 'karpenter.k8s.aws/ec2nodeclass');
  const newProfile = tagged('RequestTag', { ...owned, ...named, ...regional }, 'karpenter.k8s.aws/ec2nodeclass');

  return [
    allow(ec2(...LAUNCH), ...inRegion('', 'image', 'snapshot'), ...inRegion('*', 'security-group', 'subnet', 'capacity-reservation', 'placement-group')),
    allowIf(ec2(...LAUNCH), inRegion('*', 'launch-template'), ownNode),
    allowIf(ec2(...CREATE), inRegion('*', ...CREATED), newNode),
    allowIf(ec2('CreateTags'), inRegion('*', ...CREATED), newNode, { StringEquals: { 'ec2:CreateAction': CREATE } }),
    allowIf(ec2('CreateTags'), inRegion('*', 'instance'), ownNode, {
      'StringEqualsIfExists': { 'aws:RequestTag/eks:eks-cluster-name': clusterName },
      'ForAllValues:StringEquals': { 'aws:TagKeys': ['eks:eks-cluster-name', 'karpenter.sh/nodeclaim', 'Name'] },
    }),
    allowIf(ec2('TerminateInstances', 'DeleteLaunchTemplate'), inRegion('*', 'instance', 'launch-template'), ownNode),
    allowIf(ec2(...DESCRIBED.map((what) => `Describe${what}`)), ['*'], { StringEquals: { 'aws:RequestedRegion': region } }),
    allowIf(['iam:CreateInstanceProfile'], profiles, newProfile),
    allowIf(['iam:TagInstanceProfile'], profiles, ownProfile, newProfile),
    allowIf(['iam:AddRoleToInstanceProfile', 'iam:RemoveRoleFromInstanceProfile', 'iam:DeleteInstanceProfile'], profiles, ownProfile),
    allow(['iam:GetInstanceProfile'], ...profiles),
    allow(['iam:ListInstanceProfiles', 'pricing:GetProducts'], '*'),
    allow(['ssm:GetParameter'], `arn:${partition}:ssm:${region}::parameter/aws/service/*`),
    allow(['eks:DescribeCluster'], cluster),
    allowIf(['arc-zonal-shift:GetManagedResource'], ['*'], { StringEquals: { 'arc-zonal-shift:ResourceIdentifier': cluster } }),
  ];
}

export function passRoleStatement(role: iam.IRole): iam.PolicyStatement {
  return allowIf(['iam:PassRole'], [role.roleArn], { StringEquals: { 'iam:PassedToService': ['ec2.amazonaws.com', 'ec2.amazonaws.com.cn'] } });
}

/** That a request or a resource has some tags, and one more with any value. */
function tagged(where: 'RequestTag' | 'ResourceTag', tags: Tags, present: string): Conditions {
  return {
    StringEquals: Object.fromEntries(Object.entries(tags).map(([key, value]) => [`aws:${where}/${key}`, value])),
    StringLike: { [`aws:${where}/${present}`]: '*' },
  };
}

function allowIf(actions: string[], resources: string[], ...all: Conditions[]): iam.PolicyStatement {
  const statement = allow(actions, ...resources);
  all.forEach((conditions) => statement.addConditions(conditions));
  return statement;
}
