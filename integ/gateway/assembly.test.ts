/** One deployment of an app with an XdsGateway, from its first request to its removal. The tests build on each other. */
import { createHash, generateKeyPairSync } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { App, Duration, Stack } from 'aws-cdk-lib';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { SignJWT, decodeJwt, decodeProtectedHeader } from 'jose';
import { parse } from 'yaml';
import { ADS_METHODS, AdsStream, connect } from './ads-client';
import { startLocalEnvoy } from './local-envoy';
import { get, underTraffic } from './traffic';
import { GATEWAY_API, backend, gateway, parameters, podsOf, rolledOut, route, sample, tlsSecret } from './workloads';
import { AccessManagedCluster, GatewayExposure, KubernetesResources, XdsGateway } from '../../src';
import { crdDownloads } from '../../src/gateway/private/crds';
import { Bed } from '../bed/bed';
import { CertificateAuthority } from '../bed/certificates';
import { eventually } from '../bed/eventually';
import { BedNode } from '../bed/node';
import { gatewayApiCrds } from '../bed/tools/installers/gateway-api-crds';

const SYSTEM = 'eks-access-xds';
const EDGE = 'eks-access-gateway';
const PROXY = 'xds-proxy-default';
const CA_SECRET = `/api/v1/namespaces/${SYSTEM}/secrets/eks-access-xds-ca`;
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const LONGEST_NAME = 'g'.repeat(253);
const [UNAVAILABLE, UNAUTHENTICATED, PERMISSION_DENIED] = [14, 16, 7];

let bed; let admin; let node; let address; let site; let target; let newerCrd;
let routes = 0;

function synth(answer, adjust: (edge: XdsGateway) => void = () => undefined) {
  const app = new App({ outdir: fs.mkdtempSync(path.join(bed.folder, 'assembly-')) });
  const stack = new Stack(app, 'Platform');
  const cluster = new AccessManagedCluster(stack, 'Cluster', { version: KubernetesVersion.of('1.34') });
  const edge = new XdsGateway(stack, 'Edge', {
    cluster,
    crdsPath: gatewayApiCrds(),
    proxy: { drainTime: Duration.seconds(3), concurrency: 1 },
  });
  edge.addListener({ name: 'https', hostname: 'app.test', certificateSecretName: 'site' });
  edge.addHttpRoute('App', { namespace: 'web', rules: [{ matches: [{ pathPrefix: '/app' }], backends: [{ serviceName: 'app', port: 80 }] }] });
  edge.addGateway('Idle', { namespace: 'idle', waitForReady: false, proxy: { replicas: 0 }, service: { exposure: GatewayExposure.VPC } });
  new KubernetesResources(stack, 'Site', {
    cluster,
    manifests: [...backend('web', 'app', answer, 2), tlsSecret(EDGE, 'site', { 'tls.crt': site.cert, 'tls.key': site.key })],
  });
  adjust(edge);
  const { directory } = app.synth();
  node.addAssembly(directory);
  return directory;
}

const running = async (namespace, deployment) =>
  (await rolledOut(admin, namespace, deployment)).map(({ metadata }) => node.pod(namespace, metadata.name));
const proxies = () => running(EDGE, PROXY);
const replicas = () => running(SYSTEM, SYSTEM);
const replicaMetric = async (replica, prefix) => sample((await get(`http://${replica.address}:8080/metrics`)).body, prefix);
const proxyMetric = async (proxy, prefix) => sample((await get(`http://${proxy.address}:19001/stats/prometheus`)).body, prefix);
const podPath = ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
const decoded = (base64) => Buffer.from(base64, 'base64').toString();
const bundle = async () => (await admin.get(`/api/v1/namespaces/${EDGE}/configmaps/${PROXY}`)).data['ca.crt'];
const phase = async () => decoded((await admin.get(CA_SECRET)).data.phase);
const tokenFor = ({ metadata, spec }, audience = SYSTEM) => bed.plane.serviceAccountToken(metadata.namespace, spec.serviceAccountName, {
  audiences: [audience],
  boundObjectRef: { apiVersion: 'v1', kind: 'Pod', name: metadata.name },
});

