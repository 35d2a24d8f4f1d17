import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Installer, link } from '../installer';

const PACKAGE = 'docker-registry=2.8.*';

/** A real OCI registry, from Debian or Ubuntu. The package is unpacked and not installed, with lists of its own, so it takes no root. */
const installer: Installer = {
  programs: ['docker-registry'],
  fingerprint: () => process.env.REGISTRY_BIN || PACKAGE,
  install(folder: string): void {
    if (process.env.REGISTRY_BIN) {
      link(path.resolve(process.env.REGISTRY_BIN), 'docker-registry');
      return;
    }
    const lists = path.join(folder, 'lists');
    fs.mkdirSync(path.join(lists, 'partial'), { recursive: true });
    const run = (command: string, ...args: string[]): Buffer => execFileSync(command, args, { cwd: folder, stdio: 'pipe' });
    const own = ['-o', `Dir::State::Lists=${lists}`, '-o', `Dir::Cache=${lists}`];
    try {
      run('apt-get', ...own, 'update');
      run('apt-get', ...own, 'download', PACKAGE);
      run('dpkg-deb', '--extract', fs.readdirSync(folder).find((name) => name.endsWith('.deb'))!, '.');
    } catch (cause) {
      throw new Error(`apt-get could not fetch ${PACKAGE}. Set REGISTRY_BIN to a build of your own.\n${(cause as Error).message}`, { cause });
    }
    fs.rmSync(lists, { recursive: true });
    link(path.join(folder, 'usr/bin/docker-registry'));
  },
};

export default installer;
