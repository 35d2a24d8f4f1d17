import { parseArgs } from 'node:util';

/** Registers something to stop when the benchmark ends, and returns it. */
export type Own = <T extends { stop(): unknown }>(thing: T) => T;

/** Runs a benchmark at its full size, or with `--small` at a size for trying it out. Each `--size NAME=COUNT` changes one count. */
export function runBenchmark<Size extends object>(sizes: { full: Size; small: Size }, measure: (size: Size, own: Own) => Promise<void>): void {
  const { values } = parseArgs({ options: { small: { type: 'boolean' }, size: { type: 'string', multiple: true } }, strict: false });
  const size = resized(values.small ? sizes.small : sizes.full, (values.size ?? []).map(String));
  const owned: { stop(): unknown }[] = [];
  const own: Own = (thing) => {
    owned.unshift(thing);
    return thing;
  };
  const stopAll = async (): Promise<void> => {
    for (const thing of owned) {
      await thing.stop();
    }
  };
  measure(size, own).finally(stopAll).catch((error: Error) => {
    process.stderr.write(`${error.stack}\n`);
    process.exitCode = 1;
  });
}

function resized<Size extends object>(size: Size, changes: string[]): Size {
  const counts = Object.entries(size).filter(([, value]) => typeof value === 'number').map(([name]) => name);
  return changes.reduce((result, change) => {
    const [, name, count] = /^(\w+)=([1-9]\d*)$/.exec(change) ?? [];
    if (!counts.includes(name)) {
      process.stderr.write(`Cannot read --size ${change}. Write NAME=COUNT, with one of: ${counts.join(', ')}.\n`);
      process.exit(2);
    }
    return { ...result, [name]: Number(count) };
  }, size);
}

/** By nearest rank. */
export function percentile(samples: number[], percent: number): number {
  return [...samples].sort((one, other) => one - other)[Math.ceil(samples.length * percent / 100) - 1];
}

export function say(line: string): void {
  process.stdout.write(`${line}\n`);
}

/** Prints two figures and their ratio, and whether that keeps to its target. */
export function compare(what: string, unit: string, [one, other]: number[], most?: number): void {
  const ratio = one / other;
  say(`  ${what.padEnd(36)} ${one.toFixed(1).padStart(7)} ${unit} against ${other.toFixed(1).padStart(7)} ${unit}: ${ratio.toFixed(2)}x${verdict(ratio, most)}`);
}

export function verdict(value: number, most?: number): string {
  return most === undefined ? '' : ` (target: at most ${most}, ${value <= most ? 'met' : 'MISSED'})`;
}
