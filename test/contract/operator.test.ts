import { operatorClusterRules } from '../../src/contract/operator';

test('without allow-lists, nothing cluster-wide impersonates or reads Secrets', () => {
  const rules = operatorClusterRules();
  expect(rules.flatMap(({ verbs }) => verbs)).not.toContain('impersonate');
  expect(rules.flatMap(({ resources }) => resources).filter((resource) => ['secrets', '*'].includes(resource))).toEqual([]);
});

test('impersonation is granted by name only', () => {
  const impersonating = (users: string[], groups: string[]) => operatorClusterRules(users, groups)
    .filter(({ verbs }) => verbs.includes('impersonate')).map(({ resources, resourceNames }) => [resources, resourceNames]);
  expect(impersonating(['bob'], ['a'])).toEqual([[['users'], ['bob']], [['groups'], ['a']]]);
  expect(impersonating(['system:serviceaccount:other:name'], [])).toEqual([]);
});
