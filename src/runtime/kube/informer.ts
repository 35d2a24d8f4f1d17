import { pipeline } from 'node:stream';
import split from 'split2';
import { KubeClient, Selection, withType } from './client';
import { ApiError, ConnectionError, apiError } from './errors';
import { KubeObject, ObjectType, keyOf } from './objects';
import { backoffDelay, sleep } from './timing';

export interface Change<T> {
  readonly type: 'added' | 'modified' | 'deleted';
  /** After a deletion, the last state that is known. */
  readonly object: T;
  readonly previous?: T;
}

export interface InformerOptions<T> extends ObjectType, Selection {
  /** Makes what is cached, to save memory. */
  readonly transform?: (object: KubeObject) => T;
  readonly onChange?: (change: Change<T>) => void;
  /** Hears of each fault, those of `onChange` included. The informer goes on regardless. */
  readonly onError?: (error: Error) => void;
  /** After a silence this long, the informer opens its watch again. Default: 75 s, since a busy kind has a bookmark each minute. */
  readonly idleTimeoutMs?: number;
  /** Default: 5 s. */
  readonly maxBackoffMs?: number;
}

interface Cached<T> {
  readonly key: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly value: T;
}

/** Far above any object that etcd can hold. */
const MAX_EVENT_LENGTH = 32 * 1024 * 1024;
/** A watch that ends sooner than this with nothing to show counts as a fault, so that it is not reopened in a tight loop. */
const MIN_WATCH_MS = 1000;

/** A cache of one kind, kept by list and watch through any fault of the server or the network. */
export class Informer<T = KubeObject> {
  /** Resolves once the first list is in the cache. It never rejects. */
  public readonly synced: Promise<void>;

  private cache = new Map<string, Cached<T>>();
  /** Where the watch resumes. Undefined: list first. */
  private resourceVersion?: string;
  private listed = false;
  private failures = 0;
  /** Set from a broken watch until the server is next heard from. It may have been restored from a backup meanwhile. */
  private inDoubt = false;
  private announceSync!: () => void;

  constructor(private readonly client: KubeClient, private readonly options: InformerOptions<T>) {
    this.synced = new Promise((resolve) => { this.announceSync = resolve; });
  }

  public get hasSynced(): boolean {
    return this.listed;
  }

  /** The resourceVersion that the cache has reached. Undefined while it must list again. */
  public get position(): string | undefined {
    return this.resourceVersion;
  }

  public get size(): number {
    return this.cache.size;
  }

  public get(namespace: string | undefined, name: string): T | undefined {
    return this.cache.get(keyOf({ metadata: { namespace, name } }))?.value;
  }

  public list(): T[] {
    return Array.from(this.cache.values(), (entry) => entry.value);
  }

