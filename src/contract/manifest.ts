/** What makes a manifest well formed. The constructs check it at synth, and the engine before it writes. */

export const MAX_OBJECTS = 5000;

const DEEPEST_NESTING = 200;

/** Looser than the server's rules, which differ by kind: only what no cluster can take is refused. */
const FORMS: Record<string, [RegExp, string]> = {
  apiVersion: [/^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9][a-z0-9-]*$/, 'Give a version such as v1 or apps/v1.'],
  kind: [/^[A-Za-z][A-Za-z0-9-]*$/, 'Give a name such as ConfigMap.'],
};
const NAME_FORM: [RegExp, string] = [/^(?!\.\.?$)[^/%\p{Cc}]*$/u, "A name cannot be '.' or '..', or hold '/', '%' or a control character."];

type Json = Record<string, any>;

/** Opens `List` objects and drops empty documents. */
export function flattenManifests(documents: readonly unknown[]): unknown[] {
  const objects: unknown[] = [];
  const pending = [...documents].reverse();
  const opened = new Set<unknown>();
  while (pending.length > 0) {
    const document = pending.pop() as Json | null | undefined;
    if (typeof document?.kind === 'string' && document.kind.endsWith('List') && 'items' in document && !opened.has(document)) {
      opened.add(document);
      pending.push(...[document.items].flat().reverse());
    } else if (document !== null && document !== undefined) {
      objects.push(document);
    }
  }
  return objects;
}

/** Names a manifest that may be malformed. `position` counts from 0. */
export function describeManifest(manifest: unknown, position: number): string {
  const { kind, metadata } = (isRecord(manifest) ? manifest : {}) as Json;
  if (typeof kind !== 'string' || typeof metadata?.name !== 'string' || !kind || !metadata.name) {
    return `Manifest ${position + 1}`;
  }
  return `${kind} ${metadata.namespace ? `${metadata.namespace}/` : ''}${metadata.name}`;
}

/**
 * The first thing that is wrong with a manifest, with its fix. It never quotes a Secret's value.
 *
 * @param isUnknown picks out the values that are not known yet, which pass
 */
export function manifestProblem(manifest: unknown, isUnknown: (value: unknown) => boolean = () => false): string | undefined {
  if (isUnknown(manifest) || isUnknown((manifest as Json | undefined)?.metadata)) {
    return undefined;
  }
  if (!isRecord(manifest)) {
    return `it is ${describeType(manifest)}. Give an object with apiVersion, kind and metadata.`;
  }
  const { metadata } = manifest;
  if (metadata?.generateName && !metadata.name) {
    return 'it has metadata.generateName, so it could not be found again. Give metadata.name.';
  }
  const names = { 'apiVersion': manifest.apiVersion, 'kind': manifest.kind, 'metadata.name': metadata?.name };
  for (const [field, value] of Object.entries({ ...names, 'metadata.namespace': metadata?.namespace || (metadata?.namespace ?? '') })) {
    if (field in names && (value ?? '') === '') {
      return `it has no ${field}. Every object needs apiVersion, kind and metadata.name.`;
    }
    if (typeof value !== 'string') {
      return `${field} is ${describeType(value)}. Give a string, in quotes if this is YAML.`;
    }
    const [form, fix] = FORMS[field] ?? NAME_FORM;
    if (!form.test(value) && !isUnknown(value)) {
      return `${field} is '${JSON.stringify(value).slice(1, -1)}'. ${fix}`;
    }
  }

  const secret = manifest.apiVersion === 'v1' && manifest.kind === 'Secret';
  const maps = {
    'metadata.labels': metadata.labels,
    'metadata.annotations': metadata.annotations,
    ...secret && { data: manifest.data, stringData: manifest.stringData },
  };
  for (const [field, map] of Object.entries(maps)) {
    if (isUnknown(map)) {
      continue;
    }
    if (!isRecord(map ?? {})) {
      return `${field} is ${describeType(map)}. Give a map of strings.`;
    }
    const wrong = Object.entries(map ?? {}).find(([, value]) => typeof (value ?? '') !== 'string' && !(isRecord(value) && isUnknown(value)));
    if (wrong) {
      return `${field}['${wrong[0]}'] is ${describeType(wrong[1])}. Give a string, in quotes if this is YAML.`;
    }
  }
  return valueProblem(manifest, [], isUnknown);
}

function valueProblem(value: unknown, path: string[], isUnknown: (value: unknown) => boolean): string | undefined {
  if (typeof value === 'number' && !Number.isFinite(value)) {
    return `${path.join('.')} is ${value}, which JSON cannot hold. Give a finite number or a string.`;
  }
  if (typeof value !== 'object' || value === null || isUnknown(value)) {
    return undefined;
  }
  if (path.length >= DEEPEST_NESTING) {
    return `it is nested more than ${DEEPEST_NESTING} deep, or refers to itself, under ${path.slice(0, 4).join('.')}. Flatten it.`;
  }
  for (const key of Object.keys(value)) {
    path.push(key);
    const problem = valueProblem((value as Json)[key], path, isUnknown);
    if (problem) {
      return problem;
    }
    path.pop();
  }
  return undefined;
}

function isRecord(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function describeType(value: unknown): string {
  if (Array.isArray(value)) {
    return 'a list';
  }
  return typeof value === 'object' ? 'a map' : `a ${typeof value === 'bigint' ? 'number' : typeof value}`;
}
