import { createHash } from 'node:crypto';
import { Informer, KubeClient, KubeObject, ObjectRef, WorkQueue, sleep } from '../kube';
import type { Logger } from '../program';

export interface ReplicaReportsOptions {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly replicaId: string;
  readonly log: Logger;
  /** How often a report is renewed. Default: 30 s. */
  readonly renewMs?: number;
}

const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
const LABEL = 'eks-access.dev/xds-report';
const ANNOTATION = 'eks-access.dev/report';
const FORMAT_VERSION = 1;
/** A report expires when it has missed this many renewals. */
const LIFETIME_RENEWALS = 4;
const FAREWELL_TIMEOUT_MS = 2000;

interface Peer {
  readonly text?: string;
  readonly sections: Readonly<Record<string, unknown>>;
  readonly resourceVersion?: string;
  /** By our own clock, so that skew between nodes does not matter. */
  readonly seen: number;
}

/** How replicas tell each other what their own proxies have said. Each writes one Lease, and watches the others'. */
export class ReplicaReports {
  private readonly own = new Map<string, unknown>();
  private readonly renewMs: number;
  private readonly ownName: string;
  private readonly peers = new Map<string, Peer>();
  /** Leases that have stopped being renewed, with the version that was last seen. */
  private readonly expired = new Map<string, string | undefined>();
  private readonly listeners: (() => void)[] = [];
  private readonly informer: Informer;
  private readonly writes: WorkQueue;

  constructor(private readonly options: ReplicaReportsOptions) {
    const { client, namespace, replicaId, log } = options;
    this.renewMs = options.renewMs ?? 30_000;
    this.ownName = `xds-report-${createHash('sha256').update(replicaId).digest('hex').slice(0, 16)}`;
    this.informer = new Informer(client, {
      ...LEASE,
      namespace,
      labelSelector: LABEL,
      onChange: ({ type, object }) => this.observe(object, type === 'deleted'),
      onError: (error) => log.warn({ reason: error.message }, 'Could not watch the replicas\' reports'),
    });
    this.writes = new WorkQueue({
      concurrency: 1,
      maxDelayMs: 5000,
      reconcile: async (_key, signal) => {
        await this.write(signal);
        return { requeueAfterMs: this.renewMs };
      },
      onError: (_key, error) => log.warn({ reason: error.message }, 'Could not write this replica\'s report'),
    });
  }

  public get synced(): Promise<void> {
    return this.informer.synced;
  }

  /** Replaces one section of this replica's report. */
  public publish(section: string, value: unknown): void {
    const text = JSON.stringify(value);
    if (text !== JSON.stringify(this.own.get(section))) {
      this.own.set(section, text && JSON.parse(text));
      this.writes.addAfter(this.ownName, 20);
      this.announce();
    }
  }

  /** That section from every live replica that has one, this replica included. */
  public read<T>(section: string): T[] {
    const values = [this.own.get(section), ...Array.from(this.peers.values(), (peer) => peer.sections[section])];
    return values.filter((value) => value !== undefined) as T[];
  }

  public onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Runs until the signal aborts, and then withdraws the report. */
  public async run(signal: AbortSignal): Promise<void> {
    this.writes.add(this.ownName);
    await Promise.all([this.informer.run(signal), this.writes.run(signal), this.every(signal, async () => this.expire())]);
    // If this fails, the report expires.
    await this.options.client.delete(this.ref(this.ownName), { timeoutMs: FAREWELL_TIMEOUT_MS }).catch(() => undefined);
  }

  /** For the leader: deletes the reports of replicas that died, until the signal aborts. */
  public async sweep(signal: AbortSignal): Promise<void> {
    await this.every(signal, async () => {
      for (const [name, resourceVersion] of this.expired) {
        await this.options.client.delete(this.ref(name), { resourceVersion, signal })
          .catch((error: Error) => this.options.log.debug({ lease: name, reason: error.message }, 'Could not delete an expired report'));
      }
    });
  }

  private async every(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    for (await sleep(this.renewMs, signal); !signal.aborted; await sleep(this.renewMs, signal)) {
      await work();
    }
  }

  private async write(signal: AbortSignal): Promise<void> {
    const { client, namespace, replicaId } = this.options;
    const report = JSON.stringify({ version: FORMAT_VERSION, sections: Object.fromEntries(this.own) });
    await client.apply({
      ...LEASE,
      metadata: { namespace, name: this.ownName, labels: { [LABEL]: 'true' }, annotations: { [ANNOTATION]: report } },
      spec: {
        holderIdentity: replicaId,
        leaseDurationSeconds: Math.ceil(LIFETIME_RENEWALS * this.renewMs / 1000),
        renewTime: new Date().toISOString().replace('Z', '000Z'),
      },
    }, { fieldManager: 'eks-access-xds', signal });
  }

  private observe({ metadata: { name, annotations, resourceVersion } }: KubeObject, deleted: boolean): void {
    if (name === this.ownName) {
      if (deleted) {
        this.writes.add(name);
      }
      return;
    }
    const before = this.peers.get(name)?.text;
    const text = deleted ? undefined : annotations?.[ANNOTATION];
    this.expired.delete(name);
    deleted ? this.peers.delete(name) : this.peers.set(name, { text, sections: sectionsOf(text), resourceVersion, seen: performance.now() });
    if (text !== before) {
      this.announce();
    }
  }

  private expire(): void {
    for (const [name, { seen, resourceVersion }] of this.peers) {
      if (performance.now() - seen > LIFETIME_RENEWALS * this.renewMs) {
        this.peers.delete(name);
        this.expired.set(name, resourceVersion);
        this.announce();
      }
    }
  }

  private announce(): void {
    this.listeners.forEach((listener) => listener());
  }

  private ref(name: string): ObjectRef {
    return { ...LEASE, namespace: this.options.namespace, name };
  }
}

/** A report that is damaged, or in a later format, says nothing. */
function sectionsOf(text: string | undefined): Peer['sections'] {
  try {
    const report = JSON.parse(text ?? '');
    return report.version === FORMAT_VERSION ? { ...report.sections } : {};
  } catch {
    return {};
  }
}
