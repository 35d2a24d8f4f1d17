import { LRUCache } from 'lru-cache';
import { contentDigest, shownUrl, successful } from './download';
import { SourceContext, parse } from './kind';
import { Shares } from '../shares';

export interface ChartVersion {
  readonly version: string;
  readonly digest?: string;
  readonly urls: string[] | null;
}

interface Index {
  /** As JSON, which takes a fraction of the room of the parsed lists. */
  readonly charts: Map<string, string>;
  readonly digest: string;
  readonly etag?: string;
  readonly readAt: number;
}

const MAX_INDEX_BYTES = 48 * 2 ** 20;
const CACHE_BYTES = 32 * 2 ** 20;

/** The indexes of Helm repositories. Each is read once for all who have the same access to it, and parsed only when it has changed. */
export class HelmIndexes {
  private readonly recent = new LRUCache<string, Index>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ charts }) => [...charts].reduce((sum, [name, versions]) => sum + name.length + versions.length, 1),
  });
  private readonly reading = new Map<string, Promise<Index>>();
  private readonly turns = new Shares(1);

  /** @param freshMs how long an index is used without asking the server */
  public constructor(private readonly freshMs: number) {}

  public async versionsOf(url: URL, chart: string, context: SourceContext): Promise<ChartVersion[]> {
    const key = `${context.access} ${url}`;
    const { charts } = this.fresh(key) ?? await this.turns.of(context.namespace)(async () => this.fresh(key) ?? this.readOnce(key, url, context));
    return JSON.parse(charts.get(chart) ?? '[]') ?? [];
  }

  private fresh(key: string): Index | undefined {
    const index = this.recent.get(key);
    return index && performance.now() - index.readAt < this.freshMs ? index : undefined;
  }

  private readOnce(key: string, url: URL, context: SourceContext): Promise<Index> {
    if (!this.reading.has(key)) {
      this.reading.set(key, this.read(url, this.recent.get(key), context).then((content) => {
        const index = { ...content, readAt: performance.now() };
        this.recent.set(key, index);
        return index;
      }).finally(() => this.reading.delete(key)));
    }
    return this.reading.get(key)!;
  }

  private async read(url: URL, last: Index | undefined, context: SourceContext): Promise<Omit<Index, 'readAt'>> {
    const headers = last?.etag ? { 'if-none-match': last.etag } : undefined;
    const request = { headers, login: context.secret?.loginFor(url), maxBytes: MAX_INDEX_BYTES };
    const answer = await context.web.request(url.href, request);
    if (last && answer.status === 304) {
      return last;
    }
    const { body } = successful(answer, request);
    const version = { digest: contentDigest(body), etag: answer.headers.at(-1)!.etag };
    if (last?.digest === version.digest) {
      return { ...last, ...version };
    }
    const entries = await parse<Record<string, ChartVersion[]>>(context, shownUrl(url), { task: 'helmIndex', data: body });
    return { ...version, charts: new Map(Object.entries(entries).map(([name, versions]) => [name, JSON.stringify(versions)])) };
  }
}
