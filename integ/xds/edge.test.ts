/** What a proxy does with the internet's clients, and what it tells its operators. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as http from 'node:http';
import * as http2 from 'node:http2';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { Envoy, send, sendRaw } from './envoy';
import { Site, anotherReplica, backends, cleanUp, cleanups, site } from './sites';
import { parameters, route, rule, service, slice } from '../../test/runtime/xds/translation/objects';
import { eventually } from '../bed/eventually';

const REMOVES_USER = { filters: [{ type: 'RequestHeaderModifier', requestHeaderModifier: { remove: ['X-User-Id'] } }] };
const REDIRECTS = { backendRefs: [], filters: [{ type: 'RequestRedirect', requestRedirect: { path: { type: 'ReplaceFullPath', replaceFullPath: '/new' } } }] };

let edge: Site;
let envoy: Envoy;

async function start(settings: (port: number) => object = () => ({})) {
  edge = await site();
  await edge.apply(parameters('settings', settings(edge.port)));
  await edge.apply(route('web', [rule('/', 'a', REMOVES_USER), rule('/closed', 'b'), rule('/old', 'a', REDIRECTS)]));
  await eventually(() => edge.routeConditions('web'));
  envoy = await edge.proxy();
  await edge.reaches('/', 'a');
}

async function serve(name: string, server) {
  const { address, port } = await backends.listen(server);
  await Promise.all([edge.apply(service(name)), edge.apply(slice(name, [address], port))]);
}

const echo = async (url: string, options = {}) => JSON.parse((await send(edge.port, url, options)).body);
const statusAt = async (url: string, options = {}) => (await send(edge.port, url, options)).status;
const logLine = (part: string) => eventually(() => envoy.process.log().split('\n').find((line) => line.includes(part)) ?? false) as Promise<string>;

describe('by default', () => {
  beforeAll(() => start());
  afterAll(cleanUp);

  test.each([
    '/open/..%2Fclosed', '/open/%2e%2e%2fclosed', '/open%2F..%2Fclosed', '/open%2f../closed', '/open/..%5Cclosed', '/a%2F..',
  ])('%s is refused', async (url) => {
    expect(await statusAt(url)).toBe(403);
  });

  test('a dot segment with a parameter is resolved before a rule is chosen', async () => {
    expect(await echo('/open/..;/closed')).toMatchObject({ name: 'b', url: '/closed' });
  });

  test.each(['/bucket/a%2Fb', '/a%2F..b', '/a;b=c', '/a?next=..%2Fb', '/v1..2%2Fx'])('%s is forwarded as it is', async (url) => {
    expect((await echo(url)).url).toBe(url);
  });

  test('a header that a rule removes is removed in every spelling, and other underscores stay', async () => {
    const { headers } = await echo('/', { headers: { 'X_User_Id': '1', 'x-user_id': '1', 'X-User-Id': '1', 'api_key': '1' } });
    expect(Object.keys(headers).filter((name) => /user|key/.test(name))).toEqual(['api_key']);
  });

  test("an offer to upgrade to TLS is ignored, and so is a host's last dot", async () => {
    await edge.apply(route('shop', [rule('/', 'b')], { hostnames: ['shop.example.com'] }));
    await edge.reaches('/', 'b', { headers: { host: 'shop.example.com.' } });
    expect(await sendRaw(edge.port, 'GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: TLS/1.2\r\n\r\n')).toMatch(/^HTTP\/1.1 200/);
  });

  test('each request is logged as JSON, without its query or its credentials', async () => {
    await send(edge.port, '/logged?token=hidden', { headers: { 'authorization': 'hidden', 'cookie': 'a=hidden', 'user-agent': 'a"b\\' } });
    expect(JSON.parse(await logLine('/logged'))).toMatchObject({
      path: '/logged', status: 200, client_address: '127.0.0.1', user_agent: 'a"b\\', route: `HTTPRoute/${edge.namespace}/web/0`,
    });
    expect(envoy.process.log()).not.toContain('hidden');
  });

  test('20 paused downloads on one connection hold a few MiB', async () => {
    let [started, sent] = [0, 0];
    await serve('files', http.createServer((_, response) => {
      started++;
      Readable.from(Array(512).fill(Buffer.alloc(64 * 1024))).on('data', ({ length }) => sent += length).pipe(response);
    }));
    await edge.apply(route('files', [rule('/files', 'files'), rule('/files/ready', 'b')]));
    await edge.reaches('/files/ready', 'b');
    const allocated = async () => Number(JSON.parse(await envoy.admin('/memory')).allocated);
    const before = await allocated();
    const session = http2.connect(`http://127.0.0.1:${edge.port}`);
    cleanups.push(() => session.destroy());
    await Promise.all(Array.from({ length: 20 }, () => once(session.request({ ':path': '/files' }).on('error', () => undefined), 'response')));
    let last = -1;
    await eventually(() => [last, last = sent][0] === sent);
    expect(started).toBe(20);
    expect(await allocated() - before).toBeLessThan(10 * 2 ** 20);
  });

  test('a pod that fails every request is ejected, but the last pods never are', async () => {
    const good = await backends.start('good');
    const failing = () => backends.listen(http.createServer((_, response) => response.writeHead(500).end()), good.port);
    const addresses = [good, await backends.start('also', good.port), await failing()].map(({ address }) => address);
    await Promise.all([edge.apply(service('three')), edge.apply(slice('three', addresses, good.port))]);
    await Promise.all([edge.apply(service('one')), edge.apply(slice('one', [(await failing()).address], good.port))]);
    await edge.apply(route('flaky', [rule('/three', 'three'), rule('/one', 'one')]));
    await edge.reaches('/three', 'good');
    const count = async (url: string) => {
      const statuses: number[] = [];
      while (statuses.length < 60) {
        statuses.push(await statusAt(url));
      }
      return statuses.filter((status) => status === 500).length;
    };
    expect(await count('/three')).toBeLessThanOrEqual(6);
    expect(await count('/one')).toBe(60);
  });
});

test('in an IPv6 cluster, clients of both families reach a backend that has an IPv6 address', async () => {
  execFileSync('ip', ['address', 'add', '2001:db8::5/128', 'dev', 'lo', 'nodad']);
  const { address, port } = await backends.listen(http.createServer((_, response) => response.end('six')), 0, '2001:db8::5');
  edge = await site();
  await Promise.all([service('six'), { ...slice('six', [address], port), addressType: 'IPv6' }, route('web', [rule('/', 'six')])].map(edge.apply));
  await edge.proxy(undefined, (await anotherReplica(true).start()).port);
  await edge.answers('/', 200, { host: '::1' });
  expect((await send(edge.port, '/')).body).toBe('six');
  await cleanUp();
});

describe('with parameters', () => {
  afterEach(cleanUp);

  test('odd requests are taken as they say', async () => {
    await start(() => ({ http: { escapedSlashes: 'Redirect', underscoreHeaders: 'Drop', mergeSlashes: false, acceptHttp10: true } }));
    expect((await send(edge.port, '/closed%2Fx')).headers.location).toBe('/closed/x');
    expect((await echo('/', { headers: { api_key: '1' } })).headers.api_key).toBeUndefined();
    expect((await echo('/img/https://x.test/a.png')).url).toBe('/img/https://x.test/a.png');
    expect(await sendRaw(edge.port, 'GET / HTTP/1.0\r\n\r\n')).toMatch(/^HTTP\/1.0 200/);
    await edge.apply(parameters('settings', { http: { escapedSlashes: 'Reject', underscoreHeaders: 'Reject' } }));
    await edge.answers('/closed%2Fx', 400);
    expect(await statusAt('/', { headers: { api_key: '1' } })).toBe(400);
  });

  test("a log format's text stays text", async () => {
    await start(() => ({ accessLog: { format: '100% %REQ(authorization)% {{method}} {path} {request:x-tenant} {response:x-backend}' } }));
    await send(edge.port, '/logged', { headers: { 'authorization': 'hidden', 'x-tenant': 'one' } });
    expect(await logLine('/logged')).toBe('100% %REQ(authorization)% {GET} /logged one a');
    await edge.apply(parameters('settings', { accessLog: { format: { note: '"%ENVIRONMENT(PATH)%\\', at: 'path {path}' } } }));
    await eventually(async () => await statusAt('/again') === 200 && envoy.process.log().includes('path /again'));
    expect(JSON.parse(await logLine('path /again'))).toEqual({ note: '"%ENVIRONMENT(PATH)%\\', at: 'path /again' });
  });

  test('spans reach a collector without the query, the backend joins the trace, and each rule has metrics', async () => {
    const exports: string[] = [];
    await start();
    await serve('otel', http2.createServer(async (request, response) => {
      exports.push(`${request.url} ${(await buffer(request)).toString('latin1')}`);
      response.addTrailers({ 'grpc-status': '0' });
      response.writeHead(200, { 'content-type': 'application/grpc' }).end(Buffer.alloc(5));
    }));
    const tracing = { collector: { namespace: edge.namespace, name: 'otel', port: 80 }, serviceName: 'shop-edge' };
    await edge.apply(parameters('settings', { tracing, metrics: { byRoute: true } }));
    await eventually(async () => {
      const traceId = (await echo('/traced?token=hidden')).headers.traceparent.split('-')[1];
      await eventually(() => exports.join().includes(Buffer.from(traceId, 'hex').toString('latin1')));
    });
    expect(exports[0]).toMatch(/^\/opentelemetry.proto.collector.trace.v1.TraceService\/Export .*shop-edge/s);
    expect(exports.join()).not.toContain('hidden');
    await edge.reaches('/closed', 'b');
    expect(await envoy.admin('/stats/prometheus')).toMatch(new RegExp(`upstream_rq_total\\{.*envoy_route="HTTPRoute/${edge.namespace}/web/1".*\\} 1\n`));
  });

  test('behind a load balancer that ends TLS, backends and redirects know that the client spoke HTTPS', async () => {
    const annotations = { 'service.beta.kubernetes.io/aws-load-balancer-type': 'nlb' };
    await start((port) => ({ service: { annotations, certificateArns: ['arn:aws:acm:us-east-1:111122223333:certificate/1'], tlsPorts: [port] } }));
    expect((await echo('/', { headers: { 'x-forwarded-proto': 'http' } })).headers['x-forwarded-proto']).toBe('https');
    expect((await send(edge.port, '/old', { headers: { host: 'a.test' } })).headers.location).toBe(`https://a.test:${edge.port}/new`);
  });

  test("behind a trusted hop, they go by that hop's word, and otherwise by nobody's", async () => {
    await start();
    const forwarded = { headers: { 'host': 'a.test', 'x-forwarded-proto': 'https', 'x-forwarded-for': '203.0.113.7' } };
    expect((await echo('/', forwarded)).headers['x-forwarded-proto']).toBe('http');
    await edge.apply(parameters('settings', { clientAddress: { trustedHops: 1 } }));
    await eventually(async () => expect((await send(edge.port, '/old', forwarded)).headers.location).toBe('https://a.test/new'));
    expect((await echo('/', forwarded)).headers['x-forwarded-proto']).toBe('https');
  });
});
