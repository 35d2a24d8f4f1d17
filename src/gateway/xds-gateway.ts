import { Duration, Size, Token, Tokenization } from 'aws-cdk-lib';
import { InstanceArchitecture } from 'aws-cdk-lib/aws-ec2';
import { IpFamily } from 'aws-cdk-lib/aws-eks-v2';
import { Construct, IConstruct } from 'constructs';
import { GatewayInstance, IGatewayInstance } from './gateway-instance';
import { GatewayInstanceOptions, GatewayListener } from './gateway-options';
import { gatewayAdmission } from './private/admission';
import { controlPlaneManifests } from './private/control-plane';
import { POLICY_CRD, crdDownloads, localCrds } from './private/crds';
import { containerResources, parametersManifest, proxyParameters } from './private/settings';
import { checkRange } from './private/values';
import { GatewayProxyOptions, GatewayResources } from './proxy-options';
import { GatewayHttpRouteOptions } from './route-options';
import { GatewayHttpRoute } from './routes';
import { GatewayExposure, GatewayServiceOptions, LoadBalancerProvider } from './service-options';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { clusterState } from '../cluster/handle';
import { minorVersion } from '../cluster/version';
import { ANNOTATIONS } from '../contract/apply';
import {
  CA_SECRET_NAME, CONTROLLER_NAME, CONTROL_PLANE_NAME, REQUEST_BYTES_RANGE, ROUTE_BUDGET_RANGE, audienceProblem, tokenLifetimeProblem,
} from '../contract/gateway';
import { GATEWAY_API } from '../contract/gateway-api';
import { ProxyParameters } from '../contract/proxy-parameters';
import { ManifestSet } from '../manifests/manifest-set';
import { PodOptions } from '../manifests/pod-options';
import { podSettings } from '../manifests/pod-settings';
import { programImage } from '../manifests/program-image';
import { RESTRICTED_NAMESPACE_LABELS, checkCount, checkName, checkNamespace, namespaceManifest } from '../manifests/workload';
import { fail, warn } from '../private/diagnostics';

const CLASS_PARAMETERS = 'class-parameters';
const DEFAULT_CLASS_NAME = 'eks-access';
const DEFAULT_GATEWAY_NAME = 'default';
const LEAST_MINOR_VERSION = 31;

/** Properties of `XdsGateway`. */
export interface XdsGatewayProps {
  /** The cluster. It needs Kubernetes 1.31 or later. */
  readonly cluster: IAccessManagedCluster;

  /**
   * The first Gateway.
   *
   * @default - `default` in the namespace `eks-access-gateway`, with an HTTP listener on port 80
   */
  readonly defaultGateway?: GatewayInstanceOptions;

  /**
   * How proxies run. It applies to every Gateway of the class, those made outside this app included.
   *
   * @default - two pods for each Gateway
   */
  readonly proxy?: GatewayProxyOptions;

  /**
   * The Service of every Gateway of the class.
   *
   * @default - an internet-facing network load balancer
   */
  readonly service?: GatewayServiceOptions;

  /**
   * What makes the load balancers. Choose before the first deployment: a Service cannot change hands.
   *
   * @default - `AUTO_MODE` if the app creates the cluster with Auto Mode on, and otherwise `BUILT_IN`
   */
  readonly loadBalancerProvider?: LoadBalancerProvider;

  /**
   * The name of the GatewayClass.
   *
   * @default 'eks-access'
   */
  readonly gatewayClassName?: string;

  /**
   * The control plane's namespace. Whoever may read its Secrets or run pods in it can pose as the control plane.
   *
   * @default 'eks-access-xds'
   */
  readonly namespace?: string;

  /**
   * The number of the control plane's pods.
   *
   * @default 2
   */
  readonly replicas?: number;

  /**
   * What each of the control plane's pods asks of its node.
   *
   * @default - 100 millicores and 256 MiB, with no limit
   */
  readonly resources?: GatewayResources;

  /**
   * Tolerations, affinity and other settings of the control plane's pods. The proxies have `proxy.pods`.
   *
   * @default - none
   */
  readonly pods?: PodOptions;

  /**
   * A prebuilt image of the control plane.
   *
   * @default - built at deploy time, which needs Docker
   */
  readonly image?: string;

