/** Joins what two sources say of one cluster. */
import { principalKey } from '../../contract/arn';
import { ClusterAccess, Origin, byPrincipal } from '../model/access';
import { UNDECLARED, objectName } from '../model/objects';

const PERMISSION_SET = /^(arn:[^:]*:iam::[^:]*:role\/).*\$\{permission set (.*)\}$/;
const PERMISSION_SET_ROLE = /^(arn:[^:]*:iam::[^:]*:role\/)awsreservedsso_(.+)_[0-9a-f]{16}$/;

/** A live cluster with the construct behind each part. Where its objects could not be read, the app's stand in. */
export function withDeclared<T extends ClusterAccess>(live: T, declared: ClusterAccess): T {
  const named = <Item extends Origin & { readonly arn: string }>(items: Item[], others: Item[]): Item[] => {
    const byKey = byPrincipal(others);
    return items.map((item) => ({ ...item, constructs: byKey.get(principalKey(item.arn))?.flatMap(({ constructs }) => constructs ?? []) }));
  };
  const declaredObjects = new Map(declared.objects.map((object) => [objectName(object), object]));
  const seen = new Set(live.objects.map(objectName));
  // Trust policies are read only from the assembly.
  const standIns = declared.objects.filter((object) => (!live.hasLiveObjects || object.kind === 'IrsaTrust') && !seen.has(objectName(object)));
  return {
    ...live,
    entries: named(live.entries, declared.entries),
    rows: named(live.rows, declared.rows),
    objects: [...live.objects.map((object) => ({ ...object, constructs: declaredObjects.get(objectName(object))?.constructs })), ...standIns],
    iamLinks: declared.iamLinks,
    unread: live.hasLiveObjects ? live.unread : [...live.unread, ...declared.unread.filter((each) => each !== UNDECLARED)],
    labels: declared.labels,
  };
}

/** Where another source spells out the role of a permission set, that is who the permission set is. */
export function withKnownRoles(cluster: ClusterAccess, ...others: ClusterAccess[]): ClusterAccess {
  if (![...cluster.entries, ...cluster.rows].some(({ arn }) => arn.includes('${permission set '))) {
    return cluster;
  }
  const roles = new Map(others.flatMap(({ rows, entries }) => [...rows, ...entries]).flatMap(({ arn }) => {
    const [, head, set] = PERMISSION_SET_ROLE.exec(principalKey(arn)) ?? [];
    return set ? [[head + set, arn]] : [];
  }));
  const spelt = <T extends { readonly arn: string }>(item: T): T =>
    ({ ...item, arn: roles.get(PERMISSION_SET.exec(item.arn)?.slice(1).join('').toLowerCase() ?? '') ?? item.arn });
  return { ...cluster, entries: cluster.entries.map(spelt), rows: cluster.rows.map(spelt) };
}
