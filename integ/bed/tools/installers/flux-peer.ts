import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { go } from '../go';
import { Installer, REPOSITORY, TOOLS, link } from '../installer';

const SOURCE = path.join(REPOSITORY, 'integ', 'bench', 'flux-peer');
const MODULE = 'github.com/fluxcd/kustomize-controller';

export const KUSTOMIZATION_CRD = path.join(TOOLS, 'flux-peer', 'kustomizations.yaml');

/** The peer of the operator's benchmark. It links in the clients of three clouds, and takes minutes to build. */
const installer: Installer = {
  programs: ['kustomize-controller'],
  onDemand: true,
  fingerprint: () => fs.readFileSync(path.join(SOURCE, 'go.mod'), 'utf8'),
  install(folder: string): void {
    const program = path.join(folder, 'kustomize-controller');
    go(SOURCE, ['build', '-trimpath', '-gcflags=all=-dwarf=false', '-ldflags=-s -w', '-o', program, MODULE]);
    const module = execFileSync('go', ['list', '-m', '-f', '{{.Dir}}', MODULE], { cwd: SOURCE, encoding: 'utf8' }).trim();
    fs.writeFileSync(KUSTOMIZATION_CRD, fs.readFileSync(path.join(module, 'config/crd/bases/kustomize.toolkit.fluxcd.io_kustomizations.yaml')));
    link(program);
  },
};

export default installer;
