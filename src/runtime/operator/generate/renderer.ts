import { Child } from './child';
import { Conversation, RenderConversation, runTask } from './conversation';
import { RenderError, RenderOutput, RenderRequest, TaskRequest } from './types';

export interface RendererOptions {
  /** Where to look for `eks-access-render`, in the syntax of PATH. */
  readonly searchPath: string | undefined;
  /** The most processes at once, of which one tenant gets one. Default 4. One runs unless renders are slow. */
  readonly processes?: number;
  /** The time limit of one render, with its lookups and without its wait for a process. Default 30 s. */
  readonly timeoutMs?: number;
  /** The memory limit of one process. Default 256. */
  readonly memoryMiB?: number;
}

interface Job {
  readonly begin: (child: Child) => Conversation;
  readonly tenant: string;
  readonly resolve: (result: any) => void;
  readonly reject: (error: unknown) => void;
}

interface Slot {
  readonly child: Child;
  /** When its render began, or else when the last one ended. */
  since: number;
  running?: { readonly job: Job; readonly conversation: Conversation };
}

/** A render that takes longer than this may be running away, so those behind it get another process. */
const SLOW_MS = 250;
const SPARE_IDLE_MS = 30_000;
/** Ends a render that is to start again later. */
const PREEMPTED = Symbol('preempted');

/**
 * Renders sources in child processes, one render in each at a time, so that killing one harms no other. Tenants take turns.
 *
 * The last process is for tenants whose renders are quick. A render that turns out slow there makes way, and waits for another.
 */
export class Renderer {
  private readonly processes: number;
  private readonly slots = new Set<Slot>();
  /** Waiting jobs by tenant. The first tenant's turn is next. */
  private readonly queues = new Map<string, Job[]>();
  /** The tenants whose last render was slow. */
  private readonly slow = new Set<string>();
  private growTimer?: NodeJS.Timeout;
  private shrinkTimer?: NodeJS.Timeout;
  private closed = false;

  constructor(private readonly options: RendererOptions) {
    this.processes = options.processes ?? 4;
  }

  /** Rejects with a `RenderError`, or with the reason of the request's signal. */
  public async render(request: RenderRequest): Promise<RenderOutput> {
    return this.enqueue(request, (child) => new RenderConversation(child, request));
  }

  /** Rejects as `render` does. */
  public async task<T>(request: TaskRequest): Promise<T> {
    return this.enqueue(request, (child) => ({ run: () => runTask<T>(child, request) }));
  }

