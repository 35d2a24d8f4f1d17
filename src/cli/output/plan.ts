import { count } from '../../review/words';
import { stringify } from 'yaml';
import { printable } from './terminal';
import { Entry } from '../../contract/entries';
import { SkippedRow, Plan } from '../../review/checks/migration';

export interface Target {
  readonly name: string;
  readonly region: string;
}

/** What the plan leaves out and why, and whether `API` mode is safe after it. */
export function planRemarks({ entries, cannotMove, needsNoEntry, notes, apiSafeAfterwards }: Plan): string[] {
  const list = (heading: string, items: string[]): string[] => (items.length > 0 ? [heading, ...items.map((item) => `  ${item}`)] : []);
  const why = ({ row, reason }: SkippedRow): string => `${row}: ${reason}.`;
  return [
    `${count(entries.length, 'row moves', 'rows move')} to access entries.`,
    ...list('Cannot move:', cannotMove.map(why)),
    ...list('Needs no entry:', needsNoEntry.map(why)),
    ...list('Check:', notes),
    apiSafeAfterwards ? 'API mode is safe once this plan is deployed.' : 'API mode is not safe yet, even once this plan is deployed.',
  ].map(printable);
}

export function planYaml(plan: Plan, { name, region }: Target): string {
  const accessEntries = plan.entries.map(({ PrincipalArn, Type, Username, KubernetesGroups, AccessPolicies }) => ({
    principalARN: PrincipalArn,
    type: Type === 'STANDARD' ? undefined : Type,
    kubernetesUsername: Username,
    kubernetesGroups: KubernetesGroups,
    accessPolicies: AccessPolicies?.map(({ PolicyArn }) => ({ policyARN: PolicyArn, accessScope: { type: 'cluster' } })),
  }));
  const config = {
    apiVersion: 'eksctl.io/v1alpha5',
    kind: 'ClusterConfig',
    metadata: { name, region },
    accessConfig: { authenticationMode: 'API_AND_CONFIG_MAP', accessEntries },
  };
  // eksctl reads YAML 1.1, in which more words need quotes.
  return planRemarks(plan).map((line) => `# ${line}\n`).join('') + stringify(config, { compat: 'yaml-1.1', lineWidth: 0, blockQuote: false });
}

export function planTypeScript(plan: Plan): string {
  const { entries } = plan;
  const imports = [
    entries.some(({ Type }) => Type !== 'STANDARD') && 'AccessEntryType',
    entries.some(({ AccessPolicies }) => AccessPolicies) && 'AccessPolicy',
    entries.length > 0 && 'AccessPrincipal',
    'IAccessManagedCluster',
  ].filter(Boolean);
  const uses = new Map<string, number>();
  const grants = entries.flatMap((entry) => {
    const name = entry.PrincipalArn.split(/[:/]/).pop()!;
    uses.set(name, (uses.get(name) ?? 0) + 1);
    // No role or user has a space in its name, so the number cannot make two ids alike.
    return grant(uses.get(name) === 1 ? `Migrated-${name}` : `Migrated-${name} ${uses.get(name)}`, entry);
  });
  return [
    ...planRemarks(plan).map((line) => `// ${line}`),
    `import { ${imports.join(', ')} } from 'cdk-eks-access';`,
    '',
    'export function grantMigratedAccess(cluster: IAccessManagedCluster): void {',
    ...grants,
    '}',
    '',
  ].join('\n');
}

function grant(id: string, { PrincipalArn, Type, Username, KubernetesGroups, AccessPolicies }: Entry): string[] {
  const fields = [
    `principal: AccessPrincipal.fromArn(${literal(PrincipalArn)})`,
    Type !== 'STANDARD' && `type: AccessEntryType.${Type}`,
    Username && `username: ${literal(Username)}`,
    KubernetesGroups && `kubernetesGroups: [${KubernetesGroups.map(literal).join(', ')}]`,
    AccessPolicies && 'policies: [AccessPolicy.clusterAdmin()]',
  ].filter(Boolean);
  return [`  cluster.grantAccess(${literal(id)}, {`, ...fields.map((field) => `    ${field},`), '  });'];
}

function literal(text: string): string {
  return `'${printable(text.replace(/['\\]/g, '\\$&'))}'`;
}
