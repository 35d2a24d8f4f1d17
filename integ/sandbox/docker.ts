import * as fs from 'node:fs';
import * as path from 'node:path';
import { parseArgs } from 'node:util';
import { Bed } from '../bed/bed';
import { BedNode } from '../bed/node';
import { DockerAsset } from '../bed/node/images';

const BUILD_OPTIONS = {
  'tag': { type: 'string' },
  'file': { type: 'string' },
  'build-arg': { type: 'string', multiple: true },
  'platform': { type: 'string' },
} as const;

/** The commands with which the CDK publishes an image. Nothing is built: the node follows the Dockerfile when it runs a pod. */
export class Docker {
  private readonly built = new Map<string, DockerAsset['source']>();

  public constructor(private readonly bed: Bed, private readonly node: BedNode, private readonly folder: string) {}

  public run([command, ...args]: string[], directory: string): void {
    const commands: Record<string, () => unknown> = {
      login: () => undefined,
      images: () => undefined,
      inspect: () => this.image(args[0]),
      build: () => this.build(args, directory),
      tag: () => this.built.set(args[1], this.image(args[0])),
      push: () => this.push(args[0]),
    };
    if (!Object.hasOwn(commands, command)) {
      throw new Error(`The sandbox's stand-in for Docker has no '${command}'. To bundle assets in a container, run 'cdk synth' in another `
        + "shell, then 'cdk deploy --app cdk.out' in this one.");
    }
    commands[command]();
  }

  private image(name: string): DockerAsset['source'] {
    const source = this.built.get(name);
    if (!source) {
      throw new Error(`No such image: ${name}`);
    }
    return source;
  }

  private build(args: string[], directory: string): void {
    const { values, positionals } = parseArgs({ args, options: BUILD_OPTIONS, allowPositionals: true });
    // A copy, since a pod may start after the next synth has replaced cdk.out.
    const context = fs.mkdtempSync(path.join(this.folder, 'image-'));
    fs.cpSync(path.resolve(directory, positionals[0]), context, { recursive: true });
    const buildArgs = (values['build-arg'] ?? []).map((each) => each.split(/=(.*)/s));
    this.built.set(values.tag!, { directory: context, dockerFile: values.file, dockerBuildArgs: Object.fromEntries(buildArgs) });
  }

  private push(reference: string): void {
    const [, registry, repository, imageTag] = /^([^/]+)\/(.+):([^:]+)$/.exec(reference) ?? [];
    const ecr = [...this.bed.environments.values()].map((aws) => aws.ecr).find((each) => each.registry === registry);
    if (!ecr) {
      throw new Error(`${reference} is in none of the sandbox's registries.`);
    }
    ecr.tags(repository).add(imageTag);
    this.node.addAsset({ source: this.image(reference), destinations: { ecr: { imageTag } } });
  }
}
