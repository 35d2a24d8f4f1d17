import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { go } from '../go';
import { Installer, REPOSITORY, link } from '../installer';

const SOURCE = path.join(REPOSITORY, 'integ', 'bench', 'xds-peer');

/** The baseline server and the clients of the gateway's benchmarks. */
const installer: Installer = {
  programs: ['xds-peer'],
  fingerprint: () => createHash('sha256').update(fs.readdirSync(SOURCE).map((file) => fs.readFileSync(path.join(SOURCE, file))).join()).digest('hex'),
  install(folder: string): void {
    const program = path.join(folder, 'xds-peer');
    go(SOURCE, ['build', '-o', program, '.']);
    link(program);
  },
};

export default installer;
