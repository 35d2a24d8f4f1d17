/** The answers to `can` and `who-can`, each with its path from the subject to the rule. These are also their JSON. */
import { Authorizer, Match, Permit, covers } from './authorizer';
import { Request, allows, allowsEverything } from './request';
import { NODE_AUTHORIZER, RuleSet } from './roles';
import { Subject, SubjectKind, isCalled } from './subjects';
import { principalKey } from '../../contract/arn';
import { Rule } from '../../contract/rbac';
import { typeOf } from '../../contract/resource-types';
import { InputError } from '../errors';
import { matchesGlob } from '../glob';
import { AccessRow, ClusterAccess, Origin, isKnown, sortedSet } from '../model/access';
import { Access } from '../model/effective';
import { originNames, readable } from '../model/names';
import { SERVICE_ACCOUNT_PREFIX, Unread, objectName, serviceAccountUser } from '../model/objects';
import { compareText, inWords } from '../words';

export interface PathStep {
  readonly text: string;
  /** The constructs behind it. */
  readonly declaredBy: string[];
}

export interface Identified {
  readonly principal: string;
  readonly kind: SubjectKind;
  /** Absent unless it is an IAM principal whose ARN is known. */
  readonly arn?: string;
}

export interface Answer extends Identified {
  readonly answer: 'yes' | 'no' | 'unknown';
  /** Empty if nothing that was read allows it. */
  readonly path: PathStep[];
}

const KIND_ORDER: SubjectKind[] = ['principal', 'group', 'user', 'service account'];

/** Everyone who may, and then everyone who might. The control plane's own users and accounts are left out unless `builtIn` is set. */
export function whoCan(authorizer: Authorizer, request: Request, builtIn: boolean = false): Answer[] {
  const answers = authorizer.subjects.filter((subject) => builtIn || !subject.builtIn).flatMap((subject) => {
    const match = authorizer.match(subject, request);
    return match ? [answerOf(authorizer.cluster, subject, match)] : [];
  });
  return answers.sort((a, b) => compareText(b.answer, a.answer) || compareSubjects(a, b));
}

/** For a question about the whole cluster: tells the namespaces, or patterns, in which a subject may. */
export function placesFinder(authorizer: Authorizer, request: Request): (subject: Subject) => string[] {
  if (request.namespace !== undefined || request.url !== undefined || typeOf(request.group!, request.resource!)?.namespaced === false) {
    return () => [];
  }
  const allowing = new Map<RuleSet, boolean>();
  const isAllowed = ({ set, scope }: Permit): boolean => {
    if (!allowing.has(set)) {
      allowing.set(set, set.rules.some(({ rule }) => allows(rule, request)));
    }
    return scope !== undefined && allowing.get(set)!;
  };
  return (subject) => sortedSet(authorizer.holdingsOf(subject).flatMap(({ permits }) => permits.filter(isAllowed).map(({ scope }) => scope!)));
}

/** The names of those who may not do it in the whole cluster, and may in some namespace. */
export function whoCanSomewhere(authorizer: Authorizer, request: Request): string[] {
  const placesOf = placesFinder(authorizer, request);
  return authorizer.subjects.filter((subject) => !subject.builtIn && placesOf(subject).length > 0 && !authorizer.match(subject, request)?.certain)
    .map(({ name }) => name).sort();
}

/** The names of those who may not get an object, and see it all the same because they may list or watch it. */
export function whoCanByListing(authorizer: Authorizer, request: Request): string[] {
  const others = request.verb === 'get' && request.resource?.includes('/') === false ? ['list', 'watch'].map((verb) => ({ ...request, verb })) : [];
  const may = (subject: Subject, asked: Request): boolean => authorizer.match(subject, asked)?.certain ?? false;
  return authorizer.subjects.filter((subject) => !subject.builtIn && !may(subject, request) && others.some((other) => may(subject, other)))
    .map(({ name }) => name).sort();
}

