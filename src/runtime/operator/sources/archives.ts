import { LRUCache } from 'lru-cache';
import { Source } from '../generate/types';
import { HostAllowList } from '../hosts';
import { failed } from '../result';
import { unpack } from './archive';
import { Download, DownloadLimits, contentDigest, download, shownUrl } from './download';
import { Artifact } from '../../../contract/component';

/** What a source has to offer now. Its files are loaded only if they are needed. */
export interface ResolvedSource {
  readonly artifact: Artifact;
  load(): Promise<Source>;
}

const UNPACKED_FACTOR = 4;
const IDLE_MS = 3_600_000;

export function sizeOf(source: Source): number {
  return [...source.files].reduce((sum, [path, content]) => sum + path.length + content.length + 200, 200);
}

/** Downloads and unpacks archives within the limits, and keeps the recent ones. */
export class Archives {
  public static verify(bytes: Buffer, url: string, digest: string): Buffer {
    const actual = contentDigest(bytes, digest);
    if (actual !== digest) {
      throw failed('DigestMismatch', `${shownUrl(url)} has the digest ${actual}, not ${digest}. If the archive is right, correct the digest.`);
    }
    return bytes;
  }

  private readonly unpacked: LRUCache<string, Source>;
  private readonly loading = new Map<string, Promise<Source>>();
  private unpacking: Promise<unknown> = Promise.resolve();

  public constructor(private readonly limits: DownloadLimits, private readonly signal: AbortSignal) {
    const maxSize = limits.maxBytes * (UNPACKED_FACTOR + 1);
    this.unpacked = new LRUCache({ maxSize, sizeCalculation: sizeOf, ttl: IDLE_MS, updateAgeOnGet: true, ttlAutopurge: true });
  }

  public head(url: string, hosts: HostAllowList): Promise<Download> {
    return download('HEAD', url, hosts, this.limits, this.signal);
  }

  public async fetch(url: string, hosts: HostAllowList): Promise<Download> {
    const answer = await download('GET', url, hosts, this.limits, this.signal);
    if (answer.status !== 200) {
      throw failed('SourceUnavailable', `Cannot fetch ${shownUrl(url)}: the server answered ${answer.status}.`);
    }
    return answer;
  }

  /** The archive at a URL, which must have this content digest. */
  public verified(sourceKey: string, url: string, hosts: HostAllowList, digest: string): Promise<Source> {
    return this.load(sourceKey, digest, url, async () => Archives.verify((await this.fetch(url, hosts)).body, url, digest));
  }

  /** Archives are kept by source as well as by digest, so that knowing another tenant's digest yields nothing. */
  public async load(sourceKey: string, digest: string, url: string, bytes: () => Promise<Buffer>): Promise<Source> {
    const key = `${sourceKey} ${digest}`;
    const known = this.unpacked.get(key) ?? this.loading.get(key);
    if (known) {
      return known;
    }
    const loading = bytes().then((archive) => this.unpackInTurn(archive, url));
    this.loading.set(key, loading);
    try {
      const source = await loading;
      this.unpacked.set(key, source);
      return source;
    } finally {
      this.loading.delete(key);
    }
  }

  /** One at a time, since each may briefly take twice the limit in memory. */
  private unpackInTurn(archive: Buffer, url: string): Promise<Source> {
    const source = this.unpacking.then(() => unpack(archive, shownUrl(url), this.limits.maxBytes * UNPACKED_FACTOR));
    this.unpacking = source.then(() => undefined, () => undefined);
    return source;
  }
}
