import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { inspect, promisify } from 'node:util';
import * as fc from 'fast-check';
import { TestOwner, configMap, deployment, job, manifest, widgetCrd } from './harness';
import { Informer, KubeClient, runAsLeader, sleep } from '../../src/runtime/kube';
import { loadKubeConfig } from '../../src/runtime/kube/kubeconfig';
import { ControlPlane } from '../bed/control-plane';
import { eventually } from '../bed/eventually';
import { tool } from '../bed/tools/installer';

const RBAC = 'rbac.authorization.k8s.io';
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

let plane;
let connection;
let client;
let methods = [];
let ns;
let a;

beforeAll(async () => {
  plane = await ControlPlane.start();
  ({ connection } = await loadKubeConfig({ path: plane.kubeconfig, env: {} }));
  client = new KubeClient({ ...connection, onRequest: ({ method }) => methods.push(method) });
  await client.discovery.all();
});

afterAll(async () => {
  client?.close();
  await plane?.stop();
});

beforeEach(async () => {
  ns = await plane.namespace();
  a = owner('a');
});

const owner = (name, options?) => new TestOwner(client, ns, name, options);
const inNs = (object) => ({ ...object, metadata: { namespace: ns, ...object.metadata } });
const pathOf = (object) => plane.admin.pathOf(inNs(object));
const live = async (object) => plane.admin.find(await pathOf(object));
const edit = async (object, patch, manager = 'kubectl-edit') => plane.admin.patch(`${await pathOf(object)}?fieldManager=${manager}`, patch);
const actions = ({ changes }) => changes.map(({ action, ref }) => `${action} ${ref.name}`).sort();
const kubectl = (...args) => promisify(execFile)(tool('kubectl'),
  [`--kubeconfig=${plane.kubeconfig}`, `--cache-dir=${plane.folder}/cache`, '-n', ns, ...args]);

async function requestsOf(work) {
  methods = [];
  await work();
  return [...methods];
}

async function finish(object, succeeded = true) {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const conditions = (succeeded ? ['SuccessCriteriaMet', 'Complete'] : ['FailureTarget', 'Failed']).map((type) => ({ type, status: 'True' }));
  await plane.admin.patch(`${await pathOf(object)}/status`, { status: { conditions, startTime: now, ...succeeded && { completionTime: now } } });
}

const remove = async (object) => plane.admin.delete(`${await pathOf(object)}?propagationPolicy=Background`);

