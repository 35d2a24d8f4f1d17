import type { V1ManagedFieldsEntry, V1ObjectMeta, V1OwnerReference } from '@kubernetes/client-node';

/** One of client-node's models as it is on the wire, where a time is text. */
export type Wire<T> = T extends Date ? string : T extends object ? { [Field in keyof T]: Wire<T[Field]> } : T;

export type OwnerReference = V1OwnerReference;
export type ManagedFieldsEntry = Omit<Wire<V1ManagedFieldsEntry>, 'fieldsV1'> & { fieldsV1?: Record<string, unknown> };
export type ObjectMeta = Omit<Wire<V1ObjectMeta>, 'managedFields'> & { name: string; managedFields?: ManagedFieldsEntry[] };

export interface ObjectType {
  readonly apiVersion: string;
  readonly kind: string;
}

/** What every object has. Declare your own types on top of this. */
export interface ObjectHeader extends ObjectType {
  metadata: ObjectMeta;
}

/** An object as raw JSON. No model stands between it and the wire, so no field is lost. */
export interface KubeObject extends ObjectHeader {
  [field: string]: any;
}

export interface ObjectRef extends ObjectType {
  readonly namespace?: string;
  readonly name: string;
}

export function refOf({ apiVersion, kind, metadata: { namespace, name } }: ObjectHeader): ObjectRef {
  return namespace ? { apiVersion, kind, namespace, name } : { apiVersion, kind, name };
}

/** For messages: `ConfigMap default/settings`. */
export function describeRef(ref: ObjectRef): string {
  return `${ref.kind} ${keyOf({ metadata: ref })}`;
}

/** `namespace/name`, or the bare name of a cluster-scoped object. */
export function keyOf({ metadata }: { readonly metadata: { readonly namespace?: string; readonly name: string } }): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

/** The API group, which is empty for `v1`. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** `JSON.stringify`, except that a BigInt becomes an exact number. */
export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    const mark = `bigint-${Math.random().toString(36).slice(2)}:`;
    const text = JSON.stringify(value, (_, field: unknown) => typeof field === 'bigint' ? `${mark}${field}` : field);
    return text.replace(new RegExp(`"${mark}(-?\\d+)"`, 'g'), '$1');
  }
}
