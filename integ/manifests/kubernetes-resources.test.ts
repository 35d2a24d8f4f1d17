import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as http from 'node:http';
import * as path from 'node:path';
import { App, CfnParameter, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { stringify } from 'yaml';
import { AccessManagedCluster, AdoptionPolicy, AuthenticationMode, KubernetesResources } from '../../src';
import { ManifestSet } from '../../src/manifests/manifest-set';
import { configMap, deployment, job, manifest, widgetCrd } from '../apply/harness';
import { Bed } from '../bed/bed';
import { eventually } from '../bed/eventually';

let bed;
let ns;

beforeAll(async () => {
  bed = await Bed.start({ controllers: ['garbagecollector', 'namespace'] });
  // Early, because the garbage collector takes up to 30 s to notice a new kind.
  await bed.plane.admin.create(widgetCrd('present.example.test', { v1: true, v2: true }));
});

afterAll(() => bed?.stop());

beforeEach(async () => {
  await bed.reset();
  bed.eks.addCluster({ name: 'main', mode: 'API', creatorArn: bed.iam.addRole({ name: 'creator' }).arn });
  ns = await bed.plane.namespace();
});

/** `declare` gets a function that adds a KubernetesResources, then the stack and the cluster. */
function deploy(declare, options = {}, stackName = 'Stack') {
  const app = new App({ outdir: fs.mkdtempSync(path.join(bed.folder, 'assembly-')) });
  const stack = new Stack(app, stackName);
  const cluster = AccessManagedCluster.fromClusterAttributes(stack, 'Cluster', { clusterName: 'main', authenticationMode: AuthenticationMode.API });
  declare((id, manifests, props?) => new KubernetesResources(stack, id, { cluster, namespace: ns, manifests, ...props }), stack, cluster);
  return bed.cloudFormation.deploy(app.synth().directory, options);
}

const destroy = (name = 'Stack') => bed.cloudFormation.destroy(name);
const pathOf = (object) => bed.plane.admin.pathOf({ ...object, metadata: { namespace: ns, ...object.metadata } });
const live = async (object) => bed.plane.admin.find(await pathOf(object));
const configMaps = async () => Object.fromEntries((await bed.plane.admin.list(`/api/v1/namespaces/${ns}/configmaps`))
  .map(({ metadata, data }) => [metadata.name, { uid: metadata.uid, ...data }]));
const records = () => bed.plane.admin.list('/api/v1/namespaces/kube-system/secrets?fieldSelector=type%3Deks-access.dev/manifest-record');
const invalid = manifest('v1', 'Service', 'invalid', { spec: { ports: [{ port: 0 }] } });

test('tokens, numbers and booleans arrive exactly, in more than a template holds; then pruning and deletion leave nothing', async () => {
  const bulk = ['one', 'two'].map((name) => configMap(name, { text: randomBytes(300_000).toString('hex') }));
  const awkward = 'say "hi"\n\\ é {{resolve:ssm:x}}';
  const recordsBefore = (await records()).length;
  await deploy((add, stack) => {
    const text = new CfnParameter(stack, 'Text').valueAsString;
    const replicas = new CfnParameter(stack, 'Replicas', { type: 'Number', default: 3 }).valueAsNumber;
    const args = new CfnParameter(stack, 'Args', { type: 'CommaDelimitedList', default: 'a,b' }).valueAsList;
    const app = deployment('app', { args, stdin: true, ports: [{ containerPort: 80 }] });
    app.spec.replicas = replicas;
    bulk[0].metadata.labels = { region: stack.region };
    add('Large', [...bulk, app]);
    add('Small', [configMap('small', { [`key-${stack.account}`]: `<${text}>`, awkward, flag: 'true', id: '012' })]);
  }, { parameters: { Text: 'a "b"\n007' } });

  expect((await live(deployment('app'))).spec)
    .toMatchObject({ replicas: 3, template: { spec: { containers: [{ args: ['a', 'b'], stdin: true, ports: [{ containerPort: 80 }] }] } } });
  expect((await live(configMap('small'))).data).toEqual({ 'key-111122223333': '<a "b"\n007>', awkward, 'flag': 'true', 'id': '012' });
  expect(await live(bulk[0])).toMatchObject({ data: bulk[0].data, metadata: { labels: { region: 'us-east-1' } } });

  await deploy((add) => add('Large', [bulk[1]]));
  expect([Object.keys(await configMaps()), await live(deployment('app'))]).toEqual([['two'], undefined]);
  await destroy();
  expect([await configMaps(), (await records()).length]).toEqual([{}, recordsBefore]);
});

test('renames and moves keep the objects, and every kind of rollback puts them back as they were', async () => {
  const first = (add) => [add('A', [configMap('stays', { v: '1' }), configMap('moves', { v: '1' })]), add('B', [configMap('other')])];
  await deploy(first);
  const before = await configMaps();

  const reshuffled = (add) => [add('Renamed', [configMap('stays', { v: '2' }), configMap('new')]), add('B', [configMap('moves', { v: '2' })])];
  const failures = [
    (add) => add('A', [configMap('stays', { v: '2' }), configMap('new'), invalid]),
    (add) => {
      const sets = reshuffled(add);
      add('Bad', [invalid]).node.addDependency(...sets);
    },
  ];
  for (const declare of failures) {
    await expect(deploy(declare))
      .rejects.toMatchObject({ status: 'UPDATE_ROLLBACK_COMPLETE', reasons: [expect.stringMatching(/Service \S+invalid: .*port/)] });
    expect(await configMaps()).toEqual(before);
  }

  await deploy(reshuffled);
  expect(await configMaps()).toEqual({ stays: { ...before.stays, v: '2' }, moves: { ...before.moves, v: '2' }, new: expect.anything() });
});

test("what exists is not taken unasked, and is never deleted once taken; another stack's is named; retained objects stay", async () => {
  await bed.plane.admin.create({ ...configMap('theirs', { v: 'theirs' }), metadata: { name: 'theirs', namespace: ns } });
  await expect(deploy((add) => add('A', [configMap('theirs'), configMap('ours')]))).rejects.toThrow(/ROLLBACK_COMPLETE[^]*theirs: it exists already/);
  expect(await configMaps()).toEqual({ theirs: { uid: expect.anything(), v: 'theirs' } });

  const declare = (round) => (add) => {
    add('A', [configMap('theirs', { round })], { adoptionPolicy: AdoptionPolicy.IF_UNOWNED });
    add('Unpruned', [configMap(`unpruned-${round}`)], { prune: false });
    add('Retained', [configMap(`retained-${round}`)], { removalPolicy: RemovalPolicy.RETAIN });
  };
  await deploy(declare('1'));
  await deploy(declare('2'));
  await expect(deploy((add) => add('A', [configMap('theirs')], { adoptionPolicy: AdoptionPolicy.IF_UNOWNED }), {}, 'Other'))
    .rejects.toThrow(/belongs to CloudFormation stack Stack\//);
  await destroy();
  expect(Object.keys(await configMaps())).toEqual(['retained-2', 'theirs', 'unpruned-1']);
});

test('a wait that runs out names the object, and a finished Job is not run again when its neighbours change', async () => {
  bed.lambda.maxSeconds = 10;
  try {
    await expect(deploy((add) => add('A', [deployment('app')], { waitForReady: true, timeout: Duration.seconds(30) })))
      .rejects.toThrow(/time ran out while waiting for Deployment \S+app: status.replicas is 0 of 1/);
  } finally {
    bed.lambda.maxSeconds = 150;
  }
  await bed.reset();
  bed.eks.addCluster({ name: 'main', mode: 'API', creatorArn: bed.iam.addRole({ name: 'creator' }).arn });

  const migration = job('migrate', 'example.test/a', { ttlSecondsAfterFinished: 0 });
  await deploy((add) => add('A', [migration, configMap('c', { v: '1' })]));
  await bed.plane.admin.delete(`${await pathOf(migration)}?propagationPolicy=Background`);
  await deploy((add) => add('A', [migration, configMap('c', { v: '2' })], { waitForReady: true }));
  expect(await live(migration)).toBeUndefined();
});

test("deletion waits for a Service's finalizer, and a Namespace goes with the last set that is in it", async () => {
  const home = `${ns}-home`;
  const finalizers = ['service.kubernetes.io/load-balancer-cleanup'];
  const service = manifest('v1', 'Service', 'web', { metadata: { namespace: home }, spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } });
  await deploy((add) => {
    const namespace = add('Namespace', [manifest('v1', 'Namespace', home)]);
    add('Web', [service]).node.addDependency(namespace);
  });
  await bed.plane.admin.patch(await pathOf(service), { metadata: { finalizers } });
  await deploy((add) => add('Web', [service]));
  expect((await bed.plane.admin.get(`/api/v1/namespaces/${home}`)).status.phase).toBe('Active');

  let destroyed = false;
  const destruction = destroy().then(() => { destroyed = true; });
  await eventually(() => fs.readFileSync(bed.lambda.logFile, 'utf8').includes(`held by the finalizer ${finalizers[0]}`));
  expect(destroyed).toBe(false);
  await bed.plane.admin.patch(await pathOf(service), { metadata: { finalizers: null } });
  await destruction;
  expect(await bed.plane.admin.find(`/api/v1/namespaces/${home}`)).toBeUndefined();
});

test('pinned downloads are installed where missing and never changed or deleted; a sweep takes only its own, and only at the end', async () => {
  const [present, missing] = ['present', 'missing'].map((name) => widgetCrd(`${name}.example.test`));
  const text = [present, missing].map((each) => stringify(each)).join('---\n');
  const server = http.createServer((_, response) => response.end(text));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const Url = `http://127.0.0.1:${(server.address() as any).port}/crds.yaml`;
  const declare = (Sha256, id) => (_, stack, cluster) => {
    const crds = new ManifestSet(stack, 'Crds', { cluster, mode: 'IfMissing', downloads: [{ Url, Sha256 }] });
    const sweeps = [{ ApiVersion: 'present.example.test/v1', Kind: 'Widget', Field: 'spec.class', Value: 'ours' }];
    const controller = new ManifestSet(stack, id, { cluster, namespace: ns, sweeps });
    controller.add(configMap('controller'));
    controller.node.addDependency(crds);
  };
  const widgets = `/apis/present.example.test/v1/namespaces/${ns}/widgets`;
  const create = (name, of) => bed.plane.admin.post(widgets, manifest('present.example.test/v1', 'Widget', name, { spec: { class: of } }));
  const names = async () => (await bed.plane.admin.list(widgets)).map(({ metadata }) => metadata.name);
  try {
    const older = await eventually(() => create('older', 'ours'));
    await expect(deploy(declare('0'.repeat(64), 'Controller'))).rejects.toThrow(/has the SHA-256 \w+, not 0000/);
    await eventually(() => Date.now() > Date.parse(older.metadata.creationTimestamp) + 1000);
    const sha256 = createHash('sha256').update(text).digest('hex');
    await deploy(declare(sha256, 'Controller'));
    await Promise.all([create('ours', 'ours'), create('theirs', 'theirs')]);
    await deploy(declare(sha256, 'Renamed'));
    expect(await names()).toEqual(['older', 'ours', 'theirs']);
    await destroy();
    expect(await names()).toEqual(['older', 'theirs']);
    expect([await live(present), await live(missing)].map(({ spec }) => spec.versions.length)).toEqual([2, 1]);
  } finally {
    server.close();
  }
});
