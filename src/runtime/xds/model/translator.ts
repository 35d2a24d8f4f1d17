import { isDeepStrictEqual } from 'node:util';
import { attach } from './attachment';
import { BackendPool, LiveBackend } from './backend-pool';
import { resolveGateway } from './gateway';
import { Inputs } from './inputs';
import { ListenerRoutes } from './listener-routes';
import { resolveRoute } from './route';
import type { GatewayModel, Problem, RouteModel } from './types';
import { CONTROLLER_NAME } from '../../../contract/gateway';
import type { Gateway } from '../api/gateway';
import { GATEWAY_GROUP } from '../api/meta';
import type { ParentReference, Route } from '../api/route';

/** A Gateway of ours, for as long as it keeps its uid. */
export interface GatewayState {
  /** `Gateway/namespace/name` */
  readonly key: string;
  /** Replaced, never changed. */
  model: GatewayModel;
  /** By the listener's name. */
  routes: ReadonlyMap<string, ListenerRoutes>;
}

export interface RouteState {
  readonly model: RouteModel;
  /** One for each parentRef that names a Gateway of ours. */
  readonly parents: readonly ParentState[];
}

export interface ParentState {
  readonly ref: ParentReference;
  readonly gateway: GatewayState;
  readonly problem?: Problem;
  readonly listeners: readonly ListenerRoutes[];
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
}

/** Keeps the model in step with the objects. The work for a change is that of the routes which read the changed object. */
export class Translator {
  public readonly inputs = new Inputs((key) => this.invalidate(key));

  private readonly gatewayStates = new Map<string, GatewayState>();
  private readonly routeStates = new Map<string, RouteState>();
  private readonly pool = new BackendPool<GatewayState>(this.inputs, (gateway, name) => {
    this.changes.backends.set(gateway, (this.changes.backends.get(gateway) ?? new Set<string>()).add(name));
  });
  private readonly stale = { services: new Set<string>(), gateways: new Set<string>(), routes: new Set<string>() };
  private changes = noChanges();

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

  /** Takes in everything that has changed in `inputs` since the last call. */
  public settle(): Changes {
    drain(this.stale.services, (key) => this.pool.refresh(key));
    drain(this.stale.gateways, (key) => this.inputs.track(key, () => this.evaluateGateway(key)));
    drain(this.stale.routes, (key) => this.inputs.track(key, () => this.evaluateRoute(key)));
    const changes = this.changes;
    this.changes = noChanges();
    for (const gateway of changes.routed) {
      gateway.routes.forEach((routes) => routes.settle().forEach((route) => changes.routes.add(route.key)));
    }
    return changes;
  }

  private invalidate(key: string): void {
    for (const each of [key, ...this.inputs.readersOf(key)]) {
      switch (each.slice(0, each.indexOf('/'))) {
        case 'Gateway': this.stale.gateways.add(each); break;
        case 'HTTPRoute': case 'GRPCRoute': this.stale.routes.add(each); break;
        case 'Service': this.stale.services.add(each); break;
        case 'Slices': this.stale.services.add(each.slice('Slices/'.length)); break;
      }
    }
  }

  private evaluateGateway(key: string): void {
    const object = this.inputs.peek<Gateway>(key);
    const ours = object && this.inputs.gatewayClass(object.spec.gatewayClassName)?.spec.controllerName === CONTROLLER_NAME;
    const model = ours ? resolveGateway(object, this.inputs) : undefined;
    let state = this.gatewayStates.get(key);
    const reattach = !isDeepStrictEqual(attachmentTerms(state?.model), attachmentTerms(model));
    if (state && state.model.uid !== model?.uid) {
      this.gatewayStates.delete(key);
      this.changes.removed.add(state);
      state = undefined;
    }
    if (model) {
      const routes = state && !reattach ? state.routes : new Map(model.listeners.map(({ name }) => [name, new ListenerRoutes()]));
      state = Object.assign(state ?? { key }, { model, routes });
      this.gatewayStates.set(key, state);
      this.changes.defined.add(state);
    }
    if (reattach) {
      this.invalidate(`Listeners/${key}`);
    }
  }

  private evaluateRoute(key: string): void {
    const old = this.routeStates.get(key);
    for (const routes of new Set(old?.parents.flatMap(({ listeners }) => listeners))) {
      routes.remove(old!.model);
    }
    const object = this.inputs.peek<Route>(key);
    const state = object && this.attachRoute(object, old?.model);
    // The new references are counted first, so that a backend which stays in use is never dropped in between.
    this.countBackends(state, 'acquire');
    this.countBackends(old, 'release');
    state ? this.routeStates.set(key, state) : this.routeStates.delete(key);
    this.changes.routes.add(key);
  }

  private attachRoute(route: Route, previous: RouteModel | undefined): RouteState | undefined {
    const named = (route.spec.parentRefs ?? []).flatMap((ref) => {
      const { group = GATEWAY_GROUP, kind = 'Gateway', namespace = route.metadata.namespace, name } = ref;
      if (group !== GATEWAY_GROUP || kind !== 'Gateway') {
        return [];
      }
      const key = `Gateway/${namespace}/${name}`;
      this.inputs.depend(`Listeners/${key}`);
      const gateway = this.gatewayStates.get(key);
      return gateway ? [{ ref, gateway }] : [];
    });
    if (named.length === 0) {
      return undefined;
    }
    const resolved = resolveRoute(route, this.inputs);
    // Later stages cache by the model's identity.
    const model = previous?.version === resolved.version && isDeepStrictEqual(previous, resolved) ? previous : resolved;
    const joined = new Map<ListenerRoutes, string[]>();
    const parents = named.map(({ ref, gateway }): ParentState => {
      const result = attach(route, model, ref, gateway.model, this.inputs);
      if (!(result instanceof Map)) {
        return { ref, gateway, problem: result, listeners: [] };
      }
      result.forEach((hostnames, name) => joined.set(gateway.routes.get(name)!, hostnames));
      return { ref, gateway, listeners: [...result.keys()].map((name) => gateway.routes.get(name)!) };
    });
    joined.forEach((hostnames, routes) => routes.add(model, hostnames));
    return { model, parents };
  }

  private countBackends(state: RouteState | undefined, step: 'acquire' | 'release'): void {
    for (const { gateway, problem } of state?.parents ?? []) {
      if (!problem) {
        this.changes.routed.add(gateway);
        state!.model.backends.forEach((backend) => this.pool[step](gateway, backend));
      }
    }
  }
}

/** What decides where routes attach. A renewed certificate changes none of it. */
function attachmentTerms(model: GatewayModel | undefined): unknown {
  return model && [model.uid, model.listeners.map(({ name, port, hostname, kinds, namespaces }) => [name, port, hostname, kinds, namespaces])];
}

function noChanges(): Changes {
  return { defined: new Set(), removed: new Set(), routed: new Set(), backends: new Map(), routes: new Set() };
}

function drain(keys: Set<string>, evaluate: (key: string) => void): void {
  for (const key of keys) {
    keys.delete(key);
    evaluate(key);
  }
}
