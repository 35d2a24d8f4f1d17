import { execFile } from 'node:child_process';
import * as path from 'node:path';

export type Program = 'cli' | 'operator' | 'xds';

export interface Output {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a program of the package in `root`, with these variables and no others. */
export function runProgram(root: string, program: Program, args: string[], env: Record<string, string> = {}): Promise<Output> {
  const options = { env: { AWS_EC2_METADATA_DISABLED: 'true', CDK_VALIDATION: 'false', ...env }, maxBuffer: 2 ** 26 };
  return new Promise((resolve) => {
    execFile(process.execPath, [path.join(root, 'assets', program, 'index.js'), ...args], options, (error, stdout, stderr) =>
      resolve({ code: Number(error ? error.code ?? NaN : 0), stdout, stderr }));
  });
}

/** Each command, flag and choice that a program's help lists. A flag's line says whether it takes a value. */
export async function commandLineOf(root: string, program: Program, command: string[] = []): Promise<string[]> {
  const { stdout } = await runProgram(root, program, [...command, '--help']);
  const section = (title: string): string[] => {
    const text = new RegExp(`^${title}:\\n((?: .*\\n)+)`, 'm').exec(stdout)?.[1] ?? '';
    return text.split(/^ {2}(?=\S)/m).slice(1).map((item) => item.replace(/\s+/g, ' '));
  };
  const flags = section('Options').flatMap((option) => {
    const [, names, value] = /^((?:-[\w-]+(?:, | ))+)([<[])?/.exec(option)!;
    const choices = /\(choices: ((?:"[^"]+"(?:, )?)+)/.exec(option)?.[1].match(/"[^"]+"/g) ?? [];
    return names.split(/[, ]+/).filter(Boolean).flatMap((name) => [value ? `${name} VALUE` : name, ...choices.map((choice) => `${name} ${choice}`)]);
  });
  const found = flags.map((flag) => [...command, flag].join(' '));
  for (const name of section('Commands').map((item) => item.split(' ')[0]).filter((each) => each !== 'help')) {
    found.push(...await commandLineOf(root, program, [...command, name]));
  }
  return found;
}
