/** The program outside a cluster, with the options that the construct's defaults leave off. */
import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as tls from 'node:tls';
import { ADS_METHODS, AdsStream } from './ads-client';
import { get } from './traffic';
import { GATEWAY_API, backend, gateway, parameters, podsOf, rolledOut, route, sample, tlsSecret } from './workloads';
import { CertificateAuthority } from '../bed/certificates';
import { ControlPlane } from '../bed/control-plane';
import { eventually } from '../bed/eventually';
import { installGatewayApi } from '../bed/gateway-api';
import { BedNode } from '../bed/node';
import { freePort } from '../bed/processes';

const PROGRAM = path.join(__dirname, '../../assets/xds/index.js');
const SERVER_NAME = 'eks-access-xds.system.svc';
const PROXY = 'xds-proxy-edge';

let plane; let admin; let node; let program; let port; let metricsPort; let ca; let address;
let routes = 0;

async function start(...flags) {
  expect(await program?.stop('SIGTERM') ?? 0).toBe(0);
  const args = [PROGRAM, '--namespace', 'system', '--listen', `${node.address}:${port}`, '--metrics-address', `127.0.0.1:${metricsPort}`, ...flags];
  program = plane.run('xds', process.execPath, args, { KUBECONFIG: plane.kubeconfig });
}

const metric = async (prefix) => sample((await get(`http://127.0.0.1:${metricsPort}/metrics`)).body, prefix);
const supply = (pair, root?) => admin.apply(tlsSecret('system', 'mine', { 'tls.crt': pair.cert, 'tls.key': pair.key, ...root && { 'ca.crt': root } }));
const bundle = async () => (await admin.get(`/api/v1/namespaces/web/configmaps/${PROXY}`)).data['ca.crt'];
const target = () => ({ address: `${node.address}:${port}`, ca: ca.root.cert, serverName: SERVER_NAME });
const proxy = async () => node.pod('web', (await rolledOut(admin, 'web', PROXY))[0].metadata.name);
const conditionOf = async (name, type) =>
  (await admin.get(`/apis/${GATEWAY_API}/namespaces/web/gateways/${name}`)).status.conditions.find((each) => each.type === type);

async function presented() {
  const socket = tls.connect({ host: node.address, port, servername: SERVER_NAME, ca: ca.root.cert, ALPNProtocols: ['h2'] });
  await once(socket, 'secureConnect');
  const { fingerprint256 } = socket.getPeerCertificate();
  socket.destroy();
  return fingerprint256;
}

async function expectNewRouteToArrive() {
  const name = `route-${routes++}`;
  await admin.create(route('web', name, { name: 'edge' }, `/${name}`, 'app'));
  await eventually(async () => expect(await get(`http://${address}/${name}`)).toEqual({ status: 200, body: 'hello' }), { signal: program.signal });
}

beforeAll(async () => {
  plane = await ControlPlane.start({ controllers: true });
  admin = plane.admin;
  node = await BedNode.start(plane);
  [port, metricsPort] = [await freePort(), await freePort()];
  ca = new CertificateAuthority(fs.mkdtempSync(path.join(plane.folder, 'ca-')));
  await installGatewayApi(plane);
  for (const object of [
    ...['system', 'web'].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),
    ...backend('web', 'app', 'hello'),
    parameters('web', 'quick', { drainSeconds: 0, concurrency: 1 }),
    { apiVersion: GATEWAY_API, kind: 'GatewayClass', metadata: { name: 'ours' }, spec: { controllerName: 'eks-access.dev/xds-gateway' } },
    gateway('web', 'edge', 'ours', 'quick'),
  ]) {
    await admin.apply(object);
  }
});

afterAll(async () => {
  await node?.stop();
  await plane?.stop();
});

