/** Entries that the app takes over: removal removes, a rollback does not, and an entry moves between stacks with no refused call. */
import { RemovalPolicy } from 'aws-cdk-lib';
import { A, CALLS, STAGES, Scenario, grant, importCluster, importRole } from './scenario';
import { AccessPolicy, AccessPrincipal, SelfManagedNodegroup } from '../../src';
import { POLICY_PREFIX } from '../bed/aws/access-policies';
import { AWS_AUTH } from '../bed/aws/aws-auth';

const world = Scenario.forEachTest();
const BOB = `${A}:role/bob`;
const { DESTROY, RETAIN } = RemovalPolicy;
const view = [AccessPolicy.view()];
const admin = [AccessPolicy.clusterAdmin()];

function clusterWithAdminBob() {
  const cluster = world.existingCluster('API');
  cluster.createEntry({ principalArn: world.principal('role/bob') });
  cluster.associate(BOB, `${POLICY_PREFIX}AmazonEKSClusterAdminPolicy`, { type: 'cluster' });
  return cluster;
}

/** Each stack has Bob's grant with these options, or only somebody else's. */
function app(stacks: Record<string, object | undefined>, context?: Record<string, string>) {
  return world.synth((stack) => Object.entries(stacks).forEach(([name, options]) => {
    const each = stack(name);
    const cluster = importCluster(each, STAGES.api);
    grant(each, 'Other', cluster, world.bed.iam.find(`${A}:role/${name}`)?.arn ?? world.principal(`role/${name}`), { policies: view });
    if (options) {
      grant(each, 'Bob', cluster, BOB, { policies: view, ...options });
    }
  }), context);
}

const lastAnswer = () => world.bed.logs.groups.size > 0 && [...world.bed.logs.groups.values()].map(({ text }) => text).join('');

test('a borrowed entry can become owned, and then goes with its grant', async () => {
  clusterWithAdminBob();
  await world.deploy(app({ Main: { adopt: true } }));
  await world.withNoRefusal([[BOB, CALLS.developer]], (options) => world.deploy(app({ Main: { adopt: true, removalPolicy: DESTROY } }), options));
  expect(await world.status(BOB, CALLS.admin)).toBe(403);
  await world.deploy(app({ Main: undefined }));
  expect(await world.status(BOB, CALLS.developer)).toBe(401);
});

test('the end of a borrowing says which rights come back', async () => {
  clusterWithAdminBob();
  await world.deploy(app({ Main: { adopt: true } }));
  let log: unknown;
  await world.deploy(app({ Main: undefined }), { onStep: ({ type }) => void (type.startsWith('Custom::') && (log = lastAnswer())) });
  expect(log).toMatch(/role\/bob still has an access entry, with what it had before it was adopted: AmazonEKSClusterAdminPolicy/);
});

test.each(['creation', 'update'])('the rollback of the %s that adopts an entry puts it back', async (operation) => {
  clusterWithAdminBob();
  if (operation === 'update') {
    await world.deploy(app({ Main: undefined }));
  }
  const fail = ({ phase, type }) => (phase === 'deploy' && type.startsWith('Custom::') ? 'after' as const : undefined);
  await expect(world.deploy(app({ Main: { adopt: true, removalPolicy: DESTROY } }), { fail })).rejects.toThrow('ROLLBACK_COMPLETE');
  expect(await world.status(BOB, CALLS.admin)).toBe(200);
});

test('an owned entry that someone deletes is made again, by an edit or by a refresh', async () => {
  const cluster = clusterWithAdminBob();
  const owned = { adopt: true, removalPolicy: DESTROY };
  await world.deploy(app({ Main: owned }));
  cluster.deleteEntry(BOB);
  await world.deploy(app({ Main: { ...owned, username: 'bob' } }));
  expect((await world.whoIs(BOB))?.username).toBe('bob');
  cluster.deleteEntry(BOB);
  await world.deploy(app({ Main: { ...owned, username: 'bob' } }, { 'cdk-eks-access:refresh': 'now' }));
  expect(await world.status(BOB, CALLS.developer)).toBe(200);
});

