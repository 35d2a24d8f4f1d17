import { setMaxListeners } from 'node:events';
import * as fs from 'node:fs';
import { AddressInfo } from 'node:net';
import * as os from 'node:os';
import * as path from 'node:path';
import { ControlPlane } from '../control-plane';
import { eventually } from '../eventually';
import { KubeObject } from '../kube-client';
import { NodeApi, keyOf, pause, podPath } from './api';
import { serveDns } from './dns';
import { DockerAsset, Image, Images } from './images';
import { LoadBalancerDelays, QUICK_DELAYS } from './load-balancer';
import { serveLogs } from './log-server';
import { Network } from './network';
import { BedPod, NodeContext, PodWorker } from './pod';
import { serveGateWebhook } from './readiness-gates';
import { Services } from './services';
import { Tokens } from './tokens';

const NAME = 'bed-node';
const HEARTBEAT_MS = 10_000;

export interface BedNodeOptions {
  /** Cloud assemblies whose Docker assets pods may run. */
  readonly assemblies?: string[];
  /** Labels beside, or in place of, those for Linux and amd64. */
  readonly labels?: Record<string, string>;
  /** @default - a load balancer follows its pods within half a second */
  readonly loadBalancerDelays?: LoadBalancerDelays;
}

/** Stands in for a cluster's scheduler, kubelet, kube-proxy, DNS and load balancers. Pods run as local processes. */
export class BedNode {
  /** The control plane needs its controllers, which make each namespace's service account and CA ConfigMap. */
  public static async start(plane: ControlPlane, options: BedNodeOptions = {}): Promise<BedNode> {
    const { spec } = await eventually(() => plane.admin.get('/apis/networking.k8s.io/v1/servicecidrs/kubernetes'));
    await eventually(() => plane.admin.get('/api/v1/namespaces/default/services/kubernetes'));
    const node = new BedNode(plane, await Network.create(spec.cidrs[0]), options);
    try {
      options.assemblies?.forEach((assembly) => node.addAssembly(assembly));
      await node.join(plane);
      return node;
    } catch (error) {
      await node.stop();
      throw error;
    }
  }

  /** The node as pods see it. A test's own server may listen here. */
  public readonly address: string;
  private readonly context: NodeContext;
  private readonly labels: Record<string, string>;
  private readonly stopping = new AbortController();
  /** By uid. */
  private readonly pods = new Map<string, PodWorker>();
  private readonly servers: { close(): unknown }[] = [];
  private readonly faults: Error[] = [];
  private gateWebhook?: Promise<void>;

  private constructor(plane: ControlPlane, network: Network, options: BedNodeOptions) {
    setMaxListeners(0, this.stopping.signal);
    const api = new NodeApi(plane, NAME);
    const background = (work: Promise<unknown>): void => void work.catch((error) => this.faults.push(error));
    this.address = network.address;
    this.labels = {
      'kubernetes.io/os': 'linux',
      // The constructs' default, on any machine: the programs that run are the machine's own.
      'kubernetes.io/arch': 'amd64',
      'kubernetes.io/hostname': NAME,
      ...options.labels,
    };
    this.context = {
      folder: fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-node-')),
      api,
      network,
      services: new Services(api, network, { host: '127.0.0.1', port: plane.port }, background, {
        delays: options.loadBalancerDelays ?? QUICK_DELAYS,
        pod: (namespace, name) => this.find(namespace, name)?.object,
        needsGates: () => background(this.gateWebhook ??= this.serveGates(plane)),
      }),
      images: new Images(),
      tokens: new Tokens(api.client, plane.serviceAccountKey),
      signal: this.stopping.signal,
      background,
    };
  }

  /** `repository` has no tag, and may leave out leading parts such as the registry. */
  public addImage(repository: string, image: Image): void {
    this.context.images.add(repository, image);
  }

  /** `programs` is the folder of what the assets' Dockerfiles compile. The default is the bed's own. */
  public addAssembly(directory: string, programs?: string): void {
    this.context.images.addAssembly(directory, programs);
  }

  /** One Docker asset, whose directory is absolute. */
  public addAsset(asset: DockerAsset): void {
    this.context.images.addAsset('/', asset);
  }

  public pod(namespace: string, name: string): BedPod {
    const pod = this.find(namespace, name);
    if (!pod) {
      throw new Error(`The node has no pod ${namespace}/${name}.`);
    }
    return pod;
  }

