import { matchesGlob } from '../glob';
import { Policy } from './access';
import { Rights, isNode } from './effective';
import { CLUSTER_ADMIN_POLICY } from '../../contract/entries';

const [ADMIN, EDIT, ADMIN_VIEW, VIEW] = ['Admin', 'Edit', 'AdminView', 'View'].map((name) => `AmazonEKS${name}Policy`);

/** The stock policies from the strongest down, each with its short name and the others that it includes. */
const LEVELS = new Map<string, { readonly word: string; readonly includes: string[] }>([
  [CLUSTER_ADMIN_POLICY, { word: 'cluster-admin', includes: [] }],
  [ADMIN, { word: 'admin', includes: [EDIT, VIEW] }],
  [EDIT, { word: 'edit', includes: [VIEW] }],
  [ADMIN_VIEW, { word: 'admin-view', includes: [VIEW] }],
  [VIEW, { word: 'view', includes: [] }],
]);

const NODE_WORDS: Record<string, string> = {
  EC2_LINUX: 'Linux node',
  EC2_WINDOWS: 'Windows node',
  FARGATE_LINUX: 'Fargate node',
  HYBRID_LINUX: 'hybrid node',
  EC2: 'Auto Mode node',
  HYPERPOD_LINUX: 'HyperPod node',
};

export function policyWord(name: string): string {
  return LEVELS.get(name)?.word ?? name;
}

export function strongestFirst(policies: Policy[]): Policy[] {
  const rank = ({ name }: Policy): number => (LEVELS.has(name) ? [...LEVELS.keys()].indexOf(name) : LEVELS.size);
  return [...policies].sort((a, b) => rank(a) - rank(b));
}

/** Undefined unless the rights are those of a node and no more. */
export function nodeWord({ type }: Rights): string | undefined {
  return type === 'STANDARD' ? undefined : NODE_WORDS[type] ?? `${type} node`;
}

/** Whether a policy applies in a namespace, in every one that a pattern matches, or, given none, in the whole cluster. */
export function appliesIn({ namespaces }: Policy, namespace: string | undefined): boolean {
  return !namespaces || (namespace !== undefined && namespaces.some((pattern) => matchesGlob(pattern, namespace)));
}

/** Whether one policy allows all that another does, in the same place. */
export function includes(name: string, other: string): boolean {
  return name === other || name === CLUSTER_ADMIN_POLICY || (LEVELS.get(name)?.includes.includes(other) ?? false);
}

/** What `a` has and `b` lacks, in words. A right that a wider one of `b` includes is not lacking. */
export function rightsBeyond(a: Rights, b: Rights | undefined): string[] {
  const covered = (name: string, namespace?: string): boolean =>
    b?.policies.some((policy) => includes(policy.name, name) && appliesIn(policy, namespace)) ?? false;
  const policies = strongestFirst(a.policies).flatMap(({ name, namespaces }) => {
    const left = namespaces?.filter((namespace) => !covered(name, namespace));
    if (!left) {
      return covered(name) ? [] : [`${policyWord(name)} in the whole cluster`];
    }
    return left.length === 0 ? [] : [`${policyWord(name)} in ${left.length === 1 ? 'namespace' : 'namespaces'} ${left.join(', ')}`];
  });
  const groups = a.groups.filter((group) => !b?.groups.includes(group));
  const renamed = a.username !== undefined && a.username !== b?.username;
  if (nodeWord(a) && (!isNode(b) || renamed)) {
    return [`the right to join as ${/^[AEIOU]/.test(nodeWord(a)!) ? 'an' : 'a'} ${nodeWord(a)}`, ...policies];
  }
  return [...policies, ...groups.map((group) => `the group ${group}`), ...renamed ? [`the username ${a.username}`] : []];
}
