/** Who can become a cluster admin, or reach an IAM role, in several steps: a graph of moves, searched backwards from the goal. */
import { Identified, PathStep, compareSubjects, identify, pathOf } from './answers';
import { Authorizer, Match, covers } from './authorizer';
import { Goal, Hold, MoveKind, Moves } from './moves';
import { Request } from './request';
import { SERVICE_ACCOUNTS, Subject, isSharedName, outsideSubject } from './subjects';
import { principalKey } from '../../contract/arn';
import { Origin, groupBy, sortedSet } from '../model/access';
import { originNames, principalName, readable } from '../model/names';
import { IamLink, ServiceAccount, objectName, rolesOfAccounts, serviceAccountUser } from '../model/objects';

export type HopKind = MoveKind | IamLink['kind'] | 'workload-identity' | 'group' | 'service-account' | 'admin';

export interface Hop extends PathStep {
  readonly kind: HopKind;
}

/** What `paths --format json` prints of each subject. */
export interface Route extends Identified {
  /** Whether it has the goal already. */
  readonly direct: boolean;
  readonly path: Hop[];
}

interface Edge {
  readonly from: string;
  readonly to: string;
  readonly kind: HopKind;
  /** Absent for an edge that only joins two nodes of one subject. */
  readonly text?: string;
  readonly subject?: Subject;
  readonly evidence?: Match;
  readonly origin?: Origin;
  readonly order: number;
}

const ADMIN = 'admin';

const HOLD_WORDS: Record<Hold, string> = {
  'pod': 'a pod can run as',
  'running pod': 'a pod runs as',
  'token': 'that gives a token of',
  'rights': 'that gives the rights of',
};

export class Paths {
  /** By the node that they lead to. */
  private readonly edges = new Map<string, Edge[]>();
  private readonly subjects = new Map<string, Subject>();
  /** The IAM principals that some step starts from or leads to, by `principalKey`. */
  private readonly inIam = new Map<string, Subject>();
  private readonly hubs = new Set<string>();
  private readonly accounts: Map<string, Subject[]>;
  private readonly identities: Map<string, ServiceAccount[]>;
  private readonly running: Map<string, Origin>;
  private count = 0;
  private toAdmin?: Map<string, Edge>;

  constructor(private readonly authorizer: Authorizer) {
    const { objects, iamLinks } = authorizer.cluster;
    const keyOf = (namespace: string, name: string): string => `User/${serviceAccountUser(namespace, name)}`;
    this.identities = rolesOfAccounts(objects);
    this.running = new Map(objects.flatMap((each) => (each.kind === 'Workload' ? [[keyOf(each.namespace, each.serviceAccountName), each]] : [])));
    // Every namespace has the account `default`.
    const defaults = authorizer.subjects.filter(({ key }) => key.startsWith(`${SERVICE_ACCOUNTS}:`))
      .map(({ key }) => keyOf(key.slice(SERVICE_ACCOUNTS.length + 1), 'default'));
    for (const subject of [...authorizer.subjects, ...[...defaults, ...this.running.keys()].map((key) => authorizer.named(key))]) {
      this.subjects.set(subject.key, subject);
    }
    this.accounts = groupBy([...this.subjects.values()].filter((each) => each.serviceAccount), ({ serviceAccount }) => serviceAccount!.namespace);

    const moves = new Moves(authorizer);
    // A move may add a subject, which this loop then meets too.
    for (const subject of this.subjects.values()) {
      this.addSubject(subject, moves);
    }
    iamLinks.forEach((link) => this.addLink(link));
  }

  /** The IAM roles that a step leads to. */
  public get roles(): Subject[] {
    return [...this.inIam.values()].filter(({ key }) => this.edges.has(key));
  }

  /** Whether a subject is an admin, or can become one. */
  public reachesAdmin(key: string): boolean {
    return (this.toAdmin ??= this.search([ADMIN])).has(key);
  }

