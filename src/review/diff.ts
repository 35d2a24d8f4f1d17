import { Change, changesBetween } from './checks/changes';
import { Deployment, pairClusters, predict } from './checks/deployment';
import { Hazard, hazardsOf } from './checks/hazards';
import { NodeChange, nodeChanges } from './checks/nodes';
import { notesOn } from './checks/notes';
import { sortedSet } from './model/access';
import { ClusterHeading, headingOf } from './model/names';
import { withKnownRoles } from './read/combine';
import { declaredAccess } from './read/declared';
import { ResolvedApp } from './read/resolve';
import { StackSource } from './read/template';
import { unreadInWords } from './rights/answers';
import { Authorizer } from './rights/authorizer';
import { Mode } from '../contract/modes';

/** What `diff --format json` prints of each cluster. */
export interface ClusterDiff extends ClusterHeading {
  readonly modeBefore?: Mode;
  readonly modeAfter?: Mode;
  readonly versionBefore?: string;
  readonly versionAfter?: string;
  readonly hazards: (Hazard & { readonly allowed: boolean })[];
  /** Of IAM principals. */
  readonly changes: Change[];
  /** Of service accounts, and of users and groups that no principal in the model is. */
  readonly otherChanges: Change[];
  readonly nodes: NodeChange[];
  /** What could not be read, and may change rights in this deployment. */
  readonly unread: string[];
  readonly notes: string[];
}

/** What going from one app to another does to each cluster. */
export function deploymentsBetween(olds: StackSource[], news: StackSource[]): Deployment[] {
  const oldApp = new ResolvedApp(withEnvironments(olds, news));
  const newApp = new ResolvedApp(withEnvironments(news, olds));
  return pairClusters(declaredAccess(oldApp), declaredAccess(newApp))
    .map(([old, wanted]) => predict({ app: oldApp, cluster: withKnownRoles(old, wanted) }, { app: newApp, cluster: withKnownRoles(wanted, old) }));
}

export function describeDeployment(deployment: Deployment, allowedHazards: string[]): ClusterDiff {
  const { before, after } = deployment;
  const [old, now] = [new Authorizer(before), new Authorizer(after)];
  const changes = changesBetween(old, now);
  const nodes = nodeChanges(deployment);
  // What was not read may bind a name, so a change of names is a change that was not fully examined.
  const namesChange = changes.some(({ gains, loses }) => [...gains, ...loses].some((right) => /^the (group|username) /.test(right)));
  const unread = [
    ...deployment.changedUnread,
    ...namesChange ? after.unread.filter((each) => !each.onlyForServiceAccounts && !each.onlyForPaths && !each.onlyAdmits) : [],
  ];
  return {
    ...headingOf(before),
    modeBefore: before.mode,
    modeAfter: after.mode,
    versionBefore: before.version,
    versionAfter: after.version,
    hazards: hazardsOf(deployment, old, now, nodes).map((hazard) => ({ ...hazard, allowed: allowedHazards.includes(hazard.kind) })),
    changes: changes.filter(({ kind }) => kind === 'principal'),
    otherChanges: changes.filter(({ kind }) => kind !== 'principal'),
    nodes,
    unread: sortedSet(unread.map((each) => unreadInWords(each, after))),
    notes: notesOn(deployment),
  };
}

/** A stack that is given an env, or loses it, stays where it is deployed. */
function withEnvironments(stacks: StackSource[], others: StackSource[]): StackSource[] {
  return stacks.map((stack) => {
    const twins = others.filter(({ name }) => name === stack.name);
    if (twins.length !== 1) {
      return stack;
    }
    return { ...stack, account: stack.account ?? twins[0].account, region: stack.region ?? twins[0].region };
  });
}
