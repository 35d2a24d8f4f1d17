import { A, NODE, STYLES, dataIn } from './styles';
import { readAwsAuth } from '../../../src/contract/aws-auth';

const row = (name: string, rest = '') => `- rolearn: ${A}:role/${name}\n  username: ${name}\n${rest}`;

test.each(Object.keys(STYLES))('reads the same rows from %s', (style) => {
  const data = dataIn(style, [{ arn: `${A}:role/node`, ...NODE }, { arn: `${A}:role/dev`, username: 'dev' }], [{ arn: `${A}:user/t/bob`, username: 'bob' }]);
  expect(readAwsAuth(data)).toEqual({
    rows: [
      { key: 'mapRoles', index: 0, arn: `${A}:role/node`, ...NODE, status: 'effective' },
      { key: 'mapRoles', index: 1, arn: `${A}:role/dev`, username: 'dev', groups: [], status: 'effective' },
      { key: 'mapUsers', index: 0, arn: `${A}:user/t/bob`, username: 'bob', groups: [], status: 'effective' },
    ],
    accounts: [],
    problems: [],
  });
});

test.each(['', ' \n', '""', "''", '``\n', '[]', '~', '# none\n', '---\n'])('%j is an empty list', (text) => {
  expect(readAwsAuth({ mapRoles: text, mapAccounts: text })).toEqual({ rows: [], accounts: [], problems: [] });
});

test('account ids keep their leading zeros, and others are reported', () => {
  const { accounts, problems } = readAwsAuth({ mapAccounts: '- 012345678901\n- "012345678901"\n- 000000000007\n- 1234567890\n' });
  expect(accounts).toEqual(['012345678901', '000000000007']);
  expect(problems).toEqual([{ key: 'mapAccounts', index: 3, kind: 'suspect', message: expect.stringContaining("'1234567890', which is not an account id") }]);
});

test('the last duplicate is in force whatever its case, and mapRoles comes before mapUsers', () => {
  const { rows } = readAwsAuth({ mapRoles: row('dev') + row('DEV'), mapUsers: `- userarn: ${A}:role/dev\n- userarn: ${A}:role/other\n` });
  expect(rows.map(({ status }) => status)).toEqual(['shadowed', 'effective', 'shadowed', 'effective']);
  expect(rows[2].reason).toBe('mapRoles[1] has the same ARN and replaces it');
});

test.each([
  [`- rolearn: ${A}:role/team/dev`, `Write ${A}:role/dev`],
  ['- rolearn: arn:aws:sts::111122223333:assumed-role/dev/me', 'is an STS session'],
  ["- rolearn: '<your role>'", 'is not an ARN'],
  ['- rolearn: arn:aws:iam::1234567890:role/dev', 'Give all 12 digits'],
  [`- rolearn: ${A}:instance-profile/node`, 'is an instance profile'],
  [`- rolearn: "${A}:role/dev "`, 'invalid name'],
  [`- userarn: ${A}:user/bob`, 'it has no rolearn'],
  ['- sso: {permissionSetName: Admin}', 'it has no rolearn'],
  [`- ${A}:role/dev`, 'it has no rolearn'],
])('%s is dead', (mapRoles, reason) => {
  expect(readAwsAuth({ mapRoles }).rows).toMatchObject([{ status: 'dead', reason: expect.stringContaining(reason) }]);
});

test.each(['ARN:AWS:IAM::111122223333:USER/Bob', `${A}:root`, 'arn:aws:sts::111122223333:federated-user/bob'])('%s can match', (arn) => {
  expect(readAwsAuth({ mapUsers: `- userarn: ${arn}` }).rows).toMatchObject([{ arn, status: 'effective' }]);
});

