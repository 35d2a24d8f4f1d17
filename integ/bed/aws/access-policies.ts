import { matches } from './policies';
import { NotModelled } from './service';
import { eventually } from '../eventually';
import { KubeClient } from '../kube-client';

export const POLICY_PREFIX = 'arn:aws:eks::aws:cluster-access-policy/';

const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];
const WRITE = ['create', 'update', 'patch', 'delete', 'deletecollection'];
const rule = (apiGroup: string, resources: string, verbs: string[]): object => ({ apiGroups: [apiGroup], resources: resources.split(' '), verbs });
/** Row by row, as in the user guide's "Review access policy permissions". */
const VIEW = [
  rule('apps', 'controllerrevisions daemonsets daemonsets/status deployments deployments/scale deployments/status replicasets replicasets/scale '
    + 'replicasets/status statefulsets statefulsets/scale statefulsets/status', READ),
  rule('autoscaling', 'horizontalpodautoscalers horizontalpodautoscalers/status', READ),
  rule('batch', 'cronjobs cronjobs/status jobs jobs/status', READ),
  rule('discovery.k8s.io', 'endpointslices', READ),
  rule('extensions', 'daemonsets daemonsets/status deployments deployments/scale deployments/status ingresses ingresses/status networkpolicies '
    + 'replicasets replicasets/scale replicasets/status replicationcontrollers/scale', READ),
  rule('networking.k8s.io', 'ingresses ingresses/status networkpolicies', READ),
  rule('policy', 'poddisruptionbudgets poddisruptionbudgets/status', READ),
  rule('', 'configmaps endpoints persistentvolumeclaims persistentvolumeclaims/status pods replicationcontrollers replicationcontrollers/scale '
    + 'serviceaccounts services services/status', READ),
  rule('', 'bindings events limitranges namespaces/status pods/log pods/status replicationcontrollers/status resourcequotas '
    + 'resourcequotas/status', READ),
  rule('', 'namespaces', READ),
];
const EDIT = [
  ...VIEW,
  rule('apps', 'daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale', WRITE),
  rule('autoscaling', 'horizontalpodautoscalers', WRITE),
  rule('batch', 'cronjobs jobs', WRITE),
  rule('extensions', 'daemonsets deployments deployments/rollback deployments/scale ingresses networkpolicies replicasets replicasets/scale '
    + 'replicationcontrollers/scale', WRITE),
  rule('networking.k8s.io', 'ingresses networkpolicies', WRITE),
  rule('policy', 'poddisruptionbudgets', WRITE),
  rule('', 'pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy', READ),
  rule('', 'serviceaccounts', ['impersonate']),
  rule('', 'pods pods/attach pods/exec pods/portforward pods/proxy', WRITE),
  rule('', 'configmaps events persistentvolumeclaims replicationcontrollers replicationcontrollers/scale secrets serviceaccounts services '
    + 'services/proxy', WRITE),
];

/** Fixed lists, as on EKS: custom resources are not aggregated into them. */
const RULES: Record<string, object[]> = {
  AmazonEKSClusterAdminPolicy: [rule('*', '*', ['*']), { nonResourceURLs: ['*'], verbs: ['*'] }],
  AmazonEKSAdminPolicy: [
    ...EDIT,
    rule(RBAC, 'roles rolebindings', [...READ, ...WRITE]),
    rule('authorization.k8s.io', 'localsubjectaccessreviews', ['create']),
  ],
  AmazonEKSEditPolicy: EDIT,
  AmazonEKSViewPolicy: VIEW,
  AmazonEKSAdminViewPolicy: [rule('*', '*', READ)],
  AmazonEKSSecretReaderPolicy: [rule('', 'secrets', READ)],
};

/** The policies that can be associated. Those that have no rules above cannot be used. */
export const POLICY_NAMES = [
  ...Object.keys(RULES), 'AmazonEKSAutoNodePolicy', 'AmazonEKSSecretAdminPolicy', 'AmazonEKSACKPolicy', 'AmazonEKSKROPolicy', 'AmazonEKSArgoCDPolicy',
  'AmazonEKSArgoCDClusterPolicy',
];

export interface AccessScope {
  readonly type: string;
  readonly namespaces?: string[];
}

/** Leaves the enforcement of access policies to real RBAC: a policy in a scope is a group, bound to a role with the policy's rules. */
export class PolicyBindings {
  /** Whether a principal also gets a group for each pattern of a scope, which `scopeAllows` reads. */
  public namesScopes = false;
  private readonly bound = new Map<string, Promise<string>>();

  public constructor(private readonly admin: KubeClient) {}

  public async groupsFor(policyArn: string, scope: AccessScope): Promise<string[]> {
    const policy = policyArn.slice(POLICY_PREFIX.length);
    if (!RULES[policy]) {
      throw new NotModelled(`the rules of ${policy}`);
    }
    if (scope.type === 'cluster') {
      return [await this.groupFor(policy)];
    }
    const namespaces = (await this.admin.list('/api/v1/namespaces'))
      .filter(({ metadata }) => matches(scope.namespaces, metadata.name) && !metadata.deletionTimestamp);
    const bound = await Promise.all(namespaces.map(({ metadata }) => this.groupFor(policy, metadata.name, metadata.uid)));
    return this.namesScopes ? [...bound, ...scope.namespaces!.map((pattern) => `bed:scope:${policy}:${pattern}`)] : bound;
  }

  /** Whether a policy whose scope covers the request's namespace allows it, whether or not that namespace exists. */
  public async scopeAllows(groups: string[], request: { namespace?: string } = {}): Promise<boolean> {
    const scopes = groups.filter((group) => group.startsWith('bed:scope:')).map((group) => group.split(':').slice(2));
    const policies = scopes.filter(([, pattern]) => request.namespace && matches(pattern, request.namespace)).map(([policy]) => policy);
    return policies.length > 0 && this.allows(await Promise.all(policies.map((policy) => this.groupFor(policy))), request);
  }

  private async allows(groups: string[], resourceAttributes: object): Promise<boolean> {
    return (await this.admin.post('/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec: { groups, resourceAttributes } })).status.allowed;
  }

  private groupFor(policy: string, namespace?: string, namespaceUid?: string): Promise<string> {
    const key = `${policy} ${namespaceUid}`;
    if (!this.bound.has(key)) {
      this.bound.set(key, this.bind(policy, namespace));
    }
    return this.bound.get(key)!;
  }

  private async bind(policy: string, namespace?: string): Promise<string> {
    const name = `bed:${policy}`;
    const group = namespace === undefined ? name : `${name}:${namespace}`;
    await this.admin.apply({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules: RULES[policy] });
    await this.admin.apply({
      apiVersion: `${RBAC}/v1`,
      kind: namespace === undefined ? 'ClusterRoleBinding' : 'RoleBinding',
      metadata: { name, namespace },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
      subjects: [{ apiGroup: RBAC, kind: 'Group', name: group }],
    });
    // The authorizer reads from a cache.
    const resource = policy === 'AmazonEKSSecretReaderPolicy' ? 'secrets' : 'pods';
    await eventually(() => this.allows([group], { namespace, verb: 'get', resource }));
    return group;
  }
}
