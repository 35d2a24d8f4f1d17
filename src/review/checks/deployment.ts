/** Predicts what `cdk deploy --all` does to a cluster's access, stack by stack. */
import { isDeepStrictEqual } from 'node:util';
import { ObjectOutcome, predictObjects } from './objects';
import { principalKey } from '../../contract/arn';
import { AccessEntry, AccessRow, ClusterAccess, Nodegroup, Origin, byPrincipal, emptyCluster, groupBy } from '../model/access';
import { IamLookup, NO_IAM_LOOKUP } from '../model/iam';
import { Declared } from '../read/declared';
import { DeclaredPrincipal, declaredPrincipals } from '../read/principals';
import { ResolvedApp } from '../read/resolve';

export interface Step {
  readonly stack: string;
  /** Once that stack has been deployed. Its nodegroups are those that are running then. */
  readonly cluster: ClusterAccess;
  /** Whether an entry or a row of this stack goes or changes. */
  readonly changesAccess: boolean;
}

export interface Deployment extends Pick<ObjectOutcome, 'deletedObjects' | 'keptObjects' | 'changedUnread'> {
  readonly old: Declared;
  readonly wanted: Declared;
  /** Whether `before` is the live cluster. Otherwise it is only what the old assembly declares. */
  readonly live: boolean;
  readonly before: ClusterAccess;
  readonly steps: Step[];
  readonly after: ClusterAccess;
  /** The roles and users with access that it deletes, by `principalKey`. */
  readonly deleted: Map<string, DeletedPrincipal>;
  /** It passes no judgement on a principal that is yet to be created. */
  readonly iam: IamLookup;
  readonly liveNotes: string[];
}

export interface DeletedPrincipal extends DeclaredPrincipal {
  /** Set if another stack creates one of the same name. */
  readonly successor?: DeclaredPrincipal;
}

/** A live cluster, and what it would hold without the app's stacks. */
export interface LiveState {
  readonly now: ClusterAccess;
  readonly unmanaged: ClusterAccess;
  /** What a reviewer should know of the cluster as it is. */
  readonly notes: string[];
  readonly iam: IamLookup;
}

/** Pairs the clusters of two apps: by the resource that creates them, else by name, else by the stack that creates them. */
export function pairClusters(olds: ClusterAccess[], news: ClusterAccess[]): [ClusterAccess, ClusterAccess][] {
  const partners = new Map<ClusterAccess, ClusterAccess>();
  const left = new Set(olds);
  const keys = [(each: ClusterAccess) => each.created?.resource, (each: ClusterAccess) => each.name, (each: ClusterAccess) => each.created?.stack];
  for (const key of keys) {
    for (const cluster of news.filter((each) => !partners.has(each) && key(each) !== undefined)) {
      const partner = [...left].find((old) => old.account === cluster.account && old.region === cluster.region && key(old) === key(cluster));
      if (partner) {
        partners.set(cluster, partner);
        left.delete(partner);
      }
    }
  }
  return [
    ...news.map((cluster): [ClusterAccess, ClusterAccess] => [partners.get(cluster) ?? emptyCluster(cluster), cluster]),
    ...[...left].map((old): [ClusterAccess, ClusterAccess] => [old, emptyCluster(old)]),
  ];
}

