import { CHART_YAML, helmIn, inGroupsOf, judgedCharts, writeFiles, writtenChart } from './charts';
import { Cluster, EVERY_VERB, account, componentPath, configMap, configMapPath, isWrite, rule } from './cluster';
import { JobFinisher, job } from './workloads';
import { eventually } from '../bed/eventually';

const SEED = Number(process.env.CHART_SEED ?? 20_261_229);
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

let cluster: Cluster;
let finisher: JobFinisher;

beforeAll(async () => {
  cluster = await Cluster.start({ audit: true, controllers: ['deployment', 'replicaset'] });
  await cluster.grant(undefined, { kind: 'Group', name: 'system:serviceaccounts' }, [rule(['*'], EVERY_VERB, ['apiextensions.k8s.io'])]);
  await cluster.operator('confined', ['--default-service-account', 'deployer']);
  finisher = new JobFinisher(cluster.admin);
});
afterAll(async () => {
  await finisher?.stop();
  await cluster?.stop();
});

const tenant = () => cluster.tenant([rule(['*'], EVERY_VERB, ['*'])]);
const webPath = (namespace) => `/apis/apps/v1/namespaces/${namespace}/deployments/web`;
const secretPath = (namespace, name) => `/api/v1/namespaces/${namespace}/secrets/${name}`;
const hookJob = (name, image, events, policy?) => job(name, image, { 'helm.sh/hook': events, 'helm.sh/hook-delete-policy': policy });

