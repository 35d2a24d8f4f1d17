import { createHash } from 'node:crypto';
import { A, NODE, STYLES, authenticatorView, dataIn } from './styles';
import { AwsAuthContent, OWNERSHIP_ANNOTATION, RowRequest, editAwsAuth, readOwnership } from '../../../src/contract/aws-auth';

const DEV = `${A}:role/dev`;
const NODES = `${A}:role/node`;
const WINDOWS = { ...NODE, groups: [...NODE.groups, 'eks:kube-proxy-windows'] };
const nodeRow = STYLES['the user guide']([{ arn: NODES, ...NODE }], 'rolearn');
const devRow = `- rolearn: ${DEV}\n  username: legacy\n  groups:\n    - old\n`;

/** An owner is written `stack` or `stack.revision`. */
class Subject {
  public annotations: AwsAuthContent['annotations'] = {};

  public constructor(public data: Record<string, string> = {}) {}

  public claim(name: string, rows: RowRequest[], accounts: string[] = []): this {
    const [stack, revision = '1'] = name.split('.');
    return Object.assign(this, editAwsAuth(this, { claim: { owner: { stack: `${stack}/0`, resource: 'Rows', revision }, rows, accounts } }));
  }

  public release(name: string): this {
    const [stack, revision = '1'] = name.split('.');
    return Object.assign(this, editAwsAuth(this, { release: (owner) => owner.stack === `${stack}/0` && owner.revision === revision }));
  }

  public byHand(change: (mapRoles: string) => string): this {
    this.data = { ...this.data, mapRoles: change(this.data.mapRoles) };
    return this;
  }

  public role(arn: string) {
    return authenticatorView(this.data).roles.get(arn);
  }
}

