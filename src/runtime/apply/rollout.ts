import { ApplyError } from './errors';
import { applyRank, identityOf, inOrder, isApiService, isNamespace } from './kinds';
import { ApplyPass, PassInput } from './pass';
import { Desired } from './plan';
import { deleteIfOurs, refOfItem } from './remove';
import { Marks, ObjectWriter, WriteSettings } from './write';
import { InventoryItem } from '../../contract/apply';
import { KubeObject, ObjectRef } from '../kube';

export interface ApplyInput extends PassInput {
  readonly objects: readonly unknown[];
  /** For namespaced objects that name none. */
  readonly namespace: string;
  /** Awaited before the first write of any new item, and before a purge. If it throws, the pass ends there. */
  readonly saveInventory: (inventory: InventoryItem[]) => Promise<void>;
  /** What earlier inventories of the same owner knew. A new item starts from its last entry here, so that a finished Job stays finished. */
  readonly history?: readonly InventoryItem[];
  /** Objects under `OnObjectOrComponentChange` are applied again when this changes. */
  readonly revision?: string;
  /** Vouches that an object has not changed since the last pass, which saves reading it. */
  readonly unchanged?: (ref: ObjectRef) => boolean;
  /** Put on every object. They are no part of its digest, so that adding them recreates nothing and runs no Job again. */
  readonly marks?: Marks;
  /** Names whoever holds an object by marks that are not ours. Only the policy `Always` adopts such an object. */
  readonly heldBy?: (live: KubeObject) => { readonly holder: string; readonly fix: string } | undefined;
  /** How much JSON the inventory may become. Objects that would take it further are refused before they are written. */
  readonly maxInventoryBytes?: number;
  /** If false, only definitions, earlier waves and what is to be purged must become ready. Default: true. */
  readonly waitForReadiness?: boolean;
}

/** An item's uid, digest, fields and time, as JSON. */
const WRITTEN_ITEM_GROWTH = 156;

/** The applying half of a pass: waves, their stages and ranks, and purges. */
export class Waves {
  /** The objects that were never heard of before this pass. */
  private readonly fresh = new Set<Desired>();

  constructor(
    private readonly pass: ApplyPass,
    private readonly input: ApplyInput,
    private readonly settings: WriteSettings,
    private readonly desired: Desired[],
  ) {}

  /** Returns whether every wave is through. */
  public async advance(): Promise<boolean> {
    await this.enlist();
    const waves = [...new Set(this.desired.flatMap(({ applyOrder, purgeOrder }) => [applyOrder, purgeOrder ?? applyOrder]))].sort((a, b) => a - b);
    for (const wave of waves) {
      const mustBeReady = this.input.waitForReadiness !== false || wave !== waves.at(-1);
      const members = this.desired.filter(({ applyOrder }) => applyOrder === wave);
      for (const stage of inOrder(members, ({ ref, managed }) => [managed ? 2 : Number(isApiService(ref))])) {
        if (!await this.applyStage(stage, mustBeReady)) {
          return false;
        }
      }
      if (!await this.purge(this.desired.filter(({ purgeOrder }) => purgeOrder === wave))) {
        return false;
      }
    }
    return true;
  }

  private async enlist(): Promise<void> {
    const history = new Map(this.input.history?.filter(({ uid }) => uid).map((item) => [identityOf(item), item]));
    const joining: Desired[] = [];
    for (const object of this.desired.filter(({ unresolved }) => !unresolved)) {
      if (!this.pass.items.has(object.id)) {
        this.pass.items.set(object.id, { ...object.ref, phase: 'Scheduled', ...history.get(object.id) });
        joining.push(object);
      }
      const { deletePolicy } = object.policies;
      Object.assign(this.itemOf(object), {
        apiVersion: object.ref.apiVersion,
        deletePolicy: deletePolicy === 'Delete' ? undefined : deletePolicy,
        ownDeletePolicy: object.ownDeletePolicy || undefined,
        deleteOrder: object.deleteOrder || undefined,
        defines: object.defines,
      });
    }
    if (joining.length === 0) {
      return;
    }
    try {
      this.makeRoom();
      await this.input.saveInventory(this.pass.inventory());
    } catch (error) {
      // Were they returned, a later pass would take them for saved.
      joining.forEach(({ id }) => this.pass.items.delete(id));
      throw error;
    }
    for (const object of joining.filter(({ id }) => !history.has(id))) {
      this.itemOf(object).phase = 'Unwritten';
      this.fresh.add(object);
    }
  }

