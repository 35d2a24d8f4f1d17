import { createHash } from 'node:crypto';
import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { readBlueprint } from '../../manifests/files';
import { checkName, checkNamespace } from '../../manifests/workload';
import { COMPONENT_API_VERSION, ComponentSpec } from '../../contract/component';
import { componentCrds } from '../../contract/component-crds';
import { fail } from '../../private/diagnostics';
import { ComponentOptions } from '../component-operator-props';

export interface DeclaredComponent {
  readonly manifests: Record<string, unknown>[];
  /** The host that the operator must be allowed to download from. It is a token if the URL's is. */
  readonly host?: string;
}

/** Helm's limit for the name of a release. */
const MAX_RELEASE_NAME = 53;

export function declareComponent(scope: IConstruct, options: ComponentOptions): DeclaredComponent {
  const { namespace, name, path, values, serviceAccountName, spec = {} } = options;
  if (!options.source?._location) {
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
  const component = (source: Pick<ComponentSpec, 'sourceRef' | 'digest'>): Record<string, unknown> => {
    const own = Object.entries({ ...source, path, values, serviceAccountName }).filter(([, value]) => value !== undefined);
    checkSpec(scope, spec, own.map(([field]) => field));
    return object('Component', name, { ...spec, ...Object.fromEntries(own) });
  };

  const location = options.source._location;
  if ('folder' in location) {
    const files = readBlueprint(scope, location.folder);
    // Named by its content, so that new files change the Component, and the deployment waits for them and not for the old ones.
    const blueprint = `${name}-${createHash('sha256').update(JSON.stringify(files)).digest('hex').slice(0, 10)}`;
    return { manifests: [object('Blueprint', blueprint, files), component({ sourceRef: { blueprint: { name: blueprint } } })] };
  }
  const { url, sha256 } = location;
  if (sha256 !== undefined && !Token.isUnresolved(sha256) && !/^[0-9a-f]{64}$/i.test(sha256)) {
    fail(scope, `sha256 is '${sha256}'. Give the 64 hex digits that sha256sum prints.`);
  }
  const digest = sha256 && `sha256:${Token.isUnresolved(sha256) ? sha256 : sha256.toLowerCase()}`;
  return { manifests: [component({ sourceRef: { httpRepository: { url } }, digest })], host: hostOf(scope, url) };
}

/** Undefined if even the place of the host in the URL is unknown. */
function hostOf(scope: IConstruct, url: string): string | undefined {
  const authority = /^https?:\/\/([^/?#]+)/.exec(url)?.[1];
  if (authority?.includes('@')) {
    fail(scope, 'the URL of the source holds a user name or a password, which the operator does not send. Remove them.');
  }
  if (Token.isUnresolved(authority ?? url)) {
    return authority;
  }
  if (!authority || !URL.canParse(`https://${authority}`)) {
    fail(scope, `the URL of the source is '${url}'. Give one that begins with https:// or http://.`);
  }
  const { hostname, port, protocol } = new URL(url);
  return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
}

function checkSpec(scope: IConstruct, spec: object, taken: string[]): void {
  const [{ spec: definition }] = componentCrds() as Record<string, any>[];
  const known = Object.keys(definition.versions[0].schema.openAPIV3Schema.properties.spec.properties).filter((field) => field !== 'decryption');
  for (const field of Object.keys(spec)) {
    if (taken.includes(field)) {
      fail(scope, `spec.${field} is set by another option already. Remove it from spec.`);
    }
    if (!known.includes(field)) {
      fail(scope, `spec.${field} is not a field that the operator implements. Give any of ${known.join(', ')}.`);
    }
  }
}
