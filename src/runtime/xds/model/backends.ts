import type { V1EndpointConditions, V1ServicePort } from '@kubernetes/client-node';
import { isIP } from 'node:net';
import { grantProblem } from './references';
import type { Backend, Endpoint, Lookup, Problem } from './types';
import type { EndpointSlice, Service } from '../api/core';
import type { BackendReference, Route } from '../api/route';

const HTTP2_PROTOCOLS = ['kubernetes.io/h2c', 'h2c', 'http2', 'grpc'];
const TLS_PROTOCOLS = ['kubernetes.io/wss', 'wss', 'https', 'tls', 'grpcs'];

export function resolveBackend(route: Route, ref: BackendReference, lookup: Lookup): Backend | Problem {
  const { group = '', kind = 'Service', namespace = route.metadata.namespace, name } = ref;
  const problem = (reason: string, why: string): Problem => ({ reason, message: `${kind} ${namespace}/${name} ${why}` });
  if (group !== '' || kind !== 'Service') {
    return problem('InvalidKind', `of group '${group}' cannot be a backend. Refer to a Service of the core group.`);
  }
  const denied = grantProblem(route, { kind, namespace, name }, lookup);
  if (denied) {
    return denied;
  }
  const service = lookup.service(namespace, name);
  if (!service) {
    return problem('BackendNotFound', 'does not exist.');
  }
  if (service.spec.type === 'ExternalName') {
    return problem('InvalidKind', 'is of type ExternalName, which is not supported. Use a Service with EndpointSlices.');
  }
  const port = tcpPort(service, ref.port);
  if (!port) {
    const ports = (service.spec.ports ?? []).map((other) => `${other.port}/${other.protocol ?? 'TCP'}`);
    return problem('BackendNotFound', `has no TCP port ${ref.port}. It has: ${ports.join(', ') || 'none'}.`);
  }
  const appProtocol = port.appProtocol?.toLowerCase() ?? '';
  if (TLS_PROTOCOLS.includes(appProtocol)) {
    return problem('UnsupportedProtocol', `has appProtocol ${port.appProtocol} on port ${port.port}, but TLS to backends is not supported.`);
  }
  // Plain text must not go where a policy asks for TLS.
  const policy = [...lookup.backendTlsPolicies(namespace)].filter(({ spec }) => spec.targetRefs?.some((target) =>
    !target.group && target.kind === 'Service' && target.name === name && (target.sectionName ?? port.name) === port.name,
  )).map(({ metadata }) => metadata.name).sort()[0];
  if (policy) {
    return problem('UnsupportedProtocol', `has the BackendTLSPolicy ${policy}, but TLS to backends is not supported.`);
  }
  const http2 = route.kind === 'GRPCRoute' || HTTP2_PROTOCOLS.includes(appProtocol);
  return { name: `${namespace}/${name}/${port.port}${http2 ? '/h2' : ''}`, service: `Service/${namespace}/${name}`, port: port.port, http2 };
}

/** Where a backend's requests go, sorted. As in kube-proxy, pods that are shutting down serve only when no other is ready. */
export function endpointsOf(backend: Backend, service: Service | undefined, slices: readonly EndpointSlice[]): Endpoint[] {
  const servicePort = service && tcpPort(service, backend.port);
  if (!servicePort) {
    return [];
  }
  const select = (addressType: string, usable: (conditions: V1EndpointConditions) => boolean): Endpoint[] | undefined => {
    // A pod can be in two slices while it moves between them.
    const found = new Map<string, Endpoint>();
    for (const slice of slices) {
      const port = slice.ports?.find(({ name }) => (name ?? '') === (servicePort.name ?? ''))?.port ?? 0;
      if (slice.addressType === addressType && port > 0 && port < 65_536) {
        for (const { addresses: [address], conditions } of slice.endpoints ?? []) {
          if (usable(conditions ?? {}) && isIP(address)) {
            found.set(`${address} ${port}`, { address, port });
          }
        }
      }
    }
    return found.size > 0 ? [...found.keys()].sort().map((key) => found.get(key)!) : undefined;
  };
  const ofFamily = (addressType: string): Endpoint[] | undefined =>
    select(addressType, ({ ready }) => ready ?? true) ?? select(addressType, ({ serving, terminating }) => Boolean(serving && terminating));
  return ofFamily('IPv4') ?? ofFamily('IPv6') ?? [];
}

function tcpPort(service: Service, number: number | undefined): V1ServicePort | undefined {
  return service.spec.ports?.find(({ port, protocol = 'TCP' }) => port === number && protocol === 'TCP');
}
