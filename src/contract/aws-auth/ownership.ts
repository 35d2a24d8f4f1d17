import { gunzipSync, gzipSync } from 'node:zlib';
import { ListKey } from './parse';
import { Mapping } from './read';

export const OWNERSHIP_ANNOTATION = 'eks-access.dev/owners';
const VERSION = 1;

/** A larger record is compressed: all of an object's annotations must fit in 256 KiB. */
const MAX_PLAIN_BYTES = 16 * 1024;
const MAX_EXPANDED_BYTES = 32 * 1024 * 1024;

/** One state of one CloudFormation resource. */
export interface Owner {
  /** The stack's name, a slash, and a digest of its id. */
  readonly stack: string;
  /** The logical id. */
  readonly resource: string;
  /** A digest of the resource's content. */
  readonly revision: string;
}

/** What one owner needs of a principal's row. */
export interface Claim {
  readonly owner: Owner;
  readonly username?: string;
  readonly groups: string[];
}

/** Groups that we added to someone else's row. */
export interface AddedGroups {
  /** The row's place among the rows for its ARN, and its username. They find it again among duplicates. */
  readonly at: number;
  readonly username: string;
  readonly groups: string[];
  /** Whether we added the field as well. */
  readonly field?: boolean;
}

export interface RowRecord {
  readonly arn: string;
  /** The oldest first. */
  readonly claims: Claim[];
  /** The row that we added, as we last wrote it. */
  readonly own?: Mapping;
  readonly loans?: AddedGroups[];
}

export interface AccountRecord {
  readonly id: string;
  readonly owners: Owner[];
  /** Whether we added it. */
  readonly own: boolean;
}

export interface Ownership {
  /** By lower-case ARN. */
  readonly rows: Map<string, RowRecord>;
  readonly accounts: Map<string, AccountRecord>;
  /** How each list that had no items was written before ours came: null if its key was absent. */
  readonly blanks: Partial<Record<ListKey, string | null>>;
}

/** The annotation's JSON, in which an owner is its index in `owners`. */
interface Stored {
  readonly version: number;
  readonly owners: Owner[];
  readonly rows: (Omit<RowRecord, 'claims'> & { claims: (Omit<Claim, 'owner'> & { owner: number })[] })[];
  readonly accounts: (Omit<AccountRecord, 'owners'> & { owners: number[] })[];
  readonly blanks: Ownership['blanks'];
}

export function ownerId({ stack, resource, revision }: Owner): string {
  return `${stack}/${resource}/${revision}`;
}

export function stackName({ stack }: Owner): string {
  return stack.split('/')[0];
}

/** Throws if the record is damaged or of a later version: to guess would take rows from their owners. */
export function readOwnership(annotations: Readonly<Record<string, string>> | undefined): Ownership {
  const text = annotations?.[OWNERSHIP_ANNOTATION];
  if (text === undefined) {
    return { rows: new Map(), accounts: new Map(), blanks: {} };
  }
  let version: unknown;
  try {
    const outer = JSON.parse(text);
    version = outer.version;
    demand(version === VERSION);
    return restore(outer.gzip ? JSON.parse(gunzipSync(Buffer.from(outer.gzip, 'base64'), { maxOutputLength: MAX_EXPANDED_BYTES }).toString()) : outer);
  } catch (cause) {
    const problem = typeof version === 'number' && version > VERSION
      ? `has format version ${version}, and this release knows only ${VERSION}. Upgrade cdk-eks-access`
      : 'is damaged. Restore it from a backup, or remove it: the rows that it names then stay until you remove them by hand';
    throw new Error(`The annotation ${OWNERSHIP_ANNOTATION} of kube-system/aws-auth ${problem}`, { cause });
  }
}

/** The annotation's text, or undefined when nothing is owned. */
export function formatOwnership({ rows, accounts, blanks }: Ownership, roomBytes: number): string | undefined {
  if (rows.size + accounts.size === 0) {
    return undefined;
  }
  const owners: Owner[] = [];
  const indexes = new Map<string, number>();
  const indexOf = (owner: Owner): number => {
    if (!indexes.has(ownerId(owner))) {
      indexes.set(ownerId(owner), owners.push(owner) - 1);
    }
    return indexes.get(ownerId(owner))!;
  };
  const stored: Stored = {
    version: VERSION,
    owners,
    rows: [...rows.values()].map((row) => ({ ...row, claims: row.claims.map((claim) => ({ ...claim, owner: indexOf(claim.owner) })) })),
    accounts: [...accounts.values()].map((account) => ({ ...account, owners: account.owners.map(indexOf) })),
    blanks,
  };
  const text = JSON.stringify(stored);
  if (Buffer.byteLength(text) <= Math.min(MAX_PLAIN_BYTES, roomBytes)) {
    return text;
  }
  return JSON.stringify({ version: VERSION, gzip: gzipSync(text, { level: 9 }).toString('base64') });
}

function restore(stored: Stored): Ownership {
  const isTexts = (values: unknown) => Array.isArray(values) && values.every((value) => typeof value === 'string');
  const ownerAt = (index: number): Owner => {
    const { stack, resource, revision } = stored.owners[index];
    demand(isTexts([stack, resource, revision]));
    return stored.owners[index];
  };
  for (const { claims, own, loans = [] } of stored.rows) {
    demand([...claims, ...loans, ...(own ? [own] : [])].every(({ username, groups }) => isTexts(groups) && isTexts([username ?? ''])));
  }
  return {
    rows: new Map(stored.rows.map((row) => [row.arn.toLowerCase(), { ...row, claims: row.claims.map((c) => ({ ...c, owner: ownerAt(c.owner) })) }])),
    accounts: new Map(stored.accounts.map((account) => [account.id, { ...account, owners: account.owners.map(ownerAt) }])),
    blanks: { ...stored.blanks },
  };
}

function demand(condition: boolean): void {
  if (!condition) {
    throw new Error('The record has an unexpected shape');
  }
}