describe('applying', () => {
  test('a new object costs one request, and an idle pass writes nothing and changes no inventory', async () => {
    const objects = [configMap('c'), manifest('v1', 'ServiceAccount', 's'), manifest('v1', 'Secret', 'p', { stringData: { k: 'v' } }),
      manifest('v1', 'Service', 'web', { spec: { ports: [{ port: 80 }] } })];
    expect(await requestsOf(async () => expect((await a.apply(objects)).done).toBe(true))).toEqual(Array(4).fill('PATCH'));
    const before = a.inventory;
    expect(await requestsOf(() => a.apply(objects))).toEqual(Array(4).fill('GET'));
    expect(await requestsOf(() => a.apply(objects, { unchanged: () => true }))).toEqual([]);
    expect(a.inventory).toStrictEqual(before);
  });

  test('the server gets every field: ingress.from, a field newer than any client, and a number beyond 2^53', async () => {
    const ingress = [{ from: [{ podSelector: { matchLabels: { app: 'web' } } }], ports: [{ port: 80, protocol: 'TCP' }] }];
    const policy = manifest('networking.k8s.io/v1', 'NetworkPolicy', 'web', { spec: { podSelector: {}, ingress } });
    const widget = manifest('exact.example.test/v1', 'Widget', 'w', { spec: { default: 1, enum: [true], big: 9007199254740993n } });
    await a.settle([widget, policy, widgetCrd('exact.example.test')]);
    expect((await live(policy)).spec.ingress).toEqual(ingress);
    expect((await kubectl('get', '--raw', await pathOf(widget))).stdout).toContain('"spec":{"big":9007199254740993,"default":1,"enum":[true]}');
  });

  test('any text arrives as it is', async () => {
    const data = { lines: 'a\r\nb\u0085c\u2028d', controls: '\u0000\u001b\u007f\u009f', marks: '\ufeff\uffff😀', yaml: '- *a: &b #c' };
    await a.settle([configMap('text', data)]);
    expect((await live(configMap('text'))).data).toEqual(data);
  });

  test('nothing is written until the inventory is saved', async () => {
    const result = await a.apply([configMap('c')], { saveInventory: () => Promise.reject(new Error('the status is stale')) });
    expect(result).toMatchObject({ done: false, inventory: [], error: { message: 'the status is stale' } });
    expect(await live(configMap('c'))).toBeUndefined();
  });

  test.each([
    ['a duplicate', [configMap('x'), configMap('x')], /ConfigMap \S+\/x: it is in the manifests twice/],
    ['a bad policy', [configMap('x', {}, { 'update-policy': 'merge' })], /update-policy is 'merge'. Give one of replace, ssa-merge/],
    ['a bad order', [configMap('x', {}, { 'apply-order': 40000 })], /apply-order is '40000'/],
    ['a purge before its apply', [configMap('x', {}, { 'apply-order': 2, 'purge-order': 1 })], /purge order 1 comes before/],
    ['a purged Namespace', [manifest('v1', 'Namespace', 'n', {}, { 'purge-order': 1 })], /Namespace n: purging it/],
    ['an unknown kind', [manifest('nope.example.test/v1', 'Nope', 'x')], /does not serve kind Nope in nope.example.test\/v1/],
    ['an instance before its CRD', [widgetCrd('late.example.test'), manifest('late.example.test/v1', 'Widget', 'w', {}, { 'apply-order': -1 })],
      /applied before CustomResourceDefinition/],
    ['an orphan in a Namespace that goes', [manifest('v1', 'Namespace', 'n'),
      manifest('v1', 'Secret', 's', { metadata: { namespace: 'n' } }, { 'delete-policy': 'orphan' })], /would go with Namespace n/],
  ])('%s is refused before any write', async (_, objects, message) => {
    const sent = await requestsOf(async () => expect((await a.apply([configMap('fine'), ...objects])).error.message).toMatch(message));
    expect(sent.filter((method) => method !== 'GET')).toEqual([]);
    expect(a.inventory).toEqual([]);
  });

  test('a wave waits for the one before it, and pruning for them all', async () => {
    await a.settle([configMap('old')]);
    const objects = [configMap('after', {}, { 'apply-order': 1 }), job('first', 'example.test/a')];
    expect((await a.apply(objects)).waiting).toMatchObject([{ ref: { name: 'first' }, message: 'it has not completed' }]);
    expect([await live(objects[0]), await live(configMap('old'))]).toEqual([undefined, expect.anything()]);
    await finish(objects[1]);
    expect(actions(await a.apply(objects))).toEqual(['Created after', 'Deleted old']);
  });

  test('without waitForReadiness the last wave need not be ready', async () => {
    expect((await a.apply([deployment('d')], { waitForReadiness: false })).done).toBe(true);
    expect((await a.apply([deployment('d')])).done).toBe(false);
  });

  test('a missing namespace is created or not, with annotation over spec over option', async () => {
    const object = (suffix, directives?) => manifest('v1', 'ConfigMap', 'c', { metadata: { namespace: `${ns}-${suffix}` } }, directives);
    const strict = () => owner('s', { missingNamespacesPolicy: 'DoNotCreate' });
    const policies = { missingNamespacesPolicy: 'Create' } as const;
    expect((await strict().apply([object('a')])).error.message).toContain(`namespaces "${ns}-a" not found`);
    expect((await strict().apply([object('b', { 'missing-namespaces-policy': 'do-not-create' })], { policies })).error.reason).toBe('Rejected');
    const creator = strict();
    expect((await creator.apply([object('c')], { policies })).done).toBe(true);
    await creator.settle();
    expect((await plane.admin.get(`/api/v1/namespaces/${ns}-c`)).status.phase).toBe('Active');
  });

  test('a type that is installed indirectly is waited for', async () => {
    const additionalManagedTypes = [{ group: '*.indirect.test', kind: '*' }];
    const objects = [manifest('a.indirect.test/v1', 'Widget', 'w')];
    expect((await a.apply(objects, { additionalManagedTypes })).waiting[0].message).toMatch(/does not serve Widget/);
    await plane.admin.create(widgetCrd('a.indirect.test'));
    await a.settle(objects, { additionalManagedTypes });
    await plane.admin.create(inNs(manifest('a.indirect.test/v1', 'Widget', 'theirs')));
    expect(await a.delete({ additionalManagedTypes })).toMatchObject({ blocked: true, waiting: [{ ref: { name: 'theirs' } }] });
  });

  test('a refused Secret leaves none of its values in the error', async () => {
    const secret = (rest) => manifest('v1', 'Secret', 'p', rest);
    for (const rest of [{ type: 'kubernetes.io/dockerconfigjson', stringData: { '.dockerconfigjson': 'hunter2' } }, { data: { k: 'hunter2!' } },
      { data: { k: 1234567 } }, { stringData: { k: 'hunter2' }, immutable: 'hunter2' }]) {
      const { error } = await a.apply([secret(rest)]);
      expect(error.message).toMatch(/^Secret /);
      expect(inspect(error, { depth: 9 })).not.toMatch(/hunter2|aHVudGVyMg|1234567/);
    }
  });

  test('the field owner and the finalizer default to the name', async () => {
    const custom = owner('b', { fieldOwner: 'other', finalizer: 'example.test/hold' });
    await Promise.all([a.settle([configMap('x')]), custom.settle([configMap('y')])]);
    expect([await live(configMap('x')), await live(configMap('y'))].map((each) => each.metadata.managedFields[0].manager))
      .toEqual(['test-engine', 'other']);
    expect(a.engine.finalizer).toBe('test-engine');
    const held = await custom.engine.addFinalizer(client, await live(configMap('y')));
    expect(held.metadata.finalizers).toEqual(['example.test/hold']);
    expect((await custom.engine.removeFinalizer(client, held)).metadata.finalizers).toBeUndefined();
  });
});

