import { spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { buildSync } from 'esbuild';

export interface Outcome {
  readonly status: number | null;
  readonly output: string;
}

export const CHECKOUT = path.join(__dirname, '../..');
/** The folder in which run.sh has installed the apps. */
export const APPS = process.env.APPS!;
if (!APPS) {
  throw new Error('Run this suite with `npm run integ:package`, which installs the apps that it checks.');
}

export function run(cwd: string, command: string, args: string[], env: NodeJS.ProcessEnv = {}): Outcome {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, env: { ...process.env, ...env }, encoding: 'utf8' });
  return { status, output: `${error ?? ''}${stdout}${stderr}` };
}

/** Like `run`, but throws the command's output if it fails. */
export function succeed(...command: Parameters<typeof run>): string {
  const { status, output } = run(...command);
  if (status !== 0) {
    throw new Error(`${command[1]} ${command[2].join(' ')} exited with ${status}:\n${output}`);
  }
  return output;
}

/** Runs the real cdk CLI. */
export function cdk(cwd: string, ...args: string[]): string {
  return succeed(cwd, path.join(CHECKOUT, 'node_modules/.bin/cdk'), [...args, '--no-notices', '--no-lookups']);
}

/** Writes a TypeScript app of the checkout as a CommonJS one that loads the installed package. */
export function installExample(app: string, source: string, name: string): void {
  const outfile = path.join(app, name);
  buildSync({ entryPoints: [path.join(CHECKOUT, source)], outfile, bundle: true, platform: 'node', packages: 'external', tsconfigRaw: '{}' });
  fs.cpSync(path.join(CHECKOUT, 'examples/web'), path.join(app, 'web'), { recursive: true });
}

export function templatesIn(assembly: string): string[] {
  return fs.readdirSync(assembly).filter((name) => name.endsWith('.template.json')).map((name) => path.join(assembly, name));
}

/** The top-level files of each staged folder, and the ending of each staged file. */
export function assetsIn(assembly: string): string[] {
  return fs.readdirSync(assembly).filter((name) => name.startsWith('asset.'))
    .map((name) => path.extname(name.slice('asset.'.length)) || fs.readdirSync(path.join(assembly, name)).join(' ')).sort();
}

/** The assets of the examples: the operator's CRDs, the gateway's image, the operator's image, and the Lambda function. */
export const EXAMPLE_ASSETS = ['.json', 'Dockerfile index.js', 'Dockerfile index.js render', 'index.js'];
