import { spawnSync } from 'node:child_process';
import * as path from 'node:path';
import { ECHO_SERVER, SUITE } from './programs';
import { go } from '../bed/tools/go';
import { REPOSITORY } from '../bed/tools/installer';

try {
  go(__dirname, ['build', '-o', ECHO_SERVER, 'sigs.k8s.io/gateway-api/conformance/echo-basic']);
  go(__dirname, ['test', '-c', '-vet=off', '-o', SUITE, '.']);
  const command = [process.execPath, '--import', 'tsx', path.join(__dirname, 'run.ts'), ...process.argv.slice(2)];
  const isolate = path.join(REPOSITORY, 'integ', 'bed', 'isolate.sh');
  process.exitCode = spawnSync('bash', [isolate, ...command], { cwd: REPOSITORY, stdio: 'inherit' }).status ?? 1;
} catch (error) {
  process.stderr.write(`${(error as Error).message}\n`);
  process.exitCode = 1;
}