async function expectNewRouteToReach(pods) {
  const name = `route-${routes++}`;
  await admin.create(route('web', name, { namespace: EDGE, name: 'default' }, `/${name}`, 'app'));
  for (const pod of pods) {
    await eventually(async () => expect((await get(`http://${pod.address}:10080/${name}`)).status).toBe(200));
  }
}

/** A Gateway that the app does not declare. Its pods are real, but no node takes them. */
async function idleGateway(name, count) {
  const namespace = await bed.plane.namespace();
  await admin.create(parameters(namespace, 'idle', { replicas: count, nodeSelector: { nowhere: 'true' } }));
  const object = await admin.create(gateway(namespace, name, 'eks-access', 'idle', 8888));
  const pods = await eventually(async () => {
    const found = await admin.list(`/api/v1/namespaces/${namespace}/pods`);
    expect(found).toHaveLength(count);
    return found;
  });
  return { object, pods };
}

async function served(token, options = {}) {
  // A replica may be a moment behind with a new Gateway, and then says so.
  return eventually(async () => {
    const stream = new AdsStream(target, { token, ...options });
    await stream.served;
    return stream;
  });
}

beforeAll(async () => {
  // That one would mark the pod with the false owner reference as failed.
  bed = await Bed.start({ controllers: ['*', '-pod-garbage-collector-controller'] });
  admin = bed.plane.admin;
  node = await BedNode.start(bed.plane);
  const siteCa = new CertificateAuthority(fs.mkdtempSync(path.join(bed.folder, 'ca-')));
  site = { ...siteCa.server('site', ['app.test']), ca: siteCa.root.cert };
  await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: EDGE, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } } });
  const crd = parse(fs.readFileSync(path.join(gatewayApiCrds(), 'gateway.networking.k8s.io_referencegrants.yaml'), 'utf8'));
  crd.metadata.annotations['gateway.networking.k8s.io/bundle-version'] = 'v9.9.9';
  newerCrd = await admin.create(crd);

  await bed.cloudFormation.deploy(synth('first')).catch((error) => {
    throw new Error(`${error.message}\n${node.describe()}`);
  });
  address = (await admin.get(`/apis/${GATEWAY_API}/namespaces/${EDGE}/gateways/default`)).status.addresses[0].value;
  const { spec } = await admin.get(`/api/v1/namespaces/${SYSTEM}/services/${SYSTEM}`);
  target = { address: `${spec.clusterIP}:18000`, ca: await bundle(), serverName: `${SYSTEM}.${SYSTEM}.svc` };
}, 300_000);

afterAll(async () => {
  await node?.stop();
  await bed?.stop();
});

