import { routeTableName } from './listener';
import { routeBytes } from './route';
import { extension } from './values';
import { encode, field } from '../ads/protobuf';
import { PROBE_MARK, XdsResource } from '../ads/resource';
import { VirtualHostSchema } from '../gen/envoy/config/route/v3/route_components_pb';
import { RouteConfigurationSchema } from '../gen/envoy/config/route/v3/route_pb';
import { PreviousHostsPredicateSchema } from '../gen/envoy/extensions/retry/host/previous_hosts/v3/previous_hosts_pb';
import { covers } from '../model/hostnames';
import type { Host, ListenerRoutes } from '../model/listener-routes';
import { RouteEntry, entriesOf } from '../model/precedence';
import type { Listener, RouteModel, ObjectVersion } from '../model/types';

/**
 * Envoy picks one virtual host, so each repeats the routes of the wildcards over it. That grows as hosts times routes. Past this many
 * copies, a listener gets a single virtual host whose routes check the host themselves.
 */
const MAX_COPIED_ENTRIES = 10_000;

/** Only for faults that show that no backend saw the request, so it is safe for every method. It hides a pod that has just gone. */
const RETRY = encode(VirtualHostSchema, {
  retryPolicy: {
    retryOn: 'connect-failure,refused-stream,reset-before-request',
    numRetries: 2,
    retryHostPredicate: [extension('envoy.retry_host_predicates.previous_hosts', PreviousHostsPredicateSchema, {})],
    hostSelectionRetryMaxAttempts: 5n,
  },
});

const MISDIRECTED = encode(VirtualHostSchema, {
  routes: [{ match: { pathSpecifier: { case: 'prefix', value: '/' } }, action: { case: 'directResponse', value: { status: 421 } } }],
});

type Lists = readonly (readonly RouteEntry[])[];

interface VirtualHost {
  readonly lists: Lists;
  readonly bytes: Uint8Array;
}

/** The route table of a port's plain listeners, or of one HTTPS listener. Only the virtual hosts that changed are joined anew. */
export class RouteTable {
  private readonly name: string;
  private readonly encodedHosts = new WeakMap<Host, VirtualHost>();
  private last?: { readonly revision: number; readonly resource: XdsResource };

  /**
   * @param own the listeners whose routes it holds.
   * @param onPort all valid listeners of the port, the own ones included.
   */
  constructor(
    private readonly own: readonly Listener[], private readonly onPort: readonly Listener[],
    private readonly routes: ReadonlyMap<string, ListenerRoutes>,
  ) {
    this.name = routeTableName(own[0]);
  }

  public resource(): XdsResource {
    const revision = this.own.reduce((sum, { name }) => sum + this.routes.get(name)!.revision, 0);
    if (this.last?.revision !== revision) {
      // A connection that was made for one listener must not carry requests for another: the client is told to make a new one.
      const hosts = this.onPort.flatMap((listener) =>
        this.own.includes(listener) ? this.virtualHosts(listener) : [{ lists: [], bytes: virtualHost(listener.hostname, [MISDIRECTED]) }]);
      this.last = { revision, resource: tableResource(this.name, this.own[0], hosts) };
    }
    return this.last.resource;
  }

  private virtualHosts(listener: Listener): VirtualHost[] {
    const routes = this.routes.get(listener.name)!;
    // A host belongs to the most specific listener that matches it, whether or not that one has a route for it.
    const narrower = this.onPort.filter((other) => other !== listener && covers(listener.hostname, other.hostname));
    const hosts = narrower.length === 0 ? routes.hosts
      : routes.hosts.filter((host) => !narrower.some((other) => covers(other.hostname, host.hostname)));
    const hasWildcards = hosts.at(-1)?.hostname.startsWith('*');
    let copies = 0;
    const listsOfHosts = hosts.map((host) => {
      const lists = [host.entries.sorted];
      for (const wildcard of hasWildcards ? host.wildcards : []) {
        const inherited = routes.host(wildcard)?.entries.sorted;
        if (inherited) {
          lists.push(inherited);
          copies += inherited.length;
        }
      }
      return lists;
    });
    if (copies > MAX_COPIED_ENTRIES) {
      const parts = hosts.flatMap((host) => host.entries.sorted.map((entry) => routeBytes(entry, listener, host.hostname)));
      return [{ lists: listsOfHosts.map(([own]) => own), bytes: virtualHost(listener.hostname, [RETRY, ...parts]) }];
    }
    const result = hosts.map((host, index) => this.encodedHost(host, listsOfHosts[index], listener));
    if (!routes.host(listener.hostname)) {
      result.push({ lists: [], bytes: virtualHost(listener.hostname, []) });
    }
    return result;
  }

  private encodedHost(host: Host, lists: Lists, listener: Listener): VirtualHost {
    let known = this.encodedHosts.get(host);
    if (known?.lists.length !== lists.length || known.lists.some((list, index) => list !== lists[index])) {
      const parts = [RETRY];
      lists.forEach((list) => list.forEach((entry) => parts.push(routeBytes(entry, listener))));
      known = { lists, bytes: virtualHost(host.hostname, parts) };
      this.encodedHosts.set(host, known);
    }
    return known;
  }
}

function tableResource(name: string, listener: Listener, hosts: readonly VirtualHost[]): XdsResource {
  const head = encode(RouteConfigurationSchema, { name, ignorePortInHostMatching: true });
  return new XdsResource('route', name, [head, ...hosts.map(({ bytes }) => bytes)], {
    subjects: () => [...new Set(hosts.flatMap(({ lists }) => lists.flat().map(({ route }) => route)))],
    probe: (subjects: readonly ObjectVersion[]) => {
      const parts = (subjects as RouteModel[]).flatMap(entriesOf).map((entry) => routeBytes(entry, listener));
      // Envoy builds virtual hosts in order, and then refuses a domain that it has already seen.
      return new XdsResource('route', name, [head, virtualHost('routes.invalid', parts), virtualHost(PROBE_MARK, []), virtualHost(PROBE_MARK, [])]);
    },
  });
}

/** As an element of RouteConfiguration.virtual_hosts. */
function virtualHost(domain: string, parts: readonly Uint8Array[]): Uint8Array {
  return field(RouteConfigurationSchema.field.virtualHosts, [encode(VirtualHostSchema, { name: domain, domains: [domain] }), ...parts]);
}
