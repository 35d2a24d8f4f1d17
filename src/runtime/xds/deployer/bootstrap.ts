import { isIP } from 'node:net';
import { overloadManager } from './overload';
import { LoadBalancer, PROXY_HEALTH_PORT } from '../../../contract/load-balancer';
import type { ProxyParameters } from '../../../contract/proxy-parameters';
import { fingerprint } from '../certificates/credential';
import { ROOTS_HEADER } from '../certificates/trust';

export const CONFIG_FOLDER = '/etc/eks-access/proxy';
export const TOKEN_FOLDER = '/var/run/secrets/eks-access';
export const BOOTSTRAP_FILE = 'bootstrap.json';
export const ROOTS_FILE = 'roots';

/** On the pod's loopback alone. */
export const ADMIN_PORT = 19000;
/** Passes on the two requests that others may make of the admin interface. */
export const STATUS_PORT = 19001;

const TYPE = 'type.googleapis.com/envoy.extensions';

export interface XdsEndpoint {
  readonly host: string;
  readonly port: number;
  /** The name that the server's certificate must have. Undefined: no TLS. */
  readonly serverName?: string;
}

/** The files that Envoy reads once, so that a change to them needs new pods. */
export function startupFiles(xds: XdsEndpoint, proxy: Pick<LoadBalancer, 'parameters' | 'ipv6'>): Record<string, string> {
  const files: Record<string, object> = {
    [BOOTSTRAP_FILE]: bootstrap(xds, proxy.parameters, proxy.ipv6),
    ...secretFile('token', { generic_secret: { secret: { filename: `${TOKEN_FOLDER}/token` } } }),
    ...xds.serverName && {
      ...secretFile('roots', { generic_secret: { secret: { filename: `${CONFIG_FOLDER}/${ROOTS_FILE}` } } }),
      ...secretFile('ca', {
        validation_context: {
          trusted_ca: { filename: `${CONFIG_FOLDER}/ca.crt` },
          match_typed_subject_alt_names: [{ san_type: 'DNS', matcher: { exact: xds.serverName } }],
        },
      }),
    },
  };
  return Object.fromEntries(Object.entries(files).map(([name, content]) => [name, JSON.stringify(content, undefined, 1)]));
}

/** The files that Envoy reads again when kubelet swaps the volume. They share one, so the header cannot run ahead of the bundle. */
export function trustFiles(roots: readonly string[]): Record<string, string> {
  return roots.length === 0 ? {} : { 'ca.crt': roots.join(''), [ROOTS_FILE]: roots.map(fingerprint).join(',') };
}

/** Envoy watches a secret's file only if the secret comes through SDS. A static one is read once. */
function secretFile(name: string, content: object): Record<string, object> {
  return { [`${name}.sds.json`]: { resources: [{ '@type': `${TYPE}.transport_sockets.tls.v3.Secret`, 'name': `xds_${name}`, ...content }] } };
}

function secretFrom(name: string): object {
  return { name: `xds_${name}`, sds_config: { resource_api_version: 'V3', path_config_source: { path: `${CONFIG_FOLDER}/${name}.sds.json` } } };
}

function bootstrap(xds: XdsEndpoint, parameters: ProxyParameters, ipv6: boolean): object {
  // With a timeout, Envoy would give up waiting and become ready with no configuration.
  const ads = { ads: {}, resource_api_version: 'V3', initial_fetch_timeout: '0s' };
  return {
    admin: { address: socket('127.0.0.1', ADMIN_PORT) },
    dynamic_resources: {
      ads_config: {
        api_type: 'DELTA_GRPC',
        transport_api_version: 'V3',
        set_node_on_first_message_only: true,
        grpc_services: [{ envoy_grpc: { cluster_name: 'xds', retry_policy: { retry_back_off: { base_interval: '0.25s', max_interval: '5s' } } } }],
      },
      cds_config: ads,
      lds_config: ads,
    },
    static_resources: {
      clusters: [xdsCluster(xds), { name: 'admin', type: 'STATIC', load_assignment: endpoint('admin', '127.0.0.1', ADMIN_PORT) }],
      listeners: [
        statusListener('admin_status', STATUS_PORT, ipv6, ['/ready', '/stats/prometheus']),
        statusListener('admin_health', PROXY_HEALTH_PORT, ipv6, ['/ready']),
      ],
    },
    // Envoy's own limit, 100, refuses ordinary regular expressions. Translation checks them against this one.
    layered_runtime: { layers: [{ name: 'static', static_layer: { 're2.max_program_size.error_level': 1000 } }] },
    overload_manager: overloadManager(parameters),
  };
}

