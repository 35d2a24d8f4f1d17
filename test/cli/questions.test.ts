import * as fs from 'node:fs';
import * as path from 'node:path';
import { CfnParameter, Stack } from 'aws-cdk-lib';
import { CfnPodIdentityAssociation } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { synth } from './assembly';
import { cli, json } from './run';
import { AccessPolicy, AccessPrincipal, ComponentOperator, ComponentSource, KubernetesResources, SelfManagedNodegroup } from '../../src';
import { A, existingCluster, newCluster, role } from '../app';
import { binding, rbacRole, rule } from '../rbac';

const shop = (more = (_stack: Stack, _cluster: any): unknown => undefined) => synth((stack) => {
  const main = stack('Main');
  const cluster = newCluster(main, { clusterName: 'prod', bootstrapClusterCreatorAdminPermissions: false });
  cluster.grantAccess('Admins', { principal: role('admin'), policies: [AccessPolicy.clusterAdmin()] });
  cluster.grantAccess('Team', { principal: role('teams/pay'), policies: [AccessPolicy.view()], kubernetesGroups: ['pay'], username: 'pay:{{SessionName}}' });
  cluster.grantAccess('Developers', { principal: role('dev'), policies: [AccessPolicy.edit({ namespaces: ['default', 'dev-*'] })] });
  new KubernetesResources(main, 'Base', { cluster, manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'base' } }] });
  more(main, cluster);
});
const withObjects = (...manifests) => shop((main, cluster) => new KubernetesResources(main, 'Rbac', { cluster, manifests }));
const READERS = [rbacRole('payments/reader', rule('get list', 'secrets')), binding('payments/readers', 'Role/reader', 'Group/pay')];
const [plain, readers] = [shop(), withObjects(...READERS)];
const exitOf = async (...args: string[]) => (await cli('can', ...args)).code;

test('who-can shows each path, with the construct behind each step', async () => {
  const { code, stdout } = await cli('who-can', 'get', 'secrets', readers, '-n', 'payments');
  expect(code).toBe(0);
  expect(stdout).toContain('Cluster prod (111122223333, us-east-1): who may get secrets in payments\n');
  expect(stdout).toContain(`  ${A}:role/teams/pay
    has an access entry  [Main/Cluster/Team]
    is in the group pay
    RoleBinding payments/readers gives it Role payments/reader in payments  [Main/Rbac]
    Role payments/reader allows get, list on secrets  [Main/Rbac]
`);
  expect(stdout.match(/^ {2}\S.*/gm)).toEqual(['  Main (handler)', `  ${A}:role/admin`, `  ${A}:role/teams/pay`]);
});

test('a question without a namespace is about the whole cluster, and says who else may somewhere', async () => {
  const [{ answers, inSomeNamespaces }] = (await json('who-can', 'list', 'secret', readers)).clusters;
  expect([answers.length, inSomeNamespaces]).toEqual([2, [`${A}:role/dev`, `${A}:role/teams/pay`]]);
});

test('who-can get also names those who see the same by listing', async () => {
  const app = withObjects(rbacRole('lister', rule('list', 'secrets')), binding('b', 'ClusterRole/lister', 'Group/pay'));
  expect((await cli('who-can', 'get', 'secrets', app, '-n', 'shop')).stdout).toContain(`By list or watch, which show the same: ${A}:role/teams/pay.`);
});

test.each([
  [0, `${A}:role/teams/pay get secrets -n payments`],
  [0, `${A}:role/pay get Secret/db -n payments`],
  [0, 'pay get secrets -n payments'],
  [0, 'group:pay get secrets -n payments'],
  [1, 'pay delete secrets -n payments'],
  [1, 'pay get secrets -n shop'],
  [0, 'dev create pods/exec -n dev-web'],
  [0, 'dev patch deploy --subresource scale -n dev-web'],
  [0, 'dev patch deployments.v1.apps/scale -n dev-web'],
  [1, 'dev create serviceaccounts/token -n dev-web'],
  [1, 'dev update endpoints -n dev-web'],
  [1, 'dev create components -n dev-web'],
  [0, 'dev get ns/dev-web'],
  [1, 'dev list ns -n dev-web'],
  [1, 'dev get nodes -n dev-web'],
  [0, 'dev get /version'],
  [1, 'dev get /metrics'],
  [0, 'admin deletecollection widgets.example.com'],
  [1, `${A}:role/stranger get /version`],
  [1, 'system:serviceaccount:shop:api get pods -n shop'],
])('can exits with %i for: %s', async (code, question) => {
  const [who, verb, resource, ...flags] = question.split(' ');
  expect(await exitOf(who, verb, resource, readers, ...flags)).toBe(code);
});

