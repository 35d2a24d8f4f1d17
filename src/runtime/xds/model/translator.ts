import { isDeepStrictEqual } from 'node:util';
import { attach } from './attachment';
import { BackendPool, LiveBackend } from './backend-pool';
import { BudgetLimits, RouteBudget } from './budget';
import { resolveGateway } from './gateway';
import { Inputs, parentOf, targetsOf } from './inputs';
import { ListenerRoutes } from './listener-routes';
import { classProblem } from './parameters';
import { trustedHeaders } from './policies';
import { keyOf } from './references';
import { standInFor } from './refused-route';
import { resolveRoute } from './route';
import { Entrance, TrustedHeaders } from './trusted-headers';
import type { GatewayModel, Listener, Problem, RouteModel } from './types';
import { CONTROLLER_NAME, DEFAULT_ROUTE_BUDGET } from '../../../contract/gateway';
import { GATEWAY_GROUP, isRouteKind } from '../../../contract/gateway-api';
import { hidesClientAddress } from '../../../contract/load-balancer';
import type { Gateway, GatewayClass } from '../api/gateway';
import type { BackendTlsPolicy, TrafficPolicy } from '../api/policy';
import type { ParentReference, Route } from '../api/route';

export interface TranslatorOptions {
  /** Whether pods have IPv6 addresses. */
  readonly ipv6?: boolean;
  readonly budget?: BudgetLimits;
}

/** A Gateway of ours, for as long as it keeps its uid. */
export interface GatewayState {
  /** `Gateway/namespace/name` */
  readonly key: string;
  /** Replaced, never changed. */
  model: GatewayModel;
  /** By the listener's id. */
  routes: ReadonlyMap<string, ListenerRoutes>;
}

export interface RouteState {
  readonly model: RouteModel;
  /** One for each parentRef that names a Gateway of ours, or one of its ListenerSets. */
  readonly parents: readonly ParentState[];
  /** The listeners that match it. */
  readonly places: ReadonlyMap<ListenerRoutes, Place>;
  /** If set, no listener serves it. */
  readonly overBudget?: Problem;
}

interface Place {
  readonly hostnames: readonly string[];
  readonly refusal?: Problem;
}

export interface ParentState {
  readonly ref: ParentReference;
  readonly gateway: GatewayState;
  readonly problem?: Problem;
}

/** What one call of `settle` changed. */
export interface Changes {
  /** Gateways that are new, or whose model or class changed. */
  readonly defined: Set<GatewayState>;
  readonly removed: Set<GatewayState>;
  /** Gateways on which routes changed. */
  readonly routed: Set<GatewayState>;
  /** For each Gateway, the names of the backends that it gained or lost or whose endpoints changed. */
  readonly backends: Map<GatewayState, Set<string>>;
  /** The keys of the routes whose status may have changed. */
  readonly routes: Set<string>;
  /** The same for classes, ListenerSets and policies. */
  readonly others: Set<string>;
}

/** Keeps the model in step with the objects. The work for a change is that of the routes which read the changed object. */
export class Translator {
  public readonly inputs = new Inputs((key) => this.invalidate(key));

  private readonly gatewayStates = new Map<string, GatewayState>();
  private readonly routeStates = new Map<string, RouteState>();
  private readonly pool = new BackendPool<GatewayState>(this.inputs, (gateway, name) => {
    this.changes.backends.set(gateway, (this.changes.backends.get(gateway) ?? new Set<string>()).add(name));
  });
  private readonly trusted = new TrustedHeaders((service) => {
    [...this.inputs.readersOf(service)].filter((reader) => isRouteKind(kindOf(reader))).forEach((route) => this.stale.routes.add(route));
  });
  private readonly classProblems = new Map<string, Problem | undefined>();
  private readonly budget: RouteBudget;
  private readonly stale = { services: new Set<string>(), classes: new Set<string>(), gateways: new Set<string>(), routes: new Set<string>() };
  private changes = noChanges();

  constructor(private readonly options: TranslatorOptions = {}) {
    this.budget = new RouteBudget(options.budget ?? DEFAULT_ROUTE_BUDGET);
  }

  public get gateways(): ReadonlyMap<string, GatewayState> {
    return this.gatewayStates;
  }

  /** Only those that name a Gateway of ours. */
  public get routes(): ReadonlyMap<string, RouteState> {
    return this.routeStates;
  }

  public backend(gateway: GatewayState, name: string): LiveBackend | undefined {
    return this.pool.get(gateway, name);
  }

  /** The keys of our GatewayClasses. */
  public get classes(): string[] {
    return [...this.classProblems.keys()];
  }

