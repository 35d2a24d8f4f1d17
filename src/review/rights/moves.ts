/** The single steps by which one subject's own rights lead to more. */
import { Authorizer, Match, covers } from './authorizer';
import { allows, allowsSomeName } from './request';
import { NODE_AUTHORIZER, RuleSet } from './roles';
import { Subject, isSharedName } from './subjects';
import { PROBES, Probe, Technique } from './techniques';
import { OPERATOR_NAME } from '../../contract/operator';
import { groupBy } from '../model/access';
import { TokenSecret } from '../model/objects';

/** What a move gives of a service account: a pod that runs as it, a shell in a pod that runs already, a token, or only its rights. */
export type Hold = 'pod' | 'running pod' | 'token' | 'rights';

export type Goal =
  | { readonly to: 'admin' }
  | { readonly to: 'subject'; readonly name: string }
  | { readonly to: 'accounts'; readonly hold: Hold; readonly scope?: string; readonly names?: string[] };

export type MoveKind =
  'pods' | 'exec' | 'nodes-proxy' | 'token' | 'token-secret' | 'component' | 'webhook' | 'aws-auth' | 'impersonate' | 'bind' | 'escalate';

export interface Move {
  readonly kind: MoveKind;
  /** The rest of a sentence that begins with the subject. */
  readonly text: string;
  readonly goal: Goal;
  readonly evidence: Match;
}

interface Finding {
  readonly probe: Probe;
  readonly rule: RuleSet['rules'][number];
  /** Absent: any object. */
  readonly names?: string[];
}

interface Hit extends Finding {
  readonly scope?: string;
  readonly evidence: Match;
}

const ADMIN: Goal = { to: 'admin' };

export class Moves {
  private readonly findings = new Map<RuleSet, Finding[]>();
  private readonly operators: Subject[];
  private readonly tokenSecrets: TokenSecret[];

  constructor(private readonly authorizer: Authorizer) {
    this.operators = authorizer.subjects.filter(({ serviceAccount }) => serviceAccount?.name === OPERATOR_NAME);
    this.tokenSecrets = authorizer.cluster.objects.filter((object) => object.kind === 'Secret');
  }

