/** A set that is read in order. A change costs a binary search and a copy, and an array that was handed out never changes. */
export class SortedSet<T> {
  private items: T[] = [];
  private shared = false;

  /** `compare` must give zero only for one and the same member. */
  constructor(private readonly compare: (a: T, b: T) => number) {}

  public get size(): number {
    return this.items.length;
  }

  /** The same array until the set changes. */
  public get sorted(): readonly T[] {
    this.shared = true;
    return this.items;
  }

  public add(item: T): void {
    this.own().splice(this.place(item), 0, item);
  }

  public delete(item: T): void {
    const index = this.place(item);
    if (this.items[index] === item) {
      this.own().splice(index, 1);
    }
  }

  private own(): T[] {
    if (this.shared) {
      this.items = this.items.slice();
      this.shared = false;
    }
    return this.items;
  }

  private place(item: T): number {
    let [low, high] = [0, this.items.length];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (this.compare(this.items[middle], item) < 0) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}