test("a node role's owned entry is made, which takes iam:PassRole", async () => {
  world.existingCluster('API');
  const arn = world.principal('role/nodes');
  await world.deploy(world.synth((stack) => {
    const main = stack('Main');
    new SelfManagedNodegroup(main, 'Nodes', { cluster: importCluster(main, STAGES.api), role: importRole(main, 'Role', arn), adopt: true, removalPolicy: DESTROY });
  }));
  expect(await world.status(arn, CALLS.node)).toBe(200);
  await world.destroy('Main');
  expect(world.entries()).not.toContain(arn);
});

test("an entry that one stack owned does not get its old rights back when another stack's borrowing ends", async () => {
  clusterWithAdminBob();
  await world.deploy(app({ Owner: { adopt: true, removalPolicy: DESTROY } }));
  await world.deploy(app({ Borrower: { adopt: true } }));
  await world.destroy('Owner');
  expect(await world.status(BOB, CALLS.developer)).toBe(200);
  await world.destroy('Borrower');
  expect(await world.status(BOB, CALLS.developer)).toBe(401);
});

test.each([
  ['a created', {}, ['Old', 'New']],
  ['an owned', { adopt: true }, ['Old', 'New']],
  ['an owned', { adopt: true }, ['New', 'Old']],
])('%s entry (%j) moves to another stack with no refused call, deployed as %j', async (_, how, order) => {
  world.existingCluster('API');
  world.principal('role/bob');
  await world.deploy(app({ Old: { ...how, policies: admin, removalPolicy: DESTROY } }));
  await world.withNoRefusal([[BOB, CALLS.admin]], async (options) => {
    await world.deploy(app({ Old: { ...how, policies: admin, removalPolicy: RETAIN } }), options);
    const moved = app({ Old: undefined, New: { policies: admin, adopt: true, removalPolicy: DESTROY } });
    for (const name of order) {
      await world.deploy(moved, { ...options, stacks: [name] });
    }
  });
  await world.destroy('New');
  expect(await world.status(BOB, CALLS.admin)).toBe(401);
});

test('a permission set that was made again is followed in one deployment', async () => {
  world.existingCluster('API');
  const role = (suffix: string) => world.principal(`role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admin_${suffix}`);
  const deploy = (context?: Record<string, string>) => world.deploy(world.synth((stack) =>
    void importCluster(stack('Main'), STAGES.api).grantAccess('Sso', { principal: AccessPrincipal.fromPermissionSet('Admin'), policies: admin }), context));
  const first = role('0a');
  await deploy();
  world.bed.iam.remove(world.bed.iam.find(first)!);
  const second = role('0b');
  await deploy({ 'cdk-eks-access:refresh': '1' });
  expect(await world.status(second, CALLS.admin)).toBe(200);
  expect(world.entries()).not.toContain(first.toLowerCase());
});

test('without the record of owners, a demoted admin still loses our group, and what stays is named', async () => {
  world.existingCluster('CONFIG_MAP');
  const deploy = (options: object, run = {}) => world.deploy(world.synth((stack) => {
    const main = stack('Main');
    grant(main, 'Bob', importCluster(main, STAGES.configMap), BOB, options);
  }), run);
  world.principal('role/bob');
  await deploy({ policies: admin, kubernetesGroups: ['ops'] });
  const live = await world.bed.plane.admin.get(AWS_AUTH);
  await world.bed.plane.admin.request('PUT', AWS_AUTH, { ...live, metadata: { ...live.metadata, annotations: {} } });

  const fail = ({ phase, type }) => (phase === 'deploy' && type.startsWith('Custom::') ? 'after' as const : undefined);
  await expect(deploy({ kubernetesGroups: ['readers'] }, { fail })).rejects.toThrow('ROLLBACK_COMPLETE');
  expect(await world.status(BOB, CALLS.admin)).toBe(200);
  await deploy({ kubernetesGroups: ['developers'] });
  expect((await world.whoIs(BOB))?.groups).toEqual(['developers', 'ops']);
  expect(lastAnswer()).toMatch(/Still in aws-auth.*role\/bob \(in ops\)/);
});
