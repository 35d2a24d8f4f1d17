/** What the XdsGateway construct and the xDS control plane must agree on. */
import { createHash } from 'node:crypto';

/** The `controllerName` of the GatewayClasses that the control plane serves. */
export const CONTROLLER_NAME = 'eks-access.dev/xds-gateway';

/** The name of the control plane's Deployment, Service and service account, and the default audience of a proxy's token. */
export const CONTROL_PLANE_NAME = 'eks-access-xds';

export const XDS_PORT = 18000;

/** Where the control plane serves probes and metrics. */
export const HEALTH_PORT = 8080;

/** The Secret, in the control plane's namespace, that holds the CA and the state of its rotation. */
export const CA_SECRET_NAME = `${CONTROL_PLANE_NAME}-ca`;

export const DEFAULT_PROXY_IMAGE = 'docker.io/envoyproxy/envoy:v1.40.0';

/** The admission policy reserves the service accounts and ConfigMaps whose names begin with this. */
export const PROXY_NAME_PREFIX = 'xds-proxy-';

/** On everything that is made for a Gateway, pods included. */
export const PROXY_LABELS = { 'app.kubernetes.io/managed-by': CONTROL_PLANE_NAME } as const;

const MAX_NAME_LENGTH = 63;

/** The name of everything that is made for a Gateway. It has to suit a Service, which is stricter than a Gateway. */
export function proxyName(gatewayName: string): string {
  const plain = PROXY_NAME_PREFIX + gatewayName;
  return plain.length <= MAX_NAME_LENGTH && !plain.includes('.') ? plain : shortened(plain.replace(/\./g, '-'), gatewayName);
}

/** A Gateway's name as the value of a label. */
export function gatewayNameLabel(gatewayName: string): string {
  return gatewayName.length <= MAX_NAME_LENGTH ? gatewayName : shortened(gatewayName, gatewayName);
}

function shortened(text: string, original: string): string {
  const suffix = `-${createHash('sha256').update(original).digest('hex').slice(0, 10)}`;
  return text.slice(0, MAX_NAME_LENGTH - suffix.length) + suffix;
}

/** The least and the most that the size limit of an xDS request may be. */
export const REQUEST_BYTES_RANGE = [1024, 2 ** 30] as const;

export const DEFAULT_TOKEN_LIFETIME_SECONDS = 3600;
export const MAX_TOKEN_LIFETIME_SECONDS = 86_400;

/** Why proxies' tokens cannot have this lifetime, or undefined. */
export function tokenLifetimeProblem(seconds: number): string | undefined {
  if (!Number.isInteger(seconds) || seconds < 600 || seconds > MAX_TOKEN_LIFETIME_SECONDS) {
    return `must be a whole number of seconds from 600 to ${MAX_TOKEN_LIFETIME_SECONDS}, got ${seconds}`;
  }
  if (seconds === 3607) {
    return 'must not be 3607 seconds, which Kubernetes takes as a request for a token that lasts for months. Use 3600';
  }
  return undefined;
}

/** Why proxies' tokens cannot have this audience, or undefined. */
export function audienceProblem(audience: string): string | undefined {
  if (!/^[!-~]{1,253}$/.test(audience)) {
    return `must be 1 to 253 printable characters with no space, got '${audience}'`;
  }
  if (/^(https:\/\/kubernetes\.default\.svc|sts\.amazonaws\.com$|pods\.eks\.amazonaws\.com$)/.test(audience)) {
    return `must be the control plane's own, but a token for '${audience}' opens another service too. Use a name such as '${CONTROL_PLANE_NAME}'`;
  }
  return undefined;
}

/** A Gateway's condition that is true only while every one of its own listeners is programmed. */
export const LISTENERS_PROGRAMMED = 'eks-access.dev/ListenersProgrammed';

/** What routes may take of a proxy's configuration, in bytes. */
export const DEFAULT_ROUTE_BUDGET = { route: 4 * 2 ** 20, namespace: 32 * 2 ** 20 };
export const ROUTE_BUDGET_RANGE = [1024, 2 ** 30] as const;

/** Who may read metrics, as the peers of a NetworkPolicy: the pods of these namespaces, or of all. */
export function metricsReaders(namespaces: readonly string[] | undefined): object[] {
  const named = { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }] };
  return [{ namespaceSelector: namespaces ? named : {} }];
}
