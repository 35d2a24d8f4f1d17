/** After this long a pass is taken to be stuck on something of its tenant's, and makes room for others. */
const PATIENCE_MS = 600;
/** Stuck passes included, no more than this many times the concurrency run. Once more is kept for namespaces that have none running. */
const OVERFLOW = 4;

interface Tenant {
  running: number;
  readonly waiting: (() => void)[];
}

/** Shares the workers among namespaces in turn, so that neither a long backlog nor a slow server of one holds up another. */
export class Slots {
  private readonly tenants = new Map<string, Tenant>();
  private fresh = 0;
  private running = 0;

  public constructor(private readonly concurrency: number) {}

  public get depth(): number {
    return [...this.tenants.values()].reduce((sum, { waiting }) => sum + waiting.length, 0);
  }

  /** Whether any pass waits, or runs and is not stuck. */
  public get isBusy(): boolean {
    return this.fresh > 0 || this.depth > 0;
  }

  public async run<T>(namespace: string, work: () => Promise<T>): Promise<T> {
    const tenant = this.tenants.get(namespace) ?? { running: 0, waiting: [] };
    this.tenants.set(namespace, tenant);
    await new Promise<void>((start) => {
      tenant.waiting.push(start);
      this.dispatch();
    });
    let stuck = false;
    const timer = setTimeout(() => {
      stuck = true;
      this.fresh--;
      this.dispatch();
    }, PATIENCE_MS);
    try {
      return await work();
    } finally {
      clearTimeout(timer);
      this.fresh -= stuck ? 0 : 1;
      this.running--;
      if (--tenant.running === 0 && tenant.waiting.length === 0) {
        this.tenants.delete(namespace);
      }
      this.dispatch();
    }
  }

  private dispatch(): void {
    for (const [namespace, tenant] of this.tenants) {
      if (this.fresh >= this.concurrency || this.running >= this.concurrency * (OVERFLOW + 1)) {
        return;
      }
      const share = this.running < this.concurrency * OVERFLOW ? this.concurrency : 1;
      if (tenant.waiting.length > 0 && tenant.running < share) {
        this.fresh++;
        this.running++;
        tenant.running++;
        tenant.waiting.shift()!();
        // To the back of the line, where this loop meets it again.
        this.tenants.delete(namespace);
        this.tenants.set(namespace, tenant);
      }
    }
  }
}
