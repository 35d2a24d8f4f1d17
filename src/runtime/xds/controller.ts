import { isDeepStrictEqual } from 'node:util';
import { Gauge, Histogram, Registry } from 'prom-client';
import type { Gateway } from './api/gateway';
import { Configs } from './envoy/configs';
import { GuardOrder } from './guard-order';
import { KeySets } from './key-sets';
import type { DeploymentReport, ManagedGateway } from './managed-gateway';
import type { Input } from './model/inputs';
import { keyOf } from './model/references';
import { Changes, GatewayState, Translator, TranslatorOptions } from './model/translator';
import { ProxyFeedback } from './proxy-feedback';
import { ReplicaReports } from './replica-reports';
import { StatusWriter } from './status/writer';
import { inputWatches } from './watches';
import { isRouteKind } from '../../contract/gateway-api';
import type { Change, KubeClient } from '../kube';
import type { Logger } from '../program';

export interface GatewayControllerOptions extends TranslatorOptions {
  readonly client: KubeClient;
  /** The control plane's own. */
  readonly namespace: string;
  /** Unique to the process. */
  readonly replicaId: string;
  readonly log: Logger;
  readonly registry: Registry;
}

/** While routes change, a Gateway's count of them is written this often. */
const ROUTE_COUNT_DELAY_MS = 1000;

/** Watches the Gateway API and keeps each Gateway's Envoy configuration, on every replica. On the leader it writes statuses too. */
export class GatewayController {
  public readonly configs: Configs;
  public readonly reports: ReplicaReports;
  /** Resolves when the watches have ended and this replica's report is withdrawn. */
  public stopped: Promise<unknown> = Promise.resolve();

  private readonly translator: Translator;
  private readonly keySets: KeySets;
  private readonly order: GuardOrder;
  private readonly feedback: ProxyFeedback;
  private readonly managed = new Map<string, ManagedGateway>();
  private readonly deployments = new Map<string, DeploymentReport>();
  private readonly listeners: ((namespace: string, name: string) => void)[] = [];
  private readonly translationSeconds: Histogram;
  private writer?: StatusWriter;
  private synced = false;
  /** What the next `settle` has to do, beside translating. */
  private due?: { reports?: boolean; acknowledgements?: boolean };

  constructor(private readonly options: GatewayControllerOptions) {
    this.translator = new Translator(options);
    const { inputs } = this.translator;
    this.keySets = new KeySets({ ...options, inputs, onChange: () => this.schedule() });
    this.order = new GuardOrder({ ...options, inputs, deliver: (change) => this.observe(change) });
    this.reports = new ReplicaReports(options);
    this.feedback = new ProxyFeedback(this.reports, this.translator);
    this.configs = new Configs(this.translator, {
      acknowledgementChanged: () => this.schedule().acknowledgements = true,
      rejected: (rejection) => {
        options.log.warn({ object: rejection.key, reason: rejection.message }, 'Left out an object that a proxy rejects');
        this.feedback.reject(rejection);
        this.schedule();
      },
    });
    this.reports.onChange(() => this.schedule().reports = true);

    const registers = [options.registry];
    const gauge = (name: string, help: string, value: () => number): Gauge => new Gauge({ name, help, registers, collect() { this.set(value()); } });
    gauge('xds_gateways', 'Gateways of our classes', () => this.managed.size);
    gauge('xds_routes', 'Routes that name one of our Gateways', () => this.translator.routes.size);
    gauge('xds_rejected_objects', 'Routes and Secrets that are left out because a proxy rejects them', () => this.feedback.rejectionCount);
    this.translationSeconds = new Histogram({
      name: 'xds_translation_seconds',
      help: 'Time to translate a batch of changes and hand it to the streams',
      buckets: [0.0005, 0.002, 0.01, 0.05, 0.25, 1, 5],
      registers,
    });
  }

  /** Resolves once every cache is full and translated, or when the signal aborts. The watches go on until it does. */
  public async start(signal: AbortSignal): Promise<void> {
    const { client, log } = this.options;
    const sources = [...inputWatches(client, log, (change) => this.synced ? this.order.observe(change) : this.observe(change)), this.reports];
    this.stopped = Promise.all([...sources, this.order, this.keySets].map((source) => source.run(signal)));
    await Promise.race([Promise.all(sources.map(({ synced }) => synced)), this.stopped]);
    if (!signal.aborted) {
      this.synced = true;
      this.schedule().reports = true;
      this.settle();
      await this.keySets.prime(signal);
      this.settle();
    }
  }

