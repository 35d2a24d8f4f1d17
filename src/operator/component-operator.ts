import { Token } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { ComponentOperatorProps, ComponentOptions, TenantOptions } from './component-operator-props';
import { declareComponent } from './private/component-manifests';
import { flags, operatorFlags } from './private/operator-flags';
import { Subject, accountImpersonation, confinedRights, operatorWorkload, tenantManifests, unconfinedRights } from './private/operator-manifests';
import { clusterState } from '../cluster/handle';
import { COMPONENT_API_VERSION } from '../contract/component';
import { componentCrds } from '../contract/component-crds';
import { SweepProperties } from '../contract/kubernetes-resources';
import { OPERATOR_NAME } from '../contract/operator';
import { ManifestSet } from '../manifests/manifest-set';
import { podSettings } from '../manifests/pod-settings';
import { programImage } from '../manifests/program-image';
import { RESTRICTED_NAMESPACE_LABELS, checkCount, checkName, checkNamespace, namespaceManifest } from '../manifests/workload';
import { fail, warn } from '../private/diagnostics';

const LEAST_MEMORY_MIB = 256;

/**
 * An operator that keeps Helm charts and Kustomize folders applied, each with the rights of its own tenant.
 *
 * When it is removed, every Component is deleted first, with its objects, whether this app declared it or not.
 */
export class ComponentOperator extends Construct {
  /** The namespace that the operator runs in. */
  public readonly namespace: string;

  private readonly props: ComponentOperatorProps;
  private readonly account: Subject;
  private readonly controller: ManifestSet;
  private readonly allowedAccounts?: ManifestSet;
  private readonly tenants = new Map<string, ManifestSet>();
  private readonly sourceHosts = new Set<string>();