  public pathToAdmin(key: string): Hop[] {
    return this.reachesAdmin(key) ? this.follow(key, this.toAdmin!) : [];
  }

  /** The shortest way of everyone who has one. The goal is a role's key, or else the cluster's admins. */
  public routes(role?: string, keep: (subject: Subject) => boolean = () => true): Route[] {
    return this.routesTo([role ?? ADMIN], keep);
  }

  /** The shortest way of everyone who may not make a request, and can come to act as someone who may. */
  public routesToRight(request: Request, keep: (subject: Subject) => boolean = () => true): Route[] {
    const holders = [...this.subjects.values()].filter((subject) => this.authorizer.match(subject, request)?.certain);
    return this.routesTo([ADMIN, ...holders.map(({ key }) => key)], keep);
  }

  /** The IAM principals that have no way into the cluster of their own, and that a step concerns. */
  public get outsiders(): Map<string, Subject> {
    return new Map([...this.inIam].filter(([key]) => !this.subjects.has(key)));
  }

  private routesTo(goals: string[], keep: (subject: Subject) => boolean): Route[] {
    const next = this.search(goals);
    return [...next.keys()].flatMap((key) => this.subjects.get(key) ?? this.inIam.get(key) ?? [])
      .filter((subject) => !subject.builtIn && keep(subject))
      .map((subject) => ({ ...identify(subject), direct: next.get(subject.key)!.kind === 'admin', path: this.follow(subject.key, next) }))
      .sort((a, b) => Number(b.direct) - Number(a.direct) || compareSubjects(a, b));
  }

  /** For each node, its first edge on a way with the fewest steps. Of equal ways, the plainest move wins, which was added first. */
  private search(goals: string[]): Map<string, Edge> {
    const next = new Map<string, Edge>();
    const ends = new Set(goals);
    for (let level = [...goals]; level.length > 0;) {
      const further = new Map<string, Edge>();
      for (const node of level) {
        for (const edge of (this.edges.get(node) ?? []).filter(({ from }) => !next.has(from) && !ends.has(from))) {
          if (edge.text === undefined) {
            next.set(edge.from, edge);
            further.delete(edge.from);
            level.push(edge.from);
          } else if (edge.order < (further.get(edge.from)?.order ?? Infinity)) {
            further.set(edge.from, edge);
          }
        }
      }
      further.forEach((edge, from) => next.set(from, edge));
      level = [...further.keys()];
    }
    return next;
  }

  private follow(start: string, next: Map<string, Edge>): Hop[] {
    const { cluster } = this.authorizer;
    const hops: Hop[] = [];
    for (let edge = next.get(start); edge; edge = next.get(edge.to)) {
      const { kind, text, subject, evidence, origin } = edge;
      const reasons = evidence ? pathOf(cluster, subject!, evidence) : [];
      const declaredBy = sortedSet([...reasons.flatMap((step) => step.declaredBy), ...originNames(origin ? [origin] : [])]);
      const binding = kind === 'admin' ? evidence?.permit.binding : undefined;
      const by = evidence ? `, by ${binding ? objectName(binding) : evidence.permit.set.name}` : '';
      const who = subject && hops.length > 0 ? `${subject.name} ` : '';
      hops.push(...text === undefined ? [] : [{ kind, text: readable(`${who}${text}${by}`, cluster), declaredBy }]);
    }
    return hops;
  }

  private add(fields: Omit<Edge, 'order'>): void {
    const edge = Object.assign(fields, { order: this.count++ });
    const edges = this.edges.get(edge.to);
    if (edges) {
      edges.push(edge);
    } else {
      this.edges.set(edge.to, [edge]);
    }
  }

