// Checks the two Dockerfiles with no image registry, and starts no container. docs/reference/images.md says what that leaves untried.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { nodeFlagsOf } from '../bed/node/dockerfile';
import { REPOSITORY, tool } from '../bed/tools/installer';

const RENDERER = 'eks-access-render';
const work = fs.mkdtempSync(path.join(os.tmpdir(), 'images-'));
afterAll(() => fs.rmSync(work, { recursive: true, force: true }));

/** Runs buildah on a store of this suite's own. */
function buildah(...args: string[]): string {
  const store = ['--root', path.join(work, 'store'), '--runroot', path.join(work, 'run'), '--storage-driver', 'vfs'];
  return execFileSync('buildah', [...store, ...args], { encoding: 'utf8', stdio: 'pipe' }).trim();
}

/** A copy of a program's build context, as an install under the umask 077 would leave it. */
function contextOf(program: string): string {
  const context = path.join(fs.mkdtempSync(path.join(work, 'context-')), program);
  fs.cpSync(path.join(REPOSITORY, 'assets', program), context, { recursive: true });
  fs.chmodSync(path.join(context, 'index.js'), 0o600);
  return context;
}

/** What follows each instruction of one kind in a context's Dockerfile. */
function instructions(context: string, keyword: string): string[] {
  const lines = fs.readFileSync(path.join(context, 'Dockerfile'), 'utf8').replace(/\\\n/g, '').split('\n');
  return lines.filter((line) => line.startsWith(`${keyword} `)).map((line) => line.slice(keyword.length + 1));
}

/** Gives the name of the last stage's base to an image that has only Node, and the official image's way to start it. */
function standInForBase(context: string): void {
  const container = buildah('from', 'scratch');
  buildah('copy', container, process.execPath, '/usr/local/bin/node');
  buildah('config', '--entrypoint', '["docker-entrypoint.sh"]', '--cmd', 'node', container);
  buildah('commit', '--rm', '--disable-compression', container, instructions(context, 'FROM').at(-1)!);
}

const digest = (file: string) => createHash('sha256').update(fs.readFileSync(file)).digest('hex');

test("the operator's RUN steps, run on its build context, give the renderer that the suites test", () => {
  const context = contextOf('operator');
  const env = { ...process.env, TARGETARCH: os.arch() === 'arm64' ? 'arm64' : 'amd64' };
  instructions(context, 'RUN').forEach((command) => execFileSync('sh', ['-c', command], { cwd: path.join(context, 'render'), env }));
  expect(digest(path.join(context, 'render', RENDERER))).toBe(digest(tool(RENDERER)));
}, 900_000);

test.each([['operator', [RENDERER, 'node']], ['xds', ['node']]])('the last stage of the %s image builds, and holds its program', (program, commands) => {
  const context = contextOf(program);
  standInForBase(context);
  // What the Go stage would leave in its WORKDIR.
  const stage = fs.mkdtempSync(path.join(work, 'stage-'));
  fs.cpSync(tool(RENDERER), path.join(stage, instructions(contextOf('operator'), 'WORKDIR')[0], RENDERER), { dereference: true });

  const root = path.join(work, `${program}-root`);
  buildah('build', '--pull=never', '--build-context', `build=${stage}`, '--tag', program, '--output', `type=local,dest=${root}`, context);

  const { config } = JSON.parse(buildah('inspect', '--type', 'image', program)).OCIv1;
  const nodeFlags = nodeFlagsOf(program as 'operator' | 'xds');
  expect([config.User, config.Entrypoint, config.Cmd]).toEqual(['65532:65532', ['node', ...nodeFlags, '/app/index.js'], undefined]);
  expect(fs.readdirSync(path.join(root, 'usr/local/bin'))).toEqual(commands);
  for (const file of ['app', 'app/index.js', ...commands.map((command) => `usr/local/bin/${command}`)]) {
    expect([file, fs.statSync(path.join(root, file)).mode.toString(8)]).toEqual([file, expect.stringMatching(/5$/)]);
  }
  expect(execFileSync(path.join(root, 'usr/local/bin/node'), [...nodeFlags, path.join(root, 'app/index.js'), '--help'], { encoding: 'utf8' }))
    .toContain(`Usage: eks-access-${program}`);
});
