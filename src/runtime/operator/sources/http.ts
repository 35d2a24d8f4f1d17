import { setTimeout as sleep } from 'node:timers/promises';
import { Artifact, HttpRepository } from '../../../contract/component';
import { HostAllowList } from '../hosts';
import { failed, pending } from '../result';
import { Archives, ResolvedSource } from './archives';
import { Download, allowedUrl, contentDigest, isContentDigest, shownUrl } from './download';

const CONCURRENT_POLLS = 8;
const PATIENCE_MS = 1000;

interface Polled {
  readonly repository: HttpRepository;
  artifact: Promise<Artifact>;
  polling?: boolean;
}

/** Names what is polled. Components that share it share the requests. */
export function httpSourceKey({ url, digestHeader, revisionHeader }: HttpRepository): string {
  return `http ${JSON.stringify([url, digestHeader, revisionHeader])}`;
}

/** Archives behind URLs. A response header says when one has changed; without it, the archive's own hash does. */
export class HttpSources {
  private readonly polled = new Map<string, Polled>();

  public constructor(private readonly archives: Archives, private readonly hosts: HostAllowList) {}

  /** @param pin the Component's `spec.digest` */
  public async offer(repository: HttpRepository, pin?: string): Promise<ResolvedSource> {
    const { url } = repository;
    allowedUrl(url, this.hosts);
    const key = httpSourceKey(repository);
    if (pin && isContentDigest(pin)) {
      // The bytes can never change, so there is nothing to poll for but the name of their revision.
      const revision = repository.revisionHeader ? (await this.latest(repository)).revision : pin;
      return { artifact: { url: shownUrl(url), digest: pin, revision }, load: () => this.archives.verified(key, url, this.hosts, pin) };
    }
    const artifact = await this.latest(repository);
    const load: ResolvedSource['load'] = () => this.archives.load(key, artifact.digest, url, async () => {
      const answer = await this.archives.fetch(url, this.hosts);
      const actual = artifactOf(repository, answer)?.digest ?? artifact.digest;
      if (actual !== artifact.digest) {
        this.polled.delete(key);
        throw pending('SourceNotReady', `${shownUrl(url)} changed from ${artifact.digest} to ${actual} while it was being fetched.`);
      }
      return isContentDigest(actual) ? Archives.verify(answer.body, url, actual) : answer.body;
    });
    return { artifact, load };
  }

  /** Asks each server again. Forgets the sources that are no longer `used`, and reports the keys of those that `changed`. */
  public async poll(used: (key: string) => boolean, changed: (key: string) => void, patienceMs: number = PATIENCE_MS): Promise<void> {
    const due = [...this.polled].filter(([, entry]) => !entry.polling);
    await Promise.all(Array.from({ length: CONCURRENT_POLLS }, async () => {
      for (let next = due.pop(); next; next = due.pop()) {
        const [key, entry] = next;
        if (used(key)) {
          // One tenant's silent server must not hold up the others' polls.
          await Promise.race([this.refresh(key, entry).then((differs) => differs && changed(key)), sleep(patienceMs, undefined, { ref: false })]);
        } else {
          this.polled.delete(key);
        }
      }
    }));
  }

  /** Returns whether the source's Components should look again. */
  private async refresh(key: string, entry: Polled): Promise<boolean> {
    entry.polling = true;
    try {
      const [before, after] = [await entry.artifact, await this.ask(entry.repository)];
      entry.artifact = Promise.resolve(after);
      return before.digest !== after.digest || before.revision !== after.revision;
    } catch {
      // The Components ask for themselves, and report what goes wrong.
      this.polled.delete(key);
      return true;
    } finally {
      entry.polling = false;
    }
  }

  private latest(repository: HttpRepository): Promise<Artifact> {
    const key = httpSourceKey(repository);
    if (!this.polled.has(key)) {
      const artifact = this.ask(repository);
      this.polled.set(key, { repository, artifact });
      artifact.catch(() => this.polled.delete(key));
    }
    return this.polled.get(key)!.artifact;
  }

  private async ask(repository: HttpRepository): Promise<Artifact> {
    const { url, digestHeader } = repository;
    const head = await this.archives.head(url, this.hosts);
    const described = head.status === 200 ? artifactOf(repository, head) : undefined;
    if (described) {
      return described;
    }
    // A presigned URL, for one, allows GET alone.
    const answer = await this.archives.fetch(url, this.hosts);
    if (digestHeader && !header(answer, digestHeader)) {
      throw failed('InvalidSource', `${shownUrl(url)} sends no ${digestHeader} header. Correct or remove digestHeader.`);
    }
    return artifactOf(repository, answer, contentDigest(answer.body))!;
  }
}

function header({ headers }: Download, name: string): string | undefined {
  return headers.map((each) => each[name.toLowerCase()]).find(Boolean)?.toString().slice(0, 256);
}

function artifactOf({ url, digestHeader, revisionHeader }: HttpRepository, answer: Download, otherwise?: string): Artifact | undefined {
  const digest = header(answer, digestHeader || 'etag') ?? otherwise;
  return digest ? { url: shownUrl(url), digest, revision: (revisionHeader && header(answer, revisionHeader)) || digest } : undefined;
}
