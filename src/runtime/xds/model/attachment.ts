import type { V1LabelSelector } from '@kubernetes/client-node';
import { ANY_HOST, intersect } from './hostnames';
import type { GatewayModel, Listener, Lookup, Problem, RouteModel } from './types';
import type { ParentReference, Route } from '../api/route';

/** The names of the listeners that take a route, each with the hostnames that it has in common with the route. */
export type Attachment = Map<string, string[]>;

export function attach(route: Route, model: RouteModel, ref: ParentReference, gateway: GatewayModel, lookup: Lookup): Attachment | Problem {
  const named = gateway.listeners.filter(({ name, port }) => (ref.sectionName ?? name) === name && (ref.port ?? port) === port);
  if (named.length === 0) {
    const wanted = [ref.sectionName && `named ${ref.sectionName}`, ref.port && `on port ${ref.port}`].filter(Boolean).join(' ');
    const listeners = gateway.listeners.map(({ name, port }) => `${name} (${port})`).join(', ');
    return { reason: 'NoMatchingParent', message: `The Gateway has no listener ${wanted}. It has: ${listeners}.` };
  }
  const { namespace } = route.metadata;
  const allowed = named.filter((listener) => listener.kinds.includes(route.kind) && admits(listener, gateway, namespace, lookup));
  if (allowed.length === 0) {
    return { reason: 'NotAllowedByListeners', message: `No listener allows ${route.kind}s from namespace ${namespace} in its allowedRoutes.` };
  }
  const hostnames = route.spec.hostnames?.length ? route.spec.hostnames : [ANY_HOST];
  const attachment: Attachment = new Map();
  for (const listener of allowed) {
    const common = new Set(hostnames.flatMap((hostname) => intersect(hostname, listener.hostname) ?? []));
    if (common.size > 0) {
      attachment.set(listener.name, [...common]);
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
  return rejection === undefined ? attachment : { reason: 'UnsupportedValue', message: `The proxy rejected this route: ${rejection}` };
}

/** Several problems as one condition, under the reason of the first. */
export function summarize(problems: readonly Problem[]): Problem {
  return { reason: problems[0].reason, message: [...new Set(problems.map(({ message }) => message))].join(' ') };
}

function admits({ namespaces: { from, selector } }: Listener, gateway: GatewayModel, namespace: string, lookup: Lookup): boolean {
  switch (from) {
    case 'All': return true;
    case 'Same': return namespace === gateway.namespace;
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
