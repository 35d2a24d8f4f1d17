import { isDeepStrictEqual } from 'node:util';
import { mergeScopes } from './entries';
import { AccessPolicyProperties } from './resources';

/** What can change in an access entry. */
export interface EntryState {
  readonly username?: string;
  readonly groups: string[];
  /** The namespaces of each policy, by its ARN. None means the whole cluster. */
  readonly policies: Record<string, string[]>;
  readonly tags: Record<string, string>;
}

export function policiesOf(policies: AccessPolicyProperties[]): EntryState['policies'] {
  const sorted = [...policies].sort((a, b) => (a.PolicyArn < b.PolicyArn ? -1 : 1));
  return Object.fromEntries(sorted.map(({ PolicyArn, AccessScope }) => [PolicyArn, united(AccessScope.Namespaces ?? [])]));
}

/** Everything that any of the states allows. The username and each tag come from the last that has one. */
export function unite(states: EntryState[]): EntryState {
  const policies: EntryState['policies'] = {};
  for (const arn of new Set(states.flatMap((state) => Object.keys(state.policies)))) {
    const lists = states.filter((state) => arn in state.policies).map((state) => state.policies[arn]);
    policies[arn] = mergeScopes(lists.map((namespaces) => (namespaces.length > 0 ? namespaces : undefined))) ?? [];
  }
  return {
    username: states.filter(({ username }) => username !== undefined).at(-1)?.username,
    groups: united(...states.map(({ groups }) => groups)),
    policies,
    tags: Object.assign({}, ...states.map(({ tags }) => tags)),
  };
}

export function sameRights(a: EntryState, b: EntryState): boolean {
  return a.username === b.username && isDeepStrictEqual(a.groups, b.groups) && isDeepStrictEqual(a.policies, b.policies);
}

/** Sorted, each once. */
export function united(...lists: string[][]): string[] {
  return [...new Set(lists.flat())].sort();
}
