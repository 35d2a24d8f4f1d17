import type { Init } from './values';
import type { HeaderMatcherSchema, RouteMatchSchema } from '../gen/envoy/config/route/v3/route_components_pb';
import type { StringMatcherSchema } from '../gen/envoy/type/matcher/v3/string_pb';
import { ANY_HOST } from '../model/hostnames';
import type { Match, PathChange, ValueMatch } from '../model/types';

export type PathSpecifier = NonNullable<Init<typeof RouteMatchSchema>['pathSpecifier']>;
export type HeaderMatcher = Init<typeof HeaderMatcherSchema>;

/** A way to match a path, and what replaces the matched part if the rule replaces a prefix. */
export interface PathCase {
  readonly specifier: PathSpecifier;
  readonly prefixRewrite?: string;
}

export function pathCases({ type, value }: Match['path'], change: PathChange | undefined): PathCase[] {
  if (type !== 'prefix') {
    return [{ specifier: type === 'exact' ? { case: 'path', value } : { case: 'safeRegex', value: { regex: value } } }];
  }
  const replacement = change?.replace === 'prefix' ? change.value : undefined;
  if (value === '/') {
    return [{ specifier: { case: 'prefix', value }, prefixRewrite: replacement === undefined ? undefined : `${replacement}/` }];
  }
  if (replacement === '') {
    // One case would turn either `/old` into nothing or `/old/x` into `//x`.
    return [{ specifier: { case: 'path', value }, prefixRewrite: '/' }, { specifier: { case: 'prefix', value: `${value}/` }, prefixRewrite: '/' }];
  }
  return [{ specifier: { case: 'pathSeparatedPrefix', value }, prefixRewrite: replacement }];
}

export function routeMatch(pathSpecifier: PathSpecifier, match: Match, more: HeaderMatcher[]): Init<typeof RouteMatchSchema> {
  const { path, method, headers, query } = match;
  return {
    pathSpecifier,
    caseSensitive: path.ignoreCase ? false : undefined,
    headers: [
      ...more,
      ...method ? [headerIs(':method', method)] : [],
      ...headers.map((header) => headerMatcher(header.name === 'host' ? ':authority' : header.name, stringMatcher(header))),
    ],
    queryParameters: query.map((each) => ({ name: each.name, queryParameterMatchSpecifier: { case: 'stringMatch', value: stringMatcher(each) } })),
  };
}

/** A browser's question whether it may send a request that has this match. It carries none of that request's own headers. */
export function preflightMatch(match: Match): Match {
  const asked = { name: 'access-control-request-method', value: match.method ?? '.+', regex: !match.method };
  // With an origin, the CORS filter answers it, so no request reaches a backend by this match.
  return { ...match, method: 'OPTIONS', headers: [asked, { name: 'origin', value: '.+', regex: true }] };
}

/** The alternatives that match a hostname as a virtual host's domain would: in any case, and with or without a port. */
export function hostCases(hostname: string): HeaderMatcher[][] {
  if (hostname === ANY_HOST) {
    return [[]];
  }
  const patterns = hostname.startsWith('*')
    ? [{ case: 'suffix', value: hostname.slice(1) }, { case: 'contains', value: `${hostname.slice(1)}:` }] as const
    : [{ case: 'exact', value: hostname }, { case: 'prefix', value: `${hostname}:` }] as const;
  return patterns.map((matchPattern) => [headerMatcher(':authority', { matchPattern, ignoreCase: true })]);
}

function headerIs(name: string, value: string): HeaderMatcher {
  return headerMatcher(name, { matchPattern: { case: 'exact', value } });
}

function headerMatcher(name: string, value: Init<typeof StringMatcherSchema>): HeaderMatcher {
  return { name, headerMatchSpecifier: { case: 'stringMatch', value } };
}

function stringMatcher({ value, regex }: ValueMatch): Init<typeof StringMatcherSchema> {
  return { matchPattern: regex ? { case: 'safeRegex', value: { regex: value } } : { case: 'exact', value } };
}
