import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { Cluster, EVERY_VERB, RunningOperator, account, componentPath, configMap, configMapPath, isWrite, rule } from './cluster';
import { job } from './workloads';
import { COMPONENT_API_VERSION } from '../../src/contract/component';
import { kubeconfigText } from '../bed/control-plane';
import { eventually } from '../bed/eventually';

let cluster: Cluster;
let operator: RunningOperator;

beforeAll(async () => {
  cluster = await Cluster.start({ audit: true, controllers: ['namespace'] });
  operator = await cluster.operator('confined', ['--default-service-account', 'deployer', '--render-timeout', '10s']);
});
afterAll(() => cluster?.stop());

const CHART = { 'Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0' };
const HOLD = { finalizers: ['example.com/hold'] };
const template = (name: string, data: string) => `{ apiVersion: v1, kind: ConfigMap, metadata: { name: ${name} }, data: { ${data} } }`;
const holds = (namespace: string, name: string, data: object) => eventually(async () => expect(await cluster.data(namespace, name)).toEqual(data));
const requests = (namespace: string) => cluster.audit().filter(({ objectRef }) => objectRef!.namespace === namespace);
const reads = (namespace: string, name: string) => requests(namespace).filter(({ verb, objectRef }) => verb === 'get' && objectRef!.name === name).length;
const reasons = async (namespace: string) => (await cluster.admin.list(`/api/v1/namespaces/${namespace}/events`)).map(({ reason }) => reason);
const jobPath = (namespace: string, name: string) => `/apis/batch/v1/namespaces/${namespace}/jobs/${name}`;

/** Does the job controller's part. Returns the Job's uid. */
async function finish(namespace: string, name: string, outcome: 'Complete' | 'Failed' = 'Complete') {
  const now = new Date().toISOString();
  const conditions = [outcome === 'Complete' ? 'SuccessCriteriaMet' : 'FailureTarget', outcome].map((type) => ({ type, status: 'True' }));
  const status = { conditions, startTime: now, completionTime: outcome === 'Complete' ? now : undefined };
  return (await eventually(() => cluster.admin.patch(`${jobPath(namespace, name)}/status`, { status }))).metadata.uid;
}

const remove = (namespace: string, name: string) => cluster.remove(namespace, name);

describe('the API', () => {
  test.concurrent.each([
    [{ decryption: { provider: 'vault' } }, 'spec.decryption.provider'],
    [{ sourceRef: {} }, 'give exactly one of blueprint, httpRepository'],
    [{ sourceRef: { blueprint: { name: 'a' }, fluxBucket: { name: 'b' } } }, 'give exactly one of'],
    [{ serviceAccountName: 'a', impersonation: { user: 'b' } }, 'not both'],
    [{ serviceAccountName: 'kube-system:admin' }, 'spec.serviceAccountName'],
    [{ impersonation: { groups: ['a'] } }, 'spec.impersonation.user'],
    [{ impersonation: { user: '' } }, 'spec.impersonation.user'],
    [{ requeueInterval: '5 minutes' }, 'spec.requeueInterval'],
    [{ valuesFrom: [{ name: '../other/secret' }] }, 'spec.valuesFrom[0].name'],
  ])('refuses %j', (spec, message) => expect(cluster.component('default', 'refused', spec)).rejects.toThrow(message));

  test.concurrent("runs the manual's example", async () => {
    const namespace = await cluster.tenant();
    const [, example] = /```yaml\n(.*?)```/s.exec(fs.readFileSync(path.join(__dirname, '../../docs/reference/operator.md'), 'utf8'))!;
    for (const document of parseAllDocuments(example.replaceAll('shop', namespace))) {
      await cluster.admin.create(document.toJS());
    }
    await holds(namespace, 'settings', { greeting: 'hello' });
  });

  test.concurrent('writes a status without taking any field from whoever applied it', async () => {
    const namespace = await cluster.tenant();
    await cluster.blueprint(namespace, 'app', { 'a.yaml': configMap('a') });
    const apply = (metadata: object, spec: object) => cluster.admin.apply({
      apiVersion: COMPONENT_API_VERSION,
      kind: 'Component',
      metadata: { namespace, name: 'app', ...metadata },
      spec: { sourceRef: { blueprint: { name: 'app' } }, ...spec },
    });
    const annotations = { 'note': 'a', 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
    await apply({ labels: { team: 'a' }, annotations, ...HOLD }, { values: { a: 1 } });
    await cluster.reaches(namespace, 'app', 'Ready');
    const { metadata, spec } = await apply({}, {});
    expect([metadata.labels, metadata.annotations, metadata.finalizers, spec.values]).toEqual([undefined, undefined, ['eks-access-operator'], undefined]);
  });

  test.concurrent('leaves an inventory of an unknown format alone', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
    const { inventory } = await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.admin.patch(`${componentPath(namespace, 'app')}/status`, { status: { inventoryVersion: 2 } });
    await cluster.component(namespace, 'app', { values: { a: 1 } });
    expect(await cluster.reaches(namespace, 'app', 'UnknownFormat')).toMatchObject({ inventoryVersion: 2, inventory });
  });

  test.concurrent('shows state, events and metrics, and drops them with the Component', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
    expect(await cluster.reaches(namespace, 'app', 'Ready')).toMatchObject({
      state: 'Ready', revision: 1, appliedGeneration: 1, lastAppliedRevision: 'generation:1', inventoryVersion: 1, inventory: [{ name: 'a' }],
    });
    const accept = 'application/json;as=Table;g=meta.k8s.io;v=v1';
    const { body } = await cluster.admin.request('GET', componentPath(namespace, 'app'), undefined, { accept });
    expect(body.rows[0].cells.slice(0, 5)).toEqual(['app', 'Ready', 'Ready', 'generation:1', `system:serviceaccount:${namespace}:deployer`]);
    await eventually(async () => expect(await reasons(namespace)).toEqual(['Ready']));
    const series = `eks_access_operator_component_state{namespace="${namespace}",name="app",state="Ready"} 1`;
    await eventually(async () => expect((await operator.get('/metrics')).text).toContain(series));
    await remove(namespace, 'app');
    await eventually(async () => expect((await operator.get('/metrics')).text).not.toContain(namespace));
  });
});

