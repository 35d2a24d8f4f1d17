import { Construct } from 'constructs';
import { TenantOptions } from './component-operator-props';
import type { IComponentOperator } from './operator-interface';
import { OperatorState, sweepOf } from './operator-state';
import { tenantManifests } from './private/operator-manifests';
import { clusterState } from '../cluster/handle';
import { CONTROL_PLANE_NAME } from '../contract/gateway';
import { OPERATOR_NAME } from '../contract/operator';
import { ManifestSet } from '../manifests/manifest-set';
import { checkName, checkNamespace, namespaceManifest } from '../manifests/workload';
import { fail, warn } from '../private/diagnostics';

/** Properties of `OperatorTenant`. */
export interface OperatorTenantProps extends TenantOptions {
  /** The operator that serves the tenant. */
  readonly operator: IComponentOperator;
}

/**
 * A namespace, a service account with a role there, and the operator's right to act as that namespace's accounts.
 *
 * Removing a tenant deletes its Components, then its namespace.
 */
export class OperatorTenant extends Construct {
  /** The tenant's namespace. */
  public readonly namespace: string;

  /** The service account that has the tenant's rights. */
  public readonly serviceAccountName: string;

  /** Whether the account has its role in the whole cluster. */
  public readonly clusterWide: boolean;

  constructor(scope: Construct, id: string, props: OperatorTenantProps) {
    super(scope, id);
    const state = OperatorState.of(this, props.operator);
    const { operator, namespace, clusterWide = false, createNamespace = true, namespaceLabels } = props;
    const { clusterRole = clusterWide ? 'cluster-admin' : 'admin' } = props;
    this.clusterWide = clusterWide;
    const confined = operator.defaultServiceAccount !== undefined;
    this.namespace = namespace ?? fail(this, "namespace is missing. Give the tenant's namespace.");
    this.serviceAccountName = props.serviceAccountName ?? operator.defaultServiceAccount
      ?? fail(this, 'the tenant has no service account. Give serviceAccountName, or give the operator a defaultServiceAccount.');
    checkNamespace(this, 'namespace', namespace);
    checkName(this, 'serviceAccountName', this.serviceAccountName);
    if (clusterRole === '') {
      fail(this, "clusterRole is empty. Give the name of a ClusterRole, such as 'edit'.");
    }
    if (namespaceLabels && !createNamespace) {
      fail(this, 'namespaceLabels cannot be set when createNamespace is false. Put the labels where the namespace is declared.');
    }
    if (state.tenants.has(namespace)) {
      fail(this, `${state.tenants.get(namespace)!.node.path} has the namespace '${namespace}' already. Give each tenant its own.`);
    }
    const isAdmin = clusterWide && clusterRole === 'cluster-admin';
    const refuseNamespace = (privileged: (string | undefined)[]): void => {
      if (privileged.includes(namespace)) {
        fail(this, `a tenant in '${namespace}' could act as its service accounts, whose rights reach the whole cluster. Give another namespace.`);
      }
    };
    refuseNamespace([operator.namespace, CONTROL_PLANE_NAME, isAdmin ? undefined : 'kube-system']);
    if (!confined && !isAdmin) {
      warn(this, 'unconfinedTenant', 'The operator has no defaultServiceAccount, so a Component that names no account is applied as a cluster '
        + 'admin. Give it one to confine its tenants.');
    }
    state.tenants.set(namespace, this);

    const set = new ManifestSet(this, 'Default', { cluster: operator.cluster, sweeps: [sweepOf('Component', namespace)] });
    if (createNamespace) {
      set.add(namespaceManifest(namespace, namespaceLabels));
    }
    const operatorAccount = confined ? { namespace: operator.namespace, name: OPERATOR_NAME } : undefined;
    set.add(...tenantManifests({ namespace, name: this.serviceAccountName }, clusterRole, clusterWide, operatorAccount));
    // At synth, because the gateway may be declared later, and the operator after an import of it.
    set.addLazily(() => {
      refuseNamespace([(clusterState(this, operator.cluster).holderOf('gateway') as { namespace?: string } | undefined)?.namespace]);
      if (state.deployed) {
        this.node.addDependency(state.deployed.controller);
        state.deployed.allowedAccounts?.node.addDependency(this);
      }
      return [];
    });
  }
}
