import * as path from 'node:path';
import { Draws, GetQuery, KmsKey, ListQuery, RenderError, RenderOutput, RenderedObject, RenderRequest, Source, TaskRequest } from './types';

/**
 * Both sides write one JSON document a line. The program says `ready`, and then for each request that it is sent makes any
 * number of calls, one at a time, and ends with an outcome. Each call is answered with `{ value }`, `{}` or `{ failed: true }`.
 * The answer to `source` lists names and sizes, and is followed by the files' bytes. A task's request is followed by its bytes too.
 */
export const PROTOCOL_VERSION = 2;
export const EXIT_OUT_OF_MEMORY = 3;

export type Call =
  | { readonly type: 'source' | 'capabilities' | 'component' }
  | { readonly type: 'get'; readonly client: 'target' | 'local'; readonly query: GetQuery }
  | { readonly type: 'list'; readonly client: 'target' | 'local'; readonly query: ListQuery };

/** Where `JSON.parse` has rounded an integer, from the list of objects down, and what it was. */
interface BigInteger {
  readonly path: (string | number)[];
  readonly digits: string;
}

export interface Done {
  readonly type: 'done';
  /** A task's result. The other fields are a render's. */
  readonly value?: unknown;
  readonly objects: RenderedObject[];
  readonly integers?: BigInteger[];
  /** How many of the objects, at the end of the list, are hooks. */
  readonly hooks?: number;
  readonly crdsFirst?: boolean;
  readonly draws?: Draws;
  readonly drawsShifted?: boolean;
}

export type Reply =
  | Done
  | { readonly type: 'failed'; readonly reason: 'Invalid' | 'LimitExceeded'; readonly message: string; readonly secrets?: string[] };

export type Message = { readonly type: 'ready'; readonly protocol: number } | { readonly type: 'kms'; readonly value: KmsKey } | Call | Reply;

const MAX_SOURCE_MIB = 64;
const MAX_SOURCE_FILES = 20_000;

export function encodeRequest({ source, path: folder, values, release, postBuild, untemplated, crdsDone, draws }: RenderRequest): string {
  const { name, namespace, revision, componentDigest } = release;
  // Field by field: kustomize's patches can also name a file, and ours cannot.
  const patches = postBuild?.patches?.map(({ patch, target }) => ({ patch, target }));
  return `${JSON.stringify({
    digest: source.digest,
    untemplated,
    crdsDone,
    draws,
    path: folder ?? '',
    values: values ?? {},
    release: { name, namespace, revision, componentDigest },
    postBuild: { substitute: postBuild?.substitute, patches, images: postBuild?.images },
  })}\n`;
}

export function encodeTask({ task, input = {}, data }: TaskRequest): string {
  return `${JSON.stringify({ task, input, size: data?.length ?? 0 })}\n`;
}

export function encodeAnswer(value: unknown): string {
  return `${JSON.stringify({ value: value ?? undefined })}\n`;
}

export const FAILED_ANSWER = '{"failed":true}\n';

export function encodeSource(source: Source): Buffer {
  if (source.files.size > MAX_SOURCE_FILES) {
    throw new RenderError('LimitExceeded', `The source has ${source.files.size} files, and the limit is ${MAX_SOURCE_FILES}.`);
  }
  const entries: { name: string; size: number }[] = [];
  const contents: Uint8Array[] = [];
  let total = 0;
  for (const [given, content] of source.files) {
    const name = path.posix.normalize(given);
    if (/^(\/|\.\.?(\/|$))|\/$/.test(name)) {
      throw new RenderError('Invalid', `The source's file ${JSON.stringify(given)} needs a relative path that stays within the source.`);
    }
    const bytes = typeof content === 'string' ? Buffer.from(content) : content;
    total += bytes.length;
    if (total > MAX_SOURCE_MIB * 2 ** 20) {
      throw new RenderError('LimitExceeded', `The source is larger than ${MAX_SOURCE_MIB} MiB. Leave out the files that are not rendered.`);
    }
    entries.push({ name, size: bytes.length });
    contents.push(bytes);
  }
  return Buffer.concat([Buffer.from(encodeAnswer(entries)), ...contents]);
}

export function decodeOutput({ objects, integers, hooks = 0, crdsFirst = false, draws = {}, drawsShifted = false }: Done): RenderOutput {
  for (const { path: keys, digits } of integers ?? []) {
    const holder = keys.slice(0, -1).reduce((value: any, key) => value[key], objects);
    holder[keys[keys.length - 1]] = BigInt(digits);
  }
  const end = objects.length - hooks;
  return { objects: objects.slice(0, end), hooks: objects.slice(end), crdsFirst, draws, drawsShifted };
}
