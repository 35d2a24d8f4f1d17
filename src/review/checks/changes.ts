/** Who gains and who loses what: by their entry or row, by RBAC, and by a path to more. */
import { POLICY_GROUP_PREFIX } from '../../contract/rbac';
import { sortedSet } from '../model/access';
import { Access, Mechanism, isAdmin } from '../model/effective';
import { rightsBeyond } from '../model/levels';
import { originNames, principalName, readable } from '../model/names';
import { ServiceAccount, rolesOfAccounts } from '../model/objects';
import { Abilities, Ability } from '../rights/abilities';
import { Authorizer, Holding, Permit } from '../rights/authorizer';
import { Hop, Paths } from '../rights/paths';
import { Subject, SubjectKind, isSharedName } from '../rights/subjects';
import { compareText, inWords } from '../words';

export interface Change {
  readonly principal: string;
  readonly kind: SubjectKind;
  /** Policies, groups, usernames and a service account's IAM roles. */
  readonly gains: string[];
  readonly loses: string[];
  /** The mechanism. Absent: no access, or not an IAM principal. */
  readonly before?: Mechanism;
  readonly after?: Mechanism;
  readonly declaredBy: string[];
  /** Effective rights, from policies and RBAC together. */
  readonly mayNow: Ability[];
  readonly mayNoLonger: Ability[];
  readonly newAdmin: boolean;
  /** Set if it could not become a cluster admin before, and now can. */
  readonly pathToAdmin?: Hop[];
  /** Whether its adopted entry goes back to rights that only the cluster knows. */
  readonly givenBack?: boolean;
}

const ADMIN_RIGHT = 'cluster-admin in the whole cluster';

/** New admins come first, and then losses. */
export function changesBetween(before: Authorizer, after: Authorizer): Change[] {
  const comparison = new Comparison(before, after);
  const keys = new Set([...after.subjects, ...before.subjects].map(({ key }) => key));
  const changes = [...new Set([...keys, ...comparison.outsiders.keys()])].flatMap((key) => comparison.changeOf(key) ?? []);
  const rank = ({ newAdmin, pathToAdmin, loses, mayNoLonger }: Change): number =>
    [newAdmin, pathToAdmin !== undefined, loses.length + mayNoLonger.length > 0, true].indexOf(true);
  return changes.sort((a, b) => rank(a) - rank(b) || compareText(a.principal, b.principal));
}

/** The rest of a sentence that begins with the principal, and then more lines about it. */
export function changeInWords({ gains, loses, before, after, mayNow, mayNoLonger, newAdmin, pathToAdmin, givenBack }: Change): string[] {
  if (before && !after) {
    return loses.length > 0 ? [`loses all access: ${inWords(loses)}`] : ['loses all access', ...mayNoLonger.map(({ text }) => `may no longer ${text}`)];
  }
  if (givenBack) {
    return ['goes back to the rights that it had before it was adopted, which only the cluster knows'];
  }
  const parts = [loses.length > 0 && `loses ${inWords(loses)}`, gains.length > 0 && `gains ${inWords(gains)}`].filter(Boolean);
  const moved = before && before !== after ? `, now through ${after === 'access entry' ? 'an access entry' : after}` : '';
  return [
    ...parts.length > 0 || moved ? [`${parts.join('; ') || (mayNow.length + mayNoLonger.length > 0 ? 'gets in' : 'keeps its rights')}${moved}`] : [],
    ...newAdmin ? [] : mayNow.map(({ text }) => `may now ${text}`),
    ...loses.includes(ADMIN_RIGHT) ? [] : mayNoLonger.map(({ text }) => `may no longer ${text}`),
    ...pathToAdmin ? [`can now become a cluster admin: it ${pathToAdmin.map(({ text }) => text).join('; ')}`] : [],
  ];
}

/** The generated groups of custom policies say nothing to a reader, who is told what they allow. */
export function withoutPolicyGroups<T extends Access | undefined>(access: T): T {
  return access && { ...access, groups: access.groups.filter((group) => !group.startsWith(POLICY_GROUP_PREFIX)) };
}

class Comparison {
  /** IAM principals that have no access, and may have a path to it. */
  public readonly outsiders: Map<string, Subject>;
  private readonly abilities = new Abilities();
  private readonly signatures = new Map<Permit[], string>();
  private readonly roles: Map<string, ServiceAccount[]>[];
  private readonly givenBack: Set<string>;
  private readonly newPaths: Paths;
  private oldPaths?: Paths;

  constructor(private readonly before: Authorizer, private readonly after: Authorizer) {
    this.roles = [before, after].map(({ cluster }) => rolesOfAccounts(cluster.objects));
    this.givenBack = new Set(after.cluster.entries.filter(({ givenBack }) => givenBack).map(({ arn }) => arn));
    this.newPaths = new Paths(after);
    this.outsiders = this.newPaths.outsiders;
  }

