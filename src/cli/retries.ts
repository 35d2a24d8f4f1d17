import { setTimeout as sleep } from 'node:timers/promises';
import { backoffDelay } from '../runtime/kube/timing';

/** By the SDK's class of error. The throttling retries last about a minute in all. */
const MAX_RETRIES: Record<string, number | undefined> = { THROTTLING: 12, TRANSIENT: 4 };

interface RetryToken {
  getRetryCount(): number;
  getRetryDelay(): number;
}

const tokenFor = (retries: number): RetryToken => ({ getRetryCount: () => retries, getRetryDelay: () => 0 });

/**
 * Each call backs off by itself, so a fixed number of workers settles at the rate that AWS allows.
 *
 * Neither of the SDK's modes suits thousands of calls. The standard one gives up when its quota of retries is spent, and the adaptive one drops to a
 * call every two seconds if it is throttled early on.
 */
export const RETRY_STRATEGY = {
  acquireInitialRetryToken: async (): Promise<RetryToken> => tokenFor(0),
  async refreshRetryTokenForRetry(token: RetryToken, { errorType }: { errorType: string }): Promise<RetryToken> {
    const retries = token.getRetryCount();
    if (retries >= (MAX_RETRIES[errorType] ?? 0)) {
      // The SDK drops this, and throws the call's own error.
      throw new Error('No retry is left');
    }
    await sleep(backoffDelay(retries, 200, 10_000));
    return tokenFor(retries + 1);
  },
  recordSuccess: (): void => undefined,
};