describe('inputs', () => {
  test.concurrent('values merge in order, and follow their Secrets', async () => {
    const namespace = await cluster.tenant();
    const valuesFrom = [{ name: 'first' }, { name: 'second', key: 'mine' }];
    const files = { ...CHART, 'templates/a.yaml': template('a', 'all: {{ toJson .Values.m | quote }}, revision: "{{ .Release.Revision }}"') };
    await cluster.secret(namespace, 'first', { 'values.yaml': '\ufeffm: { a: 1, b: 1, c: 1, list: [1, 2] }\r\n' });
    await cluster.deploy(namespace, 'app', files, { valuesFrom, values: { m: { c: 3 } } });
    expect((await cluster.reaches(namespace, 'app', 'SecretNotFound')).message).toContain(`${namespace}/second`);
    await cluster.secret(namespace, 'second', { mine: 'm: { b: 2, c: 2, list: [3] }' });
    await holds(namespace, 'a', { all: '{"a":1,"b":2,"c":3,"list":[3]}', revision: '1' });
    await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.secret(namespace, 'second', { mine: 'm: { b: 4 }' });
    await holds(namespace, 'a', { all: '{"a":1,"b":4,"c":3,"list":[1,2]}', revision: '2' });
  });

  test.concurrent('substitution keeps types, names an unset variable, and shows no Secret', async () => {
    const namespace = await cluster.tenant();
    const files = { 'a.yaml': template('a', 'id: "${ID}", flag: "${FLAG}", lines: "${LINES}"') };
    await cluster.secret(namespace, 'variables', { ID: 'overridden', LINES: 'hunter2\nsecond' });
    const postBuild = { substitute: { ID: '012345678901' }, substituteFrom: [{ name: 'variables' }] };
    await cluster.deploy(namespace, 'app', files, { postBuild });
    expect((await cluster.reaches(namespace, 'app', 'RenderFailed')).message).toContain('FLAG');
    const patches = [{ patch: '[{ "op": "add", "path": "/data/patched", "value": "too" }]', target: { kind: 'ConfigMap' } }];
    await cluster.component(namespace, 'app', { postBuild: { ...postBuild, patches, substitute: { ID: '012345678901', FLAG: 'yes' } } });
    await holds(namespace, 'a', { id: '012345678901', flag: 'yes', lines: 'hunter2\nsecond', patched: 'too' });
  });

  test.concurrent.each([
    ['a template that fails with it', '{{ fail .password }}', 'RenderFailed'],
    ['an API server that quotes it', '{ apiVersion: v1, kind: ConfigMap, metadata: { name: a, labels: { p: "{{ .password }}" } } }', 'Rejected'],
  ])("a Secret's value reaches no status, event or log through %s", async (_, file, reason) => {
    const namespace = await cluster.tenant();
    await cluster.secret(namespace, 'values', { values: 'password: correct horse battery' });
    await cluster.deploy(namespace, 'app', { 'a.yaml': file }, { valuesFrom: [{ name: 'values' }] });
    const status = await cluster.reaches(namespace, 'app', reason);
    await eventually(async () => expect(await reasons(namespace)).toContain(reason));
    const events = await cluster.admin.list(`/api/v1/namespaces/${namespace}/events`);
    expect(JSON.stringify([status, events, operator.log()])).not.toContain('correct horse');
  });

  test.concurrent('a looked-up object, list or absence is followed', async () => {
    const namespace = await cluster.tenant();
    const data = 'one: {{ lookup "v1" "ConfigMap" namespace "c" | dig "data" "key" "absent" }}, '
      + 'many: "{{ lookupList "v1" "ConfigMap" namespace "member" | len }}"';
    await cluster.deploy(namespace, 'app', { 'a.yaml': template('a', data) });
    await holds(namespace, 'a', { one: 'absent', many: '0' });
    await cluster.admin.apply(configMap('c', { key: 'first' }, { namespace }));
    await holds(namespace, 'a', { one: 'first', many: '0' });
    await cluster.admin.apply(configMap('d', {}, { namespace, labels: { member: '' } }));
    await holds(namespace, 'a', { one: 'first', many: '1' });
    await cluster.admin.delete(configMapPath(namespace, 'd'));
    await holds(namespace, 'a', { one: 'first', many: '0' });
    await cluster.admin.delete(configMapPath(namespace, 'c'));
    await holds(namespace, 'a', { one: 'absent', many: '0' });
  });

  test.concurrent.each([
    [{ valuesFrom: Array(3).fill({ name: 'large' }) }, '', 'InvalidSpec', 'more than 2 MiB together'],
    [{ postBuild: { substituteFrom: Array(3).fill({ name: 'large' }) } }, '', 'InvalidSpec', 'more than 2 MiB together'],
    [{}, '{{ range until 100 }}{{ $_ := lookup "v1" "Secret" namespace "large" }}{{ $_ := lookupList "v1" "Secret" namespace (print "!a" .) }}{{ end }}',
      'LookupFailed', 'more than 32 MiB'],
  ])('a Secret cannot be piled up in the operator\'s memory, case %#', async (spec, file, reason, message) => {
    const namespace = await cluster.tenant();
    await cluster.secret(namespace, 'large', { values: `a: ${'x'.repeat(750_000)}` });
    await cluster.deploy(namespace, 'app', { 'a.yaml': file }, spec);
    expect((await cluster.reaches(namespace, 'app', reason)).message).toContain(message);
    await remove(namespace, 'app');
  });

  test.concurrent('a template that runs away harms no other tenant', async () => {
    const [greedy, other] = [await cluster.tenant(), await cluster.tenant()];
    const file = '{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}';
    await cluster.deploy(greedy, 'app', { 'a.yaml': file }, { retryInterval: '1h' });
    await cluster.deploy(other, 'app', { 'a.yaml': configMap('a') });
    await cluster.reaches(other, 'app', 'Ready');
    expect((await cluster.admin.get(componentPath(greedy, 'app'))).status.state).toBeUndefined();
    expect((await cluster.reaches(greedy, 'app', 'RenderFailed')).message).toContain('longer than 10 s');
  });
});

