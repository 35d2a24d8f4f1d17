import type { Cors } from './types';
import type { CorsFilter } from '../api/route';

export function cors(filter: CorsFilter = {}): Cors {
  const credentials = filter.allowCredentials ?? false;
  return {
    // Browsers send an origin in lower case, and without its scheme's own port.
    origins: (filter.allowOrigins ?? []).map((origin) => origin.toLowerCase().replace(/^(http:.*):80$|^(https:.*):443$/, '$1$2')),
    methods: filter.allowMethods ?? [],
    headers: filter.allowHeaders ?? [],
    exposedHeaders: (filter.exposeHeaders ?? []).filter((name) => !(credentials && name === '*')),
    credentials,
    maxAgeSeconds: filter.maxAge ?? 5,
  };
}
