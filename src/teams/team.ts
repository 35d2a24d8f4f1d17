import { RemovalPolicy, Token } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { ROUTE_WRITE_VERBS, guardManifests, namespaceOf, routeRules } from './private/manifests';
import { TeamLevel, TeamMember, TeamProps, TeamWorkloadIdentity } from './team-props';
import { AccessEntryGrant } from '../access/grant';
import { AccessPolicy } from '../access/policy';
import { KubernetesResources } from '../manifests/kubernetes-resources';
import { AdoptionPolicy } from '../manifests/policies';
import { checkCount, checkNamespace } from '../manifests/workload';
import { OperatorTenant } from '../operator/tenant';
import { fail } from '../private/diagnostics';
import { WorkloadIdentity } from '../workloads/workload-identity';

/**
 * A team: its members, its namespaces with their guards, and its share of the operator and the gateway.
 *
 * It only composes this library's other constructs.
 */
export class Team extends Construct {
  /** The team's namespaces. */
  public readonly namespaces: string[];

  private readonly identities = new Map<string, WorkloadIdentity>();
  private memberCount = 0;

  constructor(scope: Construct, id: string, private readonly props: TeamProps) {
    super(scope, id);
    this.check();
    this.namespaces = [...props.namespaces];
    this.namespaces.forEach((namespace) => this.addNamespace(namespace));
    props.members?.forEach((member) => this.addMember(member));
    props.workloadIdentities?.forEach((identity) => this.addWorkloadIdentity(identity));
    this.addListeners();
  }

  /** Adds a member. */
  public addMember(member: TeamMember): AccessEntryGrant {
    const { level = TeamLevel.EDIT, ...options } = member;
    if (!Object.values(TeamLevel).includes(level)) {
      fail(this, `a member's level is ${JSON.stringify(level)}. Give TeamLevel.VIEW, EDIT or ADMIN.`);
    }
    const { namespaces } = this;
    const routes = routeRules(level === TeamLevel.VIEW ? [] : ROUTE_WRITE_VERBS);
    const policies = [
      AccessPolicy.custom({ clusterRole: level, namespaces }),
      ...this.props.gateway ? [AccessPolicy.custom({ rules: routes, namespaces })] : [],
    ];
    // A grant's id is in no logical id, so members may be reordered.
    return new AccessEntryGrant(this, `Member${++this.memberCount}`, { ...options, cluster: this.props.cluster, policies });
  }

  /** Adds a service account with an IAM role. */
  public addWorkloadIdentity(options: TeamWorkloadIdentity): WorkloadIdentity {
    const { namespace = this.namespaces[0], serviceAccountName } = options;
    const key = `${namespace}:${serviceAccountName}`;
    if (!this.namespaces.includes(namespace)) {
      fail(this, `the workload identity ${key} is not in one of the team's namespaces. Give one of ${this.namespaces.join(', ')}.`);
    }
    if (this.identities.has(key)) {
      fail(this, `the workload identity ${key} is there twice. Keep one.`);
    }
    const identity = new WorkloadIdentity(this, `Identity-${key}`, { ...options, cluster: this.props.cluster, namespace, createServiceAccount: true });
    this.identities.set(key, identity);
    return identity;
  }

  /** One of the team's workload identities, to grant things to. Without a namespace, it is in the first. */
  public workloadIdentity(serviceAccountName: string, namespace?: string): WorkloadIdentity {
    const key = `${namespace ?? this.namespaces[0]}:${serviceAccountName}`;
    return this.identities.get(key) ?? fail(this, `the team has no workload identity ${key}. Add it to workloadIdentities.`);
  }

  /** Each namespace is a set of its own, so that one that leaves the team is kept together with its guards. */
  private addNamespace(namespace: string): void {
    const { cluster, operator, removalPolicy = RemovalPolicy.RETAIN } = this.props;
    const objects = new KubernetesResources(this, `Namespace-${namespace}`, {
      cluster,
      removalPolicy,
      adoptionPolicy: AdoptionPolicy.IF_UNOWNED,
      manifests: [namespaceOf(namespace, this.props, removalPolicy === RemovalPolicy.DESTROY), ...guardManifests(namespace, this.props)],
    });
    if (operator) {
      new OperatorTenant(this, `Tenant-${namespace}`, { operator, namespace, createNamespace: false }).node.addDependency(objects);
    }
  }

  private addListeners(): void {
    const { gateway, hostnames = [], certificateSecretName } = this.props;
    for (const hostname of hostnames) {
      const name = `team-${hostname.replace('*', 'wildcard')}`;
      gateway!.addListener({ name, hostname, certificateSecretName, routeNamespaces: this.namespaces });
    }
  }

  private check(): void {
    const { namespaces, operator, gateway, hostnames = [], quota, allowIngressFrom = [] } = this.props;
    if (!Array.isArray(namespaces) || namespaces.length === 0 || new Set(namespaces).size < namespaces.length) {
      fail(this, `namespaces is ${JSON.stringify(namespaces)}. Give at least one name, and each once.`);
    }
    for (const name of [...namespaces, ...hostnames].filter((each) => Token.isUnresolved(each))) {
      fail(this, `${name} is a token. A team's namespaces and hostnames must be known at synth.`);
    }
    namespaces.forEach((name) => checkNamespace(this, 'one of namespaces', name));
    allowIngressFrom.forEach((name) => checkNamespace(this, 'one of allowIngressFrom', name));
    checkCount(this, 'quota.pods', quota?.pods, 0);
    if (quota?.cpu !== undefined && !Token.isUnresolved(quota.cpu) && !(quota.cpu >= 0)) {
      fail(this, `quota.cpu is ${quota.cpu}. Give a number of cores, such as 8 or 0.5.`);
    }
    const system = namespaces.find((name) => name.startsWith('kube-') || [operator?.namespace, gateway?.namespace].includes(name));
    if (system) {
      fail(this, `whoever runs pods in '${system}' can act for the whole cluster, or for every team. Give the team a namespace of its own.`);
    }
    if (operator && operator.defaultServiceAccount === undefined) {
      fail(this, "the operator has no defaultServiceAccount, so it would apply the team's Components as a cluster admin. Give it one.");
    }
    if ((gateway === undefined) !== (hostnames.length === 0)) {
      fail(this, 'gateway and hostnames go together. Give both, or neither.');
    }
    if (gateway && typeof gateway.addListener !== 'function') {
      fail(this, "gateway is not a GatewayInstance of this app, so it cannot get listeners. Give an XdsGateway's defaultGateway.");
    }
  }
}
