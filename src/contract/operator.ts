/** What the operator needs from whoever deploys it. */
import { COMPONENT_GROUP, FLUX_GROUP, FLUX_SOURCES } from './component';

/** The reconciler's name, and so the default field manager and Lease. */
export const OPERATOR_NAME = 'eks-access-operator';

export interface OperatorRule {
  readonly apiGroups: string[];
  readonly resources: string[];
  readonly verbs: string[];
  readonly resourceNames?: string[];
}

/** What a confined operator needs in the whole cluster. The users and groups are those of its allow-lists. */
export function operatorClusterRules(users: string[] = [], groups: string[] = []): OperatorRule[] {
  const impersonate = (resource: string, names: string[]): OperatorRule[] =>
    // A rule with no names would allow every name.
    (names.length > 0 ? [{ apiGroups: [''], resources: [resource], verbs: ['impersonate'], resourceNames: names }] : []);
  return [
    { apiGroups: [COMPONENT_GROUP], resources: ['components'], verbs: ['get', 'list', 'watch', 'patch'] },
    { apiGroups: [COMPONENT_GROUP], resources: ['components/status'], verbs: ['update'] },
    { apiGroups: [COMPONENT_GROUP], resources: ['blueprints'], verbs: ['get', 'list', 'watch'] },
    { apiGroups: [FLUX_GROUP], resources: Object.values(FLUX_SOURCES).map(({ plural }) => plural), verbs: ['get', 'list', 'watch'] },
    { apiGroups: [''], resources: ['namespaces'], verbs: ['get'] },
    { apiGroups: [''], resources: ['events'], verbs: ['create'] },
    // The API server authorizes a service account's name as that account, in its namespace, never as a user.
    ...impersonate('users', users.filter((user) => !user.startsWith('system:serviceaccount:'))),
    ...impersonate('groups', groups),
  ];
}

/** What a confined operator needs in each tenant's namespace, through a RoleBinding there. */
export function operatorTenantRules(): OperatorRule[] {
  return [
    { apiGroups: [''], resources: ['serviceaccounts'], verbs: ['impersonate'] },
    { apiGroups: [''], resources: ['secrets'], verbs: ['get'] },
  ];
}

/** What leader election needs in the operator's own namespace. */
export function operatorLeaseRules(): OperatorRule[] {
  return [{ apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get', 'create', 'update'] }];
}
