import { Alias, Document, ParsedNode, Scalar, YAMLMap, isAlias, isMap, isScalar } from 'yaml';
import { MAX_ALIASED_SIZE, MAX_YAML_DEPTH, YamlDialect } from './dialects';
import { YamlError } from './error';
import { ScalarValue, plainScalar } from './scalars';
import { parseSyntax, sizeInWords, tooDeep, yamlText } from './syntax';

/** It keeps its text, so that a reader who wants a string can have `1.30` and `012345678901` without quotes. */
export interface YamlScalar {
  readonly kind: 'scalar';
  readonly line: number;
  readonly text: string;
  readonly value: ScalarValue;
}

export interface YamlList {
  readonly kind: 'list';
  readonly line: number;
  readonly items: YamlNode[];
}

export interface YamlMap {
  readonly kind: 'map';
  readonly line: number;
  readonly entries: Map<string, YamlEntry>;
}

export interface YamlEntry {
  /** The key's. */
  readonly line: number;
  readonly node: YamlNode;
}

/** An alias is the same node as its anchor. */
export type YamlNode = YamlScalar | YamlList | YamlMap;

interface Anchor {
  readonly target: ParsedNode;
  readonly node: YamlNode;
  /** Roughly in characters, with its own aliases written out. */
  readonly size: number;
  readonly height: number;
}

const TYPED_TAG = /^tag:yaml\.org,2002:(int|float|bool|null)$/;
const BINARY_TAG = 'tag:yaml.org,2002:binary';
const MERGE_KEY = '<<';
const MAX_ALIAS_COUNT = 10_000;

/** The documents of a file, without the empty ones. Throws `YamlError`. */
export function readYaml(input: string | Uint8Array, dialect: YamlDialect): YamlNode[] {
  const { documents, lineOf, check } = parseSyntax(yamlText(input, dialect), dialect);
  documents.forEach(check);
  const builder = new TreeBuilder(dialect, lineOf);
  const nodes = documents.map(({ contents }) => builder.document(contents));
  if (builder.aliasedSize > aliasLimit(dialect)) {
    documents.forEach((document) => checkAliasCount(document, lineOf(document.range[0])));
  }
  return nodes.filter((node) => !isEmpty(node));
}

function aliasLimit({ maxBytes }: YamlDialect): number {
  return Math.max(MAX_ALIASED_SIZE, maxBytes);
}

function checkAliasCount(document: Document.Parsed, line: number): void {
  try {
    document.toJS({ maxAliasCount: MAX_ALIAS_COUNT });
  } catch {
    throw new YamlError('limit', `its aliases expand to more than ${MAX_ALIAS_COUNT} copies of one value. Remove the ones that repeat`, line);
  }
}

/** The plain data of a file that may hold only one document. Throws `YamlError`. */
export function readYamlData(input: string | Uint8Array, dialect: YamlDialect): unknown {
  const [first, second] = readYaml(input, dialect);
  if (second) {
    throw new YamlError('invalid', 'a second document begins here. Keep one', second.line);
  }
  return first && plainData(first);
}

export function plainData(node: YamlNode): unknown {
  switch (node.kind) {
    case 'scalar':
      return node.value;
    case 'list':
      return node.items.map(plainData);
    case 'map':
      return Object.fromEntries([...node.entries].map(([key, entry]) => [key, plainData(entry.node)]));
  }
}

export function isEmpty(node: YamlNode): boolean {
  return node.kind === 'scalar' && node.value === null;
}

/** Turns the documents of one text into nodes, within the limits. */
export class TreeBuilder {
  /** Each alias that was met, for a caller that edits the text. */
  public readonly aliases: { alias: Alias.Parsed; target: ParsedNode; node: YamlNode }[] = [];

  /** What they add when they are written out. */
  public aliasedSize = 0;

  private readonly anchors = new Map<string, Anchor>();
  private size = 0;
  /** The greatest depth under the node that is being built. */
  private deepest = 0;

  public constructor(private readonly dialect: YamlDialect, private readonly lineOf: (offset: number) => number) {}

  public document(root: ParsedNode | null): YamlNode {
    this.anchors.clear();
    return this.build(root, 0, 1);
  }

