import type { HttpFilter, Level } from './filter';
import { ApiVersion } from '../../gen/envoy/config/core/v3/config_source_pb';
import type { HttpUriSchema } from '../../gen/envoy/config/core/v3/http_uri_pb';
import { CheckSettingsSchema, ExtAuthzPerRouteSchema, ExtAuthzSchema } from '../../gen/envoy/extensions/filters/http/ext_authz/v3/ext_authz_pb';
import { MAX_AUTHORIZERS } from '../../model/policies';
import type { Authorizer } from '../../model/types';
import { INVALID_BACKEND, Init, duration, pack } from '../values';

/** An Envoy that is too old to take the service from a route asks this one, which does not exist, and so refuses the request. */
const DEFINITION = pack(ExtAuthzSchema, {
  services: { case: 'httpService', value: { serverUri: serverUri(INVALID_BACKEND, 1000) } },
  transportApiVersion: ApiVersion.V3,
  statusOnError: { code: 503 },
  allowedHeaders: { patterns: [{ matchPattern: { case: 'safeRegex', value: { regex: '.+' } } }] },
});

export function authorizerFilters(level: Level): HttpFilter[] {
  return Array.from({ length: MAX_AUTHORIZERS }, (_, index) => ({
    name: `authorizer.${level}.${index}`,
    define: () => DEFINITION,
    configure: (scope) => {
      const chosen = scope.level === level ? scope.policies.flatMap(({ authorizer }) => authorizer ?? []).at(index) : undefined;
      return chosen && pack(ExtAuthzPerRouteSchema, { override: { case: 'checkSettings', value: { serviceOverride: service(chosen) } } });
    },
  }));
}

function service({ grpc, backend, pathPrefix, timeoutMs, headers }: Authorizer): Init<typeof CheckSettingsSchema>['serviceOverride'] {
  if (grpc) {
    const envoyGrpc = { clusterName: backend.name, authority: 'authorizer' };
    return { case: 'grpcService', value: { targetSpecifier: { case: 'envoyGrpc', value: envoyGrpc }, timeout: duration(timeoutMs) } };
  }
  const patterns = headers.map((value) => ({ matchPattern: { case: 'exact', value } as const }));
  const authorizationResponse = patterns.length > 0 ? { allowedUpstreamHeaders: { patterns } } : undefined;
  return { case: 'httpService', value: { serverUri: serverUri(backend.name, timeoutMs), pathPrefix, authorizationResponse } };
}

function serverUri(cluster: string, timeoutMs: number): Init<typeof HttpUriSchema> {
  return { uri: 'authorizer', httpUpstreamType: { case: 'cluster', value: cluster }, timeout: duration(timeoutMs) };
}
