import { corsPolicy } from './cors';
import { forwardAction } from './forward';
import { headerFields } from './headers';
import { hostCases, pathCases, preflightMatch, routeMatch } from './match';
import { redirectAction } from './redirect';
import type { Init } from './values';
import { encode } from '../ads/protobuf';
import { RouteSchema, VirtualHostSchema } from '../gen/envoy/config/route/v3/route_components_pb';
import { ANY_HOST } from '../model/hostnames';
import type { RouteEntry } from '../model/precedence';
import type { Listener } from '../model/types';

const plain = new WeakMap<RouteEntry, Uint8Array>();
/** For entries whose bytes depend on where they are used. */
const placed = new WeakMap<RouteEntry, Map<string, Uint8Array>>();

/**
 * An entry as elements of VirtualHost.routes, encoded once.
 *
 * @param hostname what the request's host must match, beyond the virtual host's own domain.
 */
export function routeBytes(entry: RouteEntry, listener: Listener, hostname = ANY_HOST): Uint8Array {
  const redirects = entry.rule.action.type === 'redirect';
  if (!redirects && hostname === ANY_HOST) {
    return plain.get(entry) ?? plain.set(entry, encodeEntry(entry, listener, hostname)).get(entry)!;
  }
  const places = placed.get(entry) ?? placed.set(entry, new Map()).get(entry)!;
  const place = redirects ? `${listener.secure} ${listener.port} ${hostname}` : hostname;
  return places.get(place) ?? places.set(place, encodeEntry(entry, listener, hostname)).get(place)!;
}

function encodeEntry(entry: RouteEntry, listener: Listener, hostname: string): Uint8Array {
  const { route, rule, match } = entry;
  const shared = { name: `${route.key}/${rule.name}`, ...headerFields(rule), typedPerFilterConfig: rule.cors && corsPolicy(rule.cors) };
  const matches = rule.cors && (match.method || match.headers.length > 0) ? [match, preflightMatch(match)] : [match];
  const paths = pathCases(match.path, rule.action.type === 'fail' ? undefined : rule.action.path);
  const routes = hostCases(hostname).flatMap((host) => matches.flatMap((each) => paths.map(({ specifier, prefixRewrite }) => ({
    ...shared, match: routeMatch(specifier, each, host), action: action(entry, prefixRewrite, listener),
  }))));
  return encode(VirtualHostSchema, { routes });
}

function action({ route, rule }: RouteEntry, prefixRewrite: string | undefined, listener: Listener): Init<typeof RouteSchema>['action'] {
  const grpc = route.kind === 'GRPCRoute';
  switch (rule.action.type) {
    case 'forward': return { case: 'route', value: forwardAction(rule.action, prefixRewrite, grpc) };
    case 'redirect': return { case: 'redirect', value: redirectAction(rule.action, prefixRewrite, listener) };
    case 'fail': return { case: 'directResponse', value: { status: grpc ? 503 : 500 } };
  }
}
