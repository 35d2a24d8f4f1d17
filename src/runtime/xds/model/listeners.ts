import { resolveAuthorities, resolveCertificate } from './certificates';
import { ANY_HOST, intersect } from './hostnames';
import { policiesOn } from './policies';
import { keyOf } from './references';
import type { Certificate, Listener, ListenerBase, Lookup, Problem, TlsTermination } from './types';
import { GATEWAY_GROUP, RouteKind, routeKindsOf } from '../../../contract/gateway-api';
import type { Gateway, GatewayListener, ListenerSet } from '../api/gateway';

/** Whether the listener can take requests. */
export function isServed(listener: Listener): boolean {
  return !listener.problem && terminationOf(listener)?.certificates.length !== 0;
}

export function terminationOf(listener: Listener): TlsTermination | undefined {
  return 'tls' in listener ? listener.tls : undefined;
}

export function speaksHttp({ protocol }: Listener): boolean {
  return protocol === 'HTTP' || protocol === 'HTTPS';
}

/** Listeners with the same one share a socket. */
export function socketOf({ protocol, port }: { protocol: string; port: number }): string {
  return `${protocol === 'UDP' ? 'UDP' : 'TCP'}/${port}`;
}

/** A listener of the Gateway itself or of one of its ListenerSets, without regard to the others. */
export function resolveListener(gateway: Gateway, owner: Gateway | ListenerSet, spec: GatewayListener, lookup: Lookup): Listener {
  const { name, port, protocol, hostname = ANY_HOST } = spec;
  const { from = 'Same', selector } = spec.allowedRoutes?.namespaces ?? {};
  const { namespace } = owner.metadata;
  const base: ListenerBase = {
    id: owner === gateway ? name : `${namespace}/${owner.metadata.name}/${name}`,
    name,
    owner: keyOf(owner),
    port,
    hostname,
    namespaces: { own: namespace, from, selector },
    policies: policiesOn(owner === gateway ? [owner] : [gateway, owner], name, lookup),
    ...routeKinds(spec),
  };
  switch (protocol) {
    case 'HTTP':
    case 'TCP':
    case 'UDP':
      return { ...base, protocol };
    case 'HTTPS':
    case 'TLS':
      if (protocol === 'TLS' && spec.tls?.mode === 'Passthrough') {
        return { ...base, protocol };
      }
      return { ...base, protocol, ...termination(gateway, owner, spec, base.unresolved, lookup) };
    default: {
      const message = `The protocol ${protocol} is not supported. Use HTTP, HTTPS, TLS, TCP or UDP.`;
      return { ...base, protocol: 'Unsupported', problem: { reason: 'UnsupportedProtocol', message } };
    }
  }
}

function routeKinds({ protocol, allowedRoutes }: GatewayListener): { kinds: readonly RouteKind[]; unresolved?: Problem } {
  const [supported, asked] = [routeKindsOf(protocol), allowedRoutes?.kinds ?? []];
  const valid = asked.filter(({ group = GATEWAY_GROUP, kind }) => group === GATEWAY_GROUP && supported.includes(kind as RouteKind));
  const invalid = asked.find((kind) => !valid.includes(kind));
  return {
    kinds: supported.filter((each) => asked.length === 0 || valid.some(({ kind }) => kind === each)),
    unresolved: invalid && {
      reason: 'InvalidRouteKinds',
      message: `The kind ${invalid.kind}.${invalid.group ?? GATEWAY_GROUP} is not supported here. Use ${supported.join(' or ') || 'another protocol'}.`,
    },
  };
}

function termination(
  gateway: Gateway, owner: Gateway | ListenerSet, spec: GatewayListener, invalidKind: Problem | undefined, lookup: Lookup,
): { tls: TlsTermination; problem?: Problem; unresolved?: Problem } {
  const { certificateRefs = [], mode = 'Terminate' } = spec.tls ?? {};
  const results = certificateRefs.map((ref) => resolveCertificate(owner, ref, gateway.metadata.uid, lookup));
  if (results.length === 0) {
    results.push({ reason: 'InvalidCertificateRef', message: 'A listener that ends TLS needs a Secret in tls.certificateRefs.' });
  }
  const resolved = results.filter((result): result is Certificate => 'chain' in result);
  const certificates = [...new Map(resolved.map((certificate) => [certificate.key, certificate])).values()];

  const frontend = gateway.spec.tls?.frontend;
  const validation = (frontend?.perPort?.find(({ port }) => port === spec.port)?.tls ?? frontend?.default)?.validation;
  const authorities = validation && resolveAuthorities(gateway, validation.caCertificateRefs ?? [], 'InvalidCACertificateKind', lookup);
  const clientValidation = authorities && { authorities: authorities.pem, required: validation.mode !== 'AllowInsecureFallback' };
  const result = {
    tls: { certificates, clientValidation },
    unresolved: results.find((each): each is Problem => 'reason' in each) ?? authorities?.unresolved ?? invalidKind,
  };
  if (mode !== 'Terminate') {
    return { ...result, problem: { reason: 'UnsupportedValue', message: `The TLS mode ${mode} is not supported here. Use Terminate.` } };
  }
  // A listener that should check clients' certificates stays shut, rather than admit everybody.
  if (authorities?.pem === '') {
    return { ...result, problem: { reason: 'NoValidCACertificate', message: 'No CA certificate for clients can be used.' } };
  }
  return result;
}

/**
 * Marks the conflicts among listeners that are in order of precedence. The API lets none of the Gateway's own win a conflict with
 * another of them, and lets a ListenerSet's lose to any that comes earlier.
 */
export function withConflicts(listeners: readonly Listener[], gatewayKey: string): Listener[] {
  const own = listeners.filter(({ owner, protocol }) => owner === gatewayKey && protocol !== 'Unsupported');
  const winners = new Map<string, Listener[]>();
  return listeners.map((listener) => {
    if (listener.protocol === 'Unsupported') {
      return listener;
    }
    const socket = socketOf(listener);
    const earlier = winners.get(socket) ?? [];
    const isOwn = listener.owner === gatewayKey;
    const rivals = isOwn ? own.filter((other) => other !== listener && socketOf(other) === socket) : earlier;
    const conflict = conflictOf(listener, rivals);
    if (isOwn || !conflict) {
      winners.set(socket, [...earlier, listener]);
    }
    if (conflict) {
      return { ...listener, conflict, problem: isOwn ? { ...conflict, reason: 'PortUnavailable' } : conflict };
    }
    const overlap = listener.protocol === 'HTTPS' ? rivals.find((other) => intersect(listener.hostname, other.hostname)) : undefined;
    return overlap ? { ...listener, overlaps: overlap.id } : listener;
  });
}

function conflictOf({ protocol, port, hostname }: Listener, rivals: readonly Listener[]): Problem | undefined {
  // The server name tells these two apart.
  const family = (each: string): string => each === 'HTTPS' ? 'TLS' : each;
  const mixed = rivals.find((other) => family(other.protocol) !== family(protocol));
  if (mixed) {
    return { reason: 'ProtocolConflict', message: `Listener ${mixed.id} uses port ${port} for ${mixed.protocol}. Move one of them.` };
  }
  const twin = rivals.find((other) => other.hostname === hostname);
  return twin && { reason: 'HostnameConflict', message: `Listener ${twin.id} has the same port and hostname. Change or remove one of them.` };
}
