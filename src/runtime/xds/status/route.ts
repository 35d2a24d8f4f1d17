import { isDeepStrictEqual } from 'node:util';
import { ConditionDraft, flags, holds, toConditions } from './conditions';
import { CONTROLLER_NAME } from '../../../contract/gateway';
import type { Route, RouteParentStatus, RouteStatus } from '../api/route';
import { summarize } from '../model/attachment';
import type { ParentState, RouteState } from '../model/translator';

const ROUTE_CONDITIONS = ['Accepted', 'ResolvedRefs', 'PartiallyInvalid'];
const MAX_PARENTS = 32;

/** Changes only our own entries, and keeps the order of the list, so that two controllers do not take turns at rewriting it. */
export function routeStatus(object: Route, state: RouteState | undefined, now: Date): RouteStatus {
  const unplaced = new Set(state?.parents);
  const entry = (parent: ParentState, existing?: RouteParentStatus): RouteParentStatus => {
    unplaced.delete(parent);
    const conditions = toConditions(drafts(state!, parent), ROUTE_CONDITIONS, existing?.conditions, object.metadata.generation, now);
    return { parentRef: parent.ref, controllerName: CONTROLLER_NAME, conditions };
  };
  const kept = (object.status?.parents ?? []).flatMap((existing) => {
    if (existing.controllerName !== CONTROLLER_NAME) {
      return [existing];
    }
    const parent = [...unplaced].find(({ ref }) => isDeepStrictEqual(ref, existing.parentRef));
    return parent ? [entry(parent, existing)] : [];
  });
  return { parents: [...kept, ...[...unplaced].map((parent) => entry(parent))].slice(0, MAX_PARENTS) };
}

function drafts({ model, overBudget }: RouteState, { problem }: ParentState): ConditionDraft[] {
  const notAccepted = problem ?? overBudget;
  const dropped = model.dropped.map(({ message }) => ({ reason: 'UnsupportedValue', message: `Dropped ${message}` }));
  return [
    holds('Accepted', notAccepted, 'The route is accepted.'),
    holds('ResolvedRefs', model.unresolved.length > 0 ? summarize(model.unresolved) : undefined, 'All references are resolved.'),
    ...flags('PartiallyInvalid', !notAccepted && dropped.length > 0 ? summarize(dropped) : undefined),
  ];
}
