import type { Lookup, Problem } from './types';
import { GATEWAY_GROUP, Namespaced, Stored } from '../api/meta';

/** Why `from` may not refer to a Service or Secret, or undefined if it may. */
export function grantProblem(from: Namespaced<string>, to: { kind: string; namespace: string; name: string }, lookup: Lookup): Problem | undefined {
  const { namespace } = from.metadata;
  if (to.namespace === namespace) {
    return undefined;
  }
  for (const { spec } of lookup.grants(to.namespace)) {
    if (spec.from.some((source) => source.group === GATEWAY_GROUP && source.kind === from.kind && source.namespace === namespace)
      && spec.to.some((target) => !target.group && target.kind === to.kind && (target.name ?? to.name) === to.name)) {
      return undefined;
    }
  }
  return {
    reason: 'RefNotPermitted',
    message: `${to.kind} ${to.namespace}/${to.name} is in another namespace. `
      + `Create a ReferenceGrant in ${to.namespace} that lets the ${from.kind}s of ${namespace} refer to it.`,
  };
}

/** Tells one state of a route or Secret from every other. A Secret has no generation. */
export function versionOf({ kind, metadata }: Stored<string>): string {
  return `${metadata.uid}/${kind === 'Secret' ? metadata.resourceVersion : metadata.generation}`;
}
