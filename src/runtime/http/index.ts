/** Requests to servers outside the cluster. They honour HTTPS_PROXY, HTTP_PROXY and NO_PROXY. */
import * as http from 'node:http';
import * as https from 'node:https';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';

export const MAX_REDIRECTS = 5;

export interface HttpRequest {
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: Buffer;
  /** PEM. It replaces the system's authorities. */
  readonly ca?: string;
  readonly signal: AbortSignal;
}

/** Undefined if the URL is to be reached directly. */
export function proxyAgent(url: URL): http.Agent | undefined {
  const proxy = getProxyForUrl(url.href);
  if (!proxy) {
    return undefined;
  }
  if (!URL.canParse(proxy)) {
    // Node's own error would quote it, with its password.
    throw new Error('the address in HTTPS_PROXY or HTTP_PROXY is not a URL');
  }
  return url.protocol === 'https:' ? new HttpsProxyAgent(proxy) : new HttpProxyAgent(proxy);
}

/** Makes one request, on a connection of its own. It follows no redirect. */
export function send(url: URL, { method, headers, body, ca, signal }: HttpRequest): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    const options = { method, headers, ca, signal, agent: proxyAgent(url) ?? false };
    (url.protocol === 'https:' ? https : http).request(url, options, resolve).on('error', reject).end(body);
    // A request that still waits for a proxy's tunnel reports no abort.
    signal.addEventListener('abort', () => reject(signal.reason), { once: true });
  });
}

/** Where an answer redirects to, if it does. */
export function redirectOf({ statusCode, headers }: http.IncomingMessage): string | undefined {
  return [301, 302, 303, 307, 308].includes(statusCode!) ? headers.location : undefined;
}

/** Undefined if there are more than `maxBytes`, of which the rest is not read. */
export async function readAtMost(body: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes) {
      return undefined;
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
