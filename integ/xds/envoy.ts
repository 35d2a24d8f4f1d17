import * as http from 'node:http';
import * as https from 'node:https';
import * as net from 'node:net';
import { text } from 'node:stream/consumers';
import { ControlPlane } from '../bed/control-plane';
import { eventually } from '../bed/eventually';
import { BedProcess, freePort } from '../bed/processes';
import { tool } from '../bed/tools/installer';

const FLUSH = ['--file-flush-interval-msec', '100'];

export type ApiType = 'GRPC' | 'DELTA_GRPC';

export interface Answer {
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  readonly body: string;
}

/** With `servername` it speaks TLS, and trusts any certificate. */
export function send(port: number, path: string, options: https.RequestOptions & { body?: string } = {}): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const request = { host: '127.0.0.1', port, path, agent: false, rejectUnauthorized: false, ...options };
    (options.servername ? https : http).request(request, (response) => {
      text(response).then((body) => resolve({ status: response.statusCode!, headers: response.headers, body }), reject);
    }).on('error', reject).end(options.body);
  });
}

/** Stock Envoy, taking a Gateway's configuration from a `Replica`. */
export class Envoy {
  public static async start(plane: ControlPlane, gatewayUid: string, xdsPort: number, apiType: ApiType = 'DELTA_GRPC'): Promise<Envoy> {
    const adminPort = await freePort();
    const loopback = (port: number): object => ({ socket_address: { address: '127.0.0.1', port_value: port } });
    const ads = { ads: {}, resource_api_version: 'V3', initial_fetch_timeout: '0s' };
    const options = 'envoy.extensions.upstreams.http.v3.HttpProtocolOptions';
    const bootstrap = {
      node: { id: 'proxy', cluster: 'test' },
      admin: { address: loopback(adminPort) },
      dynamic_resources: {
        ads_config: {
          api_type: apiType,
          transport_api_version: 'V3',
          grpc_services: [{
            envoy_grpc: { cluster_name: 'xds', retry_policy: { retry_back_off: { base_interval: '0.05s', max_interval: '0.2s' } } },
            initial_metadata: [{ key: 'gateway', value: gatewayUid }],
          }],
        },
        cds_config: ads,
        lds_config: ads,
      },
      static_resources: {
        clusters: [{
          name: 'xds',
          load_assignment: { cluster_name: 'xds', endpoints: [{ lb_endpoints: [{ endpoint: { address: loopback(xdsPort) } }] }] },
          typed_extension_protocol_options: {
            [options]: { '@type': `type.googleapis.com/${options}`, 'explicit_http_config': { http2_protocol_options: {} } },
          },
        }],
      },
      // As in the bootstrap of a deployed proxy.
      layered_runtime: { layers: [{ name: 'static', static_layer: { 're2.max_program_size.error_level': 1000 } }] },
    };
    const args = ['--config-yaml', JSON.stringify(bootstrap), '--concurrency', '1', '--disable-hot-restart', '--log-level', 'warn', ...FLUSH];
    return new Envoy(plane.run(`envoy-${adminPort}`, tool('envoy'), args), adminPort);
  }

  private constructor(public readonly process: BedProcess, private readonly adminPort: number) {}

  public async isReady(): Promise<boolean> {
    return (await send(this.adminPort, '/ready')).status === 200;
  }

  public async ready(): Promise<this> {
    await eventually(() => this.isReady(), { signal: this.process.signal });
    return this;
  }

  /** What its admin interface answers. */
  public async admin(path: string): Promise<string> {
    return (await send(this.adminPort, path)).body;
  }

  /** The names of its active dynamic clusters or secrets. */
  public async names(resource: 'clusters' | 'secrets'): Promise<string[]> {
    const { configs = [] } = JSON.parse((await send(this.adminPort, `/config_dump?resource=dynamic_active_${resource}`)).body);
    return configs.map((config: { name?: string; cluster?: { name: string } }) => config.cluster?.name ?? config.name).sort();
  }
}

/** Sends bytes as they are, and returns the first that come back, or nothing if the connection is closed. */
export function sendRaw(port: number, request: string, localAddress?: string): Promise<string> {
  return new Promise((resolve) => {
    const socket = net.connect({ host: '127.0.0.1', port, localAddress }, () => socket.write(request));
    socket.on('error', () => undefined).on('close', () => resolve('')).once('data', (chunk) => {
      resolve(chunk.toString());
      socket.destroy();
    });
  });
}
