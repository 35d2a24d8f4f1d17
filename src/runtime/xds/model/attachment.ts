import { namesIn } from './headers';
import { ANY_HOST, intersect } from './hostnames';
import { trustedHeaders, unenforceable } from './policies';
import { admits } from './references';
import type { GatewayModel, Listener, Lookup, Policy, Problem, RouteModel } from './types';
import type { ParentReference, Route } from '../api/route';

export interface Attachment {
  /** The ids of the listeners that match the route, each with the hostnames that it has in common with the route. */
  readonly hostnames: ReadonlyMap<string, string[]>;
  /** Why they do not accept it all the same. */
  readonly refusal?: Problem;
}

/** @param parent the key of the Gateway or the ListenerSet that `ref` names. */
export function attach(
  route: Route, model: RouteModel, ref: ParentReference, parent: string, gateway: GatewayModel, lookup: Lookup,
): Attachment | Problem {
  const owned = gateway.listeners.filter(({ owner }) => owner === parent);
  const named = owned.filter(({ name, port }) => (ref.sectionName ?? name) === name && (ref.port ?? port) === port);
  if (named.length === 0) {
    const wanted = [ref.sectionName && `named ${ref.sectionName}`, ref.port && `on port ${ref.port}`].filter(Boolean).join(' ');
    const listeners = owned.map(({ name, port }) => `${name} (${port})`).join(', ');
    return { reason: 'NoMatchingParent', message: `The ${ref.kind ?? 'Gateway'} has no listener ${wanted}. It has: ${listeners || 'none that is allowed'}.` };
  }
  const { namespace } = route.metadata;
  const allowed = named.filter((listener) => listener.kinds.includes(route.kind) && admits(listener.namespaces, namespace, lookup));
  if (allowed.length === 0) {
    return { reason: 'NotAllowedByListeners', message: `No listener allows ${route.kind}s from namespace ${namespace} in its allowedRoutes.` };
  }
  const hostnames = route.spec.hostnames?.length ? route.spec.hostnames : [ANY_HOST];
  const attachment = new Map<string, string[]>();
  for (const listener of allowed) {
    const common = new Set(hostnames.flatMap((hostname) => intersect(hostname, listener.hostname) ?? []));
    if (common.size > 0) {
      attachment.set(listener.id, [...common]);
    }
  }
  if (attachment.size === 0) {
    const served = [...new Set(allowed.map(({ hostname }) => hostname))].join(', ');
    return { reason: 'NoMatchingListenerHostname', message: `None of the route's hostnames matches a listener's: ${served}.` };
  }
  if (model.rules.length === 0 && model.dropped.length > 0) {
    return summarize(model.dropped);
  }
  const rejection = lookup.rejection(gateway.uid, model);
  const refusal = forgery(model, allowed.filter(({ id }) => attachment.has(id)))
    ?? unenforceable(model.rules.flatMap(({ policies = [] }) => policies), 'HTTP', gateway.loadBalancer)
    ?? (rejection === undefined ? undefined : { reason: 'UnsupportedValue', message: `The proxy rejected this route: ${rejection}` });
  return { hostnames: attachment, refusal };
}

/** Several problems as one condition, under the reason of the first. */
export function summarize(problems: readonly Problem[]): Problem {
  return { reason: problems[0].reason, message: [...new Set(problems.map(({ message }) => message))].join(' ') };
}

/**
 * A route must not write a header that a backend takes as the word of one of the listener's guards. Nor may it match on one that any
 * of its guards sets, since a rule is chosen before they run, and so by what the client sent.
 */
function forgery({ rules }: RouteModel, listeners: readonly Listener[]): Problem | undefined {
  const guards = listeners.flatMap(({ policies }) => policies);
  const nameOf = ({ key }: Policy): string => key.replace('/', ' ');
  const refusal = (message: string): Problem => ({ reason: 'NotAllowedByListeners', message });
  for (const rule of rules.filter(({ policies }) => policies ?? guards.length > 0)) {
    const own = rule.policies ?? [];
    for (const policy of own) {
      const shared = writerOf(trustedHeaders([policy]), guards);
      if (shared) {
        return refusal(`${nameOf(policy)} sets the header ${shared.header}, as the listener's ${nameOf(shared.policy)} does. Use another name.`);
      }
    }
    const editors = [rule, ...rule.action.type === 'forward' ? rule.action.targets : []];
    const written = editors.flatMap(({ requestHeaders }) => namesIn(requestHeaders));
    const matched = rule.matches.flatMap(({ headers }) => headers.map(({ name }) => name));
    const found = writerOf(written, guards) ?? writerOf(matched, [...guards, ...own]);
    if (found) {
      return refusal(`The route changes or matches the header ${found.header}, which ${nameOf(found.policy)} sets. Remove that.`);
    }
  }
  return undefined;
}

/** The first of the policies that sets one of these headers, in any spelling. */
function writerOf(headers: readonly string[], policies: readonly Policy[]): { policy: Policy; header: string } | undefined {
  const names = headers.map((name) => name.replaceAll('_', '-'));
  return policies.flatMap((policy) => trustedHeaders([policy]).map((header) => ({ policy, header }))).find(({ header }) => names.includes(header));
}
