import { readAwsAuth } from '../../runtime/aws-auth';
import { ClusterAccess, OWN_ACCOUNT } from '../model/access';

const PLACEHOLDER = /\$\{[^}]*\}/g;

/** The `data` of an aws-auth in a template, whose ARNs may hold placeholders. */
export function awsAuthLists(data: Record<string, unknown> | undefined): Pick<ClusterAccess, 'rows' | 'accounts' | 'notes'> {
  // The reader judges ARNs, so each placeholder passes through it as twelve digits, which are valid as an account and as a name.
  const standIns = new Map([[OWN_ACCOUNT, '999999000000']]);
  const hide = (found: string): string => standIns.get(found) ?? standIns.set(found, String(999999000000 + standIns.size)).get(found)!;
  const hidden = Object.entries(data ?? {}).map(([key, value]) => [key, typeof value === 'string' ? value.replace(PLACEHOLDER, hide) : value]);
  const { rows, accounts, problems } = readAwsAuth(Object.fromEntries(hidden));
  const originals = new Map([...standIns].map(([found, digits]) => [digits, found]));
  const restore = (text: string): string => text.replace(/999999\d{6}/g, (digits) => originals.get(digits) ?? digits);
  return {
    rows: rows.map(({ key, index, arn, username, groups, status, reason }) => {
      // Nothing can be said against an ARN of which nothing is known.
      const unused = status === 'effective' || originals.has(arn) ? undefined : { status, reason: restore(reason!) };
      return { arn: restore(arn), username: restore(username), groups: groups.map(restore), place: `${key}[${index}]`, unused };
    }),
    accounts: accounts.map((id) => ({ id: restore(id) })),
    notes: problems.map(({ message }) => `In aws-auth, ${restore(message)}.`),
  };
}
