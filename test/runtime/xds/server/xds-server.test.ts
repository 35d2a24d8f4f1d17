import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import * as http2 from 'node:http2';
import * as net from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import * as tls from 'node:tls';
import pino from 'pino';
import { Registry } from 'prom-client';
import { AuthError } from '../../../../src/runtime/xds/auth/auth-error';
import { Gate } from '../../../../src/runtime/xds/auth/gate';
import { servingCertificate } from '../../../../src/runtime/xds/certificates/serving-certificate';
import { Acceptor } from '../../../../src/runtime/xds/server/acceptor';
import { XdsServer } from '../../../../src/runtime/xds/server/xds-server';
import { SERVER_NAME, newCa } from '../certificates/credentials';

const same = (value) => value;
const method = (name, stream) => ({
  path: `/test/${name}`, requestStream: stream, responseStream: stream, requestDeserialize: same, responseSerialize: same,
});

let ca; let server; let gate; let acceptor; let registry; let port; let logs; let identify; let handled;

/** A token here is the number of milliseconds that it lasts. */
async function start({ idleMs = 60_000 } = {}) {
  ca = await newCa();
  logs = [];
  handled = [];
  registry = new Registry();
  identify = jest.fn(async () => ({ gatewayUid: 'gateway', pod: 'web/pod', podUid: 'pod', chain: ['pod', 'gateway'] }));
  const log = pino({ level: 'debug' }, { write: (line) => logs.push(line) });
  const verify = async (token): Promise<any> => Number(token) ? { expiresAtMs: Date.now() + Number(token) } : Promise.reject(new AuthError('invalid_token', 'bad'));
  acceptor = new Acceptor({ certificate: await servingCertificate(ca, SERVER_NAME, Date.now()), idleMs, log, registry });
  gate = new Gate({ verifier: { verify }, identify, connectionOf: (call) => acceptor.connectionFrom(call.getConnectionInfo()), log, registry });
  const echo = (call, _, signal) => {
    handled.push({ call, signal });
    call.on('data', (message) => call.write(message));
  };
  const service: any = { Echo: method('Echo', true), Unary: method('Unary', false), Unhandled: method('Unhandled', true) };
  server = new XdsServer({ gate, acceptor, service, handlers: { Echo: echo, Unary: echo }, maxRequestBytes: 1000, log });
  port = await server.listen('127.0.0.1', 0);
}

afterEach(async () => {
  acceptor.closeAll();
  await server.close();
});

function open(authorization?, name = 'Echo') {
  const session = http2.connect(`https://127.0.0.1:${port}`, { ca: ca.root, servername: SERVER_NAME }).on('error', () => {});
  const stream = session.request({ ':method': 'POST', ':path': `/test/${name}`, 'content-type': 'application/grpc', authorization }).on('error', () => {});
  const received: Buffer[] = [];
  const status = new Promise((resolve) => {
    const settle = (headers) => headers['grpc-status'] && resolve([Number(headers['grpc-status']), decodeURI(headers['grpc-message'])]);
    stream.on('response', settle).on('trailers', settle).on('data', (data) => received.push(data));
  });
  const send = (bytes = 1) => {
    const frame = Buffer.alloc(5 + bytes);
    frame.writeUInt32BE(bytes, 1);
    stream.write(frame);
  };
  return { session, received, status, send, echo: async () => { send(); await once(stream, 'data'); } };
}

const metric = async (name) => (await registry.getSingleMetric(name).get()).values[0].value;

async function until(condition) {
  while (!await condition()) {
    await sleep(10);
  }
}

test.each(['Echo', 'Unary', 'Unhandled'])('the gate stands before %s', async (name) => {
  await start();
  for (const [token, message] of [[undefined, 'the authorization header holds no token'], ['Bearer ', 'the authorization header holds no token'], ['s3cret', 'bad']]) {
    const call = open(token, name);
    call.send();
    expect(await call.status).toEqual([16, message]);
    expect(call.received).toEqual([]);
  }
  expect(handled).toEqual([]);
  expect(logs.join()).toContain('invalid_token');
  expect(logs.join()).not.toContain('s3cret');
});

