/** The VPC that eksctl would create. */
import { Fn } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';
import { Findings } from './findings';
import { ClusterConfig } from './schema';
import { tagForLoadBalancers } from '../../cluster/network';
import { formatIpv4, parseIpv4Cidr } from '../../private/cidr';
import { fail } from '../../private/diagnostics';

const DEFAULT_CIDR = '192.168.0.0/16';
/** As in eksctl: these regions have few zones, or one that EKS does not support. */
const TWO_ZONE_REGIONS = ['us-east-1', 'us-west-1', 'cn-north-1'];
/** The regions whose first zones are not a, b and c. Those of us-west-1 differ between accounts. */
const ZONE_LETTERS: Record<string, string | undefined> = { 'ap-northeast-1': 'acd', 'ca-central-1': 'abd' };
/** What nodes need, and what Pod Identity and the library's function do. */
const PRIVATE_ENDPOINTS = ['ec2', 'ecr.api', 'ecr.dkr', 'sts', 'eks', 'eks-auth'];

export function newVpc(scope: Construct, config: ClusterConfig, findings: Findings): ec2.Vpc {
  const { vpc, privateCluster, localZones = [] } = config;
  const zones = zonesOf(scope, config, findings);
  const cidr = vpc?.cidr ?? DEFAULT_CIDR;
  const prefix = parseIpv4Cidr(cidr)?.prefix ?? 0;
  if (prefix < 16 || prefix > 24) {
    fail(scope, `vpc.cidr is ${cidr}. Give a range from /16 to /24.`);
  }
  const natGateways = privateCluster?.enabled ? 0 : { Single: 1, HighlyAvailable: zones.length, Disable: 0 }[vpc?.nat?.gateway ?? 'Single'];
  const cidrMask = prefix + (zones.length + localZones.length <= 4 ? 3 : 4);
  const dualStack = config.kubernetesNetworkConfig?.ipFamily === 'IPv6' || vpc?.autoAllocateIPv6;
  const created = new ec2.Vpc(scope, 'Vpc', {
    ipAddresses: ec2.IpAddresses.cidr(cidr),
    ipProtocol: dualStack ? ec2.IpProtocol.DUAL_STACK : undefined,
    availabilityZones: zones,
    natGateways,
    subnetConfiguration: [
      ...privateCluster?.enabled ? [] : [{ name: 'Public', subnetType: ec2.SubnetType.PUBLIC, cidrMask, mapPublicIpOnLaunch: true }],
      { name: 'Private', subnetType: natGateways > 0 ? ec2.SubnetType.PRIVATE_WITH_EGRESS : ec2.SubnetType.PRIVATE_ISOLATED, cidrMask },
    ],
    restrictDefaultSecurityGroup: false,
  });
  tagForLoadBalancers(created);
  const size = 2 ** (32 - cidrMask);
  const rangeAt = (slot: number): string => `${formatIpv4(parseIpv4Cidr(cidr)!.first + slot * size)}/${cidrMask}`;
  localZones.forEach((zone, index) => addLocalZone(created, zone, [0, 1].map((kind) => rangeAt(2 * (zones.length + index) + kind))));
  if (privateCluster?.enabled && !privateCluster.skipEndpointCreation) {
    addEndpoints(created, config);
  }
  if (config.remoteNetworkConfig?.vpcGatewayID) {
    routeToRemoteNetworks(created, config.remoteNetworkConfig);
  }
  for (const subnet of vpc?.hostnameType ? created.node.findAll().filter((each) => each instanceof ec2.CfnSubnet) : []) {
    subnet.privateDnsNameOptionsOnLaunch = { HostnameType: vpc!.hostnameType };
  }
  return created;
}

export function localSubnet(scope: Construct, vpc: ec2.IVpc, zone: string, kind: 'public' | 'private'): ec2.ISubnet {
  return vpc.node.tryFindChild(`${kind}-${zone}`) as ec2.ISubnet | undefined
    ?? fail(scope, `the VPC has no subnet in the local zone ${zone}. Add that zone to the file's own localZones.`);
}