  public of(subject: Subject): Move[] {
    const hits = this.hitsOf(subject);
    if (hits.size === 0) {
      return [];
    }
    const moves: Move[] = [];
    const all = (technique: Technique): Hit[] => hits.get(technique) ?? [];
    const clusterWide = (technique: Technique): Hit[] => all(technique).filter(({ scope }) => scope === undefined);
    const add = (kind: MoveKind, { evidence }: Hit, text: string, goal: Goal): void => void moves.push({ kind, text, goal, evidence });
    const accounts = (hold: Hold, scope?: string, names?: string[]): Goal => ({ to: 'accounts', hold, scope, names });
    const where = (scope?: string): string => (scope === undefined ? 'in any namespace' : `in ${scope}`);
    const act = ({ probe, scope }: Hit): string => `may ${probe.verb} ${probe.resource} ${where(scope)}`;
    /** The places in which two rights meet. */
    const both = (first: Hit[], second: Hit[]): Hit[] => first.flatMap((hit) => (second.some(({ scope }) => covers(scope, hit.scope))
      ? [hit]
      : second.filter(({ scope }) => covers(hit.scope, scope)).map(({ scope }) => ({ ...hit, scope }))));
    const unnamed = (list: Hit[]): Hit[] => list.filter(({ names }) => !names);

    all('pods').forEach((hit) => add('pods', hit, act(hit), accounts('pod', hit.scope)));
    all('exec').forEach((hit) => add('exec', hit, act(hit), accounts('running pod', hit.scope)));
    clusterWide('nodes-proxy').forEach((hit) => add('nodes-proxy', hit, 'may use nodes/proxy, and so run commands in pods', accounts('running pod')));
    all('token').forEach((hit) => add('token', hit, act(hit), accounts('token', hit.scope, hit.names)));
    both(all('create-secret'), unnamed(all('read-secret')))
      .forEach((hit) => add('token-secret', hit, `may create and read Secrets ${where(hit.scope)}, and so a token`, accounts('rights', hit.scope)));
    for (const hit of all('read-secret')) {
      for (const secret of this.tokenSecrets.filter(({ namespace, name }) => covers(hit.scope, namespace) && (hit.names?.includes(name) ?? true))) {
        const text = `may read the Secret ${secret.namespace}/${secret.name}, which holds a token`;
        add('token-secret', hit, text, accounts('rights', secret.namespace, [secret.serviceAccountName]));
      }
    }
    all('impersonate-account').forEach((hit) => add('impersonate', hit, act(hit), accounts('rights', hit.scope, hit.names)));

    for (const hit of clusterWide('impersonate-user')) {
      hit.names?.forEach((name) => add('impersonate', hit, `may impersonate the user ${name}`, { to: 'subject', name: `User/${name}` }));
      if (!hit.names) {
        add('impersonate', hit, "may impersonate any user, such as Kubernetes' controller manager, which makes tokens", accounts('token'));
      }
    }
    // A group can be impersonated only together with a user.
    const canBeSomeone = clusterWide('impersonate-user').length + all('impersonate-account').length > 0;
    for (const hit of canBeSomeone ? clusterWide('impersonate-group') : []) {
      (hit.names ?? ['system:masters'])
        .forEach((name) => add('impersonate', hit, `may impersonate the group ${name}`, { to: 'subject', name: `Group/${name}` }));
    }

    const bindsAll = all('bind').filter(({ names }) => names?.some((name) => this.isAdminRole(name)) ?? true);
    // Every cluster has the binding cluster-admin, to which a subject can be added.
    both(bindsAll, clusterWide('create-cluster-binding').filter(({ names }) => names?.includes('cluster-admin') ?? true)).filter(({ scope }) => scope === undefined)
      .forEach((hit) => add('bind', hit, 'may bind a role that allows anything, in a ClusterRoleBinding', ADMIN));
    both(bindsAll, all('create-binding'))
      .forEach((hit) => add('bind', hit, `may bind a role that allows anything ${where(hit.scope)}, and so create pods`, accounts('pod', hit.scope)));
    if (hits.has('escalate') || hits.has('escalate-cluster')) {
      const held = this.authorizer.holdingsOf(subject).flatMap(({ permits }) => permits);
      for (const { set: { role, name }, scope } of held) {
        const reaches = (hit: Hit): boolean => covers(hit.scope, role?.namespace) && (hit.names?.includes(role!.name) ?? true);
        const [escalate, change] = role?.kind === 'Role' ? ['escalate', 'change-role'] as const : ['escalate-cluster', 'change-cluster-role'] as const;
        // An aggregated role takes the rules of a new one that has the right label.
        const aggregates = role?.selectors && clusterWide('create-cluster-role').length > 0 ? unnamed(clusterWide(escalate))[0] : undefined;
        const hit = aggregates ?? (role && all(change).some(reaches) ? all(escalate).find(reaches) : undefined);
        if (hit) {
          add('escalate', hit, `may add any right to its own ${name}`, scope === undefined ? ADMIN : accounts('pod', scope));
        }
      }
    }

    clusterWide('webhook').forEach((hit) => add('webhook', hit, 'may set a webhook that rewrites what admins and controllers write', ADMIN));
    const { mode } = this.authorizer.cluster;
    if (mode !== 'API') {
      const text = `may write aws-auth, and so put a principal in system:masters${mode ? '' : ' unless the cluster is in API mode'}`;
      all('aws-auth').filter(({ scope, names }) => covers(scope, 'kube-system') && (names?.includes('aws-auth') ?? true))
        .forEach((hit) => add('aws-auth', hit, text, ADMIN));
    }
    for (const hit of all('component')) {
      for (const operator of this.operators) {
        const text = `may ${hit.probe.verb} Components ${where(hit.scope)}, which the operator applies`;
        if (this.authorizer.adminMatch(operator)) {
          add('component', hit, `${text} with its own rights`, { to: 'subject', name: operator.key });
        } else {
          const served = this.hitsOf(operator).get('impersonate-account') ?? [];
          both(served, [hit]).forEach(({ scope, names }) => add('component', hit, `${text} as an account there`, accounts('rights', scope, names)));
        }
      }
    }
    return moves;
  }

  private isAdminRole(name: string): boolean {
    const { rules } = this.authorizer.roles.ofBinding({ kind: 'ClusterRoleBinding', name, roleRef: { kind: 'ClusterRole', name }, subjects: [] });
    return rules.some(({ rule }) => allows(rule, { verb: '*', group: '*', resource: '*' }));
  }

  /** A shared group's moves are its own, unless they need a right of its member too. */
  private hitsOf(subject: Subject): Map<string, Hit[]> {
    const hits: Hit[] = [];
    let hasOwn = false;
    const holdings = this.authorizer.holdingsOf(subject).filter(({ uncertain }) => !uncertain);
    for (const holding of holdings) {
      const isOwn = !isSharedName(holding.name) || holding.name === subject.key;
      for (const permit of isOwn || hasOwn ? holding.permits : []) {
        for (const finding of this.findingsIn(permit.set)) {
          hits.push({ ...finding, scope: permit.scope, evidence: { holding, permit, rule: finding.rule, certain: true } });
          hasOwn ||= isOwn;
        }
      }
    }
    return groupBy(hits, ({ probe }) => probe.technique);
  }

  /** For each technique, the first rule that allows it on any object, or else those that allow it on some. */
  private findingsIn(set: RuleSet): Finding[] {
    let findings = this.findings.get(set);
    if (!findings) {
      const found = (set === NODE_AUTHORIZER ? [] : set.rules).flatMap((rule) => PROBES.filter((probe) => allowsSomeName(rule.rule, probe))
        .map((probe): Finding => ({ probe, rule, names: rule.rule.resourceNames?.length ? rule.rule.resourceNames : undefined })))
        // The object of a create has no name yet when the request is authorized.
        .filter(({ probe, names }) => !names || probe.verb !== 'create' || probe.resource.includes('/'))
        .sort((a, b) => PROBES.indexOf(a.probe) - PROBES.indexOf(b.probe));
      findings = [...groupBy(found, ({ probe }) => probe.technique).values()].flatMap((same) => same.find(({ names }) => !names) ?? same);
      this.findings.set(set, findings);
    }
    return findings;
  }
}
