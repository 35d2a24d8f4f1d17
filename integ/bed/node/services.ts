import { KubeObject } from '../kube-client';
import { NodeApi, keyOf } from './api';
import { LoadBalancerDelays, Member, TargetGroup, annotationOf, targetsPods, unknownAnnotations } from './load-balancer';
import { Network } from './network';
import { isGated, passGate } from './readiness-gates';
import { DatagramRelay, Relay, Target } from './relay';

interface Served {
  service: KubeObject;
  loadBalancer?: string;
  /** Without one, the load balancer's targets are all the nodes, and kube-proxy chooses the pod. */
  group?: { readonly targets: TargetGroup; readonly running: AbortController };
  /** By address, port, protocol and port name. */
  readonly relays: Map<string, Relay | DatagramRelay>;
}

/** What load balancers need of their node. */
export interface LoadBalancerHost {
  readonly delays: LoadBalancerDelays;
  pod(namespace: string, name: string): KubeObject | undefined;
  /** Called for each load balancer whose targets are pods. */
  needsGates(): void;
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
    private readonly host: LoadBalancerHost,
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

  /** The pods that get a load balancer's new connections, if its targets are not simply all the nodes. */
  public inService(namespace: string, name: string): string[] | undefined {
    return this.served.get(`${namespace}/${name}`)?.group?.targets.inService;
  }

  public close(): void {
    [...this.served.keys()].forEach((key) => this.withdraw(key));
  }

  private async serve(service: KubeObject, signal: AbortSignal): Promise<void> {
    const key = keyOf(service);
    const served: Served = this.served.get(key) ?? { service, relays: new Map() };
    this.served.set(key, served);
    served.service = service;
    this.balance(key, served);

    const hosts: string[] = [hasAddress(service) && service.spec.clusterIP, served.loadBalancer].filter(Boolean);
    const ports: KubeObject[] = (service.spec.ports ?? []).filter((port: KubeObject) => port.protocol !== 'SCTP');
    const listeners = hosts.flatMap((host) => ports.map(({ port, protocol, name = '' }) => ({ host, port, protocol, name })));
    const wanted = new Map(listeners.map((at) => [`${at.host}:${at.port}/${at.protocol}/${at.name}`, at]));
    for (const [id, relay] of served.relays) {
      if (!wanted.has(id)) {
        relay.close();
        served.relays.delete(id);
      }
    }
    for (const [id, { name, protocol, ...at }] of wanted) {
      const external = at.host === served.loadBalancer;
      const pick = (): Target | undefined => external && served.group ? served.group.targets.pick(name) : this.pick(key, name);
      const namesClient = (): boolean => external && /proxy_protocol_v2.enabled=true/.test(annotationOf(served.service, 'target-group-attributes') ?? '');
      if (!served.relays.has(id)) {
        served.relays.set(id, protocol === 'UDP' ? new DatagramRelay(at, pick) : new Relay(at, pick, namesClient));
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

  private balance(key: string, served: Served): void {
    const { service } = served;
    const balanced = service.spec.type === 'LoadBalancer';
    if (balanced && unknownAnnotations(service).length > 0) {
      throw new Error(`The provider of ${key} is not known to read ${unknownAnnotations(service).join(', ')}.`);
    }
    const fixed = annotationOf(service, 'private-ipv4-addresses')?.split(',')[0];
    served.loadBalancer = balanced ? served.loadBalancer ?? fixed ?? this.network.nextLoadBalancerAddress() : undefined;
    if (targetsPods(service)) {
      this.host.needsGates();
    }
    if (!targetsPods(service) && !(balanced && service.spec.externalTrafficPolicy === 'Local')) {
      served.group?.running.abort();
      served.group = undefined;
    } else if (!served.group) {
      served.group = { targets: new TargetGroup(() => served.service, () => this.members(key), this.host.delays), running: new AbortController() };
      this.background(served.group.targets.run(served.group.running.signal));
    }
  }

  private members(key: string): Member[] {
    const slices = [...this.slices.get(key)?.values() ?? []];
    return slices.flatMap((slice) => (slice.endpoints ?? []).map(({ addresses, conditions, targetRef }: KubeObject) => {
      const pod = targetRef && this.host.pod(targetRef.namespace, targetRef.name);
      return {
        address: addresses[0],
        ports: Object.fromEntries((slice.ports ?? []).map(({ name = '', port }: KubeObject) => [name, port])),
        ready: conditions?.ready !== false,
        terminating: Boolean(conditions?.terminating),
        gated: pod !== undefined && isGated(pod),
        passGate: () => this.background(passGate(this.api, pod)),
      };
    }));
  }

  private withdraw(key: string): void {
    this.served.get(key)?.group?.running.abort();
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
