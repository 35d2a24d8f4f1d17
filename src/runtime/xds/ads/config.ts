/** What the ADS service needs of whoever makes the configuration. */
import type { Resource } from './resource';
import type { Subject } from '../model/types';

export interface ConfigSource {
  /** Resolves when every configuration is whole. */
  readonly ready: Promise<void>;
  get(gatewayUid: string): ProxyConfig | undefined;
}

/** The configuration of one Gateway's proxies. */
export interface ProxyConfig {
  /** Rises when the frontend may have changed, and so whenever a cluster comes or goes. */
  readonly revision: number;
  /** By name, which a cluster shares with its endpoints. */
  readonly upstreams: ReadonlyMap<string, Upstream>;
  /** Those that left lately, which a proxy that was away may still route to. */
  departed(): Iterable<Upstream>;
  /** It refers only to clusters that are in `upstreams` at the time of the call. */
  frontend(): Frontend;
  watch(watcher: Watcher): void;
  unwatch(watcher: Watcher): void;
  /** Hears what the watcher's proxy makes of a frontend. */
  report(watcher: Watcher, verdict: Verdict): void;
  /** Hears that a proxy refuses whatever holds this subject. */
  reject(subject: Subject, message: string): void;
}

export interface Upstream {
  readonly cluster: Resource;
  readonly endpoints: Resource;
}

/** The resources that face clients, at one moment. */
export interface Frontend {
  readonly revision: number;
  /** The generation of the Gateway, and the names of its listeners that these resources serve. */
  readonly generation: number;
  readonly served: readonly string[];
  readonly listener: ReadonlyMap<string, Resource>;
  readonly route: ReadonlyMap<string, Resource>;
  readonly secret: ReadonlyMap<string, Resource>;
}

export interface Watcher {
  /** `previous` has the upstreams that changed, each as it was before, or undefined if it is new. */
  changed(previous: ReadonlyMap<string, Upstream | undefined>, endpointsOnly: boolean): void;
}

export interface Verdict {
  readonly generation: number;
  readonly served: readonly string[];
  /** Set when the proxy refused something that no one route or Secret is to blame for. */
  readonly error?: string;
}
