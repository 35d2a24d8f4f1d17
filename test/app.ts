import { App, Stack } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { AccessManagedCluster, AccessManagedClusterProps, AccessPrincipal, AuthenticationMode, ClusterAttributes } from '../src';

export const A = 'arn:aws:iam::111122223333';
export const ENV = { account: '111122223333', region: 'us-east-1' };
export const ENTRY = 'AWS::EKS::AccessEntry';
export const VERSION = KubernetesVersion.of('1.35');

export function newApp(context = {}) {
  // Copying the handler into every test's assembly would take most of the time.
  return new App({ context: { 'aws:cdk:disable-asset-staging': true, ...context }, stackTraces: false, treeMetadata: false });
}

export function newStack(app = newApp(), id = 'Stack') {
  return new Stack(app, id, { env: ENV });
}

export function importedVpc(stack: Stack) {
  return ec2.Vpc.fromVpcAttributes(stack, `Vpc${stack.node.children.length}`, {
    vpcId: 'vpc-1',
    availabilityZones: ['us-east-1a', 'us-east-1b'],
    privateSubnetIds: ['subnet-1', 'subnet-2'],
    privateSubnetRouteTableIds: ['rtb-1', 'rtb-2'],
  });
}

export function newCluster(stack: Stack, props: Partial<AccessManagedClusterProps> = {}) {
  return new AccessManagedCluster(stack, 'Cluster', { version: VERSION, vpc: 'vpc' in props ? undefined : importedVpc(stack), ...props });
}

/** An existing cluster with every attribute that a nodegroup needs. */
export function existingCluster(stack: Stack, attributes: Partial<ClusterAttributes> = {}, id = 'Existing') {
  return AccessManagedCluster.fromClusterAttributes(stack, id, {
    clusterName: 'prod',
    authenticationMode: AuthenticationMode.API,
    version: VERSION,
    vpc: importedVpc(stack),
    clusterEndpoint: 'https://prod.example.com',
    clusterCertificateAuthorityData: 'Q0E=',
    clusterSecurityGroupId: 'sg-1',
    serviceCidr: '172.20.0.0/16',
    ...attributes,
  });
}

export function role(name: string) {
  return AccessPrincipal.fromArn(`${A}:role/${name}`);
}

export function importedRole(stack: Stack, name: string) {
  return iam.Role.fromRoleArn(stack, `Role${stack.node.children.length}`, `${A}:role/${name}`);
}

/** The resources of one type, by logical id. */
export function resources(stack: Stack, type: string): Record<string, any> {
  return Template.fromStack(stack).findResources(type);
}

export function properties(stack: Stack, type: string): any[] {
  return Object.values(resources(stack, type)).map((resource) => resource.Properties);
}

/** The one resource of a type, with its logical id as `id`. */
export function only(stack: Stack, type: string) {
  const found = Object.entries(resources(stack, type));
  expect(found.map(([id]) => id)).toHaveLength(1);
  return { id: found[0][0], ...found[0][1] };
}

export function allWarnings(stack: Stack) {
  return Annotations.fromStack(stack).findWarning('*', Match.anyValue()).map(({ entry }) => String(entry.data));
}

/** Without the one that every nodegroup gets for the default image. */
export function warnings(stack: Stack) {
  return allWarnings(stack).filter((text) => !text.includes('unpinnedImage'));
}

/** The ids of this library's warnings. */
export function warningIds(stack: Stack) {
  return warnings(stack).flatMap((text) => /\[ack: cdk-eks-access:(\w+)\]/.exec(text)?.[1] ?? []);
}

/** A template's string, with each reference as `<name>`. */
export function flatten(value: any): string {
  if (typeof value === 'string') {
    return value;
  }
  if (value['Fn::Join']) {
    return value['Fn::Join'][1].map(flatten).join(value['Fn::Join'][0]);
  }
  if (value['Fn::Base64']) {
    return flatten(value['Fn::Base64']);
  }
  return value.Ref === 'AWS::Partition' ? 'aws' : `<${value.Ref ?? value['Fn::GetAtt']?.[1] ?? Object.keys(value)[0]}>`;
}

/** An entry's policies, as `View: a,b` or `View: *`. */
export function policiesOf(entry: any): string[] {
  return (entry.AccessPolicies ?? []).map(({ PolicyArn, AccessScope }: any) =>
    `${/AmazonEKS(\w+)Policy$/.exec(flatten(PolicyArn))?.[1]}: ${AccessScope.Namespaces?.join() ?? '*'}`);
}
