import { isUtf8 } from 'node:buffer';
import { decode } from 'whatwg-encoding';

/** Decodes a file as editors and shells save it: UTF-8, or UTF-16 with its byte-order mark, with any line ending. */
export function decodeText(bytes: Uint8Array): string {
  const text = decode(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), 'UTF-8');
  const isDamaged = text.includes('\ufffd') && !isUtf8(bytes);
  if (isDamaged || text.slice(0, 2).includes('\0')) {
    throw new Error('it is not UTF-8 text. Save it as UTF-8');
  }
  return text.replace(/\r\n?/g, '\n');
}
