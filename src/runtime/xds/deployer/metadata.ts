import { PROXY_LABELS, gatewayNameLabel, proxyName } from '../../../contract/gateway';
import type { KubeObject } from '../../kube';
import type { ManagedGateway } from '../managed-gateway';
import { GATEWAY_TYPE, type ProxyKind, typeOf } from '../proxy-objects';

/** The apply engine reads its policies from annotations with this prefix, which a Gateway's author must not set. */
export const RESERVED_PREFIX = 'eks-access.dev/';

export type Deployable = Omit<ManagedGateway, 'accepted' | 'object'>;

export function selectorLabels(gateway: Deployable): Record<string, string> {
  return { ...PROXY_LABELS, 'gateway.networking.k8s.io/gateway-name': gatewayNameLabel(gateway.name) };
}

export function propagated(gateway: Deployable, annotations: Record<string, string> = {}): Record<'labels' | 'annotations', Record<string, string>> {
  const allowed = (map: Record<string, string>): Record<string, string> =>
    Object.fromEntries(Object.entries(map).filter(([key]) => !key.startsWith(RESERVED_PREFIX) && key !== 'pod-template-hash'));
  return { labels: { ...allowed(gateway.labels), ...selectorLabels(gateway) }, annotations: allowed({ ...gateway.annotations, ...annotations }) };
}

export function header(kind: ProxyKind, gateway: Deployable, annotations?: Record<string, string>): KubeObject {
  return {
    ...typeOf(kind),
    metadata: {
      namespace: gateway.namespace,
      name: proxyName(gateway.name),
      ...propagated(gateway, annotations),
      // A foreground deletion of the Gateway then waits for the Service, and so for its load balancer.
      ownerReferences: [{ ...GATEWAY_TYPE, name: gateway.name, uid: gateway.uid, controller: true, blockOwnerDeletion: true }],
    },
  };
}