  /**
   * The architecture of the control plane's image and of its nodes.
   *
   * @default - that of the cluster's nodegroups, or else amd64
   */
  readonly architecture?: InstanceArchitecture;

  /**
   * The proxies' image: Envoy 1.34 or later. Draining uses its `bash`, unless the name has `distroless` in it.
   *
   * @default 'docker.io/envoyproxy/envoy:v1.40.0'
   */
  readonly proxyImage?: string;

  /**
   * The audience of the proxies' tokens.
   *
   * @default 'eks-access-xds'
   */
  readonly tokenAudience?: string;

  /**
   * The lifetime of the proxies' tokens, from 10 minutes to 24 hours. A stream ends when its token expires.
   *
   * @default Duration.hours(1)
   */
  readonly tokenLifetime?: Duration;

  /**
   * Whether to ask the API server about each token, instead of verifying it with the cluster's public keys.
   *
   * @default false
   */
  readonly tokenReview?: boolean;

  /**
   * Whether xDS uses TLS. Without it, tokens and listeners' private keys cross the network unencrypted.
   *
   * @default true
   */
  readonly tls?: boolean;

  /**
   * A Secret in the control plane's namespace whose `tls.crt` and `tls.key` are your CA, or a certificate for `serverName`.
   *
   * The deployment waits until it exists.
   *
   * @default - a CA that is made, and rotated, in the cluster
   */
  readonly caSecretName?: string;

  /**
   * The size of the largest xDS request, in bytes. A proxy that reconnects names every resource that it holds.
   *
   * @default 33554432
   */
  readonly maxRequestBytes?: number;

  /**
   * A file or a folder that holds the Gateway API's CRDs. Either way they are created if missing, and never updated or deleted.
   *
   * @default - release v1.6.1, downloaded from GitHub at deploy time and checked against its hashes
   */
  readonly crdsPath?: string;

  /**
   * Whether to download the Gateway API's experimental channel, which retries need. It does not change CRDs that exist.
   *
   * @default false
   */
  readonly experimentalCrds?: boolean;

  /**
   * What one route may take of the proxies' configuration. A route past it is refused in its status.
   *
   * @default Size.mebibytes(4)
   */
  readonly maxRouteSize?: Size;

  /**
   * What all the routes of one namespace may take of the proxies' configuration. The oldest that fit are served.
   *
   * @default Size.mebibytes(32)
   */
  readonly maxNamespaceSize?: Size;
}

/** A cluster's gateway, of this app or of another. */
export interface IXdsGateway extends IConstruct {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /** What a Gateway's `gatewayClassName` must be. */
  readonly gatewayClassName: string;

  /** Adds a route to the default Gateway. */
  addHttpRoute(id: string, options: GatewayHttpRouteOptions): GatewayHttpRoute;
}

/** Describes an `XdsGateway` that another app has deployed. */
export interface XdsGatewayAttributes {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /**
   * The name of its GatewayClass.
   *
   * @default 'eks-access'
   */
  readonly gatewayClassName?: string;

  /**
   * The name of its default Gateway.
   *
   * @default 'default'
   */
  readonly defaultGatewayName?: string;

  /**
   * The namespace of its default Gateway.
   *
   * @default 'eks-access-gateway'
   */
  readonly defaultGatewayNamespace?: string;
}

/** A Gateway API implementation on stock Envoy, whose proxies prove who they are with projected tokens. A cluster has one. */
export class XdsGateway extends Construct implements IXdsGateway {
  /** Refers to the gateway of another app, whose `routeNamespaces` must admit this app's routes. It deploys nothing. */
  public static fromXdsGatewayAttributes(scope: Construct, id: string, attrs: XdsGatewayAttributes): IXdsGateway {
    return new ImportedXdsGateway(scope, id, attrs);
  }

  /** The cluster. */
  public readonly cluster: IAccessManagedCluster;

  /** The control plane's namespace. */
  public readonly namespace: string;

  /** What a Gateway's `gatewayClassName` must be. */
  public readonly gatewayClassName: string;

  /** The DNS name that proxies expect in the control plane's certificate. */
  public readonly serverName: string;

  /** The first Gateway. */
  public readonly defaultGateway: GatewayInstance;

