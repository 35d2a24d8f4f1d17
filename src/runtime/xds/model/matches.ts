import { RE2JS } from 're2js';
import { InvalidRule } from './invalid-rule';
import type { Match, ValueMatch } from './types';
import type { GrpcMatch, HttpMatch, NamedMatch } from '../api/route';

/** Regular expressions rank above prefixes, or a rule for `/` would hide them all. */
const PATH_RANK = { exact: 2, regex: 1, prefix: 0 };
/** The two kinds share a hostname. A gRPC match that names nothing comes last, or it would take an HTTPRoute's requests. */
const KIND_RANK = { namedGrpc: 2, http: 1, anyGrpc: 0 };
const MAX_REGEX_LENGTH = 1024;
const MAX_REGEX_PROGRAM_SIZE = 1000;
const ANY_SEGMENT = '[^/]+';
const NONE: readonly ValueMatch[] = [];

export function httpMatch(spec: HttpMatch): Match {
  const path = httpPath(spec.path?.type ?? 'PathPrefix', spec.path?.value ?? '/');
  const headers = valueMatches(spec.headers, (name) => name.toLowerCase());
  const query = valueMatches(spec.queryParams, (name) => name);
  const rank = [KIND_RANK.http, PATH_RANK[path.type], path.value.length, spec.method ? 1 : 0, headers.length, query.length];
  return { path, method: spec.method, headers, query, rank };
}

export function grpcMatch(spec: GrpcMatch): Match {
  const { type = 'Exact', service = '', method = '' } = spec.method ?? {};
  const headers = valueMatches(spec.headers, (name) => name.toLowerCase());
  const rank = [service || method ? KIND_RANK.namedGrpc : KIND_RANK.anyGrpc, service.length, method.length, headers.length];
  return { path: grpcPath(isRegex(type), service, method), headers, query: NONE, rank };
}

function httpPath(type: string, value: string): Match['path'] {
  switch (type) {
    case 'Exact': return { type: 'exact', value };
    case 'PathPrefix': return { type: 'prefix', value: value.replace(/\/+$/, '') || '/' };
    case 'RegularExpression': return { type: 'regex', value: checkedRegex(value) };
    default: throw new InvalidRule(`the path match type ${type} is not supported. Use Exact, PathPrefix or RegularExpression.`);
  }
}

function grpcPath(regex: boolean, service: string, method: string): Match['path'] {
  if (regex) {
    // Each part is matched whole, so its own anchors would only stop it from matching inside the path.
    const part = (pattern: string): string => pattern ? `(?:${checkedRegex(pattern).replace(/^\^|(?<!\\)\$$/g, '')})` : ANY_SEGMENT;
    return { type: 'regex', value: checkedRegex(`/${part(service)}/${part(method)}`) };
  }
  // The API admits a fully qualified name with a leading dot, which never appears on the wire.
  const name = service.replace(/^\./, '');
  if (!method) {
    return { type: 'prefix', value: `/${name}` };
  }
  return name ? { type: 'exact', value: `/${name}/${method}` } : { type: 'regex', value: `/${ANY_SEGMENT}/${method}` };
}

/** Of several matches on one name, only the first counts. */
function valueMatches(specs: NamedMatch[] | undefined, canonical: (name: string) => string): readonly ValueMatch[] {
  const matches = new Map<string, ValueMatch>();
  for (const spec of specs ?? []) {
    const name = canonical(spec.name);
    const regex = isRegex(spec.type ?? 'Exact');
    if (!matches.has(name)) {
      matches.set(name, { name, regex, value: regex ? checkedRegex(spec.value) : spec.value });
    }
  }
  return matches.size > 0 ? [...matches.values()] : NONE;
}

function isRegex(type: string): boolean {
  if (type !== 'Exact' && type !== 'RegularExpression') {
    throw new InvalidRule(`the match type ${type} is not supported. Use Exact or RegularExpression.`);
  }
  return type === 'RegularExpression';
}

function checkedRegex(pattern: string): string {
  if (pattern.length === 0 || pattern.length > MAX_REGEX_LENGTH) {
    throw new InvalidRule(`a regular expression has ${pattern.length} characters. It must have 1 to ${MAX_REGEX_LENGTH}.`);
  }
  let size: number;
  try {
    size = RE2JS.compile(pattern).programSize();
  } catch (error) {
    throw new InvalidRule(`'${pattern}' is not an RE2 regular expression (${(error as Error).message}).`);
  }
  if (size > MAX_REGEX_PROGRAM_SIZE) {
    throw new InvalidRule(`'${pattern}' compiles to ${size} instructions, above the limit of ${MAX_REGEX_PROGRAM_SIZE}. Use smaller repeat counts.`);
  }
  return pattern;
}
