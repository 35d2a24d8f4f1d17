import { Placement, failed, succeeded } from './invoker';
import { A, AWS_AUTH, BINDING, World } from './world';
import { readAwsAuth } from '../../../integ/bed/aws/aws-auth';
import { AwsError } from '../../../integ/bed/aws/service';

const NODE = { Arn: `${A}:role/node`, Username: 'system:node:{{EC2PrivateDNSName}}', Groups: ['system:bootstrappers', 'system:nodes'] };
const DEV = { Arn: `${A}:role/dev`, Groups: ['dev'] };
const ADMIN = { Arn: `${A}:role/ops`, Groups: ['eks-access:cluster-admins'] };
const nodeRow = `- groups:\n  - system:bootstrappers\n  - system:nodes\n  rolearn: ${NODE.Arn}\n  username: ${NODE.Username}\n`;
const QUICK = { remainingMs: 2000 };

let world: World;
beforeEach(async () => {
  world = await new World().start('CONFIG_MAP', ['eks:DescribeCluster', 'sts:AssumeRole'], { ADMIN_ROLE_ARN: `${A}:role/admin` });
});
afterEach(() => world.stop());

const rows = (placement?: Placement) => world.invoker.resource('Custom::EksAccessAwsAuth', placement);
const mapped = () => [...readAwsAuth(world.data).roles.keys()];

describe('rows', () => {
  test('a role loses its path and a user keeps it, in one write that leaves labels and annotations alone', async () => {
    world.storeAwsAuth({ mapRoles: nodeRow }, { labels: { a: 'b' }, annotations: { c: 'd' } });
    const resource = rows();
    const Rows = [{ Arn: `${A}:role/team/ci/runner` }, { Arn: `${A}:user/team/bob` }, { Arn: `${A}:role/runner`, Groups: ['ci'] }];
    expect(await resource.put({ Rows, Accounts: ['012345678901'] })).toMatchObject(succeeded());
    const { roles, users, accounts } = readAwsAuth(world.data);
    expect(roles.get(`${A}:role/runner`)).toEqual({ username: 'arn:aws:sts::111122223333:assumed-role/runner/{{SessionName}}', groups: ['ci'] });
    expect([...users.keys(), ...accounts]).toEqual([`${A}:user/team/bob`, '012345678901']);
    expect(world.writes).toEqual(['PUT aws-auth 200']);

    await resource.delete();
    expect(world.data).toEqual({ mapRoles: nodeRow });
    const { labels, annotations } = world.objects.get(AWS_AUTH).metadata;
    expect({ labels, annotations }).toEqual({ labels: { a: 'b' }, annotations: { c: 'd' } });
  });

  test('the physical id is pinned, and does not depend on order or on the declared mode', async () => {
    const resource = rows();
    const { PhysicalResourceId } = await resource.put({ Rows: [NODE, DEV] });
    expect(PhysicalResourceId).toBe('v1/app/3d057600/Resource/95ef30a8132d897f');
    const reordered = { Rows: [DEV, { ...NODE, Groups: [...NODE.Groups].reverse() }], DeclaredMode: 'CONFIG_MAP' };
    expect(await resource.put(reordered)).toMatchObject({ PhysicalResourceId });
  });

  test('a row moves to another resource with no gap, even if it leaves first', async () => {
    const [first, second] = [rows({ logicalId: 'First' }), rows({ logicalId: 'Second' })];
    await first.put({ Rows: [NODE, DEV] });
    const update = await first.put({ Rows: [] });
    expect(mapped()).toEqual([NODE.Arn, DEV.Arn]);
    await second.put({ Rows: [NODE] });
    await update.cleanUp();
    expect(mapped()).toEqual([NODE.Arn]);
  });

  test('a row that two stacks need goes after the second Delete', async () => {
    const [one, two] = [rows({ stack: 'one' }), rows({ stack: 'two' })];
    await Promise.all([one.put({ Rows: [NODE] }), two.put({ Rows: [NODE] })]);
    await one.delete();
    expect(mapped()).toEqual([NODE.Arn]);
    await two.delete();
    expect(mapped()).toEqual([]);
  });

  test.each([
    [{ Rows: [{ Arn: 'arn:aws:sts::111122223333:assumed-role/a/b' }] }, /is an STS session/],
    [{ Rows: [{ ...DEV, Username: 'a' }, { ...DEV, Username: 'b' }] }, /usernames 'a' and 'b'/],
    [{ Rows: [{ ...DEV, Groups: [''] }] }, /empty group/],
    [{ Accounts: ['12345678901'] }, /all 12 digits/],
  ])('%j is refused', async (properties, reason) => {
    expect(await rows().put(properties)).toMatchObject(failed(reason));
    expect(world.writes).toEqual([]);
  });
});

