import { execFile } from 'node:child_process';
import * as path from 'node:path';
import { CHART_YAML, inGroupsOf, writtenChart } from './charts';
import { BUNDLE, Cluster, EVERY_VERB, RunningOperator, account, componentPath, configMap, configMapPath, isWrite, rule } from './cluster';
import { JobFinisher, job } from './workloads';
import { COMPONENT_API_VERSION } from '../../src/contract/component';
import { operatorClusterRules, operatorTenantRules } from '../../src/contract/operator';
import { eventually } from '../bed/eventually';
import { tool } from '../bed/tools/installer';

const CONFINED = ['--default-service-account', 'deployer'];
const RENDERS = '/api/v1/namespaces/operator/secrets';

let cluster: Cluster;
let finisher: JobFinisher;
let operator: RunningOperator;

beforeAll(async () => {
  cluster = await Cluster.start({ audit: true });
  operator = await cluster.operator('confined', CONFINED);
  finisher = new JobFinisher(cluster.admin);
});
afterAll(async () => {
  await finisher?.stop();
  await cluster?.stop();
});

const holds = (namespace, name, data) => eventually(async () => expect(await cluster.data(namespace, name)).toMatchObject(data));
const secret = (namespace, name) => cluster.admin.get(`/api/v1/namespaces/${namespace}/secrets/${name}`);
const requests = (namespace) => cluster.audit().filter(({ objectRef }) => objectRef.namespace === namespace);
const rendersOf = async (namespace) =>
  (await cluster.admin.list(RENDERS)).filter(({ metadata }) => metadata.annotations['eks-access.dev/component'].startsWith(`${namespace}/`));
const history = (status) => status.history.map(({ revision, operation, state }) => `${revision} ${operation} ${state}`);

/** Waits for three passes that read everything again. The Component has a `requeueInterval` of a second. */
async function resyncs(namespace, name = 'app') {
  const reads = () => requests(namespace).filter(({ verb, objectRef }) => verb === 'get' && objectRef.name === name).length;
  const before = reads();
  await eventually(() => reads() >= before + 3);
}

async function restart(kubeconfig?) {
  await operator.process.stop();
  operator = await (kubeconfig ? cluster.launch(kubeconfig, CONFINED) : cluster.operator('confined', CONFINED));
}

const RANDOM = {
  ...writtenChart('lookuphook'),
  'templates/x.yaml': `
{{- $ignored := lookup "v1" "Secret" .Release.Namespace "tls" }}
{{- $password := lookup "v1" "Secret" .Release.Namespace "login" | dig "data" "password" (randAlphaNum 16 | b64enc) }}
{ apiVersion: v1, kind: Secret, metadata: { name: tls }, data: { ca: {{ (genCA "ca" 1).Cert | b64enc }} } }
---
{ apiVersion: v1, kind: Secret, metadata: { name: login }, data: { password: {{ $password }}, hash: {{ htpasswd "a" $password | b64enc }} } }
---
{{- if not (lookup "v1" "Secret" .Release.Namespace "once") }}
{ apiVersion: v1, kind: Secret, metadata: { name: once }, stringData: { id: {{ uuidv4 }}, at: "{{ now }}" } }
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: seen }
data:
  theirs: {{ lookup "v1" "ConfigMap" .Release.Namespace "theirs" | dig "data" "key" "absent" }}
  count: "{{ len (lookup "v1" "ConfigMap" .Release.Namespace "").items }}"`,
};
const randomValues = (namespace) => Promise.all(['tls', 'login', 'once'].map(async (name) => (await secret(namespace, name)).data));

