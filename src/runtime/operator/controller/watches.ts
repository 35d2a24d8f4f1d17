import { compareVersions } from './resource-version';
import { ApiError, Informer, ObjectType, UnknownKindError, keyOf } from '../../kube';
import { Logger } from '../../program';
import { Connection } from '../identity/connections';

/** An unused watch stays open this long, in case the next pass wants it again. */
const LINGER_MS = 30_000;
/** A refused watch is tried again after this long, when a pass next asks for it. */
const REFUSAL_MS = 60_000;
const DOUBT_MS = 20_000;
const TENANT_SHARE = 0.25;
const EVERY_OBJECT = '';

/** What a pass saw of an object or a list, and so what would count as a change. */
export interface Sighting extends ObjectType {
  /** Whose rights the watch is made with. */
  readonly connection: Connection;
  /** Absent for a cluster-scoped kind, and for a list of every namespace. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  /** Absent for a list. */
  readonly name?: string;
  /** Absent for an object that did not exist. */
  readonly resourceVersion?: string;
  /** The length of a list. */
  readonly count?: number;
}

interface Seen {
  readonly key: string;
  readonly resourceVersion: string;
}

interface Watch {
  readonly id: string;
  /** The namespace of the Component that opened it. */
  readonly tenant: string;
  readonly informer: Informer<Seen>;
  readonly stop: AbortController;
  /** The Components that care, by object. */
  readonly followers: Map<string, Map<string, Sighting>>;
  refusedAt?: number;
  linger?: NodeJS.Timeout;
}

export interface WatchesOptions {
  readonly maxWatches: number;
  readonly log: Logger;
  readonly onChange: (component: string) => void;
}

/**
 * Tells a Component when something that its last pass saw has changed.
 *
 * Components with one identity share a watch for each kind and namespace. It keeps names and resource versions only, and a
 * Component's own writes, whose versions it reports, wake nothing. Where a watch is refused, only the interval is left.
 */
export class Watches {
  private readonly watches = new Map<string, Watch>();
  private readonly followed = new Map<string, readonly Sighting[]>();
  private readonly reported = new Map<string, string>();
  private readonly muted = new Set<string>();
  private readonly warned = new Set<string>();

  public constructor(private readonly options: WatchesOptions) {}

  public counts(): { open: number; refused: number } {
    const refused = [...this.watches.values()].filter((watch) => watch.refusedAt).length;
    return { open: this.watches.size - refused, refused };
  }

  /** Holds back a Component's notices until its next `follow`, and returns what it followed. */
  public mute(component: string): readonly Sighting[] {
    this.muted.add(component);
    return this.followed.get(component) ?? [];
  }

  /** Replaces what a Component follows. What has changed since it was seen is reported at once. */
  public follow(component: string, sightings: readonly Sighting[]): void {
    const left = (this.followed.get(component) ?? []).flatMap((sighting) => this.leave(component, sighting) ?? []);
    this.muted.delete(component);
    this.followed.delete(component);
    if (sightings.length > 0) {
      this.followed.set(component, sightings);
    }
    const stale = sightings.flatMap((sighting) => {
      const watch = this.join(component, sighting);
      return watch && hasChanged(watch, sighting) ? [difference(watch, sighting)] : [];
    }).join('\n');
    for (const watch of left.filter(({ followers }) => followers.size === 0)) {
      watch.linger ??= setTimeout(() => this.drop(watch), LINGER_MS).unref();
    }
    // A difference that another look did not clear is no news: an object without our label, say, is never in the watch.
    const known = this.reported.get(component);
    this.reported.delete(component);
    if (stale) {
      this.reported.set(component, stale);
      if (stale !== known) {
        this.options.onChange(component);
      }
    }
  }

  /** Whether a working watch would tell of a change to this. */
  public covers(sighting: Sighting): boolean {
    const watch = this.watches.get(watchId(sighting));
    return watch !== undefined && watch.informer.hasSynced && !watch.refusedAt;
  }

  /** Whether a working watch shows this to be as it was seen. */
  public vouchesFor(sighting: Sighting): boolean {
    const watch = this.watches.get(watchId(sighting))!;
    return this.covers(sighting) && (sighting.name === undefined
      ? !hasChanged(watch, sighting)
      : watch.informer.get(sighting.namespace, sighting.name)?.resourceVersion === sighting.resourceVersion);
  }

  public close(): void {
    this.watches.forEach((watch) => this.drop(watch));
  }

  private join(component: string, sighting: Sighting): Watch | undefined {
    const id = watchId(sighting);
    let watch = this.watches.get(id);
    const tenant = watch?.tenant ?? component.split('/')[0];
    if (!watch && !this.hasRoom(tenant)) {
      return undefined;
    }
    if (!watch || Date.now() - (watch.refusedAt ?? Infinity) > REFUSAL_MS) {
      clearTimeout(watch?.linger);
      watch = this.open(id, tenant, sighting, watch?.followers ?? new Map());
    }
    clearTimeout(watch.linger);
    watch.linger = undefined;
    const key = objectKey(sighting);
    watch.followers.set(key, (watch.followers.get(key) ?? new Map<string, Sighting>()).set(component, sighting));
    return watch;
  }