describe('a Component leaves what helm leaves, and runs the same hooks in the same order', () => {
  const STEPS = [['install', { v: 1 }], ['upgrade', { v: 2, debug: true }], ['failed upgrade', { v: 3, fail: true }], ['repair', { v: 4 }], ['uninstall']];

  async function objectsIn(namespace) {
    const crds = (await cluster.admin.list(CRDS)).filter(({ spec }) => spec.group.includes(namespace));
    const collections = {
      ...Object.fromEntries(['configmaps', 'secrets', 'serviceaccounts', 'pods', 'persistentvolumeclaims'].map((plural) => [plural, '/api/v1'])),
      ...Object.fromEntries(crds.map(({ spec }) => [spec.names.plural, `/apis/${spec.group}/v1`])),
      jobs: '/apis/batch/v1',
      deployments: '/apis/apps/v1',
    };
    const found = crds.map((crd) => [`crd ${crd.spec.names.kind}`, crd]);
    for (const [plural, prefix] of Object.entries(collections)) {
      const items = await cluster.admin.list(`${prefix}/namespaces/${namespace}/${plural}`);
      found.push(...items.filter(({ metadata }) => !/^(sh\.helm\.|deployer$|default$)/.test(metadata.name)).map((item) => [`${plural} ${item.metadata.name}`, item]));
    }
    return Object.fromEntries(found);
  }

  /** What differs between any two namespaces is taken out. A random password shows only in whether it changed. */
  function comparable(namespace, objects, earlier) {
    const theirs = (map) => Object.fromEntries(Object.entries(map ?? {}).filter(([key]) => !key.startsWith('eks-access.dev/')));
    return Object.fromEntries(Object.entries<any>(objects).map(([key, { metadata, data, spec }]) => {
      const view = {
        labels: theirs(metadata.labels),
        annotations: theirs(metadata.annotations),
        data: { ...data, password: data?.password && data.password === earlier[key]?.data.password },
        spec,
        isSameObject: metadata.uid === earlier[key]?.metadata.uid,
      };
      return [key, JSON.parse(JSON.stringify(view).replaceAll(namespace, 'NS').replaceAll(metadata.uid, 'UID').replace(/kube-api-access-\w+/g, 'token'))];
    }));
  }

  /** The writes to hooks, and to the one ordinary object that changes at every step. */
  function writesIn(namespace) {
    return cluster.audit('all')
      .filter((entry) => isWrite(entry) && entry.objectRef.namespace === namespace && entry.responseStatus.code < 300)
      .filter(({ user, impersonatedUser = user }) => impersonatedUser.username.endsWith(':deployer'))
      .filter(({ objectRef: { name } }) => /^(hook-|app$|db$|init$|migrate$|data$)/.test(name))
      .sort((a, b) => a.requestReceivedTimestamp.localeCompare(b.requestReceivedTimestamp))
      .map(({ verb, objectRef }) => `${verb === 'delete' ? 'delete' : 'write'} ${objectRef.resource} ${objectRef.name}`);
  }

  async function live(files, step) {
    const namespace = await tenant();
    await cluster.admin.create(configMap('theirs', { key: 'found' }, { namespace }));
    const take = await step(namespace, inGroupsOf(namespace, files));
    const states = {};
    let earlier = {};
    for (const [name, values] of STEPS) {
      const succeeded = await take(name, values);
      const objects = await objectsIn(namespace);
      states[name] = { succeeded, objects: comparable(namespace, objects, earlier) };
      earlier = objects;
    }
    return { namespace, states };
  }

  const withHelm = async (namespace, files) => {
    // Helm renders at once after creating a CRD, which a busy API server may not list yet. It is then stopped, and started again.
    const group = /group: ([\w.-]+)/.exec(files['crds/c.yaml'] ?? '')?.[1];
    const guard = group && { 'templates/guard.yaml': `{{ if not (.Capabilities.APIVersions.Has "${group}/v1/Widget") }}{{ fail "too soon" }}{{ end }}` };
    const [helm, folder] = [await helmIn(cluster, namespace), writeFiles(cluster.plane.folder, { ...files, ...guard })];
    return (name, values) => {
      const verb = name === 'install' ? name : 'upgrade';
      const args = values ? [verb, 'app', folder, '--set-json', JSON.stringify(values), '--disable-openapi-validation'] : ['uninstall', 'app'];
      const outcome = () => helm(...args).then(() => true, (error) => /too soon/.test(error.message) ? Promise.reject(error) : error.message);
      return eventually(outcome).then((result) => /hook-b-failing/.test(result) ? 'failed' : result);
    };
  };

  const asComponent = async (namespace, files) => {
    await cluster.blueprint(namespace, 'app', files);
    return async (_, values) => {
      if (!values) {
        await cluster.remove(namespace, 'app');
        return true;
      }
      await cluster.component(namespace, 'app', { values });
      return (await cluster.reaches(namespace, 'app', values.fail ? 'HookFailed' : 'Ready')).state === 'Ready' || 'failed';
    };
  };

  test.concurrent.each(judgedCharts(SEED, Number(process.env.CHART_COUNT ?? 12)))('%s', async (_, files) => {
    const [helm, ours] = await Promise.all([live(files, withHelm), live(files, asComponent)]);
    for (const [name] of STEPS) {
      expect({ [name]: ours.states[name] }).toEqual({ [name]: helm.states[name] });
    }
    await eventually(() => expect(writesIn(ours.namespace)).toEqual(writesIn(helm.namespace)), { timeoutMs: 5000 });
    expect(writesIn(helm.namespace)).toContain('write jobs hook-b-failing');
  });
});

