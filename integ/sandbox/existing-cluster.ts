import { Template } from '../bed/cloudformation/template';

/** A cluster as another tool would have left it, with a VPC that lookups can find. */
export function existingCluster(name: string, mode: string): Template {
  const VpcId = { Ref: 'Vpc' };
  const RouteTableId = { Ref: 'Routes' };
  const subnets = [0, 1].flatMap((index) => [
    [`Subnet${index}`, {
      Type: 'AWS::EC2::Subnet',
      Properties: { VpcId, CidrBlock: `10.0.${index}.0/24`, AvailabilityZone: { 'Fn::Select': [index, { 'Fn::GetAZs': '' }] } },
    }],
    [`Association${index}`, { Type: 'AWS::EC2::SubnetRouteTableAssociation', Properties: { RouteTableId, SubnetId: { Ref: `Subnet${index}` } } }],
  ]);
  const trust = { Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { Service: 'eks.amazonaws.com' } };
  return {
    Resources: {
      ...Object.fromEntries(subnets),
      Vpc: { Type: 'AWS::EC2::VPC', Properties: { CidrBlock: '10.0.0.0/16' } },
      Routes: { Type: 'AWS::EC2::RouteTable', Properties: { VpcId } },
      Egress: { Type: 'AWS::EC2::Route', Properties: { RouteTableId, DestinationCidrBlock: '0.0.0.0/0', NatGatewayId: 'nat-0123456789abcdef0' } },
      Role: { Type: 'AWS::IAM::Role', Properties: { AssumeRolePolicyDocument: { Statement: [trust] } } },
      Cluster: {
        Type: 'AWS::EKS::Cluster',
        Properties: {
          Name: name,
          RoleArn: { 'Fn::GetAtt': ['Role', 'Arn'] },
          AccessConfig: { AuthenticationMode: mode },
          ResourcesVpcConfig: { SubnetIds: [{ Ref: 'Subnet0' }, { Ref: 'Subnet1' }] },
        },
      },
    },
  };
}
