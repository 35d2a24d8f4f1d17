import { filterSettings } from './filters';
import { rateLimits } from './filters/rate-limit';
import { forwardAction } from './forward';
import { headerFields } from './headers';
import { hostCases, pathCases, preflightMatch, routeMatch } from './match';
import { Origin, redirectAction } from './redirect';
import type { Init } from './values';
import { encode } from '../ads/protobuf';
import { RouteSchema, VirtualHostSchema } from '../gen/envoy/config/route/v3/route_components_pb';
import { ANY_HOST } from '../model/hostnames';
import type { RouteEntry } from '../model/precedence';

/** What a route's bytes depend on, besides the route. */
export interface RouteContext extends Origin {
  /** Whether each rule has statistics of its own. */
  readonly measured: boolean;
}

const plain = new WeakMap<RouteEntry, Uint8Array>();
/** For entries whose bytes depend on where they are used. */
const placed = new WeakMap<RouteEntry, Map<string, Uint8Array>>();

/**
 * An entry as elements of VirtualHost.routes, encoded once.
 *
 * @param hostname what the request's host must match, beyond the virtual host's own domain.
 */
export function routeBytes(entry: RouteEntry, context: RouteContext, hostname: string = ANY_HOST): Uint8Array {
  const redirects = entry.rule.action.type === 'redirect';
  if (!redirects && !context.measured && hostname === ANY_HOST) {
    return plain.get(entry) ?? plain.set(entry, encodeEntry(entry, context, hostname)).get(entry)!;
  }
  const places = placed.get(entry) ?? placed.set(entry, new Map()).get(entry)!;
  const place = [hostname, context.measured, ...redirects ? [context.scheme, context.port] : []].join(' ');
  return places.get(place) ?? places.set(place, encodeEntry(entry, context, hostname)).get(place)!;
}

/** Envoy splits the name of a statistic at its dots. */
export function statName(name: string): string {
  return name.replaceAll('.', '_');
}

function encodeEntry(entry: RouteEntry, context: RouteContext, hostname: string): Uint8Array {
  const { route, rule, match } = entry;
  const name = `${route.key}/${rule.name}`;
  const shared = {
    name,
    statPrefix: context.measured ? statName(name) : undefined,
    typedPerFilterConfig: filterSettings({ level: 'rule', policies: rule.policies ?? [], cors: rule.cors, forgeable: rule.forgeable }),
    ...headerFields(rule),
  };
  const matches = rule.cors && (match.method || match.headers.length > 0) ? [match, preflightMatch(match)] : [match];
  const paths = pathCases(match.path, rule.action.type === 'fail' ? undefined : rule.action.path);
  const routes = hostCases(hostname).flatMap((host) => matches.flatMap((each) => paths.map(({ specifier, prefixRewrite }) => ({
    ...shared, match: routeMatch(specifier, each, host), action: action(entry, prefixRewrite, context),
  }))));
  return encode(VirtualHostSchema, { routes });
}

function action({ route, rule }: RouteEntry, prefixRewrite: string | undefined, origin: Origin): Init<typeof RouteSchema>['action'] {
  const grpc = route.kind === 'GRPCRoute';
  switch (rule.action.type) {
    case 'forward': return { case: 'route', value: { ...forwardAction(rule.action, prefixRewrite, grpc), rateLimits: rateLimits(rule.policies) } };
    case 'redirect': return { case: 'redirect', value: redirectAction(rule.action, prefixRewrite, origin) };
    case 'fail': return { case: 'directResponse', value: { status: rule.action.status ?? (grpc ? 503 : 500) } };
  }
}
