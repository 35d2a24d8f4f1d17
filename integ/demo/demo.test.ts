import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { eventually } from '../bed/eventually';
import { REPOSITORY, tool } from '../bed/tools/installer';
import { get } from '../gateway/traffic';

let folder; let demo; let output; let ended;

function start(...args) {
  folder = fs.mkdtempSync(path.join(os.tmpdir(), 'demo-test-'));
  const env = { ...process.env, TMPDIR: folder, TSX_DISABLE_CACHE: '1' };
  demo = spawn(process.execPath, ['--import', 'tsx', path.join(__dirname, 'main.ts'), ...args], { cwd: REPOSITORY, env });
  output = '';
  [demo.stdout, demo.stderr].forEach((stream) => stream.on('data', (chunk) => output += chunk));
  ended = new AbortController();
  demo.on('close', () => ended.abort(new Error(`The demo ended:\n${output}`)));
}

const printed = (pattern) => eventually(() => pattern.exec(output) ?? false, { signal: ended.signal, timeoutMs: 280_000 });

function processes() {
  return fs.readdirSync('/proc').filter((pid) => /^\d+$/.test(pid)).flatMap((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return [];
    }
  }).filter((command) => command.includes(folder));
}

async function expectCleanInterruption() {
  demo.kill('SIGINT');
  expect(await once(demo, 'exit')).toEqual([130, null]);
  expect([fs.readdirSync(folder), processes()]).toEqual([[], []]);
}

afterEach(() => {
  demo.kill('SIGKILL');
  fs.rmSync(folder, { recursive: true, force: true });
});

test('it plays every scene, stays up with a kubeconfig and an address that work, and leaves nothing after Ctrl-C', async () => {
  start('--keep');
  const [, kubeconfig, url] = await printed(/KUBECONFIG=(\S+)[^]*curl (\S+)\n/);
  expect(output.match(/^ {2}(allowed|refused)/gm).map((line) => line.trim()))
    .toEqual(['allowed', 'refused', 'allowed', 'allowed', 'refused', 'allowed', 'allowed', 'refused']);
  expect(output).toContain('User "dev:laptop" cannot create resource "configmaps"');
  expect(output).toContain('User "system:serviceaccount:shop:deployer" cannot');

  const args = ['--kubeconfig', kubeconfig, '--cache-dir', path.dirname(kubeconfig), 'get', 'components', '-n', 'shop', '-o', 'name'];
  expect(execFileSync(tool('kubectl'), args, { encoding: 'utf8' })).toContain('/web\n');
  expect(await get(url)).toEqual({ status: 200, body: 'Hello from us-east-1' });
  expect(processes()).not.toEqual([]);
  await expectCleanInterruption();
}, 300_000);

test('Ctrl-C in the middle of the start leaves nothing', async () => {
  start();
  await eventually(() => processes().length > 0, { signal: ended.signal });
  await expectCleanInterruption();
});
