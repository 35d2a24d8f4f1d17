/** A custom policy is a generated group on the principal's entry or row, and RBAC objects that give that group its rights. */
import { createHash } from 'node:crypto';
import { Stack, Token } from 'aws-cdk-lib';
import { Construct, IConstruct } from 'constructs';
import { ClusterHandle } from '../../cluster/handle';
import { isDeployedAfter, waitsFor } from '../../cluster/node-order';
import { policyName } from '../../contract/entries';
import { POLICY_RULES } from '../../contract/policy-rules';
import { POLICY_GROUP_PREFIX, RBAC_GROUP, Rule } from '../../contract/rbac';
import { KNOWN_TYPES, typeOf } from '../../contract/resource-types';
import { ManifestSet } from '../../manifests/manifest-set';
import { checkNamespace } from '../../manifests/workload';
import { atSynth } from '../../private/at-synth';
import { fail, warn } from '../../private/diagnostics';
import { logicalIdFor, topStack } from '../../private/logical-ids';
import { masked } from '../../private/tokens';
import { AccessRule, CustomAccessPolicyOptions } from '../custom-policy';
import { AccessPolicy } from '../policy';

export interface CustomPolicy {
  /** It follows from all the rest, so that a changed policy is a new group, whose rights exist before anyone is moved to it. */
  readonly group: string;
  /** Absent for a role that exists. */
  readonly rules?: Rule[];
  readonly roleRef: { readonly kind: string; readonly name: string };
  readonly namespaces?: string[];
}

const FALLING_BACK = /^AmazonEKS(View|Edit|Admin)Policy$/;

export function parseCustomPolicy(source: IConstruct, options: CustomAccessPolicyOptions): CustomPolicy {
  const { rules, clusterRole, role, namespaces } = options;
  if ([rules, clusterRole, role].filter((each) => each !== undefined).length !== 1) {
    fail(source, 'a custom policy needs exactly one of rules, clusterRole and role. Use several policies for more.');
  }
  checkNamespaces(source, namespaces);
  const name = clusterRole ?? role;
  if (name !== undefined) {
    if (typeof name !== 'string' || !/^[^/%]+$/.test(name)) {
      fail(source, `${JSON.stringify(name)} is not the name of a role. Give one such as 'view'.`);
    }
    if (role !== undefined && !namespaces) {
      fail(source, `the Role '${role}' is in a namespace, and the custom policy names none. Give namespaces, or use clusterRole.`);
    }
    return policyOf(source, name, namespaces, { roleRef: { kind: role === undefined ? 'ClusterRole' : 'Role', name } });
  }
  if (!Array.isArray(rules) || rules.length === 0) {
    fail(source, "a custom policy has no rules. Give one, such as { apiGroups: [''], resources: ['pods'], verbs: ['get'] }.");
  }
  return policyOf(source, 'custom', namespaces, { rules: rules.map((rule, index) => parseRule(source, rule, index, namespaces !== undefined)) });
}

/** What says the same as one of EKS's policies in aws-auth, if anything does. */
export function fallbackFor(source: IConstruct, { _name, _namespaces: namespaces }: AccessPolicy): CustomPolicy | undefined {
  const name = policyName(_name) ?? _name;
  const level = FALLING_BACK.exec(name)?.[1];
  const areNamed = Array.isArray(namespaces) && namespaces.length > 0 && !Token.isUnresolved(namespaces) && !namespaces.some((each) => each.includes('*'));
  return level && areNamed ? policyOf(source, level.toLowerCase(), namespaces, { rules: POLICY_RULES.get(name) }) : undefined;
}

/** The RBAC objects of one stack's custom policies on one cluster. Principals with the same policy share them. */
export class CustomPolicies extends Construct {
  public static of(source: IConstruct, handle: ClusterHandle): CustomPolicies {
    const stack = Stack.of(source);
    const id = logicalIdFor('CustomPolicies', stack, handle.state.name);
    return stack.node.tryFindChild(id) as CustomPolicies | undefined ?? new CustomPolicies(stack, id, handle);
  }

  private readonly policies = new Map<string, CustomPolicy>();
  /** The first grant that needs each namespace. */
  private readonly users = new Map<string, IConstruct>();

  private constructor(stack: Stack, id: string, private readonly handle: ClusterHandle) {
    super(stack, id);
    const set = new ManifestSet(this, 'Default', { cluster: handle.cluster, afterNodegroups: false });
    set.addLazily(() => [...this.policies.keys()].sort().flatMap((group) => manifestsOf(this.policies.get(group)!)));
    atSynth(this, () => this.followNamespaces());
  }

  public add(source: IConstruct, policy: CustomPolicy): void {
    this.policies.set(policy.group, policy);
    for (const namespace of (policy.namespaces ?? []).filter((each) => !this.users.has(each))) {
      this.users.set(namespace, source);
    }
  }

  /** Otherwise a binding would create its namespace first, and whatever declares that would find it taken. */
  private followNamespaces(): void {
    const { state, cluster } = this.handle;
    const declarers = new Set<IConstruct>();
    for (const [namespace, source] of this.users) {
      const declarer = state.namespaces.get(namespace);
      if (declarer && isDeployedAfter(declarer, this, state.resource ?? cluster)) {
        warn(source, 'namespaceComesLater', `Its custom policy creates the namespace '${namespace}' before ${declarer.node.path} does, which then `
          + 'fails unless it adopts. Declare the grant in that stack, with new AccessEntryGrant().');
      } else if (declarer) {
        declarers.add(declarer);
      }
    }
    this.node.addDependency(...[...declarers].filter((declarer) => !waitsFor([declarer], this)));
  }
}

