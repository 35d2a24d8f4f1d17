import { Component, Intervals } from './component';
import { ObservedVersion } from './watches';
import { KubeObject, ObjectRef } from '../../kube';
import { Logger } from '../../program';
import { Connection } from '../identity/connections';
import { ComponentStatus } from '../../../contract/component';

/** One look at one Component. */
export interface Pass {
  readonly key: string;
  readonly intervals: Intervals;
  readonly signal: AbortSignal;
  readonly log: Logger;
  /** Set when the interval has passed: everything is read and rendered again, whatever the watches say. */
  readonly resync: boolean;
  /** What the last pass saw. */
  readonly lastObserved: readonly ObservedVersion[];
  /** What this pass has seen so far. It is watched until the next one. */
  readonly observed: ObservedVersion[];
  /** As last read or written. */
  component: Component;
  /** The status so far. It is saved however the pass ends. */
  status: ComponentStatus;
  /** Whether the pass has written or deleted an object. */
  changedObjects: boolean;
}

export function observedVersion(connection: Connection, ref: ObjectRef, object: KubeObject | undefined): ObservedVersion {
  const { apiVersion, kind, namespace, name } = ref;
  return { connection, apiVersion, kind, namespace, name, resourceVersion: object?.metadata.resourceVersion };
}
