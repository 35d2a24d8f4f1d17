/** The TrafficPolicy: guards and other settings for a Gateway, a listener, a route or a rule. Users store it: add, never change. */
import { isIP } from 'node:net';
import { UNKNOWN } from './arn';
import { durationMillis } from './duration';
import { LoadBalancer, hidesClientAddress } from './load-balancer';
import { Check, fields, fieldsWith, flag, integer, listOf, oneOf, someOf, text, textLike } from './shape';

export const POLICY_GROUP = 'gateway.eks-access.dev';
export const TRAFFIC_POLICY = { apiVersion: `${POLICY_GROUP}/v1alpha1`, kind: 'TrafficPolicy' } as const;
export const POLICY_TARGET_KINDS = ['Gateway', 'ListenerSet', 'HTTPRoute', 'GRPCRoute'];

/** Carries a claim from one of the proxy's filters to the next. */
export const RESERVED_HEADER_PREFIX = 'x-eks-access-claim-';

export const MAX_KEY_SET_BYTES = 64 * 1024;

export interface PolicyTarget {
  readonly group?: string;
  readonly kind: string;
  readonly name: string;
  readonly sectionName?: string;
}

/** Exactly one of `url`, `inline`, `configMap` and `cluster`. */
export interface KeysSpec {
  readonly url?: string;
  /** A ConfigMap whose `ca.crt` verifies the URL's server. */
  readonly caConfigMap?: string;
  readonly inline?: string;
  /** A ConfigMap with the key `jwks.json`. */
  readonly configMap?: string;
  /** The keys of the cluster's own service-account tokens. */
  readonly cluster?: boolean;
}

export interface JwtSpec {
  /** Only the cluster's keys bring their own. */
  readonly issuer?: string;
  readonly audiences?: string[];
  readonly keys: KeysSpec;
  readonly cookie?: string;
  /** Each claim must be, or hold, one of its values. With none it must only be there. */
  readonly requiredClaims?: { readonly name: string; readonly values?: string[] }[];
  readonly claimHeaders?: { readonly claim: string; readonly header: string }[];
}

export interface AuthorizerSpec {
  readonly protocol: 'HTTP' | 'GRPC';
  readonly backendRef: { readonly name: string; readonly namespace?: string; readonly port: number };
  readonly pathPrefix?: string;
  readonly timeout?: string;
  /** The headers of its answer that go to the backend. A client's own are removed. */
  readonly headersToBackend?: string[];
}

export interface TrafficPolicySpec {
  readonly targetRefs?: PolicyTarget[];
  readonly jwt?: JwtSpec;
  readonly addresses?: { readonly allow?: string[]; readonly deny?: string[] };
  readonly rateLimit?: { readonly requests: number; readonly per: string; readonly byClientAddress?: boolean };
  readonly authorizer?: AuthorizerSpec;
  readonly sessionAffinity?: { readonly cookie: string; readonly ttl?: string };
  readonly compression?: { readonly algorithms: ('Gzip' | 'Brotli')[] };
  readonly maxRequestBodyBytes?: number;
}

/** A bare address stands for itself alone. */
export function parseCidr(range: string): { address: string; bits: number } | undefined {
  const [, address = '', length] = /^([^/%]*)(?:\/(\d{1,3}))?$/.exec(range) ?? [];
  const most = isIP(address) === 4 ? 32 : 128;
  const bits = length === undefined ? most : Number(length);
  return isIP(address) && bits <= most ? { address, bits } : undefined;
}

const MAX_BODY_BYTES = 2 ** 30;
const SETTINGS = ['jwt', 'addresses', 'rateLimit', 'authorizer', 'sessionAffinity', 'compression', 'maxRequestBodyBytes'] as const;
const FRAMING_HEADERS = ['host', 'connection', 'content-length', 'transfer-encoding', 'upgrade', 'te'];

const word = textLike('text of 1 to 1,024 printable characters', (value) => /^[^\0-\x1f\x7f]{1,1024}$/.test(value));
const cookie = textLike("a cookie's name", (value) => /^[\w.-]{1,128}$/.test(value));
const cidr = textLike('an address or a CIDR range, such as 203.0.113.0/24', (value) => parseCidr(value) !== undefined);
const url = textLike('an https URL with no password', (value) => /^https:\/\/[^\s/@]+(\/\S*)?$/.test(value) && URL.canParse(value));
const header = textLike("a header's name of at most 9 words with hyphens between them, and none that HTTP itself uses", isGuardHeader);
const duration = (form: string, stepMs: number, mostMs: number): Check => textLike(form, (value) => {
  const millis = durationMillis(value) ?? 0;
  return millis >= stepMs && millis <= mostMs && millis % stepMs === 0;
});

/** No message quotes the value, which may be a secret. */
const publicKeySet: Check = (value, path) => {
  if (typeof value === 'string' && /PRIVATE KEY|"[dk]"\s*:/.test(value)) {
    return [`${path} holds a private or shared key, which anyone who reads the policy could sign with. Give public keys alone`];
  }
  return typeof value === 'string' && (value.includes(UNKNOWN) || hasKeys(value)) ? []
    : [`${path} must be the text of a JSON Web Key Set, such as '{"keys":[...]}'`];
};

