import * as fs from 'node:fs';
import { Document, LineCounter, Node, Parser, Scalar, isAlias, isMap, isScalar, isSeq, parseAllDocuments, visit } from 'yaml';
import { Findings, Location } from './findings';
import { decodeText } from '../../contract/text';
import { syntaxProblem } from '../../contract/yaml-errors';

const MAX_BYTES = 1024 * 1024;
const MAX_DEPTH = 32;
/** Aliases count each time that they are used. */
const MAX_VALUES = 200_000;

/** A value in the file. A scalar keeps its text, so that `1.30` and `012345678901` need no quotes. */
export type Value =
  | { readonly kind: 'scalar'; readonly at: Location; readonly text: string; readonly typed: unknown }
  | { readonly kind: 'list'; readonly at: Location; readonly items: Value[] }
  | { readonly kind: 'map'; readonly at: Location; readonly entries: Map<string, Value> };

const WHOLE_FILE: Location = { path: '', line: 1 };

class Refusal extends Error {
  constructor(message: string, public readonly at: Location = WHOLE_FILE) {
    super(message);
  }
}

/** Reads the one YAML or JSON document of a file, with aliases and merge keys resolved. */
export function readDocument(file: string, findings: Findings): Value | undefined {
  try {
    return parse(readText(file));
  } catch (error) {
    if (error instanceof Refusal) {
      return findings.invalid(error.at, error.message);
    }
    throw error;
  }
}

function readText(file: string): string {
  // Not by the file's size, which a pipe does not have.
  const buffer = Buffer.alloc(MAX_BYTES + 1);
  let length = 0;
  try {
    const descriptor = fs.openSync(file, 'r');
    try {
      for (let count = 1; count > 0 && length < buffer.length; length += count) {
        count = fs.readSync(descriptor, buffer, length, buffer.length - length, null);
      }
    } finally {
      fs.closeSync(descriptor);
    }
    if (length > MAX_BYTES) {
      throw new Error('it is larger than 1 MiB. Give an eksctl ClusterConfig');
    }
    return decodeText(buffer.subarray(0, length));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const why = { ENOENT: 'there is no such file. Check the path', EISDIR: 'it is a folder. Give the file' }[code ?? ''] ?? message;
    throw new Refusal(`cannot be read: ${why}.`);
  }
}

function parse(text: string): Value {
  refuseDeepNesting(text);
  const lineCounter = new LineCounter();
  const lineOf = (offset: number | undefined): number => lineCounter.linePos(offset ?? 0).line;
  const documents = parseAllDocuments(text, { lineCounter, uniqueKeys: false, prettyErrors: false });
  const error = documents.flatMap((document) => document.errors)[0];
  if (error) {
    throw new Refusal(`this is not valid YAML: ${syntaxProblem(text, error.code)}.`, { path: '', line: lineOf(error.pos[0]) });
  }
  const [document, second] = documents.filter(({ contents }) => contents && !(isScalar(contents) && contents.value === null));
  if (!document) {
    throw new Refusal('the file is empty. Give an eksctl ClusterConfig.');
  }
  if (second) {
    throw new Refusal('a second document begins here. Keep one ClusterConfig in a file.', { path: '', line: lineOf(second.range[0]) });
  }
  return convert(document, lineOf);
}

// The parser's own recursion would run out of stack, slowly.
function refuseDeepNesting(text: string): void {
  const parser = new Parser();
  const next = parser.next.bind(parser);
  parser.next = (source) => {
    if (parser.stack.length > MAX_DEPTH + 2) {
      throw new Refusal(`values are nested more than ${MAX_DEPTH} deep.`, { path: '', line: text.slice(0, parser.offset).split('\n').length });
    }
    return next(source);
  };
  Array.from(parser.parse(text));
}

function convert(document: Document, lineOf: (offset: number | undefined) => number): Value {
  const targets = new Map<Node, Node | undefined>();
  const anchors = new Map<string, Node>();
  visit(document, {
    Node: (_, node) => void (isAlias(node) ? targets.set(node, anchors.get(node.source)) : node.anchor && anchors.set(node.anchor, node)),
  });
  let count = 0;

  const walk = (node: unknown, at: Location, depth: number): Value | undefined => {
    if (++count > MAX_VALUES || depth > MAX_DEPTH) {
      throw new Refusal(`with its aliases, the file has more than ${MAX_VALUES} values or ${MAX_DEPTH} levels. Remove the ones that repeat.`);
    }
    if (isAlias(node)) {
      if (!targets.get(node)) {
        throw new Refusal(`*${node.source} refers to no anchor. Define &${node.source} above it, or put the value in quotes.`, at);
      }
      return walk(targets.get(node), at, depth + 1);
    }
    if (isSeq<Node>(node)) {
      const items = node.items.map((item, index) => walk(item, { path: `${at.path}[${index}]`, line: lineOf(item.range?.[0]) }, depth + 1));
      return { kind: 'list', at, items: items.filter((item) => item !== undefined) };
    }
    if (isMap<Node, Node>(node)) {
      const merged = new Map<string, Value>();
      const own = new Map<string, Value | undefined>();
      for (const { key, value } of node.items) {
        const name = isScalar(key) ? textOf(key) : String(key);
        const place = { path: at.path ? `${at.path}.${name}` : name, line: lineOf(key?.range?.[0]) };
        if (name === '<<') {
          // Of several merged maps, the first wins.
          const maps = (isSeq(value) ? [...value.items].reverse() : [value]).map((item) => walk(item, at, depth + 1));
          for (const map of maps) {
            if (map?.kind !== 'map') {
              throw new Refusal('only maps can be merged. Give the alias of a map.', place);
            }
            map.entries.forEach((entry, entryName) => merged.set(entryName, entry));
          }
        } else if (own.has(name)) {
          throw new Refusal('this key is given twice. Keep one.', place);
        } else {
          own.set(name, walk(value, place, depth + 1) ?? { kind: 'scalar', at: place, text: '', typed: null });
        }
      }
      return { kind: 'map', at, entries: new Map([...merged, ...own as Map<string, Value>]) };
    }
    return isScalar(node) && node.value !== null ? { kind: 'scalar', at, text: textOf(node), typed: node.value } : undefined;
  };
  return walk(document.contents, WHOLE_FILE, 0)!;
}

function textOf(scalar: Scalar): string {
  return typeof scalar.value === 'string' ? scalar.value : scalar.source ?? String(scalar.value);
}
