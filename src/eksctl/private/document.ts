import * as fs from 'node:fs';
import { Findings, Location } from './findings';
import { EKSCTL_YAML, YamlError, YamlNode, isEmpty, readYaml } from '../../contract/yaml';

/** A value in the file. A scalar keeps its text, so that `1.30` and `012345678901` need no quotes. */
export type Value =
  | { readonly kind: 'scalar'; readonly at: Location; readonly text: string; readonly typed: unknown }
  | { readonly kind: 'list'; readonly at: Location; readonly items: Value[] }
  | { readonly kind: 'map'; readonly at: Location; readonly entries: Map<string, Value> };

const FILE_ERRORS: Record<string, string> = {
  ENOENT: 'there is no such file. Check the path',
  EISDIR: 'it is a folder. Give the file',
};

/** Reads the one YAML or JSON document of a file, with aliases and merge keys resolved. */
export function readDocument(file: string, findings: Findings): Value | undefined {
  const refuse = (problem: string, line = 1): undefined => findings.invalid({ path: '', line }, `${problem}.`);
  let documents: YamlNode[];
  try {
    documents = readYaml(readStart(file, EKSCTL_YAML.maxBytes + 1), EKSCTL_YAML);
  } catch (error) {
    if (error instanceof YamlError) {
      return refuse(error.problem, error.line);
    }
    const { code = '', message } = error as NodeJS.ErrnoException;
    return refuse(`cannot be read: ${FILE_ERRORS[code] ?? message}`);
  }
  const [document, second] = documents;
  if (!document) {
    return refuse('the file is empty. Give an eksctl ClusterConfig');
  }
  if (second) {
    return refuse('a second document begins here. Keep one ClusterConfig in a file', second.line);
  }
  return located(document, { path: '', line: 1 });
}

// Not by the file's size, which a pipe does not have.
function readStart(file: string, bytes: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  const descriptor = fs.openSync(file, 'r');
  try {
    let length = 0;
    let count: number;
    do {
      count = fs.readSync(descriptor, buffer, length, bytes - length, null);
      length += count;
    } while (count > 0 && length < bytes);
    return buffer.subarray(0, length);
  } finally {
    fs.closeSync(descriptor);
  }
}

function located(node: YamlNode, at: Location): Value {
  switch (node.kind) {
    case 'scalar':
      return { kind: 'scalar', at, text: isEmpty(node) ? '' : node.text, typed: node.value };
    case 'list': {
      const items = node.items.flatMap((item, index) => (isEmpty(item) ? [] : located(item, { path: `${at.path}[${index}]`, line: item.line })));
      return { kind: 'list', at, items };
    }
    case 'map': {
      const entries = new Map<string, Value>();
      for (const [key, entry] of node.entries) {
        entries.set(key, located(entry.node, { path: at.path ? `${at.path}.${key}` : key, line: entry.line }));
      }
      return { kind: 'map', at, entries };
    }
  }
}
