import { ConditionDraft, flags, holds, standing, toConditions } from './conditions';
import { GATEWAY_GROUP } from '../../../contract/gateway-api';
import type { Acknowledgement } from '../ads/config';
import type { ListenerSet, ListenerStatus } from '../api/gateway';
import { isServed } from '../model/listeners';
import { keyOf } from '../model/references';
import type { GatewayState } from '../model/translator';
import type { Listener, Problem } from '../model/types';

const LISTENER_CONDITIONS = ['Accepted', 'Conflicted', 'ResolvedRefs', 'Programmed', 'OverlappingTLSConfig'];
export const PROGRAMMED = 'A proxy has accepted the configuration.';
export const PENDING = { reason: 'Pending', message: 'No proxy has accepted this configuration yet.' };

export interface ProxyFacts {
  readonly state: GatewayState;
  /** From every replica. */
  readonly acknowledgements: readonly Acknowledgement[];
}

type Owner = Pick<ListenerSet, 'metadata' | 'status'>;

/** Why a proxy refuses the Gateway's present configuration. */
export function refusalOf({ state, acknowledgements }: ProxyFacts): Problem | undefined {
  const error = acknowledgements.find((each) => each.generation === state.model.generation && each.error !== undefined)?.error;
  return error === undefined ? undefined : { reason: 'Invalid', message: `A proxy rejected the configuration: ${error}` };
}

/** Those of a Gateway itself, or of one ListenerSet. */
export function listenerStatuses(key: string, { metadata: { generation }, status }: Owner, facts: ProxyFacts, now: Date): ListenerStatus[] {
  const { model, routes } = facts.state;
  const current = facts.acknowledgements.filter((each) => each.generation === model.generation);
  return model.listeners.filter(({ owner }) => owner === key).map((listener) => {
    const existing = status?.listeners?.find(({ name }) => name === listener.name)?.conditions;
    // Proxies keep their configuration while the control plane restarts, so an acceptance outlives the replica that heard it.
    const taken = current.some(({ served }) => served.includes(listener.id)) || standing(existing, 'Programmed', generation)?.status === 'True';
    const drafts = listenerDrafts(listener, refusalOf(facts) ?? (taken ? undefined : PENDING));
    return {
      name: listener.name,
      supportedKinds: listener.kinds.map((kind) => ({ group: GATEWAY_GROUP, kind })),
      attachedRoutes: routes.get(listener.id)!.size,
      conditions: toConditions(drafts, LISTENER_CONDITIONS, existing, generation, now),
    };
  });
}

export function isProgrammed({ conditions }: ListenerStatus): boolean {
  return conditions.some(({ type, status }) => type === 'Programmed' && status === 'True');
}

export function listenerSetStatus(object: ListenerSet, facts: ProxyFacts, now: Date): ListenerSet['status'] {
  const key = keyOf(object);
  const { model } = facts.state;
  const parent = model.problem ?? model.invalidParameters;
  const problem = model.listenerSets.find((set) => set.key === key)?.problem
    ?? (parent && { reason: 'ParentNotAccepted', message: `The Gateway is not accepted. ${parent.message}` });
  const listeners = listenerStatuses(key, object, facts, now);
  const drafts = [
    holds('Accepted', problem, 'The ListenerSet is accepted.'),
    holds('Programmed', problem ?? refusalOf(facts) ?? (listeners.some(isProgrammed) ? undefined : PENDING), PROGRAMMED),
  ];
  return { conditions: toConditions(drafts, ['Accepted', 'Programmed'], object.status?.conditions, object.metadata.generation, now), listeners };
}

function listenerDrafts(listener: Listener, notTaken: Problem | undefined): ConditionDraft[] {
  const { problem, conflict, unresolved, closed, overlaps } = listener;
  const notServed = isServed(listener) ? undefined : { reason: 'Invalid', message: (problem ?? unresolved)!.message };
  // The API gives a ListenerSet's conflict as the reason of all three conditions.
  const lost = problem === conflict ? conflict : undefined;
  return [
    holds('Accepted', problem, 'The listener is accepted.'),
    flags('Conflicted', conflict)[0] ?? { type: 'Conflicted', status: 'False', reason: 'NoConflicts', message: 'It conflicts with no other.' },
    holds('ResolvedRefs', unresolved ?? closed, 'All references are resolved.'),
    holds('Programmed', lost ?? notServed ?? notTaken, PROGRAMMED),
    ...flags('OverlappingTLSConfig', overlaps === undefined ? undefined : {
      reason: 'OverlappingHostnames',
      message: `Listener ${overlaps} matches some of the same hosts. A request on a connection that was made for the other gets 421.`,
    }),
  ];
}
