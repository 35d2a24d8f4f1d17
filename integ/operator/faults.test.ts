import * as fs from 'node:fs';
import { IncomingMessage } from 'node:http';
import * as path from 'node:path';
import { Cluster, RunningOperator, componentPath, configMap, configMapPath } from './cluster';
import { LocalServer, proxyTo } from './servers';
import { kubeconfigText } from '../bed/control-plane';
import { eventually } from '../bed/eventually';

const CONFINED = ['--default-service-account', 'deployer'];
const SEED = 20_261_225;

let cluster: Cluster;
let proxy: LocalServer;
let kubeconfig: string;
let operator: RunningOperator;
/** Says whether the fault strikes at this write, either before the API server has seen it or after it has acted. */
let strikes: (request: IncomingMessage, when: 'before' | 'after') => boolean = () => false;

const isWrite = ({ method, url }: IncomingMessage) => method !== 'GET' && !url!.includes('/events');
const names = async (namespace: string) => (await cluster.admin.list(`/api/v1/namespaces/${namespace}/configmaps`)).map(({ metadata }) => metadata.name);
const listed = async (namespace: string) =>
  ((await cluster.admin.find(componentPath(namespace, 'app')))?.status.inventory ?? []).map(({ name }: { name: string }) => name);

function seeded(seed: number) {
  let state = seed;
  return (below: number) => (state = state * 48_271 % 2_147_483_647) % below;
}

beforeAll(async () => {
  cluster = await Cluster.start();
  proxy = await proxyTo(cluster.plane, {
    before: (request) => !(isWrite(request) && strikes(request, 'before')),
    after: (request) => !(isWrite(request) && strikes(request, 'after')),
  });
  const connection = { 'server': `https://${proxy.host}`, 'certificate-authority-data': Buffer.from(cluster.plane.ca).toString('base64') };
  kubeconfig = path.join(cluster.plane.folder, 'proxied.kubeconfig');
  fs.writeFileSync(kubeconfig, kubeconfigText(connection, { token: await cluster.plane.serviceAccountToken('operator', 'confined') }, 'operator'));
});
afterEach(() => {
  strikes = () => false;
  return operator?.process.stop();
});
afterAll(async () => {
  proxy?.close();
  await cluster?.stop();
});

async function restart() {
  await operator?.process.stop();
  operator = await cluster.launch(kubeconfig, CONFINED);
}

/** Installs, upgrades and deletes a Component with two waves. After each `fault`, nothing may exist that is not listed. */
async function liveThrough(untilSettled: (namespace: string, settled: () => Promise<boolean>) => Promise<void>) {
  const namespace = await cluster.tenant();
  const late = { annotations: { 'eks-access.dev/apply-order': '1' } };
  const readyAt = (revision: string) => async () => {
    const { status } = await cluster.admin.get(componentPath(namespace, 'app'));
    return status.state === 'Ready' && status.lastAppliedRevision === revision;
  };

  await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('kept', { version: '1' }), 'b.yaml': configMap('dropped', {}, late) });
  await untilSettled(namespace, readyAt('generation:1'));
  expect(await names(namespace)).toEqual(['dropped', 'kept']);
  const { uid } = (await cluster.admin.get(configMapPath(namespace, 'kept'))).metadata;

  await cluster.blueprint(namespace, 'app', { 'a.yaml': configMap('kept', { version: '2' }), 'c.yaml': configMap('added', {}, late) });
  await untilSettled(namespace, readyAt('generation:2'));
  expect(await names(namespace)).toEqual(['added', 'kept']);
  expect((await listed(namespace)).sort()).toEqual(['added', 'kept']);
  expect(await cluster.admin.get(configMapPath(namespace, 'kept'))).toMatchObject({ metadata: { uid }, data: { version: '2' } });
  expect((await cluster.admin.get(componentPath(namespace, 'app'))).status.revision).toBe(2);

  await cluster.admin.delete(componentPath(namespace, 'app'));
  await untilSettled(namespace, async () => !await cluster.admin.find(componentPath(namespace, 'app')));
  expect(await names(namespace)).toEqual([]);
}

