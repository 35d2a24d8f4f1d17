/** Turns the options for proxies and their Service into proxy parameters. */
import { isIP } from 'node:net';
import { Size, SizeRoundingBehavior, Token, Tokenization } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { checkRange, withoutTokens } from './values';
import { AUTO_MODE_CLASS, LOAD_BALANCER_ANNOTATION as ANNOTATION } from '../../contract/load-balancer';
import {
  PARAMETERS_KEY, PARAMETERS_LABEL, PARAMETERS_VERSION, PROXY_RANGES, ProxyParameters, ServiceParameters, proxyParametersProblems,
} from '../../contract/proxy-parameters';
import { podSettings } from '../../manifests/pod-settings';
import { fail, failOn } from '../../private/diagnostics';
import { withSortedKeys } from '../../private/key-order';
import { GatewayProxyOptions, GatewayResources } from '../proxy-options';
import { GatewayExposure, GatewayServiceOptions, LoadBalancerProvider } from '../service-options';

const OTLP_PORT = 4317;

export function containerResources(scope: IConstruct, resources: GatewayResources, defaultMiB: number): ProxyParameters['resources'] {
  const mebibytes = (size?: Size): number | undefined => size?.toMebibytes({ rounding: SizeRoundingBehavior.NONE });
  const limit = mebibytes(resources.memoryLimit);
  const known = limit === undefined || Token.isUnresolved(limit) ? Infinity : limit;
  const request = mebibytes(resources.memory) ?? Math.min(defaultMiB, known);
  checkRange(scope, 'cpuMillicores', resources.cpuMillicores, 1, 1_000_000);
  if (!Token.isUnresolved(request) && request > known) {
    fail(scope, `memory is ${request} MiB, which is more than the memoryLimit of ${limit} MiB. Raise the limit.`);
  }
  return {
    requests: { cpu: `${Tokenization.stringifyNumber(resources.cpuMillicores ?? 100)}m`, memory: `${Tokenization.stringifyNumber(request)}Mi` },
    limits: limit === undefined ? undefined : { memory: `${Tokenization.stringifyNumber(limit)}Mi` },
  };
}

/** Holds only what the options give, so that the rest comes from the GatewayClass. */
export function proxyParameters(
  scope: IConstruct,
  provider: LoadBalancerProvider,
  proxy: GatewayProxyOptions = {},
  service?: GatewayServiceOptions,
): ProxyParameters {
  const { replicas, concurrency, nodeSelector } = proxy;
  const drainSeconds = proxy.drainTime?.toSeconds();
  checkRange(scope, 'proxy.replicas', replicas, ...PROXY_RANGES.replicas);
  checkRange(scope, 'proxy.concurrency', concurrency, ...PROXY_RANGES.concurrency);
  checkRange(scope, 'proxy.drainTime, in seconds,', drainSeconds, ...PROXY_RANGES.drainSeconds);
  const { autoscaling, requireZoneSpread, maxConnections, networkPolicy, metrics } = proxy;
  const { proxyProtocol, trustedHops } = service ?? {};
  const parameters: ProxyParameters = withSortedKeys({
    replicas,
    autoscaling,
    concurrency,
    maxConnections,
    drainSeconds,
    minReadySeconds: proxy.minReadyTime?.toSeconds(),
    nodeSelector,
    requireZoneSpread,
    networkPolicy,
    metrics,
    pods: proxy.pods && podSettings(scope, 'proxy.pods', proxy.pods),
    resources: proxy.resources && containerResources(scope, proxy.resources, 128),
    service: service && serviceParameters(scope, provider, service),
    clientAddress: (proxyProtocol ?? trustedHops) === undefined ? undefined : { proxyProtocol, trustedHops },
    ...trafficParameters(scope, proxy),
  });
  // The resources are checked above, and their quantities may hold tokens.
  failOn(scope, proxyParametersProblems(withoutTokens({ ...parameters, resources: undefined })));
  return parameters;
}