  /** @internal */
  public readonly _provider: LoadBalancerProvider;

  /** @internal */
  public readonly _parameters: ProxyParameters;

  /** @internal */
  public readonly _controlPlane: Construct;

  constructor(scope: Construct, id: string, props: XdsGatewayProps) {
    super(scope, id);
    const { cluster, namespace = CONTROL_PLANE_NAME, gatewayClassName = DEFAULT_CLASS_NAME, replicas = 2, tokenReview = false } = props;
    const state = clusterState(this, cluster);
    const other = state.claim('gateway', this);
    if (other) {
      fail(this, `the cluster has the XdsGateway ${other.node.path} already. Use its addGateway().`);
    }
    const minor = cluster.version && minorVersion(this, cluster.version.version);
    if (minor !== undefined && minor < LEAST_MINOR_VERSION) {
      fail(this, `the cluster has Kubernetes 1.${minor}, and the Gateway API's CRDs need 1.${LEAST_MINOR_VERSION}. Upgrade it first.`);
    }
    if (props.experimentalCrds && props.crdsPath !== undefined) {
      fail(this, "experimentalCrds has no use with crdsPath. Point crdsPath at the experimental channel's CRDs instead.");
    }
    checkNamespace(this, 'namespace', namespace);
    checkName(this, 'gatewayClassName', gatewayClassName);
    checkCount(this, 'replicas', replicas);
    this.cluster = cluster;
    this.namespace = namespace;
    this.gatewayClassName = gatewayClassName;
    this.serverName = `${CONTROL_PLANE_NAME}.${namespace}.svc`;
    this._provider = props.loadBalancerProvider ?? (state.autoMode ? LoadBalancerProvider.AUTO_MODE : LoadBalancerProvider.BUILT_IN);
    const flags = this.flags(props);
    const pods = podSettings(this, 'pods', props.pods);
    const resources = containerResources(this, props.resources ?? {}, 256);
    this._parameters = proxyParameters(
      this,
      this._provider,
      { ...props.proxy, replicas: props.proxy?.replicas ?? (props.proxy?.autoscaling ? undefined : 2) },
      { ...props.service, exposure: props.service?.exposure ?? GatewayExposure.INTERNET },
    );

    const downloads = props.crdsPath === undefined ? crdDownloads(props.experimentalCrds ? 'experimental' : 'standard') : undefined;
    const crds = new ManifestSet(this, 'Crds', { cluster, mode: 'IfMissing', downloads });
    crds.add(...props.crdsPath === undefined ? [] : localCrds(this, props.crdsPath));

    const controlPlane = new ManifestSet(this, 'ControlPlane', {
      cluster,
      mode: 'Ready',
      sweeps: [{ ApiVersion: GATEWAY_API, Kind: 'Gateway', Field: 'spec.gatewayClassName', Value: gatewayClassName }],
    });
    controlPlane.node.addDependency(crds);
    controlPlane.add(
      // A namespace of the user's choice may hold other pods, which the label would shut out.
      namespaceManifest(namespace, namespace === CONTROL_PLANE_NAME ? RESTRICTED_NAMESPACE_LABELS : undefined),
      ...gatewayAdmission(namespace),
      parametersManifest(namespace, CLASS_PARAMETERS, this._parameters),
      POLICY_CRD,
      {
        apiVersion: GATEWAY_API,
        kind: 'GatewayClass',
        // It goes first, while there is a control plane to take its finalizer off.
        metadata: { name: gatewayClassName, annotations: { [ANNOTATIONS.deleteOrder]: '-1' } },
        spec: { controllerName: CONTROLLER_NAME, parametersRef: { group: '', kind: 'ConfigMap', namespace, name: CLASS_PARAMETERS } },
      },
    );
    const metricsNamespaces = this._parameters.metrics?.readerNamespaces;
    controlPlane.addLazily(() => controlPlaneManifests({
      ...programImage(this, 'xds', props, { ...pods, namespace }), namespace, replicas, resources, tokenReview, flags, pods, metricsNamespaces,
    }));
    this._controlPlane = controlPlane;
    this.defaultGateway = this.addGateway('DefaultGateway', { ...props.defaultGateway, name: props.defaultGateway?.name ?? DEFAULT_GATEWAY_NAME });
  }