export function predict(old: Declared, wanted: Declared, live?: LiveState): Deployment {
  const [from, to] = [old.cluster, wanted.cluster];
  const labels = new Map([...from.labels, ...to.labels]);
  const before = { ...live?.now ?? from, labels };
  const unmanaged = live ? withoutUpdated(live.unmanaged, from, to) : leftBehind(from, to);
  const done = new Set<string | undefined>();
  const mixed = <T extends Origin>(a: T[], b: T[]): T[] =>
    [...a.filter(({ stack }) => !done.has(stack)), ...b.filter(({ stack }) => done.has(stack))];
  const byArn = ({ arn }: { arn: string }): string => principalKey(arn);
  const [existing, created] = [byPrincipal(before.entries), declaredPrincipals(wanted.app)];
  const deleted = deletedPrincipals(declaredPrincipals(old.app), created, before);

  const steps = stackOrder(old, wanted, [...deleted.values()]).map((stack): Step => {
    done.add(stack);
    const rows = mixed(from.rows, to.rows);
    const accounts = mixed(from.accounts, to.accounts);
    // The AwsAuth of aws-eks writes the whole ConfigMap whenever any of it changes.
    const whole = (list: AccessRow[]): unknown[] => list.filter(({ place }) => place).map(content);
    const overwritten = whole(rows).length > 0 && !isDeepStrictEqual(whole(rows), whole(from.rows));
    const entries = withoutDeleted(mixed(from.entries, to.entries), from);
    const abandoned = rowsRemovedByEks(from.entries, entries);
    const isGone = (key: string): boolean => deleted.has(key) && done.has(deleted.get(key)!.stack);
    const modeChanges = to.created ? done.has(to.created.stack) && to.mode !== from.mode : !live;
    const own = ({ entries: some, rows: more }: ClusterAccess): string[] => [...some, ...more].filter((each) => each.stack === stack).map(byArn);
    const staying = new Set(own(to));
    return {
      stack,
      changesAccess: own(from).some((key) => !staying.has(key)),
      cluster: {
        ...before,
        mode: modeChanges ? to.mode : before.mode,
        // An entry that is updated keeps its principal's hidden id. A row goes by the name alone.
        entries: apply(before.entries, unmanaged.entries, from.entries, entries, byArn)
          .filter((entry) => !isGone(byArn(entry)) || !existing.has(byArn(entry)))
          .map((entry) => ({ ...entry, createdAt: existing.get(byArn(entry))?.[0].createdAt })),
        rows: (overwritten ? rows : apply(before.rows, unmanaged.rows, from.rows, rows, byArn))
          .filter((row) => !abandoned.has(byArn(row)) && (!isGone(byArn(row)) || created.has(byArn(row)))),
        accounts: overwritten ? accounts : apply(before.accounts, unmanaged.accounts, from.accounts, accounts, ({ id }) => id),
        nodegroups: [
          ...mixed(from.nodegroups, to.nodegroups),
          ...from.nodegroups.filter((group) => done.has(group.stack) && keepsOldNodes(group, to)),
        ],
      },
    };
  });
  const iam: IamLookup = (arn) => {
    const found = (live?.iam ?? NO_IAM_LOOKUP)(arn);
    return found === 'gone' && created.has(principalKey(arn)) && !existing.has(principalKey(arn)) ? undefined : found;
  };
  const { objects, unread, iamLinks, ...outcome } = predictObjects(before, old, wanted);
  const version = to.version !== undefined && to.version !== from.version ? to.version : before.version;
  const after = { ...steps.at(-1)?.cluster ?? before, version, objects, unread, iamLinks };
  return { old, wanted, live: live !== undefined, before, steps, after, deleted, iam, liveNotes: live?.notes ?? [], ...outcome };
}

/** A retained entry outlives its resource, but not an update of it. */
function withoutUpdated(unmanaged: ClusterAccess, from: ClusterAccess, to: ClusterAccess): ClusterAccess {
  const staying = new Set(to.entries.map(({ resource, arn }) => `${resource} ${arn}`));
  const updated = byPrincipal(from.entries.filter(({ resource, arn, adopted, madeFor }) => !adopted && !madeFor && staying.has(`${resource} ${arn}`)));
  return { ...unmanaged, entries: unmanaged.entries.filter(({ arn }) => !updated.has(principalKey(arn))) };
}

/** The entry that EKS made goes with the grant that owned it, and EKS does not make it again. */
function withoutDeleted(entries: AccessEntry[], from: ClusterAccess): AccessEntry[] {
  const owned = byPrincipal(from.entries.filter(({ adopted, borrowed, retained }) => adopted && !borrowed && !retained));
  const adopted = byPrincipal(owned.size > 0 ? entries.filter((entry) => entry.adopted) : []);
  return entries.filter(({ arn, madeFor }) => !madeFor || !owned.has(principalKey(arn)) || adopted.has(principalKey(arn)));
}