describe('drift', () => {
  test.each(['SsaOverride', 'SsaMerge', 'Replace', 'Recreate'])('%s repairs a changed, a removed and a deleted value, and then rests',
    async (updatePolicy) => {
      const objects = [configMap('c', { a: '1', b: '2' })];
      const b = owner('b', { updatePolicy });
      await b.settle(objects);
      const { uid } = (await live(objects[0])).metadata;
      for (const patch of [{ data: { a: 'x' } }, { data: { a: 'y' } }, { data: { b: null } }, { metadata: { annotations: null, labels: null } }]) {
        await edit(objects[0], patch);
        expect(actions(await b.apply(objects))).toEqual(['Repaired c']);
        expect(await live(objects[0])).toMatchObject({ metadata: { uid }, data: { a: '1', b: '2' } });
        expect(await requestsOf(() => b.apply(objects))).toEqual(['GET']);
      }
      await remove(objects[0]);
      expect(actions(await b.apply(objects))).toEqual(['Created c']);
    });

  test.each([
    ['SsaOverride', { a: '1', controller: 'x' }],
    ['SsaMerge', { a: '1', controller: 'x', hand: 'x' }],
    ['Replace', { a: '1' }],
  ])('%s and fields that others added', async (updatePolicy, data) => {
    const objects = [configMap('c', { a: '1' })];
    await a.settle(objects, { policies: { updatePolicy } });
    await edit(objects[0], { data: { controller: 'x' }, metadata: { finalizers: ['example.test/theirs'] } }, 'some-controller');
    await edit(objects[0], { data: { hand: 'x' } });
    await a.settle(objects, { policies: { updatePolicy } });
    expect((await live(objects[0])).data).toEqual(data);
    expect((await live(objects[0])).metadata.finalizers).toEqual(['example.test/theirs']);
  });

  test("kubectl's scale and set image are repaired; its restart, a status and the server's spelling are not drift", async () => {
    const objects = [deployment('d', { resources: { limits: { cpu: '1000m', memory: '1024Mi' } }, env: [] })];
    await a.apply(objects);
    await kubectl('rollout', 'restart', 'deployment/d');
    await plane.admin.patch(`${await pathOf(objects[0])}/status`, { status: { replicas: 1 } });
    expect(await requestsOf(() => a.apply(objects))).toEqual(['GET']);
    for (const command of [['scale', 'deployment/d', '--replicas=3'], ['set', 'image', 'deployment/d', 'main=example.test/app:2']]) {
      await kubectl(...command);
      expect(actions(await a.apply(objects))).toEqual(['Repaired d']);
      expect((await live(objects[0])).spec).toMatchObject({ replicas: 1, template: { spec: { containers: [{ image: 'example.test/app:1' }] } } });
    }
  });

  test('once and drift-policy ignore leave an edit, and only once ignores a new manifest', async () => {
    const set = (value) => [configMap('once', { value }, { 'reconcile-policy': 'once' }), configMap('free', { value }, { 'drift-policy': 'ignore' })];
    await a.settle(set('1'));
    await Promise.all(set('1').map((object) => edit(object, { data: { value: 'edited' } })));
    expect(actions(await a.apply(set('1')))).toEqual([]);
    expect(actions(await a.apply(set('2')))).toEqual(['Updated free']);
  });

  test('a new revision and the reapply interval each write again', async () => {
    let now = Date.now();
    const b = owner('b', { clock: () => now });
    const objects = [configMap('hook', {}, { 'reconcile-policy': 'on-object-or-component-change' }),
      configMap('c', {}, { 'reapply-interval': '5m' })];
    await b.settle(objects, { revision: '1' });
    expect(actions(await b.apply(objects, { revision: '2' }))).toEqual(['Updated hook']);
    now += 301_000;
    expect((await requestsOf(() => b.apply(objects, { revision: '2', unchanged: () => true })))).toEqual(['GET', 'PATCH']);
  });

  test('a key that leaves stringData leaves the Secret, also after a change from Replace', async () => {
    const secret = (stringData) => [manifest('v1', 'Secret', 'p', { stringData })];
    await a.settle(secret({ a: '1' }));
    await a.settle(secret({ a: '1', b: '2' }), { policies: { updatePolicy: 'Replace' } });
    await a.settle(secret({ c: '3' }), { policies: { updatePolicy: 'SsaMerge' } });
    expect((await live(secret({})[0])).data).toEqual({ c: 'Mw==' });
  });

  test('a change that was written but never recorded is undone when the manifest goes back', async () => {
    await a.settle([configMap('c', { value: '1' })]);
    const recorded = a.inventory;
    await a.settle([configMap('c', { value: '2' })]);
    a.inventory = recorded;
    await a.settle([configMap('c', { value: '1' })]);
    expect((await live(configMap('c'))).data).toEqual({ value: '1' });
  });
});

