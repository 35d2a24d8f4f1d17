import { Pass, hasTimedOut } from './pass';
import { ApplyError } from '../../apply';
import { isForbidden, isTransient } from '../../kube';
import { RenderError } from '../generate';
import { ReconcileError, Result, isStale } from '../result';

/** The result of a pass that threw. It throws again what must not be reported: the end of the term, and a stale Component. */
export function resultOf(error: Error, pass: Pass): Result {
  if (pass.signal.aborted || isStale(error)) {
    throw error;
  }
  const { message } = error;
  const known = ReconcileError.within(error)?.result;
  const requeue = known?.requeue ?? 'backoff';
  const failure = (reason: string): Result => ({ state: 'Error', reason, message, requeue });
  if (pass.component.metadata.deletionTimestamp) {
    return { state: 'DeletionPending', reason: 'DeletionRetrying', message, requeue };
  }
  if (known) {
    return { ...known, message };
  }
  if (isTransient(error) || isTransient(error.cause) || (error instanceof ApplyError && error.reason === 'Unavailable')) {
    return hasTimedOut(pass) ? failure('Timeout') : { state: 'Pending', reason: 'Retrying', message, requeue };
  }
  if (error instanceof RenderError && error.reason === 'LimitExceeded') {
    // It has just used all that a render may use, and would again.
    return { ...failure('RenderFailed'), requeue: 'retryInterval' };
  }
  if (error instanceof RenderError) {
    return failure(error.reason === 'LookupFailed' ? error.reason : 'RenderFailed');
  }
  if (error instanceof ApplyError) {
    return failure(error.reason);
  }
  return failure(isForbidden(error) ? 'Forbidden' : 'Error');
}