describe('a supplied certificate', () => {
  test('nothing is served or deployed until the Secret exists', async () => {
    await start('--ca-secret', 'mine', '--token-review');
    await eventually(async () => expect(await conditionOf('edge', 'Programmed')).toMatchObject({ status: 'False', message: expect.stringContaining('no CA') }));
    expect(program.log()).toContain('it does not exist. Create it with tls.crt and tls.key');
    expect((await get(`http://127.0.0.1:${metricsPort}/readyz`)).status).toBe(503);

    await supply(ca.server('first', [SERVER_NAME]), ca.root.cert);
    await proxy();
    await eventually(async () => expect(await conditionOf('edge', 'Programmed')).toMatchObject({ status: 'True' }));
    address = (await admin.get(`/apis/${GATEWAY_API}/namespaces/web/gateways/edge`)).status.addresses[0].value;
    await expectNewRouteToArrive();
    expect(await bundle()).toBe(ca.root.cert);
  });

  test('a renewal spares open streams, and a mismatched pair is reported and never served', async () => {
    const stream = new AdsStream(target(), { token: (await proxy()).readFile('token', 'token') });
    await stream.served;
    const second = ca.server('second', [SERVER_NAME]);
    const { fingerprint256 } = new X509Certificate(second.cert);
    expect(await presented()).not.toBe(fingerprint256);
    await supply(second, ca.root.cert);
    await eventually(async () => expect(await presented()).toBe(fingerprint256));

    await supply({ cert: ca.server('third', [SERVER_NAME]).cert, key: second.key }, ca.root.cert);
    await eventually(async () => expect(await metric('xds_ca_secret_invalid{secret="mine"}')).toBe(1));
    expect(program.log()).toContain('tls.key is not the key of the first certificate in tls.crt');
    expect(program.log()).not.toContain(second.key.split('\n')[1]);
    expect(await presented()).toBe(fingerprint256);
    expect(stream.isOpen).toBe(true);
    stream.close();
  });

  test.each(ADS_METHODS)('TokenReview guards %s', async (method) => {
    const [pod] = await podsOf(admin, 'web', PROXY);
    const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name: pod.metadata.name };
    const good = await plane.serviceAccountToken('web', PROXY, { audiences: ['eks-access-xds'], boundObjectRef });
    const stream = new AdsStream(target(), { method, token: good });
    await stream.served;
    stream.close();
    for (const token of [
      undefined,
      await plane.serviceAccountToken('web', PROXY, { audiences: ['other'], boundObjectRef }),
      await plane.serviceAccountToken('web', PROXY, { audiences: ['eks-access-xds'] }),
      `${good.slice(0, -8)}AAAAAAAA`,
    ]) {
      const refused = new AdsStream(target(), { method, token });
      expect([(await refused.ended).code, refused.responses]).toEqual([16, []]);
    }
  });

  test('replacing it with an intermediate RSA CA of another root rotates the proxies over', async () => {
    const folder = fs.mkdtempSync(path.join(plane.folder, 'ca-'));
    const { root } = new CertificateAuthority(folder);
    execFileSync('openssl', [
      'req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', 'issuing.key', '-out', 'issuing.crt', '-subj', '/O=Example/CN=issuing', '-days', '2',
      '-CA', root.certFile, '-CAkey', root.keyFile, '-addext', 'basicConstraints=critical,CA:TRUE',
    ], { cwd: folder, stdio: 'pipe' });
    const [cert, key] = ['crt', 'key'].map((suffix) => fs.readFileSync(path.join(folder, `issuing.${suffix}`), 'utf8'));
    const pid = (await proxy()).pid();
    await supply({ cert: cert + root.cert, key });
    await eventually(async () => expect((await proxy()).readFile('config', 'ca.crt')).toBe(cert));
    expect(await metric('xds_tls_handshake_failures_total')).toBe(0);

    // A new process has no open connection that could hide a mistake.
    await start('--ca-secret', 'mine');
    await expectNewRouteToArrive();
    expect((await proxy()).pid()).toBe(pid);
  });

  test('a deleted CA Secret comes back as it was', async () => {
    const secret = '/api/v1/namespaces/system/secrets/eks-access-xds-ca';
    const { data } = await admin.get(secret);
    await admin.delete(secret);
    await eventually(async () => expect((await admin.get(secret)).data).toEqual(data));
  });
});

