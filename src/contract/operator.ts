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

/** What the operator needs in its own namespace, for its Lease and its kept renders. */
export function operatorOwnRules(): OperatorRule[] {
  return [
    { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get', 'create', 'update'] },
    { apiGroups: [''], resources: ['secrets'], verbs: ['get', 'list', 'create', 'update', 'delete'] },
  ];
}

/** The environment variable that tells the operator its pod's memory limit, in MiB. */
export const MEMORY_LIMIT_VARIABLE = 'EKS_ACCESS_MEMORY_LIMIT_MIB';
export const DEFAULT_MEMORY_MIB = 1536;
export const MIN_MEMORY_MIB = 512;

/** Divides a pod's memory. The renderers get half, and Node's heap leaves room for its buffers in the rest. */
export function divideMemory(limitMiB: number): { heapMiB: number; renderers: number; rendererMiB: number } {
  const half = limitMiB / 2;
  const renderers = Math.min(Math.max(Math.floor(half / 256), 2), 4);
  return { heapMiB: Math.floor(half * 2 / 3), renderers, rendererMiB: Math.floor(half / renderers) };
}

/** The host that stands for a bucket in an allow-list, whatever its region and partition. */
export function s3Host(bucket: string): string {
  return `${bucket}.s3.amazonaws.com`;
}
