import { Environment, arnIn } from '../../aws/service';
import { Properties, ResourceType, generatedName, inOneStep } from '../resource';

type Attributes = (id: string, properties: Properties, environment: Environment) => Record<string, unknown>;

const arn = (service: string, kind: string): Attributes => (id, _, environment) => ({ Arn: arnIn(environment, service, kind + id) });

/** Types that have no bearing on access. They take their turn and have attributes, and do nothing. */
const ATTRIBUTES: Record<string, Attributes | undefined> = {
  'AWS::CDK::Metadata': undefined,
  'AWS::CloudFormation::WaitConditionHandle': undefined,
  'AWS::EC2::EgressOnlyInternetGateway': undefined,
  'AWS::EC2::EIP': (id) => ({ AllocationId: id }),
  'AWS::EC2::FlowLog': undefined,
  'AWS::EC2::InternetGateway': undefined,
  'AWS::EC2::KeyPair': (id) => ({ KeyPairId: id }),
  'AWS::EC2::NatGateway': undefined,
  'AWS::EC2::PlacementGroup': (id) => ({ GroupName: id }),
  'AWS::EC2::Route': undefined,
  'AWS::EC2::RouteTable': undefined,
  'AWS::EC2::SecurityGroupEgress': undefined,
  'AWS::EC2::SecurityGroupIngress': undefined,
  'AWS::EC2::SubnetRouteTableAssociation': undefined,
  'AWS::EC2::VPCCidrBlock': undefined,
  'AWS::EC2::VPCEndpoint': undefined,
  'AWS::EC2::VPCGatewayAttachment': undefined,
  'AWS::KMS::Alias': undefined,
  'AWS::KMS::Key': arn('kms', 'key/'),
  'AWS::Lambda::EventInvokeConfig': undefined,
  'AWS::RolesAnywhere::Profile': (id, _, environment) => ({ ProfileArn: arnIn(environment, 'rolesanywhere', `profile/${id}`) }),
  'AWS::RolesAnywhere::TrustAnchor': (id, _, environment) => ({ TrustAnchorArn: arnIn(environment, 'rolesanywhere', `trust-anchor/${id}`) }),
  'AWS::S3::BucketPolicy': undefined,
  'AWS::SQS::Queue': (id, _, environment) => ({ Arn: arnIn(environment, 'sqs', id), QueueName: id, QueueUrl: id }),
  'AWS::SQS::QueuePolicy': undefined,
  'Custom::VpcRestrictDefaultSG': undefined,
};

export const INERT_TYPES: Record<string, ResourceType> = Object.fromEntries(Object.entries(ATTRIBUTES).map(([name, attributes]) => [
  name,
  inOneStep({
    put(resource, context) {
      resource.physicalId ??= generatedName(resource, context);
      resource.attributes = attributes?.(resource.physicalId, resource.properties, context.aws) ?? {};
    },
  }),
]));

/** Has every attribute. */
export const PLACEHOLDER = inOneStep({
  put(resource, context) {
    const id = resource.physicalId ?? generatedName(resource, context);
    const service = resource.type.split('::')[1].toLowerCase();
    const valueOf = (name: string): string => name.endsWith('Arn') ? arnIn(context.aws, service, id) : `${id}-${name}`;
    resource.physicalId = id;
    resource.attributes = new Proxy({}, { has: () => true, get: (_, name) => valueOf(String(name)) });
  },
});