describe('ownership', () => {
  test('an unowned object is adopted unless the policy is Never, and is then not deleted by mistake', async () => {
    await plane.admin.create(inNs(configMap('c', { value: 'theirs' })));
    const never = owner('never', { adoptionPolicy: 'Never' });
    expect((await never.apply([configMap('c')])).error)
      .toMatchObject({ reason: 'OwnershipConflict', message: expect.stringMatching(/exists already/) });
    await never.settle();
    expect((await live(configMap('c'))).data).toEqual({ value: 'theirs' });
    expect(actions(await a.apply([configMap('c')]))).toEqual(['Updated c']);
  });

  test.each(['drops it', 'is deleted'])('an object moves to another owner with its uid, and stays when the first %s', async (ending) => {
    const service = (directives?) => manifest('v1', 'Service', 's', { spec: { ports: [{ port: 80 }] } }, directives);
    await a.settle([service()], { policies: { adoptionPolicy: 'Always' } });
    const { uid } = (await live(service())).metadata;
    const b = owner('b');
    expect((await b.apply([service()])).error.message).toContain(`it belongs to Component ${ns}/a`);
    await b.settle([service({ 'adoption-policy': 'always' })]);
    expect((await a.apply([service()], { policies: { adoptionPolicy: 'Always' } })).error.message).toContain(`it belongs to Component ${ns}/b`);
    await a.settle(ending === 'drops it' ? [] : undefined);
    expect(a.inventory).toEqual([]);
    expect((await live(service())).metadata.uid).toBe(uid);
  });

  test('a user applies through the one of two groups that is bound, and what it could never write does not hold up deletion', async () => {
    const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }];
    await plane.admin.create(inNs(manifest(`${RBAC}/v1`, 'Role', 'r', { rules })));
    await plane.admin.create(inNs(manifest(`${RBAC}/v1`, 'RoleBinding', 'r',
      { roleRef: { kind: 'Role', name: 'r' }, subjects: [{ kind: 'Group', name: 'b' }] })));
    a.client = client.impersonate({ user: 'bøb', groups: ['a', 'b'] });
    await a.settle([configMap('c')]);
    const { error } = await a.apply([configMap('c'), manifest('v1', 'Secret', 'p')]);
    expect(error).toMatchObject({ reason: 'Forbidden', message: expect.stringContaining('User "bøb" cannot patch') });
    expect(actions(await a.settle())).toEqual(['Deleted c']);
  });
});

