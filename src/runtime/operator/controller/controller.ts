import { isDeepStrictEqual } from 'node:util';
import { Access } from './access';
import { Applier } from './applier';
import { Component } from './component';
import { Dependencies } from './dependencies';
import { Deployer } from './deployer';
import { engineFor } from './engine-input';
import { Events } from './events';
import { Metrics } from './metrics';
import { Reconciler } from './reconciler';
import { References, referenceKey } from './references';
import { Rollout } from './rollout';
import { Slots } from './slots';
import { isReady } from './status';
import { ComponentStore } from './store';
import { Teardown } from './teardown';
import { Watches } from './watches';
import { OPERATOR_NAME } from '../../../contract/operator';
import { Change, UnknownKindError, WorkQueue, keyOf, sleep } from '../../kube';
import { Program } from '../../program';
import { Renderer } from '../generate';
import { Hooks } from '../helm/hooks';
import { HelmReleases } from '../helm/takeover';
import { Connections } from '../identity/connections';
import { Generator } from '../release/generator';
import { RenderStore } from '../release/render-store';
import { Revisions } from '../release/revisions';
import { Settings } from '../settings';
import { Blueprints } from '../sources/blueprints';
import { Sources } from '../sources/sources';

const SWEEP_MS = 3_600_000;

export interface ControllerOptions {
  readonly program: Pick<Program, 'log' | 'registry' | 'namespace'>;
  readonly connections: Connections;
  readonly settings: Settings;
  readonly renderer: Renderer;
  readonly clusterId: string;
  /** Breaks off the passes that have begun. */
  readonly abandon: AbortSignal;
}

/** Puts the parts together, and decides which change wakes which Component. */
export class Controller {
  private readonly references = new References();
  private readonly store: ComponentStore;
  private readonly blueprints: Blueprints;
  private readonly sources: Sources;
  private readonly renders: RenderStore;
  private readonly dependencies: Dependencies;
  private readonly watches: Watches;
  private readonly events: Events;
  private readonly reconciler: Reconciler;
  private readonly queue: WorkQueue;

  public constructor(private readonly options: ControllerOptions) {
    const { program: { log, registry, namespace }, connections, settings, renderer, clusterId, abandon } = options;
    const { client } = connections.operator;
    const onError = (error: Error): void => {
      const hint = error instanceof UnknownKindError ? `${OPERATOR_NAME} crds | kubectl apply --server-side -f -` : undefined;
      log.warn({ error: error.message, hint }, 'Cannot watch Components or Blueprints');
    };
    const engine = engineFor(settings);
    const { fieldOwner: fieldManager, finalizer } = engine;
    const slots = new Slots(settings.concurrency);
    const store = this.store = new ComponentStore(client, engine, (change) => this.onComponent(change), onError);
    const dependencies = this.dependencies = new Dependencies((key) => store.get(key), this.references, settings.crossNamespace);
    const events = this.events = new Events(client, log, () => slots.isBusy);
    const watches = this.watches = new Watches({
      log,
      maxWatches: settings.maxWatches,
      onChange: (key) => this.queue.addAfter(key, this.reconciler.wakeDelay(key)),
    });
    const metrics = new Metrics(registry, {
      components: () => store.informer.list(),
      queueDepth: () => slots.depth,
      watches: () => watches.counts(),
    });

    const access = new Access(connections, settings.identities, settings.kubeconfigHosts);
    const blueprints = this.blueprints = new Blueprints(client, (blueprint) => this.wakeReferrers(referenceKey('Blueprint', blueprint)), onError);
    const sources = this.sources = new Sources({ access, blueprints, renderer, settings, signal: abandon, onChange: (key) => this.queue.add(key) });

    const renders = this.renders = new RenderStore(client, settings.renderNamespace ?? settings.leaderElectionNamespace ?? namespace, log);
    const helmReleases = new HelmReleases(renderer);
    const revisions = new Revisions({ generator: new Generator({ access, renderer }), renders, watches, helmReleases });
    const applier = new Applier({ engine, watches, events, metrics });
    const hooks = new Hooks(store, fieldManager, settings.engine);
    const deployer = new Deployer({ store, applier, hooks, helmReleases });
    const rollout = new Rollout({ store, access, sources, dependencies, revisions, deployer, fieldManager });
    const { reapplyMs, engine: { deletePolicy } } = settings;
    const teardown = new Teardown({ store, access, dependencies, applier, events, metrics, hooks, helmReleases, renders, finalizer, deletePolicy });
    this.reconciler = new Reconciler({ store, rollout, teardown, watches, connections, events, metrics, log, clusterId, reapplyMs });
    this.queue = new WorkQueue({
      // The slots set the limit, namespace by namespace.
      concurrency: Infinity,
      maxDelayMs: 10_000,
      reconcile: (key, stop) => {
        const queuedAt = performance.now();
        return slots.run(key.split('/')[0], async () => stop.aborted ? undefined : this.reconciler.reconcile(key, queuedAt, abandon));
      },
      onError: (key, error, delayMs) => log.warn({ component: key, error: error.message, delayMs: Math.round(delayMs) }, 'Cannot write the status'),
    });
  }

