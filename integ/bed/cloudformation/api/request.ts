import type { Aws } from '../../aws';
import { Session } from '../../aws/iam';
import { Template, parseTemplate, readTemplate } from '../template';

export interface Request {
  readonly caller: Session;
  readonly input: Record<string, any>;
}

export interface Action {
  /** What it reads beside `StackName`, `NextToken` and `ClientRequestToken`. Any other field is not modelled. */
  readonly fields: string[];
  run(request: Request): object | void;
}

/** Turns the query protocol's `Tags.member.1.Key` into `Tags[0].Key`. An empty list arrives as an empty string. */
export function unflatten(flat: Record<string, string>): Record<string, any> {
  const input: Record<string, any> = {};
  for (const [name, value] of Object.entries(flat)) {
    const keys = name.replace(/\.(?:member|entry)\.(\d+)/g, (_, position) => `.${position - 1}`).split('.');
    let parent = input;
    keys.slice(0, -1).forEach((key, index) => {
      parent[key] ??= /^\d+$/.test(keys[index + 1]) ? [] : {};
      parent = parent[key];
    });
    parent[keys.at(-1)!] = value;
  }
  return input;
}

/** A list of name and value pairs, as a map. */
export function mapOf(pairs: Record<string, string>[] | '' | undefined, name: string, value: string): Record<string, string> {
  return Object.fromEntries((pairs || []).map((pair) => [pair[name], pair[value]]));
}

export function templateIn({ input: { TemplateBody, TemplateURL } }: Request, { s3 }: Aws): Template {
  return TemplateURL ? readTemplate(s3.source(new URL(TemplateURL).pathname.slice(1))) : parseTemplate(Buffer.from(TemplateBody));
}
