import { createHash, randomUUID } from 'node:crypto';
import { AccessScope, POLICY_NAMES, POLICY_PREFIX } from './access-policies';
import { Iam, Principal } from './iam';
import { AwsError, Environment, HOME, NotModelled, arnIn } from './service';

export const MODES = ['CONFIG_MAP', 'API_AND_CONFIG_MAP', 'API'];

/** The identities that EKS assigns to node entries. */
export const NODE_IDENTITIES: Record<string, { username: string; groups: string[] }> = {
  EC2_LINUX: { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:nodes'] },
  EC2_WINDOWS: { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:nodes', 'eks:kube-proxy-windows'] },
  FARGATE_LINUX: { username: 'system:node:{{SessionName}}', groups: ['system:nodes', 'system:node-proxier'] },
  HYBRID_LINUX: { username: 'system:node:{{SessionName}}', groups: ['system:nodes'] },
  EC2: { username: 'system:node:{{SessionName}}', groups: ['system:nodes'] },
};

/** The minor versions that EKS offers. */
const MINORS = { oldest: 32, newest: 36 };
const MAX_KUBELET_SKEW = 3;
const ROLLBACK_WINDOW_MS = 7 * 24 * 3_600_000;

export interface ManagedCompute {
  readonly roleArn: string;
  readonly type: string;
  version?: string;
  /** How many times an update has replaced its nodes. */
  rollouts?: number;
}

export interface ClusterOptions {
  readonly name: string;
  readonly mode: string;
  /** The role or user that created it. */
  readonly creatorArn: string;
  /** @default true */
  readonly creatorIsAdmin?: boolean;
  readonly version?: string;
  readonly serviceIpv4Cidr?: string;
  /** @default 'ipv4' */
  readonly ipFamily?: string;
  readonly tags?: Record<string, string>;
}

export interface EntryInput {
  readonly principalArn: string;
  readonly type?: string;
  readonly username?: string;
  readonly kubernetesGroups?: string[];
  readonly tags?: Record<string, string>;
}

export interface AccessEntry {
  readonly arn: string;
  /** As it was when the entry was made: a principal recreated under the same name is another. */
  readonly principal: Principal;
  readonly type: string;
  readonly createdAt: Date;
  /** By policy ARN. */
  readonly policies: Map<string, { scope: AccessScope; associatedAt: Date }>;
  username: string;
  groups: string[];
  tags: Record<string, string>;
}

/** One cluster's authentication mode and access entries, with EKS's rules for them. */
export class EksCluster {
  public readonly name: string;
  public readonly arn: string;
  public readonly createdAt = new Date();
  /** The group that EKS makes for it. */
  public readonly securityGroupId: string;
  /** By the principal's ARN, in lower case. */
  public readonly entries = new Map<string, AccessEntry>();
  /** The roles of managed nodegroups and Fargate profiles, by the name of each. */
  public readonly managed = new Map<string, ManagedCompute>();
  /** The version of each add-on, by its name. */
  public readonly addons = new Map<string, string>();
  /** The types of its capabilities. */
  public readonly capabilities = new Set<string>();
  /** The issuers of its OIDC providers for people. */
  public readonly issuers = new Set<string>();
  /** By the association's id. */
  public readonly podIdentities = new Map<string, { namespace: string; serviceAccount: string; roleArn: string; targetRoleArn?: string }>();
  /** For an IPv6 cluster, EKS chooses it. */
  public readonly serviceIpv6Cidr?: string;
  /** What DescribeCluster tells of its role and of Auto Mode. */
  public settings: { roleArn?: string; computeConfig?: { enabled: boolean; nodeRoleArn?: string } } = {};
  public mode: string;
  public version: string;
  public tags: Record<string, string>;
  private upgradedAt = 0;

  public constructor(private readonly iam: Iam, public readonly options: ClusterOptions, public readonly environment: Environment = HOME) {
    if (!MODES.includes(options.mode)) {
      throw invalid(`Unsupported authentication mode ${options.mode}`);
    }
    if (options.mode === 'CONFIG_MAP' && options.creatorIsAdmin === false) {
      throw invalid('bootstrapClusterCreatorAdminPermissions must be true if cluster authentication mode is set to CONFIG_MAP');
    }
    if (options.ipFamily === 'ipv6' && options.serviceIpv4Cidr !== undefined) {
      throw invalid('serviceIpv4Cidr cannot be specified when ipFamily is ipv6');
    }
    this.name = options.name;
    this.arn = clusterArn(options.name, environment);
    this.securityGroupId = `sg-${createHash('sha256').update(this.arn).digest('hex').slice(0, 17)}`;
    this.version = options.version ?? '1.34';
    this.serviceIpv6Cidr = options.ipFamily === 'ipv6' ? 'fd12:3456:789a::/108' : undefined;
    this.mode = options.mode;
    this.tags = { ...options.tags };
    this.addCreatorEntry();
  }

  public checkModeChange(mode: string): void {
    if (MODES.indexOf(mode) !== MODES.indexOf(this.mode) + 1) {
      throw invalid(`Unsupported authentication mode update from ${this.mode} to ${mode}`);
    }
  }

  public changeMode(mode: string): void {
    this.checkModeChange(mode);
    this.mode = mode;
    if (mode === 'API_AND_CONFIG_MAP') {
      this.addCreatorEntry();
      this.addManagedEntries();
    }
  }

  /** One minor version up, or back again within seven days. */
  public changeVersion(version: string): void {
    const step = minorOf(version) - minorOf(this.version);
    const goesBack = step === -1 && Date.now() - this.upgradedAt < ROLLBACK_WINDOW_MS;
    if (step !== 1 && !goesBack) {
      throw invalid(`Unsupported Kubernetes minor version update from ${this.version} to ${version}`);
    }
    checkOffered(version);
    for (const [name, { version: nodes = this.version, type }] of this.managed) {
      const skew = minorOf(version) - minorOf(nodes);
      if (type !== 'FARGATE_LINUX' && (skew < 0 || skew > MAX_KUBELET_SKEW)) {
        throw invalid(`The nodegroup ${name} has the version ${nodes}, which a control plane of ${version} does not support`);
      }
    }
    this.version = version;
    this.upgradedAt = goesBack ? 0 : Date.now();
  }

  /** The entry that EKS makes for the role of Auto Mode's nodes or of a capability, unless the role has one. */
  public addServiceEntry(principalArn: string, type: string, policyNames: string[]): void {
    this.requireEntries();
    if (!this.entries.has(principalArn.toLowerCase())) {
      this.createEntry({ principalArn, type });
    }
    policyNames.forEach((name) => this.associate(principalArn, POLICY_PREFIX + name, { type: 'cluster' }));
  }

  public addManagedEntries(): void {
    for (const { roleArn, type } of this.managed.values()) {
      if (this.mode !== 'CONFIG_MAP' && !this.entries.has(roleArn.toLowerCase())) {
        this.createEntry({ principalArn: roleArn, type });
      }
    }
  }

  public requireEntries(): void {
    if (this.mode === 'CONFIG_MAP') {
      throw new AwsError('InvalidRequestException',
        "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this operation.");
    }
  }

  public entry(principalArn: string): AccessEntry {
    this.requireEntries();
    const entry = this.entries.get(principalArn.toLowerCase());
    if (!entry) {
      throw new AwsError('ResourceNotFoundException', 'The specified principalArn could not be found.', 404);
    }
    return entry;
  }

  public createEntry(input: EntryInput): AccessEntry {
    this.requireEntries();
    const { principalArn, type = 'STANDARD' } = input;
    if ((type !== 'STANDARD' && !NODE_IDENTITIES[type]) || principalArn.endsWith(':root')) {
      throw new NotModelled(`an entry of type ${type} for ${principalArn}`);
    }
    if (principalArn.includes(':role/aws-service-role/')) {
      throw invalid('The caller is not allowed to modify access entries with a principalArn value of a Service Linked Role');
    }
    const principal = this.iam.find(principalArn);
    if (!principal || (type !== 'STANDARD' && (principal.kind !== 'role' || principal.account !== this.environment.account))) {
      throw invalid('The specified principalArn is invalid: invalid principal.');
    }
    if (this.entries.has(principalArn.toLowerCase())) {
      throw new AwsError('ResourceInUseException', 'The specified access entry resource is already in use on this cluster.', 409);
    }
    checkIdentity(type, input);
    const entry = {
      arn: entryArn(this.name, principal.arn, randomUUID(), this.environment),
      principal,
      type,
      createdAt: new Date(),
      policies: new Map(),
      username: NODE_IDENTITIES[type]?.username ?? (input.username || defaultUsername(principal)),
      groups: NODE_IDENTITIES[type]?.groups ?? input.kubernetesGroups ?? [],
      tags: { ...input.tags },
    };
    this.entries.set(principalArn.toLowerCase(), entry);
    return entry;
  }

  /** What is absent stays as it is. */
  public updateEntry(input: EntryInput): AccessEntry {
    const entry = this.entry(input.principalArn);
    // The default name is exempt from the rules for names that a caller chooses.
    checkIdentity(entry.type, { ...input, username: input.username === defaultUsername(entry.principal) ? undefined : input.username });
    if (entry.type === 'STANDARD') {
      entry.username = input.username || entry.username;
      entry.groups = input.kubernetesGroups ?? entry.groups;
    }
    return entry;
  }

  public deleteEntry(principalArn: string): void {
    this.entry(principalArn);
    this.entries.delete(principalArn.toLowerCase());
  }

  /** Associating a policy again replaces its scope. */
  public associate(principalArn: string, policyArn: string, scope: AccessScope): void {
    const { type, policies } = this.entry(principalArn);
    if (type !== 'STANDARD' && type !== 'EC2') {
      throw invalid(`Access policies cannot be associated with an entry of type ${type}`);
    }
    if (!/^arn:[\w-]+:eks::aws:cluster-access-policy\//.test(policyArn)) {
      throw invalid('The policyArn parameter format is not valid');
    }
    if (!POLICY_NAMES.some((name) => POLICY_PREFIX + name === policyArn)) {
      throw new AwsError('ResourceNotFoundException', 'The specified policyArn could not be found.', 404);
    }
    if (scope.type !== (scope.namespaces?.length ? 'namespace' : 'cluster')) {
      throw invalid(`The access scope is not valid: ${JSON.stringify(scope)}`);
    }
    if (!policies.has(policyArn) && policies.size >= 20) {
      throw new AwsError('ResourceLimitExceededException', 'An access entry has at most 20 policies.');
    }
    const associatedAt = policies.get(policyArn)?.associatedAt ?? new Date();
    policies.set(policyArn, { scope: { type: scope.type, namespaces: scope.namespaces ?? [] }, associatedAt });
  }

  public disassociate(principalArn: string, policyArn: string): void {
    if (!this.entry(principalArn).policies.delete(policyArn)) {
      throw new AwsError('ResourceNotFoundException', 'The specified policyArn could not be found.', 404);
    }
  }

  private addCreatorEntry(): void {
    const { creatorArn, creatorIsAdmin = true } = this.options;
    if (this.mode !== 'CONFIG_MAP' && creatorIsAdmin && this.iam.find(creatorArn)) {
      this.createEntry({ principalArn: creatorArn });
      this.associate(creatorArn, `${POLICY_PREFIX}AmazonEKSClusterAdminPolicy`, { type: 'cluster' });
    }
  }
}

export function minorOf(version: string): number {
  return Number(/^1\.(\d+)$/.exec(version)?.[1]);
}

export function checkOffered(version: string): void {
  const minor = minorOf(version);
  if (!(minor >= MINORS.oldest && minor <= MINORS.newest)) {
    throw invalid(`unsupported Kubernetes version ${version}`);
  }
}

export function clusterArn(name: string, environment: Environment = HOME): string {
  return arnIn(environment, 'eks', `cluster/${name}`);
}

export function entryArn(clusterName: string, principalArn: string, id: string, environment: Environment = HOME): string {
  const [account, resource = ''] = principalArn.split(':').slice(4);
  const segments = resource.split('/');
  return arnIn(environment, 'eks', `access-entry/${clusterName}/${segments[0]}/${account}/${segments.at(-1)}/${id}`);
}

export function defaultUsername({ kind, arn, account, name }: Principal): string {
  return kind === 'user' ? arn : `arn:aws:sts::${account}:assumed-role/${name}/{{SessionName}}`;
}

function checkIdentity(type: string, { username, kubernetesGroups = [] }: EntryInput): void {
  if (type !== 'STANDARD' && (username || kubernetesGroups.length > 0)) {
    throw invalid(`A username and groups cannot be set on an entry of type ${type}`);
  }
  for (const prefix of ['system:', 'eks:', 'aws:', 'amazon:', 'iam:']) {
    if (username?.startsWith(prefix)) {
      throw invalid(`The username must not begin with ${prefix}`);
    }
    const group = kubernetesGroups.find((each) => each.startsWith(prefix));
    if (group) {
      throw invalid(`The kubernetes group name ${group} is invalid, it cannot start with ${prefix}`);
    }
  }
  if (/^[^:]*\{\{SessionName(Raw)?\}\}/.test(username ?? '')) {
    throw invalid('The username must have a colon before {{SessionName}} or {{SessionNameRaw}}');
  }
}

export function invalid(message: string): AwsError {
  return new AwsError('InvalidParameterException', message);
}
