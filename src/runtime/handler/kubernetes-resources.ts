/**
 * Applies sets of manifests.
 *
 * The stack owns the objects, and each revision of each set only claims them. A change is a replacement, so nothing is pruned before
 * CloudFormation's clean-up, and an object goes only with its last claim. That makes renames, moves between sets and rollbacks safe.
 */
import { isDeepStrictEqual } from 'node:util';
import { createMissing, sweep, untilDone } from './manifest-passes';
import { SetRecord, SetRecords } from './manifest-records';
import { loadManifests } from './manifest-source';
import { OwnerChange, ownerChange } from './owner';
import { abandon, inOrder } from './request-log';
import { Context, ResourceContext, ResourceHandler, Superseded } from './resource';
import { ownerId } from '../../contract/aws-auth';
import { KubernetesResourcesProperties, SweepProperties } from '../../contract/kubernetes-resources';
import { ApplyEngine, InventoryItem, ObjectChange, PassResult, digestOf, identityOf, refOfItem } from '../apply';
import { KubeClient, describeRef } from '../kube';

const ENGINE = new ApplyEngine({ name: 'eks-access', updatePolicy: 'SsaMerge', keepAdopted: true });

export const kubernetesResources: ResourceHandler<KubernetesResourcesProperties> = async (request, context) => {
  const { properties } = request;
  const { ClusterName, Digest, Tokens, Downloads, Namespace, AdoptionPolicy, DeletePolicy, Mode, Sweeps } = properties;
  const change = ownerChange(request, digestOf({ ClusterName, Digest, Tokens, Downloads, Namespace, AdoptionPolicy, DeletePolicy, Mode, Sweeps }));
  const { physicalId } = change;
  const connect = async (): Promise<KubeClient> => context.connect(await context.cluster());
  try {
    if (Mode === 'IfMissing') {
      if (request.type !== 'Delete') {
        await createMissing(await connect(), context, await loadManifests(properties, context));
      }
      return { physicalId };
    }
    const client = await connect();
    const sets = new StackSets(client, context, change.owner.stack);
    await inOrder(client, context, request, change, (next) => (next.leaves ? sets.delete(next) : sets.deploy(next, properties, context)));
    return { physicalId, note: sets.note() };
  } catch (error) {
    if (!change.unchanged || error instanceof Superseded) {
      throw error;
    }
    return { physicalId, note: `The earlier manifests could not be restored in full: ${(error as Error).message}` };
  }
};
kubernetesResources.abandon = abandon;

/** The sets of one stack in one cluster. */
class StackSets {
  private readonly records: SetRecords;
  private readonly owner: string;
  private readonly changes: ObjectChange[] = [];

  constructor(private readonly client: KubeClient, private readonly context: Context, stack: string) {
    this.records = new SetRecords(client, context, stack);
    this.owner = `CloudFormation stack ${stack}`;
  }

  public async deploy(change: OwnerChange, properties: KubernetesResourcesProperties, context: ResourceContext): Promise<void> {
    const objects = await loadManifests(properties, context);
    const all = await this.records.list();
    const earlier = all.find(({ owner }) => ownerId(owner) === ownerId(change.owner));
    const record: SetRecord = {
      owner: change.owner,
      properties,
      requestedAt: Date.now(),
      sweepsSince: Math.min(Date.now(), ...all.filter((other) => properties.Sweeps?.some((each) => hasSweep(other, each)))
        .map(({ sweepsSince }) => sweepsSince)),
      succeeded: earlier?.succeeded ?? false,
      state: 'Live',
      inventory: earlier?.inventory ?? [],
    };
    const history = all.filter(isLive).sort((a, b) => a.requestedAt - b.requestedAt).flatMap(({ inventory }) => inventory);
    context.willWrite(change.physicalId);
    try {
      await this.apply(record, objects, history, properties.Mode === 'Ready' && !change.unchanged);
      record.succeeded = true;
    } finally {
      // Past the deadline this cannot be saved, and need not be: every object was listed before it was written.
      if (!context.signal.aborted && (record.succeeded || record.inventory.length > 0)) {
        await this.records.save(record);
      }
    }
    for (const abandoned of all.filter(({ owner, state }) => change.releases(owner) && state !== 'Spared')) {
      await this.retire(abandoned);
    }
  }

