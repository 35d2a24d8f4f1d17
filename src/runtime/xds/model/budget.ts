/** Limits what routes may take of a proxy's configuration. It is estimated from the model, so nothing too large is ever encoded. */
import { byAge } from './precedence';
import type { Problem, RouteModel, Rule } from './types';

export interface BudgetLimits {
  readonly route: number;
  readonly namespace: number;
}

const BYTES_PER_VALUE = 8;
/** A compiled regular expression is far larger than its text. */
const BYTES_PER_REGEX = 1024;
/** These are sent once, however many rules refer to them. */
const SHARED_FIELDS = new Set(['tls', 'keys']);

/** Envoy has a route for each match, and each repeats all of its rule. */
export function ruleBytes({ matches, ...rest }: Rule): number {
  const preflights = rest.cors ? 2 : 1;
  const regexes = matches.reduce((sum, { path, headers, query }) =>
    sum + Number(path.type === 'regex') + [...headers, ...query].filter(({ regex }) => regex).length, 0);
  return preflights * (matches.length * weigh(rest) + weigh(matches) + regexes * BYTES_PER_REGEX);
}

function keyBytes({ rules }: RouteModel): number {
  const keySets = new Map(rules.flatMap(({ policies = [] }) => policies).map(({ key, jwt }) => [key, jwt?.keys.length ?? 0]));
  return [...keySets.values()].reduce((sum, bytes) => sum + bytes, 0);
}

function weigh(value: unknown): number {
  if (typeof value === 'string') {
    return value.length + BYTES_PER_VALUE;
  }
  let sum = 0;
  if (typeof value === 'object' && value !== null) {
    for (const field in value) {
      sum += SHARED_FIELDS.has(field) ? 0 : weigh((value as Record<string, unknown>)[field]);
    }
  }
  return sum;
}

interface Claim {
  readonly route: RouteModel;
  readonly bytes: number;
}

interface Account {
  readonly claims: Map<string, Claim>;
  total: number;
  refused: ReadonlySet<string>;
}

/** In a namespace that is over its budget, the oldest routes that fit are served. So every replica refuses the same ones. */
export class RouteBudget {
  private readonly accounts = new Map<string, Account>();
  private readonly changed = new Set<string>();

  constructor(private readonly limits: BudgetLimits) {}

  /** @param copies how many virtual hosts hold the route. */
  public claim(key: string, route: RouteModel | undefined, copies: number): void {
    const namespace = key.split('/')[1];
    const account: Account = this.accounts.get(namespace) ?? { claims: new Map(), total: 0, refused: new Set() };
    this.accounts.set(namespace, account);
    this.changed.add(namespace);
    account.total -= account.claims.get(key)?.bytes ?? 0;
    account.claims.delete(key);
    if (route && copies > 0) {
      const bytes = route.bytes * copies + keyBytes(route);
      account.claims.set(key, { route, bytes });
      account.total += bytes;
    }
  }

  /** Call after a batch of claims. Returns the routes that have come to fit their namespace's budget, or ceased to. */
  public settle(): string[] {
    const flipped: string[] = [];
    for (const namespace of this.changed) {
      const account = this.accounts.get(namespace)!;
      const [before, after] = [account.refused, this.overflow(account)];
      account.refused = after;
      flipped.push(...[...before, ...after].filter((key) => before.has(key) !== after.has(key)));
      if (account.claims.size === 0) {
        this.accounts.delete(namespace);
      }
    }
    this.changed.clear();
    return flipped;
  }

  public problemOf(key: string): Problem | undefined {
    const account = this.accounts.get(key.split('/')[1]);
    const bytes = account?.claims.get(key)?.bytes ?? 0;
    const needs = `The route needs ${kibibytes(bytes)} of the proxies' configuration, since each rule counts once for each match, hostname and listener`;
    if (bytes > this.limits.route) {
      return { reason: 'BudgetExceeded', message: `${needs}. The limit is ${kibibytes(this.limits.route)}. Use fewer of them, or shorter headers.` };
    }
    if (account?.refused.has(key)) {
      const limit = kibibytes(this.limits.namespace);
      return { reason: 'BudgetExceeded', message: `${needs}. Older routes leave too little of the namespace's ${limit}. Remove or shrink some.` };
    }
    return undefined;
  }

  private overflow({ claims, total }: Account): Set<string> {
    const refused = new Set<string>();
    if (total <= this.limits.namespace) {
      return refused;
    }
    let left = this.limits.namespace;
    const candidates = [...claims.values()].filter(({ bytes }) => bytes <= this.limits.route);
    for (const { route, bytes } of candidates.sort((a, b) => byAge(a.route, b.route))) {
      if (bytes > left) {
        refused.add(route.key);
      } else {
        left -= bytes;
      }
    }
    return refused;
  }
}

function kibibytes(bytes: number): string {
  return `${Math.ceil(bytes / 1024)} KiB`;
}
