/** What a Gateway should do, with every reference resolved. Nothing here knows of Envoy. */
import type { V1LabelSelector } from '@kubernetes/client-node';
import type { Service, Secret } from '../api/core';
import type { BackendTlsPolicy, ReferenceGrant } from '../api/gateway';
import type { RouteKind } from '../api/route';
import type { GatewayPort } from '../managed-gateway';

/** The reason and message of a condition. */
export interface Problem {
  readonly reason: string;
  readonly message: string;
}

/** One version of a route or a Secret: what a proxy can be found to reject. */
export interface ObjectVersion {
  /** `Kind/namespace/name` */
  readonly key: string;
  readonly version: string;
}

/** How the pure functions of the model read other objects. */
export interface Lookup {
  service(namespace: string, name: string): Service | undefined;
  secret(namespace: string, name: string): Secret | undefined;
  grants(namespace: string): Iterable<ReferenceGrant>;
  backendTlsPolicies(namespace: string): Iterable<BackendTlsPolicy>;
  /** Undefined until the namespace has been seen. */
  namespaceLabels(namespace: string): Record<string, string> | undefined;
  /** What a proxy of that Gateway said when it rejected the subject, if one did. */
  rejection(gatewayUid: string, subject: ObjectVersion): string | undefined;
}

export interface GatewayModel {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly generation: number;
  readonly listeners: readonly Listener[];
  readonly ports: readonly GatewayPort[];
  /** Why it is not accepted. */
  readonly problem?: Problem;
  /** Fields that are set and have no effect. */
  readonly ignored: readonly string[];
}

export interface Listener {
  readonly name: string;
  readonly port: number;
  readonly secure: boolean;
  /** `*` stands for any host. */
  readonly hostname: string;
  readonly kinds: readonly RouteKind[];
  readonly namespaces: { readonly from: string; readonly selector?: V1LabelSelector };
  readonly certificates: readonly Certificate[];
  /** Why it is not accepted. */
  readonly problem?: Problem;
  readonly conflict?: Problem;
  readonly unresolved?: Problem;
  /** Another HTTPS listener of its port that shares a hostname with it. */
  readonly overlaps?: string;
}

export interface Certificate extends ObjectVersion {
  readonly chain: Buffer;
  readonly privateKey: Buffer;
}

export interface RouteModel extends ObjectVersion {
  readonly kind: RouteKind;
  readonly created: number;
  readonly rules: readonly Rule[];
  readonly backends: readonly Backend[];
  /** One for each rule that is left out. */
  readonly dropped: readonly Problem[];
  readonly unresolved: readonly Problem[];
}

export interface HeaderEdits {
  readonly requestHeaders?: HeaderChanges;
  readonly responseHeaders?: HeaderChanges;
}

export interface Rule extends HeaderEdits {
  /** Its own name, or else its position. */
  readonly name: string;
  readonly matches: readonly Match[];
  readonly cors?: Cors;
  readonly action: Forward | Redirect | { readonly type: 'fail' };
}

export interface Match {
  /** A prefix matches whole segments, and has no trailing slash unless it is `/`. */
  readonly path: { readonly type: 'exact' | 'prefix' | 'regex'; readonly value: string };
  readonly method?: string;
  readonly headers: readonly ValueMatch[];
  readonly query: readonly ValueMatch[];
  /** Compared from the left; the higher wins. */
  readonly rank: readonly number[];
}

export interface ValueMatch {
  readonly name: string;
  readonly value: string;
  readonly regex: boolean;
}

/** Names are in lower case. Removal comes first, then `set`, then `add`. */
export interface HeaderChanges {
  readonly remove: readonly string[];
  readonly set: readonly Header[];
  readonly add: readonly Header[];
}

export interface Header {
  readonly name: string;
  readonly value: string;
}

export interface Forward {
  readonly type: 'forward';
  readonly targets: readonly Target[];
  readonly mirrors: readonly Mirror[];
  readonly hostname?: string;
  readonly path?: PathChange;
  /** Zero turns every limit off. */
  readonly timeoutMs?: number;
}

export interface Target extends HeaderEdits {
  /** Undefined when the reference is invalid: its share of the requests fails. */
  readonly backend?: Backend;
  readonly weight: number;
}

export interface Mirror {
  readonly backend: Backend;
  readonly perMillion: number;
}

export interface Redirect {
  readonly type: 'redirect';
  readonly status: number;
  readonly scheme?: string;
  readonly hostname?: string;
  readonly port?: number;
  readonly path?: PathChange;
}

export interface PathChange {
  readonly replace: 'full' | 'prefix';
  /** A prefix has no trailing slash, so the root is the empty string. */
  readonly value: string;
}

export interface Cors {
  /** `*`, or an origin as browsers send it, in which `*` stands for the start of the host. */
  readonly origins: readonly string[];
  readonly methods: readonly string[];
  readonly headers: readonly string[];
  readonly exposedHeaders: readonly string[];
  readonly credentials: boolean;
  readonly maxAgeSeconds: number;
}

/** A port of a Service, and the protocol spoken to it. */
export interface Backend {
  /** Made of the other fields, so that it stays the same when rules move. */
  readonly name: string;
  /** `Service/namespace/name` */
  readonly service: string;
  readonly port: number;
  readonly http2: boolean;
}

export interface Endpoint {
  readonly address: string;
  readonly port: number;
}
