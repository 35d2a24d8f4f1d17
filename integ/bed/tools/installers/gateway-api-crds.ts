import * as fs from 'node:fs';
import * as path from 'node:path';
import { downloadModule } from '../go';
import { Installer, TOOLS } from '../installer';

export const GATEWAY_API_VERSION = 'v1.6.1';
const MODULE = `sigs.k8s.io/gateway-api@${GATEWAY_API_VERSION}`;
const CHECKSUM = 'h1:mock6phZbI6rvZerwrVNk7hVNymQgHo+6sJ81Ia7ftY=';

type Channel = 'standard' | 'experimental';

/** The folder that holds a channel's CRDs, a YAML file each, and its admission policy. */
export function gatewayApiCrds(channel: Channel = 'standard'): string {
  const folder = path.join(TOOLS, channel === 'standard' ? 'gateway-api-crds' : 'gateway-api-experimental-crds');
  if (!fs.existsSync(path.join(folder, 'gateway.networking.k8s.io_gateways.yaml'))) {
    throw new Error(`The Gateway API's CRDs are not in ${folder}. Run 'npm run tools'.`);
  }
  return folder;
}

export function crdInstaller(channel: Channel): Installer {
  return {
    programs: [],
    fingerprint: () => `${MODULE} ${CHECKSUM}`,
    install(folder: string): void {
      const source = path.join(downloadModule(MODULE, CHECKSUM, folder), 'config', 'crd', channel);
      for (const file of fs.readdirSync(source).filter((name) => name.startsWith('gateway.'))) {
        // Not a copy, which would keep the module cache's read-only mode.
        fs.writeFileSync(path.join(folder, file), fs.readFileSync(path.join(source, file)));
      }
    },
  };
}

export default crdInstaller('standard');
