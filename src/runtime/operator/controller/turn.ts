import { Shares } from '../shares';

/**
 * A pass's claim on its namespace's one turn at heavy work: loading a source, parsing values, rendering, and holding a large render.
 * However many Components a tenant has, the operator's memory then holds the bulk of only one.
 */
export class Turn {
  private release?: () => void;
  private kept = false;

  public constructor(private readonly shares: Shares, private readonly namespace: string) {}

  public async take(): Promise<void> {
    this.release ??= await this.shares.take(this.namespace);
  }

  /** Holds it until the pass ends. */
  public keep(): void {
    this.kept = true;
  }

  public giveBack(): void {
    if (!this.kept) {
      this.end();
    }
  }

  public end(): void {
    this.release?.();
    this.release = undefined;
  }
}