describe('drift', () => {
  test.concurrent('an edit, an addition, a stripped label and a deletion are undone', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
    await cluster.reaches(namespace, 'app', 'Ready');
    const edit = (patch: object) => cluster.admin.patch(`${configMapPath(namespace, 'a')}?fieldManager=kubectl-edit`, patch);
    for (const data of [{ key: 'edited' }, { added: 'by hand' }]) {
      await edit({ data });
      await holds(namespace, 'a', { key: 'value' });
    }
    await edit({ metadata: { labels: null } });
    await eventually(async () => expect((await cluster.admin.get(configMapPath(namespace, 'a'))).metadata.labels).toBeDefined());
    await cluster.admin.delete(configMapPath(namespace, 'a'));
    await holds(namespace, 'a', { key: 'value' });
    await eventually(async () => expect(await reasons(namespace)).toContain('DriftRepaired'));
  });

  test.concurrent('a tenant that may not watch is served by the interval, and nobody watches in its place', async () => {
    const namespace = await cluster.tenant([rule(['configmaps'], ['get', 'create', 'patch', 'delete'])]);
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { requeueInterval: '2s' });
    await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.admin.patch(configMapPath(namespace, 'a'), { data: { key: 'edited' } });
    await holds(namespace, 'a', { key: 'value' });
    const lists = requests(namespace).filter(({ verb }) => ['list', 'watch'].includes(verb));
    expect(lists.map(({ impersonatedUser, responseStatus }) => [impersonatedUser?.username, responseStatus?.code]))
      .toContainEqual([`system:serviceaccount:${namespace}:deployer`, 403]);
    expect(lists.filter(({ responseStatus }) => responseStatus?.code !== 403)).toEqual([]);
    await remove(namespace, 'app');
  });

  test.concurrent('a new Component costs three writes besides its objects, and an idle one none', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a'), 'b.yaml': configMap('b') }, { requeueInterval: '1s' });
    await eventually(() => reads(namespace, 'a') >= 4);
    const writes = requests(namespace).filter(isWrite).map(({ objectRef }) => objectRef!.subresource ?? objectRef!.resource);
    expect(writes).toEqual(['components', 'status', 'configmaps', 'configmaps', 'status', 'events']);
    await remove(namespace, 'app');
  });

  test.concurrent('reapplyInterval writes unchanged objects again', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { reapplyInterval: '1s' });
    await eventually(() => requests(namespace).filter(({ verb, objectRef }) => verb === 'patch' && objectRef!.name === 'a').length >= 3);
    await remove(namespace, 'app');
  });

  test.concurrent('suspend stops applying, but not deletion', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
    await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.component(namespace, 'app', { suspend: true });
    await cluster.reaches(namespace, 'app', 'Suspended');
    await cluster.admin.patch(configMapPath(namespace, 'a'), { data: { key: 'edited' } });
    await cluster.component(namespace, 'app', { suspend: true, timeout: '1h' });
    await cluster.reaches(namespace, 'app', 'Suspended');
    expect(await cluster.data(namespace, 'a')).toEqual({ key: 'edited' });
    await cluster.component(namespace, 'app');
    expect(await cluster.reaches(namespace, 'app', 'Ready')).toMatchObject({ revision: 1 });
    expect(await cluster.data(namespace, 'a')).toEqual({ key: 'value' });
    await cluster.component(namespace, 'app', { suspend: true });
    await remove(namespace, 'app');
    expect(await cluster.data(namespace, 'a')).toBeUndefined();
  });
});

