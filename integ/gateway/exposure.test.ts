/** An app's Gateways behind load balancers that lag, as AWS's do. The tests build on each other. */
import * as fs from 'node:fs';
import * as path from 'node:path';
import { App, Duration, Size, Stack } from 'aws-cdk-lib';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { get, underTraffic } from './traffic';
import { GATEWAY_API, backend, gateway as gatewayObject, parameters, podsOf, route } from './workloads';
import {
  AccessManagedCluster, GatewayBackendTls, GatewayCompression, GatewayExposure, GatewayGrpcRoute, GatewayHttpRoute, GatewayListenerSet,
  GatewayProtocol, GatewayTcpRoute, GatewayTlsRoute, GatewayUdpRoute, JwtGuard, KubernetesResources, LoadBalancerProvider, XdsGateway,
} from '../../src';
import { Bed } from '../bed/bed';
import { eventually } from '../bed/eventually';
import { BedNode } from '../bed/node';
import { gatewayApiCrds } from '../bed/tools/installers/gateway-api-crds';

const EDGE = 'eks-access-gateway';
const CLASS_PARAMETERS = '/api/v1/namespaces/eks-access-xds/configmaps/class-parameters';
const PATIENT = { timeoutMs: 240_000 };
/** The health checks are AWS's. Its other two delays are minutes, but these are past what a proxy without gates and a drain allows for. */
const DELAYS = { registrationMs: 5000, deregistrationMs: 25_000, healthCheckIntervalMs: 10_000 };
const backends = [{ serviceName: 'app', port: 80 }];

let bed; let admin; let node;

function synth() {
  const app = new App({ outdir: fs.mkdtempSync(path.join(bed.folder, 'assembly-')) });
  const stack = new Stack(app, 'Platform');
  const cluster = new AccessManagedCluster(stack, 'Cluster', { version: KubernetesVersion.of('1.34') });
  const edge = new XdsGateway(stack, 'Edge', {
    cluster,
    crdsPath: gatewayApiCrds('experimental'),
    replicas: 1,
    loadBalancerProvider: LoadBalancerProvider.LOAD_BALANCER_CONTROLLER,
    proxy: { concurrency: 1, accessLog: { enabled: false } },
  });
  new KubernetesResources(stack, 'Site', { cluster, manifests: backend('web', 'app', 'hello') });
  edge.addHttpRoute('App', { namespace: 'web', rules: [{ backends }] });

  const gateway = edge.addGateway('Guarded', {
    proxy: { replicas: 1 },
    service: { proxyProtocol: true },
    trafficPolicy: { denyAddresses: ['10.200.255.200'] },
    listeners: [
      { name: 'http', trafficPolicy: { compression: [GatewayCompression.GZIP], maxRequestBody: Size.mebibytes(1) } },
      { name: 'tcp', protocol: GatewayProtocol.TCP, port: 5432 },
      { name: 'tls', protocol: GatewayProtocol.TLS },
    ],
  });
  const common = { gateway, namespace: 'web' };
  const jwt = JwtGuard.serviceAccounts('shop', { serviceAccounts: ['web/default'] });
  const timing = { timeout: Duration.minutes(2), backendTimeout: Duration.millis(90_500), retry: { statusCodes: [503] } };
  new GatewayHttpRoute(stack, 'Shop', {
    ...common, rules: [{ backends, ...timing }, { name: 'admin', matches: [{ pathPrefix: '/admin' }], backends, trafficPolicy: { jwt } }],
  });
  new GatewayGrpcRoute(stack, 'Cart', { ...common, rules: [{ matches: [{ service: 'shop.Cart' }], backends }] });
  new GatewayTcpRoute(stack, 'Database', { ...common, backends });
  new GatewayTlsRoute(stack, 'Through', { ...common, hostnames: ['db.test'], backends });
  new GatewayListenerSet(stack, 'Team', { ...common, listeners: [{ name: 'web', port: 8080 }] }).addHttpRoute('TeamApp', { rules: [{ backends }] });
  new GatewayBackendTls(stack, 'Vault', { ...common, serviceName: 'vault', hostname: 'vault.test', subjectAltNames: ['spiffe://test/vault'] });

  const inner = edge.addGateway('Inner', {
    waitForReady: false,
    proxy: { replicas: 0 },
    service: { exposure: GatewayExposure.VPC },
    addresses: ['10.200.255.250'],
    listeners: [{ name: 'dns', protocol: GatewayProtocol.UDP, port: 53 }],
    clientValidation: [{ caConfigMapName: 'clients' }, { port: 8443, caConfigMapName: 'partners', optional: true }],
    backendCertificateSecretName: 'own',
  });
  new GatewayUdpRoute(stack, 'Dns', { gateway: inner, backends });
  const { directory } = app.synth();
  node.addAssembly(directory);
  return directory;
}

