import { setMaxListeners } from 'node:events';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { KubeError, KubeObject } from '../kube-client';
import { NodeApi, keyOf, pause, podPath } from './api';
import { Container, ContainerHost } from './container';
import { ContainerProcess, ExecResult } from './container-process';
import { Images } from './images';
import { launchOf } from './launch';
import { Network, Sandbox } from './network';
import { Services } from './services';
import { RotationOptions, Tokens } from './tokens';
import { Volumes } from './volumes';

const MOUNT_RETRY_MS = 250;

/** What all the pods of a node share. */
export interface NodeContext {
  readonly folder: string;
  readonly api: NodeApi;
  readonly network: Network;
  readonly services: Services;
  readonly images: Images;
  readonly tokens: Tokens;
  /** Aborts when the node stops. */
  readonly signal: AbortSignal;
  background(work: Promise<unknown>): void;
}

/** A test's handle on a pod. `container` defaults to the first. */
export interface BedPod {
  readonly address: string;
  /** The id of the container's process, as the test sees it. */
  pid(container?: string): number;
  logs(container?: string): string;
  exec(command: string[], container?: string): Promise<ExecResult>;
  /** Signals the container's process. If that ends it, it restarts by the pod's policy. */
  kill(signal?: NodeJS.Signals, container?: string): void;
  /** A file of a volume, as the pod sees it now. */
  readFile(volume: string, file: string): string;
  rotateTokens(options?: RotationOptions): Promise<void>;
  /** Keeps every update from the pod's volumes until the function that it returns is called. */
  holdVolumes(): () => void;
}

/** Runs one pod from its binding to its deletion, and reports its status. */
export class PodWorker implements BedPod {
  /** Resolves when nothing of the pod is left on the node. */
  public readonly finished: Promise<void>;
  private readonly folder: string;
  private readonly stopping = new AbortController();
  private readonly ended = new AbortController();
  private readonly volumes: Volumes;
  private readonly initContainers: Container[];
  private readonly containers: Container[];
  private readonly startTime = new Date().toISOString();
  private readonly transitions = new Map<string, KubeObject>();
  private sandbox?: Sandbox;
  private reports: Promise<void> = Promise.resolve();
  private reported = '';
  private removed = false;

  public constructor(private readonly node: NodeContext, public object: KubeObject) {
    setMaxListeners(0, this.stopping.signal, this.ended.signal);
    this.folder = path.join(node.folder, object.metadata.uid);
    this.volumes = new Volumes(path.join(this.folder, 'volumes'), () => this.object, node.api, node.tokens, this.ended.signal);
    const host: ContainerHost = {
      address: () => this.address,
      graceSeconds: object.spec.terminationGracePeriodSeconds,
      stopping: this.stopping.signal,
      launch: (container) => {
        const pod = { ...this.object, status: this.status() };
        return launchOf(node, { pod, folder: this.folder, sandbox: this.sandbox!, volumes: this.volumes }, container);
      },
      changed: () => this.report(),
    };
    const { restartPolicy, initContainers = [], containers } = object.spec;
    this.initContainers = initContainers.map((spec: KubeObject) => new Container(spec, restartPolicy === 'Never' ? 'Never' : 'OnFailure', host));
    this.containers = containers.map((spec: KubeObject) => new Container(spec, restartPolicy, host));
    this.update(object);
    this.finished = this.live();
  }

  public get address(): string {
    if (!this.sandbox) {
      throw new Error(`The pod ${keyOf(this.object)} has no address yet.`);
    }
    return this.sandbox.address;
  }

  public pid(container?: string): number {
    return this.process(container).pid;
  }

  public logs(container?: string): string {
    return this.process(container).log.map(({ text }) => `${text}\n`).join('');
  }

  public exec(command: string[], container?: string): Promise<ExecResult> {
    return this.process(container).exec(command);
  }

  public kill(signal: NodeJS.Signals = 'SIGKILL', container?: string): void {
    this.process(container).kill(signal);
  }

  public readFile(volume: string, file: string): string {
    return fs.readFileSync(path.join(this.volumes.folderOf(volume), file), 'utf8');
  }

  public rotateTokens(options: RotationOptions = {}): Promise<void> {
    return this.volumes.rotateTokens(options);
  }

  public holdVolumes(): () => void {
    return this.volumes.hold();
  }

  public container(name: string = this.containers[0].spec.name): Container | undefined {
    return this.all().find(({ spec }) => spec.name === name);
  }

  public describe(lines: number): string {
    return this.all().flatMap(({ status, current, previous }) => [
      `${keyOf(this.object)} ${status.name}: ready=${status.ready} restarts=${status.restartCount} ${JSON.stringify(status.state)}`,
      ...[...previous?.log ?? [], ...current?.log ?? []].slice(-lines).map(({ text }) => `    ${text}`),
    ]).join('\n');
  }

