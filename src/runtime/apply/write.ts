/** Brings one object to its manifest, with as few requests as that allows. */
import { ownerHash } from './digest';
import { ApplyError } from './errors';
import { groupKind } from './kinds';
import { fingerprint, folded } from './managed-fields';
import { ObjectChange, ApplyPass } from './pass';
import { Desired } from './plan';
import { Obstacle, obstacleTo } from './readiness';
import { ANNOTATIONS, InventoryItem, OWNER_LABEL } from '../../contract/apply';
import { ApiError, KubeObject, ObjectRef, UnknownKindError, isConflict, isTransient } from '../kube';

export interface WriteSettings {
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
    const created = await send().catch(async (error: unknown) => {
      const lacksNamespace = error instanceof ApiError && error.status === 404 && error.details.kind === 'namespaces';
      if (!lacksNamespace || this.desired.policies.missingNamespacesPolicy !== 'Create') {
        throw error;
      }
      await client.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.desired.ref.namespace } }, { fieldManager, signal })
        .catch((failure: unknown) => isConflict(failure) || Promise.reject(failure));
      return send();
    });
    return this.record(created, 'Created');
  }

  private async update(live: KubeObject): Promise<KubeObject> {
    const { item, desired } = this;
    const { client, owner, signal } = this.pass.input;
    const { uid, annotations = {}, deletionTimestamp } = live.metadata;
    const ours = annotations[ANNOTATIONS.owner] === owner;
    if (deletionTimestamp) {
      return live;
    }
    if (!ours) {
      this.checkAdoption(live);
    }
    const known = item.uid === uid;
    const stamp = annotations[ANNOTATIONS.digest];
    // Annotations that were stripped by hand are drift, and no reason to recreate.
    const outdated = !(ours || known) || (stamp ?? item.digest) !== desired.digest;
    if (ours && stamp === desired.digest && !this.needsRepair(live)) {
      Object.assign(item, { uid, digest: desired.digest });
      return live;
    }
    if (outdated && desired.policies.updatePolicy === 'Recreate') {
      const outcome = await client.delete(desired.ref, { uid, resourceVersion: live.metadata.resourceVersion, signal });
      return outcome === 'gone' ? this.create() : { ...live, metadata: { ...live.metadata, deletionTimestamp: new Date().toISOString() } };
    }
    const adopted = ours || known ? annotations[ANNOTATIONS.adopted] !== undefined : true;
    const written = await this.firstWrite(() => this.overwrite(live, adopted));
    const changed = written.metadata.resourceVersion !== live.metadata.resourceVersion;
    return this.record(written, changed ? (outdated ? 'Updated' : 'Repaired') : undefined);
  }

  /** Each write carries the version just read, so that nothing is taken from an owner who came in between. */
  private async overwrite(live: KubeObject, adopted: boolean): Promise<KubeObject> {
    const { client, signal } = this.pass.input;
    const options = { fieldManager: this.settings.fieldOwner, signal };
    let { resourceVersion } = live.metadata;
    if (this.desired.policies.updatePolicy === 'Replace') {
      const body = this.marked(resourceVersion, adopted);
      body.metadata.finalizers = [...new Set([...live.metadata.finalizers ?? [], ...body.metadata.finalizers ?? []])];
      return client.replace(body, options);
    }
    const managedFields = folded(live, options.fieldManager, this.undoesHandEdits());
    if (managedFields) {
      ({ resourceVersion } = (await client.patch(this.desired.ref, { metadata: { resourceVersion, managedFields } }, options)).metadata);
    }
    return client.apply(this.marked(resourceVersion, adopted), options);
  }

  private checkAdoption(live: KubeObject): void {
    const { item, desired } = this;
    const { adoptionPolicy } = desired.policies;
    const holder = live.metadata.annotations?.[ANNOTATIONS.owner];
    const hadIt = item.uid === live.metadata.uid;
    if (!holder) {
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

  private needsRepair(live: KubeObject): boolean {
    const { reconcilePolicy, driftPolicy } = this.desired.policies;
    if (reconcilePolicy === 'Once' || driftPolicy === 'Ignore') {
      return false;
    }
    return this.isReapplyDue() || this.item.fields !== fingerprint(live, this.settings.fieldOwner, this.undoesHandEdits());
  }

  private isReapplyDue(): boolean {
    return this.settings.now - Date.parse(this.item.appliedAt ?? '') >= this.desired.policies.reapplyIntervalMs;
  }

  private undoesHandEdits(): boolean {
    return this.desired.policies.updatePolicy !== 'SsaMerge';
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
      [ANNOTATIONS.owner]: owner,
      [ANNOTATIONS.digest]: digest,
      ...adopted && this.settings.keepAdopted && !ownDeletePolicy && { [ANNOTATIONS.adopted]: 'true' },
    };
    const labels = { ...body.metadata.labels, [OWNER_LABEL]: ownerHash(owner) };
    return { ...body, metadata: { ...body.metadata, resourceVersion, annotations, labels } };
  }

  private record(live: KubeObject, action: ObjectChange['action'] | undefined): KubeObject {
    const { item, desired, settings } = this;
    item.uid = live.metadata.uid;
    item.digest = desired.digest;
    item.fields = fingerprint(live, settings.fieldOwner, this.undoesHandEdits());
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
