import { once, setMaxListeners } from 'node:events';
import { fromBinary } from '@bufbuild/protobuf';
import { status } from '@grpc/grpc-js';
import pino from 'pino';
import { Registry } from 'prom-client';
import { Client, Response } from './client';
import { serveAds } from './server';
import { summary } from '../../../../src/runtime/xds/ads/blame';
import { PROBE_MARK } from '../../../../src/runtime/xds/ads/resource';
import { AdsService } from '../../../../src/runtime/xds/ads/service';
import { selfSigned } from '../translation/key-pairs';
import { gateway, httpsListener, route, rule, service, slice, tlsSecret } from '../translation/objects';
import { SCHEMAS, World } from '../translation/world';

const [A, B, TABLE] = ['default/a/80', 'default/b/80', 'http-80'];
const NEVER = 3_600_000;

let world: World;
let registry: Registry;
let port: number;
let running: AbortController;
let clients: Client[];

function objects() {
  return [gateway(), service('a'), service('b'), slice('a', ['10.0.0.1']), slice('b', ['10.0.1.1']), route('web', [rule('/', 'a')])];
}

/** Unless a test shortens them, no time limit can be what moves a stream on. */
async function serve(timing = {}) {
  registry = new Registry();
  const options = { configs: world.configs, registry, log: pino({ level: 'silent' }) };
  port = await serveAds(new AdsService({ ...options, timing: { ackTimeoutMs: NEVER, resumeTimeoutMs: NEVER, ...timing } }), running.signal);
}

beforeEach(async () => {
  [world, running, clients] = [new World(), new AbortController(), []];
  setMaxListeners(0, running.signal);
  world.put(...objects());
  await serve();
});

afterEach(() => {
  clients.forEach((client) => client.close());
  running.abort();
});

const brief = ({ type, names, removed }: Response) => [type, ...names, ...removed.map((name) => `-${name}`)].join(' ');
const hosts = ({ bodies }: Response) => bodies.map((body) => fromBinary(SCHEMAS.endpoint, body).endpoints[0]?.lbEndpoints.length ?? 0);
const has = ({ bodies }: Response, text: string) => Buffer.from(bodies[0]).includes(text);

async function metric(name: string) {
  return (await registry.getSingleMetric(name)!.get()).values.reduce((sum, { value }) => sum + value, 0);
}

function open(delta: boolean, name?: string) {
  clients.push(new Client(port, delta, name));
  return clients.at(-1)!;
}

/** Starts as Envoy does. */
async function started(delta: boolean) {
  const client = open(delta);
  const clusters = await client.want('cluster').next();
  await client.want('endpoint', clusters.names).take();
  await client.answer(clusters).want('listener').take();
  await client.want('route', [TABLE]).take();
  expect(await client.drain()).toEqual([]);
  return client;
}

