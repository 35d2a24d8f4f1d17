import { isUtf8 } from 'node:buffer';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { IConstruct } from 'constructs';
import { BlueprintSpec } from '../contract/component';
import { describeManifest, flattenManifests, manifestProblem } from '../contract/manifest';
import { MAX_MANIFEST_BYTES, parseManifests } from '../contract/manifest-yaml';
import { fail } from '../private/diagnostics';

/** etcd takes 1.5 MiB, and the server adds its own bookkeeping for each file. */
const MAX_BLUEPRINT_BYTES = 1024 * 1024;

/** The manifests in a file, or in the .yaml, .yml and .json files directly in a folder, by name. */
export function readManifests(scope: IConstruct, location: string): unknown[] {
  if (!fs.existsSync(location)) {
    fail(scope, `there is no file or folder '${path.resolve(location)}'. Give the path of a YAML or JSON file, or of a folder of them.`);
  }
  const files = fs.statSync(location).isDirectory()
    ? fs.readdirSync(location).filter((name) => /^[^.].*\.(ya?ml|json)$/i.test(name)).sort().map((name) => path.join(location, name))
    : [location];
  const manifests = files.flatMap((file) => readFile(scope, file));
  if (manifests.length === 0) {
    // An empty set would prune everything that the files held before.
    fail(scope, `'${location}' holds no manifest. Check the path, or remove it from the list.`);
  }
  return manifests;
}

/** Everything under a folder but .git, as the spec of a Blueprint. */
export function readBlueprint(scope: IConstruct, folder: string): BlueprintSpec {
  if (!fs.existsSync(folder) || !fs.statSync(folder).isDirectory()) {
    fail(scope, `there is no folder '${path.resolve(folder)}'. Give the folder of a Helm chart or a kustomization.`);
  }
  const text: [string, string][] = [];
  const binary: [string, string][] = [];
  let size = 0;
  const walk = (relative: string, ancestors: string[]): void => {
    const location = path.join(folder, relative);
    const stats = fs.statSync(location, { throwIfNoEntry: false }) ?? fail(scope, `'${location}' is a link to nothing. Remove it.`);
    if (stats.isDirectory()) {
      const real = fs.realpathSync(location);
      if (ancestors.includes(real)) {
        fail(scope, `'${location}' is a link to a folder that holds it. Remove it.`);
      }
      fs.readdirSync(location).filter((name) => name !== '.git').sort()
        .forEach((name) => walk(path.posix.join(relative, name), [...ancestors, real]));
    } else if (stats.isFile()) {
      const bytes = stats.size > MAX_BLUEPRINT_BYTES ? undefined : fs.readFileSync(location);
      const isText = bytes && isUtf8(bytes) && !bytes.includes(0);
      const content = bytes?.toString(isText ? 'utf8' : 'base64');
      size += 2 * relative.length + (content === undefined ? stats.size : Buffer.byteLength(JSON.stringify(content)));
      if (content === undefined || size > MAX_BLUEPRINT_BYTES) {
        fail(scope, `the files in '${folder}' take more than the 1 MiB that a Blueprint holds. Use ComponentSource.fromAsset().`);
      }
      (isText ? text : binary).push([relative, content]);
    }
  };
  walk('', []);
  if (text.length + binary.length === 0) {
    fail(scope, `the folder '${folder}' is empty. Give the folder of a Helm chart or a kustomization.`);
  }
  return { files: Object.fromEntries(text), binaryFiles: binary.length > 0 ? Object.fromEntries(binary) : undefined };
}

function readFile(scope: IConstruct, file: string): unknown[] {
  const { size } = fs.statSync(file, { throwIfNoEntry: false }) ?? fail(scope, `'${file}' is a link to nothing. Remove it.`);
  if (size > MAX_MANIFEST_BYTES) {
    fail(scope, `${file} has ${size} bytes, and the most is ${MAX_MANIFEST_BYTES / 2 ** 20} MiB. Split it.`);
  }
  let manifests: unknown[];
  try {
    manifests = flattenManifests(parseManifests(fs.readFileSync(file), file));
  } catch (error) {
    fail(scope, `${(error as Error).message}.`);
  }
  manifests.forEach((manifest, position) => {
    const problem = manifestProblem(manifest);
    if (problem) {
      fail(scope, `${describeManifest(manifest, position)} in ${file}: ${problem}`);
    }
  });
  return manifests;
}
