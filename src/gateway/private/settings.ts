/** Turns the gateway constructs' options into the Gateway API's fields, and into proxy parameters. */
import { podSettings } from '../../manifests/pod-settings';
import { isIP } from 'node:net';
import { Size, SizeRoundingBehavior, Token, Tokenization } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { checkName } from '../../manifests/workload';
import { PARAMETERS_KEY, PARAMETERS_LABEL, PARAMETERS_VERSION, PROXY_RANGES, ProxyParameters, ServiceParameters } from '../../contract/proxy-parameters';
import { fail } from '../../private/diagnostics';
import { withSortedKeys } from '../../private/key-order';
import { GatewayExposure, GatewayProxyOptions, GatewayResources, GatewayServiceOptions, LoadBalancerProvider } from '../gateway-options';
import { isDnsSubdomain } from '../../contract/dns';

export const GATEWAY_GROUP = 'gateway.networking.k8s.io';
export const GATEWAY_API = `${GATEWAY_GROUP}/v1`;

const ANNOTATION = 'service.beta.kubernetes.io/aws-load-balancer';

/** The name that was given, or one from the construct's id. */
export function objectName(scope: IConstruct, name: string | undefined): string {
  const result = name ?? scope.node.id.replace(/([a-z0-9])([A-Z])/g, '$1-$2').toLowerCase().replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');
  checkName(scope, 'name', result);
  return result;
}

export function checkRange(scope: IConstruct, prop: string, value: number | undefined, least: number, most: number): void {
  if (value !== undefined && !Token.isUnresolved(value) && !(Number.isInteger(value) && value >= least && value <= most)) {
    fail(scope, `${prop} is ${value}. Give a whole number from ${least} to ${most}.`);
  }
}

export function checkHostname(scope: IConstruct, prop: string, value: string | undefined): void {
  if (value === undefined || Token.isUnresolved(value)) {
    return;
  }
  if (value.length > 253 || isIP(value) || !isDnsSubdomain(value.replace(/^\*\./, ''))) {
    fail(scope, `${prop} is '${value}'. Give a DNS name in lower case with no port, such as app.example.com or *.example.com.`);
  }
}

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
  return {
    replicas,
    concurrency,
    drainSeconds,
    nodeSelector: nodeSelector && { ...nodeSelector },
    pods: proxy.pods && podSettings(scope, 'proxy.pods', proxy.pods),
    resources: proxy.resources && containerResources(scope, proxy.resources, 128),
    service: service && serviceParameters(scope, provider, service),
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
    loadBalancerClass: balanced && provider === LoadBalancerProvider.AUTO_MODE ? 'eks.amazonaws.com/nlb' : undefined,
    loadBalancerSourceRanges: sourceRanges && [...sourceRanges],
    externalTrafficPolicy: preserveClientAddress === undefined ? undefined : preserveClientAddress ? 'Local' : 'Cluster',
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
