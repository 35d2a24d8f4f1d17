import type { HttpFilter, Level } from './filter';
import { carrierOf } from './jwt';
import type { HeaderMutationSchema as MutationSchema } from '../../gen/envoy/config/common/mutation_rules/v3/mutation_rules_pb';
import { HeaderMutationPerRouteSchema, HeaderMutationSchema } from '../../gen/envoy/extensions/filters/http/header_mutation/v3/header_mutation_pb';
import { underscoreSpellings } from '../../model/headers';
import { trustedHeaders } from '../../model/policies';
import { Init, pack } from '../values';

type Mutation = Init<typeof MutationSchema>;

/** Removes what the backend would take as the word of another rule's guard. It runs before any guard writes. */
export const FORGEABLE_HEADER_FILTER: HttpFilter = {
  name: 'forgeable-headers',
  define: () => pack(HeaderMutationSchema, {}),
  configure: ({ forgeable }) => forgeable && pack(HeaderMutationPerRouteSchema, { mutations: { requestMutations: forgeable.map(remove) } }),
};

/** Removes what a client has sent under the names that guards write, in every spelling, and then puts the claims there. */
export function trustedHeaderFilter(level: Level): HttpFilter {
  return {
    name: `trusted-headers.${level}`,
    define: () => pack(HeaderMutationSchema, {}),
    configure: (scope) => {
      const policies = scope.level === level ? scope.policies : [];
      const claimed = [...new Set(policies.flatMap(({ jwt }) => jwt?.claimHeaders.map(({ header }) => header) ?? []))];
      const requestMutations = [
        ...trustedHeaders(policies).flatMap((name) => [name, ...underscoreSpellings(name)]).map(remove),
        ...claimed.flatMap((name) => [copy(carrierOf(name), name), remove(carrierOf(name))]),
      ];
      return requestMutations.length > 0 ? pack(HeaderMutationPerRouteSchema, { mutations: { requestMutations } }) : undefined;
    },
  };
}

function remove(name: string): Mutation {
  return { action: { case: 'remove', value: name } };
}

function copy(from: string, to: string): Mutation {
  return { action: { case: 'append', value: { header: { key: to, value: `%REQ(${from})%` } } } };
}