describe('a render is kept', () => {
  test("through the Component's own writes, a changed lookup, drift and a restart, and goes with the Component", async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', RANDOM, { requeueInterval: '1s', timeout: '1m' });
    await cluster.reaches(namespace, 'app', 'Ready');
    const first = await randomValues(namespace);
    await resyncs(namespace);
    expect(requests(namespace).filter((entry) => isWrite(entry) && entry.objectRef.resource === 'secrets')).toHaveLength(3);

    await cluster.admin.create(configMap('theirs', { key: 'found' }, { namespace }));
    await holds(namespace, 'seen', { theirs: 'found', count: '1' });
    await operator.process.stop();
    await cluster.admin.delete(`/api/v1/namespaces/${namespace}/secrets/tls`);
    await cluster.admin.patch(configMapPath(namespace, 'theirs'), { data: { key: 'changed' } });
    await restart();
    await holds(namespace, 'seen', { theirs: 'changed', count: '1' });
    await eventually(async () => expect(await randomValues(namespace)).toEqual(first));
    expect((await cluster.reaches(namespace, 'app', 'Ready')).revision).toBe(1);

    await cluster.component(namespace, 'app', { values: { v: 2 } });
    await cluster.reaches(namespace, 'app', 'Ready');
    expect((await secret(namespace, 'tls')).data).not.toEqual(first[0]);
    expect((await secret(namespace, 'login')).data.password).toBe(first[1].password);
    expect(await rendersOf(namespace)).toHaveLength(2);
    await cluster.remove(namespace, 'app');
    expect(await rendersOf(namespace)).toEqual([]);
  });

  test('in a format with a version, is deleted after a Component that was forced out, and is rendered again if it was too large', async () => {
    const [future, forced, large] = [await cluster.tenant(), await cluster.tenant(), await cluster.tenant()];
    const noise = '{{ range until 4000 }}{{ sha512sum (print $.Release.Namespace $name .) }}{{ end }}';
    const bulky = `{{ range $name := list "a" "b" "c" "d" "e" }}\n---\n${JSON.stringify(configMap('{{ $name }}', { noise, id: '{{ uuidv4 }}' }))}{{ end }}`;
    await cluster.deploy(large, 'app', { ...CHART_YAML, 'templates/a.yaml': bulky });
    for (const namespace of [future, forced]) {
      await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
    }
    await Promise.all([future, forced, large].map((namespace) => cluster.reaches(namespace, 'app', 'Ready')));
    const { id } = await cluster.data(large, 'a');

    await operator.process.stop();
    await cluster.admin.patch(`${RENDERS}/${(await rendersOf(future))[0].metadata.name}`, { metadata: { annotations: { 'eks-access.dev/format': '2' } } });
    await cluster.admin.patch(componentPath(forced, 'app'), { metadata: { finalizers: null } });
    await cluster.remove(forced, 'app');
    await cluster.admin.delete(configMapPath(large, 'a'));
    await restart();
    expect((await cluster.reaches(future, 'app', 'UnknownFormat')).message).toContain('has format 2');
    await eventually(async () => expect(await rendersOf(forced)).toEqual([]));
    await holds(large, 'a', { id });
    await cluster.remove(large, 'app');
  });

  test('in memory alone, by an operator that may not store it', async () => {
    const namespace = await cluster.tenant();
    await cluster.grant(undefined, account('operator', 'released'), [...operatorClusterRules(), { ...operatorTenantRules()[0] }]);
    await restart(await cluster.plane.serviceAccountKubeconfig('operator', 'released'));
    await cluster.deploy(namespace, 'app', RANDOM, { requeueInterval: '1s', timeout: '1m' });
    await cluster.reaches(namespace, 'app', 'Ready');
    const first = await randomValues(namespace);
    await resyncs(namespace);
    expect([await randomValues(namespace), await rendersOf(namespace)]).toEqual([first, []]);
    await cluster.remove(namespace, 'app');
    await restart();
  });
});

