import type { IAccessManagedCluster } from '../cluster/cluster-base';
import { Token } from 'aws-cdk-lib';
import { Construct, IConstruct } from 'constructs';
import { GatewayHttpRouteOptions, GatewayInstanceOptions, GatewayListener } from './gateway-options';
import { routeRules } from './private/routes';
import { GATEWAY_API, checkHostname, checkRange, objectName, parametersManifest, proxyParameters } from './private/settings';
import { ManifestSet } from '../manifests/manifest-set';
import { checkName, checkNamespace } from '../manifests/workload';
import type { XdsGateway } from './xds-gateway';
import { ANNOTATIONS } from '../contract/apply';
import { gatewayNameLabel } from '../contract/gateway';
import { fail } from '../private/diagnostics';

const DEFAULT_NAMESPACE = 'eks-access-gateway';
const MAX_LISTENERS = 64;
const MAX_HOSTNAMES = 16;

/** Properties of `GatewayInstance`. */
export interface GatewayInstanceProps extends GatewayInstanceOptions {
  /** What deploys and configures its proxies. */
  readonly controlPlane: XdsGateway;
}

/** A Gateway, of this app or of another. */
export interface IGatewayInstance extends IConstruct {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /** The object's name. */
  readonly gatewayName: string;

  /** The object's namespace. */
  readonly namespace: string;

  /** Adds a route. */
  addHttpRoute(id: string, options: GatewayHttpRouteOptions): GatewayHttpRoute;
}

/** Describes a Gateway that exists. */
export interface GatewayAttributes {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /** The object's name. */
  readonly gatewayName: string;

  /**
   * The object's namespace.
   *
   * @default 'eks-access-gateway'
   */
  readonly namespace?: string;
}

/** A Gateway: a set of Envoy pods behind one Service. */
export class GatewayInstance extends Construct implements IGatewayInstance {
  /** Refers to a Gateway of another app, whose `routeNamespaces` must admit this app's routes. It deploys nothing. */
  public static fromGatewayAttributes(scope: Construct, id: string, attrs: GatewayAttributes): IGatewayInstance {
    return new ImportedGateway(scope, id, attrs);
  }

  /** The cluster. */
  public readonly cluster: IAccessManagedCluster;

  /** The object's name. */
  public readonly gatewayName: string;

  /** The object's namespace. */
  public readonly namespace: string;

  /** What deploys and configures its proxies. */
  public readonly controlPlane: XdsGateway;

  private readonly set: ManifestSet;
  private readonly listeners: (GatewayListener & { readonly port: number })[] = [];
  private readonly routeNamespaces: Set<string>;

  constructor(scope: Construct, id: string, props: GatewayInstanceProps) {
    super(scope, id);
    const { controlPlane, namespace = DEFAULT_NAMESPACE, routeNamespaces = [], waitForReady = true } = props;
    checkNamespace(this, 'namespace', namespace);
    routeNamespaces.filter((each) => each !== '*').forEach((each) => checkNamespace(this, 'one of routeNamespaces', each));
    this.gatewayName = objectName(this, props.name);
    this.namespace = namespace;
    this.controlPlane = controlPlane;
    this.cluster = controlPlane.cluster;
    this.routeNamespaces = new Set([namespace, ...routeNamespaces]);
    (props.listeners ?? [{ name: 'http' }]).forEach((listener) => this.addListener(listener));

    // Not 'Default', which would give a route of the id 'Resource' the same logical id.
    this.set = new ManifestSet(this, 'Gateway', { cluster: controlPlane.cluster, mode: waitForReady ? 'Ready' : 'Applied' });
    this.set.node.addDependency(controlPlane._controlPlane);
    const parametersName = Token.isUnresolved(this.gatewayName) ? this.gatewayName : gatewayNameLabel(this.gatewayName);
    const parametersRef = props.proxy || props.service ? { group: '', kind: 'ConfigMap', name: `gateway-parameters-${parametersName}` } : undefined;
    if (parametersRef) {
      const parameters = proxyParameters(this, controlPlane._provider, props.proxy, props.service);
      this.set.add(parametersManifest(namespace, parametersRef.name, parameters));
    }
    this.set.addLazily(() => [{
      apiVersion: GATEWAY_API,
      kind: 'Gateway',
      metadata: { namespace, name: this.gatewayName, annotations: { [ANNOTATIONS.statusHint]: 'conditions=Programmed' } },
      spec: {
        gatewayClassName: controlPlane.gatewayClassName,
        infrastructure: parametersRef && { parametersRef },
        listeners: this.renderListeners(),
      },
    }]);
  }

