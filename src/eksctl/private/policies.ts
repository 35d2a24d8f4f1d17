/** The policies that eksctl's switches stand for, and how a file's policies get onto a role. */
import { Aws, Token } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { loadBalancerStatements } from './load-balancer-policy';
import { parsePrincipalArn } from '../../contract/arn';
import { fail } from '../../private/diagnostics';
import { allow, awsPolicies } from '../../private/policies';

type Switches = Readonly<Record<string, unknown>>;

/** What a file says of a role. */
export interface RoleSettings {
  readonly roleName?: string;
  readonly boundary?: string;
  readonly policyArns?: string[];
  readonly document?: object;
  readonly switches?: Switches;
}

const prefixed = (service: string, ...actions: string[]): string[] => actions.map((action) => `${service}:${action}`);

export const MANAGED_POLICIES = {
  cloudWatch: 'CloudWatchAgentServerPolicy',
  ebs: 'service-role/AmazonEBSCSIDriverPolicy',
  ebsCSIController: 'service-role/AmazonEBSCSIDriverPolicy',
  efsCSIController: 'service-role/AmazonEFSCSIDriverPolicy',
  imageBuilder: 'AmazonEC2ContainerRegistryPowerUser',
  xRay: 'AWSXRayDaemonWriteAccess',
};

const DNS_ACTIONS = prefixed('route53', 'ChangeResourceRecordSets', 'ListResourceRecordSets');
const MESH_ACTIONS = [
  ...prefixed('servicediscovery', 'CreateService', 'DeleteService', 'DeregisterInstance', 'GetInstance', 'GetInstancesHealthStatus', 'GetOperation',
    'GetService', 'ListInstances', 'ListNamespaces', 'ListServices', 'RegisterInstance', 'UpdateInstanceCustomHealthStatus'),
  ...prefixed('route53', 'ChangeResourceRecordSets', 'CreateHealthCheck', 'DeleteHealthCheck', 'GetHealthCheck', 'UpdateHealthCheck'),
];

/** These hold on every resource. */
const ACTIONS = {
  autoScaler: [
    ...prefixed('autoscaling', 'DescribeAutoScalingGroups', 'DescribeAutoScalingInstances', 'DescribeLaunchConfigurations', 'DescribeScalingActivities',
      'DescribeTags', 'SetDesiredCapacity', 'TerminateInstanceInAutoScalingGroup'),
    ...prefixed('ec2', 'DescribeImages', 'DescribeInstanceTypes', 'DescribeLaunchTemplateVersions', 'GetInstanceTypesFromInstanceRequirements'),
    'eks:DescribeNodegroup',
  ],
  certManager: [...DNS_ACTIONS, 'route53:GetChange', 'route53:ListHostedZonesByName'],
  externalDNS: [...DNS_ACTIONS, 'route53:ListHostedZones', 'route53:ListTagsForResource'],
  appMesh: [...MESH_ACTIONS, 'appmesh:*'],
  appMeshPreview: [...MESH_ACTIONS, 'appmesh-preview:*'],
  efs: [
    'elasticfilesystem:*',
    ...prefixed('ec2', 'CreateNetworkInterface', 'DeleteNetworkInterface', 'DescribeNetworkInterfaceAttribute', 'DescribeNetworkInterfaces',
      'DescribeSubnets', 'ModifyNetworkInterfaceAttribute'),
  ],
  fsx: ['fsx:*'],
};

export function switchedOn<T>(table: Record<string, T>, switches: Switches = {}): T[] {
  return Object.keys(table).filter((key) => switches[key] === true).map((key) => table[key]);
}

/** The statements of the switches that no managed policy of AWS's covers. */
export function switchedStatements(switches: Switches = {}): iam.PolicyStatement[] {
  const actions = [...new Set(switchedOn(ACTIONS, switches).flat())];
  const serviceRoles = `arn:${Aws.PARTITION}:iam::*:role/aws-service-role/*`;
  return [
    ...actions.length > 0 ? [allow(actions, '*')] : [],
    ...switches.fsx ? [allow(prefixed('iam', 'AttachRolePolicy', 'CreateServiceLinkedRole', 'PutRolePolicy'), serviceRoles)] : [],
    ...switches.albIngress || switches.awsLoadBalancerController ? loadBalancerStatements() : [],
  ];
}

export function hasPolicies({ policyArns = [], document, switches = {} }: RoleSettings): boolean {
  return policyArns.length > 0 || document !== undefined || Object.values(switches).includes(true);
}

/** Gives a role that a construct has made what the file says of it. */
export function equipRole(role: iam.IRole, settings: RoleSettings): void {
  const { roleName, boundary, policyArns = [], document, switches } = settings;
  const scope = role as unknown as Construct;
  const resource = role.node.defaultChild as iam.CfnRole | undefined;
  if (resource && roleName !== undefined) {
    resource.roleName = roleName;
  }
  if (resource && boundary !== undefined) {
    resource.permissionsBoundary = boundary;
  }
  const managed = [...policyArns.map((arn) => managedPolicy(scope, arn)), ...awsPolicies(...switchedOn(MANAGED_POLICIES, switches))];
  managed.forEach((policy) => role.addManagedPolicy(policy));
  switchedStatements(switches).forEach((statement) => role.addToPrincipalPolicy(statement));
  if (document) {
    role.attachInlinePolicy(new iam.Policy(scope, 'Attached', { document: policyDocument(document) }));
  }
}

/** The role that the file names, if it names one. Nothing is added to it. */
export function existingRole(scope: Construct, id: string, arn: string | undefined, settings: RoleSettings = {}): iam.IRole | undefined {
  if (arn === undefined) {
    return undefined;
  }
  const parsed = parsePrincipalArn(arn);
  if ('problem' in parsed) {
    fail(scope, `the role ${parsed.problem}.`);
  }
  if (settings.roleName || settings.boundary || hasPolicies(settings)) {
    fail(scope, `the existing role ${arn} is not changed, so the file can give it no name or policies. Remove those.`);
  }
  return iam.Role.fromRoleArn(scope, id, arn, { mutable: false });
}

/** IAM takes one statement without a list around it, and the CDK does not. */
export function policyDocument(document: { Statement?: unknown }): iam.PolicyDocument {
  return iam.PolicyDocument.fromJson({ Statement: [withIntrinsics(document.Statement) ?? []].flat() });
}

/** eksctl puts a policy into its template as it is, so files use CloudFormation's functions in it. */
function withIntrinsics(value: unknown): unknown {
  if (Array.isArray(value)) {
    return value.map(withIntrinsics);
  }
  if (typeof value !== 'object' || value === null) {
    return value;
  }
  const entries = Object.entries(value);
  const isFunction = entries.length === 1 && /^(Ref$|Fn::)/.test(entries[0][0]);
  return isFunction ? Token.asString(value) : Object.fromEntries(entries.map(([key, each]) => [key, withIntrinsics(each)]));
}

/** A policy of AWS's own is written as the CDK writes it, so that one that the file lists and a node needs is attached once. */
export function managedPolicy(scope: Construct, arn: string): iam.IManagedPolicy {
  const name = /^arn:[^:]+:iam::aws:policy\/(.+)$/.exec(arn)?.[1];
  return name
    ? iam.ManagedPolicy.fromAwsManagedPolicyName(name)
    : iam.ManagedPolicy.fromManagedPolicyArn(scope, `Policy${scope.node.children.length}`, arn);
}
