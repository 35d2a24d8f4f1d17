import { ChildProcess, StdioOptions, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import * as fs from 'node:fs';
import * as net from 'node:net';

export interface ProcessOptions {
  /** Both of its output streams are appended to this file. */
  readonly logFile: string;
  /** Its whole environment: it inherits nothing. */
  readonly env?: Record<string, string>;
  readonly cwd?: string;
  /** Opens Node's message channel to it. */
  readonly ipc?: boolean;
}

/** A child process that cannot outlive the test run, even one that is killed. */
export class BedProcess {
  public readonly child: ChildProcess;
  /** Its exit code, or the signal that ended it. */
  public readonly exited: Promise<number | string>;
  private readonly ended = new AbortController();

  public constructor(command: string, args: string[], private readonly options: ProcessOptions) {
    const log = fs.openSync(options.logFile, 'a');
    const stdio: StdioOptions = options.ipc ? ['ignore', log, log, 'ipc'] : ['ignore', log, log];
    this.child = spawn(command, args, { env: options.env ?? {}, cwd: options.cwd, stdio });
    fs.closeSync(log);
    // The kernel closes this pipe however we die, and the guard then ends the child.
    const guard = this.child.pid === undefined ? undefined
      : spawn('/bin/sh', ['-c', `read _ || kill -KILL ${this.child.pid}`], { stdio: ['pipe', 'ignore', 'ignore'], detached: true });
    this.exited = new Promise((resolve) => {
      const end = (outcome: number | string): void => {
        guard?.kill('SIGKILL');
        this.ended.abort(new Error(`${command} ended (${outcome}):\n${this.log().slice(-3000)}`));
        resolve(outcome);
      };
      this.child.once('exit', (code, signal) => end(code ?? signal!));
      this.child.on('error', (error) => this.child.pid === undefined && end(error.message));
    });
  }

  /** Aborted, with the end of the log, when the process ends. For `eventually`. */
  public get signal(): AbortSignal {
    return this.ended.signal;
  }

  public log(): string {
    return fs.existsSync(this.options.logFile) ? fs.readFileSync(this.options.logFile, 'utf8') : '';
  }

  public stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | string> {
    this.child.kill(signal);
    return this.exited;
  }
}

const handedOut = new Set<number>();

/** A free loopback port below the ephemeral range, so that no outgoing connection takes it during a restart. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 200; attempt++) {
    const port = randomInt(20_000, 32_000);
    if (!handedOut.has(port) && await canListen(port)) {
      handedOut.add(port);
      return port;
    }
  }
  throw new Error('Found no free port between 20000 and 32000.');
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = net.createServer();
    server.once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}
