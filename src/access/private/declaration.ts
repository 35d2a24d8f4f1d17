import { Aws, RemovalPolicy, Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { CustomPolicy, fallbackFor, parseCustomPolicy } from './custom-policies';
import { ClusterHandle } from '../../cluster/handle';
import { AuthenticationMode } from '../../cluster/modes';
import { UNKNOWN, isAccountId, principalIdentity, shown } from '../../contract/arn';
import { CLUSTER_ADMIN_POLICY, Entry, NODE_ROWS, entryOnlyProblems, meaningProblems, policyName } from '../../contract/entries';
import { fail, failOn, warn } from '../../private/diagnostics';
import { OWN_ACCOUNT, PrincipalSpelling, identifyPrincipal, identifyRole } from '../../private/principals';
import { masked, maskedList } from '../../private/tokens';
import { AccessEntryType, GrantOptions } from '../grant-options';
import { AccessPolicy } from '../policy';

export interface ScopedPolicy {
  readonly arn: string;
  /** Undefined for cluster scope. */
  readonly namespaces?: string[];
}

/** One grant or nodegroup's request, checked by itself. */
export interface Declaration {
  readonly source: IConstruct;
  readonly principal: PrincipalSpelling;
  /** Set in place of an ARN, which is then looked up at deploy time. */
  readonly permissionSet?: string;
  readonly type: AccessEntryType;
  readonly username?: string;
  readonly groups: string[];
  readonly policies: ScopedPolicy[];
  /** Their groups are among `groups`. */
  readonly customPolicies: CustomPolicy[];
  /** Groups for the entry alone, which a row had in place of `policies`. */
  readonly bridgingGroups: string[];
  readonly tags: Record<string, string>;
  readonly entryId?: string;
  /** Another construct's entry that this one continues, and whether that has a `Type`. */
  readonly kept?: { readonly logicalId: string; readonly typed: boolean };
  readonly adopt: boolean;
  readonly removalPolicy?: RemovalPolicy;
}

const ENABLE_ENTRIES = 'Enable access entries: authentication mode API_AND_CONFIG_MAP with accessMechanism BOTH or ACCESS_ENTRIES, or mode API';

const KNOWN_POLICIES = new RegExp('^(AmazonEKS(ClusterAdmin|Admin|AdminView|Edit|View|SecretReader|SecretAdmin|AutoNode|LoadBalancing(Cluster)?'
  + '|Networking(Cluster)?|ACK|ArgoCD(Cluster)?|KRO|Event|PodIdentity)'
  + '|AmazonSagemakerHyperpod(Cluster|Controller|Space|SpaceTemplate|SystemNamespace|UserCluster)'
  + '|AIDevOpsAgentAccess|AmazonAIOpsAssistant|AmazonARCRegionSwitchScaling|AmazonEMRJob)Policy$');
const SERVICE_POLICIES = /^AmazonEKS(BlockStorage(Cluster)?|Compute(Cluster)?|Hybrid|ClusterInsights)Policy$/;

/** Checks a grant for a role, a user or a permission set against the cluster's mechanism. */
export function parseDeclaration(source: IConstruct, handle: ClusterHandle, options: GrantOptions): Declaration {
  const { _kind: kind, _value: value } = options.principal;
  const groups = options.kubernetesGroups ?? [];
  const given = policiesOf(source, options.policies);
  for (const list of [groups, ...given.map((policy) => policy._namespaces ?? [])]) {
    if (!Array.isArray(list) || list.some((item) => typeof item !== 'string')) {
      fail(source, `${JSON.stringify(list)} is not a list of strings. Give groups and namespaces as in ['name'].`);
    }
  }
  const { policies, customPolicies, bridgingGroups } = sortPolicies(source, handle, given, options);
  const declaration: Declaration = {
    source,
    principal: spellingOf(source, handle, options),
    permissionSet: kind === 'permission-set' ? value : undefined,
    type: options.type ?? AccessEntryType.STANDARD,
    username: options.username,
    groups: Token.isUnresolved(groups) ? groups : [...groups, ...customPolicies.map(({ group }) => group)],
    customPolicies,
    bridgingGroups,
    policies: policies.map((policy) => ({ arn: policyArn(policy._name, handle), namespaces: policy._namespaces })),
    tags: { ...options.tags },
    entryId: options.entryId,
    kept: options.keepLogicalId === undefined ? undefined : { logicalId: options.keepLogicalId, typed: options.type !== undefined },
    adopt: options.adopt ?? false,
    removalPolicy: options.removalPolicy,
  };

  const entry = asEntry(declaration);
  // One grant may name a policy twice, since its scopes are merged.
  failOn(source, [
    ...meaningProblems({ ...entry, AccessPolicies: [] }, handle.context),
    ...(entry.AccessPolicies ?? [])
      .flatMap((policy) => meaningProblems({ PrincipalArn: UNKNOWN, Type: entry.Type, AccessPolicies: [policy] }, handle.context)),
  ]);
  checkEntryId(declaration);
  checkRemovalPolicy(source, handle, options.removalPolicy);
  if (!handle.settings.provisional) {
    if (handle.writesEntries) {
      failOn(source, entryOnlyProblems(entry, handle.context));
    } else {
      checkFallback(declaration, entry, handle);
    }
  }
  warnOfLikelyMistakes(declaration, entry);
  return declaration;
}

/** Checks a grant for a whole account, and returns the account's id. */
export function parseAccount(source: IConstruct, handle: ClusterHandle, options: GrantOptions): string {
  const account = options.principal._value;
  if (typeof account !== 'string' || !(Token.isUnresolved(account) || isAccountId(account))) {
    fail(source, `${JSON.stringify(account)} is not an account id. Give all 12 digits, as a string.`);
  }
  if (options.policies?.length || options.kubernetesGroups?.length || options.username || (options.type ?? 'STANDARD') !== 'STANDARD') {
    fail(source, `the account ${shown(masked(account))} can have no policies, groups, username or type. Bind its principals' ARNs with RBAC.`);
  }
  if (!handle.writesRows && !handle.settings.provisional) {
    fail(source, `no access entry admits a whole account, such as ${shown(masked(account))}. Grant each role, or use accessMechanism AWS_AUTH or BOTH.`);
  }
  if (options.removalPolicy !== undefined && options.removalPolicy !== RemovalPolicy.DESTROY) {
    fail(source, `the account ${shown(masked(account))} is written to aws-auth, where nothing can be retained. Leave out removalPolicy.`);
  }
  return account;
}

/** Whether a policy is cluster-wide admin. */
export function isClusterAdmin(policy: ScopedPolicy): boolean {
  return policy.namespaces === undefined && policyName(masked(policy.arn)) === CLUSTER_ADMIN_POLICY;
}

/** A principal as messages name it. */
export function describePrincipal({ permissionSet, principal }: Declaration): string {
  if (permissionSet) {
    return `the permission set ${permissionSet}`;
  }
  return principal.identity?.construct?.node.path.replace(/\/Resource$/, '') ?? `'${shown(principal.shape)}'`;
}

/** Tells EKS's own policies from those that RBAC must say. */
function sortPolicies(
  source: IConstruct, handle: ClusterHandle, given: AccessPolicy[], { type = AccessEntryType.STANDARD, kubernetesGroups }: GrantOptions,
): { policies: AccessPolicy[] } & Pick<Declaration, 'customPolicies' | 'bridgingGroups'> {
  const takesGroups = type === AccessEntryType.STANDARD && !Token.isUnresolved(kubernetesGroups);
  const custom = given.flatMap(({ _custom }) => (_custom ? [parseCustomPolicy(source, _custom)] : []));
  if (custom.length > 0 && !takesGroups) {
    fail(source, 'a custom policy adds a group, which needs type STANDARD and kubernetesGroups that are no list token. Use another grant for it.');
  }
  const own = given.filter(({ _custom }) => !_custom);
  const fallbacks = own.map((policy) => (handle.writesRows && takesGroups ? fallbackFor(source, policy) : undefined));
  const found = fallbacks.filter((fallback) => fallback !== undefined);
  // Under BOTH the fallback's objects go in the clean-up, and so serve until the entry's policies have arrived.
  return handle.writesEntries
    ? { policies: own, customPolicies: custom, bridgingGroups: found.map(({ group }) => group) }
    : { policies: own.filter((_, index) => !fallbacks[index]), customPolicies: [...custom, ...found], bridgingGroups: [] };
}

/** JavaScript lets a policy of aws-eks or aws-eks-v2 through, and it says all that ours does. */
function policiesOf(source: IConstruct, policies: unknown = []): AccessPolicy[] {
  if (!Array.isArray(policies)) {
    fail(source, 'policies is not a list. Write it like [AccessPolicy.view()].');
  }
  return policies.map((policy, index) => {
    if (typeof policy?._name === 'string') {
      return policy;
    }
    if (typeof policy?.policy === 'string' && policy.accessScope) {
      return AccessPolicy.fromEksPolicy(policy);
    }
    return fail(source, `policies[${index}] is not an AccessPolicy. Use AccessPolicy.view() or its like, or AccessPolicy.of(name).`);
  });
}

function spellingOf(source: IConstruct, { stack }: ClusterHandle, { principal }: GrantOptions): PrincipalSpelling {
  if (principal._kind === 'permission-set') {
    return permissionSetSpelling(source, principal._value);
  }
  return principal._role ? identifyRole(principal._role, stack.account) : identifyPrincipal(principal._value, stack.account);
}

function permissionSetSpelling(source: IConstruct, name: string): PrincipalSpelling {
  if (!/^[\w+=,.@-]{1,32}$/.test(name)) {
    fail(source, `'${shown(masked(name))}' is not the name of a permission set. Give 1 to 32 letters, digits and _+=,.@-, known at synth.`);
  }
  const key = principalIdentity(OWN_ACCOUNT, 'permission-set', name);
  return { arn: '', shape: UNKNOWN, identity: { key, label: `sso ${name.toLowerCase()}` } };
}

function policyArn(nameOrArn: string, handle: ClusterHandle): string {
  const ofName = (name: string): string => `arn:${Aws.PARTITION}:eks::aws:cluster-access-policy/${name}`;
  if (!nameOrArn.startsWith('arn:')) {
    return ofName(nameOrArn);
  }
  const name = policyName(nameOrArn);
  const partition = nameOrArn.split(':')[1];
  // An ARN of another partition is kept as it is, for the rules to refuse.
  const foreign = (handle.context.partition ?? partition) !== partition;
  return name === undefined || foreign || Token.isUnresolved(nameOrArn) ? nameOrArn : ofName(name);
}

function asEntry(declaration: Declaration): Entry {
  return {
    PrincipalArn: declaration.principal.shape,
    Type: declaration.type,
    Username: declaration.username && masked(declaration.username),
    KubernetesGroups: maskedList(declaration.groups),
    AccessPolicies: declaration.policies.map(({ arn, namespaces }) => ({
      PolicyArn: masked(arn),
      AccessScope: namespaces ? { Type: 'namespace', Namespaces: maskedList(namespaces) } : { Type: 'cluster' },
    })),
    Tags: Object.entries(declaration.tags).map(([key, value]) => ({ Key: masked(key), Value: masked(value) })),
  };
}

function checkEntryId({ source, entryId, principal, kept, adopt }: Declaration): void {
  if (kept && !/^[A-Za-z0-9]{1,255}$/.test(kept.logicalId)) {
    fail(source, `keepLogicalId is '${shown(masked(kept.logicalId))}'. Give the entry's logical id in the deployed template: letters and digits.`);
  }
  if (kept && adopt) {
    fail(source, 'keepLogicalId continues an entry that the stack has, and adopt takes one that it has not. Keep one.');
  }
  if (entryId === undefined && !principal.identity) {
    fail(source, `the principal '${shown(principal.shape)}' is known only at deploy time, so its entry has no stable name. `
      + "Give an entryId, such as entryId: 'ci-role', and the same one in every grant for this principal.");
  }
  if (entryId !== undefined && !/^[\w .@-]{1,128}$/.test(entryId)) {
    fail(source, `entryId '${shown(masked(entryId))}' is invalid. Give 1 to 128 letters, digits, spaces and _.@-, known at synth.`);
  }
}

function checkRemovalPolicy(source: IConstruct, handle: ClusterHandle, policy: RemovalPolicy | undefined): void {
  if (policy === undefined || policy === RemovalPolicy.DESTROY) {
    return;
  }
  if (policy !== RemovalPolicy.RETAIN && policy !== RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE) {
    fail(source, `removalPolicy is '${policy}', which an access entry does not support. Give DESTROY or RETAIN.`);
  }
  if (!handle.writesEntries && !handle.settings.provisional) {
    fail(source, `removalPolicy is '${policy}', but this is written to aws-auth, where a row goes with its last owner. ${ENABLE_ENTRIES}.`);
  }
}

function checkFallback({ source, type, policies, groups }: Declaration, entry: Entry, handle: ClusterHandle): void {
  const policy = policies.find((candidate) => !isClusterAdmin(candidate));
  if (policy) {
    const name = `${shown(policyName(masked(policy.arn)) ?? masked(policy.arn))}${policy.namespaces ? ' with namespace scope' : ''}`;
    fail(source, `aws-auth cannot say ${name}. Only cluster-wide clusterAdmin() falls back, and view(), edit() and admin() in namespaces `
      + `without a wildcard. ${ENABLE_ENTRIES}. Or use AccessPolicy.custom().`);
  }
  const hybridWithoutEntries = type === AccessEntryType.HYBRID_LINUX && handle.cluster.authenticationMode === AuthenticationMode.CONFIG_MAP;
  if (type !== AccessEntryType.STANDARD && (!NODE_ROWS[type] || hybridWithoutEntries)) {
    fail(source, `aws-auth cannot admit nodes of type ${type}. ${ENABLE_ENTRIES}.`);
  }
  if (groups.includes('system:masters')) {
    fail(source, "the group 'system:masters' can never move to an access entry. Grant AccessPolicy.clusterAdmin(), which works in aws-auth too.");
  }
  const obstacles = entryOnlyProblems(entry, handle.context);
  if (obstacles.length > 0) {
    warn(source, 'cannotMigrate', `This works in aws-auth, but will not as an access entry: ${obstacles.join('. Also, ')}.`);
  }
}

function warnOfLikelyMistakes({ source, principal }: Declaration, entry: Entry): void {
  if (principal.shape.endsWith(':root')) {
    warn(source, 'rootPrincipal', `'${shown(principal.shape)}' admits the account's root user alone, not its roles and users. Grant each role.`);
  }
  for (const { PolicyArn } of entry.AccessPolicies ?? []) {
    const name = policyName(PolicyArn) ?? UNKNOWN;
    if (SERVICE_POLICIES.test(name)) {
      warn(source, 'servicePolicy', `EKS keeps ${name} for its own service-linked roles, and will probably refuse it here. Choose another policy.`);
    } else if (!KNOWN_POLICIES.test(name) && !name.includes(UNKNOWN)) {
      warn(source, 'unknownPolicy', `'${name}' is no access policy that this library knows. Check its spelling with: aws eks list-access-policies`);
    }
  }
}
