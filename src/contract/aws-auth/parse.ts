import { Alias, Document, ParsedNode, YAMLSeq, isMap, isScalar, isSeq, visit as walk } from 'yaml';
import { AWS_AUTH_YAML, TreeBuilder, YamlDialect, YamlError, checkSize, parseSyntax, plainData } from '../yaml';

export const LIST_KEYS = ['mapRoles', 'mapUsers', 'mapAccounts'] as const;

export type ListKey = typeof LIST_KEYS[number];

export type Value = string | number | boolean | null | Value[] | { [key: string]: Value };

/** The text under one key of aws-auth, with what is needed to edit it in place. */
export interface ParsedList {
  readonly key: ListKey;
  /** Without a byte-order mark, which `yaml` misreads before a dash. */
  readonly text: string;
  readonly items: Value[];
  /** The list, the null that stands for it, or nothing. */
  readonly root?: ParsedNode;
  /** Where the first document ends. The authenticator reads no other. */
  readonly end: number;
  readonly aliases: { readonly alias: Alias.Parsed; readonly target: ParsedNode; readonly value: Value }[];
}

/** The authenticator would drop every row under this key, or we cannot be sure that it would not. */
export class UnreadableList extends Error {
  public constructor(public readonly key: ListKey, reason: string) {
    super(`${key} cannot be read: ${reason}`);
  }
}

/** The size of the largest ConfigMap. */
export const MAX_DATA_BYTES = AWS_AUTH_YAML.maxBytes;

const BLANK = /^(|""|''|``)$/;
/** With the line breaks that only YAML 1.1 has. */
const CONTROL = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]/;

/** Account ids have leading zeros. */
const ACCOUNTS_YAML: YamlDialect = { ...AWS_AUTH_YAML, scalars: 'text' };

/** Parses as the authenticator's YAML 1.1 library does. */
export function parseList(key: ListKey, whole: string): ParsedList {
  try {
    return parseText(key, whole.replace(/^\ufeff/, ''));
  } catch (error) {
    throw error instanceof YamlError ? new UnreadableList(key, error.message) : error;
  }
}

function parseText(key: ListKey, text: string): ParsedList {
  const nothing: ParsedList = { key, text, items: [], end: text.length, aliases: [] };
  if (BLANK.test(text.trim())) {
    return nothing;
  }
  const dialect = key === 'mapAccounts' ? ACCOUNTS_YAML : AWS_AUTH_YAML;
  checkSize(Buffer.byteLength(text), dialect);
  // YAML 1.1 takes a lone carriage return for a line break. The length stays, and so do the offsets.
  const source = text.replace(/\r(?!\n)/g, '\n');
  const { documents: [document], lineOf, check } = parseSyntax(source, dialect, { keepSourceTokens: true });
  const refuse = (offset: number, reason: string): never => {
    throw new YamlError('invalid', reason, lineOf(offset));
  };
  if (CONTROL.test(text)) {
    refuse(text.search(CONTROL), 'it holds a control character');
  }
  if (!document) {
    return nothing;
  }
  check(document);
  const root = document.contents ?? undefined;
  const builder = new TreeBuilder(dialect, lineOf);
  const value = plainData(builder.document(document.contents));
  refuseNewerSyntax(document, source, refuse);
  if (value !== null && !Array.isArray(value)) {
    refuse(root!.range[0], 'it is not a list. Begin each item with "- "');
  }
  const aliases = builder.aliases.map(({ alias, target, node }) => ({ alias, target, value: plainData(node) as Value }));
  return { key, text, items: (value ?? []) as Value[], root, end: endOf(document, source), aliases };
}

export function listNode(list: ParsedList): YAMLSeq.Parsed | undefined {
  return isSeq(list.root) ? list.root as YAMLSeq.Parsed : undefined;
}

export function isMapping(value: Value | undefined): value is { [key: string]: Value } {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function endOf(document: Document.Parsed, source: string): number {
  const from = document.contents?.range[1] ?? 0;
  const marker = /^(---|\.\.\.)(?=\s|$)/gm;
  marker.lastIndex = from;
  return marker.exec(source)?.index ?? source.length;
}

/** What YAML 1.2 allows, and the authenticator's parser does not. */
function refuseNewerSyntax(document: Document.Parsed, source: string, refuse: (offset: number, reason: string) => never): void {
  if (/^\t/m.test(source) && isSeq(document.contents) && !document.contents.flow) {
    refuse(source.search(/^\t/m), 'it is indented with a tab. Use spaces');
  }
  walk(document, {
    Node(place, node, ancestors) {
      const [from, to] = node.range!;
      const inFlow = ancestors.some((ancestor) => (isSeq(ancestor) || isMap(ancestor)) && ancestor.flow);
      if (place === 'key' && (from === to || source.slice(from, to).includes('\n'))) {
        refuse(from, 'a key is empty or spans lines. Write it on one line');
      }
      if (inFlow && isScalar(node) && node.type === 'PLAIN' && (/^:|\?/.test(String(node.value)) || /^:\S/.test(source.slice(to, to + 2)))) {
        refuse(from, `${node.value} is inside brackets without quotes. Put quotes around it`);
      }
      if (isScalar(node) && node.type === 'QUOTE_DOUBLE' && source.slice(from, to).match(/\\./gs)?.includes('\\/')) {
        refuse(from, 'a slash is escaped. Write / in place of \\/');
      }
      if (!inFlow && typeof place === 'number' && /-[ \t]*\t *$/.test(source.slice(Math.max(0, from - 20), from))) {
        refuse(from, 'a tab follows a dash. Use a space');
      }
    },
  });
}
