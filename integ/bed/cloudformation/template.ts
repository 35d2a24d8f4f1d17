import * as fs from 'node:fs';
import { parse } from 'yaml';
import { AwsError, onlyKnown } from '../aws/service';

export interface ResourceDefinition {
  readonly Type: string;
  readonly Properties?: Record<string, unknown>;
  readonly DependsOn?: string | string[];
  readonly Condition?: string;
  readonly DeletionPolicy?: string;
  readonly UpdateReplacePolicy?: string;
  readonly CreationPolicy?: unknown;
  readonly UpdatePolicy?: unknown;
}

export interface Template {
  readonly Parameters?: Record<string, { Type: string; Default?: string }>;
  readonly Mappings?: Record<string, any>;
  readonly Conditions?: Record<string, unknown>;
  readonly Rules?: Record<string, { RuleCondition?: unknown; Assertions: { Assert: unknown; AssertDescription?: string }[] }>;
  readonly Resources: Record<string, ResourceDefinition>;
  readonly Outputs?: Record<string, { Value: unknown; Condition?: string; Export?: { Name: unknown } }>;
}

const MAX_BYTES = 1_000_000;
const MAX_ITEMS = { Resources: 500, Parameters: 200, Outputs: 200, Mappings: 200 };

export function readTemplate(file: string): Template {
  return parseTemplate(fs.readFileSync(file));
}

export function parseTemplate(bytes: Buffer): Template {
  const text = bytes.toString();
  // The CLI sends a small template as YAML. The YAML parser would take long over a large one in JSON.
  const template = text.trimStart().startsWith('{') ? JSON.parse(text) : parse(text);
  onlyKnown('a template', template, [...Object.keys(MAX_ITEMS), 'Conditions', 'Rules', 'Description', 'Metadata', 'AWSTemplateFormatVersion']);
  if (bytes.length > MAX_BYTES) {
    throw validationError(`Template may not exceed ${MAX_BYTES} bytes in size.`);
  }
  for (const [section, most] of Object.entries(MAX_ITEMS)) {
    if (Object.keys(template[section] ?? {}).length > most) {
      throw validationError(`Template format error: ${section} may not number more than ${most}`);
    }
  }
  const misnamed = Object.keys(MAX_ITEMS).flatMap((section) => Object.keys(template[section] ?? {})).find((id) => !/^[A-Za-z0-9]{1,255}$/.test(id));
  if (misnamed !== undefined) {
    throw validationError(`Template format error: the name ${misnamed} is not 1 to 255 letters and digits.`);
  }
  if (Buffer.byteLength(template.Description ?? '') > 1024) {
    throw validationError("Template format error: 'Description' length is greater than 1024.");
  }
  if (Object.keys(template.Resources ?? {}).length === 0) {
    throw validationError('Template format error: At least one Resources member must be defined.');
  }
  return template;
}

/** The resources that one waits for: those it names in `DependsOn`, and those it refers to. */
export function dependenciesOf(definition: ResourceDefinition, template: Template): string[] {
  const declared = [definition.DependsOn ?? []].flat();
  const missing = declared.find((id) => !template.Resources[id]);
  if (missing) {
    throw validationError(`Template format error: Unresolved resource dependencies [${missing}]`);
  }
  return [...new Set([...declared, ...references(definition.Properties).filter((id) => template.Resources[id])])];
}

/** Puts each item after those that it waits for. `pick` chooses among the ones that are ready, which CloudFormation would run at once. */
export function inOrder<T>(items: T[], waitsFor: (item: T) => T[], pick: (count: number) => number): T[] {
  const waiting = new Map(items.map((item) => [item, waitsFor(item)]));
  const ordered: T[] = [];
  while (waiting.size > 0) {
    const ready = [...waiting].filter(([, others]) => !others.some((other) => waiting.has(other)));
    if (ready.length === 0) {
      throw validationError(`Circular dependency between resources: [${[...waiting.keys()].join(', ')}]`);
    }
    const [next] = ready[pick(ready.length)];
    waiting.delete(next);
    ordered.push(next);
  }
  return ordered;
}

export function validationError(message: string): AwsError {
  return new AwsError('ValidationError', message);
}

function references(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) {
    return [];
  }
  return Object.entries(value).flatMap(([key, inner]) => {
    const first = String([inner].flat()[0]);
    const named = key === 'Ref' || key === 'Fn::GetAtt' ? [first] : key === 'Fn::Sub' ? first.match(/(?<=\$\{)[^}]+/g) ?? [] : [];
    return [...named.map((name) => name.split('.')[0]), ...references(inner)];
  });
}