/** Whether a guard may write a header of this name. */
export function isGuardHeader(value: string): boolean {
  const name = value.toLowerCase();
  return /^[a-z0-9]{1,64}(-[a-z0-9]{1,64}){0,8}$/.test(name) && !FRAMING_HEADERS.includes(name) && !name.startsWith(RESERVED_HEADER_PREFIX);
}

function hasKeys(json: string): boolean {
  try {
    return Array.isArray(JSON.parse(json.trim()).keys);
  } catch {
    return false;
  }
}

const SPEC = fields({
  targetRefs: listOf(fieldsWith(['kind', 'name'], { group: text, kind: oneOf(...POLICY_TARGET_KINDS), name: text, sectionName: text })),
  jwt: fieldsWith(['keys'], {
    issuer: word,
    audiences: someOf(word, 32),
    keys: fields({ url, caConfigMap: word, inline: publicKeySet, configMap: word, cluster: flag }),
    cookie,
    requiredClaims: someOf(fieldsWith(['name'], { name: word, values: someOf(word, 128) }), 16),
    claimHeaders: someOf(fieldsWith(['claim', 'header'], { claim: word, header }), 16),
  }),
  addresses: fields({ allow: someOf(cidr, 1024), deny: someOf(cidr, 1024) }),
  rateLimit: fieldsWith(['requests', 'per'], {
    requests: integer(1, 1e9),
    per: duration('whole seconds, from 1s to 24h', 1000, 86_400_000),
    byClientAddress: flag,
  }),
  authorizer: fieldsWith(['protocol', 'backendRef'], {
    protocol: oneOf('HTTP', 'GRPC'),
    backendRef: fieldsWith(['name', 'port'], { name: word, namespace: word, port: integer(1, 65_535) }),
    pathPrefix: textLike('a path such as /check', (value) => /^(\/[\w.~-]+)+$/.test(value)),
    timeout: duration('a duration from 1ms to 1m', 1, 60_000),
    headersToBackend: someOf(header, 16),
  }),
  sessionAffinity: fieldsWith(['cookie'], { cookie, ttl: duration('whole seconds, from 1s to a year', 1000, 366 * 86_400_000) }),
  compression: fieldsWith(['algorithms'], { algorithms: someOf(oneOf('Gzip', 'Brotli'), 2) }),
  maxRequestBodyBytes: integer(1, MAX_BODY_BYTES),
});

/** Everything that keeps `value` from being a `TrafficPolicySpec`. */
export function trafficPolicyProblems(value: unknown, path: string = ''): string[] {
  const problems = SPEC(value, path);
  if (problems.length > 0) {
    return problems;
  }
  const spec = value as TrafficPolicySpec;
  const { jwt, addresses, authorizer } = spec;
  const sources = [jwt?.keys.url, jwt?.keys.inline, jwt?.keys.configMap, jwt?.keys.cluster].filter(Boolean);
  const rules: [unknown, string][] = [
    [SETTINGS.every((setting) => spec[setting] === undefined), `the policy sets nothing. Give any of ${SETTINGS.join(', ')}`],
    [jwt && sources.length !== 1, 'jwt.keys must have exactly one of url, inline, configMap and cluster'],
    [jwt?.keys.caConfigMap && !jwt.keys.url, 'jwt.keys.caConfigMap has no use without a url'],
    [jwt && !jwt.issuer && !jwt.keys.cluster, 'jwt.issuer is missing'],
    [jwt?.keys.cluster && !jwt.audiences, "jwt.audiences is missing, so every pod's token for the API server would pass. Name an audience"],
    [addresses && !addresses.allow && !addresses.deny, 'addresses must have allow or deny'],
    [authorizer?.protocol === 'GRPC' && authorizer.pathPrefix, 'authorizer.pathPrefix has no use with gRPC. Leave it out'],
  ];
  return rules.filter(([broken]) => broken).map(([, problem]) => problem);
}

/** Why a listener cannot apply a valid policy, and so must refuse everything. */
export function enforcementProblem(
  { jwt, authorizer, addresses, rateLimit }: Partial<Record<'jwt' | 'authorizer', unknown>> & Pick<TrafficPolicySpec, 'addresses' | 'rateLimit'>,
  protocol: string, balancer: LoadBalancer,
): string | undefined {
  const http = protocol === 'HTTP' || protocol === 'HTTPS';
  if (!http && (jwt ?? authorizer ?? rateLimit)) {
    return `${protocol} has no requests to check. Attach it to the HTTP listeners alone`;
  }
  if (addresses && protocol === 'UDP') {
    return 'UDP has no address lists. Attach it to the other listeners alone';
  }
  if ((addresses ?? rateLimit?.byClientAddress) && hidesClientAddress(balancer, http)) {
    return `the load balancer hides the client's address. Preserve it, or use the PROXY protocol${http ? ' or trusted hops' : ''}`;
  }
  return undefined;
}
