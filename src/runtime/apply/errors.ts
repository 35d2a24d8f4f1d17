import { ApiError, ObjectRef, UnknownKindError, describeRef, isForbidden, isTransient, isUnauthorized } from '../kube';

/**
 * - `InvalidManifest`: the objects are wrong, whatever the cluster holds.
 * - `OwnershipConflict`: an object exists and may not be adopted.
 * - `Forbidden`: a 401 or a 403.
 * - `Rejected`: the API server refused the object, or does not know its kind.
 * - `Unavailable`: a fault that may pass by itself.
 */
export type ApplyErrorReason = 'InvalidManifest' | 'OwnershipConflict' | 'Forbidden' | 'Rejected' | 'Unavailable';

export class ApplyError extends Error {
  /** Classifies any error, and keeps it as the cause. */
  public static from(error: unknown, ref?: ObjectRef): ApplyError {
    return error instanceof ApplyError ? error : new ApplyError(reasonOf(error), (error as Error).message, ref, error);
  }

  public override readonly name = 'ApplyError';

  constructor(public readonly reason: ApplyErrorReason, problem: string, public readonly ref?: ObjectRef, cause?: unknown) {
    super(ref ? `${describeRef(ref)}: ${problem}` : problem, { cause });
  }
}

function reasonOf(error: unknown): ApplyErrorReason {
  if (isForbidden(error) || isUnauthorized(error)) {
    return 'Forbidden';
  }
  const refused = error instanceof ApiError && !isTransient(error) && error.status !== 409;
  return refused || error instanceof UnknownKindError ? 'Rejected' : 'Unavailable';
}
