import { Duration, Size } from 'aws-cdk-lib';
import { PodOptions } from '../manifests/pod-options';

/** What a container asks of its node. */
export interface GatewayResources {
  /**
   * The CPU request, in thousandths of a core. There is no limit, since throttling would add latency.
   *
   * @default 100
   */
  readonly cpuMillicores?: number;

  /**
   * The memory request.
   *
   * @default - 128 MiB for a proxy and 256 MiB for the control plane, or the limit if that is lower
   */
  readonly memory?: Size;

  /**
   * The memory limit.
   *
   * @default - none
   */
  readonly memoryLimit?: Size;
}

/** How a Gateway's Envoy pods run. */
export interface GatewayProxyOptions {
  /**
   * The number of pods.
   *
   * @default 2
   */
  readonly replicas?: number;

  /**
   * What each pod asks of its node. A proxy sheds load before it reaches its memory limit, or without one 2 GiB.
   *
   * @default - 100 millicores and 128 MiB, with no limit
   */
  readonly resources?: GatewayResources;

  /**
   * The number of Envoy's worker threads.
   *
   * @default 2
   */
  readonly concurrency?: number;

  /**
   * How long a pod that is being replaced goes on accepting connections. It must outlast the load balancer's deregistration.
   *
   * @default - 3 minutes if the targets are pods, 45 seconds for nodes with `preserveClientAddress`, and otherwise 15 seconds
   */
  readonly drainTime?: Duration;

  /**
   * Labels that the pods' nodes must have.
   *
   * @default - any Linux node
   */
  readonly nodeSelector?: Record<string, string>;

  /**
   * Tolerations, affinity and other settings of the pods. Pull secrets must be in the Gateway's namespace.
   *
   * @default - none
   */
  readonly pods?: PodOptions;

  /**
   * Lets the number of pods follow their load, in place of `replicas`.
   *
   * @default - a fixed number
   */
  readonly autoscaling?: GatewayAutoscaling;

  /**
   * How long a new pod must be ready before an old one goes. It must outlast the load balancer's registration.
   *
   * @default - 45 seconds for nodes with `preserveClientAddress`, 3 minutes for pods without readiness gates, and otherwise none
   */
  readonly minReadyTime?: Duration;

  /**
   * Whether a pod waits for a node rather than leave the zones uneven.
   *
   * @default - an even spread is preferred, but not required
   */
  readonly requireZoneSpread?: boolean;

  /**
   * The most client connections that one pod holds.
   *
   * @default 50000
   */
  readonly maxConnections?: number;

  /**
   * Whether the pods get a NetworkPolicy, which opens their listeners to all and their statistics to the cluster's pods.
   *
   * @default true
   */
  readonly networkPolicy?: boolean;

  /**
   * How requests are read.
   *
   * @default - see `GatewayHttpOptions`
   */
  readonly http?: GatewayHttpOptions;

  /**
   * The access log.
   *
   * @default - a line of JSON for each request
   */
  readonly accessLog?: GatewayAccessLog;

  /**
   * Where traces go.
   *
   * @default - nowhere
   */
  readonly tracing?: GatewayTracing;

  /**
   * The statistics on port 19001.
   *
   * @default - by listener and by backend
   */
  readonly metrics?: GatewayMetrics;

  /**
   * The ejection of backends' pods that fail.
   *
   * @default - after 5 errors in a row, for 30 seconds
   */
  readonly outlierDetection?: GatewayOutlierDetection;
}

/** Lets the number of a Gateway's pods follow their load. The cluster needs metrics-server. */
export interface GatewayAutoscaling {
  /** The most pods. */
  readonly maxReplicas: number;

  /**
   * The fewest pods.
   *
   * @default 2
   */
  readonly minReplicas?: number;

  /**
   * The CPU use to aim for, as a percentage of the pods' request.
   *
   * @default 70
   */
  readonly cpuPercent?: number;
}