  public async delete(change: OwnerChange): Promise<void> {
    for (const record of (await this.records.list()).filter(({ owner }) => change.releases(owner))) {
      await this.retire(record);
    }
  }

  public note(): string | undefined {
    const orphans = this.changes.filter(({ action }) => action === 'Orphaned').map(({ ref }) => describeRef(ref));
    return orphans.length > 0 ? `Left in the cluster, because they were adopted or are to be retained: ${orphans.join(', ')}` : undefined;
  }

  private apply(record: SetRecord, objects: unknown[], history: InventoryItem[], waitForReadiness: boolean): Promise<void> {
    const { Namespace, AdoptionPolicy, DeletePolicy } = record.properties;
    return untilDone(this.context, async () => this.noted(record, await ENGINE.apply({
      client: this.client,
      owner: this.owner,
      signal: this.context.signal,
      namespace: Namespace,
      policies: { adoptionPolicy: AdoptionPolicy, deletePolicy: DeletePolicy },
      objects,
      inventory: record.inventory,
      history,
      waitForReadiness,
      revision: record.owner.revision,
      saveInventory: (inventory) => this.records.save({ ...record, inventory }),
    })));
  }

  private async retire(record: SetRecord): Promise<void> {
    // Given up before the others are read. Two sets that go at once would otherwise each leave a shared object to the other.
    record.state = 'Deleting';
    await this.records.save(record);
    const live = (await this.records.list()).filter(isLive);

    for (const each of record.succeeded ? record.properties.Sweeps ?? [] : []) {
      if (!live.some((other) => hasSweep(other, each))) {
        await sweep(this.client, this.context, each, record.sweepsSince);
      }
    }
    for (const overwritten of live.filter((other) => other.succeeded && hasOverwritten(record, other))) {
      // A rollback sends no request to the revision that it returns to.
      await this.apply(overwritten, await loadManifests(overwritten.properties, this.context), [], false);
    }
    await this.deleteObjects(record, live);
    record.state = 'Spared';
    await (record.inventory.length > 0 ? this.records.save(record) : this.records.remove(record));
    await this.collectSpared();
  }

  /** Deletes the Namespaces and CRDs that other sets left behind, once nothing is in them. */
  private async collectSpared(): Promise<void> {
    const all = await this.records.list();
    for (const record of all.filter(({ state }) => state === 'Spared')) {
      await this.deleteObjects(record, all.filter(isLive));
      if (record.inventory.length === 0) {
        await this.records.remove(record);
      }
    }
  }

  private deleteObjects(record: SetRecord, live: SetRecord[]): Promise<void> {
    const successor = live.find(({ owner }) => owner.resource === record.owner.resource);
    return untilDone(this.context, async () => this.noted(record, await ENGINE.delete({
      client: this.client,
      owner: this.owner,
      signal: this.context.signal,
      inventory: record.inventory,
      wanted: live.flatMap(({ inventory }) => inventory.map(refOfItem)),
      pruning: successor !== undefined,
      policies: { deletePolicy: successor?.properties.DeletePolicy },
      propagation: 'Foreground',
    })));
  }

  private noted(record: SetRecord, result: PassResult): PassResult {
    record.inventory = result.inventory;
    this.changes.push(...result.changes);
    result.changes.forEach(({ action, ref }) => this.context.log('Changed an object', { action, object: describeRef(ref) }));
    return result;
  }
}

function isLive({ state }: SetRecord): boolean {
  return state === 'Live';
}

function hasSweep({ properties }: SetRecord, wanted: SweepProperties): boolean {
  return (properties.Sweeps ?? []).some((each) => isDeepStrictEqual(each, wanted));
}

/** Whether `record` came later than `other` and may have put other content in one of its objects. */
function hasOverwritten(record: SetRecord, other: SetRecord): boolean {
  const digests = new Map(other.inventory.map((item) => [identityOf(item), item.digest]));
  return record.requestedAt > other.requestedAt
    && record.inventory.some((item) => digests.has(identityOf(item)) && (!record.succeeded || digests.get(identityOf(item)) !== item.digest));
}