  public get hasSynced(): boolean {
    return this.store.informer.hasSynced && this.blueprints.informer.hasSynced;
  }

  /** Works until the signal aborts, and then finishes the passes that have begun. */
  public async run(stop: AbortSignal): Promise<void> {
    const informers = [this.store.informer, this.blueprints.informer];
    const watching = Promise.all(informers.map((informer) => informer.run(stop)));
    // A dependant that is not listed yet must not be taken for absent.
    await Promise.race([Promise.all(informers.map(({ synced }) => synced)), watching]);
    if (!stop.aborted) {
      this.options.program.log.info({ components: this.store.informer.size }, 'Reconciling Components');
      void this.poll(stop);
      void this.sweep(stop);
      await this.queue.run(stop);
    }
    this.watches.close();
    await this.events.flush();
  }

  private async poll(stop: AbortSignal): Promise<void> {
    const { pollMs } = this.options.settings;
    for (await sleep(pollMs, stop); !stop.aborted; await sleep(pollMs, stop)) {
      this.sources.poll();
    }
  }

  private async sweep(stop: AbortSignal): Promise<void> {
    for (; !stop.aborted; await sleep(SWEEP_MS, stop)) {
      await this.renders.sweep((key, uid) => this.store.get(key)?.metadata.uid === uid, stop)
        .catch((error: Error) => this.options.program.log.warn({ error: error.message }, 'Cannot delete the renders of Components that have gone'));
    }
  }

  private onComponent({ type, object, previous }: Change<Component>): void {
    const key = keyOf(object);
    const respecified = object.metadata.generation !== previous?.metadata.generation;
    if (respecified) {
      this.references.set(key, type === 'deleted' ? undefined : object);
      // Their deletion may have waited for this one.
      this.dependencies.of(previous ?? object)
        .filter((each) => this.store.get(each)?.metadata.deletionTimestamp)
        .forEach((each) => this.queue.add(each));
    }
    if (type === 'deleted') {
      this.queue.forget(key);
    }
    if (respecified || !isDeepStrictEqual(triggers(object), triggers(previous!))) {
      this.queue.add(key);
    }
    if (respecified || offered(object) !== offered(previous!)) {
      this.wakeReferrers(referenceKey('Component', object.metadata));
    }
  }

  private wakeReferrers(target: string): void {
    this.references.to(target).forEach((key) => this.queue.add(key));
  }
}

/** What wakes a Component besides a new generation, which the start of its deletion is too. Our own status and finalizer do not. */
function triggers({ metadata }: Component): unknown {
  return [metadata.annotations, metadata.deletionTimestamp && metadata.finalizers];
}

/** What a Component's dependants wait for. */
function offered(component: Component): string | undefined {
  return isReady(component) ? `${component.status?.lastAppliedDigest} ${component.status?.lastAppliedRevision}` : undefined;
}
