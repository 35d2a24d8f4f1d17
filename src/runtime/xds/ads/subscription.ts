import type { XdsResource } from './resource';

/** The resources of one type that a stream may be sent now. */
export interface Catalog {
  get(name: string): XdsResource | undefined;
  keys(): Iterable<string>;
  /** Whether a client that holds this name should keep it, although `get` has nothing. */
  keeps?(name: string): boolean;
}

export interface Update {
  readonly resources: readonly XdsResource[];
  /** Gone, or asked for and unknown. */
  readonly removed: readonly string[];
}

const WILDCARD = '*';

/** What a client wants of one type and what it has been sent, and from those two, what to send next. */
export class Subscription {
  /** Whether the client has asked for this type at all. */
  public active = false;
  /** The version of each resource that the client is taken to have. */
  public readonly held = new Map<string, string>();

  private wildcard = false;
  private names = new Set<string>();
  /** Once a client has named anything, an empty list means nothing rather than everything. */
  private everNamed = false;
  /** To be compared with the catalog. */
  private readonly touched = new Set<string>();
  private allTouched = false;
  /** To be sent even if the client has them. */
  private readonly forced = new Set<string>();
  private readonly refused = new Map<string, string>();

  public get size(): number {
    return this.names.size + this.held.size;
  }

  public get hasWork(): boolean {
    return this.active && (this.allTouched || this.touched.size > 0);
  }

  /** Whether something that must be sent has not been, perhaps because the client has yet to ask for it. */
  public get owes(): boolean {
    return this.active && this.forced.size > 0;
  }

  /** State of the world: the whole list. */
  public replace(list: readonly string[]): void {
    if (this.active && list.length > 0 && list.length === this.names.size && !this.wildcard && list.every((name) => this.names.has(name))) {
      return;
    }
    const before = this.names;
    this.everNamed ||= list.length > 0;
    this.names = new Set(list);
    const wildcard = this.names.delete(WILDCARD) || !this.everNamed;
    this.allTouched ||= wildcard !== this.wildcard;
    this.wildcard = wildcard;
    this.active = true;
    this.names.forEach((name) => before.has(name) || this.force(name));
    before.forEach((name) => this.wants(name) || this.forget(name));
  }

  /** Delta: changes to the list. `initial` counts only on the first request. */
  public amend(subscribe: readonly string[], unsubscribe: readonly string[], initial: Readonly<Record<string, string>>): void {
    const first = !this.active;
    this.active = true;
    if (first) {
      Object.entries(initial).forEach(([name, version]) => this.held.set(name, version));
      this.wildcard = subscribe.length === 0;
      this.allTouched = true;
    }
    for (const name of unsubscribe) {
      if (name === WILDCARD) {
        this.wildcard = false;
        this.allTouched = true;
      } else if (this.names.delete(name)) {
        // Under a wildcard the client cannot tell whether to keep it, so it is told.
        this.wildcard ? this.force(name) : this.forget(name);
      }
    }
    for (const name of subscribe) {
      if (name === WILDCARD) {
        this.wildcard = this.allTouched = true;
      } else {
        this.names.add(name);
        if (!(first && this.held.has(name))) {
          this.force(name);
        }
      }
    }
  }

  public touch(name: string): void {
    if (this.wants(name)) {
      this.touched.add(name);
    }
  }

  public touchAll(): void {
    this.allTouched = true;
  }

  /** Sends the resource as soon as the client wants it, changed or not. */
  public force(name: string): void {
    this.forced.add(name);
    this.touch(name);
  }

  /** Stops waiting for the client to ask for a resource, or for any. */
  public excuse(name?: string): void {
    for (const each of name === undefined ? this.forced : [name]) {
      if (!this.wants(each)) {
        this.forced.delete(each);
      }
    }
  }

  /** The client refused this version and still has `kept`. Neither is sent again. */
  public refuse({ name, version }: XdsResource, kept: string | undefined): void {
    if (this.held.get(name) === version) {
      this.refused.set(name, version);
      kept === undefined ? this.held.delete(name) : this.held.set(name, kept);
    }
  }

  public hasRefused({ name, version }: XdsResource): boolean {
    return this.refused.get(name) === version;
  }

  /** What differs, up to `limit` resources. It is taken to be sent. */
  public take(catalog: Catalog, limit: number): Update {
    if (this.allTouched) {
      this.allTouched = false;
      for (const names of [this.names, this.held.keys(), this.wildcard ? catalog.keys() : []]) {
        for (const name of names) {
          this.touched.add(name);
        }
      }
    }
    const resources: XdsResource[] = [];
    const removed: string[] = [];
    for (const name of this.touched) {
      if (resources.length >= limit) {
        break;
      }
      this.touched.delete(name);
      if (!this.wants(name)) {
        this.forget(name);
        continue;
      }
      const resource = catalog.get(name);
      const forced = this.forced.delete(name);
      if (resource) {
        if (forced || (this.held.get(name) !== resource.version && !this.hasRefused(resource))) {
          this.refused.delete(name);
          this.held.set(resource.name, resource.version);
          resources.push(resource);
        }
      } else if (!(this.held.has(name) && catalog.keeps?.(name)) && (this.held.delete(name) || forced)) {
        this.refused.delete(name);
        removed.push(name);
      }
    }
    return { resources, removed };
  }

  private wants(name: string): boolean {
    return this.wildcard || this.names.has(name);
  }

  private forget(name: string): void {
    for (const collection of [this.held, this.touched, this.forced, this.refused]) {
      collection.delete(name);
    }
  }
}
