/** Finds what would be lost, or left without its controller, if a type were removed. */
import { identityOf, isOfType, matchesGroup } from './kinds';
import { ApplyPass } from './pass';
import { InventoryItem, ManagedType } from '../../contract/apply';
import { ApiResource, KubeObject, ObjectRef, groupOf, isNotFound, refOf } from '../kube';

/** A verdict needs only one foreign instance, so no more than these are read beyond our own. */
const MAX_READ = 2000;

/** Instances that will not go with `leaving`, either themselves or through their chain of owner references. */
export async function foreignInstances(pass: ApplyPass, types: readonly ManagedType[], leaving: readonly InventoryItem[]): Promise<ObjectRef[]> {
  const { client, signal } = pass.input;
  const resources = (await Promise.all(types.map((type) => resourcesOf(pass, type)))).flat();
  const lists = await Promise.all(resources.map((resource) => client.list(resource, {
    metadataOnly: true,
    max: leaving.length + MAX_READ,
    signal,
    transform: (object): KubeObject => ({ ...object, metadata: { ...object.metadata, managedFields: undefined, annotations: undefined } }),
  }).then(({ items }) => items, (error: unknown) => isNotFound(error) ? [] : Promise.reject(error))));

  const identities = new Set(leaving.map(identityOf));
  const going = new Set(leaving.map(({ uid }) => uid));
  let foreign = lists.flat();
  for (let before = Infinity; foreign.length < before;) {
    before = foreign.length;
    foreign = foreign.filter((object) => {
      const owners = object.metadata.ownerReferences ?? [];
      const goes = identities.has(identityOf(refOf(object))) || (owners.length > 0 && owners.every(({ uid }) => going.has(uid)));
      if (goes) {
        going.add(object.metadata.uid);
      }
      return !goes;
    });
  }
  return foreign.map(refOf);
}

async function resourcesOf(pass: ApplyPass, type: ManagedType): Promise<ApiResource[]> {
  const { discovery } = pass.input.client;
  let groups = [type.group];
  if (type.group.includes('*')) {
    discovery.invalidate();
    const { groupVersions, failed } = await discovery.all();
    groups = [...new Set([...groupVersions, ...failed].map(groupOf))].filter((group) => matchesGroup(type.group, group));
  }
  const resources = (await Promise.all(groups.map((group) => discovery.kindsOf(group)))).flat();
  // What cannot be deleted, such as metrics, is not stored and so cannot be lost.
  return resources.filter((resource) => isOfType(resource, type) && resource.verbs.includes('list') && resource.verbs.includes('delete'));
}
