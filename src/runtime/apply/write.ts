/** Brings one object to its manifest, with as few requests as that allows. */
import { ownerHash } from './digest';
import { ApplyError } from './errors';
import { stepsOf, valueAt, withValueAt, withoutUnwanted } from './field-sets';
import { groupKind } from './kinds';
import { FieldClaim, fieldsOf, fingerprint, folded, setByOthers } from './managed-fields';
import { creatingNamespace } from './namespaces';
import { ObjectChange, ApplyPass } from './pass';
import { Desired } from './plan';
import { Obstacle, obstacleTo } from './readiness';
import { strategyPatch, withRemedy } from './stubborn-fields';
import { ANNOTATIONS, InventoryItem, OWNER_LABEL } from '../../contract/apply';
import { ApiError, KubeObject, ObjectRef, UnknownKindError, isNotFound, isTransient } from '../kube';
import type { ApplyInput } from './rollout';

export interface Marks {
  readonly labels: Record<string, string>;
  readonly annotations: Record<string, string>;
}

export interface WriteSettings extends Pick<ApplyInput, 'marks' | 'heldBy'> {
  readonly predecessors: readonly string[];
  readonly ignoreFields: readonly string[];
  readonly fieldOwner: string;
  readonly keepAdopted: boolean;
  readonly now: number;
  readonly unchanged?: (ref: ObjectRef) => boolean;
}

/** No object has this version, so an apply that carries it creates the object or fails with a conflict. */
const MUST_BE_NEW = '1';

export class ObjectWriter {
  /** Whether the object stands in the cluster as its manifest says, ready or not. */
  public isInPlace = false;

  constructor(
    private readonly pass: ApplyPass,
    private readonly settings: WriteSettings,
    private readonly desired: Desired,
    private readonly item: InventoryItem,
  ) {}

  /** Returns what keeps the object from being ready. An object that is `presumedNew` is created without a read. */
  public async reconcile(presumedNew: boolean): Promise<Obstacle | undefined> {
    const { item, desired } = this;
    const { client, signal } = this.pass.input;
    const current = item.digest === desired.digest;
    if (current && (item.phase === 'Completing' || item.phase === 'Completed')) {
      return undefined;
    }
    if (current && item.phase === 'Ready' && !this.isReapplyDue() && this.settings.unchanged?.(desired.ref)) {
      return undefined;
    }
    try {
      const live = presumedNew ? undefined : await client.get(desired.ref, { signal });
      if (current && this.hasExpired(live)) {
        item.phase = 'Ready';
        return undefined;
      }
      return this.assess(live ? await this.update(live) : await this.create());
    } catch (error) {
      // A CRD is established a moment before discovery lists it.
      if (error instanceof UnknownKindError && desired.managed) {
        return { message: `the cluster does not serve ${desired.ref.kind} in ${desired.ref.apiVersion} yet`, failed: false };
      }
      throw error;
    }
  }

  /** What `reconcile` would make of an object, by dry runs. Undefined if it would write nothing. */
  public async preview(live: KubeObject | undefined): Promise<{ action: 'Create' | 'Update' | 'Recreate'; after: KubeObject } | undefined> {
    const { item, desired } = this;
    const { client, signal } = this.pass.input;
    const options = { fieldManager: this.settings.fieldOwner, signal, dryRun: true };
    if (item.digest === desired.digest && (item.phase === 'Completed' || this.hasExpired(live))) {
      return undefined;
    }
    if (!live) {
      // Its namespace or its type may be among the objects that are not there yet.
      const manifest = this.marked(MUST_BE_NEW, false);
      const after = await client.apply(manifest, options).catch((error: unknown) =>
        isNotFound(error) || error instanceof UnknownKindError ? manifest : Promise.reject(error));
      return { action: 'Create', after };
    }
    const need = this.needOf(live);
    if (need === 'nothing') {
      return undefined;
    }
    if (need === 'update' && desired.policies.updatePolicy === 'Recreate') {
      return { action: 'Recreate', after: this.marked(undefined, false) };
    }
    const body = this.replacement(live, false);
    if (desired.policies.updatePolicy === 'Replace') {
      return { action: 'Update', after: await client.replace(body, options) };
    }
    const strategy = strategyPatch(live, desired.body);
    const applied = await client.apply(strategy ? { ...body, spec: { ...body.spec, [strategy.field]: undefined } } : body, options);
    // One dry run cannot build on another, so what the earlier patches of a real write would lead to is worked out here.
    const [claimed] = folded(live, this.claim()) ?? [];
    let after: KubeObject = claimed ? withoutUnwanted(applied, fieldsOf(claimed), body) : applied;
    after = strategy ? withValueAt(after, ['spec', strategy.field], body.spec[strategy.field]) : after;
    return { action: 'Update', after: after === applied ? applied : await client.replace(after, options) };
  }