  public changeOf(key: string): Change | undefined {
    const { before, after } = this;
    const isNamed = /^(User|Group)\//.test(key);
    const [old, now] = [before, after].map((side) => (isNamed ? side.named(key) : side.principals.get(key)));
    const [had, has] = [this.ownHoldings(before, old), this.ownHoldings(after, now)];
    const isSame = this.signature(had) === this.signature(has);
    const beyond = (holdings: Holding[], side: Authorizer, other: Subject | undefined): Ability[] => (isSame ? [] : this.abilities
      .beyond(holdings.flatMap(({ permits }) => permits), other ? side.holdingsOf(other).flatMap(({ permits }) => permits) : [])
      .map((ability) => ({ ...ability, text: readable(ability.text, after.cluster) })));
    const givenBack = now?.access !== undefined && this.givenBack.has(now.access.arn);
    const [mayNow, mayNoLonger] = [beyond(has, before, old), givenBack ? [] : beyond(had, after, now)];
    const [wasAdmin, isAdminNow] = [old && before.adminMatch(old), now && after.adminMatch(now)];
    const isOwn = (holding: Holding): boolean => !isSharedName(holding.name) || holding.name === key;
    const newAdmin = !wasAdmin && isAdminNow !== undefined && isOwn(isAdminNow.holding);
    const oldAdmin = !isAdminNow && wasAdmin !== undefined && isOwn(wasAdmin.holding);

    const [oldRoles, newRoles] = this.roles.map((roles) => roles.get(key) ?? []);
    const lacking = (a: ServiceAccount[], b: ServiceAccount[]): string[] => a
      .filter(({ roleArn }) => !b.some((other) => other.roleArn === roleArn))
      .map(({ roleArn }) => `the IAM role ${principalName(roleArn!, after.cluster)}`);
    const gains = [...newAdmin && !isAdmin(now!.access) ? [ADMIN_RIGHT] : [], ...this.granted(now, old, mayNow), ...lacking(newRoles, oldRoles)];
    const loses = givenBack
      ? []
      : [...oldAdmin && !isAdmin(old!.access) ? [ADMIN_RIGHT] : [], ...this.granted(old, now, mayNoLonger), ...lacking(oldRoles, newRoles)];
    const pathToAdmin = isAdminNow || now?.builtIn ? undefined : this.newPath(key);
    const [from, to] = [old?.access?.mechanism, now?.access?.mechanism];
    if (gains.length + loses.length + mayNow.length + mayNoLonger.length === 0 && from === to && !pathToAdmin && !givenBack) {
      return undefined;
    }
    const subject = now ?? old;
    return {
      principal: subject?.name ?? this.outsiders.get(key)!.name,
      kind: subject?.kind ?? 'principal',
      gains,
      loses,
      before: from,
      after: to,
      declaredBy: sortedSet([
        ...originNames([...(givenBack ? old : subject)?.access?.origins ?? [], ...this.changedOrigins(had, has), ...newRoles]),
        ...pathToAdmin?.flatMap(({ declaredBy }) => declaredBy) ?? [],
      ]),
      mayNow,
      mayNoLonger,
      newAdmin,
      pathToAdmin,
      givenBack: givenBack || undefined,
    };
  }

  private granted(a: Subject | undefined, b: Subject | undefined, abilities: Ability[]): string[] {
    const rights = a?.access ? rightsBeyond(withoutPolicyGroups(a.access), b?.access).map((right) => readable(right, this.after.cluster)) : [];
    return a?.access && !b && rights.length + abilities.length === 0 ? ['the right to sign in'] : rights;
  }

  /** What everyone gains through a shared group is said once, of that group. */
  private newPath(key: string): Hop[] | undefined {
    if (!this.newPaths.reachesAdmin(key) || (this.oldPaths ??= new Paths(this.before)).reachesAdmin(key)) {
      return undefined;
    }
    const path = this.newPaths.pathToAdmin(key);
    return path[0].kind === 'group' ? undefined : path;
  }

  private ownHoldings(side: Authorizer, subject: Subject | undefined): Holding[] {
    return subject ? side.holdingsOf(subject).filter(({ name }) => !isSharedName(name) || name === subject.key) : [];
  }

  private signature(holdings: Holding[]): string {
    return holdings.map(({ permits }) => {
      if (!this.signatures.has(permits)) {
        this.signatures.set(permits, permits.map((permit) => this.permitKey(permit)).sort().join());
      }
      return this.signatures.get(permits);
    }).join(' ');
  }

  private permitKey({ set, scope }: Permit): string {
    return `${this.abilities.idOf(set)}@${scope ?? ''}`;
  }

  /** The bindings and roles that only one side has. */
  private changedOrigins(had: Holding[], has: Holding[]): { constructs?: string[] }[] {
    const [olds, news] = [had, has]
      .map((holdings) => new Map(holdings.flatMap(({ permits }) => permits).map((each) => [this.permitKey(each), each])));
    return [...[...news].filter(([key]) => !olds.has(key)), ...[...olds].filter(([key]) => !news.has(key))]
      .flatMap(([, { binding, set }]) => [binding ?? {}, ...binding ? set.rules.map(({ role }) => role ?? {}) : []]);
  }
}
