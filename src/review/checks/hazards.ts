import { isDeepStrictEqual } from 'node:util';
import { principalKey } from '../../contract/arn';
import { inWords } from '../words';
import { apiModeObstacles } from './api-mode';
import { withoutPolicyGroups } from './changes';
import { collisions } from './collisions';
import { Deployment } from './deployment';
import { exportsInUse } from './exports';
import { modeHazards } from './mode-step';
import { NodeChange, nodegroupHazards, versionHazards } from './nodes';
import { accessGaps, accessThatRemains, deletedNamespaces } from './removals';
import { AccessEntry, ClusterAccess, byPrincipal, groupBy } from '../model/access';
import { Access, effectiveAccess, isAdmin, isNode } from '../model/effective';
import { NO_IAM_LOOKUP, withoutStale } from '../model/iam';
import { rightsBeyond } from '../model/levels';
import { accessName, isPerson, originNames, principalName, readable } from '../model/names';
import { Authorizer } from '../rights/authorizer';

export const HAZARD_KINDS = [
  'last-admin', 'nodes-lose-access', 'mode-skipped', 'mode-reversed', 'mode-not-alone', 'mode-mismatch', 'api-lockout',
  'cluster-replaced', 'cluster-deleted', 'entry-collision', 'entry-demotes-row', 'principal-recreated', 'entry-refused', 'access-remains',
  'access-interrupted', 'namespace-deleted', 'version-skipped', 'version-reversed', 'node-version', 'nodes-replaced', 'nodegroup-refused',
  'export-in-use',
] as const;

export interface Hazard {
  readonly kind: typeof HAZARD_KINDS[number];
  /** What will happen, and what to do instead. */
  readonly message: string;
}

export function hazardsOf(deployment: Deployment, old: Authorizer, now: Authorizer, nodes: NodeChange[]): Hazard[] {
  const fatal = clusterHazard(deployment);
  if (fatal) {
    return [fatal];
  }
  const [before, after] = [effectiveAccess(deployment.before), effectiveAccess(deployment.after)];
  const entries = collisions(deployment);
  return [
    ...lastAdmin(deployment, old, now),
    ...strandedNodes(deployment, before),
    ...modeHazards(deployment, nodes),
    ...apiLockout(deployment),
    ...entries,
    ...demotions(deployment.after, before, after),
    ...recreated(deployment, before),
    ...accessThatRemains(deployment, after),
    ...accessGaps(deployment, before, after, entries),
    ...deletedNamespaces(deployment),
    ...versionHazards(deployment),
    ...nodegroupHazards(deployment),
    ...exportsInUse(deployment),
  ];
}

function clusterHazard({ old: { cluster: { created: old } }, wanted: { cluster: { created: wanted } }, live }: Deployment): Hazard | undefined {
  const replaced = (why: string, fix: string): Hazard => ({
    kind: 'cluster-replaced',
    message: `${why}, so CloudFormation would create an empty cluster in place of this one, or fail if the name is taken. ${fix}.`,
  });
  if (!wanted) {
    const message = `${old?.constructs?.[0]} is no longer in the app, so the cluster would be deleted. To keep it, first deploy it with RemovalPolicy.RETAIN.`;
    return old && !old.retained ? { kind: 'cluster-deleted', message } : undefined;
  }
  if (!old) {
    return live ? replaced(`The stack ${wanted.stack} does not hold this cluster, and ${wanted.constructs![0]} creates one`, 'Import it instead') : undefined;
  }
  if (old.resource !== wanted.resource) {
    return replaced(`The cluster's stack or logical id changes from ${old.resource} to ${wanted.resource}`, 'Keep its stack and its construct path');
  }
  const changed = Object.keys(wanted.fixed).filter((name) => !isDeepStrictEqual(old.fixed[name], wanted.fixed[name]));
  return changed.length > 0 ? replaced(`${inWords(changed)} cannot change in place`, 'Undo that change') : undefined;
}