describe('hooks', () => {
  test.concurrent('a Pod that fails keeps the release from being applied', async () => {
    const namespace = await tenant();
    const files = writtenChart('podfail');
    await cluster.deploy(namespace, 'app', { ...files, 'templates/x.yaml': files['templates/x.yaml'].replace('busybox', '"busybox:fail"') });
    expect((await cluster.reaches(namespace, 'app', 'HookFailed')).message).toContain(`Pod ${namespace}/migrate`);
    expect(await cluster.data(namespace, 'app')).toBeUndefined();
  });

  test.concurrent.each(['before-hook-creation', 'hook-succeeded', 'hook-failed'])('corrected values replace a failed Job under %s', async (policy) => {
    const namespace = await tenant();
    const hook = hookJob('init', 'hook:{{ .Values.tag }}', 'pre-install', policy);
    await cluster.deploy(namespace, 'app', { ...writtenChart('jobfail'), 'templates/x.yaml': hook }, { values: { tag: 'typo' } });
    await cluster.reaches(namespace, 'app', 'HookFailed');
    await cluster.component(namespace, 'app', { values: { tag: 'right' } });
    expect(await cluster.reaches(namespace, 'app', 'Ready')).toMatchObject({ revision: 1, history: [{ state: 'Deployed', operation: 'install' }] });
  });

  test.concurrent('a failed Job runs again when it is deleted by hand', async () => {
    const namespace = await tenant();
    const path = `/apis/batch/v1/namespaces/${namespace}/jobs/init`;
    await cluster.deploy(namespace, 'app', writtenChart('jobfail'));
    await cluster.reaches(namespace, 'app', 'HookFailed');
    const { uid } = (await cluster.admin.get(path)).metadata;
    await cluster.admin.delete(`${path}?propagationPolicy=Background`);
    await eventually(async () => (await cluster.admin.get(path)).metadata.uid !== uid);
  });

  test.concurrent('a failed pre-delete hook keeps the objects, until hooks are turned off', async () => {
    const namespace = await tenant();
    await cluster.deploy(namespace, 'app', { ...CHART_YAML, 'templates/a.yaml': configMap('a'), 'templates/h.yaml': hookJob('h', 'h:fail', 'pre-delete') });
    await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.admin.delete(componentPath(namespace, 'app'));
    expect((await cluster.reaches(namespace, 'app', 'HookFailed')).message).toContain('spec.disableHooks');
    expect(await cluster.data(namespace, 'a')).toBeDefined();
    await cluster.admin.patch(componentPath(namespace, 'app'), { spec: { disableHooks: true } });
    await cluster.gone(configMapPath(namespace, 'a'));
  });

  test.concurrent("a hook does not replace another Component's object, and may have a generated name", async () => {
    const namespace = await tenant();
    const hook = { annotations: { 'helm.sh/hook': 'pre-install' } };
    await cluster.deploy(namespace, 'other', { 'a.yaml': configMap('a') });
    await cluster.reaches(namespace, 'other', 'Ready');
    await cluster.deploy(namespace, 'app', { ...CHART_YAML, 'templates/a.yaml': configMap('a', {}, hook) });
    expect((await cluster.reaches(namespace, 'app', 'OwnershipConflict')).message).toContain(`${namespace}/other`);
    await cluster.blueprint(namespace, 'app', { ...CHART_YAML, 'templates/a.yaml': { ...configMap('a'), metadata: { generateName: 'made-', ...hook } } });
    await cluster.reaches(namespace, 'app', 'Ready');
    expect((await cluster.admin.list(`/api/v1/namespaces/${namespace}/configmaps`)).map(({ metadata }) => metadata.name))
      .toEqual(['a', expect.stringMatching(/^made-\w+$/)]);
  });
});

describe('crds/', () => {
  const versionsOf = async (namespace) => (await cluster.admin.find(`${CRDS}/widgets.crdold.${namespace}.example.com`))?.spec.versions.map(({ name }) => name);
  const chart = (namespace, ...more) => {
    const files = inGroupsOf(namespace, writtenChart('crdold'));
    const added = more.map((name) => `{ name: ${name}, served: true, storage: false, schema: { openAPIV3Schema: { type: object } } }, `).join('');
    return { ...files, 'crds/c.yaml': files['crds/c.yaml'].replace('versions: [', `versions: [${added}`), 'templates/cm.yaml': configMap('{{ .Release.Name }}') };
  };

  test.concurrent('its creator upgrades a CRD, a second release leaves it alone, and neither deletes it', async () => {
    const namespace = await tenant();
    await cluster.deploy(namespace, 'first', chart(namespace));
    await cluster.reaches(namespace, 'first', 'Ready');
    await cluster.blueprint(namespace, 'first', chart(namespace, 'v2'));
    await cluster.reaches(namespace, 'first', 'Ready', ({ revision }) => revision === 2);
    await cluster.deploy(namespace, 'second', chart(namespace));
    await cluster.reaches(namespace, 'second', 'Ready');
    await Promise.all(['first', 'second'].map((name) => cluster.remove(namespace, name)));
    expect(await versionsOf(namespace)).toEqual(['v2', 'v1']);
  });

  test.concurrent.each([['Create', ['v1']], ['Skip', undefined]])('%s writes no more than it says', async (crds, versions) => {
    const namespace = await tenant();
    await cluster.deploy(namespace, 'app', chart(namespace), { crds });
    await cluster.reaches(namespace, 'app', 'Ready');
    await cluster.blueprint(namespace, 'app', chart(namespace, 'v2'));
    await cluster.reaches(namespace, 'app', 'Ready', ({ revision }) => revision === 2);
    expect(await versionsOf(namespace)).toEqual(versions);
  });

  test.concurrent('one that was deleted comes back at the interval', async () => {
    const namespace = await tenant();
    await cluster.deploy(namespace, 'app', chart(namespace), { requeueInterval: '1s' });
    await cluster.reaches(namespace, 'app', 'Ready');
    const path = `${CRDS}/widgets.crdold.${namespace}.example.com`;
    const { uid } = (await cluster.admin.get(path)).metadata;
    await cluster.admin.delete(path);
    await eventually(async () => (await cluster.admin.get(path)).metadata.uid !== uid);
    await cluster.remove(namespace, 'app');
  });
});

