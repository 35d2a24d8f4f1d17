/** A cluster's effective access as people read it. */
import { Policy, groupBy, isKnown, sortedSet } from './model/access';
import { Access, Mechanism, isAdmin, isNode } from './model/effective';
import { rightsBeyond, strongestFirst } from './model/levels';
import { ClusterHeading, headingOf, isPerson, originNames, principalName, readable, rowName } from './model/names';
import { rolesOfAccounts } from './model/objects';
import { Abilities } from './rights/abilities';
import { allUnread, compareSubjects } from './rights/answers';
import { Authorizer, Permit, covers } from './rights/authorizer';
import { Hop, Paths } from './rights/paths';
import { AUTHENTICATED, Subject, SubjectKind, isCalled, isSharedName } from './rights/subjects';
import { compareText, inWords } from './words';
import { mergeScopes } from '../contract/entries';
import { Mode } from '../contract/modes';

/** These four are what `report --format json` prints. */
export interface RbacRight {
  /** Such as `read Secrets`, or `role edit` for one of Kubernetes' four well-known roles. */
  readonly access: string;
  /** Absent: the whole cluster. */
  readonly namespaces?: string[];
  readonly declaredBy: string[];
}

export interface ReportedSubject {
  readonly principal: string;
  readonly kind: SubjectKind;
  /** By a policy, or by RBAC. */
  readonly clusterAdmin: boolean;
  readonly rbac: RbacRight[];
  /** Set if it is no cluster admin, and can become one. */
  readonly pathToAdmin?: Hop[];
  /** A service account's. */
  readonly iamRoles?: string[];
}

export interface ReportedPrincipal extends ReportedSubject {
  /** Absent if it is known only at deploy time. */
  readonly arn?: string;
  readonly type: string;
  readonly mechanism: Mechanism;
  readonly policies: Policy[];
  readonly groups: string[];
  readonly username?: string;
  readonly declaredBy: string[];
  /** Whether it also has an aws-auth row, which its entry keeps out of force. */
  readonly overridesRow: boolean;
}

export interface ReportedCluster extends ClusterHeading {
  readonly authenticationMode?: Mode;
  readonly createdBy?: string;
  readonly principals: ReportedPrincipal[];
  /** Service accounts, and the users and groups of bindings that are no IAM principal. */
  readonly others: ReportedSubject[];
  readonly unread: string[];
  readonly notes: string[];
}

export interface SubjectFilter {
  /** A name or an ARN, in which `*` stands for any text. */
  readonly principal?: string;
  /** Keeps those who have a right there. */
  readonly namespace?: string;
}

const WELL_KNOWN_ROLE = /^ClusterRole (cluster-admin|admin|edit|view)$/;

/** Admins come first, then other people, machines and nodes. */
export function reportOf(authorizer: Authorizer, filter: SubjectFilter = {}): ReportedCluster {
  const { cluster } = authorizer;
  const shown = (text: string): string => readable(text, cluster);
  const describe = subjectDescriber(authorizer, filter);
  const kept = authorizer.subjects.filter((subject) => !subject.builtIn && passes(authorizer, subject, filter));
  const all = kept.filter(({ access }) => access).map((subject) => ({ access: subject.access!, ...describe(subject) }))
    .sort((a, b) => rank(a.access, a.clusterAdmin) - rank(b.access, b.clusterAdmin) || compareText(a.principal, b.principal));
  const demotions = all.flatMap(({ access, principal }) => {
    const lost = access.overrides && !isAdmin(access) ? rightsBeyond(access.overrides, access) : [];
    return lost.length > 0 ? [`The entry of ${principal} overrides its aws-auth row, which would also give ${shown(inWords(lost))}.`] : [];
  });
  const unused = [
    ...cluster.faults.map(({ message }) => `In aws-auth, ${shown(message)}.`),
    ...cluster.rows.flatMap((row) => (row.unused ? [`${rowName(row, cluster)} is ${row.unused.status}: ${shown(row.unused.reason)}.`] : [])),
  ];
  const ignored = cluster.rows.length + cluster.accounts.length > 0 ? ['In API mode, all of aws-auth is ignored.'] : [];
  return {
    ...headingOf(cluster),
    authenticationMode: cluster.mode,
    createdBy: cluster.created?.constructs?.[0],
    principals: all.map(({ access, ...described }) => ({
      ...described,
      arn: access.arn.startsWith('arn:') && isKnown(access.arn) ? access.arn : undefined,
      type: access.type,
      mechanism: access.mechanism,
      policies: strongestFirst(access.policies).filter((policy) => appliesTo(policy.namespaces, filter))
        .map((policy) => ({ name: shown(policy.name), namespaces: policy.namespaces?.map(shown) })),
      groups: access.groups.map(shown),
      username: access.username && shown(access.username),
      declaredBy: originNames(access.origins),
      overridesRow: access.overrides !== undefined,
    })),
    others: kept.filter(({ access }) => !access).map(describe).filter(({ rbac, iamRoles }) => rbac.length > 0 || iamRoles).sort(compareSubjects),
    unread: allUnread(authorizer),
    notes: [...sortedSet(cluster.notes), ...demotions, ...cluster.mode === 'API' ? ignored : unused],
  };
}

