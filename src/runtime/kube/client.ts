import { IncomingMessage } from 'node:http';
import { Discovery, apiPath } from './discovery';
import { ApiError, ConnectionError, isNotFound } from './errors';
import { KubeObject, ObjectHeader, ObjectRef, ObjectType, refOf } from './objects';
import { ConnectionOptions, Request, Transport } from './transport';

export interface Impersonation {
  readonly user: string;
  readonly groups?: readonly string[];
}

export interface CallOptions {
  readonly signal?: AbortSignal;
  readonly timeoutMs?: number;
}

export interface ReadOptions extends CallOptions {
  readonly subresource?: string;
  readonly metadataOnly?: boolean;
}

export interface WriteOptions extends CallOptions {
  readonly fieldManager?: string;
  readonly subresource?: string;
  readonly dryRun?: boolean;
  /** Refuse unknown fields, which the server would otherwise drop. */
  readonly strict?: boolean;
}

export interface ApplyOptions extends WriteOptions {
  readonly fieldManager: string;
  /** Whether to take over fields that others manage. Default: true. */
  readonly force?: boolean;
}

export interface PatchOptions extends WriteOptions {
  /** Default: `merge`. */
  readonly type?: keyof typeof PATCH_TYPES;
}

export interface DeleteOptions extends CallOptions {
  readonly uid?: string;
  readonly resourceVersion?: string;
  /** Default: `Background`. */
  readonly propagation?: 'Background' | 'Foreground' | 'Orphan';
}

export interface Selection {
  /** Default: all namespaces. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** Objects come with `apiVersion`, `kind` and `metadata` alone. */
  readonly metadataOnly?: boolean;
}

export interface ListOptions<T = KubeObject> extends Selection, CallOptions {
  /** Stop after this many. */
  readonly max?: number;
  /** Take the API server's cache as it is. Otherwise the server first waits, up to a tenth of a second, to be sure that it is current. */
  readonly cached?: boolean;
  /** Applied as each page arrives, so that what it drops is never held all at once. */
  readonly transform?: (object: KubeObject) => T;
}

export interface ObjectList<T> {
  readonly items: T[];
  readonly resourceVersion: string;
}

interface Page {
  readonly items?: KubeObject[] | null;
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  strategic: 'application/strategic-merge-patch+json',
};
const PAGE_SIZE = 500;
const metadataAs = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

/** Runs a request when its turn has come. */
export type Admission = <T>(request: () => Promise<T>) => Promise<T>;

interface View {
  readonly transport: Transport;
  readonly discovery: Discovery;
  readonly identity?: Impersonation;
  readonly admit?: Admission;
}

/** A Kubernetes client for raw JSON. A namespace given for a cluster-scoped kind is ignored. */
export class KubeClient {
  public readonly discovery: Discovery;
  /** Whom this client impersonates, if anyone. */
  public readonly identity?: Impersonation;

  private readonly transport: Transport;
  private readonly headers: Record<string, string | string[]> = {};

  constructor(private readonly options: ConnectionOptions, private readonly view?: View) {
    this.transport = view?.transport ?? new Transport(options);
    // Discovery is open to every authenticated user, so impersonating views lose nothing by sharing it.
    this.discovery = view?.discovery ?? new Discovery((request) => this.request({ ...request, method: 'GET' }));
    if (view?.identity) {
      this.identity = view.identity;
      this.headers['Impersonate-User'] = headerValue(view.identity.user);
      if (view.identity.groups?.length) {
        this.headers['Impersonate-Group'] = view.identity.groups.map(headerValue);
      }
    }
  }

  /** A view that acts as someone else over the same sockets. */
  public impersonate(identity: Impersonation): KubeClient {
    if (this.identity) {
      throw new Error(`Cannot impersonate '${identity.user}': this client already impersonates '${this.identity.user}'.`);
    }
    // The server trims a header and reads an empty one as no impersonation at all.
    const unfit = [identity.user, ...identity.groups ?? []].findIndex((name) => !name || name !== name.trim() || /\p{Cc}/u.test(name));
    if (unfit >= 0) {
      throw new Error(`Cannot impersonate ${JSON.stringify(identity)}: a name must not be empty, `
        + 'hold control characters, or begin or end with a space.');
    }
    return this.withView({ identity });
  }

