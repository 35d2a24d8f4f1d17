/** Predicts what a deployment does to the objects in a cluster. */
import { ClusterAccess } from '../model/access';
import { ClusterObject, UNDECLARED, Unread, objectName } from '../model/objects';
import { Declared } from '../read/declared';

export interface ObjectOutcome extends Pick<ClusterAccess, 'objects' | 'unread' | 'iamLinks'> {
  /** What leaves the app, by whether it goes or stays. */
  readonly deletedObjects: ClusterObject[];
  readonly keptObjects: ClusterObject[];
  /** What could not be read, and is added, changed or removed. */
  readonly changedUnread: Unread[];
}

export function predictObjects(before: ClusterAccess, old: Declared, wanted: Declared): ObjectOutcome {
  const [olds, news] = [old, wanted].map(({ cluster }) => new Map(cluster.objects.map((object) => [objectName(object), object])));
  const leaving = [...olds].filter(([name]) => !news.has(name)).map(([, object]) => object);
  const resources = new Set(leaving.length > 0 ? wanted.app.resources.map(({ origin }) => origin.resource) : []);
  const stays = ({ resource, retained, keptOn = [] }: ClusterObject): boolean =>
    (resources.has(resource!) ? keptOn.includes('pruning') : retained === true || keptOn.includes('removal'));
  const deletedObjects = leaving.filter((object) => !stays(object));
  const gone = new Set(deletedObjects.map(objectName));

  const objects = new Map(before.objects.map((object) => [objectName(object), object]));
  // A set that changes at all applies each of its objects again, which repairs drift.
  const differs = (object: ClusterObject, name: string): boolean => !olds.has(name) || content(olds.get(name)!) !== content(object);
  const rewritten = new Set(before.hasLiveObjects ? [...news].filter(([name, each]) => differs(each, name)).map(([, each]) => each.resource) : []);
  for (const [name, object] of news) {
    if (!before.hasLiveObjects || rewritten.has(object.resource)) {
      objects.set(name, object);
    }
  }

  const print = ({ what, fingerprint, appliedAs }: Unread): string => JSON.stringify([what, fingerprint, appliedAs]);
  const lacking = (a: Declared, b: Declared): Unread[] => {
    const prints = new Set(b.cluster.unread.map(print));
    return a.cluster.unread.filter((each) => each !== UNDECLARED && !prints.has(print(each)));
  };
  const added = lacking(wanted, old);
  const removed = lacking(old, wanted);
  const removedPrints = new Set(removed.map(print));
  const isFirstImport = !before.hasLiveObjects && before.unread.length === 0;
  return {
    objects: [...objects].filter(([name, { namespace }]) => !gone.has(name) && !gone.has(`Namespace ${namespace}`)).map(([, object]) => object),
    unread: [
      ...before.unread.filter((each) => !removedPrints.has(print(each))),
      ...added,
      ...isFirstImport ? wanted.cluster.unread.filter((each) => each === UNDECLARED) : [],
    ],
    iamLinks: wanted.cluster.iamLinks,
    deletedObjects,
    keptObjects: leaving.filter(stays),
    changedUnread: [...added, ...removed],
  };
}

/** An object without what says where it comes from. */
export function content(object: ClusterObject): string {
  const blank = { stack: undefined, resource: undefined, constructs: undefined, retained: undefined, keptOn: undefined, builtIn: undefined };
  return JSON.stringify({ ...object, ...blank });
}
