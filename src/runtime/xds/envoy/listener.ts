import { connectionManager } from './connection-manager';
import { RouteTable } from './route-table';
import { tcpFilters, udpFilter } from './stream-proxy';
import { clientSocket } from './tls';
import { BUFFER_BYTES, Init, duration, extension } from './values';
import { encode } from '../ads/protobuf';
import { XdsResource } from '../ads/resource';
import { SocketAddress_Protocol } from '../gen/envoy/config/core/v3/address_pb';
import type { FilterChainSchema, FilterSchema } from '../gen/envoy/config/listener/v3/listener_components_pb';
import { ListenerSchema } from '../gen/envoy/config/listener/v3/listener_pb';
import { ProxyProtocolSchema } from '../gen/envoy/extensions/filters/listener/proxy_protocol/v3/proxy_protocol_pb';
import { TlsInspectorSchema } from '../gen/envoy/extensions/filters/listener/tls_inspector/v3/tls_inspector_pb';
import type { GatewayPort } from '../managed-gateway';
import { ANY_HOST, wildcardsOver } from '../model/hostnames';
import { ListenerRoutes, ownHosts } from '../model/listener-routes';
import { isServed, speaksHttp, terminationOf } from '../model/listeners';
import type { GatewayModel, Listener } from '../model/types';

const HANDSHAKE_TIMEOUT_MS = 60_000;
const PROXY_PROTOCOL = extension('envoy.filters.listener.proxy_protocol', ProxyProtocolSchema, {});
const TLS_INSPECTOR = extension('envoy.filters.listener.tls_inspector', TlsInspectorSchema, {});

/** The Envoy listener for all of a Gateway's listeners that share a socket, and its route tables. */
export class Socket {
  public readonly tables: readonly RouteTable[];

  private readonly name: string;
  private readonly served: readonly Listener[];
  /** Those that do not speak HTTP, whose routes are in the Envoy listener itself. */
  private readonly streams: readonly Listener[];
  private readonly fixed: Uint8Array;
  private last?: { readonly revision: number; readonly resource: XdsResource };

  /** @param listeners the valid ones. */
  constructor(
    port: GatewayPort, private readonly listeners: readonly Listener[],
    private readonly gateway: GatewayModel, private readonly routes: ReadonlyMap<string, ListenerRoutes>,
  ) {
    this.served = listeners.filter(isServed);
    this.streams = this.served.filter((listener) => !speaksHttp(listener));
    const { protocol } = listeners[0];
    const byServerName = protocol === 'HTTPS' || protocol === 'TLS';
    this.name = `${byServerName ? 'https' : protocol.toLowerCase()}-${port.port}`;

    const http = this.served.filter(speaksHttp);
    const groups = protocol === 'HTTP' ? [http] : http.map((listener) => [listener]);
    const chains = groups.map(([first]) => chain(first, byServerName ? first.hostname : ANY_HOST, [connectionManager(this.name, first, gateway)]));
    this.tables = groups.map((own) => new RouteTable(own, listeners, gateway, routes));
    this.fixed = encode(ListenerSchema, {
      name: this.name,
      address: anyAddress(port, gateway.loadBalancer.ipv6),
      ...protocol !== 'UDP' && {
        perConnectionBufferLimitBytes: BUFFER_BYTES,
        listenerFilters: [...gateway.parameters.clientAddress?.proxyProtocol ? [PROXY_PROTOCOL] : [], ...byServerName ? [TLS_INSPECTOR] : []],
        // A port whose certificate is missing still accepts, or its health check would keep every new pod from becoming ready.
        filterChains: this.served.length > 0 ? chains : [{}],
      },
    });
  }

  public resource(): XdsResource {
    const revision = this.streams.reduce((sum, { id }) => sum + this.routes.get(id)!.revision, 0);
    if (this.last?.revision !== revision) {
      const parts = this.streams.map((listener) => encode(ListenerSchema, this.streamFields(listener)));
      this.last = { revision, resource: new XdsResource('listener', this.name, [this.fixed, ...parts]) };
    }
    return this.last.resource;
  }

  private streamFields(listener: Listener): Init<typeof ListenerSchema> {
    const routes = this.routes.get(listener.id)!;
    if (listener.protocol === 'UDP') {
      return { listenerFilters: [udpFilter(this.name, listener, routes.host(ANY_HOST))] };
    }
    // The listener's own name gets a chain even with no route, or its connections would go to a wider listener.
    const hostnames = new Set([...ownHosts(listener, routes, this.listeners).map(({ hostname }) => hostname), listener.hostname]);
    return {
      filterChains: [...hostnames].map((hostname) => {
        const host = [hostname, ...wildcardsOver(hostname)].map((each) => routes.host(each)).find(Boolean);
        return chain(listener, hostname, tcpFilters(this.name, listener, host, this.gateway));
      }),
    };
  }
}

function chain(listener: Listener, hostname: string, filters: Init<typeof FilterSchema>[]): Init<typeof FilterChainSchema> {
  const tls = terminationOf(listener);
  return {
    name: listener.protocol === 'HTTPS' ? listener.id : undefined,
    filterChainMatch: hostname === ANY_HOST ? undefined : { serverNames: [hostname] },
    filters,
    ...tls && { transportSocket: clientSocket(tls, speaksHttp(listener)), transportSocketConnectTimeout: duration(HANDSHAKE_TIMEOUT_MS) },
  };
}

function anyAddress({ containerPort, protocol }: GatewayPort, ipv6: boolean): Init<typeof ListenerSchema>['address'] {
  return {
    address: {
      case: 'socketAddress',
      value: {
        protocol: SocketAddress_Protocol[protocol],
        address: ipv6 ? '::' : '0.0.0.0',
        ipv4Compat: ipv6,
        portSpecifier: { case: 'portValue', value: containerPort },
      },
    },
  };
}
