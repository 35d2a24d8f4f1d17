import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { CONFIG_MAP, REF, ScriptedServer, answer, reset, until } from './server';
import { Informer, UnknownKindError } from '../../../src/runtime/kube';
import { loadKubeConfig } from '../../../src/runtime/kube/kubeconfig';

let server;
beforeEach(async () => { server = await new ScriptedServer().start(); });
afterEach(() => server.stop());

const object = { ...CONFIG_MAP, metadata: { namespace: 'n', name: 'c' } };

test('1,000 reads and 50 watches use a socket each way, and a burst stays within the pool', async () => {
  let watches = 0;
  server.handler = (request, response) => response.end(request.query.has('watch')
    ? `${JSON.stringify({ type: 'BOOKMARK', object: { metadata: { resourceVersion: `${++watches}` } } })}\n`
    : '{"metadata":{"resourceVersion":"0"}}');
  const client = server.client({ maxSockets: 4 });
  for (let count = 0; count < 1000; count++) {
    await client.get(REF);
  }
  const stop = new AbortController();
  const running = new Informer(client, CONFIG_MAP).run(stop.signal);
  await until(() => watches >= 50);
  stop.abort();
  await running;
  expect(server.connections).toBeLessThanOrEqual(3);
  await Promise.all(Array.from({ length: 100 }, () => client.get(REF)));
  expect(server.connections).toBeLessThanOrEqual(6);
});

test('each group has a header line of its own, on reads, writes and watches', async () => {
  const seen = [];
  server.handler = (request, response) => {
    seen.push([request.headersDistinct['impersonate-user'], request.headersDistinct['impersonate-group']]);
    response.end('{}');
  };
  const base = server.client();
  const bob = base.impersonate({ user: 'bob', groups: ['a', 'b'] });
  await bob.get(REF);
  await bob.apply(object, { fieldManager: 'test' });
  (await bob.watch(CONFIG_MAP, { resourceVersion: '1', timeoutSeconds: 1 })).resume();
  await base.get(REF);
  expect(seen).toEqual([...Array(3).fill([['bob'], ['a', 'b']]), [undefined, undefined]]);
  expect(() => bob.impersonate({ user: 'eve' })).toThrow(/already impersonates 'bob'/);
});

test.each([{ user: '' }, { user: ' ' }, { user: 'a\r\nb' }, { user: 'a', groups: [' system:masters'] }])('%j is refused as an identity',
  (identity) => {
    expect(() => server.client().impersonate(identity)).toThrow(/Cannot impersonate/);
  });

test.each([{ name: '..' }, { name: '' }, { name: 'a/b' }, { namespace: '..' }, { namespace: undefined }])('%j leads to no other path',
  async (part) => {
    await expect(server.client().get({ ...REF, ...part })).rejects.toThrow(/cannot be the name/);
  });

test('a malformed API version is an unknown kind', async () => {
  await expect(server.client().get({ ...REF, apiVersion: 'v1/../../api/v1' })).rejects.toThrow(UnknownKindError);
});

test('only a 404 is absence', async () => {
  server.script(answer(404, { details: { name: 'c' } }), answer(403, { message: 'no', reason: 'Forbidden' }), (_, response) =>
    response.end('<hunter2'));
  const client = server.client();
  expect(await client.get(REF)).toBeUndefined();
  await expect(client.get(REF)).rejects.toMatchObject({
    status: 403,
    reason: 'Forbidden',
    message: 'no (403 on GET /api/v1/namespaces/n/configmaps/c)',
  });
  await expect(client.get(REF)).rejects.toThrow(/^The answer to GET \S+ from \S+ is not JSON\.$/);
});

test('a 429 is retried, unless Retry-After is beyond the time limit', async () => {
  server.script(answer(429), answer(503, {}, { 'Retry-After': '0' }), answer(201, object), answer(429, {}, { 'Retry-After': '3600' }));
  expect(await server.client().create(object)).toEqual(object);
  await expect(server.client().create(object)).rejects.toMatchObject({ status: 429 });
});

test('a kept-alive socket that has died costs a read nothing, and a create is not sent twice', async () => {
  server.script(reset, answer(200, object), reset, answer(201, object));
  const client = server.client();
  expect(await client.get(REF)).toEqual(object);
  await expect(client.create(object)).rejects.toMatchObject({ name: 'ConnectionError' });
});

test('a rejected token is renewed once', async () => {
  server.handler = (request, response) => answer(request.headers.authorization === 'Bearer new' ? 200 : 401, object)(request, response);
  expect(await server.client({ token: async (rejected) => rejected ? 'new\n' : 'old' }).get(REF)).toEqual(object);
  await expect(server.client({ token: async () => 'old' }).get(REF)).rejects.toMatchObject({ status: 401 });
});

test('the time limit and an abort end a request that gets no answer, half an answer, or no socket', async () => {
  const client = server.client({ maxSockets: 1 });
  await client.get(REF);
  server.script((_, response) => response.write('{'), () => undefined);
  await expect(client.get(REF, { timeoutMs: 50 })).rejects.toMatchObject({ code: 'ETIMEDOUT' });
  const stop = new AbortController();
  const holder = client.get(REF, { signal: stop.signal });
  await expect(client.get(REF, { timeoutMs: 50 })).rejects.toMatchObject({ code: 'ETIMEDOUT' });
  stop.abort(new Error('enough'));
  await expect(holder).rejects.toThrow('enough');
});

test('a list follows its pages, and starts over when they expire', async () => {
  const page = (name, next?) => answer(200, { items: [{ metadata: { name } }], metadata: { resourceVersion: '7', continue: next } });
  server.script(page('stale', 'x'), answer(410), page('a', 'y'), (request, response) => page(request.query.get('continue'))(request, response));
  expect(await server.client().list(CONFIG_MAP))
    .toEqual({ resourceVersion: '7', items: ['a', 'y'].map((name) => ({ ...CONFIG_MAP, metadata: { name } })) });
});

describe('loadKubeConfig', () => {
  let folder;
  const write = (name, text) => fs.writeFileSync(path.join(folder, name), text);
  beforeEach(() => { folder = fs.mkdtempSync(path.join(os.tmpdir(), 'kubeconfig-')); });
  afterEach(() => fs.rmSync(folder, { recursive: true }));

  test("a pod's token is read again when the server rejects it", async () => {
    Object.entries({ 'ca.crt': '', 'namespace': 'home\n', 'token': 'first' }).forEach(([name, text]) => write(name, text));
    const loaded = await loadKubeConfig({ env: { KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '6443' }, serviceAccountFolder: folder });
    expect(loaded).toMatchObject({ namespace: 'home', inCluster: true, connection: { server: 'https://[::1]:6443' } });
    const client = server.client({ credentials: loaded.connection.credentials });
    await client.get(REF);
    write('token', 'second');
    server.handler = (request, response) => answer(request.headers.authorization === 'Bearer second' ? 200 : 401, object)(request, response);
    expect(await client.get(REF)).toEqual(object);
    write('ca.crt', 'rotated');
    expect((await loaded.connection.credentials(true)).ca).toBe('rotated');
  });

  test('with no kubeconfig no server is guessed', async () => {
    await expect(loadKubeConfig({ env: { HOME: folder } })).rejects.toThrow(/There is no kubeconfig at .*Name one with --kubeconfig/);
  });
});
