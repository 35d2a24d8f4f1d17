import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack as tar } from 'tar-stream';

export type Entry = Parameters<ReturnType<typeof tar>['entry']>[0] & { content?: string };

export async function pack(...entries: Entry[]): Promise<Buffer> {
  const archive = tar();
  entries.forEach(({ content, ...header }) => archive.entry(header, content ?? ''));
  archive.finalize();
  return gzipSync(await buffer(archive as any));
}
