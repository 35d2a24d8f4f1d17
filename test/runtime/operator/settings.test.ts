import { Command } from 'commander';
import { addSettings, settingsOf } from '../../../src/runtime/operator/settings';

function parse(...flags: string[]) {
  return settingsOf(addSettings(new Command().exitOverride().configureOutput({ writeErr: () => undefined })).parse(flags, { from: 'user' }));
}

test('by default nothing beyond the namespace is allowed', () => {
  const { identities, crossNamespace, sourceHosts, fluxHosts } = parse();
  expect([identities, crossNamespace]).toEqual([{ users: [], groups: [] }, false]);
  const flux = new URL('http://source-controller.flux-system.svc.cluster.local./a.tar.gz');
  expect([sourceHosts.allows(flux), fluxHosts.allows(flux), fluxHosts.allows(new URL('http://example.com'))]).toEqual([false, true, false]);
});

test('flags repeat, and a name may hold =', () => {
  expect(parse('--allow-user', 'team=cn=bob', '--allow-user', '*=carol', '--source-timeout', '1m30s', '--delete-policy', 'Orphan')).toMatchObject({
    identities: { users: [{ namespace: 'team', name: 'cn=bob' }, { namespace: '*', name: 'carol' }] },
    sourceLimits: { timeoutMs: 90_000 },
    engine: { deletePolicy: 'Orphan' },
  });
});

test.each([
  ['--default-service-account', '', 'Give the name of a service account'],
  ['--default-service-account', 'team/deployer', 'with no namespace'],
  ['--allow-user', 'bob', "'bob' is not NAMESPACE=NAME"],
  ['--allow-group', 'team= padded', 'is not NAMESPACE=NAME'],
  ['--render-timeout', '30', 'Give a duration'],
  ['--source-poll-interval', '9999h', 'Give a duration'],
  ['--max-concurrent-reconciles', '0', 'Give a whole number from 1'],
  ['--update-policy', 'merge', 'Allowed choices'],
])('%s %j is refused', (flag, value, message) => expect(() => parse(flag, value)).toThrow(message));