describe('taking over', () => {
  const variables = async (namespace) => (await cluster.admin.get(webPath(namespace))).spec.template.spec.containers[0].env.map(({ name }) => name);

  test.concurrent.each(['true', 'false'])('a release of Helm with --server-side=%s goes on as an upgrade, and Helm forgets it', async (serverSide) => {
    const namespace = await tenant();
    const helm = await helmIn(cluster, namespace);
    const files = { ...writtenChart('adopt'), 'templates/x.yaml': writtenChart('isinstall')['templates/x.yaml'] };
    const folder = writeFiles(cluster.plane.folder, { ...files, 'templates/dropped.yaml': JSON.stringify(configMap('dropped')) });
    await helm('install', 'app', folder, '--set', 'debug=true', `--server-side=${serverSide}`);
    const [web, password] = [await cluster.admin.get(webPath(namespace)), await cluster.admin.get(secretPath(namespace, 'db'))];

    await cluster.deploy(namespace, 'app', files, { values: { debug: true } });
    expect(await cluster.reaches(namespace, 'app', 'Ready')).toMatchObject({ revision: 2 });
    expect((await cluster.admin.get(webPath(namespace))).spec).toEqual(web.spec);
    expect(await cluster.admin.get(secretPath(namespace, 'db'))).toEqual(password);
    expect(await cluster.data(namespace, 'dropped')).toBeUndefined();
    await expect(helm('uninstall', 'app')).rejects.toThrow('not found');

    await cluster.component(namespace, 'app', { values: { debug: false } });
    await cluster.reaches(namespace, 'app', 'Ready');
    expect(await variables(namespace)).toEqual(['A']);
  });

  test.concurrent.each([false, true])('one that fails and is deleted leaves the release to Helm, with a rollback: %s', async (onFailure) => {
    const namespace = await tenant();
    const helm = await helmIn(cluster, namespace);
    const files = { ...writtenChart('isinstall'), 'templates/delete.yaml': JSON.stringify(hookJob('wipe', 'app:1', 'pre-delete')) };
    await helm('install', 'app', writeFiles(cluster.plane.folder, files));
    const { uid } = (await cluster.admin.get(configMapPath(namespace, 'app'))).metadata;
    const added = { 'templates/added.yaml': configMap('added'), 'templates/broken.yaml': job('broken', 'app:fail') };
    await cluster.deploy(namespace, 'app', { ...files, ...added }, { values: { v: 2 }, rollback: { onFailure } });
    await cluster.reaches(namespace, 'app', onFailure ? 'RolledBack' : 'ObjectFailed');
    await cluster.remove(namespace, 'app');
    expect(await cluster.admin.get(configMapPath(namespace, 'app'))).toMatchObject({ metadata: { uid }, data: { v: onFailure ? '1' : '2' } });
    expect([await cluster.data(namespace, 'added'), await cluster.admin.list(`/apis/batch/v1/namespaces/${namespace}/jobs`)]).toEqual([undefined, []]);
    await helm('rollback', 'app', '1', '--force-conflicts');
    expect(await cluster.data(namespace, 'app')).toEqual({ v: '1' });
  });

  test.concurrent.each([
    ['ObjectFailed', 'app:fail', { key: 'value' }],
    ['Ready', 'app:1', undefined],
  ])("Flux's objects go with the Component only if it was ever ready: %s", async (reason, image, left) => {
    const namespace = await tenant();
    await cluster.admin.apply(configMap('a', { key: 'value' }, { namespace }), 'kustomize-controller');
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a'), 'added.yaml': configMap('added'), 'job.yaml': job('job', image) });
    await cluster.reaches(namespace, 'app', reason);
    await cluster.remove(namespace, 'app');
    expect([await cluster.data(namespace, 'a'), await cluster.data(namespace, 'added')]).toEqual([left, undefined]);
  });

  test.concurrent("another release's object is refused", async () => {
    const namespace = await tenant();
    await (await helmIn(cluster, namespace))('install', 'theirs', writeFiles(cluster.plane.folder, writtenChart('adopt')));
    await cluster.deploy(namespace, 'app', writtenChart('adopt'));
    expect((await cluster.reaches(namespace, 'app', 'OwnershipConflict')).message).toContain(`the Helm release ${namespace}/theirs`);
  });

  test.concurrent.each(['helm-controller', 'kustomize-controller'])('what %s set and the source lacks is removed', async (manager) => {
    const namespace = await tenant();
    await cluster.admin.apply(configMap('a', { key: 'value', debug: 'on' }, { namespace, labels: { 'kustomize.toolkit.fluxcd.io/name': 'app' } }), manager);
    await cluster.deploy(namespace, 'app', { 'a.yaml': configMap('a') });
    await cluster.reaches(namespace, 'app', 'Ready');
    const { data, metadata } = await cluster.admin.get(configMapPath(namespace, 'a'));
    expect([data, Object.keys(metadata.labels)]).toEqual([{ key: 'value' }, ['eks-access.dev/owner-id']]);
  });
});

