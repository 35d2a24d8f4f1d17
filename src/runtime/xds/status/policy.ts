import { ConditionDraft, holds, toConditions } from './conditions';
import { CONTROLLER_NAME } from '../../../contract/gateway';
import { GATEWAY_GROUP } from '../../../contract/gateway-api';
import { PolicyTarget, trafficPolicyProblems } from '../../../contract/traffic-policy';
import type { Gateway } from '../api/gateway';
import type { BackendTlsPolicy, PolicyStatus, TrafficPolicy } from '../api/policy';
import type { Route } from '../api/route';
import { backendTlsPolicyOf, resolveBackendTls } from '../model/backend-tls';
import { targetsOf } from '../model/inputs';
import { resolvePolicy } from '../model/policies';
import { keyOf } from '../model/references';
import type { GatewayState, Translator } from '../model/translator';
import type { Problem } from '../model/types';

const POLICY_CONDITIONS = ['Accepted', 'ResolvedRefs'];
const MAX_ANCESTORS = 16;

export function backendTlsPolicyStatus(object: BackendTlsPolicy, translator: Translator, now: Date): PolicyStatus {
  const { inputs } = translator;
  const { problem, unresolved } = resolveBackendTls(object, inputs);
  const winners = (object.spec.targetRefs ?? [])
    .map(({ name, sectionName }) => backendTlsPolicyOf(object.metadata.namespace, name, sectionName, inputs));
  const conflict = winners.includes(object) || !winners[0] ? undefined
    : { reason: 'Conflicted', message: `The older BackendTLSPolicy ${winners[0].metadata.name} has the same target.` };
  const drafts = [holds('Accepted', conflict ?? problem, 'The policy is applied.'), holds('ResolvedRefs', unresolved, 'All references are resolved.')];
  return { ancestors: ancestors(object, translator.gatewaysReached(object), () => drafts, now) };
}

export function trafficPolicyStatus(object: TrafficPolicy, translator: Translator, now: Date): PolicyStatus {
  const gateways = translator.gatewaysReached(object);
  // Keys are fetched only for a policy that is in use.
  const resolves = gateways.length > 0 || trafficPolicyProblems(object.spec).length > 0;
  const own = (resolves ? resolvePolicy(object, translator.inputs).problem : undefined) ?? missingTarget(object, gateways, translator);
  const accepted = (reached: readonly GatewayState[]): ConditionDraft[] =>
    [holds('Accepted', own ?? closureBy(object, reached, translator), 'The policy is applied.')];
  return {
    conditions: toConditions(accepted(gateways), POLICY_CONDITIONS, object.status?.conditions, object.metadata.generation, now),
    ancestors: ancestors(object, gateways, (gateway) => accepted([gateway]), now),
  };
}

function missingTarget({ metadata, spec }: TrafficPolicy, gateways: readonly GatewayState[], { inputs }: Translator): Problem | undefined {
  const exists = ({ kind, name, sectionName }: PolicyTarget): boolean => {
    const target = inputs.peek<Gateway | Route>(`${kind}/${metadata.namespace}/${name}`)?.spec;
    const sections: readonly { name?: string }[] = (target && ('listeners' in target ? target.listeners : target.rules)) ?? [];
    return target !== undefined && (sectionName === undefined || sections.some((section) => section.name === sectionName));
  };
  const missing = spec.targetRefs?.find((target) => !exists(target));
  if (missing) {
    const lack = exists({ ...missing, sectionName: undefined })
      ? `has no ${missing.kind.endsWith('Route') ? 'rule' : 'listener'} named '${missing.sectionName}'` : 'does not exist';
    return { reason: 'TargetNotFound', message: `${missing.kind} ${metadata.namespace}/${missing.name} ${lack}, so the policy does not guard it.` };
  }
  const message = "No accepted listener or route of a served Gateway uses the policy. If it has a target, see that one's status.";
  return gateways.length > 0 ? undefined : { reason: 'TargetNotFound', message };
}

/** A valid policy may still be one that a listener or a route cannot apply. Their message names it. */
function closureBy(policy: TrafficPolicy, gateways: readonly GatewayState[], translator: Translator): Problem | undefined {
  const key = keyOf(policy);
  const readers = [...translator.inputs.readersOf(key), ...targetsOf(policy)];
  const parents = readers.flatMap((reader) => translator.routes.get(reader)?.parents ?? []).filter(({ gateway }) => gateways.includes(gateway));
  const problems = [...gateways.flatMap(({ model }) => model.listeners.map(({ closed }) => closed)), ...parents.map(({ problem }) => problem)];
  const found = problems.find((problem) => problem?.message.startsWith(`${key.replace('/', ' ')} `));
  return found && { reason: 'Invalid', message: found.message };
}

/** Other controllers' entries stay. */
function ancestors(
  { metadata, status }: BackendTlsPolicy | TrafficPolicy, gateways: readonly GatewayState[],
  drafts: (gateway: GatewayState) => ConditionDraft[], now: Date,
): PolicyStatus['ancestors'] {
  const existing = status?.ancestors ?? [];
  const entries = gateways.map((gateway) => {
    const { namespace, name } = gateway.model;
    const old = existing.find(({ controllerName, ancestorRef }) =>
      controllerName === CONTROLLER_NAME && ancestorRef.namespace === namespace && ancestorRef.name === name);
    const conditions = toConditions(drafts(gateway), POLICY_CONDITIONS, old?.conditions, metadata.generation, now);
    return { old, entry: { ancestorRef: { group: GATEWAY_GROUP, kind: 'Gateway', namespace, name }, controllerName: CONTROLLER_NAME, conditions } };
  });
  // The order is kept, so that two controllers do not take turns at rewriting it.
  const kept = existing.flatMap((each) => each.controllerName === CONTROLLER_NAME ? entries.find(({ old }) => old === each)?.entry ?? [] : each);
  return [...kept, ...entries.filter(({ old }) => !old).map(({ entry }) => entry)].slice(0, MAX_ANCESTORS);
}