export function passes(authorizer: Authorizer, subject: Subject, { principal, namespace }: SubjectFilter): boolean {
  // What everyone has is part of what any principal has.
  return (principal === undefined || subject.key === AUTHENTICATED || isCalled(subject, principal))
    && (namespace === undefined || subject.serviceAccount?.namespace === namespace
      || ownPermits(authorizer, subject).some(({ scope }) => covers(scope, namespace)));
}

/** Without what everyone has, which is shown once, and without what Kubernetes gives everyone or every node. */
function ownPermits(authorizer: Authorizer, subject: Subject): Permit[] {
  const getsStockRoles = isSharedName(subject.key) || isNode(subject.access);
  return authorizer.holdingsOf(subject).filter(({ name }) => !isSharedName(name) || name === subject.key).flatMap(({ permits }) => permits)
    .filter(({ binding, set }) => !(getsStockRoles && binding?.builtIn && /^ClusterRole (system|eks):/.test(set.name)));
}

function subjectDescriber(authorizer: Authorizer, filter: SubjectFilter): (subject: Subject) => ReportedSubject {
  const { cluster } = authorizer;
  const [abilities, paths] = [new Abilities(), new Paths(authorizer)];
  const roles = rolesOfAccounts(cluster.objects);
  return (subject) => {
    const bound = ownPermits(authorizer, subject).filter(({ binding, scope }) => binding && covers(scope, filter.namespace ?? scope));
    const rights = bound.flatMap((permit) => {
      const known = WELL_KNOWN_ROLE.exec(permit.set.name)?.[1];
      const access = known ? `role ${known}` : abilities.beyond([permit], [])[0]?.action;
      return access === undefined ? [] : [{ access, permit }];
    });
    const clusterAdmin = authorizer.adminMatch(subject) !== undefined;
    return {
      principal: subject.name,
      kind: subject.kind,
      clusterAdmin,
      rbac: [...groupBy(rights, ({ access }) => access)].map(([access, same]) => ({
        access: readable(access, cluster),
        namespaces: mergeScopes(same.map(({ permit: { scope } }) => (scope === undefined ? undefined : [readable(scope, cluster)]))),
        declaredBy: originNames(same.map(({ permit }) => permit.binding!)),
      })),
      pathToAdmin: clusterAdmin || !paths.reachesAdmin(subject.key) ? undefined : paths.pathToAdmin(subject.key),
      iamRoles: roles.get(subject.key)?.map(({ roleArn }) => principalName(roleArn!, cluster)),
    };
  };
}

function appliesTo(scopes: string[] | undefined, { namespace }: SubjectFilter): boolean {
  return namespace === undefined || (scopes?.some((scope) => covers(scope, namespace)) ?? true);
}

function rank(access: Access, clusterAdmin: boolean): number {
  if (isNode(access)) {
    return 3;
  }
  if (!isPerson(access)) {
    return 2;
  }
  return clusterAdmin ? 0 : 1;
}