describe('settling', () => {
  test.concurrent('a Component that another controller fights says so and names the object, until the field is ignored', async () => {
    const namespace = await cluster.tenant();
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a', { replicas: '1', key: 'value' }), 'b.yaml': configMap('b') });
    await cluster.reaches(namespace, 'app', 'Ready');
    const scale = (data) => cluster.admin.patch(`${configMapPath(namespace, 'a')}?fieldManager=autoscaler`, { data });
    const { message } = await eventually(async () => {
      await scale({ replicas: '5' });
      const [condition] = (await cluster.admin.get(componentPath(namespace, 'app'))).status.conditions;
      return condition.reason === 'NotSettling' && condition;
    });
    expect(message).toContain(`again: ConfigMap ${namespace}/a.`);

    await cluster.component(namespace, 'app', { ignore: [{ paths: ['/data/replicas'], target: { kind: 'ConfigMap', name: 'a' } }] });
    await cluster.reaches(namespace, 'app', 'Ready');
    await scale({ replicas: '7', key: 'edited' });
    await holds(namespace, 'a', { replicas: '7', key: 'value' });
    await cluster.blueprint(namespace, 'app', { 'a.yaml': configMap('a', { replicas: '2', key: 'new' }) });
    await holds(namespace, 'a', { replicas: '7', key: 'new' });
  });

  test.concurrent('a type that appears is noticed at the interval, unless the Component itself brought it', async () => {
    const namespace = await cluster.tenant([rule(['*'], EVERY_VERB, ['*'])]);
    await cluster.grant(undefined, account(namespace, 'deployer'), [rule(['*'], EVERY_VERB, ['apiextensions.k8s.io'])]);
    const has = `.Capabilities.APIVersions.Has "crdcap.${namespace}.example.com/v1"`;
    const crd = inGroupsOf(namespace, writtenChart('crdcap'))['crds/c.yaml'];
    const every = { requeueInterval: '1s', timeout: '1m' };
    const sees = (name) => `{ apiVersion: v1, kind: ConfigMap, metadata: { name: ${name} }, data: { has: "{{ ${has} }}" } }`;
    await cluster.deploy(namespace, 'user', { ...CHART_YAML, 'templates/a.yaml': sees('user') }, every);
    await holds(namespace, 'user', { has: 'false' });
    await cluster.deploy(namespace, 'app', { ...CHART_YAML, 'templates/a.yaml': sees('app'), 'templates/b.yaml': `{{ if not (${has}) }}\n${crd}\n{{ end }}` }, every);
    await holds(namespace, 'user', { has: 'true' });
    await resyncs(namespace);
    expect([await cluster.data(namespace, 'app'), (await cluster.reaches(namespace, 'app', 'Ready')).inventory.length]).toEqual([{ has: 'false' }, 2]);
    await Promise.all(['app', 'user'].map((name) => cluster.admin.patch(componentPath(namespace, name), { spec: { suspend: true } })));
  });
});

describe('rolling back', () => {
  const edition = (values) => ({
    'a.yaml': configMap('a', { v: `{{ ${values}.v }}`, id: '{{ uuidv4 }}' }),
    'b.yaml': configMap(`only-{{ ${values}.v }}`),
    'job.yaml': job(`job-{{ ${values}.v }}`, `app:{{ ${values}.v }}`),
  });
  const CHART = {
    ...CHART_YAML,
    ...Object.fromEntries(Object.entries(edition('.Values')).map(([file, object]) => [`templates/${file}`, object])),
    'templates/hook.yaml': configMap('rolled-back', { to: '{{ .Values.v }}' }, { annotations: { 'helm.sh/hook': 'post-rollback' } }),
  };
  const GENERATORS = [['Helm', CHART], ['Kustomize', edition('')]];

  test.concurrent.each(GENERATORS.flatMap((each) => [[...each, 'fail'], [...each, 'wait']]))('a %s upgrade that fails or times out goes back, case %#', async (name, files, v) => {
    const namespace = await cluster.tenant();
    const rollback = { onFailure: true };
    await cluster.deploy(namespace, 'app', files, { rollback, values: { v: 'one' } });
    await cluster.reaches(namespace, 'app', 'Ready');
    const first = await cluster.data(namespace, 'a');
    await cluster.component(namespace, 'app', { rollback, values: { v }, timeout: v === 'wait' ? '3s' : '10m' });
    const status = await cluster.reaches(namespace, 'app', 'RolledBack');
    expect([status.state, ...history(status)]).toEqual(['Error', '3 rollback Deployed', '2 upgrade Failed', '1 install Superseded']);
    expect(status.message).toContain(`Job ${namespace}/job-${v}`);
    expect([await cluster.data(namespace, 'a'), await cluster.data(namespace, `only-${v}`)]).toEqual([first, undefined]);
    expect(await cluster.data(namespace, 'rolled-back')).toEqual(name === 'Helm' ? { to: 'one' } : undefined);

    await cluster.admin.delete(configMapPath(namespace, 'a'));
    await holds(namespace, 'a', first);
    await cluster.component(namespace, 'app', { rollback, values: { v: 'two' } });
    expect(history(await cluster.reaches(namespace, 'app', 'Ready'))[0]).toBe('4 upgrade Deployed');
  });

  test.concurrent.each(GENERATORS)('a %s Component goes back by hand, with no source, and keeps five revisions', async (_, files) => {
    const namespace = await cluster.tenant();
    const blueprint = await cluster.blueprint(namespace, 'app', files);
    for (const v of ['a', 'b', 'c', 'd', 'e', 'f']) {
      await cluster.component(namespace, 'app', { values: { v } });
      await cluster.reaches(namespace, 'app', 'Ready');
    }
    await cluster.admin.delete(await cluster.admin.pathOf(blueprint));
    await cluster.component(namespace, 'app', { rollback: { toRevision: 1 } });
    expect((await cluster.reaches(namespace, 'app', 'RevisionNotFound')).message).toContain('Give one of 6, 5, 4, 3, 2');
    await cluster.component(namespace, 'app', { rollback: { toRevision: 2 } });
    expect((await cluster.reaches(namespace, 'app', 'Ready')).history[0]).toMatchObject({ revision: 7, operation: 'rollback', rolledBackTo: 2 });
    expect([(await cluster.data(namespace, 'a')).v, await cluster.data(namespace, 'only-f'), (await rendersOf(namespace)).length]).toEqual(['b', undefined, 5]);
  });
});

