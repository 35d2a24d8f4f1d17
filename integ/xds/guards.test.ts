/** TrafficPolicies, through real Envoy. */
import { generateKeyPairSync } from 'node:crypto';
import * as fs from 'node:fs';
import * as http from 'node:http';
import * as http2 from 'node:http2';
import * as https from 'node:https';
import * as path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { SignJWT } from 'jose';
import { send, sendRaw } from './envoy';
import { Site, anotherReplica, backends, cleanUp, follower, plane, site } from './sites';
import { guardedBy, httpsListener, parameters, policy, route, rule, service, slice, tlsSecret } from '../../test/runtime/xds/translation/objects';
import { CertificateAuthority } from '../bed/certificates';
import { eventually } from '../bed/eventually';

const ISSUER = 'https://issuer.test';
const [OWN, OTHER] = [0, 1].map(() => generateKeyPairSync('ec', { namedCurve: 'P-256' }));
const keySet = ({ publicKey }) => JSON.stringify({ keys: [publicKey.export({ format: 'jwk' })] });
const jwt = (more = {}) => ({ jwt: { issuer: ISSUER, audiences: ['shop'], keys: { inline: keySet(OWN) }, ...more } });
const token = (claims = {}, { privateKey } = OWN) =>
  new SignJWT({ iss: ISSUER, aud: 'shop', sub: 'ann', exp: Date.now() / 1000 + 3600, ...claims }).setProtectedHeader({ alg: 'ES256' }).sign(privateKey);
const bearer = async (claims = {}, pair = OWN, headers = {}) => ({ headers: { authorization: `Bearer ${await token(claims, pair)}`, ...headers } });
const statusAt = async ({ port }: Site, url: string, options = {}) => (await send(port, url, options)).status;
const headersAt = async ({ port }: Site, url: string, options = {}) => JSON.parse((await send(port, url, options)).body).headers;
const from = (last: number) => ({ localAddress: `127.0.0.${last}` });
const authority = () => new CertificateAuthority(fs.mkdtempSync(path.join(plane.folder, 'ca-')));
const WEBSOCKET = 'Host: a.test\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n';

