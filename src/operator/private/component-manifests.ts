import { posix } from 'node:path';
import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { BoundSource, SourceUser } from './source-bindings';
import { specProblem } from './spec-check';
import { BlueprintSpec, COMPONENT_API_VERSION } from '../../contract/component';
import { checkName, checkNamespace } from '../../manifests/workload';
import { fail, warn } from '../../private/diagnostics';
import { ComponentOptions } from '../component-operator-props';

export interface DeclaredComponent extends Pick<BoundSource, 'hosts'> {
  readonly manifests: Record<string, unknown>[];
}

/** Helm's limit for the name of a release. */
export const MAX_RELEASE_NAME = 53;

export function declareComponent(user: SourceUser, options: ComponentOptions): DeclaredComponent {
  const { scope } = user;
  const { namespace, name, path, values, serviceAccountName, spec = {} } = options;
  if (!options.source?._bind) {
    fail(scope, 'source is missing, or is no ComponentSource. Give one, such as ComponentSource.fromFolder(path).');
  }
  if (namespace === undefined || name === undefined) {
    fail(scope, 'a Component needs a namespace and a name. Give both.');
  }
  checkNamespace(scope, 'namespace', namespace);
  checkName(scope, 'name', name, spec.name ? 200 : MAX_RELEASE_NAME);
  checkName(scope, 'serviceAccountName', serviceAccountName);
  const object = (kind: string, objectName: string, content: object): Record<string, unknown> =>
    ({ apiVersion: COMPONENT_API_VERSION, kind, metadata: { namespace, name: objectName }, spec: content });
  const { sourceRef, digest, blueprint, hosts } = options.source._bind(user);
  const own = Object.entries({ sourceRef, digest, path, values, serviceAccountName }).filter(([, value]) => value !== undefined);
  const taken = own.find(([field]) => field in spec);
  const whole = { ...spec, ...Object.fromEntries(own) };
  const problem = taken ? `spec.${taken[0]} is set by another option already. Remove it from spec.` : specProblem(whole);
  if (problem) {
    fail(scope, problem);
  }
  if (blueprint) {
    checkFolder(scope, blueprint.spec, path ?? spec.path);
  }
  const component = object('Component', name, whole);
  return { manifests: blueprint ? [object('Blueprint', blueprint.name, blueprint.spec), component] : [component], hosts };
}

function checkFolder(scope: IConstruct, { files = {}, binaryFiles = {} }: BlueprintSpec, folder: string = ''): void {
  const prefix = posix.join('.', folder, '/').replace(/^\.\/$/, '');
  if (!Token.isUnresolved(folder) && !Object.keys({ ...files, ...binaryFiles }).some((file) => file.startsWith(prefix))) {
    fail(scope, `path is '${folder}', and the source has no such folder. Give a path within it.`);
  }
  for (const [file] of Object.entries(files).filter(([, text]) => /^AGE-SECRET-KEY-1/m.test(text))) {
    warn(scope, 'privateKeyInSource', `The source's ${file} holds a private age key, which would be stored in the template. Move it out.`);
  }
}
