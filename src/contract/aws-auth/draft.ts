import { isDeepStrictEqual } from 'node:util';
import { Ownership } from './ownership';
import { ListKey, MAX_DATA_BYTES, ParsedList, UnreadableList, Value, isMapping, parseList } from './parse';
import { Mapping, Row, RowKey, listIn, rowOf, rowsByArn } from './read';
import { Item, ListEdit, spliceList } from './splice';

/** Gathers changes to the lists of aws-auth. It parses a list only when asked about it, and then throws `UnreadableList` if it must. */
export class Draft {
  private readonly lists = new Map<ListKey, { list: ParsedList; edit: ListEdit }>();
  private byArn?: Map<string, Row[]>;

  public constructor(private readonly data: Readonly<Record<string, string>>) {}

  /** The rows for an ARN, as they were before any change. */
  public rows(arn: string): Row[] {
    this.byArn ??= rowsByArn((['mapRoles', 'mapUsers'] as const).flatMap((key) => this.open(key).list.items.map((item, i) => rowOf(key, i, item))));
    return this.byArn.get(arn.toLowerCase()) ?? [];
  }

  public addRow(arn: string, mapping: Mapping): void {
    const key = /^([^:]*:){5}role\//.test(arn) ? 'mapRoles' : 'mapUsers';
    this.open(key).edit.append.push(itemOf(key, arn, mapping));
  }

  public replaceRow({ key, index, arn }: Row, mapping: Mapping): void {
    this.open(key).edit.replace.set(index, itemOf(key, arn, mapping));
  }

  public removeRow({ key, index }: Row): void {
    this.open(key).edit.remove.add(index);
  }

  public hasGroupsField(row: Row): boolean {
    return this.groupsField(row) !== undefined;
  }

  /** Changes a row's groups and leaves the rest of its text alone. */
  public regroup(row: Row, add: string[], remove: string[], dropField: boolean): void {
    if (!Array.isArray(this.groupsField(row) ?? [])) {
      throw new UnreadableList(row.key, `the groups of ${row.arn} are not a list. Begin each group with "- "`);
    }
    this.open(row.key).edit.regroup.set(row.index, { current: row.groups, add, remove, dropField });
  }

  public hasAccount(account: string): boolean {
    return this.open('mapAccounts').list.items.includes(account);
  }

  public addAccount(account: string): void {
    this.open('mapAccounts').edit.append.push(account);
  }

  public removeAccount(account: string): void {
    const { list, edit } = this.open('mapAccounts');
    edit.remove.add(list.items.indexOf(account));
  }

  /** Returns the new `data`. In `blanks` it notes how an empty list was written before its first row, to write it so again after its last. */
  public finish(blanks: Ownership['blanks']): Record<string, string> {
    const data = { ...this.data };
    for (const [key, { list, edit }] of this.lists) {
      if (edit.remove.size + edit.replace.size + edit.regroup.size + edit.append.length === 0) {
        continue;
      }
      const wasBlank = list.items.length === 0 && !list.text.includes('#');
      if (wasBlank) {
        blanks[key] = this.data[key] ?? null;
      }
      const mark = this.data[key]?.startsWith('\ufeff') ? '\ufeff' : '';
      data[key] = mark + spliceList(wasBlank ? parseList(key, '') : list, edit);
      checkSize(data);
      checkMeaning(list, edit, data[key]);
      if (data[key].trim() === '' && key in blanks) {
        const blank = blanks[key];
        if (typeof blank === 'string') {
          data[key] = blank;
        } else {
          delete data[key];
        }
        delete blanks[key];
      }
    }
    return data;
  }

  private groupsField({ key, index }: Row): Value | undefined {
    const item = this.open(key).list.items[index];
    return isMapping(item) ? Object.entries(item).find(([name]) => name.toLowerCase() === 'groups')?.[1] : undefined;
  }

  private open(key: ListKey): { list: ParsedList; edit: ListEdit } {
    if (!this.lists.has(key)) {
      this.lists.set(key, { list: listIn(this.data, key), edit: { remove: new Set(), replace: new Map(), regroup: new Map(), append: [] } });
    }
    return this.lists.get(key)!;
  }
}

function itemOf(key: RowKey, arn: string, { username, groups }: Mapping): Item {
  return { [key === 'mapRoles' ? 'rolearn' : 'userarn']: arn, username, ...(groups.length > 0 && { groups }) };
}

function checkSize(data: Record<string, string>): void {
  const bytes = Object.values(data).reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  if (bytes > MAX_DATA_BYTES) {
    throw new Error(`aws-auth would grow to ${bytes} bytes, and a ConfigMap holds ${MAX_DATA_BYTES}. Remove rows, or move to access entries`);
  }
}

/** A wrong splice could lock out every node, so the new text must read back as exactly what was meant. */
function checkMeaning({ key, items }: ParsedList, edit: ListEdit, text: string): void {
  const meaning = (item: Value | Item) => (key === 'mapAccounts' ? item : rowOf(key, 0, item));
  const expected = items.flatMap((item, index) => {
    const change = edit.regroup.get(index);
    if (change) {
      return [{ ...meaning(item) as Row, groups: [...change.current.filter((group) => !change.remove.includes(group)), ...change.add] }];
    }
    return edit.remove.has(index) ? [] : [meaning(edit.replace.get(index) ?? item)];
  });
  let actual: unknown;
  try {
    actual = parseList(key, text).items.map(meaning);
  } catch (error) {
    if (!(error instanceof UnreadableList)) {
      throw error;
    }
  }
  if (!isDeepStrictEqual(actual, [...expected, ...edit.append.map(meaning)])) {
    throw new Error(`${key} in aws-auth is written in a form of YAML that cannot be edited safely, so nothing was changed. `
      + 'Write it as a plain list, with one field on each line');
  }
}
