import * as path from 'node:path';
import * as ts from 'typescript';
import { componentCrds } from '../../src/contract/component-crds';

const FILE = path.join(__dirname, '../../src/contract/component.ts');
const program = ts.createProgram([FILE], { strict: true, types: [], lib: ['lib.es2022.d.ts'] });
const checker = program.getTypeChecker();
const exported = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(FILE)));

/** Both sides are reduced to names, kinds, choices, and which fields are required. */
function shapeOfType(given) {
  const type = checker.getNonNullableType(given);
  if (type.isUnion() && type.types.every((each) => each.isStringLiteral())) {
    return type.types.map(({ value }) => value).sort().join('|');
  }
  if (['string', 'number', 'boolean'].includes(checker.typeToString(type))) {
    return checker.typeToString(type);
  }
  if (checker.isArrayType(type)) {
    return [shapeOfType(checker.getTypeArguments(type)[0])];
  }
  const values = type.getStringIndexType();
  if (type.symbol?.name === 'InventoryItem' || (values && checker.typeToString(values) === 'unknown')) {
    return 'free';
  }
  if (values) {
    return { '*': shapeOfType(values) };
  }
  return Object.fromEntries(type.getProperties().map((field) => {
    // eslint-disable-next-line no-bitwise
    const mark = field.flags & ts.SymbolFlags.Optional ? '?' : '';
    return [field.name + mark, shapeOfType(checker.getTypeOfSymbol(field))];
  }));
}

function shapeOfSchema(schema) {
  if (schema.enum) {
    return [...schema.enum].sort().join('|');
  }
  if (schema.type === 'array') {
    return [shapeOfSchema(schema.items)];
  }
  if (schema.type !== 'object') {
    return schema.type === 'integer' ? 'number' : schema.type;
  }
  if (!schema.properties) {
    return schema.additionalProperties ? { '*': shapeOfSchema(schema.additionalProperties) } : 'free';
  }
  return Object.fromEntries(Object.entries(schema.properties)
    .map(([name, field]) => [name + (schema.required?.includes(name) ? '' : '?'), shapeOfSchema(field)]));
}

test.each([
  ['ComponentSpec', 0, 'spec'],
  ['ComponentStatus', 0, 'status'],
  ['BlueprintSpec', 1, 'spec'],
])('%s and its CRD have the same fields', (name, crd, part) => {
  const type = checker.getDeclaredTypeOfSymbol(exported.find((symbol) => symbol.name === name));
  const schema = componentCrds()[crd].spec.versions[0].schema.openAPIV3Schema.properties[part];
  expect(shapeOfType(type)).toEqual(shapeOfSchema(schema));
});
