import { Access } from './access';
import { Applier, waitingMessage } from './applier';
import { Dependencies } from './dependencies';
import { Events } from './events';
import { Metrics } from './metrics';
import { Pass } from './pass';
import { inventoryOf, someOf, withInventory } from './status';
import { ComponentStore } from './store';
import { InventoryItem } from '../../../contract/apply';
import { ApplyError, digestOf, identityOf } from '../../apply';
import { KubeObject, describeRef, isUnauthorized, keyOf, refOf } from '../../kube';
import { Hooks } from '../helm/hooks';
import { HelmReleases, isTakingOver } from '../helm/takeover';
import { Connection } from '../identity/connections';
import { historyOf, wasEverDeployed } from '../release/history';
import { KeptRender } from '../release/kept-render';
import { RenderStore } from '../release/render-store';
import { DELETED, ReconcileError, Result, isStale } from '../result';

export interface TeardownParts {
  readonly store: ComponentStore;
  readonly access: Access;
  readonly dependencies: Dependencies;
  readonly applier: Applier;
  readonly events: Events;
  readonly metrics: Metrics;
  readonly hooks: Hooks;
  readonly helmReleases: HelmReleases;
  readonly renders: RenderStore;
  readonly finalizer: string;
  /** For Components that set none. */
  readonly deletePolicy?: string;
}

/** The garbage collector's own, which ask nothing of us. */
const COLLECTOR_FINALIZERS = ['foregroundDeletion', 'orphan'];

/** Deletes a Component's objects, as the tenant, and then lets the Component go. */
export class Teardown {
  public constructor(private readonly parts: TeardownParts) {}

  public async advance(pass: Pass): Promise<Result> {
    const { store, access, finalizer } = this.parts;
    const { metadata } = pass.component;
    if (!metadata.finalizers?.includes(finalizer)) {
      return DELETED;
    }
    const namespace = await access.connections.operator.client.get(
      { apiVersion: 'v1', kind: 'Namespace', name: metadata.namespace }, { metadataOnly: true, signal: pass.signal });
    const result = namespace?.metadata.deletionTimestamp
      ? await this.withNamespace(pass, namespace)
      : this.heldUp(pass, false) ?? await this.uninstall(pass);
    if (!result) {
      await this.parts.renders.remove(pass, historyOf(pass.status).map(({ revision }) => revision));
      await store.removeFinalizer(pass.component);
    }
    return result ?? DELETED;
  }

  private heldUp({ component }: Pass, namespaceIsGoing: boolean): Result | undefined {
    const { namespace, finalizers = [] } = component.metadata;
    const dependants = this.parts.dependencies.holdingUp(component)
      .filter(({ metadata }) => !namespaceIsGoing || metadata.namespace === namespace || metadata.deletionTimestamp);
    const foreign = namespaceIsGoing ? [] : finalizers.filter((each) => ![this.parts.finalizer, ...COLLECTOR_FINALIZERS].includes(each));
    const blocked = (message: string): Result => ({ state: 'DeletionPending', reason: 'DeletionBlocked', message, requeue: 'poll' });
    if (dependants.length > 0) {
      return blocked(`Waiting for the Components that depend on this one to be deleted: ${someOf(dependants.map(keyOf).sort())}.`);
    }
    return foreign.length > 0 ? blocked(`Waiting for other finalizers to be removed: ${someOf(foreign)}.`) : undefined;
  }

  /** A chart's delete hooks run only if it has put something in the cluster, and that is to go. */
  private async uninstall(pass: Pass): Promise<Result | undefined> {
    const { access, hooks } = this.parts;
    const { metadata, spec } = pass.component;
    const connect = (): Promise<Connection> => access.target(pass, access.local(pass));
    const helms = isTakingOver(pass.status) ? await this.parts.helmReleases.find(pass, await connect()) : undefined;
    if (helms) {
      // The takeover never succeeded, so the release goes back to Helm. Only what the Component added is deleted.
      const theirs = new Set(helms.inventory.map(identityOf));
      pass.status = withInventory(pass.status, inventoryOf(pass.status).filter((item) => !theirs.has(identityOf(item))));
      return this.deleteObjects(pass, connect);
    }
    if (!wasEverDeployed(pass.status) && inventoryOf(pass.status).some(({ takenOver }) => takenOver)) {
      // Likewise for Flux's objects, of which there is no release to read.
      pass.status = withInventory(pass.status, inventoryOf(pass.status).filter(({ takenOver }) => !takenOver));
      return this.deleteObjects(pass, connect);
    }
    const render = await this.lastRender(pass);
    const wasWritten = pass.status.lastAppliedAt !== undefined || inventoryOf(pass.status).some(({ phase }) => phase !== 'Unwritten');
    if (!render?.hooks.length || !wasWritten || (spec.deletePolicy ?? this.parts.deletePolicy) === 'Orphan') {
      return this.deleteObjects(pass, connect);
    }
    const target = await connect();
    const attempt = digestOf([metadata.generation, metadata.annotations]);
    return await hooks.run(pass, target, render, 'pre-delete', attempt)
      ?? await this.deleteObjects(pass, async () => target)
      ?? hooks.run(pass, target, render, 'post-delete', attempt);
  }