function xdsCluster({ host, port, serverName }: XdsEndpoint): object {
  return {
    name: 'xds',
    connect_timeout: '5s',
    ...isIP(host) ? { type: 'STATIC' } : { type: 'STRICT_DNS' },
    load_assignment: endpoint('xds', host, port),
    typed_extension_protocol_options: {
      'envoy.extensions.upstreams.http.v3.HttpProtocolOptions': {
        '@type': `${TYPE}.upstreams.http.v3.HttpProtocolOptions`,
        'explicit_http_config': { http2_protocol_options: { connection_keepalive: { interval: '30s', timeout: '20s' } } },
        'http_filters': [
          injector('token', 'authorization'),
          ...serverName ? [injector('roots', ROOTS_HEADER)] : [],
          { name: 'envoy.filters.http.upstream_codec', typed_config: { '@type': `${TYPE}.filters.http.upstream_codec.v3.UpstreamCodec` } },
        ],
      },
    },
    transport_socket: serverName && {
      name: 'envoy.transport_sockets.tls',
      typed_config: {
        '@type': `${TYPE}.transport_sockets.tls.v3.UpstreamTlsContext`,
        'sni': serverName,
        // A resumed session skips verification, and so would prove nothing about a new root.
        'max_session_keys': 0,
        'common_tls_context': {
          alpn_protocols: ['h2'],
          tls_params: { tls_minimum_protocol_version: 'TLSv1_2', tls_maximum_protocol_version: 'TLSv1_3' },
          validation_context_sds_secret_config: secretFrom('ca'),
        },
      },
    },
  };
}

function injector(secret: string, header: string): object {
  return {
    name: `envoy.filters.http.credential_injector.${secret}`,
    typed_config: {
      '@type': `${TYPE}.filters.http.credential_injector.v3.CredentialInjector`,
      'overwrite': true,
      'credential': {
        name: 'envoy.http.injected_credentials.generic',
        typed_config: { '@type': `${TYPE}.http.injected_credentials.generic.v3.Generic`, 'credential': secretFrom(secret), header },
      },
    },
  };
}

function statusListener(name: string, port: number, ipv6: boolean, paths: string[]): object {
  const route = (path: string): object => ({
    match: { path, headers: [{ name: ':method', string_match: { exact: 'GET' } }] },
    route: { cluster: 'admin' },
  });
  return {
    name,
    address: { socket_address: { address: ipv6 ? '::' : '0.0.0.0', ipv4_compat: ipv6, port_value: port } },
    // Probes must pass at the connection limit too.
    bypass_overload_manager: true,
    ignore_global_conn_limit: true,
    filter_chains: [{
      filters: [{
        name: 'envoy.filters.network.http_connection_manager',
        typed_config: {
          '@type': `${TYPE}.filters.network.http_connection_manager.v3.HttpConnectionManager`,
          'stat_prefix': name,
          'route_config': { virtual_hosts: [{ name: 'status', domains: ['*'], routes: paths.map(route) }] },
          'http_filters': [{ name: 'envoy.filters.http.router', typed_config: { '@type': `${TYPE}.filters.http.router.v3.Router` } }],
        },
      }],
    }],
  };
}

function socket(address: string, port: number): object {
  return { socket_address: { address, port_value: port } };
}

function endpoint(cluster: string, address: string, port: number): object {
  return { cluster_name: cluster, endpoints: [{ lb_endpoints: [{ endpoint: { address: socket(address, port) } }] }] };
}