const gatewayOf = (name) => admin.get(`/apis/${GATEWAY_API}/namespaces/${EDGE}/gateways/${name}`);
const addressOf = (name) => eventually(async () => (await gatewayOf(name)).status.addresses[0].value, PATIENT);
const deploymentPath = (name) => `/apis/apps/v1/namespaces/${EDGE}/deployments/xds-proxy-${name}`;
const inService = (name) => node.inService(EDGE, `xds-proxy-${name}`) ?? [];
const configure = (name, value) => admin.apply(parameters(EDGE, name, value));

/** A Gateway that is made with kubectl. */
async function addGateway(name, settings) {
  await configure(name, settings);
  await admin.create(gatewayObject(EDGE, name, 'eks-access', name));
  await admin.create(route(EDGE, name, { name }, '/', 'app'));
}

async function restart(name) {
  const old = inService(name);
  const annotations = { 'kubectl.kubernetes.io/restartedAt': new Date().toISOString() };
  await admin.patch(deploymentPath(name), { spec: { template: { metadata: { annotations } } } });
  await eventually(() => inService(name).length === old.length && !inService(name).some((address) => old.includes(address)), PATIENT);
}

beforeAll(async () => {
  bed = await Bed.start({ controllers: true });
  admin = bed.plane.admin;
  node = await BedNode.start(bed.plane, { loadBalancerDelays: DELAYS });
  await bed.cloudFormation.deploy(synth()).catch((error) => {
    throw new Error(`${error.message}\n${node.describe()}`);
  });
  await Promise.all(backend(EDGE, 'app', 'hello').map((object) => admin.create(object)));
  const nodes = { 'service.beta.kubernetes.io/aws-load-balancer-nlb-target-type': 'instance' };
  await addGateway('local', { replicas: 1, service: { externalTrafficPolicy: 'Local', annotations: nodes } });
  await addGateway('hasty', { replicas: 1, drainSeconds: 1, minReadySeconds: 0, service: { annotations: nodes, externalTrafficPolicy: 'Local' } });
}, 400_000);

afterAll(async () => {
  await node?.stop();
  await bed?.stop();
});

test('what the typed props make is admitted by the real CRDs, and accepted', async () => {
  for (const plural of ['httproutes', 'grpcroutes', 'tlsroutes', 'tcproutes', 'udproutes']) {
    await eventually(async () => {
      const routes = await admin.list(`/apis/${GATEWAY_API}/${plural}`);
      expect(new Set(routes.map(({ status }) => status.parents[0].conditions[0].reason))).toEqual(new Set(['Accepted']));
    });
  }
  await eventually(async () => {
    const policies = await admin.list('/apis/gateway.eks-access.dev/v1alpha1/trafficpolicies');
    expect(policies.map(({ status }) => status.conditions[0].reason)).toEqual(Array(3).fill('Accepted'));
  });
  expect(await addressOf('inner')).toBe('10.200.255.250');
});

test("one prop turns the PROXY protocol on at both ends, and guards see the client's address", async () => {
  const address = await addressOf('guarded');
  const statusAt = async (url, options = {}) => (await get(`http://${address}${url}`, options)).status;
  await eventually(async () => expect([await statusAt('/'), await statusAt(':5432/'), await statusAt(':8080/')]).toEqual([200, 200, 200]), PATIENT);
  expect(await statusAt('/', { localAddress: '10.200.255.200' })).toBe(403);
  const token = await bed.plane.serviceAccountToken('web', 'default', { audiences: ['shop'] });
  expect([await statusAt('/admin'), await statusAt('/admin', { headers: { authorization: `Bearer ${token}` } })]).toEqual([401, 200]);
});

