import { CALLS, CLUSTER, CREATOR, ROWS, STAGES, Scenario, grant, importCluster, importRole, newCluster } from './scenario';
import { AccessManagedCluster, AccessPolicy, KubernetesResources, SelfManagedNodegroup } from '../../src';

const world = Scenario.forEachTest();
const { configMap, dualRows, dualBoth, dualEntries, api } = STAGES;
const DEVELOPERS = { kubernetesGroups: ['developers'] };
const ADMINS = { policies: [AccessPolicy.clusterAdmin()] };
const ROLLED_BACK = { status: 'UPDATE_ROLLBACK_COMPLETE', reasons: [expect.stringContaining('The test failed this step')] };

const failRows = ({ type, phase }) => type === ROWS && phase === 'deploy' ? 'after' as const : undefined;

test('the adminRole can be exchanged along with a grant, and the exchange rolled back', async () => {
  const order = 'backward';
  const [developer, joiner] = [world.principal('role/dev'), world.principal('role/joiner')];
  const successor = world.bed.iam.addRole({ name: 'successor', trust: world.bed.iam.find(CREATOR)!.trust }).arn;
  world.existingCluster('CONFIG_MAP');
  const app = (adminRoleArn: string, arns: string[]) => world.synth((stack) => {
    const main = stack('Main');
    const adminRole = importRole(main, 'AdminRole', adminRoleArn);
    const cluster = AccessManagedCluster.fromClusterAttributes(main, 'Cluster', { clusterName: CLUSTER, ...configMap, adminRole });
    grant(main, 'Successor', cluster, successor, ADMINS);
    arns.forEach((arn, index) => grant(main, `Grant${index}`, cluster, arn, DEVELOPERS));
  });
  await world.deploy(app(CREATOR, [developer]));
  await world.withNoRefusal([[developer, CALLS.developer]], async (watched) => {
    await expect(world.deploy(app(successor, [developer, joiner]), { ...watched, order, fail: failRows })).rejects.toMatchObject(ROLLED_BACK);
    expect(await world.whoIs(joiner)).toBeUndefined();
    await world.deploy(app(successor, [developer, joiner]), { ...watched, order });
  });
  await world.destroy('Main', { order });
  expect(await world.rows()).toEqual([]);
});

test('a username changes, and changes back in a rollback', async () => {
  const arn = world.principal('role/dev');
  world.existingCluster('API_AND_CONFIG_MAP');
  const app = (username?: string) => world.synth((stack) => {
    const main = stack('Main');
    grant(main, 'Dev', importCluster(main, dualRows), arn, { ...DEVELOPERS, username });
  });
  const name = async () => (await world.whoIs(arn))?.username;
  await world.deploy(app('old'));
  await expect(world.deploy(app('new'), { fail: failRows })).rejects.toMatchObject(ROLLED_BACK);
  expect(await name()).toBe('old');
  await world.deploy(app('new'));
  expect(await name()).toBe('new');
  await world.deploy(app());
  expect(await name()).toBe('arn:aws:sts::111122223333:assumed-role/dev/i-0123456789abcdef0');
});

test('entries that EKS made stop the second step harmlessly, until they are adopted', async () => {
  const nodes = world.principal('role/nodes');
  const cluster = world.existingCluster('CONFIG_MAP');
  await world.bed.eks.addManagedCompute(cluster, 'managed', nodes);
  const app = (settings, adopt: boolean) => world.synth((stack) => {
    const main = stack('Main');
    const imported = importCluster(main, settings);
    new SelfManagedNodegroup(main, 'Nodes', { cluster: imported, role: importRole(main, 'NodeRole', nodes), adopt });
    grant(main, 'Creator', imported, CREATOR, { ...ADMINS, adopt });
  });
  await world.deploy(app(configMap, false));
  await world.withNoRefusal([[nodes, CALLS.node], [CREATOR, CALLS.admin]], async (watched) => {
    cluster.changeMode('API_AND_CONFIG_MAP');
    await expect(world.deploy(app(dualBoth, false), watched)).rejects.toThrow(/UPDATE_ROLLBACK_COMPLETE\n.*already in use/);
    await world.deploy(app(dualBoth, true), watched);
    await world.deploy(app(dualEntries, true), watched);
    await world.destroy('Main', watched);
  });
  expect(world.entries()).toEqual([CREATOR, nodes]);
});

test('the handler keeps its way in for manifests through a migration', async () => {
  const order = 'backward';
  const app = (settings, stage: string) => world.synth((stack) => {
    const main = stack('Main');
    const manifests = [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'default', name: 'stage' }, data: { stage } }];
    new KubernetesResources(main, 'Stage', { cluster: newCluster(main, settings), manifests });
  });
  const stored = async () => (await world.bed.plane.admin.find('/api/v1/namespaces/default/configmaps/stage'))?.data.stage;
  for (const [stage, settings] of Object.entries({ configMap, dualRows, dualBoth, dualEntries, kept: { ...api, withAdminRole: true }, api })) {
    await world.deploy(app(settings, stage), { order });
    expect(await stored()).toBe(stage);
  }
  await world.destroy('Main', { order });
  expect(await stored()).toBeUndefined();
});

test('a replacement of the cluster can roll back, and can complete', async () => {
  const arn = world.principal('role/dev');
  const app = (serviceIpv4Cidr: string) => world.synth((stack) => {
    const main = stack('Main');
    const cluster = newCluster(main, { ...dualBoth, withAdminRole: false }, { clusterName: undefined, serviceIpv4Cidr });
    grant(main, 'Dev', cluster, arn, DEVELOPERS);
    new SelfManagedNodegroup(main, 'Nodes', { cluster });
  });
  const ranges = () => [...world.bed.eks.clusters.values()].map(({ options }) => options.serviceIpv4Cidr);
  await world.deploy(app('172.20.0.0/16'));
  await expect(world.deploy(app('172.21.0.0/16'), { fail: failRows })).rejects.toMatchObject(ROLLED_BACK);
  expect(ranges()).toEqual(['172.20.0.0/16']);
  await world.deploy(app('172.21.0.0/16'));
  expect([ranges(), await world.status(arn, CALLS.developer)]).toEqual([['172.21.0.0/16'], 200]);
  await world.destroy('Main');
});
