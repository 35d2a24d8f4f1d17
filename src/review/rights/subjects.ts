import { principalKey } from '../../contract/arn';
import { matchesGlob } from '../glob';
import { ClusterAccess, OWN_ACCOUNT } from '../model/access';
import { Access } from '../model/effective';
import { accessName, principalName, readable } from '../model/names';
import { SERVICE_ACCOUNT_PREFIX } from '../model/objects';

export type SubjectKind = 'principal' | 'service account' | 'user' | 'group';

/** Someone who makes requests. */
export interface Subject {
  /** A `principalKey`, or else `User/NAME` or `Group/NAME`. */
  readonly key: string;
  readonly kind: SubjectKind;
  /** As output shows it. */
  readonly name: string;
  /** Set for an IAM principal. It may hold placeholders. */
  readonly arn?: string;
  /** The path of the role or user, if the app creates it. */
  readonly construct?: string;
  /** Set for an IAM principal that gets in. */
  readonly access?: Access;
  /** Set if a question is about one session of a role. */
  readonly session?: string;
  readonly serviceAccount?: { readonly namespace: string; readonly name: string };
  /** Whether only the bindings of Kubernetes and EKS name it. */
  readonly builtIn?: boolean;
}

export const AUTHENTICATED = 'Group/system:authenticated';
export const SERVICE_ACCOUNTS = 'Group/system:serviceaccounts';

const SHARED_NAMES = new Map([
  [AUTHENTICATED, 'everyone who signs in'],
  ['Group/system:unauthenticated', 'anyone, without signing in'],
  [SERVICE_ACCOUNTS, 'every service account'],
]);

/** Whether the API server puts subjects in this group by itself. */
export function isSharedName(name: string | undefined): boolean {
  return name !== undefined && (SHARED_NAMES.has(name) || name.startsWith(`${SERVICE_ACCOUNTS}:`));
}

export function principalSubject(key: string, access: Access, cluster: ClusterAccess): Subject {
  return { key, kind: 'principal', name: accessName(access, cluster), arn: access.arn, construct: cluster.labels.get(key), access };
}

/** An IAM principal that has no way into the cluster of its own. */
export function outsideSubject(arn: string, cluster: ClusterAccess): Subject {
  const key = principalKey(arn);
  return { key, kind: 'principal', name: principalName(arn, cluster), arn, construct: cluster.labels.get(key) };
}

/** Whether a pattern, in which `*` stands for any text, names a subject in any of the ways in which a user may write it. */
export function isCalled({ key, kind, name, arn = '', construct, serviceAccount }: Subject, pattern: string): boolean {
  const resource = arn.split(':').slice(5).join(':');
  const spellings = [name, construct ?? name, ...resource ? [arn, key, resource, resource.split('/').pop()!] : []];
  if (kind !== 'principal') {
    spellings.push(key.replace('/', ':'), ...serviceAccount ? [key.slice('User/'.length)] : []);
  }
  // A stack without an env may be in any account.
  const text = arn.includes(OWN_ACCOUNT) ? pattern.replace(/^(arn:[^:]*:iam::)\d{12}/, (_, head) => head + OWN_ACCOUNT) : pattern;
  return spellings.some((spelling) => matchesGlob(text.toLowerCase(), spelling.toLowerCase()));
}

export function namedSubject(key: string, cluster: ClusterAccess, builtIn: boolean): Subject {
  const serviceAccount = serviceAccountOf(key);
  if (serviceAccount) {
    const name = readable(`service account ${serviceAccount.namespace}/${serviceAccount.name}`, cluster);
    return { key, kind: 'service account', name, serviceAccount, builtIn };
  }
  if (isSharedName(key)) {
    return { key, kind: 'group', name: SHARED_NAMES.get(key) ?? `every service account in ${readable(key.slice(SERVICE_ACCOUNTS.length + 1), cluster)}` };
  }
  const kind = key.startsWith('User/') ? 'user' : 'group';
  return { key, kind, name: readable(`${kind} ${key.slice(kind.length + 1)}`, cluster), builtIn };
}

/** The groups that come with a service account's name, or with the group of a namespace's accounts. */
export function serviceAccountGroups(key: string): string[] {
  const account = serviceAccountOf(key);
  if (account) {
    return [`${SERVICE_ACCOUNTS}:${account.namespace}`, SERVICE_ACCOUNTS];
  }
  return key.startsWith(`${SERVICE_ACCOUNTS}:`) ? [SERVICE_ACCOUNTS] : [];
}

function serviceAccountOf(key: string): Subject['serviceAccount'] {
  const prefix = `User/${SERVICE_ACCOUNT_PREFIX}`;
  const [namespace, name] = key.startsWith(prefix) ? key.slice(prefix.length).split(':') : [];
  return name === undefined ? undefined : { namespace, name };
}
