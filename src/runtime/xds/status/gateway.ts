import { ConditionDraft, holds, standing, toConditions } from './conditions';
import { PENDING, PROGRAMMED, ProxyFacts, isProgrammed, listenerStatuses, refusalOf } from './listeners';
import { LISTENERS_PROGRAMMED } from '../../../contract/gateway';
import type { Gateway, GatewayStatus, ListenerStatus } from '../api/gateway';
import type { Condition } from '../api/meta';
import type { DeploymentReport } from '../managed-gateway';
import { isServed } from '../model/listeners';
import type { GatewayState } from '../model/translator';
import type { Problem } from '../model/types';

const GATEWAY_CONDITIONS = ['Accepted', 'Programmed', 'ResolvedRefs', 'InsecureFrontendValidationMode', LISTENERS_PROGRAMMED];
const MAX_ADDRESSES = 16;

export interface GatewayFacts extends ProxyFacts {
  /** Undefined until this leader's deployer has looked at the Gateway. */
  readonly deployment?: DeploymentReport;
}

export function gatewayStatus(object: Gateway, facts: GatewayFacts, now: Date): GatewayStatus {
  const { state, deployment } = facts;
  const { model } = state;
  const listeners = listenerStatuses(state.key, object, facts, now);
  const addresses = deployment?.addresses.slice(0, MAX_ADDRESSES) ?? object.status?.addresses ?? [];
  const notAccepted = model.problem ?? model.invalidParameters;
  // A Gateway may have no use for its own listeners, and serve only those of its ListenerSets.
  const servedBySets = !model.listeners.some((listener) => listener.owner === state.key && isServed(listener))
    && facts.acknowledgements.some(({ generation }) => generation === model.generation);
  const notProgrammed = (notAccepted && { reason: 'Invalid', message: notAccepted.message })
    ?? model.unusableAddress
    ?? (deployment ? deployment.problem : inheritedProblem(standing(object.status?.conditions, 'Programmed', model.generation)))
    ?? refusalOf(facts)
    ?? (model.listeners.some(isServed) ? undefined : { reason: 'Invalid', message: 'No listener can be served. The status of each says why.' })
    ?? (addresses.length > 0 ? undefined : { reason: 'AddressNotAssigned', message: 'The Gateway\'s Service has no address yet.' })
    ?? (listeners.some(isProgrammed) || servedBySets ? undefined : PENDING);
  const drafts = [
    notAccepted ? holds('Accepted', notAccepted, '') : accepted(state),
    holds('Programmed', notProgrammed, PROGRAMMED),
    listenersProgrammed(listeners),
    ...tlsDrafts(object, state),
  ];
  return {
    addresses,
    conditions: toConditions(drafts, GATEWAY_CONDITIONS, object.status?.conditions, model.generation, now),
    listeners,
    // CRDs from before ListenerSets have neither field.
    ...(object.spec.allowedListeners ?? object.status?.attachedListenerSets ?? model.listenerSets[0]) !== undefined && {
      attachedListenerSets: model.listenerSets.filter(({ problem }) => !problem).length,
    },
  };
}

/** What an earlier leader's deployer reported. */
function inheritedProblem(condition: Condition | undefined): Problem | undefined {
  return condition?.reason === 'NoResources' ? { reason: condition.reason, message: condition.message } : undefined;
}

function accepted({ key, model: { listeners, ignored } }: GatewayState): ConditionDraft {
  const invalid = listeners.filter(({ owner, problem }) => owner === key && problem).map(({ name }) => name);
  const message = [
    invalid.length > 0 ? `These listeners are not valid: ${invalid.join(', ')}.` : 'The Gateway is accepted.',
    ...ignored.length > 0 ? [`Not supported, and ignored: ${ignored.join(', ')}.`] : [],
  ].join(' ');
  return { type: 'Accepted', status: 'True', reason: invalid.length > 0 ? 'ListenersNotValid' : 'Accepted', message };
}

function listenersProgrammed(listeners: readonly ListenerStatus[]): ConditionDraft {
  const waiting = listeners.find((listener) => !isProgrammed(listener));
  if (!waiting) {
    return { type: LISTENERS_PROGRAMMED, status: 'True', reason: 'Programmed', message: 'Every listener is served.' };
  }
  const { reason, message } = waiting.conditions.find(({ type }) => type === 'Programmed')!;
  return { type: LISTENERS_PROGRAMMED, status: 'False', reason, message: `Listener ${waiting.name}: ${message}` };
}

function tlsDrafts({ spec: { tls } }: Gateway, { model }: GatewayState): ConditionDraft[] {
  const validations = [tls?.frontend?.default, ...(tls?.frontend?.perPort ?? []).map((each) => each.tls)];
  const insecure: ConditionDraft = {
    type: 'InsecureFrontendValidationMode', status: 'True', reason: 'ConfigurationChanged', message: 'Clients without a valid certificate are admitted.',
  };
  return [
    ...tls?.backend?.clientCertificateRef ? [holds('ResolvedRefs', model.unresolved, 'The certificate for backends is resolved.')] : [],
    ...validations.some((each) => each?.validation?.mode === 'AllowInsecureFallback') ? [insecure] : [],
  ];
}
