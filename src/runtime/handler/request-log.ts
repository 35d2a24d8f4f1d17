/**
 * Keeps the requests for rows and manifests in CloudFormation's order.
 *
 * The ConfigMap kube-system/eks-access-requests has a key for the latest request of each resource. A request adds its own key with a merge
 * patch, whose answer shows all the others, so parallel resources never conflict.
 */
import { OwnerChange, departureOf, digest } from './owner';
import { Context, ResourceRequest, Superseded } from './resource';
import { KubeClient, isConflict, isNotFound } from '../kube';

const LOG = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'kube-system', name: 'eks-access-requests' };
const VERSION = '1';
const MARK_KEY = /^([\da-f]{16})\.(\d+)\.(claim|delete)$/;
/** Lambda delivers no event that is older than six hours. */
const MAX_AGE_SECONDS = 6.5 * 3600;
const MAX_MARKS = 2000;

/** The latest request for one resource. */
interface Mark {
  readonly resource: string;
  readonly signedAt: number;
  readonly isDelete: boolean;
  /** A digest of the request's id. */
  readonly request: string;
  readonly done: boolean;
  /** The revisions that CloudFormation still holds. Absent if the resource's earlier requests are not known. */
  readonly held?: string[];
}

/** Makes a change of owners, unless its request has been carried out already. Throws `Superseded` if a later one has begun. */
export async function inOrder(
  client: KubeClient, context: Context, request: ResourceRequest<unknown>, change: OwnerChange, work: (change: OwnerChange) => Promise<void>,
): Promise<void> {
  const started = markOf(request);
  if (!started) {
    return work(change);
  }
  const log = new RequestLog(client, context);
  const marks = await log.read();
  const previous = latest(marks, started);
  if (previous?.request === started.request && previous.done) {
    return;
  }
  const mark = { ...started, held: heldAfter(change, previous) };
  if (isSuperseded(mark, marks) || isSuperseded(mark, await log.write(mark, marks))) {
    throw new Superseded();
  }
  await work(previous?.held?.includes(change.owner.revision) ? releasingAllBut(mark.held!, change) : change);

  // CloudFormation may have cancelled this request while it ran, and the request that it sent next found nothing to take back.
  const successor = latest(await log.write({ ...mark, done: true }, []), mark)!;
  if (!change.leaves && compare(successor, mark) > 0 && successor.held?.includes(change.owner.revision) === false) {
    await work(departureOf(change.owner));
    throw new Superseded();
  }
}

/** Records the Delete of a Create that wrote nothing, so that a second delivery of that Create writes nothing either. */
export async function abandon(request: ResourceRequest<unknown>, context: Context): Promise<void> {
  const mark = markOf(request);
  if (mark) {
    const log = new RequestLog(await context.connect(await context.cluster()), context);
    await log.write({ ...mark, done: true, held: [] }, await log.read());
  }
}

function markOf({ stackId, logicalId, requestId, signedAt, type }: ResourceRequest<unknown>): Mark | undefined {
  if (signedAt === undefined) {
    return undefined;
  }
  return { resource: digest(`${stackId}/${logicalId}`, 16), signedAt, isDelete: type === 'Delete', request: digest(requestId, 8), done: false };
}

function heldAfter({ leaves, owner, current }: OwnerChange, previous: Mark | undefined): string[] | undefined {
  if (leaves) {
    return previous?.held?.filter((revision) => revision !== owner.revision);
  }
  return [...new Set([current?.revision ?? owner.revision, owner.revision])];
}

/** A restored backup may have brought back revisions that CloudFormation deleted long ago. */
function releasingAllBut(held: string[], change: OwnerChange): OwnerChange {
  const { stack, resource } = change.owner;
  return { ...change, releases: (other) => other.stack === stack && other.resource === resource && !held.includes(other.revision) };
}

/** Within one second, a Delete is the later. */
function compare(a: Mark, b: Mark): number {
  return a.signedAt - b.signedAt || Number(a.isDelete) - Number(b.isDelete);
}

function latest(marks: Mark[], { resource }: Mark): Mark | undefined {
  return marks.filter((mark) => mark.resource === resource).sort(compare).at(-1);
}

function isSuperseded(mark: Mark, marks: Mark[]): boolean {
  const isForgotten = marks.some((other) => other.signedAt - mark.signedAt > MAX_AGE_SECONDS);
  return isForgotten || compare(latest(marks, mark) ?? mark, mark) > 0;
}

/** The marks that `mark` makes useless: its resource's earlier ones, old ones of deleted resources, and the oldest beyond the limit. */
function outdated(marks: Mark[], mark: Mark): Mark[] {
  const isReplaced = (other: Mark): boolean => other.resource === mark.resource && compare(other, mark) < 0;
  const hasExpired = (other: Mark): boolean => !other.held?.length && mark.signedAt - other.signedAt > MAX_AGE_SECONDS;
  const newestFirst = [...marks].sort((a, b) => compare(b, a));
  return newestFirst.filter((other, index) => isReplaced(other) || hasExpired(other) || index >= MAX_MARKS - 1);
}

function keyOf({ resource, signedAt, isDelete }: Mark): string {
  return `${resource}.${signedAt}.${isDelete ? 'delete' : 'claim'}`;
}

class RequestLog {
  public constructor(private readonly client: KubeClient, private readonly context: Context) {}

  public async read(): Promise<Mark[]> {
    return decode((await this.context.retry(() => this.client.get(LOG, { signal: this.context.signal })))?.data);
  }

  /** Adds a mark, drops what it outdates among `known`, and returns all the marks. */
  public async write(mark: Mark, known: Mark[]): Promise<Mark[]> {
    const options = { signal: this.context.signal, fieldManager: 'eks-access' };
    const { apiVersion, kind, namespace, name } = LOG;
    const dropped = Object.fromEntries(outdated(known, mark).map((other) => [keyOf(other), null]));
    const data = { ...dropped, version: VERSION, [keyOf(mark)]: JSON.stringify({ request: mark.request, done: mark.done, held: mark.held }) };
    const patch = async (): Promise<Mark[]> => decode((await this.client.patch(LOG, { data }, options)).data);
    return this.context.retry(() => patch().catch(async (error: unknown) => {
      if (!isNotFound(error)) {
        throw error;
      }
      await this.client.create({ apiVersion, kind, metadata: { namespace, name } }, options)
        .catch((cause: unknown) => isConflict(cause) || Promise.reject(cause));
      return patch();
    }));
  }
}

function decode(data: Record<string, string> = {}): Mark[] {
  const name = `The ConfigMap ${LOG.namespace}/${LOG.name}`;
  if ((data.version ?? VERSION) !== VERSION) {
    throw new Error(`${name} has the format ${data.version}, and this handler knows only ${VERSION}. Use a newer cdk-eks-access`);
  }
  return Object.entries(data).filter(([key]) => MARK_KEY.test(key)).map(([key, value]) => {
    const [, resource, signedAt, kind] = MARK_KEY.exec(key)!;
    try {
      return { ...JSON.parse(value), resource, signedAt: Number(signedAt), isDelete: kind === 'delete' };
    } catch (cause) {
      throw new Error(`${name} is damaged at the key ${key}. Delete it: no access depends on it`, { cause });
    }
  });
}
