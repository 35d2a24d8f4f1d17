import * as fs from 'node:fs';
import { transformSync } from '@swc/core';
import { parse, stringify } from 'yaml';
import { cli, file, fixture, json, scratch } from './run';
import * as library from '../../src';
import { A, ENTRY, existingCluster, newStack, policiesOf, properties } from '../app';

const ADMIN = [{ PolicyArn: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy', AccessScope: { Type: 'cluster' } }];
const NODE = { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:bootstrappers', 'system:nodes'] };

function awsAuth(roles: object[], more: object = {}) {
  return file(stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'aws-auth' }, data: { mapRoles: stringify(roles, { compat: 'yaml-1.1' }), ...more } }));
}

const plan = (roles: object[], ...args: string[]) => json('migrate', '--aws-auth', awsAuth(roles), ...args);

test('nodes get a type, admins a policy, and the last duplicate wins', async () => {
  const { code, entries, needsNoEntry, notes } = await json('migrate', '--aws-auth', fixture('by-hand.yaml'));
  expect(entries).toEqual([
    { PrincipalArn: `${A}:role/linux-nodes`, Type: 'EC2_LINUX' },
    { PrincipalArn: `${A}:role/windows-nodes`, Type: 'EC2_WINDOWS' },
    { PrincipalArn: `${A}:role/platform`, Type: 'STANDARD', KubernetesGroups: ['auditors'], AccessPolicies: ADMIN },
    { PrincipalArn: `${A}:role/release`, Type: 'STANDARD', Username: 'release-bot' },
    { PrincipalArn: `${A}:user/team/dana`, Type: 'STANDARD', Username: 'dana-111122223333', KubernetesGroups: ['developers'] },
  ]);
  expect(needsNoEntry).toMatchObject([{ row: `mapUsers[0] (${A}:user/team/dana)` }]);
  expect(notes).toContainEqual(expect.stringContaining("the username 'platform-{{SessionName}}' needs a colon"));
  expect(code).toBe(0);
});

test('a placeholder, an account and a service-linked role are three findings, and API mode is not safe', async () => {
  const { code, entries, cannotMove, apiSafeAfterwards } = await json('migrate', '--aws-auth', awsAuth([
    { rolearn: '<ARN of the node role>', ...NODE },
    { rolearn: `${A}:role/AWSServiceRoleForAmazonEMRContainers`, username: 'emr-containers' },
    { rolearn: `${A}:role/dev`, groups: ['first'] },
    { rolearn: `${A}:role/dev`, groups: ['last'] },
  ], { mapAccounts: '- 012345678901' }));
  expect(cannotMove.map(({ row, reason }) => `${row}: ${reason}`)).toEqual([
    expect.stringMatching(/^mapRoles\[0\] .*placeholder.*is not an ARN/),
    expect.stringMatching(/^mapRoles\[1\] .*service-linked role/),
    expect.stringMatching(/^mapAccounts \(012345678901\): no access entry admits a whole account/),
  ]);
  expect(entries).toEqual([{ PrincipalArn: `${A}:role/dev`, Type: 'STANDARD', KubernetesGroups: ['last'] }]);
  expect([apiSafeAfterwards, code]).toEqual([false, 1]);
});

test('a dead row never becomes a grant, but lends its path to the row that works', async () => {
  const { code, entries, cannotMove, apiSafeAfterwards } = await json('migrate', '--aws-auth', fixture('terraform-dump.yaml'));
  expect(entries.map(({ PrincipalArn }) => PrincipalArn))
    .toEqual([`${A}:role/linux-nodes`, `${A}:role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Dev_0a1b2c3d4e5f6a7b`]);
  expect(cannotMove.map(({ reason }) => reason)).toEqual([/has a path/, /has a path/, /STS session/].map((cause) => expect.stringMatching(cause)));
  expect([apiSafeAfterwards, code]).toEqual([true, 0]);
});

test.each([
  [{ username: 'system:admin' }, "begins with 'system:'"],
  [{ username: 'dev-{{SessionName}}' }, 'needs a colon'],
  [{ username: 'key:{{AccessKeyID}}' }, 'does not fill in {{AccessKeyID}}'],
  [{ groups: ['team-{{SessionName}}'] }, 'does not fill in {{SessionName}}'],
  [{ groups: ['system:monitoring'] }, "the group 'system:monitoring' begins with 'system:'"],
  [{ ...NODE, groups: [...NODE.groups, 'system:masters'] }, "a node's row with other groups"],
  [{ rolearn: `${A}:role/AWSReservedSSO_Dev_0a1b2c3d4e5f6a7b` }, 'Use --cluster'],
  [{ rolearn: `${A}:user/bob`, ...NODE }, 'needs a role'],
  [{ rolearn: 'arn:aws:iam::1234567890:role/short' }, "has the account id '1234567890'"],
  [{ rolearn: 'arn:aws:iam::xxxxxxxxxxxx:role/masked' }, 'placeholder'],
])('%j cannot move', async (row, cause) => {
  expect(await plan([{ rolearn: `${A}:role/dev`, ...row }]))
    .toMatchObject({ entries: [], cannotMove: [{ reason: expect.stringContaining(cause) }], apiSafeAfterwards: false });
});

