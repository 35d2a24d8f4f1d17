/** What applying would do in the end, found by reads and dry runs alone. */
import { ApplyPass } from './pass';
import { Desired } from './plan';
import { Removal, readIfOurs, refOfItem, sortOut, staysBehind } from './remove';
import { ObjectWriter, WriteSettings } from './write';
import { KubeObject, ObjectRef, UnknownKindError } from '../kube';

export interface PlannedChange {
  readonly ref: ObjectRef;
  readonly action: 'Create' | 'Update' | 'Recreate' | 'Delete' | 'Orphan';
  readonly before?: KubeObject;
  readonly after?: KubeObject;
}

export async function preview(pass: ApplyPass, settings: WriteSettings, desired: Desired[], pruning: Removal): Promise<PlannedChange[]> {
  const { client, signal } = pass.input;
  const changes: PlannedChange[] = [];
  await pass.each(desired, ({ ref }) => ref, async (object) => {
    const { ref } = object;
    const before = await client.get(ref, { signal }).catch((error: unknown) => error instanceof UnknownKindError ? undefined : Promise.reject(error));
    const item = pass.items.get(object.id) ?? { ...ref, phase: 'Unwritten' };
    const change = await new ObjectWriter(pass, settings, object, item).preview(before);
    if (change) {
      changes.push({ ref, before, ...change });
    }
  });
  const { orphaned, leaving } = sortOut(pruning);
  await pass.each([...orphaned, ...leaving], refOfItem, async (item) => {
    const live = await readIfOurs(pass, item);
    if (live) {
      changes.push({ ref: refOfItem(item), action: orphaned.has(item) || staysBehind(pass, live) ? 'Orphan' : 'Delete' });
    }
  });
  return changes;
}
