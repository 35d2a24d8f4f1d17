import * as fs from 'node:fs';
import { AwsError, HttpRequest, NotModelled, Operation } from './service';

/** Published assets. Serves GetObject, by path-style URLs. */
export class S3 {
  private readonly objects = new Map<string, string>();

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

  public route({ method, url }: HttpRequest): Operation {
    const location = decodeURIComponent(url.pathname.slice(1));
    if (method !== 'GET' || [...url.searchParams.keys()].some((name) => name !== 'x-id')) {
      throw new NotModelled(`S3's ${method} ${url.pathname}${url.search}`);
    }
    return {
      action: 's3:GetObject',
      resource: `arn:aws:s3:::${location}`,
      run: () => {
        if (fs.statSync(this.source(location)).isDirectory()) {
          throw new NotModelled('downloading a zipped asset');
        }
        return { body: fs.readFileSync(this.source(location)) };
      },
    };
  }
}
