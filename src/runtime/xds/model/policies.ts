/** TrafficPolicies add up: every one that reaches a request applies, so none can lift another. */
import { resolveBackend } from './backends';
import { resolveJwt } from './jwt';
import { byCreation, keyOf, versionOf } from './references';
import type { Authorizer, Lookup, Policy, Problem } from './types';
import { UNKNOWN } from '../../../contract/arn';
import { durationMillis } from '../../../contract/duration';
import type { LoadBalancer } from '../../../contract/load-balancer';
import { AuthorizerSpec, enforcementProblem, isGuardHeader, trafficPolicyProblems } from '../../../contract/traffic-policy';
import type { Namespaced } from '../api/meta';
import type { TrafficPolicy } from '../api/policy';

/** For a listener with its Gateway, and for a rule with its route. The proxy has a filter for each. */
export const MAX_AUTHORIZERS = 2;

const DEFAULT_AUTHORIZER_TIMEOUT = '2s';

/** The policies on each of the targets, from the widest, and on a section of the last. */
export function policiesOn(targets: readonly Namespaced<string>[], sectionName: string | undefined, lookup: Lookup): Policy[] {
  const found = targets.flatMap((target) => {
    const attached = [...lookup.trafficPolicies(keyOf(target))].sort(byCreation);
    const naming = (section: string | undefined): TrafficPolicy[] => attached.filter(({ spec }) =>
      spec.targetRefs?.some((ref) => ref.kind === target.kind && ref.name === target.metadata.name && ref.sectionName === section));
    return [...naming(undefined), ...target === targets.at(-1) ? naming(sectionName) : []];
  });
  return [...new Set(found)].map((policy) => resolvePolicy(policy, lookup));
}

export function resolvePolicy(object: TrafficPolicy, lookup: Lookup): Policy {
  const { spec } = object;
  const base = { key: keyOf(object), version: versionOf(object), headers: headersSetBy(spec) };
  const problems = trafficPolicyProblems(spec, 'spec');
  if (JSON.stringify(spec).includes(JSON.stringify(UNKNOWN).slice(1, -1))) {
    problems.push('spec holds a placeholder where a value belongs');
  }
  if (problems.length > 0) {
    return { ...base, problem: { reason: 'Invalid', message: `${problems.slice(0, 5).join('; ')}.` } };
  }
  const rejection = lookup.policyRejection(base);
  if (rejection !== undefined) {
    return { ...base, problem: { reason: 'Invalid', message: `A proxy rejected it: ${rejection}` } };
  }
  const jwt = spec.jwt && resolveJwt(object, spec.jwt, lookup);
  if (jwt && 'reason' in jwt) {
    return { ...base, problem: jwt };
  }
  const authorizer = spec.authorizer && resolveAuthorizer(object, spec.authorizer, lookup);
  if (authorizer && 'reason' in authorizer) {
    return { ...base, problem: authorizer };
  }
  const { addresses, rateLimit, sessionAffinity, compression, maxRequestBodyBytes } = spec;
  return { ...base, jwt, authorizer, addresses, rateLimit, sessionAffinity, compression, maxRequestBodyBytes };
}

function headersSetBy({ jwt, authorizer }: TrafficPolicy['spec']): string[] {
  const names = [...jwt?.claimHeaders?.map(({ header }) => header) ?? [], ...authorizer?.headersToBackend ?? []];
  return names.filter(isGuardHeader).map((name) => name.toLowerCase());
}

function resolveAuthorizer(policy: TrafficPolicy, spec: AuthorizerSpec, lookup: Lookup): Authorizer | Problem {
  const grpc = spec.protocol === 'GRPC';
  const backend = resolveBackend(policy, spec.backendRef, grpc ? 'grpc' : 'http', lookup);
  if ('reason' in backend) {
    return { reason: backend.reason, message: `The authorizer's ${backend.message}` };
  }
  return {
    grpc,
    backend,
    pathPrefix: spec.pathPrefix,
    timeoutMs: durationMillis(spec.timeout ?? DEFAULT_AUTHORIZER_TIMEOUT)!,
    headers: (spec.headersToBackend ?? []).map((name) => name.toLowerCase()),
  };
}

/** Why the requests that these policies reach must all fail. */
export function closure(policies: readonly Policy[]): Problem | undefined {
  const broken = policies.find(({ problem }) => problem);
  if (broken) {
    return { reason: 'InvalidPolicy', message: `${broken.key.replace('/', ' ')} cannot be applied, so requests fail. ${broken.problem!.message}` };
  }
  if (policies.filter(({ authorizer }) => authorizer).length > MAX_AUTHORIZERS) {
    return { reason: 'InvalidPolicy', message: `More than ${MAX_AUTHORIZERS} TrafficPolicies here have an authorizer, so requests fail. Remove one.` };
  }
  return undefined;
}

/** Whether it can refuse a request. */
export function isGuard({ problem, jwt, addresses, authorizer, rateLimit, maxRequestBodyBytes }: Policy): boolean {
  return Boolean(problem ?? jwt ?? addresses ?? authorizer ?? rateLimit ?? maxRequestBodyBytes);
}

/** The headers whose values a backend may trust, since these policies alone write them. */
export function trustedHeaders(policies: readonly Policy[]): string[] {
  return policies.flatMap(({ headers = [] }) => headers);
}

/** Why requests or connections must all fail, although these policies are valid. */
export function unenforceable(policies: readonly Policy[], protocol: string, loadBalancer: LoadBalancer): Problem | undefined {
  for (const policy of policies) {
    const why = enforcementProblem(policy, protocol, loadBalancer);
    if (why) {
      return { reason: 'InvalidPolicy', message: `${policy.key.replace('/', ' ')} cannot be applied, so everything is refused: ${why}.` };
    }
  }
  return undefined;
}
