import { execSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';

const OUT = path.join('dist', 'dotnet');

function pacmak(...flags: string[]): void {
  fs.rmSync(OUT, { recursive: true, force: true });
  execSync(['jsii-pacmak --target dotnet', ...flags].join(' '), { stdio: 'inherit' });
}

pacmak('--code-only');
// A restore compiles nothing, so a fault in the generated code still fails the build below.
const restore = spawnSync('dotnet', ['restore', path.join(OUT, 'EksAccess.Cdk')], { stdio: 'inherit' });
if (restore.status === 0) {
  pacmak();
} else {
  const reason = restore.error ? 'dotnet is not on PATH' : "'dotnet restore' failed";
  process.stderr.write(`${OUT} holds the .NET sources and no package, because ${reason}.\n`);
  // A workflow is there to build or publish the package itself.
  process.exitCode = process.env.GITHUB_ACTIONS ? 1 : 0;
}
