import * as https from 'node:https';
import { Cluster, RunningOperator, configMap } from './cluster';
import { NEIGHBOURS } from './neighbours';
import { listen } from './servers';
import { kubeconfigText } from '../bed/control-plane';
import { eventually } from '../bed/eventually';

let cluster: Cluster;
let operator: RunningOperator;
const owned = [];

beforeAll(async () => {
  cluster = await Cluster.start();
  // Nothing that is stuck ends by itself while a test runs.
  operator = await cluster.operator('confined', ['--default-service-account', 'deployer', '--leader-elect', '--render-timeout', '10m']);
});
afterAll(async () => {
  owned.forEach((each) => each.stop());
  await cluster?.stop();
});

async function expectServed() {
  const namespace = await cluster.tenant();
  await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
  await cluster.reaches(namespace, 'app', 'Ready');
  expect(operator.process.signal.aborted).toBe(false);
}

async function settle(name, size) {
  const neighbour = await NEIGHBOURS[name](cluster, size);
  owned.push(neighbour);
  await neighbour.start();
  return neighbour;
}

test('five namespaces whose webhook never answers take no socket from the others, nor more than their share', async () => {
  const stuck = await Promise.all([1, 2, 3, 4, 5].map(() => settle('a silent webhook', 2)));
  await eventually(() => stuck.every(({ held }) => held() >= 16));
  await expectServed();
  expect(stuck.map(({ held }) => held())).toEqual([16, 16, 16, 16, 16]);
  await Promise.all(stuck.map((each) => each.stop()));
});

test('more looping tenants than renderers leave one for the others', async () => {
  const looping = await Promise.all([1, 2, 3, 4].map(() => settle('looping templates', 1)));
  await expectServed();
  await expectServed();
  await operator.process.stop('SIGKILL');
  await Promise.all(looping.map((each) => each.stop()));
  operator = await cluster.operator('confined', ['--default-service-account', 'deployer']);
});

test('objects that are all renamed are listed beside their successors, and refused where that cannot be', async () => {
  const namespace = await cluster.tenant();
  const many = `{{ range until (int .count) }}\n---\n${JSON.stringify(configMap('{{ $.name }}-{{ . }}'))}{{ end }}`;
  const unready = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'claim' }, spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: 1 } } } };
  // The spec takes most of the room that a Component has, so that a few objects stand for thousands.
  const deploy = (name, count) => cluster.admin.patch(`/apis/components.eks-access.dev/v1alpha1/namespaces/${namespace}/components/app`, { spec: { values: { name, count } } });
  await cluster.deploy(namespace, 'app', { 'a.yaml': many, 'b.yaml': unready }, { values: { name: 'old', count: 100, ballast: 'x'.repeat(1_493_000) } });
  await cluster.reaches(namespace, 'app', 'Processing', ({ message }) => message.includes('claim'));
  await deploy('new', 100);
  const { inventory } = await cluster.reaches(namespace, 'app', 'Processing', ({ message }) => message.includes('claim'));
  expect([inventory.length, inventory.filter(({ digest }) => digest).length]).toEqual([201, 101]);
  await deploy('third', 100);
  expect((await cluster.reaches(namespace, 'app', 'InvalidManifest')).message).toContain('beside the 200 that they replace');
  expect(await cluster.data(namespace, 'third-0')).toBeUndefined();
});

test("what a kubeconfig's server answers is not shown, unless it is an API server", async () => {
  const namespace = await cluster.tenant();
  const { cert, key } = cluster.plane.authority.server('other', ['127.0.0.1']);
  const other = await listen(https.createServer({ cert, key }, (_, response) => response.writeHead(400).end('{"message":"private words"}')));
  owned.push({ stop: other.close });
  const connection = { 'server': `https://${other.host}`, 'certificate-authority-data': Buffer.from(cluster.plane.ca).toString('base64') };
  await cluster.secret(namespace, 'remote', { value: kubeconfigText(connection, { token: 'any' }) });
  await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { kubeConfig: { secretRef: { name: 'remote' } } });
  const { message } = await cluster.reaches(namespace, 'app', 'Rejected');
  expect([message.includes('not that of an API server'), message.includes('private')]).toEqual([true, false]);
});
