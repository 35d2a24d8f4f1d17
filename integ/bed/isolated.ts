/** Runs a script in namespaces of its own, lets a user reach it from outside, and removes all of it on Ctrl-C. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import * as net from 'node:net';
import * as os from 'node:os';
import * as path from 'node:path';
import { REPOSITORY } from './tools/installer';

/** An address inside the namespaces. */
export interface Target {
  readonly host: string;
  readonly port: number;
}

/** The inside asks for a port outside. */
interface ForwardRequest {
  readonly id: number;
  readonly target?: Target;
}

/** The outside answers such a request, or hands over a connection. */
type Message = { readonly id: number; readonly port: number } | { readonly connectTo: Target };

/** The outer half. The script's temporary folder is a new one that begins with `prefix`. Resolves with the exit status. */
export async function runIsolated(prefix: string, script: string, args: string[]): Promise<number> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), prefix));
  const env: NodeJS.ProcessEnv = { ...process.env, TMPDIR: folder, TSX_TSCONFIG_PATH: path.join(REPOSITORY, 'tsconfig.dev.json') };
  // New namespaces even inside another bed, since it is their end that ends every process.
  delete env.BED_NETWORK_NAMESPACE;
  const command = [path.join(__dirname, 'isolate.sh'), process.execPath, '--import', 'tsx', script, ...args];
  // Detached, so that Ctrl-C reaches this process alone.
  const inside = spawn('bash', command, { cwd: REPOSITORY, env, stdio: ['ignore', 'inherit', 'inherit', 'ipc'], detached: true });

  let status: number | undefined;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      status ??= 128 + os.constants.signals[signal];
      inside.kill('SIGTERM');
    });
  }

  inside.on('message', async ({ id, target }: ForwardRequest) => {
    const server = net.createServer({ pauseOnConnect: true, allowHalfOpen: true });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { port } = server.address() as net.AddressInfo;
    server.on('connection', (socket) => inside.send({ connectTo: target ?? { host: '127.0.0.1', port } }, socket, () => {}));
    inside.send({ id, port });
  });

  const [code] = await once(inside, 'exit');
  fs.rmSync(folder, { recursive: true, force: true });
  return status ?? code ?? 1;
}

/** The inner half, for the script. */
export class Outside {
  private readonly waiting: ((port: number) => void)[] = [];

  public constructor() {
    // With this process the namespaces end, and all that runs in them.
    process.on('disconnect', () => process.exit(1));
    process.on('message', (message: Message, handle) => {
      if ('id' in message) {
        this.waiting[message.id](message.port);
      } else if (handle instanceof net.Socket) {
        const inner = net.connect(message.connectTo).on('error', () => handle.destroy());
        handle.on('error', () => inner.destroy()).pipe(inner).pipe(handle);
      }
    });
  }

  /** Opens a loopback port outside that leads to `target`, or else to the loopback port of the same number inside. */
  public forward(target?: Target): Promise<number> {
    return new Promise((resolve) => {
      const id = this.waiting.push(resolve) - 1;
      process.send!({ id, target } satisfies ForwardRequest);
    });
  }
}
