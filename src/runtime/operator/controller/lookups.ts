import { observedVersion } from './pass';
import { ObservedVersion } from './watches';
import { ApiCatalog, KubeClient, KubeObject } from '../../kube';
import { Capabilities, Lookups } from '../generate/types';
import { Connection } from '../identity/connections';

const MAX_LIST_LENGTH = 5000;
/** Of one client's lookups in one render, as JSON. The renderer's own limit would come too late to protect the operator. */
const MAX_BYTES = 32 * 2 ** 20;

/** What a render's lookups saw. */
export interface LookupRecord {
  readonly observed: ObservedVersion[];
  /** The data of looked-up Secrets. */
  readonly secrets: unknown[];
}

/** Serves a template's lookups with one connection's rights. */
export function lookupsOf(connection: Connection, { observed, secrets }: LookupRecord, signal: AbortSignal): Lookups {
  const { client } = connection;
  const scope = async (query: { apiVersion: string; kind: string; namespace: string }): Promise<string | undefined> =>
    (await client.discovery.resolve(query)).namespaced && query.namespace ? query.namespace : undefined;
  let bytes = 0;
  const counted = (object: KubeObject): KubeObject => {
    bytes += JSON.stringify(object).length;
    if (bytes > MAX_BYTES) {
      throw new Error(`This render has looked up more than ${MAX_BYTES / 2 ** 20} MiB. Narrow its lists with a namespace or a label selector.`);
    }
    return object;
  };
  return {
    async get(query): Promise<object | undefined> {
      const ref = { ...query, namespace: await scope(query) };
      const object = await client.get(ref, { signal });
      observed.push(observedVersion(connection, ref, object));
      secrets.push(...secretData(object ? [counted(object)] : []));
      return object;
    },
    async list(query): Promise<object[]> {
      const { apiVersion, kind, labelSelector } = query;
      const namespace = await scope(query);
      const { items, resourceVersion } = await client.list(query, { namespace, labelSelector, max: MAX_LIST_LENGTH + 1, transform: counted, signal });
      if (items.length > MAX_LIST_LENGTH) {
        throw new Error(`The list holds more than ${MAX_LIST_LENGTH} objects. Narrow it with a namespace or a label selector.`);
      }
      observed.push({ connection, apiVersion, kind, namespace, labelSelector, resourceVersion, count: items.length });
      secrets.push(...secretData(items));
      return items;
    },
  };
}

function secretData(objects: KubeObject[]): unknown[] {
  return objects.filter(({ kind }) => kind === 'Secret').map(({ data }) => data);
}

const capabilities = new WeakMap<ApiCatalog, Capabilities>();

/** The same object for as long as the client keeps its catalog. Groups that do not answer are left out. */
export async function capabilitiesOf({ discovery }: KubeClient): Promise<Capabilities> {
  const [catalog, version] = await Promise.all([discovery.all(), discovery.serverVersion()]);
  if (!capabilities.has(catalog)) {
    const apiResources = catalog.groupVersions.map((groupVersion) => ({
      groupVersion,
      resources: catalog.resources.filter(({ apiVersion }) => apiVersion === groupVersion)
        .map(({ plural, singular, kind, namespaced, verbs }) => ({ name: plural, singularName: singular, kind, namespaced, verbs })),
    }));
    capabilities.set(catalog, { version, apiResources });
  }
  return capabilities.get(catalog)!;
}
