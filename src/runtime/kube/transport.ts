import { setMaxListeners } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import * as tls from 'node:tls';
import { ConnectionError, apiError } from './errors';
import { toJson } from './objects';
import { backoffDelay, sleep } from './timing';

/** What a kubeconfig contributes to each request. */
export interface Credentials {
  readonly headers: Record<string, string | string[]>;
  /** A client certificate may rotate. Sockets are pooled by certificate, so two never share one. */
  readonly cert?: string | Buffer;
  readonly key?: string | Buffer;
  /** The cluster's authority may rotate too. It overrides the connection's. */
  readonly ca?: string | Buffer;
}

export interface RequestRecord {
  readonly method: string;
  /** 0 when no answer came. */
  readonly status: number;
  readonly seconds: number;
}

/** How to reach and enter a cluster. Certificates and keys are PEM text, never paths. */
export interface ConnectionOptions {
  readonly server: string;
  readonly ca?: string | Buffer;
  readonly cert?: string | Buffer;
  readonly key?: string | Buffer;
  readonly serverName?: string;
  readonly insecureSkipTlsVerify?: boolean;
  /** A callback is asked before each request, so it should cache. `rejected` says that its last answer got a 401. */
  readonly token?: string | ((rejected: boolean) => Promise<string>);
  readonly basicAuth?: { readonly username: string; readonly password: string };
  /** The general form of `token`, for kubeconfigs. */
  readonly credentials?: (rejected: boolean) => Promise<Credentials>;
  /** Makes the socket pools, for connections through a proxy. */
  readonly createAgent?: (options: https.AgentOptions) => http.Agent;
  /** The limit for one request, with its retries and its wait for a socket. Default: 30 s. */
  readonly timeoutMs?: number;
  /** Default: 64. Each watch has a socket of its own besides. */
  readonly maxSockets?: number;
  /** Called at the last moment before a write is sent. If it throws, nothing is sent. */
  readonly beforeWrite?: () => void;
  /** Set if a tenant chose the server, which may then be any service. Only a Kubernetes Status is quoted from it. */
  readonly untrusted?: boolean;
  readonly userAgent?: string;
  readonly onRequest?: (record: RequestRecord) => void;
}

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly query?: Record<string, string | number | boolean | undefined>;
  readonly body?: unknown;
  readonly contentType?: string;
  readonly accept?: string;
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

type Headers = Credentials['headers'];

interface Exchange {
  readonly response: http.IncomingMessage;
  /** Ends the time limit. */
  disarm(): void;
}

const MAX_ATTEMPTS = 10;
/** A page of 500 of the largest objects would be more, so lists ask for smaller pages when they meet it. */
const MAX_ANSWER_BYTES = 128 * 1024 * 1024;
const MAX_UNTRUSTED_ANSWER_BYTES = 16 * 1024 * 1024;
const STALE_SOCKET = 'ESTALESOCKET';

/** HTTP to one API server over kept-alive sockets, with time limits and the retries that are always safe. */
export class Transport {
  private readonly url: URL;
  private readonly requests: http.Agent;
  private readonly watches: http.Agent;
  private context?: { readonly cert?: string; readonly ca?: string; readonly value: tls.SecureContext };

  constructor(private readonly options: ConnectionOptions) {
    if (!URL.canParse(options.server) || !/^https?:\/\//i.test(options.server)) {
      throw new Error('The address of the API server must be a URL that begins with https:// or http://.');
    }
    this.url = new URL(options.server);
    const pool: https.AgentOptions = {
      keepAlive: true,
      keepAliveMsecs: 15_000,
      noDelay: true,
      rejectUnauthorized: !options.insecureSkipTlsVerify,
      ...options.serverName && { servername: options.serverName },
    };
    const createAgent = options.createAgent ?? ((settings) => this.url.protocol === 'https:' ? new https.Agent(settings) : new http.Agent(settings));
    // Idle sockets are dropped before a load balancer or a NAT forgets them.
    this.requests = createAgent({ ...pool, maxSockets: options.maxSockets ?? 64, timeout: 50_000 });
    this.watches = createAgent({ ...pool, maxFreeSockets: 4 });
  }

  public async text(request: Request, headers: Headers): Promise<string> {
    return this.read(await this.open(request, headers, this.requests), request);
  }