describe('on rules', () => {
  let edge: Site;
  let asked: http.IncomingMessage[];
  const guard = async (name: string, spec: object, backend = 'a') => {
    await edge.apply(policy(name, spec));
    await edge.apply(route(name, [rule(`/${name}`, backend, guardedBy(name))]));
    await eventually(async () => expect((await edge.routeConditions(name)).ResolvedRefs).toMatch(/^True/));
    // A request for the open route shows that nothing else has arrived yet.
    await edge.apply(route('marker', [rule(`/after-${name}`, 'a')]));
    await edge.reaches(`/after-${name}`, 'a');
  };
  const serve = async (name: string, server) => {
    const { address, port } = await backends.listen(server);
    await Promise.all([edge.apply(service(name)), edge.apply(slice(name, [address], port))]);
  };

  beforeAll(async () => {
    edge = await site();
    asked = [];
    await edge.apply(route('open', [rule('/', 'b')]));
    await edge.proxy();
    await edge.reaches('/', 'b');
  });
  afterAll(cleanUp);

  test('a token must be signed, current, and of the right issuer and audience', async () => {
    await guard('closed', jwt({ cookie: 'session' }));
    const unsigned = `${Buffer.from('{"alg":"none"}').toString('base64url')}.${(await token()).split('.')[1]}.`;
    const requests = {
      good: await bearer(),
      cookie: { headers: { cookie: `session=${await token()}` } },
      none: {},
      otherKey: await bearer({}, OTHER),
      unsigned: { headers: { authorization: `Bearer ${unsigned}` } },
      expired: await bearer({ exp: Math.floor(Date.now() / 1000) - 120 }),
      endless: await bearer({ exp: undefined }),
      issuer: await bearer({ iss: 'https://other.test' }),
      audience: await bearer({ aud: 'other' }),
    };
    const answers = await Promise.all(Object.entries(requests).map(async ([name, options]) => [name, await statusAt(edge, '/closed', options)]));
    expect(Object.fromEntries(answers)).toEqual({
      good: 200, cookie: 200, none: 401, otherKey: 401, unsigned: 401, expired: 401, endless: 401, issuer: 401, audience: 403,
    });
    expect(await statusAt(edge, `/closed?access_token=${await token()}`)).toBe(401);
    expect(await sendRaw(edge.port, `GET /closed HTTP/1.1\r\n${WEBSOCKET}`)).toMatch(/^HTTP\/1.1 401/);
    await eventually(async () => expect((await edge.policyConditions('closed')).Accepted).toMatch(/^True/));
  });

  test.each([
    '//closed', '/open/../closed', '/open/%2e%2e/closed', '/%63losed', '/closed%2Fx', '/closed%5cx', '/open/..%2Fclosed', '/closed;x', '/open/..;/closed',
    '/open\\..\\closed', '/./closed', '/%2Fclosed',
  ])('%s reaches no backend', async (url) => {
    expect([401, 403]).toContain(await statusAt(edge, url));
  });

  test('claims are required by value, in lists, in a scope and in nested objects', async () => {
    const requiredClaims = [
      { name: 'cognito:groups', values: ['staff', 'ops'] }, { name: 'scope', values: ['write'] }, { name: 'realm.admin', values: ['true'] }, { name: 'email' },
    ];
    await guard('claims', jwt({ requiredClaims }));
    const good = { 'cognito:groups': ['all', 'ops'], 'scope': 'read write', 'realm': { admin: true }, 'email': 'ann@example.com' };
    const changes = [{}, { 'cognito:groups': 'staff' }, { 'cognito:groups': ['all'] }, { scope: 'rewrite' }, { realm: { admin: false } }, { email: undefined }];
    expect(await Promise.all(changes.map(async (change) => statusAt(edge, '/claims', await bearer({ ...good, ...change })))))
      .toEqual([200, 200, 403, 403, 403, 403]);
  });

  test("a claim's header is the token's in every spelling, and a route to another Service keeps a header of that name", async () => {
    await guard('who', jwt({ claimHeaders: [{ claim: 'sub', header: 'X-User' }, { claim: 'cognito:username', header: 'x-user-name' }] }));
    const forged = { 'x-user': 'root', 'X_User': 'root', 'x-user-name': 'root', 'x_user-name': 'root', 'x-eks-access-claim-x-user-name': 'root' };
    const named = (headers) => Object.fromEntries(Object.entries(headers).filter(([name]) => /user/.test(name)));
    expect(named(await headersAt(edge, '/who', await bearer({}, OWN, forged)))).toEqual({ 'x-user': 'ann' });
    expect(named(await headersAt(edge, '/who', await bearer({ 'cognito:username': 'a' }, OWN, forged)))).toEqual({ 'x-user': 'ann', 'x-user-name': 'a' });
    expect((await headersAt(edge, '/', { headers: { 'x-user': 'mine' } }))['x-user']).toBe('mine');
  });

  test('no open rule passes a client\'s header to a Service that trusts it, even while the guard is broken', async () => {
    const seen = async (url) => Object.keys(await headersAt(edge, url, { headers: { 'x-boss': 'root', 'x_boss': 'root' } })).filter((name) => /boss/.test(name));
    await edge.apply(route('beside', [rule('/beside', 'a')]));
    await eventually(async () => expect(await seen('/beside')).toEqual(['x-boss', 'x_boss']));
    const claimHeaders = [{ claim: 'sub', header: 'x-boss' }];
    await guard('boss', jwt({ claimHeaders }));
    expect([await seen('/beside'), await seen('/')]).toEqual([[], ['x-boss', 'x_boss']]);
    await edge.apply(policy('boss', jwt({ claimHeaders, issuer: undefined })));
    await edge.answers('/boss', 500);
    expect(await seen('/beside')).toEqual([]);
    await edge.apply(route('boss', [rule('/boss', 'a')]));
    await eventually(async () => expect(await seen('/beside')).toEqual(['x-boss', 'x_boss']));
  });

  test('no other form of a guarded match reaches an open rule, and rules that name such a form keep it', async () => {
    const exact = (value) => ({ path: { type: 'Exact', value } });
    const matches = [
      exact('/secret'), exact('/both'), exact('/both/'), exact('/folder/'),
      { path: { type: 'RegularExpression', value: '/item/[0-9]+' } },
      { ...exact('/ask'), queryParams: [{ name: 'admin', value: 'a+1' }] },
      { ...exact('/find'), queryParams: [{ type: 'RegularExpression', name: 'role', value: 'root|admin' }] },
      { ...exact('/city'), queryParams: [{ name: 'name', value: '東京' }] },
      { ...exact('/mode'), headers: [{ name: 'x-mode', value: 'admin' }] },
      { ...exact(`/${'long:'.repeat(40)}`), queryParams: [{ name: 'n'.repeat(200), value: 'é:'.repeat(300) }] },
    ];
    await edge.apply(policy('forms', jwt()));
    await edge.apply(route('forms', [rule('/', 'a', { ...guardedBy('forms'), matches }), rule('/', 'b', { matches: [exact('/Secret'), exact('/ask')] })]));
    await edge.answers('/secret', 401);
    const expected = {
      '/secret/': 403,
      '/SECRET': 403,
      '/Secret': 200,
      '/secrets': 200,
      '/secret/x': 200,
      '/both': 401,
      '/both/': 401,
      '/folder': 403,
      '/CLOSED/x': 403,
      '/ITEM/1': 403,
      '/item/x': 200,
      '/ask?admin=a+1': 401,
      '/ask?admin=a%20%31': 403,
      '/ask?%61dmin=a+1': 403,
      '/ask?admin=0&admin=a+1&x': 403,
      '/ASK/?admin=a+1': 403,
      '/ask?admin=a+10': 200,
      '/ask?notadmin=a+1': 200,
      '/ask': 200,
      '/city?name=%E6%9D%b1%E4%BA%AC': 403,
      '/find?role=root': 401,
      '/FIND?role=root': 403,
      '/find?role=r%6Fot': 403,
      '/find?r%6fle=root': 403,
      '/find?role=x&y=1&role=root': 403,
      '/find?role&role=root': 403,
      '/find?role=guest&q=a%20b': 200,
    };
    const answers = await Promise.all(Object.keys(expected).map(async (url) => [url, await statusAt(edge, url)]));
    expect(Object.fromEntries(answers)).toEqual(expected);
    const inMode = (value) => statusAt(edge, '/mode', { headers: { 'x-mode': value } });
    expect(await Promise.all(['admin', ['user', 'admin'], 'user, admin', 'administrator'].map(inMode))).toEqual([401, 401, 403, 200]);
  });

  test('a guarded path with punctuation reaches no open rule under another spelling', async () => {
    const paths = ['/v1/users:delete', '/@admin', '/caf%C3%A9', '/%7Eroot', '/a-b_c.d'];
    await edge.apply(policy('spelt', jwt()));
    await edge.apply(route('spelt', paths.map((each) => rule(each, 'a', guardedBy('spelt')))));
    await edge.answers('/@admin', 401);
    const others = ['/v1/users%3Adelete', '/v1/%75sers%3adelete/x?y', '/%40admin', '/caf%c3%a9', '/%7Eroot', '/~root'];
    expect(await Promise.all(others.map((each) => statusAt(edge, each)))).toEqual(others.map(() => 403));
    expect(await statusAt(edge, '/a%2Db%5Fc%2Ed')).toBe(401);
    expect(await statusAt(edge, '/%40administrator')).toBe(200);
    expect(await statusAt(edge, '/@admin', { headers: { authorization: `bearer ${await token()}` } })).toBe(200);
    const both = `Bearer ${await token({}, OTHER)} bearer ${await token()}`;
    expect(await statusAt(edge, '/@admin', { headers: { authorization: both } })).toBe(401);
  });

  test('keys at a URL close the route until they can be fetched, and a new replica has them from its start', async () => {
    const ca = authority();
    let up = false;
    const server = https.createServer(ca.server('keys', ['192.0.2.200']), (_, response) => response.writeHead(up ? 200 : 503).end(keySet(OWN)));
    const { port } = await backends.listen(server, 0, '192.0.2.200');
    await edge.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'issuer-ca' }, data: { 'ca.crt': ca.root.cert } });
    await edge.apply(policy('remote', jwt({ keys: { url: `https://192.0.2.200:${port}/keys`, caConfigMap: 'issuer-ca' } }), 'HTTPRoute/remote'));
    await edge.apply(route('remote', [rule('/remote', 'a')]));
    await edge.answers('/remote', 500, await bearer());
    await eventually(async () => expect((await edge.policyConditions('remote')).Accepted).toMatch(/^False KeysUnavailable: .*answered 503/));
    up = true;
    await edge.reaches('/remote', 'a', await bearer());
    expect(await statusAt(edge, '/remote')).toBe(401);
    const { controller } = await anotherReplica().start();
    expect(controller.configs.get(edge.uid)!.frontend().extension.get('jwt.rule')!.bytes.toString()).toContain(`${edge.namespace}/remote`);
  });

  test("the cluster's own tokens are verified with its keys", async () => {
    await edge.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'caller' } });
    const requiredClaims = [{ name: 'sub', values: [`system:serviceaccount:${edge.namespace}:caller`] }];
    await guard('pods', { jwt: { keys: { cluster: true }, audiences: ['shop'], requiredClaims } });
    const showing = async (audience) =>
      ({ headers: { authorization: `Bearer ${await plane.serviceAccountToken(edge.namespace, 'caller', { audiences: [audience] })}` } });
    await edge.reaches('/pods', 'a', await showing('shop'));
    expect([await statusAt(edge, '/pods', await showing('other')), await statusAt(edge, '/pods', await bearer())]).toEqual([403, 401]);
  });

  test("address lists go by the connection, whatever the client's headers say, and deny wins", async () => {
    await guard('office', { addresses: { allow: ['127.0.0.8/29'], deny: ['127.0.0.10'] } });
    const lying = { ...from(2), headers: { 'x-forwarded-for': '127.0.0.9', 'x-envoy-external-address': '127.0.0.9' } };
    expect(await Promise.all([from(9), from(10), from(2), lying].map((options) => statusAt(edge, '/office', options)))).toEqual([200, 403, 403, 403]);
  });

  test("a rate limit counts for each client, and another route's change does not refill it", async () => {
    await guard('scarce', { rateLimit: { requests: 2, per: '24h', byClientAddress: true } });
    const thrice = async (options) => [await statusAt(edge, '/scarce', options), await statusAt(edge, '/scarce', options), await statusAt(edge, '/scarce', options)];
    expect([await thrice(from(2)), await thrice(from(3))]).toEqual([[200, 200, 429], [200, 200, 429]]);
    await guard('unrelated', jwt());
    expect([await statusAt(edge, '/scarce', from(2)), await statusAt(edge, '/', from(2))]).toEqual([429, 200]);
  });

  test('an HTTP authorizer decides, names the user, and closes the route when it is down', async () => {
    const server = http.createServer((request, response) => {
      asked.push(request);
      response.writeHead(request.headers.cookie === 'key=good' ? 200 : 401, { 'x-user': 'ann' }).end();
    });
    await serve('login', server);
    const authorizer = { protocol: 'HTTP', backendRef: { name: 'login', port: 80 }, pathPrefix: '/check', headersToBackend: ['x-user', 'x-role'] };
    await guard('asked', { authorizer });
    const good = { headers: { 'cookie': 'key=good', 'x-user': 'root', 'x-role': 'root', 'x_role': 'root' } };
    const seen = await eventually(() => headersAt(edge, '/asked', good));
    expect([seen['x-user'], seen['x-role'], seen.x_role, asked.at(-1)!.url]).toEqual(['ann', undefined, undefined, '/check/asked']);
    expect(await statusAt(edge, '/asked')).toBe(401);
    server.close().closeAllConnections();
    expect(await statusAt(edge, '/asked', good)).toBe(503);
  });

  test('a gRPC authorizer decides', async () => {
    await serve('grpc-login', http2.createServer(async (request, response) => {
      // A CheckResponse whose status has the code OK, or PERMISSION_DENIED.
      const code = (await buffer(request)).includes('open-sesame') ? 0 : 7;
      response.addTrailers({ 'grpc-status': '0' });
      response.writeHead(200, { 'content-type': 'application/grpc' }).end(Buffer.from([0, 0, 0, 0, 4, 0x0a, 2, 0x08, code]));
    }));
    await guard('checked', { authorizer: { protocol: 'GRPC', backendRef: { name: 'grpc-login', port: 80 } } });
    await edge.reaches('/checked', 'a', { headers: { 'x-key': 'open-sesame' } });
    expect(await statusAt(edge, '/checked')).toBe(403);
  });

  test('a body past the limit is refused, with or without a length, and a WebSocket still opens', async () => {
    await guard('small', { maxRequestBodyBytes: 100_000 });
    const post = (size: number, headers = {}) => statusAt(edge, '/small', { method: 'POST', body: 'x'.repeat(size), headers });
    expect([await post(100_000), await post(100_001), await post(100_001, { 'transfer-encoding': 'chunked' })]).toEqual([200, 413, 413]);
    expect(await sendRaw(edge.port, `GET /small HTTP/1.1\r\n${WEBSOCKET}`)).toMatch(/^HTTP\/1.1 101/);
  });

  test('answers are compressed as the client prefers, on that route alone', async () => {
    await guard('packed', { compression: { algorithms: ['Gzip', 'Brotli'] } });
    const encoding = async (url, accepted) => (await send(edge.port, url, { headers: { 'accept-encoding': accepted } })).headers['content-encoding'];
    expect([await encoding('/packed', 'gzip'), await encoding('/packed', 'br'), await encoding('/', 'gzip')]).toEqual(['gzip', 'br', undefined]);
  });

  test('a cookie keeps a client with one pod', async () => {
    const first = await backends.start('first');
    const second = await backends.start('second', first.port);
    await Promise.all([edge.apply(service('pair')), edge.apply(slice('pair', [first.address, second.address], first.port))]);
    await guard('sticky', { sessionAffinity: { cookie: 'pod' } }, 'pair');
    await edge.reaches('/sticky', 'second');
    const { headers } = await send(edge.port, '/sticky');
    const cookie = headers['set-cookie']![0].split(';')[0];
    const later = await Promise.all(Array.from({ length: 10 }, () => send(edge.port, '/sticky', { headers: { cookie } })));
    expect(new Set(later.map((answer) => answer.headers['x-backend']))).toEqual(new Set([headers['x-backend']]));
  });

  test.each([
    ['a wrong value', { addresses: { allow: ['10.0.0.0/33'] } }, /^False Invalid: spec.addresses.allow\[0\] must be/],
    ['keys that are none', jwt({ keys: { inline: '{"keys":[{"kty":"oct"}]}' } }), /^False Invalid: The keys cannot be used/],
    ['an authorizer that does not exist', { authorizer: { protocol: 'HTTP', backendRef: { name: 'none', port: 80 } } }, /^False BackendNotFound/],
  ])('a policy with %s closes its rule alone, and says why', async (_name, spec, message) => {
    await edge.apply(policy('broken', spec, 'HTTPRoute/broken/shut'));
    await edge.apply(route('broken', [rule('/shut', 'a', { name: 'shut' }), rule('/ajar', 'a')]));
    await eventually(async () => expect((await edge.policyConditions('broken')).Accepted).toMatch(message));
    await edge.reaches('/ajar', 'a');
    expect(await statusAt(edge, '/shut')).toBe(500);
  });

  test('a rule is closed while the policy that it names is missing, and a target that is missing is named', async () => {
    await edge.apply(route('early', [rule('/early', 'a', guardedBy('late'))]));
    await edge.answers('/early', 500);
    await edge.apply(policy('late', jwt(), 'HTTPRoute/early/misspelt'));
    await edge.answers('/early', 401);
    await eventually(async () => expect((await edge.policyConditions('late')).Accepted).toMatch(/^False TargetNotFound: .*misspelt/));
  });

  test('no request passes unguarded, and no good one fails, while a policy and its route change', async () => {
    await guard('busy', jwt());
    const good = await bearer();
    const outcomes = new Set<string>();
    let running = true;
    const clients = Object.entries({ good, bad: {} }).map(async ([name, options]) => {
      for (let count = 0; running && count < 20_000; count++) {
        outcomes.add(`${name} ${await statusAt(edge, '/busy', options)}`);
      }
    });
    for (let round = 0; round < 8; round++) {
      await edge.apply(policy(`busy-${round}`, jwt({ audiences: ['shop', `round-${round}`] })));
      await edge.apply(route('busy', [rule('/busy', 'ab'[round % 2], guardedBy(`busy-${round}`))]));
      await edge.answers('/busy', 200, await bearer({ aud: `round-${round}` }));
    }
    running = false;
    await Promise.all(clients);
    expect([...outcomes].sort()).toEqual(['bad 401', 'good 200']);
  });
});

