import { applyInput, passInput } from './engine-input';
import { Events } from './events';
import { Metrics } from './metrics';
import { Pass } from './pass';
import { inventoryOf, someOf, withInventory } from './status';
import { ObservedVersion, Watches } from './watches';
import { InventoryItem } from '../../../contract/apply';
import { ApplyEngine, OWNER_LABEL, PassResult, identityOf } from '../../apply';
import { ObjectRef, describeRef } from '../../kube';
import { mask, maskedError } from '../generate/mask';
import { Connection } from '../identity/connections';
import { KeptRender } from '../release/kept-render';

const MAX_NAMED = 5;

export interface ApplierParts {
  readonly engine: ApplyEngine;
  readonly watches: Watches;
  readonly events: Events;
  readonly metrics: Metrics;
}

/** Runs the apply engine for a Component, and turns what it did into inventory, watches, events and metrics. */
export class Applier {
  public constructor(private readonly parts: ApplierParts) {}

  public async apply(pass: Pass, target: Connection, render: KeptRender, saveInventory: (items: InventoryItem[]) => Promise<void>):
  Promise<PassResult> {
    this.noteTarget(pass, target);
    const skipped = new Map<string, ObservedVersion>();
    const last = new Map(pass.lastObserved
      .filter(({ connection, labelSelector, name }) => connection.id === target.id && labelSelector === OWNER_LABEL && name !== undefined)
      .map((version) => [identityOf(version as ObjectRef), version]));
    const result = await this.parts.engine.apply({
      ...applyInput(pass, target, render),
      saveInventory,
      unchanged: (ref) => {
        const version = last.get(identityOf(ref));
        const unchanged = !pass.resync && version !== undefined && this.parts.watches.showsUnchanged(version);
        if (unchanged) {
          skipped.set(identityOf(ref), version);
        }
        return unchanged;
      },
    });
    return this.note(pass, target, masked(result, render.secrets), skipped);
  }

  public async delete(pass: Pass, target: Connection, isChart: boolean): Promise<PassResult> {
    this.noteTarget(pass, target);
    return this.note(pass, target, await this.parts.engine.delete(passInput(pass, target, isChart)), new Map());
  }

  private noteTarget(pass: Pass, { server }: Connection): void {
    const inventory = inventoryOf(pass.status);
    if (server !== pass.status.target && inventory.length > 0) {
      const message = `The target changed from ${pass.status.target ?? 'this cluster'} to ${server ?? 'this cluster'}. `
        + `If that is another cluster, these stay in the old one: ${someOf(inventory.map(describeRef), 20)}.`;
      pass.log.warn({ from: pass.status.target, to: server, objects: inventory.map(describeRef) }, 'The target changed');
      this.parts.events.record(pass.component, 'Warning', 'TargetChanged', message);
    }
    pass.status = { ...pass.status, target: server };
  }

  private note(pass: Pass, connection: Connection, result: PassResult, observed: Map<string, ObservedVersion>): PassResult {
    pass.status = withInventory(pass.status, result.inventory);
    const listed = new Set(result.inventory.map(identityOf));
    for (const { ref, resourceVersion } of result.observed) {
      const { apiVersion, kind, namespace, name } = ref;
      observed.set(identityOf(ref), { connection, apiVersion, kind, namespace, name, labelSelector: OWNER_LABEL, resourceVersion });
    }
    observed.forEach((version, key) => listed.has(key) && pass.observed.push(version));

    const changes = result.changes.map(({ ref, action }) => `${action} ${describeRef(ref)}`);
    if (changes.length > 0) {
      result.changes.forEach(({ ref }) => pass.changed.push(ref));
      pass.log.info({ changes }, 'Changed objects');
    }
    result.changes.forEach(({ action }) => this.parts.metrics.operations.inc({ action }));
    const repaired = result.changes.filter(({ action }) => action === 'Repaired').map(({ ref }) => describeRef(ref));
    if (repaired.length > 0) {
      this.parts.events.record(pass.component, 'Warning', 'DriftRepaired', `Undid changes to ${someOf(repaired)}.`);
    }
    return result;
  }
}

/** The API server quotes the values that it refuses, and controllers those that they cannot use. */
function masked(result: PassResult, secrets: readonly unknown[]): PassResult {
  const { error, waiting } = result;
  // Masking is slow, and no message names more than these.
  const named = new Set([...waiting.slice(0, MAX_NAMED), ...waiting.filter(({ failed }) => failed).slice(0, MAX_NAMED)]);
  return {
    ...result,
    error: maskedError(error, secrets),
    waiting: waiting.map((each) => ({ ...each, message: named.has(each) ? mask(each.message, secrets) : '' })),
  };
}

/** What a pass still waits for. */
export function waitingMessage(waiting: PassResult['waiting']): string {
  return `Waiting for ${someOf(waiting.map(({ ref, message }) => `${describeRef(ref)}: ${message}`), MAX_NAMED)}`;
}
