/** Works out the grants that take over a cluster's live access entries and change nobody's rights. */
import { defaultUsername, isServiceLinkedRole, parsePrincipalArn, principalKey } from '../../contract/arn';
import { Entry, entryProblems } from '../../contract/entries';
import { POLICY_GROUP_PREFIX } from '../../contract/rbac';
import { HANDLER_ROLE_PATH } from '../../contract/resources';
import { AccessEntry, ClusterAccess, groupBy } from '../model/access';
import { IamLookup, isStale } from '../model/iam';
import { compareText, inWords } from '../words';

/** What `import --format json` prints. */
export interface ImportPlan {
  readonly entries: Entry[];
  readonly leftOut: { readonly principal: string; readonly reason: string }[];
  /** What to do before deploying it. */
  readonly notes: string[];
}

/** A stack holds 500 resources, and the handler takes some. */
const MAX_ENTRIES_PER_STACK = 480;
const SERVICE_POLICY = /^AmazonEKS(BlockStorage|Compute|ClusterInsights|Hybrid|ACK|ArgoCD|KRO)(Cluster)?Policy$/;
const CAUTIONS: [applies: (entry: AccessEntry) => boolean, advice: string][] = [
  [({ type }) => type !== 'STANDARD', 'running nodes need this entry, and lose their authorization when its grant goes. Leave it out if it belongs to them'],
  [({ arn }) => arn.includes('/AWSReservedSSO_'), 'AccessPrincipal.fromPermissionSet() can follow this role when it is made again. Choose before you deploy'],
  [({ arn }) => /\/cdk-[^/]*-cfn-exec-role-/.test(arn), "this is CloudFormation's role, which created the cluster. Removing its grant later ends that admin"],
];

/** @param servedRoles why EKS itself keeps an entry for a role, by the role's ARN */
export function planImport(cluster: ClusterAccess, servedRoles: Map<string, string>, iam: IamLookup): ImportPlan {
  const served = new Map([...servedRoles].map(([arn, reason]) => [principalKey(arn), reason]));
  const all = [...cluster.entries].sort((a, b) => compareText(a.arn, b.arn)).map((live) => {
    const entry = entryOf(live);
    return { live, entry, reason: served.get(principalKey(live.arn)) ?? obstacle(live, entry, cluster, iam) };
  });
  const taken = all.filter(({ reason }) => reason === undefined).map(({ live }) => live);
  const stacks = [...groupBy(taken.filter(({ stack }) => stack), ({ stack }) => stack!)];
  const custom = taken.filter(({ groups }) => groups.some((group) => group.startsWith(POLICY_GROUP_PREFIX)));
  return {
    entries: all.filter(({ reason }) => reason === undefined).map(({ entry }) => entry),
    leftOut: all.flatMap(({ live, reason }) => (reason === undefined ? [] : [{ principal: live.arn, reason }])),
    notes: [
      ...stacks.map(([stack, held]) => `The stack ${stack} holds the entry of ${inWords(held.map(({ arn }) => arn), 3)}, and deletes it when it `
        + 'lets go. Have that stack retain it first.'),
      taken.length > 0 && 'An entry does not always show who made it. If a CloudFormation stack or Terraform holds any of these, have it retain or '
        + 'forget them first, or leave them out.',
      ...CAUTIONS.flatMap(([applies, advice]) => {
        const arns = taken.filter(applies).map(({ arn }) => arn);
        return arns.length > 0 ? [`${inWords(arns, 3)}: ${advice}.`] : [];
      }),
      custom.length > 0 && `The groups ${POLICY_GROUP_PREFIX}* stand for custom policies, whose roles go with the stack that declares them. `
        + `Write those as AccessPolicy.custom() for ${inWords(custom.map(({ arn }) => arn), 3)}.`,
      taken.length > MAX_ENTRIES_PER_STACK && `A stack holds at most ${MAX_ENTRIES_PER_STACK} of these. Spread them over several, with entryStack.`,
      cluster.mode !== 'API' && 'aws-auth may let in more. "eks-access migrate" plans the entries for its rows.',
    ].filter((note) => note !== false),
  };
}

function entryOf({ arn, type = 'STANDARD', username, groups, policies }: AccessEntry): Entry {
  const principal = parsePrincipalArn(arn);
  const isDefault = !('problem' in principal) && username === defaultUsername(principal);
  const isStandard = type === 'STANDARD';
  const AccessPolicies = [...policies].sort((a, b) => compareText(a.name, b.name)).map(({ name, namespaces }) => ({
    PolicyArn: `arn:${arn.split(':')[1]}:eks::aws:cluster-access-policy/${name}`,
    AccessScope: namespaces ? { Type: 'namespace', Namespaces: namespaces } : { Type: 'cluster' },
  }));
  return {
    PrincipalArn: arn,
    Type: type,
    Username: isStandard && !isDefault ? username : undefined,
    KubernetesGroups: isStandard && groups.length > 0 ? groups : undefined,
    AccessPolicies: AccessPolicies.length > 0 ? AccessPolicies : undefined,
  };
}

function obstacle(live: AccessEntry, entry: Entry, { account }: ClusterAccess, iam: IamLookup): string | undefined {
  const principal = parsePrincipalArn(live.arn);
  const policy = live.policies.find(({ name }) => SERVICE_POLICY.test(name));
  if (!('problem' in principal) && isServiceLinkedRole(principal)) {
    return 'it is a service-linked role, whose entry belongs to its service';
  }
  if (!('problem' in principal) && principal.path === HANDLER_ROLE_PATH) {
    return "it is the role of a stack's handler, whose entry belongs to that stack";
  }
  if (policy) {
    return `it has ${policy.name}, which EKS gives to the role of one of its own features`;
  }
  if (iam(live.arn) === 'gone' || isStale(live, iam)) {
    return 'the principal that it was made for no longer exists, so it admits nobody. Delete it';
  }
  const [problem] = entryProblems(entry, { account });
  return problem && `only EKS can write such an entry: ${problem.replace(/\. [A-Z].*$/, '')}`;
}
