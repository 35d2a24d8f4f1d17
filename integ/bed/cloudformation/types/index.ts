import { AUTO_SCALING_TYPES } from './auto-scaling';
import { customResource } from './custom';
import { EKS_TYPES } from './eks';
import { IAM_TYPES } from './iam';
import { INERT_TYPES } from './inert';
import { LAMBDA_TYPES } from './lambda';
import { nestedStack } from './nested-stack';
import { NETWORK_TYPES } from './network';
import { nodegroup } from './nodegroup';
import { parameter } from './parameter';
import { NotModelled } from '../../aws/service';
import { ResourceType } from '../resource';

const TYPES: Record<string, ResourceType> = {
  ...INERT_TYPES,
  ...IAM_TYPES,
  ...EKS_TYPES,
  ...AUTO_SCALING_TYPES,
  ...LAMBDA_TYPES,
  ...NETWORK_TYPES,
  'AWS::EKS::Nodegroup': nodegroup,
  'AWS::SSM::Parameter': parameter,
  'AWS::CloudFormation::CustomResource': customResource,
  'AWS::CloudFormation::Stack': nestedStack,
};

export function resourceType(name: string): ResourceType {
  const type = TYPES[name] ?? (name.startsWith('Custom::') ? customResource : undefined);
  if (!type) {
    throw new NotModelled(`${name}. Add it in integ/bed/cloudformation/types`);
  }
  return type;
}
