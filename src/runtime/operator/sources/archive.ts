import { createHash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import { followLinks } from './links';
import { Source } from '../generate/types';
import { ReconcileError, failed } from '../result';

export const MAX_FILES = 10_000;

/** Collects the files of a source. They stay in memory, and no path leaves the source's root. */
export class SourceFiles {
  private readonly files = new Map<string, Uint8Array>();

  /** @param origin names the source in messages */
  public constructor(private readonly origin: string) {}

  public add(path: string, content: Uint8Array): void {
    const clean = this.clean(path);
    if (this.files.size >= MAX_FILES) {
      throw failed('SourceTooLarge', `${this.origin} holds more than ${MAX_FILES} files. Pack only what the Component needs.`);
    }
    this.files.set(clean, content);
  }

  public get(path: string): Uint8Array | undefined {
    return this.files.get(this.clean(path));
  }

  public get all(): ReadonlyMap<string, Uint8Array> {
    return this.files;
  }

  public source(): Source {
    const hash = createHash('sha256');
    for (const path of [...this.files.keys()].sort()) {
      const content = this.files.get(path)!;
      hash.update(`${path}\0${content.length}\0`).update(content);
    }
    return { digest: `sha256:${hash.digest('hex')}`, files: this.files };
  }

  public clean(path: string): string {
    const parts = path.split(/[/\\]/).filter((part) => part !== '' && part !== '.');
    if (/^[/\\]/.test(path) || path.includes('\0') || parts.includes('..') || parts.length === 0) {
      throw failed('InvalidSource', `${this.origin} holds the path ${JSON.stringify(path.slice(0, 200))}. Give relative paths with no '..'.`);
    }
    return parts.join('/');
  }
}

/** Reads a tar.gz archive that unpacks to `maxBytes` at most. */
export async function unpack(archive: Buffer, origin: string, maxBytes: number): Promise<Source> {
  const files = new SourceFiles(origin);
  const links = new Map<string, string>();
  let brokenLinks: string[];
  const tooLarge = (): ReconcileError =>
    failed('SourceTooLarge', `${origin} unpacks to more than ${maxBytes} bytes. Pack less, or raise the operator's --max-source-bytes.`);
  try {
    const tar = await promisify(gunzip)(archive, { maxOutputLength: maxBytes });
    let size = tar.length;
    const addCopy = (name: string, content: Uint8Array): void => {
      size += content.length;
      if (size > maxBytes) {
        throw tooLarge();
      }
      files.add(name, content);
    };
    const entries = extract();
    entries.end(tar);
    for await (const entry of entries) {
      const chunks: Buffer[] = [];
      for await (const chunk of entry) {
        chunks.push(chunk as Buffer);
      }
      const { name, type, linkname } = entry.header;
      // tar writes the second name of a file as a hard link to the first.
      const original = type === 'link' ? files.get(linkname ?? '') : undefined;
      if (/(^|\/)\._[^/]*$/.test(name) || type === 'directory') {
        // macOS packs extended attributes as ._NAME, which would be taken for a template.
        continue;
      } else if (type === 'file') {
        files.add(name, Buffer.concat(chunks));
      } else if (original) {
        addCopy(name, original);
      } else if (type === 'symlink') {
        links.set(files.clean(name), linkname ?? '');
      } else {
        throw failed('InvalidSource', `${origin} holds ${JSON.stringify(name.slice(0, 200))}, a ${type ?? 'special file'}. Pack only files and folders.`);
      }
    }
    brokenLinks = followLinks(files.all, links, origin, addCopy);
  } catch (error) {
    if (error instanceof ReconcileError) {
      throw error;
    }
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE'
      ? tooLarge()
      : failed('InvalidSource', `${origin} is not a tar.gz archive (${(error as Error).message}). Pack it with tar -czf.`, { cause: error });
  }
  const source = files.source();
  if (source.files.size === 0) {
    throw failed('InvalidSource', `${origin} holds no file. If every object is meant to go, delete the Component.`);
  }
  return { ...source, brokenLinks };
}
