import { identityOf } from './kinds';
import { ApplyPass, PassInput, PassResult } from './pass';
import { Desired, PlanInput, overlay, plan } from './plan';
import { PlannedChange, preview } from './preview';
import { Removal, remove } from './remove';
import { ApplyInput, Waves } from './rollout';
import { WriteSettings } from './write';
import { Policies } from '../../contract/apply';
import { KubeClient, ObjectHeader, ObjectRef, refOf } from '../kube';

export interface EngineOptions extends Policies {
  /** The reconciler's name. */
  readonly name: string;
  /** The field manager of every write. Default: `name`. */
  readonly fieldOwner?: string;
  /** What holds an owning object until its dependents have gone. Default: `name`. */
  readonly finalizer?: string;
  /** Never delete an object that was adopted, unless its own annotation says so. */
  readonly keepAdopted?: boolean;
  /** The field managers of tools whose objects are taken over. What they set and the manifest lacks is removed. */
  readonly predecessors?: readonly string[];
  /** JSON pointers to fields that others may set on any object. */
  readonly ignoreFields?: readonly string[];
  readonly clock?: () => number;
}

export interface DeleteInput extends PassInput {
  /** Objects that are still wanted elsewhere. They are left out, and a Namespace or a CRD that holds one stays in the inventory. */
  readonly wanted?: readonly ObjectRef[];
  /** Treat the objects as dropped from the manifests, not as losing their owner. The delete policies tell the two apart. */
  readonly pruning?: boolean;
  /** Wait for what the objects own, too. */
  readonly propagation?: 'Foreground';
}

export type PreviewInput = Omit<ApplyInput, 'saveInventory'> & Pick<PlanInput, 'expected'>;

const DEFAULT_POLICIES: Required<Policies> = {
  adoptionPolicy: 'IfUnowned',
  reconcilePolicy: 'OnObjectChange',
  updatePolicy: 'SsaOverride',
  deletePolicy: 'Delete',
  missingNamespacesPolicy: 'Create',
  driftPolicy: 'Repair',
  reapplyIntervalMs: 3_600_000,
};

/**
 * Keeps a set of objects applied.
 *
 * A pass does what can be done now and never waits or throws. The engine keeps nothing between passes: all that it must remember is
 * in the inventory and on the objects, so a process may be killed at any point.
 */
export class ApplyEngine {
  public readonly fieldOwner: string;
  public readonly finalizer: string;

  private readonly policies: Required<Policies>;

  constructor(private readonly options: EngineOptions) {
    this.fieldOwner = options.fieldOwner || options.name;
    this.finalizer = options.finalizer || options.name;
    this.policies = overlay(DEFAULT_POLICIES, options);
  }

  /** Applies wave by wave, and once all is ready prunes what the inventory has and the objects lack. */
  public apply(input: ApplyInput): Promise<PassResult> {
    const pass = new ApplyPass(input);
    return pass.run(async () => {
      const desired = await this.desired(input);
      if (await new Waves(pass, input, this.writeSettings(input), desired).advance()) {
        await remove(pass, this.pruning(pass, desired));
      }
    });
  }

  /** What `apply` would change by the time that it is done. It writes nothing, and throws what would stop `apply`. */
  public async preview(input: PreviewInput): Promise<PlannedChange[]> {
    const pass = new ApplyPass(input);
    const desired = await this.desired(input);
    return preview(pass, this.writeSettings(input), desired, this.pruning(pass, desired));
  }

  /** Deletes what the inventory lists. While others have instances of a type that would go, it deletes nothing. */
  public delete(input: DeleteInput): Promise<PassResult> {
    const pass = new ApplyPass(input);
    const { wanted = [], propagation } = input;
    wanted.forEach((ref) => pass.items.delete(identityOf(ref)));
    return pass.run(() => remove(pass, {
      items: [...pass.items.values()],
      occasion: input.pruning ? 'Apply' : 'Delete',
      deletePolicy: overlay(this.policies, input.policies).deletePolicy,
      wanted,
      guardedTypes: pass.items.size > 0 ? input.additionalManagedTypes ?? [] : [],
      propagation,
    }));
  }

  /** Returns the object as it now is. A stale object gives a conflict. */
  public addFinalizer<T extends ObjectHeader>(client: KubeClient, object: T): Promise<T> {
    const { finalizers = [] } = object.metadata;
    return this.setFinalizers(client, object, finalizers.includes(this.finalizer) ? finalizers : [...finalizers, this.finalizer]);
  }

  public removeFinalizer<T extends ObjectHeader>(client: KubeClient, object: T): Promise<T> {
    return this.setFinalizers(client, object, (object.metadata.finalizers ?? []).filter((name) => name !== this.finalizer));
  }

  private desired(input: PreviewInput): Promise<Desired[]> {
    return plan(input.client.discovery, { ...input, policies: overlay(this.policies, input.policies) });
  }

  private writeSettings({ unchanged, marks, heldBy }: PreviewInput): WriteSettings {
    const { keepAdopted = false, predecessors = [], ignoreFields = [], clock = Date.now } = this.options;
    return { fieldOwner: this.fieldOwner, keepAdopted, predecessors, ignoreFields, now: clock(), unchanged, marks, heldBy };
  }

  private pruning(pass: ApplyPass, desired: Desired[]): Removal {
    const wanted = new Set(desired.map(({ id }) => id));
    return {
      items: [...pass.items.values()].filter((item) => !wanted.has(identityOf(item))),
      occasion: 'Apply',
      deletePolicy: overlay(this.policies, pass.input.policies).deletePolicy,
      wanted: desired.map(({ ref }) => ref),
      guardedTypes: [],
    };
  }

  private async setFinalizers<T extends ObjectHeader>(client: KubeClient, object: T, finalizers: string[]): Promise<T> {
    const { resourceVersion, finalizers: before = [] } = object.metadata;
    return finalizers.length === before.length
      ? object
      : client.patch<T>(refOf(object), { metadata: { resourceVersion, finalizers } }, { fieldManager: this.fieldOwner });
  }
}
