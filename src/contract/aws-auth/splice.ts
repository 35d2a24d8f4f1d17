import { CST, Pair, ParsedNode, YAMLMap, YAMLSeq, isMap, isPair, isScalar, isSeq } from 'yaml';
import { ParsedList, Value, listNode, parseList } from './parse';
import { plainScalar } from '../yaml';

/** An account id or a row. */
export type Item = string | Readonly<Record<string, string | string[]>>;

export interface Regrouping {
  /** The row's groups as they are. */
  readonly current: string[];
  readonly add: string[];
  readonly remove: string[];
  /** Whether the field goes with its last group. */
  readonly dropField: boolean;
}

/** Changes to one list. Items are known by their index before any change. */
export interface ListEdit {
  readonly remove: Set<number>;
  readonly replace: Map<number, Item>;
  readonly regroup: Map<number, Regrouping>;
  readonly append: Item[];
}

interface Splice {
  readonly from: number;
  readonly to: number;
  readonly text: string;
}

type Collection = YAMLSeq.Parsed | YAMLMap.Parsed;
type Member = ParsedNode | Pair<ParsedNode, ParsedNode | null>;

/**
 * Edits a list's text in the style that it has. Printing a parsed document again would reflow what other people wrote.
 *
 * YAML has more forms than this knows, so the caller reads the result back before it trusts it.
 */
export function spliceList(list: ParsedList, edit: ListEdit): string {
  const expanded = expandAliases(list, edit);
  return new Splicer(expanded === list.text ? list : parseList(list.key, expanded)).edit(edit);
}

/** A change to an anchored value would reach every row that shares it, so those rows get copies first. */
function expandAliases(list: ParsedList, edit: ListEdit): string {
  if (list.aliases.length === 0) {
    return list.text;
  }
  const changed = [...edit.remove, ...edit.replace.keys(), ...edit.regroup.keys()].map((index) => listNode(list)!.items[index].range);
  const isChanged = ({ range }: ParsedNode) => changed.some(([from, to]) => from <= range[0] && range[0] < to);
  return apply(list.text, list.aliases
    .filter(({ alias, target }) => isChanged(alias) || isChanged(target))
    .map(({ alias, value }) => ({ from: alias.range[0], to: alias.range[1], text: flow(value) })));
}

class Splicer {
  private readonly splices: Splice[] = [];
  private readonly newline: string;
  /** Ends with a line break, so that every line is alike. */
  private readonly text: string;

  public constructor(private readonly list: ParsedList) {
    this.newline = /\r\n?|\n/.exec(list.text)?.[0] ?? '\n';
    this.text = /(^|[\r\n])$/.test(list.text) ? list.text : list.text + this.newline;
  }

  public edit({ remove, replace, regroup, append }: ListEdit): string {
    const root = listNode(this.list);
    if (root) {
      this.removeMembers(root, remove);
      replace.forEach((item, index) => this.replaceItem(root, index, item));
      regroup.forEach((change, index) => this.regroup(root.items[index] as YAMLMap.Parsed, change));
    } else if (this.list.root) {
      this.splice(this.list.root.range[0], this.list.root.range[1]);
    }
    if (root?.flow) {
      this.appendToFlow(root, append.map(flow), remove);
    } else {
      // At the very end, so that a commented-out line stays with the row above it.
      const end = this.list.end === this.list.text.length ? this.text.length : this.list.end;
      this.splice(end, end, this.lines(root ? this.column(root) : 0, append.flatMap(block)));
    }
    const result = apply(this.text, this.splices);
    return this.text === this.list.text ? result : result.replace(/(\r\n?|\n)$/, '');
  }

  private replaceItem(root: YAMLSeq.Parsed, index: number, item: Item): void {
    if (root.flow) {
      this.splice(root.items[index].range[0], root.items[index].range[1], flow(item));
    } else {
      this.replaceLines(root, index, this.lines(this.column(root), block(item)));
    }
  }

