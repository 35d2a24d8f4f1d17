/** What a Gateway should do, with every reference resolved. Nothing here knows of Envoy. */
import type { V1LabelSelector } from '@kubernetes/client-node';
import type { RouteKind } from '../../../contract/gateway-api';
import type { LoadBalancer, RequestedAddress } from '../../../contract/load-balancer';
import type { ProxyParameters } from '../../../contract/proxy-parameters';
import type { JwtSpec, TrafficPolicySpec } from '../../../contract/traffic-policy';
import type { ConfigMap, Secret, Service } from '../api/core';
import type { ListenerSet, ReferenceGrant } from '../api/gateway';
import type { BackendTlsPolicy, TrafficPolicy } from '../api/policy';
import type { BackendReference } from '../api/route';
import type { GatewayPort } from '../managed-gateway';

/** The reason and message of a condition. */
export interface Problem {
  readonly reason: string;
  readonly message: string;
}

/** One version of a route, a Secret or a policy: what a proxy can be found to reject. */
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
  configMap(namespace: string, name: string): ConfigMap | undefined;
  /** These three take the key of the object that they are attached to. */
  listenerSets(gatewayKey: string): Iterable<ListenerSet>;
  backendTlsPolicies(serviceKey: string): Iterable<BackendTlsPolicy>;
  trafficPolicies(targetKey: string): Iterable<TrafficPolicy>;
  trafficPolicy(key: string): TrafficPolicy | undefined;
  /** Undefined until it has been fetched. Asking for it is what has it fetched. */
  keySet(source: KeySource): KeySet | undefined;
  /** Undefined until the namespace has been seen. */
  namespaceLabels(namespace: string): Record<string, string> | undefined;
  /** What a proxy of that Gateway said when it rejected the subject, if one did. */
  rejection(gatewayUid: string, subject: ObjectVersion): string | undefined;
  /** The same for a policy, whichever Gateway's proxy it was. */
  policyRejection(policy: ObjectVersion): string | undefined;
}

/** How the reader of a rule resolves what it refers to. What fails goes into the route's status. */
export interface References {
  backend(ref: BackendReference, use: BackendUse): Backend | undefined;
  /** Those on the route, those on the rule of that name, and those that the rule names itself. */
  policies(ruleName: string | undefined, named: readonly string[]): Policy[];
  /** Notes that these backends take the headers of these policies as true. */
  trust(refs: readonly BackendReference[], policies: readonly Policy[]): void;
  unresolved(problem: Problem): void;
}

export interface GatewayModel {
  readonly uid: string;
  readonly namespace: string;
  readonly name: string;
  readonly generation: number;
  /** Its own, then those of its ListenerSets. */
  readonly listeners: readonly Listener[];
  readonly listenerSets: readonly ListenerSetModel[];
  readonly ports: readonly GatewayPort[];
  /** While `invalidParameters` is set, the last that were valid. */
  readonly parameters: ProxyParameters;
  readonly loadBalancer: LoadBalancer;
  readonly addresses: readonly RequestedAddress[];
  /** Where traces go. */
  readonly collector?: Backend;
  /** What it needs apart from its routes' backends. */
  readonly backends: readonly Backend[];
  /** What it shows to backends. */
  readonly clientCertificate?: Certificate;
  /** Why it is not accepted. */
  readonly problem?: Problem;
  readonly invalidParameters?: Problem;
  readonly unusableAddress?: Problem;
  readonly unresolved?: Problem;
  /** Fields that are set and have no effect. */
  readonly ignored: readonly string[];
}

export interface ListenerSetModel {
  readonly key: string;
  readonly generation: number;
  /** Whether its listeners are among the Gateway's. */
  readonly allowed: boolean;
  readonly problem?: Problem;
}

/** Which namespaces may attach something to an object of the namespace `own`. */
export interface AllowedNamespaces {
  readonly own: string;
  readonly from: string;
  readonly selector?: V1LabelSelector;
}

export interface ListenerBase {
  /** Unique in the Gateway: the name, after the namespace and name of its ListenerSet if it has one. */
  readonly id: string;
  readonly name: string;
  /** The key of the Gateway or the ListenerSet. */
  readonly owner: string;
  readonly port: number;
  /** `*` stands for any host. */
  readonly hostname: string;
  readonly kinds: readonly RouteKind[];
  readonly namespaces: AllowedNamespaces;
  /** The Gateway's, the ListenerSet's and its own. */
  readonly policies: readonly Policy[];
  /** Why it is not accepted. */
  readonly problem?: Problem;
  readonly conflict?: Problem;
  readonly unresolved?: Problem;
  /** Why all its requests fail: it has a guard that cannot be applied. */
  readonly closed?: Problem;
  /** Another listener of its port that shares a hostname with this HTTPS one. */
  readonly overlaps?: string;
}

