/**
 * The one reader of YAML, and so of JSON.
 *
 * Text becomes a tree of nodes that know their line, with aliases and merge keys resolved, and the tree becomes plain data.
 * Readers differ only by their `YamlDialect`. A `YamlError` never quotes a value, since the text may be a Secret's.
 */
export * from './dialects';
export { YamlError } from './error';
export { checkSize, parseSyntax, yamlText } from './syntax';
export { plainScalar } from './scalars';
export { TreeBuilder, isEmpty, plainData, readYaml, readYamlData } from './tree';
export type { YamlEntry, YamlList, YamlMap, YamlNode, YamlScalar } from './tree';