test.each([
  ['  groups: system:masters\n', [], 'not a list'],
  ['  groups: [on, "off", 7]\n', ['off'], 'Put quotes around it'],
  ['  groups: ["dev "]\n', ['dev '], 'outer spaces'],
  ['  groups:\n    - dev\n     - ops\n', ['dev - ops'], 'looks like several'],
])('%j loads, but not as it was meant', (rest, groups, message) => {
  const { rows, problems } = readAwsAuth({ mapRoles: row('dev', rest) });
  expect(rows).toMatchObject([{ groups, status: 'effective' }]);
  expect(problems[0]).toMatchObject({ kind: 'suspect', index: 0, message: expect.stringContaining(message) });
});

test('follows anchors and merge keys, and reads the first document alone', () => {
  const mapRoles = `- &base\n  rolearn: ${A}:role/a\n  groups: &g [x]\n- <<: *base\n  rolearn: ${A}:role/b\n${row('c', '  groups: *g\n')}---\n${row('d')}`;
  expect(readAwsAuth({ mapRoles }).rows.map(({ arn, groups }) => [arn.at(-1), groups])).toEqual([['a', ['x']], ['b', ['x']], ['c', ['x']]]);
});

const bomb = Array.from({ length: 12 }, (_, i) => `- &a${i + 1} [${Array(9).fill(`*a${i}`)}]\n`).join('');

test.each([
  ['bad indentation', row('dev', ' groups: [a]\n'), 'line 3'],
  ['a bare template', `- rolearn: ${A}:role/dev\n  username: {{SessionName}}\n`, 'line 2: a key is not text. Put quotes'],
  ['a tab', row('dev', '\tgroups: [a]\n'), 'line 3: this is not valid YAML: it is indented with a tab'],
  ['a no-break space', row('dev', '  groups:\u00a0[a]\n'), 'line 3: this is not valid YAML: replace the no-break space'],
  ['a fence', `\`\`\`yaml\n${row('dev')}\`\`\``, 'line 1: this is not valid YAML: remove the ``` lines'],
  ['a comment of JavaScript', '// rows\n[{"rolearn": "a"}]', 'line 1: this is not valid YAML: remove the // comment'],
  ['a tab after a dash', row('dev', '  groups:\n  -\ta\n'), 'line 4: a tab follows a dash'],
  ['a broken key', '[{"role\narn": "a"}]', 'spans lines'],
  ['a question mark in brackets', row('dev', '  groups: [a?]\n'), 'a? is inside brackets'],
  ['a line separator', row('d\u2028v'), 'control character'],
  ['a tab before a comment', row('dev', '\t# note\n'), 'line 3: it is indented with a tab'],
  ['an escaped slash', '[{"rolearn": "role\\/dev"}]', 'a slash is escaped'],
  ['a mapping', `rolearn: ${A}:role/dev\n`, 'it is not a list'],
  ['a list in place of text', [{ rolearn: `${A}:role/dev` }], 'Write "mapRoles: |"'],
  ['an alias with no anchor', row('dev', '  groups: *admins\n'), 'line 3: an alias has no anchor'],
  ['a control character', row('d\x1bv'), 'control character'],
  ['deep nesting', '['.repeat(258) + ']'.repeat(258), '256 levels'],
  ['very deep nesting', '['.repeat(3000), 'cannot be read'],
  ['an alias bomb', `- &a0 x\n${bomb}`, 'aliases expand'],
  ['too much text', row('x'.repeat(600_000)), '1 MiB'],
])('%s drops its key and no other', (_, mapRoles, message) => {
  const { rows, problems } = readAwsAuth({ mapRoles, mapUsers: `- userarn: ${A}:user/bob` });
  expect(rows).toMatchObject([{ key: 'mapUsers', status: 'effective' }]);
  expect(problems).toEqual([{ key: 'mapRoles', kind: 'unreadable', message: expect.stringContaining(message) }]);
});

test('a key in the wrong case is ignored and reported', () => {
  expect(readAwsAuth({ maproles: row('dev') })).toMatchObject({ rows: [], problems: [{ message: expect.stringContaining('Write mapRoles') }] });
});
