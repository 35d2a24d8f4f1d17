import { RenderError } from './types';
import { HELM_VALUES_YAML, YamlError, YamlNode, plainData, readYaml } from '../../../contract/yaml';

export type Values = Record<string, unknown>;

/** Reads a values file as Helm does. `what` names it in errors, which never quote it, since it usually comes from a Secret. */
export function parseValues(content: string | Uint8Array, what: string): Values {
  try {
    return mergeValues(...readYaml(content, HELM_VALUES_YAML).map(valuesOf));
  } catch (error) {
    if (error instanceof YamlError) {
      throw new RenderError(error.kind === 'limit' ? 'LimitExceeded' : 'Invalid', `${error.in(what)}.`);
    }
    throw error;
  }
}

/** Merges mappings deeply. A later layer wins, and replaces lists whole. A null is kept: it deletes a chart's default. */
export function mergeValues(...layers: readonly (object | undefined)[]): Values {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const earlier = merged.get(key);
    merged.set(key, isMapping(earlier) && isMapping(value) ? mergeValues(earlier, value) : value);
  }
  return Object.fromEntries(merged);
}

function isMapping(value: unknown): value is Values {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function valuesOf(document: YamlNode): Values {
  if (document.kind !== 'map') {
    throw new YamlError('invalid', "it must hold a mapping, such as 'replicas: 2'");
  }
  refuseWhatJsonLacks(document);
  return plainData(document) as Values;
}

function refuseWhatJsonLacks(node: YamlNode): void {
  if (node.kind === 'map') {
    node.entries.forEach((entry) => refuseWhatJsonLacks(entry.node));
  } else if (node.kind === 'list') {
    node.items.forEach(refuseWhatJsonLacks);
  } else if (typeof node.value === 'number' && !Number.isFinite(node.value)) {
    throw new YamlError('invalid', 'a value reads as an infinite number or as .nan. Quote it', node.line);
  }
}
