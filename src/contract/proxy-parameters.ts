/** The ConfigMap that the `parametersRef` of a GatewayClass or a Gateway names. Users store it: add, never change. */

/** Marks such a ConfigMap. Its value is the format's version. */
export const PARAMETERS_LABEL = 'eks-access.dev/proxy-parameters';
export const PARAMETERS_VERSION = '1';

/** The key that holds `ProxyParameters`, as YAML or JSON. */
export const PARAMETERS_KEY = 'parameters';

export interface ServiceParameters {
  readonly type?: 'LoadBalancer' | 'NodePort' | 'ClusterIP';
  readonly annotations?: Record<string, string>;
  readonly loadBalancerClass?: string;
  readonly loadBalancerSourceRanges?: string[];
  readonly externalTrafficPolicy?: 'Cluster' | 'Local';
}

export interface ProxyParameters {
  /** Absent: the Deployment starts with one, and the count is left to others, such as an autoscaler. */
  readonly replicas?: number;
  /** Envoy's worker threads. */
  readonly concurrency?: number;
  /** How long a proxy that is being replaced goes on accepting connections. */
  readonly drainSeconds?: number;
  readonly resources?: { readonly requests?: Record<string, string | number>; readonly limits?: Record<string, string | number> };
  readonly nodeSelector?: Record<string, string>;
  readonly service?: ServiceParameters;
}

/** Says what is wrong with the value at `path`, or nothing. */
type Check = (value: unknown, path: string) => string[];

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null && !Array.isArray(value);

const expect = (what: string, holds: (value: unknown) => boolean): Check =>
  (value, path) => holds(value) ? [] : [`${path} must be ${what}, got ${JSON.stringify(value).slice(0, 80)}`];

const integer = (least: number, most: number): Check =>
  expect(`a whole number from ${least} to ${most}`, (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most);

const oneOf = (...values: string[]): Check => expect(`one of ${values.join(', ')}`, (value) => values.includes(value as string));

const text = expect('a string (quote it)', (value) => typeof value === 'string');

const quantity = expect('a quantity such as 500m or 128Mi', (value) =>
  (typeof value === 'string' || typeof value === 'number') && /^(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/.test(String(value)));

const mapOf = (item: Check): Check => (value, path) =>
  isObject(value) ? Object.entries(value).flatMap(([key, each]) => item(each, `${path}.${key}`)) : expect('a map', isObject)(value, path);

const listOf = (item: Check): Check => (value, path) =>
  Array.isArray(value) ? value.flatMap((each, index) => item(each, `${path}[${index}]`)) : expect('a list', Array.isArray)(value, path);

const fields = (known: Record<string, Check>): Check => (value, path) => {
  if (!isObject(value)) {
    return expect('a map', isObject)(value, path || 'the parameters');
  }
  return Object.entries(value).filter(([, each]) => each !== undefined).flatMap(([key, each]) => {
    const inner = path ? `${path}.${key}` : key;
    return Object.keys(known).includes(key) ? known[key](each, inner) : [`${inner} is unknown. Use one of ${Object.keys(known).join(', ')}`];
  });
};

const PARAMETERS = fields({
  replicas: integer(0, 10_000),
  concurrency: integer(1, 256),
  drainSeconds: integer(0, 3600),
  resources: fields({ requests: mapOf(quantity), limits: mapOf(quantity) }),
  nodeSelector: mapOf(text),
  service: fields({
    type: oneOf('LoadBalancer', 'NodePort', 'ClusterIP'),
    annotations: mapOf(text),
    loadBalancerClass: text,
    loadBalancerSourceRanges: listOf(text),
    externalTrafficPolicy: oneOf('Cluster', 'Local'),
  }),
});

/** Everything that keeps `value` from being `ProxyParameters`. */
export function proxyParametersProblems(value: unknown): string[] {
  return PARAMETERS(value, '');
}
