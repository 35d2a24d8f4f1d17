import { type CaState, phaseOf } from './ca-state';
import { fingerprint } from './credential';
import type { AdmittedStream } from '../auth/gate';

/** Envoy fills this header from the volume that holds its CA bundle, with the fingerprints of the roots in it. */
export const ROOTS_HEADER = 'x-eks-access-roots';

const MIN_PAUSE_MS = 2_000;
const MAX_PAUSE_MS = 60_000;
/** Spreads the reconnections of a large fleet. */
const MAX_RECYCLED_AT_ONCE = 50;

/** What one replica tells the leader. Replicas of two releases read it during an upgrade: add, never change. */
export interface TrustReport {
  /** Where the replica listens. The report of a process that crashed lingers, but one that started there later voids it. */
  readonly place: string;
  readonly startedAtMs: number;
  /** The root of the certificate that the replica serves. */
  readonly serving: string;
  /** The phase and the root that `shown` is about. */
  readonly step?: string;
  /** The pods that have shown what the step asks, by `podKey`. */
  readonly shown?: string[];
}

export interface Fleet {
  /** The proxies that have been given to a node. The others will mount the ConfigMap as it is by then. */
  readonly pods: readonly { readonly name: string; readonly uid: string }[];
  readonly configMaps: readonly { readonly name: string; readonly roots: string }[];
}

interface Step {
  readonly id: string;
  readonly root: string;
  readonly publishing: boolean;
}

function stepOf(state: CaState): Step | undefined {
  const phase = phaseOf(state);
  if (phase === 'Stable') {
    return undefined;
  }
  const root = fingerprint((state.next ?? state.current).root);
  return { id: `${phase}/${root}`, root, publishing: phase === 'Publishing' };
}

/** Short, since a report lists every pod in one annotation. */
function podKey(uid: string): string {
  return uid.slice(-12);
}

/** Names whatever keeps a rotation in its present phase. */
export function awaited(state: CaState, reports: readonly TrustReport[], fleet: Fleet): string[] {
  const step = stepOf(state);
  if (!step) {
    return [];
  }
  const shown = new Set(reports.flatMap((report) => report.step === step.id ? report.shown ?? [] : []));
  const live = reports.filter((report) => !reports.some(({ place, startedAtMs }) => place === report.place && startedAtMs > report.startedAtMs));
  return [
    ...fleet.configMaps.filter(({ roots }) => !roots.split(',').includes(step.root)).map(({ name }) => `ConfigMap ${name}`),
    ...fleet.pods.filter(({ uid }) => !shown.has(podKey(uid))).map(({ name }) => `Pod ${name}`),
    ...live.filter(({ serving }) => !step.publishing && serving !== step.root).map(({ place }) => `Replica ${place}`),
  ];
}

/**
 * Gathers one replica's evidence during a rotation.
 *
 * While publishing, a proxy must say that it has the new root. While switching, it must prove so with a handshake.
 * It can do either only on a new connection, so those that have not are made to reconnect, ever less often.
 */
export class TrustObserver {
  private step?: Step & { readonly sinceMs: number };
  private shown = new Set<string>();
  private readonly openedAtMs = new WeakMap<AdmittedStream, number>();
  private readonly replica: Pick<TrustReport, 'place' | 'startedAtMs'>;

  public constructor(place: string, private readonly now: () => number = Date.now) {
    this.replica = { place, startedAtMs: now() };
  }

  public admitted(stream: AdmittedStream): void {
    this.openedAtMs.set(stream, this.now());
  }

  /** Call this each second. */
  public observe(state: CaState, serving: string, streams: readonly AdmittedStream[]): TrustReport {
    const next = stepOf(state);
    if (next?.id !== this.step?.id) {
      this.step = next && { ...next, sinceMs: this.now() };
      this.shown = new Set();
    }
    const step = this.step;
    if (!step) {
      return { ...this.replica, serving };
    }
    for (const stream of streams.filter((each) => shows(each, step))) {
      this.shown.add(podKey(stream.identity.podUid));
    }
    const pauseMs = Math.min(MAX_PAUSE_MS, Math.max(MIN_PAUSE_MS, (this.now() - step.sinceMs) / 2));
    streams
      .filter((stream) => !shows(stream, step) && this.now() - (this.openedAtMs.get(stream) ?? 0) >= pauseMs)
      .slice(0, MAX_RECYCLED_AT_ONCE)
      .forEach((stream) => stream.connection.close());
    return { ...this.replica, serving, step: step.id, shown: [...this.shown].sort() };
  }
}

function shows({ connection, metadata }: AdmittedStream, step: Step): boolean {
  return connection.root === step.root || (step.publishing && String(metadata.get(ROOTS_HEADER)[0] ?? '').split(',').includes(step.root));
}
