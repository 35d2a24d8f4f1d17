import { bySpecificity, covers, wildcardsOver } from './hostnames';
import { RouteEntry, byPrecedence, entriesOf } from './precedence';
import { SortedSet } from './sorted-set';
import type { Listener, RouteModel } from './types';

export interface Host {
  readonly hostname: string;
  /** The wildcards whose routes get a request that none of this host's own matches. */
  readonly wildcards: readonly string[];
  readonly entries: SortedSet<RouteEntry>;
}

/** The routes that are attached to one listener, kept in order of precedence as they come and go. */
export class ListenerRoutes {
  /** Rises with each change to what is served. */
  public revision = 0;
  /** The routes that have a policy. */
  public readonly withPolicies = new Set<RouteModel>();

  private readonly attached = new Map<string, { readonly route: RouteModel; readonly hostnames: readonly string[] }>();
  private standIns = 0;
  private readonly hostsByName = new Map<string, Host>();
  private readonly ordered = new SortedSet<Host>((a, b) => bySpecificity(a.hostname, b.hostname));

  /** How many routes are accepted. */
  public get size(): number {
    return this.attached.size - this.standIns;
  }

  /** The most specific first. */
  public get hosts(): readonly Host[] {
    return this.ordered.sorted;
  }

  public host(hostname: string): Host | undefined {
    return this.hostsByName.get(hostname);
  }

  public add(route: RouteModel, hostnames: readonly string[]): void {
    this.attached.set(route.key, { route, hostnames });
    this.standIns += route.refused ? 1 : 0;
    this.revision++;
    if (route.rules.some(({ policies }) => policies)) {
      this.withPolicies.add(route);
    }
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

  public remove(key: string): void {
    const { route, hostnames = [] } = this.attached.get(key) ?? {};
    if (!route) {
      return;
    }
    this.attached.delete(key);
    this.standIns -= route.refused ? 1 : 0;
    this.revision++;
    this.withPolicies.delete(route);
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

/** A host belongs to the most specific listener of the port that matches it, whether or not that one has a route for it. */
export function ownHosts(listener: Listener, { hosts }: ListenerRoutes, onPort: readonly Listener[]): readonly Host[] {
  const narrower = onPort.filter((other) => other !== listener && covers(listener.hostname, other.hostname));
  return narrower.length === 0 ? hosts : hosts.filter((host) => !narrower.some((other) => covers(other.hostname, host.hostname)));
}