describe('plan', () => {
  function plan(objects, flags = ['-o', 'json'], kubeconfig = cluster.plane.kubeconfig): Promise<any> {
    const env = { PATH: path.dirname(tool('eks-access-render')), KUBECONFIG: kubeconfig, AWS_EC2_METADATA_DISABLED: 'true' };
    return new Promise((resolve, reject) => {
      const args = [BUNDLE, 'plan', '-f', '-', '--operator-namespace', 'operator', ...CONFINED, ...flags];
      execFile(process.execPath, args, { env }, (error, stdout, stderr) => error ? reject(new Error(stderr)) : resolve(stdout))
        .stdin.end(objects.map((object) => JSON.stringify(object)).join('\n---\n'));
    });
  }

  const declared = (namespace, kind, spec) => ({ apiVersion: COMPONENT_API_VERSION, kind, metadata: { namespace, name: 'app' }, spec });
  const component = (namespace, spec) => declared(namespace, 'Component', { sourceRef: { blueprint: { name: 'app' } }, ...spec });

  /** Every scalar of the namespace's objects that a user could set, by object and JSON pointer. */
  async function snapshot(namespace) {
    const leaves = (value, at) => typeof value === 'object'
      ? Object.entries(value).flatMap(([key, inner]) => leaves(inner, `${at}/${key.replaceAll('/', '~1')}`)) : [[at, value]];
    const lists = await Promise.all([['ConfigMap', 'configmaps'], ['Widget', 'widgets']].map(async ([kind, plural]) => {
      const prefix = kind === 'Widget' ? `/apis/crdcap.${namespace}.example.com/v1` : '/api/v1';
      return ((await cluster.admin.find(`${prefix}/namespaces/${namespace}/${plural}`))?.items ?? []).map(({ metadata: { name, labels, annotations }, data }) =>
        [`${kind} ${name}`, Object.fromEntries(leaves({ metadata: { labels: labels ?? {}, annotations: annotations ?? {} }, data: data ?? {} }, '')
          .filter(([pointer]) => !/eks-access.dev~1(owner-id|digest)/.test(pointer)))]);
    }));
    return Object.fromEntries(lists.flat());
  }

  test.concurrent('equals the result, of an install and of an upgrade, and writes nothing', async () => {
    const namespace = await cluster.tenant([rule(['*'], EVERY_VERB, ['*'])]);
    await cluster.grant(undefined, account(namespace, 'deployer'), [rule(['*'], EVERY_VERB, ['apiextensions.k8s.io'])]);
    await cluster.admin.create(configMap('theirs', { key: 'found' }, { namespace }));
    await cluster.admin.apply(configMap('adopted', { key: 'old', debug: 'on' }, { namespace }), 'kustomize-controller');
    const common = {
      ...inGroupsOf(namespace, writtenChart('crdcap')),
      'templates/adopted.yaml': JSON.stringify(configMap('adopted')),
      'templates/seen.yaml': JSON.stringify(configMap('seen', { key: '{{ (lookup `v1` `ConfigMap` .Release.Namespace `theirs`).data.key }}' })),
    };
    const editions = [
      { ...common, 'templates/a.yaml': JSON.stringify(configMap('a', { gone: 'soon', key: 'one' })), 'templates/b.yaml': JSON.stringify(configMap('b')) },
      { ...common, 'templates/a.yaml': JSON.stringify(configMap('a', { key: 'two' })), 'templates/c.yaml': JSON.stringify(configMap('c')) },
    ];
    for (const [index, files] of editions.entries()) {
      const objects = [declared(namespace, 'Blueprint', { files }), component(namespace, { values: { v: index + 1 } })];
      const expected = await snapshot(namespace);
      const renders = await rendersOf(namespace);
      const { changes, operation } = JSON.parse(await plan(objects));
      expect([await snapshot(namespace), await rendersOf(namespace), operation]).toEqual([expected, renders, ['install', 'upgrade'][index]]);
      expect(changes.filter(({ ref }) => !ref.namespace).map(({ action }) => action)).toEqual(index === 0 ? ['Create'] : []);

      for (const { action, ref, fields } of changes.filter((change) => change.ref.namespace)) {
        const key = `${ref.kind} ${ref.name}`;
        expect(key in expected).toBe(action !== 'Create');
        expected[key] = action === 'Delete' ? undefined : { ...expected[key], ...Object.fromEntries(fields.map((field) => [field.path, field.after])) };
      }
      await cluster.component(namespace, 'app', { suspend: true });
      await cluster.reaches(namespace, 'app', 'Suspended');
      await cluster.blueprint(namespace, 'app', files);
      await cluster.admin.apply(objects[1]);
      await cluster.reaches(namespace, 'app', 'Ready');
      expect(await snapshot(namespace)).toEqual(expected);
      expect(await plan(objects, [])).toBe(`Component ${namespace}/app, as system:serviceaccount:${namespace}:deployer: stays at revision ${index + 1}\nNo changes.\n`);
    }
  });

  test.concurrent('masks Secrets, lists hooks, and has the rights of the tenant', async () => {
    const [namespace, elsewhere] = [await cluster.tenant(), await cluster.tenant()];
    const files = {
      ...CHART_YAML,
      'templates/a.yaml': configMap('a', { url: 'db://me:{{ .Values.password }}@host' }),
      'templates/b.yaml': { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'b' }, stringData: { key: 'plain-{{ .Release.Revision }}' } },
      'templates/hook.yaml': job('migrate', 'app:1', { 'helm.sh/hook': 'pre-upgrade' }),
    };
    await cluster.secret(namespace, 'values', { old: 'password: first-secret', new: 'password: second-secret' });
    await cluster.deploy(namespace, 'app', files, { valuesFrom: [{ name: 'values', key: 'old' }] });
    await cluster.reaches(namespace, 'app', 'Ready');
    const valuesFrom = [{ name: 'values', key: 'new' }];
    expect((await plan([component(namespace, { valuesFrom })], [])).split('\n').slice(1)).toEqual([
      `~ update ConfigMap ${namespace}/a`, '    /data/url: "db://me:***@host" -> "db://me:***@host"',
      `~ update Secret ${namespace}/b`, '    /data/key: "***" -> "***"',
      '> run the pre-upgrade hook Job migrate', '',
    ]);
    await expect(plan([component(namespace, { valuesFrom, namespace: elsewhere })])).rejects.toThrow(`"system:serviceaccount:${namespace}:deployer" cannot`);
    const misspelt = [component(namespace, { interval: '5m' }), component(elsewhere, { rollback: { onfailure: true } })];
    await expect(plan(misspelt)).rejects.toThrow(new RegExp(`Component ${namespace}/app: .*spec.interval.*\\n.*Component ${elsewhere}/app: .*onfailure`));
    await expect(plan([component(namespace, {})], ['--context', 'missing'])).rejects.toThrow('missing');
    await expect(plan([configMap('a')])).rejects.toThrow('a plan takes Components and Blueprints');
  });
});