  /** Adds a listener. */
  public addListener(listener: GatewayListener): void {
    const { name, hostname, certificateSecretName, port = certificateSecretName === undefined ? 80 : 443 } = listener;
    checkName(this, "a listener's name", name);
    checkName(this, `certificateSecretName of listener '${name}'`, certificateSecretName);
    checkRange(this, `port of listener '${name}'`, port, 1, 65535);
    checkHostname(this, `hostname of listener '${name}'`, hostname);
    for (const other of this.listeners) {
      if (other.name === name) {
        fail(this, `there is a listener named '${name}' already. Choose another name.`);
      }
      if (other.port === port && (other.certificateSecretName === undefined) !== (certificateSecretName === undefined)) {
        fail(this, `listeners '${other.name}' and '${name}' would put HTTP and HTTPS on port ${port}. Give one of them another port.`);
      }
      if (other.port === port && other.hostname === hostname) {
        fail(this, `listeners '${other.name}' and '${name}' have the same port, ${port}, and the same hostname. Change either.`);
      }
    }
    listener.routeNamespaces?.forEach((each) => checkNamespace(this, `one of routeNamespaces of listener '${name}'`, each));
    this.listeners.push({ name, port, hostname, certificateSecretName, routeNamespaces: listener.routeNamespaces?.slice() });
  }

  /** Adds a route. */
  public addHttpRoute(id: string, options: GatewayHttpRouteOptions): GatewayHttpRoute {
    return new GatewayHttpRoute(this, id, { ...options, gateway: this });
  }

  /**
   * Lets a route's namespace attach. Returns what the route must come after.
   *
   * @internal
   */
  public _admit(namespace: string): Construct {
    this.routeNamespaces.add(namespace);
    return this.set;
  }

  /** @internal */
  public _listenerNames(): string[] {
    return this.listeners.map(({ name }) => name);
  }

  private renderListeners(): unknown[] {
    if (this.listeners.length === 0 || this.listeners.length > MAX_LISTENERS) {
      fail(this, `there are ${this.listeners.length} listeners. Give 1 to ${MAX_LISTENERS}.`);
    }
    const selectorOf = (names: Iterable<string>): object =>
      ({ matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: [...names].sort() }] });
    const selector = selectorOf(this.routeNamespaces);
    const namespaces = this.routeNamespaces.has('*') ? { from: 'All' } : this.routeNamespaces.size > 1 ? { from: 'Selector', selector } : { from: 'Same' };
    return this.listeners.map(({ name, port, hostname, certificateSecretName, routeNamespaces }) => ({
      name,
      port,
      hostname,
      protocol: certificateSecretName === undefined ? 'HTTP' : 'HTTPS',
      tls: certificateSecretName && { mode: 'Terminate', certificateRefs: [{ name: certificateSecretName }] },
      allowedRoutes: { namespaces: routeNamespaces ? { from: 'Selector', selector: selectorOf(routeNamespaces) } : namespaces },
    }));
  }
}

class ImportedGateway extends Construct implements IGatewayInstance {
  public readonly cluster: IAccessManagedCluster;
  public readonly gatewayName: string;
  public readonly namespace: string;

  constructor(scope: Construct, id: string, attrs: GatewayAttributes) {
    super(scope, id);
    checkName(this, 'gatewayName', attrs.gatewayName);
    checkNamespace(this, 'namespace', attrs.namespace);
    this.cluster = attrs.cluster;
    this.gatewayName = attrs.gatewayName;
    this.namespace = attrs.namespace ?? DEFAULT_NAMESPACE;
  }

  public addHttpRoute(id: string, options: GatewayHttpRouteOptions): GatewayHttpRoute {
    return new GatewayHttpRoute(this, id, { ...options, gateway: this });
  }
}

/** Properties of `GatewayHttpRoute`. */
export interface GatewayHttpRouteProps extends GatewayHttpRouteOptions {
  /** The Gateway to attach to. One of this app admits the route's namespace. */
  readonly gateway: IGatewayInstance;
}

/** An HTTPRoute. It may be in another stack than its Gateway. */
export class GatewayHttpRoute extends Construct {
  constructor(scope: Construct, id: string, props: GatewayHttpRouteProps) {
    super(scope, id);
    const { gateway, namespace = gateway.namespace } = props;
    const [hostnames, listenerNames] = [props.hostnames, props.listenerNames].map((list) => list && [...list]);
    checkNamespace(this, 'namespace', namespace);
    hostnames?.forEach((hostname) => checkHostname(this, 'one of hostnames', hostname));
    if (hostnames && hostnames.length > MAX_HOSTNAMES) {
      fail(this, `there are ${hostnames.length} hostnames, and the most is ${MAX_HOSTNAMES}. Split the route.`);
    }
    if (listenerNames?.length === 0) {
      fail(this, 'listenerNames is empty, so the route would serve nothing. Leave it out to attach to every listener.');
    }
    const parent = { namespace: gateway.namespace, name: gateway.gatewayName };
    const parentRefs = listenerNames?.map((sectionName) => ({ ...parent, sectionName })) ?? [parent];
    const set = new ManifestSet(this, 'Default', { cluster: gateway.cluster });
    set.add({
      apiVersion: GATEWAY_API,
      kind: 'HTTPRoute',
      metadata: { namespace, name: objectName(this, props.name) },
      spec: { parentRefs, hostnames, rules: routeRules(this, props.rules) },
    });
    if (!(gateway instanceof GatewayInstance)) {
      return;
    }
    set.node.addDependency(gateway._admit(namespace));
    this.node.addValidation({
      validate: () => (listenerNames ?? []).filter((name) => !Token.isUnresolved(name) && !gateway._listenerNames().includes(name))
        .map((name) => `listenerNames has '${name}', but the Gateway's listeners are: ${gateway._listenerNames().join(', ')}.`),
    });
  }
}
