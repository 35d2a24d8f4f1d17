/** Reads and rewrites the API server's record of who set which field. */
import { digestOf } from './digest';
import { FieldSet, divide, unite } from './field-sets';
import { KubeObject, ManagedFieldsEntry } from '../kube';

/** Whose fields of an object count as ours. */
export interface FieldClaim {
  readonly fieldOwner: string;
  /** Whether what kubectl set is undone. */
  readonly handEdits: boolean;
  /** The managers of tools that managed the object before us. */
  readonly predecessors: readonly string[];
  /** Places that are left to whoever sets them. */
  readonly ignored: readonly string[][];
}

/**
 * Changes exactly when an object drifts.
 *
 * Whoever changes or removes one of our fields takes it out of our entry. So this needs no comparison of values, which
 * defaults, webhooks and the server's own spelling of quantities would all upset.
 */
export function fingerprint(live: KubeObject, claim: FieldClaim): string {
  const watched = (chosen: (entry: ManagedFieldsEntry) => boolean): ManagedFieldsEntry[] =>
    (live.metadata.managedFields ?? []).filter(chosen).flatMap((entry) => divided(entry, live, claim).claimed ?? []);
  return digestOf([
    watched((entry) => isOurs(entry, claim)).map((entry) => digestOf(entry.fieldsV1)).sort(),
    watched((entry) => isHandEdit(entry, claim)).map(digestOf).sort(),
  ]).slice(0, 16);
}

/**
 * The managedFields with all that we claim counted as applied by us, in the first entry. The next apply then removes
 * whichever of those fields the manifest lacks. Undefined if there is nothing to fold.
 */
export function folded(live: KubeObject, claim: FieldClaim): ManagedFieldsEntry[] | undefined {
  const taken: ManagedFieldsEntry[] = [];
  const left: ManagedFieldsEntry[] = [];
  for (const entry of live.metadata.managedFields ?? []) {
    if (isOurs(entry, claim)) {
      taken.push(entry);
    } else if (isHandEdit(entry, claim) || (!entry.subresource && claim.predecessors.includes(entry.manager ?? ''))) {
      const { claimed, ignored } = divided(entry, live, claim);
      taken.push(...claimed ? [claimed] : []);
      left.push(...ignored ? [ignored] : []);
    } else {
      left.push(entry);
    }
  }
  if (taken.every((entry) => entry.manager === claim.fieldOwner && entry.operation === 'Apply')) {
    return undefined;
  }
  const fieldsV1 = taken.map(fieldsOf).reduce(unite, {});
  return [
    { manager: claim.fieldOwner, operation: 'Apply', apiVersion: live.apiVersion, time: taken[0].time, fieldsType: 'FieldsV1', fieldsV1 },
    ...left,
  ];
}

/** The ignored places that someone else has set. */
export function setByOthers(live: KubeObject, claim: FieldClaim): string[][] {
  const others = (live.metadata.managedFields ?? []).filter((entry) => !isOurs(entry, claim));
  return claim.ignored.filter((steps) => others.some((entry) => divide(fieldsOf(entry), live, steps).at));
}

export function fieldsOf(entry: ManagedFieldsEntry): FieldSet {
  return (entry.fieldsV1 ?? {}) as FieldSet;
}

function divided(entry: ManagedFieldsEntry, live: KubeObject, claim: FieldClaim): { claimed?: ManagedFieldsEntry; ignored?: ManagedFieldsEntry } {
  let claimed: FieldSet | undefined = fieldsOf(entry);
  let ignored: FieldSet | undefined;
  for (const steps of claim.ignored) {
    const { at, rest }: ReturnType<typeof divide> = divide(claimed ?? {}, live, steps);
    if (at) {
      claimed = rest;
      ignored = unite(ignored ?? {}, at);
    }
  }
  return { claimed: claimed && { ...entry, fieldsV1: claimed }, ignored: ignored && { ...entry, fieldsV1: ignored } };
}

function isOurs(entry: ManagedFieldsEntry, { fieldOwner }: FieldClaim): boolean {
  return entry.manager === fieldOwner && !entry.subresource;
}

/** Undoing the annotation of `kubectl rollout restart` would only restart the pods a second time. */
function isHandEdit({ manager = '', subresource }: ManagedFieldsEntry, { handEdits, fieldOwner }: FieldClaim): boolean {
  return handEdits && manager.startsWith('kubectl') && manager !== 'kubectl-rollout' && manager !== fieldOwner && !subresource;
}
