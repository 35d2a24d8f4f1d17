import { once } from 'node:events';
import * as net from 'node:net';
import * as tls from 'node:tls';
import type { Logger } from 'pino';
import { Counter, Gauge, type Registry } from 'prom-client';
import type { ServingCertificate } from '../certificates/serving-certificate';

const HANDSHAKE_TIMEOUT_MS = 10_000;
const DEFAULT_IDLE_MS = 15_000;

export interface Connection {
  /** The fingerprint of the root that the client had to trust for this connection. Undefined without TLS. */
  readonly root?: string;
  /** Keeps the connection open until the returned function is called. */
  hold(): () => void;
  close(): void;
}

export interface AcceptorOptions {
  /** The first certificate. Without one, the acceptor speaks plain text. */
  readonly certificate?: ServingCertificate;
  /** How long a connection may stay open while nothing holds it. */
  readonly idleMs?: number;
  readonly log: Logger;
  readonly registry: Registry;
}

/**
 * Accepts connections and terminates TLS for the gRPC server.
 *
 * grpc-js could do both, but it would not say which certificate a connection was made with, nor close one connection on demand.
 * A root rotation needs both.
 */
export class Acceptor {
  private readonly server: net.Server;
  /** By the peer's address and port. */
  private readonly connections = new Map<string, Connection>();
  private certificate?: ServingCertificate;

  public constructor(private readonly options: AcceptorOptions) {
    const registers = [options.registry];
    const failures = new Counter({ name: 'xds_tls_handshake_failures_total', help: 'TLS handshakes that a side refused', registers });
    const gauge: Gauge = new Gauge({ name: 'xds_connections', help: 'Open connections', registers, collect: () => gauge.set(this.connections.size) });
    this.certificate = options.certificate;
    this.server = this.certificate
      ? tls.createServer({ ...secureContext(this.certificate), ALPNProtocols: ['h2'], handshakeTimeout: HANDSHAKE_TIMEOUT_MS, noDelay: true })
      : net.createServer({ noDelay: true });
    this.server.on('tlsClientError', (error: NodeJS.ErrnoException, socket: tls.TLSSocket) => {
      // A reset or a timeout is a probe, or a client that has gone.
      if (error.code?.startsWith('ERR_SSL_')) {
        failures.inc();
        options.log.warn({ peer: socket.remoteAddress, code: error.code }, 'A TLS handshake failed');
      }
      socket.destroy();
    });
  }

  /** Resolves to the port. Without a host, it listens on every address of both families. */
  public async listen(host: string | undefined, port: number, serve: (socket: net.Socket) => void): Promise<number> {
    this.server.on('connection', (socket: net.Socket) => this.track(socket));
    this.server.on(this.certificate ? 'secureConnection' : 'connection', (socket: net.Socket) => {
      socket.on('error', () => socket.destroy());
      serve(socket);
    });
    await once(this.server.listen({ host, port, backlog: 4096 }), 'listening');
    this.server.on('error', (err) => this.options.log.error({ err }, 'Cannot accept a connection'));
    return (this.server.address() as net.AddressInfo).port;
  }

  /** For new connections. Open ones are left alone. */
  public use(certificate: ServingCertificate): void {
    (this.server as tls.Server).setSecureContext(secureContext(certificate));
    this.certificate = certificate;
  }

  public connectionFrom(peer: Peer): Connection | undefined {
    return this.connections.get(keyOf(peer));
  }

  public stopAccepting(): void {
    this.server.close();
  }

  public closeAll(): void {
    this.connections.forEach((connection) => connection.close());
  }

  /** Runs in the same turn in which the TLS server picks the certificate, so `root` is exact. */
  private track(socket: net.Socket): void {
    const key = keyOf(socket);
    let holds = 0;
    const idle = setTimeout(() => holds === 0 && socket.destroy(), this.options.idleMs ?? DEFAULT_IDLE_MS);
    const connection: Connection = {
      root: this.certificate?.root,
      close: () => socket.destroy(),
      hold: () => {
        holds++;
        return () => {
          if (--holds === 0 && !socket.destroyed) {
            idle.refresh();
          }
        };
      },
    };
    this.connections.set(key, connection);
    socket.once('close', () => {
      clearTimeout(idle);
      if (this.connections.get(key) === connection) {
        this.connections.delete(key);
      }
    });
  }
}

interface Peer {
  readonly remoteAddress?: string;
  readonly remotePort?: number;
}

function keyOf(peer: Peer): string {
  return `${peer.remoteAddress} ${peer.remotePort}`;
}

function secureContext({ chain, key }: ServingCertificate): tls.SecureContextOptions {
  return { cert: chain, key, minVersion: 'TLSv1.2' };
}
