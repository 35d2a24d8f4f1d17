import { compareVersions } from './resource-version';
import { ApiError, Informer, ObjectType, UnknownKindError, backoffDelay, keyOf } from '../../kube';
import { Logger } from '../../program';
import { Connection } from '../identity/connections';

/** An unused watch stays open this long, in case the next pass wants it again. */
const LINGER_MS = 30_000;
/** A refused watch is tried again, since a RoleBinding may be on its way and an API server that is starting refuses everyone. */
const FIRST_RETRY_MS = 2000;
const MAX_RETRY_MS = 600_000;
/** A watch that lasted this long had worked, so its refusal starts the pauses afresh. */
const WORKED_MS = 60_000;
const TENANT_SHARE = 0.25;
const EVERY_OBJECT = '';

/** What a pass saw of an object or a list, and so what would count as a change. */
export interface ObservedVersion extends ObjectType {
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
  readonly followers: Map<string, Map<string, ObservedVersion>>;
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
  private readonly followed = new Map<string, readonly ObservedVersion[]>();
  private readonly reported = new Map<string, string>();
  private readonly muted = new Set<string>();
  private readonly warned = new Set<string>();

  public constructor(private readonly options: WatchesOptions) {}

  public counts(): { open: number; refused: number } {
    const refused = [...this.watches.values()].filter((watch) => watch.refusals > 0 && !watch.informer).length;
    return { open: this.watches.size - refused, refused };
  }

  /** Holds back a Component's notices until its next `follow`, and returns what it followed. */
  public mute(component: string): readonly ObservedVersion[] {
    this.muted.add(component);
    return this.followed.get(component) ?? [];
  }

  /** Replaces what a Component follows. What has changed since it was seen is reported at once. */
  public follow(component: string, observed: readonly ObservedVersion[]): void {
    const left = (this.followed.get(component) ?? []).flatMap((version) => this.leave(component, version) ?? []);
    this.muted.delete(component);
    this.followed.delete(component);
    if (observed.length > 0) {
      this.followed.set(component, observed);
    }
    const stale = observed.flatMap((version) => {
      const watch = this.join(component, version);
      return watch && hasChanged(watch, version) ? [difference(watch, version)] : [];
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
  public covers(version: ObservedVersion): boolean {
    return this.watches.get(watchId(version))?.informer !== undefined;
  }

  /** Whether a working watch shows this to be as it was seen. */
  public showsUnchanged(version: ObservedVersion): boolean {
    const watch = this.watches.get(watchId(version));
    return watch?.informer !== undefined && (version.name === undefined
      ? !hasChanged(watch, version)
      : watch.informer.get(version.namespace, version.name)?.resourceVersion === version.resourceVersion);
  }

  public close(): void {
    this.watches.forEach((watch) => this.drop(watch));
  }

  private join(component: string, version: ObservedVersion): Watch | undefined {
    const id = watchId(version);
    let watch = this.watches.get(id);
    if (!watch) {
      const [tenant] = component.split('/');
      if (!this.hasRoom(tenant)) {
        return undefined;
      }
      watch = { id, tenant, followers: new Map(), refusals: 0 };
      this.watches.set(id, watch);
      this.open(watch, version);
    }
    clearTimeout(watch.linger);
    watch.linger = undefined;
    const key = objectKey(version);
    watch.followers.set(key, (watch.followers.get(key) ?? new Map<string, ObservedVersion>()).set(component, version));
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

  private leave(component: string, version: ObservedVersion): Watch | undefined {
    const watch = this.watches.get(watchId(version));
    const followers = watch?.followers.get(objectKey(version));
    followers?.delete(component);
    if (followers?.size === 0) {
      watch!.followers.delete(objectKey(version));
    }
    return watch;
  }

  private open(watch: Watch, version: ObservedVersion): void {
    const { connection, apiVersion, kind, labelSelector } = version;
    const { followers } = watch;
    const namespace = watchedNamespace(version);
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
          const retry = setTimeout(() => this.open(watch, version), backoffDelay(watch.refusals, FIRST_RETRY_MS, MAX_RETRY_MS));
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

  private notify(followers: Map<string, ObservedVersion> | undefined, changed: (seen: ObservedVersion) => boolean): void {
    for (const [component, version] of followers ?? []) {
      if (!this.muted.has(component) && changed(version)) {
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
function watchedNamespace({ connection, namespace, name, labelSelector }: ObservedVersion): string | undefined {
  return connection.isOperator && name !== undefined && labelSelector ? undefined : namespace;
}

function watchId(version: ObservedVersion): string {
  return `${version.connection.id} ${version.apiVersion} ${version.kind} ${watchedNamespace(version) ?? ''} ${version.labelSelector ?? ''}`;
}

function objectKey({ namespace, name }: ObservedVersion): string {
  return name === undefined ? EVERY_OBJECT : keyOf({ metadata: { namespace, name } });
}

function difference({ id, informer }: Watch, { namespace, name, resourceVersion }: ObservedVersion): string {
  return [id, namespace, name, resourceVersion, name && informer?.get(namespace, name)?.resourceVersion].join(' ');
}

/** A watch that is still behind what was seen knows nothing against it. */
function hasChanged({ informer }: Watch, { namespace, name, resourceVersion, count }: ObservedVersion): boolean {
  if (!informer || compareVersions(informer.position, resourceVersion) < 0) {
    return false;
  }
  return name === undefined
    ? informer.size !== count || informer.list().some((seen) => compareVersions(seen.resourceVersion, resourceVersion) > 0)
    : informer.get(namespace, name)?.resourceVersion !== resourceVersion;
}
