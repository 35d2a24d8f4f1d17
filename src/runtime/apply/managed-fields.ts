/** Reads and rewrites the API server's record of who set which field. */
import { digestOf } from './digest';
import { KubeObject, ManagedFieldsEntry } from '../kube';

type FieldSet = Record<string, unknown>;

/**
 * Changes exactly when an object drifts.
 *
 * Whoever changes or removes one of our fields takes it out of our entry. So this needs no comparison of values, which
 * defaults, webhooks and the server's own spelling of quantities would all upset.
 */
export function fingerprint(live: KubeObject, fieldOwner: string, withHandEdits: boolean): string {
  const entries = live.metadata.managedFields ?? [];
  return digestOf([
    entries.filter((entry) => isOurs(entry, fieldOwner)).map((entry) => digestOf(entry.fieldsV1)).sort(),
    withHandEdits ? entries.filter((entry) => isHandEdit(entry, fieldOwner)).map(digestOf).sort() : [],
  ]).slice(0, 16);
}

/**
 * The managedFields with our own updates, and hand edits if asked, counted as applied by us. The next apply then removes
 * whichever of those fields the manifest lacks. Undefined if there is nothing to fold.
 */
export function folded(live: KubeObject, fieldOwner: string, withHandEdits: boolean): ManagedFieldsEntry[] | undefined {
  const entries = live.metadata.managedFields ?? [];
  const taken = entries.filter((entry) => isOurs(entry, fieldOwner) || (withHandEdits && isHandEdit(entry, fieldOwner)));
  if (taken.every((entry) => entry.manager === fieldOwner && entry.operation === 'Apply')) {
    return undefined;
  }
  const fieldsV1 = taken.reduce<FieldSet>((all, entry) => unite(all, entry.fieldsV1 ?? {}), {});
  return [
    { manager: fieldOwner, operation: 'Apply', apiVersion: live.apiVersion, time: taken[0].time, fieldsType: 'FieldsV1', fieldsV1 },
    ...entries.filter((entry) => !taken.includes(entry)),
  ];
}

function isOurs(entry: ManagedFieldsEntry, fieldOwner: string): boolean {
  return entry.manager === fieldOwner && !entry.subresource;
}

/** Undoing the annotation of `kubectl rollout restart` would only restart the pods a second time. */
function isHandEdit({ manager = '', subresource }: ManagedFieldsEntry, fieldOwner: string): boolean {
  return manager.startsWith('kubectl') && manager !== 'kubectl-rollout' && manager !== fieldOwner && !subresource;
}

function unite(a: FieldSet, b: FieldSet): FieldSet {
  const union = { ...a };
  for (const [key, fields] of Object.entries(b as Record<string, FieldSet>)) {
    const other = union[key] as FieldSet | undefined;
    // An empty set stands for the field itself, which beside children is written as '.'.
    const mixed = other && (Object.keys(other).length === 0) !== (Object.keys(fields).length === 0);
    union[key] = other ? { ...unite(other, fields), ...mixed && { '.': {} } } : fields;
  }
  return union;
}
