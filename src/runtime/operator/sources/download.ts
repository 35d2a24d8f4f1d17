import { createHash } from 'node:crypto';
import * as http from 'node:http';
import { rootCertificates } from 'node:tls';
import { MAX_REDIRECTS, readAtMost, redirectOf, send } from '../../http';
import { HostAllowList } from '../hosts';
import { ReconcileError, failed } from '../result';

export interface DownloadLimits {
  readonly maxBytes: number;
  /** For the whole download, redirects included. */
  readonly timeoutMs: number;
}

export interface WebRequest {
  /** Default: GET. */
  readonly method?: 'GET' | 'HEAD' | 'POST';
  readonly headers?: Record<string, string>;
  readonly body?: Buffer;
  /** It is sent to this origin and to no other, wherever a link or a redirect leads. */
  readonly login?: { readonly origin: string; readonly authorization: string };
  /** In place of the limit for archives. */
  readonly maxBytes?: number;
}

export interface Download {
  /** Where the redirects ended. */
  readonly url: URL;
  readonly status: number;
  /** The headers of each answer, redirects first. */
  readonly headers: readonly http.IncomingHttpHeaders[];
  /** Empty unless the status is 200. */
  readonly body: Buffer;
}

/** A URL without its query, which may hold a signature. */
export function shownUrl(url: string | URL): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

/** Parses a URL, and refuses it unless the operator may fetch it. `base` is what redirected or linked to it. */
export function allowedUrl(text: string, hosts: HostAllowList, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  const what = base ? `The link or redirect from ${shownUrl(base)}` : "The source's URL";
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
    throw failed('InvalidSource', `${what} must be an http or https URL with no user name or password.`);
  }
  if (base?.protocol === 'https:' && url.protocol !== 'https:') {
    throw failed('InvalidSource', `${what} leads to plain http. Name the http URL itself if you mean it.`);
  }
  if (!hosts.allows(url)) {
    throw failed('HostNotAllowed',
      `${what} leads to ${url.host}, which is not allowed. Have the operator started with ${hosts.flag} ${url.host}.`);
  }
  return url;
}

/** Requests on a tenant's behalf, within the allow-list and the limits. */
export class Web {
  /** @param ca PEM. It is trusted beside the system's authorities. */
  public constructor(
    public readonly hosts: HostAllowList,
    public readonly limits: DownloadLimits,
    public readonly signal: AbortSignal,
    private readonly ca?: string,
  ) {}

  /** Follows redirects, and throws unless the answer is 200. */
  public async fetch(url: string, request: WebRequest = {}): Promise<Download> {
    return successful(await this.request(url, request), request);
  }

  /** Follows redirects. */
  public async request(start: string, request: WebRequest = {}): Promise<Download> {
    const { method = 'GET', body, login, maxBytes } = request;
    let url = allowedUrl(start, this.hosts);
    const timeout = AbortSignal.timeout(this.limits.timeoutMs);
    const signal = AbortSignal.any([this.signal, timeout]);
    const headers: http.IncomingHttpHeaders[] = [];
    try {
      while (headers.length <= MAX_REDIRECTS) {
        const sent = { 'user-agent': 'eks-access-operator', ...request.headers, ...login?.origin === url.origin && { authorization: login.authorization } };
        const response = await send(url, { method, signal, headers: sent, body, ca: this.ca && [...rootCertificates, this.ca].join('\n') });
        const status = response.statusCode!;
        headers.push(response.headers);
        if (status === 200 && method !== 'HEAD') {
          return { url, status, headers, body: await this.read(response, url, maxBytes) };
        }
        response.destroy();
        const location = redirectOf(response);
        if (!location) {
          return { url, status, headers, body: Buffer.alloc(0) };
        }
        url = allowedUrl(location, this.hosts, url);
      }
      throw failed('SourceUnavailable', `${shownUrl(start)} redirects more than ${MAX_REDIRECTS} times. Name the archive's own URL.`);
    } catch (error) {
      if (error instanceof ReconcileError || this.signal.aborted) {
        throw error;
      }
      const { code, message } = error as NodeJS.ErrnoException;
      const problem = code === 'EPROTO' ? 'the server does not speak TLS. Give an http URL, or for a registry insecure: true' : message || code;
      const why = timeout.aborted ? `it took more than ${this.limits.timeoutMs / 1000}s (--source-timeout)` : problem;
      throw failed('SourceUnavailable', `Cannot fetch ${shownUrl(url)}: ${why}.`, { cause: error });
    }
  }

  private async read(response: http.IncomingMessage, url: URL, ownLimit: number | undefined): Promise<Buffer> {
    const maxBytes = ownLimit ?? this.limits.maxBytes;
    const body = Number(response.headers['content-length']) > maxBytes ? undefined : await readAtMost(response, maxBytes);
    if (!body) {
      response.destroy();
      throw ownLimit ? failed('SourceTooLarge', `${shownUrl(url)} is larger than its limit of ${ownLimit} bytes.`) : tooLarge(shownUrl(url), maxBytes);
    }
    return body;
  }
}

export function successful(answer: Download, { login }: WebRequest): Download {
  const { url, status } = answer;
  const problem = `Cannot fetch ${shownUrl(url)}: the server answered ${status}.`;
  if (login?.origin === url.origin && (status === 401 || status === 403)) {
    throw failed('LoginFailed', `${problem} Check the name, and the credentials of the source.`);
  }
  if (status !== 200) {
    throw failed('SourceUnavailable', status === 401 ? `${problem} If it is private, give the source a secretRef.` : problem);
  }
  return answer;
}

export function tooLarge(origin: string, maxBytes: number): ReconcileError {
  return failed('SourceTooLarge', `${origin} is larger than ${maxBytes} bytes. Pack less, or raise the operator's --max-source-bytes.`);
}

/** From the first answer that has it. */
export function headerOf({ headers }: Download, name: string): string | undefined {
  return headers.map((each) => each[name.toLowerCase()]).find(Boolean)?.toString().slice(0, 256);
}

/** Whether a digest is a hash of the bytes, which can be checked, rather than a server's opaque tag. */
export function isContentDigest(digest: string): boolean {
  return /^(sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})$/.test(digest);
}

/** The digest of some bytes, by the algorithm of another content digest. */
export function contentDigest(bytes: Buffer, like: string = 'sha256:'): string {
  const [algorithm] = like.split(':');
  return `${algorithm}:${createHash(algorithm).update(bytes).digest('hex')}`;
}

/** Throws unless the bytes have this content digest. */
export function verified(bytes: Buffer, origin: string, digest: string): Buffer {
  const actual = contentDigest(bytes, digest);
  if (actual !== digest) {
    throw failed('DigestMismatch', `${origin} has the digest ${actual}, not ${digest}. If the archive is right, correct the digest.`);
  }
  return bytes;
}
