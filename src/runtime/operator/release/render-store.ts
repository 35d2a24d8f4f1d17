import { promisify } from 'node:util';
import * as zlib from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { KeptRender, RENDER_VERSION, decodeRender, encodeRender } from './kept-render';
import { KubeClient, KubeObject, ObjectRef, isConflict, isForbidden, isNotFound } from '../../kube';
import { Logger } from '../../program';
import { Pass } from '../controller/pass';
import { failed } from '../result';

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const SECRET_TYPE = 'eks-access.dev/render';
const UID_LABEL = 'eks-access.dev/component-uid';
const COMPONENT_ANNOTATION = 'eks-access.dev/component';
const FORMAT_ANNOTATION = 'eks-access.dev/format';
/** After compression. A Secret holds 1 MiB. */
const MAX_STORED_BYTES = 1_000_000;
const CACHE_BYTES = 32 * 2 ** 20;
/** A pass that works with a longer text keeps its namespace's turn until it ends. */
const LARGE_BYTES = 256 * 1024;

/**
 * Keeps renders as Secrets in the operator's own namespace, where tenants cannot alter them, and the recent ones in memory too.
 *
 * An operator that may not use those Secrets has its memory alone.
 */
export class RenderStore {
  private readonly recent = new LRUCache<string, string>({ maxSize: CACHE_BYTES, sizeCalculation: (text) => text.length });
  private warned = false;

  public constructor(private readonly client: KubeClient, private readonly namespace: string, private readonly log: Logger) {}

  /** Each call gives a copy of its own. */
  public async load(pass: Pass, revision: number): Promise<KeptRender | undefined> {
    const ref = this.refOf(pass, revision);
    const cached = this.recent.get(ref.name);
    if (cached && cached.length <= LARGE_BYTES) {
      return decodeRender(cached);
    }
    await pass.turn.take();
    const text = cached ?? await this.read(pass, ref);
    this.weigh(pass, text ?? '');
    if (text) {
      this.recent.set(ref.name, text);
    }
    return text ? decodeRender(text) : undefined;
  }

  /**
   * Returns the render to apply. If an earlier leader stored one of the same inputs for this new revision, it is that one,
   * whose random values may be in the cluster already.
   */
  public async add(pass: Pass, revision: number, render: KeptRender): Promise<KeptRender> {
    try {
      await this.write(pass, revision, render, false);
      return render;
    } catch (error) {
      if (!isConflict(error)) {
        throw error;
      }
    }
    this.recent.delete(this.refOf(pass, revision).name);
    const earlier = await this.load(pass, revision);
    if (earlier?.inputsDigest === render.inputsDigest && earlier.server === render.server && !earlier.partial) {
      return earlier;
    }
    await this.replace(pass, revision, render);
    return render;
  }

  public async replace(pass: Pass, revision: number, render: KeptRender): Promise<void> {
    await this.write(pass, revision, render, true).catch((error: unknown) =>
      isNotFound(error) ? this.write(pass, revision, render, false) : Promise.reject(error));
  }

  public async remove(pass: Pass, revisions: readonly number[]): Promise<void> {
    await Promise.all(revisions.map(async (revision) => {
      const ref = this.refOf(pass, revision);
      this.recent.delete(ref.name);
      await this.client.delete(ref, { signal: pass.signal }).catch((error: unknown) => this.tolerate(error));
    }));
  }

  /** Deletes the renders of Components that went without the operator, as when their finalizer was removed by hand. */
  public async sweep(exists: (component: string, uid: string) => boolean, signal: AbortSignal): Promise<void> {
    const transform = ({ metadata }: KubeObject): string[] =>
      exists(metadata.annotations?.[COMPONENT_ANNOTATION] ?? '', metadata.labels![UID_LABEL]) ? [] : [metadata.name];
    const { namespace } = this;
    try {
      const { items } = await this.client.list(SECRET, { namespace, labelSelector: UID_LABEL, metadataOnly: true, transform, signal });
      for (const name of items.flat()) {
        await this.client.delete({ ...SECRET, namespace, name }, { signal });
      }
    } catch (error) {
      this.tolerate(error);
    }
  }

  private async read(pass: Pass, ref: ObjectRef): Promise<string | undefined> {
    const secret = await this.client.get(ref, { signal: pass.signal }).catch((error: unknown) => this.tolerate(error));
    if (!secret) {
      return undefined;
    }
    const format = secret.metadata.annotations?.[FORMAT_ANNOTATION];
    if (format !== String(RENDER_VERSION)) {
      throw failed('UnknownFormat', `The render in Secret ${ref.namespace}/${ref.name} has format ${format}, `
        + `and this operator knows ${RENDER_VERSION}. Upgrade it.`);
    }
    const text = await promisify(zlib.gunzip)(Buffer.from(secret.data?.render ?? '', 'base64')).catch((cause: unknown) => {
      throw failed('UnknownFormat', `The render in Secret ${ref.namespace}/${ref.name} is damaged. Delete it, to have it made again.`, { cause });
    });
    return text.toString();
  }

  private async write(pass: Pass, revision: number, render: KeptRender, exists: boolean): Promise<void> {
    const { namespace, name } = this.refOf(pass, revision);
    const text = encodeRender(render);
    this.weigh(pass, text);
    if (this.recent.get(name) === text) {
      return;
    }
    let packed = await pack(text);
    if (packed.length > MAX_STORED_BYTES) {
      pass.log.warn({ revision, bytes: packed.length }, 'The render is too large to store whole, so it cannot be rolled back to');
      packed = await pack(encodeRender({ ...render, objects: [], secrets: [], partial: true }));
    }
    if (packed.length > MAX_STORED_BYTES) {
      throw failed('RenderFailed', `The hooks, the random values and the lookups of its own objects take ${packed.length} bytes when compressed, `
        + `and the limit is ${MAX_STORED_BYTES}. Split the source over several Components.`);
    }
    const labels = { [UID_LABEL]: pass.component.metadata.uid };
    const annotations = { [COMPONENT_ANNOTATION]: pass.key, [FORMAT_ANNOTATION]: String(RENDER_VERSION) };
    const secret = { ...SECRET, type: SECRET_TYPE, metadata: { namespace, name, labels, annotations }, data: { render: packed.toString('base64') } };
    const options = { signal: pass.signal };
    await (exists ? this.client.replace(secret, options) : this.client.create(secret, options)).catch((error: unknown) => this.tolerate(error));
    this.recent.set(name, text);
  }

  private weigh(pass: Pass, text: string): void {
    if (text.length > LARGE_BYTES) {
      pass.turn.keep();
    }
    pass.turn.giveBack();
  }

  private tolerate(error: unknown): undefined {
    if (!isForbidden(error)) {
      throw error;
    }
    if (!this.warned) {
      this.warned = true;
      this.log.warn({ namespace: this.namespace, error: (error as Error).message }, 'Cannot use the stored renders, so only those in memory count');
    }
    return undefined;
  }

  private refOf({ component }: Pass, revision: number): ObjectRef {
    return { ...SECRET, namespace: this.namespace, name: `render.${component.metadata.uid}.${revision}` };
  }
}

/** zlib's default tables are a quarter of a megabyte, which most renders are far below. */
async function pack(text: string): Promise<Buffer> {
  return text.length < 16_384 ? zlib.gzipSync(text, { memLevel: 4, windowBits: 12, chunkSize: 2048 }) : promisify(zlib.gzip)(text);
}
