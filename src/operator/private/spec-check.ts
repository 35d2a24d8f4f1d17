import { Token } from 'aws-cdk-lib';
import { componentCrds } from '../../contract/component-crds';

type Schema = Record<string, any>;

const TYPE_NAMES: Record<string, string> = { object: 'a map', array: 'a list', string: 'a string', boolean: 'true or false', integer: 'a whole number' };

/** The first thing in a Component's spec that the API server would refuse, with its fix. Tokens pass. */
export function specProblem(spec: object): string | undefined {
  const [{ spec: definition }] = componentCrds() as Schema[];
  return problemOf(spec, definition.versions[0].schema.openAPIV3Schema.properties.spec, 'spec');
}

function problemOf(value: any, schema: Schema, path: string): string | undefined {
  if (value === undefined || value === null || Token.isUnresolved(value)) {
    return undefined;
  }
  const type = Array.isArray(value) ? 'array' : Number.isInteger(value) ? 'integer' : typeof value;
  if (type !== schema.type) {
    return `${path} is ${TYPE_NAMES[type] ?? `a ${type}`}. Give ${TYPE_NAMES[schema.type]}.`;
  }
  if (schema.enum && !schema.enum.includes(value)) {
    return `${path} is '${value}'. Give one of ${schema.enum.join(', ')}.`;
  }
  if (schema.pattern && !new RegExp(schema.pattern).test(value)) {
    return `${path} is '${value}'. ${schema.description ?? ''} It must match ${schema.pattern}`.replace('  ', ' ');
  }
  if (type === 'array') {
    return value.map((item: unknown, index: number) => problemOf(item, schema.items, `${path}[${index}]`)).find(Boolean);
  }
  return schema.properties || schema.additionalProperties ? fieldProblem(value, schema, path) : undefined;
}

function fieldProblem(value: Schema, { properties = {}, additionalProperties, required = [] }: Schema, path: string): string | undefined {
  for (const [field, inner] of Object.entries(value).filter(([, each]) => each !== undefined)) {
    const schema = Object.hasOwn(properties, field) ? properties[field] : additionalProperties;
    const problem = schema
      ? problemOf(inner, schema, `${path}.${field}`)
      : `${path}.${field} is not a field that the operator implements. Give any of ${Object.keys(properties).join(', ')}.`;
    if (problem) {
      return problem;
    }
  }
  const missing = required.find((field: string) => value[field] === undefined);
  return missing && `${path}.${missing} is missing.`;
}