/** `subject` is absent for a principal that nothing lets in. */
export function can(authorizer: Authorizer, name: string, subject: Subject | undefined, request: Request): Answer & { readonly unread: string[] } {
  const match = subject && authorizer.match(subject, request);
  if (match?.certain) {
    return { ...answerOf(authorizer.cluster, subject!, match), unread: [] };
  }
  const unread = [
    ...subject ? authorizer.unreadFor(request, subject) : authorizer.cluster.unread.filter(({ mayAdmit }) => mayAdmit),
    // Its ARN may be the one that was asked about.
    ...subject?.access || subject?.serviceAccount ? [] : namesakes(authorizer, name),
  ].map((each) => unreadInWords(each, authorizer.cluster));
  if (match) {
    return { ...answerOf(authorizer.cluster, subject!, match), unread };
  }
  return { ...subject ? identify(subject) : { principal: name, kind: 'principal' }, answer: unread.length > 0 ? 'unknown' : 'no', path: [], unread };
}

function namesakes({ principals }: Authorizer, arn: string): Unread[] {
  const key = principalKey(arn);
  return [...principals.values()].filter((other) => arn.startsWith('arn:') && matchesGlob(other.key.replace(/\$\{[^}]*\}/g, '*'), key)
    // A generated name holds its logical id, and an ARN that lacks it is another principal's.
    && !/\/\$\{[^}]*\.[^}]*\}$/.test(other.key))
    .map(({ name }) => ({ what: `the ARN of ${name}, which is known only at deploy time` }));
}

/**
 * Finds whom a user means: by an ARN, a session's ARN, a role's or user's name, a construct's path, `system:serviceaccount:NS:NAME`,
 * `user:NAME`, `group:NAME`, or the name that a report shows. Undefined is an IAM principal that the cluster does not let in.
 */
export function findSubject(authorizer: Authorizer, text: string): Subject | undefined {
  const account = /^(?:service ?account[: ])([^/:]+)[/:]([^/:]+)$/.exec(text);
  const named = /^(user|group)[: ](.+)$/s.exec(text);
  if (account || text.startsWith(SERVICE_ACCOUNT_PREFIX)) {
    return authorizer.named(`User/${account ? serviceAccountUser(account[1], account[2]) : text}`);
  }
  if (named) {
    return authorizer.named(`${named[1] === 'user' ? 'User' : 'Group'}/${named[2]}`);
  }
  if (text.startsWith('arn:')) {
    const [, partition, id, role, session] = /^arn:([^:]*):sts::([^:]*):assumed-role\/([^/]+)\/(.+)$/.exec(text) ?? [];
    const arn = role ? `arn:${partition}:iam::${id}:role/${role}` : text;
    const subject = authorizer.principals.get(principalKey(arn)) ?? authorizer.byAccount(arn) ?? byPermissionSet(authorizer, arn);
    return subject && session ? { ...subject, session } : subject;
  }
  const found = authorizer.subjects.filter((subject) => isCalled(subject, text));
  if (found.length > 1) {
    throw new InputError(`'${text}' could mean ${inWords(found.map(({ name }) => name), 5)}. Give one of those.`);
  }
  return found[0];
}

function byPermissionSet({ principals }: Authorizer, arn: string): Subject | undefined {
  const [, head, set] = /^(.*:role\/)awsreservedsso_(.+)_[0-9a-f]{16}$/.exec(principalKey(arn)) ?? [];
  return principals.get(`${head}\${permission set ${set}}`);
}

/** The principals whose names a slip could have turned into this one. */
export function similarPrincipals({ principals }: Authorizer, text: string): string[] {
  const nameOf = (whole: string): string => whole.toLowerCase().split(/[/:]/).pop()!;
  const letters = (name: string): string => [...name].sort().join('');
  const given = nameOf(text);
  return [...principals.values()].filter(({ arn }) => {
    const name = nameOf(arn!);
    return name.includes(given) || given.includes(name) || letters(name) === letters(given) || name.slice(0, 4) === given.slice(0, 4);
  }).map(({ name }) => name).sort();
}

/** Whether an object, a binding or a policy's scope names a namespace. */
export function isNamed(authorizer: Authorizer, namespace: string): boolean {
  const scopes = [...authorizer.principals.values()].flatMap(({ access }) => access!.policies.flatMap(({ namespaces = [] }) => namespaces));
  return /^(default|kube-(system|public|node-lease))$/.test(namespace) || scopes.some((scope) => covers(scope, namespace))
    || authorizer.cluster.objects.some((object) => (object.kind === 'Namespace' ? object.name : object.namespace) === namespace);
}

export function identify({ name, kind, arn }: Subject): Identified {
  return { principal: name, kind, arn: arn?.startsWith('arn:') && isKnown(arn) ? arn : undefined };
}

