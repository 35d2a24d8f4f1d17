const EMPTY: ReadonlySet<never> = new Set();

/** Sets of values by key. A key goes with its last value. */
export class Multimap<K, V> {
  private readonly sets = new Map<K, Set<V>>();

  public get(key: K): ReadonlySet<V> {
    return this.sets.get(key) ?? EMPTY;
  }

  public add(key: K, value: V): void {
    this.sets.set(key, (this.sets.get(key) ?? new Set<V>()).add(value));
  }

  public delete(key: K, value: V): void {
    const set = this.sets.get(key);
    if (set?.delete(value) && set.size === 0) {
      this.sets.delete(key);
    }
  }
}
