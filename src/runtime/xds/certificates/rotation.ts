import { type CaState, phaseOf } from './ca-state';
import { type Credential, validity } from './credential';
import { expiresAtMs } from './serving-certificate';

/** Whether the leader should make a new root. It applies only when none is supplied. */
export function needsNewRoot(state: CaState | undefined, request: string, nowMs: number): boolean {
  if (!state) {
    return true;
  }
  if (phaseOf(state) !== 'Stable') {
    return expiresAtMs(state.next ?? state.current) <= nowMs;
  }
  const { fromMs, toMs } = validity(state.current.root);
  return state.source === 'supplied' || (request !== '' && request !== state.request) || nowMs >= fromMs + (toMs - fromMs) * 2 / 3;
}

export interface Wish {
  readonly credential: Credential;
  readonly source: CaState['source'];
  readonly request: string;
}

/** The first step from `state` towards serving with another credential. It returns `state` itself if there is none to take now. */
export function adopt(state: CaState | undefined, { credential, source, request }: Wish, nowMs: number): CaState {
  const begun = { source, request, sinceMs: nowMs };
  // Nobody can connect with what has expired, so there is nothing to keep working.
  if (!state || (expiresAtMs(state.current) <= nowMs && credential.root !== state.current.root)) {
    return { ...begun, current: credential };
  }
  if (credential.certificate === (state.next ?? state.current).certificate && credential.root === (state.next ?? state.current).root) {
    return state;
  }
  if (credential.root === state.current.root) {
    // A renewal. While publishing it calls the rotation off, which is safe because nothing has been served from `next`.
    return { ...state, source, current: credential, next: undefined };
  }
  if (credential.root === state.previousRoot) {
    // Going back to a root that every proxy still trusts.
    return { ...begun, current: credential, previousRoot: state.current.root };
  }
  if (state.previousRoot) {
    return state;
  }
  return { ...begun, current: state.current, next: credential };
}

/** The next phase. Take it only when nobody is awaited, or when `isOverdue`. */
export function advance(state: CaState, nowMs: number): CaState {
  const { next, current, source, request } = state;
  return next ? { source, request, sinceMs: nowMs, current: next, previousRoot: current.root } : { source, request, sinceMs: nowMs, current };
}

/** Whether waiting has lost its point, because the old side has expired. */
export function isOverdue(state: CaState, nowMs: number): boolean {
  return (state.previousRoot ? validity(state.previousRoot).toMs : expiresAtMs(state.current)) <= nowMs;
}
