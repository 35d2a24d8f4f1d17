import { HostAllowList } from '../../../../src/runtime/operator/hosts';
import { readKubeconfig } from '../../../../src/runtime/operator/identity/kubeconfig';

const PEM = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
const DATA = Buffer.from(PEM).toString('base64');
const ROLE = 'arn:aws:iam::111122223333:role/deploy';
const YAML = `apiVersion: v1
kind: Config
current-context: 012
contexts:
- { name: unused, context: { cluster: none, user: risky } }
- { name: 012, context: { cluster: prod, user: me, namespace: ignored } }
clusters:
- name: prod
  cluster:
    server: https://api.example.com:6443/prefix/
    certificate-authority-data: ${DATA}
    insecure-skip-tls-verify: false
users:
- { name: risky, user: { exec: { command: sh } } }
- name: me
  user:
    token: 0123456789
`;

const read = (bytes: Buffer | string) => readKubeconfig(Buffer.from(bytes), 'Secret t/k, key value', new HostAllowList('--hosts', ['*.example.com']));
const config = (user: object, cluster: object = {}) => JSON.stringify({
  contexts: [{ name: 'only', context: { cluster: 'c', user: 'u' } }],
  clusters: [{ name: 'c', cluster: { server: 'https://api.example.com', ...cluster } }],
  users: [{ name: 'u', user }],
});
const aws = (args: string[], more: object = {}) => config({ exec: { command: 'aws', args, ...more } });

test.each([
  ['clean', YAML],
  ['with a BOM and CRLF', `\ufeff${YAML.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', Buffer.from(`\ufeff${YAML}`, 'utf16le')],
  ['in big-endian UTF-16', Buffer.from(`\ufeff${YAML}`, 'utf16le').swap16()],
  ['with a capital False', YAML.replace('false', 'False')],
  ['between document markers', `---\n${YAML}---\n`],
])('only the current context is read, %s', (_, text) => {
  expect(read(text)).toEqual({ server: 'https://api.example.com:6443/prefix', ca: PEM, token: '0123456789' });
});

test.each([
  ['tokenFile', { tokenFile: 'token' }, {}],
  ['client-key', { 'client-key': 'key.pem' }, {}],
  ['client-certificate', { 'client-certificate': 'cert.pem' }, {}],
  ['auth-provider', { 'auth-provider': { name: 'gcp' } }, {}],
  ['exec', { exec: { command: 'sh' } }, {}],
  ['as-user-extra', { 'as-user-extra': { a: ['b'] } }, {}],
  ['certificate-authority', {}, { 'certificate-authority': 'ca.pem' }],
  ['insecure-skip-tls-verify', {}, { 'insecure-skip-tls-verify': true }],
  ['proxy-url', {}, { 'proxy-url': 'http://proxy.example.com' }],
])('%s is refused even beside a token', (field, user, cluster) => {
  expect(() => read(config({ token: 't', ...user }, cluster))).toThrow(`The kubeconfig in Secret t/k, key value uses '${field}', which is not allowed`);
});

test.each([
  ['thousands of keys', Array.from({ length: 3000 }, (_, index) => `k${index}: v`).join('\n'), "more than about 2000 lines' worth"],
  ['an empty file', '\n', 'is empty'],
  ['a Markdown fence', `\`\`\`\n${YAML}\`\`\``, 'line 1: this is not valid YAML: remove the ``` lines'],
  ['no credentials', config({}), 'has no complete credentials'],
  ['half a key pair', config({ 'client-key-data': DATA }), 'has no complete credentials'],
  ['plain http', config({ token: 'hunter2' }, { server: 'http://api.example.com' }), 'an https URL'],
  ['a password in the URL', config({ token: 't' }, { server: 'https://me:hunter2@api.example.com' }), 'an https URL'],
  ['another host', config({ token: 'hunter2' }, { server: 'https://example.org' }), '--hosts example.org'],
  ['a token of two lines', config({ token: 'hunter2\r\nImpersonate-User: admin' }), 'not one line'],
  ['groups with no user', config({ 'token': 't', 'as-groups': ['a'] }), 'as-groups without as'],
  ['a lost space', config({ 'token:hunter2': 'x' }), 'an unknown field'],
  ['broken YAML', 'users:\n- token: "hunter2\n', 'is not valid YAML'],
  ['base64', Buffer.from(YAML).toString('base64'), 'encoded in base64 twice'],
  ['a missing context', YAML.replace('current-context: 012', 'current-context: gone'), 'has no current context'],
  ['too much text', `${YAML}#${' '.repeat(300_000)}`, 'is larger than'],
  ['deep nesting', '['.repeat(15_000), 'nested more than 256 levels'],
])('%s is refused without quoting a credential', (_, text, message) => {
  expect(() => read(text)).toThrow(message);
  expect(() => read(text)).not.toThrow('hunter2');
});

describe('aws eks get-token', () => {
  const args = ['eks', 'get-token', '--cluster-name=prod', '--region', 'us-gov-west-1', '--role-arn', ROLE];

  test('becomes the built-in login', () => {
    expect(read(aws(args)).eksLogin).toEqual({ clusterName: 'prod', region: 'us-gov-west-1', roleArn: ROLE });
  });

  test.each([
    ['no role', aws(args.slice(0, -2)), "the operator's own AWS credentials are never used"],
    ['a region that is a host', aws(args.map((arg) => arg.replace('us-gov-west-1', 'example.org/'))), 'needs a valid'],
    ['an endpoint', aws([...args, '--endpoint-url', 'https://example.org']), 'runs no command'],
    ['a profile', aws(args, { env: [{ name: 'AWS_PROFILE', value: 'admin' }] }), 'runs no command'],
  ])('is refused with %s', (_, text, message) => expect(() => read(text)).toThrow(message));
});