describe('text', () => {
  test.each(Object.keys(STYLES))('%s is the same to the byte after an add and a remove', (style) => {
    const data = dataIn(style, [{ arn: NODES, ...NODE }, { arn: DEV, username: 'legacy' }], []);
    const map = new Subject(data).claim('a', [
      { arn: NODES, ...WINDOWS }, { arn: DEV, groups: ['dev', 'yes'] }, { arn: `${A}:role/new`, groups: ['x'] }, { arn: `${A}:user/t/bob`, groups: [] },
    ]);
    expect(map.role(NODES)).toEqual(WINDOWS);
    expect(map.role(DEV)).toEqual({ username: 'legacy', groups: ['dev', 'yes'] });
    expect(map.role(`${A}:role/new`)).toEqual({ username: 'arn:aws:sts::111122223333:assumed-role/new/{{SessionName}}', groups: ['x'] });
    expect(authenticatorView(map.data).users.get(`${A}:user/t/bob`)).toEqual({ username: `${A}:user/t/bob`, groups: [] });
    expect(map.release('a').data).toEqual(data);
    expect(map.annotations).toEqual({});
  });

  test('a new row is written as the user guide writes it, and JSON stays JSON', () => {
    expect(new Subject().claim('a', [{ arn: NODES, ...NODE }], ['012345678901']).data).toEqual({ mapRoles: nodeRow, mapAccounts: '- "012345678901"\n' });
    const json = new Subject({ mapRoles: `[{"rolearn":"${DEV}"}]` }).claim('a', [{ arn: DEV, groups: ['x'] }, { arn: NODES, ...NODE }]);
    expect(JSON.parse(json.data.mapRoles)).toEqual([{ rolearn: DEV, groups: ['x'] }, { rolearn: NODES, ...NODE }]);
  });

  test.each(['', '\n', '""', '``', '[]', '[]\n', 'null', '[] # none', '# none', '# none\n', '---\n'])('the empty list %j comes back', (mapRoles) => {
    const map = new Subject({ mapRoles }).claim('a', [{ arn: NODES, ...NODE }]).claim('b', [{ arn: DEV, groups: [] }]);
    expect(map.role(NODES)).toEqual(NODE);
    expect(map.release('a').release('b').data).toEqual({ mapRoles });
  });

  test.each(['  groups:\n', '  groups: ~\n', '  groups: # none\n', '  groups: []\n'])('a row with %j takes groups', (groups) => {
    const map = new Subject({ mapRoles: `- rolearn: ${DEV}\n${groups}  username: u\n` }).claim('a', [{ arn: DEV, groups: ['x'] }]);
    expect(map.role(DEV)).toEqual({ username: 'u', groups: ['x'] });
    expect(map.release('a').role(DEV)).toEqual({ username: 'u', groups: [] });
  });

  test.each(['{{SessionName}}', 'a: b', '# x', '012', 'no', 'null', 'x\n- rolearn: y', '"\'\\', 'é\u2028\x85😀', ' pad ', '*a', 'a:'])('%j stays text', (name) => {
    for (const mapRoles of [nodeRow, JSON.stringify([{ rolearn: NODES }])]) {
      const map = new Subject({ mapRoles }).claim('a', [{ arn: DEV, username: name, groups: [name] }, { arn: NODES, groups: [name] }]);
      expect(map.role(DEV)).toEqual({ username: name, groups: [name] });
      expect(map.release('a').data).toEqual({ mapRoles });
    }
  });

  test.each(['a', 'b', 'c'])('groups that anchors share are added to the row %s alone', (name) => {
    const mapRoles = `- &base\n  rolearn: ${A}:role/a\n  username: u\n  groups: &g\n  - x\n- rolearn: ${A}:role/b\n  groups: *g\n- <<: *base\n  rolearn: ${A}:role/c\n`;
    const map = new Subject({ mapRoles }).claim('a', [{ arn: `${A}:role/${name}`, groups: ['new'] }]);
    for (const other of ['a', 'b', 'c']) {
      expect(map.role(`${A}:role/${other}`)!.groups).toEqual(other === name ? ['x', 'new'] : ['x']);
    }
    expect(authenticatorView(map.release('a').data)).toEqual(authenticatorView({ mapRoles }));
  });

  test('a Fargate row, a roleARN row, a bare account id and foreign keys all survive', () => {
    const data = {
      mapRoles: `- groups:\n  - system:node-proxier\n  rolearn: ${A}:role/fargate\n  username: system:node:{{SessionName}}\n- roleARN: ${A}:role/Ops\n`,
      mapAccounts: '- 012345678901\n',
      notes: 'keep',
    };
    const map = Object.assign(new Subject(data), { annotations: { team: 'x' } }).claim('a', [{ arn: DEV, groups: [] }], ['012345678901', '000000000007']);
    expect(map.data.mapRoles.startsWith(data.mapRoles)).toBe(true);
    expect(map.data.mapAccounts).toBe('- 012345678901\n- "000000000007"\n');
    expect(map.release('a')).toMatchObject({ data, annotations: { team: 'x' } });
  });

  test.each([
    [`${nodeRow} - broken: [`, /mapRoles cannot be read: line 6.*Nothing was changed/],
    [`- rolearn: ${DEV}\n  groups: admins\n`, /groups of .*role\/dev are not a list/],
    [`- rolearn: ${DEV}\n  groups: [a]\n  <<: {groups: [b]}\n`, /cannot be edited safely/],
  ])('%j is never overwritten', (mapRoles, message) => {
    expect(() => new Subject({ mapRoles }).claim('a', [{ arn: DEV, groups: ['x'] }])).toThrow(message);
  });

  test('broken text stops no one who has nothing in it', () => {
    expect(new Subject({ mapRoles: '- [' }).release('a').data).toEqual({ mapRoles: '- [' });
    expect(new Subject({ mapAccounts: '- [' }).claim('a', [{ arn: NODES, ...NODE }]).data).toEqual({ mapAccounts: '- [', mapRoles: nodeRow });
  });
});