function policyOf(source: IConstruct, label: string, places: string[] | undefined, content: Partial<CustomPolicy>): CustomPolicy {
  const stack = Stack.of(source);
  const top = topStack(stack);
  const namespaces = places && [...new Set(places)].sort();
  // Two stacks cannot share objects, so each has groups of its own.
  const home = [masked(top.stackName), ...stack.node.scopes.slice(top.node.scopes.length).map(({ node }) => node.id)];
  const resolved = stack.resolve({ ...content, namespaces });
  const text = JSON.stringify([home, resolved.rules, resolved.roleRef, resolved.namespaces?.map((each: unknown) => JSON.stringify(each)).sort()]);
  const word = /^[\w.-]{1,40}$/.test(label) ? label : 'role';
  const group = `${POLICY_GROUP_PREFIX}${word}-${createHash('sha256').update(text).digest('hex').slice(0, 16)}`;
  return { group, namespaces, roleRef: { kind: 'ClusterRole', name: group }, ...content };
}

function manifestsOf({ group: name, rules, roleRef, namespaces }: CustomPolicy): object[] {
  const apiVersion = `${RBAC_GROUP}/v1`;
  const binding = { apiVersion, roleRef: { apiGroup: RBAC_GROUP, ...roleRef }, subjects: [{ apiGroup: RBAC_GROUP, kind: 'Group', name }] };
  return [
    ...rules ? [{ apiVersion, kind: 'ClusterRole', metadata: { name }, rules }] : [],
    ...namespaces?.map((namespace) => ({ ...binding, kind: 'RoleBinding', metadata: { namespace, name } }))
      ?? [{ ...binding, kind: 'ClusterRoleBinding', metadata: { name } }],
  ];
}

function checkNamespaces(source: IConstruct, namespaces: string[] | undefined): void {
  if (namespaces === undefined) {
    return;
  }
  if (!isList(namespaces) || Token.isUnresolved(namespaces)) {
    fail(source, "a custom policy's namespaces must be a list of at least one name. Leave it out for the whole cluster.");
  }
  for (const namespace of namespaces) {
    if (namespace.includes('*')) {
      fail(source, `a custom policy cannot have the namespace '${namespace}', because a RoleBinding is in one namespace and RBAC has no wildcard. `
        + "Name each namespace, or use one of EKS's own policies, such as AccessPolicy.edit().");
    }
    checkNamespace(source, 'a namespace of a custom policy', namespace);
  }
}

function parseRule(source: IConstruct, rule: AccessRule, index: number, inNamespaces: boolean): Rule {
  const refuse = (problem: string): never => fail(source, `rules[${index}] of a custom policy ${problem}.`);
  const { verbs, apiGroups, resources, resourceNames, nonResourceUrls, ...unknown } = rule ?? {};
  if (Object.keys(unknown).length > 0) {
    refuse(`has the field '${Object.keys(unknown)[0]}'. Its fields are verbs, apiGroups, resources, resourceNames and nonResourceUrls`);
  }
  // An empty list of names would mean every object.
  const needed = nonResourceUrls ? { verbs, nonResourceUrls } : { verbs, apiGroups, resources, ...resourceNames && { resourceNames } };
  for (const [field, value] of Object.entries(needed).filter(([, list]) => !isList(list))) {
    refuse(`has ${JSON.stringify(value) ?? 'nothing'} as ${field}. Give a list of at least one string${field === 'apiGroups' ? ", with '' for the core group" : ''}`);
  }
  if (nonResourceUrls && (inNamespaces || apiGroups || resources || resourceNames)) {
    refuse('has nonResourceUrls, which go with neither namespaces nor resources. Put them in a policy of their own');
  }
  const idle = (resources ?? []).map((resource) => whyIdle(resource, apiGroups!, inNamespaces)).find(Boolean);
  if (idle) {
    warn(source, 'ruleAllowsNothing', `rules[${index}] of a custom policy ${idle}.`);
  }
  return { apiGroups, resources, resourceNames, nonResourceURLs: nonResourceUrls, verbs };
}

/** The API server takes any rule, even one that can match no request. */
function whyIdle(resource: string, groups: string[], inNamespaces: boolean): string | undefined {
  const [name] = resource.split('/');
  const types = groups.flatMap((group) => typeOf(group, name) ?? []);
  if (types.length > 0) {
    const isClusterWide = inNamespaces && types.every(({ namespaced }) => !namespaced) && !['namespaces', 'clusterroles'].includes(name);
    return isClusterWide ? `names ${name}, which are in no namespace. Put that in a policy for the whole cluster` : undefined;
  }
  const meant = KNOWN_TYPES.find((type) => [type.resource, type.kind.toLowerCase(), ...type.shortNames].includes(name.toLowerCase()));
  const areBuiltIn = groups.every((group) => group === 'core' || group === 'v1' || KNOWN_TYPES.some((type) => type.group === group.split('/')[0]));
  return meant && areBuiltIn ? `names '${name}' in ${JSON.stringify(groups)}. Write it as '${meant.resource}' in ['${meant.group}']` : undefined;
}

function isList(value: unknown): boolean {
  return Array.isArray(value) && value.length > 0 && value.every((item) => typeof item === 'string');
}
