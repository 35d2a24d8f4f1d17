import type { HttpFilter } from './filter';
import { durationMillis } from '../../../../contract/duration';
import { StatefulSessionPerRouteSchema, StatefulSessionSchema } from '../../gen/envoy/extensions/filters/http/stateful_session/v3/stateful_session_pb';
import { CookieBasedSessionStateSchema } from '../../gen/envoy/extensions/http/stateful_session/cookie/v3/cookie_pb';
import { duration, pack } from '../values';

/** It is no guard, so the narrowest policy decides. */
export const SESSION_FILTER: HttpFilter = {
  name: 'session-affinity',
  define: () => pack(StatefulSessionSchema, {}),
  configure: ({ policies }) => {
    const affinity = policies.flatMap(({ sessionAffinity }) => sessionAffinity ?? []).at(-1);
    if (!affinity) {
      return undefined;
    }
    const cookie = { name: affinity.cookie, path: '/', ttl: duration(durationMillis(affinity.ttl ?? '0')!) };
    const sessionState = { name: 'envoy.http.stateful_session.cookie', typedConfig: pack(CookieBasedSessionStateSchema, { cookie }) };
    return pack(StatefulSessionPerRouteSchema, { override: { case: 'statefulSession', value: { sessionState } } });
  },
};
