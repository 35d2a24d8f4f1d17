/** The ConfigMap that the `parametersRef` of a GatewayClass or a Gateway names. Users store it: add, never change. */
import { LogFormat, logFormatProblems } from './access-log';
import { isDnsLabel } from './dns';
import { PodSettings, podSettingsProblems } from './pods';
import { expect, fields, fieldsWith, flag, integer, listOf, mapOf, oneOf, quantity, someOf, text, textLike } from './shape';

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
  /** With these, the load balancer ends TLS on `tlsPorts`. */
  readonly certificateArns?: string[];
  readonly tlsPorts?: number[];
  readonly subnets?: string[];
  readonly dualStack?: boolean;
  readonly readinessGates?: boolean;
}

export interface HttpParameters {
  readonly escapedSlashes?: 'Keep' | 'Redirect' | 'Reject';
  readonly underscoreHeaders?: 'Allow' | 'Drop' | 'Reject';
  readonly mergeSlashes?: boolean;
  readonly acceptHttp10?: boolean;
  /** How long a client may take to send a whole request. */
  readonly requestTimeoutSeconds?: number;
}

export interface TracingParameters {
  /** A Service that takes OTLP over gRPC. */
  readonly collector: { readonly namespace: string; readonly name: string; readonly port: number };
  readonly samplingPercent?: number;
  readonly serviceName?: string;
}

export interface ProxyParameters {
  /** Absent: the Deployment starts with one, and the count is left to others, such as an autoscaler. */
  readonly replicas?: number;
  readonly autoscaling?: { readonly minReplicas?: number; readonly maxReplicas: number; readonly cpuPercent?: number };
  /** Envoy's worker threads. */
  readonly concurrency?: number;
  readonly maxConnections?: number;
  /** How long a proxy that is being replaced goes on accepting connections. */
  readonly drainSeconds?: number;
  /** How long a new proxy must be ready before an old one goes. */
  readonly minReadySeconds?: number;
  readonly resources?: { readonly requests?: Record<string, string | number>; readonly limits?: Record<string, string | number> };
  readonly nodeSelector?: Record<string, string>;
  readonly requireZoneSpread?: boolean;
  readonly pods?: PodSettings;
  readonly service?: ServiceParameters;
  readonly networkPolicy?: boolean;
  readonly clientAddress?: { readonly proxyProtocol?: boolean; readonly trustedHops?: number };
  readonly http?: HttpParameters;
  readonly accessLog?: { readonly enabled?: boolean; readonly format?: LogFormat };
  readonly tracing?: TracingParameters;
  readonly metrics?: { readonly byRoute?: boolean; readonly readerNamespaces?: string[] };
  readonly outlierDetection?: { readonly enabled?: boolean; readonly consecutiveErrors?: number; readonly ejectionSeconds?: number };
}

export const DEFAULT_MIN_REPLICAS = 2;

/** The least and the most that each number may be. */
export const PROXY_RANGES = {
  replicas: [0, 10_000],
  concurrency: [1, 256],
  drainSeconds: [0, 3600],
} as const;

const port = integer(1, 65_535);
const label = textLike('a name of lower-case letters, digits and hyphens', isDnsLabel);
const certificateArn = textLike("a certificate's ARN", (value) => /^arn:[\w-]+:(acm|iam):[^,\s]+$/.test(value));
const percent = expect('a number from 0 to 100', (value) => typeof value === 'number' && value >= 0 && value <= 100);

const PARAMETERS = fields({
  replicas: integer(...PROXY_RANGES.replicas),
  autoscaling: fieldsWith(['maxReplicas'], { minReplicas: integer(1, 10_000), maxReplicas: integer(1, 10_000), cpuPercent: integer(1, 10_000) }),
  concurrency: integer(...PROXY_RANGES.concurrency),
  maxConnections: integer(1, 10_000_000),
  drainSeconds: integer(...PROXY_RANGES.drainSeconds),
  minReadySeconds: integer(...PROXY_RANGES.drainSeconds),
  resources: fields({ requests: mapOf(quantity), limits: mapOf(quantity) }),
  nodeSelector: mapOf(text),
  requireZoneSpread: flag,
  pods: podSettingsProblems,
  service: fields({
    type: oneOf('LoadBalancer', 'NodePort', 'ClusterIP'),
    annotations: mapOf(text),
    loadBalancerClass: text,
    loadBalancerSourceRanges: listOf(text),
    externalTrafficPolicy: oneOf('Cluster', 'Local'),
    certificateArns: listOf(certificateArn),
    tlsPorts: someOf(port, 64),
    subnets: someOf(textLike("a subnet's id or name", (value) => /^[^,]+$/.test(value)), 16),
    dualStack: flag,
    readinessGates: flag,
  }),
  networkPolicy: flag,
  clientAddress: fields({ proxyProtocol: flag, trustedHops: integer(0, 16) }),
  http: fields({
    escapedSlashes: oneOf('Keep', 'Redirect', 'Reject'),
    underscoreHeaders: oneOf('Allow', 'Drop', 'Reject'),
    mergeSlashes: flag,
    acceptHttp10: flag,
    requestTimeoutSeconds: integer(0, 86_400),
  }),
  accessLog: fields({ enabled: flag, format: logFormatProblems }),
  tracing: fieldsWith(['collector'], {
    collector: fieldsWith(['namespace', 'name', 'port'], { namespace: label, name: label, port }),
    samplingPercent: percent,
    serviceName: text,
  }),
  metrics: fields({ byRoute: flag, readerNamespaces: someOf(label, 64) }),
  outlierDetection: fields({ enabled: flag, consecutiveErrors: integer(1, 1000), ejectionSeconds: integer(1, 300) }),
});

/** Everything that keeps `value` from being `ProxyParameters`. */
export function proxyParametersProblems(value: unknown): string[] {
  const problems = PARAMETERS(value, '');
  if (problems.length > 0) {
    return problems;
  }
  const { replicas, autoscaling } = value as ProxyParameters;
  if (autoscaling && replicas !== undefined) {
    return ['replicas and autoscaling are both given. Leave one out'];
  }
  const least = autoscaling?.minReplicas ?? DEFAULT_MIN_REPLICAS;
  if (autoscaling && autoscaling.maxReplicas < least) {
    return [`autoscaling.maxReplicas is ${autoscaling.maxReplicas}, which is below the minReplicas of ${least}. Raise it`];
  }
  return [];
}

const MERGED_GROUPS = ['pods', 'service', 'clientAddress', 'http', 'accessLog', 'metrics', 'outlierDetection'] as const;

/** A Gateway's parameters over its class's: field by field, also inside the groups. Service annotations are merged. */
export function mergeParameters(base: ProxyParameters, own: ProxyParameters): ProxyParameters {
  const merged: Record<string, unknown> = { ...base, ...own };
  for (const group of MERGED_GROUPS.filter((each) => base[each] && own[each])) {
    merged[group] = { ...base[group], ...own[group] };
  }
  merged.service = { ...merged.service as object, annotations: { ...base.service?.annotations, ...own.service?.annotations } };
  // Each of these two ways to set the count replaces the other.
  if (own.autoscaling) {
    delete merged.replicas;
  } else if (own.replicas !== undefined) {
    delete merged.autoscaling;
  }
  return merged;
}
