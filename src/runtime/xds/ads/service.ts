import { DescMessage, MessageInitShape, MessageShape, fromBinary } from '@bufbuild/protobuf';
import { MethodDefinition, ServerDuplexStream, status } from '@grpc/grpc-js';
import { Counter, Gauge, Registry } from 'prom-client';
import type { ConfigSource } from './config';
import { encode } from './protobuf';
import { ResourceType, TYPE_URLS } from './resource';
import { AdsStream, Timing } from './stream';
import { AnyRequest, DELTA, STATE_OF_THE_WORLD, Variant } from './variants';
import type { Logger } from '../../program';
import {
  DeltaDiscoveryRequestSchema, DeltaDiscoveryResponseSchema, DiscoveryRequestSchema, DiscoveryResponseSchema,
} from '../gen/envoy/service/discovery/v3/discovery_pb';

/** For servers and for clients. A server writes responses that are already encoded. */
export const ADS_DEFINITION = {
  StreamAggregatedResources: method('StreamAggregatedResources', DiscoveryRequestSchema, DiscoveryResponseSchema),
  DeltaAggregatedResources: method('DeltaAggregatedResources', DeltaDiscoveryRequestSchema, DeltaDiscoveryResponseSchema),
};

/** Who is at the other end of a stream, as the gate has proven it. */
export interface StreamOwner {
  readonly gatewayUid: string;
  /** For logs. */
  readonly pod: string;
}

/** Serves a call until the signal aborts. The caller then ends it with a status. */
export type AdsHandler = (call: ServerDuplexStream<any, any>, identity: StreamOwner, signal: AbortSignal) => void;

export interface AdsServiceOptions {
  readonly configs: ConfigSource;
  readonly log: Logger;
  readonly registry: Registry;
  readonly timing?: Partial<Timing>;
}

const TIMING: Timing = { ackTimeoutMs: 10_000, resumeTimeoutMs: 1000 };
/** Names subscribed to, plus resources held, for one type on one stream. */
const MAX_NAMES = 500_000;
const TYPES = new Map(Object.entries(TYPE_URLS).map(([type, url]) => [url as string, type as ResourceType]));

/** The two methods of the Aggregated Discovery Service, for callers that are already authenticated. */
export class AdsService {
  private readonly timing: Timing;
  private readonly streams: Gauge<'variant'>;
  private readonly rejections: Counter<'type'>;
  /** Plain numbers, moved to the registry at each scrape: its own counting would cost more than a small response does. */
  private readonly responses = new Map<ResourceType, number>();

  constructor(private readonly options: AdsServiceOptions) {
    const registers = [options.registry];
    const { responses } = this;
    this.timing = { ...TIMING, ...options.timing };
    this.streams = new Gauge({ name: 'xds_ads_streams', help: 'Streams that are being served', labelNames: ['variant'], registers });
    this.rejections = new Counter({ name: 'xds_ads_rejections_total', help: 'Responses that a proxy rejected', labelNames: ['type'], registers });
    new Counter({
      name: 'xds_ads_responses_total',
      help: 'Responses sent',
      labelNames: ['type'],
      registers,
      collect() {
        responses.forEach((count, type) => this.inc({ type }, count));
        responses.clear();
      },
    });
  }

  public readonly stateOfTheWorld: AdsHandler = (call, identity, signal) => this.open(STATE_OF_THE_WORLD, call, identity, signal);

  public readonly delta: AdsHandler = (call, identity, signal) => this.open(DELTA, call, identity, signal);

  private open<Request extends AnyRequest>(
    variant: Variant<Request>, call: ServerDuplexStream<Request, Buffer>, identity: StreamOwner, signal: AbortSignal,
  ): void {
    void this.options.configs.ready.then(() => {
      if (!signal.aborted && !call.cancelled && !call.destroyed) {
        this.serve(variant, call, identity, signal);
      }
    });
  }

  private serve<Request extends AnyRequest>(
    variant: Variant<Request>, call: ServerDuplexStream<Request, Buffer>, { gatewayUid, pod }: StreamOwner, signal: AbortSignal,
  ): void {
    const { configs, log } = this.options;
    const config = configs.get(gatewayUid);
    if (!config) {
      call.emit('error', { code: status.UNAVAILABLE, details: 'This replica has no configuration for the Gateway.' });
      return;
    }
    let open = true;
    const close = (): void => {
      if (open) {
        open = false;
        stream.close();
        signal.removeEventListener('abort', close);
        this.streams.dec({ variant: variant.name });
      }
    };
    const fail = (code: status, details: string): void => {
      close();
      call.emit('error', { code, details });
    };
    const guard = (work: () => void): void => {
      try {
        if (open) {
          work();
        }
      } catch (error) {
        log.error({ pod, err: error }, 'A stream failed');
        fail(status.INTERNAL, 'The control plane failed. Its log says why.');
      }
    };
    const stream = new AdsStream(variant, config, {
      guard,
      write: (type, response) => {
        this.responses.set(type, (this.responses.get(type) ?? 0) + 1);
        return call.write(response);
      },
      rejected: (type, reason) => {
        this.rejections.inc({ type });
        log.warn({ pod, type, reason }, 'A proxy rejected a response');
      },
    }, this.timing);
    this.streams.inc({ variant: variant.name });
    signal.addEventListener('abort', close);
    call.on('cancelled', close).on('close', close).on('error', close).on('drain', () => guard(() => stream.drained()));
    call.on('end', () => guard(() => {
      close();
      call.end();
    }));
    call.on('data', (request: Request) => guard(() => {
      const type = TYPES.get(request.typeUrl);
      if (!type) {
        log.debug({ pod, typeUrl: request.typeUrl.slice(0, 200) }, 'Ignored a request for an unknown type');
      } else if (stream.receive(type, request) > MAX_NAMES) {
        fail(status.RESOURCE_EXHAUSTED, `A stream may name ${MAX_NAMES / 2} resources of one type at most.`);
      }
    }));
  }
}

function method<Request extends DescMessage, Response extends DescMessage>(
  name: string, request: Request, response: Response,
): MethodDefinition<MessageShape<Request>, MessageShape<Response>> {
  const serializer = <Desc extends DescMessage>(schema: Desc) => (message: MessageInitShape<Desc> | Buffer): Buffer =>
    Buffer.isBuffer(message) ? message : Buffer.from(encode(schema, message));
  return {
    path: `/envoy.service.discovery.v3.AggregatedDiscoveryService/${name}`,
    requestStream: true,
    responseStream: true,
    requestSerialize: serializer(request),
    // Envoy's description of itself is large, and decides nothing.
    requestDeserialize: (bytes) => fromBinary(request, bytes, { readUnknownFields: false }),
    responseSerialize: serializer(response),
    responseDeserialize: (bytes) => fromBinary(response, bytes),
  };
}
