import { Construct } from 'constructs';
import { GatewayInstance, IGatewayInstance } from './gateway-instance';
import { GatewayListener } from './gateway-options';
import { checkListeners } from './private/exposure';
import { Listeners } from './private/listeners';
import { policySpec } from './private/policies';
import { RouteParent } from './private/route-set';
import { objectMetadata, objectName } from './private/values';
import { GatewayHttpRouteOptions } from './route-options';
import { GatewayHttpRoute } from './routes';
import { TrafficPolicyOptions } from './traffic-policy';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { GATEWAY_API } from '../contract/gateway-api';
import { loadBalancerOf } from '../contract/load-balancer';
import { ManifestSet } from '../manifests/manifest-set';
import { checkNamespace } from '../manifests/workload';
import { fail } from '../private/diagnostics';

/** Properties of `GatewayListenerSet`. */
export interface GatewayListenerSetProps {
  /** The Gateway. One of another app must have the namespace in its `listenerSetNamespaces`. */
  readonly gateway: IGatewayInstance;

  /** 1 to 64 listeners. One that clashes with the Gateway's own, or with an older set's, is not served. */
  readonly listeners: GatewayListener[];

  /**
   * The object's name.
   *
   * @default - the construct's id, in lower case and with hyphens
   */
  readonly name?: string;

  /**
   * The namespace of the set and of its certificates.
   *
   * @default - the Gateway's
   */
  readonly namespace?: string;

  /**
   * Namespaces whose routes may attach, or `['*']` for all. The set's own, and those of its route constructs, always may.
   *
   * @default - no others
   */
  readonly routeNamespaces?: string[];

  /**
   * Guards and other settings for all its listeners.
   *
   * @default - only the Gateway's
   */
  readonly trafficPolicy?: TrafficPolicyOptions;

  /**
   * The ListenerSet's labels.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * The ListenerSet's annotations, such as those for cert-manager or external-dns.
   *
   * @default - none
   */
  readonly annotations?: Record<string, string>;
}

/** A ListenerSet: listeners that share a Gateway's load balancer, and whose certificates stay in their own namespace. */
export class GatewayListenerSet extends Construct implements IGatewayInstance {
  /** The cluster. */
  public readonly cluster: IAccessManagedCluster;

  /** The ListenerSet's name, which routes name as their parent. */
  public readonly gatewayName: string;

  /** The ListenerSet's namespace. */
  public readonly namespace: string;

  /** @internal */
  public readonly _parent: RouteParent;

  constructor(scope: Construct, id: string, props: GatewayListenerSetProps) {
    super(scope, id);
    const { gateway, namespace = gateway.namespace } = props;
    if (gateway instanceof GatewayListenerSet) {
      fail(this, `gateway is the ListenerSet ${gateway.node.path}. Give a Gateway.`);
    }
    checkNamespace(this, 'namespace', namespace);
    const name = objectName(this, props.name);
    this.cluster = gateway.cluster;
    this.gatewayName = name;
    this.namespace = namespace;

    const listeners = new Listeners(this, { kind: 'ListenerSet', namespace, name }, props.routeNamespaces);
    props.listeners.forEach((listener) => listeners.add(listener));
    const policy = props.trafficPolicy && policySpec(this, 'trafficPolicy', props.trafficPolicy);
    const metadata = { namespace, name, ...objectMetadata(this, props) };
    const declared = gateway instanceof GatewayInstance ? gateway._admitListenerSet(namespace) : undefined;
    const loadBalancer = declared?.loadBalancer ?? loadBalancerOf({}, {}, false);
    checkListeners(this, loadBalancer, listeners.all, [declared?.policy, policy]);

    const set = new ManifestSet(this, 'ListenerSet', { cluster: gateway.cluster });
    set.node.addDependency(...declared ? [declared.set] : []);
    const parentRef = { namespace: gateway.namespace, name: gateway.gatewayName };
    set.addLazily(() => [
      ...listeners.policies(policy),
      { apiVersion: GATEWAY_API, kind: 'ListenerSet', metadata, spec: { parentRef, listeners: listeners.render() } },
    ]);
    this._parent = { kind: 'ListenerSet', listeners, loadBalancer, set };
  }

  /** Adds a route. */
  public addHttpRoute(id: string, options: GatewayHttpRouteOptions): GatewayHttpRoute {
    return new GatewayHttpRoute(this, id, { ...options, gateway: this });
  }
}
