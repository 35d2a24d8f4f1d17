import { Annotations, Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import { Findings } from './findings';
import { localSubnet, newVpc } from './new-vpc';
import { ClusterConfig } from './schema';
import { CommonNodeConfig } from './schema-nodes';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { fail } from '../../private/diagnostics';

export interface ExistingSubnet {
  readonly id: string;
  readonly zone: string;
  readonly isPublic: boolean;
  readonly cidr?: string;
}

/** Stands in for an id that the file does not give. Only a new security group needs the real one. */
export const UNKNOWN_VPC_ID = 'vpc-unknown';

/** The file's VPC: the one that it names, or a new one. */
export function createNetwork(scope: Construct, config: ClusterConfig, findings: Findings): ec2.IVpc {
  const { vpc } = config;
  const subnets = fileSubnets(config);
  if (subnets.length === 0) {
    if (vpc?.id) {
      fail(scope, `the VPC ${vpc.id} has no subnets with an id. List them under vpc.subnets.private and vpc.subnets.public.`);
    }
    if (vpc?.subnets && Object.keys({ ...vpc.subnets.private, ...vpc.subnets.public }).length > 0) {
      findings.unsupported(vpc.where('subnets'), "a new VPC's subnets cannot be chosen. Give vpc.cidr and availabilityZones, or existing subnets' ids.");
    }
    return newVpc(scope, config, findings);
  }
  for (const subnet of [vpc!.subnets!.private, vpc!.subnets!.public].flatMap((group) => Object.values(group ?? {}))) {
    if (!subnet.id) {
      findings.invalid(subnet.at, 'a subnet is not looked up by its range or its zone. Give its id.');
    }
  }
  if (config.availabilityZones) {
    findings.invalid(config.where('availabilityZones'), 'existing subnets have their zones already. Remove this, or vpc.subnets.');
  }
  if (vpc!.nat && vpc!.nat.gateway !== 'Disable') {
    findings.note(vpc!.where('nat'), 'this has no effect on an existing VPC.');
  }
  if (config.localZones?.length) {
    findings.invalid(config.where('localZones'), "this is for a new VPC. In an existing one, give a nodegroup its local zone's subnets.");
  }
  const forNewVpc = [
    config.privateCluster?.enabled && !config.privateCluster.skipEndpointCreation && config.where('privateCluster'),
    config.remoteNetworkConfig?.vpcGatewayID && config.remoteNetworkConfig.where('vpcGatewayID'),
  ];
  forNewVpc.forEach((at) => at && findings.unsupported(at, 'endpoints and routes are not added to an existing VPC. Add them there, and then '
    + 'set skipEndpointCreation or remove vpcGatewayID.'));
  return importVpc(scope, vpc!.id ?? UNKNOWN_VPC_ID, vpc!.cidr, subnets);
}

/** The existing subnets that a file names. */
export function fileSubnets({ vpc }: ClusterConfig): (ExistingSubnet & { readonly name: string })[] {
  return (['private', 'public'] as const).flatMap((kind) => Object.entries(vpc?.subnets?.[kind] ?? {})
    .flatMap(([name, { id, az, cidr }]) => (id ? [{ name, id, zone: az ?? name, cidr, isPublic: kind === 'public' }] : [])));
}

/** Imports a VPC with no lookup. `Vpc.fromVpcAttributes` alone would want the same number of subnets in each zone. */
export function importVpc(scope: Construct, vpcId: string, vpcCidrBlock: string | undefined, subnets: ExistingSubnet[]): ec2.IVpc {
  const vpc = ec2.Vpc.fromVpcAttributes(scope, 'Vpc', { vpcId, vpcCidrBlock, availabilityZones: [...new Set(subnets.map(({ zone }) => zone))] });
  Annotations.of(vpc).acknowledgeWarning('@aws-cdk/aws-ec2:noSubnetRouteTableId', 'No route is added to these subnets.');
  for (const { id, zone, cidr, isPublic } of subnets) {
    if (vpc.node.tryFindChild(id)) {
      fail(scope, `the subnet ${id} is listed twice. Keep one.`);
    }
    const subnet = ec2.Subnet.fromSubnetAttributes(vpc, id, { subnetId: id, availabilityZone: zone, ipv4CidrBlock: cidr });
    (isPublic ? vpc.publicSubnets : vpc.privateSubnets).push(subnet);
  }
  return vpc;
}

/** A new security group, also in a VPC of which the file gives only subnets. */
export function newSecurityGroup(scope: Construct, id: string, cluster: IAccessManagedCluster, description: string): ec2.SecurityGroup {
  const group = new ec2.SecurityGroup(scope, id, { vpc: cluster.vpc, description });
  if (cluster.vpc.vpcId === UNKNOWN_VPC_ID) {
    (group.node.defaultChild as ec2.CfnSecurityGroup).vpcId = vpcIdAtDeployTime(cluster);
  }
  return group;
}

/** A network interface needs only a subnet, and tells CloudFormation its VPC with no lookup and no function. */
function vpcIdAtDeployTime({ vpc, clusterSecurityGroupId }: IAccessManagedCluster): string {
  const existing = vpc.node.tryFindChild('IdSource') as ec2.CfnNetworkInterface | undefined;
  const source = existing ?? new ec2.CfnNetworkInterface(vpc, 'IdSource', {
    description: "Never attached. It gives CloudFormation the VPC's id.",
    subnetId: allSubnets(vpc)[0].subnetId,
    // The default group of a shared VPC is for its owner only.
    groupSet: [clusterSecurityGroupId],
  });
  return source.attrVpcId;
}

export function allSubnets(vpc: ec2.IVpc): ec2.ISubnet[] {
  return [...vpc.publicSubnets, ...vpc.privateSubnets, ...vpc.isolatedSubnets];
}

/** Finds a subnet by its id, or by its key in the file. */
export function findSubnet(scope: Construct, config: ClusterConfig, vpc: ec2.IVpc, nameOrId: string): ec2.ISubnet {
  const id = fileSubnets(config).find(({ name }) => name === nameOrId)?.id ?? nameOrId;
  const known = allSubnets(vpc).find(({ subnetId }) => subnetId === id);
  if (known) {
    return known;
  }
  if (!/^subnet-\w+$/.test(id) || Token.isUnresolved(vpc.vpcId)) {
    fail(scope, `the subnet '${nameOrId}' is not in the cluster's VPC. Give a key or an id from vpc.subnets.`);
  }
  return vpc.node.tryFindChild(id) as ec2.ISubnet | undefined ?? ec2.Subnet.fromSubnetAttributes(vpc, id, { subnetId: id, availabilityZone: id });
}

/** The subnets of a nodegroup. As in eksctl, they are the public ones unless it asks for private networking. */
export function nodeSubnets(scope: Construct, config: ClusterConfig, vpc: ec2.IVpc, group: CommonNodeConfig): ec2.SubnetSelection {
  const zones = group.availabilityZones ?? [];
  if (group.subnets?.length) {
    if (zones.length > 0) {
      fail(scope, 'subnets and availabilityZones are both given. Keep one.');
    }
    return { subnets: group.subnets.map((name) => findSubnet(scope, config, vpc, name)) };
  }
  const kind = group.privateNetworking ? 'private' : 'public';
  if ('localZones' in group && group.localZones?.length) {
    return { subnets: group.localZones.map((zone) => localSubnet(scope, vpc, zone, kind)) };
  }
  const subnets = group.privateNetworking ? [...vpc.privateSubnets, ...vpc.isolatedSubnets] : vpc.publicSubnets;
  if (subnets.length === 0) {
    fail(scope, `the VPC has no ${kind} subnets. Add some, or set privateNetworking to ${!group.privateNetworking}.`);
  }
  const missing = zones.find((zone) => !subnets.some(({ availabilityZone }) => availabilityZone === zone));
  if (missing) {
    fail(scope, `the VPC is not known to have a ${kind} subnet in ${missing}. Add that zone to the file's own availabilityZones, or to vpc.subnets.`);
  }
  return { subnets: subnets.filter(({ availabilityZone }) => zones.length === 0 || zones.includes(availabilityZone)) };
}
