import { fromBinary } from '@bufbuild/protobuf';
import { ClientDuplexStream, Metadata, credentials, makeGenericClientConstructor } from '@grpc/grpc-js';
import { ResourceType, TYPE_URLS } from '../../../../src/runtime/xds/ads/resource';
import { ADS_DEFINITION } from '../../../../src/runtime/xds/ads/service';
import { ClusterLoadAssignmentSchema } from '../../../../src/runtime/xds/gen/envoy/config/endpoint/v3/endpoint_pb';

export interface Response {
  readonly type: ResourceType;
  readonly nonce: string;
  readonly names: string[];
  readonly removed: string[];
  readonly bodies: Uint8Array[];
  /** One for each resource in the delta variant, otherwise one for the response. */
  readonly versions: string[];
}

const Stub = makeGenericClientConstructor(ADS_DEFINITION, 'ads');

/** A proxy that says only what the test tells it to, in either variant. */
export class Client {
  public readonly call: ClientDuplexStream<object, any>;

  private readonly stub: InstanceType<typeof Stub>;
  private readonly responses: AsyncIterator<any>;
  private readonly names: Partial<Record<ResourceType, string[]>> = {};
  private readonly nonces: Partial<Record<ResourceType, string>> = {};
  private markers = 0;

  public constructor(port: number, private readonly delta: boolean, gateway = 'edge') {
    const metadata = new Metadata();
    metadata.set('gateway', `Gateway/default/${gateway}`);
    this.stub = new Stub(`127.0.0.1:${port}`, credentials.createInsecure(), { 'grpc.max_receive_message_length': -1, 'grpc.enable_http_proxy': 0 });
    this.call = this.stub[delta ? 'DeltaAggregatedResources' : 'StreamAggregatedResources'](metadata);
    this.responses = this.call.on('error', () => undefined)[Symbol.asyncIterator]();
  }

  /** Makes `names` the whole subscription. */
  public want(type: ResourceType, names: string[] = [], more: object = {}): this {
    const before = this.names[type] ?? [];
    this.names[type] = names;
    return this.write(type, this.delta ? {
      resourceNamesSubscribe: names.filter((name) => !before.includes(name)),
      resourceNamesUnsubscribe: before.filter((name) => !names.includes(name)),
      ...more,
    } : { resourceNames: names, responseNonce: this.nonces[type], ...more });
  }

  /** An ACK, or with a complaint a NACK. */
  public answer({ type, nonce }: Response, complaint?: string): this {
    return this.write(type, { resourceNames: this.names[type], responseNonce: nonce, errorDetail: complaint && { message: complaint } });
  }

  public write(type: ResourceType, request: object): this {
    this.call.write({ typeUrl: TYPE_URLS[type], ...request });
    return this;
  }

  public async next(): Promise<Response> {
    const { value } = await this.responses.next();
    const type = (Object.keys(TYPE_URLS) as ResourceType[]).find((each) => TYPE_URLS[each] === value.typeUrl)!;
    const bodies: Uint8Array[] = value.resources.map((resource: any) => (resource.resource ?? resource).value);
    this.nonces[type] = value.nonce;
    return {
      type,
      nonce: value.nonce,
      bodies,
      // Every type of resource has its name in the first field.
      names: bodies.map((body) => nameOf(body)),
      removed: value.removedResources ?? [],
      versions: this.delta ? value.resources.map((resource: any) => resource.version) : [value.versionInfo],
    };
  }

  /** Reads the next response, and ACKs it. */
  public async take(): Promise<Response> {
    const response = await this.next();
    this.answer(response);
    return response;
  }

  /** What the server sends until it has dealt with every request so far. A request for unknown endpoints marks that point. */
  public async drain(): Promise<Response[]> {
    const marker = `marker-${++this.markers}`;
    const seen: Response[] = [];
    this.want('endpoint', [...this.names.endpoint ?? [], marker], { responseNonce: '' });
    for (let response = await this.next(); ![...response.names, ...response.removed].includes(marker); response = await this.next()) {
      seen.push(response);
    }
    return seen;
  }

  public close(): void {
    this.call.cancel();
    this.stub.close();
  }
}

function nameOf(body: Uint8Array): string {
  return fromBinary(ClusterLoadAssignmentSchema, body.subarray(0, 2 + body[1])).clusterName;
}
