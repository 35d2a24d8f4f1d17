import { Server, ServerCredentials } from '@grpc/grpc-js';
import { ADS_DEFINITION, AdsHandler, AdsService } from '../../../../src/runtime/xds/ads/service';
import { DEFAULT_MAX_REQUEST_BYTES } from '../../../../src/runtime/xds/server/xds-server';

/** The ADS service on loopback, without the gate: a stream says which Gateway it is for in the header `gateway`. */
export async function serveAds(ads: AdsService, signal: AbortSignal, port = 0): Promise<number> {
  const server = new Server({ 'grpc.max_receive_message_length': DEFAULT_MAX_REQUEST_BYTES });
  const admit = (handler: AdsHandler) => (call: Parameters<AdsHandler>[0]): void =>
    handler(call, { gatewayUid: String(call.metadata.get('gateway')[0]), pod: 'proxy' }, signal);
  server.addService(ADS_DEFINITION, { StreamAggregatedResources: admit(ads.stateOfTheWorld), DeltaAggregatedResources: admit(ads.delta) });
  signal.addEventListener('abort', () => server.forceShutdown());
  return new Promise((resolve, reject) =>
    server.bindAsync(`127.0.0.1:${port}`, ServerCredentials.createInsecure(), (error, bound) => error ? reject(error) : resolve(bound)));
}
