import { Component, ComponentStatus, Intervals } from './component';
import { Verdict } from './status';
import { Sighting } from './watches';
import { KubeObject, ObjectRef } from '../../kube';
import { Logger } from '../../program';
import { Connection } from '../identity/connections';

/** One look at one Component. */
export interface Pass {
  readonly key: string;
  readonly intervals: Intervals;
  readonly signal: AbortSignal;
  readonly log: Logger;
  /** Set when the interval has passed: everything is read and rendered again, whatever the watches say. */
  readonly thorough: boolean;
  /** What the last pass saw. */
  readonly lastSightings: readonly Sighting[];
  /** What this pass has seen so far. It is watched until the next one. */
  readonly sightings: Sighting[];
  /** As last read or written. */
  component: Component;
  /** The status so far. It is saved however the pass ends. */
  status: ComponentStatus;
  /** Whether the pass has written or deleted an object. */
  changedObjects: boolean;
}

export interface Ending extends Verdict {
  /** Whether objects are on their way, so that it is worth looking again soon. */
  readonly progressing?: boolean;
}

export function sightingOf(connection: Connection, ref: ObjectRef, object: KubeObject | undefined): Sighting {
  const { apiVersion, kind, namespace, name } = ref;
  return { connection, apiVersion, kind, namespace, name, resourceVersion: object?.metadata.resourceVersion };
}