function lastAdmin({ after: cluster, live, wanted, iam }: Deployment, old: Authorizer, now: Authorizer): Hazard[] {
  const admins = (side: Authorizer): Access[] => [...side.principals.values()].filter((each) => side.adminMatch(each)).map(({ access }) => access!);
  const working = (side: Authorizer): Authorizer => (live && iam !== NO_IAM_LOOKUP ? new Authorizer(withoutStale(side.cluster, iam)) : side);
  const names = (all: Access[]): string => inWords(all.map((access) => accessName(access, cluster)), 5);
  const [had, has] = [admins(working(old)).filter(isPerson), admins(working(now))];
  if (had.length === 0 || has.some(isPerson)) {
    return [];
  }
  const left = has.length > 0 ? `Only ${names(has)} would be left, which people do not sign in as.` : 'No admin would be left.';
  const broken = admins(now).filter(isPerson);
  const message = [
    `The last admin is removed: ${names(had)}. ${left}`,
    broken.length > 0 && `IAM does not have ${names(broken)}, or has only a later principal of that name.`,
    'Grant clusterAdmin() to another principal first.',
    !live && !wanted.cluster.created && 'If the cluster has admins from elsewhere, compare with --cluster.',
  ].filter(Boolean).join(' ');
  return [{ kind: 'last-admin', message }];
}

function strandedNodes({ old, wanted, steps }: Deployment, before: Map<string, Access>): Hazard[] {
  const known = byPrincipal(old.cluster.nodegroups.map(({ roleArn }) => ({ arn: roleArn })));
  const isManaged = (key: string) => ({ arn, madeFor }: AccessEntry): boolean => madeFor === 'managed nodes' && principalKey(arn) === key;
  const roles = new Map([...before].filter(([, access]) => isNode(access)));
  return (roles.size > 0 ? steps : []).flatMap(({ stack, cluster }, index) => {
    const now = effectiveAccess(cluster);
    const running = groupBy(cluster.nodegroups, ({ roleArn }) => principalKey(roleArn));
    return [...roles].filter(([key]) => !isNode(now.get(key)) && (running.has(key) || !known.has(key))).map(([key, access]): Hazard => {
      roles.delete(key);
      const groups = running.get(key) ?? [];
      const later = steps.slice(index + 1);
      const gone = groups.length > 0 && later.find((step) => !step.cluster.nodegroups.some(({ roleArn }) => principalKey(roleArn) === key));
      const back = later.find((step) => isNode(effectiveAccess(step.cluster).get(key)));
      let fix = 'Keep that access until they have gone.';
      if (back) {
        fix = `They would get it back only with ${back.stack}. Leave that access in ${stack}, with entryStack.`;
      } else if (old.cluster.entries.some(isManaged(key)) && !wanted.cluster.entries.some(isManaged(key))) {
        fix = "EKS removes a role's aws-auth row with its last managed nodegroup. First give the other nodes a role of their own.";
      } else if (gone) {
        fix = `They go only with ${gone.stack}, which comes later. Deploy or destroy ${gone.stack} first, by itself.`;
      }
      const nodes = groups.length > 0 ? `The running nodes of ${inWords(originNames(groups), 5)}` : 'Any nodes that run outside this app';
      return { kind: 'nodes-lose-access', message: `${nodes} lose their authorization as ${accessName(access, cluster)} when ${stack} is deployed. ${fix}` };
    });
  });
}

function apiLockout({ before, after, iam }: Deployment): Hazard[] {
  const obstacles = before.mode && after.mode === 'API' ? apiModeObstacles({ ...after, mode: before.mode }, iam) : [];
  return obstacles.map((obstacle) => ({ kind: 'api-lockout', message: `API mode cannot be undone, and ${obstacle} Move or remove that first.` }));
}

function demotions(cluster: ClusterAccess, before: Map<string, Access>, after: Map<string, Access>): Hazard[] {
  return [...after].flatMap(([key, access]): Hazard[] => {
    const row = before.get(key);
    const lost = row?.mechanism === 'aws-auth' && access.mechanism === 'access entry' && !isAdmin(access)
      ? rightsBeyond(withoutPolicyGroups(row), access)
      : [];
    const message = `The access entry of ${accessName(access, cluster)} replaces its aws-auth row, and lacks ${readable(inWords(lost), cluster)}. `
      + 'Give the entry all that the row has, or take that from the row first.';
    return lost.length > 0 ? [{ kind: 'entry-demotes-row', message }] : [];
  });
}

function recreated({ deleted, after, old, wanted }: Deployment, before: Map<string, Access>): Hazard[] {
  const [held, stillHeld] = [old, wanted].map(({ cluster }) => byPrincipal(cluster.entries));
  return [...deleted].flatMap(([key, { arn, stack, successor }]): Hazard[] => {
    const entryStays = before.get(key)?.mechanism === 'access entry' && (stillHeld.has(key) || !held.has(key));
    const message = `${principalName(arn, after)} is deleted from ${stack} and created again in ${successor?.stack}. Its access entry is for the first `
      + 'one, and will not admit the second. Leave it where it is, or give the new one another name.';
    return successor && entryStays ? [{ kind: 'principal-recreated', message }] : [];
  });
}