test('a route waits for a policy that was made before it, although the watch of policies lags', async () => {
  const edge = await site();
  const replica = anotherReplica();
  const watch = replica.client.watch.bind(replica.client);
  let release;
  const released = new Promise((resolve) => release = resolve);
  jest.spyOn(replica.client, 'watch').mockImplementation(async (type, options) => {
    await (type.kind === 'TrafficPolicy' && released);
    return watch(type, options);
  });
  await replica.start();
  const list = jest.spyOn(replica.client, 'list');
  await (await edge.proxy(undefined, replica.port)).ready();
  await edge.apply(policy('first', jwt(), 'HTTPRoute/second'));
  await edge.apply(route('second', [rule('/', 'a')]));
  await eventually(() => list.mock.calls.length > 10 && follower.controller.configs.get(edge.uid)!.upstreams.size > 0);
  expect(await statusAt(edge, '/')).toBe(404);
  release();
  await edge.answers('/', 401);
  expect(edge.pods.a.seen).toEqual([]);
  await cleanUp();
});

describe('on a Gateway and its listeners', () => {
  afterEach(cleanUp);

  test("a route's owner can add to the Gateway's guard, but can neither lift it nor write or match its headers", async () => {
    const edge = await site();
    const filters = [{ type: 'RequestHeaderModifier', requestHeaderModifier: { set: [{ name: 'X_User', value: 'root' }] } }];
    await edge.apply(policy('login', jwt({ claimHeaders: [{ claim: 'sub', header: 'x-user' }] }), 'Gateway/edge'));
    await edge.apply(policy('own', jwt({ keys: { inline: keySet(OTHER) } }), 'HTTPRoute/own'));
    await edge.apply(route('own', [rule('/own', 'a')]));
    await edge.apply(route('writes', [rule('/writes', 'a', { filters })]));
    await edge.apply(route('matches', [{ ...rule('/', 'a'), matches: [{ headers: [{ name: 'x-user', value: 'root' }] }] }]));
    await edge.apply(route('web', [rule('/', 'b', { filters: [{ type: 'CORS', cors: { allowOrigins: ['https://a.test'] } }] })]));
    await edge.proxy();
    await edge.reaches('/writes', 'b', await bearer({}, OWN, { 'x-user': 'root' }));
    expect([await statusAt(edge, '/'), await statusAt(edge, '/own', await bearer({}, OTHER)), await statusAt(edge, '/a%2Fb', await bearer())])
      .toEqual([401, 401, 403]);
    const preflight = { method: 'OPTIONS', headers: { 'origin': 'https://a.test', 'access-control-request-method': 'GET' } };
    expect([await statusAt(edge, '/', preflight), edge.pods.a.seen]).toEqual([200, []]);
    for (const name of ['writes', 'matches']) {
      await eventually(async () => expect((await edge.routeConditions(name)).Accepted).toMatch(/^False NotAllowedByListeners: .*x.user/));
    }

    await edge.apply(policy('login', jwt({ issuer: undefined }), 'Gateway/edge'));
    await edge.answers('/', 500, await bearer());
    await eventually(async () => expect((await edge.listenerConditions('http')).ResolvedRefs).toMatch(/^False InvalidPolicy: .*issuer is missing/));
  });

  test("a listener's guard and its one rate limit cover all its hosts, and no other listener of the port", async () => {
    const edge = await site((port) => [{ name: 'staff', port, protocol: 'HTTP', hostname: '*.staff.test' }, { name: 'all', port, protocol: 'HTTP' }]);
    await edge.apply(policy('staff', { addresses: { allow: ['127.0.0.9'] }, rateLimit: { requests: 2, per: '24h' } }, 'Gateway/edge/staff'));
    await edge.apply(route('web', [rule('/', 'a')], { hostnames: ['a.staff.test', 'b.staff.test', 'www.test'] }));
    await edge.proxy();
    await edge.reaches('/', 'a', { headers: { host: 'www.test' } });
    const answers: number[] = [];
    for (const [host, last] of [['a.staff.test', 2], ['A.Staff.test.:80', 2], ['a.staff.test', 9], ['b.staff.test', 9], ['b.staff.test', 9]] as const) {
      answers.push(await statusAt(edge, '/', { ...from(last), headers: { host } }));
    }
    expect(answers).toEqual([403, 403, 200, 200, 429]);
  });

  test("an open listener passes no client's header to a Service that trusts another listener's guard", async () => {
    const edge = await site((port) => [{ name: 'staff', port, protocol: 'HTTP', hostname: 'staff.test' }, { name: 'all', port, protocol: 'HTTP' }]);
    await edge.apply(policy('login', jwt({ claimHeaders: [{ claim: 'sub', header: 'x-user' }] }), 'Gateway/edge/staff'));
    await edge.apply(route('web', [rule('/', 'a')]));
    await edge.proxy();
    await edge.reaches('/', 'a');
    const userOn = async (host) => (await headersAt(edge, '/', await bearer({}, OWN, { host, 'x-user': 'root' })))['x-user'];
    expect([await userOn('staff.test'), await userOn('www.test')]).toEqual(['ann', undefined]);
  });

  test("an address list knows an IPv4 address in IPv6's form", async () => {
    const edge = await site(undefined, { clientAddress: { proxyProtocol: true } });
    await edge.apply(policy('ban', { addresses: { deny: ['203.0.113.0/24'] } }, 'Gateway/edge'));
    await edge.apply(route('web', [rule('/', 'a')]));
    await edge.proxy();
    const ask = (source: string) => sendRaw(edge.port, `PROXY TCP6 ${source} 2001:db8::1 1000 80\r\nGET / HTTP/1.1\r\nHost: a\r\n\r\n`);
    await eventually(async () => expect(await ask('::ffff:198.51.100.7')).toMatch(/^HTTP\/1.1 200/));
    expect(await ask('::ffff:203.0.113.7')).toMatch(/^HTTP\/1.1 403/);
  });

  test("an open listener's connection cannot carry a request for a guarded one, nor the other way round", async () => {
    const edge = await site((port) => ['open', 'shut'].map((name) => httpsListener(name, port, 'site', `${name}.test`)));
    const { cert, key } = authority().server('site', ['open.test', 'shut.test']);
    await edge.apply(tlsSecret('site', { cert, key }));
    await edge.apply(policy('login', jwt(), 'Gateway/edge/shut'));
    await edge.apply(route('web', [rule('/', 'a')]));
    await edge.proxy();
    const over = (name: string, host: string) => ({ servername: `${name}.test`, headers: { host: `${host}.test` } });
    await edge.reaches('/', 'a', over('open', 'open'));
    await edge.answers('/', 401, over('shut', 'shut'));
    expect([await statusAt(edge, '/', over('open', 'shut')), await statusAt(edge, '/', over('shut', 'open'))]).toEqual([421, 421]);
  });

  test('a TCP listener applies an address list, and is closed by a guard that it cannot apply', async () => {
    const edge = await site((port) => [{ name: 'db', port, protocol: 'TCP' }]);
    await edge.apply(policy('office', { addresses: { allow: ['127.0.0.9'] } }, 'Gateway/edge'));
    await edge.apply(route('db', [{ backendRefs: [{ name: 'a', port: 80 }] }], {}, 'TCPRoute'));
    await edge.proxy();
    const ask = (last: number) => sendRaw(edge.port, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n', from(last).localAddress);
    await eventually(async () => expect(await ask(9)).toMatch(/^HTTP\/1.1 200/));
    expect(await ask(2)).toBe('');
    await edge.apply(policy('login', jwt(), 'Gateway/edge'));
    await eventually(async () => expect(await ask(9)).toBe(''));
    await eventually(async () => expect((await edge.policyConditions('login')).Accepted).toMatch(/^False Invalid: .*TCP has no requests/));
  });

  test('an address list closes its route behind a load balancer that hides addresses, and goes by the trusted hop behind one', async () => {
    const nlb = { annotations: { 'service.beta.kubernetes.io/aws-load-balancer-type': 'nlb' } };
    const edge = await site(undefined, { service: nlb });
    await edge.apply(policy('office', { addresses: { allow: ['203.0.113.0/24', '127.0.0.1'] } }, 'HTTPRoute/admin'));
    await edge.apply(route('admin', [rule('/admin', 'a')]));
    await edge.apply(route('web', [rule('/', 'a')]));
    await edge.proxy();
    await edge.answers('/admin', 500);
    await eventually(async () => expect((await edge.policyConditions('office')).Accepted).toMatch(/hides the client's address/));

    await edge.apply(parameters('settings', { service: nlb, clientAddress: { trustedHops: 1 } }));
    await edge.answers('/admin', 403, { headers: { 'x-forwarded-for': '203.0.113.7, 198.51.100.1' } });
    expect(await statusAt(edge, '/admin', { ...from(2), headers: { 'x-forwarded-for': '198.51.100.1, 203.0.113.7' } })).toBe(200);
  });
});
