/** What the ADS service needs of whoever makes the configuration. */
import type { XdsResource } from './resource';
import type { ObjectVersion } from '../model/types';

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
  report(watcher: Watcher, acknowledgement: Acknowledgement): void;
  /** Hears that a proxy refuses whatever holds this subject. */
  reject(subject: ObjectVersion, message: string): void;
}

export interface Upstream {
  readonly cluster: XdsResource;
  readonly endpoints: XdsResource;
}

/** The resources that face clients, at one moment. */
export interface Frontend {
  readonly revision: number;
  /** The generation of the Gateway, and the ids of its listeners that these resources serve. */
  readonly generation: number;
  readonly served: readonly string[];
  readonly listener: ReadonlyMap<string, XdsResource>;
  readonly route: ReadonlyMap<string, XdsResource>;
  readonly secret: ReadonlyMap<string, XdsResource>;
  /** The settings of those HTTP filters that change without their listener. */
  readonly extension: ReadonlyMap<string, XdsResource>;
}

export interface Watcher {
  /** `previous` has the upstreams that changed, each as it was before, or undefined if it is new. */
  changed(previous: ReadonlyMap<string, Upstream | undefined>, endpointsOnly: boolean): void;
}

export interface Acknowledgement {
  readonly generation: number;
  readonly served: readonly string[];
  /** Set when the proxy refused something that no one route or Secret is to blame for. */
  readonly error?: string;
}
