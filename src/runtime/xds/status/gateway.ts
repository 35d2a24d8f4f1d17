import { ConditionDraft, flags, holds, toConditions } from './conditions';
import type { Acknowledgement } from '../ads/config';
import type { Gateway, GatewayStatus, ListenerStatus } from '../api/gateway';
import { Condition, GATEWAY_GROUP } from '../api/meta';
import type { DeploymentReport } from '../managed-gateway';
import { isServed } from '../model/gateway';
import type { GatewayState } from '../model/translator';
import type { GatewayModel, Listener, Problem } from '../model/types';

const GATEWAY_CONDITIONS = ['Accepted', 'Programmed'];
const LISTENER_CONDITIONS = ['Accepted', 'Conflicted', 'ResolvedRefs', 'Programmed', 'OverlappingTLSConfig'];
const PROGRAMMED = 'A proxy has accepted the configuration.';
const PENDING = { reason: 'Pending', message: 'No proxy has accepted this configuration yet.' };

export interface GatewayFacts {
  readonly state: GatewayState;
  /** Undefined until this leader's deployer has looked at the Gateway. */
  readonly deployment?: DeploymentReport;
  /** From every replica. */
  readonly acknowledgements: readonly Acknowledgement[];
}

export function gatewayStatus(object: Gateway, { state, deployment, acknowledgements }: GatewayFacts, now: Date): GatewayStatus {
  const { model } = state;
  const current = acknowledgements.filter(({ generation }) => generation === model.generation);
  const error = current.find((acknowledgement) => acknowledgement.error !== undefined)?.error;
  const refusal = error === undefined ? undefined : { reason: 'Invalid', message: `A proxy rejected the configuration: ${error}` };
  const standing = (conditions: readonly Condition[] | undefined, type: string): Condition | undefined =>
    conditions?.find((condition) => condition.type === type && condition.observedGeneration === model.generation);

  const listeners = model.listeners.map((listener): ListenerStatus => {
    const existing = object.status?.listeners?.find(({ name }) => name === listener.name)?.conditions;
    // Proxies keep their configuration while the control plane restarts, so an acceptance outlives the replica that heard it.
    const taken = current.some(({ served }) => served.includes(listener.name)) || standing(existing, 'Programmed')?.status === 'True';
    const drafts = listenerDrafts(listener, refusal ?? (taken ? undefined : PENDING));
    return {
      name: listener.name,
      supportedKinds: listener.kinds.map((kind) => ({ group: GATEWAY_GROUP, kind })),
      attachedRoutes: state.routes.get(listener.name)!.size,
      conditions: toConditions(drafts, LISTENER_CONDITIONS, existing, model.generation, now),
    };
  });

  const addresses = deployment?.addresses.slice(0, 16) ?? object.status?.addresses ?? [];
  const deploymentProblem = deployment ? deployment.problem
    : GATEWAY_CONDITIONS.map((type) => standing(object.status?.conditions, type)).map(asDeploymentProblem).find(Boolean);
  const notAccepted = model.problem ?? (deploymentProblem?.reason === 'InvalidParameters' ? deploymentProblem : undefined);
  const programmed = listeners.some(({ conditions }) => standing(conditions, 'Programmed')?.status === 'True');
  const notProgrammed = (notAccepted && { reason: 'Invalid', message: notAccepted.message })
    ?? deploymentProblem
    ?? refusal
    ?? (model.listeners.some(isServed) ? undefined : { reason: 'Invalid', message: 'No listener can be served. The status of each says why.' })
    ?? (addresses.length > 0 ? undefined : { reason: 'AddressNotAssigned', message: 'The Gateway\'s Service has no address yet.' })
    ?? (programmed ? undefined : PENDING);
  const ownDrafts = [notAccepted ? holds('Accepted', notAccepted, '') : accepted(model), holds('Programmed', notProgrammed, PROGRAMMED)];
  return { addresses, conditions: toConditions(ownDrafts, GATEWAY_CONDITIONS, object.status?.conditions, model.generation, now), listeners };
}

/** What an earlier leader's deployer reported. */
function asDeploymentProblem(condition: Condition | undefined): Problem | undefined {
  return condition && ['InvalidParameters', 'NoResources', 'AddressNotUsable'].includes(condition.reason)
    ? { reason: condition.reason, message: condition.message } : undefined;
}

function accepted({ listeners, ignored }: GatewayModel): ConditionDraft {
  const invalid = listeners.filter(({ problem }) => problem).map(({ name }) => name);
  const message = [
    invalid.length > 0 ? `These listeners are not valid: ${invalid.join(', ')}.` : 'The Gateway is accepted.',
    ...ignored.length > 0 ? [`Not supported, and ignored: ${ignored.join(', ')}.`] : [],
  ].join(' ');
  return { type: 'Accepted', status: 'True', reason: invalid.length > 0 ? 'ListenersNotValid' : 'Accepted', message };
}

function listenerDrafts(listener: Listener, notTaken: Problem | undefined): ConditionDraft[] {
  const { problem, conflict, unresolved, overlaps } = listener;
  const notServed = isServed(listener) ? undefined : { reason: 'Invalid', message: (problem ?? unresolved)!.message };
  return [
    holds('Accepted', problem, 'The listener is accepted.'),
    flags('Conflicted', conflict)[0] ?? { type: 'Conflicted', status: 'False', reason: 'NoConflicts', message: 'It conflicts with no other.' },
    holds('ResolvedRefs', unresolved, 'All references are resolved.'),
    holds('Programmed', notServed ?? notTaken, PROGRAMMED),
    ...flags('OverlappingTLSConfig', overlaps === undefined ? undefined : {
      reason: 'OverlappingHostnames',
      message: `Listener ${overlaps} matches some of the same hosts. A request on a connection that was made for the other gets 421.`,
    }),
  ];
}
