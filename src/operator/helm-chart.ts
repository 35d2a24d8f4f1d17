import { Duration, Token } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { OperatorComponent } from './component';
import { ComponentSource, HelmSourceOptions } from './component-source';
import type { IComponentOperator } from './operator-interface';
import { OperatorState } from './operator-state';
import { MAX_RELEASE_NAME } from './private/component-manifests';
import { OperatorTenant } from './tenant';
import { checkName, checkNamespace } from '../manifests/workload';
import { fail } from '../private/diagnostics';

const PLATFORM_NAMESPACE = 'eks-access-platform';

/** Options of `ComponentOperator.addHelmChart`. */
export interface HelmChartOptions extends HelmSourceOptions {
  /** The Helm repository, whose URL begins with `https://` or `oci://`. */
  readonly repository: string;

  /** The release's namespace. It is created if it is missing, and never deleted. */
  readonly namespace: string;

  /**
   * The release's name.
   *
   * @default - the chart's name
   */
  readonly releaseName?: string;

  /**
   * The chart's values. They may hold tokens.
   *
   * @default - none
   */
  readonly values?: Record<string, any>;

  /**
   * The tenant that holds the Component and any Secret that it names, and whose rights install the chart.
   *
   * @default - a cluster-wide tenant in the namespace eks-access-platform, which is created on first use
   */
  readonly tenant?: OperatorTenant;

  /**
   * Any other fields of the Component's spec, such as `crds` and `rollback`.
   *
   * @default - none
   */
  readonly spec?: Record<string, any>;

  /**
   * Whether the deployment waits until the chart is ready, and fails if it does not become so.
   *
   * @default - the operator's `waitForReady`
   */
  readonly waitForReady?: boolean;

  /**
   * The time limit for installing, and for uninstalling. From 30 seconds to 15 minutes.
   *
   * @default Duration.minutes(15)
   */
  readonly timeout?: Duration;
}

/** Properties of `OperatorHelmChart`. */
export interface OperatorHelmChartProps extends HelmChartOptions {
  /** The operator that installs the chart. */
  readonly operator: IComponentOperator;
}

/** A cluster add-on from a Helm repository. It is installed after the operator and the nodes, and uninstalled before them. */
export class OperatorHelmChart extends Construct {
  /** The Component, which is named `NAMESPACE-RELEASE`. */
  public readonly component: OperatorComponent;

  /** The release's name. */
  public readonly releaseName: string;

  constructor(scope: Construct, id: string, props: OperatorHelmChartProps) {
    super(scope, id);
    const state = OperatorState.of(this, props.operator);
    const { operator, repository, chart, namespace, values, spec = {}, waitForReady, timeout } = props;
    if (!repository || !chart || !namespace) {
      fail(this, 'a chart needs repository, chart and namespace. Give all three.');
    }
    this.releaseName = props.releaseName ?? (Token.isUnresolved(chart) ? chart : chart.replace(/.*\//, ''));
    checkNamespace(this, 'namespace', namespace);
    checkName(this, 'releaseName', this.releaseName, MAX_RELEASE_NAME);
    if ('name' in spec || 'namespace' in spec) {
      fail(this, 'spec.name and spec.namespace are set by releaseName and namespace. Remove them from spec.');
    }
    const tenant = props.tenant ?? state.tenants.get(PLATFORM_NAMESPACE) ?? operator.addTenant('HelmCharts', {
      namespace: PLATFORM_NAMESPACE,
      serviceAccountName: operator.defaultServiceAccount ?? 'deployer',
      clusterWide: true,
    });
    this.component = new OperatorComponent(this, 'Default', {
      operator,
      namespace: tenant.namespace,
      name: `${namespace}-${this.releaseName}`,
      serviceAccountName: tenant.serviceAccountName,
      source: ComponentSource.fromHelmRepository(repository, props),
      values,
      spec: { ...spec, namespace, name: this.releaseName },
      waitForReady,
      timeout,
    });
  }
}
