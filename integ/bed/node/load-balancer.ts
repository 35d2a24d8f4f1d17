import * as net from 'node:net';
import { KubeObject } from '../kube-client';
import { pause } from './api';
import { Target } from './relay';

const PREFIX = 'service.beta.kubernetes.io/aws-load-balancer-';
const THRESHOLDS = { healthy: 3, unhealthy: 2 };

const COMMON_ANNOTATIONS = ['type', 'ssl-cert', 'ssl-ports', 'ssl-negotiation-policy', 'subnets', 'eip-allocations', 'healthcheck-port', 'target-group-attributes'];
const CONTROLLER_ANNOTATIONS = [
  ...COMMON_ANNOTATIONS, 'scheme', 'nlb-target-type', 'attributes', 'ip-address-type', 'private-ipv4-addresses', 'enable-tcp-udp-listener',
  'enable-prefix-for-ipv6-source-nat',
];

/** For each provider, the annotations that the model knows it to read, and the namespace label that asks it for readiness gates. */
export const PROVIDERS = {
  builtIn: { annotations: [...COMMON_ANNOTATIONS, 'internal', 'cross-zone-load-balancing-enabled'], gateLabel: undefined },
  controller: { annotations: CONTROLLER_ANNOTATIONS, gateLabel: 'elbv2.k8s.aws/pod-readiness-gate-inject' },
  autoMode: { annotations: CONTROLLER_ANNOTATIONS, gateLabel: 'eks.amazonaws.com/pod-readiness-gate-inject' },
};

export interface LoadBalancerDelays {
  /** From a pod's registration to its first health check. */
  readonly registrationMs: number;
  /** How long a deregistered pod goes on getting new connections. */
  readonly deregistrationMs: number;
  readonly healthCheckIntervalMs: number;
}

export const QUICK_DELAYS: LoadBalancerDelays = { registrationMs: 0, deregistrationMs: 0, healthCheckIntervalMs: 100 };

/** A pod behind a Service. */
export interface Member {
  readonly address: string;
  /** By the name of the Service's port. */
  readonly ports: Readonly<Record<string, number>>;
  readonly ready: boolean;
  readonly terminating: boolean;
  /** Whether only a readiness gate keeps it from being ready. */
  readonly gated: boolean;
  passGate(): void;
}

interface Registration {
  member: Member;
  readonly since: number;
  leftAt?: number;
  healthy: boolean;
  /** How many checks in a row have disagreed with `healthy`. */
  run: number;
}

export function annotationOf(service: KubeObject, name: string): string | undefined {
  return service.metadata.annotations?.[PREFIX + name];
}

export function providerOf(service: KubeObject): keyof typeof PROVIDERS {
  if (service.spec.loadBalancerClass === 'eks.amazonaws.com/nlb') {
    return 'autoMode';
  }
  return annotationOf(service, 'type') === 'external' ? 'controller' : 'builtIn';
}

export function targetsPods(service: KubeObject): boolean {
  return service.spec.type === 'LoadBalancer' && providerOf(service) !== 'builtIn' && annotationOf(service, 'nlb-target-type') === 'ip';
}

/** The annotations of a Service that its provider is not known to read. */
export function unknownAnnotations(service: KubeObject): string[] {
  const known = PROVIDERS[providerOf(service)].annotations;
  return Object.keys(service.metadata.annotations ?? {}).filter((key) => key.startsWith(PREFIX) && !known.includes(key.slice(PREFIX.length)));
}

/**
 * The targets of a network load balancer, which lag behind the cluster. With `externalTrafficPolicy: Local` each pod stands for a node
 * of its own, whose health check asks kube-proxy whether the pod is ready.
 */
export class TargetGroup {
  private readonly registrations = new Map<string, Registration>();
  private connections = 0;

  public constructor(
    private readonly service: () => KubeObject, private readonly members: () => Member[], private readonly delays: LoadBalancerDelays,
  ) {}

  /** The addresses that get new connections. */
  public get inService(): string[] {
    return [...this.registrations].filter(([, { healthy }]) => healthy).map(([address]) => address);
  }

  public pick(portName: string): Target | undefined {
    const addresses = this.inService;
    const member = this.registrations.get(addresses[this.connections++ % addresses.length])?.member;
    return member?.ports[portName] ? { host: member.address, port: member.ports[portName] } : undefined;
  }

  public async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      this.register();
      await Promise.all([...this.registrations.values()].map((registration) => this.check(registration)));
      await pause(this.delays.healthCheckIntervalMs, signal);
    }
  }

  private register(): void {
    const pods = targetsPods(this.service());
    const wanted = new Map(this.members().filter(({ ready, gated, terminating }) => !terminating && (ready || (pods && gated)))
      .map((member) => [member.address, member]));
    for (const [address, member] of wanted) {
      const known = this.registrations.get(address) ?? { since: Date.now(), healthy: false, run: 0 };
      this.registrations.set(address, Object.assign(known, { member, leftAt: undefined }));
    }
    for (const [address, registration] of this.registrations) {
      registration.leftAt ??= wanted.has(address) ? undefined : Date.now();
      const deregistered = pods && Date.now() - (registration.leftAt ?? Infinity) >= this.delays.deregistrationMs;
      if (deregistered || (registration.leftAt !== undefined && !registration.healthy)) {
        this.registrations.delete(address);
      }
    }
  }

  private async check(registration: Registration): Promise<void> {
    const service = this.service();
    const { member, since, leftAt } = registration;
    if (targetsPods(service) && Date.now() - since < this.delays.registrationMs) {
      return;
    }
    // A check is always TCP, so a UDP port needs another.
    const port = Number(annotationOf(service, 'healthcheck-port') ?? Object.values(member.ports)[0]);
    const passed = targetsPods(service) ? await accepts(member.address, port) : leftAt === undefined;
    registration.run = passed === registration.healthy ? 0 : registration.run + 1;
    if (registration.run >= THRESHOLDS[passed ? 'healthy' : 'unhealthy']) {
      Object.assign(registration, { healthy: passed, run: 0 });
    }
    if (registration.healthy && member.gated) {
      member.passGate();
    }
  }
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = net.connect({ host, port, timeout: 10_000 });
    const end = (passed: boolean) => (): void => {
      socket.destroy();
      resolve(passed);
    };
    socket.on('connect', end(true)).on('error', end(false)).on('timeout', end(false));
  });
}
