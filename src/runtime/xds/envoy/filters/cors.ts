import type { HttpFilter } from './filter';
import { CorsPolicySchema, CorsSchema } from '../../gen/envoy/extensions/filters/http/cors/v3/cors_pb';
import type { StringMatcherSchema } from '../../gen/envoy/type/matcher/v3/string_pb';
import { Init, pack } from '../values';

export const CORS_FILTER: HttpFilter = {
  name: 'envoy.filters.http.cors',
  define: () => pack(CorsSchema, {}),
  // For a wildcard, Envoy echoes the origin, method or headers of the request, which is right with credentials too.
  configure: ({ cors }) => cors && pack(CorsPolicySchema, {
    allowOriginStringMatch: cors.origins.map(originMatcher),
    allowMethods: cors.methods.join(', '),
    allowHeaders: cors.headers.join(', '),
    exposeHeaders: cors.exposedHeaders.join(', '),
    maxAge: String(cors.maxAgeSeconds),
    allowCredentials: cors.credentials,
    forwardNotMatchingPreflights: false,
  }),
};

function originMatcher(origin: string): Init<typeof StringMatcherSchema> {
  if (origin === '*' || !origin.includes('*')) {
    return { matchPattern: { case: 'exact', value: origin } };
  }
  return { matchPattern: { case: 'safeRegex', value: { regex: origin.replaceAll('.', '\\.').replace('*', '[a-z0-9_.-]+') } } };
}
