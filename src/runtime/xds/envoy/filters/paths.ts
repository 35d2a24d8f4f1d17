/** Refuses the spellings of a path that Envoy and a backend would read differently. */
import { HttpFilter, ON, Packed } from './filter';
import { admitting, not } from './rbac';
import { RBACSchema } from '../../gen/envoy/extensions/filters/http/rbac/v3/rbac_pb';
import { isGuard } from '../../model/policies';
import { pack } from '../values';

const ESCAPED_SLASH = '(?:%2f|%5c)';
const DOTS = '(?:\\.|%2e){1,2}';

function refusing(pattern: string): Packed {
  // \C is any byte, where a dot would not match text that is not UTF-8.
  const path = { matchPattern: { case: 'safeRegex', value: { regex: `(?i)\\C*(?:${pattern})\\C*` } } } as const;
  return pack(RBACSchema, { rules: admitting(not({ identifier: { case: 'urlPath', value: { rule: { case: 'path', value: path } } } })) });
}

/** Envoy resolves plain dot segments itself. */
const DOT_SEGMENTS: HttpFilter = {
  name: 'dot-segments',
  alwaysOn: true,
  define: () => refusing(`${ESCAPED_SLASH}${DOTS}(?:/|${ESCAPED_SLASH}|;|$)|/${DOTS}(?:${ESCAPED_SLASH}|;)`),
};

/** The parameter, if it is given, decides instead. */
const ESCAPED_SLASHES: HttpFilter = {
  name: 'escaped-slashes',
  define: ({ http }) => http?.escapedSlashes ? undefined : refusing(ESCAPED_SLASH),
  configure: ({ level, policies }) => level === 'listener' && policies.some(isGuard) ? ON : undefined,
};

/** Servlet containers read `/closed;x` as `/closed`, and most servers merge slashes. */
const AMBIGUOUS_SEGMENTS: HttpFilter = { name: 'ambiguous-segments', define: () => refusing(';|//') };

export const PATH_FILTERS = [DOT_SEGMENTS, ESCAPED_SLASHES, AMBIGUOUS_SEGMENTS];

/** For a host on which some rule has a guard, which a request evades if it matches another rule. */
export const STRICT_PATHS = { [ESCAPED_SLASHES.name]: ON, [AMBIGUOUS_SEGMENTS.name]: ON };
