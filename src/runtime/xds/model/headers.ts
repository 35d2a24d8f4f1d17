import { InvalidRule } from './invalid-rule';
import type { Header, HeaderChanges, HeaderEdits } from './types';
import type { HeaderFilter } from '../api/route';

const HEADER_NAME = /^[a-z0-9!#$%&'*+\-.^_`|~]+$/;
const CONTROL_CHARACTER = /[\0-\x08\n-\x1f\x7f]/;

export function headerChanges(filter: HeaderFilter = {}): HeaderChanges {
  return { remove: (filter.remove ?? []).map(headerName), set: headers(filter.set), add: headers(filter.add) };
}

/** The edits that have the effect of `first` and then `second`. */
export function chainEdits(first: HeaderEdits, second: HeaderEdits): HeaderEdits {
  return {
    requestHeaders: chain(first.requestHeaders, second.requestHeaders),
    responseHeaders: chain(first.responseHeaders, second.responseHeaders),
  };
}

function chain(first: HeaderChanges | undefined, second: HeaderChanges | undefined): HeaderChanges | undefined {
  if (!first || !second) {
    return first ?? second;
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
