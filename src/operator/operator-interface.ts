import { IConstruct } from 'constructs';
import type { OperatorComponent } from './component';
import { ComponentOptions, TenantOptions } from './component-operator-props';
import type { HelmChartOptions, OperatorHelmChart } from './helm-chart';
import type { OperatorTenant } from './tenant';
import type { IAccessManagedCluster } from '../cluster/cluster-base';

/** A component operator, which this app or another deploys. */
export interface IComponentOperator extends IConstruct {
  /** The cluster that the operator runs in. */
  readonly cluster: IAccessManagedCluster;

  /** The namespace that the operator runs in. */
  readonly namespace: string;

  /** The service account that the operator acts as in each tenant's namespace. Without one, it is a cluster admin. */
  readonly defaultServiceAccount?: string;

  /** Declares a tenant. */
  addTenant(id: string, options: TenantOptions): OperatorTenant;

  /** Declares a Component. */
  addComponent(id: string, options: ComponentOptions): OperatorComponent;

  /** Installs a cluster add-on from a Helm repository. */
  addHelmChart(id: string, options: HelmChartOptions): OperatorHelmChart;
}

/** An operator that another app deploys. */
export interface ComponentOperatorAttributes {
  /** The cluster that it runs in. */
  readonly cluster: IAccessManagedCluster;

  /**
   * Its `defaultServiceAccount`.
   *
   * @default - none: it is a cluster admin
   */
  readonly defaultServiceAccount?: string;

  /**
   * Its `namespace`.
   *
   * @default 'eks-access-operator'
   */
  readonly namespace?: string;
}
