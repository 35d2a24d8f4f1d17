import { Duration } from 'aws-cdk-lib';
import { TrafficPolicyOptions } from './traffic-policy';

/** What all kinds of route have. */
export interface GatewayRouteOptions {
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
   * The names of the listeners that it attaches to.
   *
   * @default - all that take its kind
   */
  readonly listenerNames?: string[];

  /**
   * The route's labels.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * The route's annotations, such as those for cert-manager or external-dns.
   *
   * @default - none
   */
  readonly annotations?: Record<string, string>;
}

/** What HTTP and gRPC routes have. */
export interface GatewayHostRouteOptions extends GatewayRouteOptions {
  /**
   * The hosts that it serves. Each may begin with `*.`.
   *
   * @default - those of the listeners
   */
  readonly hostnames?: string[];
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

/** What the rules of HTTP and gRPC routes have in common. */
export interface GatewayRuleOptions {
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

  /**
   * Its name in logs and metrics.
   *
   * @default - its position
   */
  readonly name?: string;

  /**
   * Guards and other settings for its requests.
   *
   * @default - only those of its route, listener and Gateway
   */
  readonly trafficPolicy?: TrafficPolicyOptions;
}

/** Some requests, and where they go. */
export interface GatewayRouteRule extends GatewayRuleOptions {
  /**
   * The rule takes a request that fits any one of these.
   *
   * @default - every request
   */
  readonly matches?: GatewayRouteMatch[];

  /**
   * How long the whole answer may take, with all attempts.
   *
   * @default - none
   */
  readonly timeout?: Duration;

  /**
   * How long one attempt may take.
   *
   * @default - none
   */
  readonly backendTimeout?: Duration;

  /**
   * When a request is sent again.
   *
   * @default - only if it cannot have reached a backend
   */
  readonly retry?: GatewayRetry;
}

/** Sends a request again, to another pod if there is one. It needs the experimental CRDs. */
export interface GatewayRetry {
  /**
   * How often, at most 10.
   *
   * @default 2
   */
  readonly attempts?: number;

  /**
   * The statuses after which it is sent again, whatever its method.
   *
   * @default - only failed connections, resets and a passed `backendTimeout`
   */
  readonly statusCodes?: number[];

  /**
   * The base of the pause between attempts.
   *
   * @default Duration.millis(25)
   */
  readonly backoff?: Duration;
}

/** An HTTPRoute. */
export interface GatewayHttpRouteOptions extends GatewayHostRouteOptions {
  /** 1 to 16 rules. The most specific match wins, whatever their order. */
  readonly rules: GatewayRouteRule[];

  /**
   * Guards and other settings for all its rules.
   *
   * @default - only the Gateway's and the listener's
   */
  readonly trafficPolicy?: TrafficPolicyOptions;
}

/** Conditions that a gRPC call must all meet. */
export interface GatewayGrpcMatch {
  /**
   * The service's full name, such as `shop.v1.Cart`.
   *
   * @default - any
   */
  readonly service?: string;

  /**
   * The method's name.
   *
   * @default - any
   */
  readonly method?: string;

  /**
   * Metadata and its exact values.
   *
   * @default - none
   */
  readonly headers?: Record<string, string>;
}

/** Some gRPC calls, and where they go. */
export interface GatewayGrpcRule extends GatewayRuleOptions {
  /**
   * The rule takes a call that fits any one of these.
   *
   * @default - every call
   */
  readonly matches?: GatewayGrpcMatch[];
}

/** A GRPCRoute. */
export interface GatewayGrpcRouteOptions extends GatewayHostRouteOptions {
  /** 1 to 16 rules. The most specific match wins, whatever their order. */
  readonly rules: GatewayGrpcRule[];

  /**
   * Guards and other settings for all its rules.
   *
   * @default - only the Gateway's and the listener's
   */
  readonly trafficPolicy?: TrafficPolicyOptions;
}

/** A TCPRoute or a UDPRoute. Of several on one listener, the oldest gets everything. */
export interface GatewayStreamRouteOptions extends GatewayRouteOptions {
  /** Where the traffic goes. */
  readonly backends: GatewayRouteBackend[];
}

/** A TLSRoute. */
export interface GatewayTlsRouteOptions extends GatewayStreamRouteOptions {
  /** The server names that it serves. Each may begin with `*.`. */
  readonly hostnames: string[];
}