describe('readiness', () => {
  test.concurrent('a timeout is reported, work goes on, and pruning waits for it', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'old.yaml': configMap('old') }, { timeout: '2s' });
    await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.blueprint(namespace, 'app', { 'job.yaml': job('migrate', 'migrate:1') });
    expect(await cluster.reaches(namespace, 'app', 'Timeout'))
      .toMatchObject({ state: 'Error', lastAppliedRevision: 'generation:1', lastAttemptedRevision: 'generation:2', message: expect.stringContaining('Job') });
    expect(await cluster.data(namespace, 'old')).toBeDefined();
    await finish(namespace, 'migrate');
    await cluster.reaches(namespace, 'app', 'Ready');
    expect(await cluster.data(namespace, 'old')).toBeUndefined();
  });

  test.concurrent('a failed Job is reported before the timeout', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'job.yaml': job('migrate', 'migrate:1') });
    await finish(namespace, 'migrate', 'Failed');
    expect((await cluster.reaches(namespace, 'app', 'ObjectFailed')).message).toContain(`Job ${namespace}/migrate`);
  });

  test.concurrent('a Job that its TTL removed runs again only for a new image', async () => {
    const namespace = await cluster.tenant();
    const files = (image: string) => ({ 'job.yaml': job('migrate', image, { 'eks-access.dev/update-policy': 'recreate' }, { ttlSecondsAfterFinished: 0 }) });
    await cluster.deploy(namespace, 'app', files('migrate:1'));
    await finish(namespace, 'migrate');
    await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.admin.delete(`${jobPath(namespace, 'migrate')}?propagationPolicy=Background`);
    await cluster.component(namespace, 'app', { timeout: '1h' });
    await cluster.reaches(namespace, 'app', 'Ready');
    expect(await cluster.admin.find(jobPath(namespace, 'migrate'))).toBeUndefined();
    await cluster.blueprint(namespace, 'app', files('migrate:2'));
    await finish(namespace, 'migrate');
    await cluster.reaches(namespace, 'app', 'Ready', ({ revision }) => revision === 2);
    expect(requests(namespace).filter((entry) => isWrite(entry) && entry.objectRef!.resource === 'jobs')).toHaveLength(2);
  });

  test.concurrent('install hooks run first, even after a false start, and upgrade hooks on a change', async () => {
    const namespace = await cluster.tenant();
    const hook = (name: string, when: string) => job(name, 'hook:1', { 'helm.sh/hook': when, 'helm.sh/hook-delete-policy': 'hook-succeeded' });
    await cluster.deploy(namespace, 'app', {
      ...CHART,
      'templates/a.yaml': template('a', 'key: {{ required "give a key" .Values.key }}'),
      'templates/install.yaml': hook('install', 'pre-install'),
      'templates/upgrade.yaml': hook('upgrade', 'pre-upgrade'),
    });
    await cluster.reaches(namespace, 'app', 'RenderFailed');
    for (const [name, key, before] of [['install', 'one', undefined], ['upgrade', 'two', { key: 'one' }]] as const) {
      await cluster.component(namespace, 'app', { values: { key } });
      await cluster.reaches(namespace, 'app', 'Processing', ({ message }) => message.includes(`Job ${namespace}/${name}`));
      expect(await cluster.data(namespace, 'a')).toEqual(before);
      await finish(namespace, name);
      await cluster.reaches(namespace, 'app', 'Ready');
      expect(await cluster.data(namespace, 'a')).toEqual({ key });
      expect(await cluster.admin.list(jobPath(namespace, '').slice(0, -1))).toEqual([]);
    }
  });

  test.concurrent('a sticky Component finishes one revision before it takes the next', async () => {
    const namespace = await cluster.tenant();
    const files = (key: string) => ({ 'a.yaml': configMap('a', { key }), 'job.yaml': job('slow', 'slow:1') });
    await cluster.deploy(namespace, 'app', files('one'), { sticky: true, requeueInterval: '1s', timeout: '1h' });
    await cluster.reaches(namespace, 'app', 'Processing', ({ message }) => message.includes('Job'));
    await cluster.blueprint(namespace, 'app', files('two'));
    const before = reads(namespace, 'slow');
    await eventually(() => reads(namespace, 'slow') > before + 2);
    expect(await cluster.data(namespace, 'a')).toEqual({ key: 'one' });
    await finish(namespace, 'slow');
    await holds(namespace, 'a', { key: 'two' });
    await remove(namespace, 'app');
  });
});

