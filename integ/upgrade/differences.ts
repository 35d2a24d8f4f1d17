import * as fs from 'node:fs';
import * as path from 'node:path';
import { isDeepStrictEqual } from 'node:util';

export interface Difference {
  readonly where: string;
  readonly before: unknown;
  readonly after: unknown;
}

/** Where the templates of two assemblies differ, but for the hashes of assets. */
export function templateDifferences(before: string, after: string, stacks: string[]): Difference[] {
  return stacks.flatMap((stack) => compare(readTemplate(before, stack), readTemplate(after, stack), `${stack}/`));
}

function readTemplate(assembly: string, stack: string): unknown {
  const read = (file: string): string => fs.readFileSync(path.join(assembly, file), 'utf8');
  const { Resources, ...sections } = JSON.parse(read(`${stack}.template.json`));
  for (const { Properties } of Object.values<any>(Resources)) {
    const document = Properties?.DocumentLocation ? read(`asset.${Properties.DocumentLocation.Key}`) : Properties?.Document;
    if (document !== undefined) {
      Properties.Document = Object.fromEntries(JSON.parse(document).map((each: any) => [`${each.kind}/${each.metadata.name}`, each]));
    }
  }
  // A mask that is the same for all digests hides nothing, since the documents themselves are compared.
  return JSON.parse(JSON.stringify({ ...Resources, ...sections }).replace(/[0-9a-f]{64}/g, 'HASH'));
}

function compare(before: any, after: any, prefix: string): Difference[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) => {
    if ([before[key], after[key]].every((value) => typeof value === 'object' && value !== null)) {
      return compare(before[key], after[key], `${prefix}${key}.`);
    }
    return isDeepStrictEqual(before[key], after[key]) ? [] : [{ where: prefix + key, before: before[key], after: after[key] }];
  });
}

/** Every path to a field of a JSON value. A list's items share one path. */
export function fieldsOf(value: unknown, prefix: string = ''): string[] {
  if (Array.isArray(value)) {
    return [...new Set(value.flatMap((item) => fieldsOf(item, `${prefix}[]`)))];
  }
  if (typeof value !== 'object' || value === null) {
    return [`${prefix}: ${value === null ? 'null' : typeof value}`];
  }
  return Object.entries(value).flatMap(([key, inner]) => fieldsOf(inner, `${prefix}.${key}`));
}

/** What `released` has and `current` lacks. */
export function lost(released: string[], current: string[]): string[] {
  return released.filter((each) => !current.includes(each));
}
