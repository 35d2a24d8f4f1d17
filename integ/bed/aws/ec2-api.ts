import type { Aws } from '.';
import { HttpRequest, NotModelled, Operation, queryParameters, xml } from './service';
import { Properties, Resource, tagsOf } from '../cloudformation/resource';

export const ZONES = ['a', 'b', 'c', 'd'];

/** What the CDK's lookups ask of EC2. It describes the networks that stacks have made. */
export class Ec2Api {
  private readonly actions: Record<string, (filters: Record<string, string>) => object> = {
    DescribeAvailabilityZones: () => ({ availabilityZoneInfo: ZONES.map((zone) => ({ zoneName: this.aws.region + zone, zoneState: 'available' })) }),
    DescribeVpcs: (filters) => ({ vpcSet: this.matching('AWS::EC2::VPC', filters).map((vpc) => this.vpc(vpc)) }),
    DescribeSubnets: (filters) => ({ subnetSet: this.matching('AWS::EC2::Subnet', filters).map(subnet) }),
    DescribeRouteTables: (filters) => ({ routeTableSet: this.matching('AWS::EC2::RouteTable', filters).map((table) => this.routeTable(table)) }),
    DescribeVpnGateways: () => ({ vpnGatewaySet: [] }),
  };

  public constructor(private readonly aws: Aws) {}

  public route(request: HttpRequest): Operation {
    const { action, input } = queryParameters(request);
    if (!this.actions[action]) {
      throw new NotModelled(`ec2:${action}`);
    }
    const names = Object.keys(input).filter((key) => /^Filter\.\d+\.Name$/.test(key));
    const filters = Object.fromEntries(names.map((key) => [input[key], input[key.replace('Name', 'Value.1')]]));
    return { action: `ec2:${action}`, resource: '*', run: () => ({ body: xml({ [`${action}Response`]: this.actions[action](filters) }, 'item') }) };
  }

  private matching(type: string, filters: Record<string, string>): Resource[] {
    return this.aws.deployed(type).filter(({ physicalId, properties }) => Object.entries(filters).every(([name, value]) => {
      if (name.startsWith('tag:')) {
        return tagsOf(properties)[name.slice('tag:'.length)] === value;
      }
      const known: Record<string, string> = { 'vpc-id': properties.VpcId ?? physicalId, 'isDefault': 'false' };
      if (!(name in known)) {
        throw new NotModelled(`EC2's filter ${name}`);
      }
      return known[name] === value;
    }));
  }

  private vpc({ physicalId, properties }: Resource): object {
    return { vpcId: physicalId, cidrBlock: properties.CidrBlock, ownerId: this.aws.account, tagSet: tagSet(properties) };
  }

  private routeTable({ physicalId }: Resource): object {
    const own = (type: string): Properties[] => this.aws.deployed(type).map(({ properties }) => properties)
      .filter(({ RouteTableId }) => RouteTableId === physicalId);
    return {
      routeTableId: physicalId,
      associationSet: own('AWS::EC2::SubnetRouteTableAssociation').map(({ SubnetId }) => ({ subnetId: SubnetId })),
      routeSet: own('AWS::EC2::Route').map(({ DestinationCidrBlock, GatewayId, NatGatewayId }) =>
        ({ destinationCidrBlock: DestinationCidrBlock, gatewayId: GatewayId, natGatewayId: NatGatewayId })),
    };
  }
}

function subnet({ physicalId, properties }: Resource): object {
  const { VpcId, AvailabilityZone, CidrBlock, MapPublicIpOnLaunch = false } = properties;
  return {
    subnetId: physicalId,
    vpcId: VpcId,
    availabilityZone: AvailabilityZone,
    cidrBlock: CidrBlock,
    mapPublicIpOnLaunch: MapPublicIpOnLaunch,
    tagSet: tagSet(properties),
  };
}

function tagSet(properties: Properties): object[] {
  return Object.entries(tagsOf(properties)).map(([key, value]) => ({ key, value }));
}
