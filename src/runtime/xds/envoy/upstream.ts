import { HTTP2_WINDOWS } from './connection-manager';
import { backendSocket } from './tls';
import { BUFFER_BYTES, FROM_ADS, duration, pack, socketAddress } from './values';
import type { Upstream } from '../ads/config';
import { encode } from '../ads/protobuf';
import { XdsResource } from '../ads/resource';
import { ClusterSchema, Cluster_DiscoveryType, Cluster_LbPolicy } from '../gen/envoy/config/cluster/v3/cluster_pb';
import { ClusterLoadAssignmentSchema } from '../gen/envoy/config/endpoint/v3/endpoint_pb';
import { HttpProtocolOptionsSchema } from '../gen/envoy/extensions/upstreams/http/v3/http_protocol_options_pb';
import type { LiveBackend } from '../model/backend-pool';
import type { Backend, Certificate, Endpoint, GatewayModel } from '../model/types';

/** Envoy's defaults, 1024 requests and 3 retries at a time, would shed the load of one busy Service. */
const CONCURRENCY_LIMIT = 100_000;

const EVERY_CLUSTER = encode(ClusterSchema, {
  clusterDiscoveryType: { case: 'type', value: Cluster_DiscoveryType.EDS },
  edsClusterConfig: { edsConfig: FROM_ADS },
  connectTimeout: duration(3000),
  perConnectionBufferLimitBytes: BUFFER_BYTES,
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
      upstreamProtocolOptions: { case: 'explicitHttpConfig', value: { protocolConfig: { case: 'http2ProtocolOptions', value: HTTP2_WINDOWS } } },
    }),
  },
});

/** What a Gateway adds to each of its clusters. */
export interface ClusterSettings {
  /** The same for equal settings. */
  readonly id: string;
  readonly outlierDetection: Uint8Array;
  readonly clientCertificate?: Certificate;
}

export function clusterSettings({ parameters, clientCertificate }: GatewayModel): ClusterSettings {
  const { enabled = true, consecutiveErrors = 5, ejectionSeconds = 30 } = parameters.outlierDetection ?? {};
  // With half of the endpoints left, a request that fails everywhere cannot take a Service down.
  const outlierDetection = {
    consecutive5xx: consecutiveErrors, baseEjectionTime: duration(ejectionSeconds * 1000), maxEjectionPercent: 50, enforcingSuccessRate: 0,
  };
  return {
    id: [enabled, consecutiveErrors, ejectionSeconds, clientCertificate?.version].join(),
    outlierDetection: encode(ClusterSchema, enabled ? { outlierDetection } : {}),
    clientCertificate,
  };
}

const encoded = new WeakMap<LiveBackend, { readonly from: readonly Endpoint[]; readonly settings: string; readonly upstream: Upstream }>();

/** Encoded once, however many Gateways with the same settings use the backend. */
export function upstreamOf(live: LiveBackend, settings: ClusterSettings): Upstream {
  const known = encoded.get(live);
  const sameCluster = known?.settings === settings.id ? known.upstream.cluster : undefined;
  const sameEndpoints = known?.from === live.endpoints ? known.upstream.endpoints : undefined;
  if (sameCluster && sameEndpoints) {
    return known!.upstream;
  }
  const upstream = { cluster: sameCluster ?? cluster(live.backend, settings), endpoints: sameEndpoints ?? assignment(live) };
  encoded.set(live, { from: live.endpoints, settings: settings.id, upstream });
  return upstream;
}

function cluster({ name, http2, tls }: Backend, { outlierDetection, clientCertificate }: ClusterSettings): XdsResource {
  const own = encode(ClusterSchema, { name, transportSocket: tls && backendSocket(tls, http2, clientCertificate) });
  return new XdsResource('cluster', name, [own, EVERY_CLUSTER, outlierDetection, ...http2 ? [HTTP2] : []]);
}

function assignment({ backend: { name }, endpoints }: LiveBackend): XdsResource {
  const lbEndpoints = endpoints.map(({ address, port, weight }) => ({
    loadBalancingWeight: weight,
    hostIdentifier: { case: 'endpoint', value: { address: socketAddress(address, port) } } as const,
  }));
  const localities = lbEndpoints.length > 0 ? [{ locality: {}, lbEndpoints }] : [];
  return new XdsResource('endpoint', name, [encode(ClusterLoadAssignmentSchema, { clusterName: name, endpoints: localities })]);
}
