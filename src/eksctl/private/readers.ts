import { Value } from './document';
import { Findings, Location } from './findings';

/** Turns a value into what a field needs. If it cannot, it files the reason and gives undefined. */
export type Reader<T> = (value: Value, findings: Findings) => T | undefined;

/** A map that has been read. `at` says where it is, and `where` where each of its keys is. */
export type Section<F, R extends keyof F = never> =
  & { readonly [K in keyof F]?: F[K] extends Reader<infer T> ? T : never }
  & { readonly [K in R]: F[K] extends Reader<infer T> ? T : never }
  & { readonly at: Location; readonly where: (key: keyof F) => Location };

export type Read<R> = R extends Reader<infer T> ? T : never;

function refuse(value: Value, findings: Findings, wanted: string): undefined {
  const found = value.kind === 'scalar' ? `'${value.text.slice(0, 80)}'` : `a ${value.kind}`;
  return findings.invalid(value.at, `this is ${found}. Give ${wanted}.`);
}

function scalar<T>(wanted: string, parse: (text: string) => T | undefined): Reader<T> {
  return (value, findings) => {
    const hint = value.kind === 'scalar' && /\$\{\w+\}/.test(value.text) ? '; to fill in variables, run the file through envsubst' : '';
    return (value.kind === 'scalar' ? parse(value.text) : undefined) ?? refuse(value, findings, wanted + hint);
  };
}

export const text = scalar('a string', (value) => value);
export const whole = scalar('a whole number', (value) => (/^\+?\d{1,9}(\.0+)?$/.test(value.trim()) ? Number(value) : undefined));
export const decimal = scalar('a number, such as 0.5', (value) => (/^\d*\.?\d+(e-?\d+)?$/i.test(value.trim()) ? Number(value) : undefined));

// eksctl reads YAML 1.1, in which yes and on are true.
export const flag = scalar('true or false', (value) => (/^(true|yes|on|y)$/i.test(value) ? true : /^(false|no|off|n)$/i.test(value) ? false : undefined));

export function matching(pattern: RegExp, wanted: string): Reader<string> {
  return scalar(wanted, (value) => (pattern.test(value.trim()) ? value.trim() : undefined));
}

/** One of some words, in any letter case. */
export function oneOf<T extends string>(...words: readonly T[]): Reader<T> {
  return scalar(`one of ${words.join(', ')}`, (value) => words.find((word) => word.toLowerCase() === value.trim().toLowerCase()));
}

/** A switch that this library has in one position only. */
export function always(position: boolean, why: string): Reader<boolean> {
  return (value, findings) => (flag(value, findings) === !position ? findings.unsupported(value.at, `only ${position} is supported: ${why}.`) : position);
}

/** A key of eksctl's that this library has no way for. It is accepted where it asks for nothing. */
export function unsupported(advice: string): Reader<never> {
  return (value, findings) => (asksForNothing(value) ? undefined : findings.unsupported(value.at, `this is not supported. ${advice}`));
}

function asksForNothing(value: Value): boolean {
  if (value.kind === 'scalar') {
    return !value.typed;
  }
  return (value.kind === 'list' ? value.items : [...value.entries.values()]).every(asksForNothing);
}

export function list<T>(item: Reader<T>): Reader<T[]> {
  return (value, findings) => (value.kind === 'list'
    ? value.items.map((each) => item(each, findings)).filter((each) => each !== undefined)
    : refuse(value, findings, "a list, with '- ' before each item"));
}

/** A map whose keys are the user's own. */
export function dictionary<T>(item: Reader<T>): Reader<Record<string, T>> {
  return (value, findings) => (value.kind === 'map'
    ? Object.fromEntries([...value.entries].map(([key, each]) => [key, item(each, findings)]).filter(([, each]) => each !== undefined))
    : refuse(value, findings, 'a map of key: value'));
}

function plain(value: Value): unknown {
  switch (value.kind) {
    case 'list':
      return value.items.map(plain);
    case 'map':
      return Object.fromEntries([...value.entries].map(([key, each]) => [key, plain(each)]).filter(([, each]) => each !== null));
    case 'scalar':
      // JSON has no infinite number.
      return typeof value.typed === 'number' && !Number.isFinite(value.typed) ? value.text : value.typed;
  }
}

/** A map that is passed on as it is. */
export const freeForm: Reader<Record<string, any>> = (value, findings) =>
  (value.kind === 'map' ? plain(value) as Record<string, any> : refuse(value, findings, 'a map of key: value'));

/** A map with known keys, in any letter case, as eksctl takes them. Empty text counts as absent, and every other key is filed as unsupported. */
export function section<F extends Record<string, Reader<unknown>>, R extends keyof F = never>(fields: F, ...required: R[]): Reader<Section<F, R>> {
  const names = Object.keys(fields);
  return (value, findings) => {
    if (value.kind !== 'map') {
      return refuse(value, findings, `a map with keys such as ${names.slice(0, 3).join(', ')}`);
    }
    const read: Record<string, unknown> = {};
    const places = new Map<keyof F, Location>();
    for (const [key, each] of value.entries) {
      const name = names.find((candidate) => candidate.toLowerCase() === key.toLowerCase());
      if (name === undefined) {
        const near = nearest(key, names);
        findings.unsupported(each.at, near ? `this key is not known. Did you mean ${near}?` : 'eksctl has no such key here. Remove it.');
      } else if (places.has(name)) {
        findings.invalid(each.at, `${name} is given twice. Keep one.`);
      } else if (each.kind !== 'scalar' || each.text !== '') {
        places.set(name, each.at);
        read[name] = fields[name](each, findings);
      }
    }
    required.filter((name) => !places.has(name)).forEach((name) => findings.invalid(value.at, `${String(name)} is missing. Add it.`));
    const complete = required.every((name) => read[name as string] !== undefined);
    return complete ? { ...read, at: value.at, where: (key: keyof F) => places.get(key) ?? value.at } as Section<F, R> : undefined;
  };
}

function nearest(word: string, candidates: string[]): string | undefined {
  const limit = word.length < 6 ? 1 : 2;
  return candidates
    .filter((candidate) => Math.abs(candidate.length - word.length) <= limit)
    .map((candidate) => ({ candidate, distance: editDistance(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ distance }) => distance <= limit)
    .sort((a, b) => a.distance - b.distance)[0]?.candidate;
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(next[j] + 1, row[j + 1] + 1, row[j] + Number(a[i] !== b[j])));
    }
    row = next;
  }
  return row[b.length];
}
