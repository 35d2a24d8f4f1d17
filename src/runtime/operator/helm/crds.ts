/** A chart's crds/. They go in before its templates are rendered, are never taken from someone else, and are never deleted. */
import { ANNOTATIONS, ApplyError, Obstacle, PlannedChange, digestOf, isCrd, obstacleTo } from '../../apply';
import { KubeObject, ObjectRef, describeRef, isForbidden, refOf } from '../../kube';
import { releaseOf } from '../controller/component';
import { Pass } from '../controller/pass';
import { Connection } from '../identity/connections';
import { ReconcileError, failed } from '../result';

/** What `spec.crds` asks to be written. Each `after` is the manifest. */
export async function crdChanges(pass: Pass, target: Connection, crds: readonly KubeObject[]): Promise<PlannedChange[]> {
  return (await survey(pass, target, crds)).flatMap(({ change }) => change ?? []);
}

/** Throws until the cluster serves them all. */
export async function installCrds(pass: Pass, target: Connection, crds: readonly KubeObject[], fieldManager: string): Promise<void> {
  const { client } = target;
  const written: KubeObject[] = [];
  for (const { live, change } of await survey(pass, target, crds)) {
    const current = !change ? live! : await client.apply(change.after!, { fieldManager, signal: pass.signal }).catch((error: unknown) => {
      throw explained(error, change.ref);
    });
    if (change) {
      pass.changed.push(change.ref);
      pass.log.info({ changes: [`${change.action}d ${describeRef(change.ref)}`] }, 'Changed objects');
    }
    written.push(current);
  }
  for (const crd of written.filter(isCrd)) {
    const obstacle = obstacleTo(crd) ?? await unserved(target, crd);
    const name = describeRef(refOf(crd));
    if (obstacle?.failed) {
      throw failed('ObjectFailed', `${name} has failed: ${obstacle.message}`);
    }
    if (obstacle) {
      const message = `Waiting for ${name}: ${obstacle.message}`;
      throw new ReconcileError({ state: 'Processing', reason: 'Processing', message, requeue: 'progress' });
    }
  }
}

export async function areCrdsMissing(pass: Pass, { client }: Connection, refs: readonly ObjectRef[]): Promise<boolean> {
  const { namespace } = releaseOf(pass.component);
  for (const ref of pass.component.spec.crds === 'Skip' ? [] : refs) {
    if (!await client.get({ namespace, ...ref }, { metadataOnly: true, signal: pass.signal }).catch(() => undefined)) {
      return true;
    }
  }
  return false;
}

async function survey(pass: Pass, { client }: Connection, crds: readonly KubeObject[]): Promise<{ live?: KubeObject; change?: PlannedChange }[]> {
  const { crds: policy = 'Update' } = pass.component.spec;
  return Promise.all((policy === 'Skip' ? [] : crds).map(async (crd) => {
    const namespace = (await client.discovery.resolve(crd)).namespaced ? crd.metadata.namespace || releaseOf(pass.component).namespace : undefined;
    const ref = { ...refOf(crd), namespace };
    const live = await client.get(ref, { signal: pass.signal }).catch((error: unknown) => {
      throw explained(error, ref);
    });
    const digest = digestOf(crd);
    const { [ANNOTATIONS.owner]: holder, [ANNOTATIONS.digest]: applied } = live?.metadata.annotations ?? {};
    if (live && (policy === 'Create' || holder !== pass.owner || applied === digest)) {
      return { live };
    }
    const annotations = { ...crd.metadata.annotations, [ANNOTATIONS.owner]: pass.owner, [ANNOTATIONS.digest]: digest };
    // With a version, the write fails if someone else has come in between. No object has the version 1.
    const after = { ...crd, metadata: { ...crd.metadata, namespace, annotations, resourceVersion: live?.metadata.resourceVersion ?? '1' } };
    return { live, change: { ref, action: live ? 'Update' : 'Create', before: live, after } };
  }));
}

/** A CRD is established a moment before discovery lists it. */
async function unserved({ client }: Connection, { spec }: KubeObject): Promise<Obstacle | undefined> {
  const version = spec.versions.find(({ served }: { served: boolean }) => served)?.name;
  const lists = async (): Promise<boolean> => (await client.discovery.all()).resources
    .some(({ apiVersion, kind }) => apiVersion === `${spec.group}/${version}` && kind === spec.names.kind);
  if (!version || await lists()) {
    return undefined;
  }
  client.discovery.invalidate();
  return await lists() ? undefined : { message: 'the cluster does not serve it yet', failed: false };
}

function explained(error: unknown, ref: ObjectRef): Error {
  const known = ApplyError.from(error, ref);
  return isForbidden(error) ? failed('Forbidden', `${known.message}. If someone else installs the chart's crds/, set spec.crds: Skip.`) : known;
}
