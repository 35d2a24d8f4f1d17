/** Decodes a file as editors and shells save it: UTF-8 or UTF-16, with or without a byte-order mark, and any line ending. */
export function decodeText(bytes: Uint8Array): string {
  let encoding = 'utf-8';
  if ((bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0)) {
    encoding = 'utf-16le';
  } else if ((bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1] !== 0)) {
    encoding = 'utf-16be';
  }
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(`it is not valid ${encoding.toUpperCase()} text. Save it as UTF-8`, { cause });
  }
  return text.replace(/\r\n?/g, '\n');
}
