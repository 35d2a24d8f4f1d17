import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { WriteStream } from 'node:tty';
import { run } from '../../src/cli/program';

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'eks-access-cli-'));
afterAll(() => fs.rmSync(folder, { recursive: true, force: true }));

export function scratch() {
  return fs.mkdtempSync(path.join(folder, 'x'));
}

export function file(content: string | Buffer, name = 'input.yaml') {
  const target = path.join(scratch(), name);
  fs.writeFileSync(target, content);
  return target;
}

export function fixture(name: string) {
  return path.join(__dirname, 'fixtures', name);
}

/** Runs the CLI in this process, as if its output went to a pipe or, with `onTerminal`, to a terminal. */
export async function cli(...args: string[]) {
  return capture(args, false);
}

export async function onTerminal(...args: string[]) {
  return capture(args, true);
}

export async function json(...args: string[]) {
  const { stdout, ...rest } = await cli(...args, '--format', 'json');
  return { ...rest, ...JSON.parse(stdout || JSON.stringify({ failure: rest.stderr })) };
}

async function capture(args: string[], isTTY: boolean) {
  const output = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) => jest.spyOn(process[name], 'write').mockImplementation((text) => {
    output[name] += text;
    return true;
  }));
  const wasTTY = process.stdout.isTTY;
  process.stdout.isTTY = isTTY;
  // Jest gives a test its own copy of the environment, which Node would not look at.
  process.stdout.getColorDepth = () => WriteStream.prototype.getColorDepth(process.env);
  try {
    await run(args);
    return { code: Number(process.exitCode ?? 0), ...output };
  } finally {
    process.exitCode = undefined;
    process.stdout.isTTY = wasTTY;
    spies.forEach((spy) => spy.mockRestore());
  }
}
