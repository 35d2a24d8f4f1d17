import type { Gateway } from './api/gateway';
import type { LoadBalancer, RequestedAddress } from '../../contract/load-balancer';

/** A port that the Gateway's Service exposes, and where Envoy listens for it. */
export interface GatewayPort {
  readonly port: number;
  readonly containerPort: number;
  readonly protocol: 'TCP' | 'UDP';
}

/** A Gateway of one of our classes, as the deployer and the gate need it. */
export interface ManagedGateway {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  /** Whether its proxies should be brought to what it says. If not, any that run are left as they are. */
  readonly accepted: boolean;
  readonly ports: readonly GatewayPort[];
  /** From `spec.infrastructure`. */
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly object: Gateway;
  /** It holds the parameters too. */
  readonly loadBalancer: LoadBalancer;
  /** The fixed addresses to ask for. */
  readonly addresses: readonly RequestedAddress[];
}

export interface GatewayAddress {
  readonly type: 'IPAddress' | 'Hostname';
  readonly value: string;
}

export interface DeploymentProblem {
  /** A reason of the Programmed condition. */
  readonly reason: 'NoResources' | 'Invalid';
  readonly message: string;
}

/** What the deployer knows about a Gateway's proxies. */
export interface DeploymentReport {
  readonly addresses: readonly GatewayAddress[];
  readonly problem?: DeploymentProblem;
}
