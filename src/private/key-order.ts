/**
 * Java and Go hand maps over in an order that may differ from run to run. If that order reached a template, an unchanged app would
 * update its resources, and replace its nodes.
 */
import { Token } from 'aws-cdk-lib';
import { compare, masked } from './tokens';

/** A map's entries by key. Keys that differ only in their tokens go by the tokens' numbers, whose start is random but whose order is not. */
export function sortedEntries<T>(map: Record<string, T>): [string, T][] {
  return Object.entries(map).sort(([a], [b]) => compare(masked(a), masked(b)) || a.localeCompare(b, 'en', { numeric: true }));
}

/** A deep copy with the keys of every map in order. */
export function withSortedKeys<T>(value: T): T {
  if (typeof value !== 'object' || value === null || value instanceof Date || Token.isUnresolved(value)) {
    return value;
  }
  if (Array.isArray(value)) {
    return value.map(withSortedKeys) as T;
  }
  return Object.fromEntries(sortedEntries(value as Record<string, unknown>).map(([key, field]) => [key, withSortedKeys(field)])) as T;
}
