import { setTimeout } from 'node:timers/promises';

/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Waits, but returns early on abort. It never rejects. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  return setTimeout(Math.min(ms, MAX_TIMER_MS), undefined, { signal }).catch(() => undefined);
}

/** Doubles from `baseMs` at attempt 0 up to `maxMs`, less up to half, so that clients that failed together do not retry together. */
export function backoffDelay(attempt: number, baseMs: number, maxMs: number): number {
  return Math.min(maxMs, baseMs * 2 ** attempt) * (1 - Math.random() / 2);
}
