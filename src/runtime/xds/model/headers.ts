import { InvalidRule } from './invalid-rule';
import type { Header, HeaderChanges, HeaderEdits } from './types';
import type { HeaderFilter } from '../api/route';

const HEADER_NAME = /^[a-z0-9!#$%&'*+\-.^_`|~]+$/;
const CONTROL_CHARACTER = /[\0-\x08\n-\x1f\x7f]/;
/** Each hyphen doubles the spellings. */
const MAX_VARIED_HYPHENS = 8;

export function responseChanges(filter: HeaderFilter = {}): HeaderChanges {
  return { remove: (filter.remove ?? []).map(headerName), set: headers(filter.set), add: headers(filter.add) };
}

/** What a rule removes or replaces must not reach the backend under another spelling. */
export function requestChanges(filter: HeaderFilter = {}): HeaderChanges {
  const { remove, set, add } = responseChanges(filter);
  const twins = [...remove, ...set.map(({ name }) => name)].flatMap(underscoreSpellings);
  return { remove: [...new Set([...remove, ...twins])], set, add };
}

/** The other names that CGI, and the many frameworks which follow it, read as this one. */
export function underscoreSpellings(name: string): string[] {
  const [first, ...words] = name.split('-');
  let spellings = [first];
  words.forEach((word, index) => {
    const varied = index < MAX_VARIED_HYPHENS;
    spellings = spellings.flatMap((start) => varied ? [`${start}-${word}`, `${start}_${word}`] : [`${start}-${word}`]);
  });
  return [...new Set([...spellings, name.replaceAll('-', '_')])].filter((spelling) => spelling !== name);
}

/**
 * Has a backend's edits follow its rule's. Envoy's own order is the other way round, so the rule's edits of the headers that some
 * backend edits too are moved to the backends. The rest stay with the rule, and are encoded once.
 */
export function layerEdits<T extends HeaderEdits>(rule: HeaderEdits, targets: readonly T[]): { shared: HeaderEdits; targets: readonly T[] } {
  let [shared, layered] = [rule, targets];
  for (const side of ['requestHeaders', 'responseHeaders'] as const) {
    const edited = new Set(targets.flatMap((target) => namesIn(target[side])));
    const changes = rule[side];
    if (changes && namesIn(changes).some((name) => edited.has(name))) {
      const moved = only(changes, (name) => edited.has(name));
      shared = { ...shared, [side]: only(changes, (name) => !edited.has(name)) };
      layered = layered.map((target) => ({ ...target, [side]: chain(moved, target[side]) }));
    }
  }
  return { shared, targets: layered };
}

export function namesIn(changes: HeaderChanges | undefined): string[] {
  return changes ? [...changes.remove, ...[...changes.set, ...changes.add].map(({ name }) => name)] : [];
}

function only({ remove, set, add }: HeaderChanges, wanted: (name: string) => boolean): HeaderChanges {
  return { remove: remove.filter(wanted), set: set.filter(({ name }) => wanted(name)), add: add.filter(({ name }) => wanted(name)) };
}

/** The changes that have the effect of `first` and then `second`. */
function chain(first: HeaderChanges, second: HeaderChanges | undefined): HeaderChanges {
  if (!second) {
    return first;
  }
  const survives = ({ name }: Header): boolean => !second.remove.includes(name) && !second.set.some((header) => header.name === name);
  return {
    remove: [...new Set([...first.remove, ...second.remove])],
    set: [...first.set.filter(survives), ...second.set],
    add: [...first.add.filter(survives), ...second.add],
  };
}

/** Of several entries for one name, only the first counts. */
function headers(specs: Header[] = []): Header[] {
  const all = specs.map(({ name, value }) => {
    if (CONTROL_CHARACTER.test(value)) {
      // The value is not quoted: it may be a credential.
      throw new InvalidRule(`the value of the header '${name}' holds a line break or another control character. Remove it.`);
    }
    return { name: headerName(name), value };
  });
  return all.filter(({ name }, index) => all.findIndex((header) => header.name === name) === index);
}

function headerName(text: string): string {
  const name = text.toLowerCase();
  if (name === 'host') {
    throw new InvalidRule('a header modifier cannot change Host. Use the hostname of a URLRewrite filter.');
  }
  if (!HEADER_NAME.test(name)) {
    throw new InvalidRule(`${JSON.stringify(text.slice(0, 256))} is not a header name.`);
  }
  return name;
}
