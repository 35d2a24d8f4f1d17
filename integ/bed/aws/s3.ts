import { execFileSync } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Session } from './iam';
import { AwsError, Environment, HttpRequest, HttpResponse, NotModelled, Operation, xml } from './service';

/** The parameters that choose an operation. */
const SUBRESOURCES = ['location', 'encryption', 'list-type', 'uploads', 'uploadId'];
const ARGUMENTS = ['x-id', 'prefix', 'max-keys', 'partNumber'];

interface Target {
  readonly bucket: string;
  /** `bucket/key`. */
  readonly location: string;
  readonly request: HttpRequest;
}

/** Assets: those that a test publishes in place, and those that the CDK's publisher uploads. It takes path-style URLs. */
export class S3 {
  /** The buckets that stacks have made, and where. A test's assets need none. */
  public readonly buckets = new Map<string, Environment>();
  private readonly objects = new Map<string, string>();
  /** The parts of each unfinished upload. */
  private readonly uploads = new Map<string, Buffer[]>();

  private readonly routes: Record<string, [action: string, run: (target: Target) => HttpResponse]> = {
    'GET bucket location': ['GetBucketLocation', ({ bucket }) => ({ body: xml({ LocationConstraint: this.bucket(bucket).region }) })],
    'GET bucket encryption': ['GetEncryptionConfiguration', () =>
      ({ body: xml({ ServerSideEncryptionConfiguration: { Rule: { ApplyServerSideEncryptionByDefault: { SSEAlgorithm: 'AES256' } } } }) })],
    'GET bucket list-type': ['ListBucket', (target) => this.list(target)],
    'GET object ': ['GetObject', ({ location }) => this.get(location)],
    'HEAD object ': ['GetObject', ({ location }) => this.get(location)],
    'PUT object ': ['PutObject', (target) => ({ headers: { etag: this.put(target, target.request.body) }, body: '' })],
    'POST object uploads': ['PutObject', () => {
      const UploadId = randomUUID();
      this.uploads.set(UploadId, []);
      return { body: xml({ InitiateMultipartUploadResult: { UploadId } }) };
    }],
    'PUT object uploadId': ['PutObject', ({ request: { url: { searchParams }, body } }) => {
      this.uploads.get(searchParams.get('uploadId')!)![Number(searchParams.get('partNumber')) - 1] = body;
      return { headers: { etag: etagOf(body) }, body: '' };
    }],
    'POST object uploadId': ['PutObject', (target) => {
      const id = target.request.url.searchParams.get('uploadId')!;
      const ETag = this.put(target, Buffer.concat(this.uploads.get(id)!));
      this.uploads.delete(id);
      return { body: xml({ CompleteMultipartUploadResult: { ETag } }) };
    }],
  };

  /** What is uploaded goes into `folder`. */
  public constructor(private readonly folder: string) {}

  /** `source` is a file, or a folder that stands for its zip archive. */
  public publish(bucket: string, key: string, source: string): void {
    this.objects.set(`${bucket}/${key}`, source);
  }

  /** The file or folder behind `bucket/key`. */
  public source(location: string): string {
    const source = this.objects.get(location);
    if (source === undefined) {
      throw new AwsError('NoSuchKey', `The specified key does not exist: ${location}`, 404);
    }
    return source;
  }

  /** A folder with what the archive at `bucket/key` holds. */
  public unzipped(location: string): string {
    const source = this.source(location);
    if (fs.statSync(source).isDirectory()) {
      return source;
    }
    const folder = fs.mkdtempSync(path.join(this.folder, 'unzipped-'));
    execFileSync('python3', ['-m', 'zipfile', '--extract', source, folder]);
    return folder;
  }

  public deleteBucket(name: string): void {
    if (this.keysIn(name).length > 0) {
      throw new AwsError('BucketNotEmpty', 'The bucket you tried to delete is not empty', 409);
    }
    this.buckets.delete(name);
  }

  public route(request: HttpRequest, caller: Session): Operation {
    const { method, url, headers } = request;
    const location = decodeURIComponent(url.pathname.slice(1)).replace(/\/$/, '');
    const [bucket] = location.split('/');
    const names = [...url.searchParams.keys()].filter((name) => !ARGUMENTS.includes(name));
    const route = this.routes[`${method} ${location === bucket ? 'bucket' : 'object'} ${names.join(' ')}`];
    if (!route || names.some((name) => !SUBRESOURCES.includes(name)) || headers['content-encoding'] === 'aws-chunked') {
      throw new NotModelled(`S3's ${method} ${url.pathname}${url.search}`);
    }
    const owner = this.buckets.get(bucket)?.account ?? caller.principal.account;
    return {
      action: `s3:${route[0]}`,
      resource: `arn:aws:s3:::${location}`,
      conditionKeys: { 'aws:ResourceAccount': owner, 's3:ResourceAccount': owner },
      run: () => {
        // The bed has no bucket policies, and another account's bucket would need one.
        if (owner !== caller.principal.account || owner !== (headers['x-amz-expected-bucket-owner'] ?? owner)) {
          throw new AwsError('AccessDenied', 'Access Denied', 403);
        }
        return route[1]({ bucket, location, request });
      },
    };
  }

  private bucket(name: string): Environment {
    const bucket = this.buckets.get(name);
    if (!bucket) {
      throw new AwsError('NoSuchBucket', 'The specified bucket does not exist', 404);
    }
    return bucket;
  }

  private keysIn(bucket: string): string[] {
    return [...this.objects.keys()].filter((location) => location.startsWith(`${bucket}/`)).map((location) => location.slice(bucket.length + 1));
  }

  private list({ bucket, request: { url: { searchParams } } }: Target): HttpResponse {
    this.bucket(bucket);
    const keys = this.keysIn(bucket).filter((key) => key.startsWith(searchParams.get('prefix') ?? '')).sort();
    const contents = keys.slice(0, Number(searchParams.get('max-keys') ?? 1000))
      .map((Key) => xml({ Contents: { Key, Size: fs.statSync(this.source(`${bucket}/${Key}`)).size } }));
    return { body: `<ListBucketResult>${contents.join('')}</ListBucketResult>` };
  }

  private get(location: string): HttpResponse {
    if (fs.statSync(this.source(location)).isDirectory()) {
      throw new NotModelled('downloading a zipped asset');
    }
    const body = fs.readFileSync(this.source(location));
    return { headers: { 'etag': etagOf(body), 'content-length': String(body.length) }, body };
  }

  /** Returns the object's ETag. */
  private put({ bucket, location }: Target, body: Buffer): string {
    this.bucket(bucket);
    const file = path.join(this.folder, `object-${randomUUID()}`);
    fs.writeFileSync(file, body);
    this.objects.set(location, file);
    return etagOf(body);
  }
}

function etagOf(body: Buffer): string {
  return `"${createHash('md5').update(body).digest('hex')}"`;
}