  /** The addresses of the pods to which a Service's load balancer sends new connections. */
  public inService(namespace: string, service: string): string[] | undefined {
    return this.context.services.inService(namespace, service);
  }

  /** Signs any claims with the API server's service-account key. */
  public signToken(claims: object): string {
    return this.context.tokens.sign(claims);
  }

  /** The state and the last log lines of every container, for the message of a failed test. */
  public describe(lines: number = 20): string {
    return [...this.faults.map(String), ...[...this.pods.values()].map((pod) => pod.describe(lines))].join('\n');
  }

  /** Ends every pod at once. Throws if the node itself went wrong at any time. */
  public async stop(): Promise<void> {
    const { services, api, network, folder } = this.context;
    this.stopping.abort();
    const pods = [...this.pods.values()];
    pods.forEach((pod) => pod.remove());
    await Promise.allSettled(pods.map((pod) => pod.finished));
    await Promise.allSettled([this.gateWebhook]);
    [...this.servers, services, api.client].forEach((each) => each.close());
    await network.close();
    fs.rmSync(folder, { recursive: true, force: true });
    if (this.faults.length > 0) {
      throw new Error(`The node went wrong:\n${this.faults.map((fault) => fault.stack).join('\n')}`);
    }
  }

  private async join(plane: ControlPlane): Promise<void> {
    const { api, services, signal, background } = this.context;
    await services.start(signal);
    this.servers.push(await serveDns(this.address, (namespace, name) => services.addressesOf(namespace, name)));
    const certificate = plane.authority.server(`${NAME}-logs`, [this.address]);
    const logs = await serveLogs(this.address, certificate, (namespace, pod, container) => this.find(namespace, pod)?.container(container));
    this.servers.push({ close: () => logs.close().closeAllConnections() });
    await api.client.create({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: NAME, labels: this.labels },
      status: {
        addresses: [{ type: 'InternalIP', address: this.address }],
        daemonEndpoints: { kubeletEndpoint: { Port: (logs.address() as AddressInfo).port } },
      },
    });
    background(this.beat());
    await api.follow('/api/v1/pods', {}, {
      changed: (pod) => this.admit(pod),
      deleted: (pod) => this.pods.get(pod.metadata.uid)?.remove(),
    }, signal);
  }

  private async serveGates(plane: ControlPlane): Promise<void> {
    const server = await serveGateWebhook(plane, (namespace) => this.context.services.in(namespace));
    this.servers.push({ close: () => server.close().closeAllConnections() });
  }

  /** Without a heartbeat, the controller manager would mark every pod as not ready. */
  private async beat(): Promise<void> {
    const { api, signal } = this.context;
    while (!signal.aborted) {
      const conditions = [{ type: 'Ready', status: 'True', reason: 'KubeletReady', lastHeartbeatTime: new Date().toISOString() }];
      await api.insist(() => api.client.patch(`/api/v1/nodes/${NAME}/status`, { status: { conditions } }), signal);
      await pause(HEARTBEAT_MS, signal);
    }
  }

  private admit(pod: KubeObject): void {
    const { api, signal, background } = this.context;
    const { uid, name, deletionTimestamp } = pod.metadata;
    const known = this.pods.get(uid);
    if (known) {
      known.update(pod);
    } else if (pod.spec.nodeName === NAME && pod.metadata.deletionGracePeriodSeconds !== 0) {
      const worker = new PodWorker(this.context, pod);
      this.pods.set(uid, worker);
      background(worker.finished.finally(() => this.pods.delete(uid)));
    } else if (!deletionTimestamp && this.fits(pod)) {
      background(api.insist(() => api.client.post(`${podPath(pod)}/binding`, { metadata: { name, uid }, target: { name: NAME } }), signal));
    }
  }

  private fits({ spec }: KubeObject): boolean {
    const selected = Object.entries(spec.nodeSelector ?? {}).every(([label, value]) => this.labels[label] === value);
    return selected && !spec.nodeName && !spec.schedulingGates?.length && spec.schedulerName === 'default-scheduler';
  }

  /** The newest, since a pod may be replaced by one of the same name while it is being cleared away. */
  private find(namespace: string, name: string): PodWorker | undefined {
    return [...this.pods.values()].reverse().find((pod) => keyOf(pod.object) === `${namespace}/${name}`);
  }
}