  /** Writes statuses until the signal aborts. Call it after `start`. */
  public async lead(signal: AbortSignal): Promise<void> {
    const { client, log } = this.options;
    if (!this.synced) {
      return;
    }
    this.writer = new StatusWriter({
      client,
      log,
      translator: this.translator,
      settle: () => this.settle(),
      factsOf: (state) => ({
        state,
        deployment: this.deployments.get(state.model.uid),
        acknowledgements: this.feedback.acknowledgementsOf(state.model.uid),
      }),
    });
    await Promise.all([this.writer.run(signal), this.reports.sweep(signal)]);
    this.writer = undefined;
    this.deployments.clear();
  }

  public gateways(): ManagedGateway[] {
    return [...this.managed.values()];
  }

  public gateway(namespace: string, name: string): ManagedGateway | undefined {
    return this.managed.get(`Gateway/${namespace}/${name}`);
  }

  /** Hears when a Gateway becomes ours, changes, or stops being ours. */
  public onGateway(listener: (namespace: string, name: string) => void): void {
    this.listeners.push(listener);
  }

  public reportDeployment(uid: string, report: DeploymentReport): void {
    const gateway = this.gateways().find((each) => each.uid === uid);
    if (gateway && !isDeepStrictEqual(this.deployments.get(uid), report)) {
      this.deployments.set(uid, report);
      this.writer?.check(keyOf(gateway.object));
    }
  }

  private observe({ type, object, previous }: Change<Input>): void {
    type === 'deleted' ? this.translator.inputs.remove(object) : this.translator.inputs.put(object);
    const key = keyOf(object);
    const due = this.schedule();
    // A rejection may have gone out of date, or another replica's may have come before its subject did.
    due.reports ||= (['Secret', 'TrafficPolicy'].includes(object.kind) || isRouteKind(object.kind)) && this.feedback.hasRejections;
    const onlyStatus = object.kind === 'Gateway' && previous?.metadata.generation === object.metadata.generation;
    this.writer?.check(key, onlyStatus ? ROUTE_COUNT_DELAY_MS : undefined);
  }

  /** Events that arrive together are translated together. */
  private schedule(): NonNullable<GatewayController['due']> {
    if (!this.due) {
      this.due = {};
      setImmediate(() => this.settle());
    }
    return this.due;
  }

  private settle(): void {
    const { due } = this;
    if (!due || !this.synced) {
      return;
    }
    this.due = undefined;
    const done = this.translationSeconds.startTimer();
    if (due.reports) {
      this.feedback.reconcile();
    }
    const changes = this.translator.settle();
    this.configs.apply(changes);
    this.keySets.follow();
    done();
    if (due.acknowledgements || changes.removed.size > 0) {
      this.feedback.publishAcknowledgements(this.configs);
    }
    this.announce(changes);
    if (this.writer) {
      this.checkStatuses(this.writer, changes, due.reports ? this.translator.gateways.values() : changes.defined);
    }
  }

  private checkStatuses(writer: StatusWriter, { routes, others, routed, defined, removed }: Changes, gateways: Iterable<GatewayState>): void {
    const withSets = ({ key, model }: GatewayState): string[] => [key, ...model.listenerSets.map((set) => set.key)];
    [...routes, ...others, ...[...gateways].flatMap(withSets)].forEach((key) => writer.check(key));
    [...routed].flatMap(withSets).forEach((key) => writer.check(key, ROUTE_COUNT_DELAY_MS));
    if (defined.size > 0 || removed.size > 0) {
      this.translator.classes.forEach((key) => writer.check(key));
    }
  }

  private announce({ defined, removed }: Changes): void {
    removed.forEach(({ model }) => this.deployments.delete(model.uid));
    for (const { key, model } of [...removed, ...defined]) {
      const state = this.translator.gateways.get(key);
      state ? this.managed.set(key, this.describe(state)) : this.managed.delete(key);
      this.listeners.forEach((listener) => listener(model.namespace, model.name));
    }
  }

  private describe({ key, model }: GatewayState): ManagedGateway {
    const { namespace, name, uid, ports, loadBalancer, addresses } = model;
    const object = this.translator.inputs.peek<Gateway>(key)!;
    const { labels = {}, annotations = {} } = object.spec.infrastructure ?? {};
    const accepted = !(model.problem ?? model.invalidParameters ?? model.unusableAddress);
    return { namespace, name, uid, accepted, ports, labels, annotations, object, loadBalancer, addresses };
  }
}
