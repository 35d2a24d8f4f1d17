import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Installer, link, REPOSITORY } from '../installer';

const PROGRAM = 'eks-access-render';
const SOURCE = path.join(REPOSITORY, 'src', 'runtime', 'operator', 'render');

// Helm links in all of Kubernetes' generated types and clients, and a render runs none of that code. Optimizing it is most of a cold build.
const FLAGS = [
  '-trimpath',
  '-buildvcs=false',
  '-ldflags=-s -w',
  '-gcflags=all=-dwarf=false',
  '-gcflags=k8s.io/api/...=-dwarf=false -N -l',
  '-gcflags=k8s.io/client-go/...=-dwarf=false -N -l',
];

const installer: Installer = {
  programs: [PROGRAM],

  fingerprint(): string {
    const hash = createHash('sha256').update(FLAGS.join('\0'));
    for (const name of fs.readdirSync(SOURCE).filter((file) => /\.(go|mod|sum)$/.test(file)).sort()) {
      hash.update(`\0${name}\0`).update(fs.readFileSync(path.join(SOURCE, name)));
    }
    return hash.digest('hex');
  },

  install(folder: string): void {
    const file = path.join(folder, PROGRAM);
    const result = spawnSync('go', ['build', ...FLAGS, '-o', file, '.'], { cwd: SOURCE, env: { ...process.env, CGO_ENABLED: '0' }, encoding: 'utf8' });
    if (result.status !== 0) {
      throw new Error(`Could not build ${PROGRAM}, which takes Go 1.26 or later on PATH:\n${result.error?.message ?? result.stderr}`);
    }
    link(file);
  },
};

export default installer;
