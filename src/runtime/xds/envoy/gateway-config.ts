import { Socket } from './listener';
import { SharedFilters } from './shared-filters';
import { secretResource } from './tls';
import { ClusterSettings, clusterSettings, upstreamOf } from './upstream';
import type { Frontend, ProxyConfig, Upstream, Acknowledgement, Watcher } from '../ads/config';
import type { XdsResource } from '../ads/resource';
import type { LiveBackend } from '../model/backend-pool';
import { isServed, socketOf, terminationOf } from '../model/listeners';
import type { GatewayState } from '../model/translator';
import type { GatewayModel, ObjectVersion } from '../model/types';

/** Where the proxies' answers go. */
export interface Feedback {
  acknowledgementChanged(): void;
  reject(subject: ObjectVersion, message: string): void;
}

/** The part of a frontend that only a change to the Gateway or its Secrets alters. */
interface Layout extends Pick<Frontend, 'generation' | 'served' | 'secret'> {
  readonly model: GatewayModel;
  readonly sockets: readonly Socket[];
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
  private readonly sharedFilters = new SharedFilters();
  private clusters?: { readonly model: GatewayModel; readonly settings: ClusterSettings };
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
    const { model } = this.state;
    const settings = this.clusters?.model === model ? this.clusters.settings : clusterSettings(model);
    const names = settings.id === this.clusters?.settings.id ? backendNames : new Set([...this.upstreams.keys(), ...backendNames]);
    this.clusters = { model, settings };
    for (const name of names) {
      const live = backend(name);
      const [before, after] = [this.upstreams.get(name), live && upstreamOf(live, settings)];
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
      const { generation, served, secret, sockets } = this.layout;
      this.built = {
        revision: this.revision,
        generation,
        served,
        secret,
        listener: byName(sockets.map((socket) => socket.resource())),
        extension: byName(this.sharedFilters.resources(this.state)),
        route: byName(sockets.flatMap(({ tables }) => tables.map((table) => table.resource()))),
      };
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
    this.sharedFilters.forget();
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
  const valid = model.listeners.filter(({ problem }) => !problem);
  const sockets = model.ports.map((port) => new Socket(port, valid.filter((listener) => socketOf(listener) === socketOf(port)), model, routes));
  const served = valid.filter(isServed);
  return {
    model,
    sockets,
    generation: model.generation,
    served: served.map(({ id }) => id),
    secret: byName(served.flatMap((listener) => terminationOf(listener)?.certificates ?? []).map(secretResource)),
  };
}

function byName(resources: readonly XdsResource[]): Map<string, XdsResource> {
  return new Map(resources.map((resource) => [resource.name, resource]));
}
