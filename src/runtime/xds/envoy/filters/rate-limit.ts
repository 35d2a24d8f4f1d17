/** The buckets are in the filter's shared settings. In a route table they would be refilled by every change to any route. */
import { HttpFilter, ON, Packed, Scope } from './filter';
import { durationMillis } from '../../../../contract/duration';
import type { RateLimitSchema, RateLimit_ActionSchema } from '../../gen/envoy/config/route/v3/route_components_pb';
import { VhRateLimitsOptions } from '../../gen/envoy/extensions/common/ratelimit/v3/ratelimit_pb';
import { LocalRateLimitSchema } from '../../gen/envoy/extensions/filters/http/local_ratelimit/v3/local_rate_limit_pb';
import type { Policy } from '../../model/types';
import { Init, duration, pack } from '../values';

const POLICY = 'policy';
/** For each policy. The address that has been quiet longest is forgotten first. */
const MAX_COUNTED_ADDRESSES = 10_000;
const ALWAYS = { defaultValue: { numerator: 100 } };
const BY_ADDRESS: Init<typeof RateLimit_ActionSchema> = { actionSpecifier: { case: 'remoteAddress', value: {} } };
const UNLIMITED = { maxTokens: 2 ** 31, tokensPerFill: 2 ** 31, fillInterval: duration(1000) };

export const RATE_LIMIT_FILTER: HttpFilter = {
  name: 'rate-limit',
  shared: { typeName: LocalRateLimitSchema.typeName, define: buckets },
  configure: ({ policies }) => policies.some(({ rateLimit }) => rateLimit) ? ON : undefined,
};

/** The `rate_limits` of a virtual host or a route, which name the buckets that its requests draw on. */
export function rateLimits(policies: readonly Policy[] = []): Init<typeof RateLimitSchema>[] {
  return policies.filter(({ rateLimit }) => rateLimit).map(({ key, rateLimit }) => ({
    actions: [
      { actionSpecifier: { case: 'genericKey', value: { descriptorKey: POLICY, descriptorValue: key } } },
      ...rateLimit!.byClientAddress ? [BY_ADDRESS] : [],
    ],
  }));
}

function buckets(scopes: readonly Scope[]): Packed {
  const limits = new Map(scopes.flatMap(({ policies }) => policies.flatMap(({ key, rateLimit }) => rateLimit ? [[key, rateLimit] as const] : [])));
  return pack(LocalRateLimitSchema, {
    statPrefix: 'policies',
    filterEnabled: ALWAYS,
    filterEnforced: ALWAYS,
    tokenBucket: UNLIMITED,
    alwaysConsumeDefaultTokenBucket: false,
    vhRateLimits: VhRateLimitsOptions.INCLUDE,
    maxDynamicDescriptors: MAX_COUNTED_ADDRESSES,
    descriptors: [...limits.keys()].sort().map((key) => {
      const { requests, per, byClientAddress } = limits.get(key)!;
      return {
        // An entry with no value has a bucket for each.
        entries: [{ key: POLICY, value: key }, ...byClientAddress ? [{ key: 'remote_address' }] : []],
        tokenBucket: { maxTokens: requests, tokensPerFill: requests, fillInterval: duration(durationMillis(per)!) },
      };
    }),
  });
}
