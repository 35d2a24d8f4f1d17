import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { CLUSTER, Invoker, succeeded } from '../../test/runtime/handler/invoker';
import { AWS_AUTH, readAwsAuth } from '../bed/aws/aws-auth';
import { Bed } from '../bed/bed';
import { eventually } from '../bed/eventually';
import { BedProcess } from '../bed/processes';
import { tool } from '../bed/tools/installer';

const A = 'arn:aws:iam::111122223333';
const TYPE = 'Custom::EksAccessAwsAuth';
const BUNDLE = path.join(__dirname, '../../assets/handler/index.js');
const LAMBDA = { remainingMs: 840_000 };

let bed: Bed;
let lambda: BedProcess;
let invoker: Invoker;

beforeAll(async () => {
  bed = await Bed.start({ controllers: ['disruption'] });
  const role = bed.iam.addRole({ name: 'handler', allow: ['eks:DescribeCluster', 'autoscaling:CompleteLifecycleAction'] });
  const admin = bed.iam.addRole({ name: 'admin', trust: [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: role.arn } }] });
  bed.eks.addCluster({ name: CLUSTER, mode: 'CONFIG_MAP', creatorArn: admin.arn });
  bed.autoScaling.addGroup('nodes').hooks.set('drain', undefined);
  lambda = new BedProcess(tool('node24'), [path.join(__dirname, 'runtime.cjs'), BUNDLE], {
    env: { ...bed.environment(role.arn), CLUSTER_NAME: CLUSTER, ADMIN_ROLE_ARN: admin.arn },
    logFile: path.join(bed.folder, 'handler.log'),
    ipc: true,
  });
  const running = new Map<string, (error?: string) => void>();
  lambda.child.on('message', ({ id, error }: any) => running.get(id)!(error));
  invoker = new Invoker(bed.endpoint, (event, deadline) => new Promise((resolve, reject) => {
    const id = randomUUID();
    running.set(id, (error) => (error ? reject(new Error(error)) : resolve()));
    lambda.child.send({ id, event, deadline });
  }));
});

afterAll(async () => {
  await lambda?.stop();
  await bed?.stop();
});

test('the bundle is under 3 MB', () => {
  expect(fs.statSync(BUNDLE).size).toBeLessThan(3_000_000);
});

