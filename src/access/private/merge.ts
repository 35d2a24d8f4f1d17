import { RemovalPolicy, Stack, Token } from 'aws-cdk-lib';
import { Declaration, ScopedPolicy, describePrincipal, isClusterAdmin } from './declaration';
import { UNKNOWN, parsePrincipalArn, shown } from '../../contract/arn';
import { MAX_POLICIES_PER_ENTRY, PolicyScope, mergeScopes } from '../../contract/entries';
import { AdoptedEntryProperties } from '../../contract/resources';
import { fail } from '../../private/diagnostics';
import { PrincipalSpelling } from '../../private/principals';
import { compare, masked } from '../../private/tokens';

type Unique = 'type' | 'username' | 'entryId' | 'keepLogicalId' | 'removalPolicy' | 'IAM path' | `value of the tag ${string}`;

/** All the declarations for one principal, as one. What it yields never depends on their order. */
export class MergedAccess {
  public readonly declarations: Declaration[] = [];
  private readonly unique = new Map<Unique, { readonly value: string; readonly by: Declaration }>();
  private readonly scopes = new Map<string, PolicyScope[]>();

  /** Adds a declaration, unless it conflicts with an earlier one. */
  public add(declaration: Declaration): void {
    const parsed = parsePrincipalArn(declaration.principal.shape);
    // A role imported by name has no path, whatever its real one is.
    const path = 'problem' in parsed || parsed.path === '/' || parsed.path.includes(UNKNOWN) ? undefined : parsed.path;
    this.agree('type', declaration.type, declaration);
    this.agree('username', declaration.username, declaration);
    this.agree('entryId', declaration.entryId, declaration);
    this.agree('keepLogicalId', declaration.kept?.logicalId, declaration);
    this.agree('removalPolicy', declaration.removalPolicy, declaration);
    this.agree('IAM path', path, declaration);
    for (const [key, value] of Object.entries(declaration.tags)) {
      this.agree(`value of the tag ${key}`, value, declaration);
    }
    for (const { arn, namespaces } of declaration.policies) {
      const scopes = this.scopes.get(arn) ?? [];
      scopes.push(namespaces);
      this.scopes.set(arn, scopes);
    }
    if (this.scopes.size > MAX_POLICIES_PER_ENTRY) {
      fail(declaration.source, `${describePrincipal(declaration)} would have ${this.scopes.size} access policies, and an entry holds `
        + `${MAX_POLICIES_PER_ENTRY}. Use kubernetesGroups and RBAC for some.`);
    }
    this.declarations.push(declaration);
  }

  public get first(): Declaration {
    return this.declarations[0];
  }

  public get username(): string | undefined {
    return this.unique.get('username')?.value;
  }

  public get entryId(): string | undefined {
    return this.unique.get('entryId')?.value;
  }

  public get kept(): Declaration['kept'] {
    return this.unique.get('keepLogicalId')?.by.kept;
  }

  public get removalPolicy(): RemovalPolicy | undefined {
    return this.unique.get('removalPolicy')?.value as RemovalPolicy | undefined;
  }

  public get adopt(): boolean {
    return this.declarations.some((declaration) => declaration.adopt);
  }

  /** What the handler does with an adopted entry when its last grant goes. Undefined if it is only borrowed. */
  public get onRemoval(): AdoptedEntryProperties['OnRemoval'] {
    if (this.removalPolicy === undefined) {
      return undefined;
    }
    return this.removalPolicy === RemovalPolicy.DESTROY ? 'Delete' : 'Retain';
  }

  public get isAdmin(): boolean {
    return this.declarations.some((declaration) => declaration.policies.some(isClusterAdmin));
  }

  public get tags(): Record<string, string> {
    return Object.assign({}, ...this.declarations.map((declaration) => declaration.tags));
  }

  /** The spelling that says most: a reference to the role itself, else one with a path, else a literal one. */
  public get arn(): string {
    const spellings = this.declarations.map(({ principal }) => principal);
    return spellings.sort(bestSpellingFirst)[0].arn;
  }

  public groups(stack: Stack, extra: string[] = []): string[] {
    return this.unite(stack, 'kubernetesGroups', [extra, ...this.declarations.map((declaration) => declaration.groups)]);
  }

  public policies(stack: Stack): ScopedPolicy[] {
    const unite = (lists: string[][]): string[] => this.unite(stack, 'namespaces', lists);
    return sortedSet(stack, [...this.scopes.keys()]).map((arn) => ({ arn, namespaces: mergeScopes(this.scopes.get(arn)!, unite) }));
  }

  private agree(what: Unique, value: string | undefined, declaration: Declaration): void {
    if (value === undefined) {
      return;
    }
    const earlier = this.unique.get(what) ?? { value, by: declaration };
    if (earlier.value !== value) {
      const fix = what === 'type' ? 'Use a separate role for each type' : 'Make them agree';
      fail(declaration.source, `${describePrincipal(declaration)} has one access entry, and its ${what} is '${shown(masked(value))}' here but `
        + `'${shown(masked(earlier.value))}' in ${earlier.by.source.node.path}. ${fix}.`);
    }
    this.unique.set(what, earlier);
  }

  private unite(stack: Stack, what: string, lists: string[][]): string[] {
    const items = lists.flat();
    const tokenList = lists.find((list) => Token.isUnresolved(list));
    if (!tokenList) {
      return sortedSet(stack, items);
    }
    if (items.some((item) => item !== tokenList[0])) {
      fail(this.first.source, `the ${what} of ${describePrincipal(this.first)} are a list token, which cannot be merged with others. List the items.`);
    }
    return tokenList;
  }
}

function bestSpellingFirst(a: PrincipalSpelling, b: PrincipalSpelling): number {
  const prefer = (has: (spelling: PrincipalSpelling) => boolean): number => Number(has(b)) - Number(has(a));
  return prefer(({ resource }) => resource !== undefined)
    || prefer(({ shape }) => shape.split('/').length > 2)
    || prefer(({ shape }) => !shape.includes(UNKNOWN))
    || compare(a.shape, b.shape);
}

/** Sorts strings and drops duplicates. Tokens go by what they resolve to, since their own text holds a counter. */
export function sortedSet(stack: Stack, items: string[]): string[] {
  // Most lists are this short, and resolving a token is slow.
  if (items.length < 2) {
    return items;
  }
  const byText = new Map(items.map((item) => [Token.isUnresolved(item) ? JSON.stringify(stack.resolve(item)) : item, item]));
  return [...byText].sort(([a], [b]) => compare(a, b)).map(([, item]) => item);
}
