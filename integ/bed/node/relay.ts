import * as dgram from 'node:dgram';
import { once } from 'node:events';
import * as net from 'node:net';

const FLOW_IDLE_MS = 30_000;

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

  /** @param namesClient whether a connection now begins with a header of the PROXY protocol. */
  public constructor(at: Target, pick: () => Target | undefined, private readonly namesClient: () => boolean = () => false) {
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
    if (this.namesClient()) {
      upstream.write(proxyHeader(client));
    }
    for (const [from, to] of [[client, upstream], [upstream, client]]) {
      this.sockets.add(from);
      from.on('error', () => to.destroy()).on('close', () => this.sockets.delete(from)).pipe(to);
    }
  }
}

/** Version 2, for TCP over IPv4. */
function proxyHeader({ remoteAddress = '0.0.0.0', localAddress = '0.0.0.0', remotePort = 0, localPort = 0 }: net.Socket): Buffer {
  const ports = Buffer.alloc(4);
  ports.writeUInt16BE(remotePort, 0);
  ports.writeUInt16BE(localPort, 2);
  const addresses = [remoteAddress, localAddress].flatMap((address) => address.split('.').map(Number));
  return Buffer.concat([Buffer.from('\r\n\r\n\0\r\nQUIT\n'), Buffer.from([0x21, 0x11, 0, 12, ...addresses]), ports]);
}

/** Forwards datagrams. As with connection tracking, a client's port keeps its target until it has been quiet for a while. */
export class DatagramRelay {
  public readonly listening: Promise<unknown>;
  private readonly server = dgram.createSocket('udp4');
  private readonly flows = new Map<string, { readonly socket: dgram.Socket; readonly target: Target; readonly expiry: NodeJS.Timeout }>();

  public constructor(at: Target, private readonly pick: () => Target | undefined) {
    this.server.on('message', (message, from) => this.forward(message, from));
    this.listening = once(this.server.bind(at.port, at.host), 'listening');
  }

  public close(): void {
    [...this.flows.keys()].forEach((id) => this.end(id));
    this.server.close();
  }

  private forward(message: Buffer, from: dgram.RemoteInfo): void {
    const id = `${from.address}:${from.port}`;
    const target = this.flows.get(id)?.target ?? this.pick();
    if (!target) {
      return;
    }
    if (!this.flows.has(id)) {
      const socket = dgram.createSocket('udp4', (answer) => this.server.send(answer, from.port, from.address, () => undefined));
      this.flows.set(id, { socket, target, expiry: setTimeout(() => this.end(id), FLOW_IDLE_MS) });
    }
    const { socket, expiry } = this.flows.get(id)!;
    expiry.refresh();
    socket.send(message, target.port, target.host, () => undefined);
  }

  private end(id: string): void {
    const { socket, expiry } = this.flows.get(id)!;
    clearTimeout(expiry);
    socket.close();
    this.flows.delete(id);
  }
}
