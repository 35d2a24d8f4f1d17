import { Construct } from 'constructs';
import type { IGatewayInstance } from './gateway-instance';
import { RouteSet } from './private/route-set';
import { backendRefs, grpcRule, httpRule } from './private/routes';
import { checkRange } from './private/values';
import { GatewayGrpcRouteOptions, GatewayHttpRouteOptions, GatewayStreamRouteOptions, GatewayTlsRouteOptions } from './route-options';

/** Properties of `GatewayHttpRoute`. */
export interface GatewayHttpRouteProps extends GatewayHttpRouteOptions {
  /** The Gateway, or the `GatewayListenerSet`, to attach to. One of this app admits the route's namespace. */
  readonly gateway: IGatewayInstance;
}

/** An HTTPRoute. It may be in another stack than its Gateway. */
export class GatewayHttpRoute extends Construct {
  constructor(scope: Construct, id: string, props: GatewayHttpRouteProps) {
    super(scope, id);
    const route = new RouteSet(this, 'HTTPRoute', props);
    route.deploy(route.guarded(props.rules, httpRule));
  }
}

/** Properties of `GatewayGrpcRoute`. */
export interface GatewayGrpcRouteProps extends GatewayGrpcRouteOptions {
  /** The Gateway, or the `GatewayListenerSet`, to attach to. One of this app admits the route's namespace. */
  readonly gateway: IGatewayInstance;
}

/** A GRPCRoute. It may be in another stack than its Gateway. */
export class GatewayGrpcRoute extends Construct {
  constructor(scope: Construct, id: string, props: GatewayGrpcRouteProps) {
    super(scope, id);
    const route = new RouteSet(this, 'GRPCRoute', props);
    route.deploy(route.guarded(props.rules, grpcRule));
  }
}

/** Properties of `GatewayTlsRoute`. */
export interface GatewayTlsRouteProps extends GatewayTlsRouteOptions {
  /** The Gateway, or the `GatewayListenerSet`, to attach to. One of this app admits the route's namespace. */
  readonly gateway: IGatewayInstance;
}

/** A TLSRoute. It may be in another stack than its Gateway. */
export class GatewayTlsRoute extends Construct {
  constructor(scope: Construct, id: string, props: GatewayTlsRouteProps) {
    super(scope, id);
    checkRange(this, 'the number of hostnames', props.hostnames.length, 1, 16);
    new RouteSet(this, 'TLSRoute', props).deploy([{ backendRefs: backendRefs(this, 'the route', props.backends, 1) }]);
  }
}

/** Properties of `GatewayTcpRoute`. */
export interface GatewayTcpRouteProps extends GatewayStreamRouteOptions {
  /** The Gateway, or the `GatewayListenerSet`, to attach to. One of this app admits the route's namespace. */
  readonly gateway: IGatewayInstance;
}

/** A TCPRoute. It may be in another stack than its Gateway. */
export class GatewayTcpRoute extends Construct {
  constructor(scope: Construct, id: string, props: GatewayTcpRouteProps) {
    super(scope, id);
    new RouteSet(this, 'TCPRoute', props).deploy([{ backendRefs: backendRefs(this, 'the route', props.backends, 1) }]);
  }
}

/** Properties of `GatewayUdpRoute`. */
export interface GatewayUdpRouteProps extends GatewayStreamRouteOptions {
  /** The Gateway, or the `GatewayListenerSet`, to attach to. One of this app admits the route's namespace. */
  readonly gateway: IGatewayInstance;
}

/** A UDPRoute. It may be in another stack than its Gateway. */
export class GatewayUdpRoute extends Construct {
  constructor(scope: Construct, id: string, props: GatewayUdpRouteProps) {
    super(scope, id);
    new RouteSet(this, 'UDPRoute', props).deploy([{ backendRefs: backendRefs(this, 'the route', props.backends, 1) }]);
  }
}
