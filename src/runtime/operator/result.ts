import { ComponentState } from '../../contract/component';

/**
 * When to look at a Component again. A watch, a new spec or a new artifact may always wake it sooner.
 *
 * - `interval`: all is well, so at the next resync.
 * - `progress`: objects are on their way, so soon, and less often as time passes.
 * - `poll`: something outside the Component must change first, so at a steady, slow rate.
 * - `backoff`: the pass failed, so after a pause that doubles up to `retryInterval`.
 * - `retryInterval`: another try is costly and would fail alike, so after the whole of that interval.
 * - `restart`: the pass worked from a stale Component, so at once. Nothing is reported.
 * - `never`: there is nothing to do until the Component changes.
 */
export type Requeue = 'interval' | 'progress' | 'poll' | 'backoff' | 'retryInterval' | 'restart' | 'never';

/**
 * How a pass over a Component ended. Every pass has exactly one.
 *
 * A step returns it, or throws it inside a `ReconcileError`. The reconciler turns any other error into one too. It then writes the
 * state, the reason and the message to the status, unless the state is `Deleted` or the pass restarts, and queues the next pass.
 */
export interface Result {
  readonly state: ComponentState | 'Deleted';
  readonly reason: string;
  /** It goes into the status, an Event and the log, so it holds no secret. */
  readonly message: string;
  readonly requeue: Requeue;
}

export const DELETED: Result = { state: 'Deleted', reason: 'Deleted', message: '', requeue: 'never' };

/** Ends a pass from deep inside it. */
export class ReconcileError extends Error {
  /** The one that an error is, or that it wraps. */
  public static within(error: unknown): ReconcileError | undefined {
    return [error, (error as Error | undefined)?.cause].find((each): each is ReconcileError => each instanceof ReconcileError);
  }

  public constructor(public readonly result: Result, options?: ErrorOptions) {
    super(result.message, options);
  }

  public get reason(): string {
    return this.result.reason;
  }
}

/** The Component or one of its inputs is wrong. */
export function failed(reason: string, message: string, options?: ErrorOptions): ReconcileError {
  return new ReconcileError({ state: 'Error', reason, message, requeue: 'backoff' }, options);
}

/** Something that the Component needs is not there yet. */
export function pending(reason: string, message: string): ReconcileError {
  return new ReconcileError({ state: 'Pending', reason, message, requeue: 'poll' });
}

/** The Component was deleted, replaced or given a status by someone else since it was read. */
export function stale(message: string): ReconcileError {
  return new ReconcileError({ state: 'Pending', reason: 'Stale', message, requeue: 'restart' });
}

export function isStale(error: unknown): boolean {
  return ReconcileError.within(error)?.result.requeue === 'restart';
}
