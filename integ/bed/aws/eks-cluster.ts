import { randomUUID } from 'node:crypto';
import { AccessScope, POLICY_NAMES, POLICY_PREFIX } from './access-policies';
import { Iam, Principal } from './iam';
import { ACCOUNT, AwsError, NotModelled, REGION } from './service';

export const MODES = ['CONFIG_MAP', 'API_AND_CONFIG_MAP', 'API'];

/** The identities that EKS assigns to node entries. */
export const NODE_IDENTITIES: Record<string, { username: string; groups: string[] }> = {
  EC2_LINUX: { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:nodes'] },
  EC2_WINDOWS: { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:nodes', 'eks:kube-proxy-windows'] },
  FARGATE_LINUX: { username: 'system:node:{{SessionName}}', groups: ['system:nodes', 'system:node-proxier'] },
  HYBRID_LINUX: { username: 'system:node:{{SessionName}}', groups: ['system:nodes'] },
  EC2: { username: 'system:node:{{SessionName}}', groups: ['system:nodes'] },
};

export interface ClusterOptions {
  readonly name: string;
  readonly mode: string;
  /** The role or user that created it. */
  readonly creatorArn: string;
  /** @default true */
  readonly creatorIsAdmin?: boolean;
  readonly version?: string;
  readonly serviceIpv4Cidr?: string;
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
  /** By the principal's ARN, in lower case. */
  public readonly entries = new Map<string, AccessEntry>();
  /** The roles of managed nodegroups and Fargate profiles, by the name of each. */
  public readonly managed = new Map<string, { roleArn: string; type: string }>();
  public mode: string;
  public tags: Record<string, string>;

  public constructor(private readonly iam: Iam, public readonly options: ClusterOptions) {
    if (!MODES.includes(options.mode)) {
      throw invalid(`Unsupported authentication mode ${options.mode}`);
    }
    if (options.mode === 'CONFIG_MAP' && options.creatorIsAdmin === false) {
      throw invalid('bootstrapClusterCreatorAdminPermissions must be true if cluster authentication mode is set to CONFIG_MAP');
    }
    this.name = options.name;
    this.arn = clusterArn(options.name);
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
    if (!principal || (type !== 'STANDARD' && (principal.kind !== 'role' || principal.account !== ACCOUNT))) {
      throw invalid('The specified principalArn is invalid: invalid principal.');
    }
    if (this.entries.has(principalArn.toLowerCase())) {
      throw new AwsError('ResourceInUseException', 'The specified access entry resource is already in use on this cluster.', 409);
    }
    checkIdentity(type, input);
    const entry = {
      arn: entryArn(this.name, principal.arn, randomUUID()),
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

export function clusterArn(name: string): string {
  return `arn:aws:eks:${REGION}:${ACCOUNT}:cluster/${name}`;
}

export function entryArn(clusterName: string, principalArn: string, id: string): string {
  const [account, resource = ''] = principalArn.split(':').slice(4);
  const segments = resource.split('/');
  return `arn:aws:eks:${REGION}:${ACCOUNT}:access-entry/${clusterName}/${segments[0]}/${account}/${segments.at(-1)}/${id}`;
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

function invalid(message: string): AwsError {
  return new AwsError('InvalidParameterException', message);
}
