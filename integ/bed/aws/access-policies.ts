import { matches } from './policies';
import { NotModelled } from './service';
import { eventually } from '../eventually';
import { KubeClient } from '../kube-client';

export const POLICY_PREFIX = 'arn:aws:eks::aws:cluster-access-policy/';

const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];
const WRITE = ['create', 'update', 'patch', 'delete', 'deletecollection'];
const rule = (apiGroup: string, resources: string, verbs: string[]): object => ({ apiGroups: [apiGroup], resources: resources.split(' '), verbs });
const workloads = (verbs: string[]): object[] => [
  rule('', 'configmaps endpoints persistentvolumeclaims pods replicationcontrollers serviceaccounts services', verbs),
  rule('apps', 'daemonsets deployments deployments/scale replicasets statefulsets statefulsets/scale', verbs),
  rule('autoscaling', 'horizontalpodautoscalers', verbs),
  rule('batch', 'cronjobs jobs', verbs),
  rule('networking.k8s.io', 'ingresses networkpolicies', verbs),
  rule('policy', 'poddisruptionbudgets', verbs),
];
const VIEW = [...workloads(READ), rule('', 'events limitranges namespaces pods/log resourcequotas', READ)];
const EDIT = [
  ...VIEW,
  ...workloads(WRITE),
  rule('', 'secrets pods/attach pods/exec pods/portforward', [...READ, ...WRITE]),
  rule('', 'serviceaccounts', ['impersonate']),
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
};

/** The policies that can be associated. Those that have no rules above cannot be used. */
export const POLICY_NAMES = [...Object.keys(RULES), 'AmazonEKSAutoNodePolicy', 'AmazonEKSSecretReaderPolicy', 'AmazonEKSSecretAdminPolicy'];

export interface AccessScope {
  readonly type: string;
  readonly namespaces?: string[];
}

/** Leaves the enforcement of access policies to real RBAC: a policy in a scope is a group, bound to a role with the policy's rules. */
export class PolicyBindings {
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
    return Promise.all(namespaces.map(({ metadata }) => this.groupFor(policy, metadata.name, metadata.uid)));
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
    const review = { spec: { groups: [group], resourceAttributes: { namespace, verb: 'get', resource: 'pods' } } };
    await eventually(async () => (await this.admin.post('/apis/authorization.k8s.io/v1/subjectaccessreviews', review)).status.allowed);
    return group;
  }
}
