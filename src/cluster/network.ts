import { Tags, Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Construct, IConstruct } from 'constructs';
import type { AccessManagedClusterProps } from './cluster-props';
import { AuthenticationMode } from './modes';
import { attribute } from '../private/attribute';
import { EndpointSettings } from '../private/cdk-internals';
import { Ipv4Range, formatIpv4, overlaps, parseIpv4Cidr } from '../private/cidr';
import { fail, warn } from '../private/diagnostics';
import { literal } from '../private/tokens';

const DEFAULT_SERVICE_CIDR = '172.20.0.0/16';
const PRIVATE_RANGES = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16'];
const REMOTE_RANGES = [...PRIVATE_RANGES, '100.64.0.0/10'];

/** Whether a function outside the VPC cannot reach the endpoint. */
export function isRestricted({ publicAccess, publicCidrs = [] }: EndpointSettings): boolean {
  return !publicAccess || (publicCidrs.length > 0 && !publicCidrs.includes('0.0.0.0/0'));
}

export function checkEndpoint(cluster: IConstruct, vpc: ec2.IVpc, { privateAccess, publicCidrs = [] }: EndpointSettings): void {
  const invalid = literal(publicCidrs)?.find((cidr) => !Token.isUnresolved(cidr) && !cidr.includes(':') && !parseIpv4Cidr(cidr));
  if (invalid !== undefined) {
    fail(cluster, `endpointAccess allows '${invalid}', which is not a range of addresses. Write it like 203.0.113.0/24, or with /32 for one.`);
  }
  const { dnsHostnamesEnabled, dnsSupportEnabled } = vpc as Partial<ec2.Vpc>;
  if (privateAccess && (dnsHostnamesEnabled === false || dnsSupportEnabled === false)) {
    fail(cluster, `a private endpoint needs DNS in ${vpc.node.path}. Turn on its enableDnsHostnames and enableDnsSupport.`);
  }
}

export function createVpc(scope: Construct, ipv6: boolean): ec2.Vpc {
  // Restricting the default security group would take a Lambda function, and nothing here uses that group.
  const vpc = new ec2.Vpc(scope, 'Vpc', { restrictDefaultSecurityGroup: false, ipProtocol: ipv6 ? ec2.IpProtocol.DUAL_STACK : undefined });
  tagForLoadBalancers(vpc);
  return vpc;
}

/** Kubernetes finds the subnets for a Service's load balancer by these tags. */
export function tagForLoadBalancers(vpc: ec2.IVpc): void {
  const only = { includeResourceTypes: ['AWS::EC2::Subnet'] };
  vpc.publicSubnets.forEach((subnet) => Tags.of(subnet).add('kubernetes.io/role/elb', '1', only));
  [...vpc.privateSubnets, ...vpc.isolatedSubnets].forEach((subnet) => Tags.of(subnet).add('kubernetes.io/role/internal-elb', '1', only));
}

export function controlPlaneSubnetIds(cluster: IConstruct, vpc: ec2.IVpc, selections: ec2.SubnetSelection[] = [{}]): string[] {
  const selected = selections.map((selection) => vpc.selectSubnets(selection));
  const zones = new Set(selected.flatMap((selection) => selection.availabilityZones));
  const subnetIds = [...new Set(selected.flatMap((selection) => selection.subnetIds))];
  const known = !selected.some((selection) => selection.isPendingLookup) && !Token.isUnresolved(subnetIds);
  if (known && zones.size < 2) {
    fail(cluster, `EKS needs subnets in two availability zones, and vpcSubnets selects ${zones.size}. Select more, or use a VPC that has more.`);
  }
  return subnetIds;
}

