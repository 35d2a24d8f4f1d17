import * as fs from 'node:fs';
import * as path from 'node:path';
import { KubeObject } from '../kube-client';
import { NodeApi, pause } from './api';
import { AtomicFolder, VolumeFile } from './atomic-folder';
import { dataOf, downwardValue } from './environment';
import { RotationOptions, Token, Tokens } from './tokens';
import { HAS_ALL_USERS } from './users';

const RENEWAL_CHECK_MS = 10_000;

/** ConfigMap, Secret and downward-API volumes are all kept in the shape of a projected one. */
interface Projected {
  readonly name: string;
  readonly sources: KubeObject[];
  readonly defaultMode: number;
  readonly folder: AtomicFolder;
}

/** One pod's volumes, kept up to date until `signal` aborts. */
export class Volumes {
  private readonly projected: Projected[] = [];
  /** By plural and name. */
  private readonly objects = new Map<string, KubeObject>();
  /** By the projection that asks for it. */
  private readonly issued = new Map<KubeObject, Token>();
  private holds = 0;
  private mounted = false;

  public constructor(
    private readonly root: string,
    private readonly pod: () => KubeObject,
    private readonly api: NodeApi,
    private readonly tokens: Tokens,
    private readonly signal: AbortSignal,
  ) {}

  public folderOf(volume: string): string {
    return path.join(this.root, volume);
  }

  public isReadOnly(volume: string): boolean {
    return this.projected.some(({ name }) => name === volume);
  }

  /** Starts to follow the ConfigMaps and Secrets. */
  public async prepare(): Promise<void> {
    for (const volume of this.pod().spec.volumes ?? []) {
      fs.mkdirSync(this.folderOf(volume.name), { recursive: true });
      fs.chmodSync(this.folderOf(volume.name), 0o777);
      if (!volume.emptyDir) {
        this.projected.push({ name: volume.name, ...asProjected(volume), folder: new AtomicFolder(this.folderOf(volume.name)) });
      }
    }
    const references = this.projected.flatMap(({ sources }) => sources).flatMap((source) => referenceOf(source)?.id ?? []);
    await Promise.all([...new Set(references)].map((id) => {
      const [plural, name] = id.split('/');
      const store = (object?: KubeObject): void => {
        this.objects.set(id, object);
        this.refresh();
      };
      const collection = `/api/v1/namespaces/${this.pod().metadata.namespace}/${plural}`;
      return this.api.follow(collection, { fieldSelector: `metadata.name=${name}` }, { changed: store, deleted: () => store() }, this.signal);
    }));
  }

  /** Writes the first contents. Throws while something that they need is missing. */
  public async mount(): Promise<void> {
    await this.renewTokens();
    this.projected.forEach((volume) => volume.folder.write(this.contentsOf(volume)));
    this.mounted = true;
    void this.keepTokensFresh();
  }

  public refresh(): void {
    if (!this.mounted || this.holds > 0 || this.signal.aborted) {
      return;
    }
    for (const volume of this.projected) {
      let contents: Record<string, VolumeFile>;
      try {
        contents = this.contentsOf(volume);
      } catch {
        // As with kubelet, a volume keeps its files when their source goes.
        continue;
      }
      volume.folder.write(contents);
    }
  }

  public hold(): () => void {
    this.holds++;
    return () => {
      this.holds--;
      this.refresh();
    };
  }

  public async rotateTokens(options: RotationOptions): Promise<void> {
    const projections = this.tokenProjections(options.volume);
    if (projections.length === 0) {
      throw new Error(`The pod ${this.pod().metadata.name} has no projected token${options.volume ? ` in the volume ${options.volume}` : ''}.`);
    }
    for (const projection of projections) {
      this.issued.set(projection, await this.tokens.issue(this.pod(), projection, options));
    }
    this.refresh();
  }

  private tokenProjections(volume?: string): KubeObject[] {
    const chosen = this.projected.filter(({ name }) => name === (volume ?? name));
    return chosen.flatMap(({ sources }) => sources).flatMap((source) => source.serviceAccountToken ?? []);
  }

  private async renewTokens(): Promise<void> {
    for (const projection of this.tokenProjections().filter((each) => (this.issued.get(each)?.renewAt ?? 0) <= Date.now())) {
      this.issued.set(projection, await this.tokens.issue(this.pod(), projection));
      this.refresh();
    }
  }

  private async keepTokensFresh(): Promise<void> {
    while (!this.signal.aborted) {
      // After a failure the old token stays until the next round.
      await this.renewTokens().catch(() => undefined);
      await pause(RENEWAL_CHECK_MS, this.signal);
    }
  }

  private contentsOf({ sources, defaultMode }: Projected): Record<string, VolumeFile> {
    const { fsGroup, runAsUser } = this.pod().spec.securityContext ?? {};
    const files: Record<string, VolumeFile> = {};
    const add = (item: KubeObject, data: Buffer, owner: number = 0): void => {
      const mode: number = item.mode ?? defaultMode;
      // eslint-disable-next-line no-bitwise
      const shared = fsGroup === undefined ? mode : mode | 0o440;
      files[item.path] = { data, mode: shared, uid: HAS_ALL_USERS ? owner : 0, gid: HAS_ALL_USERS ? fsGroup ?? 0 : 0 };
    };
    for (const source of sources) {
      const reference = referenceOf(source);
      if (reference) {
        const object = this.objects.get(reference.id);
        const data = dataOf(reference.plural, object);
        const items: KubeObject[] = reference.items ?? Object.keys(data).map((key) => ({ key, path: key }));
        const missing = items.find(({ key }) => !data[key]);
        if ((!object || missing) && !reference.optional) {
          throw new Error(object ? `${reference.id} has no key ${missing.key}.` : `${reference.id} does not exist.`);
        }
        items.filter(({ key }) => data[key]).forEach((item) => add(item, data[item.key]));
      } else if (source.downwardAPI) {
        source.downwardAPI.items?.forEach((item: KubeObject) => add(item, Buffer.from(downwardValue(this.pod(), item))));
      } else if (source.serviceAccountToken) {
        const mode = fsGroup === undefined && runAsUser === undefined ? undefined : 0o600;
        add({ path: source.serviceAccountToken.path, mode }, Buffer.from(this.issued.get(source.serviceAccountToken)!.text), runAsUser);
      } else {
        throw new Error(`The node does not know the projection ${JSON.stringify(source)}.`);
      }
    }
    return files;
  }
}

function asProjected(volume: KubeObject): Pick<Projected, 'sources' | 'defaultMode'> {
  const { projected, configMap, secret, downwardAPI } = volume;
  const source = projected ?? configMap ?? secret ?? downwardAPI;
  if (!source) {
    throw new Error(`The node does not know the kind of the volume ${JSON.stringify(volume)}.`);
  }
  const sources = projected?.sources ?? [{ configMap, downwardAPI, secret: secret && { ...secret, name: secret.secretName } }];
  return { sources, defaultMode: source.defaultMode };
}

function referenceOf({ configMap, secret }: KubeObject): { id: string; plural: string; optional?: boolean; items?: KubeObject[] } | undefined {
  const plural = secret ? 'secrets' : 'configmaps';
  const reference = secret ?? configMap;
  return reference && { ...reference, plural, id: `${plural}/${reference.name}` };
}
