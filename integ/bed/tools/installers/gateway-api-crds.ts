import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Installer, TOOLS } from '../installer';

export const GATEWAY_API_VERSION = 'v1.6.1';
const MODULE = `sigs.k8s.io/gateway-api@${GATEWAY_API_VERSION}`;
const CHECKSUM = 'h1:mock6phZbI6rvZerwrVNk7hVNymQgHo+6sJ81Ia7ftY=';

/** The folder that holds the standard channel's CRDs, a YAML file each, and its admission policy. */
export function gatewayApiCrds(): string {
  const folder = path.join(TOOLS, 'gateway-api-crds');
  if (!fs.existsSync(path.join(folder, 'gateway.networking.k8s.io_gateways.yaml'))) {
    throw new Error(`The Gateway API's CRDs are not in ${folder}. Run 'npm run tools'.`);
  }
  return folder;
}

const installer: Installer = {
  programs: [],
  fingerprint: () => `${MODULE} ${CHECKSUM}`,
  install(folder: string): void {
    const go = spawnSync('go', ['mod', 'download', '-json', MODULE], { cwd: folder, encoding: 'utf8' });
    if (go.status !== 0) {
      throw new Error(`Go could not download ${MODULE}:\n${go.error?.message ?? go.stderr + go.stdout}`);
    }
    const download: { Dir: string; Sum: string } = JSON.parse(go.stdout);
    if (download.Sum !== CHECKSUM) {
      throw new Error(`${MODULE} has the checksum ${download.Sum}, and ${CHECKSUM} was expected.`);
    }
    const source = path.join(download.Dir, 'config', 'crd', 'standard');
    for (const file of fs.readdirSync(source)) {
      // Not a copy, which would keep the module cache's read-only mode.
      fs.writeFileSync(path.join(folder, file), fs.readFileSync(path.join(source, file)));
    }
  },
};

export default installer;