  public async json<T>(request: Request, headers: Headers): Promise<T> {
    const text = await this.text(request, headers);
    try {
      return JSON.parse(text);
    } catch {
      // The parser's own message quotes the text, which may be a Secret.
      throw new ConnectionError(`The answer to ${request.method} ${request.path} from ${this.url.origin} is not JSON.`, 'EBADANSWER');
    }
  }

  /** Opens a long-lived response. The time limit covers its headers only. */
  public async stream(request: Request, headers: Headers): Promise<http.IncomingMessage> {
    const exchange = await this.open(request, headers, this.watches);
    exchange.disarm();
    return exchange.response;
  }

  public close(): void {
    this.requests.destroy();
    this.watches.destroy();
  }

  private async open(request: Request, headers: Headers, agent: http.Agent): Promise<Exchange> {
    const deadline = Date.now() + (request.timeoutMs ?? this.options.timeoutMs ?? 30_000);
    const renewable = typeof this.options.token === 'function' || this.options.credentials !== undefined;
    let unauthorized = 0;
    let rejected = false;
    for (let attempt = 1; ; attempt++) {
      const credentials = await this.credentials(rejected);
      rejected = false;
      let exchange: Exchange;
      try {
        exchange = await this.send(request, { ...credentials, headers: { ...credentials.headers, ...headers } }, agent, deadline);
      } catch (error) {
        if (error instanceof ConnectionError && error.code === STALE_SOCKET && isRepeatable(request) && attempt < MAX_ATTEMPTS) {
          continue;
        }
        throw error;
      }
      const status = exchange.response.statusCode!;
      if (status >= 200 && status < 300) {
        return exchange;
      }
      const failure = apiError(request, status, await this.read(exchange, request), this.options.untrusted);
      if (status === 401 && renewable && unauthorized++ === 0) {
        rejected = true;
        continue;
      }
      const pause = retryDelay(status, exchange.response.headers['retry-after'], attempt);
      if (pause === undefined || attempt >= MAX_ATTEMPTS || Date.now() + pause >= deadline) {
        throw failure;
      }
      await sleep(pause, request.signal);
    }
  }

  private async credentials(rejected: boolean): Promise<Credentials> {
    const { credentials, token, basicAuth, cert, key } = this.options;
    if (credentials) {
      return credentials(rejected);
    }
    const headers: Headers = {};
    if (token) {
      headers.Authorization = `Bearer ${(typeof token === 'string' ? token : await token(rejected)).trim()}`;
    } else if (basicAuth) {
      headers.Authorization = `Basic ${Buffer.from(`${basicAuth.username}:${basicAuth.password}`).toString('base64')}`;
    }
    return { headers, cert, key };
  }

