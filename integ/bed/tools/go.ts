import { spawnSync } from 'node:child_process';

/** Runs `go` in a module. Go's own cache makes a repeated build quick; the first needs the module proxy, so it cannot run isolated. */
export function go(module: string, args: string[]): void {
  const result = spawnSync('go', args, { cwd: module, env: { ...process.env, CGO_ENABLED: '0' }, stdio: 'inherit' });
  if (result.status !== 0) {
    throw new Error(`'go ${args.join(' ')}' failed in ${module}${result.error ? ` (${result.error.message}). Install Go 1.26 or later` : ''}.`);
  }
}
