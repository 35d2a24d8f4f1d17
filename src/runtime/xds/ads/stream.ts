import type { Culprit } from './blame';
import { Channel, Link } from './channel';
import type { Frontend, ProxyConfig, Upstream, Watcher } from './config';
import type { ResourceType } from './resource';
import type { Catalog } from './subscription';
import type { AnyRequest, Variant } from './variants';

export interface Timing {
  /** How long a step waits for a silent client before the next is taken. */
  readonly ackTimeoutMs: number;
  /** How long a client that reconnects has to ask again for its clusters and routes. */
  readonly resumeTimeoutMs: number;
}

export interface Transport {
  /** False asks for no more until `drained` is called. */
  write(type: ResourceType, response: Buffer): boolean;
  rejected(type: ResourceType, message: string): void;
  /** Runs work that did not start from a request, so that a fault in it ends this stream alone. */
  guard(work: () => void): void;
}

/** A cluster that has left the configuration, and that the client's routes may still use. */
interface Retired {
  /** Undefined if only an earlier stream knew it. */
  readonly upstream?: Upstream;
  /** The first revision without it. */
  readonly revision: number;
}

/**
 * One proxy's stream. It makes before it breaks: a frontend is sent only once its clusters and their endpoints are in place, and a
 * cluster is removed only once routes that do without it have been accepted. Changes that come meanwhile are merged into the next round.
 */
export class AdsStream<Request extends AnyRequest> implements Watcher {
  private readonly channels: Record<ResourceType, Channel<Request>>;
  private readonly retired = new Map<string, Retired>();
  /** What the client may be sent now. */
  private current?: Frontend;
  /** What it will be sent when its clusters are ready. */
  private next?: Frontend;
  private resuming?: NodeJS.Timeout;
  private deadline?: NodeJS.Timeout;
  private acknowledgementDue = false;
  private congested = false;
  private closed = false;

  private readonly clusters = this.upstreamCatalog('cluster');
  private readonly endpoints = this.upstreamCatalog('endpoints');

  constructor(
    private readonly variant: Variant<Request>, private readonly config: ProxyConfig,
    private readonly transport: Transport, private readonly timing: Timing,
  ) {
    const link: Link<Request> = {
      variant,
      write: (type, response) => this.write(type, response),
      rejected: (type, message) => transport.rejected(type, message),
      blamed: (culprits) => transport.guard(() => this.blamed(culprits)),
    };
    const channel = (type: ResourceType): Channel<Request> => new Channel(type, link);
    this.channels = {
      cluster: channel('cluster'),
      endpoint: channel('endpoint'),
      extension: channel('extension'),
      listener: channel('listener'),
      route: channel('route'),
      secret: channel('secret'),
    };
    config.watch(this);
  }

  /** Returns how many names the stream now keeps for the type. */
  public receive(type: ResourceType, request: Request): number {
    const channel = this.channels[type];
    const first = !channel.active;
    const resumes = first && this.variant.resumes(request);
    if (resumes && !this.current && !this.next) {
      this.resuming ??= this.later(this.timing.resumeTimeoutMs, () => this.resuming = undefined);
    }
    channel.receive(request);
    if (resumes && type === 'cluster') {
      this.retireInherited();
    }
    if (this.resuming && this.channels.cluster.active && this.channels.route.active) {
      clearTimeout(this.resuming);
      this.resuming = undefined;
    }
    this.acknowledgementDue ||= type !== 'endpoint';
    this.flush(type === 'endpoint' && !first);
    return channel.subscription.size;
  }

  public changed(previous: ReadonlyMap<string, Upstream | undefined>, endpointsOnly: boolean): void {
    this.transport.guard(() => {
      previous.forEach((before, name) => this.noteUpstream(name, before));
      this.flush(endpointsOnly);
    });
  }

  public drained(): void {
    this.congested = false;
    this.flush();
  }

  public close(): void {
    this.closed = true;
    clearTimeout(this.resuming);
    clearTimeout(this.deadline);
    this.config.unwatch(this);
  }

  private noteUpstream(name: string, before: Upstream | undefined): void {
    const { cluster, endpoint } = this.channels;
    const now = this.config.upstreams.get(name);
    if (now) {
      this.retired.delete(name);
    } else if (cluster.subscription.held.has(name)) {
      this.retired.set(name, { upstream: before, revision: this.config.revision });
      return;
    }
    if (now?.cluster.version !== before?.cluster.version) {
      cluster.subscription.touch(name);
    }
    endpoint.subscription.touch(name);
  }

  /** @param endpointsOnly says that nothing else has happened, which is by far the commonest case. */
  private flush(endpointsOnly = false): void {
    if (this.closed || this.congested) {
      return;
    }
    // Endpoints wait for nothing: Envoy withholds its answer about a cluster until it has them.
    this.channels.endpoint.send(this.endpoints);
    if (endpointsOnly && !this.next) {
      return;
    }
    if (!this.resuming) {
      for (let again = true; again;) {
        again = this.step();
      }
    }
    const { cluster, extension, listener, route, secret } = this.channels;
    if (this.next || !(cluster.idle && extension.idle && listener.idle && route.idle && secret.idle)) {
      this.deadline ??= this.later(this.timing.ackTimeoutMs, () => this.giveUp());
    } else if (this.deadline) {
      clearTimeout(this.deadline);
      this.deadline = undefined;
    }
  }

