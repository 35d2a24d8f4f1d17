import { principalKey } from '../../contract/arn';
import { POLICY_GROUP_PREFIX } from '../../contract/rbac';
import { CLUSTER_ADMINS_GROUP, REFRESH_CONTEXT } from '../../contract/resources';
import { ClusterAccess, byPrincipal, isKnown, sortedSet } from '../model/access';
import { Access, effectiveAccess, entryAccess, isAdmin, isNode, rowAccess } from '../model/effective';
import { IamLookup, isStale } from '../model/iam';
import { rightsBeyond } from '../model/levels';
import { originNames, principalName, readable, rowName } from '../model/names';
import { ClusterObject, Role, objectName } from '../model/objects';
import { Authorizer } from '../rights/authorizer';
import { Paths } from '../rights/paths';
import { isSharedName } from '../rights/subjects';
import { inWords } from '../words';

export interface Finding {
  readonly kind: 'drift' | 'undeclared' | 'principal-gone' | 'principal-recreated' | 'row-dead' | 'row-duplicated' | 'row-shadowed' | 'aws-auth'
    | 'left-behind' | 'rbac-admin' | 'path-to-admin';
  /** A `note` does not fail the audit. */
  readonly severity: 'fault' | 'note';
  readonly message: string;
  /** Whom it is about: an ARN, or another subject's name. */
  readonly principal?: string;
  /** Set if it is about an object in a namespace. */
  readonly namespace?: string;
}

const PERMISSION_SET_ROLE = /\/AWSReservedSSO_(.+)_[0-9a-f]{16}$/i;

