import * as fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ENVOY_GATEWAY_NAMESPACE, startEnvoyGateway } from './envoy-gateway';
import { createRoutes, endpointSlice, hostOf, httpRoute, inParallel, routesIn, slicesIn } from './objects';
import { statusOf, timeToFirst200 } from './probe';
import { WORKLOAD_CONTROLLERS, cpuMs } from './rig';
import { ControlPlane } from '../../bed/control-plane';
import { eventually } from '../../bed/eventually';
import { installGatewayApi, installPolicyCrd, runXds } from '../../bed/gateway-api';
import { BedNode } from '../../bed/node';
import { Own } from '../report';

const CLASS_NAME = 'bench';
const NAMESPACE = 'routes';
const CONTROLLERS = [...WORKLOAD_CONTROLLERS, 'endpointslice-controller', 'serviceaccount-controller', 'root-ca-certificate-publisher-controller'];
const PATIENT = { timeoutMs: 900_000 };
const CHURN_MS = 200;
/** A control plane is at rest once it uses less than this share of a core. */
const REST = { share: 0.05, windowMs: 250 };

export interface Load {
  readonly routes: number;
  readonly services: number;
}

/** A control plane with a cluster of its own, one Gateway and one proxy. */
export class Contender {
  public static async start(which: 'ours' | 'Envoy Gateway', load: Load, backendPort: number, own: Own): Promise<Contender> {
    // The two nodes share a network, and so cannot share a range.
    const apiServerFlags = which === 'ours' ? ['--service-cluster-ip-range=10.97.0.0/16'] : [];
    const plane = own(await ControlPlane.start({ controllers: CONTROLLERS, apiServerFlags }));
    await Promise.all([installGatewayApi(plane), installPolicyCrd(plane)]);
    const node = own(await BedNode.start(plane));
    await plane.admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
    await createRoutes(plane.admin, NAMESPACE, load, { address: node.address, port: backendPort });
    await plane.admin.create({
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'Gateway',
      metadata: { namespace: NAMESPACE, name: 'edge' },
      spec: { gatewayClassName: CLASS_NAME, listeners: [{ name: 'http', protocol: 'HTTP', port: 8080 }] },
    });
    const parameters = { concurrency: 1, service: { type: 'ClusterIP' } };
    const pid = which === 'ours'
      ? (await runXds(plane, { host: node.address, className: CLASS_NAME, parameters })).process.child.pid!
      : await startEnvoyGateway(plane, node, CLASS_NAME);
    const namespace = which === 'ours' ? NAMESPACE : ENVOY_GATEWAY_NAMESPACE;
    const proxy = await eventually(async () => {
      const pods = await plane.admin.list(`/api/v1/namespaces/${namespace}/pods`);
      const pod = pods.find(({ spec }) => spec.containers[0].name === 'envoy');
      const running = node.pod(namespace, pod.metadata.name);
      return await statusOf(running.address, hostOf('route-0')) === 200 ? running : Promise.reject(new Error(node.describe()));
    }, { timeoutMs: 240_000 });
    return new Contender(plane, load, pid, proxy.pid(), proxy.address, { address: node.address, port: backendPort });
  }

  /** Answers that should not have been, during any change. */
  public failures = 0;

  private probes = 0;

  private constructor(
    private readonly plane: ControlPlane, private load: Load, public readonly pid: number, public readonly proxyPid: number,
    public readonly proxy: string, private readonly backend: { address: string; port: number },
  ) {}

  /** Waits until the control plane and its proxy have nothing left to do, statuses included. */
  public async rest(): Promise<void> {
    const used = (): number => cpuMs(this.pid) + cpuMs(this.proxyPid);
    await eventually(async () => {
      const before = used();
      await sleep(REST.windowMs);
      return used() - before < REST.share * REST.windowMs;
    }, PATIENT);
  }

  public async settle(): Promise<void> {
    await eventually(async () => {
      await this.rest();
      const routes = await this.plane.admin.list(routesIn(NAMESPACE));
      return routes.every(({ status }) => status?.parents.length > 0) || sleep(routes.length, false);
    }, PATIENT);
    await eventually(async () => await statusOf(this.proxy, hostOf(`route-${this.load.routes - 1}`)) === 200, PATIENT);
    await this.rest();
  }

  public async grow(routes: number): Promise<void> {
    const { routes: first, services } = this.load;
    await inParallel(routes - first, (index) =>
      this.plane.admin.post(routesIn(NAMESPACE), httpRoute(`route-${first + index}`, 'edge', `service-${index % services}`)));
    this.load = { routes, services };
    await this.settle();
  }

  /** Returns the milliseconds until its first 200. */
  public async addRoute(): Promise<number> {
    const name = `probe-${this.probes++}`;
    const write = (): Promise<unknown> => this.plane.admin.post(routesIn(NAMESPACE), httpRoute(name, 'edge', 'service-0'));
    const { millis, failures } = await timeToFirst200(this.proxy, hostOf(name), write);
    this.failures += failures;
    return millis;
  }

  /** The CPU time that the control plane takes for `work`, up to the last write of a status. */
  public async cpuFor(work: () => Promise<unknown>): Promise<number> {
    const before = cpuMs(this.pid);
    await work();
    await eventually(async () => (await this.plane.admin.get(`${routesIn(NAMESPACE)}/probe-${this.probes - 1}`)).status.parents.length > 0, PATIENT);
    await this.rest();
    return cpuMs(this.pid) - before;
  }

  /** Runs `work` while a pod of one Service after another comes and goes. */
  public async underChurn(work: () => Promise<void>): Promise<void> {
    await alongside(work, async (count) => {
      const name = `service-${1 + Math.floor(count / 2) % (this.load.services - 1)}`;
      const { endpoints } = endpointSlice(name, {}, this.backend);
      const added = count % 2 === 0 ? [{ addresses: [this.backend.address.replace('.0.1', '.255.1')] }] : [];
      await Promise.all([this.plane.admin.patch(`${slicesIn(NAMESPACE)}/${name}`, { endpoints: [...endpoints, ...added] }), sleep(CHURN_MS)]);
    });
    await this.rest();
  }

  /** Moves a route between a Service that only it uses and another, under steady requests. */
  public async switchBackends(times: number): Promise<void> {
    const { admin } = this.plane;
    await admin.post(`/api/v1/namespaces/${NAMESPACE}/services`, { metadata: { name: 'own' }, spec: { clusterIP: 'None', ports: [{ name: 'http', port: 80 }] } });
    await admin.post(slicesIn(NAMESPACE), endpointSlice('own', { 'kubernetes.io/service-name': 'own' }, this.backend));
    await alongside(async () => {
      for (let count = 0; count < times; count++) {
        await admin.patch(`${routesIn(NAMESPACE)}/route-0`, { spec: httpRoute('route-0', 'edge', count % 2 === 0 ? 'own' : 'service-0').spec });
        await this.addRoute();
      }
    }, async () => {
      const status = await statusOf(this.proxy, hostOf('route-0'));
      this.failures += Number(status !== 200);
      await sleep(2);
    });
    await this.rest();
  }
}

/** What a process has in memory now. */
export function residentMiB(pid: number): number {
  return Number(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024;
}

/** Repeats `step` for as long as `work` runs. */
async function alongside(work: () => Promise<void>, step: (count: number) => Promise<void>): Promise<void> {
  let working = true;
  const repeat = async (): Promise<void> => {
    for (let count = 0; working; count++) {
      await step(count);
    }
  };
  await Promise.all([work().finally(() => working = false), repeat()]);
}
