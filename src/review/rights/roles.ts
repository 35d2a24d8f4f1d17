/** Works out the rules behind an access policy or a binding's `roleRef`. */
import { NODE_RULES } from './built-in';
import { POLICY_RULES } from '../../contract/policy-rules';
import { Rule } from '../../contract/rbac';
import { LabelSelector, Role, RoleBinding, objectName } from '../model/objects';

/** Equal sets are one object wherever that is cheap, so that what is worked out for one is kept. */
export interface RuleSet {
  /** Such as `ClusterRole edit`. */
  readonly name: string;
  readonly role?: Role;
  /** Each with the role that spells it out, which for an aggregated role is another. */
  readonly rules: { readonly rule: Rule; readonly role?: Role }[];
  /** Why its rules are unknown. */
  readonly unread?: string;
}

export const NODE_AUTHORIZER: RuleSet = { name: 'the Node authorizer', rules: NODE_RULES.map((rule) => ({ rule })) };

export class Roles {
  private readonly byName: Map<string, Role>;
  private readonly sets = new Map<string, RuleSet>();
  private labelled?: Role[];

  /** @param complete whether these are all the cluster's roles, so that any other gives nothing */
  constructor(roles: Role[], private readonly complete: boolean) {
    this.byName = new Map(roles.map((role) => [objectName(role), role]));
  }

  public get allRules(): Rule[] {
    return [...this.byName.values()].flatMap(({ rules }) => rules);
  }

  public ofPolicy(policy: string): RuleSet {
    const name = `the access policy ${policy}`;
    return this.keep(name, () => {
      const rules = POLICY_RULES.get(policy);
      return rules ? { name, rules: rules.map((rule) => ({ rule })) } : { name, rules: [], unread: 'AWS does not publish its rules' };
    });
  }

  public ofBinding({ roleRef, namespace }: RoleBinding): RuleSet {
    const name = objectName({ kind: roleRef.kind, name: roleRef.name, namespace: roleRef.kind === 'Role' ? namespace : undefined });
    return this.keep(name, () => {
      const role = this.byName.get(name);
      if (!role) {
        return { name, rules: [], unread: this.complete ? undefined : 'the app does not declare it' };
      }
      return { name, role, rules: this.sources(role).flatMap((source) => source.rules.map((rule) => ({ rule, role: source }))) };
    });
  }

  private keep(name: string, make: () => RuleSet): RuleSet {
    let set = this.sets.get(name);
    if (!set) {
      set = make();
      this.sets.set(name, set);
    }
    return set;
  }

  /** The roles whose own rules a role has. Aggregation may go round in a circle. */
  private sources(role: Role): Role[] {
    if (!role.selectors) {
      return [role];
    }
    this.labelled ??= [...this.byName.values()].filter(({ kind }) => kind === 'ClusterRole');
    const reached = new Set([role]);
    for (const { selectors } of reached) {
      for (const other of selectors ? this.labelled : []) {
        if (selectors!.some((selector) => selects(selector, other.labels))) {
          reached.add(other);
        }
      }
    }
    return [...reached].filter(({ selectors }) => !selectors);
  }
}

function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Record<string, string> = {}): boolean {
  const valueOf = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return Object.entries(matchLabels).every(([key, value]) => valueOf(key) === value) && matchExpressions.every(({ key, operator, values = [] }) => {
    const value = valueOf(key);
    const isListed = value !== undefined && values.includes(value);
    return { In: isListed, NotIn: !isListed, Exists: value !== undefined, DoesNotExist: value === undefined }[operator] ?? false;
  });
}
