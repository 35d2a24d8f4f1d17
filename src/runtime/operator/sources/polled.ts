import { SourceVersion } from './kind';

type Outcome = { readonly version: SourceVersion } | { readonly error: Error };

interface Entry {
  readonly users: Set<string>;
  /** Only the first is ever waited for. Later ones replace it when they have come. */
  outcome: Promise<Outcome>;
  resolve: () => Promise<SourceVersion>;
  asking: boolean;
}

/**
 * The current version of each source that a Component uses. Those that have the same source and access share its requests.
 *
 * After the first answer no pass waits for a server, so one that is down does not hold up the repair of drift.
 */
export class PolledSources {
  private readonly entries = new Map<string, Entry>();
  private readonly used = new Map<string, string>();

  public constructor(private readonly onChange: (component: string) => void) {}

  public async current(component: string, key: string, resolve: Entry['resolve']): Promise<SourceVersion> {
    if (this.used.get(component) !== key) {
      this.forget(component);
    }
    const known = this.entries.get(key);
    const entry = known ?? { users: new Set<string>(), outcome: outcomeOf(resolve), resolve, asking: false };
    this.entries.set(key, entry);
    this.used.set(component, key);
    entry.users.add(component);
    const outcome = await entry.outcome;
    if ('version' in outcome) {
      return outcome.version;
    }
    if (known) {
      void this.refresh(key);
    }
    throw outcome.error;
  }

  /** Asks again about every source that can change, and does not wait for the answers. */
  public poll(): void {
    for (const [key, entry] of this.entries) {
      void entry.outcome.then((outcome) => 'version' in outcome && outcome.version.fixed ? undefined : this.refresh(key));
    }
  }

  /** Asks again, unless that is under way, and wakes the source's Components if the answer differs. */
  public async refresh(key: string): Promise<void> {
    const entry = this.entries.get(key);
    if (!entry || entry.asking) {
      return;
    }
    entry.asking = true;
    const [before, after] = [await entry.outcome, await outcomeOf(entry.resolve)];
    entry.asking = false;
    entry.outcome = Promise.resolve(after);
    if (summaryOf(before) !== summaryOf(after)) {
      entry.users.forEach((component) => this.onChange(component));
    }
  }

  public forget(component: string): void {
    const key = this.used.get(component) ?? '';
    const users = this.entries.get(key)?.users;
    this.used.delete(component);
    if (users?.delete(component) && users.size === 0) {
      this.entries.delete(key);
    }
  }
}

function outcomeOf(resolve: Entry['resolve']): Promise<Outcome> {
  return resolve().then((version) => ({ version }), (error: Error) => ({ error }));
}

/** One failure is as good as another: their messages may differ each time, and a Component in error looks again by itself. */
function summaryOf(outcome: Outcome): string {
  return 'version' in outcome ? JSON.stringify(outcome.version.artifact) : '';
}
