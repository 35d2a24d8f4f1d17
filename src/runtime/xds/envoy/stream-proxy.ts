/** How a listener passes on TCP streams and UDP datagrams. */
import { accessLogs } from './access-log';
import { addressConditions } from './filters/addresses';
import { admitting, allOf } from './filters/rbac';
import { INVALID_BACKEND, Init, extension, pack } from './values';
import type { FilterSchema, ListenerFilterSchema } from '../gen/envoy/config/listener/v3/listener_components_pb';
import { RBACSchema } from '../gen/envoy/extensions/filters/network/rbac/v3/rbac_pb';
import { TcpProxySchema } from '../gen/envoy/extensions/filters/network/tcp_proxy/v3/tcp_proxy_pb';
import { RouteSchema } from '../gen/envoy/extensions/filters/udp/udp_proxy/v3/route_pb';
import { UdpProxyConfigSchema } from '../gen/envoy/extensions/filters/udp/udp_proxy/v3/udp_proxy_pb';
import type { Host } from '../model/listener-routes';
import { terminationOf } from '../model/listeners';
import type { GatewayModel, Listener, Target } from '../model/types';

const CONNECT_ATTEMPTS = 3;

/** With nowhere to send it there are no filters, and Envoy closes the connection. */
export function tcpFilters(statPrefix: string, listener: Listener, host: Host | undefined, gateway: GatewayModel): Init<typeof FilterSchema>[] {
  const clusters = targetsOf(listener, host).map(({ backend, weight }) => ({ name: backend?.name ?? INVALID_BACKEND, weight }));
  if (clusters.length === 0) {
    return [];
  }
  const conditions = addressConditions(listener.policies);
  return [
    ...conditions.length > 0 ? [extension('envoy.filters.network.rbac', RBACSchema, { statPrefix, rules: admitting(allOf(conditions)) })] : [],
    extension('envoy.filters.network.tcp_proxy', TcpProxySchema, {
      statPrefix,
      clusterSpecifier: { case: 'weightedClusters', value: { clusters } },
      maxConnectAttempts: CONNECT_ATTEMPTS,
      accessLog: accessLogs(gateway.parameters, 'connection'),
    }),
  ];
}

export function udpFilter(statPrefix: string, listener: Listener, host: Host | undefined): Init<typeof ListenerFilterSchema> {
  const cluster = targetsOf(listener, host).at(0)?.backend?.name ?? INVALID_BACKEND;
  const action = { name: 'route', typedConfig: pack(RouteSchema, { cluster }) };
  return extension('envoy.filters.udp_listener.udp_proxy', UdpProxyConfigSchema, {
    statPrefix,
    routeSpecifier: { case: 'matcher', value: { onNoMatch: { onMatch: { case: 'action', value: action } } } },
  });
}

/** The oldest route takes all of a host's traffic. */
function targetsOf(listener: Listener, host: Host | undefined): readonly Target[] {
  const action = host?.entries.sorted[0].rule.action;
  if (listener.closed || action?.type !== 'forward') {
    return [];
  }
  return terminationOf(listener) ? action.afterTermination! : action.targets;
}