function trafficParameters(scope: IConstruct, { http, accessLog, tracing, outlierDetection }: GatewayProxyOptions): ProxyParameters {
  if (accessLog?.json && accessLog.text !== undefined) {
    fail(scope, 'proxy.accessLog has both json and text. Leave one out.');
  }
  const { requestTimeout, ...reading } = http ?? {};
  const { ejectionTime, ...ejection } = outlierDetection ?? {};
  return {
    http: http && { ...reading, requestTimeoutSeconds: requestTimeout?.toSeconds() },
    accessLog: accessLog && { enabled: accessLog.enabled, format: accessLog.json ?? accessLog.text },
    tracing: tracing && {
      collector: { namespace: tracing.collectorNamespace, name: tracing.collectorServiceName, port: tracing.collectorPort ?? OTLP_PORT },
      samplingPercent: tracing.samplingPercent,
      serviceName: tracing.serviceName,
    },
    outlierDetection: outlierDetection && { ...ejection, ejectionSeconds: ejectionTime?.toSeconds() },
  };
}

function serviceParameters(scope: IConstruct, provider: LoadBalancerProvider, service: GatewayServiceOptions): ServiceParameters {
  const { exposure, sourceRanges, preserveClientAddress } = service;
  for (const range of (sourceRanges ?? []).filter((each) => !Token.isUnresolved(each))) {
    const [, address, bits] = /^(.*)\/(\d{1,3})$/.exec(range) ?? [];
    if (!address || !isIP(address) || Number(bits) > (isIP(address) === 4 ? 32 : 128)) {
      fail(scope, `service.sourceRanges has '${range}'. Give CIDR ranges, such as 203.0.113.0/24.`);
    }
  }
  if (sourceRanges?.length === 0) {
    fail(scope, "service.sourceRanges is empty, which Kubernetes takes as everyone. Give some ranges, or ['0.0.0.0/0'].");
  }
  const balanced = exposure !== undefined && exposure !== GatewayExposure.CLUSTER;
  return {
    type: exposure && (balanced ? 'LoadBalancer' : 'ClusterIP'),
    annotations: { ...balanced ? balancerAnnotations(provider, exposure === GatewayExposure.VPC) : {}, ...service.annotations },
    loadBalancerClass: balanced && provider === LoadBalancerProvider.AUTO_MODE ? AUTO_MODE_CLASS : undefined,
    loadBalancerSourceRanges: sourceRanges && [...sourceRanges],
    externalTrafficPolicy: preserveClientAddress === undefined ? undefined : preserveClientAddress ? 'Local' : 'Cluster',
    certificateArns: service.certificates?.map(({ certificateArn }) => certificateArn),
    tlsPorts: service.tlsPorts,
    subnets: service.subnets?.map(({ subnetId }) => subnetId),
    dualStack: service.dualStack,
    readinessGates: service.readinessGates,
  };
}

/** The scheme is always written out: the providers' defaults differ, and a Gateway's annotations are merged over its class's. */
function balancerAnnotations(provider: LoadBalancerProvider, internal: boolean): Record<string, string> {
  if (provider === LoadBalancerProvider.BUILT_IN) {
    return { [`${ANNOTATION}-type`]: 'nlb', [`${ANNOTATION}-internal`]: String(internal), [`${ANNOTATION}-cross-zone-load-balancing-enabled`]: 'true' };
  }
  return {
    ...provider === LoadBalancerProvider.LOAD_BALANCER_CONTROLLER ? { [`${ANNOTATION}-type`]: 'external' } : {},
    [`${ANNOTATION}-nlb-target-type`]: 'ip',
    [`${ANNOTATION}-scheme`]: internal ? 'internal' : 'internet-facing',
    [`${ANNOTATION}-attributes`]: 'load_balancing.cross_zone.enabled=true',
  };
}

export function parametersManifest(namespace: string, name: string, parameters: ProxyParameters): Record<string, unknown> {
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name, labels: { [PARAMETERS_LABEL]: PARAMETERS_VERSION } },
    data: { [PARAMETERS_KEY]: jsonWithTokens(withSortedKeys(parameters)) },
  };
}

/** A string token survives `JSON.stringify`. A number token has to become one, outside any quotes. */
function jsonWithTokens(value: unknown): string {
  if (typeof value === 'number') {
    return Tokenization.stringifyNumber(value);
  }
  if (Array.isArray(value)) {
    return `[${value.map(jsonWithTokens).join(',')}]`;
  }
  if (typeof value !== 'object' || value === null) {
    return JSON.stringify(value);
  }
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([key, field]) => `${JSON.stringify(key)}:${jsonWithTokens(field)}`).join(',')}}`;
}
