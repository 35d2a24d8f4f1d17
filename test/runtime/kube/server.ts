import { once } from 'node:events';
import * as http from 'node:http';
import { AddressInfo } from 'node:net';
import { ConnectionOptions, KubeClient, sleep } from '../../../src/runtime/kube';

export type Handler = (request: http.IncomingMessage & { query: URLSearchParams; body: any }, response: http.ServerResponse) => unknown;

const DISCOVERY: Record<string, object[]> = {
  '/api/v1': [{ name: 'configmaps', kind: 'ConfigMap', namespaced: true }, { name: 'secrets', kind: 'Secret', namespaced: true }],
  '/apis/coordination.k8s.io/v1': [{ name: 'leases', kind: 'Lease', namespaced: true }],
};

export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
export const REF = { ...CONFIG_MAP, namespace: 'n', name: 'c' };

/** An API server on loopback that answers discovery, and leaves the rest to a script. */
export class ScriptedServer {
  public handler = answer(200);
  public connections = 0;

  private readonly clients: KubeClient[] = [];
  private readonly server = http.createServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url!, this.url);
    const text = (await request.toArray()).join('');
    if (DISCOVERY[pathname]) {
      response.end(JSON.stringify({ resources: DISCOVERY[pathname] }));
    } else {
      this.handler(Object.assign(request, { query, body: text && JSON.parse(text) }), response);
    }
  }).on('connection', () => this.connections++);

  public get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  public async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  /** One handler for each request in turn. The last one serves all that follow. */
  public script(...handlers: Handler[]): void {
    this.handler = (request, response) => (handlers.length > 1 ? handlers.shift()! : handlers[0])(request, response);
  }

  public client(options: Partial<ConnectionOptions> = {}): KubeClient {
    this.clients.push(new KubeClient({ server: this.url, ...options }));
    return this.clients.at(-1)!;
  }

  public stop(): void {
    this.clients.forEach((client) => client.close());
    this.server.closeAllConnections();
    this.server.close();
  }
}

export const answer = (status: number, body: unknown = {}, headers: Record<string, string> = {}): Handler =>
  (_, response) => response.writeHead(status, headers).end(JSON.stringify(body));

export const reset: Handler = (request) => request.socket.resetAndDestroy();

export async function until(condition: () => unknown): Promise<void> {
  for (const deadline = Date.now() + 30_000; !condition(); await sleep(5)) {
    if (Date.now() > deadline) {
      throw new Error(`This never became true: ${condition}`);
    }
  }
}