/** The IPv4 range of Services. It is always written out, because nodes need it and CloudFormation does not return it. */
export function serviceIpv4Cidr(cluster: IConstruct, vpc: ec2.IVpc, given: string | undefined): string {
  const cidr = given ?? DEFAULT_SERVICE_CIDR;
  if (Token.isUnresolved(cidr)) {
    return cidr;
  }
  const range = parseIpv4Cidr(cidr);
  if (!range || !isInside(range, PRIVATE_RANGES) || range.prefix < 12 || range.prefix > 24) {
    fail(cluster, `serviceIpv4Cidr is '${cidr}'. Give a range from /12 to /24 inside ${PRIVATE_RANGES.join(', ')}.`);
  }
  const canonical = `${formatIpv4(range.first)}/${range.prefix}`;
  if (canonical !== cidr) {
    fail(cluster, `serviceIpv4Cidr '${cidr}' does not begin at the start of its range. Write ${canonical}.`);
  }
  const clash = knownRanges(vpc).find((other) => overlaps(range, parseIpv4Cidr(other)!));
  if (clash) {
    fail(cluster, `the service range ${cidr} overlaps the VPC's ${clash}. Set serviceIpv4Cidr to a range outside the VPC, such as `
      + `${clash.startsWith('10.') ? DEFAULT_SERVICE_CIDR : '10.100.0.0/16'}.`);
  }
  return cidr;
}

/** Refuses the networks of hybrid nodes that EKS would refuse, or on which those nodes could not join. */
export function checkRemoteNetworks(
  cluster: IConstruct, props: AccessManagedClusterProps, vpc: ec2.IVpc, endpoint: EndpointSettings, serviceCidr: string | undefined,
): void {
  if (!props.remoteNetworks) {
    return;
  }
  const { nodeCidrs, podCidrs = [] } = props.remoteNetworks;
  if (props.authenticationMode === AuthenticationMode.CONFIG_MAP || props.ipFamily === eks.IpFamily.IP_V6 || !nodeCidrs?.length) {
    fail(cluster, 'hybrid nodes need a range of their own, an IPv4 cluster, and the authentication mode API or API_AND_CONFIG_MAP. Give those.');
  }
  if (endpoint.publicAccess && endpoint.privateAccess) {
    warn(cluster, 'hybridEndpoint', 'The endpoint is both public and private, so hybrid nodes resolve it to its public addresses, and may not join. '
      + 'Make it one or the other.');
  }
  const taken = [...knownRanges(vpc), ...serviceCidr === undefined ? [] : [serviceCidr]].filter((cidr) => !Token.isUnresolved(cidr));
  for (const cidr of [...nodeCidrs, ...podCidrs].filter((each) => !Token.isUnresolved(each))) {
    const range = parseIpv4Cidr(cidr);
    if (!range || !isInside(range, REMOTE_RANGES)) {
      fail(cluster, `the remote network '${cidr}' is not a private range. Give one inside ${REMOTE_RANGES.join(', ')}.`);
    }
    const clash = taken.find((other) => overlaps(range, parseIpv4Cidr(other)!));
    if (clash) {
      fail(cluster, `the remote network ${cidr} overlaps ${clash}, which the VPC, the Services or other remote nodes or pods use. Give another range.`);
    }
    taken.push(cidr);
  }
}

function isInside(range: Ipv4Range, cidrs: string[]): boolean {
  return cidrs.map((cidr) => parseIpv4Cidr(cidr)!).some(({ first, last }) => first <= range.first && range.last <= last);
}

function knownRanges(vpc: ec2.IVpc): string[] {
  if (vpc.selectSubnets().isPendingLookup) {
    return [];
  }
  const subnets = [...vpc.publicSubnets, ...vpc.privateSubnets, ...vpc.isolatedSubnets];
  return [
    (vpc.node.defaultChild as ec2.CfnVPC | undefined)?.cidrBlock,
    attribute(() => vpc.vpcCidrBlock),
    ...subnets.map((subnet) => attribute(() => subnet.ipv4CidrBlock)),
  ].filter((cidr): cidr is string => cidr !== undefined && parseIpv4Cidr(cidr) !== undefined);
}
