/** Changes that an apply cannot make. */
import { ApplyError } from './errors';
import { groupKind } from './kinds';
import { ANNOTATIONS } from '../../contract/apply';
import { ApiError, KubeObject, ObjectRef } from '../kube';

const STRATEGY_FIELDS: Record<string, string | undefined> = {
  'Deployment.apps': 'strategy',
  'StatefulSet.apps': 'updateStrategy',
  'DaemonSet.apps': 'updateStrategy',
};

/**
 * The strategy to set by a patch, if the object is to stop rolling.
 *
 * The server's default for `rollingUpdate` has no owner, so no apply removes it, and it is refused beside any other type.
 */
export function strategyPatch(live: KubeObject, manifest: KubeObject): { field: string; type: string } | undefined {
  const field = STRATEGY_FIELDS[groupKind(live)];
  const { type = 'RollingUpdate', rollingUpdate } = (field && manifest.spec?.[field]) ?? {};
  return field && type && type !== 'RollingUpdate' && !rollingUpdate && live.spec?.[field]?.rollingUpdate ? { field, type } : undefined;
}

/** Adds the way out to the server's refusal of a change to an immutable field. */
export function withRemedy(error: unknown, ref: ObjectRef): unknown {
  if (!(error instanceof ApiError && error.status === 422 && /immutable|cannot change|may not change|updates to .* forbidden/i.test(error.message))) {
    return error;
  }
  const remedy = `To have it deleted and created again, annotate its manifest with ${ANNOTATIONS.updatePolicy}: recreate`;
  return new ApplyError('Rejected', `${error.message}. ${remedy}.`, ref, error);
}