export function compareSubjects(a: Identified, b: Identified): number {
  return KIND_ORDER.indexOf(a.kind) - KIND_ORDER.indexOf(b.kind) || compareText(a.principal, b.principal);
}

export function unreadInWords({ what, constructs }: Unread, cluster: ClusterAccess): string {
  return readable(constructs?.length ? `${what} (${inWords(constructs, 3)})` : what, cluster);
}

/** All that a cluster's model lacks, with the rules of policies and roles that someone has. */
export function allUnread(authorizer: Authorizer): string[] {
  const permits = [...authorizer.principals.values()].flatMap((subject) => authorizer.holdingsOf(subject)[0].permits);
  const sets = new Set([permits, ...authorizer.permitsByName.values()].flat().map(({ set }) => set).filter(({ unread }) => unread));
  return sortedSet([...authorizer.cluster.unread, ...[...sets].map(({ name, unread }) => ({ what: `${name}, since ${unread}` }))]
    .map((each) => unreadInWords(each, authorizer.cluster)));
}

function answerOf(cluster: ClusterAccess, subject: Subject, match: Match): Answer {
  return { ...identify(subject), answer: match.certain ? 'yes' : 'unknown', path: pathOf(cluster, subject, match) };
}

export function pathOf(cluster: ClusterAccess, { access, key }: Subject, { holding, permit, rule, certain }: Match): PathStep[] {
  const steps: PathStep[] = [];
  const add = (text: string, ...origins: (Origin | undefined)[]): void => {
    steps.push({ text: readable(text, cluster), declaredBy: originNames(origins.filter((origin) => origin !== undefined)) });
  };
  const { set, scope, binding } = permit;
  const where = scope === undefined ? 'in the whole cluster' : `in ${scope}`;
  if (access) {
    add(wayIn(access), ...access.origins);
  }
  if (holding.name !== undefined && holding.name !== key) {
    const name = holding.name.replace(/^Group\//, 'in the group ').replace(/^User\//, 'the user ');
    add(`${holding.uncertain ? 'may turn out to be' : 'is'} ${name}${holding.session ? `, in a session named ${holding.session}` : ''}`);
  }
  if (binding) {
    add(`${objectName(binding)} gives it ${set.name} ${where}`, binding);
  } else if (access && access.mechanism !== 'access entry' && set !== NODE_AUTHORIZER) {
    const groups = (access.origins as AccessRow[]).flatMap((row) => row.groups).filter((group) => !access.groups.includes(group));
    add(`is in the group ${groups[0] ?? 'system:masters'}, which may do anything`);
    return steps;
  } else if (set !== NODE_AUTHORIZER) {
    add(`has ${set.name} ${where}`);
  }
  if (!rule) {
    add(`the rules of ${set.name} are unknown, since ${set.unread}`);
  } else if (set === NODE_AUTHORIZER) {
    add('is a node, which the Node authorizer may allow this for its own pods and what they use');
  } else {
    if (rule.role !== set.role) {
      add(`${set.name} aggregates ${objectName(rule.role!)}`, set.role);
    }
    add(`${rule.role ? objectName(rule.role) : 'that policy'} allows ${allowsEverything(rule.rule) ? 'anything' : ruleInWords(rule.rule)}${certain ? '' : ', if values that only a deployment knows agree'}`, rule.role);
  }
  return steps;
}

function wayIn({ mechanism, madeFor }: Access): string {
  if (mechanism === 'creator') {
    return 'created the cluster';
  }
  if (mechanism === 'aws-auth') {
    return 'is in aws-auth';
  }
  return madeFor ? `has the access entry that EKS makes for the ${madeFor}` : 'has an access entry';
}

function ruleInWords({ verbs, apiGroups = [], resources = [], resourceNames, nonResourceURLs }: Rule): string {
  const groups = apiGroups.filter(Boolean).length > 0 ? ` of ${apiGroups.map((group) => group || 'core').join(', ')}` : '';
  const names = resourceNames?.length ? ` named ${inWords(resourceNames, 5)}` : '';
  return `${verbs.join(', ')} on ${nonResourceURLs?.length ? inWords(nonResourceURLs, 5) : `${inWords(resources, 5)}${groups}${names}`}`;
}
