import { ClusterAccess, byPrincipal } from '../model/access';
import { effectiveAccess } from '../model/effective';
import { IamLookup, withoutStale } from '../model/iam';
import { rightsBeyond } from '../model/levels';
import { accessName, readable } from '../model/names';
import { inWords } from '../words';

/** Why `API` mode would take access away from someone, as sentences. None means that it is safe. */
export function apiModeObstacles(cluster: ClusterAccess, iam: IamLookup): string[] {
  if (cluster.mode === 'API') {
    return [];
  }
  const working = withoutStale(cluster, iam);
  const [later, entries] = [effectiveAccess({ ...working, mode: 'API' }), byPrincipal(cluster.entries)];
  const lockedOut = [...effectiveAccess(working)].filter(([key]) => !later.has(key)).map(([key, access]) => {
    const why = entries.has(key) ? 'its access entry is for an earlier principal of that name' : 'it is only in aws-auth';
    return `${accessName(access, cluster)} would lose all access, because ${why}.`;
  });
  const unreadable = cluster.faults.filter(({ kind }) => kind === 'unreadable');
  return [...lockedOut, ...demotedByEks(working), ...unreadable.map(({ key }) => `${key} cannot be read, so nobody can tell who depends on it.`)];
}

/** On leaving `CONFIG_MAP`, EKS makes entries for managed roles, and those hide whatever was added to their rows. */
export function demotedByEks(cluster: ClusterAccess): string[] {
  const later = effectiveAccess({ ...cluster, mode: 'API_AND_CONFIG_MAP' });
  return [...effectiveAccess(cluster)].flatMap(([key, access]) => {
    const lost = readable(inWords(rightsBeyond(access, later.get(key))), cluster);
    return lost ? [`${accessName(access, cluster)} would lose ${lost}, which the entry that EKS makes for it lacks.`] : [];
  });
}