export type Listener = ListenerBase & (
  | { readonly protocol: 'HTTP' | 'TCP' | 'UDP' | 'Unsupported' }
  | { readonly protocol: 'HTTPS'; readonly tls: TlsTermination }
  // Without `tls`, connections pass through as they are.
  | { readonly protocol: 'TLS'; readonly tls?: TlsTermination }
);

export interface TlsTermination {
  readonly certificates: readonly Certificate[];
  readonly clientValidation?: { readonly authorities: string; readonly required: boolean };
}

/** A TrafficPolicy. One that has a problem sets nothing, and closes whatever it reaches. */
export interface Policy extends ObjectVersion, Omit<TrafficPolicySpec, 'targetRefs' | 'jwt' | 'authorizer'> {
  readonly problem?: Problem;
  /** Those that it alone may write. It has them even with a problem, since backends go on trusting them. */
  readonly headers?: readonly string[];
  readonly jwt?: Jwt;
  readonly authorizer?: Authorizer;
}

export interface Jwt extends Required<Pick<JwtSpec, 'issuer' | 'audiences' | 'requiredClaims' | 'claimHeaders'>> {
  /** A JSON Web Key Set. */
  readonly keys: string;
  readonly cookie?: string;
}

export interface Authorizer {
  readonly grpc: boolean;
  readonly backend: Backend;
  readonly pathPrefix?: string;
  readonly timeoutMs: number;
  readonly headers: readonly string[];
}

/** Without a URL, the cluster's own keys. */
export interface KeySource {
  readonly url?: string;
  readonly authorities?: string;
}

export interface KeySet {
  readonly keys?: string;
  readonly issuer?: string;
  readonly error?: string;
}

export interface Certificate extends ObjectVersion {
  readonly chain: Buffer;
  readonly privateKey: Buffer;
}

export interface RouteModel extends ObjectVersion {
  readonly kind: RouteKind;
  readonly created: number;
  readonly rules: readonly Rule[];
  /** An estimate of one encoded copy. */
  readonly bytes: number;
  readonly backends: readonly Backend[];
  /** One for each rule that is left out. */
  readonly dropped: readonly Problem[];
  readonly unresolved: readonly Problem[];
  readonly trusts?: readonly Trust[];
  /** Set on the stand-in for a route that is not accepted, which only makes the requests for its guarded rules fail. */
  readonly refused?: boolean;
}

/** A Service takes a header as a guard's word. */
export interface Trust {
  /** `Service/namespace/name` */
  readonly service: string;
  readonly header: string;
  /** Set if this holds only for one namespace's routes: a guest of a Service must not change what its owner's routes send. */
  readonly namespace?: string;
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
  readonly policies?: readonly Policy[];
  /** Whether some of its requests must not get past it. */
  readonly guarded?: boolean;
  /** Headers that its backends trust because of other rules' guards, in every spelling. */
  readonly forgeable?: readonly string[];
  readonly action: Forward | Redirect | { readonly type: 'fail'; readonly status?: number };
}

export interface Match {
  /** A prefix matches whole segments, and has no trailing slash unless it is `/`. */
  readonly path: { readonly type: 'exact' | 'prefix' | 'regex'; readonly value: string; readonly ignoreCase?: boolean };
  readonly method?: string;
  readonly headers: readonly ValueMatch[];
  readonly query: readonly ValueMatch[];
  /** Compared from the left; the higher wins. */
  readonly rank: readonly number[];
  /** It catches other forms of a guarded match, and so comes after every real match of its rank. */
  readonly evasive?: boolean;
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
  /** A TLSRoute's targets on a listener that ends TLS. */
  readonly afterTermination?: readonly Target[];
  readonly mirrors: readonly Mirror[];
  readonly hostname?: string;
  readonly path?: PathChange;
  /** Zero turns every limit off. */
  readonly timeoutMs?: number;
  readonly retry?: Retry;
}

export interface Retry {
  readonly attempts: number;
  readonly statuses: readonly number[];
  readonly backoffMs?: number;
  readonly attemptTimeoutMs?: number;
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

/** What is sent to a backend: `opaque` is a TCP stream as the client sent it, and `decrypted` one whose TLS the proxy has ended. */
export type BackendUse = 'http' | 'grpc' | 'opaque' | 'decrypted' | 'udp';

/** A port of a Service, and the protocol spoken to it. */
export interface Backend {
  /** Made of the other fields, so that it stays the same when rules move. */
  readonly name: string;
  /** One, but for a UDPRoute that has several backends. */
  readonly sources: readonly EndpointSource[];
  readonly http2: boolean;
  readonly udp: boolean;
  readonly tls?: BackendTls;
}

export interface EndpointSource {
  /** `Service/namespace/name` */
  readonly service: string;
  readonly port: number;
  readonly weight?: number;
}

export interface BackendTls {
  readonly serverName: string;
  /** The certificate must have one of them. */
  readonly names: readonly { readonly uri: boolean; readonly value: string }[];
  /** Undefined: those of the proxy's image. */
  readonly authorities?: string;
}

export interface Endpoint {
  readonly address: string;
  readonly port: number;
  readonly weight?: number;
}
