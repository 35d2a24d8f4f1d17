import { ComponentSpec } from '../../../contract/component';
import { isDnsLabel, isDnsSubdomain } from '../../../contract/dns';
import { Impersonation } from '../../kube';
import { failed } from '../result';

/** Lets the Components of one namespace, or of every namespace (`*`), act as a user or a group. */
export interface IdentityGrant {
  readonly namespace: string;
  readonly name: string;
}

export interface IdentityPolicy {
  readonly defaultServiceAccount?: string;
  readonly users: readonly IdentityGrant[];
  readonly groups: readonly IdentityGrant[];
}

const ACCOUNT_PREFIX = 'system:serviceaccount:';
// HTTP trims a header's ends and carries only ASCII faithfully, so anything else would reach the API server as another name.
const HEADER_SAFE = /^[!-~](?:[ -~]*[!-~])?$/;

export function isServiceAccountName(name: string): boolean {
  return isDnsSubdomain(name);
}

/** Parses a flag's `NAMESPACE=NAME`. */
export function parseGrant(flag: string, text: string): IdentityGrant {
  const [, namespace, name] = /^([^=]+)=(.+)$/.exec(text) ?? [];
  if (!name || !(namespace === '*' || isDnsLabel(namespace)) || !HEADER_SAFE.test(name)) {
    throw new Error(`${flag}: '${text}' is not NAMESPACE=NAME. Give the Components' namespace, or * for all, and a name in printable ASCII.`);
  }
  return { namespace, name };
}

/** The namespace and name in a service account's user name. The namespace is empty in the relative form. */
export function serviceAccountOf(user: string): { namespace: string; name: string } | undefined {
  const [namespace, name, ...rest] = user.slice(ACCOUNT_PREFIX.length).split(':');
  return user.startsWith(ACCOUNT_PREFIX) && name !== undefined && rest.length === 0 ? { namespace, name } : undefined;
}

/**
 * The local identity of a Component: its own choice, else the default service account, else `undefined` for the operator itself.
 *
 * @param namespace the Component's `metadata.namespace`. `spec.namespace` is the tenant's to choose, and plays no part.
 */
export function impersonationOf(namespace: string, spec: Pick<ComponentSpec, 'serviceAccountName' | 'impersonation'>, policy: IdentityPolicy):
Impersonation | undefined {
  const { impersonation, serviceAccountName } = spec;
  if (!impersonation) {
    const name = serviceAccountName || policy.defaultServiceAccount;
    return name ? { user: ownAccount(namespace, name), groups: [] } : undefined;
  }
  if (serviceAccountName) {
    throw failed('InvalidSpec', 'Both spec.serviceAccountName and spec.impersonation are given. Remove one.');
  }
  const allowed = (kind: 'user' | 'group', name: string): string => {
    if (!policy[`${kind}s`].some((grant) => grant.name === name && [namespace, '*'].includes(grant.namespace))) {
      throw failed('IdentityNotAllowed', `Components in namespace ${namespace} may not act as the ${kind} '${name}'. `
        + `Use one of the namespace's service accounts, or have the operator started with --allow-${kind} '${namespace}=${name}'.`);
    }
    return name;
  };
  const account = serviceAccountOf(impersonation.user);
  return {
    user: account && ['', namespace].includes(account.namespace) ? ownAccount(namespace, account.name) : allowed('user', impersonation.user),
    groups: [...new Set(impersonation.groups)].sort().map((group) => allowed('group', group)),
  };
}

function ownAccount(namespace: string, name: string): string {
  // The API server takes a malformed account for an ordinary user of that name.
  if (!isServiceAccountName(name)) {
    throw failed('InvalidSpec', `'${name}' is not the name of a service account. Use lower-case letters, digits, '-' and '.'.`);
  }
  return `${ACCOUNT_PREFIX}${namespace}:${name}`;
}