test('a token may come bare or as a bearer', async () => {
  await start();
  await Promise.all(['60000', 'Bearer 60000', 'bearer 60000'].map((token) => open(token).echo()));
  expect(handled).toHaveLength(3);
});

test('a stream ends when its token expires, and nothing follows', async () => {
  await start();
  const call = open('200');
  expect(await call.status).toEqual([16, 'the token has expired']);
  expect(handled[0].signal.aborted).toBe(true);
  handled[0].call.write(Buffer.from('late'));
  await new Promise((resolve) => call.session.ping(resolve));
  expect(call.received).toEqual([]);
});

test('a stream ends when its chain breaks, but not when the API server is down', async () => {
  await start();
  const call = open('60000');
  await call.echo();
  identify.mockRejectedValue(new Error('connection refused'));
  gate.recheck('gateway');
  await call.echo();
  expect(await open('60000').status).toEqual([14, 'the control plane cannot check the caller now']);
  identify.mockRejectedValue(new AuthError('not_a_proxy', 'gone'));
  gate.recheck('gateway');
  expect(await call.status).toEqual([7, 'gone']);
});

test('an oversized request is logged with the flag to raise', async () => {
  await start();
  const call = open('60000');
  call.send(1001);
  expect(await call.status).toEqual([8, expect.any(String)]);
  expect(logs.join()).toContain('--max-request-bytes');
});

test('a shutdown sends the proxies elsewhere', async () => {
  await start();
  const call = open('60000');
  await call.echo();
  void server.close();
  expect(await call.status).toEqual([14, 'the control plane is shutting down']);
});

test('a new certificate serves new connections and spares open ones, and each connection knows its root', async () => {
  await start();
  const before = open('60000');
  await before.echo();
  ca = await newCa();
  const renewed = await servingCertificate(ca, SERVER_NAME, Date.now());
  acceptor.use(renewed);
  const after = open('60000');
  await Promise.all([before.echo(), after.echo()]);
  expect((after.session.socket as tls.TLSSocket).getPeerCertificate().fingerprint256).toBe(new X509Certificate(renewed.chain).fingerprint256);
  expect(gate.streams().map(({ connection }) => connection.root === renewed.root)).toEqual([false, true]);
});

test('1,000 abandoned connections and 100 clients that die in mid-stream leave nothing behind', async () => {
  await start({ idleMs: 1500 });
  const resources = () => process.getActiveResourcesInfo().filter((name) => ['Timeout', 'TCPSocketWrap'].includes(name)).length;
  const atStart = resources();
  const kept = open('60000');
  await kept.echo();
  for (let batch = 0; batch < 10; batch++) {
    const calls = Array.from({ length: 10 }, () => open('60000'));
    await Promise.all(calls.map((call) => call.echo()));
    calls.forEach(({ session }) => session.destroy());
  }
  // Most never begin a handshake, some stop after it, and some leave a refused stream open.
  await Promise.all(Array.from({ length: 1000 }, (_, index) => {
    const peer: any = index % 40 === 0 ? open().session
      : index % 40 === 1 ? tls.connect({ host: '127.0.0.1', port, ca: ca.root, servername: SERVER_NAME, ALPNProtocols: ['h2'] }).resume()
        : net.connect(port, '127.0.0.1').resume();
    return new Promise((resolve) => peer.on('error', () => {}).on('close', resolve));
  }));
  await until(async () => await metric('xds_connections') === 1 && await metric('xds_admitted_streams') === 1);
  await kept.echo();
  kept.session.destroy();
  await until(async () => resources() <= atStart && await metric('xds_connections') === 0);
  expect(handled.filter(({ signal }) => !signal.aborted)).toEqual([]);
  expect([...server.server.http2Servers.values()].map(({ sessions }) => sessions.size)).toEqual([0]);
});
