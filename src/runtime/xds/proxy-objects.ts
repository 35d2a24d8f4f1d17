import type { Logger } from 'pino';
import { PROXY_LABELS } from '../../contract/gateway';
import { GATEWAY_API } from '../../contract/gateway-api';
import { type Change, Informer, type KubeClient, type KubeObject, type ObjectMeta, type OwnerReference, groupOf } from '../kube';

export const GATEWAY_TYPE = { apiVersion: GATEWAY_API, kind: 'Gateway' } as const;

const API_VERSIONS = {
  Pod: 'v1',
  ReplicaSet: 'apps/v1',
  Deployment: 'apps/v1',
  ServiceAccount: 'v1',
  ConfigMap: 'v1',
  Service: 'v1',
  PodDisruptionBudget: 'policy/v1',
  HorizontalPodAutoscaler: 'autoscaling/v2',
  NetworkPolicy: 'networking.k8s.io/v1',
} as const;

export type ProxyKind = keyof typeof API_VERSIONS;

export function typeOf(kind: ProxyKind): { readonly apiVersion: string; readonly kind: ProxyKind } {
  return { apiVersion: API_VERSIONS[kind], kind };
}

/** The reference to the object's controller, if that is of the given type. */
export function controllerOf({ ownerReferences }: ObjectMeta, type: { apiVersion: string; kind: string }): OwnerReference | undefined {
  const owner = ownerReferences?.find((each) => each.controller === true);
  return owner?.kind === type.kind && groupOf(owner.apiVersion) === groupOf(type.apiVersion) ? owner : undefined;
}

/** Caches of the proxies' own objects, on every replica. */
export class ProxyObjects {
  private readonly informers = new Map<ProxyKind, Informer>();
  private readonly listeners: ((change: Change<KubeObject>) => void)[] = [];

  public constructor(client: KubeClient, log: Logger) {
    for (const kind of Object.keys(API_VERSIONS) as ProxyKind[]) {
      this.informers.set(kind, new Informer(client, {
        ...typeOf(kind),
        labelSelector: Object.entries(PROXY_LABELS)[0].join('='),
        transform: trimmed,
        onChange: (change) => this.listeners.forEach((listener) => listener(change)),
        onError: (error) => log.warn({ kind, error: error.message }, 'A watch failed'),
      }));
    }
  }

  /** Resolves once every cache is full. */
  public async start(signal: AbortSignal): Promise<void> {
    await Promise.all([...this.informers.values()].map((informer) => {
      void informer.run(signal);
      return informer.synced;
    }));
  }

  public get(kind: ProxyKind, namespace: string, name: string): KubeObject | undefined {
    return this.informers.get(kind)!.get(namespace, name);
  }

  public list(kind: ProxyKind): KubeObject[] {
    return this.informers.get(kind)!.list();
  }

  public onChange(listener: (change: Change<KubeObject>) => void): void {
    this.listeners.push(listener);
  }
}

/** Pod specs are most of the weight, and only a field or two of them is read. */
function trimmed(object: KubeObject): KubeObject {
  const { apiVersion, kind, spec, status } = object;
  const metadata = { ...object.metadata, managedFields: undefined, annotations: undefined };
  switch (kind) {
    case 'Pod':
      const { serviceAccountName, nodeName } = spec;
      return { apiVersion, kind, metadata, spec: { serviceAccountName, nodeName }, status: { phase: status?.phase } };
    case 'ReplicaSet':
    case 'Deployment':
      const template = { spec: { serviceAccountName: spec.template?.spec?.serviceAccountName } };
      return { apiVersion, kind, metadata, spec: { selector: spec.selector, replicas: spec.replicas, template }, status };
    default:
      return { ...object, metadata };
  }
}
