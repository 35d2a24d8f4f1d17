import { createHash } from 'node:crypto';
import * as http from 'node:http';
import { MAX_REDIRECTS, readAtMost, redirectOf, send } from '../../http';
import { HostAllowList } from '../hosts';
import { ReconcileError, failed } from '../result';

export interface DownloadLimits {
  readonly maxBytes: number;
  /** For the whole download, redirects included. */
  readonly timeoutMs: number;
}

export interface Download {
  readonly status: number;
  /** The headers of each answer, redirects first. */
  readonly headers: readonly http.IncomingHttpHeaders[];
  /** Empty unless a GET succeeded. */
  readonly body: Buffer;
}

/** A URL without its query, which may hold a signature. */
export function shownUrl(url: string | URL): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}

/** Parses a URL, and refuses it unless the operator may fetch it. */
export function allowedUrl(text: string, hosts: HostAllowList, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  const what = base ? `The redirect from ${shownUrl(base)}` : "The source's URL";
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

/** Makes one request, and follows its redirects within the allow-list. */
export async function download(method: 'GET' | 'HEAD', start: string, hosts: HostAllowList, limits: DownloadLimits, stop: AbortSignal):
Promise<Download> {
  let url = allowedUrl(start, hosts);
  const timeout = AbortSignal.timeout(limits.timeoutMs);
  const signal = AbortSignal.any([stop, timeout]);
  const headers: http.IncomingHttpHeaders[] = [];
  try {
    while (headers.length <= MAX_REDIRECTS) {
      const response = await send(url, { method, signal, headers: { 'user-agent': 'eks-access-operator' } });
      const status = response.statusCode!;
      headers.push(response.headers);
      if (status === 200 && method === 'GET') {
        return { status, headers, body: await readBody(response, url, limits.maxBytes) };
      }
      response.destroy();
      const location = redirectOf(response);
      if (!location) {
        return { status, headers, body: Buffer.alloc(0) };
      }
      url = allowedUrl(location, hosts, url);
    }
    throw failed('SourceUnavailable', `${shownUrl(start)} redirects more than ${MAX_REDIRECTS} times. Name the archive's own URL.`);
  } catch (error) {
    if (error instanceof ReconcileError || stop.aborted) {
      throw error;
    }
    const { code, message } = error as NodeJS.ErrnoException;
    const why = timeout.aborted ? `it took more than ${limits.timeoutMs / 1000}s (--source-timeout)` : message || code;
    throw failed('SourceUnavailable', `Cannot fetch ${shownUrl(url)}: ${why}.`, { cause: error });
  }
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

async function readBody(response: http.IncomingMessage, url: URL, maxBytes: number): Promise<Buffer> {
  const body = Number(response.headers['content-length']) > maxBytes ? undefined : await readAtMost(response, maxBytes);
  if (!body) {
    response.destroy();
    throw failed('SourceTooLarge', `${shownUrl(url)} is larger than ${maxBytes} bytes. Pack less, or raise the operator's --max-source-bytes.`);
  }
  return body;
}
