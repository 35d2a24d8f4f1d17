import { once, setMaxListeners } from 'node:events';
import * as http from 'node:http';
import * as net from 'node:net';
import pino from 'pino';
import { ApiType, send } from './envoy';
import { Site, anotherReplica, backends, cleanUp, cleanups, conditions, follower, leader, plane, site } from './sites';
import { ReplicaReports } from '../../src/runtime/xds/replica-reports';
import { selfSigned } from '../../test/runtime/xds/translation/key-pairs';
import { gateway, gatewayClass, httpsListener, route, rule, service, slice, tlsSecret } from '../../test/runtime/xds/translation/objects';
import { eventually } from '../bed/eventually';
import { GATEWAY_API } from '../bed/gateway-api';
import { freePort } from '../bed/processes';

const API_TYPES: ApiType[] = ['DELTA_GRPC', 'GRPC'];
/** Valid RE2, which Envoy alone finds too large. */
const HUGE_REGEX = '/\\pL{500}';

/** Requests on four connections until it is ended. It counts each outcome as `path status backend`. */
function traffic(port: number, paths: string[]) {
  const agent = new http.Agent({ keepAlive: true });
  const outcomes: Record<string, number> = {};
  let running = true;
  const workers = [0, 1, 2, 3].map(async (offset) => {
    for (let count = offset; running && count < 200_000; count++) {
      const path = paths[count % paths.length];
      const outcome = await send(port, path, { agent }).then(({ status, headers }) => `${status} ${headers['x-backend']}`, String);
      outcomes[`${path} ${outcome}`] = (outcomes[`${path} ${outcome}`] ?? 0) + 1;
    }
  });
  const end = async () => {
    running = false;
    await Promise.all(workers);
    agent.destroy();
    return Object.keys(outcomes).sort();
  };
  cleanups.push(end);
  return { end, count: (outcome: string) => outcomes[outcome] ?? 0 };
}

