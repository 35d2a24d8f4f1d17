import { Component, ComponentStatus, intervalsOf } from './component';
import { Events } from './events';
import { Metrics } from './metrics';
import { Pacing } from './pacing';
import { Ending, Pass } from './pass';
import { Rollout, hasTimedOut, timeLeft } from './rollout';
import { readyCondition, withVerdict } from './status';
import { ComponentStore, Outdated } from './store';
import { Teardown } from './teardown';
import { Watches } from './watches';
import { ApplyError } from '../../apply';
import { Outcome, isForbidden, isTransient } from '../../kube';
import { Logger } from '../../program';
import { RenderError } from '../generate';
import { Connections } from '../identity/connections';
import { Refusal, Waiting } from '../setback';

export interface ReconcilerParts {
  readonly store: ComponentStore;
  readonly rollout: Rollout;
  readonly teardown: Teardown;
  readonly watches: Watches;
  readonly connections: Connections;
  readonly events: Events;
  readonly metrics: Metrics;
  readonly log: Logger;
  /** For Components that set no reapplyInterval. */
  readonly reapplyMs: number;
}

interface Memory {
  readonly uid: string;
  readonly pacing: Pacing;
  generation: number;
  /** A status that could not be written. It may be the only record that a Job has run. */
  unsaved?: { readonly component: Component; readonly status: ComponentStatus };
}

/** Runs one pass for a Component, reports how it ended, and says when to look again. */
export class Reconciler {
  private readonly memories = new Map<string, Memory>();

  public constructor(private readonly parts: ReconcilerParts) {}

  /** How long a watch's notice should wait. */
  public wakeDelay(key: string): number {
    return this.memories.get(key)?.pacing.afterWake() ?? 0;
  }

  /** Throws only when the Component's own status cannot be written. */
  public async reconcile(key: string, signal: AbortSignal): Promise<Outcome | undefined> {
    try {
      await this.saveLate(key, signal);
      const component = this.parts.store.get(key);
      if (component?.metadata.uid !== this.memories.get(key)?.uid) {
        this.forget(key);
      }
      return component && await this.run(key, component, signal);
    } catch (error) {
      if (error instanceof Outdated) {
        return { requeueAfterMs: 100 };
      }
      throw error;
    }
  }

  private async run(key: string, component: Component, signal: AbortSignal): Promise<Outcome | undefined> {
    const { rollout, teardown, watches, metrics, log } = this.parts;
    const { uid, generation, deletionTimestamp } = component.metadata;
    const memory = this.memories.get(key) ?? { uid, generation, pacing: new Pacing() };
    this.memories.set(key, memory);
    if (memory.generation !== generation) {
      memory.generation = generation;
      memory.pacing.reset();
    }
    const intervals = intervalsOf(component.spec, this.parts.reapplyMs);
    const pass: Pass = {
      key,
      component,
      status: component.status ?? {},
      intervals,
      signal,
      log: log.child({ component: key }),
      thorough: memory.pacing.begin(intervals),
      lastSightings: watches.mute(key),
      sightings: [],
      changedObjects: false,
    };
    const stopClock = metrics.duration.startTimer();
    let failure: Error | undefined;
    let recorded = false;
    try {
      const ending = await (deletionTimestamp ? teardown : rollout).advance(pass).catch((error: Error) => {
        if (signal.aborted || error instanceof Outdated || error.cause instanceof Outdated) {
          throw error.cause instanceof Outdated ? error.cause : error;
        }
        failure = error;
        return endingOf(error, pass);
      });
      memory.pacing.end(pass.status.processingDigest, pass.changedObjects);
      metrics.reconciles.inc({ state: ending?.state ?? 'Deleted' });
      if (!ending) {
        return undefined;
      }
      await this.report(pass, memory, ending);
      recorded = true;
      return { requeueAfterMs: this.delay(pass, memory.pacing, ending, failure) };
    } finally {
      // A watch must not vouch for what the saved inventory knows nothing of.
      watches.follow(key, recorded ? pass.sightings : []);
      stopClock();
    }
  }

  private async report(pass: Pass, memory: Memory, ending: Ending): Promise<void> {
    const before = pass.component.status;
    const status = withVerdict(pass.component, pass.status, ending);
    try {
      await this.parts.store.saveStatus(pass, status);
    } catch (error) {
      memory.unsaved = isTransient(error) ? { component: pass.component, status } : undefined;
      throw error;
    }
    const { state, reason, message } = ending;
    const last = readyCondition(before);
    if (state !== before?.state || reason !== last?.reason || status.revision !== before.revision
      || (state === 'Error' && status.observedGeneration !== before.observedGeneration)) {
      const warning = state === 'Error' || reason === 'DeletionRetrying';
      pass.log[warning ? 'warn' : 'info']({ state, reason, detail: message }, 'The state changed');
      this.parts.events.record(pass.component, warning ? 'Warning' : 'Normal', reason, message);
    }
  }

  private delay(pass: Pass, pacing: Pacing, ending: Ending, failure: Error | undefined): number | undefined {
    const { intervals } = pass;
    if (failure instanceof RenderError && failure.reason === 'LimitExceeded') {
      // It has just used all that a render may use, and would again.
      return intervals.retryMs;
    }
    if (failure) {
      return failure instanceof Waiting ? pacing.whileWaiting(intervals) : pacing.afterFailure(intervals);
    }
    if (ending.progressing) {
      const watched = ending.state !== 'Deleting' && pass.sightings.every((sighting) => this.parts.watches.covers(sighting));
      const left = timeLeft(pass) ?? 0;
      return Math.min(pacing.whileProgressing(intervals, watched), left > 0 ? left + 10 : Infinity);
    }
    return ending.state === 'Ready' ? pacing.afterSuccess(intervals) : ending.reason === 'Suspended' ? undefined : pacing.whileWaiting(intervals);
  }

  private async saveLate(key: string, signal: AbortSignal): Promise<void> {
    const memory = this.memories.get(key);
    const unsaved = memory?.unsaved;
    if (unsaved) {
      memory.unsaved = undefined;
      await this.parts.store.saveStatus({ component: unsaved.component, signal }, unsaved.status).catch((error: unknown) => {
        memory.unsaved = isTransient(error) ? unsaved : undefined;
        throw error;
      });
    }
  }

  private forget(key: string): void {
    this.memories.delete(key);
    this.parts.watches.follow(key, []);
    this.parts.rollout.forget(key);
    this.parts.connections.release(key);
  }
}

function endingOf(error: Error, pass: Pass): Ending {
  const { message } = error;
  if (pass.component.metadata.deletionTimestamp) {
    return { state: 'DeletionPending', reason: 'DeletionRetrying', message };
  }
  if (error instanceof Waiting) {
    return { state: 'Pending', reason: error.reason, message };
  }
  if (error instanceof Refusal || error.cause instanceof Refusal) {
    return { state: 'Error', reason: (error instanceof Refusal ? error : error.cause as Refusal).reason, message };
  }
  if (isTransient(error) || isTransient(error.cause) || (error instanceof ApplyError && error.reason === 'Unavailable')) {
    return hasTimedOut(pass) ? { state: 'Error', reason: 'Timeout', message } : { state: 'Pending', reason: 'Retrying', message };
  }
  if (error instanceof RenderError) {
    return { state: 'Error', reason: error.reason === 'LookupFailed' ? error.reason : 'RenderFailed', message };
  }
  return { state: 'Error', reason: error instanceof ApplyError ? error.reason : isForbidden(error) ? 'Forbidden' : 'Error', message };
}
