import { once } from 'node:events';
import * as http from 'node:http';
import { readAtMost, send } from '../../src/runtime/http';

const VARIABLES = ['http_proxy', 'https_proxy', 'no_proxy', 'all_proxy', 'proxy']
  .flatMap((name) => [name, name.toUpperCase(), `npm_config_${name}`, `NPM_CONFIG_${name.toUpperCase()}`]);
const saved = { ...process.env };
let server;
let address;
let seen;

beforeEach(async () => {
  VARIABLES.forEach((name) => delete process.env[name]);
  seen = [];
  server = http.createServer((request, response) => {
    seen.push(`${request.method} ${request.url}`);
    response.end('body');
  }).on('connect', (request, socket) => {
    seen.push(`CONNECT ${request.url} ${request.headers['proxy-authorization']}`);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  address = `127.0.0.1:${server.address().port}`;
});
afterEach(() => {
  process.env = { ...saved };
  server.close().closeAllConnections();
});

const get = (url) => send(new URL(url), { signal: AbortSignal.timeout(10_000) });

test('https is tunnelled through HTTPS_PROXY, with its password', async () => {
  process.env.HTTPS_PROXY = `http://me:pw@${address}`;
  expect((await get(`https://${address}/a.tgz`)).statusCode).toBe(403);
  expect(seen).toEqual([`CONNECT ${address} Basic ${Buffer.from('me:pw').toString('base64')}`]);
});

test('http goes through HTTP_PROXY, unless NO_PROXY names the host', async () => {
  process.env.HTTP_PROXY = `http://${address}`;
  expect(String(await readAtMost(await get(`http://${address}/a`), 4))).toBe('body');
  process.env.NO_PROXY = 'example.test,127.0.0.1';
  expect(await readAtMost(await get(`http://${address}/b`), 3)).toBeUndefined();
  expect(seen).toEqual([`GET http://${address}/a`, 'GET /b']);
});

test('a malformed proxy is named without its password', async () => {
  process.env.HTTPS_PROXY = 'http://me:hunter2@[';
  await expect(get(`https://${address}/`)).rejects.toThrow(/^the address in HTTPS_PROXY or HTTP_PROXY is not a URL$/);
});