/** Breaks things at a seeded write of each run of the operator, at most `most` times in each stage. Returns how often it did. */
async function withFaults(seed: number, most: number, fault: () => Promise<unknown>, recover: () => Promise<void>) {
  const random = seeded(seed);
  let faults = 0;
  let struck: Promise<unknown> | undefined;
  let allowed = most;
  const arm = () => {
    let left = random(4);
    // The answer to the last write of one stage must not count in the next.
    const begun = new WeakSet<IncomingMessage>();
    strikes = (request, when) => {
      if (when === 'before') {
        begun.add(request);
      }
      if (!struck && allowed > 0 && begun.has(request) && left-- === 0) {
        allowed--;
        struck = fault();
      }
      return struck !== undefined;
    };
  };
  arm();
  await restart();
  await liveThrough(async (namespace, settled) => {
    for (;;) {
      await eventually(async () => struck !== undefined || settled().catch(() => false));
      if (!struck) {
        allowed = most;
        arm();
        return;
      }
      await struck;
      await recover();
      faults++;
      // The proxy still drops every write, so these two reads see one state.
      expect(await listed(namespace)).toEqual(expect.arrayContaining(await names(namespace)));
      struck = undefined;
      arm();
      if (operator.process.signal.aborted) {
        await restart();
      }
    }
  });
  return faults;
}

test.each([SEED, SEED + 1])('killing the operator at seeded writes leaks and loses nothing (seed %d)', async (seed) => {
  expect(await withFaults(seed, 4, () => operator.process.stop('SIGKILL'), async () => undefined)).toBeGreaterThanOrEqual(6);
});

test('killing the API server at seeded writes leaks and loses nothing, and the watches come back', async () => {
  expect(await withFaults(SEED, 1, () => cluster.plane.killApiServer(), () => cluster.plane.startApiServer())).toBe(3);
  strikes = () => false;

  const namespace = await cluster.tenant();
  await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
  await cluster.reaches(namespace, 'app', 'Ready');
  await cluster.plane.restartApiServer();
  await cluster.admin.patch(configMapPath(namespace, 'a'), { data: { key: 'edited' } });
  await eventually(async () => expect(await cluster.data(namespace, 'a')).toEqual({ key: 'value' }));
  expect(operator.log().filter(({ msg }) => msg === 'Reconciling Components')).toHaveLength(1);
});

test('an object stays listed through a kill and a broken revision, until a read finds it gone', async () => {
  const namespace = await cluster.tenant();
  const first = { 'a.yaml': configMap('a') };
  await restart();
  await cluster.deploy(namespace, 'app', first);
  await cluster.reaches(namespace, 'app', 'Ready');

  strikes = ({ url }, when) => when === 'after' && url!.includes('/configmaps/x') && operator.process.child.kill('SIGKILL');
  const x = configMap('x', {}, { finalizers: ['example.com/hold'] });
  await cluster.blueprint(namespace, 'app', { ...first, 'x.yaml': x, 'z.yaml': configMap('z', { 'not a key': '' }) });
  await operator.process.exited;
  strikes = () => false;

  await cluster.blueprint(namespace, 'app', { 'a.yaml': '{{ broken' });
  await restart();
  await cluster.reaches(namespace, 'app', 'RenderFailed');
  expect(await names(namespace)).toEqual(['a', 'x']);
  expect((await cluster.admin.get(configMapPath(namespace, 'x'))).metadata.deletionTimestamp).toBeUndefined();

  await cluster.blueprint(namespace, 'app', first);
  await cluster.reaches(namespace, 'app', 'Processing', ({ message }) => message.includes(`${namespace}/x`));
  expect(await listed(namespace)).toContain('x');
  await cluster.admin.patch(configMapPath(namespace, 'x'), { metadata: { finalizers: null } });
  await cluster.reaches(namespace, 'app', 'Ready');
  expect(await listed(namespace)).toEqual(['a']);
});