  private addSubject(subject: Subject, moves: Moves): void {
    const from = subject.key;
    const evidence = this.authorizer.adminMatch(subject);
    if (evidence) {
      this.add({ from, to: ADMIN, kind: 'admin', text: 'is a cluster admin', subject, evidence });
    }
    for (const move of moves.of(subject)) {
      this.add({ from, to: this.nodeOf(move.goal), kind: move.kind, text: move.text, subject, evidence: move.evidence });
    }
    for (const { name } of this.authorizer.holdingsOf(subject).filter((holding) => isSharedName(holding.name) && holding.name !== from)) {
      this.add({ from, to: name!, kind: 'group', text: `is one of ${this.authorizer.named(name!).name}`, subject });
    }
    if (subject.serviceAccount) {
      this.addAccount(from);
    }
  }

  /** A token reaches a role by IRSA. Pod Identity takes a pod, and impersonation gives neither. */
  private addAccount(key: string): void {
    this.add({ from: `token ${key}`, to: key, kind: 'service-account' });
    this.add({ from: `pod ${key}`, to: `token ${key}`, kind: 'service-account' });
    for (const identity of this.identities.get(key) ?? []) {
      const isIrsa = identity.kind !== 'PodIdentityAssociation';
      const text = `${isIrsa ? 'IRSA' : 'Pod Identity'} gives that account the role ${principalName(identity.roleArn!, this.authorizer.cluster)}`;
      this.add({ from: `${isIrsa ? 'token' : 'pod'} ${key}`, to: this.iamNode(identity.roleArn!), kind: 'workload-identity', text, origin: identity });
    }
  }

  private addLink(link: IamLink): void {
    const role = link.to && principalName(link.to, this.authorizer.cluster);
    const action = {
      'assume-role': role ? `may assume the role ${role}` : 'may assume adminRole, which is a cluster admin',
      'access-entries': 'may give an access entry the cluster-admin policy, by IAM',
      'handler': `may call or change the handler, which runs as ${role}`,
    }[link.kind];
    const from = this.iamNode(link.from);
    const subject = this.inIam.get(from);
    const text = `${action}${link.conditional ? ', unless a condition or a policy that was not read refuses it' : ''}`;
    this.add({ from, to: link.to ? this.iamNode(link.to) : ADMIN, kind: link.kind, text, subject, origin: link });
  }

  private iamNode(arn: string): string {
    const key = principalKey(arn);
    this.inIam.set(key, this.subjects.get(key) ?? outsideSubject(arn, this.authorizer.cluster));
    return key;
  }

  /** All who reach the same accounts in the same way share one node, so the graph grows with the sum of both and not their product. */
  private nodeOf(goal: Goal): string {
    if (goal.to === 'admin') {
      return ADMIN;
    }
    if (goal.to === 'subject') {
      this.subjects.set(goal.name, this.authorizer.named(goal.name));
      return goal.name;
    }
    const { hold, scope, names } = goal;
    const hub = `${hold} in ${scope} ${names}`;
    if (this.hubs.has(hub)) {
      return hub;
    }
    this.hubs.add(hub);
    const isPattern = scope === undefined || scope.includes('*');
    const namespaces = isPattern ? [...this.accounts.keys()].filter((namespace) => covers(scope, namespace)) : [scope];
    for (const { key, name, serviceAccount } of namespaces.flatMap((namespace) => this.accounts.get(namespace) ?? [])) {
      if ((names?.includes(serviceAccount!.name) ?? true) && (hold !== 'running pod' || this.running.has(key))) {
        const to = { 'pod': `pod ${key}`, 'running pod': `pod ${key}`, 'token': `token ${key}`, 'rights': key }[hold];
        const origin = hold === 'running pod' ? this.running.get(key) : undefined;
        this.add({ from: hub, to, kind: 'service-account', text: `${HOLD_WORDS[hold]} the ${name}`, origin });
      }
    }
    if (hold !== 'running pod') {
      this.add({ from: hub, to: SERVICE_ACCOUNTS, kind: 'service-account', text: `${HOLD_WORDS[hold]} a service account` });
    }
    return hub;
  }
}
