/** The production example, with a real operator. The charts are stand-ins, and the test plays the part of Karpenter's controller. */
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as http from 'node:http';
import { Stage } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { CALLS, Scenario, anyShapeCrd, label } from './scenario';
import { ProductionStack } from '../../examples/production';
import { ACCOUNT, REGION } from '../bed/aws/service';
import { eventually } from '../bed/eventually';
import { BedNode } from '../bed/node';
import { writeFiles } from '../operator/charts';

const CHARTS = { 'karpenter': '1.14.1', 'external-dns': '1.19.0', 'metrics-server': '3.13.0' };
const CRDS = [anyShapeCrd('karpenter.sh', 'NodePool'), anyShapeCrd('karpenter.sh', 'NodeClaim'), anyShapeCrd('karpenter.k8s.aws', 'EC2NodeClass')];
const CLAIM = '/apis/karpenter.sh/v1/nodeclaims/apps-1';

const world = Scenario.forEachTest({ controllers: true });
let node: BedNode;
let server: http.Server;
let chartMirror: string;

/** Each chart installs one ConfigMap, which holds its values. */
function chartRepository(): Map<string, Buffer | string> {
  const files = new Map<string, Buffer | string>();
  const entries = Object.entries(CHARTS).map(([name, version]) => {
    const folder = writeFiles(world.bed.folder, {
      [`${name}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: ${version}\n`,
      [`${name}/templates/values.yaml`]: `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  values: {{ toJson .Values | quote }}\n`,
      ...name === 'karpenter' && Object.fromEntries(CRDS.map((crd, index) => [`${name}/crds/${index}.yaml`, JSON.stringify(crd)])),
    });
    const archive = execFileSync('tar', ['-cz', '-C', folder, name]);
    files.set(`/${name}.tgz`, archive);
    return [name, [{ name, version, urls: [`${name}.tgz`], digest: createHash('sha256').update(archive).digest('hex') }]];
  });
  return files.set('/index.yaml', JSON.stringify({ apiVersion: 'v1', entries: Object.fromEntries(entries) }));
}

beforeAll(async () => {
  node = await BedNode.start(world.bed.plane);
  const files = chartRepository();
  server = http.createServer((request, response) => response.writeHead(files.has(request.url!) ? 200 : 404).end(files.get(request.url!)));
  await once(server.listen(0, node.address), 'listening');
  chartMirror = `http://${node.address}:${(server.address() as { port: number }).port}`;
});

function deploy(version: string) {
  const assembly = world.synth((stack) => {
    const network = stack('Network');
    const vpc = new ec2.Vpc(network, 'Vpc', { natGateways: 1 });
    new ProductionStack(Stage.of(network)!, 'Production', { env: { account: ACCOUNT, region: REGION }, vpc, version, chartMirror });
  });
  node.addAssembly(assembly);
  return world.deploy(assembly).catch((error) => Promise.reject(new Error(`${error.message}\n${node.describe()}`)));
}

async function valuesOf(chart: string) {
  const map = await world.bed.plane.admin.find(`/api/v1/namespaces/kube-system/configmaps/${chart}`);
  return map && JSON.parse(map.data.values);
}

test('the production example deploys, is upgraded in order, and is destroyed with nothing left', async () => {
  try {
    await deployUpgradeAndDestroy();
  } finally {
    server.close();
    await node.stop();
  }
}, 400_000);

async function deployUpgradeAndDestroy() {
  const { bed } = world;
  const { admin } = bed.plane;
  bed.lambda.maxSeconds = 120;
  const [people] = ['Admin', 'Developer'].map((name) => world.principal(`role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_${name}_0123456789abcdef`));
  const principals = bed.iam.all().map(({ arn }) => arn);

  await deploy('1.34');
  const live = bed.eks.cluster('production');
  expect(await world.status(people, CALLS.admin)).toBe(200);
  expect(bed.lambda.functions.size).toBe(1);
  expect([...live.podIdentities.values()].map(({ serviceAccount }) => serviceAccount).sort()).toEqual(['external-dns', 'karpenter', 'web']);
  expect((await admin.get('/api/v1/namespaces/batch/serviceaccounts/reports')).metadata.annotations['eks.amazonaws.com/role-arn']).toMatch(/ReportsRole/);
  expect((await valuesOf('karpenter')).settings).toEqual({ clusterName: 'production', interruptionQueue: expect.stringContaining('Queue') });
  expect([await valuesOf('external-dns'), await valuesOf('metrics-server')]).not.toContain(undefined);
  const nodeRole = bed.iam.named('role', (await admin.get('/apis/karpenter.k8s.aws/v1/ec2nodeclasses/default')).spec.role)!.arn;
  expect(await world.status(nodeRole, CALLS.node)).toBe(200);

  const upgraded = (await deploy('1.35')).filter(({ type }) => type.startsWith('AWS::EKS::'));
  expect(upgraded.filter(({ action }) => action !== 'update').map(label)).toEqual([]);
  const order = upgraded.map(({ logicalId }) => /^(Cluster|vpccni|kubeproxy|System|coredns)/.exec(logicalId)?.[1]).filter(Boolean);
  expect([order[0], order.slice(1, 3).sort(), ...order.slice(3)]).toEqual(['Cluster', ['kubeproxy', 'vpccni'], 'System', 'coredns']);
  expect(live.addons.get('coredns')).toBe('v1.35.0-eksbuild.1');
  expect([...live.managed.values()].find(({ type }) => type === 'EC2_LINUX')).toMatchObject({ version: '1.35', rollouts: 1 });

  // Karpenter lets go of a claim once its instance has gone. For that it needs to run, and its node needs to get in.
  await admin.create({ apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', metadata: { name: 'apps-1', finalizers: ['karpenter.sh/termination'] } });
  const controller = (async () => {
    const claim = await eventually(async () => {
      const each = await admin.get(CLAIM);
      return each.metadata.deletionTimestamp !== undefined && each;
    }, { timeoutMs: 120_000 });
    const seen = {
      chart: await valuesOf('karpenter') !== undefined,
      identity: [...live.podIdentities.values()].some(({ serviceAccount }) => serviceAccount === 'karpenter'),
      node: await world.status(nodeRole, CALLS.node),
      system: [...live.managed.values()].some(({ type }) => type === 'EC2_LINUX'),
    };
    await admin.put(CLAIM, { ...claim, metadata: { ...claim.metadata, finalizers: [] } });
    return seen;
  })();
  const [seen, steps] = await Promise.all([controller, world.destroy('Production')]);
  expect(seen).toEqual({ chart: true, identity: true, node: 200, system: true });
  expect(steps.filter(({ error }) => error).map(label)).toEqual([]);
  await world.destroy('Network');
  expect([bed.eks.clusters.size, bed.lambda.functions.size, live.managed.size, live.addons.size, live.podIdentities.size]).toEqual([0, 0, 0, 0, 0]);
  expect(bed.iam.all().map(({ arn }) => arn)).toEqual(principals);
  expect(await Promise.all(Object.keys(CHARTS).map(valuesOf))).toEqual([undefined, undefined, undefined]);
}