test('a generated password is stable across ten passes and a restart', async () => {
  const namespace = await cluster.tenant();
  const secret = `
apiVersion: v1
kind: Secret
metadata: { name: login, labels: { pass: "{{ .Values.pass }}" } }
data:
  password: {{ lookup "v1" "Secret" .Release.Namespace "login" | dig "data" "password" (randAlphaNum 16 | b64enc) }}`;
  await restart();
  await cluster.blueprint(namespace, 'app', { 'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0', 'templates/secret.yaml': secret });
  const passwords = new Set<string>();
  for (let pass = 0; pass <= 10; pass++) {
    if (pass === 10) {
      await restart();
    }
    await cluster.component(namespace, 'app', { values: { pass } });
    await cluster.reaches(namespace, 'app', 'Ready');
    const { metadata, data } = await cluster.admin.get(`/api/v1/namespaces/${namespace}/secrets/login`);
    expect(metadata.labels.pass).toBe(String(pass));
    passwords.add(data.password);
  }
  expect([...passwords]).toEqual([expect.stringMatching(/^\S{24}$/)]);
});

test('one replica works at a time, both are ready, and SIGTERM hands over', async () => {
  const flags = [...CONFINED, '--leader-elect'];
  const leads = (replica: RunningOperator) => replica.log().some(({ msg }) => msg === 'Reconciling Components');
  const first = await cluster.operator('confined', flags);
  await eventually(() => leads(first));
  operator = await cluster.operator('confined', flags);
  const namespace = await cluster.tenant();
  await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
  await cluster.reaches(namespace, 'app', 'Ready');
  expect(leads(operator)).toBe(false);
  expect((await operator.get('/healthz')).status).toBe(200);

  expect(await first.process.stop('SIGTERM')).toBe(0);
  await cluster.blueprint(namespace, 'app', { 'a.yaml': configMap('a', { key: 'new' }) });
  await eventually(async () => expect(await cluster.data(namespace, 'a')).toEqual({ key: 'new' }));
  expect(await operator.process.stop('SIGTERM')).toBe(0);
});

test('a leader that is frozen in mid-apply writes nothing when it wakes, after the standby has moved on', async () => {
  const flags = [...CONFINED, '--leader-elect'];
  const frozen = await cluster.launch(kubeconfig, flags);
  await eventually(() => frozen.log().some(({ msg }) => msg === 'Reconciling Components'));
  operator = await cluster.operator('confined', flags);
  const namespace = await cluster.tenant();
  let isFrozen = false;
  strikes = ({ url }) => {
    isFrozen ||= url!.includes(`${namespace}/configmaps`) && frozen.process.child.kill('SIGSTOP');
    return false;
  };
  await cluster.deploy(namespace, 'app', { 'a.yaml': `{{ range until 60 }}\n---\n${JSON.stringify(configMap('c{{ . }}'))}{{ end }}` });
  await cluster.reaches(namespace, 'app', 'Ready');
  await cluster.remove(namespace, 'app');
  frozen.process.child.kill('SIGCONT');
  expect([isFrozen, await frozen.process.exited, await names(namespace)]).toEqual([true, 1, []]);
});

test('a dead aggregated API stops neither a chart that asks for capabilities nor its deletion', async () => {
  // The Service does not exist, so the API server answers 503 without calling anyone.
  const spec = { group: 'metrics.k8s.io', version: 'v1beta1', service: { namespace: 'default', name: 'none' }, groupPriorityMinimum: 1, versionPriority: 1 };
  await cluster.admin.create({ apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', metadata: { name: 'v1beta1.metrics.k8s.io' }, spec });
  await eventually(async () => (await cluster.admin.request('GET', '/apis/metrics.k8s.io/v1beta1')).status === 503);
  const namespace = await cluster.tenant();
  await restart();
  await cluster.deploy(namespace, 'app', {
    'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0',
    'templates/a.yaml': configMap('a', { key: '{{ .Capabilities.APIVersions.Has `apps/v1/Deployment` }} {{ .Capabilities.KubeVersion.Major }}' }),
  });
  await cluster.reaches(namespace, 'app', 'Ready');
  expect(await cluster.data(namespace, 'a')).toEqual({ key: 'true 1' });
  await cluster.admin.delete(componentPath(namespace, 'app'));
  await cluster.gone(configMapPath(namespace, 'a'));
});
