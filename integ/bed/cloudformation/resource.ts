import { randomBytes } from 'node:crypto';
import type { Run } from './run';
import type { Stack } from './stack';
import { Aws } from '../aws';

export type Properties = Record<string, any>;

/** One physical resource. */
export interface Resource {
  readonly logicalId: string;
  readonly type: string;
  /** What `Ref` gives. Absent while there is nothing that a rollback would have to delete. */
  physicalId?: string;
  attributes: Record<string, unknown>;
  readonly properties: Properties;
  readonly dependsOn: string[];
  readonly deletionPolicy?: string;
  readonly updateReplacePolicy?: string;
  /** Its `CreationPolicy` and `UpdatePolicy`, evaluated. */
  readonly policies?: { readonly creation?: Properties; readonly update?: Properties };
  /** The stack behind an `AWS::CloudFormation::Stack`. */
  nested?: Stack;
}

export interface Context {
  readonly aws: Aws;
  readonly stack: Stack;
  readonly run: Run;
  /** Runs one call to a service, as a step that a test can watch or fail. */
  step(action: string, work: () => unknown): Promise<void>;
}

/** How CloudFormation handles one type of resource. An `AwsError` fails the resource. */
export interface ResourceType {
  /** The dotted paths of the properties whose change replaces the resource. */
  readonly createOnly?: string[];
  /** The physical id that these properties give, if they give one. Only a type with this and `read` can be imported. */
  identifier?(properties: Properties): string | undefined;
  /** Sets the attributes of the resource that has its `physicalId`, and returns whether there is one. It changes nothing. */
  read?(resource: Resource, context: Context): boolean;
  /** Sets `physicalId` as soon as there is something to delete. */
  create(resource: Resource, context: Context): Promise<void>;
  /** Setting another `physicalId` makes the update a replacement. */
  update(resource: Resource, old: Properties, context: Context): Promise<void>;
  /** Succeeds if it has gone already. */
  delete(resource: Resource, context: Context): Promise<void>;
}

export interface SimpleType extends Pick<ResourceType, 'createOnly' | 'identifier' | 'read'> {
  /** Creates it if it has no `physicalId`, and otherwise updates it. */
  put(resource: Resource, context: Context, old?: Properties): unknown;
  remove?(resource: Resource, context: Context): unknown;
}

/** A type whose every operation is one step. */
export function inOneStep({ put, remove, ...traits }: SimpleType): ResourceType {
  return {
    ...traits,
    create: (resource, context) => context.step('create', () => put(resource, context)),
    update: (resource, old, context) => context.step('update', () => put(resource, context, old)),
    delete: (resource, context) => context.step('delete', () => remove?.(resource, context)),
  };
}

/** The name that CloudFormation gives a resource that has none. */
export function generatedName({ logicalId }: Resource, { stack }: Context): string {
  return `${stack.name.slice(0, 25)}-${logicalId.slice(0, 25)}-${randomBytes(6).toString('hex').toUpperCase()}`;
}

export function tagsOf(properties: Properties = {}): Record<string, string> {
  return Object.fromEntries((properties.Tags ?? []).map((tag: Properties) => [tag.Key, tag.Value]));
}

/** Whether two values are equal, whatever the order of their keys. */
export function same(a: unknown, b: unknown): boolean {
  const sorted = (_: string, value: unknown): unknown => typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([x], [y]) => x < y ? -1 : 1))
    : value;
  return JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
}

/** The dotted paths of the changes between two sets of properties that replace a resource. */
export function replacingProperties(type: ResourceType, old: Properties, wanted: Properties): string[] {
  const at = (properties: Properties, path: string): unknown => path.split('.').reduce((value, key) => value?.[key], properties);
  return (type.createOnly ?? []).filter((path) => !same(at(old, path), at(wanted, path)));
}
