/** Small checks that compose into the check of a whole struct, for input that no schema has checked. */
import { UNKNOWN } from './arn';

/** Says what is wrong with the value at `path`, or nothing. */
export type Check = (value: unknown, path: string) => string[];

export const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null && !Array.isArray(value);

export const expect = (what: string, holds: (value: unknown) => boolean): Check =>
  (value, path) => holds(value) ? [] : [`${path} must be ${what}, got ${JSON.stringify(value).slice(0, 80)}`];

export const integer = (least: number, most: number): Check =>
  expect(`a whole number from ${least} to ${most}`, (value) => Number.isInteger(value) && (value as number) >= least && (value as number) <= most);

export const oneOf = (...values: string[]): Check => expect(`one of ${values.join(', ')}`, (value) => values.includes(value as string));

export const text = expect('a string (quote it)', (value) => typeof value === 'string');

export const quantity = expect('a quantity such as 500m or 128Mi', (value) =>
  (typeof value === 'string' || typeof value === 'number') && /^(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/.test(String(value)));

export const mapOf = (item: Check): Check => (value, path) =>
  isObject(value) ? Object.entries(value).flatMap(([key, each]) => item(each, `${path}.${key}`)) : expect('a map', isObject)(value, path);

export const listOf = (item: Check): Check => (value, path) =>
  Array.isArray(value) ? value.flatMap((each, index) => item(each, `${path}[${index}]`)) : expect('a list', Array.isArray)(value, path);

export const fields = (known: Record<string, Check>): Check => (value, path) => {
  if (!isObject(value)) {
    return expect('a map', isObject)(value, path || 'the parameters');
  }
  return Object.entries(value).filter(([, each]) => each !== undefined).flatMap(([key, each]) => {
    const inner = path ? `${path}.${key}` : key;
    return Object.keys(known).includes(key) ? known[key](each, inner) : [`${inner} is unknown. Use one of ${Object.keys(known).join(', ')}`];
  });
};

export const flag = expect('true or false', (value) => typeof value === 'boolean');

/** As `fields`, but some must be given. */
export const fieldsWith = (required: string[], known: Record<string, Check>): Check => (value, path) => [
  ...fields(known)(value, path),
  ...required.filter((key) => isObject(value) && value[key] === undefined).map((key) => `${path}.${key} is missing`),
];

/** A list of 1 to `most` items. */
export const someOf = (item: Check, most: number): Check => (value, path) => {
  if (Array.isArray(value) && (value.length === 0 || value.length > most)) {
    return [`${path} must have 1 to ${most} items, and has ${value.length}`];
  }
  return listOf(item)(value, path);
};

/** Text of a form. Text that is known only at deploy time passes. */
export const textLike = (form: string, holds: (value: string) => boolean): Check =>
  expect(form, (value) => typeof value === 'string' && (value.includes(UNKNOWN) || holds(value)));
