import { LRUCache } from 'lru-cache';
import { SourceFiles } from './archive';
import { ResolvedSource, sizeOf } from './archives';
import { BlueprintSpec, COMPONENT_API_VERSION, NamedReference } from '../../../contract/component';
import { Informer, KubeClient, KubeObject, ObjectHeader } from '../../kube';
import { Source } from '../generate/types';
import { pending } from '../result';

const TYPE = { apiVersion: COMPONENT_API_VERSION, kind: 'Blueprint' };
const CACHE_BYTES = 32 * 1024 * 1024;

interface Version extends Required<NamedReference> {
  readonly uid: string;
  readonly generation: number;
}

interface Loaded {
  readonly version: Version;
  readonly source: Source;
}

/** Watches every Blueprint's metadata, and holds the files of those in use only. */
export class Blueprints {
  public readonly informer: Informer<Version>;
  private readonly loaded = new LRUCache<string, Loaded>({ maxSize: CACHE_BYTES, sizeCalculation: ({ source }) => sizeOf(source) });
  private readonly loading = new Map<string, Promise<Loaded>>();

  public constructor(private readonly client: KubeClient, onChange: (blueprint: NamedReference) => void, onError: (error: Error) => void) {
    this.informer = new Informer(client, {
      ...TYPE,
      metadataOnly: true,
      transform: versionOf,
      onError,
      onChange: ({ object, previous }) => {
        if (object.generation !== previous?.generation) {
          this.loaded.delete(cacheKey(previous ?? object));
          onChange(object);
        }
      },
    });
  }

  public async offer({ namespace, name }: Required<NamedReference>): Promise<ResolvedSource> {
    const watched = this.informer.get(namespace, name);
    return offerOf(await (watched ? this.loaded.get(cacheKey(watched)) ?? this.readOnce(watched) : this.read(namespace, name)));
  }

  private readOnce(version: Version): Promise<Loaded> {
    const key = cacheKey(version);
    if (!this.loading.has(key)) {
      this.loading.set(key, this.read(version.namespace, version.name).finally(() => this.loading.delete(key)));
    }
    return this.loading.get(key)!;
  }

  private async read(namespace: string, name: string): Promise<Loaded> {
    const blueprint = await this.client.get({ ...TYPE, namespace, name });
    if (!blueprint) {
      throw pending('SourceNotReady', `Waiting for Blueprint ${namespace}/${name}, which does not exist.`);
    }
    const loaded = load(blueprint);
    this.loaded.set(cacheKey(loaded.version), loaded);
    return loaded;
  }
}

export function blueprintOffer(blueprint: KubeObject): ResolvedSource {
  return offerOf(load(blueprint));
}

function offerOf({ version: { namespace, name, generation }, source }: Loaded): ResolvedSource {
  const artifact = { url: `blueprint://${namespace}/${name}`, digest: source.digest, revision: `generation:${generation}` };
  return { artifact, load: async () => source };
}

function load(blueprint: KubeObject): Loaded {
  const version = versionOf(blueprint);
  const spec: BlueprintSpec = blueprint.spec ?? {};
  const files = new SourceFiles(`Blueprint ${version.namespace}/${version.name}`);
  Object.entries(spec.files ?? {}).forEach(([path, text]) => files.add(path, Buffer.from(text)));
  Object.entries(spec.binaryFiles ?? {}).forEach(([path, text]) => files.add(path, Buffer.from(text, 'base64')));
  return { version, source: files.source() };
}

function versionOf({ metadata: { namespace, name, uid, generation } }: ObjectHeader): Version {
  return { namespace: namespace!, name, uid: uid!, generation: generation! };
}

function cacheKey({ uid, generation }: Version): string {
  return `${uid} ${generation}`;
}