  /** A view whose requests wait for their turn. Watches do not. */
  public admittedBy(admit: Admission): KubeClient {
    return this.withView({ admit });
  }

  /** A client for the same cluster and credentials, with sockets of its own. The caller closes it. */
  public separate(options: Partial<ConnectionOptions> = {}): KubeClient {
    return new KubeClient({ ...this.options, ...options });
  }

  public request<T = any>(request: Request): Promise<T> {
    const send = (): Promise<T> => this.transport.json<T>(request, this.headers);
    return this.view?.admit ? this.view.admit(send) : send();
  }

  /** Throws unless the server has finished starting. Until then its discovery may lack kinds that exist. */
  public async checkReady(signal?: AbortSignal): Promise<void> {
    await this.transport.text({ method: 'GET', path: '/readyz', accept: '*/*', signal }, this.headers);
  }

  /** Undefined means that the server said 404. Every other failure throws. */
  public async get<T = KubeObject>(ref: ObjectRef, options: ReadOptions = {}): Promise<T | undefined> {
    const { signal, timeoutMs, metadataOnly } = options;
    const path = await this.objectPath(ref, options.subresource);
    try {
      const accept = metadataOnly ? metadataAs('PartialObjectMetadata') : undefined;
      const object = await this.call<KubeObject>(ref, { method: 'GET', path, accept, signal, timeoutMs });
      return (metadataOnly ? withType(object, ref) : object) as T;
    } catch (error) {
      if (isNotFound(error)) {
        return undefined;
      }
      throw error;
    }
  }

  /** One consistent snapshot, however many pages it takes. */
  public async list<T = KubeObject>(type: ObjectType, options: ListOptions<T> = {}): Promise<ObjectList<T>> {
    const { labelSelector, fieldSelector, signal, timeoutMs, max = Infinity, transform = (object) => object as T } = options;
    const path = await this.collectionPath(type, options.namespace);
    const accept = options.metadataOnly ? metadataAs('PartialObjectMetadataList') : undefined;
    let items: T[] = [];
    let token: string | undefined;
    let limit = PAGE_SIZE;
    let restarts = 0;
    for (;;) {
      let page: Page;
      try {
        const resourceVersion = options.cached && !token ? '0' : undefined;
        const query = { labelSelector, fieldSelector, resourceVersion, limit: Math.min(limit, max), continue: token };
        page = await this.call<Page>(type, { method: 'GET', path, query, accept, signal, timeoutMs });
      } catch (error) {
        if (error instanceof ApiError && error.status === 410 && token && restarts++ < 3) {
          items = [];
          token = undefined;
        } else if (error instanceof ConnectionError && error.code === 'ETOOLARGE' && limit === PAGE_SIZE) {
          limit = 25;
        } else {
          throw error;
        }
        continue;
      }
      for (const item of page.items ?? []) {
        items.push(transform(withType(item, type)));
      }
      token = page.metadata.continue;
      if (!token || items.length >= max) {
        return { items: items.slice(0, max), resourceVersion: page.metadata.resourceVersion };
      }
    }
  }

  /** Opens a raw watch stream. Use an Informer instead, which also survives its end. */
  public async watch(
    type: ObjectType,
    options: Selection & CallOptions & { readonly resourceVersion: string; readonly timeoutSeconds: number },
  ): Promise<IncomingMessage> {
    const { labelSelector, fieldSelector, resourceVersion, timeoutSeconds, signal, timeoutMs } = options;
    return this.transport.stream({
      method: 'GET',
      path: await this.collectionPath(type, options.namespace),
      query: { watch: true, allowWatchBookmarks: true, labelSelector, fieldSelector, resourceVersion, timeoutSeconds },
      accept: options.metadataOnly ? metadataAs('PartialObjectMetadata') : undefined,
      signal,
      timeoutMs,
    }, this.headers);
  }

  /** With a subresource, such as `token`, the object's type is that of the parent: use `request` for those. */
  public async create<T extends ObjectType = KubeObject>(object: T, options: Omit<WriteOptions, 'subresource'> = {}): Promise<T & KubeObject> {
    const path = await this.collectionPath(object, (object as Partial<ObjectHeader>).metadata?.namespace);
    return this.call(object, { method: 'POST', path, body: object, ...writing(options) });
  }

