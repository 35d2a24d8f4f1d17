import { Duration, Size } from 'aws-cdk-lib';
import { JwtGuard } from './jwt-guard';

/** A limit that each proxy counts for itself. A request past it gets 429. */
export interface GatewayRateLimit {
  /** How many requests are admitted in the period. They may come at once. */
  readonly requests: number;

  /**
   * The period, in whole seconds.
   *
   * @default Duration.seconds(1)
   */
  readonly per?: Duration;

  /**
   * Whether each client address has a limit of its own.
   *
   * @default false
   */
  readonly byClientAddress?: boolean;
}

/** A Service, in the policy's namespace, that is asked about each request. While it cannot be reached, requests get 503. */
export interface GatewayAuthorizer {
  /** The Service's name. */
  readonly serviceName: string;

  /** The Service's port. */
  readonly port: number;

  /**
   * Whether it speaks Envoy's `Authorization` gRPC service. Otherwise it gets the request without its body, and admits it with 200.
   *
   * @default false
   */
  readonly grpc?: boolean;

  /**
   * What is put before the request's path, for HTTP.
   *
   * @default - nothing
   */
  readonly pathPrefix?: string;

  /**
   * How long it may take to answer.
   *
   * @default Duration.seconds(2)
   */
  readonly timeout?: Duration;

  /**
   * The headers of its answer that go to the backend. A client's own are removed.
   *
   * @default - none
   */
  readonly headersToBackend?: string[];
}

/** Keeps a client with one of a Service's pods, by a cookie that the proxy sets. */
export interface GatewaySessionAffinity {
  /** The cookie's name. */
  readonly cookieName: string;

  /**
   * How long the cookie lasts.
   *
   * @default - the browser's session
   */
  readonly ttl?: Duration;
}

/** A way to compress responses. */
export enum GatewayCompression {
  /** `gzip`. */
  GZIP = 'Gzip',

  /** `br`. */
  BROTLI = 'Brotli',
}

/** A `TrafficPolicy`. Those of a Gateway, a listener, a route and a rule add up, so none can lift another. */
export interface TrafficPolicyOptions {
  /**
   * The token that a request must have.
   *
   * @default - none
   */
  readonly jwt?: JwtGuard;

  /**
   * The only addresses and CIDR ranges that clients may have. The proxies must be able to see a client's address.
   *
   * @default - any
   */
  readonly allowAddresses?: string[];

  /**
   * Addresses and CIDR ranges that are refused, even if they are allowed.
   *
   * @default - none
   */
  readonly denyAddresses?: string[];

  /**
   * A limit on the rate of requests.
   *
   * @default - none
   */
  readonly rateLimit?: GatewayRateLimit;

  /**
   * A Service that decides about each request.
   *
   * @default - none
   */
  readonly authorizer?: GatewayAuthorizer;

  /**
   * Keeps a client with one pod.
   *
   * @default - requests are spread
   */
  readonly sessionAffinity?: GatewaySessionAffinity;

  /**
   * How responses may be compressed, for clients that accept it.
   *
   * @default - they are passed on as they are
   */
  readonly compression?: GatewayCompression[];

  /**
   * The largest request body. The proxy then holds each body until it is whole, which rules out streams from the client.
   *
   * @default - none
   */
  readonly maxRequestBody?: Size;
}
