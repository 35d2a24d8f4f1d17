import { Draft } from './draft';
import { OWNERSHIP_ANNOTATION, Owner, Ownership, formatOwnership, ownerId, readOwnership } from './ownership';
import { UnreadableList } from './parse';
import { PrincipalRows } from './principal-rows';

const MAX_ANNOTATION_BYTES = 256 * 1024;

/** The parts of the ConfigMap that an edit may change. */
export interface AwsAuthContent {
  readonly data: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
}

export interface RowRequest {
  /** As aws-auth must hold it: a role without its path. */
  readonly arn: string;
  /** Absent: that of the row that is there, or else the one that an access entry would get. */
  readonly username?: string;
  readonly groups: string[];
}

export interface AwsAuthChange {
  /** What an owner needs, with each principal once. It gives up whatever else it had claimed. */
  readonly claim?: { readonly owner: Owner; readonly rows: RowRequest[]; readonly accounts: string[] };
  /** The owner that `claim` replaces. If the record has lost it, it is put back, so that a rollback takes nothing from it. */
  readonly predecessor?: { readonly owner: Owner; readonly rows: RowRequest[] };
  /** Principals that lose the admins' group unless a claim wants it, whatever the record says of their rows. */
  readonly formerAdmins?: string[];
  /** Picks the owners that give up everything. */
  readonly release?: (owner: Owner) => boolean;
  /** The role that makes the change, where a row would replace its rights as the cluster's creator. It never gets one that is not an admin's. */
  readonly adminArn?: string;
}

/** Works out the ConfigMap after a change of owners, or throws and says why it must stay as it is. */
export function editAwsAuth(content: AwsAuthContent, change: AwsAuthChange): AwsAuthContent {
  const ownership = readOwnership(content.annotations);
  const draft = new Draft(content.data);
  const claimant = change.claim && ownerId(change.claim.owner);
  const stays = (owner: Owner) => ownerId(owner) !== claimant && !change.release?.(owner);
  try {
    restoreClaims(ownership, change);
    editRows(draft, ownership, change, stays);
    editAccounts(draft, ownership, change, stays);
    const data = draft.finish(ownership.blanks);
    return { data, annotations: annotate(content.annotations, ownership) };
  } catch (cause) {
    if (cause instanceof UnreadableList) {
      throw new Error(`In kube-system/aws-auth, ${cause.message}. Nothing was changed. `
        + 'Mend it with "kubectl edit -n kube-system configmap/aws-auth", and try again', { cause });
    }
    throw cause;
  }
}

function restoreClaims({ rows }: Ownership, { predecessor }: AwsAuthChange): void {
  for (const { arn, username, groups } of predecessor?.rows ?? []) {
    const { owner } = predecessor!;
    const record = rows.get(arn.toLowerCase()) ?? { arn, claims: [] };
    if (!record.claims.some((claim) => ownerId(claim.owner) === ownerId(owner))) {
      rows.set(arn.toLowerCase(), { ...record, claims: [...record.claims, { owner, username, groups }] });
    }
  }
}

function editRows(draft: Draft, { rows }: Ownership, change: AwsAuthChange, stays: (owner: Owner) => boolean): void {
  const { claim, adminArn } = change;
  const formerAdmins = new Set(change.formerAdmins?.map((arn) => arn.toLowerCase()));
  const requests = new Map(claim?.rows.map((row) => [row.arn.toLowerCase(), row]));
  const losing = [...rows].filter(([, record]) => !record.claims.every(({ owner }) => stays(owner))).map(([key]) => key);
  for (const key of new Set([...losing, ...requests.keys(), ...formerAdmins])) {
    const request = requests.get(key);
    const record = rows.get(key) ?? { arn: request?.arn ?? key, claims: [] };
    const principal = new PrincipalRows(draft, record, key === adminArn?.toLowerCase());
    const claims = record.claims.filter(({ owner }) => stays(owner));
    if (request) {
      claims.push({ owner: claim!.owner, username: request.username, groups: request.groups });
      principal.admit(claims.at(-1)!);
    }
    if (formerAdmins.has(key)) {
      principal.reclaimAdminsGroup();
    }
    rows.set(key, principal.follow(claims, request !== undefined));
    if (claims.length === 0) {
      rows.delete(key);
    }
  }
}

function editAccounts(draft: Draft, { accounts }: Ownership, { claim }: AwsAuthChange, stays: (owner: Owner) => boolean): void {
  const requested = new Set(claim?.accounts);
  for (const id of new Set([...accounts.keys(), ...requested])) {
    let own = accounts.get(id)?.own ?? false;
    const owners = accounts.get(id)?.owners.filter(stays) ?? [];
    if (requested.has(id)) {
      owners.push(claim!.owner);
      if (!draft.hasAccount(id)) {
        draft.addAccount(id);
        own = true;
      }
    }
    accounts.set(id, { id, owners, own });
    if (owners.length === 0) {
      accounts.delete(id);
      if (own && draft.hasAccount(id)) {
        draft.removeAccount(id);
      }
    }
  }
}

function annotate(before: AwsAuthContent['annotations'], ownership: Ownership): Record<string, string> {
  const { [OWNERSHIP_ANNOTATION]: _, ...others } = before;
  const room = MAX_ANNOTATION_BYTES - Buffer.byteLength(OWNERSHIP_ANNOTATION + Object.entries(others).flat().join(''));
  const record = formatOwnership(ownership, room);
  if (record !== undefined && Buffer.byteLength(record) > room) {
    throw new Error(`The record of owners needs ${Buffer.byteLength(record)} bytes, and the annotations of aws-auth have room for ${room}. `
      + 'Remove a large annotation, such as kubectl.kubernetes.io/last-applied-configuration, or move to access entries');
  }
  return record === undefined ? others : { ...others, [OWNERSHIP_ANNOTATION]: record };
}
