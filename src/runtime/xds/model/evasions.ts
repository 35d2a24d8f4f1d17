/**
 * The requests that a guarded rule does not match, and that a backend may read as if it did: `/ADMIN` for `/admin`, or `?a=0&a=%31`
 * for `?a=1`. They would go to a wider rule, which may have the same backend and no guard, so they are refused.
 */
import type { Match, Rule, ValueMatch } from './types';

/** Only the start of a longer text is compared, since Envoy limits an expression's size. */
const MAX_SPELT_CHARACTERS = { path: 100, name: 30, value: 50 };
/** Where `Match.rank` has the length of an HTTPRoute's path. */
const PATH_LENGTH_RANK = 2;

/** Any bytes. A dot would not match text that is not UTF-8. */
const ANYTHING = '\\C*';
const PARAMETER_START = '[?&;]';

type Conditions = Pick<Match, 'headers' | 'query'>;

/** Undefined if the rule has no guard, or matches that cannot be written in another way. */
export function evasionsOf({ name, matches, guarded }: Rule, isGrpc: boolean): Rule | undefined {
  const evasions = guarded ? matches.flatMap((match) => otherForms(match, isGrpc)) : [];
  return evasions.length > 0 ? { name, matches: evasions, guarded, action: { type: 'fail', status: 403 } } : undefined;
}

function otherForms(match: Match, isGrpc: boolean): Match[] {
  const { path, headers, query } = match;
  if (path.type === 'prefix' && path.value === '/' && headers.length + query.length === 0) {
    return [];
  }
  const bases = path.type === 'exact' && path.value !== '/' && !isGrpc ? [match, withOtherEnding(match)] : [match];
  return bases.flatMap((base) => looseConditions(match).map((conditions) => ({ ...base, ...conditions, path: loosePath(base.path), evasive: true })));
}

/** Many frameworks take `/secret/` for `/secret`. */
function withOtherEnding(match: Match): Match {
  const { path, rank } = match;
  const value = path.value.endsWith('/') ? path.value.slice(0, -1) : `${path.value}/`;
  return { ...match, path: { type: 'exact', value }, rank: rank.map((each, index) => index === PATH_LENGTH_RANK ? value.length : each) };
}

/** In any case, and however its punctuation is escaped. Envoy itself decodes letters, digits and `-._~`. */
function loosePath({ type, value }: Match['path']): Match['path'] {
  if (type === 'regex') {
    return { type, value: `(?i)${value}` };
  }
  if (/^[\w./~-]*$/.test(value)) {
    return { type, value, ignoreCase: true };
  }
  const spelling = spelt(value, MAX_SPELT_CHARACTERS.path, (character) => /^[a-z0-9/]$/i.test(character) ? character : escapable(character));
  return { type: 'regex', value: `(?i)${spelling}${type === 'prefix' ? `(?:/${ANYTHING})?` : ''}` };
}

/** Alternatives. No expression can be applied to a decoded value, so a parameter that one judges is refused whenever it is ambiguous. */
function looseConditions({ headers, query }: Match): Conditions[] {
  const judged = query.filter(({ regex }) => regex);
  const common = [...headers.map(anyOccurrence), ...query.filter(({ regex }) => !regex).map(anySpelling)];
  const present = judged.map(({ name }) => inTarget(`${parameterName(name)}=${ANYTHING}`));
  return [
    { headers: common, query: judged },
    ...judged.map(({ name }) => ({ headers: [...common, ...present, ambiguous(name)], query: [] })),
  ];
}

/** A header may list values between commas, and a backend may take any one of them. */
function anyOccurrence(header: ValueMatch): ValueMatch {
  if (header.regex) {
    return header;
  }
  const value = spelt(header.value, MAX_SPELT_CHARACTERS.value, (character) => [...character].map(literal).join(''));
  return { name: header.name, regex: true, value: `(?:${ANYTHING},\\s*)?${value}(?:\\s*,${ANYTHING})?` };
}

/** Envoy compares a parameter's first occurrence, as it was sent. */
function anySpelling({ name, value }: ValueMatch): ValueMatch {
  return inTarget(`${parameterName(name)}=${spelt(value, MAX_SPELT_CHARACTERS.value, inQuery)}(?:[&;]${ANYTHING})?`);
}

/** The parameter is repeated, or has an escape in its value, or some name has one. */
function ambiguous(name: string): ValueMatch {
  const own = parameterName(name);
  return inTarget(`(?:${own}(?:=[^&]*[%+]|(?:=${ANYTHING})?${PARAMETER_START}${own}=)|[^&=]*%)${ANYTHING}`);
}

function inTarget(fromParameter: string): ValueMatch {
  return { name: ':path', regex: true, value: `${ANYTHING}${PARAMETER_START}${fromParameter}` };
}

function parameterName(name: string): string {
  return spelt(name, MAX_SPELT_CHARACTERS.name, inQuery);
}

/** An expression for a text, in which an escape such as `%3A` counts as one character. */
function spelt(text: string, most: number, expressionOf: (character: string) => string): string {
  const characters = text.match(/%[0-9a-f]{2}|./gisu) ?? [];
  return characters.slice(0, most).map(expressionOf).join('') + (characters.length > most ? ANYTHING : '');
}

function inQuery(character: string): string {
  return ['+', ' ', '%20'].includes(character) ? '(?:\\+|%20)' : escapable(character);
}

function escapable(character: string): string {
  const isEscape = character.length === 3;
  const plain = isEscape ? `\\x{${character.slice(1).toLowerCase()}}` : literal(character);
  const escaped = isEscape ? character : Buffer.from(character).toString('hex').replace(/../g, '%$&');
  return `(?:${plain}|(?i:${escaped}))`;
}

/** Envoy's expressions work on bytes, so a character beyond ASCII has no escape. It needs none. */
function literal(character: string): string {
  const code = character.codePointAt(0)!;
  return code < 0x80 ? `\\x{${code.toString(16)}}` : character;
}
