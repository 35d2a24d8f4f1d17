import { identityOf } from './kinds';
import { ApplyPass, PassInput, PassResult } from './pass';
import { overlay, plan } from './plan';
import { remove } from './remove';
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
      const policies = overlay(this.policies, input.policies);
      const desired = await plan(input.client.discovery, { ...input, policies });
      const settings: WriteSettings = {
        fieldOwner: this.fieldOwner,
        keepAdopted: this.options.keepAdopted ?? false,
        now: (this.options.clock ?? Date.now)(),
        unchanged: input.unchanged,
      };
      if (await new Waves(pass, input, settings, desired).advance()) {
        const wanted = new Set(desired.map(({ id }) => id));
        await remove(pass, {
          items: [...pass.items.values()].filter((item) => !wanted.has(identityOf(item))),
          occasion: 'Apply',
          deletePolicy: policies.deletePolicy,
          wanted: desired.map(({ ref }) => ref),
          guardedTypes: [],
        });
      }
    });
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

  private async setFinalizers<T extends ObjectHeader>(client: KubeClient, object: T, finalizers: string[]): Promise<T> {
    const { resourceVersion, finalizers: before = [] } = object.metadata;
    return finalizers.length === before.length
      ? object
      : client.patch<T>(refOf(object), { metadata: { resourceVersion, finalizers } }, { fieldManager: this.fieldOwner });
  }
}
