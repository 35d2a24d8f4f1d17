import { setMaxListeners } from 'node:events';
import type { V1LeaseSpec } from '@kubernetes/client-node';
import { KubeClient } from './client';
import { isConflict } from './errors';
import { ObjectHeader, Wire } from './objects';
import { sleep } from './timing';

/** The rest of the lease is for writes in flight to land before another process leads. */
const HELD_FRACTION = 2 / 3;

export interface LeaderOptions {
  readonly namespace: string;
  /** The name of the Lease. */
  readonly name: string;
  /** Unique to this process. */
  readonly identity: string;
  readonly signal: AbortSignal;
  /** How long others wait after the last renewal. The leader gives up after two thirds of it. Default: 15. */
  readonly leaseSeconds?: number;
  /** The pause between renewals, and between attempts to lead. Default: 2 s. */
  readonly retryMs?: number;
  readonly onError?: (error: Error) => void;
}

/** `assertLeading` reads the clock, so it throws even in a process that has just woken and whose timers have not yet fired. */
export type LeaderWork = (signal: AbortSignal, assertLeading: () => void) => Promise<void>;

export class LeadershipLostError extends Error {
  public override readonly name = 'LeadershipLostError';
}

/**
 * Waits for the lease, then runs `work` while renewing it.
 *
 * The signal that `work` gets aborts on shutdown and on loss of the lease; a loss then throws LeadershipLostError.
 * The lease is released only once `work` has returned, so two leaders never overlap.
 * It has a connection of its own, and so never waits behind the work's requests.
 */
export async function runAsLeader(client: KubeClient, options: LeaderOptions, work: LeaderWork): Promise<void> {
  const own = client.separate({ maxSockets: 2 });
  try {
    await lead(new Lease(own, options), options, work);
  } finally {
    own.close();
  }
}

async function lead(lease: Lease, options: LeaderOptions, work: LeaderWork): Promise<void> {
  const { signal, retryMs = 2000 } = options;
  let asked = performance.now();
  while (!signal.aborted && await lease.claim(signal) !== 'held') {
    await sleep(retryMs * (1 + Math.random() / 5), signal);
    asked = performance.now();
  }

  const lost = new AbortController();
  const finished = new AbortController();
  const term = AbortSignal.any([signal, lost.signal]);
  setMaxListeners(0, term);
  let loss: LeadershipLostError | undefined;
  const lose = (why: string): void => {
    loss ??= new LeadershipLostError(`Lost the lease ${options.namespace}/${options.name}: ${why}.`);
    lost.abort(loss);
    finished.abort();
  };
  let deadline = 0;
  const expire = (): void => lose('it could not be renewed in time');
  // Counted from when the renewal was sent, which is before anyone else can have seen it.
  const expireAfter = (sent: number): NodeJS.Timeout => {
    deadline = sent + lease.seconds * 1000 * HELD_FRACTION;
    return setTimeout(expire, deadline - performance.now());
  };
  const assertLeading = (): void => {
    if (performance.now() >= deadline) {
      expire();
    }
    lost.signal.throwIfAborted();
  };

  let expiry = expireAfter(asked);
  const renewals = (async (): Promise<void> => {
    for (await sleep(retryMs, finished.signal); !finished.signal.aborted; await sleep(retryMs, finished.signal)) {
      const sent = performance.now();
      const answer = await lease.claim(finished.signal);
      if (answer === 'held') {
        clearTimeout(expiry);
        expiry = expireAfter(sent);
      } else if (answer === 'taken') {
        lose('another process holds it');
      }
    }
  })();

  try {
    if (!signal.aborted) {
      await work(term, assertLeading);
    }
  } finally {
    finished.abort();
    await renewals;
    clearTimeout(expiry);
    if (!loss) {
      await lease.release();
    }
  }
  if (loss) {
    throw loss;
  }
}

type LeaseObject = ObjectHeader & { spec?: Wire<V1LeaseSpec> };

class Lease {
  public readonly seconds: number;

  private readonly type = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
  /** Expiry is judged by how long this process has seen no change, since the holder's clock may differ from ours. */
  private seen?: { readonly resourceVersion?: string; readonly since: number };

  constructor(private readonly client: KubeClient, private readonly options: LeaderOptions) {
    this.seconds = options.leaseSeconds ?? 15;
  }

  public async claim(signal: AbortSignal): Promise<'held' | 'taken' | 'unknown'> {
    const { namespace, name, identity } = this.options;
    const call = { signal, timeoutMs: this.seconds * 1000 / 3 };
    try {
      const live = await this.client.get<LeaseObject>({ ...this.type, namespace, name }, call);
      const holder = live?.spec?.holderIdentity;
      if (live && holder && holder !== identity && !this.hasExpired(live)) {
        return 'taken';
      }
      // The API wants six fractional digits.
      const now = new Date().toISOString().replace('Z', '000Z');
      const takeover = holder === identity ? {} : { acquireTime: now, leaseTransitions: live ? (live.spec?.leaseTransitions ?? 0) + 1 : 0 };
      const spec = { ...live?.spec, ...takeover, holderIdentity: identity, leaseDurationSeconds: this.seconds, renewTime: now };
      await (live ? this.client.replace({ ...live, spec }, call) : this.client.create({ ...this.type, metadata: { namespace, name }, spec }, call));
      return 'held';
    } catch (error) {
      if (!signal.aborted && !isConflict(error)) {
        this.options.onError?.(error as Error);
      }
      return 'unknown';
    }
  }

  public async release(): Promise<void> {
    const { namespace, name, identity } = this.options;
    const call = { timeoutMs: 2000 };
    try {
      const live = await this.client.get<LeaseObject>({ ...this.type, namespace, name }, call);
      if (live?.spec?.holderIdentity === identity) {
        await this.client.replace({ ...live, spec: { ...live.spec, holderIdentity: '' } }, call);
      }
    } catch (error) {
      this.options.onError?.(error as Error);
    }
  }

  private hasExpired(live: LeaseObject): boolean {
    const { resourceVersion } = live.metadata;
    if (!this.seen || this.seen.resourceVersion !== resourceVersion) {
      this.seen = { resourceVersion, since: performance.now() };
    }
    return performance.now() - this.seen.since > (live.spec?.leaseDurationSeconds ?? this.seconds) * 1000;
  }
}
