import { Init, duration, extension } from './values';
import type { RetryPolicySchema } from '../gen/envoy/config/route/v3/route_components_pb';
import { PreviousHostsPredicateSchema } from '../gen/envoy/extensions/retry/host/previous_hosts/v3/previous_hosts_pb';
import type { Retry } from '../model/types';

/** Only for faults that show that no backend saw the request, so it is safe for every method. It hides a pod that has just gone. */
export const SAFE_RETRY: Init<typeof RetryPolicySchema> = {
  retryOn: 'connect-failure,refused-stream,reset-before-request',
  numRetries: 2,
  retryHostPredicate: [extension('envoy.retry_host_predicates.previous_hosts', PreviousHostsPredicateSchema, {})],
  hostSelectionRetryMaxAttempts: 5n,
};

/** What a rule asks for itself. */
export function retryPolicy({ attempts, statuses, backoffMs, attemptTimeoutMs }: Retry): Init<typeof RetryPolicySchema> {
  return {
    ...SAFE_RETRY,
    retryOn: 'connect-failure,refused-stream,reset,retriable-status-codes',
    numRetries: attempts,
    retriableStatusCodes: [...statuses],
    perTryTimeout: attemptTimeoutMs ? duration(attemptTimeoutMs) : undefined,
    retryBackOff: backoffMs ? { baseInterval: duration(backoffMs) } : undefined,
  };
}