  private send(request: Request, { headers, cert, key, ca }: Credentials, agent: http.Agent, deadline: number): Promise<Exchange> {
    const { method, signal } = request;
    if (signal) {
      signal.throwIfAborted();
      // Any number of requests may share a signal.
      setMaxListeners(0, signal);
    }
    const body = request.body === undefined ? undefined : Buffer.from(yamlSafe(toJson(request.body)));
    const started = performance.now();
    const record = (status: number): void => this.options.onRequest?.({ method, status, seconds: (performance.now() - started) / 1000 });

    return new Promise((resolve, reject) => {
      const outgoing = (this.url.protocol === 'https:' ? https : http).request({
        agent,
        ...this.url.protocol === 'https:' && this.tlsOptions(cert?.toString(), key, ca?.toString()),
        method,
        host: this.url.hostname.replace(/^\[|\]$/g, ''),
        port: this.url.port,
        path: `${this.url.pathname.replace(/\/$/, '')}${request.path}${queryString(request.query)}`,
        headers: {
          'Accept': request.accept ?? 'application/json',
          'User-Agent': this.options.userAgent ?? 'eks-access',
          ...body && { 'Content-Type': request.contentType ?? 'application/json', 'Content-Length': body.length },
          ...headers,
        },
      });
      let response: http.IncomingMessage | undefined;
      let settled = false;
      const fail = (error: Error): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        if (!settled) {
          settled = true;
          record(0);
          // A request that still waits for a socket reports nothing when it is destroyed.
          reject(error);
        }
        (response ?? outgoing).destroy(error);
      };
      const abort = (): void => fail(signal!.reason);
      const timer = setTimeout(() => fail(this.failure(request, 'ETIMEDOUT', 'no answer within the time limit')), deadline - Date.now());
      signal?.addEventListener('abort', abort);

      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        const stale = outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
        fail(this.failure(request, stale ? STALE_SOCKET : error.code ?? 'EUNKNOWN', error.message, error));
      });
      outgoing.on('response', (incoming) => {
        response = incoming;
        settled = true;
        record(incoming.statusCode!);
        // Whoever reads the response sees its error. Until then it must not end the process.
        incoming.on('error', () => undefined).on('close', () => {
          clearTimeout(timer);
          signal?.removeEventListener('abort', abort);
        });
        resolve({ response: incoming, disarm: () => clearTimeout(timer) });
      });
      const { beforeWrite } = this.options;
      if (!beforeWrite || method === 'GET') {
        outgoing.end(body);
        return;
      }
      whenConnected(outgoing, () => {
        try {
          beforeWrite();
          outgoing.end(body);
        } catch (error) {
          fail(error as Error);
        }
      });
    });
  }

  /** Node would otherwise parse the certificates again for each socket. `cert` is there to name the pool. */
  private tlsOptions(cert: string | undefined, key: Credentials['key'], ca: string | undefined): { cert?: string; secureContext: tls.SecureContext } {
    if (!this.context || this.context.cert !== cert || this.context.ca !== ca) {
      this.context = { cert, ca, value: tls.createSecureContext({ ca: ca ?? this.options.ca, cert, key }) };
    }
    return { cert, secureContext: this.context.value };
  }

  private read({ response }: Exchange, request: Request): Promise<string> {
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      const maxBytes = this.options.untrusted ? MAX_UNTRUSTED_ANSWER_BYTES : MAX_ANSWER_BYTES;
      let size = 0;
      const broken = (): void => {
        const error = response.errored;
        const known = error instanceof ConnectionError || (request.signal?.aborted && error);
        reject(known ? error : this.failure(request, 'ECONNRESET', 'the answer broke off', error));
      };
      if (response.destroyed) {
        broken();
        return;
      }
      response.on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > maxBytes) {
          response.destroy(this.failure(request, 'ETOOLARGE', `the answer is larger than ${maxBytes / 2 ** 20} MiB`));
        }
      });
      response.on('end', () => resolve(Buffer.concat(chunks).toString()));
      response.on('close', () => response.readableEnded || broken());
    });
  }

  private failure(request: Request, code: string, problem: string, cause?: unknown): ConnectionError {
    return new ConnectionError(`${request.method} ${request.path} to ${this.url.origin} failed: ${problem || code}.`, code, cause);
  }
}

/** Calls back when a request's bytes would leave at once. Until then Node would hold them, for however long. */
function whenConnected(request: http.ClientRequest, callback: () => void): void {
  request.once('socket', (socket) => {
    if (socket.connecting) {
      socket.once(socket instanceof tls.TLSSocket ? 'secureConnect' : 'connect', callback);
    } else {
      callback();
    }
  });
}

/** The server reads an apply as YAML, which refuses these characters or folds them into spaces unless they are escaped. */
function yamlSafe(json: string): string {
  return json.replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Whether sending it twice does no more than sending it once. */
function isRepeatable(request: Request): boolean {
  return request.method !== 'POST' && request.contentType !== 'application/json-patch+json';
}

function retryDelay(status: number, retryAfter: string | undefined, attempt: number): number | undefined {
  const askedMs = /^\d+$/.test(retryAfter ?? '') ? Number(retryAfter) * 1000 : undefined;
  if (status === 429) {
    return (askedMs ?? 0) + backoffDelay(attempt, 50, 2000);
  }
  return status >= 500 ? askedMs : undefined;
}

function queryString(query: Request['query']): string {
  const pairs = Object.entries(query ?? {}).filter(([, value]) => value !== undefined && value !== '');
  return pairs.length === 0 ? '' : `?${pairs.map(([name, value]) => `${name}=${encodeURIComponent(value!)}`).join('&')}`;
}
