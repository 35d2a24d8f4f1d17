import { parse } from 'yaml';

export const AWS_AUTH = '/api/v1/namespaces/kube-system/configmaps/aws-auth';

export interface Mapping {
  readonly username: string;
  readonly groups: string[];
}

/** What aws-auth means to the authenticator. ARNs are in lower case. */
export interface AwsAuth {
  readonly roles: Map<string, Mapping>;
  readonly users: Map<string, Mapping>;
  readonly accounts: Set<string>;
}

export function readAwsAuth(data: Record<string, string> = {}): AwsAuth {
  return {
    roles: mappings(data.mapRoles, 'rolearn'),
    users: mappings(data.mapUsers, 'userarn'),
    accounts: new Set(items(data.mapAccounts).map(String)),
  };
}

// Field names ignore case, a field of the wrong type is empty, and the last row for an ARN wins.
function mappings(text: string | undefined, arnField: string): Map<string, Mapping> {
  const rows = items(text).map((row) => Object.fromEntries(Object.entries(row ?? {}).map(([key, value]) => [key.toLowerCase(), value])));
  return new Map(rows.filter((row) => typeof row[arnField] === 'string').map((row) => [
    (row[arnField] as string).toLowerCase(),
    { username: typeof row.username === 'string' ? row.username : '', groups: Array.isArray(row.groups) ? row.groups.map(String) : [] },
  ]));
}

// A syntax error drops every row under that key.
function items(text: string = ''): unknown[] {
  try {
    const list = parse(text, { schema: 'failsafe', uniqueKeys: false, merge: true, logLevel: 'error' });
    return Array.isArray(list) ? list : [];
  } catch {
    return [];
  }
}
