import { ICertificate } from 'aws-cdk-lib/aws-certificatemanager';
import { ISubnet } from 'aws-cdk-lib/aws-ec2';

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
   * Whether proxies see the client's address as the connection's own. Nodes then pass traffic to their own pods alone.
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

  /**
   * Whether the load balancer names the client in a PROXY protocol header. Both sides are set, and whoever dials a proxy must send one.
   *
   * @default false
   */
  readonly proxyProtocol?: boolean;

  /**
   * How many proxies that add to `X-Forwarded-For`, such as CloudFront, stand before the Gateway. Only they must be able to reach it.
   *
   * @default 0
   */
  readonly trustedHops?: number;

  /**
   * Certificates with which the load balancer ends TLS. Its ports for TLS need listeners for plain HTTP or TCP.
   *
   * @default - TLS passes through to the proxies
   */
  readonly certificates?: ICertificate[];

  /**
   * The ports on which the load balancer uses `certificates`.
   *
   * @default [443]
   */
  readonly tlsPorts?: number[];

  /**
   * The load balancer's subnets, one in each zone.
   *
   * @default - those that have the tag for its exposure
   */
  readonly subnets?: ISubnet[];

  /**
   * Whether the load balancer has IPv6 addresses too.
   *
   * @default - in an IPv6 cluster
   */
  readonly dualStack?: boolean;

  /**
   * Whether to label the Gateway's namespace so that a pod there is ready only once its load balancer uses it.
   *
   * @default - if the targets are pods
   */
  readonly readinessGates?: boolean;
}
