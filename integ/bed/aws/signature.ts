import { createHash, createHmac } from 'node:crypto';
import { HttpRequest } from './service';

/** Signature Version 4, written out here so that the SDK's signer is not checked against itself. */
export function signature(request: HttpRequest, signedHeaders: string, date: string, scope: string, secret: string): string {
  const { url } = request;
  const query = [...url.searchParams]
    .filter(([name]) => name !== 'X-Amz-Signature')
    .map((pair) => pair.map(escape))
    .sort(([a, x], [b, y]) => compare(a, b) || compare(x, y))
    .map((pair) => pair.join('='));
  const canonical = [
    request.method,
    // Every service but S3 signs the path encoded twice.
    scope.includes('/s3/') ? url.pathname : url.pathname.split('/').map(escape).join('/'),
    query.join('&'),
    ...signedHeaders.split(';').map((name) => `${name}:${String(request.headers[name]).trim().replace(/\s+/g, ' ')}`),
    '',
    signedHeaders,
    request.headers['x-amz-content-sha256'] ?? sha256(request.body),
  ].join('\n');
  const key = scope.split('/').reduce<Buffer>((derived, part) => createHmac('sha256', derived).update(part).digest(), Buffer.from(`AWS4${secret}`));
  return createHmac('sha256', key).update(['AWS4-HMAC-SHA256', date, scope, sha256(canonical)].join('\n')).digest('hex');
}

function escape(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

function sha256(data: string | Buffer): string {
  return createHash('sha256').update(data).digest('hex');
}
