/** A sandbox as a test uses it: started as a user starts it, and driven through a shell that has sourced its file. */
import { ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { eventually } from '../bed/eventually';
import { REPOSITORY } from '../bed/tools/installer';

export interface Result {
  readonly status: number;
  /** Standard output and standard error, as a terminal shows them. */
  readonly output: string;
}

export class SandboxSession {
  public static async start(...args: string[]): Promise<SandboxSession> {
    const session = new SandboxSession(args);
    const ended = new AbortController();
    session.process.on('close', () => ended.abort(new Error(`The sandbox ended:\n${session.output}`)));
    [, session.source] = await eventually(() => /^ {2}(source \S+)$/m.exec(session.output) ?? false, { signal: ended.signal, timeoutMs: 170_000 }) as string[];
    return session;
  }

  /** The sandbox's temporary folder is inside this one. */
  public readonly folder = fs.mkdtempSync(path.join(os.tmpdir(), 'sandbox-test-'));
  public readonly process: ChildProcess;
  /** What the sandbox's own terminal shows. */
  public output = '';
  private source = '';

  private constructor(args: string[]) {
    const env = { ...process.env, TMPDIR: this.folder, TSX_DISABLE_CACHE: '1' };
    this.process = spawn(process.execPath, ['--import', 'tsx', path.join(__dirname, 'main.ts'), ...args], { cwd: REPOSITORY, env });
    [this.process.stdout!, this.process.stderr!].forEach((stream) => stream.on('data', (chunk) => this.output += chunk));
  }

  /** `env` is what the shell had before it sourced the sandbox's file. */
  public attempt(script: string, cwd: string, env: NodeJS.ProcessEnv = {}): Promise<Result> {
    const options = { cwd, env: { ...process.env, NO_COLOR: '1', FORCE_COLOR: '0', ...env }, maxBuffer: 2 ** 26 };
    return new Promise((resolve) => {
      execFile('bash', ['-ec', `exec </dev/null 2>&1\n${this.source}\n${script}`], options, (error, output) =>
        resolve({ status: error ? Number(error.code ?? 1) : 0, output }));
    });
  }

  /** Throws if the script fails. */
  public async run(script: string, cwd: string, env?: NodeJS.ProcessEnv): Promise<string> {
    const { status, output } = await this.attempt(script, cwd, env);
    if (status !== 0) {
      throw new Error(`'${script}' ended with ${status}:\n${output.slice(-6000)}\nThe sandbox:\n${this.output}`);
    }
    return output;
  }

  /** Presses Ctrl-C. Resolves with the exit status, and with what is left in the temporary folder. */
  public async interrupt(): Promise<{ status: number | null; left: string[] }> {
    if (this.process.exitCode === null) {
      this.process.kill('SIGINT');
      await once(this.process, 'exit');
    }
    const left = fs.existsSync(this.folder) ? fs.readdirSync(this.folder) : [];
    fs.rmSync(this.folder, { recursive: true, force: true });
    return { status: this.process.exitCode, left };
  }
}