  /** Adds a Gateway, with proxies and a load balancer of its own. */
  public addGateway(id: string, options: GatewayInstanceOptions = {}): GatewayInstance {
    return new GatewayInstance(this, id, { ...options, controlPlane: this });
  }

  /** Adds a listener to the default Gateway. */
  public addListener(listener: GatewayListener): void {
    this.defaultGateway.addListener(listener);
  }

  /** Adds a route to the default Gateway. */
  public addHttpRoute(id: string, options: GatewayHttpRouteOptions): GatewayHttpRoute {
    return this.defaultGateway.addHttpRoute(id, options);
  }

  private flags(props: XdsGatewayProps): string[] {
    const { tokenAudience, caSecretName, maxRequestBytes, tls = true } = props;
    const lifetime = props.tokenLifetime?.toSeconds();
    const check = <T>(prop: string, value: T | undefined, problemOf: (known: T) => string | undefined): void => {
      const problem = value === undefined || Token.isUnresolved(value) ? undefined : problemOf(value);
      if (problem) {
        fail(this, `${prop} ${problem}.`);
      }
    };
    check('tokenAudience', tokenAudience, audienceProblem);
    check('tokenLifetime', lifetime, tokenLifetimeProblem);
    checkName(this, 'caSecretName', caSecretName);
    checkRange(this, 'maxRequestBytes', maxRequestBytes, ...REQUEST_BYTES_RANGE);
    const [routeBytes, namespaceBytes] = [props.maxRouteSize?.toBytes(), props.maxNamespaceSize?.toBytes()];
    checkRange(this, 'maxRouteSize, in bytes,', routeBytes, ...ROUTE_BUDGET_RANGE);
    checkRange(this, 'maxNamespaceSize, in bytes,', namespaceBytes, ...ROUTE_BUDGET_RANGE);
    if (caSecretName === CA_SECRET_NAME) {
      fail(this, `caSecretName is '${caSecretName}', under which the control plane keeps its own state. Choose another name.`);
    }
    if (!tls && caSecretName !== undefined) {
      fail(this, 'caSecretName has no use when tls is false. Leave one of them out.');
    }
    if (!tls) {
      warn(this, 'xdsWithoutTls', "Proxies' tokens and listeners' private keys will cross the network unencrypted. Leave out tls: false.");
    }
    const valued = {
      '--audience': tokenAudience,
      '--token-lifetime': lifetime,
      '--ca-secret': caSecretName,
      '--proxy-image': props.proxyImage,
      '--max-request-bytes': maxRequestBytes,
      '--max-route-bytes': routeBytes,
      '--max-namespace-bytes': namespaceBytes,
    };
    return [
      ...Object.entries(valued).flatMap(([flag, value]) => value === undefined ? [] : [flag, typeof value === 'number' ? Tokenization.stringifyNumber(value) : value]),
      ...props.tokenReview ? ['--token-review'] : [],
      ...props.cluster.ipFamily === IpFamily.IP_V6 ? ['--ipv6'] : [],
      ...tls ? [] : ['--no-tls'],
    ];
  }
}

class ImportedXdsGateway extends Construct implements IXdsGateway {
  public readonly cluster: IAccessManagedCluster;
  public readonly gatewayClassName: string;

  private readonly defaultGateway: IGatewayInstance;

  constructor(scope: Construct, id: string, attrs: XdsGatewayAttributes) {
    super(scope, id);
    checkName(this, 'gatewayClassName', attrs.gatewayClassName);
    this.cluster = attrs.cluster;
    this.gatewayClassName = attrs.gatewayClassName ?? DEFAULT_CLASS_NAME;
    this.defaultGateway = GatewayInstance.fromGatewayAttributes(this, 'DefaultGateway', {
      cluster: attrs.cluster,
      gatewayName: attrs.defaultGatewayName ?? DEFAULT_GATEWAY_NAME,
      namespace: attrs.defaultGatewayNamespace,
    });
  }

  public addHttpRoute(id: string, options: GatewayHttpRouteOptions): GatewayHttpRoute {
    return this.defaultGateway.addHttpRoute(id, options);
  }
}
