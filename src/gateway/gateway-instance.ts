import { Construct, IConstruct } from 'constructs';
import { GatewayClientValidation, GatewayInstanceOptions, GatewayListener } from './gateway-options';
import { checkListeners, checkedLoadBalancer, requestedAddresses, warnOfIdleSettings } from './private/exposure';
import { Listeners, namespaceSet, shortName } from './private/listeners';
import { policySpec } from './private/policies';
import { RouteParent } from './private/route-set';
import { parametersManifest, proxyParameters } from './private/settings';
import { checkRange, namespaceSelection, objectMetadata, objectName } from './private/values';
import { GatewayHttpRouteOptions } from './route-options';
import { GatewayHttpRoute } from './routes';
import type { XdsGateway } from './xds-gateway';
import type { IAccessManagedCluster } from '../cluster/cluster-base';
import { clusterState } from '../cluster/handle';
import { ANNOTATIONS } from '../contract/apply';
import { LISTENERS_PROGRAMMED } from '../contract/gateway';
import { GATEWAY_API } from '../contract/gateway-api';
import { TrafficPolicySpec } from '../contract/traffic-policy';
import { ManifestSet } from '../manifests/manifest-set';
import { checkName, checkNamespace } from '../manifests/workload';
import { atSynth } from '../private/at-synth';
import { fail } from '../private/diagnostics';

const DEFAULT_NAMESPACE = 'eks-access-gateway';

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

  /** @internal */
  public readonly _parent: RouteParent;

  private readonly policy?: TrafficPolicySpec;
  private readonly listenerSetNamespaces: Set<string>;

  constructor(scope: Construct, id: string, props: GatewayInstanceProps) {
    super(scope, id);
    const { controlPlane, namespace = DEFAULT_NAMESPACE, waitForReady = true } = props;
    checkNamespace(this, 'namespace', namespace);
    const name = objectName(this, props.name);
    this.gatewayName = name;
    this.namespace = namespace;
    this.controlPlane = controlPlane;
    this.cluster = controlPlane.cluster;
    this.policy = props.trafficPolicy && policySpec(this, 'trafficPolicy', props.trafficPolicy);
    this.listenerSetNamespaces = namespaceSet(this, 'listenerSetNamespaces', props.listenerSetNamespaces ?? []);

    const parameters = props.proxy ?? props.service ? proxyParameters(this, controlPlane._provider, props.proxy, props.service) : undefined;
    const loadBalancer = checkedLoadBalancer(this, this.cluster, controlPlane._parameters, parameters ?? {});
    const listeners = new Listeners(this, { kind: 'Gateway', namespace, name }, props.routeNamespaces);
    // Not 'Default', which would give a route of the id 'Resource' the same logical id.
    const set = new ManifestSet(this, 'Gateway', { cluster: controlPlane.cluster, mode: waitForReady ? 'Ready' : 'Applied' });
    set.node.addDependency(controlPlane._controlPlane);
    this._parent = { listeners, loadBalancer, set };
    (props.listeners ?? [{ name: 'http' }]).forEach((listener) => this.addListener(listener));
    atSynth(this, () => warnOfIdleSettings(this, this.cluster, loadBalancer, this.listenerSetNamespaces.size > 0 ? undefined : listeners.all));

    const parametersRef = { group: '', kind: 'ConfigMap', name: `gateway-parameters-${shortName(name)}` };
    if (parameters) {
      set.add(parametersManifest(namespace, parametersRef.name, parameters));
    }
    const { labels, annotations } = objectMetadata(this, props);
    const spec = {
      gatewayClassName: controlPlane.gatewayClassName,
      infrastructure: parameters && { parametersRef },
      addresses: props.addresses && requestedAddresses(this, loadBalancer, props.addresses),
      tls: this.tls(props),
    };
    set.addLazily(() => [...listeners.policies(this.policy), {
      apiVersion: GATEWAY_API,
      kind: 'Gateway',
      metadata: { namespace, name, labels, annotations: { ...annotations, [ANNOTATIONS.statusHint]: this.statusHint(annotations) } },
      spec: {
        ...spec,
        listeners: listeners.render(),
        allowedListeners: this.listenerSetNamespaces.size > 0 ? { namespaces: namespaceSelection(namespace, this.listenerSetNamespaces) } : undefined,
      },
    }]);
  }

  /** Adds a listener. */
  public addListener(listener: GatewayListener): void {
    const { listeners, loadBalancer } = this._parent;
    listeners.add(listener);
    checkListeners(this, loadBalancer, listeners.all, [this.policy]);
  }

  /** Adds a route. */
  public addHttpRoute(id: string, options: GatewayHttpRouteOptions): GatewayHttpRoute {
    return new GatewayHttpRoute(this, id, { ...options, gateway: this });
  }

  /** @internal */
  public _admitListenerSet(namespace: string): RouteParent & { policy?: TrafficPolicySpec } {
    this.listenerSetNamespaces.add(namespace);
    return { ...this._parent, policy: this.policy };
  }

  /** A Gateway is `Programmed` once any listener is. Certificates that come from this app or from cert-manager may be waiting for the Gateway. */
  private statusHint(annotations: Record<string, string> = {}): string {
    const names = this._parent.listeners.all.flatMap(({ certificateSecretName }) => certificateSecretName ?? []);
    const { secrets } = clusterState(this, this.cluster);
    const comeLater = names.some((name) => secrets.has(`${this.namespace}/${name}`))
      || Object.keys(annotations).some((key) => key.startsWith('cert-manager.io/'));
    return names.length > 0 && !comeLater ? `conditions=${LISTENERS_PROGRAMMED};Programmed` : 'conditions=Programmed';
  }

  private tls({ clientValidation = [], backendCertificateSecretName: secret }: GatewayInstanceOptions): object | undefined {
    checkName(this, 'backendCertificateSecretName', secret);
    if (new Set(clientValidation.map(({ port }) => port)).size < clientValidation.length) {
      fail(this, 'clientValidation has two entries for one port, or two without a port. Remove one.');
    }
    const validation = ({ caConfigMapName: name, port, optional }: GatewayClientValidation): object => {
      checkName(this, 'a caConfigMapName in clientValidation', name);
      checkRange(this, 'a port in clientValidation', port, 1, 65535);
      return { validation: { caCertificateRefs: [{ group: '', kind: 'ConfigMap', name }], mode: optional ? 'AllowInsecureFallback' : 'AllowValidOnly' } };
    };
    const general = clientValidation.find(({ port }) => port === undefined);
    const frontend = {
      default: general ? validation(general) : {},
      perPort: clientValidation.filter((each) => each !== general).map((each) => ({ port: each.port, tls: validation(each) })),
    };
    if (clientValidation.length === 0 && secret === undefined) {
      return undefined;
    }
    return { frontend: clientValidation.length > 0 ? frontend : undefined, backend: secret && { clientCertificateRef: { name: secret } } };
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