  /** Objects that wait to be pruned are listed beside their successors, so what only a write would need is dropped from them. */
  private makeRoom(): void {
    const { maxInventoryBytes: most } = this.input;
    const items = [...this.pass.items.values()];
    const size = (): number => Buffer.byteLength(JSON.stringify(items)) + items.filter(({ uid }) => !uid).length * WRITTEN_ITEM_GROWTH;
    if (most === undefined || size() <= most) {
      return;
    }
    const wanted = new Set(this.desired.map(({ id }) => id));
    const leaving = items.filter((item) => !wanted.has(identityOf(item)));
    for (const item of leaving.filter(({ kind, phase }) => kind !== 'Job' && phase !== 'Completed')) {
      Object.assign(item, { digest: undefined, fields: undefined, appliedAt: undefined });
    }
    if (size() > most) {
      const beside = leaving.length > 0 ? `, beside the ${leaving.length} that they replace,` : '';
      throw new ApplyError('InvalidManifest', `Listing these ${wanted.size} objects${beside} takes ${size()} bytes, and there is room for ${most}. `
        + 'Split them, or replace fewer at a time.');
    }
  }

  private async applyStage(stage: Desired[], mustBeReady: boolean): Promise<boolean> {
    for (const rank of inOrder(stage, ({ ref }) => [applyRank(ref)])) {
      await this.pass.each(rank, ({ ref }) => ref, (object) => this.applyObject(object, mustBeReady));
      if (this.pass.waiting.some(({ ref }) => isNamespace(ref))) {
        break;
      }
    }
    return this.pass.waiting.length === 0;
  }

  private async applyObject(object: Desired, mustBeReady: boolean): Promise<void> {
    const { ref, unresolved } = object;
    if (unresolved) {
      if (!object.managed) {
        throw ApplyError.from(unresolved, ref);
      }
      this.pass.waiting.push({ ref, message: `the cluster does not serve ${ref.kind} in ${ref.apiVersion} yet`, failed: false });
      return;
    }
    const writer = new ObjectWriter(this.pass, this.settings, object, this.itemOf(object));
    const obstacle = await writer.reconcile(this.fresh.delete(object));
    if (obstacle && (mustBeReady || !writer.isInPlace || object.defines || object.purgeOrder !== undefined)) {
      this.pass.waiting.push({ ref, ...obstacle });
    }
  }

  private async purge(objects: Desired[]): Promise<boolean> {
    const items = objects.map((object) => this.itemOf(object)).filter(({ phase }) => phase !== 'Completed');
    const starting = items.filter(({ phase }) => phase !== 'Completing');
    if (starting.length > 0) {
      // Saved first, or a Job that was purged just before a crash would look lost and run again.
      await this.input.saveInventory(this.pass.inventory().map((item) =>
        starting.includes(this.pass.items.get(identityOf(item))!) ? { ...item, phase: 'Completing' } : item));
      starting.forEach((item) => { item.phase = 'Completing'; });
    }
    await this.pass.each(items, refOfItem, async (item) => {
      if (await deleteIfOurs(this.pass, item, 'Completing')) {
        item.phase = 'Completed';
      }
    });
    return this.pass.waiting.length === 0;
  }

  private itemOf(object: Desired): InventoryItem {
    return this.pass.items.get(object.id)!;
  }
}
