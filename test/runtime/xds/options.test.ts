import { xdsCommand } from '../../../src/runtime/xds/options';

function parse(...args) {
  return xdsCommand().exitOverride().configureOutput({ writeErr: () => {} }).action(() => {}).parse(args, { from: 'user' }).opts();
}

test('by default it listens on loopback, with TLS', () => {
  expect(parse()).toMatchObject({ listen: { host: '127.0.0.1', port: 18000 }, tls: true, audience: 'eks-access-xds', tokenLifetime: 3600 });
});

test.each([
  [['--listen', '18000'], 'HOST:PORT'],
  [['--advertise', ':18000'], 'that proxies can reach'],
  [['--token-lifetime', '3607'], 'lasts for months'],
  [['--token-lifetime', '1h'], 'whole number of seconds'],
  [['--max-request-bytes', '32Mi'], 'whole number'],
  [['--ca-secret', 'eks-access-xds-ca'], 'its own state'],
  [['--ca-secret', 'mine', '--no-tls'], 'no use with --no-tls'],
  [['--no-auth'], 'unknown option'],
])('%j is refused', (args, message) => {
  expect(() => parse(...args)).toThrow(message);
});
