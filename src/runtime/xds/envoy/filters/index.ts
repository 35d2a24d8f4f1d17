import { addressFilter } from './addresses';
import { authorizerFilters } from './authorizer';
import { bodyLimitFilter } from './body-limit';
import { COMPRESSION_FILTERS } from './compression';
import { CORS_FILTER } from './cors';
import type { HttpFilter, Level, Packed, Scope } from './filter';
import { jwtFilters } from './jwt';
import { PATH_FILTERS } from './paths';
import { RATE_LIMIT_FILTER } from './rate-limit';
import { SESSION_FILTER } from './session';
import { FORGEABLE_HEADER_FILTER, trustedHeaderFilter } from './trusted-headers';

const LEVELS: readonly Level[] = ['listener', 'rule'];

/** In the order in which they see a request. CORS comes before tokens, since a browser's preflight has none. */
export const HTTP_FILTERS: readonly HttpFilter[] = [
  ...PATH_FILTERS,
  ...LEVELS.map(addressFilter),
  CORS_FILTER,
  RATE_LIMIT_FILTER,
  FORGEABLE_HEADER_FILTER,
  ...LEVELS.flatMap((level) => [...jwtFilters(level), trustedHeaderFilter(level), ...authorizerFilters(level)]),
  ...LEVELS.map(bodyLimitFilter),
  ...COMPRESSION_FILTERS,
  SESSION_FILTER,
];

/** The `typed_per_filter_config` of a scope. */
export function filterSettings(scope: Scope): Record<string, Packed> {
  if (scope.policies.length === 0 && !scope.cors && !scope.forgeable) {
    return {};
  }
  return Object.fromEntries(HTTP_FILTERS.flatMap((filter) => {
    const settings = filter.configure?.(scope);
    return settings ? [[filter.name, settings]] : [];
  }));
}
