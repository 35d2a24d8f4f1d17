import { Change, changesBetween } from './checks/changes';
import { Deployment, pairClusters, predict } from './checks/deployment';
import { Hazard, hazardsOf } from './checks/hazards';
import { notesOn } from './checks/notes';
import { clusterName } from './model/names';
import { declaredAccess } from './read/declared';
import { ResolvedApp } from './read/resolve';
import { StackSource } from './read/template';
import { Mode } from '../contract/modes';

/** What `diff --format json` prints of each cluster. */
export interface ClusterDiff {
  readonly name: string;
  readonly modeBefore?: Mode;
  readonly modeAfter?: Mode;
  readonly hazards: (Hazard & { readonly allowed: boolean })[];
  readonly changes: Change[];
  readonly notes: string[];
}

/** What going from one app to another does to each cluster. */
export function deploymentsBetween(olds: StackSource[], news: StackSource[]): Deployment[] {
  const oldApp = new ResolvedApp(withEnvironments(olds, news));
  const newApp = new ResolvedApp(withEnvironments(news, olds));
  return pairClusters(declaredAccess(oldApp), declaredAccess(newApp))
    .map(([old, wanted]) => predict({ app: oldApp, cluster: old }, { app: newApp, cluster: wanted }));
}

export function describeDeployment(deployment: Deployment, allowedHazards: string[]): ClusterDiff {
  const { before, after } = deployment;
  return {
    name: clusterName(before),
    modeBefore: before.mode,
    modeAfter: after.mode,
    hazards: hazardsOf(deployment).map((hazard) => ({ ...hazard, allowed: allowedHazards.includes(hazard.kind) })),
    changes: changesBetween(before, after),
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
