import { Component, ComponentStatus, Condition } from './component';
import { INVENTORY_VERSION, InventoryItem } from '../../../contract/apply';
import { ComponentState } from '../../../contract/component';
import { Refusal } from '../setback';

const LONGEST_MESSAGE = 4000;

/** What a pass has to say. */
export interface Verdict {
  readonly state: ComponentState;
  readonly reason: string;
  readonly message: string;
}

/** A time as the API server stores it. */
export function timestamp(millis: number = Date.now()): string {
  return new Date(millis).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function readyCondition(status: ComponentStatus | undefined): Condition | undefined {
  return status?.conditions?.find(({ type }) => type === 'Ready');
}

export function isReady({ metadata, status }: Component): boolean {
  return status?.state === 'Ready' && status.observedGeneration === metadata.generation && !metadata.deletionTimestamp;
}

/** Puts a verdict into a status. The same verdict gives an equal status, so that nothing is written while nothing happens. */
export function withVerdict(component: Component, status: ComponentStatus, { state, reason, message }: Verdict): ComponentStatus {
  const before = readyCondition(component.status);
  const holds = state === 'Ready' ? 'True' : state === 'Error' ? 'False' : 'Unknown';
  const observedGeneration = component.metadata.generation;
  return {
    ...status,
    observedGeneration,
    state,
    conditions: [{
      type: 'Ready',
      status: holds,
      reason,
      message: message.length > LONGEST_MESSAGE ? `${message.slice(0, LONGEST_MESSAGE).replace(/[\ud800-\udbff]$/, '')}...` : message,
      observedGeneration,
      lastTransitionTime: before?.status === holds ? before.lastTransitionTime : timestamp(),
    }],
  };
}

export function inventoryOf(status: ComponentStatus): InventoryItem[] {
  if ((status.inventoryVersion ?? INVENTORY_VERSION) !== INVENTORY_VERSION) {
    throw new Refusal('UnknownFormat',
      `The inventory has format ${status.inventoryVersion}, and this operator knows ${INVENTORY_VERSION}. Upgrade it.`);
  }
  return status.inventory ?? [];
}

export function withInventory(status: ComponentStatus, inventory: InventoryItem[]): ComponentStatus {
  return { ...status, inventoryVersion: INVENTORY_VERSION, inventory };
}

/** Joins the first few, for a message. */
export function someOf(texts: readonly string[], most: number = 5): string {
  return texts.slice(0, most).join('; ') + (texts.length > most ? `; and ${texts.length - most} more` : '');
}