test.concurrent.each([
  ['helm.sh/resource-policy', 'keep'], ['kustomize.toolkit.fluxcd.io/prune', 'disabled'],
])('%s on the live object alone is no drift, and keeps it', async (key, value) => {
  const namespace = await tenant();
  await cluster.deploy(namespace, 'app', { ...CHART_YAML, 'templates/a.yaml': configMap('a') });
  await cluster.reaches(namespace, 'app', 'Ready');
  await cluster.admin.patch(`${configMapPath(namespace, 'a')}?fieldManager=kubectl-annotate`, { metadata: { annotations: { [key]: value } }, data: { key: 'x' } });
  await eventually(async () => expect(await cluster.data(namespace, 'a')).toEqual({ key: 'value' }));
  await cluster.remove(namespace, 'app');
  expect(await cluster.data(namespace, 'a')).toBeDefined();
});

test.concurrent.each([false, true])('a Deployment goes from the default strategy to Recreate, with a null: %s', async (nulled) => {
  const namespace = await tenant();
  await cluster.deploy(namespace, 'app', writtenChart('strategy-recreate'));
  await cluster.reaches(namespace, 'app', 'Ready');
  await cluster.component(namespace, 'app', { values: { recreate: true, nulled } });
  await cluster.reaches(namespace, 'app', 'Ready');
  expect((await cluster.admin.get(webPath(namespace))).spec.strategy).toEqual({ type: 'Recreate' });
});

test.concurrent('a lone folder with a Chart.yaml is the chart, and a field turns templating off', async () => {
  const namespace = await tenant();
  await cluster.deploy(namespace, 'packed', { 'app/Chart.yaml': CHART_YAML['Chart.yaml'], 'app/templates/a.yaml': configMap('a', { key: '{{ .Chart.Name }}' }) });
  await cluster.deploy(namespace, 'plain', { 'b.yaml': configMap('b', { rule: '{{ $labels.job }}' }) }, { templating: false });
  await Promise.all(['packed', 'plain'].map((name) => cluster.reaches(namespace, name, 'Ready')));
  expect([await cluster.data(namespace, 'a'), await cluster.data(namespace, 'b')]).toEqual([{ key: 'app' }, { rule: '{{ $labels.job }}' }]);
});

test.concurrent("a hook's namespace is created", async () => {
  const namespace = await tenant();
  await cluster.grant(undefined, account(namespace, 'deployer'), [rule(['namespaces', 'configmaps'])]);
  const hook = configMap('a', undefined, { annotations: { 'helm.sh/hook': 'pre-install' } });
  await cluster.deploy(namespace, 'app', { ...CHART_YAML, 'templates/a.yaml': hook }, { namespace: `${namespace}-new` });
  await cluster.reaches(namespace, 'app', 'Ready');
  expect(await cluster.data(`${namespace}-new`, 'a')).toBeDefined();
});
