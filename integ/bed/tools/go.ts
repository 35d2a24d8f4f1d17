import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { Installer, REPOSITORY, link } from './installer';

/** Runs `go` in a module. Go's own cache makes a repeated build quick; the first needs the module proxy, so it cannot run isolated. */
export function go(module: string, args: string[]): void {
  const result = spawnSync('go', args, { cwd: module, env: { ...process.env, CGO_ENABLED: '0' }, stdio: 'inherit' });
  if (result.status !== 0) {
    throw new Error(`'go ${args.join(' ')}' failed in ${module}${result.error ? ` (${result.error.message}). Install Go 1.26 or later` : ''}.`);
  }
}

/** An installer for a Go module of this repository. It builds without optimization, which halves the time and shares go vet's cache. */
export function goInstaller(program: string, module: string): Installer {
  const source = path.join(REPOSITORY, module);
  return {
    programs: [program],
    fingerprint: () => createHash('sha256').update(fs.readdirSync(source).map((file) => fs.readFileSync(path.join(source, file))).join()).digest('hex'),
    install(folder: string): void {
      go(source, ['build', '-buildvcs=false', '-gcflags=all=-dwarf=false -N -l', '-o', path.join(folder, program), '.']);
      link(path.join(folder, program));
    },
  };
}

/** Returns the module's folder in Go's cache, which is read-only. `module` ends in `@version`. */
export function downloadModule(module: string, checksum: string, cwd: string): string {
  const result = spawnSync('go', ['mod', 'download', '-json', module], { cwd, encoding: 'utf8' });
  if (result.status !== 0) {
    throw new Error(`Go could not download ${module}:\n${result.error?.message ?? result.stderr + result.stdout}`);
  }
  const download: { Dir: string; Sum: string } = JSON.parse(result.stdout);
  if (download.Sum !== checksum) {
    throw new Error(`${module} has the checksum ${download.Sum}, and ${checksum} was expected.`);
  }
  return download.Dir;
}
