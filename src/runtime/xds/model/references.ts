import type { V1LabelSelector } from '@kubernetes/client-node';
import type { AllowedNamespaces, Lookup, Problem } from './types';
import { groupOf } from '../../kube/objects';
import type { Namespaced, Stored } from '../api/meta';

/** `Kind/namespace/name`, or `Kind/name` for an object of the cluster. */
export function keyOf({ kind, metadata: { namespace, name } }: Stored<string>): string {
  return namespace ? `${kind}/${namespace}/${name}` : `${kind}/${name}`;
}

/** The oldest first, then by `namespace/name`. */
export function byCreation(a: Stored<string>, b: Stored<string>): number {
  const [left, right] = [a, b].map((object) => `${object.metadata.creationTimestamp} ${keyOf(object)}`);
  return left < right ? -1 : Number(left > right);
}

/** Why `from` may not refer to a Service, Secret or ConfigMap, or undefined if it may. */
export function grantProblem(from: Namespaced<string>, to: { kind: string; namespace: string; name: string }, lookup: Lookup): Problem | undefined {
  const { namespace } = from.metadata;
  if (to.namespace === namespace) {
    return undefined;
  }
  for (const { spec } of lookup.grants(to.namespace)) {
    if (spec.from.some((source) => source.group === groupOf(from.apiVersion) && source.kind === from.kind && source.namespace === namespace)
      && spec.to.some((target) => !target.group && target.kind === to.kind && (target.name ?? to.name) === to.name)) {
      return undefined;
    }
  }
  return {
    reason: 'RefNotPermitted',
    message: `${to.kind} ${to.namespace}/${to.name} is in another namespace. `
      + `Create a ReferenceGrant in ${to.namespace} that lets each ${from.kind} of ${namespace} refer to it.`,
  };
}

/** Tells one state of a route or Secret from every other. A Secret has no generation. */
export function versionOf({ kind, metadata }: Stored<string>): string {
  return `${metadata.uid}/${kind === 'Secret' ? metadata.resourceVersion : metadata.generation}`;
}

export function admits({ own, from, selector }: AllowedNamespaces, namespace: string, lookup: Lookup): boolean {
  switch (from) {
    case 'All': return true;
    case 'Same': return namespace === own;
    case 'Selector': return selector !== undefined && selects(selector, lookup.namespaceLabels(namespace));
    default: return false;
  }
}

function selects(selector: V1LabelSelector, labels: Record<string, string> | undefined): boolean {
  return labels !== undefined
    && Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labels[key] === value)
    && (selector.matchExpressions ?? []).every(({ key, operator, values = [] }) => {
      switch (operator) {
        case 'In': return values.includes(labels[key]);
        case 'NotIn': return !values.includes(labels[key]);
        case 'Exists': return Object.hasOwn(labels, key);
        case 'DoesNotExist': return !Object.hasOwn(labels, key);
        default: return false;
      }
    });
}
