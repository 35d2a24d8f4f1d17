/** Reads manifest files as Kubernetes' own tools do: YAML 1.1, so that `0644` is octal and `yes` is true, but with no dates and no base 60. */
import { Document, LineCounter, ScalarTag, Tags, isMap, isScalar, parseAllDocuments, visit } from 'yaml';
import { decodeText } from './text';
import { syntaxProblem } from './yaml-errors';

export const LARGEST_MANIFEST_FILE = 16 * 1024 * 1024;

/** The documents in a YAML or JSON file. An error gives the line, but never quotes it, since it may be a Secret's. */
export function parseManifests(bytes: Uint8Array, source: string): unknown[] {
  if (bytes.length > LARGEST_MANIFEST_FILE) {
    throw new Error(`${source} has ${bytes.length} bytes, and the most is ${LARGEST_MANIFEST_FILE / 2 ** 20} MiB. Split it`);
  }
  const text = decode(bytes, source);
  if (text.trim() === '') {
    // A failed export leaves such a file, and reading it as no objects would prune those that it held.
    throw new Error(`${source} is empty. Restore it, or delete it if its objects are to go`);
  }
  const lineCounter = new LineCounter();
  const documents = parseAllDocuments(text, {
    version: '1.1', intAsBigInt: true, customTags: kubernetesTags, lineCounter, prettyErrors: false, logLevel: 'silent', uniqueKeys: false,
  });
  return [...documents].flatMap((document) => {
    const refuse = (offset: number, problem: string): never => {
      throw new Error(`${source}, line ${lineCounter.linePos(offset).line}: ${problem}. Correct the file`);
    };
    const [error] = document.errors;
    if (error) {
      refuse(error.pos[0], `this is not valid YAML (${syntaxProblem(text, error.code)})`);
    }
    try {
      settleScalars(document, refuse);
      return document.toJS({ maxAliasCount: 10_000 }) ?? [];
    } catch (cause) {
      if (cause instanceof ReferenceError || cause instanceof RangeError) {
        refuse(document.range[0], 'the document has an alias with no anchor, too many aliases, or too much nesting');
      }
      throw cause;
    }
  });
}

function decode(bytes: Uint8Array, source: string): string {
  try {
    // Files that were joined bring their byte order marks with them.
    return decodeText(bytes).replace(/^\ufeff/gm, '');
  } catch {
    throw new Error(`${source} is not UTF-8. Save it as UTF-8`);
  }
}

function kubernetesTags(tags: Tags): Tags {
  return tags.filter((tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || (tag as ScalarTag).format === 'TIME'));
}

function settleScalars(document: Document, refuse: (offset: number, problem: string) => never): void {
  const asWritten = (node: unknown): void => {
    if (isScalar(node) && ['number', 'bigint', 'boolean'].includes(typeof node.value)) {
      node.value = node.source;
    }
  };
  // Only strings fit in these, so an unquoted id or version means what it says.
  const holdsData = ['ConfigMap', 'Secret'].includes(document.get('kind') as string) && document.get('apiVersion') === 'v1';
  for (const path of [['metadata', 'labels'], ['metadata', 'annotations'], ...holdsData ? [['data'], ['stringData']] : []]) {
    const map = isMap(document.contents) && document.getIn(path, true);
    (isMap(map) ? map.items : []).forEach(({ value }) => asWritten(value));
  }
  ['name', 'namespace'].forEach((field) => asWritten(isMap(document.contents) && document.getIn(['metadata', field], true)));

  visit(document, {
    Map(_, map): void {
      const seen = new Set<unknown>();
      for (const { key } of map.items) {
        asWritten(key);
        if (isScalar(key) && seen.size === seen.add(key.value).size) {
          refuse(key.range![0], `the key '${key.source}' is there twice. Two objects need a line with --- between them`);
        }
      }
    },
    Scalar(_, scalar): void {
      if (typeof scalar.value === 'bigint' && Number.isSafeInteger(Number(scalar.value))) {
        scalar.value = Number(scalar.value);
      } else if (typeof scalar.value === 'number' && Number.isNaN(scalar.value) && !/nan/i.test(scalar.source ?? '')) {
        // The library's pattern for floats also takes '.' and 'e5'.
        scalar.value = scalar.source;
      } else if (scalar.value instanceof Uint8Array) {
        scalar.value = Buffer.from(scalar.value).toString();
      }
    },
  });
}
