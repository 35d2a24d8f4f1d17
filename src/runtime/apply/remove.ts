/** Deletes inventory items, in order, and only those that are still ours. */
import { ApplyError } from './errors';
import { foreignInstances } from './instances';
import { deleteRank, holds, identityOf, inOrder, isApiService, isOfType, mayOwnOthers } from './kinds';
import { ApplyPass } from './pass';
import { orphans } from './plan';
import { obstacleTo } from './readiness';
import { ANNOTATIONS, InventoryItem, ManagedType, Policies } from '../../contract/apply';
import { KubeObject, ObjectRef, UnknownKindError, groupOf, isForbidden, isTransient, refOf } from '../kube';

export interface Removal {
  readonly items: InventoryItem[];
  readonly occasion: 'Apply' | 'Delete';
  /** Today's policy. It can spare an object that was applied under `Delete`, but never condemn one. */
  readonly deletePolicy: Policies['deletePolicy'];
  /** Objects that are still wanted. A Namespace or a CRD that holds one stays, and stays listed. */
  readonly wanted: readonly ObjectRef[];
  /** Types whose instances hold up the removal although nothing that is going defines them. */
  readonly guardedTypes: readonly ManagedType[];
  readonly propagation?: 'Foreground';
}

const MAX_BLOCKERS_NAMED = 5;

export function refOfItem({ apiVersion, kind, namespace, name }: InventoryItem): ObjectRef {
  return refOf({ apiVersion, kind, metadata: { namespace, name } });
}

/** What the policies leave behind, and what they let go. */
export function sortOut(removal: Removal): { orphaned: Set<InventoryItem>; leaving: InventoryItem[] } {
  const { items, occasion } = removal;
  const byPolicy = items.filter((item) => item.phase !== 'Completing' && item.phase !== 'Completed' && item.phase !== 'Deleting'
    && (orphans(item.deletePolicy, occasion) || (!item.ownDeletePolicy && orphans(removal.deletePolicy, occasion))));
  const orphaned = new Set([...byPolicy, ...items.filter((item) => byPolicy.some((inner) => holds(item, inner)))]);
  const leaving = items.filter((item) => !orphaned.has(item) && !removal.wanted.some((inner) => holds(item, inner)));
  return { orphaned, leaving };
}

export async function remove(pass: ApplyPass, removal: Removal): Promise<void> {
  const { orphaned, leaving } = sortOut(removal);
  if (await isBlocked(pass, leaving, removal.guardedTypes)) {
    return;
  }
  orphaned.forEach((item) => release(pass, item));

  const managedTypes = [...[...pass.items.values()].flatMap(({ defines }) => defines ?? []), ...pass.input.additionalManagedTypes ?? []];
  // Instances go first, while the controller that must finalize them still runs.
  const steps = inOrder(leaving, (item) => [item.deleteOrder ?? 0, managedTypes.some((type) => isOfType(item, type)) ? -1 : deleteRank(item)]);
  for (const step of steps) {
    await pass.each(step, refOfItem, async (item) => {
      if (await deleteIfOurs(pass, item, 'Deleting', mayOwnOthers(item) ? removal.propagation : undefined)) {
        pass.items.delete(identityOf(item));
      }
    });
    if (pass.waiting.length > 0) {
      return;
    }
  }
}

/** Returns whether nothing of ours is left. Otherwise the pass is told what it waits for. */
export async function deleteIfOurs(pass: ApplyPass, item: InventoryItem, phase: 'Deleting' | 'Completing', propagation?: 'Foreground'): Promise<boolean> {
  const { client, signal } = pass.input;
  const live = await readIfOurs(pass, item);
  if (!live) {
    return true;
  }
  const ref = refOf(live);
  const { uid, resourceVersion, deletionTimestamp } = live.metadata;
  if (!deletionTimestamp) {
    if (phase === 'Deleting' && staysBehind(pass, live)) {
      release(pass, item);
      return true;
    }
    const outcome = await client.delete(ref, { uid, resourceVersion, propagation, signal });
    pass.changes.push({ ref, action: 'Deleted' });
    if (outcome === 'gone') {
      return true;
    }
  }
  item.phase = phase;
  pass.observe(ref, live);
  pass.waiting.push({ ref, message: deletionTimestamp ? obstacleTo(live)!.message : 'it is being deleted', failed: false });
  return false;
}

async function isBlocked(pass: ApplyPass, leaving: InventoryItem[], guardedTypes: readonly ManagedType[]): Promise<boolean> {
  const foreign = guardedTypes.length > 0 ? await foreignInstances(pass, guardedTypes, leaving) : [];
  await pass.each(leaving.filter(({ defines }) => defines), refOfItem, async (item) => {
    const live = await readIfOurs(pass, item);
    if (live && !live.metadata.deletionTimestamp && !staysBehind(pass, live)) {
      // Deleting an APIService destroys nothing, so one whose server is dead need not be kept.
      foreign.push(...await foreignInstances(pass, [item.defines!], leaving)
        .catch((error: unknown) => isApiService(item) && isTransient(error) ? [] : Promise.reject(ApplyError.from(error, refOfItem(item)))));
    }
  });
  for (const ref of foreign.sort((a, b) => identityOf(a) < identityOf(b) ? -1 : 1).slice(0, MAX_BLOCKERS_NAMED)) {
    pass.waiting.push({ ref, message: 'it is not one of these objects, and its type would be removed. Delete it first', failed: false });
  }
  pass.blocked = foreign.length > 0;
  return pass.blocked;
}

export async function readIfOurs(pass: ApplyPass, item: InventoryItem): Promise<KubeObject | undefined> {
  try {
    const live = await read(pass, item);
    const holder = live?.metadata.annotations?.[ANNOTATIONS.owner];
    return holder === pass.input.owner || (!holder && item.uid && live?.metadata.uid === item.uid) ? live : undefined;
  } catch (error) {
    // What could never be written must not hold up the rest for ever.
    if (item.phase === 'Unwritten' && isForbidden(error)) {
      return undefined;
    }
    throw error;
  }
}

/** Reads through whichever version is served today. A group that does not answer is an error, never a sign that the object has gone. */
async function read(pass: ApplyPass, item: InventoryItem): Promise<KubeObject | undefined> {
  const { client, signal } = pass.input;
  const ref = refOfItem(item);
  try {
    const live = await client.get(ref, { metadataOnly: true, signal });
    // A 404 for the version as a whole has just cleared it from the cache, and then this throws.
    await client.discovery.resolve(ref);
    return live;
  } catch (error) {
    if (!(error instanceof UnknownKindError)) {
      throw error;
    }
    await client.checkReady(signal);
    const served = (await client.discovery.kindsOf(groupOf(ref.apiVersion))).find(({ kind }) => kind === ref.kind);
    return served && client.get({ ...ref, apiVersion: served.apiVersion }, { metadataOnly: true, signal });
  }
}

export function staysBehind(pass: ApplyPass, live: KubeObject): boolean {
  return live.metadata.annotations?.[ANNOTATIONS.adopted] !== undefined || pass.input.keeps?.(live) === true;
}

function release(pass: ApplyPass, item: InventoryItem): void {
  pass.items.delete(identityOf(item));
  if (item.phase !== 'Unwritten') {
    pass.changes.push({ ref: refOfItem(item), action: 'Orphaned' });
  }
}