describe('the deployer', () => {
  const deployment = `/apis/apps/v1/namespaces/web/deployments/${PROXY}`;

  test('it repairs edits and deletions', async () => {
    const configMap = `/api/v1/namespaces/web/configmaps/${PROXY}`;
    const budget = `/apis/policy/v1/namespaces/web/poddisruptionbudgets/${PROXY}`;
    const { data } = await admin.get(configMap);
    await admin.patch(configMap, { data: { 'bootstrap.json': '{}' } });
    await admin.delete(budget);
    await eventually(async () => expect((await admin.get(configMap)).data).toEqual(data));
    await eventually(() => admin.get(budget));
  });

  test('bad parameters say why, and leave the proxies as they are', async () => {
    const { metadata: { generation } } = await admin.get(deployment);
    await admin.apply(parameters('web', 'quick', { replicas: 'two' }));
    await eventually(async () => expect(await conditionOf('edge', 'Accepted')).toMatchObject({
      status: 'False',
      reason: 'InvalidParameters',
      message: expect.stringContaining('ConfigMap web/quick is invalid: replicas must be a whole number'),
    }));
    await admin.apply(parameters('web', 'quick', { drainSeconds: 0, concurrency: 1 }));
    await eventually(async () => expect(await conditionOf('edge', 'Accepted')).toMatchObject({ status: 'True' }));
    expect((await admin.get(deployment)).metadata.generation).toBe(generation);
  });

  test("it never takes over another's object of the same name", async () => {
    const taken = await admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'web', name: 'xds-proxy-taken' }, data: { a: 'b' } });
    await admin.create(gateway('web', 'taken', 'ours', 'quick'));
    await eventually(async () => expect((await conditionOf('taken', 'Programmed')).message).toContain('ConfigMap web/xds-proxy-taken exists'));
    expect(await admin.get(await admin.pathOf(taken))).toEqual(taken);
  });

  test("it removes what was added to a proxy's pod, and adopts no Deployment that was made beforehand", async () => {
    const parked = { replicas: 0 };
    const extra = { name: 'extra', image: 'busybox' };
    const pathOf = (name) => `/apis/apps/v1/namespaces/web/deployments/xds-proxy-${name}`;
    await admin.create(parameters('web', 'parked', parked));
    await admin.create(gateway('web', 'edited', 'ours', 'parked'));
    const { metadata, spec } = await eventually(() => admin.get(pathOf('edited')));
    const patch = { spec: { template: { spec: { containers: [extra] } } } };
    expect((await admin.request('PATCH', pathOf('edited'), patch, { 'content-type': 'application/strategic-merge-patch+json' })).status).toBe(200);
    await eventually(async () => expect((await admin.get(pathOf('edited'))).spec.template).toEqual(spec.template));

    const annotations = { 'eks-access.dev/owner-id': metadata.annotations['eks-access.dev/owner-id'].replace('edited', 'early') };
    const template = { ...spec.template, spec: { containers: [extra] } };
    await admin.create({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace: 'web', name: 'xds-proxy-early', annotations }, spec: { ...spec, template } });
    await admin.create(gateway('web', 'early', 'ours', 'parked'));
    await eventually(async () => expect((await conditionOf('early', 'Programmed')).message).toContain('Deployment web/xds-proxy-early exists'));
    expect((await admin.get(pathOf('early'))).metadata.generation).toBe(1);
  });

  test("a Gateway that moves to another controller's class loses its proxies", async () => {
    const service = '/api/v1/namespaces/web/services/xds-proxy-moved';
    await admin.create(parameters('web', 'none', { replicas: 0 }));
    await admin.create({ apiVersion: GATEWAY_API, kind: 'GatewayClass', metadata: { name: 'theirs' }, spec: { controllerName: 'example.com/other' } });
    await admin.apply(gateway('web', 'moved', 'ours', 'none'));
    await eventually(() => admin.get(service));
    await admin.apply(gateway('web', 'moved', 'theirs', 'none'));
    await eventually(async () => expect(await admin.find(service)).toBeUndefined());
  });
});

test('without TLS, proxies are still served, and still need a token', async () => {
  const pid = (await proxy()).pid();
  await start('--no-tls');
  await eventually(async () => expect(await bundle()).toBeUndefined());
  await eventually(async () => expect((await proxy()).pid()).not.toBe(pid));
  await expectNewRouteToArrive();
  const stream = new AdsStream({ address: `${node.address}:${port}` }, {});
  expect([(await stream.ended).code, stream.responses]).toEqual([16, []]);
});
