import { Component, Intervals } from './component';
import { Turn } from './turn';
import { ObservedVersion } from './watches';
import { ComponentStatus } from '../../../contract/component';
import { KubeObject, ObjectRef } from '../../kube';
import { Logger } from '../../program';
import { Connection } from '../identity/connections';

/** One look at one Component. */
export interface Pass {
  readonly key: string;
  /** What its objects name as their owner. It holds the uid of kube-system, which keeps apart the operators that share a target. */
  readonly owner: string;
  readonly turn: Turn;
  readonly intervals: Intervals;
  /** When it began to wait for a worker, by `performance.now()`. Whatever was read since then is new enough for it. */
  readonly queuedAt: number;
  readonly signal: AbortSignal;
  readonly log: Logger;
  /** Set when the interval has passed: everything is read again, whatever the watches say. */
  readonly resync: boolean;
  /** What the last pass saw. */
  readonly lastObserved: readonly ObservedVersion[];
  /** What this pass has seen so far. It is watched until the next one. */
  readonly observed: ObservedVersion[];
  /** As last read or written. */
  component: Component;
  /** The status so far. It is saved however the pass ends. */
  status: ComponentStatus;
  /** The objects that the pass has written or deleted. */
  readonly changed: ObjectRef[];
}

export function observedVersion(connection: Connection, ref: ObjectRef, object: KubeObject | undefined): ObservedVersion {
  const { apiVersion, kind, namespace, name } = ref;
  return { connection, apiVersion, kind, namespace, name, resourceVersion: object?.metadata.resourceVersion };
}

/** How long until the timeout, if its clock runs. */
export function timeLeft({ status: { processingSince }, intervals }: Pass): number | undefined {
  return processingSince ? Date.parse(processingSince) + intervals.timeoutMs - Date.now() : undefined;
}

export function hasTimedOut(pass: Pass): boolean {
  return (timeLeft(pass) ?? Infinity) <= 0;
}
