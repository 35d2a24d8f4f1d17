import { HostnameSet, bySpecificity, wildcardsOver } from './hostnames';
import { RouteEntry, byAge, byPrecedence, entriesOf } from './precedence';
import { SortedSet } from './sorted-set';
import type { RouteModel } from './types';
import type { RouteKind } from '../api/route';

export interface Host {
  readonly hostname: string;
  /** The wildcards whose routes get a request that none of this host's own matches. */
  readonly wildcards: readonly string[];
  readonly entries: SortedSet<RouteEntry>;
}

const OTHER_KIND = { HTTPRoute: 'GRPCRoute', GRPCRoute: 'HTTPRoute' } as const;

/** The routes that are attached to one listener, kept in order of precedence as they come and go. */
export class ListenerRoutes {
  /** Rises with each change to what is served. */
  public revision = 0;

  private readonly attached = new Map<RouteModel, readonly string[]>();
  private readonly served = new Set<RouteModel>();
  private readonly hostsByName = new Map<string, Host>();
  private readonly ordered = new SortedSet<Host>((a, b) => bySpecificity(a.hostname, b.hostname));
  private readonly hostnamesOfKind = hostnameSets();
  /** Whether a change touched a hostname that both kinds of route want. */
  private contested = false;

  /** How many routes are accepted. */
  public get size(): number {
    return this.served.size;
  }

  /** The most specific first. */
  public get hosts(): readonly Host[] {
    return this.ordered.sorted;
  }

  public host(hostname: string): Host | undefined {
    return this.hostsByName.get(hostname);
  }

  /** False for an attached route that has lost a hostname to an older route of the other kind. */
  public serves(route: RouteModel): boolean {
    return this.served.has(route);
  }

  public add(route: RouteModel, hostnames: readonly string[]): void {
    this.attached.set(route, hostnames);
    this.hostnamesOfKind[route.kind].add(hostnames);
    if (this.hostnamesOfKind[OTHER_KIND[route.kind]].overlaps(hostnames)) {
      this.contested = true;
    } else {
      this.serve(route, hostnames);
    }
  }

  public remove(route: RouteModel): void {
    const hostnames = this.attached.get(route)!;
    this.attached.delete(route);
    this.hostnamesOfKind[route.kind].remove(hostnames);
    this.contested ||= this.hostnamesOfKind[OTHER_KIND[route.kind]].overlaps(hostnames);
    this.withdraw(route, hostnames);
  }

  /** Call after a batch of changes. Gives each contested hostname to the older kind of route, and returns the routes that won or lost by it. */
  public settle(): RouteModel[] {
    if (!this.contested) {
      return [];
    }
    this.contested = false;
    const taken = hostnameSets();
    const changed = [...this.attached].sort(([a], [b]) => byAge(a, b)).filter(([route, hostnames]) => {
      const wins = !taken[OTHER_KIND[route.kind]].overlaps(hostnames);
      if (wins) {
        taken[route.kind].add(hostnames);
      }
      return wins !== this.served.has(route);
    });
    // Losers leave first, since entries of the two kinds have no order among them.
    const winners = changed.filter(([route]) => !this.served.has(route));
    changed.forEach(([route, hostnames]) => this.withdraw(route, hostnames));
    winners.forEach(([route, hostnames]) => this.serve(route, hostnames));
    return changed.map(([route]) => route);
  }

  private serve(route: RouteModel, hostnames: readonly string[]): void {
    this.served.add(route);
    this.revision++;
    for (const hostname of hostnames) {
      for (const entry of entriesOf(route)) {
        let host = this.hostsByName.get(hostname);
        if (!host) {
          host = { hostname, wildcards: wildcardsOver(hostname), entries: new SortedSet(byPrecedence) };
          this.hostsByName.set(hostname, host);
          this.ordered.add(host);
        }
        host.entries.add(entry);
      }
    }
  }

  private withdraw(route: RouteModel, hostnames: readonly string[]): void {
    if (!this.served.delete(route)) {
      return;
    }
    this.revision++;
    for (const hostname of hostnames) {
      const host = this.hostsByName.get(hostname);
      entriesOf(route).forEach((entry) => host?.entries.delete(entry));
      if (host?.entries.size === 0) {
        this.hostsByName.delete(hostname);
        this.ordered.delete(host);
      }
    }
  }
}

function hostnameSets(): Record<RouteKind, HostnameSet> {
  return { HTTPRoute: new HostnameSet(), GRPCRoute: new HostnameSet() };
}
