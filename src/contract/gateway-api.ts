/** The kinds of the Gateway API that the gateway serves. */

export const GATEWAY_GROUP = 'gateway.networking.k8s.io';
export const GATEWAY_API = `${GATEWAY_GROUP}/v1`;

export type Protocol = 'HTTP' | 'HTTPS' | 'TLS' | 'TCP' | 'UDP';

interface RouteKindTraits {
  readonly plural: string;
  /** The listeners that take it. */
  readonly protocols: readonly Protocol[];
  /** The control plane serves without its CRD, and takes it up when it appears. */
  readonly optional: boolean;
}

export const ROUTE_KINDS = {
  HTTPRoute: { plural: 'httproutes', protocols: ['HTTP', 'HTTPS'], optional: false },
  GRPCRoute: { plural: 'grpcroutes', protocols: ['HTTP', 'HTTPS'], optional: false },
  TLSRoute: { plural: 'tlsroutes', protocols: ['TLS'], optional: true },
  TCPRoute: { plural: 'tcproutes', protocols: ['TCP'], optional: true },
  UDPRoute: { plural: 'udproutes', protocols: ['UDP'], optional: true },
} as const satisfies Record<string, RouteKindTraits>;

export type RouteKind = keyof typeof ROUTE_KINDS;

export const ROUTE_KIND_NAMES = Object.keys(ROUTE_KINDS) as RouteKind[];

export function isRouteKind(kind: string): kind is RouteKind {
  return Object.hasOwn(ROUTE_KINDS, kind);
}

/** None for a protocol that is not supported. */
export function routeKindsOf(protocol: string): RouteKind[] {
  return ROUTE_KIND_NAMES.filter((kind) => (ROUTE_KINDS[kind].protocols as readonly string[]).includes(protocol));
}
