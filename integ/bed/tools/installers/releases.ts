import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { RELEASES } from '../../../upgrade/releases';
import { Installer, REPOSITORY, TOOLS } from '../installer';

export interface BuiltRelease {
  /** Its npm package, unpacked. It lies inside the checkout, and so loads the checkout's aws-cdk-lib. */
  readonly root: string;
  /** The programs that its Dockerfiles compile. */
  readonly programs: string;
}

export function builtRelease(commit: string): BuiltRelease {
  const folder = path.join(TOOLS, 'releases', commit);
  if (!fs.existsSync(folder)) {
    throw new Error(`The release ${commit} is not in ${folder}. Run 'npm run tools'.`);
  }
  return { root: path.join(folder, 'package'), programs: path.join(folder, 'bin') };
}

/** Builds a commit with its own lockfile and its own scripts. */
function build(commit: string, target: string): void {
  const source = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-release-'));
  const run = (cwd: string, command: string, ...args: string[]): string => execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
  try {
    run(REPOSITORY, 'git', 'archive', '--output', path.join(source, 'source.tar'), commit);
    run(source, 'tar', '-xf', 'source.tar');
    fs.rmSync(path.join(source, 'source.tar'));
    run(source, 'npm', 'ci', '--no-audit', '--no-fund', '--prefer-offline');
    const tarball = run(source, 'npm', 'pack', '--silent', '--ignore-scripts').trim().split('\n').at(-1)!;
    fs.mkdirSync(path.join(target, 'bin'), { recursive: true });
    run(target, 'tar', '-xf', path.join(source, tarball));
    run(source, 'npm', 'run', 'tools', '--', 'renderer');
    fs.copyFileSync(path.join(source, '.tools/bin/eks-access-render'), path.join(target, 'bin/eks-access-render'));
  } catch (cause) {
    throw new Error(`Could not build the release ${commit}. In a shallow clone, run 'git fetch --unshallow'.\n${(cause as Error).message}`, { cause });
  } finally {
    fs.rmSync(source, { recursive: true, force: true });
  }
}

const installer: Installer = {
  programs: [],
  fingerprint: () => RELEASES.join(' '),
  install: (folder: string) => RELEASES.forEach((commit) => build(commit, path.join(folder, commit))),
};

export default installer;