  /** Fails every render that has not finished, and waits until the processes have gone. */
  public async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.growTimer);
    clearTimeout(this.shrinkTimer);
    [...this.queues.values()].flat().forEach((job) => job.reject(closedError()));
    this.queues.clear();
    await Promise.all([...this.slots].map(({ child }) => {
      child.stop(closedError());
      return child.exited;
    }));
  }

  private async enqueue<T>(request: RenderRequest | TaskRequest, begin: (child: Child) => Conversation<T>): Promise<T> {
    request.signal?.throwIfAborted();
    if (this.closed) {
      throw closedError();
    }
    let abort = (): void => undefined;
    try {
      return await new Promise((resolve, reject) => {
        const job = { begin, tenant: request.tenant, resolve, reject };
        abort = () => this.cancel(job, request.signal?.reason);
        request.signal?.addEventListener('abort', abort);
        const queue = this.queues.get(job.tenant) ?? [];
        queue.push(job);
        this.queues.set(job.tenant, queue);
        this.dispatch();
      });
    } finally {
      request.signal?.removeEventListener('abort', abort);
    }
  }

  private cancel(job: Job, reason: unknown): void {
    const rest = this.queues.get(job.tenant)?.filter((other) => other !== job) ?? [];
    if (rest.length > 0) {
      this.queues.set(job.tenant, rest);
    } else {
      this.queues.delete(job.tenant);
    }
    [...this.slots].find((slot) => slot.running?.job === job)?.child.stop(reason);
    job.reject(reason);
  }

  private dispatch(mayGrow: boolean = false): void {
    for (let tenant = this.nextTenant(); tenant !== undefined; tenant = this.nextTenant()) {
      const live = [...this.slots].filter((slot) => slot.child.alive);
      const idle = live.find((slot) => !slot.running);
      const stalled = mayGrow && live.every(isStalled);
      if (!idle && live.length > 0 && !(stalled && live.length < this.processes)) {
        if (stalled && this.processes > 1 && live.every(isSlow)) {
          live.reduce((one, other) => one.since > other.since ? one : other).child.stop(PREEMPTED);
        }
        this.growTimer ??= setTimeout(() => {
          this.growTimer = undefined;
          this.dispatch(true);
        }, SLOW_MS / 2);
        return;
      }
      void this.run(this.takeTurn(tenant), idle);
    }
  }

  private nextTenant(): string | undefined {
    const busy = [...this.slots].filter((slot) => slot.running);
    const slow = busy.filter((slot) => isSlow(slot) || this.slow.has(slot.running!.job.tenant));
    const roomForSlow = slow.length < Math.max(1, this.processes - 1);
    const waiting = [...this.queues.keys()].filter((tenant) => !busy.some((slot) => slot.running!.job.tenant === tenant));
    return waiting.find((tenant) => roomForSlow || !this.slow.has(tenant));
  }

  private takeTurn(tenant: string): Job {
    const queue = this.queues.get(tenant)!;
    this.queues.delete(tenant);
    if (queue.length > 1) {
      this.queues.set(tenant, queue);
    }
    return queue.shift()!;
  }

  private async run(job: Job, idle: Slot | undefined): Promise<void> {
    let slot: Slot;
    try {
      slot = idle ?? this.start();
    } catch (error) {
      job.reject(error);
      return;
    }
    const { child } = slot;
    const conversation = job.begin(child);
    slot.running = { job, conversation };
    slot.since = performance.now();
    const timeoutMs = this.options.timeoutMs ?? 30_000;
    const timer = setTimeout(() => {
      const hint = conversation.waiting ? 'It was waiting for the cluster.' : 'Look for a loop that never ends.';
      child.stop(new RenderError('LimitExceeded', `The render took longer than ${timeoutMs / 1000} s. ${hint}`));
    }, timeoutMs);
    try {
      job.resolve(await conversation.run());
    } catch (error) {
      if (error === PREEMPTED && !this.closed) {
        this.queues.set(job.tenant, [job, ...this.queues.get(job.tenant) ?? []]);
      } else {
        job.reject(error === PREEMPTED ? closedError() : error);
      }
    }
    clearTimeout(timer);
    if (isSlow(slot)) {
      this.slow.add(job.tenant);
    } else {
      this.slow.delete(job.tenant);
    }
    slot.running = undefined;
    slot.since = performance.now();
    this.dispatch(!child.alive);
    this.shrinkLater();
  }

  private start(): Slot {
    const slot = { child: new Child(this.options.searchPath ?? '', this.options.memoryMiB ?? 256), since: 0 };
    this.slots.add(slot);
    void slot.child.exited.then(() => this.slots.delete(slot));
    return slot;
  }

  private shrinkLater(): void {
    if (this.slots.size > 1 && !this.closed) {
      this.shrinkTimer ??= setTimeout(() => {
        this.shrinkTimer = undefined;
        [...this.slots].filter((slot) => slot.child.alive).slice(1)
          .filter((slot) => !slot.running && performance.now() - slot.since >= SPARE_IDLE_MS / 2)
          .forEach((slot) => slot.child.stop(closedError()));
        this.shrinkLater();
      }, SPARE_IDLE_MS).unref();
    }
  }
}

function isSlow({ child, since }: Slot): boolean {
  return child.ready && performance.now() - since >= 2 * SLOW_MS;
}

/** More processes cost memory, and gain nothing while those that we have are getting through their work. */
function isStalled({ child, running, since }: Slot): boolean {
  return child.ready && (running?.conversation.waiting === true || performance.now() - since >= SLOW_MS);
}

function closedError(): RenderError {
  return new RenderError('Unavailable', 'The renderer is closed.');
}
