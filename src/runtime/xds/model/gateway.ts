import { serviceBackend } from './backends';
import { resolveCertificate } from './certificates';
import { isServed, resolveListener, socketOf, withConflicts } from './listeners';
import { settingsOf } from './parameters';
import { closure, unenforceable } from './policies';
import { mapPorts } from './ports';
import { admits, byCreation, keyOf } from './references';
import type { GatewayModel, Listener, ListenerSetModel, Lookup, Problem } from './types';
import { LoadBalancer, addressProblem, listenerProblem } from '../../../contract/load-balancer';
import type { Gateway, GatewayClass, ListenerSet } from '../api/gateway';

export function resolveGateway(gateway: Gateway, gatewayClass: GatewayClass, ipv6: boolean, lookup: Lookup): GatewayModel {
  const { uid, namespace, name, generation = 0 } = gateway.metadata;
  const key = keyOf(gateway);
  const { loadBalancer, invalidParameters } = settingsOf(gateway, gatewayClass, ipv6, lookup);
  const { parameters } = loadBalancer;

  const sets = [...lookup.listenerSets(key)].sort(byCreation);
  const allowedSets = sets.filter((set) => allows(gateway, set, lookup));
  const resolved = [gateway, ...allowedSets].flatMap((owner) => owner.spec.listeners.map((spec) => resolveListener(gateway, owner, spec, lookup)));
  const listeners = withCarriers(withConflicts(resolved, key), key, loadBalancer)
    .map((listener) => ({ ...listener, closed: closure(listener.policies) ?? unenforceable(listener.policies, listener.protocol, loadBalancer) }));
  const valid = listeners.filter((listener) => !listener.problem);

  const addresses = (gateway.spec.addresses ?? []).filter(({ value }) => value);
  const unusable = addressProblem(loadBalancer, addresses);
  const collector = parameters.tracing && serviceBackend(parameters.tracing.collector, { http2: true });
  const authorizers = listeners.flatMap(({ policies }) => policies.flatMap(({ authorizer }) => authorizer?.backend ?? []));
  return {
    uid,
    namespace,
    name,
    generation,
    listeners,
    listenerSets: sets.map((set) => listenerSetModel(set, allowedSets.includes(set), listeners)),
    ports: mapPorts([...new Map(valid.map((listener) => [socketOf(listener), listener])).values()]),
    parameters,
    loadBalancer,
    addresses,
    collector,
    backends: collector ? [collector, ...authorizers] : authorizers,
    ...clientCertificate(gateway, lookup),
    problem: gatewayProblem(gateway, valid),
    invalidParameters,
    unusableAddress: unusable === undefined ? undefined : { reason: 'AddressNotUsable', message: `In spec.addresses, ${unusable}.` },
    ignored: gateway.spec.listeners.filter(({ tls }) => Object.keys(tls?.options ?? {}).length > 0).map((each) => `tls.options of listener ${each.name}`),
  };
}

function allows({ metadata, spec }: Gateway, set: ListenerSet, lookup: Lookup): boolean {
  const { from = 'None', selector } = spec.allowedListeners?.namespaces ?? {};
  return admits({ own: metadata.namespace, from, selector }, set.metadata.namespace, lookup);
}

function listenerSetModel(set: ListenerSet, allowed: boolean, listeners: readonly Listener[]): ListenerSetModel {
  const base = { key: keyOf(set), generation: set.metadata.generation ?? 0, allowed };
  if (!allowed) {
    return { ...base, problem: { reason: 'NotAllowed', message: "The Gateway's allowedListeners do not admit this namespace." } };
  }
  if (!listeners.some((listener) => listener.owner === base.key && isServed(listener))) {
    return { ...base, problem: { reason: 'ListenersNotValid', message: 'No listener is valid. The status of each says why.' } };
  }
  return base;
}

/** Marks the listeners that the load balancer cannot carry. Where it takes one transport alone, a ListenerSet never displaces the Gateway's. */
function withCarriers(listeners: readonly Listener[], gatewayKey: string, loadBalancer: LoadBalancer): Listener[] {
  const valid = listeners.filter(({ problem }) => !problem);
  const own = valid.filter(({ owner }) => owner === gatewayKey);
  const hasTcp = (own.length > 0 ? own : valid).some(({ protocol }) => protocol !== 'UDP');
  const udpAlone = own.length > 0 && !hasTcp && loadBalancer.provider === 'BuiltIn';
  return listeners.map((listener) => {
    const intrudes = udpAlone && listener.protocol !== 'UDP';
    const why = intrudes ? 'the built-in provider cannot add TCP to a load balancer for UDP' : listenerProblem(loadBalancer, listener, hasTcp);
    if (listener.problem || why === undefined) {
      return listener;
    }
    return { ...listener, problem: { reason: 'UnsupportedProtocol', message: `This cannot be served: ${why}.` } };
  });
}

function clientCertificate(gateway: Gateway, lookup: Lookup): Pick<GatewayModel, 'clientCertificate' | 'unresolved'> {
  const ref = gateway.spec.tls?.backend?.clientCertificateRef;
  const result = ref && resolveCertificate(gateway, ref, gateway.metadata.uid, lookup);
  if (!result || 'chain' in result) {
    return { clientCertificate: result };
  }
  return { unresolved: result.reason === 'RefNotPermitted' ? result : { ...result, reason: 'InvalidClientCertificateRef' } };
}

function gatewayProblem(gateway: Gateway, validListeners: readonly Listener[]): Problem | undefined {
  const address = gateway.spec.addresses?.find(({ type = 'IPAddress', value }) =>
    type !== 'IPAddress' && type !== 'NamedAddress' && !(type === 'Hostname' && !value));
  if (address) {
    return {
      reason: 'UnsupportedAddress',
      message: `An address of the type ${address.type} cannot be requested. Use IPAddress, or NamedAddress for an Elastic IP.`,
    };
  }
  if (validListeners.length === 0) {
    return { reason: 'ListenersNotValid', message: 'No listener is valid. The status of each says why.' };
  }
  return undefined;
}
