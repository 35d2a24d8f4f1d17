import { spawnSync } from 'node:child_process';
import * as path from 'node:path';
import { Installer, link } from './installer';

const CLIENTS = ['micromamba', 'mamba', 'conda'];

/** Creates an environment in `prefix` from conda-forge alone. Each package is `name=version`. */
export function condaCreate(prefix: string, packages: string[]): void {
  for (const client of CLIENTS) {
    const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', ...packages];
    const result = spawnSync(client, args, { encoding: 'utf8' });
    if ((result.error as NodeJS.ErrnoException | undefined)?.code === 'ENOENT') {
      continue;
    }
    if (result.status !== 0) {
      throw new Error(`${client} could not install ${packages.join(', ')}:\n${result.error?.message ?? result.stderr + result.stdout}`);
    }
    return;
  }
  throw new Error(`Installing ${packages.join(', ')} takes one of ${CLIENTS.join(', ')} on PATH. micromamba is a single file: `
    + "run 'brew install micromamba', or see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html");
}

/** An installer for programs that conda-forge packages. */
export function condaInstaller(packages: string[], programs: string[]): Installer {
  return {
    programs,
    fingerprint: () => packages.join(' '),
    install(folder: string): void {
      const prefix = path.join(folder, 'env');
      condaCreate(prefix, packages);
      programs.forEach((program) => link(path.join(prefix, 'bin', program)));
    },
  };
}
