import type { V1APIGroup, V1APIResourceList, VersionInfo } from '@kubernetes/client-node';
import { UnknownKindError, isNotFound } from './errors';
import { ObjectType } from './objects';
import { Request } from './transport';

export interface ApiResource extends ObjectType {
  readonly plural: string;
  readonly singular: string;
  readonly namespaced: boolean;
  readonly verbs: string[];
}

export interface ApiCatalog {
  readonly resources: ApiResource[];
  /** Those that answered, each group's preferred version first. */
  readonly groupVersions: string[];
  /** Those that did not, such as an aggregated API whose server is down. */
  readonly failed: string[];
}

export type ServerVersion = Pick<VersionInfo, 'major' | 'minor' | 'gitVersion'>;

const API_VERSION = /^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9][a-z0-9-]*$/;
const CATALOG_LIFETIME_MS = 30_000;
const CATALOG_PATIENCE_MS = 5000;

/** The path under which a group version is served. */
export function apiPath(apiVersion: string): string {
  return apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** Finds how kinds are served. Each group version is asked by itself and only when needed, so a dead one harms no other. */
export class Discovery {
  private readonly known = new Map<string, ApiResource[]>();
  private readonly asking = new Map<string, Promise<ApiResource[]>>();
  private readonly recent = new Map<string, { readonly expires: number; readonly value: Promise<unknown> }>();

  constructor(private readonly get: <T>(request: Omit<Request, 'method'>) => Promise<T>) {}

  /** Throws UnknownKindError only on a fresh answer: absence is never cached. */
  public async resolve(type: ObjectType): Promise<ApiResource> {
    const matches = (resource: ApiResource): boolean => resource.kind === type.kind;
    const found = this.known.get(type.apiVersion)?.find(matches) ?? (await this.ask(type.apiVersion)).find(matches);
    if (!found) {
      throw new UnknownKindError({ apiVersion: type.apiVersion, kind: type.kind });
    }
    return found;
  }

  /** The kinds that a group serves now, each in its most preferred version. Throws if any version fails to answer. */
  public async kindsOf(group: string): Promise<ApiResource[]> {
    const versions = group === '' ? ['v1'] : await this.versionsOf(group);
    const resources = (await Promise.all(versions.map((version) => this.ask(version)))).flat();
    return resources.filter((resource, index) => resources.findIndex(({ kind }) => kind === resource.kind) === index);
  }

  /** Everything that is served, as of the last 30 s. */
  public all(): Promise<ApiCatalog> {
    return this.remember('catalog', async () => {
      const { groups } = await this.get<{ groups: V1APIGroup[] }>({ path: '/apis' });
      const versions = ['v1', ...groups.flatMap((group) => group.versions.map(({ groupVersion }) => groupVersion))];
      const answers = await Promise.all(versions.map((version) => this.fetch(version, CATALOG_PATIENCE_MS).catch((error: unknown) => {
        if (version === 'v1') {
          throw error;
        }
        return undefined;
      })));
      return {
        resources: answers.flatMap((answer) => answer ?? []),
        groupVersions: versions.filter((_, index) => answers[index]),
        failed: versions.filter((_, index) => !answers[index]),
      };
    });
  }

  public serverVersion(): Promise<ServerVersion> {
    return this.remember('version', () => this.get<ServerVersion>({ path: '/version' }));
  }

  /** Forgets the catalog, and one group version if it is given. */
  public invalidate(apiVersion?: string): void {
    this.recent.delete('catalog');
    if (apiVersion) {
      this.known.delete(apiVersion);
    }
  }

  private async versionsOf(group: string): Promise<string[]> {
    if (!API_VERSION.test(`${group}/v1`)) {
      return [];
    }
    try {
      return (await this.get<V1APIGroup>({ path: `/apis/${group}` })).versions.map(({ groupVersion }) => groupVersion);
    } catch (error) {
      if (isNotFound(error)) {
        return [];
      }
      throw error;
    }
  }

  private ask(apiVersion: string): Promise<ApiResource[]> {
    let answer = this.asking.get(apiVersion);
    if (!answer) {
      answer = this.fetch(apiVersion).finally(() => this.asking.delete(apiVersion));
      this.asking.set(apiVersion, answer);
    }
    return answer;
  }

  private async fetch(apiVersion: string, timeoutMs?: number): Promise<ApiResource[]> {
    if (!API_VERSION.test(apiVersion)) {
      return [];
    }
    try {
      const list = await this.get<V1APIResourceList>({ path: apiPath(apiVersion), timeoutMs });
      const resources = (list.resources ?? []).filter(({ name }) => !name.includes('/'))
        .map(({ name, singularName, kind, namespaced, verbs }) => ({ apiVersion, kind, plural: name, singular: singularName, namespaced, verbs }));
      this.known.set(apiVersion, resources);
      return resources;
    } catch (error) {
      if (isNotFound(error)) {
        this.known.delete(apiVersion);
        return [];
      }
      throw error;
    }
  }

  private remember<T>(key: string, load: () => Promise<T>): Promise<T> {
    const entry = this.recent.get(key);
    if (entry && entry.expires > Date.now()) {
      return entry.value as Promise<T>;
    }
    const value = load();
    this.recent.set(key, { expires: Date.now() + CATALOG_LIFETIME_MS, value });
    value.catch(() => this.recent.delete(key));
    return value;
  }
}
