import { NODE_ROWS } from './entries';
import { CLUSTER_ADMINS_GROUP } from './resources';

/** What an aws-auth row says, in the terms of an access entry. */
export interface RowMeaning {
  readonly type: string;
  readonly username?: string;
  readonly groups: string[];
  /** Whether the entry needs the cluster-admin policy in place of one of the row's groups. */
  readonly clusterAdmin: boolean;
}

const ADMIN_GROUPS = ['system:masters', CLUSTER_ADMINS_GROUP];

/** Translates a row and keeps all of it. Whether EKS would take the result is for `entryProblems` to say. */
export function rowMeaning(username: string | undefined, groups: string[]): RowMeaning {
  const distinct = [...new Set(groups)];
  // A node needs only system:nodes to join, so rows without system:bootstrappers are common.
  const essential = (names: string[]): string => names.filter((name) => name !== 'system:bootstrappers').sort().join();
  const type = Object.keys(NODE_ROWS)
    .find((key) => NODE_ROWS[key]!.username === username && essential(NODE_ROWS[key]!.groups) === essential(distinct));
  if (type) {
    return { type, groups: [], clusterAdmin: false };
  }
  const others = distinct.filter((group) => !ADMIN_GROUPS.includes(group));
  return { type: 'STANDARD', username: username || undefined, groups: others, clusterAdmin: others.length < distinct.length };
}
