/** The rules of HTTPRoutes and GRPCRoutes. */
import { cors } from './cors';
import { layerEdits, requestChanges, responseChanges } from './headers';
import { InvalidRule } from './invalid-rule';
import { grpcMatch, httpMatch } from './matches';
import { closure, isGuard } from './policies';
import { pathChange, redirect } from './rewrites';
import type { BackendUse, Forward, HeaderEdits, Match, Mirror, References, Rule, Target } from './types';
import { durationMillis } from '../../../contract/duration';
import { POLICY_GROUP, TRAFFIC_POLICY } from '../../../contract/traffic-policy';
import type { GrpcMatch, HttpMatch, MirrorFilter, RouteFilter, RouteRule } from '../api/route';

const HEADER_FILTERS = ['RequestHeaderModifier', 'ResponseHeaderModifier'];
const RULE_FILTERS = [...HEADER_FILTERS, 'RequestMirror', 'RequestRedirect', 'URLRewrite', 'CORS', 'ExtensionRef'];
/** These may be guarding a backend. */
const GUARD_FILTERS = ['ExtensionRef', 'ExternalAuth'];
const MILLION = 1_000_000;
const DEFAULT_RETRY_ATTEMPTS = 2;
const MAX_RETRY_ATTEMPTS = 10;

export function httpRule(name: string, spec: RouteRule, references: References): Rule {
  const matches = (spec.matches?.length ? spec.matches : [{}]).map((match) => httpMatch(match as HttpMatch));
  return guardedRule(name, matches, spec, 'http', references);
}

export function grpcRule(name: string, spec: RouteRule, references: References): Rule {
  const matches = (spec.matches?.length ? spec.matches : [{}]).map((match) => grpcMatch(match as GrpcMatch));
  return guardedRule(name, matches, spec, 'grpc', references);
}

/** Dropping a rule that has a guard would hand its requests to a wider one, so they fail instead. */
function guardedRule(name: string, matches: Match[], spec: RouteRule, use: BackendUse, references: References): Rule {
  const close = (reason: string, message: string): Rule => {
    references.unresolved({ reason, message: `Rule ${name}: ${message}` });
    return { name, matches, guarded: true, action: { type: 'fail' } };
  };
  const filters = spec.filters ?? [];
  const policies = references.policies(spec.name, filters.filter(namesPolicy).map(({ extensionRef }) => extensionRef!.name));
  references.trust(spec.backendRefs ?? [], policies);
  const others = [...filters.filter((filter) => !namesPolicy(filter)), ...(spec.backendRefs ?? []).flatMap((ref) => ref.filters ?? [])];
  const unknown = others.find(({ type }) => GUARD_FILTERS.includes(type));
  if (unknown) {
    return close('InvalidKind', `its ${unknown.type} filter is not supported, so its requests fail. Use a TrafficPolicy on the rule.`);
  }
  if (policies.length === 0) {
    return { name, matches, ...behaviour(matches, spec, use, references) };
  }
  const closed = closure(policies);
  if (closed) {
    return close(closed.reason, closed.message);
  }
  try {
    return { name, matches, policies, guarded: policies.some(isGuard), ...behaviour(matches, spec, use, references) };
  } catch (error) {
    return close('UnsupportedValue', `${(error as Error).message} It has a TrafficPolicy, so its requests fail.`);
  }
}

function namesPolicy({ type, extensionRef }: RouteFilter): boolean {
  return type === 'ExtensionRef' && extensionRef?.group === POLICY_GROUP && extensionRef.kind === TRAFFIC_POLICY.kind;
}

