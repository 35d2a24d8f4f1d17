import { ManagedType, digestOf, isCrd, isOfType } from '../../apply';
import { ApiCatalog, KubeClient, KubeObject } from '../../kube';
import { Capabilities } from '../generate/types';

const known = new WeakMap<ApiCatalog, Capabilities>();
const digests = new WeakMap<Capabilities, string>();

/** The same object for as long as the client keeps its catalog. Groups that do not answer are left out. */
export async function capabilitiesOf({ discovery }: KubeClient): Promise<Capabilities> {
  const [catalog, version] = await Promise.all([discovery.all(), discovery.serverVersion()]);
  if (!known.has(catalog)) {
    const apiResources = catalog.groupVersions.map((groupVersion) => ({
      groupVersion,
      resources: catalog.resources.filter(({ apiVersion }) => apiVersion === groupVersion)
        .map(({ plural, singular, kind, namespaced, verbs }) => ({ name: plural, singularName: singular, kind, namespaced, verbs })),
    }));
    known.set(catalog, { version, apiResources });
  }
  return known.get(catalog)!;
}

export function serves({ apiResources }: Capabilities, type: ManagedType): boolean {
  return apiResources.some(({ groupVersion, resources }) => resources.some(({ kind }) => isOfType({ apiVersion: groupVersion, kind }, type)));
}

export function withoutTypes(capabilities: Capabilities, types: readonly ManagedType[]): Capabilities {
  if (types.length === 0) {
    return capabilities;
  }
  const apiResources = capabilities.apiResources.flatMap(({ groupVersion, resources }) => {
    const rest = resources.filter(({ kind }) => !types.some((type) => isOfType({ apiVersion: groupVersion, kind }, type)));
    return rest.length > 0 || resources.length === 0 ? [{ groupVersion, resources: rest }] : [];
  });
  return { ...capabilities, apiResources };
}

export function withCrds(capabilities: Capabilities, crds: readonly KubeObject[]): Capabilities {
  const added = crds.filter(isCrd).flatMap(({ spec: { group, names, scope, versions } }) => versions
    .filter(({ served }: { served: boolean }) => served)
    .map(({ name }: { name: string }) =>
      ({ groupVersion: `${group}/${name}`, resources: [{ name: names.plural, kind: names.kind, namespaced: scope === 'Namespaced' }] })));
  return added.length > 0 ? { ...capabilities, apiResources: [...capabilities.apiResources, ...added] } : capabilities;
}

export function capabilitiesDigest(capabilities: Capabilities): string {
  if (!digests.has(capabilities)) {
    const kinds = capabilities.apiResources.flatMap(({ groupVersion, resources }) => resources.map(({ kind }) => `${groupVersion}/${kind}`));
    digests.set(capabilities, digestOf([capabilities.version.gitVersion, kinds.sort()]));
  }
  return digests.get(capabilities)!;
}