  private regroup(row: YAMLMap.Parsed, { current, add, remove, dropField }: Regrouping): void {
    const next = [...current.filter((group) => !remove.includes(group)), ...add];
    const field = row.items.map(({ key }) => isScalar(key) && String(key.value).toLowerCase()).lastIndexOf('groups');
    if (field < 0) {
      if (row.flow) {
        this.appendToFlow(row, [`"groups":${flow(next)}`], new Set());
      } else {
        this.appendToBlock(row, [`groups: ${flow(next)}`]);
      }
      return;
    }
    const groups = row.items[field].value;
    // The first field shares its line with the row's dash.
    if (next.length === 0 && dropField && field > 0) {
      this.removeMembers(row, new Set([field]));
    } else if (isSeq(groups)) {
      const gone = new Set(groups.items.flatMap((group, index) => (isScalar(group) && remove.includes(String(group.value)) ? [index] : [])));
      this.removeMembers(groups, gone);
      if (groups.flow) {
        this.appendToFlow(groups, add.map(flow), gone);
      } else {
        this.appendToBlock(groups, add.flatMap(block));
      }
    } else if (groups) {
      const [from, to] = groups.range;
      const padding = (neighbour: string, fits: RegExp) => (fits.test(neighbour) ? '' : ' ');
      this.splice(from, to, padding(this.text[from - 1], /\s/) + flow(next) + padding(this.text[to], /[^#]/));
    }
  }

  private removeMembers(collection: Collection, indexes: Set<number>): void {
    if (!collection.flow) {
      indexes.forEach((index) => this.replaceLines(collection, index, ''));
      return;
    }
    const members: Member[] = collection.items;
    const tokens = (collection.srcToken as CST.FlowCollection).items;
    const firstKept = members.findIndex((_, index) => !indexes.has(index));
    for (const index of indexes) {
      this.splice(startOf(members[index]), endOf(members[index]));
      const neighbour = firstKept >= 0 && firstKept < index ? index : index + 1;
      const comma = tokens[neighbour]?.start.find((token) => token.type === 'comma');
      if (comma) {
        const next = members[neighbour] ? startOf(members[neighbour]) : comma.offset + 1;
        this.splice(comma.offset, this.text.slice(comma.offset + 1, next).trim() === '' ? next : comma.offset + 1);
      }
    }
  }

  /** Whole-line comments among the lines stay: we write none, so they are someone else's. */
  private replaceLines(collection: Collection, index: number, text: string): void {
    const from = this.lineStart(this.blockStart(collection, index));
    const to = this.lineEnd(endOf(collection.items[index]));
    const comments = this.text.slice(from, to).match(/^[ \t]*#.*(\r\n?|\n)/gm) ?? [];
    this.splice(from, to, text + comments.join(''));
  }

  private appendToBlock(collection: Collection, lines: string[]): void {
    const end = this.lineEnd(endOf(collection));
    this.splice(end, end, this.lines(this.column(collection), lines));
  }

  private appendToFlow(collection: Collection, texts: string[], removed: Set<number>): void {
    if (texts.length === 0) {
      return;
    }
    const members: Member[] = collection.items;
    const last = members.at(-1);
    const at = last ? endOf(last) : collection.range[0] + 1;
    const before = last ? this.text.slice(Math.max(collection.range[0], startOf(last) - 200), startOf(last)) : '';
    const separator = `,${/(\r\n?|\n)?[ \t]*$/.exec(before)![0]}`;
    this.splice(at, at, (members.length > removed.size ? separator : '') + texts.join(separator));
  }

  private blockStart(collection: Collection, index: number): number {
    if (isMap(collection)) {
      return startOf(collection.items[index]);
    }
    return (collection.srcToken as CST.BlockSequence).items[index].start.find((token) => token.type === 'seq-item-ind')!.offset;
  }

  private column(collection: Collection): number {
    const start = this.blockStart(collection, 0);
    return start - this.lineStart(start);
  }

  private lineStart(offset: number): number {
    let start = offset;
    while (start > 0 && !'\r\n'.includes(this.text[start - 1])) {
      start--;
    }
    return start;
  }

  /** The start of the line after the one on which something ends at `offset`. */
  private lineEnd(offset: number): number {
    const lineBreak = /\r\n?|\n/g;
    lineBreak.lastIndex = offset - 1;
    return lineBreak.exec(this.text) ? lineBreak.lastIndex : this.text.length;
  }

  private lines(column: number, lines: string[]): string {
    return lines.map((line) => ' '.repeat(column) + line + this.newline).join('');
  }

  private splice(from: number, to: number, text = ''): void {
    this.splices.push({ from, to, text });
  }
}

function apply(text: string, splices: Splice[]): string {
  let result = '';
  let done = 0;
  for (const splice of [...splices].sort((a, b) => a.from - b.from || a.to - b.to)) {
    result += text.slice(done, splice.from) + splice.text;
    done = Math.max(done, splice.to);
  }
  return result + text.slice(done);
}

function startOf(member: Member): number {
  return (isPair(member) ? member.key : member).range[0];
}

/** The end of the last value inside. A block collection's own range also takes in the comments after it. */
function endOf(member: Member): number {
  if (isPair(member)) {
    return endOf(member.value ?? member.key);
  }
  return (isSeq(member) || isMap(member)) && !member.flow ? endOf(member.items.at(-1)!) : member.range[1];
}

function block(item: Item): string[] {
  if (typeof item === 'string') {
    return [`- ${scalar(item)}`];
  }
  return Object.entries(item)
    .flatMap(([name, value]) => (typeof value === 'string' ? [`${name}: ${scalar(value)}`] : [`${name}:`, ...value.map((one) => `  - ${scalar(one)}`)]))
    .map((line, index) => (index === 0 ? '- ' : '  ') + line);
}

function scalar(text: string): string {
  return /^[A-Za-z][\w:/.@+=,{}-]*(?<!:)$/.test(text) && plainScalar(text) === text ? text : flow(text);
}

/** JSON, so that a list in JSON stays JSON. YAML 1.1 forbids, or breaks lines at, some characters that JSON leaves bare. */
function flow(value: Value | Item): string {
  return JSON.stringify(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