function behaviour(matches: Match[], spec: RouteRule, use: BackendUse, references: References): Omit<Rule, 'name' | 'matches'> {
  const filters = spec.filters ?? [];
  if (spec.sessionPersistence) {
    throw new InvalidRule("sessionPersistence is not supported. Use a TrafficPolicy's sessionAffinity.");
  }
  checkFilters(filters, RULE_FILTERS, 'a rule');

  const filter = (wanted: string): RouteFilter | undefined => filters.find(({ type }) => type === wanted);
  const base = { cors: filter('CORS') && cors(filter('CORS')?.cors) };
  const edits = headerEdits(filters);
  if (filter('RequestRedirect')) {
    const clash = filter('URLRewrite') ?? filter('RequestMirror');
    if (clash) {
      throw new InvalidRule(`RequestRedirect cannot be combined with ${clash.type}. Remove one of them.`, 'IncompatibleFilters');
    }
    return { ...base, ...edits, action: redirect(filter('RequestRedirect')?.requestRedirect ?? {}, matches) };
  }

  const weighted = (spec.backendRefs ?? []).map((ref): Target => {
    checkFilters(ref.filters ?? [], HEADER_FILTERS, 'a backendRef');
    return { backend: references.backend(ref, use), weight: ref.weight ?? 1, ...headerEdits(ref.filters ?? []) };
  }).filter(({ weight }) => weight > 0);
  const mirrors = filters.flatMap(({ requestMirror }) => requestMirror ? mirror(requestMirror, use, references) : []);
  if (!weighted.some(({ backend }) => backend)) {
    return { ...base, ...edits, action: { type: 'fail' } };
  }
  const rewrite = filter('URLRewrite')?.urlRewrite;
  const path = pathChange(rewrite?.path, matches);
  const { shared, targets } = layerEdits(edits, weighted);
  return { ...base, ...shared, action: { type: 'forward', targets, mirrors, hostname: rewrite?.hostname, path, ...timing(spec) } };
}

function checkFilters(filters: RouteFilter[], supported: string[], place: string): void {
  const other = filters.find(({ type }) => !supported.includes(type));
  if (other) {
    throw new InvalidRule(`the filter ${other.type} is not supported on ${place}. These are: ${supported.join(', ')}.`);
  }
}

function headerEdits(filters: RouteFilter[]): HeaderEdits {
  const request = filters.find((filter) => filter.requestHeaderModifier)?.requestHeaderModifier;
  const response = filters.find((filter) => filter.responseHeaderModifier)?.responseHeaderModifier;
  return { requestHeaders: request && requestChanges(request), responseHeaders: response && responseChanges(response) };
}

function mirror({ backendRef, percent = 100, fraction }: MirrorFilter, use: BackendUse, references: References): Mirror[] {
  const backend = references.backend(backendRef, use);
  const share = fraction ? fraction.numerator / (fraction.denominator ?? 100) : percent / 100;
  return backend && share > 0 ? [{ backend, perMillion: Math.min(MILLION, Math.ceil(share * MILLION - 1e-6)) }] : [];
}

function timing({ timeouts, retry }: RouteRule): Pick<Forward, 'timeoutMs' | 'retry'> {
  const [whole, attempt] = [millisIn(timeouts?.request), millisIn(timeouts?.backendRequest)];
  if (retry) {
    const { attempts = DEFAULT_RETRY_ATTEMPTS, codes = [] } = retry;
    if (attempts < 0 || attempts > MAX_RETRY_ATTEMPTS) {
      throw new InvalidRule(`retry.attempts is ${attempts}. Give 0 to ${MAX_RETRY_ATTEMPTS}.`);
    }
    return { timeoutMs: whole, retry: { attempts, statuses: codes, backoffMs: millisIn(retry.backoff), attemptTimeoutMs: attempt } };
  }
  // A request that has reached a backend is not sent again, so the two timeouts measure the same span and the shorter decides.
  return { timeoutMs: whole && attempt ? Math.min(whole, attempt) : whole || (attempt ?? whole) };
}

function millisIn(duration: string | undefined): number | undefined {
  const millis = duration === undefined ? undefined : durationMillis(duration);
  if (duration !== undefined && millis === undefined) {
    throw new InvalidRule(`'${duration}' is not a duration such as 1m30s.`);
  }
  return millis;
}
