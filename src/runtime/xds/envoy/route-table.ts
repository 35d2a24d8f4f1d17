import { routeTableName } from './connection-manager';
import { filterSettings } from './filters';
import { OFF } from './filters/filter';
import { STRICT_PATHS } from './filters/paths';
import { rateLimits } from './filters/rate-limit';
import { SAFE_RETRY } from './retry';
import { RouteContext, routeBytes, statName } from './route';
import { endsTls } from '../../../contract/load-balancer';
import { encode, field, lengthOf } from '../ads/protobuf';
import { PROBE_MARK, XdsResource } from '../ads/resource';
import { VirtualHostSchema } from '../gen/envoy/config/route/v3/route_components_pb';
import { RouteConfigurationSchema } from '../gen/envoy/config/route/v3/route_pb';
import { ANY_HOST, covers } from '../model/hostnames';
import { Host, ListenerRoutes, ownHosts } from '../model/listener-routes';
import { RouteEntry, entriesOf } from '../model/precedence';
import type { GatewayModel, Listener, ObjectVersion, RouteModel } from '../model/types';

/**
 * Envoy picks one virtual host, so each repeats the routes of the wildcards over it. That grows as hosts times routes. Past this much
 * copying, a listener gets a single virtual host whose routes check the host themselves.
 */
const MAX_COPIES = { entries: 10_000, bytes: 2 * 2 ** 20 };

const MAX_NAMED_LISTENERS = 64;

const STRICT = encode(VirtualHostSchema, { typedPerFilterConfig: STRICT_PATHS });

type Lists = readonly (readonly RouteEntry[])[];

interface VirtualHost {
  readonly lists: Lists;
  readonly bytes: Uint8Array;
}

/** The route table of a port's plain listeners, or of one HTTPS listener. Only the virtual hosts that changed are joined anew. */
export class RouteTable {
  private readonly name: string;
  private readonly context: RouteContext;
  private readonly head: Uint8Array;
  /** What each virtual host of an own listener has, besides its routes. */
  private readonly common: ReadonlyMap<Listener, Uint8Array>;
  /** The virtual hosts of the port's other listeners. */
  private readonly misdirected: readonly VirtualHost[];
  private readonly encodedHosts = new WeakMap<Host, VirtualHost>();
  private last?: { readonly revision: number; readonly resource: XdsResource };

  /**
   * @param own the listeners whose routes it holds.
   * @param onPort all valid listeners of the port, the own ones included.
   */
  constructor(
    private readonly own: readonly Listener[], private readonly onPort: readonly Listener[],
    { loadBalancer, parameters }: GatewayModel, private readonly routes: ReadonlyMap<string, ListenerRoutes>,
  ) {
    const [{ protocol, port, policies }] = own;
    this.name = routeTableName(own[0]);
    this.context = {
      scheme: protocol === 'HTTPS' || endsTls(loadBalancer, port) ? 'https' : 'http',
      port: parameters.clientAddress?.trustedHops ? undefined : port,
      measured: parameters.metrics?.byRoute ?? false,
    };
    // Policies that all the listeners have are written once, and not for each host.
    const alike = own.every((listener) => policyKeys(listener) === policyKeys(own[0]));
    const forAll = filterSettings({ level: 'listener', policies: alike ? policies : [] });
    this.head = encode(RouteConfigurationSchema, { name: this.name, ignorePortInHostMatching: true, typedPerFilterConfig: forAll });
    this.common = new Map(own.map((listener) => [listener, encode(VirtualHostSchema, {
      retryPolicy: SAFE_RETRY,
      rateLimits: rateLimits(listener.policies),
      typedPerFilterConfig: filterSettings({ level: 'listener', policies: alike ? [] : listener.policies }),
    })]));
    // A connection that was made for one listener must not carry requests for another: the client is told to make a new one.
    const unguarded = encode(VirtualHostSchema, { typedPerFilterConfig: Object.fromEntries(Object.keys(forAll).map((name) => [name, OFF])) });
    this.misdirected = foreignHostnames(own[0], onPort.filter((other) => !this.common.has(other)))
      .map((hostname) => ({ lists: [], bytes: virtualHost(hostname, [unguarded, MISDIRECTED]) }));
  }

  public resource(): XdsResource {
    const revision = this.own.reduce((sum, { id }) => sum + this.routes.get(id)!.revision, 0);
    if (this.last?.revision !== revision) {
      this.last = { revision, resource: this.join(this.own.flatMap((listener) => this.virtualHosts(listener)).concat(this.misdirected)) };
    }
    return this.last.resource;
  }

