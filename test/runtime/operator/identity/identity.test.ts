import fc from 'fast-check';
import { impersonationOf } from '../../../../src/runtime/operator/identity/identity';
import { ReconcileError } from '../../../../src/runtime/operator/result';

const CLOSED = { defaultServiceAccount: 'deployer', users: [], groups: [] };

test('an empty serviceAccountName means the default account, not the operator', () => {
  expect(impersonationOf('team', { serviceAccountName: '' }, CLOSED)).toEqual({ user: 'system:serviceaccount:team:deployer', groups: [] });
});

test("another namespace's account needs a grant for this namespace", () => {
  const user = 'system:serviceaccount:shared:deployer';
  const policy = { users: [{ namespace: 'team', name: user }], groups: [] };
  expect(impersonationOf('team', { impersonation: { user } }, policy)?.user).toBe(user);
  expect(() => impersonationOf('other', { impersonation: { user } }, policy)).toThrow(`--allow-user 'other=${user}'`);
});

test("with empty allow-lists, no text yields anyone but one of the namespace's own accounts", () => {
  const pieces = fc.constantFrom('system:serviceaccount:', 'system:serviceaccounts:', ':', 'team', 'other', 'a', ' ', '\n', '.', 'A', '');
  const text = fc.array(pieces, { maxLength: 5 }).map((parts) => parts.join(''));
  const impersonation = fc.record({ user: text, groups: fc.array(text, { maxLength: 1 }) });
  fc.assert(fc.property(fc.record({ serviceAccountName: text, impersonation }, { requiredKeys: [] }), (spec) => {
    let identity;
    try {
      identity = impersonationOf('team', spec, CLOSED);
    } catch (error) {
      return error instanceof ReconcileError;
    }
    return /^system:serviceaccount:team:[a-z.]+$/.test(identity!.user) && identity!.groups.length === 0;
  }), { seed: 4, numRuns: 3000 });
});
