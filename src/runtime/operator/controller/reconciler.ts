import { Component, intervalsOf } from './component';
import { Events } from './events';
import { resultOf } from './failure';
import { Metrics } from './metrics';
import { Pacing } from './pacing';
import { Pass, timeLeft } from './pass';
import { Rollout } from './rollout';
import { readyCondition, someOf, withResult } from './status';
import { ComponentStore } from './store';
import { Teardown } from './teardown';
import { Turn } from './turn';
import { Watches } from './watches';
import { ComponentStatus } from '../../../contract/component';
import { NextRun, describeRef, isTransient } from '../../kube';
import { Logger } from '../../program';
import { Connections } from '../identity/connections';
import { Result, isStale } from '../result';
import { Shares } from '../shares';

export interface ReconcilerParts {
  readonly store: ComponentStore;
  readonly rollout: Rollout;
  readonly teardown: Teardown;
  readonly watches: Watches;
  readonly connections: Connections;
  readonly events: Events;
  readonly metrics: Metrics;
  readonly log: Logger;
  readonly clusterId: string;
  /** For Components that set no reapplyInterval. */
  readonly reapplyMs: number;
}

const RESTART_MS = 100;

/** What is remembered of a Component between passes. */
interface ComponentCache {
  readonly uid: string;
  readonly pacing: Pacing;
  generation: number;
  /** A status that could not be written. It may be the only record that a Job has run. */
  unsaved?: { readonly component: Component; readonly status: ComponentStatus };
}

/** Runs one pass for a Component, reports how it ended, and says when to look again. */
export class Reconciler {
  private readonly caches = new Map<string, ComponentCache>();
  private readonly turns = new Shares(1);

  public constructor(private readonly parts: ReconcilerParts) {}

  /** How long a watch's notice should wait. */
  public wakeDelay(key: string): number {
    return this.caches.get(key)?.pacing.afterWake() ?? 0;
  }

  /** Throws only when the Component's own status cannot be written. */
  public async reconcile(key: string, queuedAt: number, signal: AbortSignal): Promise<NextRun | undefined> {
    try {
      await this.saveLate(key, signal);
      const component = this.parts.store.get(key);
      if (component?.metadata.uid !== this.caches.get(key)?.uid) {
        this.forget(key);
      }
      return component && await this.run(key, component, queuedAt, signal);
    } catch (error) {
      if (isStale(error)) {
        return { requeueAfterMs: RESTART_MS };
      }
      throw error;
    }
  }

  private async run(key: string, component: Component, queuedAt: number, signal: AbortSignal): Promise<NextRun | undefined> {
    const { rollout, teardown, watches, metrics, log } = this.parts;
    const { uid, generation, deletionTimestamp } = component.metadata;
    const cache = this.caches.get(key) ?? { uid, generation, pacing: new Pacing() };
    this.caches.set(key, cache);
    if (cache.generation !== generation) {
      cache.generation = generation;
      cache.pacing.reset();
    }
    const intervals = intervalsOf(component.spec, this.parts.reapplyMs);
    const pass: Pass = {
      key,
      owner: `${this.parts.clusterId}/${key}`,
      turn: new Turn(this.turns, component.metadata.namespace),
      component,
      status: component.status ?? {},
      intervals,
      queuedAt,
      signal,
      log: log.child({ component: key }),
      resync: cache.pacing.begin(intervals),
      lastObserved: watches.mute(key),
      observed: [],
      changed: [],
    };
    const stopClock = metrics.duration.startTimer();
    let recorded = false;
    try {
      const outcome = await (deletionTimestamp ? teardown : rollout).advance(pass).catch((error: Error) => resultOf(error, pass));
      cache.pacing.end(pass.status.processingDigest, pass.changed.map(describeRef));
      const result = unlessUnsettled(outcome, cache.pacing.unsettled());
      metrics.reconciles.inc({ state: result.state });
      if (result.state === 'Deleted') {
        return undefined;
      }
      await this.report(pass, cache, result);
      recorded = true;
      return { requeueAfterMs: this.delay(pass, cache.pacing, result) };
    } finally {
      // A watch must not vouch for what the saved inventory knows nothing of.
      watches.follow(key, recorded ? pass.observed : []);
      pass.turn.end();
      stopClock();
    }
  }

  private async report(pass: Pass, cache: ComponentCache, result: Result): Promise<void> {
    const before = pass.component.status;
    const status = withResult(pass.component, pass.status, result);
    try {
      await this.parts.store.saveStatus(pass, status);
    } catch (error) {
      cache.unsaved = isTransient(error) ? { component: pass.component, status } : undefined;
      throw error;
    }
    const { state, reason, message } = result;
    const last = readyCondition(before);
    if (state !== before?.state || reason !== last?.reason || status.revision !== before.revision
      || (state === 'Error' && status.observedGeneration !== before.observedGeneration)) {
      const warning = state === 'Error' || reason === 'DeletionRetrying';
      pass.log[warning ? 'warn' : 'info']({ state, reason, detail: message }, 'The state changed');
      this.parts.events.record(pass.component, warning ? 'Warning' : 'Normal', reason, message);
    }
  }

  private delay(pass: Pass, pacing: Pacing, { state, requeue }: Result): number | undefined {
    const { intervals } = pass;
    switch (requeue) {
      case 'interval':
        return pacing.afterSuccess(intervals);
      case 'progress': {
        const watched = state !== 'Deleting' && pass.observed.every((version) => this.parts.watches.covers(version));
        const left = timeLeft(pass) ?? 0;
        return Math.min(pacing.whileProgressing(intervals, watched), left > 0 ? left + 10 : Infinity);
      }
      case 'poll':
        return pacing.whileWaiting(intervals);
      case 'backoff':
        return pacing.afterFailure(intervals);
      case 'retryInterval':
        return intervals.retryMs;
      case 'restart':
        return RESTART_MS;
      case 'never':
        return undefined;
    }
  }

  private async saveLate(key: string, signal: AbortSignal): Promise<void> {
    const cache = this.caches.get(key);
    const unsaved = cache?.unsaved;
    if (unsaved) {
      cache.unsaved = undefined;
      await this.parts.store.saveStatus({ component: unsaved.component, signal }, unsaved.status).catch((error: unknown) => {
        cache.unsaved = isTransient(error) ? unsaved : undefined;
        throw error;
      });
    }
  }

  private forget(key: string): void {
    this.caches.delete(key);
    this.parts.watches.follow(key, []);
    this.parts.rollout.forget(key);
    this.parts.connections.release(key);
  }
}

function unlessUnsettled(result: Result, objects: string[]): Result {
  if (objects.length === 0 || (result.state !== 'Ready' && result.state !== 'Processing')) {
    return result;
  }
  const message = `These have to be written again and again: ${someOf(objects)}. If another controller sets a field of theirs, name it in `
    + 'spec.ignore. Otherwise look for a lookup of something that keeps changing.';
  return { state: 'Error', reason: 'NotSettling', message, requeue: 'poll' };
}
