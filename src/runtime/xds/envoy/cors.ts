import type { AnySchema } from '@bufbuild/protobuf/wkt';
import { Init, pack } from './values';
import { CorsPolicySchema } from '../gen/envoy/extensions/filters/http/cors/v3/cors_pb';
import type { StringMatcherSchema } from '../gen/envoy/type/matcher/v3/string_pb';
import type { Cors } from '../model/types';

export const CORS_FILTER = 'envoy.filters.http.cors';

/** For a wildcard, Envoy echoes the origin, method or headers of the request, which is right with credentials too. */
export function corsPolicy(cors: Cors): Record<string, Init<typeof AnySchema>> {
  return {
    [CORS_FILTER]: pack(CorsPolicySchema, {
      allowOriginStringMatch: cors.origins.map(originMatcher),
      allowMethods: cors.methods.join(', '),
      allowHeaders: cors.headers.join(', '),
      exposeHeaders: cors.exposedHeaders.join(', '),
      maxAge: String(cors.maxAgeSeconds),
      allowCredentials: cors.credentials,
      forwardNotMatchingPreflights: false,
    }),
  };
}

function originMatcher(origin: string): Init<typeof StringMatcherSchema> {
  if (origin === '*' || !origin.includes('*')) {
    return { matchPattern: { case: 'exact', value: origin } };
  }
  return { matchPattern: { case: 'safeRegex', value: { regex: origin.replaceAll('.', '\\.').replace('*', '[a-z0-9_.-]+') } } };
}