  /** Returns whether it began a round, which may be able to go on at once. */
  private step(): boolean {
    const { cluster, endpoint, extension, listener, route, secret } = this.channels;
    if (this.next && cluster.idle && !endpoint.subscription.owes) {
      [this.current, this.next] = [this.next, undefined];
      [extension, listener, route, secret].forEach((channel) => channel.subscription.touchAll());
      this.acknowledgementDue = true;
    }
    const settled = !this.current || this.sendFrontend(this.current);
    if (this.next || !cluster.idle) {
      return false;
    }
    if (settled && this.retired.size > 0) {
      this.releaseRetired();
    }
    const sent = cluster.send(this.clusters);
    // A new or changed cluster warms until it gets endpoints, even if they are the same as before.
    sent?.resources.forEach(({ name }) => endpoint.subscription.force(name));
    sent?.removed.forEach((name) => endpoint.subscription.excuse(name));
    endpoint.send(this.endpoints);
    if (!settled || this.current?.revision === this.config.revision || !(listener.active || route.active || secret.active)) {
      return false;
    }
    this.next = this.config.frontend();
    return true;
  }

  /** Returns whether the client has answered for all of it. */
  private sendFrontend(frontend: Frontend): boolean {
    const { extension, listener, route, secret } = this.channels;
    // Envoy keeps even a secret that it has rejected, and refuses every listener that names it until it is replaced.
    secret.send(frontend.secret);
    if (secret.settled) {
      listener.send(frontend.listener);
    }
    // Before the routes, which name keys and rate limits that these hold.
    extension.send(frontend.extension);
    if (listener.settled && extension.settled) {
      route.send(frontend.route);
    }
    const settled = extension.settled && listener.settled && route.settled && secret.settled;
    if (settled && this.acknowledgementDue && listener.answered && route.answered && secret.answered) {
      this.acknowledgementDue = false;
      this.reportAcknowledgement(frontend);
    }
    return settled;
  }

  private reportAcknowledgement(frontend: Frontend): void {
    const { cluster, listener, route, secret } = this.channels;
    const { generation, served } = frontend;
    const tables = [...frontend.route.values()];
    const error = listener.failure ?? cluster.failure ?? tables.map((table) => route.complaintAbout(table)).find(Boolean);
    const taken = listener.active && tables.every((table) => route.hasTaken(table))
      && [...frontend.secret.values()].every((resource) => secret.hasTaken(resource));
    if (error !== undefined || taken) {
      this.config.report(this, { generation, served, error });
    }
  }

  private releaseRetired(): void {
    const { cluster, endpoint, route } = this.channels;
    const { current } = this;
    if (route.active && (!current || [...current.route.values()].some((table) => route.subscription.hasRefused(table)))) {
      return;
    }
    for (const [name, { revision }] of this.retired) {
      if (!route.active || revision <= current!.revision) {
        this.retired.delete(name);
        cluster.subscription.touch(name);
        endpoint.subscription.touch(name);
      }
    }
  }

  /** What was deleted while the client was away goes as anything else does: after the routes. */
  private retireInherited(): void {
    const { revision, upstreams } = this.config;
    const { held } = this.channels.cluster.subscription;
    for (const name of held.keys()) {
      if (!upstreams.has(name)) {
        this.retired.set(name, { revision });
      }
    }
    // A state-of-the-world client does not say which clusters it has, and drops those that the first response lacks.
    for (const upstream of held.size === 0 ? this.config.departed() : []) {
      this.retired.set(upstream.cluster.name, { upstream, revision });
    }
  }

  private upstreamCatalog(part: keyof Upstream): Catalog {
    return {
      get: (name) => (this.config.upstreams.get(name) ?? this.retired.get(name)?.upstream)?.[part],
      keys: () => [...this.config.upstreams.keys(), ...this.retired.keys()],
      keeps: (name) => this.retired.has(name),
    };
  }

  private write(type: ResourceType, response: Buffer): void {
    if (this.closed) {
      return;
    }
    if (type !== 'endpoint') {
      this.deadline?.refresh();
    }
    if (!this.transport.write(type, response)) {
      this.congested = true;
    }
  }

  private blamed(culprits: readonly Culprit[]): void {
    culprits.forEach(({ subject, message }) => this.config.reject(subject, message));
    this.acknowledgementDue = true;
    this.flush();
  }

  private giveUp(): void {
    this.deadline = undefined;
    Object.values(this.channels).forEach((channel) => channel.giveUp());
    this.channels.endpoint.subscription.excuse();
  }

  private later(delayMs: number, action: () => void): NodeJS.Timeout {
    return setTimeout(() => this.transport.guard(() => {
      action();
      this.flush();
    }), delayMs);
  }
}
