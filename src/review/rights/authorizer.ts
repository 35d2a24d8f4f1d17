/**
 * The engine: it joins who gets in, access policies and RBAC, and decides requests as the cluster's authorizers would.
 *
 * It is pure and uses nothing of Node, so the CLI, `AccessReview` and the HTML page all run this code.
 */
import { BUILT_IN_BINDINGS, BUILT_IN_ROLES } from './built-in';
import { NameIndex, NameMatch, namesOf } from './names';
import { Request, allows, allowsEverything, allowsSomeName, mightAllow, mightEqual } from './request';
import { NODE_AUTHORIZER, Roles, RuleSet } from './roles';
import { AUTHENTICATED, Subject, isSharedName, namedSubject, principalSubject, serviceAccountGroups } from './subjects';
import { principalKey } from '../../contract/arn';
import { RBAC_GROUP, Rule } from '../../contract/rbac';
import { CLUSTER_ADMINS_GROUP } from '../../contract/resources';
import { matchesGlob } from '../glob';
import { ClusterAccess, isKnown } from '../model/access';
import { Access, effectiveAccess, isNode } from '../model/effective';
import { ClusterObject, Role, RoleBinding, Unread, isServiceAccount, objectName, serviceAccountUser } from '../model/objects';

/** Some rules in some place. */
export interface Permit {
  readonly set: RuleSet;
  /** A namespace or, for an access policy, a pattern. Absent: the whole cluster. */
  readonly scope?: string;
  readonly binding?: RoleBinding;
}

/** The permits that a subject has in one way: by its entry, or under one name. */
export interface Holding extends Partial<NameMatch> {
  readonly permits: Permit[];
}

/** Why a request is allowed, or might be. */
export interface Match {
  readonly holding: Holding;
  readonly permit: Permit;
  readonly rule?: RuleSet['rules'][number];
  readonly certain: boolean;
}

type Decision = Omit<Match, 'holding'>;

/** Rows and entries with these groups are read as having the cluster-admin policy. */
const ADMIN_NAMES = ['Group/system:masters', `Group/${CLUSTER_ADMINS_GROUP}`];
/** Anyone may label a binding as built in, so that alone hides nobody. */
const CONTROL_PLANE_NAME = /^\w+\/(eks:|system:serviceaccount:kube-system:|system:(?!serviceaccount|anonymous))/;
const EVERYTHING: Request = { verb: '*', group: '*', resource: '*' };

export class Authorizer {
  public readonly roles: Roles;
  /** Every IAM principal that gets in, by `principalKey`. */
  public readonly principals = new Map<string, Subject>();
  /** What bindings give each `User/NAME` and `Group/NAME`. */
  public readonly permitsByName = new Map<string, Permit[]>();
  private readonly names: NameIndex;
  private readonly holdings = new Map<Subject, Holding[]>();
  private readonly namedSubjects = new Map<string, Subject>();
  private readonly deciders = new WeakMap<Request, (permits: Permit[]) => Decision | undefined>();
  private everyone?: Subject[];

  constructor(public readonly cluster: ClusterAccess) {
    const objects = cluster.hasLiveObjects ? cluster.objects : [...BUILT_IN_ROLES, ...BUILT_IN_BINDINGS, ...cluster.objects];
    this.roles = new Roles(objects.filter(isRole), cluster.hasLiveObjects ?? false);
    for (const binding of new Map(objects.filter(isBinding).map((each) => [objectName(each), each])).values()) {
      const permit = { set: this.roles.ofBinding(binding), scope: binding.namespace, binding };
      for (const name of binding.subjects) {
        const permits = this.permitsByName.get(name);
        if (permits) {
          permits.push(permit);
        } else {
          this.permitsByName.set(name, [permit]);
        }
      }
    }
    this.names = new NameIndex(this.permitsByName);
    for (const [key, access] of effectiveAccess(cluster)) {
      this.principals.set(key, principalSubject(key, access, cluster));
    }
    if (cluster.accounts.length > 0) {
      const arns = [...this.permitsByName.keys()].filter((name) => name.startsWith('User/arn:')).map((name) => name.slice('User/'.length));
      for (const subject of arns.flatMap((arn) => this.byAccount(arn) ?? [])) {
        this.principals.set(subject.key, subject);
      }
    }
  }

