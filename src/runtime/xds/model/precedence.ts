import type { Match, RouteModel, Rule } from './types';

/** One match of one rule: the unit that precedence orders. */
export interface RouteEntry {
  readonly route: RouteModel;
  readonly rule: Rule;
  readonly match: Match;
  /** Its place within the route. */
  readonly position: number;
}

const entries = new WeakMap<RouteModel, readonly RouteEntry[]>();

/** The same objects each time, so that later stages can cache by them. */
export function entriesOf(route: RouteModel): readonly RouteEntry[] {
  let known = entries.get(route);
  if (!known) {
    let position = 0;
    known = route.rules.flatMap((rule) => rule.matches.map((match) => ({ route, rule, match, position: position++ })));
    entries.set(route, known);
  }
  return known;
}

/** The Gateway API's order among entries of one hostname. */
export function byPrecedence(a: RouteEntry, b: RouteEntry): number {
  for (let index = 0; index < a.match.rank.length; index++) {
    const difference = b.match.rank[index] - a.match.rank[index];
    if (difference !== 0) {
      return difference;
    }
  }
  const realFirst = Number(a.match.evasive ?? false) - Number(b.match.evasive ?? false);
  return realFirst || byAge(a.route, b.route) || a.position - b.position;
}

/** The oldest first, then by `namespace/name`. */
export function byAge(a: RouteModel, b: RouteModel): number {
  if (a.created !== b.created || a === b) {
    return a.created - b.created;
  }
  const [left, right] = a.kind === b.kind ? [a.key, b.key] : [a, b].map(({ key, kind }) => `${key.slice(kind.length)} ${kind}`);
  return left < right ? -1 : Number(left > right);
}
