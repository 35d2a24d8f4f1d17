/**
 * A Service that a guard tells who the client is cannot see by which rule a request came. So the headers that it trusts are removed
 * from clients' requests on every way from that Gateway to it.
 */
import { ruleBytes } from './budget';
import { underscoreSpellings } from './headers';
import { Multimap } from './multimap';
import { trustedHeaders } from './policies';
import type { Backend, Listener, RouteModel, Rule, Trust } from './types';

/** Credentials, which a backend verifies itself, and which its open rules may need for a login. */
const CREDENTIAL_HEADERS = ['authorization', 'cookie'];

/** The listeners of one Gateway that a route is attached to. */
export interface Entrance {
  readonly gatewayKey: string;
  readonly listeners: readonly Listener[];
}

interface GatewayTrust extends Trust {
  readonly gatewayKey: string;
}

export class TrustedHeaders {
  private readonly byRoute = new Map<string, readonly GatewayTrust[]>();
  /** Each once, with the number of times that routes declare it. */
  private readonly counts = new Map<string, { readonly trust: GatewayTrust; count: number }>();
  private readonly byService = new Multimap<string, GatewayTrust>();

  /** `onChange` hears the key of a Service whose routes must be evaluated again. */
  constructor(private readonly onChange: (service: string) => void) {}

  /** Replaces what a route has its backends trust. */
  public declare(key: string, route: RouteModel | undefined, entrances: readonly Entrance[]): void {
    const trusts = route ? entrances.flatMap((entrance) => trustsOf(route, entrance)) : [];
    // The new ones are counted first, so that one which stays is never dropped in between.
    trusts.forEach((trust) => this.acquire(trust));
    this.byRoute.get(key)?.forEach((trust) => this.release(trust));
    trusts.length > 0 ? this.byRoute.set(key, trusts) : this.byRoute.delete(key);
  }

  /** The route, with the headers that each rule must remove beyond those that its own guards do. */
  public protect(route: RouteModel, namespace: string, entrances: readonly Entrance[]): RouteModel {
    const rules = route.rules.map((rule) => {
      const names = entrances.flatMap((entrance) => this.forgeable(rule, namespace, entrance));
      const forgeable = [...new Set(names)].sort().flatMap((name) => [name, ...underscoreSpellings(name)]);
      return forgeable.length > 0 ? { ...rule, forgeable } : rule;
    });
    const isChanged = rules.some(({ forgeable }) => forgeable);
    return isChanged ? { ...route, rules, bytes: rules.reduce((sum, rule) => sum + ruleBytes(rule), 0) } : route;
  }

  private forgeable({ action, policies = [] }: Rule, namespace: string, { gatewayKey, listeners }: Entrance): string[] {
    const users = action.type === 'forward' ? [...action.targets, ...action.mirrors] : [];
    const isRemoved = (header: string): boolean => listeners
      .every((listener) => trustedHeaders([...listener.policies, ...policies]).includes(header));
    return servicesOf(users.flatMap(({ backend }) => backend ?? []))
      .flatMap((service) => [...this.byService.get(service)])
      .filter((trust) => trust.gatewayKey === gatewayKey && (trust.namespace ?? namespace) === namespace)
      .map(({ header }) => header)
      .filter((header) => !isRemoved(header));
  }

  private acquire(trust: GatewayTrust): void {
    const record = this.counts.get(idOf(trust)) ?? { trust, count: 0 };
    if (record.count++ === 0) {
      this.counts.set(idOf(trust), record);
      this.byService.add(trust.service, trust);
      this.onChange(trust.service);
    }
  }

  private release(trust: GatewayTrust): void {
    const record = this.counts.get(idOf(trust))!;
    if (--record.count === 0) {
      this.counts.delete(idOf(trust));
      this.byService.delete(trust.service, record.trust);
      this.onChange(trust.service);
    }
  }
}

function idOf({ gatewayKey, service, header, namespace }: GatewayTrust): string {
  return [gatewayKey, service, header, namespace].join(' ');
}

function trustsOf(route: RouteModel, { gatewayKey, listeners }: Entrance): GatewayTrust[] {
  const ofListeners = trustedHeaders(listeners.flatMap(({ policies }) => policies))
    .flatMap((header) => servicesOf(route.backends).map((service) => ({ service, header })));
  return [...route.trusts ?? [], ...ofListeners]
    .filter(({ header }) => !CREDENTIAL_HEADERS.includes(header))
    .map((trust) => ({ ...trust, gatewayKey }));
}

function servicesOf(backends: readonly Backend[]): string[] {
  return backends.flatMap(({ sources }) => sources.map(({ service }) => service));
}