describe('among Components', () => {
  test.concurrent('an object moves with always, keeping its uid; without it the conflict names the owner', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'a', { 's.yaml': configMap('s') });
    await cluster.reaches(namespace, 'a', 'Ready');
    const { uid } = (await cluster.admin.get(configMapPath(namespace, 's'))).metadata;
    await cluster.deploy(namespace, 'b', { 's.yaml': configMap('s') });
    expect((await cluster.reaches(namespace, 'b', 'OwnershipConflict')).message).toContain(`${namespace}/a`);
    await cluster.component(namespace, 'b', { adoptionPolicy: 'Always' });
    await cluster.reaches(namespace, 'b', 'Ready');
    await remove(namespace, 'a');
    expect((await cluster.admin.get(configMapPath(namespace, 's'))).metadata.uid).toBe(uid);
  });

  test.concurrent('deletePolicy Orphan leaves the objects', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { deletePolicy: 'Orphan' });
    await cluster.reaches(namespace, 'app', 'Ready');
    await remove(namespace, 'app');
    expect(await cluster.data(namespace, 'a')).toEqual({ key: 'value' });
  });

  test.concurrent('a cycle is named, and does not hold up deletion', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'a', { 'a.yaml': configMap('a') });
    await cluster.deploy(namespace, 'b', { 'b.yaml': configMap('b') }, { dependencies: [{ name: 'a' }] });
    await cluster.reaches(namespace, 'b', 'Ready');
    await cluster.component(namespace, 'a', { dependencies: [{ name: 'b' }] });
    expect((await cluster.reaches(namespace, 'a', 'DependencyCycle')).message).toContain(['a', 'b', 'a'].map((name) => `${namespace}/${name}`).join(' -> '));
    await Promise.all([remove(namespace, 'a'), remove(namespace, 'b')]);
    expect([await cluster.data(namespace, 'a'), await cluster.data(namespace, 'b')]).toEqual([undefined, undefined]);
  });

  test.concurrent("dependants come last and go first, and another's instance holds up a CRD's owner", async () => {
    const namespace = await cluster.tenant();
    await cluster.grant(undefined, account(namespace, 'deployer'), [rule(['*'], EVERY_VERB, ['apiextensions.k8s.io', 'example.com'])]);
    const schema = { openAPIV3Schema: { type: 'object' } };
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'widgets.example.com' },
      spec: {
        group: 'example.com',
        scope: 'Namespaced',
        names: { kind: 'Widget', plural: 'widgets' },
        versions: [{ name: 'v0', served: false, storage: false, schema }, { name: 'v1', served: true, storage: true, schema }],
      },
    };
    const widget = (name: string, more: object = {}) => ({ apiVersion: 'example.com/v1', kind: 'Widget', metadata: { namespace, name, ...more } });
    await cluster.deploy(namespace, 'b', { 'w.yaml': widget('ours', HOLD) }, { dependencies: [{ name: 'a' }] });
    expect((await cluster.reaches(namespace, 'b', 'DependencyNotReady')).message).toContain(`${namespace}/a`);
    await cluster.deploy(namespace, 'a', { 'crd.yaml': crd, 'controller.yaml': configMap('controller') });
    await cluster.reaches(namespace, 'b', 'Ready');
    const foreign = await cluster.admin.create(widget('theirs'));

    await Promise.all(['a', 'b'].map((name) => cluster.admin.delete(componentPath(namespace, name))));
    await cluster.reaches(namespace, 'a', 'DeletionBlocked', ({ message }) => message.includes(`${namespace}/b`));
    await cluster.reaches(namespace, 'b', 'DeletionProcessing');
    await cluster.admin.patch(await cluster.admin.pathOf(widget('ours')), { metadata: { finalizers: null } });
    await cluster.gone(componentPath(namespace, 'b'));
    await cluster.reaches(namespace, 'a', 'DeletionBlocked', ({ message }) => message.includes(`Widget ${namespace}/theirs`));
    expect(await cluster.data(namespace, 'controller')).toBeDefined();
    await cluster.admin.delete(await cluster.admin.pathOf(foreign));
    await cluster.gone(componentPath(namespace, 'a'));
    expect(await cluster.admin.find(await cluster.admin.pathOf(crd))).toBeUndefined();
  });

  test.concurrent("another's finalizer on the Component holds its objects too", async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
    await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.admin.patch(componentPath(namespace, 'app'), { metadata: { finalizers: ['eks-access-operator', ...HOLD.finalizers] } });
    await cluster.admin.delete(componentPath(namespace, 'app'));
    expect((await cluster.reaches(namespace, 'app', 'DeletionBlocked')).message).toContain('example.com/hold');
    expect(await cluster.data(namespace, 'a')).toBeDefined();
    await cluster.admin.patch(componentPath(namespace, 'app'), { metadata: { finalizers: ['eks-access-operator'] } });
    await cluster.gone(configMapPath(namespace, 'a'));
  });
});