describe('owners', () => {
  test('a row has the groups of all its owners, and goes with the last', () => {
    const map = new Subject().claim('a', [{ arn: NODES, ...WINDOWS }], ['444455556666']).claim('b', [{ arn: `${A}:role/NODE`, ...NODE }], ['444455556666']);
    expect(map.role(NODES)).toEqual(WINDOWS);
    expect(map.release('a').data).toEqual({ mapRoles: nodeRow, mapAccounts: '- "444455556666"\n' });
    expect(map.release('b').data).toEqual({});
  });

  test('a stack changes its own username at once, and a rollback changes it back', () => {
    const map = new Subject().claim('a.1', [{ arn: DEV, username: 'one', groups: ['x'] }]).claim('a.2', [{ arn: DEV, username: 'two', groups: ['y'] }]);
    expect(map.role(DEV)).toEqual({ username: 'two', groups: ['x', 'y'] });
    expect(map.release('a.2').role(DEV)).toEqual({ username: 'one', groups: ['x'] });
  });

  test('nodes keep their username until their claim has gone', () => {
    const map = new Subject().claim('a.1', [{ arn: NODES, ...NODE }]).claim('a.2', [{ arn: NODES, username: 'ci', groups: [] }]);
    expect(map.role(NODES)).toEqual(NODE);
    expect(map.release('a.1').role(NODES)).toEqual({ username: 'ci', groups: [] });
  });

  test.each([
    ['two usernames', { username: 'one' }, { username: 'two' }, /the stack a maps it as 'one'.*Leave out the username/],
    ['a username for nodes', NODE, { username: 'two' }, /the stack a maps it as 'system:node:/],
    ['nodes on a role of people', {}, NODE, /the stack a maps it as 'arn:.*a role of their own/],
  ])('stacks that disagree are refused: %s', (_, first, second, message) => {
    const map = new Subject().claim('a', [{ arn: DEV, groups: [], ...first }]);
    expect(() => map.claim('b', [{ arn: DEV, groups: [], ...second }])).toThrow(message);
  });

  test('a claim without a username goes along with any', () => {
    const map = new Subject().claim('a', [{ arn: NODES, ...NODE }]).claim('b', [{ arn: NODES, groups: ['x'] }]).claim('c', [{ arn: NODES, ...NODE }]);
    expect(map.role(NODES)).toEqual({ ...NODE, groups: [...NODE.groups, 'x'] });
  });
});

describe('a row that was there before', () => {
  test('keeps a group that we also claimed', () => {
    const map = new Subject({ mapRoles: devRow }).claim('a', [{ arn: DEV, username: 'legacy', groups: ['old', 'new'] }]);
    expect(map.data.mapRoles).toBe(`${devRow}    - new\n`);
    expect(map.release('a')).toMatchObject({ data: { mapRoles: devRow } });
  });

  test.each([[devRow, { arn: DEV, ...NODE }], [nodeRow, { arn: NODES, username: 'ci', groups: [] }]])('never loses its username', (mapRoles, row) => {
    expect(() => new Subject({ mapRoles }).claim('a', [row])).toThrow(/its row, mapRoles\[0\], has the username/);
  });

  test('is the duplicate in force, in whichever list', () => {
    const data = { mapUsers: `- userarn: ${DEV}\n  groups: [new]\n- userarn: ${DEV}\n  groups: [old]\n` };
    const map = new Subject(data).claim('a', [{ arn: DEV, groups: ['new'] }]);
    expect(map.data).toEqual({ mapUsers: data.mapUsers.replace('[old]', '[old,"new"]') });
    expect(map.release('a').data).toEqual(data);
  });

  test('stays dead if it has a path', () => {
    const mapRoles = `- rolearn: ${A}:role/team/dev\n  groups: [system:masters]\n`;
    expect(new Subject({ mapRoles }).claim('a', [{ arn: DEV, username: 'u', groups: [] }]).role(DEV)).toEqual({ username: 'u', groups: [] });
  });
});

describe('edits by others while we own a row', () => {
  test('their changes to their row stay, even after a tool has rewritten it', () => {
    const map = new Subject({ mapRoles: devRow }).claim('a', [{ arn: DEV, groups: ['new'] }]);
    map.byHand(() => JSON.stringify([{ groups: ['new', 'theirs'], rolearn: DEV, username: 'renamed' }]));
    expect(map.release('a').role(DEV)).toEqual({ username: 'renamed', groups: ['theirs'] });
  });

  test('our row that they built on stays, without our groups', () => {
    const map = new Subject().claim('a', [{ arn: DEV, username: 'u', groups: ['ours'] }]).byHand((text) => `${text}    - theirs\n`);
    expect(map.release('a').role(DEV)).toEqual({ username: 'u', groups: ['theirs'] });
  });

  test('our node row that they built on stays a working node row', () => {
    const map = new Subject().claim('a', [{ arn: NODES, ...NODE }]).byHand((text) => `${text}    - eks:kube-proxy-windows\n`);
    expect(map.release('a').role(NODES)).toEqual(WINDOWS);
  });

  test('our row that a tool has only reformatted is still ours', () => {
    const map = new Subject().claim('a', [{ arn: NODES, ...NODE }]);
    map.byHand(() => STYLES['sorted fields, as EKS writes']([{ arn: NODES, ...NODE, groups: [...NODE.groups].reverse() }], 'rolearn'));
    expect(map.release('a').data).toEqual({});
  });

  test('a duplicate that eksctl appends gets our groups at the next claim, and outlasts us', () => {
    const map = new Subject().claim('a.1', [{ arn: NODES, ...WINDOWS }]).byHand((text) => text + nodeRow);
    expect(map.claim('a.2', [{ arn: NODES, ...WINDOWS }]).release('a.1').role(NODES)).toEqual(WINDOWS);
    expect(map.release('a.2').data.mapRoles).toBe(nodeRow);
  });

  test('what they removed comes back with a claim, and never with a release', () => {
    const rows = [{ arn: DEV, username: 'u', groups: ['x'] }, { arn: NODES, ...NODE }];
    const map = new Subject().claim('a', rows).claim('b', rows).byHand(() => `- rolearn: ${DEV}\n  username: u\n`).release('b');
    expect([map.role(DEV), map.role(NODES)]).toEqual([{ username: 'u', groups: [] }, undefined]);
    map.claim('a', rows);
    expect([map.role(DEV), map.role(NODES)]).toEqual([{ username: 'u', groups: ['x'] }, NODE]);
    expect(map.release('a').data).toEqual({});
  });

  test('a username that they changed does not stop a rollback', () => {
    const rows = [{ arn: DEV, username: 'ours', groups: [] }];
    expect(new Subject().claim('a', rows).byHand((text) => text.replace('ours', 'theirs')).claim('a', rows).role(DEV)!.username).toBe('theirs');
  });

  test('their comments inside our row stay', () => {
    const map = new Subject().claim('a', [{ arn: NODES, ...NODE }]).byHand((text) => text.replace('  groups:', '  # ask ops\n  groups:'));
    expect(map.release('a').data.mapRoles).toBe('  # ask ops\n');
  });
});

describe('the record', () => {
  test('version 1 is written and read in this form', () => {
    const record = {
      version: 1,
      owners: [{ stack: 'a/0', resource: 'Rows', revision: '1' }],
      rows: [
        { arn: DEV, claims: [{ owner: 0, groups: ['new'] }], loans: [{ at: 0, username: 'legacy', groups: ['new'] }] },
        { arn: NODES, claims: [{ owner: 0, ...NODE }], own: NODE },
      ],
      accounts: [{ id: '444455556666', owners: [0], own: true }],
      blanks: { mapAccounts: null },
    };
    const map = new Subject({ mapRoles: devRow }).claim('a', [{ arn: DEV, groups: ['new'] }, { arn: NODES, ...NODE }], ['444455556666']);
    expect(JSON.parse(map.annotations[OWNERSHIP_ANNOTATION])).toEqual(record);
  });

  test.each([
    ['{"version":2}', /format version 2.*Upgrade/], ['{', /is damaged/], ['{"version":1}', /is damaged/], ['{"version":1,"gzip":"AAAA"}', /is damaged/],
    ['{"version":1,"owners":[],"rows":[{"arn":"a","claims":[{"owner":0,"groups":[]}]}],"accounts":[]}', /is damaged/],
  ])('%s is refused', (text, message) => {
    expect(() => Object.assign(new Subject(), { annotations: { [OWNERSHIP_ANNOTATION]: text } }).release('a')).toThrow(message);
  });

  const many = (count: number, groups: string[]) => Array.from({ length: count }, (_, index) => {
    const random = createHash('sha256').update(String(index)).digest('base64url').slice(0, 13);
    return { arn: `${A}:role/Platform-Team${index}DeployRole-${random}`, groups: [`team-${index}`, ...groups] };
  });

  test('is compressed when it is large', () => {
    const map = new Subject().claim('a.1', many(200, [])).claim('a.2', many(200, ['all']));
    expect(Object.keys(JSON.parse(map.annotations[OWNERSHIP_ANNOTATION]))).toEqual(['version', 'gzip']);
    expect([...readOwnership(map.annotations).rows.values()].map(({ claims }) => claims.length)).toEqual(Array(200).fill(2));
  });

  test('the limits of Kubernetes are named', () => {
    expect(() => new Subject({ other: 'x'.repeat(1024 * 1024 - 50) }).claim('a', many(1, []))).toThrow(/a ConfigMap holds 1048576/);
    const crowded = Object.assign(new Subject(), { annotations: { other: 'x'.repeat(256 * 1024 - 50) } });
    expect(() => crowded.claim('a', many(1, []))).toThrow(/annotations of aws-auth have room for 24/);
  });
});
