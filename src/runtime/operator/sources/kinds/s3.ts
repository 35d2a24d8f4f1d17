import type { S3Client } from '@aws-sdk/client-s3';
import { S3Object } from '../../../../contract/component';
import { s3Host } from '../../../../contract/operator';
import { readAtMost } from '../../../http';
import { ReconcileError, failed } from '../../result';
import { UNPACKED_FACTOR } from '../archives';
import { allowedUrl, tooLarge, verified } from '../download';
import { SourceContext, SourceKind, parse } from '../kind';

type Sdk = typeof import('@aws-sdk/client-s3');

const ZIP_MAGIC = 'PK\x03\x04';

/** A tar.gz archive in S3, or a zip archive such as the CDK makes of an asset. */
export const s3Object: SourceKind<S3Object> = {
  usesAws: ({ secretRef }) => !secretRef,

  async resolve(spec, context) {
    const { web: { hosts, limits: { maxBytes } }, pin } = context;
    allowedUrl(`https://${s3Host(spec.bucket)}`, hosts);
    const url = urlOf(spec);
    const object = { Bucket: spec.bucket, Key: spec.key, VersionId: spec.versionId };
    const head = await call(spec, context, (s3, sdk, options) => s3.send(new sdk.HeadObjectCommand(object), options));
    if (head.ContentLength! > maxBytes) {
      throw tooLarge(url, maxBytes);
    }
    const digest = pin ?? head.ETag!;
    return {
      artifact: { url, digest, revision: head.VersionId ?? digest },
      fixed: Boolean(pin ?? spec.versionId),
      async download() {
        const bytes = await call(spec, context, async (s3, sdk, options) => {
          const { Body } = await s3.send(new sdk.GetObjectCommand({ ...object, IfMatch: pin ? undefined : head.ETag }), options);
          return await readAtMost(Body as AsyncIterable<Uint8Array>, maxBytes) ?? Promise.reject(tooLarge(url, maxBytes));
        });
        const data = pin ? verified(bytes, url, pin) : bytes;
        if (data.toString('latin1', 0, ZIP_MAGIC.length) !== ZIP_MAGIC) {
          return data;
        }
        return Buffer.from(await parse<string>(context, url, { task: 'zip', input: { maxBytes: maxBytes * UNPACKED_FACTOR }, data }), 'base64');
      },
    };
  },
};

async function call<T>(spec: S3Object, context: SourceContext, send: (s3: S3Client, sdk: Sdk, options: { abortSignal: AbortSignal }) => Promise<T>):
Promise<T> {
  const { secret, web } = context;
  const credentials = secret?.awsKeys() ?? await context.aws(spec.region);
  const sdk = await import('@aws-sdk/client-s3');
  const s3 = new sdk.S3Client({ region: spec.region, credentials });
  try {
    return await send(s3, sdk, { abortSignal: AbortSignal.any([web.signal, AbortSignal.timeout(web.limits.timeoutMs)]) });
  } catch (cause) {
    if (cause instanceof ReconcileError) {
      throw cause;
    }
    const { message, $metadata } = cause as Error & { $metadata?: { httpStatusCode?: number } };
    const status = $metadata?.httpStatusCode;
    if (status === 403) {
      throw failed('LoginFailed', `Cannot fetch ${urlOf(spec)}: S3 answered 403. Check the key, and allow s3:GetObject on it.`, { cause });
    }
    const why = status && status !== 200 ? `S3 answered ${status}. Check the bucket, the key and the region` : message;
    throw failed('SourceUnavailable', `Cannot fetch ${urlOf(spec)}: ${why}.`, { cause });
  } finally {
    s3.destroy();
  }
}

function urlOf({ bucket, key }: S3Object): string {
  return `s3://${bucket}/${key}`;
}