test.each([
  [`similar name: ${A}:role/admin.`, 'amdin get pods'],
  ['It may in default and dev-*. Ask with -n.', 'dev get secrets'],
  ['Nothing that was read names the namespace paymnts.', 'pay get secrets -n paymnts'],
])('a no that may be a slip says: %s', async (note, question) => {
  const [who, verb, resource, ...flags] = question.split(' ');
  expect(await cli('can', who, verb, resource, readers, ...flags)).toMatchObject({ code: 1, stdout: expect.stringContaining(note) });
});

test('a binding for one session counts for its role, and for no other session', async () => {
  const app = withObjects(binding('alice', 'ClusterRole/edit', 'User/pay:alice'));
  expect((await cli('can', 'pay', 'get', 'secrets', app)).stdout).toContain('is the user pay:alice, in a session named alice');
  const session = (name: string) => exitOf(`arn:aws:sts::111122223333:assumed-role/pay/${name}`, 'get', 'secrets', app);
  expect([await session('alice'), await session('bob')]).toEqual([0, 1]);
});

describe('what cannot be read makes the answer unknown, and is named', () => {
  const chart = (main: Stack) => {
    const kubectlLayer = lambda.LayerVersion.fromLayerVersionArn(main, 'Layer', 'arn:aws:lambda:us-east-1:111122223333:layer:kubectl:1');
    const cluster = existingCluster(main, { kubectlProviderOptions: { kubectlLayer } });
    new eks.HelmChart(main, 'Chart', { cluster, chart: 'argo-cd' });
  };
  const rbac = (make: (unknown: string) => object[]) => (main, cluster) =>
    new KubernetesResources(main, 'Rbac', { cluster, manifests: make(new CfnParameter(main, 'Given').valueAsString) });

  test.each([
    ['the Helm chart argo-cd (Main/Chart)', chart],
    ['AWS does not publish its rules', (_, cluster) => cluster.grantAccess('More', { principal: role('pay'), policies: [AccessPolicy.of('AmazonEKSKROPolicy')] })],
    ['ClusterRole elsewhere are unknown', rbac(() => [binding('b', 'ClusterRole/elsewhere', 'Group/pay')])],
    ['may turn out to be in the group <parameter Given>', rbac((given) => [binding('b', 'ClusterRole/edit', `Group/${given}`)])],
    ['values that only a deployment knows', rbac((given) => [rbacRole('r', rule('get', given)), binding('b', 'ClusterRole/r', 'Group/pay')])],
  ])('%s', async (words, more) => {
    expect(await cli('can', 'pay', 'get', 'secrets', shop(more), '-n', 'shop')).toMatchObject({ code: 4, stdout: expect.stringContaining(words) });
  });

  test('all that an imported cluster has from elsewhere', async () => {
    const app = synth((stack) => existingCluster(stack('Main')).grantAccess('Dev', { principal: role('dev'), policies: [AccessPolicy.view()] }));
    const codes = [await exitOf('dev', 'get', 'pods', app), await exitOf('dev', 'get', 'secrets', app), await exitOf(`${A}:role/other`, 'get', 'pods', app)];
    expect(codes).toEqual([0, 4, 4]);
  });

  test("a Component, but only where its tenant's account could grant the right", async () => {
    const app = shop((main, cluster) => {
      const operator = new ComponentOperator(main, 'Operator', { cluster, defaultServiceAccount: 'deployer' });
      operator.addTenant('Shop', { namespace: 'shop' });
      operator.addComponent('Web', { namespace: 'shop', name: 'web', source: ComponentSource.fromFolder(path.join(__dirname, '../../examples/web')) });
    });
    expect([await exitOf('pay', 'get', 'secrets', app, '-n', 'shop'), await exitOf('pay', 'get', 'secrets', app, '-n', 'payments')]).toEqual([4, 1]);
    expect((await cli('who-can', 'create', 'components', app, '-n', 'shop')).stdout)
      .toMatch(/service account shop\/deployer\n.*\n.*ClusterRole admin aggregates ClusterRole eks-access-operator-edit/);
  });

  test('a large set of manifests is read from its asset, unless that has gone', async () => {
    const app = withObjects(...READERS, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'big' }, data: { text: 'x'.repeat(20_000) } });
    expect(await exitOf('pay', 'get', 'secrets', app, '-n', 'payments')).toBe(0);
    fs.readdirSync(app).filter((name) => /^(manifests|asset)\..*json$/.test(name)).forEach((name) => fs.rmSync(path.join(app, name)));
    expect(await exitOf('pay', 'get', 'secrets', app, '-n', 'payments')).toBe(4);
  });

  test("a node's own pods", async () => {
    const app = shop((main, cluster) => new SelfManagedNodegroup(main, 'Nodes', { cluster }));
    const node = (verb: string) => exitOf('Main/Nodes/Role', verb, 'secrets', app, '-n', 'shop');
    expect([await node('get'), await node('delete')]).toEqual([4, 1]);
  });
});

