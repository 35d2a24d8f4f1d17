import { AccessEntry, AccessRow, ClusterAccess, Origin, Policy, byPrincipal, groupBy, sortedSet } from './access';
import { CLUSTER_ADMIN_POLICY, NODE_ROWS, mergeScopes } from '../../contract/entries';
import { rowMeaning } from '../../contract/rows';

export type Mechanism = 'access entry' | 'aws-auth' | 'creator';

/** What a principal is and may do, in terms that do not depend on the mechanism. */
export interface Rights {
  /** The type of the entry that says the same. */
  readonly type: string;
  /** Absent: the name that EKS gives by default. */
  readonly username?: string;
  readonly groups: string[];
  /** The groups that mean cluster admin are here, as that policy. */
  readonly policies: Policy[];
}

export interface Access extends Rights {
  /** A role, a user, or `account/ID` for every principal of an account. */
  readonly arn: string;
  readonly mechanism: Mechanism;
  readonly madeFor?: AccessEntry['madeFor'];
  readonly origins: Origin[];
  /** The aws-auth row that the entry keeps out of force. */
  readonly overrides?: Access;
}

const NODES = 'system:nodes';

/** Who gets in, by `principalKey`. An entry replaces a row, and nothing is merged between the two. */
export function effectiveAccess(cluster: ClusterAccess): Map<string, Access> {
  const result = new Map<string, Access>();
  if (cluster.mode !== 'API') {
    for (const [id, origins] of groupBy(cluster.accounts, (account) => account.id)) {
      result.set(`account/${id}`, { arn: `account/${id}`, type: 'STANDARD', groups: [], policies: [], mechanism: 'aws-auth', origins });
    }
    for (const [key, rows] of byPrincipal(cluster.rows.filter((row) => !row.unused))) {
      result.set(key, rowAccess(rows));
    }
  }
  for (const [key, entries] of byPrincipal(cluster.entries)) {
    const access = entryAccess(entries);
    if (cluster.mode !== 'CONFIG_MAP') {
      result.set(key, { ...access, overrides: result.get(key) });
    } else if (access.madeFor && !result.has(key)) {
      result.set(key, { ...access, mechanism: access.madeFor === 'creator' ? 'creator' : 'aws-auth' });
    }
  }
  return result;
}

/** One principal's rows in force. Stacks add their groups to the row that is there, which keeps its username. */
export function rowAccess(rows: AccessRow[]): Access {
  const [{ arn }] = rows;
  const { username } = rows.find((row) => row.place) ?? rows.find((row) => row.username) ?? {};
  const meaning = rowMeaning(username, rows.flatMap((row) => row.groups));
  const policies = meaning.clusterAdmin ? [{ name: CLUSTER_ADMIN_POLICY }] : [];
  return { arn, ...rightsOf(arn, { ...meaning, policies }), mechanism: 'aws-auth', origins: rows };
}

/** One principal's entries. Those that adopt it add up, and replace what was there. */
export function entryAccess(entries: AccessEntry[]): Access {
  const adopters = entries.filter((entry) => entry.adopted);
  const origins = adopters.length > 0 ? adopters : [entries.find((entry) => !entry.madeFor) ?? entries[0]];
  const [{ arn, type = 'STANDARD', madeFor }] = origins;
  const { username } = [...origins, ...entries].find((entry) => entry.username) ?? {};
  const { groups, clusterAdmin } = rowMeaning(undefined, origins.flatMap((entry) => entry.groups));
  const policies = [...origins.flatMap((entry) => entry.policies), ...clusterAdmin ? [{ name: CLUSTER_ADMIN_POLICY }] : []];
  return { arn, ...rightsOf(arn, { type, username, groups, policies }), mechanism: 'access entry', madeFor, origins };
}

export function isAdmin(rights: Rights | undefined): boolean {
  return rights?.policies.some(({ name, namespaces }) => name === CLUSTER_ADMIN_POLICY && !namespaces) ?? false;
}

export function isNode(rights: Rights | undefined): boolean {
  return rights?.groups.includes(NODES) ?? false;
}

function rightsOf(arn: string, { type, username, groups, policies }: Rights): Rights {
  const identity = type === 'STANDARD' ? { username, groups } : NODE_ROWS[type] ?? { username: 'system:node:{{SessionName}}', groups: [NODES] };
  const byDefault = arn.replace(/:iam::([^:]*):role\/(?:.*\/)?(.*)/, ':sts::$1:assumed-role/$2/{{SessionName}}');
  // A node is known by system:nodes alone, and its entry does not give it this group.
  const spare = identity.groups.includes(NODES) ? 'system:bootstrappers' : undefined;
  return {
    type,
    username: identity.username === byDefault ? undefined : identity.username || undefined,
    groups: sortedSet(identity.groups.filter((group) => group !== spare)),
    policies: mergePolicies(policies),
  };
}

function mergePolicies(policies: Policy[]): Policy[] {
  const byName = groupBy(policies, ({ name }) => name);
  return [...byName.keys()].sort().map((name) => {
    const namespaces = mergeScopes(byName.get(name)!.map((policy) => policy.namespaces));
    return namespaces ? { name, namespaces } : { name };
  });
}
