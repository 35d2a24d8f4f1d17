/** The apply engine's policies, its annotations, and the inventory that its callers store. */
import { durationMillis } from './duration';

/** The format of InventoryItem. Whoever stores an inventory stores this beside it. Within one version, add and never change. */
export const INVENTORY_VERSION = 1;

export const POLICY_VALUES = {
  adoptionPolicy: ['Never', 'IfUnowned', 'Always'],
  reconcilePolicy: ['OnObjectChange', 'OnObjectOrComponentChange', 'Once'],
  updatePolicy: ['Replace', 'SsaMerge', 'SsaOverride', 'Recreate'],
  deletePolicy: ['Delete', 'Orphan', 'OrphanOnApply', 'OrphanOnDelete'],
  missingNamespacesPolicy: ['Create', 'DoNotCreate'],
  driftPolicy: ['Repair', 'Ignore'],
} as const;

export type PolicyName = keyof typeof POLICY_VALUES;
export type Policies = { readonly [name in PolicyName]?: typeof POLICY_VALUES[name][number] } & {
  /** How often unchanged objects are written again. */
  readonly reapplyIntervalMs?: number;
};

const PREFIX = 'eks-access.dev/';

/** On every applied object, with a hash of the owner as its value. */
export const OWNER_LABEL = `${PREFIX}owner-id`;

export const HELM_RESOURCE_POLICY = 'helm.sh/resource-policy';

export const ANNOTATIONS = {
  adoptionPolicy: `${PREFIX}adoption-policy`,
  reconcilePolicy: `${PREFIX}reconcile-policy`,
  updatePolicy: `${PREFIX}update-policy`,
  deletePolicy: `${PREFIX}delete-policy`,
  missingNamespacesPolicy: `${PREFIX}missing-namespaces-policy`,
  driftPolicy: `${PREFIX}drift-policy`,
  applyOrder: `${PREFIX}apply-order`,
  purgeOrder: `${PREFIX}purge-order`,
  deleteOrder: `${PREFIX}delete-order`,
  reapplyInterval: `${PREFIX}reapply-interval`,
  statusHint: `${PREFIX}status-hint`,
  ignoreFields: `${PREFIX}ignore-fields`,
  // The engine writes these three.
  owner: `${PREFIX}owner-id`,
  digest: `${PREFIX}digest`,
  adopted: `${PREFIX}adopted`,
} as const;

/**
 * - `Scheduled`: listed ahead of its first write, which may or may not have happened.
 * - `Unwritten`: its first write has not been sent, or was refused.
 * - `Applied`, `Ready`, `Failed`: written, and how it stood when last read.
 * - `Completing`, `Completed`: being purged, and purged.
 * - `Deleting`: told to go, and not yet gone.
 */
export type InventoryPhase = 'Scheduled' | 'Unwritten' | 'Applied' | 'Ready' | 'Failed' | 'Completing' | 'Completed' | 'Deleting';

/** An object is known by its group, kind, namespace and name. The version is only the last one used. */
export interface InventoryItem {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  phase: InventoryPhase;
  uid?: string;
  /** Of the manifest last applied. */
  digest?: string;
  /** A hash of the fields that were ours after the last write. An edit by anyone else takes a field away, and so changes it. */
  fields?: string;
  appliedAt?: string;
  /** Absent: `Delete`. */
  deletePolicy?: Policies['deletePolicy'];
  /** Whether the object's own annotation gave `deletePolicy`, so that nothing overrides it. */
  ownDeletePolicy?: boolean;
  deleteOrder?: number;
  /** Whether Helm or Flux had written it before us. */
  takenOver?: boolean;
  /** The type that a CRD or an APIService brings. */
  defines?: ManagedType;
}

/** `kind` may be `*`, and `group` may be `*` or `*.suffix`. */
export interface ManagedType {
  readonly group: string;
  readonly kind: string;
}

export interface StatusHints {
  readonly hasObservedGeneration: boolean;
  readonly hasReadyCondition: boolean;
  readonly conditions: string[];
}

/** What an object's annotations ask for. */
export interface Directives {
  readonly policies: Policies;
  readonly applyOrder: number;
  readonly deleteOrder: number;
  readonly purgeOrder?: number;
  readonly hints: StatusHints;
  /** JSON pointers to the fields that others may change. */
  readonly ignoreFields: string[];
}

/** Reads the engine's annotations. `refuse` is told what is wrong with one, and must throw. */
export function readDirectives(annotations: Record<string, string>, refuse: (problem: string) => never): Directives {
  const bad = (name: string, wanted: string): never => refuse(`annotation ${name} is '${annotations[name]}'. Give ${wanted}.`);
  const order = (name: string): number | undefined => {
    const text = annotations[name];
    if (text !== undefined && !(/^[-+]?\d+$/.test(text) && Number(text) >= -32768 && Number(text) <= 32767)) {
      bad(name, 'a whole number from -32768 to 32767');
    }
    return text === undefined ? undefined : Number(text);
  };

  const policies: Record<string, string | number> = {};
  for (const [policy, values] of Object.entries<readonly string[]>(POLICY_VALUES)) {
    const name = ANNOTATIONS[policy as PolicyName];
    const given = annotations[name]?.replace(/[-_]/g, '').toLowerCase();
    if (given && given !== 'default') {
      policies[policy] = values.find((value) => value.toLowerCase() === given) ?? bad(name, `one of ${values.map(kebabCase).join(', ')}`);
    }
  }
  const interval = annotations[ANNOTATIONS.reapplyInterval];
  if (interval !== undefined) {
    policies.reapplyIntervalMs = durationMillis(interval) ?? bad(ANNOTATIONS.reapplyInterval, 'a duration such as 90s or 1h30m');
  }

  const hints = (annotations[ANNOTATIONS.statusHint] ?? '').split(',').map((hint) => hint.trim()).filter(Boolean);
  if (!hints.every((hint) => /^(has-observed-generation|has-ready-condition|conditions=.+)$/.test(hint))) {
    bad(ANNOTATIONS.statusHint, 'any of has-observed-generation, has-ready-condition and conditions=A;B, with commas between them');
  }
  const ignoreFields = (annotations[ANNOTATIONS.ignoreFields] ?? '').split(',').map((pointer) => pointer.trim()).filter(Boolean);
  if (!ignoreFields.every((pointer) => /^\/./.test(pointer))) {
    bad(ANNOTATIONS.ignoreFields, 'JSON pointers such as /spec/replicas, with commas between them');
  }
  return {
    policies,
    ignoreFields,
    applyOrder: order(ANNOTATIONS.applyOrder) ?? 0,
    deleteOrder: order(ANNOTATIONS.deleteOrder) ?? 0,
    purgeOrder: order(ANNOTATIONS.purgeOrder),
    hints: {
      hasObservedGeneration: hints.includes('has-observed-generation'),
      hasReadyCondition: hints.includes('has-ready-condition'),
      conditions: hints.flatMap((hint) => hint.split('conditions=')[1]?.split(';') ?? []).map((type) => type.trim()).filter(Boolean),
    },
  };
}

function kebabCase(value: string): string {
  return value.replace(/(?<=.)[A-Z]/g, '-$&').toLowerCase();
}
