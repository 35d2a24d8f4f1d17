import { InventoryItem } from '../../../contract/apply';
import { COMPONENT_API_VERSION, ComponentSpec, ComponentState, NamedReference } from '../../../contract/component';
import { durationMillis } from '../../../contract/duration';
import { ObjectHeader, ObjectMeta } from '../../kube';
import { Refusal } from '../setback';
import { Artifact } from '../sources/archives';

export const COMPONENT_TYPE = { apiVersion: COMPONENT_API_VERSION, kind: 'Component' };

export interface Condition {
  readonly type: string;
  readonly status: 'True' | 'False' | 'Unknown';
  readonly reason: string;
  readonly message: string;
  readonly observedGeneration: number;
  readonly lastTransitionTime: string;
}

/** The CRD describes each field. */
export interface ComponentStatus {
  readonly observedGeneration?: number;
  readonly appliedGeneration?: number;
  readonly state?: ComponentState;
  readonly conditions?: Condition[];
  readonly identity?: string;
  readonly target?: string;
  readonly revision?: number;
  readonly processingDigest?: string;
  readonly processingSince?: string;
  readonly sourceRef?: { readonly artifact: Artifact };
  readonly lastAttemptedDigest?: string;
  readonly lastAttemptedRevision?: string;
  readonly lastAppliedDigest?: string;
  readonly lastAppliedRevision?: string;
  readonly lastAppliedAt?: string;
  readonly inventoryVersion?: number;
  readonly inventory?: InventoryItem[];
}

export interface Component extends ObjectHeader {
  metadata: ObjectMeta & { namespace: string; uid: string; generation: number };
  readonly spec: ComponentSpec;
  readonly status?: ComponentStatus;
}

export interface Intervals {
  readonly requeueMs: number;
  readonly retryMs: number;
  readonly timeoutMs: number;
  readonly reapplyMs: number;
}

const DEFAULT_REQUEUE_MS = 600_000;
const DEFAULT_RETRY_MS = 60_000;
/** So that no Component can keep a worker to itself. */
const SHORTEST_MS = 1000;

export function intervalsOf(spec: ComponentSpec, defaultReapplyMs: number): Intervals {
  const millis = (text: string | undefined): number | undefined => {
    const value = durationMillis(text ?? '0');
    return value ? Math.max(value, SHORTEST_MS) : undefined;
  };
  const requeueMs = millis(spec.requeueInterval) ?? DEFAULT_REQUEUE_MS;
  return {
    requeueMs,
    retryMs: millis(spec.retryInterval) ?? Math.min(requeueMs, DEFAULT_RETRY_MS),
    timeoutMs: millis(spec.timeout) ?? requeueMs,
    reapplyMs: millis(spec.reapplyInterval) ?? Math.max(defaultReapplyMs, SHORTEST_MS),
  };
}

/** Fills in a reference's namespace. */
export function resolved(component: Component, reference: NamedReference): Required<NamedReference> {
  return { namespace: reference.namespace || component.metadata.namespace, name: reference.name };
}

/** Like `resolved`, but refuses another namespace unless the admin allows it. */
export function permitted(component: Component, kind: string, reference: NamedReference, crossNamespace: boolean): Required<NamedReference> {
  const { namespace, name } = resolved(component, reference);
  if (namespace !== component.metadata.namespace && !crossNamespace) {
    throw new Refusal('CrossNamespaceReference', `${kind} ${namespace}/${name} is in another namespace. `
      + `Put it in ${component.metadata.namespace}, or have the operator started with --allow-cross-namespace-refs.`);
  }
  return { namespace, name };
}