describe('a first deployment', () => {
  test('HTTP and HTTPS requests reach the backend', async () => {
    await proxies();
    await eventually(async () => expect(await get(`http://${address}/app`)).toEqual({ status: 200, body: 'first' }));
    await eventually(async () => expect(await get(`https://${address}/app`, { servername: 'app.test', headers: { host: 'app.test' }, ca: site.ca }))
      .toEqual({ status: 200, body: 'first' }));
  });

  test('each Gateway has the load balancer that it asked for', async () => {
    const annotations = async (namespace, name) => (await admin.get(`/api/v1/namespaces/${namespace}/services/${name}`)).metadata.annotations;
    const nlb = (internal) =>
      ({ 'service.beta.kubernetes.io/aws-load-balancer-type': 'nlb', 'service.beta.kubernetes.io/aws-load-balancer-internal': internal });
    expect(await annotations(EDGE, PROXY)).toMatchObject(nlb('false'));
    await eventually(async () => expect(await annotations('idle', 'xds-proxy-idle')).toMatchObject(nlb('true')));
  });

  test("a proxy's only token does not open the API server, and its admin interface is closed to others", async () => {
    const [[pod], [proxy]] = [await podsOf(admin, EDGE, PROXY), await proxies()];
    expect(pod.spec.volumes.map(({ name }) => name)).toEqual(['config', 'token']);
    expect((await admin.withToken(proxy.readFile('token', 'token')).request('GET', '/api')).status).toBe(401);
    await expect(get(`http://${proxy.address}:19000/ready`)).rejects.toThrow('ECONNREFUSED');
    expect((await get(`http://${proxy.address}:19001/config_dump`)).status).toBe(404);
  });

  test('the control plane has every permission that it uses', async () => {
    for (const replica of await replicas()) {
      expect(replica.logs()).not.toMatch(/forbidden|"level":"(error|fatal)"/i);
    }
  });

  test.each(['standard', 'experimental'] as const)("the %s CRDs' pinned hashes are those of the release", (channel) => {
    for (const { Url, Sha256 } of crdDownloads(channel)) {
      expect(createHash('sha256').update(fs.readFileSync(path.join(gatewayApiCrds(channel), path.basename(Url)))).digest('hex')).toBe(Sha256);
    }
  });
});

