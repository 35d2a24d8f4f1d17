import type { Gateway, GatewayClass } from './api/gateway';

/** A port that the Gateway's Service exposes, and where Envoy listens for it. */
export interface GatewayPort {
  readonly port: number;
  readonly containerPort: number;
}

/** A Gateway of one of our classes, as the deployer and the gate need it. */
export interface ManagedGateway {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  /** Whether it should have proxies. */
  readonly accepted: boolean;
  readonly ports: readonly GatewayPort[];
  /** From `spec.infrastructure`. */
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly object: Gateway;
  readonly gatewayClass: GatewayClass;
}

export interface GatewayAddress {
  readonly type: 'IPAddress' | 'Hostname';
  readonly value: string;
}

export interface DeploymentProblem {
  /** `InvalidParameters` goes on the Accepted condition, the others on Programmed. */
  readonly reason: 'InvalidParameters' | 'NoResources' | 'AddressNotUsable' | 'Invalid';
  readonly message: string;
}

/** What the deployer knows about a Gateway's proxies. */
export interface DeploymentReport {
  readonly addresses: readonly GatewayAddress[];
  readonly problem?: DeploymentProblem;
}
