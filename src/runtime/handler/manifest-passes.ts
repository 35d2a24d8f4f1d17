/** Work on manifests that is repeated until it is done, or the invocation's time is up. */
import { Context } from './resource';
import { SweepProperties } from '../../contract/kubernetes-resources';
import { flattenManifests } from '../../contract/manifest';
import { ApplyError, PassResult, Waiting, mayOwnOthers, obstacleTo } from '../apply';
import { KubeClient, KubeObject, UnknownKindError, describeRef, isConflict, isNotFound, refOf, sleep } from '../kube';

type Progress = Pick<PassResult, 'waiting' | 'error'>;

const MAX_NAMED = 5;

/** Repeats a pass until it has nothing to wait for. It gives up on a refusal or a failed object, and on a fault that lasts too long. */
export async function untilDone(context: Context, pass: () => Promise<Progress>): Promise<void> {
  let last: Progress = { waiting: [] };
  let faultSince: number | undefined;
  for (let round = 0; ; round++) {
    const progress = await pass().catch((error: unknown): Progress => ({ waiting: [], error: ApplyError.from(error) }));
    const { error, waiting } = progress;
    if (!error && waiting.length === 0) {
      return;
    }
    if (!context.signal.aborted) {
      last = progress;
      faultSince = error && (faultSince ?? Date.now());
      // A webhook whose server was deployed a moment ago needs a few minutes at worst.
      if (error && (error.reason !== 'Unavailable' || Date.now() - faultSince! > 3 * context.propagationMs)) {
        throw error;
      }
      // A Pod is the one thing that recovers by itself from having failed.
      const failed = waiting.filter((each) => each.failed && each.ref.kind !== 'Pod');
      if (failed.length > 0) {
        throw new Error(`Failed: ${describeWaiting(failed)}`);
      }
      context.log('Waiting', { reason: error?.message ?? describeWaiting(waiting) });
      await sleep(Math.min(100 * 1.4 ** round, 3000), context.signal);
    }
    if (context.signal.aborted) {
      throw last.error ?? new Error(`The time ran out${last.waiting.length > 0 ? ` while waiting for ${describeWaiting(last.waiting)}` : ''}`);
    }
  }
}

/** Creates the objects that are not there, as nobody's, and waits until all are ready. */
export function createMissing(client: KubeClient, context: Context, manifests: unknown[]): Promise<void> {
  const { signal } = context;
  return untilDone(context, async () => {
    const waiting: Waiting[] = [];
    for (const object of flattenManifests(manifests) as KubeObject[]) {
      const ref = refOf(object);
      const live = await client.get(ref, { signal }) ?? await client.create(object, { fieldManager: 'eks-access', signal })
        .catch((error: unknown) => isConflict(error) ? undefined : Promise.reject(ApplyError.from(error, ref)));
      const obstacle = live ? obstacleTo(live) : { message: 'someone else is creating it', failed: false };
      waiting.push(...obstacle ? [{ ref, ...obstacle }] : []);
    }
    return { waiting };
  });
}

/** Deletes the objects that a sweep means and that were made after `since`, and waits until they and what they own have gone. */
export function sweep(client: KubeClient, context: Context, properties: SweepProperties, since: number): Promise<void> {
  const { ApiVersion, Kind, Namespace, Field, Value } = properties;
  const { signal } = context;
  // Creation times are cut to whole seconds.
  const isMeant = (object: KubeObject): boolean => Date.parse(object.metadata.creationTimestamp!) + 1000 > since
    && (!Field || Field.split('.').reduce((value, key) => value?.[key], object) as unknown === Value);
  return untilDone(context, async () => {
    const { items } = await client.list({ apiVersion: ApiVersion, kind: Kind }, { namespace: Namespace, signal })
      .catch((error: unknown) => error instanceof UnknownKindError || isNotFound(error) ? { items: [] } : Promise.reject(error));
    const waiting: Waiting[] = [];
    for (const object of items.filter(isMeant)) {
      const ref = refOf(object);
      if (!object.metadata.deletionTimestamp) {
        await client.delete(ref, { uid: object.metadata.uid, propagation: mayOwnOthers(ref) ? 'Foreground' : 'Background', signal });
      }
      waiting.push({ ref, message: object.metadata.deletionTimestamp ? obstacleTo(object)!.message : 'it is being deleted', failed: false });
    }
    return { waiting };
  });
}

function describeWaiting(waiting: Waiting[]): string {
  const named = waiting.slice(0, MAX_NAMED).map(({ ref, message }) => `${describeRef(ref)}: ${message}`);
  return [...named, ...waiting.length > MAX_NAMED ? [`and ${waiting.length - MAX_NAMED} more`] : []].join('; ');
}