  private virtualHosts(listener: Listener): VirtualHost[] {
    if (listener.closed) {
      return [{ lists: [], bytes: virtualHost(listener.hostname, [CLOSED]) }];
    }
    const routes = this.routes.get(listener.id)!;
    const hosts = ownHosts(listener, routes, this.onPort);
    const hasWildcards = hosts.at(-1)?.hostname.startsWith('*');
    const copies = new Map<readonly RouteEntry[], number>();
    const listsOfHosts = hosts.map((host) => {
      const lists = [host.entries.sorted];
      for (const wildcard of hasWildcards ? host.wildcards : []) {
        const inherited = routes.host(wildcard)?.entries.sorted;
        if (inherited) {
          lists.push(inherited);
          copies.set(inherited, (copies.get(inherited) ?? 0) + 1);
        }
      }
      return lists;
    });
    if (this.tooMany(copies)) {
      const lists = listsOfHosts.map(([own]) => own);
      const parts = hosts.flatMap((host) => host.entries.sorted.map((entry) => routeBytes(entry, this.context, host.hostname)));
      return [{ lists, bytes: virtualHost(listener.hostname, [...this.preamble(listener, lists), ...parts]) }];
    }
    const result = hosts.map((host, index) => this.encodedHost(host, listsOfHosts[index], listener));
    if (!routes.host(listener.hostname)) {
      result.push({ lists: [], bytes: virtualHost(listener.hostname, []) });
    }
    return result;
  }

  private tooMany(copies: ReadonlyMap<readonly RouteEntry[], number>): boolean {
    let [entries, bytes] = [0, 0];
    for (const [list, count] of copies) {
      entries += count * list.length;
      bytes += count * lengthOf(list.map((entry) => routeBytes(entry, this.context)));
    }
    return entries > MAX_COPIES.entries || bytes > MAX_COPIES.bytes;
  }

  private encodedHost(host: Host, lists: Lists, listener: Listener): VirtualHost {
    let known = this.encodedHosts.get(host);
    if (known?.lists.length !== lists.length || known.lists.some((list, index) => list !== lists[index])) {
      const parts = this.preamble(listener, lists);
      lists.forEach((list) => list.forEach((entry) => parts.push(routeBytes(entry, this.context))));
      known = { lists, bytes: virtualHost(host.hostname, parts) };
      this.encodedHosts.set(host, known);
    }
    return known;
  }

  private preamble(listener: Listener, lists: Lists): Uint8Array[] {
    const guarded = lists.some((list) => list.some(({ rule }) => rule.guarded));
    return [this.common.get(listener)!, ...guarded ? [STRICT] : []];
  }

  private join(hosts: readonly VirtualHost[]): XdsResource {
    const { name, head, context } = this;
    return new XdsResource('route', name, [head, ...hosts.map(({ bytes }) => bytes)], {
      subjects: () => [...new Set(hosts.flatMap(({ lists }) => lists.flat().map(({ route }) => route)))],
      probe: (subjects: readonly ObjectVersion[]) => {
        const parts = (subjects as RouteModel[]).flatMap(entriesOf).map((entry) => routeBytes(entry, context));
        // Envoy builds virtual hosts in order, and then refuses a domain that it has already seen.
        return new XdsResource('route', name, [head, virtualHost('routes.invalid', parts), virtualHost(PROBE_MARK, []), virtualHost(PROBE_MARK, [])]);
      },
    });
  }
}

const answering = (status: number): Uint8Array => encode(VirtualHostSchema, {
  routes: [{ match: { pathSpecifier: { case: 'prefix', value: '/' } }, action: { case: 'directResponse', value: { status } } }],
});
const MISDIRECTED = answering(421);
const CLOSED = answering(500);

/** With many ListenerSets, naming every other listener in each table would grow as their square. A host of none then gets 421 too. */
function foreignHostnames({ hostname }: Listener, others: readonly Listener[]): string[] {
  const all = others.map((other) => other.hostname);
  if (all.length <= MAX_NAMED_LISTENERS || hostname === ANY_HOST) {
    return all;
  }
  return [...all.filter((other) => covers(hostname, other)), ANY_HOST];
}

function policyKeys({ policies }: Listener): string {
  return policies.map(({ key }) => key).join();
}

/** As an element of RouteConfiguration.virtual_hosts. */
function virtualHost(domain: string, parts: readonly Uint8Array[]): Uint8Array {
  return field(RouteConfigurationSchema.field.virtualHosts, [encode(VirtualHostSchema, { name: statName(domain), domains: [domain] }), ...parts]);
}
