import { GatewayProxyOptions } from './proxy-options';
import { GatewayServiceOptions } from './service-options';
import { TrafficPolicyOptions } from './traffic-policy';

/** What a listener speaks, which decides the kinds of route that it takes. */
export enum GatewayProtocol {
  /** For HTTP and gRPC routes. */
  HTTP = 'HTTP',

  /** For HTTP and gRPC routes. It needs a certificate. */
  HTTPS = 'HTTPS',

  /** For TLS routes. With a certificate the proxy ends TLS, and without one it passes it through. */
  TLS = 'TLS',

  /** For a TCP route. */
  TCP = 'TCP',

  /** For a UDP route. */
  UDP = 'UDP',
}

/** How the listeners that end TLS check their clients' certificates. */
export interface GatewayClientValidation {
  /** A ConfigMap, in the Gateway's namespace, whose `ca.crt` has the authorities. */
  readonly caConfigMapName: string;

  /**
   * The port whose listeners it is for.
   *
   * @default - all
   */
  readonly port?: number;

  /**
   * Whether a client without a valid certificate is admitted all the same.
   *
   * @default false
   */
  readonly optional?: boolean;
}

/** A port of a Gateway. */
export interface GatewayListener {
  /** The name by which routes choose it. */
  readonly name: string;

  /**
   * The port.
   *
   * @default - 443 for HTTPS and TLS, and 80 for HTTP. TCP and UDP need one
   */
  readonly port?: number;

  /**
   * The host that it serves, which may begin with `*.`.
   *
   * @default - any
   */
  readonly hostname?: string;

  /**
   * A Secret of the type `kubernetes.io/tls`, in the namespace of the Gateway or the ListenerSet.
   *
   * @default - the proxy does not end TLS
   */
  readonly certificateSecretName?: string;

  /**
   * What it speaks.
   *
   * @default - HTTPS with a certificate, otherwise HTTP
   */
  readonly protocol?: GatewayProtocol;

  /**
   * The only namespaces whose routes may attach, or `['*']` for all.
   *
   * @default - the Gateway's `routeNamespaces`
   */
  readonly routeNamespaces?: string[];

  /**
   * Guards and other settings for all its routes.
   *
   * @default - only the Gateway's
   */
  readonly trafficPolicy?: TrafficPolicyOptions;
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
   * That includes every listener's certificate, unless one may come later: the app declares it, or an annotation asks cert-manager for it.
   *
   * @default true
   */
  readonly waitForReady?: boolean;

  /**
   * The Gateway's labels.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * The Gateway's annotations, such as those for cert-manager or external-dns.
   *
   * @default - none
   */
  readonly annotations?: Record<string, string>;

  /**
   * Guards and other settings for all its listeners. No route can lift them.
   *
   * @default - none
   */
  readonly trafficPolicy?: TrafficPolicyOptions;

  /**
   * Fixed addresses, one for each subnet: the allocation ids of Elastic IPs, or for an internal load balancer private IPv4 addresses.
   *
   * @default - AWS chooses them
   */
  readonly addresses?: string[];

  /**
   * The certificates that clients must show. One entry may have no port, and covers the ports that have none of their own.
   *
   * @default - clients show none
   */
  readonly clientValidation?: GatewayClientValidation[];

  /**
   * A Secret of the type `kubernetes.io/tls` that the proxies show to backends which ask for a certificate.
   *
   * @default - none
   */
  readonly backendCertificateSecretName?: string;

  /**
   * Namespaces whose ListenerSets may add listeners, or `['*']` for all. Those of its `GatewayListenerSet`s always may.
   *
   * @default - no others
   */
  readonly listenerSetNamespaces?: string[];
}