describe.each([['state of the world', false], ['delta', true]])('%s', (_name, delta) => {
  const subscribed = (names: string[]) => [...names, 'marker-1'];

  test('nothing is sent before the first translation, and then all of it', async () => {
    world = new World().stage(...objects());
    await serve();
    const client = open(delta).want('cluster');
    await new Promise((resolve) => client.call.write({ typeUrl: 'type.googleapis.com/unknown' }, resolve));
    expect(await metric('xds_ads_streams')).toBe(0);
    world.settle();
    expect(brief(await client.next())).toBe(`cluster ${A}`);
  });

  test('the first request of each type is answered, even with nothing', async () => {
    world.put(gateway('bare', [{ name: 'sctp', port: 22, protocol: 'SCTP' }]));
    const client = open(delta, 'bare');
    for (const type of ['cluster', 'endpoint', 'listener', 'route', 'secret'] as const) {
      expect(brief(await client.want(type).take())).toBe(type);
    }
  });

  test("a stream gets nothing of another Gateway's, even by name", async () => {
    world.put(gateway('other', [httpsListener('tls', 443, 'cert')]), tlsSecret('cert', selfSigned()));
    expect((await open(delta, 'other').want('secret', ['default/cert']).next()).names).toEqual(['default/cert']);
    expect((await open(delta).want('secret', ['default/cert']).next()).names).toEqual([]);
    expect(hosts(await open(delta, 'other').want('endpoint', [A]).next())).toEqual(delta ? [] : [0]);
  });

  test('versions are the same on a replica with another history', async () => {
    const versions = async () => Promise.all((['cluster', 'endpoint', 'listener', 'route'] as const)
      .map(async (type) => (await open(delta).want(type).next()).versions.sort()));
    world.put(route('more', [rule('/more', 'b')]));
    const first = await versions();
    world = new World();
    world.put(route('more', [rule('/old', 'a')]), route('more', [rule('/more', 'b')]), ...objects().reverse());
    await serve();
    expect(await versions()).toEqual(first);
  });

  test('a change of endpoints sends those alone, and a change that alters nothing sends nothing', async () => {
    world.put(route('more', [rule('/more', 'b')]));
    const client = await started(delta);
    world.put(slice('b', ['10.0.1.1', '10.0.1.2']));
    expect((await client.drain()).map((response) => [brief(response), hosts(response)])).toEqual([[`endpoint ${B}`, [2]]]);
    world.put(slice('b', ['10.0.1.2', '10.0.1.1']), route('web', [rule('/', 'a')]), gateway());
    expect(await client.drain()).toEqual([]);
  });

  test('a backend switch makes before it breaks', async () => {
    const client = await started(delta);
    world.put(route('web', [rule('/', 'b')]));
    const [clusters, ...early] = await client.drain();
    expect([brief(clusters), early]).toEqual([delta ? `cluster ${B}` : `cluster ${A} ${B}`, []]);
    // Endpoints must not wait for the clusters' ACK, and routes must.
    expect((await client.want('endpoint', [A, B, 'marker-1', 'marker-2']).drain()).map(brief)).toEqual([`endpoint ${B}`]);
    const [routes, ...more] = await client.answer(clusters).drain();
    expect([brief(routes), has(routes, B), more]).toEqual([`route ${TABLE}`, true, []]);
    expect(brief(await client.answer(routes).next())).toBe(delta ? `cluster -${A}` : `cluster ${B}`);
  });

  test('routes wait for the endpoints of a cluster that was ACKed before they were asked for', async () => {
    const client = await started(delta);
    world.put(route('web', [rule('/', 'b')]));
    await client.take();
    expect(await client.drain()).toEqual([]);
    expect((await client.want('endpoint', [A, B]).drain()).map(brief)).toEqual([`endpoint ${B}`, `route ${TABLE}`]);
  });

  test('a cluster that leaves while its routes are on their way still gets its endpoints', async () => {
    const client = await started(delta);
    world.put(route('web', [rule('/', 'b')]));
    const clusters = await client.next();
    world.put(route('web', [rule('/', 'a')]));
    expect(hosts(await client.want('endpoint', subscribed([A, B])).take())).toEqual([1]);
    expect(has(await client.answer(clusters).take(), B)).toBe(true);
    expect(has(await client.take(), A)).toBe(true);
    expect(brief(await client.next())).toBe(delta ? `cluster -${B}` : `cluster ${A}`);
  });

  test('a secret that the client still names is replaced before a listener that uses it comes back', async () => {
    world.put(gateway('edge', [httpsListener('tls', 443, 'cert')]), tlsSecret('cert', selfSigned()));
    const client = open(delta);
    await client.want('listener').take();
    await client.answer(await client.want('secret', ['default/cert']).next(), 'no good').take();
    expect(await client.drain()).toEqual([]);
    expect(world.rejections).toMatchObject([{ key: 'Secret/default/cert', message: 'no good' }]);

    world.put(tlsSecret('cert', selfSigned()));
    const responses = await client.drain();
    expect(responses.map(brief)).toEqual(['secret default/cert']);
    expect(brief(await client.answer(responses[0]).next())).toBe('listener https-443');
  });

  test('changes that come while a response is unanswered are merged into one', async () => {
    const client = await started(delta);
    ['/one', '/two', '/three'].forEach((path) => world.put(route('web', [rule(path, 'a')])));
    const first = await client.drain();
    const second = await client.answer(first[0]).drain();
    expect([first.map((each) => has(each, '/one')), second.map((each) => has(each, '/three'))]).toEqual([[true], [true]]);
  });

  test('a client that does not answer holds the next step up only for a time', async () => {
    await serve({ ackTimeoutMs: 30 });
    const client = open(delta).want('cluster').want('route', [TABLE]);
    expect([brief(await client.next()), brief(await client.next())]).toEqual([`cluster ${A}`, `route ${TABLE}`]);
  });

  test('silence is not taken for acceptance, and a late NACK is blamed on the right route', async () => {
    await serve({ ackTimeoutMs: 30 });
    const client = await started(delta);
    const { generation } = world.config().acknowledgement!;
    world.put(gateway(), route('bad', [rule('/bad', 'a')]));
    const routes = await client.next();
    // Timers fire in order, so the server's has by then.
    await new Promise((resolve) => setTimeout(resolve, 60));
    expect(world.config().acknowledgement!.generation).toBe(generation);
    await client.answer(routes, 'no good').drain();
    await client.drain();
    expect(world.rejections).toMatchObject([{ message: 'no good', key: 'HTTPRoute/default/bad' }]);
  });

  test('a NACK is counted once and gets no answer, and the next change gets one', async () => {
    const client = await started(delta);
    const listeners = (...ports: number[]) => gateway('edge', ports.map((each) => ({ name: `p${each}`, port: each, protocol: 'HTTP' })));
    world.put(listeners(80, 81));
    const rejected = await client.next();
    expect(await client.answer(rejected, 'cannot bind').answer(rejected, 'cannot bind').drain()).toEqual([]);
    expect(await metric('xds_ads_rejections_total')).toBe(1);
    expect(world.config().acknowledgement?.error).toBe('cannot bind');

    world.put(listeners(80, 81, 82));
    const responses = await client.drain();
    expect(responses.map(({ names }) => names.sort())).toEqual([[...delta ? [] : ['http-80'], 'http-81', 'http-82']]);
    await client.answer(responses[0]).want('route', [TABLE, 'http-81', 'http-82']).take();
    await client.take();
    await client.drain();
    expect(world.config().acknowledgement).toMatchObject({ error: undefined, served: ['p80', 'p81', 'p82'] });
  });

  test('a NACK of routes is blamed on the one that is new, and clusters stay while the proxy keeps routes to them', async () => {
    const client = await started(delta);
    world.put(route('bad', [rule('/bad', 'a')]));
    expect(await client.answer(await client.next(), 'no good').drain()).toEqual([]);
    expect(await client.drain()).toEqual([]);
    expect(world.rejections).toMatchObject([{ key: 'HTTPRoute/default/bad', message: 'no good' }]);

    // A removal has no suspect, so the table stays refused.
    world.remove(route('web', []));
    await client.answer(await client.next(), 'still no good').drain();
    expect(await client.drain()).toEqual([]);
    expect(world.config().acknowledgement?.error).toBe('still no good');
  });

  test('among several new routes the bad ones are found by probes', async () => {
    const client = await started(delta);
    world.put(...['one', 'bad1', 'two', 'three', 'bad2'].map((name) => route(name, [rule(`/${name}`, 'a')])));
    let response = await client.next();
    for (; has(response, '/bad') || has(response, PROBE_MARK); response = await client.next()) {
      client.answer(response, has(response, '/bad') ? 'no good' : `Duplicate domain ${PROBE_MARK}`);
    }
    expect(world.rejections.map(({ key }) => key).sort()).toEqual(['HTTPRoute/default/bad1', 'HTTPRoute/default/bad2']);
    expect(['/one', '/two', '/three'].map((path) => has(response, path))).toEqual([true, true, true]);
  });

  test('a client that rejects everything gets no route blamed', async () => {
    const client = await started(delta);
    world.put(route('one', [rule('/one', 'a')]), route('two', [rule('/two', 'a')]));
    client.answer(await client.next(), 'broken');
    await client.answer(await client.next(), 'broken').drain();
    expect([await client.drain(), world.rejections, world.config().acknowledgement?.error]).toEqual([[], [], 'broken']);
  });

  test('endpoints are answered at once, with a name that does not exist, and that name is remembered', async () => {
    const client = open(delta);
    const response = await client.want('endpoint', [A, B]).take();
    expect([brief(response), hosts(response)]).toEqual(delta ? [`endpoint ${A} -${B}`, [1]] : [`endpoint ${A} ${B}`, [1, 0]]);
    world.put(route('more', [rule('/more', 'b')]));
    expect(hosts(await client.next())).toEqual([1]);
  });

  test('a name that is dropped gets no more, and is sent again when it is named again', async () => {
    const client = await started(delta);
    await client.want('endpoint', []).drain();
    world.put(slice('a', ['10.0.0.9']));
    expect(await client.drain()).toEqual([]);
    expect(brief(await client.want('endpoint', [A]).next())).toBe(`endpoint ${A}`);
  });

  test('naming a cluster ends the wildcard, and * brings it back', async () => {
    const client = open(delta);
    await client.want('cluster', [A]).take();
    await client.want('cluster', []).drain();
    world.put(route('more', [rule('/more', 'b')]));
    expect(await client.drain()).toEqual([]);
    expect((await client.want('cluster', ['*']).next()).names.sort()).toEqual([A, B]);
  });

  test('a client that does not read gets the newest state, not every one', async () => {
    const client = open(delta);
    await client.want('endpoint', [A]).take();
    const addresses = (count: number) => Array.from({ length: count }, (_, index) => `10.0.0.${index}`);
    for (let count = 2; count <= 100; count++) {
      world.put(slice('a', addresses(count)));
    }
    let responses = 1;
    while (hosts(await client.next())[0] !== 100) {
      responses++;
    }
    expect(responses).toBeLessThan(30);
  });

  test('a stream that ends, in any way, leaves nothing behind', async () => {
    const unwatch = jest.spyOn(world.config(), 'unwatch');
    const [halfClosed, cancelled] = [await started(delta), await started(delta), await started(delta)];
    halfClosed.call.end();
    cancelled.close();
    expect((await once(halfClosed.call, 'status'))[0].code).toBe(status.OK);
    running.abort();
    expect([await metric('xds_ads_streams'), unwatch.mock.calls.length]).toEqual([0, 3]);
  });

  test('a Gateway without a configuration gets a status, never an empty one', async () => {
    await expect(open(delta, 'missing').want('listener').next()).rejects.toMatchObject({ code: status.UNAVAILABLE });
  });
});

