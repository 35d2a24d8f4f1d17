import { Change, Informer, InformerOptions, KubeClient, KubeObject, UnknownKindError, isForbidden } from '../kube';
import type { Logger } from '../program';
import { CA_KEY, KEY_SET_KEY, LAST_PARAMETERS_KEY, SERVICE_NAME_LABEL } from './api/core';
import type { Input } from './model/inputs';
import { GATEWAY_API, GATEWAY_GROUP, ROUTE_KINDS } from '../../contract/gateway-api';
import { PARAMETERS_KEY, PARAMETERS_LABEL } from '../../contract/proxy-parameters';
import { TRAFFIC_POLICY } from '../../contract/traffic-policy';

type Watched = Pick<InformerOptions<Input>, 'apiVersion' | 'kind' | 'labelSelector' | 'fieldSelector'> & {
  /** What to cache, beside the basic metadata. The cluster's Services and slices are most of the memory. */
  readonly keep: (object: KubeObject) => object;
  /** Serving does not wait for it if its CRD is missing or it may not be read. */
  readonly optional?: boolean;
  readonly labels?: (labels: Record<string, string> | undefined) => Record<string, string> | undefined;
};

/** How often a kind whose CRD is missing is looked for. */
const ABSENT_KIND_RETRY_MS = 10_000;

const specAndStatus = ({ spec, status }: KubeObject): object => ({ spec, status });

const WATCHED: readonly Watched[] = [
  { apiVersion: GATEWAY_API, kind: 'GatewayClass', keep: withMetadata },
  { apiVersion: GATEWAY_API, kind: 'Gateway', keep: withMetadata },
  { apiVersion: GATEWAY_API, kind: 'ListenerSet', keep: specAndStatus, optional: true },
  ...Object.entries(ROUTE_KINDS).map(([kind, { optional }]) => ({ apiVersion: GATEWAY_API, kind, keep: specAndStatus, optional })),
  // Every release of the CRDs serves this version; v1 is recent.
  { apiVersion: `${GATEWAY_GROUP}/v1beta1`, kind: 'ReferenceGrant', keep: ({ spec }) => ({ spec }) },
  { apiVersion: GATEWAY_API, kind: 'BackendTLSPolicy', keep: specAndStatus, optional: true },
  { ...TRAFFIC_POLICY, keep: specAndStatus, optional: true },
  {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    keep: ({ data }) => ({ data: only(data, CA_KEY, KEY_SET_KEY, PARAMETERS_KEY, LAST_PARAMETERS_KEY) }),
    labels: (labels) => only(labels, PARAMETERS_LABEL),
  },
  { apiVersion: 'v1', kind: 'Namespace', keep: () => ({}), labels: (labels) => labels },
  { apiVersion: 'v1', kind: 'Service', keep: ({ spec }) => ({ spec: { type: spec?.type, ports: spec?.ports } }) },
  {
    apiVersion: 'v1',
    kind: 'Secret',
    fieldSelector: 'type=kubernetes.io/tls',
    keep: ({ data }) => ({ data: { 'tls.crt': data?.['tls.crt'], 'tls.key': data?.['tls.key'] } }),
  },
  {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    labelSelector: SERVICE_NAME_LABEL,
    keep: ({ addressType, ports, endpoints }) =>
      ({ addressType, ports, endpoints: endpoints?.map(({ addresses, conditions }: KubeObject) => ({ addresses, conditions })) }),
    labels: (labels) => ({ [SERVICE_NAME_LABEL]: labels?.[SERVICE_NAME_LABEL] ?? '' }),
  },
];

export interface Watch {
  /** Resolves when all that exists has been announced. */
  readonly synced: Promise<void>;
  run(signal: AbortSignal): Promise<void>;
}

/** A watch for each kind that translation reads. */
export function inputWatches(client: KubeClient, log: Logger, onChange: (change: Change<Input>) => void): Watch[] {
  return WATCHED.map(({ keep, labels, optional, ...selection }) => {
    let announceAbsent: () => void;
    const absent = new Promise<void>((resolve) => announceAbsent = resolve);
    const informer = new Informer<Input>(client, {
      ...selection,
      onChange,
      transform: (object) => {
        const { name, namespace, uid, resourceVersion, generation, creationTimestamp } = object.metadata;
        const metadata = { name, namespace, uid, resourceVersion, generation, creationTimestamp, labels: labels?.(object.metadata.labels) };
        return { apiVersion: selection.apiVersion, kind: selection.kind, metadata, ...keep(object) } as Input;
      },
      maxBackoffMs: optional ? ABSENT_KIND_RETRY_MS : undefined,
      onError: (error) => {
        const unknown = error instanceof UnknownKindError;
        // Guards that may not be read must not be taken as absent.
        if (optional && (unknown || (isForbidden(error) && selection.kind !== TRAFFIC_POLICY.kind))) {
          announceAbsent();
        }
        if (!(optional && unknown)) {
          log.warn({ kind: selection.kind, reason: error.message }, 'A watch failed');
        }
      },
    });
    return { synced: Promise.race([informer.synced, absent]), run: (signal) => informer.run(signal) };
  });
}

function withMetadata(object: KubeObject): object {
  return { ...specAndStatus(object), metadata: { ...object.metadata, managedFields: undefined } };
}

function only(map: Record<string, string> = {}, ...keys: string[]): Record<string, string> {
  return Object.fromEntries(keys.filter((key) => Object.hasOwn(map, key)).map((key) => [key, map[key]]));
}