  /** A Job that its own TTL removed must not run again. If it went between two passes, it is taken to have succeeded. */
  private hasExpired(live: KubeObject | undefined): boolean {
    const { body } = this.desired;
    const removesItself = groupKind(body) === 'Job.batch' && typeof body.spec?.ttlSecondsAfterFinished === 'number';
    if (!removesItself || (this.item.phase !== 'Ready' && this.item.phase !== 'Applied')) {
      return false;
    }
    return !live || (live.metadata.deletionTimestamp !== undefined && !obstacleTo(withoutDeletion(live))?.failed);
  }

  private assess(live: KubeObject): Obstacle | undefined {
    this.pass.observe(this.desired.ref, live);
    this.isInPlace = !live.metadata.deletionTimestamp;
    const obstacle = obstacleTo(live, this.desired.hints, this.settings.now);
    if (this.item.uid === live.metadata.uid) {
      const failed = obstacle?.failed || (live.metadata.deletionTimestamp && obstacleTo(withoutDeletion(live))?.failed);
      this.item.phase = failed ? 'Failed' : obstacle ? 'Applied' : 'Ready';
    }
    return obstacle;
  }

  private async create(): Promise<KubeObject> {
    const { client, signal } = this.pass.input;
    const { fieldOwner: fieldManager } = this.settings;
    const send = (): Promise<KubeObject> => this.firstWrite(() => client.apply(this.marked(MUST_BE_NEW, false), { fieldManager, signal }));
    const mayCreate = this.desired.policies.missingNamespacesPolicy === 'Create';
    const created = await (mayCreate ? creatingNamespace(client, { fieldManager, signal }, send) : send());
    return this.record(created, 'Created');
  }

  private async update(live: KubeObject): Promise<KubeObject> {
    const { item, desired } = this;
    const { client, owner, signal } = this.pass.input;
    const { uid, annotations = {}, deletionTimestamp } = live.metadata;
    if (deletionTimestamp) {
      return live;
    }
    const need = this.needOf(live);
    if (need === 'nothing') {
      Object.assign(item, { uid, digest: desired.digest });
      return live;
    }
    if (need === 'update' && desired.policies.updatePolicy === 'Recreate') {
      const outcome = await client.delete(desired.ref, { uid, resourceVersion: live.metadata.resourceVersion, signal });
      return outcome === 'gone' ? this.create() : { ...live, metadata: { ...live.metadata, deletionTimestamp: new Date().toISOString() } };
    }
    const hadIt = annotations[ANNOTATIONS.owner] === owner || item.uid === uid;
    const adopted = !hadIt || annotations[ANNOTATIONS.adopted] !== undefined;
    if (!hadIt && live.metadata.managedFields?.some(({ manager }) => this.settings.predecessors.includes(manager ?? ''))) {
      item.takenOver = true;
    }
    const written = await this.firstWrite(() => this.overwrite(live, adopted)).catch((error: unknown) => {
      throw withRemedy(error, desired.ref);
    });
    if (written.metadata.resourceVersion === live.metadata.resourceVersion) {
      return this.record(written, undefined);
    }
    return this.record(written, need === 'repair' ? 'Repaired' : 'Updated');
  }

  /** Throws if the object is someone else's. */
  private needOf(live: KubeObject): 'nothing' | 'update' | 'repair' | 'marks' {
    const { item, desired } = this;
    const { uid, annotations = {} } = live.metadata;
    const ours = annotations[ANNOTATIONS.owner] === this.pass.input.owner;
    if (!ours) {
      this.checkAdoption(live);
    }
    const stamp = annotations[ANNOTATIONS.digest];
    // Annotations that were stripped by hand are drift, and no reason to recreate.
    if (!(ours || item.uid === uid) || (stamp ?? item.digest) !== desired.digest) {
      return 'update';
    }
    if (!ours || stamp === undefined) {
      return 'repair';
    }
    if (desired.policies.reconcilePolicy === 'Once' || desired.policies.driftPolicy === 'Ignore') {
      return 'nothing';
    }
    if (Object.entries(this.settings.marks?.annotations ?? {}).some(([key, value]) => annotations[key] !== value)) {
      return 'marks';
    }
    return this.isReapplyDue() || item.fields !== fingerprint(live, this.claim()) ? 'repair' : 'nothing';
  }

  /** Each write carries the version just read, so that nothing is taken from an owner who came in between. */
  private async overwrite(live: KubeObject, adopted: boolean): Promise<KubeObject> {
    const { client, signal } = this.pass.input;
    const options = { fieldManager: this.settings.fieldOwner, signal };
    const body = this.replacement(live, adopted);
    if (this.desired.policies.updatePolicy === 'Replace') {
      return client.replace(body, options);
    }
    let current = live;
    const patch = async (metadata: object, rest?: object): Promise<void> => {
      const { resourceVersion } = current.metadata;
      current = await client.patch(this.desired.ref, { metadata: { resourceVersion, ...metadata }, ...rest }, options);
    };
    const strategy = strategyPatch(live, body);
    if (strategy) {
      await patch({}, { spec: { [strategy.field]: { type: strategy.type, rollingUpdate: null } } });
    }
    const managedFields = folded(current, this.claim());
    if (managedFields) {
      await patch({ managedFields });
    }
    return client.apply({ ...body, metadata: { ...body.metadata, resourceVersion: current.metadata.resourceVersion } }, options);
  }

