import { Archives, ResolvedSource } from './archives';
import { Web, allowedUrl, isContentDigest, shownUrl, verified } from './download';
import { FLUX_GROUP, NamedReference } from '../../../contract/component';
import { KubeClient, KubeObject, ObjectRef, UnknownKindError, describeRef } from '../../kube';
import { failed, pending } from '../result';

/** Newest first. Flux served some kinds as v1beta2 alone until 2.6. */
const VERSIONS = ['v1', 'v1beta2'];

/** Reads an object, and has the Component woken when it changes. */
export type WatchedRead = (ref: ObjectRef) => Promise<KubeObject | undefined>;

/** The artifacts that Flux's source-controller has packed. */
export class FluxSources {
  public constructor(private readonly client: KubeClient, private readonly archives: Archives, private readonly web: Web) {}

  public async offer(kind: string, reference: Required<NamedReference>, read: WatchedRead): Promise<ResolvedSource> {
    const ref = { apiVersion: await this.servedVersion(kind), kind, ...reference };
    const source = await read(ref);
    const ready = source?.status?.conditions?.find(({ type }: { type: string }) => type === 'Ready');
    const { url, digest, revision } = source?.status?.artifact ?? {};
    if (!source || ready?.status !== 'True' || source.status.observedGeneration !== source.metadata.generation || !url) {
      throw pending('SourceNotReady', `Waiting for ${describeRef(ref)}, which ${source ? 'is not ready' : 'does not exist'}.`);
    }
    if (!isContentDigest(digest ?? '')) {
      throw failed('InvalidSource', `The artifact of ${describeRef(ref)} has the digest '${digest ?? ''}', which cannot be checked. `
        + 'Run source-controller with --artifact-digest-algo=sha256, sha384 or sha512.');
    }
    const location = allowedUrl(url, this.web.hosts);
    const folder = `/${kind.toLowerCase()}/${reference.namespace}/${reference.name}/`;
    if (!isFileIn(folder, location)) {
      throw failed('InvalidSource', `The artifact of ${describeRef(ref)} is at ${shownUrl(location)}, which is not in its own folder ${folder}. `
        + 'Let source-controller write the status.');
    }
    const artifact = { url: shownUrl(location), digest, revision: revision || digest };
    const download = async (): Promise<Buffer> => verified((await this.web.fetch(url)).body, artifact.url, digest);
    return { artifact, load: () => this.archives.load(describeRef(ref), artifact, download) };
  }

  private async servedVersion(kind: string): Promise<string> {
    for (const apiVersion of VERSIONS.map((version) => `${FLUX_GROUP}/${version}`)) {
      try {
        return (await this.client.discovery.resolve({ apiVersion, kind })).apiVersion;
      } catch (error) {
        if (!(error instanceof UnknownKindError)) {
          throw error;
        }
      }
    }
    throw pending('SourceNotReady', `The cluster does not serve ${kind} in ${FLUX_GROUP}. Install Flux's source-controller.`);
  }
}

/** source-controller serves every tenant's artifacts to anyone, so whoever may write a source's status could otherwise name another's. */
function isFileIn(folder: string, { pathname }: URL): boolean {
  const end = pathname.lastIndexOf('/') + 1;
  return pathname.slice(0, end).endsWith(folder) && !/%2f|%5c/i.test(pathname);
}
