import { ClusterAccess, principalKey } from '../model/access';
import { Directory, isStale } from '../model/directory';
import { effectiveAccess } from '../model/effective';
import { accessName, readable } from '../model/names';
import { inWords, rightsBeyond } from '../model/rights';

/** Why `API` mode would take access away from someone, as sentences. None means that it is safe. */
export function apiModeObstacles(cluster: ClusterAccess, directory: Directory): string[] {
  if (cluster.mode === 'API') {
    return [];
  }
  const stale = new Set(cluster.entries.filter((entry) => isStale(entry, directory)).map(({ arn }) => principalKey(arn)));
  const working = { ...cluster, entries: cluster.entries.filter(({ arn }) => !stale.has(principalKey(arn))) };
  const later = effectiveAccess({ ...working, mode: 'API' });
  const losses = [...effectiveAccess(working)].filter(([, { arn }]) => directory(arn) !== 'gone').flatMap(([key, access]) => {
    const [name, lost] = [accessName(access, cluster), rightsBeyond(access, later.get(key))];
    if (later.has(key)) {
      return lost.length > 0 ? [`${name} would lose ${readable(inWords(lost), cluster)}, which the entry that EKS makes for it lacks.`] : [];
    }
    const why = stale.has(key) ? 'its access entry is for an earlier principal of that name' : 'it is only in aws-auth';
    return [`${name} would lose all access, because ${why}.`];
  });
  const unreadable = cluster.faults.filter(({ kind }) => kind === 'unreadable');
  return [...losses, ...unreadable.map(({ key }) => `${key} cannot be read, so nobody can tell who depends on it.`)];
}
