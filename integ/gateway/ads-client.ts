import { Client, Metadata, credentials } from '@grpc/grpc-js';
import { TYPE_URLS } from '../../src/runtime/xds/ads/resource';
import { ADS_DEFINITION } from '../../src/runtime/xds/ads/service';

export const ADS_METHODS = Object.keys(ADS_DEFINITION);

export interface AdsTarget {
  /** `host:port`. */
  readonly address: string;
  /** Without it, the stream is in plain text. */
  readonly ca?: string;
  readonly serverName?: string;
}

export interface StreamOptions {
  readonly token?: string;
  /** @default DeltaAggregatedResources */
  readonly method?: string;
  readonly node?: object;
  /** Secrets to ask for, besides all listeners and clusters. */
  readonly secrets?: string[];
  /** @default - a connection of its own */
  readonly client?: Client;
}

export function connect({ address, ca, serverName }: AdsTarget): Client {
  return new Client(`ipv4:${address}`, ca ? credentials.createSsl(Buffer.from(ca)) : credentials.createInsecure(), {
    ...serverName && { 'grpc.ssl_target_name_override': serverName },
    'grpc.use_local_subchannel_pool': 1,
    'grpc.enable_http_proxy': 0,
  });
}

/** One ADS stream, which accepts whatever it is sent. */
export class AdsStream {
  /** The bytes of each response, as Latin-1, to look for names in. */
  public readonly responses: string[] = [];
  public readonly ended: Promise<{ code: number; details: string }>;
  /** Resolves on the first response, and rejects if the stream ends without one. */
  public readonly served: Promise<void>;
  public readonly close: () => void;
  public isOpen = true;

  public constructor(target: AdsTarget, options: StreamOptions) {
    const { token, method = 'DeltaAggregatedResources', node = { id: 'test' }, secrets } = options;
    const { path, requestSerialize, responseDeserialize } = (ADS_DEFINITION as Record<string, any>)[method];
    const isDelta = method.startsWith('Delta');
    const client = options.client ?? connect(target);
    const metadata = new Metadata();
    if (token) {
      metadata.set('authorization', token);
    }
    const call = client.makeBidiStreamRequest<object, Buffer>(path, requestSerialize, (bytes) => bytes, metadata);
    this.ended = new Promise((resolve) => call.on('error', () => {}).on('status', ({ code, details }) => {
      this.isOpen = false;
      if (!options.client) {
        client.close();
      }
      resolve({ code, details });
    }));
    this.served = new Promise((resolve, reject) => {
      call.on('data', (bytes: Buffer) => {
        const { typeUrl, nonce, versionInfo } = responseDeserialize(bytes);
        this.responses.push(bytes.toString('latin1'));
        call.write({ typeUrl, responseNonce: nonce, ...!isDelta && { versionInfo, resourceNames: typeUrl === TYPE_URLS.secret ? secrets : [] } });
        resolve();
      });
      void this.ended.then(({ code, details }) => reject(new Error(`The stream ended with ${code}: ${details}`)));
    });
    this.served.catch(() => {});
    this.close = () => call.cancel();
    call.write({ typeUrl: TYPE_URLS.cluster, node });
    call.write({ typeUrl: TYPE_URLS.listener });
    if (secrets) {
      call.write({ typeUrl: TYPE_URLS.secret, [isDelta ? 'resourceNamesSubscribe' : 'resourceNames']: secrets });
    }
  }
}
