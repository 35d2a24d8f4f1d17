import { resolveBackend } from './backends';
import { ruleBytes } from './budget';
import { evasionsOf } from './evasions';
import { grpcRule, httpRule } from './http-rule';
import { InvalidRule } from './invalid-rule';
import { policiesOn, resolvePolicy, trustedHeaders } from './policies';
import { grantProblem, keyOf, versionOf } from './references';
import { tcpRule, tlsRule, udpRule } from './stream-rule';
import type { Backend, Lookup, Policy, Problem, References, RouteModel, Rule, Trust } from './types';
import type { RouteKind } from '../../../contract/gateway-api';
import type { BackendReference, Route, RouteRule } from '../api/route';

const RULE_READERS: Record<RouteKind, (name: string, spec: RouteRule, references: References) => Rule> = {
  HTTPRoute: httpRule,
  GRPCRoute: grpcRule,
  TLSRoute: tlsRule,
  TCPRoute: tcpRule,
  UDPRoute: udpRule,
};

export function resolveRoute(route: Route, lookup: Lookup): RouteModel {
  const rules: Rule[] = [];
  const dropped: Problem[] = [];
  const unresolved: Problem[] = [];
  const trusts: Trust[] = [];
  const references: References = {
    backend: (ref, use) => {
      const result = resolveBackend(route, ref, use, lookup);
      return 'reason' in result ? void unresolved.push(result) : result;
    },
    policies: (ruleName, named) => policiesOfRule(route, ruleName, named, lookup),
    trust: (refs, policies) => trusts.push(
      ...trustedHeaders(policies).flatMap((header) => refs.flatMap((ref) => trustOf(route, ref, header, lookup))),
    ),
    unresolved: (problem) => unresolved.push(problem),
  };
  route.spec.rules?.forEach((spec, index) => {
    const ruleName = spec.name ?? String(index);
    try {
      const rule = RULE_READERS[route.kind](ruleName, spec, references);
      const evasions = evasionsOf(rule, route.kind === 'GRPCRoute');
      rules.push(rule, ...evasions ? [evasions] : []);
    } catch (error) {
      // Whatever goes wrong with one rule, the others are served.
      const reason = error instanceof InvalidRule ? error.reason : 'UnsupportedValue';
      dropped.push({ reason, message: `Rule ${ruleName}: ${(error as Error).message}` });
    }
  });
  return {
    key: keyOf(route),
    version: versionOf(route),
    kind: route.kind,
    created: Date.parse(route.metadata.creationTimestamp ?? '') || 0,
    rules,
    bytes: rules.reduce((sum, rule) => sum + ruleBytes(rule), 0),
    backends: backendsOf(rules),
    dropped,
    unresolved,
    trusts: trusts.length > 0 ? trusts : undefined,
  };
}

function trustOf(route: Route, ref: BackendReference, header: string, lookup: Lookup): Trust[] {
  const own = route.metadata.namespace;
  const { kind = 'Service', namespace = own, name } = ref;
  const trust = { service: `${kind}/${namespace}/${name}`, header, namespace: namespace === own ? undefined : own };
  return grantProblem(route, { kind, namespace, name }, lookup) ? [] : [trust];
}

/** A policy that a rule names closes it for as long as it is missing. */
function policiesOfRule(route: Route, ruleName: string | undefined, named: readonly string[], lookup: Lookup): Policy[] {
  const { namespace } = route.metadata;
  const policies = policiesOn([route], ruleName, lookup);
  for (const name of named) {
    const key = `TrafficPolicy/${namespace}/${name}`;
    const object = lookup.trafficPolicy(key);
    if (!object) {
      policies.push({ key, version: '', problem: { reason: 'Invalid', message: 'It does not exist.' } });
    } else if (!policies.some((policy) => policy.key === key)) {
      policies.push(resolvePolicy(object, lookup));
    }
  }
  return policies;
}

function backendsOf(rules: Rule[]): Backend[] {
  const backends = new Map<string, Backend>();
  for (const { action, policies = [] } of rules) {
    const users = action.type === 'forward' ? [...action.targets, ...action.afterTermination ?? [], ...action.mirrors] : [];
    for (const user of [...users, ...policies.map(({ authorizer }) => authorizer)]) {
      if (user?.backend) {
        backends.set(user.backend.name, user.backend);
      }
    }
  }
  return [...backends.values()];
}