/** What is wrong with a live cluster's entries and rows in themselves. */
export function healthFindings(live: ClusterAccess, iam: IamLookup): Finding[] {
  const effective = effectiveAccess(live);
  const entries = about(live.entries.filter(({ madeFor }) => !madeFor), (entry) => {
    const principal = iam(entry.arn);
    if (principal === 'gone') {
      return [fault('principal-gone', `${entry.arn} has an access entry, but no longer exists. ${remedyForGone(entry.arn, 'Delete the entry')}.`)];
    }
    return !isStale(entry, iam) ? [] : [fault('principal-recreated', `${entry.arn} was created on ${day(principal!.createdAt)}, after its access `
      + `entry (${day(entry.createdAt!)}), which is for an earlier one of that name and does not admit it. Delete the entry and create it again.`)];
  });
  const rows = about(live.rows, (row) => {
    const name = rowName(row, live);
    if (row.unused) {
      return [fault(`row-${row.unused.status}`, `${name} is ${row.unused.status}: ${row.unused.reason}.`)];
    }
    if (iam(row.arn) === 'gone') {
      const remedy = remedyForGone(row.arn, 'Remove the row');
      return [fault('principal-gone', `${name} is for a principal that does not exist. Whoever creates one of that name gets in. ${remedy}.`)];
    }
    const ours = row.groups.filter((group) => group === CLUSTER_ADMINS_GROUP || group.startsWith(POLICY_GROUP_PREFIX));
    if (ours.length > 0 && !row.stack) {
      return [fault('left-behind', `${name} has ${inWords(ours)}, which only this library gives, and no stack holds the row. Its record was lost, `
        + `or an old copy was applied. If an app grants it, deploy that with -c ${REFRESH_CONTEXT}=ANY_NEW_TEXT. Otherwise remove the row.`)];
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

/** Who is a cluster admin without the policy that says so, and who can become one. */
export function adminFindings(authorizer: Authorizer): Finding[] {
  const byPolicy = new Set([...authorizer.principals.values()].filter(({ access }) => isAdmin(access)).map(({ name }) => name));
  return new Paths(authorizer).routes().filter(({ principal }) => !byPolicy.has(principal)).map(({ principal, direct, path }) => ({
    kind: direct ? 'rbac-admin' : 'path-to-admin',
    severity: 'note',
    message: `${principal} ${direct ? '' : 'can become a cluster admin: it '}${path.map(({ text }) => text).join('; ')}.`,
    principal,
  }));
}

/** The live bindings that give an IAM principal, or everyone, a right, and that the app does not declare. */
export function undeclaredBindings(authorizer: Authorizer, declared: ClusterAccess): Finding[] {
  const known = new Set(declared.objects.map(objectName));
  // A chart of the app may have made it, and an app that imports a cluster does not claim to know all of it.
  const severity = declared.unread.every(({ onlyForServiceAccounts }) => onlyForServiceAccounts) ? 'fault' : 'note';
  const people = authorizer.subjects.filter(({ key, access }) => (access ? !isNode(access) : isSharedName(key)));
  return people.flatMap((subject) => authorizer.holdingsOf(subject).filter(({ name }) => !isSharedName(name) || name === subject.key)
    .flatMap(({ permits }) => permits).filter(({ binding }) => binding && !binding.builtIn && !known.has(objectName(binding)))
    .map(({ binding, set }): Finding => ({
      kind: 'undeclared',
      severity,
      message: `${objectName(binding!)} is not in the assembly, and gives ${set.name} to ${subject.name}.`,
      principal: subject.arn ?? subject.name,
      namespace: binding!.namespace,
    })));
}

/**
 * How a live cluster differs from what an assembly declares.
 *
 * @param stacks the names of the app's stacks
 */
export function driftFindings(live: ClusterAccess, declared: ClusterAccess, stacks: string[]): Finding[] {
  const findings: Finding[] = [];
  if (declared.mode && declared.mode !== live.mode) {
    findings.push(fault('drift', `The authentication mode is ${live.mode}, and the assembly declares ${declared.mode}.`));
  }
  const compare = (what: string, wanted: Access, found: Access | undefined, exact: boolean): void => {
    const subject = `The ${what} of ${principalName(wanted.arn, declared)} (${inWords(originNames(wanted.origins), 3)})`;
    const add = (severity: Finding['severity'], text: string): void =>
      void findings.push({ kind: 'drift', severity, message: `${subject} ${text}.`, principal: wanted.arn });
    if (!found) {
      const opaque = !isKnown(wanted.arn) && !wanted.arn.startsWith('arn:');
      add(opaque ? 'note' : 'fault', opaque ? 'cannot be checked' : 'is missing');
      return;
    }
    const known = (rights: string[]): string => readable(inWords(rights), declared);
    const lacks = rightsBeyond(wanted, found);
    const extra = rightsBeyond(found, { ...wanted, username: wanted.username ?? (exact ? undefined : found.username) });
    const differences = [lacks.length > 0 && `lacks ${known(lacks)}`, extra.length > 0 && `also has ${known(extra)}`].filter(Boolean);
    if (differences.length > 0) {
      // A stack may add to a row that is someone else's.
      add(lacks.length > 0 || what !== 'aws-auth row' || isAdmin(found) !== isAdmin(wanted) ? 'fault' : 'note', differences.join(', and '));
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
      const holder = access.origins.find(({ stack }) => stack !== undefined && stacks.includes(stack))?.stack;
      if (holder) {
        findings.push({ ...fault('left-behind', `${message} It comes from the stack ${holder}. Deploy that, or remove it by hand.`), principal: access.arn });
      } else {
        // An app that imports a cluster does not claim to know all who use it.
        findings.push({ kind: 'undeclared', severity: declared.created ? 'fault' : 'note', message, principal: access.arn });
      }
    }
  }
  return [...findings, ...live.hasLiveObjects ? objectDrift(live, declared) : []];
}

function objectDrift(live: ClusterAccess, declared: ClusterAccess): Finding[] {
  const found = new Map(live.objects.map((object) => [objectName(object), object]));
  const meaning = (object: ClusterObject): string =>
    ('subjects' in object ? JSON.stringify([object.roleRef, sortedSet(object.subjects)]) : JSON.stringify((object as Role).rules));
  return declared.objects.filter((object) => /Role/.test(object.kind) && isKnown(objectName(object) + meaning(object))).flatMap((object) => {
    const other = found.get(objectName(object));
    const message = `${objectName(object)} (${inWords(originNames([object]), 3)}) ${other ? 'differs from the assembly' : 'is missing'}.`;
    return other && meaning(other) === meaning(object) ? [] : [{ ...fault('drift', message), namespace: object.namespace }];
  });
}

/** IAM Identity Center gives the role of a permission set a new name whenever it makes it again. */
function remedyForGone(arn: string, otherwise: string): string {
  const set = PERMISSION_SET_ROLE.exec(arn)?.[1];
  return set === undefined ? otherwise : `If the permission set ${set} was made again, deploy the app that grants it with `
    + `-c ${REFRESH_CONTEXT}=ANY_NEW_TEXT, or give a grant by ARN the new role. If not: ${otherwise.toLowerCase()}`;
}

function about<T extends { readonly arn: string }>(items: T[], find: (item: T) => Finding[]): Finding[] {
  return items.flatMap((item) => find(item).map((finding) => ({ ...finding, principal: item.arn })));
}

function fault(kind: Finding['kind'], message: string): Finding {
  return { kind, severity: 'fault', message };
}

function day(date: Date): string {
  return `${date.toISOString().slice(0, 19)}Z`;
}
