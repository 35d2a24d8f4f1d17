import { Alias, Document, ParsedNode, Scalar, YAMLSeq, isAlias, isMap, isScalar, isSeq, parseAllDocuments, visit as walk } from 'yaml';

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
export const MAX_DATA_BYTES = 1024 * 1024;
const MAX_DEPTH = 32;
const MAX_VALUES = 1_000_000;

const BLANK = /^(|""|''|``)$/;
/** With the line breaks that only YAML 1.1 has. */
const CONTROL = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]/;
const NULL = /^(|~|null|Null|NULL)$/;
const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const NUMBER = /^[-+]?(0x[\da-fA-F_]+|0o[0-7_]+|0b[01_]+|(\d[\d_]*(\.[\d_]*)?|\.\d[\d_]*)([eE][-+]?\d+)?)$/;

/** What comes of pasting, and which the parser's own messages do not name. */
const SLIPS: [RegExp, string][] = [
  [/^```/m, 'it has a Markdown fence. Remove that line'],
  [/(^ *|[:-])\u00a0/m, 'it has a no-break space. Type an ordinary one'],
  [/^ *\t/m, 'it is indented with a tab. Use spaces'],
  [/^ *\/\//m, 'it has a comment that begins with //. Begin it with #'],
];

/** Parses as the authenticator's YAML 1.1 library does, which is not how `yaml` would on its own. */
export function parseList(key: ListKey, whole: string): ParsedList {
  const text = whole.replace(/^\ufeff/, '');
  if (BLANK.test(text.trim())) {
    return { key, text, items: [], end: text.length, aliases: [] };
  }
  if (Buffer.byteLength(text) > MAX_DATA_BYTES) {
    throw new UnreadableList(key, 'it is larger than the 1 MiB that a ConfigMap holds');
  }
  const refuse = (offset: number, reason: string): never => {
    throw new UnreadableList(key, `line ${text.slice(0, offset).split('\n').length}: ${reason}`);
  };
  const control = text.search(CONTROL);
  if (control >= 0) {
    refuse(control, 'it holds a control character');
  }
  // YAML 1.1 takes a lone carriage return for a line break. The length stays, and so do the offsets.
  const source = text.replace(/\r(?!\n)/g, '\n');
  const [document] = parseAllDocuments(source, { schema: 'failsafe', uniqueKeys: false, keepSourceTokens: true, prettyErrors: false });
  if (!document) {
    return { key, text, items: [], end: text.length, aliases: [] };
  }
  if (document.errors.length > 0) {
    const [slip, advice] = SLIPS.find(([pattern]) => pattern.test(source)) ?? [];
    refuse(slip ? source.search(slip) : document.errors[0].pos[0], advice ?? document.errors[0].message);
  }
  const root = document.contents ?? undefined;
  const { value, aliases } = decode(root, key === 'mapAccounts', refuse);
  refuseNewerSyntax(document, source, refuse);
  if (value !== null && !Array.isArray(value)) {
    refuse(root!.range[0], 'it is not a list. Begin each item with "- "');
  }
  return { key, text, items: (value ?? []) as Value[], root, end: endOf(document, source), aliases };
}

export function listNode(list: ParsedList): YAMLSeq.Parsed | undefined {
  return isSeq(list.root) ? list.root as YAMLSeq.Parsed : undefined;
}

export function isMapping(value: Value | undefined): value is { [key: string]: Value } {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** What YAML 1.1 makes of text without quotes. */
export function plainValue(text: string): Value {
  if (NULL.test(text)) {
    return null;
  }
  if (TRUE.test(text) || FALSE.test(text)) {
    return TRUE.test(text);
  }
  return NUMBER.test(text) ? Number(text.replace(/_/g, '')) || 0 : text;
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

/** With `verbatim`, numbers stay as they were written: account ids have leading zeros. */
function decode(root: ParsedNode | undefined, verbatim: boolean, refuse: (offset: number, reason: string) => never) {
  const anchors = new Map<string, { target: ParsedNode; value: Value; size: number }>();
  const aliases: ParsedList['aliases'] = [];
  let count = 0;

  const scalar = (node: Scalar.Parsed): Value => {
    const text = String(node.value ?? '');
    const typed = node.type === 'PLAIN' && node.tag !== 'tag:yaml.org,2002:str' ? plainValue(text) : text;
    return verbatim && typed !== null ? text : typed;
  };

  const visit = (node: ParsedNode | null | undefined, depth: number): Value => {
    if (!node) {
      return null;
    }
    if (depth > MAX_DEPTH) {
      refuse(node.range[0], `it is nested more than ${MAX_DEPTH} levels deep`);
    }
    if (isAlias(node)) {
      const anchor = anchors.get(node.source) ?? refuse(node.range[0], `the alias *${node.source} has no anchor before it`);
      count += anchor.size;
      if (count > MAX_VALUES) {
        refuse(node.range[0], `its aliases expand to more than ${MAX_VALUES} values`);
      }
      aliases.push({ alias: node, target: anchor.target, value: anchor.value });
      return anchor.value;
    }
    const before = count++;
    let value: Value;
    if (isScalar(node)) {
      value = scalar(node);
    } else if (isMap(node)) {
      const fields: { [key: string]: Value } = Object.create(null);
      for (const pair of node.items) {
        const name = visit(pair.key, depth + 1);
        if (typeof name === 'object' && name !== null) {
          refuse(pair.key.range[0], 'a key is not text. Put quotes around a value that begins with {{');
        }
        const field = visit(pair.value, depth + 1);
        Object.assign(fields, ...(name === '<<' ? [field].flat().filter(isMapping).reverse() : [{ [String(name)]: field }]));
      }
      value = fields;
    } else {
      value = node.items.map((item) => visit(item, depth + 1));
    }
    if (node.anchor) {
      anchors.set(node.anchor, { target: node, value, size: count - before });
    }
    return value;
  };

  return { value: visit(root, 0), aliases };
}