describe('removing', () => {
  test('each delete policy, when an object is dropped and when its owner goes', async () => {
    const all = (prefix) => ['delete', 'orphan', 'orphan-on-apply', 'orphan-on-delete'].map((each) =>
      configMap(prefix + each, {}, { 'delete-policy': each }));
    await a.settle([...all('x-'), ...all('y-')]);
    await a.settle(all('y-'));
    await a.settle();
    const left = await plane.admin.list(`/api/v1/namespaces/${ns}/configmaps`);
    expect(left.map(({ metadata }) => metadata.name)).toEqual(['x-orphan', 'x-orphan-on-apply', 'y-orphan', 'y-orphan-on-delete']);
  });

  test("today's Orphan spares what was applied under Delete, unless its own annotation says delete", async () => {
    await a.settle([configMap('plain'), configMap('own', {}, { 'delete-policy': 'delete' })]);
    expect(actions(await a.delete({ policies: { deletePolicy: 'Orphan' } }))).toEqual(['Deleted own', 'Orphaned plain']);
  });

  test('an object stays listed through a crash, a bad revision and a foreign finalizer, and holds up later delete waves', async () => {
    const [keep, x, last] = [configMap('keep'), configMap('x'), configMap('last', {}, { 'delete-order': 1 })];
    await a.settle([keep]);
    let saved;
    const invalid = manifest('v1', 'Service', 'invalid', { spec: { ports: [{ port: 0 }] } });
    expect((await a.apply([keep, x, last, invalid], { saveInventory: async (items) => { saved = items; } })).error.reason).toBe('Rejected');
    a.inventory = saved;
    await edit(x, { metadata: { finalizers: ['example.test/hold'] } }, 'other');
    expect(actions(await a.apply([{ kind: 'Broken' }]))).toEqual([]);
    await a.apply([keep]);
    expect((await a.apply([keep])).waiting).toMatchObject([{ ref: { name: 'x' }, message: expect.stringContaining('example.test/hold') }]);
    expect([a.names, await live(last)]).toEqual([['keep', 'last', 'x'], expect.anything()]);
    await edit(x, { metadata: { finalizers: null } }, 'other');
    await a.settle([keep]);
    expect(a.names).toEqual(['keep']);
  });

  test('a foreign instance blocks everything, even when the first version is not served; one that ours owns does not', async () => {
    const widget = (name, metadata?) => manifest('guard.example.test/v1', 'Widget', name, { metadata });
    await a.settle([widgetCrd('guard.example.test', { v1beta1: false, v1: true }), configMap('controller'), widget('ours')]);
    const { uid } = (await live(widget('ours'))).metadata;
    await plane.admin.create(inNs(widget('child',
      { ownerReferences: [{ apiVersion: 'guard.example.test/v1', kind: 'Widget', name: 'ours', uid }] })));
    await plane.admin.create(inNs(widget('theirs')));
    expect(await a.delete()).toMatchObject({ done: false, blocked: true, changes: [], waiting: [{ ref: { name: 'theirs', namespace: ns } }] });
    await remove(widget('theirs'));
    expect((await a.delete()).changes.map(({ ref }) => ref.kind)).toEqual(['Widget', 'CustomResourceDefinition']);
    await a.settle();
    expect(await plane.admin.find(`${CRDS}/widgets.guard.example.test`)).toBeUndefined();
  });

  test('a Namespace that was dropped stays while a wanted object is in it', async () => {
    const inside = manifest('v1', 'ConfigMap', 'c', { metadata: { namespace: `${ns}-n` } });
    await a.settle([inside, manifest('v1', 'Namespace', `${ns}-n`)]);
    expect(actions(await a.settle([inside]))).toEqual([]);
    expect(actions(await a.apply([]))).toEqual(['Deleted c', `Deleted ${ns}-n`]);
  });

  test('an object is found under another version once its own is no longer served', async () => {
    await plane.admin.create(widgetCrd('moved.example.test', { v1: true, v2: true }));
    await a.settle([manifest('moved.example.test/v1', 'Widget', 'w')]);
    await plane.admin.patch(`${CRDS}/widgets.moved.example.test`, { spec: widgetCrd('moved.example.test', { v1: false, v2: true }).spec });
    await eventually(async () => !await plane.admin.find('/apis/moved.example.test/v1'));
    await a.settle();
    expect(await live(manifest('moved.example.test/v2', 'Widget', 'w'))).toBeUndefined();
  });

  test('a dead aggregated API stops nothing else, and its objects are not taken for gone', async () => {
    const spec = {
      group: 'dead.example.test',
      version: 'v1',
      groupPriorityMinimum: 9,
      versionPriority: 9,
      insecureSkipTLSVerify: true,
      service: { namespace: ns, name: 'none' },
    };
    const provider = owner('provider');
    await provider.apply([manifest('apiregistration.k8s.io/v1', 'APIService', 'v1.dead.example.test', { spec })]);
    await eventually(async () => (await plane.admin.request('GET', '/apis/dead.example.test/v1')).status === 503);
    client.discovery.invalidate();
    expect(await client.discovery.all()).toMatchObject({ failed: ['dead.example.test/v1'], groupVersions: expect.arrayContaining(['apps/v1']) });

    await a.settle([configMap('c')]);
    a.inventory.push({ apiVersion: 'dead.example.test/v1', kind: 'Thing', name: 'thing', phase: 'Ready', deleteOrder: 1 });
    expect(await a.delete()).toMatchObject({ error: { reason: 'Unavailable' }, inventory: [{ name: 'thing' }], changes: [{ action: 'Deleted' }] });
    await provider.settle();
  });
});

