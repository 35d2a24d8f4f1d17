import * as fs from 'node:fs';
import * as path from 'node:path';
import { isDeepStrictEqual } from 'node:util';

export interface VolumeFile {
  readonly data: Buffer;
  readonly mode: number;
  readonly uid: number;
  readonly gid: number;
}

/** A folder whose files change all at once, as in kubelet's volumes: each name is a link through `..data`, which one rename replaces. */
export class AtomicFolder {
  private files?: Record<string, VolumeFile>;
  private generation?: string;

  public constructor(private readonly folder: string) {}

  public write(files: Record<string, VolumeFile>): void {
    if (isDeepStrictEqual(files, this.files)) {
      return;
    }
    const generation = fs.mkdtempSync(this.at('..'));
    fs.chmodSync(generation, 0o755);
    for (const [name, { data, mode, uid, gid }] of Object.entries(files)) {
      const file = path.join(generation, name);
      fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, data);
      fs.chownSync(file, uid, gid);
      fs.chmodSync(file, mode);
    }
    fs.symlinkSync(path.basename(generation), this.at('..data_tmp'));
    fs.renameSync(this.at('..data_tmp'), this.at('..data'));

    const [before, after] = [this.files ?? {}, files].map((each) => new Set(Object.keys(each).map((name) => name.split('/')[0])));
    [...after].filter((name) => !before.has(name)).forEach((name) => fs.symlinkSync(`..data/${name}`, this.at(name)));
    [...before].filter((name) => !after.has(name)).forEach((name) => fs.unlinkSync(this.at(name)));
    if (this.generation) {
      fs.rmSync(this.generation, { recursive: true });
    }
    this.generation = generation;
    this.files = files;
  }

  /** Not `path.join`, which would take `..` for the parent. */
  private at(name: string): string {
    return `${this.folder}/${name}`;
  }
}
