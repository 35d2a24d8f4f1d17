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
   * What each pod asks of its node.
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
   * @default Duration.seconds(15)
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
}

/** Who can reach a Gateway. */
export enum GatewayExposure {
  /** An internet-facing network load balancer. */
  INTERNET = 'INTERNET',

  /** An internal network load balancer. */
  VPC = 'VPC',

  /** A ClusterIP Service, and no load balancer. */
  CLUSTER = 'CLUSTER',
}

/** What makes the network load balancers. */
export enum LoadBalancerProvider {
  /** The cloud controller that every EKS cluster has. Its targets are the nodes. */
  BUILT_IN = 'BUILT_IN',

  /** The AWS Load Balancer Controller, which you install. Its targets are the pods. */
  LOAD_BALANCER_CONTROLLER = 'LOAD_BALANCER_CONTROLLER',

  /** EKS Auto Mode. Its targets are the pods. */
  AUTO_MODE = 'AUTO_MODE',
}

/** The Service in front of a Gateway's pods. */
export interface GatewayServiceOptions {
  /**
   * Who can reach it. AWS cannot change the scheme of a load balancer: to go between `INTERNET` and `VPC`, add another Gateway.
   *
   * @default GatewayExposure.INTERNET
   */
  readonly exposure?: GatewayExposure;

  /**
   * The CIDR ranges that the load balancer admits.
   *
   * @default - all
   */
  readonly sourceRanges?: string[];

  /**
   * Whether nodes pass traffic to their own pods alone, which keeps the client's address (`externalTrafficPolicy: Local`).
   *
   * @default false
   */
  readonly preserveClientAddress?: boolean;

  /**
   * More annotations. They override those that the other settings lead to.
   *
   * @default - none
   */
  readonly annotations?: Record<string, string>;
}

/** A port of a Gateway. It speaks HTTPS if it has a certificate, and otherwise HTTP. */
export interface GatewayListener {
  /** The name by which routes choose it. */
  readonly name: string;

  /**
   * The port.
   *
   * @default - 443 with a certificate, otherwise 80
   */
  readonly port?: number;

  /**
   * The host that it serves, which may begin with `*.`.
   *
   * @default - any
   */
  readonly hostname?: string;

  /**
   * A Secret of the type `kubernetes.io/tls`, in the Gateway's namespace.
   *
   * @default - plain HTTP
   */
  readonly certificateSecretName?: string;

  /**
   * The only namespaces whose routes may attach to this listener.
   *
   * @default - the Gateway's `routeNamespaces`
   */
  readonly routeNamespaces?: string[];
}

/** A Gateway. */
export interface GatewayInstanceOptions {
  /**
   * The object's name. A new name makes a new load balancer.
   *
   * @default - the construct's id, in lower case and with hyphens
   */
  readonly name?: string;

  /**
   * The namespace of the Gateway, its proxies and its certificates. It is created if it is missing, and never deleted.
   *
   * @default 'eks-access-gateway'
   */
  readonly namespace?: string;

  /**
   * The listeners. More can be added.
   *
   * @default - one named `http`, on port 80
   */
  readonly listeners?: GatewayListener[];

  /**
   * Namespaces whose routes may attach, or `['*']` for all. The Gateway's own, and those of its `GatewayHttpRoute`s, always may.
   *
   * @default - no others
   */
  readonly routeNamespaces?: string[];

  /**
   * Settings that override the `XdsGateway`'s, one by one.
   *
   * @default - the `XdsGateway`'s
   */
  readonly proxy?: GatewayProxyOptions;

  /**
   * Settings that override the `XdsGateway`'s, one by one.
   *
   * @default - the `XdsGateway`'s
   */
  readonly service?: GatewayServiceOptions;

  /**
   * Whether the deployment waits until the Gateway has an address, and a proxy that has accepted its configuration.
   *
   * @default true
   */
  readonly waitForReady?: boolean;
}

/** Conditions that a request must all meet. */
export interface GatewayRouteMatch {
  /**
   * The first segments of the path.
   *
   * @default '/', unless `path` is given
   */
  readonly pathPrefix?: string;

  /**
   * The whole path.
   *
   * @default - `pathPrefix` decides
   */
  readonly path?: string;

  /**
   * Headers and their exact values.
   *
   * @default - none
   */
  readonly headers?: Record<string, string>;

  /**
   * The method, such as `GET`.
   *
   * @default - any
   */
  readonly method?: string;
}

/** A Service in the route's namespace. */
export interface GatewayRouteBackend {
  /** The Service's name. */
  readonly serviceName: string;

  /** The Service's port, not the container's. */
  readonly port: number;

  /**
   * Its share of the rule's requests, relative to the other backends.
   *
   * @default 1
   */
  readonly weight?: number;
}

/** Some requests, and where they go. */
export interface GatewayRouteRule {
  /**
   * The rule takes a request that fits any one of these.
   *
   * @default - every request
   */
  readonly matches?: GatewayRouteMatch[];

  /**
   * Where the requests go.
   *
   * @default - nowhere, which suits a redirect filter
   */
  readonly backends?: GatewayRouteBackend[];

  /**
   * Filters, as the Gateway API writes them: `{ type: 'RequestRedirect', requestRedirect: { scheme: 'https' } }`.
   *
   * @default - none
   */
  readonly filters?: Record<string, any>[];
}

/** An HTTPRoute. */
export interface GatewayHttpRouteOptions {
  /** 1 to 16 rules. The most specific match wins, whatever their order. */
  readonly rules: GatewayRouteRule[];

  /**
   * The object's name.
   *
   * @default - the construct's id, in lower case and with hyphens
   */
  readonly name?: string;

  /**
   * The namespace of the route and of its backends.
   *
   * @default - the Gateway's
   */
  readonly namespace?: string;

  /**
   * The hosts that it serves. Each may begin with `*.`.
   *
   * @default - those of the listeners
   */
  readonly hostnames?: string[];

  /**
   * The names of the listeners that it attaches to.
   *
   * @default - all
   */
  readonly listenerNames?: string[];
}
