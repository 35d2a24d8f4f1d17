import { ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { createInterface } from 'node:readline';
import { EXIT_OUT_OF_MEMORY, Message, PROTOCOL_VERSION } from './protocol';
import { RenderError } from './types';

const PROGRAM = 'eks-access-render';

/** One process of the program, as a stream of messages. */
export class Child {
  /** Settles once the process has gone. */
  public readonly exited: Promise<void>;
  /** The discovery data that the process holds, as JSON. */
  public capabilities?: string;
  /** False while the process is starting. */
  public ready = false;

  private readonly process: ChildProcessWithoutNullStreams;
  private readonly messages: Message[] = [];
  private stderr = '';
  private failure?: { readonly error: unknown };
  private wake?: () => void;
  private interrupt?: (error: unknown) => void;

  constructor(searchPath: string, private readonly memoryMiB: number) {
    this.process = spawn(findProgram(searchPath), [`--memory-mib=${memoryMiB}`], { env: {}, cwd: path.parse(process.cwd()).root });
    createInterface({ input: this.process.stdout }).on('line', (line) => this.read(line));
    // Kept only to tell why it died. A crash dump can hold values, so it is never shown.
    this.process.stderr.on('data', (chunk: Buffer) => (this.stderr = (this.stderr + chunk.toString()).slice(0, 4096)));
    // A write to a dead process; 'close' reports the death.
    this.process.stdin.on('error', () => undefined);
    this.process.on('error', (cause) => this.stop(new RenderError('Unavailable', `${PROGRAM} could not be started: ${cause.message}`, { cause })));
    this.exited = new Promise((resolve) => this.process.on('close', (code, signal) => {
      this.stop(this.describeDeath(code, signal));
      resolve();
    }));
  }

  public get alive(): boolean {
    return this.failure === undefined;
  }

  public send(data: string | Uint8Array): void {
    this.process.stdin.write(data);
  }

  public async receive(): Promise<Exclude<Message, { type: 'ready' }>> {
    for (;;) {
      const message = this.messages.shift() ?? await this.whileAlive(new Promise<void>((resolve) => (this.wake = resolve)));
      if (message && message.type !== 'ready') {
        return message;
      }
      if (message && message.protocol !== PROTOCOL_VERSION) {
        this.stop(new RenderError('Unavailable', `${PROGRAM} speaks protocol ${message.protocol}, and this operator ${PROTOCOL_VERSION}. `
          + 'Build both from the same release.'));
        this.messages.length = 0;
      }
    }
  }

  /** Waits for `work`, but rejects as soon as the process dies or is stopped. One caller at a time. */
  public whileAlive<T>(work: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.interrupt = reject;
      work.then(resolve, reject);
      if (this.failure) {
        reject(this.failure.error);
      }
    });
  }

  /** Kills the process. Whoever waits for it gets `error`. */
  public stop(error: unknown): void {
    this.failure ??= { error };
    this.process.kill('SIGKILL');
    this.interrupt?.(this.failure.error);
  }

  private read(line: string): void {
    try {
      this.messages.push(JSON.parse(line));
    } catch {
      // A process that dies in mid-line is described by its exit.
      if (!line.startsWith('{')) {
        this.stop(new RenderError('Unavailable', `${PROGRAM} wrote something other than JSON. Is it the right program?`));
      }
      return;
    }
    this.ready = true;
    this.wake?.();
  }

  private describeDeath(code: number | null, signal: string | null): RenderError {
    if (this.stderr.includes('stack overflow')) {
      return new RenderError('LimitExceeded', 'The render nested too deeply. Look for a template that calls itself, or a value that holds itself.');
    }
    if (code === EXIT_OUT_OF_MEMORY || this.stderr.includes('out of memory')) {
      return new RenderError('LimitExceeded', `The render needed more than ${this.memoryMiB} MiB of memory. `
        + 'Look for a loop or a recursion that never ends, or split the source over several Components.');
    }
    return new RenderError('Unavailable', `${PROGRAM} ended with ${signal ?? `status ${code}`}. The next render starts it again.`);
  }
}

/** `spawn` would search the child's PATH, and the child has none. */
function findProgram(searchPath: string): string {
  for (const folder of searchPath.split(path.delimiter).filter((entry) => entry !== '')) {
    const file = path.resolve(folder, process.platform === 'win32' ? `${PROGRAM}.exe` : PROGRAM);
    if (fs.existsSync(file)) {
      return file;
    }
  }
  throw new RenderError('Unavailable', `${PROGRAM} is not on PATH. Build it with 'npm run tools', and add .tools/bin to PATH.`);
}