test('principals that have an entry, or get one from EKS, get none, and the plan says so', async () => {
  const fargate = { username: 'system:node:{{SessionName}}', groups: [...NODE.groups, 'system:node-proxier'] };
  expect(await plan([{ rolearn: `${A}:role/mng`, ...NODE }, { rolearn: `${A}:role/pods`, ...fargate }], '--has-entry', `${A}:role/path/mng`)).toMatchObject({
    entries: [],
    needsNoEntry: [{ reason: 'it has an access entry already' }, { reason: expect.stringContaining('Fargate profile') }],
    apiSafeAfterwards: true,
  });
});

test("the policy is in the principal's partition", async () => {
  const { entries } = await plan([{ rolearn: 'arn:aws-cn:iam::111122223333:role/admin', groups: ['system:masters'] }]);
  expect(entries[0].AccessPolicies[0].PolicyArn).toMatch(/^arn:aws-cn:eks::/);
});

describe('the plan is ready to use', () => {
  const odd = ["o'clock\\", 'no', '012', 'a: b # c', 'line\nbreak'];
  const source = () => awsAuth([
    { rolearn: `${A}:role/nodes`, ...NODE },
    { rolearn: `${A}:role/admin`, username: 'yes', groups: ['system:masters', ...odd] },
    { rolearn: 'arn:aws:iam::444455556666:role/admin', username: 'partner' },
    { rolearn: 'not an ARN\nkind: process.exit()' },
  ]);
  const expected = [
    ['role/admin', 'STANDARD', 'yes', [...odd].sort(), ['ClusterAdmin: *']],
    ['role/nodes', 'EC2_LINUX', undefined, undefined, []],
    ['role/admin', 'STANDARD', 'partner', undefined, []],
  ];
  const summary = (entries: any[]) => entries.sort((a, b) => (a.PrincipalArn < b.PrincipalArn ? -1 : 1))
    .map((entry) => [entry.PrincipalArn.split(':')[5], entry.Type, entry.Username, entry.KubernetesGroups, policiesOf(entry)]);

  test('as YAML, for synth', async () => {
    const { stdout, stderr } = await cli('migrate', '--aws-auth', source(), '--name', 'prod', '--region', 'eu-west-1');
    expect(stderr).toContain('3 rows move to access entries.\nCannot move:');
    expect(parse(stdout, { version: '1.1' })).toEqual(parse(stdout));
    expect(parse(stdout).metadata).toEqual({ name: 'prod', region: 'eu-west-1' });
    const out = scratch();
    expect((await cli('synth', file(stdout), '--out', out)).code).toBe(0);
    const { Resources } = JSON.parse(fs.readFileSync(`${out}/eks-access-cluster-prod.template.json`, 'utf8'));
    expect(summary(Object.values<any>(Resources).filter(({ Type }) => Type === ENTRY).map(({ Properties }) => Properties))).toEqual(expected);
  });

  test('as TypeScript', async () => {
    const { stdout } = await cli('migrate', '--aws-auth', source(), '--format', 'typescript');
    const { code } = transformSync(stdout, { jsc: { parser: { syntax: 'typescript' } }, module: { type: 'commonjs' } });
    const exported: any = {};
    new Function('exports', 'require', code)(exported, () => library);
    const stack = newStack();
    exported.grantMigratedAccess(existingCluster(stack));
    expect(summary(properties(stack, ENTRY))).toEqual(expected);
  });
});

describe('the file', () => {
  const clean = fs.readFileSync(fixture('by-hand.yaml'), 'utf8');

  test.each([
    ['a BOM and CRLF', `\ufeff${clean.replace(/\n/g, '\r\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['JSON', JSON.stringify(parse(clean))],
    ['a List', stringify({ kind: 'List', items: [{ kind: 'ConfigMap', metadata: { name: 'coredns' } }, parse(clean)] })],
    ['other documents', `kind: Namespace\n---\n${clean}---\n`],
  ])('reads the same with %s', async (_, content) => {
    expect(await json('migrate', '--aws-auth', file(content))).toEqual(await json('migrate', '--aws-auth', fixture('by-hand.yaml')));
  });

  test.each([
    ['a list without its bar', clean.replace('mapRoles: |', 'mapRoles:'), 'Write "mapRoles: |"'],
    ['a list that does not parse', clean.replace('      username: release-bot', '     username: release-bot'), 'mapRoles cannot be read'],
    ['lists outside data', 'kind: ConfigMap\ndata:\nmapRoles: "[]"', 'mapRoles must stand under "data:"'],
    ['broken YAML', 'kind: ConfigMap\ndata: {', 'line 2: this is not valid YAML'],
    ['nothing', '', 'holds no ConfigMap named aws-auth'],
    ['a misspelt kind', clean.replace('ConfigMap', 'Configmap'), 'only {"kind":"Configmap","name":"aws-auth"}'],
    ['two of them', `${clean}---\n${clean}`, 'holds 2 ConfigMaps'],
    ['deep nesting', '['.repeat(100_000), 'nested more than 256 levels'],
    ['too many bytes', '#'.repeat(5 * 2 ** 20), 'larger than 4 MiB'],
  ])('is refused with %s', async (_, content, cause) => {
    expect(await cli('migrate', '--aws-auth', file(content))).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(cause) });
  });
});
