/** Works out the access entries that say what aws-auth says today. */
import { inWords } from '../words';
import { demotedByEks } from './api-mode';
import { isServiceLinkedRole, parsePrincipalArn, principalKey } from '../../contract/arn';
import { CLUSTER_ADMIN_POLICY, Entry, entryOnlyProblems, entryProblems } from '../../contract/entries';
import { rowMeaning } from '../../contract/rows';
import { AccessRow, ClusterAccess, byPrincipal, isKnown } from '../model/access';
import { IamLookup, NO_IAM_LOOKUP, isStale } from '../model/iam';
import { rowName } from '../model/names';

/** A row, an account or a list that gets no entry. */
export interface SkippedRow {
  readonly row: string;
  readonly reason: string;
  /** Whether someone would, or might, lose access in `API` mode even after the plan. */
  readonly blocksApi: boolean;
  /** Whether aws-auth itself is wrong here. */
  readonly invalid?: boolean;
}

export interface Plan {
  readonly entries: Entry[];
  readonly cannotMove: SkippedRow[];
  readonly needsNoEntry: SkippedRow[];
  /** What to check before deploying it. */
  readonly notes: string[];
  readonly apiSafeAfterwards: boolean;
}

const HAS_ENTRY = 'it has an access entry already';
const TEMPLATE = /\{\{(AccountID|AccessKeyID|EC2PrivateDNSName|SessionName|SessionNameRaw)\}\}/;

/** Without IAM, the cluster is only what a file says of it. */
export function planMigration(cluster: ClusterAccess, iam?: IamLookup): Plan {
  const planner = new Planner(cluster, iam ?? NO_IAM_LOOKUP, iam !== undefined);
  cluster.rows.forEach((row) => planner.add(row));
  const { entries, needsNoEntry, notes } = planner;
  const cannotMove = [
    ...cluster.faults.filter(({ kind }) => kind === 'unreadable').map(({ key, message }) => ({ row: key, reason: message, blocksApi: true, invalid: true })),
    ...planner.cannotMove,
    ...cluster.accounts.map(({ id }) => ({
      row: `mapAccounts (${id})`,
      reason: "no access entry admits a whole account, not even one for its root. Grant each of the account's roles and users, and then remove it",
      blocksApi: true,
    })),
  ];
  const suspect = cluster.faults.filter(({ kind }) => kind === 'suspect').map(({ message }) => `${message}.`);
  const demoted = demotedByEks(cluster);
  return {
    entries,
    cannotMove,
    needsNoEntry,
    notes: [...suspect, ...demoted, ...notes, ...planner.caveats()],
    apiSafeAfterwards: demoted.length === 0 && cannotMove.every(({ blocksApi }) => !blocksApi),
  };
}

class Planner {
  public readonly entries: Entry[] = [];
  public readonly cannotMove: SkippedRow[] = [];
  public readonly needsNoEntry: SkippedRow[] = [];
  public readonly notes: string[] = [];
  private readonly existing;
  private readonly spellings;
  private readonly unverified: string[] = [];

  constructor(private readonly cluster: ClusterAccess, private readonly iam: IamLookup, private readonly live: boolean) {
    this.existing = byPrincipal(cluster.entries);
    this.spellings = byPrincipal(cluster.rows);
  }

  public add(row: AccessRow): void {
    const name = rowName(row, this.cluster);
    const spared = this.whyNoEntryIsNeeded(row);
    const outcome = spared ? undefined : this.obstacle(row) ?? this.translate(row);
    if (!outcome) {
      this.needsNoEntry.push({ row: name, reason: spared!, blocksApi: false });
    } else if ('reason' in outcome) {
      this.cannotMove.push({ row: name, ...outcome });
    } else {
      this.entries.push(outcome);
    }
  }

  public caveats(): string[] {
    const { entries, live, unverified, cluster: { mode } } = this;
    const roles = inWords(unverified.map((arn) => arn.split('/').pop()!), 5);
    return [
      unverified.length > 0 && `aws-auth drops a role's path, and an entry needs it. If any of these has one, add it: ${roles}.`
        + (live ? '' : ' With --cluster, they are looked up.'),
      !live && entries.some(({ Type }) => Type !== 'STANDARD')
        && 'EKS makes the entries of managed nodegroups itself, and a second would collide. Name their roles with --has-entry, or use --cluster.',
      entries.length > 0 && (!live || mode === 'CONFIG_MAP') && "On the step to API_AND_CONFIG_MAP, EKS makes an entry for the cluster's creator. "
        + 'If that is in this plan, name it with --has-entry, or plan again with --cluster after the step.',
      live && entries.length > 0 && this.needsNoEntry.some(({ reason }) => reason === HAS_ENTRY)
        && 'This plan holds only the entries that are missing. If you have deployed an earlier plan, add these to it: in its place, they would delete its entries.',
    ].filter((caveat) => caveat !== false);
  }

  private whyNoEntryIsNeeded(row: AccessRow): string | undefined {
    if (row.unused) {
      return row.unused.status === 'duplicated' ? row.unused.reason : undefined;
    }
    const [entry] = this.existing.get(principalKey(row.arn)) ?? [];
    if (entry && !isStale(entry, this.iam)) {
      return entry.madeFor ? 'it is the role of a managed nodegroup or a Fargate profile, whose entry EKS makes' : HAS_ENTRY;
    }
    if (!this.live && rowMeaning(row.username, row.groups).type === 'FARGATE_LINUX') {
      return 'it is the role of a Fargate profile, whose entry EKS makes';
    }
    return this.iam(row.arn) === 'gone' ? 'the principal does not exist' : undefined;
  }

