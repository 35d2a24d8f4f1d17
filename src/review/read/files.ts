import * as fs from 'node:fs';
import { decodeText } from '../../contract/text';
import { InputError } from '../errors';

const REASONS: Record<string, string> = {
  ENOENT: 'it does not exist',
  ENOTDIR: 'it does not exist',
  EISDIR: 'it is a folder',
  EACCES: 'you may not read it',
};

/** What a message calls it. */
export function sourceName(file: string): string {
  return file === '-' ? '<stdin>' : file;
}

/** Reads a user's file, or standard input for `-`, as editors and shells save text. */
export function readText(file: string, maxMebibytes: number): string {
  try {
    return decodeText(readUpTo(file, maxMebibytes));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new InputError(`Cannot read ${sourceName(file)}: ${REASONS[code] ?? message}.`, { cause: error });
  }
}

// A pipe has no size to look at first.
function readUpTo(file: string, maxMebibytes: number): Buffer {
  // Not /dev/stdin, which Windows lacks and which cannot be opened on a socket.
  const descriptor = file === '-' ? 0 : fs.openSync(file, 'r');
  try {
    const chunks: Buffer[] = [];
    for (let total = 0; total <= maxMebibytes * 1024 * 1024;) {
      const chunk = Buffer.allocUnsafe(64 * 1024);
      const length = fs.readSync(descriptor, chunk);
      if (length === 0) {
        return Buffer.concat(chunks);
      }
      chunks.push(chunk.subarray(0, length));
      total += length;
    }
    throw new Error(`it is larger than ${maxMebibytes} MiB`);
  } finally {
    if (file !== '-') {
      fs.closeSync(descriptor);
    }
  }
}
