import * as fs from 'node:fs';
import * as path from 'node:path';

export const REPOSITORY = path.join(__dirname, '..', '..', '..');
export const TOOLS = path.join(REPOSITORY, '.tools');
export const BIN = path.join(TOOLS, 'bin');

/** The default export of each file in installers/. The file's name is the installer's. */
export interface Installer {
  /** What it puts into `BIN`. */
  readonly programs: string[];
  /** Set if only a benchmark needs it. It is then installed only when it is named. */
  readonly onDemand?: boolean;
  /** It runs again when this changes: a pinned version, or a hash of the source. */
  fingerprint(): string;
  /** `folder` is empty, and is the installer's own. */
  install(folder: string): void | Promise<void>;
}

/** Makes `file` available in `BIN`. */
export function link(file: string, program: string = path.basename(file)): void {
  if (!fs.existsSync(file)) {
    throw new Error(`The installation holds no ${file}.`);
  }
  fs.rmSync(path.join(BIN, program), { force: true });
  fs.symlinkSync(path.relative(BIN, file), path.join(BIN, program));
}

/** The path of an installed program. */
export function tool(program: string): string {
  const file = path.join(BIN, program);
  if (!fs.existsSync(file)) {
    throw new Error(`${program} is not in ${BIN}. Run 'npm run tools'.`);
  }
  return file;
}
