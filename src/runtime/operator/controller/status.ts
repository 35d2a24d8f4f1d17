import { Component } from './component';
import { INVENTORY_VERSION, InventoryItem } from '../../../contract/apply';
import { ComponentState, ComponentStatus, Condition } from '../../../contract/component';
import { Result, failed } from '../result';

const MAX_MESSAGE_LENGTH = 4000;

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

const READY_STATUS: Record<string, Condition['status'] | undefined> = { Ready: 'True', Error: 'False' };

/** Puts a result into a status. The same result gives an equal status, so that nothing is written while nothing happens. */
export function withResult(component: Component, status: ComponentStatus, { state, reason, message }: Result): ComponentStatus {
  const before = readyCondition(component.status);
  const holds = READY_STATUS[state] ?? 'Unknown';
  const observedGeneration = component.metadata.generation;
  return {
    ...status,
    observedGeneration,
    state: state as ComponentState,
    conditions: [{
      type: 'Ready',
      status: holds,
      reason,
      message: message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH).replace(/[\ud800-\udbff]$/, '')}...` : message,
      observedGeneration,
      lastTransitionTime: before?.status === holds ? before.lastTransitionTime : timestamp(),
    }],
  };
}

export function inventoryOf(status: ComponentStatus): InventoryItem[] {
  if ((status.inventoryVersion ?? INVENTORY_VERSION) !== INVENTORY_VERSION) {
    throw failed('UnknownFormat',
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
