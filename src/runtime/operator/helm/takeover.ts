import { belongsTo } from './marks';
import { InventoryItem } from '../../apply';
import { KubeObject, ObjectRef, UnknownKindError, describeRef, isForbidden, refOf } from '../../kube';
import { releaseOf } from '../controller/component';
import { Pass } from '../controller/pass';
import { RenderError, Renderer } from '../generate';
import { Connection } from '../identity/connections';
import { failed } from '../result';

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const LABEL_VALUE = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;
const MAX_RECORDS = 1000;

export interface InstalledRelease {
  readonly revision: number;
  /** Its objects, so that those which the Component lacks are pruned. */
  readonly inventory: InventoryItem[];
}

/** The records that Helm, or Flux's helm-controller, keeps of a release that a Component takes over. They are read as the tenant. */
export class HelmReleases {
  public constructor(private readonly renderer: Renderer) {}

  public async find(pass: Pass, target: Connection): Promise<InstalledRelease | undefined> {
    const records = pass.component.spec.adoptionPolicy === 'Never' ? [] : await this.records(pass, target);
    const [latest] = records;
    if (!latest || latest.metadata.labels!.status === 'uninstalled') {
      return undefined;
    }
    const deployed = records.find(({ metadata }) => metadata.labels!.status === 'deployed') ?? latest;
    const release = releaseOf(pass.component);
    const inventory = new Map<string, InventoryItem>();
    for (const record of new Set([latest, deployed])) {
      for (const ref of (await this.read(pass, target, record)).objects) {
        const live = await target.client.get({ namespace: release.namespace, ...ref }, { metadataOnly: true, signal: pass.signal })
          .catch((error: unknown) => error instanceof UnknownKindError ? undefined : Promise.reject(error));
        if (live && belongsTo(live, release)) {
          inventory.set(live.metadata.uid!, { ...refOf(live), phase: 'Applied', uid: live.metadata.uid });
        }
      }
    }
    return { revision: versionOf(latest), inventory: [...inventory.values()] };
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
    for (const namespace of LABEL_VALUE.test(release.name) ? new Set([release.namespace, pass.component.metadata.namespace]) : []) {
      const options = { namespace, labelSelector: `owner=helm,name=${release.name}`, metadataOnly: true, max: MAX_RECORDS, signal: pass.signal };
      const { items } = await target.client.list(SECRET, options)
        .catch((error: unknown) => isForbidden(error) ? { items: [] } : Promise.reject(error));
      const records = items.filter((record) => versionOf(record) > 0).sort((a, b) => versionOf(b) - versionOf(a));
      if (records.length > 0 && (await this.read(pass, target, records[0])).namespace === release.namespace) {
        return records;
      }
    }
    return [];
  }

  private async read({ component, signal }: Pass, { client }: Connection, record: KubeObject): Promise<{ namespace: string; objects: ObjectRef[] }> {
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
