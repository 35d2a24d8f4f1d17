import { createHash } from 'node:crypto';
import { isIP } from 'node:net';
import type { V1EndpointConditions, V1ServicePort } from '@kubernetes/client-node';
import { backendTlsPolicyOf, resolveBackendTls } from './backend-tls';
import { grantProblem } from './references';
import type { Backend, BackendUse, Endpoint, EndpointSource, Lookup, Problem } from './types';
import type { EndpointSlice, Service } from '../api/core';
import type { Namespaced } from '../api/meta';
import type { BackendReference } from '../api/route';

const HTTP2_PROTOCOLS = ['kubernetes.io/h2c', 'h2c', 'http2', 'grpc'];
const TLS_PROTOCOLS = ['kubernetes.io/wss', 'wss', 'https', 'tls', 'grpcs'];

export function resolveBackend(from: Namespaced<string>, ref: BackendReference, use: BackendUse, lookup: Lookup): Backend | Problem {
  const { group = '', kind = 'Service', namespace = from.metadata.namespace, name } = ref;
  const problem = (reason: string, why: string): Problem => ({ reason, message: `${kind} ${namespace}/${name} ${why}` });
  if (group !== '' || kind !== 'Service') {
    return problem('InvalidKind', `of group '${group}' cannot be a backend. Refer to a Service of the core group.`);
  }
  const denied = grantProblem(from, { kind, namespace, name }, lookup);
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
  const udp = use === 'udp';
  const port = portOf(service, ref.port, udp);
  if (!port) {
    const ports = (service.spec.ports ?? []).map((other) => `${other.port}/${other.protocol ?? 'TCP'}`);
    return problem('BackendNotFound', `has no ${udp ? 'UDP' : 'TCP'} port ${ref.port}. It has: ${ports.join(', ') || 'none'}.`);
  }
  const place = { namespace, name, port: port.port };
  if (udp || use === 'opaque') {
    return serviceBackend(place, { udp });
  }
  const appProtocol = port.appProtocol?.toLowerCase() ?? '';
  const http2 = use === 'grpc' || (use === 'http' && HTTP2_PROTOCOLS.includes(appProtocol));
  const policy = backendTlsPolicyOf(namespace, name, port.name, lookup);
  // Plain text must not go where TLS is asked for.
  if (!policy && use !== 'decrypted' && TLS_PROTOCOLS.includes(appProtocol)) {
    return problem('UnsupportedProtocol', `has appProtocol ${port.appProtocol} on port ${port.port}. Give it a BackendTLSPolicy.`);
  }
  const tls = policy && resolveBackendTls(policy, lookup).tls;
  if (policy && !tls) {
    return problem('UnsupportedProtocol', `has the BackendTLSPolicy ${policy.metadata.name}, which is not valid. Its status says why.`);
  }
  return serviceBackend(place, { http2, tls });
}

export function serviceBackend(
  { namespace, name, port }: { namespace: string; name: string; port: number },
  { http2 = false, udp = false, tls }: Partial<Pick<Backend, 'http2' | 'udp' | 'tls'>>,
): Backend {
  const traits = [http2 && 'h2', udp && 'udp', tls && `tls-${digest(tls)}`].filter(Boolean);
  return { name: [namespace, name, port, ...traits].join('/'), sources: [{ service: `Service/${namespace}/${name}`, port }], http2, udp, tls };
}

/** Several backends as one, in which each keeps its weight. */
export function blendedBackend(parts: readonly { backend: Backend; weight: number }[]): Backend {
  const sources = parts.map(({ backend, weight }) => ({ ...backend.sources[0], weight }));
  return { ...parts[0].backend, name: `${parts[0].backend.name}/blend-${digest(sources)}`, sources };
}

function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}

/** Where a backend's requests go, sorted. As in kube-proxy, pods that are shutting down serve only when no other is ready. */
export function endpointsOf(source: EndpointSource, udp: boolean, service: Service | undefined, slices: readonly EndpointSlice[]): Endpoint[] {
  const servicePort = service && portOf(service, source.port, udp);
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

function portOf(service: Service, number: number | undefined, udp: boolean): V1ServicePort | undefined {
  return service.spec.ports?.find(({ port, protocol = 'TCP' }) => port === number && protocol === (udp ? 'UDP' : 'TCP'));
}