test.each([
  ["'read' is no verb", ['who-can', 'read', 'secrets', plain]],
  ["'secerts' is no resource", ['who-can', 'get', 'secerts', plain]],
  ["'deploymnts.apps' is no resource", ['who-can', 'get', 'deploymnts.apps', plain]],
  ['is not the name of a namespace', ['who-can', 'get', 'pods', plain, '-n', 'dev-*']],
  ["has no cluster called 'dev', only prod (111122223333, us-east-1)", ['who-can', 'get', 'pods', plain, '--in', 'dev']],
  ['is an IAM group', ['can', `${A}:group/dev`, 'get', 'pods', plain]],
  ['could mean', ['can', 'role/*', 'get', 'pods', plain]],
])('a slip is an error, and not a no: %s', async (message, args) => {
  expect(await cli(...args)).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
});

describe('diff', () => {
  test('says what RBAC gives and takes', async () => {
    expect((await cli('diff', plain, readers)).stdout).toContain(`  + ${A}:role/teams/pay may now read Secrets in payments\n`);
    expect((await cli('diff', readers, plain)).stdout).toContain(`  - ${A}:role/teams/pay may no longer read Secrets in payments\n`);
    expect((await json('diff', plain, readers)).clusters[0].changes).toMatchObject([{
      declaredBy: ['Main/Cluster/Team', 'Main/Rbac'],
      mayNow: [{ namespaces: ['payments'], rules: [{ verbs: ['get', 'list'], apiGroups: [''], resources: ['secrets'] }] }],
    }]);
  });

  test('says nothing of a right that someone has already', async () => {
    expect((await cli('diff', plain, withObjects(rbacRole('pods', rule('get', 'pods')), binding('b', 'ClusterRole/pods', 'Group/pay')))).stdout)
      .toBe("Nobody's access changes. No hazards.\n");
  });

  test('makes a binding to cluster-admin stand out', async () => {
    const after = withObjects(binding('oops', 'ClusterRole/cluster-admin', 'Group/pay'));
    expect(await cli('diff', plain, after)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/! NEW CLUSTER ADMIN: \S+role\/teams\/pay gains cluster-admin in the whole cluster\n\n.* 1 new cluster admin\./),
    });
    expect(await cli('diff', plain, after, '--format', 'markdown', '--fail-on-new-admin'))
      .toMatchObject({ code: 1, stdout: expect.stringContaining(`> [!IMPORTANT]\n> **New cluster admin:** \`${A}:role/teams/pay\``) });
  });

  test('says once what everyone gains', async () => {
    const { changes, otherChanges } = (await json('diff', plain, withObjects(binding('all', 'ClusterRole/cluster-admin', 'Group/system:authenticated')))).clusters[0];
    expect([changes, otherChanges]).toMatchObject([[], [{ principal: 'everyone who signs in', newAdmin: true }]]);
  });

  test("follows a service account to the admin's role", async () => {
    const after = shop((main) =>
      new CfnPodIdentityAssociation(main, 'Identity', { clusterName: 'prod', namespace: 'default', serviceAccount: 'default', roleArn: `${A}:role/admin` }));
    const { stdout } = await cli('diff', plain, after);
    expect(stdout).toContain(`  ! ${A}:role/dev can now become a cluster admin: it may create pods in default, by the access policy AmazonEKSEditPolicy; `
      + `a pod can run as the service account default/default; Pod Identity gives that account the role ${A}:role/admin; `);
    expect(stdout).toContain(`  + service account default/default gains the IAM role ${A}:role/admin\n`);
    expect((await cli('can', 'dev', 'delete', 'nodes', after)).stdout).toMatch(/no: .* may not delete nodes[^]*But it can become a cluster admin/);
    expect((await json('paths', after, '--to-role', 'admin', '--principal', 'dev')).clusters[0].goals)
      .toMatchObject([{ role: `${A}:role/admin`, routes: [{ path: [{ kind: 'pods' }, {}, { kind: 'workload-identity', declaredBy: ['Main/Identity'] }] }] }]);
  });

  test('does not claim that nothing changes when a part that it cannot read does', async () => {
    const app = (replicas: number) => shop((main, cluster) => new ComponentOperator(main, 'Operator', { cluster })
      .addComponent('Web', { namespace: 'shop', name: 'web', source: ComponentSource.fromFolder(path.join(__dirname, '../../examples/web')), values: { replicas } }));
    expect((await cli('diff', app(1), app(2))).stdout)
      .toMatch(/Not read: what the Component shop\/web applies \(Main\/Operator\/ComponentWeb\)\.\n\nNo access changes in what could be read\./);
  });
});

