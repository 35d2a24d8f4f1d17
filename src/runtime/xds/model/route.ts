import { resolveBackend } from './backends';
import { cors } from './cors';
import { chainEdits, headerChanges } from './headers';
import { InvalidRule } from './invalid-rule';
import { grpcMatch, httpMatch } from './matches';
import { versionOf } from './references';
import { pathChange, redirect } from './rewrites';
import type { Backend, HeaderEdits, Lookup, Mirror, Problem, RouteModel, Rule, Target } from './types';
import { durationMillis } from '../../../contract/duration';
import type { BackendReference, GrpcMatch, HttpMatch, MirrorFilter, Route, RouteFilter, RouteRule } from '../api/route';

const HEADER_FILTERS = ['RequestHeaderModifier', 'ResponseHeaderModifier'];
const RULE_FILTERS = [...HEADER_FILTERS, 'RequestMirror', 'RequestRedirect', 'URLRewrite', 'CORS'];
/** These may be guarding a backend. Dropping their rule would hand its requests to a wider one, so the requests fail instead. */
const GUARD_FILTERS = ['ExtensionRef', 'ExternalAuth'];
const MILLION = 1_000_000;

interface References {
  backend(ref: BackendReference): Backend | undefined;
  unresolved(problem: Problem): void;
}

export function resolveRoute(route: Route, lookup: Lookup): RouteModel {
  const { namespace, name, creationTimestamp } = route.metadata;
  const rules: Rule[] = [];
  const dropped: Problem[] = [];
  const unresolved: Problem[] = [];
  const references: References = {
    backend: (ref) => {
      const result = resolveBackend(route, ref, lookup);
      return 'reason' in result ? void unresolved.push(result) : result;
    },
    unresolved: (problem) => unresolved.push(problem),
  };
  route.spec.rules?.forEach((spec, index) => {
    const ruleName = spec.name ?? String(index);
    try {
      rules.push(resolveRule(route, ruleName, spec, references));
    } catch (error) {
      // Whatever goes wrong with one rule, the others are served.
      const reason = error instanceof InvalidRule ? error.reason : 'UnsupportedValue';
      dropped.push({ reason, message: `Rule ${ruleName}: ${(error as Error).message}` });
    }
  });
  return {
    key: `${route.kind}/${namespace}/${name}`,
    version: versionOf(route),
    kind: route.kind,
    created: Date.parse(creationTimestamp ?? '') || 0,
    rules,
    backends: backendsOf(rules),
    dropped,
    unresolved,
  };
}

function resolveRule(route: Route, name: string, spec: RouteRule, references: References): Rule {
  const matches = (spec.matches?.length ? spec.matches : [{}])
    .map((match) => route.kind === 'GRPCRoute' ? grpcMatch(match as GrpcMatch) : httpMatch(match as HttpMatch));
  const filters = spec.filters ?? [];
  const guard = [...filters, ...(spec.backendRefs ?? []).flatMap((ref) => ref.filters ?? [])].find(({ type }) => GUARD_FILTERS.includes(type));
  if (guard) {
    references.unresolved({ reason: 'InvalidKind', message: `Rule ${name}: ${guard.type} filters are not supported, so its requests fail.` });
    return { name, matches, action: { type: 'fail' } };
  }
  for (const field of ['retry', 'sessionPersistence'] as const) {
    if (spec[field]) {
      throw new InvalidRule(`${field} is not supported. Remove it.`);
    }
  }
  checkFilters(filters, RULE_FILTERS, 'a rule');

  const filter = (wanted: string): RouteFilter | undefined => filters.find(({ type }) => type === wanted);
  const base = { name, matches, cors: filter('CORS') && cors(filter('CORS')?.cors) };
  const edits = headerEdits(filters);
  if (filter('RequestRedirect')) {
    const clash = filter('URLRewrite') ?? filter('RequestMirror');
    if (clash) {
      throw new InvalidRule(`RequestRedirect cannot be combined with ${clash.type}. Remove one of them.`, 'IncompatibleFilters');
    }
    return { ...base, ...edits, action: redirect(filter('RequestRedirect')?.requestRedirect ?? {}, matches) };
  }

  const targets = (spec.backendRefs ?? []).map((ref): Target => {
    checkFilters(ref.filters ?? [], HEADER_FILTERS, 'a backendRef');
    return { backend: references.backend(ref), weight: ref.weight ?? 1, ...headerEdits(ref.filters ?? []) };
  }).filter(({ weight }) => weight > 0);
  const mirrors = filters.flatMap(({ requestMirror }) => requestMirror ? mirror(requestMirror, references) : []);
  if (!targets.some(({ backend }) => backend)) {
    return { ...base, ...edits, action: { type: 'fail' } };
  }
  const rewrite = filter('URLRewrite')?.urlRewrite;
  const path = pathChange(rewrite?.path, matches);
  const forward = { type: 'forward', mirrors, hostname: rewrite?.hostname, path, timeoutMs: timeout(spec) } as const;
  // Where backends have edits of their own, each gets the whole sequence, so that their order is ours to decide.
  return targets.some((target) => target.requestHeaders ?? target.responseHeaders)
    ? { ...base, action: { ...forward, targets: targets.map((target) => ({ ...target, ...chainEdits(edits, target) })) } }
    : { ...base, ...edits, action: { ...forward, targets } };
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
  return { requestHeaders: request && headerChanges(request), responseHeaders: response && headerChanges(response) };
}

function mirror({ backendRef, percent = 100, fraction }: MirrorFilter, references: References): Mirror[] {
  const backend = references.backend(backendRef);
  const share = fraction ? fraction.numerator / (fraction.denominator ?? 100) : percent / 100;
  return backend && share > 0 ? [{ backend, perMillion: Math.min(MILLION, Math.ceil(share * MILLION - 1e-6)) }] : [];
}

/** A request that has reached a backend is never sent again, so the two timeouts measure the same span and the shorter decides. */
function timeout({ timeouts }: RouteRule): number | undefined {
  const limits = [timeouts?.request, timeouts?.backendRequest].filter((text) => text !== undefined).map((text) => {
    const millis = durationMillis(text);
    if (millis === undefined) {
      throw new InvalidRule(`the timeout '${text}' is not a duration such as 1m30s.`);
    }
    return millis;
  });
  return limits.some((millis) => millis > 0) ? Math.min(...limits.filter((millis) => millis > 0)) : limits[0];
}

function backendsOf(rules: Rule[]): Backend[] {
  const all = rules.flatMap(({ action }) => action.type === 'forward' ? [...action.targets, ...action.mirrors] : []);
  return [...new Map(all.flatMap(({ backend }) => backend ? [[backend.name, backend] as const] : [])).values()];
}
