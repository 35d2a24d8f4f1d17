import { IConstruct } from 'constructs';
import { BoundSource, SourceUser } from './source-bindings';
import { COMPONENT_API_VERSION } from '../../contract/component';
import { componentCrds } from '../../contract/component-crds';
import { checkName, checkNamespace } from '../../manifests/workload';
import { fail } from '../../private/diagnostics';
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
  checkSpec(scope, spec, own.map(([field]) => field));
  const component = object('Component', name, { ...spec, ...Object.fromEntries(own) });
  return { manifests: blueprint ? [object('Blueprint', blueprint.name, blueprint.spec), component] : [component], hosts };
}

function checkSpec(scope: IConstruct, spec: object, taken: string[]): void {
  const [{ spec: definition }] = componentCrds() as Record<string, any>[];
  const known = Object.keys(definition.versions[0].schema.openAPIV3Schema.properties.spec.properties);
  for (const field of Object.keys(spec)) {
    if (taken.includes(field)) {
      fail(scope, `spec.${field} is set by another option already. Remove it from spec.`);
    }
    if (!known.includes(field)) {
      fail(scope, `spec.${field} is not a field that the operator implements. Give any of ${known.join(', ')}.`);
    }
  }
}
