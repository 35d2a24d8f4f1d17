import { once } from 'node:events';
import * as http from 'node:http';
import { Registry } from 'prom-client';

export interface ListenAddress {
  /** Undefined: every address, of both families. */
  readonly host?: string;
  readonly port: number;
}

/** Reads `host:port`, `[::1]:port` or `:port`. */
export function parseListenAddress(text: string): ListenAddress {
  const match = /^(?:\[([^\]]+)\]|([^:[\]]*)):(\d{1,5})$/.exec(text);
  if (!match || Number(match[3]) > 65535) {
    throw new Error(`'${text}' is not an address to listen on. Write HOST:PORT, or :PORT for every address.`);
  }
  return { host: match[1] || match[2] || undefined, port: Number(match[3]) };
}

/** Serves /metrics, /healthz and /readyz. */
export async function serveMonitoring(address: ListenAddress, registry: Registry, isReady: () => boolean): Promise<http.Server> {
  const server = http.createServer((request, response) => {
    const answer = (status: number, body: string, type: string = 'text/plain'): void => {
      response.writeHead(status, { 'Content-Type': type }).end(body);
    };
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return answer(200, 'ok\n');
      case '/readyz':
        return isReady() ? answer(200, 'ok\n') : answer(503, 'not ready\n');
      case '/metrics':
        registry.metrics().then((text) => answer(200, text, registry.contentType), (error: Error) => answer(500, `${error.message}\n`));
        return;
      default:
        return answer(404, 'Try /metrics, /healthz or /readyz.\n');
    }
  });
  await once(server.listen(address), 'listening');
  return server;
}
