import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import * as readline from 'node:readline';
import { RootOptions, layOutRoot } from './root-filesystem';
import { HAS_ALL_USERS, User, becomeUser } from './users';

const MOST_LOG_LINES = 20_000;
/** Output goes through a real pipe, open to any user, because a program cannot reopen a socket as /dev/stdout. */
const THROUGH_A_PIPE = ['-c', 'exec > >(exec cat 3>&-); chmod a+w /proc/self/fd/1; exec "$@"', 'container'];
/** Runs inside the new root: were the pid known any sooner, a probe could enter the container and find the machine's files. */
const REPORT_PID = ['/bin/sh', '-c', 'echo "$OUTER_PID" >&3; exec "$@" 3>&- 2>&1', 'container'];

export interface Launch {
  /** Takes the root filesystem. It is emptied first. */
  readonly folder: string;
  readonly sandboxPid: number;
  readonly root: RootOptions;
  readonly user: User;
  readonly env: Record<string, string>;
  readonly command: string[];
}

export interface LogLine {
  readonly time: number;
  readonly text: string;
}

export interface ExecResult {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** One run of a container: process 1 of its own PID and mount namespaces, in its pod's network. */
export class ContainerProcess {
  public static async start(launch: Launch): Promise<ContainerProcess> {
    const started = new ContainerProcess(launch);
    await started.running;
    return started;
  }

  public readonly startedAt = new Date();
  public readonly log: LogLine[] = [];
  /** Resolves with the exit code. */
  public readonly exited: Promise<number>;
  public pid = 0;
  private readonly running: Promise<void>;
  private readonly ended = new AbortController();

  private constructor(private readonly launch: Launch) {
    const [root, fstab] = ['root', 'fstab'].map((name) => path.join(launch.folder, name));
    fs.rmSync(launch.folder, { recursive: true, force: true });
    fs.mkdirSync(root, { recursive: true });
    fs.writeFileSync(fstab, layOutRoot(root, launch.root));
    // With one user to give, a further user namespace shows it under the container's ids, and the command keeps no capability.
    const mapping = HAS_ALL_USERS ? [] : [`--map-user=${launch.user.uid}`, `--map-group=${launch.user.gid}`];
    const child = spawn('bash', [
      ...THROUGH_A_PIPE,
      'setpriv', '--pdeathsig=KILL',
      'nsenter', `--target=${launch.sandboxPid}`, '--net', '--uts',
      'unshare', '--mount', '--ipc', '--pid', '--fork', '--kill-child',
      'bash', path.join(__dirname, 'container.sh'), fstab,
      'unshare', ...mapping, `--root=${root}`, `--wd=${launch.root.workdir}`,
      ...REPORT_PID,
      ...this.asUser(launch.command),
    ], { env: { PATH: process.env.PATH }, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });

    let errors = '';
    child.stderr!.on('data', (chunk) => errors += chunk);
    readline.createInterface({ input: child.stdout! }).on('line', (text) => {
      if (this.log.push({ time: Date.now(), text }) > 2 * MOST_LOG_LINES) {
        this.log.splice(0, MOST_LOG_LINES);
      }
    });
    this.exited = new Promise((resolve) => {
      child.once('exit', () => this.ended.abort());
      // util-linux 2.38 reports a child that SIGKILL ended with this message and the code 1.
      child.once('close', (code, signal) => resolve(errors.includes('sigprocmask unblock') ? 137 : exitCode(code, signal)));
    });
    this.running = new Promise((resolve, reject) => {
      child.stdio[3]!.once('data', (chunk) => {
        this.pid = Number(chunk.toString());
        resolve();
      });
      child.once('error', reject).once('close', () => reject(new Error(`The container could not be set up: ${errors}`)));
    });
  }

  /** Aborts when the process ends. */
  public get signal(): AbortSignal {
    return this.ended.signal;
  }

  public kill(signal: NodeJS.Signals): void {
    try {
      if (!this.signal.aborted) {
        process.kill(this.pid, signal);
      }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ESRCH') {
        throw error;
      }
    }
  }

  /** Runs a command in the container, as its user. The command ends with the container at the latest. */
  public exec(command: string[]): Promise<ExecResult> {
    const namespaces = ['--mount', '--net', '--uts', '--ipc', '--pid', '--root', '--wd', ...HAS_ALL_USERS ? [] : ['--user', '--preserve-credentials']];
    const child = spawn('nsenter', [`--target=${this.pid}`, ...namespaces, ...this.asUser(command)], { stdio: ['ignore', 'pipe', 'pipe'] });
    const output = { stdout: '', stderr: '' };
    child.stdout.on('data', (chunk) => output.stdout += chunk);
    child.stderr.on('data', (chunk) => output.stderr += chunk);
    return new Promise((resolve, reject) => {
      child.once('error', reject).once('close', (code, signal) => resolve({ code: exitCode(code, signal), ...output }));
    });
  }

  private asUser(command: string[]): string[] {
    const variables = Object.entries(this.launch.env).map(([name, value]) => `${name}=${value}`);
    return [...HAS_ALL_USERS ? becomeUser(this.launch.user) : [], '/usr/bin/env', '-i', ...variables, ...command];
  }
}

function exitCode(code: number | null, signal: NodeJS.Signals | null): number {
  return code ?? 128 + os.constants.signals[signal!];
}
