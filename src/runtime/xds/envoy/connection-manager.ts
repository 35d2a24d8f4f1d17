/** How a listener speaks HTTP. The windows and time limits are those of Envoy's advice for edge proxies. */
import { accessLogs } from './access-log';
import { HTTP_FILTERS } from './filters';
import type { HttpFilter } from './filters/filter';
import { FROM_ADS, Init, duration, extension } from './values';
import { endsTls } from '../../../contract/load-balancer';
import type { ProxyParameters } from '../../../contract/proxy-parameters';
import { HttpProtocolOptions_HeadersWithUnderscoresAction as Underscores } from '../gen/envoy/config/core/v3/protocol_pb';
import type { FilterSchema } from '../gen/envoy/config/listener/v3/listener_components_pb';
import { OpenTelemetryConfigSchema } from '../gen/envoy/config/trace/v3/opentelemetry_pb';
import { RouterSchema } from '../gen/envoy/extensions/filters/http/router/v3/router_pb';
import {
  HttpConnectionManagerSchema, HttpConnectionManager_ForwardClientCertDetails as ClientCertDetails,
  HttpConnectionManager_PathWithEscapedSlashesAction as Slashes, HttpConnectionManager_ServerHeaderTransformation as ServerHeader,
  HttpConnectionManager_TracingSchema, HttpFilterSchema,
} from '../gen/envoy/extensions/filters/network/http_connection_manager/v3/http_connection_manager_pb';
import { terminationOf } from '../model/listeners';
import type { GatewayModel, Listener } from '../model/types';

/** Under the 350 s after which a network load balancer forgets a silent connection. */
const IDLE_CONNECTION_MS = 300_000;
const HEADERS_TIMEOUT_MS = 60_000;
const DEFAULT_SAMPLING_PERCENT = 100;

/** Envoy's defaults, 16 MiB and more for each stream, let one connection hold hundreds of MiB. */
export const HTTP2_WINDOWS = { initialStreamWindowSize: 64 * 1024, initialConnectionWindowSize: 1024 * 1024 };

const ESCAPED_SLASHES = { Keep: Slashes.KEEP_UNCHANGED, Redirect: Slashes.UNESCAPE_AND_REDIRECT, Reject: Slashes.REJECT_REQUEST };
const UNDERSCORES = { Allow: Underscores.ALLOW, Drop: Underscores.DROP_HEADER, Reject: Underscores.REJECT_REQUEST };
const CLIENT_CERTIFICATE_HEADER = {
  forwardClientCertDetails: ClientCertDetails.SANITIZE_SET,
  setCurrentClientCertDetails: { subject: true, uri: true, dns: true },
};
const ROUTER = extension('envoy.filters.http.router', RouterSchema, { suppressEnvoyHeaders: true });

/** Plain listeners of a port share a table. Each HTTPS listener has its own, chosen by SNI. */
export function routeTableName({ protocol, port, id }: Listener): string {
  return protocol === 'HTTPS' ? `https-${port}/${id}` : `http-${port}`;
}

export function connectionManager(statPrefix: string, listener: Listener, gateway: GatewayModel): Init<typeof FilterSchema> {
  const { parameters } = gateway;
  const { escapedSlashes = 'Keep', underscoreHeaders = 'Allow', mergeSlashes = true, acceptHttp10, requestTimeoutSeconds } = parameters.http ?? {};
  const filters = (wanted: readonly HttpFilter[]): Init<typeof HttpFilterSchema>[] =>
    [...wanted.flatMap((each) => declare(each, parameters)), ROUTER];
  const verifiesClients = terminationOf(listener)?.clientValidation?.required;
  return extension('envoy.filters.network.http_connection_manager', HttpConnectionManagerSchema, {
    statPrefix,
    routeSpecifier: { case: 'rds', value: { routeConfigName: routeTableName(listener), configSource: FROM_ADS } },
    httpFilters: filters(HTTP_FILTERS),
    upgradeConfigs: [{ upgradeType: 'websocket', filters: filters(HTTP_FILTERS.filter(({ buffers }) => !buffers)) }],
    commonHttpProtocolOptions: { idleTimeout: duration(IDLE_CONNECTION_MS), headersWithUnderscoresAction: UNDERSCORES[underscoreHeaders] },
    httpProtocolOptions: {
      // Apache's HttpClient offers this upgrade with every request.
      ignoreHttp11Upgrade: [{ matchPattern: { case: 'prefix', value: 'TLS/' }, ignoreCase: true }],
      ...acceptHttp10 && { acceptHttp10, defaultHostForHttp10: 'unknown.invalid' },
    },
    http2ProtocolOptions: { maxConcurrentStreams: 100, ...HTTP2_WINDOWS },
    requestHeadersTimeout: duration(HEADERS_TIMEOUT_MS),
    requestTimeout: requestTimeoutSeconds ? duration(requestTimeoutSeconds * 1000) : undefined,
    serverHeaderTransformation: ServerHeader.PASS_THROUGH,
    useRemoteAddress: true,
    xffNumTrustedHops: parameters.clientAddress?.trustedHops,
    ...endsTls(gateway.loadBalancer, listener.port) && { schemeHeaderTransformation: { transformation: { case: 'schemeToOverwrite', value: 'https' } } },
    ...verifiesClients && CLIENT_CERTIFICATE_HEADER,
    // Otherwise `/open/../closed` and `//closed` would slip past the rule for `/closed`.
    normalizePath: true,
    mergeSlashes,
    pathWithEscapedSlashesAction: ESCAPED_SLASHES[escapedSlashes],
    stripTrailingHostDot: true,
    accessLog: accessLogs(parameters, 'request'),
    tracing: tracing(gateway),
  });
}

function declare({ name, shared, define, alwaysOn }: HttpFilter, parameters: ProxyParameters): Init<typeof HttpFilterSchema>[] {
  if (shared) {
    const source = { configSource: FROM_ADS, typeUrls: [`type.googleapis.com/${shared.typeName}`] };
    return [{ name, disabled: true, configType: { case: 'configDiscovery', value: source } }];
  }
  const value = define?.(parameters);
  return value ? [{ name, disabled: !alwaysOn, configType: { case: 'typedConfig', value } }] : [];
}

function tracing({ namespace, name, parameters, collector }: GatewayModel): Init<typeof HttpConnectionManager_TracingSchema> | undefined {
  if (!collector) {
    return undefined;
  }
  const { samplingPercent = DEFAULT_SAMPLING_PERCENT, serviceName = `${name}.${namespace}` } = parameters.tracing!;
  const grpcService = { targetSpecifier: { case: 'envoyGrpc', value: { clusterName: collector.name, authority: 'collector' } } as const };
  return {
    randomSampling: { value: samplingPercent },
    clientSampling: { value: 0 },
    // Envoy's own value has the query.
    customTags: [{ tag: 'http.url', type: { case: 'literal', value: { value: 'redacted' } } }],
    provider: extension('envoy.tracers.opentelemetry', OpenTelemetryConfigSchema, { grpcService, serviceName }),
  };
}