  /** Why a GatewayClass is not accepted. */
  public classProblem(key: string): Problem | undefined {
    return this.classProblems.get(key);
  }

  /** The Gateway that has this key, or whose ListenerSet has it. */
  public gatewayOf(parentKey: string): GatewayState | undefined {
    const set = parentKey.startsWith('ListenerSet/') ? this.inputs.listenerSet(parentKey) : undefined;
    return this.gatewayStates.get((set && parentOf(set)) ?? parentKey);
  }

  /** The Gateways whose listeners or routes take a policy into account. */
  public gatewaysReached(policy: BackendTlsPolicy | TrafficPolicy): GatewayState[] {
    const ways = [keyOf(policy), ...targetsOf(policy).map((target) => `On/${policy.kind}/${target}`)];
    const gateways = ways.flatMap((way) => [...this.inputs.readersOf(way)]).flatMap((reader) =>
      this.gatewayStates.get(reader) ?? this.routeStates.get(reader)?.parents.map(({ gateway }) => gateway) ?? []);
    return [...new Set(gateways)].sort((a, b) => a.key < b.key ? -1 : 1);
  }

  /** Takes in everything that has changed in `inputs` since the last call. */
  public settle(): Changes {
    drain(this.stale.services, (key) => this.pool.refresh(key));
    drain(this.stale.classes, (key) => this.track(key, () => this.evaluateClass(key)));
    drain(this.stale.gateways, (key) => this.track(key, () => this.evaluateGateway(key)));
    const evaluated = new Map<string, RouteState | undefined>();
    drain(this.stale.routes, (key) => this.track(key, () => evaluated.set(key, this.evaluateRoute(key))));
    for (const key of this.budget.settle().filter((each) => !evaluated.has(each))) {
      evaluated.set(key, this.routeStates.get(key));
    }
    evaluated.forEach((state, key) => this.place(key, state && { ...state, overBudget: this.budget.problemOf(key) }));
    const changes = this.changes;
    this.changes = noChanges();
    return changes;
  }

  private invalidate(key: string): void {
    for (const each of [key, ...this.inputs.readersOf(key)]) {
      const kind = kindOf(each);
      switch (kind) {
        case 'GatewayClass': this.stale.classes.add(each); break;
        case 'Gateway': this.stale.gateways.add(each); break;
        case 'Service': this.stale.services.add(each); break;
        case 'Slices': this.stale.services.add(each.slice('Slices/'.length)); break;
      }
      if (isRouteKind(kind)) {
        this.stale.routes.add(each);
      }
    }
  }

  /** A policy's status follows from whatever reads it. */
  private track(key: string, evaluate: () => void): void {
    const before = this.inputs.policiesReadBy(key);
    this.inputs.track(key, evaluate);
    [...before, ...this.inputs.policiesReadBy(key)].forEach((policy) => this.changes.others.add(policy));
  }

  private evaluateClass(key: string): void {
    const object = this.inputs.peek<GatewayClass>(key);
    object?.spec.controllerName === CONTROLLER_NAME ? this.classProblems.set(key, classProblem(object, this.inputs)) : this.classProblems.delete(key);
    this.changes.others.add(key);
  }

  private evaluateGateway(key: string): void {
    const object = this.inputs.peek<Gateway>(key);
    const gatewayClass = object && this.inputs.gatewayClass(object.spec.gatewayClassName);
    const ours = gatewayClass?.spec.controllerName === CONTROLLER_NAME;
    const model = ours ? resolveGateway(object!, gatewayClass, this.options.ipv6 ?? false, this.inputs) : undefined;
    const old = this.gatewayStates.get(key);
    const oldModel = old?.model;
    const [oldTerms, newTerms] = [attachmentTerms(key, oldModel), attachmentTerms(key, model)];
    const parents = [...new Set([...oldTerms.keys(), ...newTerms.keys()])];
    const reattached = new Set(parents.filter((parent) => !isDeepStrictEqual(oldTerms.get(parent), newTerms.get(parent))));
    if (old && oldModel?.uid !== model?.uid) {
      this.gatewayStates.delete(key);
      this.changes.removed.add(old);
    }
    if (model) {
      const routes = new Map(model.listeners.map(({ id, owner }) => [id, reattached.has(owner) ? new ListenerRoutes() : old!.routes.get(id)!]));
      const state = Object.assign(this.gatewayStates.get(key) ?? { key }, { model, routes });
      this.gatewayStates.set(key, state);
      this.changes.defined.add(state);
      model.backends.forEach((backend) => this.pool.acquire(state, backend));
    }
    oldModel?.backends.forEach((backend) => this.pool.release(old!, backend));
    parents.filter((parent) => parent !== key).forEach((set) => this.changes.others.add(set));
    reattached.forEach((parent) => this.invalidate(`Listeners/${parent}`));
  }

