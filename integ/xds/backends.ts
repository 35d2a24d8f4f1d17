import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as http from 'node:http';
import type { AddressInfo, Server } from 'node:net';

/** The API server refuses loopback addresses as endpoints. These are of a range for documentation, routed to this namespace itself. */
const PREFIX = '192.0.2';

export interface Echo {
  readonly name: string;
  readonly url: string;
  readonly headers: http.IncomingHttpHeaders;
}

export interface Backend {
  readonly address: string;
  readonly port: number;
  readonly server: http.Server;
  readonly seen: Echo[];
}

/** Servers that answer with an `Echo` of the request. A path that ends in `/hang` gets no answer. Any upgrade is agreed to. */
export class Backends {
  private readonly servers: Server[] = [];

  public constructor() {
    if (process.env.BED_NETWORK_NAMESPACE !== fs.readlinkSync('/proc/self/ns/net')) {
      throw new Error("This suite adds a route, so it runs only in a network namespace of its own. Use 'bash integ/bed/isolate.sh COMMAND'.");
    }
    execFileSync('ip', ['route', 'replace', 'local', `${PREFIX}.0/24`, 'dev', 'lo']);
  }

  public async start(name: string, port = 0): Promise<Backend> {
    const seen: Echo[] = [];
    const server = http.createServer({ keepAliveTimeout: 600_000 }, ({ url = '', headers }, response) => {
      seen.push({ name, url, headers });
      if (!url.endsWith('/hang')) {
        response.setHeader('x-backend', name).setHeader('content-type', 'application/json').end(JSON.stringify({ name, url, headers }));
      }
    }).on('upgrade', (_request, socket) => socket.end('HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n'));
    return { ...await this.listen(server, port), server, seen };
  }

  /** Gives any server an address of its own. */
  public async listen(server: Server, port = 0, address = `${PREFIX}.${this.servers.length + 1}`): Promise<{ address: string; port: number }> {
    this.servers.push(server);
    await once(server.listen(port, address), 'listening');
    return { address, port: (server.address() as AddressInfo).port };
  }

  public stop(): void {
    this.servers.forEach((server) => (server.close() as Partial<http.Server>).closeAllConnections?.());
  }
}
