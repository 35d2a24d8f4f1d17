import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as http from 'node:http';
import * as path from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { InstanceArchitecture } from 'aws-cdk-lib/aws-ec2';
import { AccessManagedCluster, AuthenticationMode, ComponentOperator, ComponentSource } from '../../src';
import { Bed } from '../bed/bed';
import { eventually } from '../bed/eventually';
import { BedNode } from '../bed/node';

const API = 'components.eks-access.dev/v1alpha1';
const OPERATOR = 'eks-access-operator';

let bed;
let node;
let server;
let archive;
let admin;

function writeFolder(name, files) {
  const folder = path.join(bed.folder, name);
  for (const [file, text] of Object.entries<string>(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
    fs.writeFileSync(path.join(folder, file), text);
  }
  return folder;
}

const configMapText = (name, value, more = '') => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${more}data:\n  value: ${value}\n`;

async function deploy(edition) {
  const app = new App({ outdir: fs.mkdtempSync(path.join(bed.folder, 'assembly-')) });
  const stack = new Stack(app, 'Stack');
  const cluster = AccessManagedCluster.fromClusterAttributes(stack, 'Cluster', { clusterName: 'main', authenticationMode: AuthenticationMode.API });
  const operator = new ComponentOperator(stack, 'Operator', {
    cluster,
    defaultServiceAccount: 'deployer',
    allowedUsers: [{ namespace: 'team-a', name: 'system:serviceaccount:team-b:deployer' }],
    architecture: process.arch === 'arm64' ? InstanceArchitecture.ARM_64 : InstanceArchitecture.X86_64,
  });
  const chart = writeFolder('chart', {
    'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
    'templates/settings.yaml': configMapText('web', `"${edition} {{ .Values.region }} {{ add .Values.count 1 }}"`),
  });
  operator.addComponent('Web', {
    namespace: 'team-a',
    name: 'web',
    source: ComponentSource.fromFolder(chart),
    values: { region: stack.region, count: 2 },
  });
  operator.addComponent('Remote', {
    namespace: 'team-b',
    name: 'remote',
    source: ComponentSource.fromUrl(`http://${node.address}:${server.address().port}/remote.tgz`,
      { sha256: createHash('sha256').update(archive).digest('hex') }),
  });
  operator.addTenant('A', { namespace: 'team-a' });
  operator.addTenant('B', { namespace: 'team-b', clusterRole: 'edit' });
  const { directory } = app.synth();
  node.addAssembly(directory);
  await bed.cloudFormation.deploy(directory).catch((error) => Promise.reject(new Error(`${error.message}\n${node.describe()}`)));
}

const valueOf = async (namespace, name) => (await admin.find(`/api/v1/namespaces/${namespace}/configmaps/${name}`))?.data.value;

/** As the tenant itself would declare one. */
async function submit(client, namespace, name, text, spec = {}) {
  await client.create({ apiVersion: API, kind: 'Blueprint', metadata: { namespace, name }, spec: { files: { 'object.yaml': text } } });
  await client.create({ apiVersion: API, kind: 'Component', metadata: { namespace, name }, spec: { sourceRef: { blueprint: { name } }, ...spec } });
}

function reports(namespace, name, message) {
  return eventually(async () => {
    const { status } = await admin.get(`/apis/${API}/namespaces/${namespace}/components/${name}`);
    expect(`${status.state}: ${status.conditions?.[0].message}`).toMatch(message);
  });
}

beforeAll(async () => {
  bed = await Bed.start({ controllers: true });
  ({ admin } = bed.plane);
  archive = execFileSync('tar', ['-cz', '-C', writeFolder('remote', { 'object.yaml': configMapText('remote', 'fetched') }), 'object.yaml']);
  node = await BedNode.start(bed.plane);
  server = http.createServer((_, response) => response.setHeader('ETag', '"1"').end(archive));
  await once(server.listen(0, node.address), 'listening');
  bed.eks.addCluster({ name: 'main', mode: 'API', creatorArn: bed.iam.addRole({ name: 'creator' }).arn });
  await deploy('first');
});

