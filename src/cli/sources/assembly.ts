import * as fs from 'node:fs';
import * as path from 'node:path';
import { readText } from './files';
import { NESTED_STACK, StackSource, TemplateSource, checkTemplate } from './template';
import { DECLARED_BY_METADATA, DeclaredBy } from '../../contract/assembly';
import { CliError } from '../errors';

const LARGEST_FILE_MIB = 128;
const DEEPEST_NESTING = 20;

type Metadata = Record<string, { readonly type: string; readonly data: unknown }[]>;

interface Artifact {
  readonly type: string;
  readonly environment?: string;
  readonly displayName?: string;
  readonly dependencies?: string[];
  readonly metadata?: Metadata;
  readonly additionalMetadataFile?: string;
  readonly properties: Record<string, string>;
}

/** The stacks of a cloud assembly and of its stages, each after those that it depends on. */
export function readAssembly(directory: string): StackSource[] {
  if (!fs.existsSync(path.join(directory, 'manifest.json'))) {
    const why = fs.existsSync(directory) ? 'it has no manifest.json' : 'it does not exist';
    throw new CliError(`${directory} is not a cloud assembly: ${why}. Run "cdk synth", and give the folder that it writes, usually cdk.out.`);
  }
  try {
    return stacksIn(directory, 0);
  } catch (error) {
    if (error instanceof TypeError) {
      throw new CliError(`The cloud assembly ${directory} is damaged (${error.message}). Run "cdk synth" again.`, undefined, { cause: error });
    }
    throw error;
  }
}

function stacksIn(directory: string, depth: number): StackSource[] {
  const manifest = readJson<{ version?: string; artifacts?: Record<string, Artifact>; missing?: { key: string }[] }>(directory, 'manifest.json');
  if (typeof manifest.version !== 'string' || depth > DEEPEST_NESTING) {
    throw new TypeError(depth > 0 ? `its stages are nested more than ${DEEPEST_NESTING} deep` : 'manifest.json has no version');
  }
  if (manifest.missing?.length) {
    throw new CliError(`${directory} holds stand-ins, because the lookup ${manifest.missing[0].key} is pending. Run "cdk synth" with credentials.`);
  }
  const artifacts = new Map(Object.entries(manifest.artifacts ?? {}));
  const stacks: StackSource[] = [];
  const seen = new Set<string>();
  const visit = (id: string): void => {
    const artifact = artifacts.get(id);
    if (!artifact || seen.has(id)) {
      return;
    }
    seen.add(id);
    const dependencies = artifact.dependencies ?? [];
    dependencies.forEach(visit);
    if (artifact.type === 'cdk:cloud-assembly') {
      stacks.push(...stacksIn(path.join(directory, artifact.properties.directoryName), depth + 1));
    } else if (artifact.type === 'aws:cloudformation:stack') {
      const assets = dependencies.map((other) => artifacts.get(other)).filter((other) => other?.type === 'cdk:asset-manifest');
      stacks.push(readStack(directory, id, artifact, assets.map((other) => other!.properties.file)));
    }
  };
  [...artifacts.keys()].forEach(visit);
  return stacks;
}

function readStack(directory: string, id: string, artifact: Artifact, assetManifests: string[]): StackSource {
  const { properties, environment = '', additionalMetadataFile } = artifact;
  const [account, region] = environment.replace('aws://', '').split('/').map((part) => (part.startsWith('unknown-') ? undefined : part));
  const metadata = [artifact.metadata ?? {}, additionalMetadataFile ? readJson<Metadata>(directory, additionalMetadataFile) : {}]
    .flatMap((each) => Object.entries(each))
    .flatMap(([where, items]) => items.map(({ type, data }) => ({ where: where.slice(1), type, data })));

  // A nested stack's metadata is among its parent's, and its logical ids may repeat the parent's.
  const nestedPath = (resourcePath: string): string => resourcePath.replace(/\.NestedStack\/[^/]*\.NestedStackResource$/, '');
  const nestedPaths = [...new Set(metadata.map(({ where }) => where))].filter((where) => nestedPath(where) !== where).map(nestedPath)
    .sort((a, b) => b.length - a.length);
  const assetFile = (url: unknown): string | undefined => {
    const hash = /([0-9a-f]{64})\.json/.exec(JSON.stringify(url))?.[1] ?? '';
    return assetManifests.map((file) => readJson<{ files?: Record<string, { source: { path: string } }> }>(directory, file).files?.[hash])
      .find(Boolean)?.source.path;
  };

  const readTemplate = (file: string, scope: string | undefined, depth: number): TemplateSource => {
    if (depth > DEEPEST_NESTING) {
      throw new TypeError(`the stacks in ${id} are nested more than ${DEEPEST_NESTING} deep`);
    }
    const template = checkTemplate(readJson(directory, file), path.join(directory, file));
    const own = metadata.filter(({ where }) => nestedPaths.find((nested) => where.startsWith(`${nested}/`)) === scope);
    const paths = new Map(own.filter(({ type }) => type === 'aws:cdk:logicalId').map(({ where, data }) => [String(data), where]));
    const declaredBy = own.filter(({ type }) => type === DECLARED_BY_METADATA).map(({ where, data }) => ({ ...data as DeclaredBy, holder: where }));
    if (declaredBy.some(({ version }) => version !== 1)) {
      throw new CliError(`${directory} was synthesized by a later release of cdk-eks-access. Upgrade this one.`);
    }
    const nested = new Map<string, TemplateSource>();
    for (const [logicalId, { Type, Properties, Metadata: about }] of Object.entries(template.Resources)) {
      const nestedFile = Type === NESTED_STACK && (assetFile(Properties?.TemplateURL ?? '') ?? about?.['aws:asset:path']);
      if (nestedFile) {
        nested.set(logicalId, readTemplate(nestedFile, nestedPath(paths.get(logicalId) ?? logicalId), depth + 1));
      }
    }
    return { template, paths, declaredBy, nested };
  };
  return {
    ...readTemplate(properties.templateFile, undefined, 0),
    name: properties.stackName ?? id,
    account,
    region,
    executionRoleArn: properties.cloudFormationExecutionRoleArn,
  };
}

function readJson<T>(directory: string, name: string): T {
  const file = path.resolve(directory, name);
  const text = readText(file, LARGEST_FILE_MIB);
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new CliError(`${file} is not valid JSON (${(cause as Error).message}). Run "cdk synth" again.`, undefined, { cause });
  }
}
