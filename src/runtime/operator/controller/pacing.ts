import { Intervals } from './component';
import { backoffDelay } from '../../kube';

const FIRST_POLL_MS = 100;
const FIRST_RETRY_MS = 250;
const MAX_POLL_MS = 10_000;
const MAX_WATCHED_POLL_MS = 60_000;
/** The least time between a pass and one that a watch asks for. */
const WAKE_GAP_MS = 250;
/** This many writing passes with no new spec and no calm spell mean a fight, with another controller or with the template itself. */
const FIGHT_ROUNDS = 20;
const FIGHT_GAP_MS = 10_000;
const CALM_MS = 30_000;

/** When to look at one Component again. */
export class Pacing {
  private resyncedAt = -Infinity;
  private passedAt = -Infinity;
  private changedAt = -Infinity;
  private digest?: string;
  private rounds = 0;
  /** In how many of those rounds each object was written. */
  private readonly writes = new Map<string, number>();
  private polls = 0;
  private failures = 0;

  public constructor(private readonly now: () => number = () => performance.now()) {}

  /** Notes the start of a pass, and says whether the interval has passed. */
  public begin(intervals: Intervals): boolean {
    const resync = this.untilResync(intervals) <= 0;
    this.resyncedAt = resync ? this.now() : this.resyncedAt;
    return resync;
  }

  public end(digest: string | undefined, changed: readonly string[]): void {
    const changedObjects = changed.length > 0;
    this.passedAt = this.now();
    if (digest !== this.digest || this.passedAt - this.changedAt > CALM_MS) {
      this.rounds = 0;
      this.writes.clear();
    }
    new Set(changed).forEach((object) => this.writes.set(object, (this.writes.get(object) ?? 0) + 1));
    if (changedObjects) {
      this.changedAt = this.passedAt;
      this.rounds++;
    }
    if (digest !== this.digest || (changedObjects && this.rounds < FIGHT_ROUNDS)) {
      this.polls = 0;
    }
    this.digest = digest;
  }

  /** The objects that have been written again and again. */
  public unsettled(): string[] {
    const fought = [...this.writes].filter(([, count]) => count >= FIGHT_ROUNDS).map(([object]) => object);
    return fought.sort();
  }

  /** Starts the backoffs again, for a new spec. */
  public reset(): void {
    this.polls = 0;
    this.failures = 0;
  }

  public afterWake(): number {
    return Math.max(0, this.passedAt + (this.rounds >= FIGHT_ROUNDS ? FIGHT_GAP_MS : WAKE_GAP_MS) - this.now());
  }

  /** The jitter spreads out Components that were created together. */
  public afterSuccess(intervals: Intervals): number {
    this.reset();
    return Math.max(0, this.untilResync(intervals)) + periodOf(intervals) * (0.01 + Math.random() * 0.04);
  }

  /** @param watched whether watches would tell of the objects' progress, which makes polling a mere safeguard */
  public whileProgressing(intervals: Intervals, watched: boolean): number {
    this.failures = 0;
    const longest = Math.min(watched ? MAX_WATCHED_POLL_MS : MAX_POLL_MS, intervals.requeueMs);
    return Math.min(longest, FIRST_POLL_MS * (watched ? 4 : 2) ** this.polls++);
  }

  public whileWaiting(intervals: Intervals): number {
    return Math.min(MAX_POLL_MS, intervals.retryMs);
  }

  public afterFailure(intervals: Intervals): number {
    return backoffDelay(this.failures++, FIRST_RETRY_MS, intervals.retryMs);
  }

  private untilResync(intervals: Intervals): number {
    return this.resyncedAt + periodOf(intervals) - this.now();
  }
}

function periodOf({ requeueMs, reapplyMs }: Intervals): number {
  return Math.min(requeueMs, reapplyMs);
}
