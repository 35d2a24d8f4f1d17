import { LIST_KEYS, ListKey, ParsedList, UnreadableList, Value, isMapping, parseList } from './parse';
import { UNKNOWN, awsAuthArn, isAccountId, parsePrincipalArn, shown } from '../arn';

export type RowKey = Exclude<ListKey, 'mapAccounts'>;

/** Who a principal is in Kubernetes. */
export interface Mapping {
  readonly username: string;
  readonly groups: string[];
}

/** A row as the authenticator decodes it: a field that is absent or of the wrong type is empty. */
export interface Row extends Mapping {
  readonly key: RowKey;
  /** Its place under its key, from 0. */
  readonly index: number;
  readonly arn: string;
}

export interface JudgedRow extends Row {
  /** `shadowed`: another row for the same ARN is in force. `dead`: no caller can ever match it. */
  readonly status: 'effective' | 'shadowed' | 'dead';
  /** Why it is not effective, as a sentence about the row. */
  readonly reason?: string;
}

export interface AwsAuthProblem {
  readonly key: string;
  readonly index?: number;
  /** `unreadable`: every row under the key is dropped. `suspect`: it loads, but hardly as its author meant. */
  readonly kind: 'unreadable' | 'suspect';
  /** Begins with the place, such as `mapRoles[2]`. */
  readonly message: string;
}

export interface AwsAuth {
  /** Every row, those of `mapRoles` first. */
  readonly rows: JudgedRow[];
  /** The valid ids of `mapAccounts`, each once. */
  readonly accounts: string[];
  readonly problems: AwsAuthProblem[];
}

/**
 * Reads the `data` of aws-auth as the authenticator does. It never throws: what is wrong is in `problems`.
 *
 * @param placeholders a global pattern for the parts that are known only at deploy time, which count as valid
 */
export function readAwsAuth(data: Readonly<Record<string, unknown>> | undefined, placeholders?: RegExp): AwsAuth {
  const withUnknowns = (text: string): string => (placeholders ? text.replace(placeholders, UNKNOWN) : text);
  const problems: AwsAuthProblem[] = [];
  const lists = LIST_KEYS.flatMap((key) => {
    try {
      return [listIn(data, key)];
    } catch (error) {
      if (!(error instanceof UnreadableList)) {
        throw error;
      }
      problems.push({ key, kind: 'unreadable', message: error.message });
      return [];
    }
  });
  for (const key of Object.keys(data ?? {})) {
    const meant = LIST_KEYS.find((known) => known !== key && known.toLowerCase() === key.toLowerCase());
    if (meant) {
      problems.push({ key, kind: 'suspect', message: `${key} is ignored, because keys are case-sensitive. Write ${meant}` });
    }
  }
  const rows: Row[] = [];
  const accounts = new Set<string>();
  for (const { key, items } of lists) {
    items.forEach((item, index) => {
      const suspect = (text: string) => problems.push({ key, index, kind: 'suspect', message: `${key}[${index}] ${text}` });
      if (key !== 'mapAccounts') {
        rows.push(rowOf(key, index, item, suspect));
      } else if (typeof item === 'string' && (isAccountId(item) || withUnknowns(item) === UNKNOWN)) {
        accounts.add(item);
      } else {
        suspect(`is ${brief(item)}, which is not an account id. Give all 12 digits`);
      }
    });
  }
  const byArn = rowsByArn(rows);
  const judged = rows.map((row) => judge(row, whyDead(row.key, withUnknowns(row.arn)), rowInForce(byArn.get(row.arn.toLowerCase())!)!));
  return { rows: judged, accounts: [...accounts], problems };
}

/** Throws `UnreadableList`. */
export function listIn(data: Readonly<Record<string, unknown>> | undefined, key: ListKey): ParsedList {
  const text = data?.[key] ?? '';
  if (typeof text !== 'string') {
    throw new UnreadableList(key, `it must be text that holds a list, and Kubernetes refuses anything else. Write "${key}: |" above its rows`);
  }
  return parseList(key, text);
}