/** What becomes of a request whose path has `%2F` or `%5C`. */
export enum EscapedSlashes {
  /** It is matched and forwarded as it is. */
  KEEP = 'Keep',

  /** The client is redirected to the path with real slashes. */
  REDIRECT = 'Redirect',

  /** It gets 400. */
  REJECT = 'Reject',
}

/** What becomes of a header whose name has an underscore. */
export enum UnderscoreHeaders {
  /** It is forwarded, unless it is another spelling of a header that a route or a guard sets or removes. */
  ALLOW = 'Allow',

  /** The request goes on without it. */
  DROP = 'Drop',

  /** The request gets 400. */
  REJECT = 'Reject',
}

/** How proxies read requests. */
export interface GatewayHttpOptions {
  /**
   * What becomes of escaped slashes. A dot segment next to one is always refused.
   *
   * @default - kept, but refused where a `TrafficPolicy` guards the listener or a rule of the host
   */
  readonly escapedSlashes?: EscapedSlashes;

  /**
   * What becomes of headers with underscores.
   *
   * @default UnderscoreHeaders.ALLOW
   */
  readonly underscoreHeaders?: UnderscoreHeaders;

  /**
   * Whether repeated slashes in a path become one.
   *
   * @default true
   */
  readonly mergeSlashes?: boolean;

  /**
   * Whether HTTP/1.0 is served.
   *
   * @default false
   */
  readonly acceptHttp10?: boolean;

  /**
   * How long a client may take to send a whole request. It also ends uploads and streams that last longer.
   *
   * @default - the headers may take a minute, and the body as long as it keeps moving
   */
  readonly requestTimeout?: Duration;
}

/** What proxies write to standard output. In a format, `{status}` or `{request:x-tenant}` stands for a fact about the request. */
export interface GatewayAccessLog {
  /**
   * Whether there is a line for each request.
   *
   * @default true
   */
  readonly enabled?: boolean;

  /**
   * The keys of a JSON object, each with its format.
   *
   * @default - the request's time, client, host, path, status, size, route and backend, without its query or credentials
   */
  readonly json?: Record<string, string>;

  /**
   * The format of a line of text, in place of JSON.
   *
   * @default - JSON
   */
  readonly text?: string;
}

/** Sends a span for each request to an OpenTelemetry collector. */
export interface GatewayTracing {
  /** The name of the collector's Service. */
  readonly collectorServiceName: string;

  /** The namespace of the collector's Service. */
  readonly collectorNamespace: string;

  /**
   * The Service's port for OTLP over gRPC.
   *
   * @default 4317
   */
  readonly collectorPort?: number;

  /**
   * The share of new traces that are recorded. A request that is part of a trace keeps that trace's decision.
   *
   * @default 100
   */
  readonly samplingPercent?: number;

  /**
   * The spans' `service.name`.
   *
   * @default - the Gateway's name and namespace, with a dot between them
   */
  readonly serviceName?: string;
}

/** The proxies' statistics. */
export interface GatewayMetrics {
  /**
   * Whether each rule has counters and a histogram of its own. They cost memory in the proxies, and time series.
   *
   * @default false
   */
  readonly byRoute?: boolean;

  /**
   * The namespaces whose pods may read statistics, where the cluster enforces NetworkPolicies.
   *
   * @default - all
   */
  readonly readerNamespaces?: string[];
}

/** Stops sending requests to a pod that keeps failing. At least half of a Service's pods stay in use. */
export interface GatewayOutlierDetection {
  /**
   * Whether pods are ejected.
   *
   * @default true
   */
  readonly enabled?: boolean;

  /**
   * How many server errors or failed connections in a row eject a pod.
   *
   * @default 5
   */
  readonly consecutiveErrors?: number;

  /**
   * How long the first ejection lasts. Each further one lasts longer.
   *
   * @default Duration.seconds(30)
   */
  readonly ejectionTime?: Duration;
}
