import { CONTAINER_SECURITY_CONTEXT, POD_SECURITY_CONTEXT, adjustPod, spread } from '../../../contract/pods';
import { createHash } from 'node:crypto';
import { ADMIN_PORT, BOOTSTRAP_FILE, CONFIG_FOLDER, STATUS_PORT, TOKEN_FOLDER, type XdsEndpoint, startupFiles, trustFiles } from './bootstrap';
import { PROXY_LABELS, gatewayNameLabel, proxyName } from '../../../contract/gateway';
import type { ProxyParameters } from '../../../contract/proxy-parameters';
import type { KubeObject } from '../../kube';
import type { ManagedGateway } from '../managed-gateway';
import { GATEWAY_TYPE, type ProxyKind, typeOf } from '../proxy-objects';

const DEFAULT_DRAIN_SECONDS = 15;
/** How long requests in flight may take once the drain time is over. */
const IN_FLIGHT_SECONDS = 60;
/** Envoy would otherwise start a worker for each core of the node, whatever the pod's share. */
const DEFAULT_CONCURRENCY = 2;
const DEFAULT_RESOURCES = { requests: { cpu: '100m', memory: '128Mi' } };
/** The apply engine reads its policies from annotations with this prefix, which a Gateway's author must not set. */
const RESERVED_PREFIX = 'eks-access.dev/';

/** What is the same for every proxy. */
export interface ProxySettings {
  readonly image: string;
  readonly audience: string;
  readonly tokenLifetimeSeconds: number;
  readonly xds: XdsEndpoint;
}

type Gateway = Pick<ManagedGateway, 'namespace' | 'name' | 'uid' | 'labels' | 'annotations' | 'ports'>;

/** What running proxies need to stay connected. It depends on no parameter. */
export function accessObjects(gateway: Gateway, settings: ProxySettings, roots: readonly string[]): KubeObject[] {
  return [
    { ...header('ServiceAccount', gateway), automountServiceAccountToken: false },
    { ...header('ConfigMap', gateway), data: { ...startupFiles(settings.xds), ...trustFiles(roots) } },
  ];
}

export function workloadObjects(gateway: Gateway, settings: ProxySettings, parameters: ProxyParameters): KubeObject[] {
  const selector = { matchLabels: selectorLabels(gateway) };
  return [
    {
      ...header('Deployment', gateway),
      spec: {
        ...parameters.replicas !== undefined && { replicas: parameters.replicas },
        selector,
        strategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 0, maxSurge: '25%' } },
        template: podTemplate(gateway, settings, parameters),
      },
    },
    { ...header('PodDisruptionBudget', gateway), spec: { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' } },
    // A Service needs a port. One that exists already is left alone, so that it keeps its load balancer.
    ...gateway.ports.length > 0 ? [service(gateway, parameters)] : [],
  ];
}

function selectorLabels(gateway: Gateway): Record<string, string> {
  return { ...PROXY_LABELS, 'gateway.networking.k8s.io/gateway-name': gatewayNameLabel(gateway.name) };
}

function propagated(gateway: Gateway, annotations: Record<string, string> = {}): Record<'labels' | 'annotations', Record<string, string>> {
  const allowed = (map: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(map).filter(([key]) => !key.startsWith(RESERVED_PREFIX) && key !== 'pod-template-hash'));
  return { labels: { ...allowed(gateway.labels), ...selectorLabels(gateway) }, annotations: allowed({ ...annotations, ...gateway.annotations }) };
}

function header(kind: ProxyKind, gateway: Gateway, annotations?: Record<string, string>): KubeObject {
  return {
    ...typeOf(kind),
    metadata: {
      namespace: gateway.namespace,
      name: proxyName(gateway.name),
      ...propagated(gateway, annotations),
      // A foreground deletion of the Gateway then waits for the Service, and so for its load balancer.
      ownerReferences: [{ ...GATEWAY_TYPE, name: gateway.name, uid: gateway.uid, controller: true, blockOwnerDeletion: true }],
    },
  };
}

function service(gateway: Gateway, parameters: ProxyParameters): KubeObject {
  const { type = 'LoadBalancer', annotations, loadBalancerClass, loadBalancerSourceRanges, externalTrafficPolicy } = parameters.service ?? {};
  return {
    ...header('Service', gateway, annotations),
    spec: {
      type,
      selector: selectorLabels(gateway),
      ports: gateway.ports.map(({ port, containerPort }) => ({ name: `tcp-${port}`, protocol: 'TCP', port, targetPort: containerPort })),
      // A class's settings for load balancers must not spoil a Gateway that has none.
      ...type === 'LoadBalancer' && loadBalancerClass && { loadBalancerClass },
      ...type === 'LoadBalancer' && loadBalancerSourceRanges?.length && { loadBalancerSourceRanges },
      ...type !== 'ClusterIP' && externalTrafficPolicy && { externalTrafficPolicy },
    },
  };
}

