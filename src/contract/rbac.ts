export const RBAC_GROUP = 'rbac.authorization.k8s.io';

/** The start of the groups that this library generates for custom policies. The rest is a hash of what the group may do. */
export const POLICY_GROUP_PREFIX = 'eks-access:policy:';

export const READ_VERBS = 'get list watch';
export const WRITE_VERBS = 'create update patch delete deletecollection';

/** A rule of a Role or a ClusterRole. */
export interface Rule {
  readonly verbs: string[];
  readonly apiGroups?: string[];
  readonly resources?: string[];
  readonly resourceNames?: string[];
  readonly nonResourceURLs?: string[];
}

/** One rule for each API group. Verbs and resources are separated by spaces, and the core group is ''. */
export function rulesOf(verbs: string, resourcesByGroup: Record<string, string>): Rule[] {
  return Object.entries(resourcesByGroup)
    .map(([group, resources]) => ({ apiGroups: [group], resources: resources.split(' '), verbs: verbs.split(' ') }));
}
