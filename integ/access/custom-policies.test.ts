import { STAGES, Scenario, grant, newCluster } from './scenario';
import { AccessPolicy, KubernetesResources } from '../../src';
import { eventually } from '../bed/eventually';
import { parsed, runCli } from '../cli/run';

const world = Scenario.forEachTest();
const SCALE = '/apis/apps/v1/namespaces/shop/deployments/web/scale';
const pods = (namespace: string) => `/api/v1/namespaces/${namespace}/pods`;

test('custom policies and their fallbacks hold in every mode, and through a change of their rules, with no refused call', async () => {
  const [onCall, viewer, monitor] = ['role/team/on-call', 'user/viewer', 'role/monitor'].map((each) => world.principal(each));
  const template = { metadata: { labels: { a: 'b' } }, spec: { containers: [{ name: 'c', image: 'x' }] } };
  const app = (settings, verbs = ['get']) => world.synth((stack) => {
    const main = stack('Main');
    const cluster = newCluster(main, settings);
    const rules = [{ apiGroups: ['apps'], resources: ['deployments/scale'], verbs }];
    grant(main, 'OnCall', cluster, onCall, { policies: [AccessPolicy.custom({ namespaces: ['shop'], rules })] });
    grant(main, 'Viewer', cluster, viewer, { policies: [AccessPolicy.view({ namespaces: ['shop'] })] });
    grant(main, 'Monitor', cluster, monitor, {
      policies: [AccessPolicy.custom({ clusterRole: 'system:monitoring' }), AccessPolicy.custom({ role: 'developers', namespaces: ['default'] })],
    });
    // Declared last, and with no adoption: the bindings must wait for it.
    new KubernetesResources(main, 'Shop', {
      cluster,
      manifests: [
        { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } },
        { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace: 'shop', name: 'web' }, spec: { selector: { matchLabels: { a: 'b' } }, template } },
      ],
    });
  });
  const allowed: [string, string][] = [[onCall, SCALE], [viewer, pods('shop')], [monitor, '/livez/ping'], [monitor, pods('default')]];
  const refused: [string, string][] = [[onCall, pods('shop')], [viewer, pods('default')], [viewer, '/api/v1/namespaces/shop/secrets'], [monitor, pods('shop')]];
  const statuses = (calls: [string, string][]) => Promise.all(calls.map(([arn, call]) => world.status(arn, call)));

  let before = app(STAGES.configMap);
  await world.deploy(before);
  await eventually(async () => (await statuses(allowed)).every((status) => status === 200));
  for (const after of [STAGES.dualRows, STAGES.dualBoth, STAGES.dualEntries, STAGES.api].map((settings) => app(settings))) {
    const { code, clusters: [{ changes }] } = parsed(await runCli(['diff', before, after, '--format', 'json']));
    const people = changes.filter(({ principal }) => !principal.includes('(handler)'));
    expect([code, people.flatMap(({ mayNow, mayNoLonger }) => [...mayNow, ...mayNoLonger])]).toEqual([0, []]);
    await world.withNoRefusal(allowed, (watched) => world.deploy(after, watched));
    expect(await statuses(refused)).toEqual([403, 403, 403, 403]);
    before = after;
  }

  const scale = async () =>
    (await world.bed.kubeAs(onCall).request('PATCH', SCALE, { spec: { replicas: 3 } }, { 'content-type': 'application/merge-patch+json' })).status;
  expect(await scale()).toBe(403);
  await world.withNoRefusal(allowed, (watched) => world.deploy(app(STAGES.api, ['get', 'patch']), watched));
  expect(await scale()).toBe(200);
  const roles = await world.bed.plane.admin.list('/apis/rbac.authorization.k8s.io/v1/clusterroles');
  expect(roles.filter(({ metadata }) => metadata.name.startsWith('eks-access:policy:'))).toHaveLength(1);
});
