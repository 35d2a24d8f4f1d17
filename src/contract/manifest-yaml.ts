import { MANIFEST_YAML, YamlError, YamlMap, YamlNode, plainData, readYaml, yamlText } from './yaml';

export const MAX_MANIFEST_BYTES = MANIFEST_YAML.maxBytes;

/** The documents in a YAML or JSON file, as Kubernetes' own tools read them. The items of a list count as documents. */
export function parseManifests(bytes: Uint8Array, source: string): unknown[] {
  try {
    const documents = readYaml(bytes, MANIFEST_YAML);
    if (documents.length === 0 && yamlText(bytes, MANIFEST_YAML).trim() === '') {
      // A failed export leaves such a file, and reading it as no objects would prune those that it held.
      throw new Error(`${source} is empty. Restore it, or delete it if its objects are to go`);
    }
    return documents.flatMap((document) => (document.kind === 'map' ? objectOf(document) : plainData(document)));
  } catch (cause) {
    throw cause instanceof YamlError ? new Error(cause.in(source), { cause }) : cause;
  }
}

/** Only strings fit in some fields, so there an unquoted id or version means what it says. */
function objectOf(document: YamlMap): unknown {
  const object = plainData(document) as Record<string, any>;
  const metadata = child(document, 'metadata');
  keepAsWritten(object.metadata, metadata, ['name', 'namespace']);
  for (const field of ['labels', 'annotations']) {
    keepAsWritten(object.metadata?.[field], child(metadata, field));
  }
  if (object.apiVersion === 'v1' && ['ConfigMap', 'Secret'].includes(object.kind)) {
    for (const field of ['data', 'stringData']) {
      keepAsWritten(object[field], child(document, field));
    }
  }
  return object;
}

function child(node: YamlNode | undefined, key: string): YamlNode | undefined {
  return node?.kind === 'map' ? node.entries.get(key)?.node : undefined;
}

function keepAsWritten(target: Record<string, unknown>, source: YamlNode | undefined, keys?: string[]): void {
  if (source?.kind !== 'map') {
    return;
  }
  for (const key of keys ?? source.entries.keys()) {
    const node = child(source, key);
    if (node?.kind === 'scalar' && node.value !== null) {
      target[key] = node.text;
    }
  }
}