function podTemplate(gateway: Gateway, settings: ProxySettings, parameters: ProxyParameters): object {
  const name = proxyName(gateway.name);
  const { drainSeconds = DEFAULT_DRAIN_SECONDS, concurrency = DEFAULT_CONCURRENCY, resources = DEFAULT_RESOURCES } = parameters;
  const { labels, annotations } = propagated(gateway);
  const bootstrapHash = createHash('sha256').update(JSON.stringify(startupFiles(settings.xds))).digest('hex').slice(0, 16);
  return adjustPod({
    metadata: { labels, annotations: { ...annotations, [`${RESERVED_PREFIX}bootstrap-hash`]: bootstrapHash } },
    spec: {
      serviceAccountName: name,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      nodeSelector: { ...parameters.nodeSelector, 'kubernetes.io/os': 'linux' },
      topologySpreadConstraints: spread(selectorLabels(gateway), ['topology.kubernetes.io/zone', 'kubernetes.io/hostname']),
      terminationGracePeriodSeconds: drainSeconds + IN_FLIGHT_SECONDS,
      securityContext: POD_SECURITY_CONTEXT,
      containers: [{
        name: 'envoy',
        image: settings.image,
        command: ['envoy'],
        args: [
          `--config-path ${CONFIG_FOLDER}/${BOOTSTRAP_FILE}`,
          '--service-node $(POD_NAME)',
          `--service-cluster ${name}`,
          `--concurrency ${concurrency}`,
          '--drain-strategy immediate',
          '--log-level warn',
          '--disable-hot-restart',
        ].flatMap((option) => option.split(' ')),
        env: [{ name: 'POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
        ports: [{ name: 'status', containerPort: STATUS_PORT, protocol: 'TCP' }],
        // No liveness probe: a proxy that is waiting for the control plane gains nothing from a restart.
        readinessProbe: { httpGet: { path: '/ready', port: STATUS_PORT }, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 5 },
        lifecycle: { preStop: drainHook(settings.image, drainSeconds) },
        resources,
        securityContext: CONTAINER_SECURITY_CONTEXT,
        volumeMounts: [{ name: 'config', mountPath: CONFIG_FOLDER, readOnly: true }, { name: 'token', mountPath: TOKEN_FOLDER, readOnly: true }],
      }],
      volumes: [
        { name: 'config', configMap: { name } },
        {
          name: 'token',
          projected: {
            sources: [{ serviceAccountToken: { audience: settings.audience, expirationSeconds: settings.tokenLifetimeSeconds, path: 'token' } }],
          },
        },
      ],
    },
  }, parameters.pods);
}

/**
 * Envoy exits at once on SIGTERM, so this hook does the draining: it tells clients to reconnect, goes on accepting while load balancers
 * catch up, and then waits for the requests in flight. The pod stays ready, so that kube-proxy can still use it as a last resort.
 *
 * An HTTP hook would need a way to the admin interface that anyone in the cluster could use too.
 */
function drainHook(image: string, drainSeconds: number): object {
  if (image.includes('distroless')) {
    return { sleep: { seconds: Math.max(1, drainSeconds) } };
  }
  const script = [
    'admin() (',
    `  exec 3<>/dev/tcp/127.0.0.1/${ADMIN_PORT}`,
    '  printf "%s %s HTTP/1.1\\r\\nHost: admin\\r\\nConnection: close\\r\\nContent-Length: 0\\r\\n\\r\\n" "$1" "$2" >&3',
    '  cat <&3',
    ')',
    'admin POST "/drain_listeners?graceful&skip_exit"',
    `sleep ${drainSeconds}`,
    'while admin GET "/stats?filter=downstream_rq_active" | grep -v "^http.admin" | grep -q "_active: [1-9]"; do sleep 0.5; done',
  ];
  // With the pod's variables, BASH_ENV would let whoever writes the parameters run commands as the proxy.
  return { exec: { command: ['/usr/bin/env', '-i', 'PATH=/usr/bin:/bin', 'bash', '-c', script.join('\n')] } };
}