describe('the gate', () => {
  const tokens: Record<string, string | undefined> = {};
  let good; let claims; let other;

  beforeAll(async () => {
    const [pod] = await podsOf(admin, EDGE, PROXY);
    good = await tokenFor(pod);
    claims = decodeJwt(good);
    other = await idleGateway(LONGEST_NAME, 3);
    const [, deleted, disowned] = other.pods;
    const stranger = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey;
    Object.assign(tokens, {
      'a wrong audience': await tokenFor(pod, 'other'),
      'a wrong issuer': node.signToken({ ...claims, iss: 'https://other.test' }),
      'a wrong signature': await new SignJWT(claims).setProtectedHeader(decodeProtectedHeader(good) as any).sign(stranger),
      'an expired token': node.signToken({ ...claims, exp: claims.iat - 1 }),
      'a token with no pod': await bed.plane.serviceAccountToken(EDGE, PROXY, { audiences: [SYSTEM] }),
      'a deleted pod': await tokenFor(deleted),
      'an unrelated pod': await tokenFor((await podsOf(admin, 'web', 'app'))[0]),
      'a false owner reference': await tokenFor(disowned),
    });
    const watching = await Promise.all(['a deleted pod', 'a false owner reference'].map((name) => served(tokens[name])));
    await admin.delete(podPath(deleted));
    // It claims the default Gateway's ReplicaSet. The finalizer keeps it from the garbage collector.
    await admin.patch(podPath(disowned), {
      metadata: {
        finalizers: ['test.eks-access.dev/keep'],
        labels: { ...pod.metadata.labels },
        ownerReferences: [pod.metadata.ownerReferences[0]],
      },
    });
    other.endings = await Promise.all(watching.map(({ ended }) => ended));
  });

  // The garbage collector goes by uid alone, so that pod would hold up the deletion of the ReplicaSet that it claims.
  afterAll(() => admin.patch(podPath(other.pods[2]), { metadata: { finalizers: [] } }));

  test('an open stream ends when its pod goes, or its owner chain breaks', () => {
    expect(other.endings.map(({ code }) => code)).toEqual([UNAUTHENTICATED, PERMISSION_DENIED]);
  });

  describe.each(ADS_METHODS)('%s', (method) => {
    test.each([
      ['no token', UNAUTHENTICATED, 'no token'],
      ['a wrong audience', UNAUTHENTICATED, 'audience'],
      ['a wrong issuer', UNAUTHENTICATED, 'issuer'],
      ['a wrong signature', UNAUTHENTICATED, 'signature'],
      ['an expired token', UNAUTHENTICATED, 'expired'],
      ['a token with no pod', UNAUTHENTICATED, 'not bound to a pod'],
      ['a deleted pod', UNAUTHENTICATED, 'has gone'],
      ['an unrelated pod', PERMISSION_DENIED, "is not a proxy's"],
      ['a false owner reference', PERMISSION_DENIED, 'there is no ReplicaSet'],
    ])('it refuses %s at each replica, and sends nothing', async (name, code, details) => {
      for (const replica of await replicas()) {
        const stream = new AdsStream({ ...target, address: `${replica.address}:18000` }, { method, token: tokens[name], secrets: [`${EDGE}/site`] });
        expect(await Promise.race([stream.ended, stream.served.then(() => 'served', () => stream.ended)]))
          .toEqual({ code, details: expect.stringContaining(details) });
        expect(stream.responses).toEqual([]);
      }
    });

    test('a proxy that names another Gateway gets only its own configuration and secrets', async () => {
      const [pod] = await podsOf(admin, EDGE, PROXY);
      const options = { method, secrets: [`${EDGE}/site`], node: { id: pod.metadata.name, cluster: PROXY, metadata: { role: `${EDGE}~default` } } };
      const [own, pretender] = [await served(good, options), await served(await tokenFor(other.pods[0]), options)];
      await eventually(() => expect(own.responses.join()).toContain('PRIVATE KEY'));
      await eventually(() => expect(pretender.responses.join()).toMatch(/(?=.*http-8888)(?=.*tls\.v3\.Secret)/s));
      expect(own.responses.join()).toContain('web/app/80');
      expect(pretender.responses.join()).not.toMatch(/PRIVATE KEY|web\/app\/80|https-443/);
      [own, pretender].forEach((stream) => stream.close());
    });
  });

  test('a stream ends when its token expires', async () => {
    const stream = new AdsStream(target, { token: node.signToken({ ...claims, exp: Math.ceil(Date.now() / 1000) + 2 }) });
    expect(await stream.ended).toEqual({ code: UNAUTHENTICATED, details: 'the token has expired' });
  });

  test('500 streams cause no API call for each', async () => {
    const [replica] = await replicas();
    const calls = () => replicaMetric(replica, 'eks_access_kubernetes_requests_total');
    const [before, began] = [await calls(), Date.now()];
    const client = connect({ ...target, address: `${replica.address}:18000` });
    const streams = Array.from({ length: 500 }, () => new AdsStream(target, { token: good, client }));
    await Promise.all(streams.map((stream) => stream.served));
    // The lease takes up to two calls in two seconds.
    expect(await calls() - before).toBeLessThan(20 + (Date.now() - began) / 1000);
    streams.forEach((stream) => stream.close());
    await eventually(async () => expect(await replicaMetric(replica, 'xds_admitted_streams')).toBeLessThanOrEqual(2));
    client.close();
  });

  test('a stream ends when its Gateway goes, even if the pod stays', async () => {
    const stream = await served(await tokenFor(other.pods[0]));
    await admin.request('DELETE', await admin.pathOf(other.object), { propagationPolicy: 'Orphan' });
    expect((await stream.ended).code).toBe(PERMISSION_DENIED);
  });

  test('Envoy refuses a server with a wrong CA or a wrong name', async () => {
    const { data } = await admin.get(`/api/v1/namespaces/${EDGE}/configmaps/${PROXY}`);
    const [right, wrongCa, wrongName] = await Promise.all([
      data,
      { ...data, 'ca.crt': site.ca },
      { ...data, 'ca.sds.json': data['ca.sds.json'].replace(target.serverName, 'other.test') },
    ].map((files) => startLocalEnvoy(bed.plane, files, good, target.address.split(':')[0])));
    await eventually(async () => expect(await right.stat('cluster_manager.cds.update_success')).toBeGreaterThan(0));
    await eventually(async () => expect(await wrongCa.stat('cluster.xds.ssl.fail_verify_error')).toBeGreaterThan(0));
    await eventually(async () => expect(await wrongName.stat('cluster.xds.ssl.fail_verify_san')).toBeGreaterThan(0));
    expect([await wrongCa.stat('cluster.xds.upstream_rq_total'), await wrongName.stat('cluster.xds.upstream_rq_total')]).toEqual([0, 0]);
    await Promise.all([right, wrongCa, wrongName].map((envoy) => envoy.process.stop()));
  });
});