  public update(object: KubeObject): void {
    this.object = object;
    this.volumes.refresh();
    if (object.spec.readinessGates && this.sandbox) {
      this.report();
    }
    if (object.metadata.deletionTimestamp) {
      this.terminate(object.metadata.deletionGracePeriodSeconds);
    }
  }

  /** The pod has gone from the API, or the node is stopping: its processes end at once. */
  public remove(): void {
    this.removed = true;
    this.ended.abort();
    this.terminate(0);
  }

  private terminate(graceSeconds: number): void {
    this.stopping.abort();
    this.all().forEach((container) => this.node.background(container.stop(graceSeconds)));
  }

  private async live(): Promise<void> {
    const { signal } = this.stopping;
    const stopped = new Promise((resolve) => signal.aborted ? resolve(undefined) : signal.addEventListener('abort', resolve));
    if (await this.setUp()) {
      await this.runContainers();
    }
    await stopped;
    this.ended.abort();
    await this.sandbox?.close();
    this.report();
    await this.reports;
    if (!this.removed) {
      const options = { gracePeriodSeconds: 0, preconditions: { uid: this.object.metadata.uid } };
      await this.node.api.insist(() => this.send('DELETE', podPath(this.object), options, 'application/json'), this.node.signal);
    }
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  private async setUp(): Promise<boolean> {
    const { signal } = this.stopping;
    const explain = (error: Error): false => {
      this.containers.forEach((container) => container.wait('ContainerCreating', error.message));
      return false;
    };
    try {
      this.sandbox = await this.node.network.createSandbox(this.object);
      await this.volumes.prepare();
    } catch (error) {
      return explain(error as Error);
    }
    while (!signal.aborted && !await this.volumes.mount().then(() => true, explain)) {
      await pause(MOUNT_RETRY_MS, signal);
    }
    return !signal.aborted;
  }

  private async runContainers(): Promise<void> {
    for (const container of this.initContainers) {
      await container.run();
      if (container.exitCode !== 0) {
        return;
      }
    }
    await Promise.all(this.containers.map((container) => container.run()));
  }

  private all(): Container[] {
    return [...this.initContainers, ...this.containers];
  }

  private process(name?: string): ContainerProcess {
    const process = this.container(name)?.current;
    if (!process) {
      throw new Error(`The container has not started:\n${this.describe(10)}`);
    }
    return process;
  }

  /** Writes are made one at a time, each with the status of its moment, so a burst of changes costs one. */
  private report(): void {
    this.reports = this.reports.then(() => this.node.api.insist(async () => {
      const status = this.status();
      const text = JSON.stringify(status);
      if (text !== this.reported && !this.removed) {
        const patch = { metadata: { uid: this.object.metadata.uid }, status };
        await this.send('PATCH', `${podPath(this.object)}/status`, patch, 'application/strategic-merge-patch+json');
        this.reported = text;
      }
    }, this.node.signal));
    this.node.background(this.reports);
  }

  private async send(method: string, url: string, body: object, type: string): Promise<void> {
    const response = await this.node.api.client.request(method, url, body, { 'content-type': type });
    if (response.status >= 300) {
      throw new KubeError(`${method} ${url}`, response.status, response.body);
    }
  }

  private status(): KubeObject {
    const ready = this.containers.every((container) => container.ready);
    const initialized = this.initContainers.every(({ exitCode }) => exitCode === 0);
    const gatesOpen = (this.object.spec.readinessGates ?? []).every(({ conditionType }: KubeObject) =>
      this.object.status.conditions?.some(({ type, status }: KubeObject) => type === conditionType && status === 'True'));
    const [hostIP, podIP] = [this.node.network.address, this.sandbox?.address];
    return {
      phase: this.phase(),
      startTime: this.startTime,
      hostIP,
      hostIPs: [{ ip: hostIP }],
      ...podIP && { podIP, podIPs: [{ ip: podIP }] },
      conditions: [this.condition('Initialized', initialized), this.condition('ContainersReady', ready), this.condition('Ready', ready && gatesOpen)],
      initContainerStatuses: this.initContainers.map(({ status }) => status),
      containerStatuses: this.containers.map(({ status }) => status),
    };
  }

  private phase(): string {
    if (this.containers.every(({ exitCode }) => exitCode === 0)) {
      return 'Succeeded';
    }
    const over = this.containers.every(({ exitCode }) => exitCode !== undefined) || this.initContainers.some(({ exitCode }) => exitCode);
    if (over || this.ended.signal.aborted) {
      return 'Failed';
    }
    return this.containers.every(({ current }) => current) ? 'Running' : 'Pending';
  }

  private condition(type: string, holds: boolean): KubeObject {
    const status = holds ? 'True' : 'False';
    if (this.transitions.get(type)?.status !== status) {
      this.transitions.set(type, { type, status, lastTransitionTime: new Date().toISOString() });
    }
    return this.transitions.get(type);
  }
}
