import { parseAllDocuments, ScalarTag, Tags } from 'yaml';
import { RenderError } from './types';
import { decodeText } from '../../../contract/text';
import { syntaxProblem } from '../../../contract/yaml-errors';
import { yamlExcess } from '../yaml-size';

export type Values = Record<string, unknown>;

const MAX_BYTES = 2 ** 20;
const MAX_LINES = 25_000;
const MAX_NESTING = 100;
/** In characters, with every alias written out. */
const MAX_EXPANDED = 4 * MAX_BYTES;

/** Digits that a number would change: an account id with a leading zero, or an integer beyond 2^53. */
const DIGITS_AS_TEXT: ScalarTag = {
  tag: 'tag:yaml.org,2002:str',
  default: true,
  test: /^(0\d{9,}|-?\d{16,})$/,
  resolve: (digits) => (digits[0] !== '0' && Number.isSafeInteger(Number(digits)) ? Number(digits) : digits),
};

/** Where Go's reading of numbers differs from YAML 1.1's. */
const GO_SCALARS: ScalarTag[] = [
  { tag: 'tag:yaml.org,2002:int', default: true, test: /^0o[0-7]+$/, resolve: (text) => parseInt(text.slice(2), 8) },
  { tag: 'tag:yaml.org,2002:str', default: true, test: /^[-+]?(\.|\.?[eE][-+]?\d+)$/, resolve: (text) => text },
];

/** YAML 1.1 as Helm reads it: `0644` is octal and `yes` is true, but dates and `1:30` are text. */
function helmTags(tags: Tags): Tags {
  const kept = tags.filter((tag) => typeof tag === 'string' || !(tag.format === 'TIME' || /:(timestamp|binary|set|omap|pairs)$/.test(tag.tag)));
  return [DIGITS_AS_TEXT, ...GO_SCALARS, ...kept];
}

/** Reads a values file. `what` names it in errors, which never quote it, since it usually comes from a Secret. */
export function parseValues(content: string | Uint8Array, what: string): Values {
  if (Buffer.byteLength(content) > MAX_BYTES) {
    throw new RenderError('LimitExceeded', `${what} is larger than 1 MiB.`);
  }
  const text = decode(content, what);
  const excess = yamlExcess(text, MAX_LINES);
  if (excess) {
    throw new RenderError('LimitExceeded', `${what} ${excess}. Move bulky data into the source.`);
  }
  let expanded = 0;
  const documents = parseAllDocuments(text, { version: '1.1', customTags: helmTags, uniqueKeys: false, logLevel: 'silent' });
  return mergeValues(...documents.map((document) => {
    const [error] = document.errors;
    if (error) {
      throw new RenderError('Invalid', `${what} is not valid YAML at line ${error.linePos?.[0].line ?? 1} (${syntaxProblem(text, error.code)}).`);
    }
    let values: unknown;
    try {
      values = document.toJS({ maxAliasCount: 10_000 }) ?? {};
    } catch {
      throw new RenderError('Invalid', `${what} has an alias that names no anchor or expands too far. Quote a value that starts with *.`);
    }
    if (!isMapping(values)) {
      throw new RenderError('Invalid', `${what} must hold a mapping, such as 'replicas: 2'.`);
    }
    expanded += sizeOfPlainData(values, what, 0);
    if (expanded > MAX_EXPANDED) {
      throw new RenderError('LimitExceeded', `${what} is larger than 4 MiB with its aliases written out. Repeat the value in the template instead.`);
    }
    return values;
  }));
}

/** Merges mappings deeply. A later layer wins, and replaces lists whole. A null is kept: it deletes a chart's default. */
export function mergeValues(...layers: readonly (object | undefined)[]): Values {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const earlier = merged.get(key);
    merged.set(key, isMapping(earlier) && isMapping(value) ? mergeValues(earlier, value) : value);
  }
  return Object.fromEntries(merged);
}

function isMapping(value: unknown): value is Values {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Roughly its length as JSON. Throws on what JSON cannot hold. */
function sizeOfPlainData(value: unknown, what: string, depth: number): number {
  if (depth > MAX_NESTING) {
    throw new RenderError('LimitExceeded', `${what} is nested more than ${MAX_NESTING} levels deep.`);
  }
  if (typeof value === 'number' && !Number.isFinite(value)) {
    throw new RenderError('Invalid', `${what} has a value that reads as an infinite number or as .nan. Quote it.`);
  }
  if (typeof value !== 'object' || value === null) {
    return String(value).length + 2;
  }
  let size = 2;
  for (const [key, child] of Object.entries(value)) {
    size += size > MAX_EXPANDED ? 0 : key.length + sizeOfPlainData(child, what, depth + 1);
  }
  return size;
}

function decode(content: string | Uint8Array, what: string): string {
  try {
    return decodeText(Buffer.from(content));
  } catch {
    throw new RenderError('Invalid', `${what} is not UTF-8 text. Save it as UTF-8.`);
  }
}
