import { Construct } from 'constructs';
import type { IGatewayInstance } from './gateway-instance';
import type { RouteParent } from './private/route-set';
import { checkHostname, checkRange, objectName } from './private/values';
import { GATEWAY_API } from '../contract/gateway-api';
import { ManifestSet } from '../manifests/manifest-set';
import { checkName, checkNamespace } from '../manifests/workload';

/** Properties of `GatewayBackendTls`. */
export interface GatewayBackendTlsProps {
  /** A Gateway of the cluster, which it is deployed after. The policy holds for all of them. */
  readonly gateway: IGatewayInstance;

  /** The Service's name. */
  readonly serviceName: string;

  /** The server name that proxies ask for. The certificate must have it, unless `subjectAltNames` are given. */
  readonly hostname: string;

  /**
   * The Service's namespace.
   *
   * @default - the Gateway's
   */
  readonly namespace?: string;

  /**
   * The name of the Service's port that speaks TLS.
   *
   * @default - all its ports do
   */
  readonly portName?: string;

  /**
   * A ConfigMap, in the Service's namespace, whose `ca.crt` has the authorities.
   *
   * @default - the public authorities of the proxies' image
   */
  readonly caConfigMapName?: string;

  /**
   * DNS names or URIs, such as SPIFFE ids, of which the certificate must have one.
   *
   * @default - the hostname
   */
  readonly subjectAltNames?: string[];

  /**
   * The object's name.
   *
   * @default - the construct's id, in lower case and with hyphens
   */
  readonly name?: string;
}

/** A BackendTLSPolicy: proxies speak TLS to a Service, and verify its certificate. */
export class GatewayBackendTls extends Construct {
  constructor(scope: Construct, id: string, props: GatewayBackendTlsProps) {
    super(scope, id);
    const { gateway, namespace = gateway.namespace, serviceName, portName, hostname, caConfigMapName, subjectAltNames } = props;
    checkNamespace(this, 'namespace', namespace);
    checkName(this, 'serviceName', serviceName, 63);
    checkName(this, 'portName', portName, 63);
    checkName(this, 'hostname', hostname);
    checkName(this, 'caConfigMapName', caConfigMapName);
    checkRange(this, 'the number of subjectAltNames', subjectAltNames?.length, 1, 5);
    const names = subjectAltNames?.map((name) => {
      if (name.includes('://')) {
        return { type: 'URI', uri: name };
      }
      checkHostname(this, 'one of subjectAltNames', name);
      return { type: 'Hostname', hostname: name };
    });
    const trust = caConfigMapName === undefined
      ? { wellKnownCACertificates: 'System' }
      : { caCertificateRefs: [{ group: '', kind: 'ConfigMap', name: caConfigMapName }] };

    const set = new ManifestSet(this, 'Default', { cluster: gateway.cluster });
    set.add({
      apiVersion: GATEWAY_API,
      kind: 'BackendTLSPolicy',
      metadata: { namespace, name: objectName(this, props.name) },
      spec: {
        targetRefs: [{ group: '', kind: 'Service', name: serviceName, sectionName: portName }],
        validation: { hostname, subjectAltNames: names, ...trust },
      },
    });
    const parent = (gateway as { _parent?: RouteParent })._parent;
    set.node.addDependency(...parent ? [parent.set] : []);
  }
}
