import * as fs from 'node:fs';
import * as path from 'node:path';
import { downloadModule, go } from '../go';
import { Installer, TOOLS, link } from '../installer';

const MODULE = 'github.com/envoyproxy/gateway@v1.9.1';
const CHECKSUM = 'h1:vAVp6/AlBXJ1aOhp1mxL7fNEzVEfjADUguUhm2wzxQY=';

/** Its own CRDs, a file each. */
export const ENVOY_GATEWAY_CRDS = path.join(TOOLS, 'envoy-gateway', 'crds');

/** The peer of the gateway's benchmark. It takes minutes to build. */
const installer: Installer = {
  programs: ['envoy-gateway'],
  onDemand: true,
  fingerprint: () => `${MODULE} ${CHECKSUM}`,
  install(folder: string): void {
    const source = downloadModule(MODULE, CHECKSUM, folder);
    const program = path.join(folder, 'envoy-gateway');
    go(source, ['build', '-ldflags=-s -w', '-gcflags=all=-dwarf=false', '-o', program, './cmd/envoy-gateway']);
    const crds = path.join(source, 'charts/gateway-helm/charts/crds/crds/generated');
    fs.mkdirSync(ENVOY_GATEWAY_CRDS);
    fs.readdirSync(crds).forEach((file) => fs.writeFileSync(path.join(ENVOY_GATEWAY_CRDS, file), fs.readFileSync(path.join(crds, file))));
    link(program);
  },
};

export default installer;
