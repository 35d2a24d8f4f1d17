/** A render's lookups: serving them, recording them, and finding out later whether they would still give the same. */
import { Read } from './kept-render';
import { ANNOTATIONS, digestOf, groupKind } from '../../apply';
import { KubeObject, ObjectRef, refOf } from '../../kube';
import { observedVersion } from '../controller/pass';
import { ObservedVersion } from '../controller/watches';
import { GetQuery, ListQuery, Lookups } from '../generate/types';
import { HOOK_OWNER } from '../helm/marks';
import { Connection } from '../identity/connections';

const MAX_LIST_LENGTH = 5000;
/** Of the lookups of one render, as JSON. The renderer's own limit would come too late to protect the operator. */
const MAX_BYTES = 32 * 2 ** 20;

export interface Clients {
  readonly local: Connection;
  readonly target: Connection;
}

type Query = Pick<Read, 'client' | 'query'>;

interface Answer extends Query {
  readonly items: KubeObject[];
  /** The one object that was asked for. Absent for a list. */
  readonly ref?: ObjectRef;
  /** Absent if the cluster was not asked. */
  readonly version?: ObservedVersion;
}

/** Tells the objects of one Component from those of others. */
export class Ownership {
  private readonly rendered: Set<string>;

  /** @param refs those with no namespace are in `namespace`, or have none */
  public constructor(private readonly owner: string, private readonly namespace: string, refs: readonly ObjectRef[] = []) {
    this.rendered = new Set(refs.map((ref) => this.keyOf(ref)));
  }

  public names(ref: ObjectRef): boolean {
    return this.rendered.has(this.keyOf(ref));
  }

  public covers(object: KubeObject): boolean {
    const { annotations = {} } = object.metadata;
    return annotations[ANNOTATIONS.owner] === this.owner || annotations[HOOK_OWNER] === this.owner || this.names(refOf(object));
  }

  private keyOf(ref: ObjectRef): string {
    return `${groupKind(ref)} ${ref.namespace || this.namespace} ${ref.name}`;
  }
}

/** The lookups of one render, or of one check. */
export class Reader {
  /** The data of looked-up Secrets. */
  public readonly secrets: unknown[] = [];

  private readonly answers = new Map<string, Promise<Answer>>();
  private readonly done: Answer[] = [];
  private readonly earlier: Map<string, Read>;
  private bytes = 0;

  /** @param replay an earlier render of the same revision. The Component's own objects are shown as that one saw them. */
  public constructor(
    private readonly clients: Clients,
    private readonly signal: AbortSignal,
    private readonly replay?: { readonly reads: readonly Read[]; readonly ownership: Ownership },
  ) {
    this.earlier = new Map(replay?.reads.map((read) => [keyOf(read), read]));
  }

  public lookups(client: Read['client']): Lookups {
    return {
      get: async (query) => (await this.answer({ client, query })).items[0],
      list: async (query) => (await this.answer({ client, query })).items,
    };
  }

  /** All that the cluster was asked, for a render that failed: the object that it missed may appear. */
  public get observed(): ObservedVersion[] {
    return this.done.flatMap(({ version }) => version ?? []);
  }

  /** The reads to keep, and the version at which each that is followed was seen. */
  public record(ownership: Ownership): { reads: Read[]; versions: Map<string, ObservedVersion> } {
    const reads = this.done.map((answer) => this.divide(answer, ownership));
    const followed = this.done.filter((_, index) => reads[index].foreign !== undefined);
    return { reads, versions: new Map(followed.map((answer) => [keyOf(answer), answer.version!])) };
  }

  /** Reads again, and returns the version if others' objects there are as they were. */
  public async confirm(read: Read): Promise<ObservedVersion | undefined> {
    const answer = await this.answer(read);
    return this.divide(answer, this.replay!.ownership).foreign === read.foreign ? answer.version : undefined;
  }

  private divide({ client, query, items, ref, version }: Answer, ownership: Ownership): Read {
    const inTarget = this.isInTarget(client);
    const own = items.filter((item) => !version || (inTarget && ownership.covers(item)));
    if (!version || (ref && inTarget && (own.length > 0 || ownership.names(ref)))) {
      return { client, query, own: own.map(withoutFieldOwners) };
    }
    const others = items.filter((item) => !own.includes(item));
    const foreign = digestOf(others.map((item) => ({ ...item, metadata: { ...item.metadata, resourceVersion: null, managedFields: null } })));
    return { client, query, foreign, own: own.map(withoutFieldOwners) };
  }

  private isInTarget(client: Read['client']): boolean {
    return this.clients[client].server === this.clients.target.server;
  }

  private async answer({ client, query }: Query): Promise<Answer> {
    const key = keyOf({ client, query });
    if (!this.answers.has(key)) {
      this.answers.set(key, this.replayed({ client, query }).then((answer) => {
        this.done.push(answer);
        this.secrets.push(...answer.items.filter(({ kind }) => kind === 'Secret').map(({ data }) => data));
        return answer;
      }));
    }
    return this.answers.get(key)!;
  }

  private async replayed({ client, query }: Query): Promise<Answer> {
    const earlier = this.earlier.get(keyOf({ client, query }));
    if (earlier && earlier.foreign === undefined) {
      return { client, query, items: earlier.own };
    }
    if ('name' in query) {
      return { client, query, ...await this.get(this.clients[client], query) };
    }
    const { items, version } = await this.list(this.clients[client], query);
    if (!earlier || !this.isInTarget(client)) {
      return { client, query, items, version };
    }
    const path = ({ metadata }: KubeObject): string => `${metadata.namespace ?? ''}/${metadata.name}`;
    const shown = [...items.filter((item) => !this.replay!.ownership.covers(item)), ...earlier.own];
    return { client, query, version, items: shown.sort((a, b) => path(a) < path(b) ? -1 : 1) };
  }

  private async get(connection: Connection, query: GetQuery): Promise<Omit<Answer, keyof Query>> {
    const ref = { ...query, namespace: await namespaceOf(connection, query) };
    const object = await connection.client.get(ref, { signal: this.signal });
    return { ref, items: object ? [this.counted(object)] : [], version: observedVersion(connection, ref, object) };
  }

  private async list(connection: Connection, query: ListQuery): Promise<Omit<Answer, keyof Query>> {
    const { apiVersion, kind, labelSelector } = query;
    const namespace = await namespaceOf(connection, query);
    const options = { namespace, labelSelector, max: MAX_LIST_LENGTH + 1, signal: this.signal };
    const { items, resourceVersion } = await connection.client.list(query, { ...options, transform: (object) => this.counted(object) });
    if (items.length > MAX_LIST_LENGTH) {
      throw new Error(`The list holds more than ${MAX_LIST_LENGTH} objects. Narrow it with a namespace or a label selector.`);
    }
    return { items, version: { connection, apiVersion, kind, namespace, labelSelector, resourceVersion, count: items.length } };
  }

  private counted(object: KubeObject): KubeObject {
    this.bytes += JSON.stringify(object).length;
    if (this.bytes > MAX_BYTES) {
      throw new Error(`This render has looked up more than ${MAX_BYTES / 2 ** 20} MiB. Narrow its lists with a namespace or a label selector.`);
    }
    return object;
  }
}

export function keyOf({ client, query }: Query): string {
  return JSON.stringify([client, query]);
}

async function namespaceOf({ client }: Connection, query: GetQuery | ListQuery): Promise<string | undefined> {
  return (await client.discovery.resolve(query)).namespaced && query.namespace ? query.namespace : undefined;
}

function withoutFieldOwners(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}