afterAll(async () => {
  server?.close();
  try {
    await node?.stop();
  } finally {
    await bed?.stop();
  }
});

test('the deployment ends with two restricted pods running, and with the Components of a folder and of a URL applied', async () => {
  expect([await valueOf('team-a', 'web'), await valueOf('team-b', 'remote')]).toEqual(['first us-east-1 3', 'fetched']);
  expect((await admin.get(`/api/v1/namespaces/${OPERATOR}`)).metadata.labels['pod-security.kubernetes.io/enforce']).toBe('restricted');
  expect((await admin.get(`/apis/apps/v1/namespaces/${OPERATOR}/deployments/${OPERATOR}`)).status.readyReplicas).toBe(2);
});

test.each([
  ['impersonate', 'serviceaccounts', 'team-a', true],
  ['get', 'secrets', 'team-a', true],
  ['impersonate', 'serviceaccounts', 'kube-system', false],
  ['impersonate', 'serviceaccounts', OPERATOR, false],
  ['impersonate', 'users', undefined, false],
  ['impersonate', 'groups', undefined, false],
  ['get', 'secrets', 'kube-system', false],
  ['create', 'configmaps', 'team-a', false],
])("the operator's own right to %s %s in %s is %s", async (verb, resource, namespace, allowed) => {
  const spec = { user: `system:serviceaccount:${OPERATOR}:${OPERATOR}`, resourceAttributes: { verb, resource, namespace } };
  expect((await admin.post('/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed).toBe(allowed);
});

test("a tenant's own Components reach its namespace and what the allow-list opens, and nothing else", async () => {
  const tenant = admin.withToken(await bed.plane.serviceAccountToken('team-a', 'deployer'));
  const abroad = (name) => configMapText(name, 'x', '  namespace: team-b\n');
  await submit(tenant, 'team-a', 'own', configMapText('own', 'x'));
  await submit(tenant, 'team-a', 'write', abroad('write'));
  await submit(tenant, 'team-a', 'read', configMapText('read', '{{ (lookup "v1" "ConfigMap" "team-b" "remote").data.value }}'));
  await submit(tenant, 'team-a', 'allowed', abroad('allowed'), { impersonation: { user: 'system:serviceaccount:team-b:deployer' } });
  await submit(admin, 'default', 'stranger', configMapText('stranger', 'x'));

  await reports('team-a', 'own', /^Ready/);
  await reports('team-a', 'allowed', /^Ready/);
  await reports('team-a', 'write', /"system:serviceaccount:team-a:deployer" cannot \w+ resource "configmaps"/);
  await reports('team-a', 'read', /"system:serviceaccount:team-a:deployer" cannot get resource "configmaps"/);
  await reports('default', 'stranger', /impersonate/);
  expect([await valueOf('team-b', 'write'), await valueOf('team-a', 'read'), await valueOf('default', 'stranger')])
    .toEqual([undefined, undefined, undefined]);
});

test('a change to the folder is in force when the deployment ends', async () => {
  await deploy('second');
  expect(await valueOf('team-a', 'web')).toBe('second us-east-1 3');
  const blueprints = await admin.list(`/apis/${API}/namespaces/team-a/blueprints`);
  expect(blueprints.filter(({ metadata }) => metadata.name.startsWith('web-'))).toHaveLength(1);
});

test('destroying the stack leaves nothing, though there are Components that it never declared', async () => {
  await bed.cloudFormation.destroy('Stack');
  const names = async (collection) => (await admin.list(collection)).map(({ metadata }) => metadata.name);
  expect(await names('/api/v1/namespaces')).toEqual(['default', 'kube-node-lease', 'kube-public', 'kube-system']);
  expect(await names('/apis/apiextensions.k8s.io/v1/customresourcedefinitions')).toEqual([]);
  expect((await names('/apis/rbac.authorization.k8s.io/v1/clusterroles')).filter((name) => name.startsWith(OPERATOR))).toEqual([]);
});