  private evaluateRoute(key: string): RouteState | undefined {
    const object = this.inputs.peek<Route>(key);
    const state = object && this.attachRoute(object, this.routeStates.get(key)?.model);
    if (!state) {
      this.trusted.declare(key, undefined, []);
    }
    const copies = [...state?.places.values() ?? []].reduce((sum, { hostnames, refusal }) => sum + (refusal ? 0 : hostnames.length), 0);
    this.budget.claim(key, state?.model, copies);
    return state;
  }

  private attachRoute(route: Route, previous: RouteModel | undefined): RouteState | undefined {
    const named = (route.spec.parentRefs ?? []).flatMap((ref) => {
      const { group = GATEWAY_GROUP, kind = 'Gateway', namespace = route.metadata.namespace, name } = ref;
      if (group !== GATEWAY_GROUP || (kind !== 'Gateway' && kind !== 'ListenerSet')) {
        return [];
      }
      const parent = `${kind}/${namespace}/${name}`;
      this.inputs.depend(`Listeners/${parent}`);
      const gateway = this.gatewayOf(parent);
      return gateway ? [{ ref, parent, gateway }] : [];
    });
    if (named.length === 0) {
      return undefined;
    }
    const resolved = resolveRoute(route, this.inputs);
    const places = new Map<ListenerRoutes, Place>();
    const entrances: Entrance[] = [];
    const parents = named.map(({ ref, parent, gateway }): ParentState => {
      const result = attach(route, resolved, ref, parent, gateway.model, this.inputs);
      if ('reason' in result) {
        return { ref, gateway, problem: result };
      }
      const { refusal } = result;
      result.hostnames.forEach((hostnames, id) => places.set(gateway.routes.get(id)!, { hostnames, refusal }));
      entrances.push({ gatewayKey: gateway.key, listeners: gateway.model.listeners.filter(({ id }) => result.hostnames.has(id)) });
      return { ref, gateway, problem: refusal };
    });
    this.trusted.declare(resolved.key, resolved, entrances);
    const latest = this.trusted.protect(resolved, route.metadata.namespace, entrances);
    // Later stages cache by the model's identity.
    const model = previous?.version === latest.version && isDeepStrictEqual(previous, latest) ? previous : latest;
    return { model, parents, places };
  }

  private place(key: string, state: RouteState | undefined): void {
    const old = this.routeStates.get(key);
    old?.places.forEach((_, routes) => routes.remove(key));
    state?.places.forEach(({ hostnames, refusal }, routes) => {
      const served = refusal ?? state.overBudget ? standInFor(state.model, refusal?.reason === 'UnsupportedValue') : state.model;
      if (served) {
        routes.add(served, hostnames);
      }
    });
    [old, state].forEach((each) => each?.parents.forEach(({ gateway }) => this.changes.routed.add(gateway)));
    // The new references are counted first, so that a backend which stays in use is never dropped in between.
    this.countBackends(state, 'acquire');
    this.countBackends(old, 'release');
    state ? this.routeStates.set(key, state) : this.routeStates.delete(key);
    this.changes.routes.add(key);
  }

  private countBackends(state: RouteState | undefined, step: 'acquire' | 'release'): void {
    if (!state || state.overBudget) {
      return;
    }
    for (const { gateway, problem } of state.parents) {
      if (!problem) {
        state.model.backends.forEach((backend) => this.pool[step](gateway, backend));
      }
    }
  }
}

/** What decides where routes attach, for the Gateway and each of its ListenerSets. A renewed certificate changes none of it. */
function attachmentTerms(key: string, model: GatewayModel | undefined): Map<string, unknown[]> {
  if (!model) {
    return new Map();
  }
  const termsOf = ({ name, port, hostname, kinds, namespaces, policies }: Listener): unknown =>
    [name, port, hostname, kinds, namespaces, trustedHeaders(policies)];
  const parents = [key, ...model.listenerSets.map((set) => set.key)];
  const terms = new Map<string, unknown[]>(parents.map((parent) => [parent, [model.uid, hidesClientAddress(model.loadBalancer, true)]]));
  model.listeners.forEach((listener) => terms.get(listener.owner)!.push(termsOf(listener)));
  return terms;
}

function kindOf(key: string): string {
  return key.slice(0, key.indexOf('/'));
}

function noChanges(): Changes {
  return { defined: new Set(), removed: new Set(), routed: new Set(), backends: new Map(), routes: new Set(), others: new Set() };
}

function drain(keys: Set<string>, evaluate: (key: string) => void): void {
  for (const key of keys) {
    keys.delete(key);
    evaluate(key);
  }
}
