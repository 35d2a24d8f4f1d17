/** From the template to an eviction: the hook, the rule, the function's permissions and its way into the cluster. Budgets are in integ/handler. */
import { STAGES, Scenario, importCluster } from './scenario';
import { SelfManagedNodegroup } from '../../src';

const world = Scenario.forEachTest();
const PODS = '/api/v1/namespaces/default/pods';
let instances = 0;

beforeAll(() => world.bed.plane.admin.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: 'default', name: 'default' } }));

/** Terminates a new instance of each group, and says what became of its pod, its node and its hook. */
async function terminateOneOfEach(): Promise<object[]> {
  const { plane: { admin }, autoScaling } = world.bed;
  const outcomes: object[] = [];
  for (const group of autoScaling.groups.keys()) {
    const name = `i-${++instances}`;
    await admin.post('/api/v1/nodes', { metadata: { name }, spec: { providerID: `aws:///us-east-1a/${name}` } });
    const spec = { nodeName: name, terminationGracePeriodSeconds: 0, automountServiceAccountToken: false, containers: [{ name: 'c', image: 'i' }] };
    await admin.post(PODS, { metadata: { name }, spec });
    const action = autoScaling.terminate(group, name);
    await world.bed.in({}).eventBridge.publish(action.event);
    outcomes.push({ pod: await admin.find(`${PODS}/${name}`), cordoned: (await admin.get(`/api/v1/nodes/${name}`)).spec.unschedulable, hook: action.result });
  }
  return outcomes;
}

test.each([
  ['its own entry', STAGES.api, 'forward'],
  ['the adminRole', STAGES.configMap, 'backward'],
] as const)('a node is drained at any moment of its group\'s life, also while the stack is deleted (by %s)', async (_, settings, order) => {
  world.existingCluster(settings.authenticationMode);
  const outcomes: object[] = [];
  const onStep = async () => void outcomes.push(...await terminateOneOfEach());
  await world.deploy(world.synth((stack) => {
    const main = stack('Main');
    const cluster = importCluster(main, settings);
    ['Blue', 'Green'].forEach((id) => new SelfManagedNodegroup(main, id, { cluster, drain: {} }));
  }), { order });
  await onStep();
  await world.destroy('Main', { order, onStep });
  expect(outcomes.length).toBeGreaterThan(2);
  expect(outcomes).toEqual(outcomes.map(() => ({ pod: undefined, cordoned: true, hook: 'CONTINUE' })));
});
