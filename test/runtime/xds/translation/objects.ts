/** Short ways to write the objects that translation reads. They have no namespace: whoever stores them gives one. */
import { CONTROLLER_NAME } from '../../../../src/contract/gateway';

const GATEWAY_API = 'gateway.networking.k8s.io/v1';

export function gatewayClass(name = 'xds', controllerName = CONTROLLER_NAME): any {
  return { apiVersion: GATEWAY_API, kind: 'GatewayClass', metadata: { name }, spec: { controllerName } };
}

export function gateway(name = 'edge', listeners: object[] = [{ name: 'http', port: 80, protocol: 'HTTP' }]): any {
  return { apiVersion: GATEWAY_API, kind: 'Gateway', metadata: { name }, spec: { gatewayClassName: 'xds', listeners } };
}

export function httpsListener(name: string, port: number, secret: string, hostname?: string): object {
  return { name, port, protocol: 'HTTPS', hostname, tls: { certificateRefs: [{ name: secret }] } };
}

export function route(name: string, rules: object[], spec: object = {}, kind = 'HTTPRoute'): any {
  return { apiVersion: GATEWAY_API, kind, metadata: { name }, spec: { parentRefs: [{ name: 'edge' }], rules, ...spec } };
}

/** Sends a path prefix to port 80 of a Service. */
export function rule(path: string, backend: string, more: object = {}): object {
  return { matches: [{ path: { type: 'PathPrefix', value: path } }], backendRefs: [{ name: backend, port: 80 }], ...more };
}

export function service(name: string): any {
  return { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { clusterIP: 'None', ports: [{ name: 'web', port: 80 }] } };
}

export function slice(name: string, addresses: string[], port = 8080): any {
  return {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: { name, labels: { 'kubernetes.io/service-name': name } },
    addressType: 'IPv4',
    ports: [{ name: 'web', port }],
    endpoints: addresses.map((address) => ({ addresses: [address] })),
  };
}

export function tlsSecret(name: string, pair: { cert: string; key: string }): any {
  const data = { 'tls.crt': Buffer.from(pair.cert).toString('base64'), 'tls.key': Buffer.from(pair.key).toString('base64') };
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name }, type: 'kubernetes.io/tls', data };
}

/** Each target is `Kind/name`, or `Kind/name/section`. */
export function policy(name: string, spec: object, ...targets: string[]): any {
  const targetRefs = targets.map((target) => target.split('/')).map(([kind, own, sectionName]) => ({ kind, name: own, sectionName }));
  return { apiVersion: 'gateway.eks-access.dev/v1alpha1', kind: 'TrafficPolicy', metadata: { name }, spec: { targetRefs, ...spec } };
}

/** The filters of a rule that names a policy. */
export function guardedBy(name: string): object {
  return { filters: [{ type: 'ExtensionRef', extensionRef: { group: 'gateway.eks-access.dev', kind: 'TrafficPolicy', name } }] };
}

export function parameters(name: string, value: object): any {
  const labels = { 'eks-access.dev/proxy-parameters': '1' };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, labels }, data: { parameters: JSON.stringify(value) } };
}

/** The Gateway, with the parameters of that name. */
export function withParameters(object: any, name: string): any {
  return { ...object, spec: { ...object.spec, infrastructure: { parametersRef: { group: '', kind: 'ConfigMap', name } } } };
}
