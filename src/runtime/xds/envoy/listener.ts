import { CORS_FILTER } from './cors';
import { FROM_ADS, Init, duration, extension, socketAddress } from './values';
import { encode } from '../ads/protobuf';
import { XdsResource } from '../ads/resource';
import type { FilterSchema } from '../gen/envoy/config/listener/v3/listener_components_pb';
import { ListenerSchema } from '../gen/envoy/config/listener/v3/listener_pb';
import { CorsSchema } from '../gen/envoy/extensions/filters/http/cors/v3/cors_pb';
import { RouterSchema } from '../gen/envoy/extensions/filters/http/router/v3/router_pb';
import { TlsInspectorSchema } from '../gen/envoy/extensions/filters/listener/tls_inspector/v3/tls_inspector_pb';
import {
  HttpConnectionManagerSchema, HttpConnectionManager_ServerHeaderTransformation,
} from '../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb';
import { SecretSchema } from '../gen/envoy/extensions/transport_sockets/tls/v3/secret_pb';
import { DownstreamTlsContextSchema } from '../gen/envoy/extensions/transport_sockets/tls/v3/tls_pb';
import type { GatewayPort } from '../managed-gateway';
import { ANY_HOST } from '../model/hostnames';
import type { Certificate, Listener } from '../model/types';

/** Under the 350 s after which a network load balancer forgets a silent connection. */
const IDLE_CONNECTION_MS = 300_000;

/** Plain listeners of a port share a table. Each HTTPS listener has its own, chosen by SNI. */
export function routeTableName({ secure, port, name }: Listener): string {
  return secure ? `https-${port}/${name}` : `http-${port}`;
}

/** One Envoy listener for all the served listeners of a port, which have one protocol. */
export function listenerResource({ port, containerPort }: GatewayPort, listeners: readonly Listener[]): XdsResource {
  const { secure } = listeners[0];
  const name = `${secure ? 'https' : 'http'}-${port}`;
  const plain = { filterChains: [{ filters: [connectionManager(name, listeners[0])] }] };
  return new XdsResource('listener', name, [encode(ListenerSchema, {
    name,
    address: socketAddress('0.0.0.0', containerPort),
    ...!secure ? plain : {
      listenerFilters: [extension('envoy.filters.listener.tls_inspector', TlsInspectorSchema, {})],
      filterChains: listeners.map((listener) => ({
        name: listener.name,
        filterChainMatch: listener.hostname === ANY_HOST ? undefined : { serverNames: [listener.hostname] },
        filters: [connectionManager(name, listener)],
        transportSocket: extension('envoy.transport_sockets.tls', DownstreamTlsContextSchema, {
          commonTlsContext: {
            alpnProtocols: ['h2', 'http/1.1'],
            tlsCertificateSdsSecretConfigs: listener.certificates.map((certificate) => ({ name: secretName(certificate), sdsConfig: FROM_ADS })),
          },
        }),
      })),
    },
  })]);
}

export function secretResource(certificate: Certificate): XdsResource {
  const name = secretName(certificate);
  const [certificateChain, privateKey] = [certificate.chain, certificate.privateKey]
    .map((value) => ({ specifier: { case: 'inlineBytes', value } as const }));
  const bytes = encode(SecretSchema, { name, type: { case: 'tlsCertificate', value: { certificateChain, privateKey } } });
  return new XdsResource('secret', name, [bytes], { subjects: () => [certificate] });
}

function secretName({ key }: Certificate): string {
  return key.slice('Secret/'.length);
}

function connectionManager(statPrefix: string, listener: Listener): Init<typeof FilterSchema> {
  return extension('envoy.filters.network.http_connection_manager', HttpConnectionManagerSchema, {
    statPrefix,
    routeSpecifier: { case: 'rds', value: { routeConfigName: routeTableName(listener), configSource: FROM_ADS } },
    httpFilters: [extension(CORS_FILTER, CorsSchema, {}), extension('envoy.filters.http.router', RouterSchema, { suppressEnvoyHeaders: true })],
    commonHttpProtocolOptions: { idleTimeout: duration(IDLE_CONNECTION_MS) },
    http2ProtocolOptions: { maxConcurrentStreams: 100 },
    requestHeadersTimeout: duration(60_000),
    serverHeaderTransformation: HttpConnectionManager_ServerHeaderTransformation.PASS_THROUGH,
    useRemoteAddress: true,
    upgradeConfigs: [{ upgradeType: 'websocket' }],
    // Otherwise `/open/../closed` and `//closed` would slip past the rule for `/closed`.
    normalizePath: true,
    mergeSlashes: true,
  });
}