  private build(source: ParsedNode | null, depth: number, parentLine: number): YamlNode {
    if (!source) {
      return { kind: 'scalar', line: parentLine, text: '', value: null };
    }
    const line = this.lineOf(source.range[0]);
    if (isAlias(source)) {
      return this.follow(source, depth, line);
    }
    if (depth > MAX_YAML_DEPTH) {
      throw tooDeep(line);
    }
    const { size, deepest } = this;
    this.deepest = depth;
    this.size += 2;
    let node: YamlNode;
    if (isScalar(source)) {
      node = this.scalar(source, line);
    } else if (isMap(source)) {
      node = this.map(source, depth, line);
    } else {
      node = { kind: 'list', line, items: source.items.map((item) => this.build(item, depth + 1, line)) };
    }
    if (source.anchor) {
      this.anchors.set(source.anchor, { target: source, node, size: this.size - size, height: this.deepest - depth });
    }
    this.deepest = Math.max(deepest, this.deepest);
    return node;
  }

  private follow(alias: Alias.Parsed, depth: number, line: number): YamlNode {
    const anchor = this.anchors.get(alias.source);
    if (!anchor) {
      throw new YamlError('invalid', 'an alias has no anchor before it. Put quotes around a value that begins with *', line);
    }
    this.size += anchor.size;
    this.aliasedSize += anchor.size;
    this.deepest = Math.max(this.deepest, depth + anchor.height);
    const limit = this.dialect.maxRepeatedSize ?? aliasLimit(this.dialect);
    if (this.aliasedSize > limit) {
      throw new YamlError('limit', `its aliases expand to more than ${sizeInWords(limit)}. Remove the ones that repeat`, line);
    }
    if (this.deepest > MAX_YAML_DEPTH) {
      throw tooDeep(line);
    }
    this.aliases.push({ alias, target: anchor.target, node: anchor.node });
    return anchor.node;
  }

  private scalar(source: Scalar.Parsed, line: number): YamlScalar {
    const written = String(source.value ?? '');
    const text = source.tag === BINARY_TAG ? Buffer.from(written, 'base64').toString() : written;
    const isTyped = source.tag === undefined ? source.type === 'PLAIN' : TYPED_TAG.test(source.tag);
    this.size += text.length;
    return { kind: 'scalar', line, text, value: isTyped ? plainScalar(text, this.dialect) : text };
  }

  private map(source: YAMLMap.Parsed, depth: number, line: number): YamlMap {
    const entries = new Map<string, YamlEntry>();
    const ownKeys = new Set<string>();
    for (const pair of source.items) {
      const key = this.build(pair.key, depth + 1, line);
      if (key.kind !== 'scalar') {
        throw new YamlError('invalid', 'a key is not text. Put quotes around a value that begins with {{', key.line);
      }
      const node = this.build(pair.value, depth + 1, key.line);
      if (key.text === MERGE_KEY && isScalar(pair.key) && pair.key.type === 'PLAIN') {
        this.merge(node, entries, key.line);
        continue;
      }
      const name = this.dialect.typedKeys ? String(key.value ?? '') : key.text;
      if (ownKeys.has(name) && !this.dialect.lastKeyWins) {
        throw new YamlError('invalid', `the key '${name.slice(0, 80)}' is there twice. Keep one, or put a line with --- between two objects`, key.line);
      }
      ownKeys.add(name);
      entries.set(name, { line: key.line, node });
    }
    return { kind: 'map', line, entries };
  }

  /** Of several merged maps the first wins. A key above the merge key wins too, unless the dialect says otherwise. */
  private merge(node: YamlNode, entries: YamlMap['entries'], line: number): void {
    const merged = new Set<string>();
    for (const map of node.kind === 'list' ? node.items : [node]) {
      if (map.kind !== 'map') {
        throw new YamlError('invalid', 'only maps can be merged. Give the alias of a map', line);
      }
      for (const [name, entry] of map.entries) {
        const isKept = this.dialect.mergeOverrides ? merged.has(name) : entries.has(name);
        if (!isKept) {
          entries.set(name, entry);
          merged.add(name);
        }
      }
    }
  }
}
