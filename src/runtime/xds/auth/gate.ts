import { type Metadata, ServerInterceptingCall, type ServerInterceptingCallInterface, type ServerInterceptor, status } from '@grpc/grpc-js';
import type { Logger } from 'pino';
import { Counter, Gauge, type Registry } from 'prom-client';
import { AuthError } from './auth-error';
import type { ProxyIdentity } from './owner-chain';
import { type PodToken, type TokenVerifier, expiredToken } from './token';
import type { Connection } from '../server/acceptor';

/** Catches what no event announces, such as a pod that came and went while a watch was down. */
const RECHECK_ALL_MS = 30_000;

/** A call that has passed the gate. */
export interface AdmittedStream {
  readonly identity: ProxyIdentity;
  readonly metadata: Metadata;
  readonly connection: Connection;
  /** Aborts when the stream ends, for whatever reason. */
  readonly signal: AbortSignal;
}

interface OpenStream extends AdmittedStream {
  readonly token: PodToken;
  end(code: status, details: string): void;
}

export interface GateOptions {
  readonly verifier: TokenVerifier;
  /** Finds the Gateway of the token's pod, or rejects with an `AuthError`. */
  readonly identify: (token: PodToken) => Promise<ProxyIdentity>;
  readonly connectionOf: (call: ServerInterceptingCallInterface) => Connection | undefined;
  readonly log: Logger;
  readonly registry: Registry;
}

/** Decides who gets a stream, and for how long. As an interceptor it stands before every method that the server has or will have. */
export class Gate {
  private readonly open = new Map<Metadata, OpenStream>();
  /** The streams that rest on an object, by its uid. */
  private readonly dependents = new Map<string, Set<OpenStream>>();
  private readonly listeners: ((stream: AdmittedStream) => void)[] = [];
  private readonly outcomes: Counter<'outcome'>;
  private readonly revocations: Counter<'reason'>;
  private readonly timer = setInterval(() => this.open.forEach((stream) => this.recheckStream(stream)), RECHECK_ALL_MS).unref();
  private closed = false;

  public constructor(private readonly options: GateOptions) {
    const registers = [options.registry];
    this.outcomes = new Counter({ name: 'xds_authentications_total', help: 'Calls at the gate, by outcome', labelNames: ['outcome'], registers });
    this.revocations = new Counter({ name: 'xds_revoked_streams_total', help: 'Streams ended by the gate', labelNames: ['reason'], registers });
    const gauge: Gauge = new Gauge({ name: 'xds_admitted_streams', help: 'Open, authenticated streams', registers, collect: () => gauge.set(this.open.size) });
  }

  public readonly interceptor: ServerInterceptor = (method, call) => {
    const ended = new AbortController();
    return new ServerInterceptingCall(call, {
      start: (next) => next({
        onReceiveMetadata: (metadata, proceed) => {
          // The handler starts, and messages are read, only after `proceed`.
          this.admit(call, metadata, ended).then(
            (admitted) => admitted && proceed(metadata),
            (error: unknown) => this.refuse(call, method.path, AuthError.of(error)),
          ).catch((err: unknown) => {
            this.options.log.error({ err, method: method.path }, 'A handler failed');
            call.sendStatus({ code: status.INTERNAL, details: 'the control plane failed' });
          });
        },
        onCancel: () => ended.abort(),
      }),
      sendMessage: (message, next) => {
        if (!ended.signal.aborted) {
          next(message);
        }
      },
    });
  };

  /** The stream that a handler has been called for. */
  public streamOf(call: { readonly metadata: Metadata }): AdmittedStream {
    const stream = this.open.get(call.metadata);
    if (!stream) {
      throw new Error('The call has not passed the gate');
    }
    return stream;
  }

  public streams(): AdmittedStream[] {
    return [...this.open.values()];
  }

  public onAdmitted(listener: (stream: AdmittedStream) => void): void {
    this.listeners.push(listener);
  }

  /** Call this when an object has changed or gone. It ends the streams whose owner chain no longer holds. */
  public recheck(uid: string): void {
    this.dependents.get(uid)?.forEach((stream) => this.recheckStream(stream));
  }

  /** Sends every proxy to another replica. */
  public close(): void {
    this.closed = true;
    clearInterval(this.timer);
    this.open.forEach((stream) => stream.end(status.UNAVAILABLE, 'the control plane is shutting down'));
  }

  private async admit(call: ServerInterceptingCallInterface, metadata: Metadata, ended: AbortController): Promise<boolean> {
    const token = await this.options.verifier.verify(bearerToken(metadata));
    const identity = await this.options.identify(token);
    if (this.closed) {
      throw new AuthError('unavailable', 'the control plane is shutting down');
    }
    const connection = this.options.connectionOf(call);
    if (!connection || ended.signal.aborted) {
      return false;
    }
    const end = (code: status, details: string): void => {
      ended.abort();
      call.sendStatus({ code, details });
    };
    this.track({ identity, metadata, connection, token, end, signal: ended.signal });
    return true;
  }

  private track(stream: OpenStream): void {
    const expiry = setTimeout(() => this.revoke(stream, expiredToken()), stream.token.expiresAtMs - Date.now());
    const release = stream.connection.hold();
    this.open.set(stream.metadata, stream);
    for (const uid of stream.identity.chain) {
      this.dependents.set(uid, (this.dependents.get(uid) ?? new Set<OpenStream>()).add(stream));
    }
    stream.signal.addEventListener('abort', () => {
      clearTimeout(expiry);
      release();
      this.open.delete(stream.metadata);
      for (const uid of stream.identity.chain) {
        const streams = this.dependents.get(uid);
        if (streams?.delete(stream) && streams.size === 0) {
          this.dependents.delete(uid);
        }
      }
    });
    this.outcomes.inc({ outcome: 'admitted' });
    this.options.log.debug({ pod: stream.identity.pod }, 'Admitted a proxy');
    this.listeners.forEach((listener) => listener(stream));
  }

  private refuse(call: ServerInterceptingCallInterface, method: string, error: AuthError): void {
    const cause = error.cause instanceof Error ? error.cause.message : error.cause;
    this.outcomes.inc({ outcome: error.reason });
    this.options.log.warn({ peer: call.getPeer(), method, reason: error.reason, detail: error.message, cause }, 'Refused a call');
    call.sendStatus({ code: error.code, details: error.message });
  }

  private recheckStream(stream: OpenStream): void {
    this.options.identify(stream.token).catch((error: unknown) => {
      // An API server that is down says nothing against a proxy.
      if (error instanceof AuthError) {
        this.revoke(stream, error);
      }
    });
  }

  private revoke(stream: OpenStream, error: AuthError): void {
    if (!stream.signal.aborted) {
      this.revocations.inc({ reason: error.reason });
      this.options.log.info({ pod: stream.identity.pod, reason: error.reason, detail: error.message }, 'Ended a stream');
      stream.end(error.code, error.message);
    }
  }
}

/** Envoy before 1.37 cannot put `Bearer` before a credential, so it is optional. */
function bearerToken(metadata: Metadata): string {
  const token = String(metadata.get('authorization')[0] ?? '').replace(/^bearer(\s+|$)/i, '').trim();
  if (!token) {
    throw new AuthError('no_token', 'the authorization header holds no token');
  }
  return token;
}
