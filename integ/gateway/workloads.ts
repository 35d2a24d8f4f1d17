import { eventually } from '../bed/eventually';
import type { KubeClient, KubeObject } from '../bed/kube-client';

export const GATEWAY_API = 'gateway.networking.k8s.io/v1';

const BACKEND = `
const held = [];
const server = require('http').createServer(({ url }, response) => {
  const answer = () => response.end(process.env.ANSWER);
  held.splice(0, url === '/release' ? Infinity : 0).forEach((release) => release());
  url.includes('hold=') ? held.push(answer) : setTimeout(answer, Number(url.split('delay=')[1] ?? 0));
}).listen(8080);
server.keepAliveTimeout = 0;
process.on('SIGTERM', () => server.close(() => process.exit()));
`;

/** A Deployment and a Service that answer every request with `answer`: at once, after `?delay=MS`, or for `?hold=` on `/release`. */
export function backend(namespace: string, name: string, answer: string, replicas: number = 1): KubeObject[] {
  const labels = { app: name };
  const container = {
    name: 'app',
    image: 'node:22',
    command: ['node', '-e', BACKEND],
    env: [{ name: 'ANSWER', value: answer }],
    readinessProbe: { tcpSocket: { port: 8080 } },
    lifecycle: { preStop: { sleep: { seconds: 3 } } },
  };
  return [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { namespace, name },
      spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers: [container] } } },
    },
    { apiVersion: 'v1', kind: 'Service', metadata: { namespace, name }, spec: { selector: labels, ports: [{ port: 80, targetPort: 8080 }] } },
  ];
}

export function route(namespace: string, name: string, parent: { name: string; namespace?: string }, path: string, service: string): KubeObject {
  return {
    apiVersion: GATEWAY_API,
    kind: 'HTTPRoute',
    metadata: { namespace, name },
    spec: { parentRefs: [parent], rules: [{ matches: [{ path: { value: path } }], backendRefs: [{ name: service, port: 80 }] }] },
  };
}

export function parameters(namespace: string, name: string, value: object): KubeObject {
  const labels = { 'eks-access.dev/proxy-parameters': '1' };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name, labels }, data: { parameters: JSON.stringify(value) } };
}

export function gateway(namespace: string, name: string, gatewayClassName: string, parametersName?: string, port: number = 80): KubeObject {
  const infrastructure = parametersName && { parametersRef: { group: '', kind: 'ConfigMap', name: parametersName } };
  return {
    apiVersion: GATEWAY_API,
    kind: 'Gateway',
    metadata: { namespace, name },
    spec: { gatewayClassName, infrastructure, listeners: [{ name: 'http', protocol: 'HTTP', port }] },
  };
}

export function tlsSecret(namespace: string, name: string, stringData: Record<string, string>): KubeObject {
  const data = Object.fromEntries(Object.entries(stringData).map(([key, value]) => [key, Buffer.from(value).toString('base64')]));
  return { apiVersion: 'v1', kind: 'Secret', type: 'kubernetes.io/tls', metadata: { namespace, name }, data };
}

/** The pods of a Deployment, terminating ones included. */
export async function podsOf(admin: KubeClient, namespace: string, deployment: string): Promise<KubeObject[]> {
  const { spec } = await admin.get(`/apis/apps/v1/namespaces/${namespace}/deployments/${deployment}`);
  const selector = Object.entries(spec.selector.matchLabels).map((pair) => pair.join('=')).join(',');
  return admin.list(`/api/v1/namespaces/${namespace}/pods?labelSelector=${encodeURIComponent(selector)}`);
}

/** Waits until the Deployment has just its current pods, all of them ready, and returns them. */
export function rolledOut(admin: KubeClient, namespace: string, deployment: string): Promise<KubeObject[]> {
  return eventually(async () => {
    const { metadata, spec, status } = await admin.get(`/apis/apps/v1/namespaces/${namespace}/deployments/${deployment}`);
    const pods = await podsOf(admin, namespace, deployment);
    const counts = [status.updatedReplicas, status.readyReplicas, pods.length];
    if (status.observedGeneration !== metadata.generation || counts.some((count) => count !== spec.replicas)) {
      throw new Error(`Deployment ${deployment} has ${pods.length} pods, and the status ${JSON.stringify(status)}`);
    }
    return pods;
  }, { timeoutMs: 120_000 });
}

/** The sum of the samples whose name and labels begin with `prefix`, in Prometheus's text format. */
export function sample(metrics: string, prefix: string): number {
  return metrics.split('\n').filter((line) => line.startsWith(prefix)).reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
