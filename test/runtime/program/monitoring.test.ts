import { Counter, Registry } from 'prom-client';
import { parseListenAddress, serveMonitoring } from '../../../src/runtime/program/monitoring';

test.each([[':8080', undefined, 8080], ['127.0.0.1:0', '127.0.0.1', 0], ['[::1]:9', '::1', 9]])('%s is an address', (text, host, port) => {
  expect(parseListenAddress(text)).toEqual({ host, port });
});

test.each(['8080', '::1:80', 'host:65536', ''])("'%s' is not", (text) => {
  expect(() => parseListenAddress(text)).toThrow(/Write HOST:PORT/);
});

test('it serves metrics, liveness and readiness', async () => {
  const registry = new Registry();
  new Counter({ name: 'things_total', help: 'Things.', registers: [registry] }).inc(3);
  let ready = false;
  const server = await serveMonitoring({ host: '127.0.0.1', port: 0 }, registry, () => ready);
  const get = (path) => fetch(`http://127.0.0.1:${(server.address() as any).port}${path}`);
  try {
    expect(await Promise.all(['/healthz', '/readyz', '/other'].map(async (path) => (await get(path)).status))).toEqual([200, 503, 404]);
    ready = true;
    expect((await get('/readyz')).status).toBe(200);
    expect(await (await get('/metrics')).text()).toContain('things_total 3');
  } finally {
    server.closeAllConnections();
    server.close();
  }
});
