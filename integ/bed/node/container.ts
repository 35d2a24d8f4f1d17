import { KubeObject } from '../kube-client';
import { pause } from './api';
import { ContainerProcess, Launch } from './container-process';
import { Probed, perform, runProbes } from './probes';

const RETRY_MS = 1000;
/** Shorter than kubelet's 10 s to 5 min, which no suite could wait for. */
const BACKOFF_MS = [0, 1000, 2000, 5000, 10_000];

/** What a container needs from its pod. */
export interface ContainerHost {
  readonly graceSeconds: number;
  /** Aborts when nothing more may start. */
  readonly stopping: AbortSignal;
  address(): string;
  launch(container: KubeObject): Promise<Launch>;
  changed(): void;
}

/** An error with the reason that a waiting container's status should give. */
export class WaitingError extends Error {
  public constructor(public readonly reason: string, cause: unknown) {
    super((cause as Error).message, { cause });
  }
}

/** One container of a pod, through all its restarts. */
export class Container {
  public current?: ContainerProcess;
  public previous?: ContainerProcess;
  public ready = false;
  /** Set once it will not run again. */
  public exitCode?: number;
  private started = false;
  private state: KubeObject = { waiting: { reason: 'ContainerCreating' } };
  private lastState: KubeObject = {};
  private restartCount = 0;
  private stopped?: ContainerProcess;

  public constructor(public readonly spec: KubeObject, private readonly restartPolicy: string, private readonly host: ContainerHost) {}

  public get status(): KubeObject {
    const { ready, started, state, lastState, restartCount } = this;
    return { name: this.spec.name, image: this.spec.image, imageID: '', ready, started, state, lastState, restartCount };
  }

  public wait(reason: string, message: string): void {
    this.state = { waiting: { reason, message } };
    this.host.changed();
  }

  /** Resolves when the container has ended for good. */
  public async run(): Promise<void> {
    const { stopping } = this.host;
    while (!stopping.aborted) {
      let process: ContainerProcess;
      try {
        process = await ContainerProcess.start(await this.host.launch(this.spec));
      } catch (error) {
        this.wait(error instanceof WaitingError ? error.reason : 'CreateContainerConfigError', (error as Error).message);
        await pause(RETRY_MS, stopping);
        continue;
      }
      const code = await this.attend(process);
      if (stopping.aborted || this.restartPolicy === 'Never' || (this.restartPolicy === 'OnFailure' && code === 0)) {
        this.exitCode = code;
        break;
      }
      this.lastState = this.state;
      this.wait('CrashLoopBackOff', `It exited with ${code}.`);
      await pause(BACKOFF_MS[Math.min(this.restartCount, BACKOFF_MS.length - 1)], stopping);
    }
    this.host.changed();
  }

  /** The preStop hook, SIGTERM, and SIGKILL at the end of the grace period. A second call can only bring that end nearer. */
  public async stop(graceSeconds: number): Promise<void> {
    const process = this.current;
    if (!process) {
      return;
    }
    void pause(graceSeconds * 1000, process.signal).then(() => process.kill('SIGKILL'));
    if (this.stopped !== process && graceSeconds > 0) {
      this.stopped = process;
      if (this.spec.lifecycle?.preStop) {
        await perform(this.probed(process), this.spec.lifecycle.preStop, graceSeconds);
      }
      process.kill('SIGTERM');
    }
  }

  private async attend(process: ContainerProcess): Promise<number> {
    this.restartCount += this.current ? 1 : 0;
    [this.previous, this.current] = [this.current, process];
    if (this.host.stopping.aborted) {
      process.kill('SIGKILL');
    }
    const startedAt = process.startedAt.toISOString();
    this.state = { running: { startedAt } };
    this.host.changed();
    const probes = runProbes(this.probed(process), {
      started: () => this.started = true,
      ready: (isReady) => {
        this.ready = isReady;
        this.host.changed();
      },
      unhealthy: () => void this.stop(this.host.graceSeconds),
    });
    const [exitCode] = await Promise.all([process.exited, probes]);
    this.ready = this.started = false;
    this.state = { terminated: { exitCode, reason: exitCode === 0 ? 'Completed' : 'Error', startedAt, finishedAt: new Date().toISOString() } };
    return exitCode;
  }

  private probed(process: ContainerProcess): Probed {
    return { container: this.spec, address: this.host.address(), process };
  }
}
