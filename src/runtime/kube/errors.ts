import type { V1Status, V1StatusDetails } from '@kubernetes/client-node';
import { ObjectType } from './objects';

/** `kind` is the resource's plural, for most errors. */
export type StatusDetails = Pick<V1StatusDetails, 'name' | 'group' | 'kind' | 'causes'>;

/** The API server answered with a failure. */
export class ApiError extends Error {
  public override readonly name = 'ApiError';

  constructor(message: string, public readonly status: number, public readonly reason: string = '', public readonly details: StatusDetails = {}) {
    super(message);
  }
}

/** No usable answer came. A write may or may not have happened. */
export class ConnectionError extends Error {
  public override readonly name = 'ConnectionError';

  constructor(message: string, public readonly code: string, cause?: unknown) {
    super(message, { cause });
  }
}

/** Discovery answered, and the kind is not there. A group that fails to answer gives an ApiError instead. */
export class UnknownKindError extends Error {
  public override readonly name = 'UnknownKindError';

  constructor(public readonly type: ObjectType) {
    super(`The cluster does not serve kind ${type.kind} in ${type.apiVersion}. Check the spelling and the version, or install its CRD first.`);
  }
}

const hasStatus = (status: number) => (error: unknown): boolean => error instanceof ApiError && error.status === status;

export const isUnauthorized = hasStatus(401);
export const isForbidden = hasStatus(403);
export const isNotFound = hasStatus(404);
/** A stale resourceVersion, a failed precondition, or a name that is taken. */
export const isConflict = hasStatus(409);

/** Whether the same request may well succeed later. */
export function isTransient(error: unknown): boolean {
  if (error instanceof ApiError) {
    // Server-side apply reports a manifest that does not fit the schema as a 500.
    return error.status === 429 || error.status === 408 || (error.status >= 500 && !error.message.includes('failed to create typed patch object'));
  }
  return error instanceof ConnectionError;
}

const MAX_MESSAGE_LENGTH = 2000;

/** Builds the error for a failed request. The server quotes values that it refuses, so those of Secrets are taken out. */
export function apiError(request: { method: string; path: string; body?: unknown }, status: number, text: string, untrusted?: boolean): ApiError {
  const answer = parseStatus(text);
  if (untrusted && (answer.kind !== 'Status' || answer.apiVersion !== 'v1')) {
    return new ApiError(`The answer is not that of an API server (${status} on ${request.method} ${request.path})`, status);
  }
  let message = typeof answer.message === 'string' ? answer.message : text.trim().slice(0, 200);
  if (request.body !== undefined && /^\/api\/v1\/namespaces\/[^/]+\/secrets(\/|$)/.test(request.path)) {
    message = withoutSecretValues(message, request.body);
  }
  const { name, group, kind, causes } = answer.details ?? {};
  return new ApiError(
    `${message.slice(0, MAX_MESSAGE_LENGTH) || 'The API server gave no reason'} (${status} on ${request.method} ${request.path})`,
    status,
    answer.reason,
    { name, group, kind, causes: Array.isArray(causes) ? causes.map(({ reason, field }) => ({ reason, field })) : undefined },
  );
}

function parseStatus(text: string): V1Status {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

function withoutSecretValues(message: string, body: unknown): string {
  const { data, stringData } = (body ?? {}) as { data?: object; stringData?: object };
  const values = [...Object.values(data ?? {}), ...Object.values(stringData ?? {})].map(String);
  const forms = values
    .flatMap((value) => [value, Buffer.from(value, 'base64').toString(), Buffer.from(value).toString('base64')])
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)])
    // Shorter values would match ordinary words. The patterns below cover the places where the server prints them.
    .filter((value) => value.length >= 4)
    .sort((a, b) => b.length - a.length);
  const masked = message.replace(/(Invalid value: )("(?:[^"\\]|\\.)*"|.*)/gs, '$1***').replace(/(, got |cannot unmarshal ).*/s, '$1***');
  return forms.reduce((text, value) => text.replaceAll(value, '***'), masked);
}