  private async lastRender(pass: Pass): Promise<KeptRender | undefined> {
    const { revision } = pass.status;
    return revision === undefined ? undefined : this.parts.renders.load(pass, revision);
  }

  private async deleteObjects(pass: Pass, connect: () => Promise<Connection>): Promise<Result | undefined> {
    if (inventoryOf(pass.status).length === 0) {
      return undefined;
    }
    const isChart = (await this.lastRender(pass))?.isChart ?? false;
    const result = await this.parts.applier.delete(pass, await connect(), isChart);
    if (result.error) {
      throw result.error;
    }
    const reason = result.blocked ? 'DeletionBlocked' : 'DeletionProcessing';
    return result.done ? undefined : { state: 'Deleting', reason, message: waitingMessage(result.waiting), requeue: 'progress' };
  }

  /**
   * A namespace takes the tenant's RoleBindings and Secrets with it, in no order. We delete what the tenant's remaining rights allow,
   * never with our own, and name the rest. Whatever else stands in the way gets until the Component's timeout.
   */
  private async withNamespace(pass: Pass, namespace: KubeObject): Promise<Result | undefined> {
    const { access } = this.parts;
    const connect = async (): Promise<Connection> => {
      const last = access.connections.lastRemote(pass.key);
      return access.target(pass, access.local(pass)).catch((error: unknown) => last && hasLostAccess(error) ? last : Promise.reject(error));
    };
    // The namespace controller deletes the others.
    const outside = (): InventoryItem[] =>
      inventoryOf(pass.status).filter((item) => pass.status.target || item.namespace !== namespace.metadata.name);
    const overdue = Date.now() - Date.parse(namespace.metadata.deletionTimestamp!) > pass.intervals.timeoutMs;
    let why: string;
    try {
      if (!pass.status.target) {
        // It may own the namespace that it lives in, and each would wait for the other.
        pass.status = withInventory(pass.status, inventoryOf(pass.status).filter((item) => identityOf(item) !== identityOf(refOf(namespace))));
      }
      const result = (overdue ? undefined : this.heldUp(pass, true)) ?? await this.deleteObjects(pass, connect).catch((error: unknown) => {
        if (!hasLostAccess(error)) {
          throw error;
        }
        pass.status = withInventory(pass.status, outside());
        return outside().length > 0 ? this.deleteObjects(pass, connect) : undefined;
      });
      if (!result || !overdue) {
        return result;
      }
      why = result.message;
    } catch (error) {
      if (pass.signal.aborted || !(overdue || hasLostAccess(error))) {
        throw error;
      }
      why = (error as Error).message;
    }
    this.leaveBehind(pass, namespace, outside(), why);
    return undefined;
  }

  /** A terminating namespace takes no new Event, so this one is about the Namespace itself, and lands in `default`. */
  private leaveBehind(pass: Pass, namespace: KubeObject, items: InventoryItem[], why: string): void {
    const objects = items.filter(({ phase }) => phase !== 'Unwritten' && phase !== 'Completed').map(describeRef);
    if (objects.length > 0) {
      const { target } = pass.status;
      pass.log.warn({ objects, target, why }, 'Left objects behind, because the namespace is being deleted');
      this.parts.metrics.leftBehind.inc(objects.length);
      this.parts.events.record(namespace, 'Warning', 'ObjectsLeftBehind',
        `Component ${pass.key} could not delete these${target ? ` from ${target}` : ''}: ${someOf(objects, 20)}.`);
    }
  }
}

/** Whether waiting cannot help, given that nothing can be created in the namespace any more. */
function hasLostAccess(error: unknown): boolean {
  if (error instanceof ApplyError) {
    return error.reason === 'Forbidden' || isUnauthorized(error.cause) || error.cause instanceof ReconcileError;
  }
  return error instanceof ReconcileError && !isStale(error);
}
