import { headerFields } from './headers';
import { retryPolicy } from './retry';
import { INVALID_BACKEND, Init, duration } from './values';
import { RouteActionSchema, RouteAction_ClusterNotFoundResponseCode as NotFound } from '../gen/envoy/config/route/v3/route_components_pb';
import { FractionalPercent_DenominatorType as Denominator } from '../gen/envoy/type/v3/percent_pb';
import type { Forward, Target } from '../model/types';

/** Envoy's limit for a request on which nothing moves. */
const STREAM_IDLE_MS = 300_000;

export function forwardAction(forward: Forward, prefixRewrite: string | undefined, grpc: boolean): Init<typeof RouteActionSchema> {
  const { targets, mirrors, hostname, path, timeoutMs, retry } = forward;
  return {
    clusterSpecifier: clusters(targets),
    // gRPC clients read a 503 as UNAVAILABLE, which the API asks for.
    clusterNotFoundResponseCode: !grpc && targets.some(({ backend }) => !backend) ? NotFound.INTERNAL_SERVER_ERROR : undefined,
    prefixRewrite,
    regexRewrite: path?.replace === 'full' ? { pattern: { regex: '^.*$' }, substitution: path.value.replaceAll('\\', '\\\\') } : undefined,
    hostRewriteSpecifier: hostname ? { case: 'hostRewriteLiteral', value: hostname } : undefined,
    // Envoy's default of 15 s would cut off streams and downloads.
    timeout: duration(timeoutMs ?? 0),
    idleTimeout: timeoutMs === 0 || (timeoutMs ?? 0) > STREAM_IDLE_MS ? duration(0) : undefined,
    retryPolicy: retry && retryPolicy(retry),
    requestMirrorPolicies: mirrors.map(({ backend, perMillion }) => ({
      cluster: backend.name,
      runtimeFraction: { defaultValue: { numerator: perMillion, denominator: Denominator.MILLION } },
      disableShadowHostSuffixAppend: true,
    })),
  };
}

function clusters(targets: readonly Target[]): Init<typeof RouteActionSchema>['clusterSpecifier'] {
  const [{ backend, requestHeaders, responseHeaders }] = targets;
  if (targets.length === 1 && backend && !requestHeaders && !responseHeaders) {
    return { case: 'cluster', value: backend.name };
  }
  const weighted = targets.map((target) => ({ name: target.backend?.name ?? INVALID_BACKEND, weight: target.weight, ...headerFields(target) }));
  return { case: 'weightedClusters', value: { clusters: weighted } };
}
