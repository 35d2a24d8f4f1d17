import * as net from 'node:net';

export interface Target {
  readonly host: string;
  readonly port: number;
}

/** Forwards TCP connections. As with kube-proxy's rules, a connection keeps its target for as long as both ends stay. */
export class Relay {
  /** Resolves with the port. */
  public readonly listening: Promise<number>;
  private readonly server: net.Server;
  private readonly sockets = new Set<net.Socket>();

  public constructor(at: Target, pick: () => Target | undefined) {
    this.server = net.createServer({ allowHalfOpen: true, noDelay: true }, (client) => this.forward(client, pick()));
    this.listening = new Promise((resolve, reject) => {
      this.server.once('error', reject).listen({ ...at, backlog: 4096 }, () => resolve((this.server.address() as net.AddressInfo).port));
    });
  }

  public close(): void {
    this.server.close();
    this.sockets.forEach((socket) => socket.destroy());
  }

  private forward(client: net.Socket, target: Target | undefined): void {
    if (!target) {
      client.on('error', () => client.destroy()).resetAndDestroy();
      return;
    }
    const upstream = net.connect({ ...target, allowHalfOpen: true, noDelay: true });
    for (const [from, to] of [[client, upstream], [upstream, client]]) {
      this.sockets.add(from);
      from.on('error', () => to.destroy()).on('close', () => this.sockets.delete(from)).pipe(to);
    }
  }
}
