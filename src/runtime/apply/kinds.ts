/** What the engine knows about particular kinds: which hold or define others, and in what order they come and go. */
import { InventoryItem, ManagedType } from '../../contract/apply';
import { COMPONENT_GROUP } from '../../contract/component';
import { KubeObject, ObjectRef, ObjectType, groupOf } from '../kube';

const NAMESPACE = 'Namespace';
const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';
const API_SERVICE = 'APIService.apiregistration.k8s.io';
const CLASSES = ['IngressClass.networking.k8s.io', 'RuntimeClass.node.k8s.io', 'PriorityClass.scheduling.k8s.io', 'StorageClass.storage.k8s.io'];
const ROLES = ['Role.rbac.authorization.k8s.io', 'ClusterRole.rbac.authorization.k8s.io'];
const BINDINGS = ['RoleBinding.rbac.authorization.k8s.io', 'ClusterRoleBinding.rbac.authorization.k8s.io'];
const WEBHOOKS = ['MutatingWebhookConfiguration.admissionregistration.k8s.io', 'ValidatingWebhookConfiguration.admissionregistration.k8s.io'];
const OTHERS = '*';

/** Webhooks come last and go first: while their server is down, they may refuse that server's own objects. */
const APPLY_RANKS = [
  [NAMESPACE],
  [CRD, ...CLASSES, ...ROLES, 'ServiceAccount', 'ResourceQuota', 'LimitRange'],
  ['ConfigMap', 'Secret', ...BINDINGS, 'NetworkPolicy.networking.k8s.io'],
  [OTHERS],
  WEBHOOKS,
];

/** Rights go late, because whoever is deleting may owe them to these very objects. */
const DELETE_RANKS = [
  [CRD, API_SERVICE, ...WEBHOOKS],
  [OTHERS],
  ['Service', 'ConfigMap', 'Secret', 'ServiceAccount'],
  BINDINGS,
  ROLES,
  [NAMESPACE],
  CLASSES,
];

/** `Deployment.apps`, or `Secret`. */
export function groupKind(type: ObjectType): string {
  const group = groupOf(type.apiVersion);
  return group ? `${type.kind}.${group}` : type.kind;
}

/** Equal for two references to one object, whatever their versions. */
export function identityOf(ref: ObjectRef): string {
  return `${groupKind(ref)}/${ref.namespace ?? ''}/${ref.name}`;
}

export const isNamespace = (type: ObjectType): boolean => groupKind(type) === NAMESPACE;
export const isCrd = (type: ObjectType): boolean => groupKind(type) === CRD;
export const isApiService = (type: ObjectType): boolean => groupKind(type) === API_SERVICE;

export const applyRank = (type: ObjectType): number => rankIn(APPLY_RANKS, type);
export const deleteRank = (type: ObjectType): number => rankIn(DELETE_RANKS, type);

/** Whether deleting it in the foreground is worth a wait for the garbage collector. A Component's finalizer does that job for it. */
export function mayOwnOthers(type: ObjectType): boolean {
  return DELETE_RANKS[deleteRank(type)].includes(OTHERS) && groupOf(type.apiVersion) !== COMPONENT_GROUP;
}

export function typeDefinedBy(object: KubeObject): ManagedType | undefined {
  const group = object.spec?.group;
  const kind = isCrd(object) ? object.spec?.names?.kind : isApiService(object) && '*';
  return typeof group === 'string' && typeof kind === 'string' ? { group, kind } : undefined;
}

export function matchesGroup(pattern: string, group: string): boolean {
  return pattern === '*' || pattern === group || (pattern.startsWith('*.') && group.endsWith(pattern.slice(1)));
}

export function isOfType(object: ObjectType, type: ManagedType): boolean {
  return (type.kind === '*' || type.kind === object.kind) && matchesGroup(type.group, groupOf(object.apiVersion));
}

/** Whether `inner` cannot exist without `outer`, which is its Namespace, its CRD or its APIService. */
export function holds(outer: ObjectRef & Pick<InventoryItem, 'defines'>, inner: ObjectRef): boolean {
  return outer.defines ? isOfType(inner, outer.defines) : outer.name === inner.namespace && isNamespace(outer);
}

/** Groups by a list of numbers, in ascending order. */
export function inOrder<T>(things: readonly T[], position: (thing: T) => number[]): T[][] {
  const groups = new Map<string, { readonly at: number[]; readonly members: T[] }>();
  for (const thing of things) {
    const at = position(thing);
    const group = groups.get(at.join()) ?? { at, members: [] };
    group.members.push(thing);
    groups.set(at.join(), group);
  }
  return [...groups.values()].sort((a, b) => a.at.map((value, index) => value - b.at[index]).find(Boolean) ?? 0).map(({ members }) => members);
}

function rankIn(ranks: string[][], type: ObjectType): number {
  const name = groupKind(type);
  const rank = ranks.findIndex((kinds) => kinds.includes(name));
  return rank >= 0 ? rank : ranks.findIndex((kinds) => kinds.includes(OTHERS));
}
