import { createHash } from 'node:crypto';
import { ADMIN_PORT, BOOTSTRAP_FILE, CONFIG_FOLDER, STATUS_PORT, TOKEN_FOLDER, type XdsEndpoint, startupFiles } from './bootstrap';
import { type Deployable, RESERVED_PREFIX, propagated, selectorLabels } from './metadata';
import { proxyName } from '../../../contract/gateway';
import { CONTAINER_SECURITY_CONTEXT, POD_SECURITY_CONTEXT, type PodTemplate, adjustPod, spread } from '../../../contract/pods';

/** How long requests in flight may take once the drain time is over. */
const IN_FLIGHT_SECONDS = 60;
/** Envoy would otherwise start a worker for each core of the node, whatever the pod's share. */
const DEFAULT_CONCURRENCY = 2;
const DEFAULT_RESOURCES = { requests: { cpu: '100m', memory: '128Mi' } };
const ZONE = 'topology.kubernetes.io/zone';

/** What is the same for every proxy. */
export interface ProxySettings {
  readonly image: string;
  readonly audience: string;
  readonly tokenLifetimeSeconds: number;
  readonly xds: XdsEndpoint;
}

export function podTemplate(gateway: Deployable, settings: ProxySettings, drainSeconds: number): PodTemplate {
  const { parameters } = gateway.loadBalancer;
  const name = proxyName(gateway.name);
  const { concurrency = DEFAULT_CONCURRENCY, resources = DEFAULT_RESOURCES } = parameters;
  const { labels, annotations } = propagated(gateway);
  const bootstrapHash = createHash('sha256').update(JSON.stringify(startupFiles(settings.xds, gateway.loadBalancer))).digest('hex').slice(0, 16);
  return adjustPod({
    metadata: { labels, annotations: { ...annotations, [`${RESERVED_PREFIX}bootstrap-hash`]: bootstrapHash } },
    spec: {
      serviceAccountName: name,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      nodeSelector: { ...parameters.nodeSelector, 'kubernetes.io/os': 'linux' },
      topologySpreadConstraints: spreadOf(gateway, parameters.requireZoneSpread),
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
          '--file-flush-interval-msec 1000',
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

function spreadOf(gateway: Deployable, required: boolean | undefined): object[] {
  const [zones, nodes] = spread(selectorLabels(gateway), [ZONE, 'kubernetes.io/hostname']);
  // Each revision is spread for itself, or the pods that a rollout is about to remove would count.
  return [required ? { ...zones, whenUnsatisfiable: 'DoNotSchedule', matchLabelKeys: ['pod-template-hash'] } : zones, nodes];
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
