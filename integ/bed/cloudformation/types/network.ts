import { randomBytes } from 'node:crypto';
import { ResourceType, inOneStep } from '../resource';

function newId(prefix: string): string {
  return `${prefix}-${randomBytes(9).toString('hex').slice(1)}`;
}

const vpc = inOneStep({
  createOnly: ['CidrBlock'],
  put(resource) {
    resource.physicalId ??= newId('vpc');
    resource.attributes = {
      VpcId: resource.physicalId,
      CidrBlock: resource.properties.CidrBlock,
      DefaultSecurityGroup: resource.physicalId.replace('vpc', 'sg'),
      Ipv6CidrBlocks: ['2001:db8:1234:1a00::/56'],
    };
  },
});

const subnet = inOneStep({
  createOnly: ['VpcId', 'AvailabilityZone', 'CidrBlock'],
  put(resource, { aws }) {
    const { VpcId, AvailabilityZone, Ipv6CidrBlock } = resource.properties;
    resource.physicalId ??= newId('subnet');
    resource.attributes = { SubnetId: resource.physicalId, AvailabilityZone };
    aws.ec2.subnets.set(resource.physicalId, { vpcId: VpcId, ipv6: Ipv6CidrBlock !== undefined });
  },
  remove({ physicalId }, { aws }) {
    aws.ec2.checkDeletable(physicalId!);
    aws.ec2.subnets.delete(physicalId!);
  },
});

const securityGroup = inOneStep({
  createOnly: ['VpcId', 'GroupName', 'GroupDescription'],
  put(resource) {
    resource.physicalId ??= newId('sg');
    resource.attributes = { GroupId: resource.physicalId, VpcId: resource.properties.VpcId };
  },
  remove: ({ physicalId }, { aws }) => aws.ec2.checkDeletable(physicalId!),
});

export const NETWORK_TYPES: Record<string, ResourceType> = {
  'AWS::EC2::VPC': vpc,
  'AWS::EC2::Subnet': subnet,
  'AWS::EC2::SecurityGroup': securityGroup,
};
