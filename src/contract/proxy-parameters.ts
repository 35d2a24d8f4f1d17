/** The ConfigMap that the `parametersRef` of a GatewayClass or a Gateway names. Users store it: add, never change. */
import { PodSettings, podSettingsProblems } from './pods';
import { fields, integer, listOf, mapOf, oneOf, quantity, text } from './shape';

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
  readonly pods?: PodSettings;
  readonly service?: ServiceParameters;
}

/** The least and the most that each number may be. */
export const PROXY_RANGES = {
  replicas: [0, 10_000],
  concurrency: [1, 256],
  drainSeconds: [0, 3600],
} as const;

const PARAMETERS = fields({
  replicas: integer(...PROXY_RANGES.replicas),
  concurrency: integer(...PROXY_RANGES.concurrency),
  drainSeconds: integer(...PROXY_RANGES.drainSeconds),
  resources: fields({ requests: mapOf(quantity), limits: mapOf(quantity) }),
  nodeSelector: mapOf(text),
  pods: podSettingsProblems,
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
