import { AUTO_SCALING_TYPES } from './auto-scaling';
import { customResource } from './custom';
import { EKS_TYPES } from './eks';
import { EKS_FEATURE_TYPES } from './eks-features';
import { IAM_TYPES } from './iam';
import { INERT_TYPES, PLACEHOLDER } from './inert';
import { LAMBDA_TYPES } from './lambda';
import { nestedStack } from './nested-stack';
import { NETWORK_TYPES } from './network';
import { nodegroup } from './nodegroup';
import { parameter } from './parameter';
import { STORAGE_TYPES } from './storage';
import { NotModelled } from '../../aws/service';
import { ResourceType } from '../resource';
import { Template } from '../template';

const TYPES: Record<string, ResourceType> = {
  ...INERT_TYPES,
  ...IAM_TYPES,
  ...EKS_TYPES,
  ...EKS_FEATURE_TYPES,
  ...AUTO_SCALING_TYPES,
  ...LAMBDA_TYPES,
  ...NETWORK_TYPES,
  ...STORAGE_TYPES,
  'AWS::EKS::Nodegroup': nodegroup,
  'AWS::SSM::Parameter': parameter,
  'AWS::CloudFormation::CustomResource': customResource,
  'AWS::CloudFormation::Stack': nestedStack,
};

/** Lets resources of a type that has no model be deployed. They do nothing, and their attributes are made up. */
export function addPlaceholder(name: string): void {
  TYPES[name] ??= PLACEHOLDER;
}

/** Names every type of a template that has no model, before any resource is made. */
export function checkModelled({ Resources }: Template): void {
  const unknown = Object.entries(Resources).filter(([, { Type }]) => !find(Type));
  if (unknown.length > 0) {
    const types = [...new Set(unknown.map(([, { Type }]) => Type))];
    throw new NotModelled(`${unknown.map(([id, { Type }]) => `${Type} (${id})`).join(', ')}. `
      + `To deploy these as placeholders that do nothing, run: sandbox placeholder ${types.join(' ')}`);
  }
}

function find(name: string): ResourceType | undefined {
  return TYPES[name] ?? (name.startsWith('Custom::') ? customResource : undefined);
}

export function resourceType(name: string): ResourceType {
  const type = find(name);
  if (!type) {
    throw new NotModelled(`${name}. Add it in integ/bed/cloudformation/types`);
  }
  return type;
}
