import { GATEWAY_API } from '../../bed/gateway-api';
import { KubeClient, KubeObject } from '../../bed/kube-client';

const WRITERS = 8;

/** The label by which the baseline knows the writes that are meant for it. */
export const FOR_BASELINE = { 'bench/baseline': '' };

export interface Endpoint {
  readonly address: string;
  readonly port: number;
}

export function routesIn(namespace: string): string {
  return `${GATEWAY_API}/namespaces/${namespace}/httproutes`;
}

export function slicesIn(namespace: string): string {
  return `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`;
}

export function hostOf(route: string): string {
  return `${route}.example.test`;
}

/** A route with a host name of its own. */
export function httpRoute(name: string, gateway: string, service: string, labels: Record<string, string> = {}): KubeObject {
  return {
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'HTTPRoute',
    metadata: { name, labels },
    spec: { parentRefs: [{ name: gateway }], hostnames: [hostOf(name)], rules: [{ backendRefs: [{ name: service, port: 80 }] }] },
  };
}

export function endpointSlice(name: string, labels: Record<string, string>, { address, port }: Endpoint): KubeObject {
  return { metadata: { name, labels }, addressType: 'IPv4', ports: [{ name: 'http', port }], endpoints: [{ addresses: [address] }] };
}

/** Creates `route-0` and onwards, over `service-0` and onwards, each Service with an EndpointSlice of the same name. */
export async function createRoutes(client: KubeClient, namespace: string, count: { routes: number; services: number }, at: Endpoint): Promise<void> {
  await inParallel(count.services, async (index) => {
    const name = `service-${index}`;
    await client.post(`/api/v1/namespaces/${namespace}/services`, { metadata: { name }, spec: { clusterIP: 'None', ports: [{ name: 'http', port: 80 }] } });
    await client.post(slicesIn(namespace), endpointSlice(name, { 'kubernetes.io/service-name': name }, at));
  });
  await inParallel(count.routes, (index) => client.post(routesIn(namespace), httpRoute(`route-${index}`, 'edge', `service-${index % count.services}`)));
}

export async function inParallel<T>(count: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  let next = 0;
  await Promise.all(Array.from({ length: WRITERS }, async () => {
    while (next < count) {
      const index = next++;
      results[index] = await work(index);
    }
  }));
  return results;
}
