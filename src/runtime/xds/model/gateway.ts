import { resolveCertificate } from './certificates';
import { ANY_HOST, intersect } from './hostnames';
import { mapPorts } from './ports';
import type { Certificate, GatewayModel, Listener, Lookup, Problem } from './types';
import type { Gateway, GatewayListener } from '../api/gateway';
import { GATEWAY_GROUP } from '../api/meta';
import { ROUTE_KINDS, RouteKind } from '../api/route';

const PROTOCOLS = ['HTTP', 'HTTPS'];

export function resolveGateway(gateway: Gateway, lookup: Lookup): GatewayModel {
  const { uid, namespace, name, generation = 0 } = gateway.metadata;
  const listeners = gateway.spec.listeners.map((listener) => resolveListener(gateway, listener, lookup));
  const ports = mapPorts(listeners.filter((listener) => !listener.problem).map((listener) => listener.port));
  return { uid, namespace, name, generation, listeners, ports, problem: gatewayProblem(gateway, listeners), ignored: ignoredFields(gateway) };
}

/** Whether the listener can take requests. */
export function isServed(listener: Listener): boolean {
  return !listener.problem && (!listener.secure || listener.certificates.length > 0);
}

function gatewayProblem(gateway: Gateway, listeners: Listener[]): Problem | undefined {
  const address = gateway.spec.addresses?.find(({ type = 'IPAddress', value }) => value || !['IPAddress', 'Hostname'].includes(type));
  if (address) {
    return {
      reason: 'UnsupportedAddress',
      message: `The address '${address.value ?? address.type}' cannot be requested: the load balancer assigns it. Remove spec.addresses.`,
    };
  }
  if (listeners.every((listener) => listener.problem)) {
    return { reason: 'ListenersNotValid', message: 'No listener is valid. The status of each says why.' };
  }
  return undefined;
}

function ignoredFields({ spec }: Gateway): string[] {
  return [
    ...spec.tls?.backend?.clientCertificateRef ? ['spec.tls.backend'] : [],
    ...(spec.allowedListeners?.namespaces?.from ?? 'None') !== 'None' ? ['spec.allowedListeners'] : [],
    ...spec.listeners.filter(({ tls }) => Object.keys(tls?.options ?? {}).length > 0).map(({ name }) => `tls.options of listener ${name}`),
  ];
}

function resolveListener(gateway: Gateway, spec: GatewayListener, lookup: Lookup): Listener {
  const { name, port, protocol, hostname = ANY_HOST } = spec;
  const { from = 'Same', selector } = spec.allowedRoutes?.namespaces ?? {};
  const secure = protocol === 'HTTPS';
  const base = { name, port, secure, hostname, namespaces: { from, selector } };
  const { kinds, invalidKind } = routeKinds(spec);
  if (!PROTOCOLS.includes(protocol)) {
    const problem = { reason: 'UnsupportedProtocol', message: `The protocol ${protocol} is not supported. Use HTTP or HTTPS.` };
    return { ...base, kinds: [], certificates: [], problem, unresolved: invalidKind };
  }

  const neighbours = gateway.spec.listeners.filter((other) => other !== spec && other.port === port && PROTOCOLS.includes(other.protocol));
  const conflict = conflictOf(spec, neighbours);
  const results = secure ? resolveCertificates(gateway, spec, lookup) : [];
  const certificates = results.filter((result): result is Certificate => 'chain' in result);
  return {
    ...base,
    kinds,
    certificates: [...new Map(certificates.map((certificate) => [certificate.key, certificate])).values()],
    problem: conflict ? { ...conflict, reason: 'PortUnavailable' } : secure ? tlsProblem(gateway, spec) : undefined,
    conflict,
    unresolved: results.find((result): result is Problem => 'reason' in result) ?? invalidKind,
    overlaps: secure && !conflict ? neighbours.find((other) => intersect(hostname, other.hostname ?? ANY_HOST))?.name : undefined,
  };
}

function routeKinds(spec: GatewayListener): { kinds: readonly RouteKind[]; invalidKind?: Problem } {
  const asked = spec.allowedRoutes?.kinds ?? [];
  const valid = asked.filter(({ group = GATEWAY_GROUP, kind }) => group === GATEWAY_GROUP && ROUTE_KINDS.includes(kind as RouteKind));
  const invalid = asked.find((kind) => !valid.includes(kind));
  return {
    kinds: ROUTE_KINDS.filter((supported) => asked.length === 0 || valid.some(({ kind }) => kind === supported)),
    invalidKind: invalid && {
      reason: 'InvalidRouteKinds',
      message: `The kind ${invalid.kind}.${invalid.group ?? GATEWAY_GROUP} is not supported. Use ${ROUTE_KINDS.join(' or ')}.`,
    },
  };
}

/** The API lets no listener win a conflict. */
function conflictOf(spec: GatewayListener, neighbours: GatewayListener[]): Problem | undefined {
  const mixed = neighbours.find((other) => other.protocol !== spec.protocol);
  if (mixed) {
    return { reason: 'ProtocolConflict', message: `Listener ${mixed.name} uses port ${spec.port} for ${mixed.protocol}. Move one of them.` };
  }
  const twin = neighbours.find((other) => other.hostname === spec.hostname);
  return twin && { reason: 'HostnameConflict', message: `Listener ${twin.name} has the same port and hostname. Change or remove one of them.` };
}

function resolveCertificates(gateway: Gateway, spec: GatewayListener, lookup: Lookup): (Certificate | Problem)[] {
  return spec.tls?.certificateRefs?.length
    ? spec.tls.certificateRefs.map((ref) => resolveCertificate(gateway, ref, lookup))
    : [{ reason: 'InvalidCertificateRef', message: 'An HTTPS listener needs a Secret in tls.certificateRefs.' }];
}

/** A listener that should check clients' certificates stays shut, rather than admit everybody. */
function tlsProblem(gateway: Gateway, spec: GatewayListener): Problem | undefined {
  const frontend = gateway.spec.tls?.frontend;
  if ((frontend?.perPort?.find(({ port }) => port === spec.port)?.tls ?? frontend?.default)?.validation) {
    return { reason: 'UnsupportedValue', message: 'Client certificate validation is not supported. Remove it from spec.tls.frontend.' };
  }
  const mode = spec.tls?.mode ?? 'Terminate';
  return mode === 'Terminate' ? undefined : { reason: 'UnsupportedValue', message: `The TLS mode ${mode} is not supported. Use Terminate.` };
}
