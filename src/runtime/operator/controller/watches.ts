import { compareVersions } from './resource-version';
import { ApiError, Informer, ObjectType, UnknownKindError, backoffDelay, keyOf } from '../../kube';
import { Logger } from '../../program';
import { Connection } from '../identity/connections';

/** An unused watch stays open this long, in case the next pass wants it again. */
const LINGER_MS = 30_000;
/** A refused watch is tried again, since a RoleBinding may be on its way and an API server that is starting refuses everyone. */
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 600_000;
/** A watch that lasted this long had worked, so its refusal starts the pauses afresh. */
const WORKED_MS = 60_000;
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
  /** Set while it has listed and has not been refused. */
  informer?: Informer<Seen>;
  stop?: () => void;
  /** The Components that care, by object. */
  readonly followers: Map<string, Map<string, Sighting>>;
  refusals: number;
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
    const refused = [...this.watches.values()].filter((watch) => watch.refusals > 0 && !watch.informer).length;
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
    return this.watches.get(watchId(sighting))?.informer !== undefined;
  }

  /** Whether a working watch shows this to be as it was seen. */
  public vouchesFor(sighting: Sighting): boolean {
    const watch = this.watches.get(watchId(sighting));
    return watch?.informer !== undefined && (sighting.name === undefined
      ? !hasChanged(watch, sighting)
      : watch.informer.get(sighting.namespace, sighting.name)?.resourceVersion === sighting.resourceVersion);
  }

  public close(): void {
    this.watches.forEach((watch) => this.drop(watch));
  }

  private join(component: string, sighting: Sighting): Watch | undefined {
    const id = watchId(sighting);
    let watch = this.watches.get(id);
    if (!watch) {
      const [tenant] = component.split('/');
      if (!this.hasRoom(tenant)) {
        return undefined;
      }
      watch = { id, tenant, followers: new Map(), refusals: 0 };
      this.watches.set(id, watch);
      this.open(watch, sighting);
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
      log.warn({ namespace: tenant, maxWatches }, "Reached --max-watches or a namespace's share of it, so the interval applies");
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

  private open(watch: Watch, sighting: Sighting): void {
    const { connection, apiVersion, kind, labelSelector } = sighting;
    const { followers } = watch;
    const namespace = watchedNamespace(sighting);
    const stop = new AbortController();
    const openedAt = Date.now();
    const informer = new Informer<Seen>(connection.client, {
      apiVersion,
      kind,
      namespace,
      labelSelector,
      metadataOnly: true,
      transform: (object) => ({ key: keyOf(object), resourceVersion: object.metadata.resourceVersion! }),
      onChange: ({ type, object }) => {
        // The first list is compared as a whole, once it is in.
        for (const key of watch.informer ? [object.key, EVERY_OBJECT] : []) {
          this.notify(followers.get(key), (seen) => {
            const order = compareVersions(object.resourceVersion, seen.resourceVersion);
            // After a relist, a deletion carries the last version that was known.
            return type !== 'deleted' ? order > 0 : key === EVERY_OBJECT || (seen.resourceVersion !== undefined && order >= 0);
          });
        }
      },
      onError: (error) => {
        if (error instanceof UnknownKindError || (error instanceof ApiError && [401, 403, 404, 405].includes(error.status))) {
          stop.abort();
          watch.refusals = watch.informer && Date.now() - openedAt >= WORKED_MS ? 0 : watch.refusals;
          watch.informer = undefined;
          const retry = setTimeout(() => this.open(watch, sighting), backoffDelay(watch.refusals, FIRST_RETRY_MS, LONGEST_RETRY_MS));
          watch.stop = () => clearTimeout(retry);
          if (watch.refusals++ === 0) {
            const fields = { identity: connection.user, apiVersion, kind, namespace, error: error.message };
            this.options.log.info(fields, 'Cannot watch, so the interval applies');
          }
        }
      },
    });
    watch.stop = () => stop.abort();
    void informer.run(stop.signal);
    void informer.synced.then(() => {
      watch.informer = informer;
      followers.forEach((each) => this.notify(each, (seen) => hasChanged(watch, seen)));
    });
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
    watch.stop?.();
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
  return [id, namespace, name, resourceVersion, name && informer?.get(namespace, name)?.resourceVersion].join(' ');
}

/** A watch that is still behind what was seen knows nothing against it. */
function hasChanged({ informer }: Watch, { namespace, name, resourceVersion, count }: Sighting): boolean {
  if (!informer || compareVersions(informer.position, resourceVersion) < 0) {
    return false;
  }
  return name === undefined
    ? informer.size !== count || informer.list().some((seen) => compareVersions(seen.resourceVersion, resourceVersion) > 0)
    : informer.get(namespace, name)?.resourceVersion !== resourceVersion;
}