describe('Jobs', () => {
  test('one that its TTL removed does not run again, and a new image under recreate runs it once more', async () => {
    const set = (image) => [job('migrate', image, { ttlSecondsAfterFinished: 0 }, { 'update-policy': 'recreate' })];
    await a.apply(set('example.test/a'));
    await finish(set('')[0]);
    await a.settle(set('example.test/a'));
    await remove(set('')[0]);
    expect(await a.apply(set('example.test/a'))).toMatchObject({ done: true, changes: [] });
    expect(actions(await a.apply(set('example.test/b')))).toEqual(['Created migrate']);
    expect(actions(await a.apply(set('example.test/b')))).toEqual([]);
    expect(actions(await a.apply(set('example.test/c')))).toEqual(['Created migrate']);
  });

  test('one that was seen to fail is never counted as ready for having gone', async () => {
    const objects = [job('migrate', 'example.test/a', { ttlSecondsAfterFinished: 0 })];
    await a.apply(objects);
    await finish(objects[0], false);
    expect((await a.apply(objects)).waiting).toMatchObject([{ failed: true }]);
    await remove(objects[0]);
    expect(await a.apply(objects)).toMatchObject({ done: false, changes: [{ action: 'Created' }] });
  });

  test('a purged one stays purged through a crash, and returns when its manifest changes', async () => {
    const set = (image) => [job('hook', image, {}, { 'apply-order': -5, 'purge-order': -1 }), configMap('app')];
    await a.apply(set('example.test/a'));
    await finish(set('')[0]);
    let saved;
    expect(actions(await a.apply(set('example.test/a'), { saveInventory: async (items) => { saved = items; } })))
      .toEqual(['Created app', 'Deleted hook']);
    a.inventory = saved;
    expect(await a.apply(set('example.test/a'))).toMatchObject({ done: true, changes: [], inventory: [{ phase: 'Completed' }, { phase: 'Ready' }] });
    expect(actions(await a.apply(set('example.test/b')))).toEqual(['Created hook']);
  });
});

test('whatever request a pass dies at, the next ones leak nothing and lose nothing', async () => {
  const names = ['a', 'b', 'c', 'd', 'e'];
  const step = fc.record({ wanted: fc.subarray(names), value: fc.constantFrom('1', '2'), diesAt: fc.integer({ min: 1, max: 12 }) });
  let killer;
  let left;
  const mortal = new KubeClient({ ...connection, maxSockets: 1, onRequest: () => --left === 0 && killer.abort() });
  await fc.assert(fc.asyncProperty(fc.array(step, { minLength: 2, maxLength: 4 }), async (steps) => {
    const subject = new TestOwner(mortal, await plane.namespace(), 'a');
    const objectsOf = ({ wanted, value }) => wanted.map((name) => configMap(name, { value }, { 'apply-order': names.indexOf(name) % 2 }));
    for (const each of steps) {
      let stored = subject.inventory;
      [killer, left] = [new AbortController(), each.diesAt];
      await subject.apply(objectsOf(each), { signal: killer.signal, saveInventory: async (items) => { stored = items; } });
      subject.inventory = killer.signal.aborted ? stored : subject.inventory;
    }
    left = -1;
    const { wanted, value } = steps[0];
    await subject.settle(objectsOf(steps[0]));
    const found = await plane.admin.list(`/api/v1/namespaces/${subject.namespace}/configmaps`);
    expect(found.map(({ metadata, data }) => [metadata.name, data.value])).toEqual(wanted.map((name) => [name, value]));
  }), { seed: 4, numRuns: 15 });
  mortal.close();
});

