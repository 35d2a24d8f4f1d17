import { PrincipalArn, UNKNOWN, isServiceLinkedRole, parsePrincipalArn, shown } from './arn';
import { isDnsLabel } from './dns';
import { AccessPolicyProperties } from './resources';

export const ENTRY_TYPES: readonly string[] = ['STANDARD', 'EC2_LINUX', 'EC2_WINDOWS', 'FARGATE_LINUX', 'HYBRID_LINUX', 'EC2', 'HYPERPOD_LINUX'];
export const CLUSTER_ADMIN_POLICY = 'AmazonEKSClusterAdminPolicy';
export const MAX_POLICIES_PER_ENTRY = 20;
export const MAX_ENTRIES_PER_CLUSTER = 3000;

const MAX_TAGS = 50;
const RESERVED_PREFIXES = ['system:', 'eks:', 'aws:', 'amazon:', 'iam:'];
const NODE_GROUPS = ['system:bootstrappers', 'system:nodes'];

/** The aws-auth row that says the same as an entry of each type. The other types have none. */
export const NODE_ROWS: Readonly<Record<string, { readonly username: string; readonly groups: string[] } | undefined>> = {
  EC2_LINUX: { username: 'system:node:{{EC2PrivateDNSName}}', groups: NODE_GROUPS },
  EC2_WINDOWS: { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['eks:kube-proxy-windows', ...NODE_GROUPS] },
  FARGATE_LINUX: { username: 'system:node:{{SessionName}}', groups: ['system:bootstrappers', 'system:node-proxier', 'system:nodes'] },
  HYBRID_LINUX: { username: 'system:node:{{SessionName}}', groups: NODE_GROUPS },
};

/** An access entry, with the field names of `AWS::EKS::AccessEntry`. Any string may hold `UNKNOWN`. */
export interface Entry {
  readonly PrincipalArn: string;
  readonly Type: string;
  readonly Username?: string;
  readonly KubernetesGroups?: string[];
  readonly AccessPolicies?: AccessPolicyProperties[];
  readonly Tags?: { readonly Key: string; readonly Value: string }[];
}

/** What is known of the cluster that an entry is for. */
export interface EntryContext {
  readonly account?: string;
  readonly partition?: string;
}

/** Every reason for which EKS would refuse an entry, each with the value and the fix. */
export function entryProblems(entry: Entry, cluster: EntryContext = {}): string[] {
  return [...meaningProblems(entry, cluster), ...entryOnlyProblems(entry, cluster)];
}

/** What makes a grant wrong by either mechanism. */
export function meaningProblems(entry: Entry, cluster: EntryContext = {}): string[] {
  const principal = knownPrincipal(entry.PrincipalArn);
  const groups = entry.KubernetesGroups ?? [];
  const problems = principal && 'problem' in principal ? [principal.problem] : [];
  if (principal && !('problem' in principal)) {
    if (differs(principal.partition, cluster.partition)) {
      problems.push(`'${shown(entry.PrincipalArn)}' is in another partition than the cluster. Use a principal of ${cluster.partition}`);
    }
    if (entry.Type !== 'STANDARD' && principal.kind !== 'role') {
      problems.push(`type ${entry.Type} needs a role, and '${shown(entry.PrincipalArn)}' is not one. Give the nodes' role`);
    }
  }
  if (!ENTRY_TYPES.includes(entry.Type)) {
    problems.push(`'${entry.Type}' is not a type of access entry. Use one of ${ENTRY_TYPES.join(', ')}`);
  } else if (entry.Type !== 'STANDARD') {
    const extras = [
      entry.Username !== undefined && 'username',
      groups.length > 0 && 'Kubernetes groups',
      entry.Type !== 'EC2' && (entry.AccessPolicies ?? []).length > 0 && 'access policies',
    ].filter(Boolean);
    if (extras.length > 0) {
      problems.push(`type ${entry.Type} takes no ${extras.join(' or ')}, because EKS decides what a node may do. Remove that, or use type STANDARD`);
    }
  }
  if (entry.Username?.trim() === '') {
    problems.push('the username is empty. Give a name, or leave it out');
  }
  if (groups.some((group) => group.trim() === '')) {
    problems.push('a Kubernetes group is empty. Give a name, or leave it out');
  }
  return [...problems, ...policyProblems(entry.AccessPolicies ?? [], cluster)];
}

/** What aws-auth can say, but an access entry cannot. */
export function entryOnlyProblems(entry: Entry, cluster: EntryContext = {}): string[] {
  const principal = knownPrincipal(entry.PrincipalArn);
  return [
    ...(principal && !('problem' in principal) ? principalProblems(entry, principal, cluster) : []),
    ...usernameProblems(entry.Username),
    ...(entry.KubernetesGroups ?? []).flatMap(groupProblems),
    ...tagProblems(entry.Tags ?? []),
  ];
}

/** The name in the ARN of an access policy, or undefined if it is no such ARN. */
export function policyName(arn: string): string | undefined {
  return /^arn:[^:]+:eks::aws:cluster-access-policy\/([^/:\s]+)$/.exec(arn)?.[1];
}

function knownPrincipal(arn: string): ReturnType<typeof parsePrincipalArn> | undefined {
  // A token that stands for several parts of the ARN hides where the others begin.
  const hidden = arn.includes(UNKNOWN) && !/^arn:([^:]*:){4}[a-z-]+(\/|$)/.test(arn);
  return hidden ? undefined : parsePrincipalArn(arn);
}

function differs(value: string, expected: string | undefined): boolean {
  return expected !== undefined && !value.includes(UNKNOWN) && value !== expected;
}

