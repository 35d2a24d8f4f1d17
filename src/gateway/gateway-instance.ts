import { Token } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { GatewayHttpRouteOptions, GatewayInstanceOptions, GatewayListener } from './gateway-options';
import { routeRules } from './private/routes';
import { GATEWAY_API, checkHostname, checkRange, objectName, parametersManifest, proxyParameters } from './private/settings';
import { ManifestSet } from '../manifests/manifest-set';
import { checkName, checkNamespace } from '../manifests/workload';
import type { XdsGateway } from './xds-gateway';
import { ANNOTATIONS } from '../contract/apply';
import { gatewayNameLabel } from '../contract/gateway';
import { fail } from '../private/diagnostics';

const MOST_LISTENERS = 64;
const MOST_HOSTNAMES = 16;

/** Properties of `GatewayInstance`. */
export interface GatewayInstanceProps extends GatewayInstanceOptions {
  /** What deploys and configures its proxies. */
  readonly controlPlane: XdsGateway;
}

/** A Gateway: a set of Envoy pods behind one Service. */
export class GatewayInstance extends Construct {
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
    const { controlPlane, namespace = 'eks-access-gateway', routeNamespaces = [], waitForReady = true } = props;
    checkNamespace(this, 'namespace', namespace);
    routeNamespaces.filter((each) => each !== '*').forEach((each) => checkNamespace(this, 'one of routeNamespaces', each));
    this.gatewayName = objectName(this, props.name);
    this.namespace = namespace;
    this.controlPlane = controlPlane;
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
    this.listeners.push({ name, port, hostname, certificateSecretName });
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
    if (this.listeners.length === 0 || this.listeners.length > MOST_LISTENERS) {
      fail(this, `there are ${this.listeners.length} listeners. Give 1 to ${MOST_LISTENERS}.`);
    }
    const selector = { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: [...this.routeNamespaces].sort() }] };
    const namespaces = this.routeNamespaces.has('*') ? { from: 'All' } : this.routeNamespaces.size > 1 ? { from: 'Selector', selector } : { from: 'Same' };
    return this.listeners.map(({ name, port, hostname, certificateSecretName }) => ({
      name,
      port,
      hostname,
      protocol: certificateSecretName === undefined ? 'HTTP' : 'HTTPS',
      tls: certificateSecretName && { mode: 'Terminate', certificateRefs: [{ name: certificateSecretName }] },
      allowedRoutes: { namespaces },
    }));
  }
}

/** Properties of `GatewayHttpRoute`. */
export interface GatewayHttpRouteProps extends GatewayHttpRouteOptions {
  /** The Gateway to attach to. It admits the route's namespace. */
  readonly gateway: GatewayInstance;
}

/** An HTTPRoute. It may be in another stack than its Gateway. */
export class GatewayHttpRoute extends Construct {
  constructor(scope: Construct, id: string, props: GatewayHttpRouteProps) {
    super(scope, id);
    const { gateway, namespace = gateway.namespace } = props;
    const [hostnames, listenerNames] = [props.hostnames, props.listenerNames].map((list) => list && [...list]);
    checkNamespace(this, 'namespace', namespace);
    hostnames?.forEach((hostname) => checkHostname(this, 'one of hostnames', hostname));
    if (hostnames && hostnames.length > MOST_HOSTNAMES) {
      fail(this, `there are ${hostnames.length} hostnames, and the most is ${MOST_HOSTNAMES}. Split the route.`);
    }
    if (listenerNames?.length === 0) {
      fail(this, 'listenerNames is empty, so the route would serve nothing. Leave it out to attach to every listener.');
    }
    const parent = { namespace: gateway.namespace, name: gateway.gatewayName };
    const parentRefs = listenerNames?.map((sectionName) => ({ ...parent, sectionName })) ?? [parent];
    const set = new ManifestSet(this, 'Default', { cluster: gateway.controlPlane.cluster });
    set.node.addDependency(gateway._admit(namespace));
    set.add({
      apiVersion: GATEWAY_API,
      kind: 'HTTPRoute',
      metadata: { namespace, name: objectName(this, props.name) },
      spec: { parentRefs, hostnames, rules: routeRules(this, props.rules) },
    });
    this.node.addValidation({
      validate: () => (listenerNames ?? []).filter((name) => !Token.isUnresolved(name) && !gateway._listenerNames().includes(name))
        .map((name) => `listenerNames has '${name}', but the Gateway's listeners are: ${gateway._listenerNames().join(', ')}.`),
    });
  }
}