describe('the admission policy', () => {
  const podSpec = (serviceAccountName) => ({
    serviceAccountName,
    restartPolicy: 'Always',
    containers: [{ name: 'app', image: 'busybox' }],
  });
  const labels = { app: 'borrower' };
  const template = (account, changes = {}) => ({ metadata: { labels }, spec: { ...podSpec(account), ...changes } });
  const selected = (account) => ({ selector: { matchLabels: labels }, template: template(account) });
  const job = (account) => ({ template: template(account, { restartPolicy: 'Never' }) });
  const dryRun = async (method, url, body, headers?) => {
    const { status, body: answer } = await admin.request(method, `${url}?dryRun=All`, body, headers);
    return status < 300 ? 'allowed' : /reserved for the proxies/.test(answer.message) ? 'refused' : answer.message;
  };
  const patch = (url, body) => dryRun('PATCH', url, body, { 'content-type': 'application/strategic-merge-patch+json' });

  test.each([
    ['/api/v1', 'pods', podSpec],
    ['/api/v1', 'replicationcontrollers', (account) => ({ template: template(account) })],
    ...['deployments', 'replicasets', 'statefulsets', 'daemonsets'].map((kind) => ['/apis/apps/v1', kind, selected]),
    ['/apis/batch/v1', 'jobs', job],
    ['/apis/batch/v1', 'cronjobs', (account) => ({ schedule: '@daily', jobTemplate: { spec: job(account) } })],
  ] as any)("even an admin's %s/%s cannot use a proxy's account", async (group, kind, spec: any) => {
    const create = (account) => dryRun('POST', `${group}/namespaces/idle/${kind}`, { metadata: { name: 'borrower' }, spec: spec(account) });
    expect([await create('xds-proxy-idle'), await create('default'), await create(undefined)]).toEqual(['refused', 'allowed', 'allowed']);
  });

  test('what a proxy runs cannot be changed, but it can be scaled and labelled', async () => {
    const [{ metadata, spec: { containers: [{ securityContext }] } }] = await podsOf(admin, EDGE, PROXY);
    const pod = `/api/v1/namespaces/${EDGE}/pods/${metadata.name}`;
    const deployment = `/apis/apps/v1/namespaces/${EDGE}/deployments/${PROXY}`;
    const configMap = `/api/v1/namespaces/${EDGE}/configmaps/${PROXY}`;
    const spec = { containers: [{ name: 'envoy', image: 'busybox' }] };
    expect([
      await patch(pod, { spec }),
      await patch(`${pod}/ephemeralcontainers`, { spec: { ephemeralContainers: [{ name: 'debug', image: 'busybox', securityContext }] } }),
      await patch(deployment, { spec: { template: { spec } } }),
      await patch(configMap, { data: { 'bootstrap.json': '{}' } }),
    ]).toEqual(Array(4).fill('refused'));
    expect([
      ...await Promise.all([pod, deployment, configMap].map((url) => patch(url, { metadata: { labels: { team: 'a' } } }))),
      await patch(deployment, { spec: { replicas: 5 } }),
    ]).toEqual(Array(4).fill('allowed'));
  });
});