function principalProblems(entry: Entry, principal: PrincipalArn, cluster: EntryContext): string[] {
  const arn = shown(entry.PrincipalArn);
  if (isServiceLinkedRole(principal)) {
    return [`'${arn}' is a service-linked role, which gets its access entry from its own service. Remove this grant`];
  }
  if (principal.kind === 'role' && principal.name.startsWith('AWSReservedSSO_') && principal.path === '/') {
    return [`'${arn}' is an IAM Identity Center role without its path, which an access entry needs. `
      + 'Give the whole ARN, with /aws-reserved/sso.amazonaws.com/, or name the permission set'];
  }
  if (entry.Type !== 'STANDARD' && differs(principal.account, cluster.account)) {
    return [`type ${entry.Type} needs a role in the cluster's account, and '${arn}' is not. Use a role of ${cluster.account}`];
  }
  return [];
}

function reservedPrefix(name: string): string | undefined {
  return RESERVED_PREFIXES.find((prefix) => name.startsWith(prefix));
}

function usernameProblems(username: string | undefined): string[] {
  if (username === undefined) {
    return [];
  }
  const prefix = reservedPrefix(username);
  if (prefix) {
    const fix = username.startsWith('system:node:') ? 'Give nodes a type such as EC2_LINUX and no username' : 'Choose another name';
    return [`the username '${shown(username)}' begins with '${prefix}', which access entries reserve. ${fix}`];
  }
  const before = /^(.*?)\{\{SessionName(?:Raw)?\}\}/s.exec(username)?.[1];
  if (before !== undefined && !before.includes(':') && !before.includes(UNKNOWN)) {
    return [`the username '${shown(username)}' needs a colon before the session name. Write it like 'dev:{{SessionName}}'`];
  }
  return [];
}

function groupProblems(group: string): string[] {
  const prefix = reservedPrefix(group);
  if (!prefix) {
    return [];
  }
  let fix = 'Choose another name, and bind that group with RBAC';
  if (group === 'system:masters') {
    fix = `Grant AccessPolicy.clusterAdmin() (${CLUSTER_ADMIN_POLICY}) in its place`;
  } else if (Object.values(NODE_ROWS).some((row) => row?.groups.includes(group))) {
    fix = 'Give nodes a type such as EC2_LINUX and no groups';
  }
  return [`the group '${shown(group)}' begins with '${prefix}', which access entries reserve. ${fix}`];
}

function policyProblems(policies: AccessPolicyProperties[], cluster: EntryContext): string[] {
  const problems: string[] = [];
  const seen = new Set<string>();
  for (const { PolicyArn: arn, AccessScope: scope } of policies) {
    const name = shown(policyName(arn) ?? arn);
    if (!arn.startsWith(UNKNOWN) && !policyName(arn)) {
      problems.push(`'${name}' is not an EKS access policy. Give an ARN such as arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy`);
    } else if (differs(arn.split(':')[1] ?? UNKNOWN, cluster.partition)) {
      problems.push(`the policy '${shown(arn)}' is in another partition than the cluster. Begin its ARN with arn:${cluster.partition}:`);
    }
    if (seen.has(arn) && !arn.includes(UNKNOWN)) {
      problems.push(`the policy ${name} is listed twice, and the second would replace the first. List it once, with all its namespaces`);
    }
    seen.add(arn);
    problems.push(...scopeProblems(name, scope));
  }
  if (policies.length > MAX_POLICIES_PER_ENTRY) {
    problems.push(`${policies.length} access policies are more than the ${MAX_POLICIES_PER_ENTRY} that an entry holds. Use groups and RBAC for some`);
  }
  return problems;
}

function scopeProblems(policy: string, { Type: type, Namespaces: namespaces = [] }: AccessPolicyProperties['AccessScope']): string[] {
  if (type === 'cluster') {
    return namespaces.length === 0 ? [] : [`${policy} has cluster scope and the namespaces ${shown(namespaces.join(', '))}. Use namespace scope`];
  }
  if (type !== 'namespace') {
    return [`${policy} has the scope '${type}'. Use 'cluster' or 'namespace'`];
  }
  if (namespaces.length === 0) {
    return [`${policy} has an empty list of namespaces. Name at least one, or use cluster scope by leaving the list out`];
  }
  return namespaces
    .filter((namespace) => !isDnsLabel(namespace.replaceAll(UNKNOWN, 'x').replaceAll('*', 'x')))
    .map((namespace) => `${policy} names '${shown(namespace)}', which no namespace can be called. Use up to 63 of a-z, 0-9, - and *`);
}

function tagProblems(tags: NonNullable<Entry['Tags']>): string[] {
  const problems = tags
    .filter(({ Key: key, Value: value }) => key.length === 0 || key.length > 128 || value.length > 256 || /^aws:/i.test(key))
    .map(({ Key: key }) => `the tag '${shown(key)}' is invalid. Use a key of 1 to 128 characters that does not begin with aws:, and a value of up to 256`);
  return tags.length > MAX_TAGS ? [...problems, `${tags.length} tags are more than the ${MAX_TAGS} that an entry holds. Remove some`] : problems;
}

/** The namespaces that a policy applies in. Undefined means the whole cluster. */
export type PolicyScope = string[] | undefined;

/**
 * The one scope of a policy that is granted several times. An entry lists a policy once, and a second listing would replace the first.
 *
 * @param unite joins lists of namespaces, for a caller that must treat tokens in its own way
 */
export function mergeScopes(scopes: PolicyScope[], unite: (lists: string[][]) => string[] = sortedUnion): PolicyScope {
  const lists = scopes.filter((scope) => scope !== undefined);
  return lists.length < scopes.length ? undefined : unite(lists);
}

function sortedUnion(lists: string[][]): string[] {
  return [...new Set(lists.flat())].sort();
}