  /** The principals, the service accounts, and the users and groups of bindings that are none of those. */
  public get subjects(): Subject[] {
    if (!this.everyone) {
      const principals = [...this.principals.values()];
      const taken = new Set(principals.flatMap((subject) => this.holdingsOf(subject))
        .filter(({ uncertain }) => !uncertain).map(({ name }) => name));
      const accounts = this.cluster.objects.filter(isServiceAccount).map(({ namespace, name }) => `User/${serviceAccountUser(namespace, name)}`);
      const others = [...new Set([...this.permitsByName.keys(), ...accounts])]
        .filter((name) => isSharedName(name) || !(taken.has(name) || ADMIN_NAMES.includes(name)));
      this.everyone = [...principals, ...others.map((name) => this.named(name))];
    }
    return this.everyone;
  }

  /** Whoever signs in as `User/NAME`, or in `Group/NAME`. */
  public named(name: string): Subject {
    let subject = this.namedSubjects.get(name);
    if (!subject) {
      const builtIn = CONTROL_PLANE_NAME.test(name) && (this.permitsByName.get(name)?.every(({ binding }) => binding!.builtIn) ?? false);
      subject = namedSubject(name, this.cluster, builtIn);
      this.namedSubjects.set(name, subject);
    }
    return subject;
  }

