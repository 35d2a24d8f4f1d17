import fc from 'fast-check';
import { A, STYLES, authenticatorView, dataIn } from './styles';
import { AwsAuthContent, RowRequest, editAwsAuth } from '../../../src/contract/aws-auth';
import { ownerChange } from '../../../src/runtime/handler/owner';

const ARNS = [`${A}:role/a`, `${A}:role/b`, `${A}:role/c`, `${A}:user/d`, `${A}:user/t/e`];
const ACCOUNTS = ['012345678901', '000000000007', '444455556666'];
const groups = fc.shuffledSubarray(['g1', 'g2', 'system:masters', 'eks:x']);

const foreignRows = fc.array(fc.record({
  arn: fc.constantFrom(...ARNS, `${A}:role/A`, `${A}:role/path/a`),
  username: fc.constantFrom('u1', 'u2', 'system:node:{{SessionName}}'),
  groups: groups.filter((list) => list.length > 0),
}, { requiredKeys: ['arn', 'username'] }), { maxLength: 4 });

const firstData = fc.tuple(
  fc.constantFrom(...Object.keys(STYLES)), foreignRows, foreignRows,
  fc.constantFrom<object>({}, { mapAccounts: '- 012345678901\n' }, { mapAccounts: '[012345678901, "444455556666"]' }, { mapAccounts: '[]' }),
).map(([style, roles, users, accounts]) => ({ ...dataIn(style, roles, users), ...accounts }));

const content = fc.record({
  rows: fc.uniqueArray(
    fc.record({ arn: fc.constantFrom(...ARNS), username: fc.option(fc.constantFrom('u1', 'u3'), { nil: undefined, freq: 2 }), groups }),
    { selector: ({ arn }) => arn, maxLength: 3 },
  ),
  accounts: fc.subarray(ACCOUNTS),
});

const deployment = fc.record({
  stack: fc.constantFrom('one', 'two'),
  logicalId: fc.constantFrom('X', 'Y'),
  /** Absent: the resource is removed. */
  next: fc.option(content, { nil: undefined }),
  /** How it ends. A lost answer means that the write landed and CloudFormation saw a failure. */
  end: fc.constantFrom('commit', 'commit', 'rollback by update', 'rollback by delete', 'lost answer'),
});

interface Content {
  rows: RowRequest[];
  accounts: string[];
}

function meaning(data: Record<string, string>) {
  const { roles, users, accounts } = authenticatorView(data);
  return { of: (arn: string) => roles.get(arn) ?? users.get(arn), accounts };
}

test('any sequence of deployments keeps every right in force, grants no other, and ends with the first text', () => {
  fc.assert(fc.property(firstData, fc.array(deployment, { minLength: 1, maxLength: 8 }), (data, deployments) => {
    let map: AwsAuthContent = { data, annotations: { theirs: 'x' } };
    const first = meaning(data);
    const live = new Map<string, { physicalId: string; content: Content }>();

    const check = (exactly: boolean) => {
      const now = meaning(map.data);
      const contents = [...live.values()].map((each) => each.content);
      for (const arn of ARNS) {
        const rows = [first.of(arn) ?? [], ...contents.map((each) => each.rows.filter((row) => row.arn === arn))].flat();
        const wanted = new Set(rows.flatMap((row) => row.groups));
        const actual = now.of(arn);
        expect(new Set(actual?.groups.filter((group) => exactly || wanted.has(group)))).toEqual(wanted);
        if (exactly || rows.length > 0) {
          expect(actual !== undefined).toBe(rows.length > 0);
        }
        const usernames = rows.flatMap((row) => row.username ?? []);
        if (first.of(arn) || (exactly && usernames.length > 0)) {
          expect(first.of(arn) ? [usernames[0]] : usernames).toContain(actual!.username);
        }
      }
      const accounts = new Set([...first.accounts, ...contents.flatMap((each) => each.accounts)]);
      expect(new Set([...now.accounts].filter((account) => exactly || accounts.has(account)))).toEqual(accounts);
    };

    const send = (key: string, type: 'Create' | 'Update' | 'Delete', physicalId: string | undefined, properties: Content) => {
      const [stack, logicalId] = key.split(' ');
      const change = ownerChange({ type, stackId: `stack/${stack}/id`, logicalId, physicalId, properties }, properties);
      map = editAwsAuth(map, { claim: type === 'Delete' ? undefined : { owner: change.owner, ...properties }, release: change.releases });
      check(false);
      return change.physicalId;
    };

    const remove = (key: string) => {
      const old = live.get(key);
      if (live.delete(key)) {
        send(key, 'Delete', old!.physicalId, old!.content);
      }
    };

    const deploy = (key: string, next: Content, end: string) => {
      const old = live.get(key);
      let physicalId: string;
      try {
        physicalId = send(key, old ? 'Update' : 'Create', old?.physicalId, next);
      } catch (error) {
        expect((error as Error).message).toContain('cannot have the username');
        return;
      }
      if (physicalId === old?.physicalId) {
        return;
      }
      if (end === 'commit') {
        live.set(key, { physicalId, content: next });
        if (old) {
          send(key, 'Delete', old.physicalId, old.content);
        }
      } else if (end === 'lost answer') {
        send(key, old ? 'Update' : 'Delete', old?.physicalId ?? 'stack-X-INVENTED', old?.content ?? next);
      } else {
        if (old && end === 'rollback by update') {
          send(key, 'Update', physicalId, old.content);
        }
        send(key, 'Delete', physicalId, next);
      }
    };

    for (const { stack, logicalId, next, end } of deployments) {
      if (next) {
        deploy(`${stack} ${logicalId}`, next, end);
      } else {
        remove(`${stack} ${logicalId}`);
      }
      check(true);
    }
    [...live.keys()].forEach(remove);
    expect({ data: map.data, annotations: map.annotations }).toEqual({ data, annotations: { theirs: 'x' } });
  }), { seed: 20261225, numRuns: 100 });
});
