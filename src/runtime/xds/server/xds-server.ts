import { setTimeout as sleep } from 'node:timers/promises';
import {
  Server, ServerCredentials, type ServerDuplexStream, ServerInterceptingCall, type ServerInterceptor, type ServiceDefinition, status,
} from '@grpc/grpc-js';
import type { Logger } from 'pino';
import type { Acceptor } from './acceptor';
import type { Gate } from '../auth/gate';
import type { ProxyIdentity } from '../auth/owner-chain';

export const DEFAULT_MAX_REQUEST_BYTES = 32 * 1024 * 1024;

/** Time for the last statuses to reach the proxies. */
const SHUTDOWN_GRACE_MS = 2_000;

export type StreamHandler = (call: ServerDuplexStream<any, any>, identity: ProxyIdentity, signal: AbortSignal) => void;

export interface XdsServerOptions {
  readonly gate: Gate;
  readonly acceptor: Acceptor;
  readonly service: ServiceDefinition;
  readonly handlers: Record<string, StreamHandler>;
  readonly maxRequestBytes: number;
  readonly log: Logger;
}

/** The gRPC server: one service, behind the gate. */
export class XdsServer {
  private readonly server: Server;

  public constructor(private readonly options: XdsServerOptions) {
    const { gate, service, handlers } = options;
    this.server = new Server({
      'interceptors': [reportOversizedRequests(options.log), gate.interceptor],
      'grpc.max_receive_message_length': options.maxRequestBytes,
      'grpc.max_concurrent_streams': 1024,
      // Finds the proxies whose node has vanished.
      'grpc.keepalive_time_ms': 30_000,
      'grpc.keepalive_timeout_ms': 20_000,
      'grpc.enable_channelz': 0,
    });
    const admitted = (handler: StreamHandler) => (call: ServerDuplexStream<unknown, unknown>): void => {
      const { identity, signal } = gate.streamOf(call);
      handler(call, identity, signal);
    };
    this.server.addService(service, Object.fromEntries(Object.entries(handlers).map(([method, handler]) => [method, admitted(handler)])));
  }

  /** Resolves to the port. */
  public listen(host: string | undefined, port: number): Promise<number> {
    // The acceptor has dealt with TLS already.
    const injector = this.server.createConnectionInjector(ServerCredentials.createInsecure());
    return this.options.acceptor.listen(host, port, (socket) => injector.injectConnection(socket));
  }

  public async close(): Promise<void> {
    const { gate, acceptor } = this.options;
    acceptor.stopAccepting();
    gate.close();
    const ended = new Promise((resolve) => this.server.tryShutdown(resolve));
    await Promise.race([ended, sleep(SHUTDOWN_GRACE_MS, undefined, { ref: false })]);
    acceptor.closeAll();
    this.server.forceShutdown();
  }
}

/** grpc-js refuses an oversized message below all interceptors, and tells only the client. As the first interceptor, this one gets its own call. */
function reportOversizedRequests(log: Logger): ServerInterceptor {
  return (_, call) => {
    const sendStatus = call.sendStatus.bind(call);
    call.sendStatus = (sent) => {
      if (sent.code === status.RESOURCE_EXHAUSTED) {
        log.error({ peer: call.getPeer(), detail: sent.details }, "A proxy's request is too large. Raise --max-request-bytes");
      }
      sendStatus(sent);
    };
    return new ServerInterceptingCall(call);
  };
}
