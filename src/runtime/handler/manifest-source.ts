import { createHash } from 'node:crypto';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { Context } from './resource';
import { KubernetesResourcesProperties, decodeDocument } from '../../contract/kubernetes-resources';
import { MAX_MANIFEST_BYTES, parseManifests } from '../../contract/manifest-yaml';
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

async function download(url: string, signal: AbortSignal): Promise<Uint8Array> {
  const unreachable = (cause: Error): never => {
    const problem = (cause.cause as Error | undefined)?.message ?? cause.message;
    throw new ConnectionError(`${url} cannot be fetched: ${problem}. Give the handler a way out to it, or use a local copy`, 'EFETCH', cause);
  };
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(60_000)]) }).catch(unreachable);
  if (!response.ok) {
    await response.body?.cancel();
    const refusal = new Error(`it answered ${response.status}`);
    if (response.status === 429 || response.status >= 500) {
      unreachable(refusal);
    }
    throw new Error(`${url} cannot be fetched: ${refusal.message}. Check the address, or use a local copy`);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_MANIFEST_BYTES) {
        break;
      }
    }
  } catch (error) {
    unreachable(error as Error);
  }
  if (size > MAX_MANIFEST_BYTES) {
    throw new Error(`${url} is larger than ${MAX_MANIFEST_BYTES / 2 ** 20} MiB, the most for a file of manifests`);
  }
  return Buffer.concat(chunks);
}

function verified(bytes: Uint8Array, expected: string, source: string): Uint8Array {
  const actual = createHash('sha256').update(bytes).digest('hex');
  if (actual !== expected) {
    throw new Error(`${source} has the SHA-256 ${actual}, not ${expected}. It has changed since it was pinned, and nothing of it was applied`);
  }
  return bytes;
}
