/** `npm run bench [name...]`: runs each benchmark in turn, alone in namespaces with no route out. */
import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';

const SUFFIX = '.bench.ts';
const ROOT = path.join(__dirname, '..', '..');
/** The tools that only one benchmark needs, and that are built when it first runs. */
const PEERS: Record<string, string | undefined> = {
  'gateway-peer': 'envoy-gateway',
  'operator-flux': 'flux-peer',
};

const all = fs.readdirSync(__dirname).filter((file) => file.endsWith(SUFFIX)).map((file) => file.slice(0, -SUFFIX.length)).sort();
const given = process.argv.slice(2);
// From the first flag on, arguments are the benchmarks' own.
const firstFlag = given.findIndex((argument) => argument.startsWith('-'));
const [asked, flags] = firstFlag < 0 ? [given, []] : [given.slice(0, firstFlag), given.slice(firstFlag)];

const unknown = asked.filter((name) => !all.includes(name));
if (unknown.length > 0) {
  process.stderr.write(`There is no benchmark '${unknown[0]}'. Name any of: ${all.join(', ')}.\n`);
  process.exit(2);
}

const failed = (asked.length > 0 ? asked : all).filter((name) => {
  process.stdout.write(`\n== ${name}\n`);
  const peer = PEERS[name];
  if (peer) {
    spawnSync(process.execPath, ['--import', 'tsx', path.join(ROOT, 'integ', 'bed', 'tools', 'main.ts'), peer], { cwd: ROOT, stdio: 'inherit' });
  }
  const command = [process.execPath, '--import', 'tsx', path.join(__dirname, name + SUFFIX), ...flags];
  return spawnSync('bash', [path.join(ROOT, 'integ', 'bed', 'isolate.sh'), ...command], { cwd: ROOT, stdio: 'inherit' }).status !== 0;
});
if (failed.length > 0) {
  process.stderr.write(`\nFailed: ${failed.join(', ')}\n`);
  process.exitCode = 1;
}
