import { ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';

/** A program that answers each line of JSON with one, in order. It starts at the first question, and ends with its input. */
export class LineProgram {
  private child?: ChildProcessWithoutNullStreams;
  private readonly waiting: { resolve(answer: any): void; reject(error: Error): void }[] = [];

  public constructor(private readonly command: () => string[]) {}

  public ask<T>(question: object): Promise<T> {
    this.child ??= this.start();
    this.child.stdin.write(`${JSON.stringify(question)}\n`);
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  public stop(): void {
    this.child?.stdin.end();
    this.child = undefined;
  }

  private start(): ChildProcessWithoutNullStreams {
    const [program, ...args] = this.command();
    const child = spawn(program, args, { env: {} });
    let errors = '';
    child.stderr.on('data', (chunk) => errors += chunk);
    createInterface(child.stdout).on('line', (line) => this.waiting.shift()!.resolve(JSON.parse(line)));
    child.on('close', () => this.waiting.splice(0).forEach(({ reject }) => reject(new Error(`${program} ended:\n${errors}`))));
    return child;
  }
}
