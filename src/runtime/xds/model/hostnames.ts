export const ANY_HOST = '*';

/** The wildcards that cover a hostname or a narrower wildcard, the most specific first. */
export function wildcardsOver(hostname: string): string[] {
  if (hostname === ANY_HOST) {
    return [];
  }
  const wildcards: string[] = [];
  for (let dot = hostname.indexOf('.', hostname.startsWith('*') ? 2 : 0); dot >= 0; dot = hostname.indexOf('.', dot + 1)) {
    wildcards.push(`*${hostname.slice(dot)}`);
  }
  return [...wildcards, ANY_HOST];
}

export function covers(wider: string, hostname: string): boolean {
  return wider === hostname || (wider.startsWith('*') && hostname.endsWith(wider.slice(1)));
}

/** The hosts that both match. */
export function intersect(a: string, b: string): string | undefined {
  return covers(a, b) ? b : covers(b, a) ? a : undefined;
}

/** Puts exact names before wildcards, and longer ones first. */
export function bySpecificity(a: string, b: string): number {
  return Number(a.startsWith('*')) - Number(b.startsWith('*')) || b.length - a.length || (a < b ? -1 : Number(a > b));
}

/** A multiset of hostnames that tells, without a scan, whether another shares a host with any of them. */
export class HostnameSet {
  private readonly members = new Map<string, number>();
  /** How many members each wildcard covers. */
  private readonly covered = new Map<string, number>();

  public add(hostnames: readonly string[]): void {
    this.count(hostnames, 1);
  }

  public remove(hostnames: readonly string[]): void {
    this.count(hostnames, -1);
  }

  public overlaps(hostnames: readonly string[]): boolean {
    return this.members.size > 0
      && hostnames.some((name) => this.members.has(name) || this.covered.has(name) || wildcardsOver(name).some((wider) => this.members.has(wider)));
  }

  private count(hostnames: readonly string[], step: number): void {
    const change = (counts: Map<string, number>, name: string): void => {
      const count = (counts.get(name) ?? 0) + step;
      count > 0 ? counts.set(name, count) : counts.delete(name);
    };
    for (const name of hostnames) {
      change(this.members, name);
      wildcardsOver(name).forEach((wider) => change(this.covered, wider));
    }
  }
}
