import { principalKey } from '../../contract/arn';
import { inWords } from '../words';
import { ClusterAccess, byPrincipal, isKnown } from '../model/access';
import { IamLookup, isStale } from '../model/iam';
import { Access, effectiveAccess, entryAccess, isAdmin, rowAccess } from '../model/effective';
import { originNames, principalName, readable, rowName } from '../model/names';
import { rightsBeyond } from '../model/levels';

export interface Finding {
  readonly kind: 'drift' | 'undeclared' | 'principal-gone' | 'principal-recreated' | 'row-dead' | 'row-duplicated' | 'row-shadowed' | 'aws-auth';
  /** A `note` does not fail the audit. */
  readonly severity: 'fault' | 'note';
  readonly message: string;
}

/** What is wrong with a live cluster's entries and rows in themselves. */
export function healthFindings(live: ClusterAccess, iam: IamLookup): Finding[] {
  const effective = effectiveAccess(live);
  const entries = live.entries.filter(({ madeFor }) => !madeFor).flatMap((entry): Finding[] => {
    const principal = iam(entry.arn);
    if (principal === 'gone') {
      return [fault('principal-gone', `${entry.arn} has an access entry, but no longer exists. Delete the entry.`)];
    }
    return !isStale(entry, iam) ? [] : [fault('principal-recreated', `${entry.arn} was created on ${day(principal!.createdAt)}, after its access `
      + `entry (${day(entry.createdAt!)}), which is for an earlier one of that name and does not admit it. Delete the entry and create it again.`)];
  });
  const rows = live.rows.flatMap((row): Finding[] => {
    const name = rowName(row, live);
    if (row.unused) {
      return [fault(`row-${row.unused.status}`, `${name} is ${row.unused.status}: ${row.unused.reason}.`)];
    }
    if (iam(row.arn) === 'gone') {
      return [fault('principal-gone', `${name} is for a principal that does not exist. Whoever creates one of that name gets in. Remove the row.`)];
    }
    const access = effective.get(principalKey(row.arn))!;
    if (!access.overrides) {
      return [];
    }
    const lost = isAdmin(access) ? [] : rightsBeyond(access.overrides, access);
    return lost.length > 0
      ? [fault('row-shadowed', `${name} is shadowed by an access entry that lacks ${inWords(lost)}. Add that to the entry, or remove the row.`)]
      : [{ kind: 'row-shadowed', severity: 'note', message: `${name} is shadowed by an access entry, and would come back if that were deleted.` }];
  });
  return [...entries, ...live.faults.map(({ message }) => fault('aws-auth', `${message}.`)), ...rows];
}

/** How a live cluster differs from what an assembly declares. */
export function driftFindings(live: ClusterAccess, declared: ClusterAccess): Finding[] {
  const findings: Finding[] = [];
  if (declared.mode && declared.mode !== live.mode) {
    findings.push(fault('drift', `The authentication mode is ${live.mode}, and the assembly declares ${declared.mode}.`));
  }
  const compare = (what: string, wanted: Access, found: Access | undefined, exact: boolean): void => {
    const about = `The ${what} of ${principalName(wanted.arn, declared)} (${inWords(originNames(wanted.origins), 3)})`;
    if (!found) {
      const opaque = !isKnown(wanted.arn) && !wanted.arn.startsWith('arn:');
      findings.push(opaque ? { kind: 'drift', severity: 'note', message: `${about} cannot be checked.` } : fault('drift', `${about} is missing.`));
      return;
    }
    const known = (rights: string[]): string => readable(inWords(rights), declared);
    const lacks = rightsBeyond(wanted, found);
    const extra = rightsBeyond(found, { ...wanted, username: wanted.username ?? (exact ? undefined : found.username) });
    const differences = [lacks.length > 0 && `lacks ${known(lacks)}`, extra.length > 0 && `also has ${known(extra)}`].filter(Boolean);
    if (differences.length > 0) {
      // A stack may add to a row that is someone else's.
      findings.push({ kind: 'drift', severity: lacks.length > 0 || what !== 'aws-auth row' ? 'fault' : 'note', message: `${about} ${differences.join(', and ')}.` });
    }
  };

  const liveEntries = byPrincipal(live.entries.filter(({ madeFor }) => !madeFor));
  for (const [key, entries] of byPrincipal(declared.entries.filter(({ madeFor }) => !madeFor))) {
    compare('access entry', entryAccess(entries), liveEntries.has(key) ? entryAccess(liveEntries.get(key)!) : undefined, !entries[0].adopted);
  }
  if (live.mode !== 'API') {
    const liveRows = byPrincipal(live.rows.filter(({ unused }) => !unused));
    for (const [key, rows] of byPrincipal(declared.rows.filter(({ unused }) => !unused))) {
      compare('aws-auth row', rowAccess(rows), liveRows.has(key) ? rowAccess(liveRows.get(key)!) : undefined, false);
    }
    const missing = declared.accounts.filter(({ id }) => !live.accounts.some((account) => account.id === id));
    findings.push(...missing.map(({ id }) => fault('drift', `The account ${readable(id, declared)} is missing from mapAccounts.`)));
  }

  const expected = effectiveAccess({ ...declared, mode: undefined });
  for (const [key, access] of effectiveAccess(live)) {
    if (!expected.has(key) && !access.madeFor && !access.arn.includes(':role/aws-service-role/')) {
      const rights = inWords(rightsBeyond(access, undefined)) || 'the right to sign in';
      const message = `${principalName(access.arn, live)} is not in the assembly, and has ${rights}.`;
      // An app that imports a cluster does not claim to know all who use it.
      findings.push({ kind: 'undeclared', severity: declared.created ? 'fault' : 'note', message });
    }
  }
  return findings;
}

function fault(kind: Finding['kind'], message: string): Finding {
  return { kind, severity: 'fault', message };
}

function day(date: Date): string {
  return `${date.toISOString().slice(0, 19)}Z`;
}