  /** A principal that has neither an entry nor a row, and gets in under its own ARN because its account is mapped. */
  public byAccount(arn: string): Subject | undefined {
    const key = principalKey(arn);
    const account = this.principals.get(`account/${arn.split(':')[4]}`);
    if (!account || this.principals.has(key) || arn.split(':')[2] !== 'iam') {
      return undefined;
    }
    const access: Access = { ...account.access!, arn, username: arn.replace(/:role\/.*\//, ':role/') };
    return principalSubject(key, access, this.cluster);
  }

  public holdingsOf(subject: Subject): Holding[] {
    let holdings = this.holdings.get(subject);
    if (!holdings) {
      const { access, key, session } = subject;
      const own = access ? namesOf(access, session) : [key, ...serviceAccountGroups(key)];
      const isAnonymous = key === 'Group/system:unauthenticated' || key === 'User/system:anonymous';
      const names = new Set([...own, isAnonymous ? 'Group/system:unauthenticated' : AUTHENTICATED]);
      holdings = access ? [{ permits: this.permitsOfEntry(access) }] : [];
      for (const name of names) {
        holdings.push(...this.names.find(name).map((match) => ({ ...match, permits: this.permitsByName.get(match.name)! })));
      }
      this.holdings.set(subject, holdings);
    }
    return holdings;
  }

  /** A certain match if there is one. Give the same request object for every subject, since its work is kept. */
  public match(subject: Subject, request: Request): Match | undefined {
    let decide = this.deciders.get(request);
    if (!decide) {
      decide = decider(request);
      this.deciders.set(request, decide);
    }
    let possible: Match | undefined;
    for (const holding of this.holdingsOf(subject)) {
      const decision = decide(holding.permits);
      if (decision?.certain && !holding.uncertain) {
        return { ...decision, holding };
      }
      possible ??= decision && { ...decision, holding, certain: false };
    }
    return possible;
  }

  /** Why a subject may do anything in the whole cluster. */
  public adminMatch(subject: Subject): Match | undefined {
    const match = this.match(subject, EVERYTHING);
    return match?.certain && allowsEverything(match.rule!.rule) ? match : undefined;
  }

  /** What could not be read, and could allow the request. Without a request, all that could not be read. */
  public unreadFor(request?: Request, subject?: Subject): Unread[] {
    return this.cluster.unread.filter(({ onlyForServiceAccounts, onlyForPaths, onlyAdmits, appliedAs }) => {
      if ((onlyForServiceAccounts && subject && subject.kind !== 'service account') || (onlyForPaths && request) || (onlyAdmits && subject)) {
        return false;
      }
      return !request || appliedAs === undefined || this.couldGrant(this.named(`User/${appliedAs}`), request);
    });
  }

  /** RBAC lets someone hand out only what they have, unless they may bind or escalate. */
  private couldGrant(actor: Subject, request: Request): boolean {
    const may = (verbs: string[], resources: string[]): boolean => this.holdingsOf(actor).some(({ permits }) => permits.some(({ set, scope }) =>
      (scope === undefined || scope === request.namespace || !isKnown(scope)) && (set.unread !== undefined || set.rules.some(({ rule }) =>
        verbs.some((verb) => resources.some((resource) => allowsSomeName(rule, { verb, group: RBAC_GROUP, resource })))))));
    return may(['create', 'update', 'patch'], ['roles', 'rolebindings', 'clusterroles', 'clusterrolebindings'])
      && (this.match(actor, request) !== undefined || may(['bind', 'escalate'], ['roles', 'clusterroles']));
  }

  private permitsOfEntry(access: Access): Permit[] {
    const permits: Permit[] = access.policies.flatMap(({ name, namespaces }) => {
      const set = this.roles.ofPolicy(name);
      return namespaces ? namespaces.map((scope) => ({ set, scope })) : [{ set }];
    });
    return isNode(access) ? [...permits, { set: NODE_AUTHORIZER }] : permits;
  }
}

/** Whether a permit's scope holds a namespace, or every namespace that a pattern matches. */
export function covers(scope: string | undefined, namespace: string | undefined): boolean {
  return scope === undefined || (namespace !== undefined && matchesGlob(scope, namespace));
}

/** Each set of rules, and each name's list of permits, is looked at once however many subjects have it. */
function decider(request: Request): (permits: Permit[]) => Decision | undefined {
  const bySet = new Map<RuleSet, Omit<Decision, 'permit'> | undefined>();
  const byList = new Map<Permit[], Decision | undefined>();
  const decideList = (permits: Permit[]): Decision | undefined => {
    let possible: Decision | undefined;
    for (const permit of permits) {
      const { set, scope } = permit;
      const applies = covers(scope, request.namespace);
      if (applies || (request.namespace !== undefined && mightEqual(scope!, request.namespace))) {
        if (!bySet.has(set)) {
          bySet.set(set, decideSet(set, request));
        }
        const decision = bySet.get(set);
        if (decision?.certain && applies) {
          return { ...decision, permit };
        }
        possible ??= decision && { ...decision, permit, certain: false };
      }
    }
    return possible;
  };
  return (permits) => {
    if (!byList.has(permits)) {
      byList.set(permits, decideList(permits));
    }
    return byList.get(permits);
  };
}

function decideSet(set: RuleSet, request: Request): Omit<Decision, 'permit'> | undefined {
  if (set.unread !== undefined) {
    return { certain: false };
  }
  const rule = set.rules.find((each) => allows(each.rule, request));
  if (rule) {
    return { rule, certain: set !== NODE_AUTHORIZER };
  }
  const possible = set.rules.find((each) => hasPlaceholder(each.rule) && mightAllow(each.rule, request));
  return possible && { rule: possible, certain: false };
}

function hasPlaceholder(rule: Rule): boolean {
  return Object.values(rule).some((list?: string[]) => list?.some((item) => !isKnown(item)));
}

function isRole(object: ClusterObject): object is Role {
  return object.kind === 'Role' || object.kind === 'ClusterRole';
}

function isBinding(object: ClusterObject): object is RoleBinding {
  return object.kind === 'RoleBinding' || object.kind === 'ClusterRoleBinding';
}
