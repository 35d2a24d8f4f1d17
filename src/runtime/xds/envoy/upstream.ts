import { FROM_ADS, duration, pack, socketAddress } from './values';
import type { Upstream } from '../ads/config';
import { encode } from '../ads/protobuf';
import { XdsResource } from '../ads/resource';
import { ClusterSchema, Cluster_DiscoveryType, Cluster_LbPolicy } from '../gen/envoy/config/cluster/v3/cluster_pb';
import { ClusterLoadAssignmentSchema } from '../gen/envoy/config/endpoint/v3/endpoint_pb';
import { HttpProtocolOptionsSchema } from '../gen/envoy/extensions/upstreams/http/v3/http_protocol_options_pb';
import type { LiveBackend } from '../model/backend-pool';
import type { Backend, Endpoint } from '../model/types';

/** Envoy's defaults, 1024 requests and 3 retries at a time, would shed the load of one busy Service. */
const CONCURRENCY_LIMIT = 100_000;

const EVERY_CLUSTER = encode(ClusterSchema, {
  clusterDiscoveryType: { case: 'type', value: Cluster_DiscoveryType.EDS },
  edsClusterConfig: { edsConfig: FROM_ADS },
  connectTimeout: duration(3000),
  // Least-request would favour a pod that has died, since it fails fastest, and would pick it again for the retry.
  lbPolicy: Cluster_LbPolicy.ROUND_ROBIN,
  circuitBreakers: {
    thresholds: [
      { maxConnections: CONCURRENCY_LIMIT, maxPendingRequests: CONCURRENCY_LIMIT, maxRequests: CONCURRENCY_LIMIT, maxRetries: CONCURRENCY_LIMIT },
    ],
  },
});

const HTTP2 = encode(ClusterSchema, {
  typedExtensionProtocolOptions: {
    [HttpProtocolOptionsSchema.typeName]: pack(HttpProtocolOptionsSchema, {
      upstreamProtocolOptions: { case: 'explicitHttpConfig', value: { protocolConfig: { case: 'http2ProtocolOptions', value: {} } } },
    }),
  },
});

const encoded = new WeakMap<LiveBackend, { readonly from: readonly Endpoint[]; readonly upstream: Upstream }>();

/** Encoded once, however many Gateways use the backend. */
export function upstreamOf(live: LiveBackend): Upstream {
  const known = encoded.get(live);
  if (known?.from === live.endpoints) {
    return known.upstream;
  }
  const upstream = { cluster: known?.upstream.cluster ?? cluster(live.backend), endpoints: assignment(live) };
  encoded.set(live, { from: live.endpoints, upstream });
  return upstream;
}

function cluster({ name, http2 }: Backend): XdsResource {
  return new XdsResource('cluster', name, [encode(ClusterSchema, { name }), EVERY_CLUSTER, ...http2 ? [HTTP2] : []]);
}

function assignment({ backend: { name }, endpoints }: LiveBackend): XdsResource {
  const lbEndpoints = endpoints.map(({ address, port }) => ({
    hostIdentifier: { case: 'endpoint', value: { address: socketAddress(address, port) } } as const,
  }));
  const localities = lbEndpoints.length > 0 ? [{ locality: {}, lbEndpoints }] : [];
  return new XdsResource('endpoint', name, [encode(ClusterLoadAssignmentSchema, { clusterName: name, endpoints: localities })]);
}
