const UNITS: Record<string, number> = { ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** A duration as Go writes it, such as `1h30m`. */
export const DURATION_PATTERN = '^(0|([0-9]+(\\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$';

/** The milliseconds in a Go duration, or undefined if the text is not one. */
export function durationMillis(text: string): number | undefined {
  if (!new RegExp(DURATION_PATTERN).test(text)) {
    return undefined;
  }
  return [...text.matchAll(/([\d.]+)([^\d.]+)/g)].reduce((sum, [, amount, unit]) => sum + Number(amount) * UNITS[unit], 0);
}
