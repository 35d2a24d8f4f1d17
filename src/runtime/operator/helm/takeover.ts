import { LRUCache } from 'lru-cache';
import { belongsTo } from './marks';
import { ComponentStatus } from '../../../contract/component';
import { InventoryItem } from '../../apply';
import { KubeObject, UnknownKindError, describeRef, isForbidden, refOf } from '../../kube';
import { releaseOf } from '../controller/component';
import { Pass } from '../controller/pass';
import { RenderError, Renderer } from '../generate';
import { Connection } from '../identity/connections';
import { KeptRender } from '../release/kept-render';
import { failed } from '../result';

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const MAX_RECORDS = 20_000;

export interface InstalledRelease {
  readonly revision: number;
  /** Its objects, so that those which the Component lacks are pruned. */
  readonly inventory: InventoryItem[];
  /** The revision that Helm has deployed, to roll back to. */
  readonly deployed?: { readonly revision: number; readonly render: KeptRender };
}

interface HelmRecord extends Pick<KeptRender, 'objects' | 'hooks'> {
  readonly namespace: string;
  /** The chart's. */
  readonly version: string;
}

/** Only a takeover begins past revision 1. Until the Component has been ready, the release is still Helm's too. */
export function isTakingOver({ appliedGeneration, revision = 1 }: ComponentStatus): boolean {
  return appliedGeneration === undefined && revision > 1;
}

/** The records that Helm, or Flux's helm-controller, keeps of a release that a Component takes over. They are read as the tenant. */
export class HelmReleases {
  private readonly lists = new LRUCache<string, { startedAt: number; records: Promise<KubeObject[]> }>({ max: 100, ttl: 10_000, ttlAutopurge: true });

  public constructor(private readonly renderer: Renderer) {}

  public async find(pass: Pass, target: Connection): Promise<InstalledRelease | undefined> {
    const records = pass.component.spec.adoptionPolicy === 'Never' ? [] : await this.records(pass, target);
    const [latest] = records;
    if (!latest || latest.metadata.labels!.status === 'uninstalled') {
      return undefined;
    }
    const deployed = records.find(({ metadata }) => metadata.labels!.status === 'deployed');
    const release = releaseOf(pass.component);
    const inventory = new Map<string, InventoryItem>();
    let render: KeptRender | undefined;
    for (const record of new Set([latest, deployed ?? latest])) {
      const { objects, hooks, version } = await this.read(pass, target, record);
      const artifact = { url: describeRef(refOf(record)), digest: record.metadata.uid!, revision: version };
      const unknown = { inputsDigest: '', crds: [], reads: [], draws: {}, secrets: [] };
      render = { ...unknown, artifact, server: target.server, release, isChart: true, objects, hooks };
      for (const ref of (objects as KubeObject[]).map(refOf).filter(({ name }) => name)) {
        const live = await target.client.get({ namespace: release.namespace, ...ref }, { metadataOnly: true, signal: pass.signal })
          .catch((error: unknown) => error instanceof UnknownKindError ? undefined : Promise.reject(error));
        if (live && belongsTo(live, release)) {
          inventory.set(live.metadata.uid!, { ...refOf(live), phase: 'Applied', uid: live.metadata.uid });
        }
      }
    }
    const fallback = deployed && { revision: versionOf(deployed), render: render! };
    return { revision: versionOf(latest), inventory: [...inventory.values()], deployed: fallback };
  }

  /** Deletes the records, so that Helm knows of no release to uninstall. */
  public async retire(pass: Pass, target: Connection): Promise<void> {
    for (const record of await this.records(pass, target)) {
      await target.client.delete(refOf(record), { uid: record.metadata.uid, signal: pass.signal });
    }
  }

  /** The newest first. Flux keeps them beside its HelmRelease, which a Component in the same namespace replaces. */
  private async records(pass: Pass, target: Connection): Promise<KubeObject[]> {
    const release = releaseOf(pass.component);
    for (const namespace of new Set([release.namespace, pass.component.metadata.namespace])) {
      const records = (await this.list(pass, target, namespace))
        .filter((record) => record.metadata.labels!.name === release.name && versionOf(record) > 0)
        .sort((a, b) => versionOf(b) - versionOf(a));
      if (records.length > 0 && (await this.read(pass, target, records[0])).namespace === release.namespace) {
        return records;
      }
    }
    return [];
  }

  /** Components that arrive together share one list. */
  private list({ queuedAt, signal }: Pass, target: Connection, namespace: string): Promise<KubeObject[]> {
    const key = `${target.id} ${namespace}`;
    const last = this.lists.get(key);
    if (last && last.startedAt > queuedAt) {
      return last.records;
    }
    const transform = ({ metadata: { name, uid, labels } }: KubeObject): KubeObject => ({ ...SECRET, metadata: { namespace, name, uid, labels } });
    const options = { namespace, labelSelector: 'owner=helm', metadataOnly: true, cached: true, max: MAX_RECORDS, transform, signal };
    const records = target.client.list(SECRET, options).then(({ items }) => items, (error) => isForbidden(error) ? [] : Promise.reject(error));
    this.lists.set(key, { startedAt: performance.now(), records });
    return records;
  }

  private async read({ component, signal }: Pass, { client }: Connection, record: KubeObject): Promise<HelmRecord> {
    const data = Buffer.from((await client.get(refOf(record), { signal }))?.data?.release ?? '', 'base64');
    try {
      return await this.renderer.task({ task: 'helmRelease', data, tenant: component.metadata.namespace, signal });
    } catch (cause) {
      const refused = cause instanceof RenderError && cause.reason === 'Invalid';
      throw refused ? failed('OwnershipConflict', `${describeRef(refOf(record))} names this release, but ${cause.message}. Delete it.`) : cause;
    }
  }
}

function versionOf({ metadata }: KubeObject): number {
  return /^\d{1,9}$/.test(metadata.labels?.version ?? '') ? Number(metadata.labels!.version) : 0;
}