describe('the client', () => {
  const whoIs = async (subject) => (await subject.create({ apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' }))
    .status.userInfo.username;
  const write = (name, text) => {
    fs.writeFileSync(path.join(plane.folder, name), text);
    return path.join(plane.folder, name);
  };

  test('the files of KUBECONFIG are merged, an exec plugin signs in, and a broken file is not quoted', async () => {
    const credential = JSON.stringify({ status: { token: await plane.serviceAccountToken(ns, 'robot') } });
    const users = [{ name: 'u', user: { exec: { command: process.execPath, args: ['-p', JSON.stringify(credential)] } } }];
    const files = [
      write('contexts', '\ufeffcurrent-context: c\r\ncontexts: [{name: c, context: {cluster: k, user: u, namespace: home}}]\r\n'),
      path.join(plane.folder, 'absent'),
      write('rest', JSON.stringify({
        users,
        clusters: [{ name: 'k', cluster: { 'server': plane.server, 'certificate-authority': write('ca', plane.ca) } }],
      })),
    ];
    const loaded = await loadKubeConfig({ env: { KUBECONFIG: files.join(path.delimiter) } });
    const robot = new KubeClient(loaded.connection);
    expect([loaded.namespace, await whoIs(robot)]).toEqual(['home', `system:serviceaccount:${ns}:robot`]);
    robot.close();
    await expect(loadKubeConfig({ path: write('bad', 'token: hunter2\n  x: y'), env: {} }))
      .rejects.toThrow(/^(?!.*hunter2).*not a valid kubeconfig.*$/s);
  });

  test('two client certificates never share a socket, and a server of another authority is refused', async () => {
    const certificates = Object.fromEntries(['ann', 'bob'].map((name) => [name, plane.authority.client(name, 'people')]));
    let current;
    const rotating = new KubeClient({ server: plane.server, ca: plane.ca, credentials: async () => ({ headers: {}, ...certificates[current] }) });
    for (current of ['ann', 'bob', 'ann', 'bob']) {
      expect(await whoIs(rotating)).toBe(current);
    }
    rotating.close();
    await expect(whoIs(new KubeClient({ server: plane.server }))).rejects.toThrow(/certificate/);
  });

  test('one of two processes leads at a time, and the other follows at once when it stops', async () => {
    const order = [];
    const stops = [new AbortController(), new AbortController()];
    const runs = stops.map(({ signal }, index) =>
      runAsLeader(client, { namespace: ns, name: 'lease', identity: `p${index}`, signal, retryMs: 50, leaseSeconds: 600 },
        async (term) => {
          order.push(`start ${index}`);
          await sleep(600_000, term);
          await sleep(200);
          order.push(`end ${index}`);
        }));
    await eventually(() => order.length === 1);
    const first = Number(order[0].at(-1));
    stops[first].abort();
    await eventually(() => order.length === 3);
    stops[1 - first].abort();
    await Promise.all(runs);
    expect(order).toEqual([`start ${first}`, `end ${first}`, `start ${1 - first}`, `end ${1 - first}`]);
  });

  test('an informer waits for its CRD, and misses nothing when the API server is killed', async () => {
    const stop = new AbortController();
    const widget = (name) => inNs(manifest('watched.example.test/v1', 'Widget', name));
    const informer = new Informer(client,
      { apiVersion: 'watched.example.test/v1', kind: 'Widget', namespace: ns, metadataOnly: true, maxBackoffMs: 200 });
    const running = informer.run(stop.signal);
    try {
      await plane.admin.create(widgetCrd('watched.example.test'));
      await eventually(() => plane.admin.create(widget('b')));
      await eventually(() => informer.get(ns, 'b')?.kind === 'Widget');
      await plane.restartApiServer();
      await eventually(() => plane.admin.apply(widget('a')));
      await remove(widget('b'));
      await eventually(() => expect(informer.list().map(({ metadata }) => metadata.name)).toEqual(['a']));
    } finally {
      stop.abort();
      await running;
    }
  });
});