  /** Runs until the signal aborts. It never rejects. */
  public async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        if (this.resourceVersion === undefined) {
          await this.relist(signal);
        }
        const opened = Date.now();
        const from = this.resourceVersion;
        await this.follow(signal);
        if (this.resourceVersion !== from || Date.now() - opened >= MIN_WATCH_MS) {
          this.failures = 0;
          continue;
        }
      } catch (error) {
        if (signal.aborted) {
          return;
        }
        this.inDoubt = true;
        if (!canResume(error)) {
          this.resourceVersion = undefined;
        }
        if (!(error instanceof ApiError && error.status === 410)) {
          this.report(error);
        }
      }
      await sleep(backoffDelay(this.failures++, 100, this.options.maxBackoffMs ?? 5000), signal);
    }
  }

  private async relist(signal: AbortSignal): Promise<void> {
    const { items, resourceVersion } = await this.client.list(this.options, { ...this.options, signal, transform: (item) => this.cachedOf(item) });
    const before = this.cache;
    // Swapped whole, so that no listener ever sees half a list.
    this.cache = new Map(items.map((entry) => [entry.key, entry]));
    this.resourceVersion = resourceVersion;
    this.listed = true;
    this.inDoubt = false;
    for (const old of before.values()) {
      if (!this.cache.has(old.key)) {
        this.emit({ type: 'deleted', object: old.value });
      }
    }
    for (const entry of items) {
      this.announce(entry, before.get(entry.key));
    }
    this.announceSync();
  }

  private async follow(signal: AbortSignal): Promise<void> {
    const timeoutSeconds = 300 + Math.floor(Math.random() * 300);
    const ends = performance.now() + timeoutSeconds * 1000;
    const stream = await this.client.watch(this.options, { ...this.options, signal, resourceVersion: this.resourceVersion!, timeoutSeconds });
    let silent = false;
    const watchdog = setTimeout(() => {
      silent = true;
      // A quiet kind may have no bookmark for minutes. But a restored server is silent too, about a position that it has not reached.
      if (this.inDoubt) {
        this.resourceVersion = undefined;
      }
      stream.destroy();
    }, this.options.idleTimeoutMs ?? 75_000);
    try {
      for await (const line of pipeline(stream, split({ maxLength: MAX_EVENT_LENGTH }), () => undefined)) {
        watchdog.refresh();
        if (line.trim()) {
          this.receive(line);
        }
      }
      this.inDoubt ||= performance.now() < ends;
    } catch (error) {
      if (!silent) {
        throw error;
      }
    } finally {
      clearTimeout(watchdog);
      stream.destroy();
    }
  }

  private receive(line: string): void {
    let event: { type?: string; object?: KubeObject } | null;
    try {
      event = JSON.parse(line);
    } catch {
      throw this.malformed();
    }
    if (event?.type === 'ERROR') {
      throw apiError({ method: 'WATCH', path: this.options.kind }, event.object?.code ?? 500, JSON.stringify(event.object ?? {}));
    }
    if (!event?.object?.metadata) {
      throw this.malformed();
    }
    const { resourceVersion } = event.object.metadata;
    if (event.type !== 'BOOKMARK') {
      const entry = this.cachedOf(withType(event.object, this.options));
      const old = this.cache.get(entry.key);
      if (event.type === 'DELETED') {
        this.cache.delete(entry.key);
        this.emit({ type: 'deleted', object: entry.value });
      } else {
        this.cache.set(entry.key, entry);
        this.announce(entry, old);
      }
    }
    this.resourceVersion = resourceVersion;
    this.inDoubt = false;
    this.failures = 0;
  }

  private announce(entry: Cached<T>, old: Cached<T> | undefined): void {
    if (old && old.uid !== entry.uid) {
      this.emit({ type: 'deleted', object: old.value });
    }
    if (!old || old.uid !== entry.uid) {
      this.emit({ type: 'added', object: entry.value });
    } else if (old.resourceVersion !== entry.resourceVersion) {
      this.emit({ type: 'modified', object: entry.value, previous: old.value });
    }
  }

  private cachedOf(object: KubeObject): Cached<T> {
    const { uid, resourceVersion } = object.metadata;
    return { key: keyOf(object), uid, resourceVersion, value: this.options.transform ? this.options.transform(object) : object as T };
  }

  private emit(change: Change<T>): void {
    try {
      this.options.onChange?.(change);
    } catch (error) {
      this.report(error);
    }
  }

  private report(error: unknown): void {
    try {
      this.options.onError?.(error as Error);
    } catch {
      // There is nobody left to tell, and the watch must go on.
    }
  }

  private malformed(): Error {
    return new Error(`The watch of ${this.options.kind} sent something that is not an event.`);
  }
}

/** After a broken connection or a busy server the watch goes on where it was. Anything else may mean that its position is void. */
function canResume(error: unknown): boolean {
  if (error instanceof ApiError) {
    return [429, 502, 503].includes(error.status);
  }
  return error instanceof ConnectionError || (error as NodeJS.ErrnoException).code === 'ECONNRESET';
}
