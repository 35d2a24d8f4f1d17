import type { HttpFilter, Level } from './filter';
import { BufferPerRouteSchema, BufferSchema } from '../../gen/envoy/extensions/filters/http/buffer/v3/buffer_pb';
import { pack } from '../values';

/** The proxy holds a body until it is whole, since a chunked one does not say how long it is. */
export function bodyLimitFilter(level: Level): HttpFilter {
  return {
    name: `body-limit.${level}`,
    buffers: true,
    define: () => pack(BufferSchema, { maxRequestBytes: 1 }),
    configure: (scope) => {
      const limits = scope.level === level ? scope.policies.flatMap(({ maxRequestBodyBytes }) => maxRequestBodyBytes ?? []) : [];
      if (limits.length === 0) {
        return undefined;
      }
      return pack(BufferPerRouteSchema, { override: { case: 'buffer', value: { maxRequestBytes: Math.min(...limits) } } });
    },
  };
}