describe("a user who may write Deployments, ReplicaSets and Pods gets no proxy's identity", () => {
  const APPS = `/apis/apps/v1/namespaces/${EDGE}`;
  const securityContext = { runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] }, seccompProfile: { type: 'RuntimeDefault' } };
  const extra = { name: 'extra', image: 'busybox', securityContext };
  const unbound = { serviceAccountName: 'default', serviceAccount: 'default' };
  let user; let paths;

  beforeAll(async () => {
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { namespace: EDGE, name: 'editor' } };
    const rules = [{ apiGroups: ['', 'apps'], resources: ['deployments', 'replicasets', 'pods', 'pods/ephemeralcontainers'], verbs: ['*'] }];
    await admin.create({ ...rbac, apiVersion: 'v1', kind: 'ServiceAccount' });
    await admin.create({ ...rbac, kind: 'Role', rules });
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'editor' };
    await admin.create({ ...rbac, kind: 'RoleBinding', roleRef, subjects: [{ kind: 'ServiceAccount', ...rbac.metadata }] });
    user = admin.withToken(await bed.plane.serviceAccountToken(EDGE, 'editor'));
    const [pod] = await podsOf(admin, EDGE, PROXY);
    paths = { Deployment: `${APPS}/deployments/${PROXY}`, ReplicaSet: `${APPS}/replicasets/${pod.metadata.ownerReferences[0].name}`, Pod: podPath(pod) };
    await eventually(() => user.get(paths.Pod));
  });

  const edit = (kind, body) => user.request('PATCH', `${paths[kind]}?dryRun=All`, body, { 'content-type': 'application/strategic-merge-patch+json' });
  const EDITS = {
    'a container': { spec: { containers: [extra] } },
    'a container, with the account taken out': { spec: { containers: [extra], ...unbound } },
    'an init container, with the account taken out': { spec: { initContainers: [extra], ...unbound } },
    'another account alone, as a first step': { spec: unbound },
    'no account': { spec: { serviceAccountName: null, serviceAccount: null } },
    'a variable': { spec: { containers: [{ name: 'envoy', env: [{ name: 'LD_PRELOAD', value: '/x' }] }] } },
    'another bootstrap': { spec: { volumes: [{ name: 'config', configMap: { name: 'mine' } }] } },
    "an annotation for an injector's webhook": { metadata: { annotations: { 'sidecar.example.com/inject': 'true' } } },
    "a label for an injector's webhook": { metadata: { labels: { 'sidecar.example.com/inject': 'true' } } },
  };

  test.each(['Deployment', 'ReplicaSet'].flatMap((kind) => Object.keys(EDITS).map((name) => [kind, name])))('a %s cannot get %s', async (kind, name) => {
    expect((await edit(kind, { spec: { template: EDITS[name] } })).body.message).toContain('reserved for the proxies');
  });

  test('a pod keeps its image, and a Deployment cannot be made before its Gateway', async () => {
    const { spec: { selector, template } } = await user.get(paths.Deployment);
    const early = { metadata: { name: 'xds-proxy-coming' }, spec: { selector, template: { ...template, spec: { containers: [extra] } } } };
    const answers = [await edit('Pod', { spec: { containers: [{ name: 'envoy', image: 'busybox' }] } }), await user.request('POST', `${APPS}/deployments`, early)];
    expect(answers.map(({ body }) => body.message)).toEqual(Array(2).fill(expect.stringContaining('reserved for the proxies')));
  });
});

test('after a token rotation and a restart of the control plane, the same Envoy gets a new route', async () => {
  const pods = await proxies();
  const pids = pods.map((pod) => pod.pid());
  const restart = async (signal) => {
    const before = await replicas();
    const old = before.map((replica) => replica.pid());
    before.forEach((replica) => replica.kill(signal));
    for (const [index, replica] of before.entries()) {
      await eventually(async () => replica.pid() !== old[index] && (await get(`http://${replica.address}:8080/readyz`)).status === 200);
    }
  };
  await Promise.all(pods.map((pod) => pod.rotateTokens({ lifetimeSeconds: 1 })));
  const first = pods[0].readFile('token', 'token');
  const watcher = await served(await tokenFor((await podsOf(admin, EDGE, PROXY))[0]));
  await eventually(() => Date.now() > decodeJwt(first).exp! * 1000);
  await restart('SIGTERM');
  expect((await watcher.ended).code).toBe(UNAVAILABLE);

  // Envoy has picked up the token that is now expired, and so is shut out until it picks up the next.
  for (const pod of pods) {
    await eventually(() => expect(pod.logs()).toContain(encodeURI('the token has expired')));
  }
  await Promise.all(pods.map((pod) => pod.rotateTokens()));
  await expectNewRouteToReach(pods);
  expect(pods.map((pod) => pod.pid())).toEqual(pids);
  expect(await new AdsStream(target, { token: first }).ended).toEqual({ code: UNAUTHENTICATED, details: 'the token has expired' });
});

