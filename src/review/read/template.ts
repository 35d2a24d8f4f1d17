import { createHash } from 'node:crypto';
import { DeclaredBy } from '../../contract/assembly';
import { InputError } from '../errors';

export const NESTED_STACK = 'AWS::CloudFormation::Stack';

/** JSON in a template, where any value may be an intrinsic function. */
export type Json = any;

export interface TemplateResource {
  readonly Type: string;
  readonly Properties?: Json;
  readonly DependsOn?: string | string[];
  readonly Condition?: string;
  readonly DeletionPolicy?: string;
  readonly UpdatePolicy?: Json;
  readonly Metadata?: Record<string, string>;
}

export interface Template {
  readonly Resources: Record<string, TemplateResource>;
  readonly Parameters?: Record<string, { readonly Type?: string; readonly Default?: Json }>;
  readonly Conditions?: Json;
  readonly Mappings?: Json;
  readonly Outputs?: Record<string, { readonly Value: Json; readonly Export?: { readonly Name: Json } }>;
}

/** A stack or a nested stack, as an assembly or CloudFormation holds it. All maps are by logical id. */
export interface TemplateSource {
  readonly template: Template;
  readonly nested: ReadonlyMap<string, TemplateSource>;
  readonly paths: ReadonlyMap<string, string>;
  /** Each with the path of the construct that holds the access. */
  readonly declaredBy: (DeclaredBy & { readonly holder: string })[];
  /** The physical ids of the resources and the values of the parameters, if it is deployed. */
  readonly deployed?: ReadonlyMap<string, string>;
}

export interface StackSource extends TemplateSource {
  readonly name: string;
  readonly account?: string;
  readonly region?: string;
  readonly executionRoleArn?: string;
  readonly tags?: Record<string, string>;
  /** The text of the file asset with this key in S3, if the assembly holds it. */
  asset?(key: string): string | undefined;
}

/** A list that is known only at deploy time is one placeholder. */
export function list(value: Json): Json[] {
  return [value ?? []].flat().filter((item) => item !== null);
}

/** Equal for a value as an assembly holds it and as CloudFormation hands it back, with a question mark for each character beyond ASCII. */
export function fingerprint(value: unknown): string {
  const text = JSON.stringify(value ?? null, (_, field) => (typeof field === 'bigint' ? String(field) : field));
  return createHash('sha256').update(text.replace(/[^ -~]/gu, '?')).digest('base64');
}

const MAX_VALUE_DEPTH = 200;

export function checkTemplate(value: Json, source: string): Template {
  const isMap = (each: unknown): boolean => typeof each === 'object' && each !== null && !Array.isArray(each);
  const tooDeep = (each: unknown, depth: number): boolean =>
    typeof each === 'object' && each !== null && (depth > MAX_VALUE_DEPTH || Object.values(each).some((item) => tooDeep(item, depth + 1)));
  const resources = value?.Resources ?? {};
  if (!isMap(value) || !isMap(resources) || Object.values<Json>(resources).some((resource) => typeof resource?.Type !== 'string')) {
    throw new InputError(`${source} is not a CloudFormation template. Run "cdk synth" again.`);
  }
  if (tooDeep(value, 0)) {
    throw new InputError(`${source} has values that are nested more than ${MAX_VALUE_DEPTH} deep.`);
  }
  return { ...value, Resources: resources };
}