describe('the admins group', () => {
  test('is bound before its first row, and stays bound', async () => {
    const resource = rows();
    await resource.put({ Rows: [ADMIN] });
    await resource.delete();
    expect(world.writes).toEqual(['POST eks-access:cluster-admins 200', 'POST aws-auth 200', 'PUT aws-auth 200']);
    expect(world.objects.get(BINDING)).toMatchObject({ roleRef: { name: 'cluster-admin' }, subjects: [{ kind: 'Group', name: ADMIN.Groups[0] }] });
  });

  test('joins a binding that has lost it, and refuses one for another role', async () => {
    const binding = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRoleBinding', metadata: { name: ADMIN.Groups[0] } };
    world.store(BINDING, { ...binding, roleRef: { name: 'view' } });
    expect(await rows().put({ Rows: [ADMIN] })).toMatchObject(failed(/binds 'view', not cluster-admin/));
    world.store(BINDING, { ...binding, roleRef: { name: 'cluster-admin' }, subjects: [{ kind: 'User', name: 'x' }] });
    await rows().put({ Rows: [ADMIN] });
    expect(world.objects.get(BINDING).subjects).toMatchObject([{ name: 'x' }, { name: ADMIN.Groups[0] }]);
  });
});

describe('a row for the adminRole itself', () => {
  const [asAdmin, asDeveloper] = [ADMIN, DEV].map((row) => ({ Rows: [{ ...row, Arn: `${A}:role/Admin` }] }));

  test('is refused unless it is an admin\'s, also in an update', async () => {
    expect(await rows().put(asDeveloper)).toMatchObject(failed(/is the adminRole.*lock the handler out/));
    const resource = rows();
    expect(await resource.put(asAdmin)).toMatchObject(succeeded());
    expect(await resource.put(asDeveloper)).toMatchObject(failed(/is the adminRole/));
  });

  test('goes with the last stack that made it an admin\'s', async () => {
    const [one, two] = [rows({ stack: 'one' }), rows({ stack: 'two' })];
    expect([await one.put(asAdmin), await two.put(asDeveloper), await one.delete()]).toMatchObject([succeeded(), succeeded(), succeeded()]);
    expect(mapped()).toEqual([]);
    expect(await two.put({ Rows: [...asDeveloper.Rows, NODE] })).toMatchObject(succeeded());
    expect(mapped()).toEqual([NODE.Arn]);
  });

  test('that was there before takes more groups', async () => {
    world.storeAwsAuth({ mapRoles: `- rolearn: ${A}:role/admin\n  groups: [platform]\n` });
    await rows().put(asDeveloper);
    expect(readAwsAuth(world.data).roles.get(`${A}:role/admin`)!.groups).toEqual(['platform', 'dev']);
  });
});

describe('failures', () => {
  test('text that does not parse fails the Create, is not written, and does not wedge the rollback', async () => {
    world.storeAwsAuth({ mapRoles: `${nodeRow} - [` });
    const resource = rows();
    expect(await resource.put({ Rows: [ADMIN] })).toMatchObject(failed(/mapRoles cannot be read: line 6.*kubectl edit.*try again$/));
    expect(await resource.delete()).toMatchObject(succeeded());
    expect(world.writes).toEqual([]);
  });

  test('nor does it wedge the rollback of an Update', async () => {
    const resource = rows();
    const { PhysicalResourceId } = await resource.put({ Rows: [NODE] });
    world.storeAwsAuth({ mapRoles: '- [' });
    expect(await resource.put({ Rows: [DEV] })).toMatchObject({ Status: 'FAILED', PhysicalResourceId });
    expect(await resource.put({ Rows: [NODE] })).toMatchObject({ ...succeeded(/could not be checked/), PhysicalResourceId });
  });

  test.each([undefined, 'app-Resource-1X2Y3Z'])('a Create that wrote and failed is undone by a Delete for the id %s', async (id) => {
    world.storeAwsAuth({ mapRoles: nodeRow });
    world.after = () => 400;
    const resource = rows();
    expect(await resource.put({ Rows: [NODE, DEV] })).toMatchObject({ Status: 'FAILED' });
    expect(mapped()).toEqual([NODE.Arn, DEV.Arn]);
    world.after = undefined;
    expect(await resource.delete(id)).toMatchObject(succeeded(/Still in aws-auth.*role\/node/));
    expect(world.data).toEqual({ mapRoles: nodeRow });
    expect(world.objects.get(AWS_AUTH).metadata.annotations).toEqual({});
  });

  test('it loses the race to create the map, then a write, and ends with every row', async () => {
    const theirs = [{ mapRoles: nodeRow }, { mapRoles: nodeRow + nodeRow.replace('role/node', 'role/other') }];
    world.before = (method) => (method !== 'GET' && theirs.length > 0 ? world.storeAwsAuth(theirs.shift()!) : undefined);
    expect(await rows().put({ Rows: [DEV] })).toMatchObject(succeeded());
    expect(world.writes).toEqual(['POST aws-auth 409', 'PUT aws-auth 409', 'PUT aws-auth 200']);
    expect(mapped()).toEqual([NODE.Arn, `${A}:role/other`, DEV.Arn]);
  });

  test('it outlasts throttling, and the moments before its own access works', async () => {
    const awsErrors = [new AwsError('ThrottlingException', 'Rate exceeded', 429), undefined, new AwsError('AccessDenied', 'not yet', 403)];
    world.endpoint.beforeCall = () => {
      const error = awsErrors.shift();
      if (error) {
        throw error;
      }
    };
    const statuses = [401, 401, 403, undefined, undefined, 429, 503];
    world.before = () => statuses.shift();
    expect(await rows().put({ Rows: [DEV] })).toMatchObject(succeeded());
    expect([statuses, mapped()]).toEqual([[], [DEV.Arn]]);
  });

  test.each([
    ['row', () => world.storeAwsAuth({})],
    ['map', () => world.objects.clear()],
    ['cluster', () => world.eks.clusters.clear()],
    ['use of aws-auth', () => (world.cluster.mode = 'API')],
  ])('a Delete succeeds when the %s has gone', async (_, remove) => {
    const resource = rows();
    await resource.put({ Rows: [DEV] });
    remove();
    const before = world.data;
    expect(await resource.delete()).toMatchObject(succeeded());
    expect(world.data).toEqual(before);
  });

  test('rows whose record was lost stay, and the Delete says so', async () => {
    const resource = rows();
    await resource.put({ Rows: [DEV], Accounts: ['444455556666'] });
    world.storeAwsAuth(world.data!, { annotations: {} });
    expect(await resource.delete()).toMatchObject(succeeded(/Still in aws-auth.*role\/dev \(in dev\), 444455556666/));
    expect(mapped()).toEqual([DEV.Arn]);
  });

  test('a Create says so when there is no cluster', async () => {
    expect(await rows().put({ ClusterName: 'typo', Rows: [DEV] })).toMatchObject(failed(/no cluster 'typo' in us-east-1/));
  });
});