  private obstacle(row: AccessRow): Omit<SkippedRow, 'row'> | undefined {
    const parsed = parsePrincipalArn(row.arn);
    if (!('problem' in parsed) && (isServiceLinkedRole(parsed) || (parsed.kind === 'role' && /^AWSServiceRoleFor/i.test(parsed.name)))) {
      return { reason: 'it is a service-linked role, which gets an entry only from its own service. Have the service make one', blocksApi: true };
    }
    if (row.unused) {
      // In a file, an ARN that was masked or never filled in hides who has that row in the cluster.
      const masked = 'problem' in parsed && !row.arn.includes(':sts:');
      const placeholder = /<.*>|\$[{(]|\{\{|:x{4,}:/i.test(row.arn) ? 'it holds a placeholder' : 'it admits nobody today';
      return { reason: `${placeholder}: ${row.unused.reason}`, blocksApi: masked && !this.live, invalid: masked };
    }
    if (this.existing.has(principalKey(row.arn))) {
      return { reason: 'its access entry is for an earlier principal of that name. Delete that entry, and plan again', blocksApi: true };
    }
    return row.stack ? { reason: `the stack ${row.stack} writes it. Move it there, with accessMechanism`, blocksApi: true } : undefined;
  }

  private translate(row: AccessRow): Entry | Omit<SkippedRow, 'row'> {
    const arn = this.fullArn(row);
    const [, partition, , , account] = arn.split(':');
    const fill = (text: string): string => text.replaceAll('{{AccountID}}', account);
    // The API server adds this group by itself.
    const meaning = rowMeaning(fill(row.username ?? ''), row.groups.filter((group) => group !== 'system:authenticated').map(fill));
    const bare = { PrincipalArn: arn, Type: meaning.type === 'HYBRID_LINUX' ? this.sessionNodeType(arn) : meaning.type };
    const refuse = (reason: string): Omit<SkippedRow, 'row'> => ({ reason, blocksApi: true });
    const [problem] = entryProblems(bare, { account: isKnown(this.cluster.account) ? this.cluster.account : undefined });
    if (problem) {
      return refuse(/without its path/.test(problem) && !this.live ? `${problem.split('. ')[0]}. Use --cluster, which looks it up` : problem);
    }

    const usernameProblem = meaning.username === undefined ? undefined : problemWith({ Username: meaning.username }, meaning.username.replace(/\{\{SessionName(Raw)?\}\}/g, ''));
    const groupProblems = new Map(meaning.groups.map((group) => [group, problemWith({ KubernetesGroups: [group] }, group)]));
    const problems = [usernameProblem, ...groupProblems.values()].filter((each) => each !== undefined);
    if (meaning.groups.includes('system:nodes')) {
      return refuse("it is a node's row with other groups or another username than EKS gives a node's entry. Give those rights to a role of their own");
    }
    if (problems.length > 0 && !meaning.clusterAdmin) {
      return refuse(`${inWords(problems)}. RBAC may give it rights by that name, so rename it in the row and in its bindings first`);
    }
    if (problems.length > 0) {
      this.notes.push(`For ${arn}, ${inWords(problems)}. That is left out, since a cluster admin needs no more.`);
    }
    if (arn === row.arn && arn.includes(':role/') && !this.iam(arn)) {
      this.unverified.push(arn);
    }
    const groups = meaning.groups.filter((group) => !groupProblems.get(group));
    const admin = { PolicyArn: `arn:${partition}:eks::aws:cluster-access-policy/${CLUSTER_ADMIN_POLICY}`, AccessScope: { Type: 'cluster' } };
    return {
      ...bare,
      Username: usernameProblem ? undefined : meaning.username,
      KubernetesGroups: groups.length > 0 ? groups : undefined,
      AccessPolicies: meaning.clusterAdmin ? [admin] : undefined,
    };
  }

  /** Hybrid nodes have the same row as EC2 nodes that are named by their instance's id. */
  private sessionNodeType(arn: string): string {
    if (this.cluster.hasRemoteNetworks === false) {
      return 'EC2';
    }
    this.notes.push(`${arn} is taken for the role of hybrid nodes. If it is for EC2 nodes that are named by their instance's id, make its type EC2.`);
    return 'HYBRID_LINUX';
  }

  /** People often list a role twice, with its path and without. */
  private fullArn({ arn }: AccessRow): string {
    const principal = this.iam(arn);
    const withPath = this.spellings.get(principalKey(arn))!.find((other) => /:role\/.*\//.test(other.arn));
    // The authenticator ignores case, and EKS does not.
    return typeof principal === 'object' ? principal.arn : (withPath?.arn ?? arn).replace(/^[^/]*/, (head) => head.toLowerCase());
  }
}

/** The first sentence of what EKS has against a name. Of aws-auth's templates, an entry fills in only the session's name, in a username. */
function problemWith(part: Partial<Entry>, besidesSession: string): string | undefined {
  const [problem] = entryOnlyProblems({ PrincipalArn: 'arn:aws:iam::111122223333:role/any', Type: 'STANDARD', ...part });
  const template = TEMPLATE.exec(besidesSession)?.[0];
  return problem?.replace(/\. [A-Z].*$/, '') ?? (template && `an access entry does not fill in ${template} in '${part.Username ?? besidesSession}'`);
}