test('with the default settings, a rollout and a scale-in fail no request, and a hasty rollout does', async () => {
  const during = async (name, count, work) => {
    const url = `http://${await addressOf(name)}/`;
    await eventually(async () => inService(name).length === count && (await get(url)).status === 200, PATIENT);
    return (await underTraffic(url, work)).failures;
  };
  const [pods, local, hasty] = await Promise.all([
    during('default', 2, async () => {
      await restart('default');
      const { data } = await admin.get(CLASS_PARAMETERS);
      await admin.patch(CLASS_PARAMETERS, { data: { parameters: JSON.stringify({ ...JSON.parse(data.parameters), replicas: 1 }) } });
      await eventually(() => inService('default').length === 1, PATIENT);
    }),
    during('local', 1, () => restart('local')),
    during('hasty', 1, () => restart('hasty')),
  ]);
  expect({ pods, local }).toEqual({ pods: [], local: [] });
  expect(hasty).not.toEqual([]);
  const running = (await podsOf(admin, EDGE, 'xds-proxy-default')).filter(({ metadata }) => !metadata.deletionTimestamp);
  expect(running.map(({ spec }) => spec.readinessGates.length)).toEqual([1]);
}, 600_000);

test('an autoscaler takes over the count as it is, keeps what it sets, and goes with its parameter', async () => {
  const idle = { nodeSelector: { nowhere: 'true' } };
  const autoscaler = `/apis/autoscaling/v2/namespaces/${EDGE}/horizontalpodautoscalers/xds-proxy-scaled`;
  const replicas = async () => (await admin.get(deploymentPath('scaled'))).spec.replicas;
  await addGateway('scaled', { ...idle, replicas: 4 });
  await eventually(async () => expect(await replicas()).toBe(4));
  await configure('scaled', { ...idle, autoscaling: { maxReplicas: 9 } });
  await eventually(() => admin.get(autoscaler));
  expect(await replicas()).toBe(4);

  await admin.patch(`${deploymentPath('scaled')}/scale`, { spec: { replicas: 5 } });
  await configure('scaled', { ...idle, autoscaling: { maxReplicas: 8 }, requireZoneSpread: true });
  await eventually(async () => expect((await admin.get(autoscaler)).spec.maxReplicas).toBe(8));
  expect(await replicas()).toBe(5);

  await configure('scaled', { ...idle, replicas: 0 });
  await eventually(async () => expect([await replicas(), await admin.find(autoscaler)]).toEqual([0, undefined]));
});

test('with invalid parameters, a restarted control plane goes on with the last valid ones', async () => {
  await admin.patch(`/api/v1/namespaces/${EDGE}/configmaps/gateway-parameters-guarded`, { data: { parameters: 'clientAddress: yes' } });
  await eventually(async () => expect((await gatewayOf('guarded')).status.conditions[0].reason).toBe('InvalidParameters'));
  const [{ metadata }] = await podsOf(admin, 'eks-access-xds', 'eks-access-xds');
  node.pod(metadata.namespace, metadata.name).kill('SIGTERM');
  await admin.create(route('web', 'later', { namespace: EDGE, name: 'guarded' }, '/later', 'missing'));
  // Without the PROXY protocol the answer would be 400.
  await eventually(async () => expect((await get(`http://${await addressOf('guarded')}/later`)).status).toBe(500), PATIENT);
});

test('a proxy that is near its memory limit sheds requests, and stays ready', async () => {
  await addGateway('starved', { replicas: 1, resources: { limits: { memory: '1Mi' } }, service: { type: 'ClusterIP' } });
  await eventually(async () => expect(await get(`http://${await addressOf('starved')}/`)).toEqual({ status: 503, body: 'envoy overloaded' }), PATIENT);
});
