import { ApplyError } from '../../apply';
import { describeRef } from '../../kube';

/** A run of this many characters of a secret is masked, because libraries shorten what they quote and templates cut and join. */
const FRAGMENT = 6;
const HASH_BITS_PER_CHARACTER = 3;
const HASHES = 2 ** (FRAGMENT * HASH_BITS_PER_CHARACTER);
const MASK = '***';

/** Hides the scalars within `secrets` in a message: as they are, escaped, base64-encoded or decoded, in either case, whole or in part. */
export function mask(message: string, secrets: readonly unknown[]): string {
  return masker(secrets)(message);
}

/** Like `mask`, for many texts. */
export function masker(secrets: readonly unknown[]): (text: string) => string {
  const all = [...new Set(scalars(secrets))].flatMap(spellings);
  return (text) => all.length > 0 ? hide(text, all) : text;
}

function hide(message: string, all: readonly string[]): string {
  const folded = fold(message);
  const places = new Map<string, number[]>();
  for (let at = 0; at + FRAGMENT <= folded.length; at++) {
    const fragment = folded.slice(at, at + FRAGMENT);
    places.set(fragment, places.get(fragment)?.concat(at) ?? [at]);
  }

  const hidden = new Array<boolean>(message.length).fill(false);
  // A render may have looked up megabytes of Secrets. A table of hashes rules out nearly all of their fragments without making a string.
  const mayOccur = new Uint8Array(HASHES);
  forEachHash(message, (hash) => { mayOccur[hash] = 1; });
  for (const spelling of all) {
    if (spelling.length < FRAGMENT) {
      wordPlaces(folded, fold(spelling)).forEach((at) => hidden.fill(true, at, at + spelling.length));
    }
    forEachHash(spelling, (hash, start) => {
      if (mayOccur[hash]) {
        const fragment = fold(spelling.slice(start, start + FRAGMENT));
        places.get(fragment)?.forEach((at) => hidden.fill(true, at, at + FRAGMENT));
        places.delete(fragment);
      }
    });
  }
  return hidden.map((isHidden, at) => (!isHidden ? message[at] : hidden[at - 1] ? '' : MASK)).join('');
}

/** The API server quotes the values that it refuses. */
export function maskedError<T>(error: T, secrets: readonly unknown[]): T | ApplyError {
  if (!(error instanceof ApplyError)) {
    return error;
  }
  const problem = error.message.slice(error.ref ? `${describeRef(error.ref)}: `.length : 0);
  return new ApplyError(error.reason, mask(problem, secrets), error.ref, error.cause);
}

/** Visits each fragment with a hash that ignores case. */
function forEachHash(text: string, visit: (hash: number, start: number) => void): void {
  for (let end = 0, hash = 0; end < text.length; end++) {
    // eslint-disable-next-line no-bitwise
    hash = ((hash << HASH_BITS_PER_CHARACTER) ^ (text.charCodeAt(end) | 0x20)) & (HASHES - 1);
    if (end >= FRAGMENT - 1) {
      visit(hash, end - FRAGMENT + 1);
    }
  }
}

/** Lower case that keeps every index, which `toLowerCase` does not. */
function fold(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** The strings and numbers within a value, as text. */
export function scalars(value: unknown): string[] {
  if (value instanceof Uint8Array) {
    return [Buffer.from(value).toString()];
  }
  if (typeof value === 'object' && value !== null) {
    return (value instanceof Map ? [...value.values()] : Object.values(value)).flatMap(scalars);
  }
  return typeof value === 'string' || typeof value === 'number' ? [String(value)] : [];
}

function spellings(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const decoded = Buffer.from(secret, 'base64');
  const plain = decoded.toString('base64') === secret ? [secret, decoded.toString()] : [secret];
  // Go prints a []byte as a list of numbers.
  return [...plain, ...plain.map((text) => JSON.stringify(text).slice(1, -1)), bytes.toString('base64'), `[${bytes.subarray(0, 256).join(' ')}]`]
    .map((text) => text.trim())
    .filter((text) => text !== '');
}

/** Where a short secret stands as a word. A line or column number that happens to equal it tells nothing, and is needed. */
function wordPlaces(message: string, word: string): number[] {
  const found: number[] = [];
  for (let at = message.indexOf(word); at >= 0; at = message.indexOf(word, at + 1)) {
    const before = message.slice(Math.max(0, at - 16), at);
    const isPosition = /^\d+$/.test(word) && /(\bline |\bdocument |\.(ya?ml|tpl|txt|json):(\d+:)?)$/.test(before);
    if (!isPosition && !/[a-z0-9]$/.test(before) && !/[a-z0-9]/.test(message[at + word.length] ?? '')) {
      found.push(at);
    }
  }
  return found;
}
