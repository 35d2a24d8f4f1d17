import type { Condition } from '../api/meta';
import type { Problem } from '../model/types';

/** A condition, before it has a generation and a time. */
export type ConditionDraft = Pick<Condition, 'type' | 'status' | 'reason' | 'message'>;

/** Well under the API's limit of 32,768, since a route has up to three conditions for each of 32 parents. */
const MAX_MESSAGE_LENGTH = 4096;

/** True unless there is a problem. */
export function holds(type: string, problem: Problem | undefined, message: string): ConditionDraft {
  return problem ? { type, status: 'False', ...problem } : { type, status: 'True', reason: type, message };
}

/** Present, and true, only while there is a problem. */
export function flags(type: string, problem: Problem | undefined): ConditionDraft[] {
  return problem ? [{ type, status: 'True', ...problem }] : [];
}

/** A condition that was written for this generation. */
export function standing(conditions: readonly Condition[] | undefined, type: string, generation: number | undefined): Condition | undefined {
  return conditions?.find((condition) => condition.type === type && condition.observedGeneration === generation);
}

/** Dates the drafts. Conditions of types outside `owned` are another controller's, and stay. */
export function toConditions(
  drafts: readonly ConditionDraft[], owned: readonly string[], existing: readonly Condition[] | undefined, generation: number | undefined, now: Date,
): Condition[] {
  const ours = drafts.map(({ type, status, reason, message }) => ({
    type,
    status,
    reason,
    message: message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH).replace(/[\uD800-\uDBFF]$/, '')}...` : message,
    observedGeneration: generation,
    lastTransitionTime: existing?.find((old) => old.type === type && old.status === status)?.lastTransitionTime
      ?? now.toISOString().replace(/\.\d+/, ''),
  }));
  return [...ours, ...existing?.filter(({ type }) => !owned.includes(type)) ?? []];
}
