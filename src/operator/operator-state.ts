import { IConstruct } from 'constructs';
import type { IComponentOperator } from './operator-interface';
import type { OperatorTenant } from './tenant';
import { clusterState } from '../cluster/handle';
import { COMPONENT_API_VERSION } from '../contract/component';
import { SweepProperties } from '../contract/kubernetes-resources';
import { fail } from '../private/diagnostics';

/** The operator, if this app deploys it. */
export interface DeployedOperator {
  /** The CRDs, the RBAC and the pods. */
  readonly controller: IConstruct;
  /** The right to impersonate accounts of `allowedUsers`. It comes after the tenants and before the Components. */
  readonly allowedAccounts?: IConstruct;
  readonly waitForReady: boolean;
  readonly hasAllowedHosts: boolean;
}

/** What an app knows of a cluster's operator. The operator and its imports share it, as a part of the cluster's state. */
export class OperatorState {
  public static of(user: IConstruct, operator: Pick<IComponentOperator, 'cluster'> | undefined): OperatorState {
    if (!operator) {
      fail(user, 'operator is missing. Give a ComponentOperator, or import one with ComponentOperator.fromComponentOperatorAttributes().');
    }
    return clusterState(user, operator.cluster).operator ??= new OperatorState();
  }

  public deployed?: DeployedOperator;
  /** By namespace. */
  public readonly tenants = new Map<string, OperatorTenant>();
  /** The values of `--allow-source-host` that the app's Components need. */
  public readonly sourceHosts = new Set<string>();
}

/** Has a set's removal first delete every object of one of the operator's kinds, whoever made it. */
export function sweepOf(kind: 'Component' | 'Blueprint', namespace?: string): SweepProperties {
  return { ApiVersion: COMPONENT_API_VERSION, Kind: kind, Namespace: namespace };
}