describe('state of the world', () => {
  test('a request with a stale nonce gets no answer', async () => {
    world.put(route('more', [rule('/more', 'b')]));
    const client = open(false);
    const first = await client.want('cluster', [A]).take();
    await client.want('cluster', [A, B]).take();
    await client.want('cluster', [A]).drain();
    expect(await client.write('cluster', { resourceNames: [A, B], responseNonce: first.nonce }).drain()).toEqual([]);
  });

  test('a client that reconnects is answered, though it has the version', async () => {
    const { versions: [versionInfo] } = await open(false).want('cluster').next();
    const client = open(false).want('cluster', [], { versionInfo }).want('route', [TABLE]);
    expect((await client.next()).versions).toEqual([versionInfo]);
  });
});

describe('delta', () => {
  const held = (...names: string[]) => ({
    initialResourceVersions: Object.fromEntries(names.map((name) => [name, world.config().upstreams.get(name)?.cluster.version ?? 'old'])),
  });

  test('a client that reconnects is told what was deleted, and not sent what it has', async () => {
    await serve({ resumeTimeoutMs: 20 });
    expect(brief(await open(true).want('cluster', [], held(A, B)).next())).toBe(`cluster -${B}`);
  });

  test('but a deleted cluster stays until the routes are accepted', async () => {
    const client = open(true).want('cluster', [], held(A, B)).want('endpoint', [A, B], { initialResourceVersions: { [A]: 'old', [B]: 'old' } });
    expect(brief(await client.take())).toBe(`endpoint ${A}`);
    client.want('route', [TABLE], { initialResourceVersions: { [TABLE]: 'old' } });
    expect([await client.take(), await client.take(), await client.take()].map(brief)).toEqual(['cluster', `route ${TABLE}`, `cluster -${B}`]);
  });

  test('a cluster that has changed gets its endpoints again, though they have not', async () => {
    const client = open(true).want('cluster', [], { initialResourceVersions: { [A]: 'with another timeout' } }).want('route', [TABLE]);
    expect(brief(await client.next())).toBe(`cluster ${A}`);
    client.want('endpoint', [A], { initialResourceVersions: { [A]: world.config().upstreams.get(A)!.endpoints.version } });
    expect(brief(await client.next())).toBe(`endpoint ${A}`);
  });

  test('a repeated subscription is answered again, even with a stale nonce', async () => {
    const client = await started(true);
    expect(brief(await client.write('endpoint', { resourceNamesSubscribe: [A], responseNonce: '1' }).next())).toBe(`endpoint ${A}`);
  });

  test('a name that is dropped under a wildcard is answered', async () => {
    const client = open(true);
    await client.want('cluster', ['*', A, 'unknown']).take();
    expect(brief(await client.want('cluster', ['*']).next())).toBe(`cluster ${A} -unknown`);
  });

  test('a first request of 6 MiB is served', async () => {
    await serve({ resumeTimeoutMs: 20 });
    const gone = Array.from({ length: 6 * 1024 }, (_, index) => String(index).padEnd(1024, 'x'));
    expect((await open(true).want('cluster', [], held(A, ...gone)).next()).removed).toHaveLength(gone.length);
  });
});

test.each([
  ['private_key { inline_bytes: "KEY" }\n: Proto constraint validation failed (SecretValidationError.Name)', /^Proto constraint.*Name\)$/],
  ['Proto constraint validation failed (SecretValidationError.Name): tls_certificate { inline_bytes: "KEY" }', /Name$/],
  ['Failed to load -----BEGIN PRIVATE KEY-----KEY', /^Failed to load $/],
  ['x'.repeat(5000), /^x{300}\.\.\.$/],
])("Envoy's complaint is passed on without the configuration that it quotes (%#)", (complaint, expected) => {
  expect(summary(complaint)).toMatch(expected);
});
