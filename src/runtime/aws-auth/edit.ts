import { Draft } from './draft';
import { PrincipalRows } from './holding';
import { OWNERSHIP_ANNOTATION, Owner, Ownership, formatOwnership, ownerId, readOwnership } from './ownership';
import { UnreadableList } from './parse';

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
  /** Picks the owners that give up everything. */
  readonly release?: (owner: Owner) => boolean;
}

export interface AwsAuthEdit extends AwsAuthContent {
  /** The ARNs and accounts that have lost their last owner and are still mapped, because someone else maps them too. */
  readonly stillMapped: string[];
}

/** Works out the ConfigMap after a change of owners, or throws and says why it must stay as it is. */
export function editAwsAuth(content: AwsAuthContent, change: AwsAuthChange): AwsAuthEdit {
  const ownership = readOwnership(content.annotations);
  const draft = new Draft(content.data);
  const claimant = change.claim && ownerId(change.claim.owner);
  const stays = (owner: Owner) => ownerId(owner) !== claimant && !change.release?.(owner);
  try {
    const stillMapped = [...editRows(draft, ownership, change, stays), ...editAccounts(draft, ownership, change, stays)];
    const data = draft.finish(ownership.blanks);
    return { data, annotations: annotate(content.annotations, ownership), stillMapped };
  } catch (cause) {
    if (cause instanceof UnreadableList) {
      throw new Error(`In kube-system/aws-auth, ${cause.message}. Nothing was changed. `
        + 'Mend it with "kubectl edit -n kube-system configmap/aws-auth", and try again', { cause });
    }
    throw cause;
  }
}

function editRows(draft: Draft, { rows }: Ownership, { claim }: AwsAuthChange, stays: (owner: Owner) => boolean): string[] {
  const requests = new Map(claim?.rows.map((row) => [row.arn.toLowerCase(), row]));
  const losing = [...rows].filter(([, holding]) => !holding.claims.every(({ owner }) => stays(owner))).map(([key]) => key);
  const stillMapped: string[] = [];
  for (const key of new Set([...losing, ...requests.keys()])) {
    const request = requests.get(key);
    const holding = rows.get(key) ?? { arn: request!.arn, claims: [] };
    const principal = new PrincipalRows(draft, holding);
    const claims = holding.claims.filter(({ owner }) => stays(owner));
    if (request) {
      claims.push({ owner: claim!.owner, username: request.username, groups: request.groups });
      principal.admit(claims.at(-1)!);
    }
    rows.set(key, principal.follow(claims, request !== undefined));
    if (claims.length === 0) {
      rows.delete(key);
      stillMapped.push(...(principal.shared ? [holding.arn] : []));
    }
  }
  return stillMapped;
}

function editAccounts(draft: Draft, { accounts }: Ownership, { claim }: AwsAuthChange, stays: (owner: Owner) => boolean): string[] {
  const requested = new Set(claim?.accounts);
  const stillMapped: string[] = [];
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
      if (!own) {
        stillMapped.push(id);
      } else if (draft.hasAccount(id)) {
        draft.removeAccount(id);
      }
    }
  }
  return stillMapped;
}

function annotate(before: AwsAuthContent['annotations'], ownership: Ownership): Record<string, string> {
  const annotations = { ...before };
  const record = formatOwnership(ownership);
  if (record === undefined) {
    delete annotations[OWNERSHIP_ANNOTATION];
    return annotations;
  }
  annotations[OWNERSHIP_ANNOTATION] = record;
  const bytes = Object.entries(annotations).flat().reduce((sum, text) => sum + Buffer.byteLength(text), 0);
  if (bytes > MAX_ANNOTATION_BYTES) {
    throw new Error(`The annotations of aws-auth would grow to ${bytes} bytes, ${record.length} of them the record of owners, and Kubernetes allows `
      + `${MAX_ANNOTATION_BYTES}. Remove a large one, such as kubectl.kubernetes.io/last-applied-configuration, or move to access entries`);
  }
  return annotations;
}
