import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel, routesIn } from './objects';
import { ControlPlane } from '../../bed/control-plane';
import { eventually } from '../../bed/eventually';
import { XdsProcess, runXds } from '../../bed/gateway-api';
import { KubeObject } from '../../bed/kube-client';

/** The controllers that give a Deployment its pods. */
export const WORKLOAD_CONTROLLERS = ['deployment-controller', 'replicaset-controller'];
/** The control plane has an identity of its own, so that the audit log can tell its calls from the benchmark's. */
export const XDS_USER = 'xds';

const CLASS_NAME = 'bench';
const SETTLE_TIMEOUT_MS = 600_000;
/** A long list costs the API server enough to slow the very writes that it waits for. */
const LIST_PAUSE_MS_PER_ROUTE = 2;

/** How to reach an xDS server. Without a CA it speaks plain text. */
export interface XdsServer {
  readonly address: string;
  readonly ca?: string;
  readonly name?: string;
}

/** Our control plane, with its default TLS and authentication. Each namespace that a benchmark gives it has one Gateway, `edge`. */
export class Rig {
  public static async start(plane: ControlPlane, host: string, parameters: object): Promise<Rig> {
    const { cert, key } = plane.authority.client(XDS_USER, 'system:masters');
    const [certData, keyData] = [cert, key].map((pem) => Buffer.from(pem).toString('base64'));
    const kubeconfig = plane.writeKubeconfig({ 'client-certificate-data': certData, 'client-key-data': keyData });
    const nodeFlags = process.env.BENCH_XDS_NODE_FLAGS?.split(' ');
    return new Rig(plane, await runXds(plane, { host, className: CLASS_NAME, parameters, kubeconfig, nodeFlags }));
  }

  private constructor(public readonly plane: ControlPlane, public readonly xds: XdsProcess) {}

  public get pid(): number {
    return this.xds.process.child.pid!;
  }

  /** Creates a namespace's Gateway, and returns the pods of its proxies. */
  public async createGateway(namespace: string, replicas: number = 1): Promise<KubeObject[]> {
    await this.plane.admin.create({
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'Gateway',
      metadata: { namespace, name: 'edge' },
      spec: { gatewayClassName: CLASS_NAME, listeners: [{ name: 'http', protocol: 'HTTP', port: 8080 }] },
    });
    return this.until(async () => {
      const pods = await this.plane.admin.list(`/api/v1/namespaces/${namespace}/pods`);
      return pods.length >= replicas ? pods : Promise.reject(new Error(`${namespace} has ${pods.length} of ${replicas} proxies.`));
    });
  }

  /** The token that each of these pods would present. A pod need not run to have one. */
  public tokensOf(pods: KubeObject[]): Promise<string[]> {
    return inParallel(pods.length, (index) => {
      const { metadata: { namespace, name, uid }, spec } = pods[index];
      const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name, uid };
      return this.plane.serviceAccountToken(namespace, spec.serviceAccountName, { audiences: ['eks-access-xds'], boundObjectRef });
    });
  }

  /** The server as the proxies of a namespace's Gateway know it. */
  public async server(namespace: string): Promise<XdsServer> {
    const ca = await this.until(async () => {
      const { data } = await this.plane.admin.get(`/api/v1/namespaces/${namespace}/configmaps/xds-proxy-edge`);
      return data['ca.crt'] ?? false;
    });
    return { address: this.xds.address, ca, name: `eks-access-xds.${this.xds.namespace}.svc` };
  }

  /** Waits until a route has its status. */
  public async untilAccepted(namespace: string, route: string): Promise<void> {
    await this.until(async () => (await this.plane.admin.get(`${routesIn(namespace)}/${route}`)).status.parents.length > 0);
  }

  /** Waits until all the routes of a namespace have their status, so that the control plane has no work left for them. */
  public async settle(namespace: string): Promise<void> {
    await this.until(async () => {
      const routes = await this.plane.admin.list(routesIn(namespace));
      return routes.every(({ status }) => status?.parents.length > 0) || sleep(routes.length * LIST_PAUSE_MS_PER_ROUTE, false);
    });
  }

  public until<T>(check: () => Promise<T>): Promise<T> {
    return eventually(check, { signal: this.xds.process.signal, timeoutMs: SETTLE_TIMEOUT_MS });
  }

  /** A clean exit, at which Node.js writes any profile that BENCH_XDS_NODE_FLAGS asked for. */
  public async stop(): Promise<void> {
    await this.xds.process.stop('SIGTERM');
  }
}

/** The CPU time of all of a process's threads, by the scheduler's count, which is finer than clock ticks. */
export function cpuMs(pid: number): number {
  const threads = fs.readdirSync(`/proc/${pid}/task`);
  return threads.reduce((sum, thread) => sum + Number(fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8').split(' ')[0]) / 1e6, 0);
}