export function rowOf(key: RowKey, index: number, item: Value, suspect: (text: string) => void = () => {}): Row {
  if (!isMapping(item)) {
    return { key, index, arn: '', username: '', groups: [] };
  }
  // Field names match in any case. The decoder meets them in sorted order, and keeps the last.
  const field = (name: string): Value => {
    const spellings = Object.keys(item).filter((spelling) => spelling.toLowerCase() === name && item[spelling] !== null);
    return spellings.length > 0 ? item[spellings.sort().pop()!] : null;
  };
  const text = (name: string, value: Value): string => {
    if (value !== null && typeof value !== 'string') {
      suspect(`has the ${name} ${brief(value)}, which is ignored because it is not text. Put quotes around it`);
    }
    if (typeof value === 'string' && value !== value.trim()) {
      suspect(`has the ${name} ${brief(value)}, whose outer spaces are part of it. Remove them`);
    }
    return typeof value === 'string' ? value : '';
  };
  const listed = field('groups');
  if (listed !== null && !Array.isArray(listed)) {
    suspect(`has the groups ${brief(listed)}, which are ignored because they are not a list. Begin each group with "- "`);
  }
  const groups = (Array.isArray(listed) ? listed : []).map((group) => text('group', group)).filter((group) => group !== '');
  for (const fused of groups.filter((group) => group.includes(' - '))) {
    suspect(`has the one group ${brief(fused)}, which looks like several. Indent every group alike`);
  }
  const arnField = key === 'mapRoles' ? 'rolearn' : 'userarn';
  return { key, index, arn: text(arnField, field(arnField)), username: text('username', field('username')), groups };
}

/** Groups rows by lower-case ARN, in their order. */
export function rowsByArn(rows: Row[]): Map<string, Row[]> {
  const byArn = new Map<string, Row[]>();
  for (const row of rows) {
    const same = byArn.get(row.arn.toLowerCase()) ?? [];
    same.push(row);
    byArn.set(row.arn.toLowerCase(), same);
  }
  return byArn;
}

/** Of the rows for one ARN: the last in `mapRoles`, or else the last in `mapUsers`. */
export function rowInForce(rows: Row[]): Row | undefined {
  return rows.filter((row) => row.key === 'mapRoles').pop() ?? rows.at(-1);
}

function judge(row: Row, reason: string | undefined, inForce: Row): JudgedRow {
  if (reason) {
    return { ...row, status: 'dead', reason };
  }
  if (row !== inForce) {
    return { ...row, status: 'shadowed', reason: `${inForce.key}[${inForce.index}] has the same ARN and replaces it` };
  }
  return { ...row, status: 'effective' };
}

function whyDead(key: RowKey, arn: string): string | undefined {
  if (arn === UNKNOWN) {
    return undefined;
  }
  if (arn === '') {
    return `it has no ${key === 'mapRoles' ? 'rolearn' : 'userarn'}`;
  }
  // The authenticator keeps a federated user's ARN as STS gives it.
  if (/^arn:[a-z-]+:sts::\d{12}:federated-user\/[\w+=,.@-]+$/i.test(arn)) {
    return undefined;
  }
  const parsed = parsePrincipalArn(arn.replace(/^[^/]*/, (head) => (/^arn:/i.test(head) ? head.toLowerCase() : head)));
  if ('problem' in parsed) {
    return parsed.problem;
  }
  if (parsed.kind === 'role' && parsed.path !== '/') {
    return shown(`'${arn}' has a path, and the authenticator sees roles without theirs. Write ${awsAuthArn(parsed)}`);
  }
  return undefined;
}

function brief(value: Value): string {
  const text = typeof value === 'string' ? `'${value}'` : JSON.stringify(value);
  return text.length > 100 ? `${text.slice(0, 100)}...` : text;
}