function zonesOf(scope: Construct, config: ClusterConfig, findings: Findings): string[] {
  const { metadata: { region }, availabilityZones: given, localZones = [] } = config;
  const count = TWO_ZONE_REGIONS.includes(region) ? 2 : 3;
  const named = [...config.nodeGroups ?? [], ...config.managedNodeGroups ?? []].flatMap((group) => group.availabilityZones ?? []);
  if (!given?.length && named.length === 0) {
    return Array.from({ length: count }, (_, index) => Fn.select(index, Fn.getAzs()));
  }
  // The usual zones come first, so that a deployed VPC keeps its subnets when a group names one of them.
  const usual = region === 'us-west-1' && new Set(named).size > 1 ? [] : [...ZONE_LETTERS[region] ?? 'abc'].slice(0, count);
  const zones = given?.length ? given : [...new Set([...usual.map((letter) => region + letter), ...named.sort()])];
  const fits = zones.length >= 2 && zones.length + localZones.length <= 8;
  if (!fits || zones.some((zone) => !zone.startsWith(region)) || new Set(zones).size !== zones.length) {
    fail(scope, `availabilityZones is [${zones.join(', ')}]. Give 2 to 8 different zones of ${region}.`);
  }
  if (!given?.length) {
    findings.note(config.at, `the VPC gets the zones ${zones.join(', ')}. Give them as availabilityZones, so that no new nodegroup changes its subnets.`);
  }
  return zones;
}

/** They stay out of the VPC's lists, since the control plane cannot be in a local zone. */
function addLocalZone(vpc: ec2.Vpc, zone: string, [publicRange, privateRange]: string[]): void {
  const place = { vpcId: vpc.vpcId, availabilityZone: zone };
  if (vpc.internetGatewayId) {
    new ec2.PublicSubnet(vpc, `public-${zone}`, { ...place, cidrBlock: publicRange, mapPublicIpOnLaunch: true })
      .addDefaultInternetRoute(vpc.internetGatewayId, vpc.internetConnectivityEstablished);
  }
  const subnet = new ec2.PrivateSubnet(vpc, `private-${zone}`, { ...place, cidrBlock: privateRange });
  const nat = vpc.node.findAll().find((each) => each instanceof ec2.CfnNatGateway);
  if (nat) {
    subnet.addDefaultNatRoute(nat.ref);
  }
}

function addEndpoints(vpc: ec2.Vpc, { privateCluster, cloudWatch }: ClusterConfig): void {
  const logs = cloudWatch?.clusterLogging?.enableTypes?.length ? ['logs'] : [];
  vpc.addGatewayEndpoint('s3', { service: ec2.GatewayVpcEndpointAwsService.S3 });
  for (const name of new Set([...PRIVATE_ENDPOINTS, ...logs, ...privateCluster!.additionalEndpointServices ?? []])) {
    vpc.addInterfaceEndpoint(name, { service: new ec2.InterfaceVpcEndpointAwsService(name) });
  }
}

function routeToRemoteNetworks(vpc: ec2.Vpc, remote: NonNullable<ClusterConfig['remoteNetworkConfig']>): void {
  const gateway = remote.vpcGatewayID!;
  const subnets = [...vpc.privateSubnets, ...vpc.isolatedSubnets];
  const isTransit = gateway.startsWith('tgw-');
  const attachment = isTransit
    ? new ec2.CfnTransitGatewayAttachment(vpc, 'Remote', { vpcId: vpc.vpcId, transitGatewayId: gateway, subnetIds: subnets.map((each) => each.subnetId) })
    : new ec2.CfnVPCGatewayAttachment(vpc, 'Remote', { vpcId: vpc.vpcId, vpnGatewayId: gateway });
  const target = isTransit ? { transitGatewayId: gateway } : { gatewayId: gateway };
  for (const destinationCidrBlock of [...remote.remoteNodeNetworks, ...remote.remotePodNetworks ?? []].flatMap(({ cidrs }) => cidrs)) {
    for (const subnet of subnets) {
      const route = { routeTableId: subnet.routeTable.routeTableId, destinationCidrBlock, ...target };
      new ec2.CfnRoute(subnet as ec2.Subnet, `Remote${destinationCidrBlock}`, route).addDependency(attachment);
    }
  }
}