describe('the way in', () => {
  test('is the adminRole, with a session that can do nothing in AWS, and no secret is logged', async () => {
    await rows().put({ Rows: [DEV] });
    const [session] = world.callers;
    expect(session.arn).toBe('arn:aws:sts::111122223333:assumed-role/admin/eks-access-handler');
    expect(world.iam.permits(session, 'eks:DeleteCluster', '*')).toBe(false);
    expect(world.log).toHaveLength(2);
    expect(world.log.join()).not.toMatch(/k8s-aws-v1|presigned/);
  });

  test('is its own role when there is no adminRole', async () => {
    delete process.env.ADMIN_ROLE_ARN;
    await rows().put({ Rows: [DEV] });
    expect(world.callers[0].principal.name).toBe('handler');
  });

  test.each([
    [() => void (world.iam.named('role', 'admin')!.trust = []), /cannot assume the adminRole .*role\/admin.*trust policy/],
    [() => void (world.before = () => 401), /does not know the adminRole .*role\/admin/],
    [() => void (world.before = () => 403), /gives too few rights to the adminRole/],
    [() => void (world.before = () => 401, delete process.env.ADMIN_ROLE_ARN), /CONFIG_MAP.*give an adminRole/],
    [() => void Object.assign(world.eks.plane, { server: 'http://127.0.0.1:1' }), /cannot reach the cluster 'prod'.*ECONNREFUSED/],
  ])('says what to mend when it is shut (%#), and the rollback succeeds', async (shut, reason) => {
    shut();
    const resource = rows(QUICK);
    expect(await resource.put({ Rows: [DEV] })).toMatchObject(failed(reason));
    expect(await resource.delete()).toMatchObject(succeeded());
  });
});

describe('the live mode', () => {
  test('a rollback to CONFIG_MAP succeeds with no write, and reports the true mode', async () => {
    world.cluster.changeMode('API_AND_CONFIG_MAP');
    const resource = rows();
    expect(await resource.put({ Rows: [DEV], DeclaredMode: 'API_AND_CONFIG_MAP' })).not.toHaveProperty('Reason');
    expect(await resource.put({ Rows: [DEV], DeclaredMode: 'CONFIG_MAP' }))
      .toMatchObject({ ...succeeded(/is API_AND_CONFIG_MAP, not CONFIG_MAP as the app declares/), Data: { AuthenticationMode: 'API_AND_CONFIG_MAP' } });
    expect(world.writes).toHaveLength(1);
  });

  test('API refuses new rows, which would have no effect, but lets the stack roll back', async () => {
    const resource = rows();
    await resource.put({ Rows: [DEV], DeclaredMode: 'CONFIG_MAP' });
    world.cluster.mode = 'API';
    expect(await resource.put({ Rows: [NODE], DeclaredMode: 'CONFIG_MAP' })).toMatchObject(failed(/is API, not CONFIG_MAP.*ignores aws-auth/));
    expect(await resource.put({ Rows: [DEV], DeclaredMode: 'CONFIG_MAP' })).toMatchObject(succeeded(/is API/));
  });
});
