import * as fs from 'node:fs';
import * as path from 'node:path';
import type { AssetManifestArtifact, CloudAssembly, CloudFormationStackArtifact, NestedCloudAssemblyArtifact } from '@aws-cdk/cloud-assembly-api';
import { readText } from './files';
import { NESTED_STACK, StackSource, TemplateResource, TemplateSource, checkTemplate } from './template';
import { DECLARED_BY_METADATA, DeclaredBy } from '../../contract/assembly';
import { InputError } from '../errors';

const MAX_TEMPLATE_MIB = 128;
const MAX_NESTING = 20;
const NESTED_STACK_RESOURCE = /\.NestedStack\/[^/]*\.NestedStackResource$/;

interface MetadataEntry {
  readonly constructPath: string;
  readonly type: string;
  readonly data: unknown;
}

/** The stacks of a cloud assembly and of its stages, each after those that it depends on. */
export function stacksOf(assembly: CloudAssembly, depth: number = 0): StackSource[] {
  const { directory, manifest: { missing = [] }, artifacts } = assembly;
  if (depth > MAX_NESTING) {
    throw new InputError(`The stages of ${directory} are nested more than ${MAX_NESTING} deep.`);
  }
  if (missing.length > 0) {
    throw new InputError(`${directory} holds stand-ins, because the lookup ${missing[0].key} is pending. Run "cdk synth" with credentials.`);
  }
  return artifacts.flatMap((artifact) => {
    switch (artifact.manifest.type as string) {
      case 'cdk:cloud-assembly':
        return stacksOf((artifact as NestedCloudAssemblyArtifact).nestedAssembly, depth + 1);
      case 'aws:cloudformation:stack':
        return new StackReader(artifact as CloudFormationStackArtifact).read();
      default:
        return [];
    }
  });
}

class StackReader {
  private readonly metadata: MetadataEntry[];
  /** The construct paths of the nested stacks, the innermost first. */
  private readonly nestedPaths: string[];

  public constructor(private readonly stack: CloudFormationStackArtifact) {
    const byPath = Object.entries(stack.metadata);
    this.metadata = byPath.flatMap(([where, entries]) => entries.map(({ type, data }) => ({ constructPath: where.slice(1), type, data })));
    this.nestedPaths = byPath.map(([where]) => where.slice(1))
      .filter((where) => NESTED_STACK_RESOURCE.test(where))
      .map((where) => where.replace(NESTED_STACK_RESOURCE, ''))
      .sort((a, b) => b.length - a.length);
  }

  public read(): StackSource {
    const { stackName, templateFile, environment, cloudFormationExecutionRoleArn, tags } = this.stack;
    const known = (part: string): string | undefined => (part.startsWith('unknown-') ? undefined : part);
    return {
      ...this.template(templateFile, undefined, 0),
      name: stackName,
      account: known(environment.account),
      region: known(environment.region),
      executionRoleArn: cloudFormationExecutionRoleArn,
      tags,
      asset: (key) => {
        const file = this.assetFile(/([0-9a-f]{64})\.json$/.exec(key)?.[1] ?? '');
        const location = file && path.resolve(this.stack.assembly.directory, file);
        // A pipeline may keep the templates and drop the assets.
        return location && fs.existsSync(location) ? readText(location, MAX_TEMPLATE_MIB) : undefined;
      },
    };
  }

  private template(name: string, nestedPath: string | undefined, depth: number): TemplateSource {
    const { directory } = this.stack.assembly;
    if (depth > MAX_NESTING) {
      throw new InputError(`The stacks in ${this.stack.id} are nested more than ${MAX_NESTING} deep.`);
    }
    const file = path.resolve(directory, name);
    const template = checkTemplate(readJson(file), file);
    // A nested stack's metadata is among its parent's, and its logical ids may repeat the parent's.
    const own = this.metadata.filter(({ constructPath }) => this.nestedPaths.find((each) => constructPath.startsWith(`${each}/`)) === nestedPath);
    const ofType = (type: string): MetadataEntry[] => own.filter((entry) => entry.type === type);
    const paths = new Map(ofType('aws:cdk:logicalId').map(({ constructPath, data }) => [String(data), constructPath]));
    const declaredBy = ofType(DECLARED_BY_METADATA).map(({ constructPath, data }) => ({ ...data as DeclaredBy, holder: constructPath }));
    if (declaredBy.some(({ version }) => version !== 1)) {
      throw new InputError(`${directory} was synthesized by a later release of cdk-eks-access. Upgrade this one.`);
    }
    const nested = new Map<string, TemplateSource>();
    for (const [logicalId, resource] of Object.entries(template.Resources)) {
      const nestedFile = resource.Type === NESTED_STACK && this.nestedTemplateFile(resource);
      if (nestedFile) {
        const where = (paths.get(logicalId) ?? logicalId).replace(NESTED_STACK_RESOURCE, '');
        nested.set(logicalId, this.template(nestedFile, where, depth + 1));
      }
    }
    return { template, paths, declaredBy, nested };
  }

  private nestedTemplateFile({ Properties, Metadata }: TemplateResource): string | undefined {
    const hash = /([0-9a-f]{64})\.json/.exec(JSON.stringify(Properties?.TemplateURL ?? ''))?.[1];
    return (hash && this.assetFile(hash)) ?? Metadata?.['aws:asset:path'];
  }

  private assetFile(hash: string): string | undefined {
    const manifests = this.stack.dependencies.filter(({ manifest }) => manifest.type as string === 'cdk:asset-manifest') as AssetManifestArtifact[];
    return manifests.map(({ contents }) => contents.files?.[hash]).find(Boolean)?.source.path;
  }
}

function readJson(file: string): unknown {
  const text = readText(file, MAX_TEMPLATE_MIB);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new InputError(`${file} is not valid JSON (${(cause as Error).message}). Run "cdk synth" again.`, { cause });
  }
}
