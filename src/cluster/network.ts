import { Tags, Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct, IConstruct } from 'constructs';
import { attribute } from '../private/attribute';
import { EndpointSettings } from '../private/cdk-internals';
import { formatIpv4, overlaps, parseIpv4Cidr } from '../private/cidr';
import { fail } from '../private/diagnostics';
import { literal } from '../private/tokens';

const DEFAULT_SERVICE_CIDR = '172.20.0.0/16';
const PRIVATE_RANGES = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16'];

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
  const isPrivate = range && PRIVATE_RANGES.map((r) => parseIpv4Cidr(r)!).some((r) => r.first <= range.first && range.last <= r.last);
  if (!isPrivate || range.prefix < 12 || range.prefix > 24) {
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