  public async replace<T extends ObjectHeader = KubeObject>(object: T, options: WriteOptions = {}): Promise<T & KubeObject> {
    return this.call(object, { method: 'PUT', path: await this.objectPath(refOf(object), options.subresource), body: object, ...writing(options) });
  }

  /** Server-side apply. */
  public async apply<T extends ObjectHeader = KubeObject>(object: T, options: ApplyOptions): Promise<T & KubeObject> {
    return this.call(object, {
      method: 'PATCH',
      path: await this.objectPath(refOf(object), options.subresource),
      body: object,
      contentType: 'application/apply-patch+yaml',
      ...writing(options, { force: options.force ?? true }),
    });
  }

  public async patch<T = KubeObject>(ref: ObjectRef, body: unknown, options: PatchOptions = {}): Promise<T> {
    const path = await this.objectPath(ref, options.subresource);
    return this.call(ref, { method: 'PATCH', path, body, contentType: PATCH_TYPES[options.type ?? 'merge'], ...writing(options) });
  }

  /** `deleting` means that the object may still be there, held by a finalizer or a grace period. */
  public async delete(ref: ObjectRef, options: DeleteOptions = {}): Promise<'gone' | 'deleting'> {
    const { uid, resourceVersion, signal, timeoutMs } = options;
    const body = { propagationPolicy: options.propagation ?? 'Background', preconditions: { uid, resourceVersion } };
    const path = await this.objectPath(ref);
    try {
      const answer = await this.call<KubeObject>(ref, { method: 'DELETE', path, body, signal, timeoutMs });
      return answer.kind === 'Status' || !answer.metadata?.deletionTimestamp ? 'gone' : 'deleting';
    } catch (error) {
      if (isNotFound(error)) {
        return 'gone';
      }
      throw error;
    }
  }

  /** Closes every socket. It does nothing on a view, whose sockets are shared. */
  public close(): void {
    if (!this.view) {
      this.transport.close();
    }
  }

  private withView(changes: Partial<View>): KubeClient {
    return new KubeClient(this.options, { ...this.view, transport: this.transport, discovery: this.discovery, ...changes });
  }

  private async call<T>(type: ObjectType, request: Request): Promise<T> {
    try {
      return await this.request<T>(request);
    } catch (error) {
      // A 404 that names no object is about the path: the kind has gone, or has come back with another scope.
      if (error instanceof ApiError && error.status === 404 && !error.details.name) {
        this.discovery.invalidate(type.apiVersion);
      }
      throw error;
    }
  }

  private async collectionPath(type: ObjectType, namespace?: string, ofOneObject: boolean = false): Promise<string> {
    const { plural, namespaced } = await this.discovery.resolve(type);
    const scope = namespaced && (namespace || ofOneObject) ? `/namespaces/${segment(namespace, `namespace of a ${type.kind}`)}` : '';
    return `${apiPath(type.apiVersion)}${scope}/${plural}`;
  }

  private async objectPath(ref: ObjectRef, subresource?: string): Promise<string> {
    const path = `${await this.collectionPath(ref, ref.namespace, true)}/${segment(ref.name, `name of a ${ref.kind}`)}`;
    return subresource ? `${path}/${subresource}` : path;
  }
}

/** Lists leave the type out of their items, and metadata-only reads give another. */
export function withType(object: KubeObject, { apiVersion, kind }: ObjectType): KubeObject {
  return Object.assign(object, { apiVersion, kind });
}

function writing({ fieldManager, dryRun, strict, signal, timeoutMs }: WriteOptions, query: Request['query'] = {}): Partial<Request> {
  return { query: { fieldManager, dryRun: dryRun ? 'All' : undefined, fieldValidation: strict ? 'Strict' : undefined, ...query }, signal, timeoutMs };
}

/** Names come from tenants' templates, and must not lead to another path. */
function segment(value: string | undefined, what: string): string {
  if (typeof value !== 'string' || ['', '.', '..'].includes(value) || /[/%]/.test(value)) {
    throw new Error(`${JSON.stringify(value ?? '')} cannot be the ${what}: it must not be empty, '.' or '..', or hold '/' or '%'.`);
  }
  return encodeURIComponent(value);
}

/** Node writes headers as Latin-1, and the server reads them as UTF-8. */
function headerValue(text: string): string {
  return Buffer.from(text).toString('latin1');
}
