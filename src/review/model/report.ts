import { compareText, inWords } from '../words';
import { ClusterAccess, Policy, isKnown, sortedSet } from './access';
import { Access, Mechanism, effectiveAccess, isAdmin, isNode } from './effective';
import { accessName, clusterName, isPerson, originNames, readable, rowName } from './names';
import { rightsBeyond, strongestFirst } from './levels';
import { Mode } from '../../contract/modes';

/** These two are what `report --format json` prints. */
export interface ReportedPrincipal {
  readonly principal: string;
  /** Absent if it is known only at deploy time. */
  readonly arn?: string;
  readonly type: string;
  readonly mechanism: Mechanism;
  readonly clusterAdmin: boolean;
  readonly policies: Policy[];
  readonly groups: string[];
  readonly username?: string;
  readonly declaredBy: string[];
  /** Whether it also has an aws-auth row, which its entry keeps out of force. */
  readonly overridesRow: boolean;
}

export interface ReportedCluster {
  readonly name: string;
  readonly account?: string;
  readonly region?: string;
  readonly authenticationMode?: Mode;
  readonly createdBy?: string;
  readonly principals: ReportedPrincipal[];
  readonly notes: string[];
}

/** A cluster's effective access as people read it: admins first, then other people, machines and nodes. */
export function reportOf(cluster: ClusterAccess): ReportedCluster {
  const known = (text: string): string | undefined => (isKnown(text) ? text : undefined);
  const shown = (text: string): string => readable(text, cluster);
  const all = [...effectiveAccess(cluster).values()].map((access) => ({ access, name: accessName(access, cluster) }))
    .sort((a, b) => rank(a.access) - rank(b.access) || compareText(a.name, b.name));
  const demotions = all.flatMap(({ access, name }) => {
    const lost = access.overrides && !isAdmin(access) ? rightsBeyond(access.overrides, access) : [];
    return lost.length > 0 ? [`The entry of ${name} overrides its aws-auth row, which would also give ${shown(inWords(lost))}.`] : [];
  });
  const unused = [
    ...cluster.faults.map(({ message }) => `In aws-auth, ${shown(message)}.`),
    ...cluster.rows.flatMap((row) => (row.unused ? [`${rowName(row, cluster)} is ${row.unused.status}: ${shown(row.unused.reason)}.`] : [])),
  ];
  const ignored = cluster.rows.length + cluster.accounts.length > 0 ? ['In API mode, all of aws-auth is ignored.'] : [];
  return {
    name: clusterName(cluster),
    account: known(cluster.account),
    region: known(cluster.region),
    authenticationMode: cluster.mode,
    createdBy: cluster.created?.constructs?.[0],
    principals: all.map(({ access, name }) => ({
      principal: name,
      arn: access.arn.startsWith('arn:') ? known(access.arn) : undefined,
      type: access.type,
      mechanism: access.mechanism,
      clusterAdmin: isAdmin(access),
      policies: strongestFirst(access.policies).map((policy) => ({ name: shown(policy.name), namespaces: policy.namespaces?.map(shown) })),
      groups: access.groups.map(shown),
      username: access.username && shown(access.username),
      declaredBy: originNames(access.origins),
      overridesRow: access.overrides !== undefined,
    })),
    notes: [...sortedSet(cluster.notes), ...demotions, ...cluster.mode === 'API' ? ignored : unused],
  };
}

function rank(access: Access): number {
  if (isNode(access)) {
    return 3;
  }
  if (!isPerson(access)) {
    return 2;
  }
  return isAdmin(access) ? 0 : 1;
}
