import { createHash } from 'node:crypto';
import * as http from 'node:http';
import * as https from 'node:https';
import { HostAllowList } from '../hosts';
import { Refusal } from '../setback';

const MAX_REDIRECTS = 5;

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
    throw new Refusal('InvalidSource', `${what} must be an http or https URL with no user name or password.`);
  }
  if (base?.protocol === 'https:' && url.protocol !== 'https:') {
    throw new Refusal('InvalidSource', `${what} leads to plain http. Name the http URL itself if you mean it.`);
  }
  if (!hosts.allows(url)) {
    throw new Refusal('HostNotAllowed',
      `${what} leads to ${url.host}, which is not allowed. Have the operator started with ${hosts.flag} ${url.host}.`);
  }
  return url;
}

/** Makes one request, and follows its redirects within the allow-list. */
export async function download(method: 'GET' | 'HEAD', start: string, hosts: HostAllowList, limits: DownloadLimits, stop: AbortSignal):
Promise<Download> {
  let url = allowedUrl(start, hosts);
  const ended = new AbortController();
  const end = (): void => ended.abort();
  const timer = setTimeout(end, limits.timeoutMs);
  stop.addEventListener('abort', end);
  const headers: http.IncomingHttpHeaders[] = [];
  try {
    while (headers.length <= MAX_REDIRECTS) {
      const response = await request(method, url, ended.signal);
      const status = response.statusCode!;
      headers.push(response.headers);
      if (status === 200 && method === 'GET') {
        return { status, headers, body: await readBody(response, url, limits.maxBytes) };
      }
      response.destroy();
      if (![301, 302, 303, 307, 308].includes(status) || !response.headers.location) {
        return { status, headers, body: Buffer.alloc(0) };
      }
      url = allowedUrl(response.headers.location, hosts, url);
    }
    throw new Refusal('SourceUnavailable', `${shownUrl(start)} redirects more than ${MAX_REDIRECTS} times. Name the archive's own URL.`);
  } catch (error) {
    if (error instanceof Refusal || stop.aborted) {
      throw error;
    }
    const { code, message } = error as NodeJS.ErrnoException;
    const why = ended.signal.aborted ? `it took more than ${limits.timeoutMs / 1000}s (--source-timeout)` : message || code;
    throw new Refusal('SourceUnavailable', `Cannot fetch ${shownUrl(url)}: ${why}.`, { cause: error });
  } finally {
    clearTimeout(timer);
    stop.removeEventListener('abort', end);
    end();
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

function request(method: string, url: URL, signal: AbortSignal): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    const options = { method, signal, agent: false, headers: { 'user-agent': 'eks-access-operator' } };
    (url.protocol === 'https:' ? https : http).request(url, options, resolve).on('error', reject).end();
  });
}

async function readBody(response: http.IncomingMessage, url: URL, maxBytes: number): Promise<Buffer> {
  const check = (size: number): void => {
    if (size > maxBytes) {
      throw new Refusal('SourceTooLarge',
        `${shownUrl(url)} is larger than ${maxBytes} bytes. Pack less, or raise the operator's --max-source-bytes.`);
    }
  };
  check(Number(response.headers['content-length'] ?? 0));
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    check(size += chunk.length);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