describe("deleting a tenant's namespace", () => {
  const leftBehind = (namespace: string) => operator.log().filter(({ component, why }) => why && component.startsWith(`${namespace}/`));
  const dropBindings = (namespace: string) => cluster.admin.delete(`/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}/rolebindings`);

  async function deleteNamespace(namespace: string) {
    await cluster.admin.delete(`/api/v1/namespaces/${namespace}`);
    await cluster.gone(`/api/v1/namespaces/${namespace}`);
  }

  async function spreadOut() {
    const [namespace, elsewhere] = [await cluster.tenant(), await cluster.plane.namespace()];
    await cluster.grant(elsewhere, account(namespace, 'deployer'), [rule(['configmaps'])]);
    await cluster.deploy(namespace, 'app', { 'in.yaml': configMap('in'), 'out.yaml': configMap('out', {}, { namespace: elsewhere }) });
    await cluster.reaches(namespace, 'app', 'Ready');
    return [namespace, elsewhere];
  }

  test.concurrent('does not hang, uses no rights of the operator, and names what is left outside', async () => {
    const [namespace, elsewhere] = await spreadOut();
    await dropBindings(namespace);
    await cluster.admin.delete(componentPath(namespace, 'app'));
    // While the namespace lives, the binding can be put back, so nothing is given up.
    await cluster.reaches(namespace, 'app', 'DeletionRetrying');
    await deleteNamespace(namespace);

    expect(leftBehind(namespace)).toEqual([expect.objectContaining({ level: 'warn', objects: [`ConfigMap ${elsewhere}/out`] })]);
    await eventually(async () => expect(await cluster.admin.list('/api/v1/namespaces/default/events'))
      .toContainEqual(expect.objectContaining({ reason: 'ObjectsLeftBehind', message: expect.stringContaining(`${elsewhere}/out`) })));
    expect([...requests(namespace), ...requests(elsewhere)].filter((entry) => entry.objectRef!.resource === 'configmaps'
      && !entry.impersonatedUser && entry.responseStatus!.code !== 403)).toEqual([]);
  });

  test.concurrent('deletes what is outside with the rights that the tenant still has', async () => {
    const [namespace, elsewhere] = await spreadOut();
    await cluster.grant(undefined, account('operator', 'confined'), [{ ...rule(['serviceaccounts'], ['impersonate']), resourceNames: ['survivor'] }]);
    await cluster.grant(namespace, account(namespace, 'survivor'), [rule(['configmaps'])]);
    await cluster.grant(elsewhere, account(namespace, 'survivor'), [rule(['configmaps'])]);
    await cluster.component(namespace, 'app', { serviceAccountName: 'survivor' });
    await cluster.reaches(namespace, 'app', 'Ready');
    await dropBindings(namespace);
    await deleteNamespace(namespace);
    expect(await cluster.admin.find(configMapPath(elsewhere, 'out'))).toBeUndefined();
    expect(leftBehind(namespace)).toEqual([]);
  });

  test.concurrent('cleans up through a kubeconfig whose Secret went first', async () => {
    const [namespace, elsewhere] = [await cluster.tenant(), await cluster.tenant()];
    const connection = { 'server': cluster.plane.server, 'certificate-authority-data': Buffer.from(cluster.plane.ca).toString('base64') };
    await cluster.secret(namespace, 'remote', { value: kubeconfigText(connection, { token: await cluster.plane.serviceAccountToken(elsewhere, 'deployer') }) });
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') }, { namespace: elsewhere, kubeConfig: { secretRef: { name: 'remote' } } });
    await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.admin.delete(`/api/v1/namespaces/${namespace}/secrets/remote`);
    await deleteNamespace(namespace);
    expect(await cluster.data(elsewhere, 'a')).toBeUndefined();
  });

  test.concurrent('does not wait for itself when the Component owns its namespace', async () => {
    const namespace = await cluster.tenant();
    await cluster.grant(undefined, account('operator', 'confined'), [{ ...rule(['serviceaccounts'], ['impersonate']), resourceNames: ['owner'] }]);
    await cluster.grant(undefined, account(namespace, 'owner'), [rule(['namespaces'])]);
    await cluster.deploy(namespace, 'app', { 'a.yaml': { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } } }, { serviceAccountName: 'owner' });
    await cluster.reaches(namespace, 'app', 'Ready');
    await remove(namespace, 'app');
    expect(leftBehind(namespace)).toEqual([]);
  });

  test.concurrent('gives an object that will not go until the timeout', async () => {
    const [namespace, elsewhere] = [await cluster.tenant(), await cluster.plane.namespace()];
    await cluster.grant(undefined, account('operator', 'confined'), [{ ...rule(['serviceaccounts'], ['impersonate']), resourceNames: ['patient'] }]);
    await cluster.grant(elsewhere, account(namespace, 'patient'), [rule(['configmaps'])]);
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a', {}, HOLD) }, { namespace: elsewhere, serviceAccountName: 'patient', timeout: '7s' });
    await cluster.reaches(namespace, 'app', 'Ready');
    await deleteNamespace(namespace);
    expect(leftBehind(namespace)).toEqual([expect.objectContaining({ objects: [`ConfigMap ${elsewhere}/a`], why: expect.stringContaining('Waiting') })]);
  });
});
