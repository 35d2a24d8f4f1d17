import * as path from 'node:path';
import { condaCreate } from '../conda';
import { Installer, link } from '../installer';

const PACKAGE = 'nodejs=24.16.0';

/** The Node.js of Lambda's runtime. */
const installer: Installer = {
  programs: ['node24'],
  fingerprint: () => PACKAGE,
  install(folder: string): void {
    condaCreate(path.join(folder, 'env'), [PACKAGE]);
    link(path.join(folder, 'env/bin/node'), 'node24');
  },
};

export default installer;
