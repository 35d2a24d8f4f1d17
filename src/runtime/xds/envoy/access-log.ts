import { Init, extension } from './values';
import { LogField, LogFormat, logParts } from '../../../contract/access-log';
import type { ProxyParameters } from '../../../contract/proxy-parameters';
import type { AccessLogSchema } from '../gen/envoy/config/accesslog/v3/accesslog_pb';
import type { SubstitutionFormatStringSchema } from '../gen/envoy/config/core/v3/substitution_format_string_pb';
import { StdoutAccessLogSchema } from '../gen/envoy/extensions/access_loggers/stream/v3/stream_pb';

const COMMANDS: Record<LogField, string> = {
  time: 'START_TIME',
  client_address: 'DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT',
  method: 'REQ(:METHOD)',
  host: 'REQ(:AUTHORITY)',
  // Without the query, which often holds tokens.
  path: 'PATH(NQ:PATH)',
  protocol: 'PROTOCOL',
  status: 'RESPONSE_CODE',
  flags: 'RESPONSE_FLAGS',
  details: 'RESPONSE_CODE_DETAILS',
  bytes_received: 'BYTES_RECEIVED',
  bytes_sent: 'BYTES_SENT',
  duration_ms: 'DURATION',
  route: 'ROUTE_NAME',
  backend: 'UPSTREAM_CLUSTER',
  endpoint: 'UPSTREAM_HOST',
  request_id: 'REQ(X-REQUEST-ID)',
  trace_id: 'TRACE_ID',
  user_agent: 'REQ(USER-AGENT)',
  server_name: 'REQUESTED_SERVER_NAME',
  tls_version: 'DOWNSTREAM_TLS_VERSION',
  client_subject: 'DOWNSTREAM_PEER_SUBJECT',
};

const CONNECTION_FIELDS: LogField[] = ['time', 'client_address', 'flags', 'bytes_received', 'bytes_sent', 'duration_ms', 'backend', 'endpoint'];
const DEFAULT_FIELDS = {
  request: [...CONNECTION_FIELDS, 'method', 'host', 'path', 'protocol', 'status', 'details', 'route', 'request_id', 'user_agent'],
  connection: [...CONNECTION_FIELDS, 'server_name'],
};

/** A line on standard output for each request, or for each connection that is not HTTP. */
export function accessLogs({ accessLog, tracing }: ProxyParameters, unit: keyof typeof DEFAULT_FIELDS): Init<typeof AccessLogSchema>[] {
  if (accessLog?.enabled === false) {
    return [];
  }
  const fields = [...DEFAULT_FIELDS[unit], ...tracing && unit === 'request' ? ['trace_id'] : []];
  const format = formatOf(accessLog?.format ?? Object.fromEntries(fields.map((name) => [name, `{${name}}`])));
  return [extension('envoy.access_loggers.stdout', StdoutAccessLogSchema, { accessLogFormat: { case: 'logFormat', value: { format } } })];
}

function formatOf(format: LogFormat): Init<typeof SubstitutionFormatStringSchema>['format'] {
  if (typeof format === 'string') {
    return { case: 'textFormatSource', value: { specifier: { case: 'inlineString', value: `${commandsOf(format)}\n` } } };
  }
  return { case: 'jsonFormat', value: Object.fromEntries(Object.entries(format).map(([key, template]) => [key, commandsOf(template)])) };
}

function commandsOf(template: string): string {
  return logParts(template).map((part) => {
    switch (part.type) {
      // To Envoy, a single % opens a command that can read credentials and the proxy's environment.
      case 'text': return part.text.replaceAll('%', '%%');
      case 'field': return `%${COMMANDS[part.name as LogField]}%`;
      case 'request': return `%REQ(${part.header})%`;
      case 'response': return `%RESP(${part.header})%`;
    }
  }).join('');
}