test('a root rotation with a slow proxy, the loss of the leader and an API server restart fail no request and no handshake', async () => {
  const pods = await proxies();
  const [quick, slow] = pods;
  const pids = pods.map((pod) => pod.pid());
  const oldRoot = await bundle();
  const connections = (pod) => proxyMetric(pod, 'envoy_cluster_ssl_handshake{envoy_cluster_name="xds"}');
  const leader = () => eventually(async () => {
    const all = await replicas();
    const leading = await Promise.all(all.map((replica) => replicaMetric(replica, 'xds_leader')));
    return all[leading.indexOf(1)] ?? false;
  });
  const onlySlowIsAwaited = () => eventually(async () => expect(await replicaMetric(await leader(), 'xds_root_rotation_awaited')).toBe(1));

  const traffic = await underTraffic(`http://${address}/app`, async () => {
    const release = slow.holdVolumes();
    const before = await connections(slow);
    await admin.patch(CA_SECRET, { metadata: { annotations: { 'eks-access.dev/rotate': 'now' } } });
    await eventually(() => quick.readFile('config', 'ca.crt') !== oldRoot);
    await onlySlowIsAwaited();
    const bothRoots = await bundle();
    expect(bothRoots.startsWith(oldRoot)).toBe(true);

    (await leader()).kill('SIGKILL');
    await bed.plane.restartApiServer();
    await onlySlowIsAwaited();
    await expectNewRouteToReach(pods);
    expect(await connections(slow)).toBeGreaterThan(before);
    expect([await phase(), await bundle(), slow.readFile('config', 'ca.crt')]).toEqual(['Publishing', bothRoots, oldRoot]);

    release();
    await eventually(async () => expect(await phase()).toBe('Stable'), { timeoutMs: 120_000 });
    target.ca = bothRoots.slice(oldRoot.length);
    await eventually(() => expect(pods.map((pod) => pod.readFile('config', 'ca.crt'))).toEqual([target.ca, target.ca]));
    await expectNewRouteToReach(pods);
  });

  expect(traffic.failures).toEqual([]);
  expect(traffic.successes).toBeGreaterThan(100);
  expect(pods.map((pod) => pod.pid())).toEqual(pids);
  for (const pod of pods) {
    expect(await proxyMetric(pod, 'envoy_cluster_ssl_fail_verify')).toBe(0);
  }
  const token = await tokenFor((await podsOf(admin, EDGE, PROXY))[0]);
  for (const replica of await replicas()) {
    const stream = new AdsStream({ ...target, address: `${replica.address}:18000` }, { token });
    await stream.served;
    stream.close();
  }
}, 300_000);

test('a rolling update of the backends fails no request', async () => {
  const assembly = synth('second');
  const traffic = await underTraffic(`http://${address}/app`, async () => {
    await bed.cloudFormation.deploy(assembly);
    await rolledOut(admin, 'web', 'app');
  });
  expect(traffic.failures).toEqual([]);
  expect(traffic.bodies).toEqual(new Set(['first', 'second']));
});