/** Within one stack, a name that is taken fails the deployment, and nothing is deleted. */
function deletedPrincipals(
  olds: Map<string, DeclaredPrincipal>, news: Map<string, DeclaredPrincipal>, { entries, rows }: ClusterAccess,
): Map<string, DeletedPrincipal> {
  const admitted = byPrincipal([...entries, ...rows]);
  return new Map([...olds].filter(([key, { retained, stack }]) => admitted.has(key) && !retained && news.get(key)?.stack !== stack)
    .map(([key, principal]) => [key, { ...principal, successor: news.get(key) }]));
}

/** With a role's last managed nodegroup, EKS removes its aws-auth row, whoever else needs that. */
function rowsRemovedByEks(before: AccessEntry[], after: AccessEntry[]): Set<string> {
  const [was, is] = [before, after].map((entries) => byPrincipal(entries.filter(({ madeFor }) => madeFor === 'managed nodes')));
  return new Set([...was.keys()].filter((key) => !is.has(key)));
}

/** The stacks that have left the app stay deployed until someone destroys them, so they come last. */
function stackOrder(old: Declared, wanted: Declared, principals: Origin[]): string[] {
  const names = (app: ResolvedApp): string[] => app.stacks.map(({ stack }) => stack.name);
  const involved = new Set([old, wanted].flatMap(({ cluster: { created, entries, rows, accounts, nodegroups, objects } }) =>
    [created ?? {}, ...entries, ...rows, ...accounts, ...nodegroups, ...objects, ...principals].map(({ stack }) => stack)));
  return [...new Set([...names(wanted.app), ...names(old.app).reverse()])].filter((name) => involved.has(name));
}

/** CloudFormation touches only what its template changes, so whatever has drifted elsewhere stays as it is. */
function apply<T extends Origin>(now: T[], unmanaged: T[], old: T[], wanted: T[], keyOf: (item: T) => string): T[] {
  const [a, b] = [groupBy(old, keyOf), groupBy(wanted, keyOf)];
  const changed = new Set([...a.keys(), ...b.keys()].filter((key) => !isDeepStrictEqual(a.get(key)?.map(content), b.get(key)?.map(content))));
  return [...now.filter((item) => !changed.has(keyOf(item))), ...[...unmanaged, ...wanted].filter((item) => changed.has(keyOf(item)))];
}

function content(item: Origin): string {
  return JSON.stringify({ ...item, constructs: undefined, retained: undefined });
}

/** What an assembly alone shows to outlive its declaration. What an adopted entry goes back to is known only to the cluster. */
function leftBehind(from: ClusterAccess, to: ClusterAccess): ClusterAccess {
  const kept = new Set([...to.entries, ...to.rows, ...to.accounts].map(({ resource }) => resource));
  const stays = ({ retained, resource }: Origin): boolean => retained === true && !kept.has(resource);
  const adopters = byPrincipal(to.entries.filter(({ adopted }) => adopted));
  const madeByEks = byPrincipal(from.entries.filter(({ madeFor }) => madeFor));
  return {
    ...from,
    entries: from.entries.flatMap((entry): AccessEntry[] => {
      const outlivesStack = entry.madeFor === 'creator' && from.created?.retained;
      if (stays(entry) || outlivesStack) {
        return [{ ...entry, adopted: false }];
      }
      const isUnknown = entry.borrowed && !adopters.has(principalKey(entry.arn)) && !madeByEks.has(principalKey(entry.arn));
      return isUnknown ? [{ arn: entry.arn, type: entry.type, groups: [], policies: [], givenBack: true }] : [];
    }),
    rows: from.rows.filter(stays),
    accounts: from.accounts.filter(stays),
  };
}

/** Whether a group's nodes keep running with their old role after their stack has been deployed. */
function keepsOldNodes(group: Nodegroup, wanted: ClusterAccess): boolean {
  const successor = wanted.nodegroups.find(({ resource }) => resource === group.resource);
  return successor ? successor.instanceProfile !== group.instanceProfile && !successor.rolls : group.retained === true;
}
