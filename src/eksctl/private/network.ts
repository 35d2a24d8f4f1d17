import { Annotations, Fn, Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import { Findings } from './findings';
import { ClusterConfig, CommonNodeConfig } from './schema';
import { tagForLoadBalancers } from '../../cluster/network';
import { parseIpv4Cidr } from '../../private/cidr';
import { fail } from '../../private/diagnostics';

export interface ExistingSubnet {
  readonly id: string;
  readonly zone: string;
  readonly isPublic: boolean;
  readonly cidr?: string;
}

/** Stands in for an id that the file does not give. Only a new security group needs the real one. */
export const UNKNOWN_VPC_ID = 'vpc-unknown';

const DEFAULT_CIDR = '192.168.0.0/16';
/** As in eksctl: these regions have few zones, or one that EKS does not support. */
const TWO_ZONE_REGIONS = ['us-east-1', 'us-west-1', 'cn-north-1'];

/** The file's VPC: the one that it names, or a new one. */
export function createNetwork(scope: Construct, config: ClusterConfig, findings: Findings): ec2.IVpc {
  const { vpc } = config;
  const subnets = fileSubnets(config);
  if (subnets.length === 0) {
    if (vpc?.id) {
      fail(scope, `the VPC ${vpc.id} has no subnets with an id. List them under vpc.subnets.private and vpc.subnets.public.`);
    }
    if (vpc?.subnets) {
      findings.unsupported(vpc.where('subnets'), "a new VPC's subnets cannot be chosen. Give vpc.cidr and availabilityZones, or existing subnets' ids.");
    }
    return newVpc(scope, config);
  }
  for (const subnet of [vpc!.subnets!.private, vpc!.subnets!.public].flatMap((group) => Object.values(group ?? {}))) {
    if (!subnet.id) {
      findings.invalid(subnet.at, 'id is missing, and other subnets have one. Add it.');
    }
  }
  if (config.availabilityZones) {
    findings.invalid(config.where('availabilityZones'), 'existing subnets have their zones already. Remove this, or vpc.subnets.');
  }
  if (vpc!.nat && vpc!.nat.gateway !== 'Disable') {
    findings.note(vpc!.where('nat'), 'this has no effect on an existing VPC.');
  }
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

function newVpc(scope: Construct, { vpc, metadata, availabilityZones, kubernetesNetworkConfig }: ClusterConfig): ec2.Vpc {
  const zones = availabilityZones ?? (TWO_ZONE_REGIONS.includes(metadata.region) ? [0, 1] : [0, 1, 2]).map((index) => Fn.select(index, Fn.getAzs()));
  const stranger = availabilityZones?.find((zone) => !zone.startsWith(metadata.region));
  if (stranger || new Set(zones).size !== zones.length || zones.length < 2 || zones.length > 8) {
    fail(scope, `availabilityZones is [${zones.join(', ')}]. Give 2 to 8 different zones of ${metadata.region}.`);
  }
  const cidr = vpc?.cidr ?? DEFAULT_CIDR;
  const prefix = parseIpv4Cidr(cidr)?.prefix ?? 0;
  if (prefix < 16 || prefix > 24) {
    fail(scope, `vpc.cidr is ${cidr}. Give a range from /16 to /24.`);
  }
  const natGateways = { Single: 1, HighlyAvailable: zones.length, Disable: 0 }[vpc?.nat?.gateway ?? 'Single'];
  const cidrMask = prefix + (zones.length <= 4 ? 3 : 4);
  const created = new ec2.Vpc(scope, 'Vpc', {
    ipAddresses: ec2.IpAddresses.cidr(cidr),
    ipProtocol: kubernetesNetworkConfig?.ipFamily === 'IPv6' ? ec2.IpProtocol.DUAL_STACK : undefined,
    availabilityZones: zones,
    natGateways,
    subnetConfiguration: [
      { name: 'Public', subnetType: ec2.SubnetType.PUBLIC, cidrMask, mapPublicIpOnLaunch: true },
      { name: 'Private', subnetType: natGateways > 0 ? ec2.SubnetType.PRIVATE_WITH_EGRESS : ec2.SubnetType.PRIVATE_ISOLATED, cidrMask },
    ],
    restrictDefaultSecurityGroup: false,
  });
  tagForLoadBalancers(created);
  return created;
}
