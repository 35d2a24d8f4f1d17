import { ruleBytes } from './budget';
import type { Match, RouteModel, Rule } from './types';

/** A stand-in is outside its namespace's budget. */
const MAX_BYTES = 16 * 1024;

/**
 * What is served in place of a route that is refused, if it has guards. Leaving it out would hand the guarded requests to a wider
 * route, which may have the same backend. A proxy may have rejected a regular expression, so those matches are left out if one did.
 */
export function standInFor(route: RouteModel, rejected: boolean): RouteModel | undefined {
  const matches = route.rules.filter(({ guarded }) => guarded).flatMap((rule) => rule.matches).filter((match) => !(rejected && hasRegex(match)));
  const rule: Rule = { name: 'refused', matches, guarded: true, action: { type: 'fail' } };
  const bytes = ruleBytes(rule);
  return matches.length > 0 && bytes <= MAX_BYTES ? { ...route, rules: [rule], bytes, backends: [], refused: true } : undefined;
}

function hasRegex({ path, headers, query }: Match): boolean {
  return path.type === 'regex' || [...headers, ...query].some(({ regex }) => regex);
}
