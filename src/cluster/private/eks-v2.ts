/** What a `Cluster` of aws-eks-v2 creates, under its ids. test/cluster/from-eks-v2.test.ts compares the two. */
import { CfnResource, FeatureFlags, Stack, Tags } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { AccessPolicy } from '../../access/policy';
import { AccessPrincipal } from '../../access/principal';
import { fail } from '../../private/diagnostics';
import type { IAccessManagedCluster } from '../cluster-base';
import { FromEksV2Options } from '../cluster-options';
import { AccessManagedClusterProps } from '../cluster-props';
import { AuthenticationMode } from '../modes';

/** The props, with what aws-eks-v2 puts in the place of those that are left out. */
export function withEksV2Defaults(cluster: Construct, props: AccessManagedClusterProps): AccessManagedClusterProps {
  const { defaultCapacityType = eks.DefaultCapacityType.AUTOMODE, securityGroup } = props.fromEksV2!;
  if ((props.authenticationMode ?? AuthenticationMode.API) !== AuthenticationMode.API) {
    fail(cluster, `authenticationMode is ${props.authenticationMode}, and a cluster of aws-eks-v2 is in API mode for good. Leave it out.`);
  }
  if (defaultCapacityType === eks.DefaultCapacityType.EC2 && props.fromEksV2!.defaultCapacity !== 0) {
    fail(cluster, "aws-eks-v2's default Auto Scaling group cannot be kept. First add a nodegroup, and deploy with defaultCapacity 0.");
  }
  const vpc = props.vpc ?? new ec2.Vpc(cluster, 'DefaultVpc');
  vpc.publicSubnets.forEach((subnet) => Tags.of(subnet).add('kubernetes.io/role/elb', '1'));
  vpc.privateSubnets.forEach((subnet) => Tags.of(subnet).add('kubernetes.io/role/internal-elb', '1'));
  const controlPlane = securityGroup ?? new ec2.SecurityGroup(cluster, 'ControlPlaneSecurityGroup', { vpc, description: 'EKS Control Plane Security Group' });
  return {
    ...props,
    vpc,
    vpcSubnets: props.vpcSubnets ?? [{ subnetType: ec2.SubnetType.PUBLIC }, { subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS }],
    securityGroups: [controlPlane, ...props.securityGroups ?? []],
    autoMode: props.autoMode ?? (defaultCapacityType === eks.DefaultCapacityType.AUTOMODE ? {} : undefined),
  };
}

/** The admin's entry and the default nodegroup. */
export function addEksV2Contents(cluster: IAccessManagedCluster & Construct, options: FromEksV2Options): void {
  const { mastersRole, defaultCapacityType, defaultCapacity = 2, defaultCapacityInstance = new ec2.InstanceType('m5.large') } = options;
  if (mastersRole) {
    keepAdminEntry(cluster, 'mastersRoleAccess', mastersRole);
  }
  if (defaultCapacityType === eks.DefaultCapacityType.NODEGROUP && defaultCapacity > 0) {
    new eks.Nodegroup(cluster, 'NodegroupDefaultCapacity', { cluster, instanceTypes: [defaultCapacityInstance], minSize: defaultCapacity });
  }
}

/** IAM allows one provider for an issuer, so it stays of the kind that the app's feature flag chose. */
export function eksV2OidcProvider(cluster: Construct, url: string): iam.IOpenIdConnectProvider {
  return FeatureFlags.of(cluster).isEnabled('@aws-cdk/aws-eks:useNativeOidcProvider')
    ? new eks.OidcProviderNative(cluster, 'OidcProviderNative', { url })
    : new eks.OpenIdConnectProvider(cluster, 'OpenIdConnectProvider', { url });
}

/** The logical id of the entry that aws-eks-v2's `cluster.grantAccess(id)` makes. */
export function eksV2EntryId(cluster: Construct, id: string): string {
  const stack = Stack.of(cluster);
  const logicalId = stack.resolve(new CfnResource(new Construct(cluster, id), 'Resource', { type: 'AWS::EKS::AccessEntry' }).logicalId);
  cluster.node.tryRemoveChild(id);
  return logicalId;
}

function keepAdminEntry(cluster: IAccessManagedCluster & Construct, id: string, role: iam.IRole): void {
  const keepLogicalId = eksV2EntryId(cluster, id);
  cluster.grantAccess(id, { principal: AccessPrincipal.fromRole(role), policies: [AccessPolicy.clusterAdmin()], keepLogicalId });
}
