import { listenerResource, secretResource } from './listener';
import { RouteTable } from './route-table';
import { upstreamOf } from './upstream';
import type { Frontend, ProxyConfig, Upstream, Acknowledgement, Watcher } from '../ads/config';
import type { XdsResource } from '../ads/resource';
import type { LiveBackend } from '../model/backend-pool';
import { isServed } from '../model/gateway';
import type { GatewayState } from '../model/translator';
import type { GatewayModel, ObjectVersion } from '../model/types';

/** Where the proxies' answers go. */
export interface Feedback {
  acknowledgementChanged(): void;
  reject(subject: ObjectVersion, message: string): void;
}

/** The part of a frontend that only a change to the Gateway or its Secrets alters. */
interface Layout extends Omit<Frontend, 'revision' | 'route'> {
  readonly model: GatewayModel;
  readonly tables: readonly RouteTable[];
}

/** How many upstreams are remembered after they leave, and for how long. */
const DEPARTED = { count: 256, millis: 300_000 };

/** One Gateway's Envoy resources. The frontend is built when a stream is ready for it, so a burst of changes is joined once. */
export class GatewayConfig implements ProxyConfig {
  public revision = 0;
  public readonly upstreams = new Map<string, Upstream>();

  private readonly watchers = new Set<Watcher>();
  private readonly failures = new Map<Watcher, Acknowledgement>();
  private readonly departures = new Map<string, { readonly upstream: Upstream; readonly time: number }>();
  private success?: Acknowledgement;
  private layout?: Layout;
  private built?: Frontend;

  constructor(private readonly state: GatewayState, private readonly feedback: Feedback) {}

  /** A refusal by a proxy that is connected now, or else the last acceptance. */
  public get acknowledgement(): Acknowledgement | undefined {
    return [...this.failures.values()].at(-1) ?? this.success;
  }

  /** Takes in a batch of changes, and tells the streams. */
  public update(frontendChanged: boolean, backendNames: Iterable<string>, backend: (name: string) => LiveBackend | undefined): void {
    const previous = new Map<string, Upstream | undefined>();
    for (const name of backendNames) {
      const live = backend(name);
      const [before, after] = [this.upstreams.get(name), live && upstreamOf(live)];
      if (before !== after) {
        after ? this.upstreams.set(name, after) : this.depart(name, before!);
        previous.set(name, before);
      }
    }
    if (frontendChanged) {
      this.revision++;
    }
    if (frontendChanged || previous.size > 0) {
      this.watchers.forEach((watcher) => watcher.changed(previous, !frontendChanged));
    }
  }

  public departed(): Upstream[] {
    const since = performance.now() - DEPARTED.millis;
    return [...this.departures].filter(([name, { time }]) => time > since && !this.upstreams.has(name)).map(([, { upstream }]) => upstream);
  }

  public frontend(): Frontend {
    if (this.built?.revision !== this.revision) {
      if (this.layout?.model !== this.state.model) {
        this.layout = layOut(this.state);
      }
      const { generation, served, listener, secret, tables } = this.layout;
      this.built = { revision: this.revision, generation, served, listener, secret, route: byName(tables.map((table) => table.resource())) };
    }
    return this.built;
  }

  public watch(watcher: Watcher): void {
    this.watchers.add(watcher);
  }

  public unwatch(watcher: Watcher): void {
    this.watchers.delete(watcher);
    if (this.failures.delete(watcher)) {
      this.feedback.acknowledgementChanged();
    }
  }

  public report(watcher: Watcher, acknowledgement: Acknowledgement): void {
    const before = this.acknowledgement;
    this.failures.delete(watcher);
    if (acknowledgement.error !== undefined) {
      this.failures.set(watcher, acknowledgement);
    } else if (acknowledgement.served === this.layout?.served || !this.success) {
      // A slow proxy's word on an older layout must not undo another's on the present one.
      this.success = acknowledgement;
    }
    if (before?.served !== this.acknowledgement?.served || before?.error !== this.acknowledgement?.error) {
      this.feedback.acknowledgementChanged();
    }
  }

  public reject(subject: ObjectVersion, message: string): void {
    this.feedback.reject(subject, message);
  }

  private depart(name: string, upstream: Upstream): void {
    this.upstreams.delete(name);
    this.departures.delete(name);
    this.departures.set(name, { upstream, time: performance.now() });
    if (this.departures.size > DEPARTED.count) {
      this.departures.delete(this.departures.keys().next().value!);
    }
  }
}

function layOut({ model, routes }: GatewayState): Layout {
  const listeners: XdsResource[] = [];
  const tables: RouteTable[] = [];
  for (const port of model.ports) {
    const onPort = model.listeners.filter((listener) => listener.port === port.port && !listener.problem);
    const served = onPort.filter(isServed);
    if (served.length > 0) {
      listeners.push(listenerResource(port, served));
      tables.push(...(served[0].secure ? served.map((listener) => [listener]) : [served]).map((own) => new RouteTable(own, onPort, routes)));
    }
  }
  const served = model.listeners.filter(isServed);
  return {
    model,
    tables,
    generation: model.generation,
    served: served.map(({ name }) => name),
    listener: byName(listeners),
    secret: byName(served.flatMap(({ certificates }) => certificates).map(secretResource)),
  };
}

function byName(resources: readonly XdsResource[]): Map<string, XdsResource> {
  return new Map(resources.map((resource) => [resource.name, resource]));
}
