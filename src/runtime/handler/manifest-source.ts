import { createHash } from 'node:crypto';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { Context } from './resource';
import { KubernetesResourcesProperties, decodeDocument } from '../../contract/kubernetes-resources';
import { MAX_MANIFEST_BYTES, parseManifests } from '../../contract/manifest-yaml';
import { MAX_REDIRECTS, readAtMost, redirectOf, send } from '../http';
import { ConnectionError } from '../kube';

/** The manifests that a set's properties stand for. Whatever comes from elsewhere is checked against its hash. */
export async function loadManifests(properties: KubernetesResourcesProperties, context: Context): Promise<unknown[]> {
  const { Document, Tokens, Downloads = [] } = properties;
  const downloaded = await Promise.all(Downloads.map(async ({ Url, Sha256 }) => {
    const bytes = await context.retry(() => download(Url, context.signal));
    return parseManifests(verified(bytes, Sha256, Url), Url);
  }));
  return [...decodeDocument(Document ?? await readAsset(properties, context), Tokens), ...downloaded.flat()];
}

async function readAsset({ DocumentLocation, Digest }: KubernetesResourcesProperties, context: Context): Promise<string> {
  const { Bucket, Key } = DocumentLocation!;
  const location = `s3://${Bucket}/${Key}`;
  const bytes = await context.retry(async () => {
    const { Body } = await context.aws.s3.send(new GetObjectCommand({ Bucket, Key }), { abortSignal: context.signal });
    return Body!.transformToByteArray();
  }).catch((cause: Error) => {
    throw new Error(`The manifests in ${location} cannot be read: ${cause.message}. Publish the app's assets, as cdk deploy does`, { cause });
  });
  return Buffer.from(verified(bytes, Digest, location)).toString();
}

async function download(url: string, stop: AbortSignal): Promise<Uint8Array> {
  const unreachable = (cause: Error): never => {
    throw new ConnectionError(`${url} cannot be fetched: ${cause.message}. Give the handler a way out to it, or use a local copy`, 'EFETCH', cause);
  };
  const signal = AbortSignal.any([stop, AbortSignal.timeout(60_000)]);
  let location = new URL(url);
  let response = await send(location, { signal }).catch(unreachable);
  for (let redirects = 0; redirectOf(response) && redirects < MAX_REDIRECTS; redirects++) {
    response.destroy();
    location = new URL(redirectOf(response)!, location);
    response = await send(location, { signal }).catch(unreachable);
  }
  const status = response.statusCode!;
  if (status !== 200) {
    response.destroy();
    if (status === 429 || status >= 500) {
      unreachable(new Error(`it answered ${status}`));
    }
    throw new Error(`${url} cannot be fetched: it answered ${status}. Check the address, or use a local copy`);
  }
  const bytes = await readAtMost(response, MAX_MANIFEST_BYTES).catch(unreachable);
  if (!bytes) {
    throw new Error(`${url} is larger than ${MAX_MANIFEST_BYTES / 2 ** 20} MiB, the most for a file of manifests`);
  }
  return bytes;
}

function verified(bytes: Uint8Array, expected: string, source: string): Uint8Array {
  const actual = createHash('sha256').update(bytes).digest('hex');
  if (actual !== expected) {
    throw new Error(`${source} has the SHA-256 ${actual}, not ${expected}. It has changed since it was pinned, and nothing of it was applied`);
  }
  return bytes;
}
