import { ApplyError } from './errors';
import { identityOf } from './kinds';
import { Obstacle } from './readiness';
import { InventoryItem, ManagedType, Policies } from '../../contract/apply';
import { KubeClient, KubeObject, ObjectRef, isConflict } from '../kube';

export interface PassInput {
  readonly client: KubeClient;
  /** Unique in the cluster, and readable, since conflicts name it. */
  readonly owner: string;
  /** From the last pass. It is not changed. */
  readonly inventory: readonly InventoryItem[];
  /** They override the engine's options, and an object's annotations override them. */
  readonly policies?: Policies;
  /** Types that the objects install indirectly. They are treated as those of a CRD in the set are. */
  readonly additionalManagedTypes?: readonly ManagedType[];
  /** Whether a live object asks to stay behind, whatever its delete policy. */
  readonly keeps?: (live: KubeObject) => boolean;
  readonly signal?: AbortSignal;
}

export interface Waiting extends Obstacle {
  readonly ref: ObjectRef;
}

export interface ObjectChange {
  readonly ref: ObjectRef;
  readonly action: 'Created' | 'Updated' | 'Repaired' | 'Deleted' | 'Orphaned';
}

export interface PassResult {
  /** Nothing is left to do. Otherwise there is an `error` or something `waiting`, and another pass is needed. */
  readonly done: boolean;
  /** Store it whatever the outcome. */
  readonly inventory: InventoryItem[];
  readonly error?: ApplyError;
  readonly waiting: Waiting[];
  /** Deletion is held up by others' instances of a type that would go. `waiting` names some. */
  readonly blocked: boolean;
  readonly changes: ObjectChange[];
  /** The version at which each object was last read or written. */
  readonly observed: { readonly ref: ObjectRef; readonly resourceVersion: string }[];
}

const CONCURRENCY = 16;
const CONFLICT_ATTEMPTS = 5;

/** The working state of one pass. */
export class ApplyPass {
  /** A copy of the inventory, by identity. */
  public readonly items: Map<string, InventoryItem>;
  public readonly waiting: Waiting[] = [];
  public readonly changes: ObjectChange[] = [];
  public blocked = false;

  private readonly observed = new Map<string, PassResult['observed'][number]>();

  constructor(public readonly input: PassInput) {
    this.items = new Map(input.inventory.map((item) => [identityOf(item), { ...item }]));
  }

  public observe(ref: ObjectRef, live: KubeObject): void {
    this.observed.set(identityOf(ref), { ref, resourceVersion: live.metadata.resourceVersion! });
  }

  public inventory(): InventoryItem[] {
    // Through JSON, so that it equals what was stored and read back.
    return JSON.parse(JSON.stringify([...this.items.values()]));
  }

  /**
   * Works on several objects at once, starting over on one that changes between a read and a write.
   * All are tried before the first failure is thrown, so that nothing is in flight when the pass ends.
   */
  public async each<T>(things: readonly T[], refOf: (thing: T) => ObjectRef, work: (thing: T) => Promise<void>): Promise<void> {
    const failures: ApplyError[] = [];
    const queue = things.entries();
    const waitingBefore = this.waiting.length;
    await Promise.all(things.slice(0, CONCURRENCY).map(async () => {
      for (const [index, thing] of queue) {
        await withRetries(() => work(thing)).catch((error: unknown) => { failures[index] = ApplyError.from(error, refOf(thing)); });
      }
    }));
    // Answers come in any order, and a status that is built from them must not change with it.
    this.waiting.push(...this.waiting.splice(waitingBefore).sort((a, b) => identityOf(a.ref) < identityOf(b.ref) ? -1 : 1));
    const failure = failures.find(Boolean);
    if (failure) {
      throw failure;
    }
  }

  /** Runs the pass, and reports a failure along with the progress that came before it. */
  public async run(work: () => Promise<void>): Promise<PassResult> {
    const error = await work().then(() => undefined, (cause: unknown) => ApplyError.from(cause));
    const { waiting, blocked, changes } = this;
    const observed = [...this.observed.values()];
    return { done: !error && waiting.length === 0, inventory: this.inventory(), error, waiting, blocked, changes, observed };
  }
}

async function withRetries(work: () => Promise<void>): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!isConflict(error) || attempt === CONFLICT_ATTEMPTS) {
        throw error;
      }
    }
  }
}
