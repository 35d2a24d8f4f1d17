import { Admission } from '../kube';

interface Share {
  taken: number;
  readonly waiting: (() => void)[];
}

/** Gives each namespace the same number of turns at something, so that one which uses all of its own delays only itself. */
export class Shares {
  private readonly shares = new Map<string, Share>();

  public constructor(private readonly size: number) {}

  /** Waits for a turn, and returns the function that gives it back. */
  public async take(namespace: string): Promise<() => void> {
    const share = this.shares.get(namespace) ?? { taken: 0, waiting: [] };
    this.shares.set(namespace, share);
    if (share.taken < this.size) {
      share.taken++;
    } else {
      await new Promise<void>((start) => share.waiting.push(start));
    }
    return () => {
      const next = share.waiting.shift();
      if (next) {
        next();
      } else if (--share.taken === 0) {
        this.shares.delete(namespace);
      }
    };
  }

  public of(namespace: string): Admission {
    return async (work) => {
      const giveBack = await this.take(namespace);
      try {
        return await work();
      } finally {
        giveBack();
      }
    };
  }
}