test('report shows what RBAC gives, and filters by principal and namespace', async () => {
  expect((await cli('report', readers)).stdout).toMatch(/group pay +by RBAC\n.*\n +read Secrets +payments +RBAC +Main\/Rbac\n/);
  const names = async (...flags: string[]) => (await json('report', readers, ...flags)).clusters[0].principals.map(({ principal }) => principal.replace(`${A}:`, ''));
  expect(await names('-n', 'payments')).toEqual(['role/admin', 'role/teams/pay', 'Main (handler)']);
  expect([await names('--principal', '*/teams/*'), await names('--principal', 'dev', '-n', 'shop')]).toEqual([['role/teams/pay'], []]);
});

test.each<[string, (role: iam.Role, admin: iam.Role) => void, string | undefined]>([
  ['AdministratorAccess', (ci) => ci.addManagedPolicy(iam.ManagedPolicy.fromAwsManagedPolicyName('AdministratorAccess')), 'access-entries'],
  ['a grant to assume', (ci, admin) => ci.addToPolicy(new iam.PolicyStatement({ actions: ['sts:AssumeRole'], resources: [admin.roleArn] })), 'assume-role'],
  ['any function', (ci) => ci.addToPolicy(new iam.PolicyStatement({ actions: ['lambda:Invoke*'], resources: ['*'] })), 'handler'],
  ['a policy without an entry', (ci) => ci.addToPolicy(new iam.PolicyStatement({ actions: ['eks:AssociateAccessPolicy'], resources: ['*'] })), undefined],
  ['another cluster', (ci) => ci.addToPolicy(new iam.PolicyStatement({ actions: ['eks:*'], resources: ['arn:aws:eks:*:*:*/dev', 'arn:aws:eks:*:*:*/dev/*'] })), undefined],
  ['a denial', (ci) => [iam.Effect.ALLOW, iam.Effect.DENY]
    .forEach((effect) => ci.addToPolicy(new iam.PolicyStatement({ effect, actions: ['eks:*'], resources: ['*'] }))), undefined],
])('IAM rights: %s', async (_, give, kind) => {
  const app = shop((main, cluster) => {
    const [ci, admin] = ['Ci', 'Owner'].map((id) => new iam.Role(main, id, { assumedBy: new iam.AccountRootPrincipal() }));
    cluster.grantAccess('Owner', { principal: AccessPrincipal.fromRole(admin), policies: [AccessPolicy.clusterAdmin()] });
    give(ci, admin);
  });
  expect((await json('paths', app, '--principal', 'Main/Ci')).clusters[0].goals[0].routes[0]?.path[0].kind).toBe(kind);
});
