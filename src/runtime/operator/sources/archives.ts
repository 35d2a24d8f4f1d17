import { LRUCache } from 'lru-cache';
import { unpack } from './archive';
import { Artifact } from '../../../contract/component';
import { Source } from '../generate/types';
import { Shares } from '../shares';

/** What a source has to offer now. Its files are loaded only if they are needed. */
export interface ResolvedSource {
  readonly artifact: Artifact;
  load(): Promise<Source>;
}

export const UNPACKED_FACTOR = 4;
const IDLE_MS = 3_600_000;

export function sizeOf(source: Source): number {
  return [...source.files].reduce((sum, [path, content]) => sum + path.length + content.length + 200, 200);
}

/** Unpacks archives within the limits, and keeps the recent ones. */
export class Archives {
  private readonly unpacked: LRUCache<string, Source>;
  private readonly loading = new Map<string, Promise<Source>>();
  /** One at a time, since each may briefly take twice the limit in memory. */
  private readonly inTurn = new Shares(1).of('');

  public constructor(private readonly maxBytes: number) {
    const maxSize = maxBytes * (UNPACKED_FACTOR + 1);
    this.unpacked = new LRUCache({ maxSize, sizeCalculation: sizeOf, ttl: IDLE_MS, updateAgeOnGet: true, ttlAutopurge: true });
  }

  /** @param access names the source and the right to read it, so that knowing another tenant's URL or digest yields nothing */
  public async load(access: string, { url, digest }: Artifact, download: () => Promise<Buffer>): Promise<Source> {
    const key = `${access} ${digest}`;
    const known = this.unpacked.get(key) ?? this.loading.get(key);
    if (known) {
      return known;
    }
    const loading = download().then((archive) => this.inTurn(() => unpack(archive, url, this.maxBytes * UNPACKED_FACTOR)));
    this.loading.set(key, loading);
    try {
      const source = await loading;
      this.unpacked.set(key, source);
      return source;
    } finally {
      this.loading.delete(key);
    }
  }
}