  private hasRoom(tenant: string): boolean {
    const { maxWatches, log } = this.options;
    const room = this.watches.size < maxWatches
      && [...this.watches.values()].filter((watch) => watch.tenant === tenant).length < maxWatches * TENANT_SHARE;
    if (!room && !this.warned.has(tenant)) {
      this.warned.add(tenant);
      log.warn({ namespace: tenant, maxWatches }, 'Reached --max-watches, or one namespace\'s share of it, so further changes wait for the interval');
    }
    return room;
  }

  private leave(component: string, sighting: Sighting): Watch | undefined {
    const watch = this.watches.get(watchId(sighting));
    const followers = watch?.followers.get(objectKey(sighting));
    followers?.delete(component);
    if (followers?.size === 0) {
      watch!.followers.delete(objectKey(sighting));
    }
    return watch;
  }

  private open(id: string, tenant: string, sighting: Sighting, followers: Watch['followers']): Watch {
    const { connection, apiVersion, kind, labelSelector } = sighting;
    const namespace = watchedNamespace(sighting);
    let failingSince = 0;
    let lastFailure = 0;
    const informer = new Informer<Seen>(connection.client, {
      apiVersion,
      kind,
      namespace,
      labelSelector,
      metadataOnly: true,
      transform: (object) => ({ key: keyOf(object), resourceVersion: object.metadata.resourceVersion! }),
      onChange: ({ type, object }) => {
        for (const key of [object.key, EVERY_OBJECT]) {
          this.notify(followers.get(key), (seen) => {
            const order = compareVersions(object.resourceVersion, seen.resourceVersion);
            // After a relist, a deletion carries the last version that was known.
            return type !== 'deleted' ? order > 0 : key === EVERY_OBJECT || (seen.resourceVersion !== undefined && order >= 0);
          });
        }
      },
      onError: (error) => {
        const refused = error instanceof UnknownKindError || (error instanceof ApiError && [401, 403, 404, 405].includes(error.status));
        // An API server that is starting refuses everyone for a moment, so a watch that has worked is given some time.
        failingSince = refused && Date.now() - lastFailure < DOUBT_MS ? failingSince : Date.now();
        lastFailure = Date.now();
        if (refused && (!informer.hasSynced || lastFailure - failingSince > DOUBT_MS)) {
          watch.refusedAt = Date.now();
          watch.stop.abort();
          this.options.log.info({ identity: connection.user, apiVersion, kind, namespace, error: error.message }, 'Cannot watch, so the interval applies');
        }
      },
    });
    const watch: Watch = { id, tenant, informer, followers, stop: new AbortController() };
    this.watches.set(id, watch);
    void informer.run(watch.stop.signal);
    void informer.synced.then(() => followers.forEach((each) => this.notify(each, (seen) => hasChanged(watch, seen))));
    return watch;
  }

  private notify(followers: Map<string, Sighting> | undefined, changed: (seen: Sighting) => boolean): void {
    for (const [component, sighting] of followers ?? []) {
      if (!this.muted.has(component) && changed(sighting)) {
        this.options.onChange(component);
      }
    }
  }

  private drop(watch: Watch): void {
    clearTimeout(watch.linger);
    watch.stop.abort();
    this.watches.delete(watch.id);
  }
}

/** The operator's own objects are few enough for one watch of each kind. Its Secrets and lookups are not. */
function watchedNamespace({ connection, namespace, name, labelSelector }: Sighting): string | undefined {
  return connection.isOperator && name !== undefined && labelSelector ? undefined : namespace;
}

function watchId(sighting: Sighting): string {
  return `${sighting.connection.id} ${sighting.apiVersion} ${sighting.kind} ${watchedNamespace(sighting) ?? ''} ${sighting.labelSelector ?? ''}`;
}

function objectKey({ namespace, name }: Sighting): string {
  return name === undefined ? EVERY_OBJECT : keyOf({ metadata: { namespace, name } });
}

function difference({ id, informer }: Watch, { namespace, name, resourceVersion }: Sighting): string {
  return [id, namespace, name, resourceVersion, name && informer.get(namespace, name)?.resourceVersion].join(' ');
}

/** A watch that is still behind what was seen knows nothing against it. */
function hasChanged({ informer, refusedAt }: Watch, { namespace, name, resourceVersion, count }: Sighting): boolean {
  if (refusedAt || !informer.hasSynced || compareVersions(informer.position, resourceVersion) < 0) {
    return false;
  }
  return name === undefined
    ? informer.size !== count || informer.list().some((seen) => compareVersions(seen.resourceVersion, resourceVersion) > 0)
    : informer.get(namespace, name)?.resourceVersion !== resourceVersion;
}
