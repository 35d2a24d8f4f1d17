import { once } from 'node:events';
import { MAX_TIMER_MS, backoffDelay } from './timing';

export interface NextRun {
  readonly requeueAfterMs?: number;
}

export interface WorkQueueOptions {
  readonly concurrency: number;
  /** Return nothing when done, or a delay to look again. A throw is retried with backoff. */
  readonly reconcile: (key: string, signal: AbortSignal) => Promise<NextRun | void>;
  readonly onError?: (key: string, error: Error, delayMs: number) => void;
  /** Default: 100 ms. */
  readonly baseDelayMs?: number;
  /** Default: 5 minutes. */
  readonly maxDelayMs?: number;
}

/** Keys in order of arrival. A key waits at most once and never runs twice at a time; added while it runs, it runs again. */
export class WorkQueue {
  private readonly waiting = new Set<string>();
  private readonly running = new Map<string, Promise<void>>();
  private readonly again = new Set<string>();
  private readonly timers = new Map<string, { readonly due: number; readonly timer: NodeJS.Timeout }>();
  private readonly failures = new Map<string, number>();
  private signal?: AbortSignal;

  constructor(private readonly options: WorkQueueOptions) {}

  /** How many keys wait for a worker. */
  public get depth(): number {
    return this.waiting.size + this.again.size;
  }

  /** Keys may be added before `run`. */
  public add(key: string): void {
    if (this.running.has(key)) {
      this.again.add(key);
    } else {
      this.waiting.add(key);
      this.dispatch();
    }
  }

  /** Of two delays for one key, the one that ends first counts. A run that starts sooner cancels it, and names its own. */
  public addAfter(key: string, delayMs: number): void {
    const due = Date.now() + delayMs;
    if (this.signal?.aborted || due >= (this.timers.get(key)?.due ?? Infinity)) {
      return;
    }
    this.cancelTimer(key);
    const timer = setTimeout(() => {
      this.timers.delete(key);
      this.add(key);
    }, Math.min(delayMs, MAX_TIMER_MS));
    this.timers.set(key, { due, timer });
  }

  /** Drops a key's delay and its history of failures. */
  public forget(key: string): void {
    this.cancelTimer(key);
    this.failures.delete(key);
  }

  /** Works until the signal aborts, then waits for the runs that have begun. */
  public async run(signal: AbortSignal): Promise<void> {
    this.signal = signal;
    this.dispatch();
    if (!signal.aborted) {
      await once(signal, 'abort');
    }
    this.timers.forEach((_, key) => this.cancelTimer(key));
    await Promise.all(this.running.values());
  }

  private dispatch(): void {
    for (const key of this.waiting) {
      if (!this.signal || this.signal.aborted || this.running.size >= this.options.concurrency) {
        return;
      }
      this.waiting.delete(key);
      this.cancelTimer(key);
      this.running.set(key, this.work(key, this.signal));
    }
  }

  private async work(key: string, signal: AbortSignal): Promise<void> {
    // Lets the key be noted as running, and keeps a key that adds itself from starving the sockets.
    await new Promise((resolve) => setImmediate(resolve));
    this.again.delete(key);
    try {
      const next = await this.options.reconcile(key, signal);
      this.failures.delete(key);
      if (next?.requeueAfterMs !== undefined) {
        this.addAfter(key, next.requeueAfterMs);
      }
    } catch (error) {
      if (!signal.aborted) {
        const failures = this.failures.get(key) ?? 0;
        const delayMs = backoffDelay(failures, this.options.baseDelayMs ?? 100, this.options.maxDelayMs ?? 300_000);
        this.failures.set(key, failures + 1);
        this.addAfter(key, delayMs);
        this.options.onError?.(key, error as Error, delayMs);
      }
    } finally {
      this.running.delete(key);
      if (this.again.delete(key)) {
        this.waiting.add(key);
      }
      this.dispatch();
    }
  }

  private cancelTimer(key: string): void {
    clearTimeout(this.timers.get(key)?.timer);
    this.timers.delete(key);
  }
}