describe('aws-auth', () => {
  afterEach(() => bed.plane.admin.delete(AWS_AUTH));

  const live = () => bed.plane.admin.get(AWS_AUTH);

  /** Appends up to 25 rows while the work lasts, and returns them. */
  async function besideForeignWriter(prefix: string, work: Promise<unknown>): Promise<string[]> {
    const { admin } = bed.plane;
    const written: string[] = [];
    let working = true;
    const finished = work.finally(() => (working = false));
    for (let attempt = 0; (working || written.length === 0) && written.length < 25 && attempt < 300; attempt++) {
      const row = `- rolearn: ${A}:role/${prefix}${attempt} # by hand\n`;
      const map = await admin.find(AWS_AUTH);
      const { status } = map
        ? await admin.request('PUT', AWS_AUTH, { ...map, data: { ...map.data, mapRoles: (map.data?.mapRoles ?? '') + row } })
        : await admin.request('POST', path.dirname(AWS_AUTH), { metadata: { name: 'aws-auth' }, data: { mapRoles: row } });
      expect([200, 201, 409]).toContain(status);
      written.push(...(status === 409 ? [] : [row]));
      await Promise.race([finished, new Promise((resolve) => setTimeout(resolve, 200))]);
    }
    await finished;
    return written;
  }

  test('100 handlers that write at once, beside a foreign writer, lose nothing', async () => {
    const resources = Array.from({ length: 100 }, (_, index) => invoker.resource(TYPE, { stack: `s${index}`, ...LAMBDA }));
    const all = async (answers: Promise<unknown>[]) => expect(await Promise.all(answers)).toMatchObject(answers.map(() => succeeded()));

    const early = await besideForeignWriter('early', all(resources.map((resource, index) =>
      resource.put({ Rows: [{ Arn: `${A}:role/own${index}` }, { Arn: `${A}:role/shared`, Groups: [`g${index}`] }] }))));
    const { roles } = readAwsAuth((await live()).data);
    expect(roles.size).toBe(101 + early.length);
    expect(new Set(roles.get(`${A}:role/shared`)!.groups)).toEqual(new Set(resources.map((_, index) => `g${index}`)));

    const late = await besideForeignWriter('late', all(resources.slice(80).map((resource) => resource.delete())));
    const { mapRoles } = (await live()).data;
    const after = readAwsAuth({ mapRoles }).roles;
    const staying = [...resources.keys()].slice(0, 80);
    expect(new Set([...after.keys()].filter((arn) => arn.includes('/own')))).toEqual(new Set(staying.map((index) => `${A}:role/own${index}`)));
    expect(new Set(after.get(`${A}:role/shared`)!.groups)).toEqual(new Set(staying.map((index) => `g${index}`)));
    expect(mapRoles.match(/^.*# by hand\n/gm)).toEqual([...early, ...late]);
  }, 420_000);

  test('a cluster admin may do everything while its row lasts, and nothing afterwards', async () => {
    const { arn } = bed.iam.addRole({ name: 'ops', path: '/team/' });
    const status = async () => (await bed.kubeAs(arn).request('GET', '/api/v1/secrets')).status;
    const resource = invoker.resource(TYPE);
    await resource.put({ Rows: [{ Arn: arn, Groups: ['eks-access:cluster-admins'] }] });
    await eventually(async () => expect(await status()).toBe(200));
    await resource.delete();
    expect(await status()).toBe(401);
  });

  test('the API server takes 3,000 rows and their record while two revisions overlap', async () => {
    const arns = Array.from({ length: 3000 }, () => `${A}:role/Platform-DeployRole-${randomUUID().slice(-12)}`);
    const rows = (group: string) => ({ Rows: arns.map((Arn, index) => ({ Arn, Groups: [group, `team-${index}`] })) });
    const resource = invoker.resource(TYPE, LAMBDA);
    await resource.put(rows('old'));
    const update = await resource.put(rows('new'));
    expect([update, await update.cleanUp()]).toMatchObject([succeeded(), succeeded()]);
    const { roles } = readAwsAuth((await live()).data);
    expect(arns.map((arn) => roles.get(arn.toLowerCase())?.groups.sort())).toEqual(arns.map((_, index) => ['new', `team-${index}`]));
  });
});

describe('draining', () => {
  /** No kubelet runs here, so a pod stays until `finish` does what a kubelet would, unless it has no grace period. */
  async function cluster(instanceId: string) {
    const { admin } = bed.plane;
    const namespace = await bed.plane.namespace();
    const pods = `/api/v1/namespaces/${namespace}/pods`;
    await admin.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'default' } });
    const [node, other] = [`node-${instanceId}`, `node-${instanceId}0`];
    for (const name of [other, node]) {
      await admin.post('/api/v1/nodes', { metadata: { name }, spec: { providerID: `aws:///us-east-1a/${name.slice('node-'.length)}` } });
    }
    const addPod = async (name: string, metadata: object = {}, spec: object = {}, phase = 'Running') => {
      const pod = await admin.post(pods, {
        metadata: { name, ...metadata },
        spec: { nodeName: node, terminationGracePeriodSeconds: 0, automountServiceAccountToken: false, containers: [{ name: 'c', image: 'i' }], ...spec },
      });
      await admin.patch(`${pods}/${pod.metadata.name}/status`, { status: { phase, conditions: [{ type: 'Ready', status: 'True' }] } });
    };
    await addPod('guarded', { labels: { app: 'db' } });
    await addPod('plain');
    const budget = await admin.create({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { namespace, name: 'db' },
      spec: { minAvailable: 1, selector: { matchLabels: { app: 'db' } } },
    });
    await eventually(async () => expect((await admin.get(await admin.pathOf(budget))).status.currentHealthy).toBe(1));
    return {
      node,
      other,
      addPod,
      finish: (name: string) => admin.delete(`${pods}/${name}?gracePeriodSeconds=0`),
      pods: async () => (await admin.list(pods)).map(({ metadata }) => metadata.name + (metadata.deletionTimestamp ? ' (terminating)' : '')),
      cordoned: async (name: string) => (await admin.get(`/api/v1/nodes/${name}`)).spec.unschedulable === true,
    };
  }

  test('cordons, evicts as the budget allows, waits for the pods to go, and completes the hook', async () => {
    const { node, other, addPod, finish, pods, cordoned } = await cluster('i-0a');
    await addPod('daemon', { ownerReferences: [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'd', uid: randomUUID(), controller: true }] });
    await addPod('mirror', { annotations: { 'kubernetes.io/config.mirror': 'x' } });
    await addPod('done', {}, {}, 'Succeeded');
    await addPod('slow', {}, { terminationGracePeriodSeconds: 600 });
    const action = bed.autoScaling.terminate('nodes', 'i-0a');
    const draining = invoker.invoke({ drain: action.event.detail, timeoutSeconds: 100 });

    await eventually(async () => expect(await pods()).toEqual(['daemon', 'done', 'guarded', 'mirror', 'slow (terminating)']));
    expect([await cordoned(node), await cordoned(other)]).toEqual([true, false]);
    await addPod('replacement', { labels: { app: 'db' } }, { nodeName: other });
    await eventually(async () => expect(await pods()).not.toContain('guarded'));
    expect(action.result).toBeUndefined();

    await finish('slow');
    await draining;
    expect(action.result).toBe('CONTINUE');
    expect(await pods()).toEqual(['daemon', 'done', 'mirror', 'replacement']);
  });

  test('a budget that never allows is respected to the end, and the hook is still completed', async () => {
    const { pods } = await cluster('i-0b');
    const action = bed.autoScaling.terminate('nodes', 'i-0b');
    await invoker.invoke({ drain: action.event.detail, timeoutSeconds: 5 });
    expect(action.result).toBe('CONTINUE');
    expect(await pods()).toEqual(['guarded']);
    expect(lambda.log()).toMatch(/pods still on node-i-0b: .*guarded/);
  });

  test('an instance that never joined is let go', async () => {
    const action = bed.autoScaling.terminate('nodes', 'i-0c');
    await invoker.invoke({ drain: action.event.detail, timeoutSeconds: 100 });
    expect(action.result).toBe('CONTINUE');
    expect(lambda.log()).toContain('not a node');
  });
});
