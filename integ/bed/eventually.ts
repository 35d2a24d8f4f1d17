import { setTimeout as sleep } from 'node:timers/promises';

export interface EventuallyOptions {
  /** @default 60000 */
  readonly timeoutMs?: number;
  /** Ends the wait at once, with the signal's reason. */
  readonly signal?: AbortSignal;
}

/** Calls `check` until it neither throws nor returns `false`, and returns its value. At the limit, throws its last error. */
export async function eventually<T>(check: () => T | Promise<T>, options: EventuallyOptions = {}): Promise<T> {
  const deadline = Date.now() + (options.timeoutMs ?? 60_000);
  for (let pauseMs = 20; ; pauseMs = Math.min(pauseMs * 1.5, 250)) {
    options.signal?.throwIfAborted();
    try {
      const value = await check();
      if (value === false) {
        throw new Error(`This never became true: ${check}`);
      }
      return value;
    } catch (error) {
      if (Date.now() > deadline) {
        throw error;
      }
    }
    await sleep(pauseMs);
  }
}
