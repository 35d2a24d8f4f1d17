import { KubeObject } from '../kube-client';
import { NodeApi, keyOf } from './api';
import { Network } from './network';
import { Relay, Target } from './relay';

interface Served {
  service: KubeObject;
  loadBalancer?: string;
  /** By address, port and port name. */
  readonly relays: Map<string, Relay>;
}

/** Stands in for kube-proxy and for a cloud's load balancers. */
export class Services {
  private readonly served = new Map<string, Served>();
  /** By the Service's key, then the slice's name. */
  private readonly slices = new Map<string, Map<string, KubeObject>>();
  private connections = 0;

  public constructor(
    private readonly api: NodeApi,
    private readonly network: Network,
    private readonly apiServer: Target,
    private readonly background: (work: Promise<unknown>) => void,
  ) {}

  public async start(signal: AbortSignal): Promise<void> {
    await this.api.follow('/apis/discovery.k8s.io/v1/endpointslices', {}, {
      changed: (slice) => this.slicesBeside(slice).set(slice.metadata.name, slice),
      deleted: (slice) => this.slicesBeside(slice).delete(slice.metadata.name),
    }, signal);
    await this.api.follow('/api/v1/services', {}, {
      changed: (service) => this.background(this.serve(service, signal)),
      deleted: (service) => this.withdraw(keyOf(service)),
    }, signal);
  }

  /** The Services that have a cluster address in a namespace. */
  public in(namespace: string): KubeObject[] {
    return [...this.served.values()].map(({ service }) => service).filter((each) => each.metadata.namespace === namespace && hasAddress(each));
  }

  /** What a Service's name resolves to, or `undefined` if there is no such Service. */
  public addressesOf(namespace: string, name: string): string[] | undefined {
    const service = this.served.get(`${namespace}/${name}`)?.service;
    if (!service) {
      return undefined;
    }
    return hasAddress(service) ? [service.spec.clusterIP] : [...new Set(this.targets(keyOf(service)).map(({ host }) => host))];
  }

  public close(): void {
    [...this.served.keys()].forEach((key) => this.withdraw(key));
  }

  private async serve(service: KubeObject, signal: AbortSignal): Promise<void> {
    const key = keyOf(service);
    const served: Served = this.served.get(key) ?? { service, relays: new Map() };
    this.served.set(key, served);
    served.service = service;
    served.loadBalancer = service.spec.type === 'LoadBalancer' ? served.loadBalancer ?? this.network.nextLoadBalancerAddress() : undefined;

    const hosts: string[] = [hasAddress(service) && service.spec.clusterIP, served.loadBalancer].filter(Boolean);
    const ports: KubeObject[] = (service.spec.ports ?? []).filter((port: KubeObject) => port.protocol === 'TCP');
    const listeners = hosts.flatMap((host) => ports.map(({ port, name = '' }) => ({ host, port, name })));
    const wanted = new Map(listeners.map((at) => [`${at.host}:${at.port}/${at.name}`, at]));
    for (const [id, relay] of served.relays) {
      if (!wanted.has(id)) {
        relay.close();
        served.relays.delete(id);
      }
    }
    for (const [id, { name, ...at }] of wanted) {
      if (!served.relays.has(id)) {
        served.relays.set(id, new Relay(at, () => this.pick(key, name)));
      }
    }
    await Promise.all([...served.relays.values()].map((relay) => relay.listening));

    const ip = served.loadBalancer;
    if (ip && service.status?.loadBalancer?.ingress?.[0]?.ip !== ip) {
      const { namespace, name, uid } = service.metadata;
      const patch = { metadata: { uid }, status: { loadBalancer: { ingress: [{ ip }] } } };
      await this.api.insist(() => this.api.client.patch(`/api/v1/namespaces/${namespace}/services/${name}/status`, patch), signal);
    }
  }

  private withdraw(key: string): void {
    this.served.get(key)?.relays.forEach((relay) => relay.close());
    this.served.delete(key);
  }

  private pick(key: string, portName: string): Target | undefined {
    const targets = key === 'default/kubernetes' ? [this.apiServer] : this.targets(key, portName);
    return targets[this.connections++ % targets.length];
  }

  /** The ready endpoints, or failing those the ones that still serve as they terminate. */
  private targets(key: string, portName?: string): Target[] {
    const endpoints = [...this.slices.get(key)?.values() ?? []].flatMap((slice) => {
      const port = slice.ports?.find((each: KubeObject) => (each.name ?? '') === portName)?.port;
      const usable: KubeObject[] = port === undefined && portName !== undefined ? [] : slice.endpoints ?? [];
      return usable.map(({ addresses, conditions }) => ({ target: { host: addresses[0], port }, conditions }));
    });
    const ready = endpoints.filter(({ conditions }) => conditions?.ready !== false);
    return (ready.length > 0 ? ready : endpoints.filter(({ conditions }) => conditions?.serving)).map(({ target }) => target);
  }

  private slicesBeside({ metadata }: KubeObject): Map<string, KubeObject> {
    const key = `${metadata.namespace}/${metadata.labels?.['kubernetes.io/service-name']}`;
    return this.slices.get(key) ?? this.slices.set(key, new Map()).get(key)!;
  }
}

function hasAddress(service: KubeObject): boolean {
  return Boolean(service.spec.clusterIP) && service.spec.clusterIP !== 'None';
}