describe('statuses', () => {
  afterEach(cleanUp);

  test('the class is accepted, with its features', () => eventually(async () => {
    const { status } = await plane.admin.get(`${GATEWAY_API}/gatewayclasses/xds`);
    expect(conditions(status)).toEqual({ Accepted: expect.stringMatching(/^True/), SupportedVersion: expect.stringMatching(/^True.*v1\.6/) });
    expect(status.supportedFeatures).toContainEqual({ name: 'HTTPRouteCORS' });
  }));

  test('a Gateway is programmed only once a proxy has taken its generation, and then nothing more is written', async () => {
    const edge = await site();
    await edge.apply(route('web', [rule('/', 'a')]));
    await eventually(async () => expect((await edge.gatewayConditions()).Programmed).toMatch(/^False Pending: No proxy/));
    const envoy = await edge.proxy();
    await eventually(async () => expect((await edge.gatewayConditions()).Programmed).toMatch(/^True/));
    expect((await send(edge.port, '/')).status).toBe(200);

    await envoy.process.stop();
    await edge.apply(gateway('edge', [{ name: 'http', port: edge.port, protocol: 'HTTP', hostname: 'example.com' }]));
    await eventually(async () => expect((await edge.gatewayConditions()).Programmed).toMatch(/^False Pending/));

    // A second leader finds every status right. Its write for a later route shows that it has been through them all.
    await eventually(async () => expect((await edge.status('httproutes', 'web')).parents).toHaveLength(1));
    const successor = (await anotherReplica().start()).lead();
    const patch = jest.spyOn(successor.client, 'patch');
    await edge.apply(route('later', [rule('/later', 'a')]));
    await eventually(async () => expect((await edge.status('gateways', 'edge')).listeners[0].attachedRoutes).toBe(2));
    expect(patch.mock.calls.map(([ref]) => ref.name).filter((name) => name !== 'later' && name !== 'edge')).toEqual([]);
  });

  test("a route keeps another controller's entry, and loses ours with its parent", async () => {
    const edge = await site();
    const path = await plane.admin.pathOf(await edge.apply(route('web', [rule('/', 'a')])));
    await eventually(async () => expect((await edge.routeConditions('web')).Accepted).toMatch(/^True/));
    const condition = { type: 'Accepted', status: 'True', reason: 'Accepted', message: '', lastTransitionTime: '2020-01-01T00:00:00Z' };
    const foreign = { parentRef: { name: 'other' }, controllerName: 'example.com/other', conditions: [condition] };
    await plane.admin.patch(`${path}/status`, { status: { parents: [foreign] } });
    await eventually(async () => expect((await plane.admin.get(path)).status.parents).toHaveLength(2));
    await plane.admin.delete(`${GATEWAY_API}/namespaces/${edge.namespace}/gateways/edge`);
    await eventually(async () => expect((await plane.admin.get(path)).status.parents).toMatchObject([foreign]));
  });

  test('a replica starts without the CRD of BackendTLSPolicy, and takes it up when it appears', async () => {
    const edge = await site();
    await edge.apply(route('web', [rule('/', 'a')]));
    const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/backendtlspolicies.gateway.networking.k8s.io';
    const { metadata: { name, annotations }, ...crd } = await plane.admin.get(path);
    await plane.admin.delete(path);
    await eventually(async () => !(await plane.admin.get(GATEWAY_API)).resources.some(({ kind }) => kind === 'BackendTLSPolicy'));
    const { controller } = await anotherReplica().start();
    const clusters = () => [...controller.configs.get(edge.uid)!.upstreams.keys()];
    expect(clusters()).toEqual([`${edge.namespace}/a/80`]);

    await eventually(() => plane.admin.create({ ...crd, metadata: { name, annotations } }));
    const spec = { targetRefs: [{ group: '', kind: 'Service', name: 'a' }], validation: { hostname: 'a.test', wellKnownCACertificates: 'System' } };
    await eventually(() => edge.apply({ apiVersion: 'gateway.networking.k8s.io/v1', kind: 'BackendTLSPolicy', metadata: { name: 'verified' }, spec }));
    await eventually(() => expect(clusters()).toEqual([expect.stringMatching(/\/a\/80\/tls-/)]));
  });

  test('a class is not accepted without its parameters, and stays while a Gateway uses it', async () => {
    const path = `${GATEWAY_API}/gatewayclasses/held`;
    const { spec, ...held } = gatewayClass('held');
    await plane.admin.apply({ ...held, spec: { ...spec, parametersRef: { group: '', kind: 'ConfigMap', namespace: 'default', name: 'missing' } } });
    await eventually(async () => expect(conditions((await plane.admin.get(path)).status).Accepted).toMatch(/^False InvalidParameters: .*missing/));
    const user = await plane.admin.apply({ ...gateway('user'), spec: { ...gateway().spec, gatewayClassName: 'held' } });
    await eventually(async () => expect((await plane.admin.get(path)).metadata.finalizers).toHaveLength(1));
    await plane.admin.delete(path);
    expect(await plane.admin.find(path)).toBeDefined();
    await plane.admin.delete(await plane.admin.pathOf(user));
    await eventually(async () => expect(await plane.admin.find(path)).toBeUndefined());
  });

  test("a replica's report goes when it stops, a dead one's expires, and one that cannot be read says nothing", async () => {
    const namespace = await plane.namespace();
    const leases = `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
    const texts = { dead: '{"version":1,"sections":{"news":"dead"}}', later: '{"version":2,"sections":{"news":"later"}}', damaged: 'null' };
    for (const [name, text] of Object.entries(texts)) {
      const metadata = { name, labels: { 'eks-access.dev/xds-report': 'true' }, annotations: { 'eks-access.dev/report': text } };
      await plane.admin.post(leases, { metadata });
    }
    const [reader, writer] = ['reader', 'writer'].map((replicaId) => {
      const reports = new ReplicaReports({ client: leader.client, namespace, replicaId, log: pino({ level: 'silent' }), renewMs: 200 });
      const running = new AbortController();
      setMaxListeners(0, running.signal);
      const ended = Promise.all([reports.run(running.signal), reports.sweep(running.signal)]);
      const stop = () => Promise.all([running.abort(), ended]);
      cleanups.push(stop);
      return { reports, stop };
    });
    await reader.reports.synced;
    expect(reader.reports.read('news')).toEqual(['dead']);
    writer.reports.publish('news', 'alive');
    await eventually(() => expect(reader.reports.read('news')).toEqual(['alive']));
    await writer.stop();
    await eventually(async () => expect((await plane.admin.list(leases)).map(({ spec }) => spec.holderIdentity)).toEqual(['reader']));
    await eventually(() => expect(reader.reports.read('news')).toEqual([]));
  });

  test('a listener that Envoy cannot open shows on the Gateway until it is moved', async () => {
    const edge = await site();
    const squatter = net.createServer().listen(edge.port, '127.0.0.1');
    cleanups.push(() => squatter.close());
    await once(squatter, 'listening');
    await edge.proxy();
    await eventually(async () => expect((await edge.gatewayConditions()).Programmed).toMatch(/^False Invalid: A proxy rejected.*already in use/));
    await edge.apply(gateway('edge', [{ name: 'http', port: await freePort(), protocol: 'HTTP' }]));
    await eventually(async () => expect((await edge.gatewayConditions()).Programmed).toMatch(/^True/));
  });
});

describe.each(API_TYPES)('one bad object affects only itself, over %s', (apiType) => {
  afterEach(cleanUp);
  const regexRule = (value: string) => ({ ...rule('/', 'b'), matches: [{ path: { type: 'RegularExpression', value } }] });

  test('a route that sets Host, and one that only Envoy rejects', async () => {
    const edge = await site();
    await edge.apply(route('steady', [rule('/steady', 'a')]));
    await (await edge.proxy(apiType)).ready();
    await edge.reaches('/steady', 'a');
    const load = traffic(edge.port, ['/steady']);

    const setsHost = { type: 'RequestHeaderModifier', requestHeaderModifier: { set: [{ name: 'Host', value: 'example.com' }] } };
    await edge.apply(route('host', [rule('/host', 'b', { filters: [setsHost] })]));
    await edge.apply(route('regex', [regexRule(HUGE_REGEX)]));
    await edge.apply(route('good', [rule('/good', 'b')]));
    await edge.reaches('/good', 'b');
    await eventually(async () => {
      expect((await edge.routeConditions('host')).Accepted).toMatch(/^False UnsupportedValue: .*cannot change Host/);
      expect((await edge.routeConditions('regex')).Accepted).toMatch(/^False UnsupportedValue: The proxy rejected this route: .*program size/);
      expect((await edge.routeConditions('good')).Accepted).toMatch(/^True/);
    });

    await edge.apply(route('host', [rule('/host', 'b')]));
    await edge.apply(route('regex', [regexRule('/r[0-9]+')]));
    await Promise.all([edge.reaches('/host', 'b'), edge.reaches('/r12', 'b')]);
    await eventually(async () => expect((await edge.routeConditions('regex')).Accepted).toMatch(/^True/));
    expect(await load.end()).toEqual(['/steady 200 a']);
    await eventually(async () => expect(await follower.metric('xds_rejected_objects')).toBe(0));
  });

  test('two rejected routes among twenty are found, and a later replica knows of them', async () => {
    const edge = await site();
    const names = Array.from({ length: 20 }, (_, index) => `r${index}`);
    const bad = ['r3', 'r16'];
    await Promise.all(names.map((name) => edge.apply(route(name, [bad.includes(name) ? regexRule(HUGE_REGEX) : rule(`/${name}`, 'a')]))));
    await eventually(async () => expect((await edge.status('gateways', 'edge')).listeners[0].attachedRoutes).toBe(20));
    const first = await edge.proxy(apiType);
    await eventually(async () => {
      const accepted = await Promise.all(names.map(async (name) => (await edge.routeConditions(name)).Accepted));
      expect(names.filter((_, index) => !accepted[index].startsWith('True'))).toEqual(bad);
      expect((await edge.gatewayConditions()).Programmed).toMatch(/^True/);
    });
    await edge.reaches('/r19', 'a');
    await first.process.stop();

    const later = await anotherReplica().start();
    await (await edge.proxy(apiType, later.port)).ready();
    expect((await send(edge.port, '/r19')).status).toBe(200);
    expect(await later.metric('xds_ads_rejections_total')).toBe(0);
    await Promise.all(bad.map((name) => plane.admin.delete(`${GATEWAY_API}/namespaces/${edge.namespace}/httproutes/${name}`)));
  });

  test('a Secret with the wrong key, and one that only Envoy rejects', async () => {
    const names = ['good', 'mismatched', 'nameless'];
    const edge = await site((port) => names.map((name) => httpsListener(name, port, name, `${name}.test`)));
    const good = selfSigned();
    await edge.apply(tlsSecret('good', good));
    await edge.apply(tlsSecret('mismatched', { ...good, key: selfSigned().key }));
    await edge.apply(tlsSecret('nameless', selfSigned('/O=nobody')));
    await edge.apply(route('web', [rule('/', 'a')]));
    const envoy = await edge.proxy(apiType);
    const over = (name: string) => ({ servername: `${name}.test`, headers: { host: `${name}.test` } });
    await edge.reaches('/', 'a', over('good'));
    await eventually(async () => {
      expect((await edge.listenerConditions('mismatched')).ResolvedRefs).toMatch(/^False InvalidCertificateRef: .*does not belong/);
      expect((await edge.listenerConditions('nameless')).ResolvedRefs).toMatch(/^False InvalidCertificateRef: .*rejected by the proxy/);
      expect((await edge.listenerConditions('good')).Programmed).toMatch(/^True/);
    });
    expect(await envoy.names('secrets')).not.toContain(`${edge.namespace}/mismatched`);

    await Promise.all(names.map((name) => edge.apply(tlsSecret(name, good))));
    await Promise.all(names.map((name) => edge.reaches('/', 'a', over(name))));
    expect((await send(edge.port, '/', { ...over('good'), headers: { host: 'nameless.test' } })).status).toBe(421);
    expect((await send(edge.port, '/', { ...over('good'), headers: { host: 'unknown.test' } })).status).toBe(404);
  });
});

describe.each(API_TYPES)('no request is dropped, over %s', (apiType) => {
  afterEach(cleanUp);

  test('by 100 backend switches and 20 rule reorders', async () => {
    const edge = await site();
    await edge.apply(route('web', [rule('/', 'a')]));
    const envoy = await (await edge.proxy(apiType)).ready();
    await edge.reaches('/', 'a');
    let load = traffic(edge.port, ['/']);
    for (let count = 1; count <= 100; count++) {
      const backend = 'ab'[count % 2];
      await edge.apply(route('web', [rule('/', backend)]));
      // Half of the switches come before the last one has reached the proxy.
      if (count <= 50 || count === 100) {
        await edge.reaches('/', backend);
      }
    }
    expect(await load.end()).toEqual(['/ 200 a', '/ 200 b']);
    await eventually(async () => expect(await envoy.names('clusters')).toEqual([`${edge.namespace}/a/80`]));

    const rules = [rule('/a', 'a'), rule('/b', 'b')];
    await edge.apply(route('web', rules));
    await edge.reaches('/b', 'b');
    const clusterResponses = await follower.metric('xds_ads_responses_total', 'cluster');
    load = traffic(edge.port, ['/a', '/b']);
    for (let count = 1; count <= 20; count++) {
      await edge.apply(route('web', [...rules.reverse(), rule(`/${count}`, 'a')]));
      await edge.reaches(`/${count}`, 'a');
    }
    expect(await load.end()).toEqual(['/a 200 a', '/b 200 b']);
    expect(await follower.metric('xds_ads_responses_total', 'cluster')).toBe(clusterResponses);
  });

  test('by endpoints that are replaced, nor by one that refuses connections', async () => {
    const edge = await site();
    await edge.apply(route('web', [rule('/', 'a')]));
    await (await edge.proxy(apiType)).ready();
    await edge.reaches('/', 'a');
    const load = traffic(edge.port, ['/']);
    const { port } = edge.pods.a;
    const dead = await backends.start('dead', port);
    dead.server.close();
    for (const name of ['a1', 'a2', 'a3']) {
      await edge.apply(slice('a', [(await backends.start(name, port)).address, dead.address], port));
      await eventually(() => load.count(`/ 200 ${name}`) > 50);
    }
    expect((await load.end()).filter((outcome) => !outcome.startsWith('/ 200 a'))).toEqual([]);
  });

  test('by a replica that restarts and is slow to list endpoints', async () => {
    const [warm, cold] = [await site(), await site()];
    await Promise.all([warm, cold].map((edge) => edge.apply(route('web', [rule('/', 'a')]))));
    const first = await anotherReplica().start(await freePort());
    await (await warm.proxy(apiType, first.port)).ready();
    const load = traffic(warm.port, ['/']);
    await first.stop();

    const second = anotherReplica();
    const list = second.client.list.bind(second.client);
    let release;
    const released = new Promise((resolve) => release = resolve);
    jest.spyOn(second.client, 'list').mockImplementation(async (type, options) => {
      await (type.kind === 'EndpointSlice' && released);
      return list(type, options);
    });
    const started = second.start(first.port);
    const envoy = await cold.proxy(apiType, first.port);
    await eventually(async () => await envoy.isReady() === false);
    const before = load.count('/ 200 a');
    await eventually(() => load.count('/ 200 a') > before + 500);
    expect(await second.metric('xds_ads_responses_total')).toBe(0);
    expect(await envoy.isReady()).toBe(false);

    release();
    await started;
    await envoy.ready();
    expect((await send(cold.port, '/')).status).toBe(200);
    await eventually(async () => await second.metric('xds_ads_streams') === 2);
    expect(await load.end()).toEqual(['/ 200 a']);
  });

  test('by a backend switch that the proxy learns of only when it reconnects', async () => {
    const edge = await site();
    await edge.apply(route('web', [rule('/', 'a')]));
    const first = await anotherReplica().start(await freePort());
    const envoy = await (await edge.proxy(apiType, first.port)).ready();
    const load = traffic(edge.port, ['/']);
    await eventually(() => load.count('/ 200 a') > 0);
    const second = anotherReplica();
    await second.start();
    await first.stop();
    await edge.apply(route('web', [rule('/', 'b')]));
    await eventually(() => second.controller.configs.get(edge.uid)!.upstreams.has(`${edge.namespace}/b/80`));
    await second.listen(first.port);
    await eventually(async () => expect(await envoy.names('clusters')).toEqual([`${edge.namespace}/b/80`]));
    await eventually(() => load.count('/ 200 b') > 0);
    expect(await load.end()).toEqual(['/ 200 a', '/ 200 b']);
  });
});

/** What the conformance suite leaves untried. */
describe('requests', () => {
  let edge: Site;
  const echo = async (path: string, options = {}) => JSON.parse((await send(edge.port, path, options)).body);
  const prefix = (replacePrefixMatch: string) => ({ path: { type: 'ReplacePrefixMatch', replacePrefixMatch } });
  const rewrite = (urlRewrite: object) => ({ filters: [{ type: 'URLRewrite', urlRewrite }] });
  const redirect = (requestRedirect: object) => ({ backendRefs: [], filters: [{ type: 'RequestRedirect', requestRedirect }] });
  const headers = (requestHeaderModifier: object) => [{ type: 'RequestHeaderModifier', requestHeaderModifier }];

  beforeAll(async () => {
    edge = await site();
    await edge.apply(service('empty'));
    await edge.apply(route('web', [
      rule('/strip/', 'a', rewrite(prefix('/'))),
      rule('/swap', 'a', rewrite(prefix('/new/'))),
      rule('/full', 'a', rewrite({ path: { type: 'ReplaceFullPath', replaceFullPath: '/x\\1y' } })),
      rule('/secure', 'a', redirect({ scheme: 'https' })),
      rule('/moved', 'a', redirect({ ...prefix(''), statusCode: 308 })),
      rule('/percent', 'a', { filters: headers({ set: [{ name: 'x-text', value: '100% %REQ(host)%' }] }) }),
      rule('/layers', 'a', {
        filters: headers({ set: [{ name: 'one', value: 'rule' }, { name: 'two', value: 'rule' }, { name: 'three', value: 'rule' }] }),
        backendRefs: [{
          name: 'a', port: 80, filters: headers({ set: [{ name: 'one', value: 'own' }], add: [{ name: 'two', value: 'own' }], remove: ['three'] }),
        }],
      }),
      rule('/half', 'a', { backendRefs: ['a', 'a', 'missing', 'absent'].map((name) => ({ name, port: 80 })) }),
      rule('/empty', 'empty'),
      rule('/guarded', 'a', { filters: [{ type: 'ExtensionRef', extensionRef: { group: 'example.com', kind: 'Login', name: 'staff' } }] }),
      rule('/slow', 'a', { timeouts: { request: '10m', backendRequest: '50ms' } }),
      rule('/mirrored', 'a', { filters: [{ type: 'RequestMirror', requestMirror: { backendRef: { name: 'b', port: 80 } } }] }),
      rule('/cors', 'a', {
        matches: [{ path: { value: '/cors' }, method: 'PUT' }],
        filters: [{ type: 'CORS', cors: { allowOrigins: ['https://*.example.com:443'], allowMethods: ['PUT'] } }],
      }),
      rule('/', 'b'),
    ]));
    await edge.apply(route('root', [rule('/', 'a', rewrite(prefix('/app')))], { hostnames: ['root.test'] }));
    await edge.apply(route('exact', [rule('/own', 'a')], { hostnames: ['www.shop.test'] }));
    await edge.apply(route('wild', [rule('/wild', 'a'), rule('/own/deeper', 'b')], { hostnames: ['*.shop.test'] }));
    await edge.proxy();
    await edge.reaches('/wild', 'a', { headers: { host: 'www.shop.test' } });
  });
  afterAll(cleanUp);

  test.each([
    ['/strip', '/'], ['/strip/', '/'], ['/strip/x?q=1', '/x?q=1'], ['/strip?q=1', '/?q=1'], ['/stripe', '/stripe'],
    ['/swap', '/new'], ['/swap/', '/new/'], ['/swap/x', '/new/x'], ['/full/z?q=1', '/x\\1y?q=1'],
  ])('%s is forwarded as %s', async (path, expected) => {
    expect((await echo(path)).url).toBe(expected);
  });

  test('a rewrite of the root prefix keeps the slash', async () => {
    expect((await echo('/x', { headers: { host: 'root.test' } })).url).toBe('/app/x');
  });

  test("redirects name the listener's port, and never carry it to another scheme", async () => {
    const location = async (path: string) => (await send(edge.port, path, { headers: { host: `example.com:${edge.port}` } })).headers.location!;
    expect(new URL(await location('/secure?q=1')).href).toBe('https://example.com/secure?q=1');
    expect(await location('/moved/x')).toBe(`http://example.com:${edge.port}/x`);
    expect(await location('/moved')).toBe(`http://example.com:${edge.port}/`);
  });

  test("a header's value is text, and a backend's edits follow the rule's", async () => {
    expect((await echo('/percent')).headers['x-text']).toBe('100% %REQ(host)%');
    const { one, two, three } = (await echo('/layers')).headers;
    expect([one, two, three]).toEqual(['own', 'rule, own', undefined]);
  });

  test("an invalid backend's share gets 500, and no endpoints give 503", async () => {
    const answers = await Promise.all(Array.from({ length: 40 }, () => send(edge.port, '/half')));
    expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200, 500]));
    expect((await send(edge.port, '/empty')).status).toBe(503);
  });

  test.each(['/guarded', '//guarded', '/open/../guarded', '/%67uarded'])('%s does not get past a filter that is not supported', async (path) => {
    expect((await send(edge.port, path)).status).toBe(500);
  });

  test('the shorter timeout decides', async () => {
    expect((await send(edge.port, '/slow/hang')).status).toBe(504);
  });

  test('a mirror gets the same host', async () => {
    await send(edge.port, '/mirrored', { headers: { host: 'example.com' } });
    await eventually(() => expect(edge.pods.b.seen.find(({ url }) => url === '/mirrored')?.headers.host).toBe('example.com'));
  });

  test('a preflight is answered for a rule that matches another method', async () => {
    const ask = (origin: string) => send(edge.port, '/cors', { method: 'OPTIONS', headers: { origin, 'access-control-request-method': 'PUT' } });
    expect((await ask('https://a.b.example.com')).headers).toMatchObject({ 'access-control-allow-origin': 'https://a.b.example.com' });
    const refused = await ask('https://example.com.test');
    expect(Object.keys(refused.headers).filter((name) => /^(access-control-allow-origin|x-backend)/.test(name))).toEqual([]);
  });

  test.each(['few', 'many'])('a host falls back to the routes of its wildcards, with %s hosts', async (hosts) => {
    if (hosts === 'many') {
      const many = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
      const wide = (first: number) => ({ ...rule('/', 'a'), matches: many(60, (index) => ({ path: { value: `/p${first + index}` } })) });
      const hostnames = (group: number) => many(16, (index) => `h${group}-${index}.test`);
      await Promise.all(many(6, (group) => edge.apply(route(`hosts${group}`, [rule('/h', 'a')], { hostnames: hostnames(group) }))));
      await edge.apply(route('wide', [wide(0), wide(60)]));
      await edge.reaches('/p119', 'a', { headers: { host: 'h5-15.test' } });
      expect(follower.controller.configs.get(edge.uid)!.frontend().route.get(`http-${edge.port}`)!.bytes.length).toBeLessThan(100_000);
    }
    const reached = (host: string, path: string) => echo(path, { headers: { host } }).then(({ name }) => name);
    expect(await reached('www.shop.test', '/own/deeper')).toBe('a');
    expect(await reached('WWW.shop.test:1234', '/own/deeper')).toBe('a');
    expect(await reached('www.shop.test', '/wild')).toBe('a');
    expect(await reached('a.b.shop.test:80', '/wild')).toBe('a');
    expect(await reached('a.shop.test', '/own')).toBe('b');
    expect(await reached('shop.test', '/wild')).toBe('b');
    expect(await reached('www.shop.test.org', '/own')).toBe('b');
  });
});
