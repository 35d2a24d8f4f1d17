import { COMPUTE_TYPES } from './compute';
import { customResource } from './custom';
import { EKS_TYPES } from './eks';
import { IAM_TYPES } from './iam';
import { INERT_TYPES } from './inert';
import { nestedStack } from './nested-stack';
import { NotModelled } from '../../aws/service';
import { ResourceType } from '../resource';

const TYPES: Record<string, ResourceType> = {
  ...INERT_TYPES,
  ...IAM_TYPES,
  ...EKS_TYPES,
  ...COMPUTE_TYPES,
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