  constructor(scope: Construct, id: string, props: ComponentOperatorProps) {
    super(scope, id);
    const { cluster, replicas = 2, waitForReady = true } = props;
    const other = clusterState(this, cluster).claim('operator', this);
    if (other) {
      fail(this, `${other.node.path} runs in ${cluster.node.path} already, and serves every Component there. Add tenants to that one.`);
    }
    checkNamespace(this, 'namespace', props.namespace);
    checkCount(this, 'replicas', replicas);
    const memoryMiB = props.memoryLimit ? Math.ceil(props.memoryLimit.toBytes() / 2 ** 20) : 1536;
    if (memoryMiB < LEAST_MEMORY_MIB) {
      fail(this, `memoryLimit is ${memoryMiB} MiB. Give at least ${LEAST_MEMORY_MIB}.`);
    }
    const args = operatorFlags(this, props);
    const pods = podSettings(this, 'pods', props.pods);
    this.props = { ...props };
    this.namespace = props.namespace ?? OPERATOR_NAME;
    this.account = { namespace: this.namespace, name: OPERATOR_NAME };

    const confined = props.defaultServiceAccount !== undefined;
    const [users, groups] = [props.allowedUsers, props.allowedGroups].map((allowed = []) => [...new Set(allowed.map(({ name }) => name))]);
    this.controller = new ManifestSet(this, 'Controller', {
      cluster,
      mode: waitForReady ? 'Ready' : 'Applied',
      sweeps: [sweepOf('Component'), sweepOf('Blueprint')],
    });
    this.controller.add(
      // Another namespace may hold other pods, so its level is not ours to set.
      ...this.namespace === OPERATOR_NAME ? [namespaceManifest(this.namespace, RESTRICTED_NAMESPACE_LABELS)] : [],
      ...componentCrds(),
      ...confined ? confinedRights(this.account, users, groups) : unconfinedRights(this.account),
    );
    this.controller.addLazily(() => operatorWorkload({
      ...programImage(this, 'operator', this.props, { ...pods, namespace: this.namespace }),
      namespace: this.namespace,
      args: [...args, ...flags({ 'allow-source-host': [...this.sourceHosts] })],
      replicas,
      memoryMiB,
      pods,
    }));

    const accounts = users.flatMap((user): Subject[] => {
      const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user) ?? [];
      return name ? [{ namespace, name }] : [];
    });
    if (confined && accounts.length > 0) {
      // Apart from the controller, because it must follow the tenants whose namespaces it uses.
      const sweeps = props.allowedUsers!.filter(({ name }) => name.startsWith('system:serviceaccount:')).map(({ namespace, name }) =>
        ({ ...sweepOf('Component', namespace === '*' ? undefined : namespace), Field: 'spec.impersonation.user', Value: name }));
      this.allowedAccounts = new ManifestSet(this, 'AllowedAccounts', { cluster, sweeps });
      this.allowedAccounts.add(...accountImpersonation(this.account, accounts));
      this.allowedAccounts.node.addDependency(this.controller);
    }
  }

  /**
   * Declares a namespace, a service account with a role there, and the operator's right to act as that namespace's accounts.
   *
   * Removing a tenant deletes its Components, then its namespace. The result is for `node.addDependency`.
   */
  public addTenant(id: string, options: TenantOptions): Construct {
    const { cluster, defaultServiceAccount } = this.props;
    const { namespace, serviceAccountName = defaultServiceAccount, clusterRole = 'admin', createNamespace = true, namespaceLabels } = options;
    const tenant = new ManifestSet(this, `Tenant${id}`, { cluster, sweeps: [sweepOf('Component', namespace)] });
    checkNamespace(tenant, 'namespace', namespace);
    checkName(tenant, 'serviceAccountName', serviceAccountName);
    if (serviceAccountName === undefined) {
      fail(tenant, 'the tenant has no service account. Give serviceAccountName, or give the operator a defaultServiceAccount.');
    }
    if (clusterRole === '') {
      fail(tenant, "clusterRole is empty. Give the name of a ClusterRole, such as 'edit'.");
    }
    if (namespaceLabels && !createNamespace) {
      fail(tenant, 'namespaceLabels cannot be set when createNamespace is false. Put the labels where the namespace is declared.');
    }
    if (this.tenants.has(namespace)) {
      fail(tenant, `${this.tenants.get(namespace)!.node.path} has the namespace '${namespace}' already. Give each tenant its own.`);
    }
    if (namespace === this.namespace || namespace === 'kube-system') {
      fail(tenant, `a tenant in '${namespace}' could act as its service accounts, whose rights reach the whole cluster. Give another namespace.`);
    }
    if (defaultServiceAccount === undefined) {
      warn(tenant, 'unconfinedTenant', 'The operator has no defaultServiceAccount, so a Component that names no account is applied as a cluster '
        + 'admin. Give it one to confine its tenants.');
    }
    const operator = defaultServiceAccount === undefined ? undefined : this.account;
    tenant.add(
      ...createNamespace ? [namespaceManifest(namespace, namespaceLabels)] : [],
      ...tenantManifests({ namespace, name: serviceAccountName }, clusterRole, operator),
    );
    tenant.node.addDependency(this.controller);
    this.allowedAccounts?.node.addDependency(tenant);
    this.tenants.set(namespace, tenant);
    return tenant;
  }

  /** Declares a Component. The result is for `node.addDependency`. */
  public addComponent(id: string, options: ComponentOptions): Construct {
    const { cluster, defaultServiceAccount, allowedSourceHosts = [] } = this.props;
    const { namespace, timeout, waitForReady = this.props.waitForReady ?? true } = options;
    const component = new ManifestSet(this, `Component${id}`, { cluster, mode: waitForReady ? 'Ready' : 'Applied', timeout });
    const { manifests, host } = declareComponent(component, options);
    if (host !== undefined) {
      this.sourceHosts.add(host);
    } else if ('url' in options.source._location && allowedSourceHosts.length === 0) {
      fail(component, 'the whole URL of the source is a token, so its host cannot be allowed. Give the operator allowedSourceHosts.');
    }
    component.add(...manifests);
    component.node.addDependency(this.controller, ...this.allowedAccounts ? [this.allowedAccounts] : []);
    // At synth, because a tenant may be declared after its Components.
    component.addLazily(() => {
      const tenant = this.tenants.get(namespace);
      if (tenant) {
        component.node.addDependency(tenant);
      } else if (defaultServiceAccount !== undefined && !Token.isUnresolved(namespace)) {
        warn(component, 'componentWithoutTenant', `No tenant has the namespace '${namespace}', so the operator may not act there. Call addTenant.`);
      }
      return [];
    });
    return component;
  }
}

function sweepOf(kind: string, namespace?: string): SweepProperties {
  return { ApiVersion: COMPONENT_API_VERSION, Kind: kind, Namespace: namespace };
}
