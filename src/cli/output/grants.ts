/** Writes access entries as an eksctl file, or as a function that grants them. */
import { stringify } from 'yaml';
import { printable } from './terminal';
import { Entry, policyName } from '../../contract/entries';
import { Mode } from '../../contract/modes';
import { AccessPolicyProperties } from '../../contract/resources';

export interface Grants {
  readonly name: string;
  readonly region: string;
  readonly mode: Mode;
  readonly entries: Entry[];
  /** They become comments. */
  readonly remarks: string[];
  /** Imported entries exist already, and are adopted. */
  readonly purpose: 'Migrated' | 'Imported';
}

interface Language {
  readonly assign: string;
  readonly true: string;
  /** A member's name, from its spelling in TypeScript. */
  name(camel: string): string;
  text(value: string): string;
  /** Named arguments. */
  options(fields: string): string;
}

export const GRANT_FORMATS: Record<string, (grants: Grants) => string> = { yaml: asYaml, typescript: asTypeScript, python: asPython };

const TYPESCRIPT: Language = {
  name: (camel) => camel,
  text: (value) => `'${printable(value.replace(/['\\]/g, '\\$&'))}'`,
  options: (fields) => `{ ${fields} }`,
  assign: ': ',
  true: 'true',
};
const PYTHON: Language = {
  name: (camel) => camel.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
  text: (value) => `"${printable(value.replace(/["\\]/g, '\\$&'))}"`,
  options: (fields) => fields,
  assign: '=',
  true: 'True',
};
const STOCK_POLICY = /^AmazonEKS(ClusterAdmin|Admin|AdminView|Edit|View)Policy$/;

function asYaml({ name, region, mode, entries, remarks }: Grants): string {
  const accessEntries = entries.map(({ PrincipalArn, Type, Username, KubernetesGroups, AccessPolicies }) => ({
    principalARN: PrincipalArn,
    type: Type === 'STANDARD' ? undefined : Type,
    kubernetesUsername: Username,
    kubernetesGroups: KubernetesGroups,
    accessPolicies: AccessPolicies?.map(({ PolicyArn, AccessScope }) =>
      ({ policyARN: PolicyArn, accessScope: { type: AccessScope.Type, namespaces: AccessScope.Namespaces } })),
  }));
  const config = {
    apiVersion: 'eksctl.io/v1alpha5',
    kind: 'ClusterConfig',
    metadata: { name, region },
    accessConfig: { authenticationMode: mode, accessEntries },
  };
  // eksctl reads YAML 1.1, in which more words need quotes.
  return remarks.map((line) => `# ${line}\n`).join('') + stringify(config, { compat: 'yaml-1.1', lineWidth: 0, blockQuote: false });
}

function asTypeScript(grants: Grants): string {
  return [
    ...grants.remarks.map((line) => `// ${line}`),
    ...adopts(grants) ? ["import { RemovalPolicy } from 'aws-cdk-lib';"] : [],
    `import { ${importsOf(grants)} } from 'cdk-eks-access';`,
    '',
    `export function grant${grants.purpose}Access(cluster: IAccessManagedCluster): void {`,
    ...callsOf(grants, TYPESCRIPT).flatMap(({ id, fields }) => [`  cluster.grantAccess(${id}, {`, ...fields.map((field) => `    ${field},`), '  });']),
    '}',
    '',
  ].join('\n');
}

function asPython(grants: Grants): string {
  const calls = callsOf(grants, PYTHON).flatMap(({ id, fields }) => ['    cluster.grant_access(', ...[id, ...fields].map((field) => `        ${field},`), '    )']);
  return [
    ...grants.remarks.map((line) => `# ${line}`),
    ...adopts(grants) ? ['from aws_cdk import RemovalPolicy'] : [],
    `from cdk_eks_access import ${importsOf(grants)}`,
    '',
    '',
    `def grant_${grants.purpose.toLowerCase()}_access(cluster: IAccessManagedCluster) -> None:`,
    ...calls.length > 0 ? calls : ['    pass'],
    '',
  ].join('\n');
}

function adopts({ purpose, entries }: Grants): boolean {
  return purpose === 'Imported' && entries.length > 0;
}

function importsOf({ entries }: Grants): string {
  return [
    entries.some(({ Type }) => Type !== 'STANDARD') && 'AccessEntryType',
    entries.some(({ AccessPolicies }) => AccessPolicies) && 'AccessPolicy',
    entries.length > 0 && 'AccessPrincipal',
    'IAccessManagedCluster',
  ].filter(Boolean).join(', ');
}

function callsOf(grants: Grants, language: Language): { id: string; fields: string[] }[] {
  const { name, text, assign } = language;
  const uses = new Map<string, number>();
  return grants.entries.map(({ PrincipalArn, Type, Username, KubernetesGroups, AccessPolicies }) => {
    const last = PrincipalArn.split(/[:/]/).pop()!;
    uses.set(last, (uses.get(last) ?? 0) + 1);
    const values = {
      principal: `AccessPrincipal.${name('fromArn')}(${text(PrincipalArn)})`,
      type: Type !== 'STANDARD' && `AccessEntryType.${Type}`,
      username: Username && text(Username),
      kubernetesGroups: KubernetesGroups && `[${KubernetesGroups.map(text).join(', ')}]`,
      policies: AccessPolicies && `[${AccessPolicies.map((policy) => policyCall(policy, language)).join(', ')}]`,
      adopt: adopts(grants) && language.true,
      removalPolicy: adopts(grants) && 'RemovalPolicy.DESTROY',
    };
    return {
      // No role or user has a space in its name, so the number cannot make two ids alike.
      id: text(`${grants.purpose}-${last}${uses.get(last) === 1 ? '' : ` ${uses.get(last)}`}`),
      fields: Object.entries(values).filter(([, value]) => value).map(([field, value]) => `${name(field)}${assign}${value}`),
    };
  });
}

function policyCall({ PolicyArn, AccessScope: { Namespaces } }: AccessPolicyProperties, { name, text, options, assign }: Language): string {
  const policy = policyName(PolicyArn)!;
  const stock = STOCK_POLICY.exec(policy)?.[1].replace(/^./, (letter) => letter.toLowerCase());
  const scope = Namespaces ? [options(`namespaces${assign}[${Namespaces.map(text).join(', ')}]`)] : [];
  return `AccessPolicy.${name(stock ?? 'of')}(${[...stock ? [] : [text(policy)], ...scope].join(', ')})`;
}
