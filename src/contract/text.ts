import { detect } from 'encoding-japanese';

const LABELS: Record<string, string> = { UTF16LE: 'utf-16le', UTF16BE: 'utf-16be' };

/** Decodes a file as editors and shells save it: UTF-8 or UTF-16, with or without a byte-order mark, and any line ending. */
export function decodeText(bytes: Uint8Array): string {
  // In YAML and JSON the first character tells the encoding.
  const encoding = LABELS[String(detect(bytes.subarray(0, 2), ['UTF16LE', 'UTF16BE']))];
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch (cause) {
    throw new Error('it is not UTF-8 or UTF-16 text. Save it as UTF-8', { cause });
  }
}
