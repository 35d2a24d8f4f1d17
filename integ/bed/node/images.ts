import * as fs from 'node:fs';
import * as path from 'node:path';
import { imageFromDockerfile } from './dockerfile';
import { tool } from '../tools/installer';

/** What the node runs in place of a container image. Every image also sees the machine's /usr, read-only, but for /usr/local. */
export interface Image {
  readonly entrypoint?: string[];
  readonly cmd?: string[];
  readonly env?: Record<string, string>;
  /** `uid`, `uid:gid` or a name. @default root */
  readonly user?: string;
  /** @default / */
  readonly workdir?: string;
  /** Files and folders of this machine, by their path in the container. */
  readonly files?: Record<string, string>;
}

const BUILT_IN: Record<string, () => Image> = {
  'envoyproxy/envoy': () => ({ files: { '/usr/local/bin/envoy': tool('envoy') }, ...launcher('envoy') }),
  'node': () => ({ files: { '/usr/local/bin/node': process.execPath }, ...launcher('node') }),
  'busybox': () => ({ cmd: ['sh'] }),
};

/** The images that a node can "pull". */
export class Images {
  private readonly added = new Map<string, Image>();
  private readonly assets = new Map<string, () => Image>();

  /** `repository` has no tag, and may leave out leading parts such as the registry. */
  public add(repository: string, image: Image): void {
    this.added.set(repository, image);
  }

  /** Adds the Docker assets of a cloud assembly. The CDK tags each with its hash, so the tag alone finds it. */
  public addAssembly(directory: string, programs?: string): void {
    for (const entry of fs.readdirSync(directory, { withFileTypes: true })) {
      if (entry.isDirectory() && entry.name.startsWith('assembly-')) {
        this.addAssembly(path.join(directory, entry.name), programs);
      } else if (entry.name.endsWith('.assets.json')) {
        const { dockerImages = {} } = JSON.parse(fs.readFileSync(path.join(directory, entry.name), 'utf8'));
        Object.values<DockerAsset>(dockerImages).forEach((asset) => this.addAsset(directory, asset, programs));
      }
    }
  }

  public pull(reference: string): Image {
    const [, repository, tag] = /^([^@]*?)(?::([^:/@]+))?(?:@.*)?$/.exec(reference)!;
    const asset = this.assets.get(tag);
    if (asset) {
      return asset();
    }
    const names = repository.split('/').map((_, index, parts) => parts.slice(index).join('/'));
    const name = names.find((each) => this.added.has(each) || Object.hasOwn(BUILT_IN, each));
    if (name === undefined) {
      throw new Error(`The node has no program for the image ${reference}. Give it one with addImage() or addAssembly().`);
    }
    return this.added.get(name) ?? BUILT_IN[name]();
  }

  /** `directory` is what the asset's own is relative to. */
  public addAsset(directory: string, { source, destinations }: DockerAsset, programs?: string): void {
    const context = path.resolve(directory, source.directory);
    const build = (): Image =>
      imageFromDockerfile(context, source.dockerFile ?? 'Dockerfile', source.dockerBuildArgs ?? {}, (base) => this.pull(base), programs);
    Object.values(destinations).forEach(({ imageTag }) => this.assets.set(imageTag, build));
  }
}

export interface DockerAsset {
  readonly source: { directory: string; dockerFile?: string; dockerBuildArgs?: Record<string, string> };
  readonly destinations: Record<string, { imageTag: string }>;
}

/** The entry point of both official images: arguments that begin with a flag go to the program. */
function launcher(program: string): Image {
  return { entrypoint: ['sh', '-c', `case $1 in -*) exec ${program} "$@";; esac; exec "$@"`, 'entrypoint'], cmd: [program] };
}
