/** The format of an access log: text in which `{field}` stands for a fact about the request. */
import { Check, isObject, mapOf, text } from './shape';

export const LOG_FIELDS = [
  'time', 'client_address', 'method', 'host', 'path', 'protocol', 'status', 'flags', 'details', 'bytes_received', 'bytes_sent', 'duration_ms',
  'route', 'backend', 'endpoint', 'request_id', 'trace_id', 'user_agent', 'server_name', 'tls_version', 'client_subject',
] as const;

export type LogField = typeof LOG_FIELDS[number];

/** A map gives a JSON object for each request, and a string a line of text. */
export type LogFormat = string | Record<string, string>;

export type LogPart =
  | { readonly type: 'text'; readonly text: string }
  | { readonly type: 'field'; readonly name: string }
  | { readonly type: 'request' | 'response'; readonly header: string };

const CREDENTIAL_HEADERS = [
  'authorization', 'proxy-authorization', 'cookie', 'set-cookie', 'x-api-key', 'x-amz-security-token', 'x-amzn-oidc-accesstoken', 'x-amzn-oidc-data',
  'sec-websocket-protocol',
];

/** Braces that hold anything but a name are text. */
export function logParts(template: string): LogPart[] {
  return template.split(/(\{[a-z_]+(?::[\w-]+)?\})/).flatMap((piece, index): LogPart[] => {
    if (index % 2 === 0) {
      return piece ? [{ type: 'text', text: piece }] : [];
    }
    const [name, header] = piece.slice(1, -1).split(':');
    if (header && (name === 'request' || name === 'response')) {
      return [{ type: name, header: header.toLowerCase() }];
    }
    return [{ type: 'field', name: piece.slice(1, -1) }];
  });
}

const template: Check = (value, path) => {
  if (typeof value !== 'string') {
    return text(value, path);
  }
  if (value === '' || /[\0-\x08\n-\x1f\x7f]/.test(value)) {
    return [`${path} must be one line that is not empty`];
  }
  return logParts(value).flatMap((part) => {
    if (part.type === 'field' && !LOG_FIELDS.includes(part.name as LogField)) {
      return [`${path} has the unknown field {${part.name}}. Use {request:HEADER}, {response:HEADER} or one of ${LOG_FIELDS.join(', ')}`];
    }
    if (part.type === 'text' && /\{(request|response):[^\s"{}]*\}/.test(part.text)) {
      return [`${path} names a header that cannot be logged. Use a name of letters, digits and hyphens, or a field such as {path}`];
    }
    if ('header' in part && CREDENTIAL_HEADERS.includes(part.header)) {
      return [`${path} would log the header ${part.header}, which holds credentials. Remove it`];
    }
    return [];
  });
};

export const logFormatProblems: Check = (value, path) => {
  if (!isObject(value)) {
    return template(value, path);
  }
  const keys = Object.keys(value);
  if (keys.length === 0 || keys.some((key) => !/^[\w@.-]{1,64}$/.test(key))) {
    return [`${path} must have at least one key, each of letters, digits and any of _@.-`];
  }
  return mapOf(template)(value, path);
};
