/** The objects that run the xDS control plane. */
import { CA_SECRET_NAME, CONTROL_PLANE_NAME as NAME, HEALTH_PORT, PROXY_LABELS, XDS_PORT, metricsReaders } from '../../contract/gateway';
import { GATEWAY_GROUP, ROUTE_KINDS } from '../../contract/gateway-api';
import { CONTAINER_SECURITY_CONTEXT, POD_SECURITY_CONTEXT, PodSettings, PodTemplate, adjustPod, spread } from '../../contract/pods';
import { POLICY_GROUP } from '../../contract/traffic-policy';
import { ProgramImage } from '../../manifests/program-image';
import { disruptionBudget } from '../../manifests/workload';

type Manifest = Record<string, unknown>;

const LABELS = { 'app.kubernetes.io/name': NAME };
const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];

export interface ControlPlaneSettings extends ProgramImage {
  readonly namespace: string;
  readonly replicas: number;
  readonly resources: unknown;
  readonly tokenReview: boolean;
  readonly flags: string[];
  readonly pods: PodSettings;
  /** Those whose pods may read its metrics. Default: all. */
  readonly metricsNamespaces?: string[];
}

export function controlPlaneManifests(settings: ControlPlaneSettings): Manifest[] {
  const { namespace } = settings;
  const metadata = { namespace, name: NAME, labels: LABELS };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    ...permissions(settings),
    { apiVersion: 'v1', kind: 'Service', metadata, spec: { selector: LABELS, ports: [{ name: 'xds', port: XDS_PORT, protocol: 'TCP' }] } },
    {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata,
      spec: {
        podSelector: { matchLabels: LABELS },
        policyTypes: ['Ingress'],
        ingress: [
          { from: [{ namespaceSelector: {}, podSelector: { matchLabels: PROXY_LABELS } }], ports: [{ port: XDS_PORT, protocol: 'TCP' }] },
          { from: metricsReaders(settings.metricsNamespaces), ports: [{ port: HEALTH_PORT, protocol: 'TCP' }] },
        ],
      },
    },
    disruptionBudget(namespace, NAME, LABELS),
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: {
        replicas: settings.replicas,
        selector: { matchLabels: LABELS },
        strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
        template: adjustPod({ metadata: { labels: LABELS }, spec: podSpec(settings) }, settings.pods),
      },
    },
  ];
}

function podSpec({ namespace, image, nodeSelector, resources, flags }: ControlPlaneSettings): PodTemplate['spec'] {
  const probe = (path: string): Manifest => ({ httpGet: { path, port: HEALTH_PORT }, timeoutSeconds: 5 });
  return {
    serviceAccountName: NAME,
    nodeSelector,
    enableServiceLinks: false,
    topologySpreadConstraints: spread(LABELS),
    securityContext: POD_SECURITY_CONTEXT,
    containers: [{
      name: 'xds',
      image,
      args: ['--namespace', namespace, '--listen', `:${XDS_PORT}`, '--metrics-address', `:${HEALTH_PORT}`, ...flags],
      ports: [{ name: 'xds', containerPort: XDS_PORT, protocol: 'TCP' }, { name: 'metrics', containerPort: HEALTH_PORT, protocol: 'TCP' }],
      readinessProbe: { ...probe('/readyz'), periodSeconds: 5 },
      livenessProbe: { ...probe('/healthz'), periodSeconds: 10, failureThreshold: 6 },
      resources,
      securityContext: CONTAINER_SECURITY_CONTEXT,
    }],
  };
}

function permissions({ namespace, tokenReview }: ControlPlaneSettings): Manifest[] {
  const rule = (group: string, resources: string[], verbs: string[], resourceNames?: string[]): Manifest =>
    ({ apiGroups: [group], resources, verbs, resourceNames });
  const served = ['gatewayclasses', 'gateways', ...Object.values(ROUTE_KINDS).map(({ plural }) => plural), 'listenersets', 'backendtlspolicies'];
  const deploy = [...READ, 'create', 'patch', 'delete'];
  const role = (kind: string, metadata: Manifest, rules: Manifest[]): Manifest[] => [
    { apiVersion: `${RBAC}/v1`, kind, metadata, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name: NAME },
      subjects: [{ kind: 'ServiceAccount', namespace, name: NAME }],
    },
  ];
  return [
    ...role('ClusterRole', { name: NAME }, [
      rule(GATEWAY_GROUP, [...served, 'referencegrants'], READ),
      rule(GATEWAY_GROUP, served.map((each) => `${each}/status`), ['update', 'patch']),
      // Some clusters ask this of whoever sets blockOwnerDeletion.
      rule(GATEWAY_GROUP, ['gateways/finalizers'], ['update']),
      rule('apiextensions.k8s.io', ['customresourcedefinitions'], ['get'], [`gateways.${GATEWAY_GROUP}`]),
      rule('', ['namespaces', 'secrets'], ['list', 'watch']),
      rule('discovery.k8s.io', ['endpointslices'], ['list', 'watch']),
      rule('', ['pods'], READ),
      rule('apps', ['replicasets'], READ),
      rule('', ['serviceaccounts', 'configmaps', 'services'], deploy),
      rule('apps', ['deployments'], deploy),
      rule('policy', ['poddisruptionbudgets'], deploy),
      rule('autoscaling', ['horizontalpodautoscalers'], deploy),
      rule('networking.k8s.io', ['networkpolicies'], deploy),
      rule(POLICY_GROUP, ['trafficpolicies'], READ),
      rule(POLICY_GROUP, ['trafficpolicies/status'], ['patch']),
      // For a class's finalizer, and for the label that asks for readiness gates.
      rule(GATEWAY_GROUP, ['gatewayclasses'], ['patch']),
      rule('', ['namespaces'], ['patch']),
      { nonResourceURLs: ['/openid/v1/jwks', '/.well-known/openid-configuration'], verbs: ['get'] },
      ...tokenReview ? [rule('authentication.k8s.io', ['tokenreviews'], ['create'])] : [],
    ]),
    ...role('Role', { namespace, name: NAME }, [
      rule('coordination.k8s.io', ['leases'], [...READ, 'create', 'update', 'patch', 'delete']),
      rule('', ['secrets'], ['create']),
      rule('', ['secrets'], ['get', 'update'], [CA_SECRET_NAME]),
    ]),
  ];
}
