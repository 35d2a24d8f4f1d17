/** What lies around a cluster: other accounts, its VPC, its log group, a proxy, and the module that made it. */
import * as fs from 'node:fs';
import * as http from 'node:http';
import * as net from 'node:net';
import * as path from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { A, CALLS, CLUSTER, STAGES, Scenario, grant, importCluster, newCluster } from './scenario';
import { AccessManagedCluster, AccessPolicy, AccessPrincipal, AuthenticationMode, KubernetesResources } from '../../src';

const world = Scenario.forEachTest();
const version = eks.KubernetesVersion.of('1.35');
const admin = [AccessPolicy.clusterAdmin()];

test("a stack with no env is refused anywhere but in its cluster's account", async () => {
  const prod = world.existingCluster('API');
  const app = new App({ outdir: fs.mkdtempSync(path.join(world.bed.folder, 'assembly-')) });
  const dev = importCluster(new Stack(app, 'Dev', { env: { account: '444455556666', region: 'us-east-1' } }), STAGES.api);
  grant(new Stack(app, 'Grants'), 'Intern', dev, world.principal('role/intern'), { policies: admin });
  await expect(world.deploy(app.synth().directory, { stacks: ['Grants'] })).rejects.toThrow('for an EKS cluster in the account 444455556666');
  expect(prod.entries.has(`${A}:role/intern`)).toBe(false);
});

test('after a private endpoint is opened, the VPC can still be deleted', async () => {
  const deploy = (endpointAccess: eks.EndpointAccess) => world.deploy(world.synth((stack) => {
    const main = stack('Main');
    const cluster = new AccessManagedCluster(main, 'Cluster', { clusterName: CLUSTER, version, endpointAccess });
    new KubernetesResources(main, 'Objects', { cluster, manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } }] });
  }));
  await deploy(eks.EndpointAccess.PRIVATE);
  expect(world.bed.ec2.interfaces).toHaveLength(1);
  await deploy(eks.EndpointAccess.PUBLIC_AND_PRIVATE);
  expect(world.bed.ec2.interfaces).toEqual([]);
  await world.destroy('Main');
});

test('the log group that EKS has made is taken over as the warning says', async () => {
  const app = (more: object) => world.synth((stack) => void newCluster(stack('Main'), STAGES.api, { clusterLogging: [eks.ClusterLoggingTypes.AUDIT], ...more }));
  await world.deploy(app({}));
  const logRetention = RetentionDays.ONE_MONTH;
  await expect(world.deploy(app({ logRetention }))).rejects.toThrow('already exists');
  await world.deploy(app({ logRetention, adoptLogGroup: true }), { importExisting: true } as object);
  await world.destroy('Main');
  await world.deploy(app({ logRetention, adoptLogGroup: true }), { importExisting: true } as object);
  expect(world.bed.cloudFormation.stack('Main').resources('AWS::Logs::LogGroup')).toHaveLength(1);
});

test("the function's calls to AWS, to the cluster and to CloudFormation go through its proxy", async () => {
  world.existingCluster('API_AND_CONFIG_MAP');
  const seen = new Set<string>();
  const proxy = http.createServer((request, response) => {
    seen.add(new URL(request.url!).pathname.split('/')[1]);
    request.pipe(http.request(request.url!, { method: request.method, headers: request.headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers))));
  }).on('connect', (request, socket) => {
    seen.add('tunnel');
    const upstream = net.connect(Number(request.url!.split(':').pop()), '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket.on('error', () => upstream.destroy()).pipe(upstream.on('error', () => socket.destroy())).pipe(socket);
  });
  await new Promise<void>((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${(proxy.address() as net.AddressInfo).port}`;
  const bob = world.principal('role/bob');
  await world.deploy(world.synth((stack) => {
    const { authenticationMode, accessMechanism } = STAGES.dualRows;
    const handlerEnvironment = { HTTPS_PROXY: url, HTTP_PROXY: url };
    AccessManagedCluster.fromClusterAttributes(stack('Main'), 'Cluster', { clusterName: CLUSTER, authenticationMode, accessMechanism, handlerEnvironment })
      .grantAccess('Bob', { principal: AccessPrincipal.fromArn(bob), policies: admin });
  })).finally(() => proxy.close().closeAllConnections());
  expect([...seen].sort()).toEqual(['clusters', 'responses', 'tunnel']);
});

test('a Cluster of aws-eks-v2 becomes an AccessManagedCluster with nothing replaced and no call refused', async () => {
  const bob = world.principal('role/bob');
  const capacity = { defaultCapacityType: eks.DefaultCapacityType.NODEGROUP };
  await world.deploy(world.synth((stack) => void new eks.Cluster(stack('Main'), 'Cluster', { clusterName: CLUSTER, version, ...capacity }).grantClusterAdmin('Bob', bob)));
  const physical = () => world.bed.cloudFormation.stack('Main').resources().filter(({ type }) => type !== 'AWS::SSM::Parameter').map(({ physicalId }) => physicalId).sort();
  const before = physical();
  const [{ logicalId }] = world.bed.cloudFormation.stack('Main').resources('AWS::EKS::AccessEntry');
  const steps = await world.withNoRefusal([[bob, CALLS.admin]], (options) => world.deploy(world.synth((stack) => {
    const cluster = new AccessManagedCluster(stack('Main'), 'Cluster', { clusterName: CLUSTER, version, authenticationMode: AuthenticationMode.API, fromEksV2: capacity });
    cluster.grantAccess('Bob', { principal: AccessPrincipal.fromArn(bob), policies: admin, kubernetesGroups: ['ops'], keepLogicalId: logicalId });
  }), options));
  expect(steps.filter(({ action }) => action === 'create')).toEqual([]);
  expect(physical()).toEqual(before);
  expect((await world.whoIs(bob))?.groups).toContain('ops');
});