  /** The manifest as it is written over a live object: with the values that others have given to ignored fields. */
  private replacement(live: KubeObject, adopted: boolean): KubeObject {
    let body = this.marked(live.metadata.resourceVersion, adopted);
    for (const steps of setByOthers(live, this.claim())) {
      body = withValueAt(body, steps, valueAt(live, steps));
    }
    if (this.desired.policies.updatePolicy === 'Replace') {
      body.metadata.finalizers = [...new Set([...live.metadata.finalizers ?? [], ...body.metadata.finalizers ?? []])];
    }
    return body;
  }

  private checkAdoption(live: KubeObject): void {
    const { item, desired } = this;
    const { adoptionPolicy } = desired.policies;
    const holder = live.metadata.annotations?.[ANNOTATIONS.owner];
    const hadIt = item.uid === live.metadata.uid;
    if (!holder) {
      const other = hadIt || adoptionPolicy === 'Always' ? undefined : this.settings.heldBy?.(live);
      if (other) {
        throw new ApplyError('OwnershipConflict', `it belongs to ${other.holder}. ${other.fix}.`, desired.ref);
      }
      if (adoptionPolicy !== 'Never' || hadIt) {
        return;
      }
      const fix = `Delete it, or annotate its manifest with ${ANNOTATIONS.adoptionPolicy}: if-unowned`;
      throw new ApplyError('OwnershipConflict', `it exists already, and the adoption policy is Never. ${fix}.`, desired.ref);
    }
    // Two owners that both always adopt would otherwise take it from each other for ever.
    if (adoptionPolicy !== 'Always' || (hadIt && item.digest === desired.digest)) {
      const fix = hadIt
        ? 'That has adopted it: remove it from these manifests'
        : `To take it over, annotate its manifest with ${ANNOTATIONS.adoptionPolicy}: always`;
      throw new ApplyError('OwnershipConflict', `it belongs to ${holder.slice(0, 500)}. ${fix}.`, desired.ref);
    }
  }

  private isReapplyDue(): boolean {
    return this.settings.now - Date.parse(this.item.appliedAt ?? '') >= this.desired.policies.reapplyIntervalMs;
  }

  private claim(): FieldClaim {
    const { fieldOwner, predecessors, ignoreFields } = this.settings;
    const overrides = this.desired.policies.updatePolicy !== 'SsaMerge';
    return {
      fieldOwner,
      handEdits: overrides,
      predecessors: overrides ? predecessors : [],
      ignored: [...ignoreFields, ...this.desired.ignoreFields].map(stepsOf),
    };
  }

  /** An item stays `Unwritten` only for as long as that is certain. */
  private async firstWrite(write: () => Promise<KubeObject>): Promise<KubeObject> {
    try {
      return await write();
    } catch (error) {
      const refused = (error instanceof ApiError && !isTransient(error)) || error instanceof UnknownKindError;
      if (!refused && this.item.phase === 'Unwritten') {
        this.item.phase = 'Scheduled';
      }
      throw error;
    }
  }

  private marked(resourceVersion: string | undefined, adopted: boolean): KubeObject {
    const { body, digest, ownDeletePolicy } = this.desired;
    const { owner } = this.pass.input;
    const annotations = {
      ...body.metadata.annotations,
      ...this.settings.marks?.annotations,
      [ANNOTATIONS.owner]: owner,
      [ANNOTATIONS.digest]: digest,
      ...adopted && this.settings.keepAdopted && !ownDeletePolicy && { [ANNOTATIONS.adopted]: 'true' },
    };
    const labels = { ...body.metadata.labels, ...this.settings.marks?.labels, [OWNER_LABEL]: ownerHash(owner) };
    return { ...body, metadata: { ...body.metadata, resourceVersion, annotations, labels } };
  }

  private record(live: KubeObject, action: ObjectChange['action'] | undefined): KubeObject {
    const { item, desired, settings } = this;
    item.uid = live.metadata.uid;
    item.digest = desired.digest;
    item.fields = fingerprint(live, this.claim());
    item.appliedAt = new Date(settings.now).toISOString();
    if (action) {
      this.pass.changes.push({ ref: desired.ref, action });
    }
    if (desired.defines) {
      this.pass.input.client.discovery.invalidate();
    }
    return live;
  }
}

function withoutDeletion(live: KubeObject): KubeObject {
  return { ...live, metadata: { ...live.metadata, deletionTimestamp: undefined } };
}