test('a rolling update of the proxies fails no request, not even one that outlasts the drain time', async () => {
  const old = await proxies();
  const traffic = await underTraffic(`http://${address}/app`, async () => {
    // One for each old pod, which ends only after that pod has been draining for longer than its drain time.
    const names = (await podsOf(admin, EDGE, PROXY)).map(podPath);
    const long = old.map((pod, index) => get(`http://${pod.address}:10080/app?hold=${index}`, { timeout: 120_000 }));
    const restartedAt = { 'kubectl.kubernetes.io/restartedAt': new Date().toISOString() };
    await admin.patch(`/apis/apps/v1/namespaces/${EDGE}/deployments/${PROXY}`, { spec: { template: { metadata: { annotations: restartedAt } } } });
    await eventually(async () => (await Promise.all(names.map((name) => admin.get(name)))).every(({ metadata }) =>
      Date.parse(metadata.deletionTimestamp) - metadata.deletionGracePeriodSeconds * 1000 + 5000 < Date.now()));
    await Promise.all((await running('web', 'app')).map((pod) => get(`http://${pod.address}:8080/release`)));
    expect(await Promise.all(long)).toEqual(Array(2).fill({ status: 200, body: 'second' }));
    expect((await proxies()).filter((pod) => old.includes(pod))).toEqual([]);
  });
  expect(traffic.failures).toEqual([]);
  expect(traffic.successes).toBeGreaterThan(50);
});

test("a deployment waits for a listener's certificate, and the Gateway says which", async () => {
  const assembly = synth('second', (edge) => {
    edge.addGateway('Secure', { proxy: { replicas: 1 } }).addListener({ name: 'https', certificateSecretName: 'absent' });
  });
  const deployed = bed.cloudFormation.deploy(assembly);
  let ended = false;
  void deployed.finally(() => ended = true).catch(() => undefined);
  await eventually(async () => {
    const { status } = await admin.get(`/apis/${GATEWAY_API}/namespaces/${EDGE}/gateways/secure`);
    expect(status.conditions.slice(1)).toMatchObject([{ type: 'Programmed', status: 'True' }, { status: 'False', message: expect.stringContaining('absent') }]);
  });
  await expectNewRouteToReach(await proxies());
  expect(ended).toBe(false);
  await admin.create(tlsSecret(EDGE, 'absent', { 'tls.crt': site.cert, 'tls.key': site.key }));
  await deployed;
});

test('destroying the stack waits for every load balancer, and leaves the CRDs as they were', async () => {
  const { object } = await idleGateway('undeclared', 1);
  const services = [[EDGE, PROXY], [object.metadata.namespace, 'xds-proxy-undeclared']].map(([at, name]) => `/api/v1/namespaces/${at}/services/${name}`);
  // As the cloud controller does, until it has deleted the load balancer.
  const hold = (service, finalizers) => admin.patch(service, { metadata: { finalizers } });
  for (const service of services) {
    await eventually(() => hold(service, ['service.kubernetes.io/load-balancer-cleanup']));
  }
  const destroyed = bed.cloudFormation.destroy('Platform');
  for (const service of services) {
    await eventually(async () => expect((await admin.get(service)).metadata.deletionTimestamp).toBeDefined());
    expect((await admin.get(`/apis/apps/v1/namespaces/${SYSTEM}/deployments/${SYSTEM}`)).metadata.deletionTimestamp).toBeUndefined();
    await hold(service, []);
  }
  await destroyed;
  expect(await admin.list(`/apis/${GATEWAY_API}/gateways`)).toEqual([]);
  expect(await admin.list(`/apis/${GATEWAY_API}/gatewayclasses`)).toEqual([]);
  expect(await Promise.all(services.map((service) => admin.find(service)))).toEqual([undefined, undefined]);
  expect(await admin.list(CRDS)).toHaveLength(11);
  expect((await admin.get(`${CRDS}/${newerCrd.metadata.name}`)).metadata).toMatchObject({ generation: 1, annotations: newerCrd.metadata.annotations });
});
