import { Construct } from 'constructs';
import { OperatorComponent } from './component';
import { ComponentOperatorProps, ComponentOptions, TenantOptions } from './component-operator-props';
import { HelmChartOptions, OperatorHelmChart } from './helm-chart';
import { ComponentOperatorAttributes, IComponentOperator } from './operator-interface';
import { OperatorState, sweepOf } from './operator-state';
import { flags, operatorFlags } from './private/operator-flags';
import { Subject, accountImpersonation, confinedRights, operatorWorkload, unconfinedRights } from './private/operator-manifests';
import { clusterState } from '../cluster/handle';
import { componentCrds } from '../contract/component-crds';
import { DEFAULT_MEMORY_MIB, MIN_MEMORY_MIB, OPERATOR_NAME } from '../contract/operator';
import { ManifestSet } from '../manifests/manifest-set';
import { podSettings } from '../manifests/pod-settings';
import { programImage } from '../manifests/program-image';
import { RESTRICTED_NAMESPACE_LABELS, checkCount, checkName, checkNamespace, namespaceManifest } from '../manifests/workload';
import { fail } from '../private/diagnostics';
import { metricsPolicy } from './private/metrics-policy';
import { OperatorTenant } from './tenant';
import { IAccessManagedCluster } from '../cluster/cluster-base';

/**
 * An operator that keeps Helm charts and Kustomize folders applied, each with the rights of its own tenant.
 *
 * When it is removed, every Component is deleted first, with its objects, whether this app declared it or not.
 */
export class ComponentOperator extends Construct implements IComponentOperator {
  /** An operator that another app deploys, for adding tenants and Components. That app must allow the hosts of their sources. */
  public static fromComponentOperatorAttributes(scope: Construct, id: string, attrs: ComponentOperatorAttributes): IComponentOperator {
    return new ImportedOperator(scope, id, attrs);
  }

  /** The cluster that the operator runs in. */
  public readonly cluster: IAccessManagedCluster;

  /** The namespace that the operator runs in. */
  public readonly namespace: string;

  /** The service account that the operator acts as in each tenant's namespace. Without one, it is a cluster admin. */
  public readonly defaultServiceAccount?: string;

  constructor(scope: Construct, id: string, props: ComponentOperatorProps) {
    super(scope, id);
    const { cluster, replicas = 2, waitForReady = true } = props;
    const other = clusterState(this, cluster).claim('operator', this);
    if (other) {
      fail(this, `${other.node.path} runs in ${cluster.node.path} already, and serves every Component there. Add tenants to that one.`);
    }
    checkNamespace(this, 'namespace', props.namespace);
    checkCount(this, 'replicas', replicas);
    const memoryMiB = props.memoryLimit ? Math.ceil(props.memoryLimit.toBytes() / 2 ** 20) : DEFAULT_MEMORY_MIB;
    if (memoryMiB < MIN_MEMORY_MIB) {
      fail(this, `memoryLimit is ${memoryMiB} MiB. Give at least ${MIN_MEMORY_MIB}, for the operator and two renderers.`);
    }
    const args = operatorFlags(this, props);
    const pods = podSettings(this, 'pods', props.pods);
    const state = OperatorState.of(this, props);
    const imageProps = { ...props };
    this.cluster = cluster;
    this.defaultServiceAccount = props.defaultServiceAccount;
    this.namespace = props.namespace ?? OPERATOR_NAME;
    const account = { namespace: this.namespace, name: OPERATOR_NAME };

    const confined = props.defaultServiceAccount !== undefined;
    const [users, groups] = [props.allowedUsers, props.allowedGroups].map((allowed = []) => [...new Set(allowed.map(({ name }) => name))]);
    const controller = new ManifestSet(this, 'Controller', {
      cluster,
      mode: waitForReady ? 'Ready' : 'Applied',
      sweeps: [sweepOf('Component'), sweepOf('Blueprint')],
    });
    controller.add(
      // Another namespace may hold other pods, so its level is not ours to set.
      ...this.namespace === OPERATOR_NAME ? [namespaceManifest(this.namespace, RESTRICTED_NAMESPACE_LABELS)] : [],
      ...componentCrds(),
      ...confined ? confinedRights(account, users, groups) : unconfinedRights(account),
    );
    controller.addLazily(() => operatorWorkload({
      ...programImage(this, 'operator', imageProps, { ...pods, namespace: this.namespace }),
      namespace: this.namespace,
      args: [...args, ...flags({ 'allow-source-host': [...state.sourceHosts] })],
      replicas,
      memoryMiB,
      pods,
    }));
    const policy = metricsPolicy(this, this.namespace, props.metricsReaders);
    controller.addLazily(() => policy([...state.tenants.values()].filter((tenant) => !tenant.clusterWide).map((tenant) => tenant.namespace)));

    const accounts = users.flatMap((user): Subject[] => {
      const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user) ?? [];
      return name ? [{ namespace, name }] : [];
    });
    let allowedAccounts: ManifestSet | undefined;
    if (confined && accounts.length > 0) {
      // Apart from the controller, because it must follow the tenants whose namespaces it uses.
      const sweeps = props.allowedUsers!.filter(({ name }) => name.startsWith('system:serviceaccount:')).map(({ namespace, name }) =>
        ({ ...sweepOf('Component', namespace === '*' ? undefined : namespace), Field: 'spec.impersonation.user', Value: name }));
      allowedAccounts = new ManifestSet(this, 'AllowedAccounts', { cluster, sweeps });
      allowedAccounts.add(...accountImpersonation(account, accounts));
      allowedAccounts.node.addDependency(controller);
    }
    state.deployed = { controller, allowedAccounts, waitForReady, hasAllowedHosts: Boolean(props.allowedSourceHosts?.length) };
  }

  /** Declares a tenant: a namespace, a service account with a role there, and the operator's right to act as its accounts. */
  public addTenant(id: string, options: TenantOptions): OperatorTenant {
    return new OperatorTenant(this, `Tenant${id}`, { ...options, operator: this });
  }

  /** Declares a Component. */
  public addComponent(id: string, options: ComponentOptions): OperatorComponent {
    return new OperatorComponent(this, `Component${id}`, { ...options, operator: this });
  }

  /** Installs a cluster add-on from a Helm repository, with cluster-wide rights that no other tenant gets. */
  public addHelmChart(id: string, options: HelmChartOptions): OperatorHelmChart {
    return new OperatorHelmChart(this, `Chart${id}`, { ...options, operator: this });
  }
}

class ImportedOperator extends Construct implements IComponentOperator {
  public readonly cluster: IAccessManagedCluster;
  public readonly namespace: string;
  public readonly defaultServiceAccount?: string;

  constructor(scope: Construct, id: string, attrs: ComponentOperatorAttributes) {
    super(scope, id);
    OperatorState.of(this, attrs);
    checkNamespace(this, 'namespace', attrs.namespace);
    checkName(this, 'defaultServiceAccount', attrs.defaultServiceAccount);
    this.cluster = attrs.cluster;
    this.namespace = attrs.namespace ?? OPERATOR_NAME;
    this.defaultServiceAccount = attrs.defaultServiceAccount;
  }

  public addTenant(id: string, options: TenantOptions): OperatorTenant {
    return new OperatorTenant(this, `Tenant${id}`, { ...options, operator: this });
  }

  public addComponent(id: string, options: ComponentOptions): OperatorComponent {
    return new OperatorComponent(this, `Component${id}`, { ...options, operator: this });
  }

  public addHelmChart(id: string, options: HelmChartOptions): OperatorHelmChart {
    return new OperatorHelmChart(this, `Chart${id}`, { ...options, operator: this });
  }
}
