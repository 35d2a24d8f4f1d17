import { COMPONENT_API_VERSION, ComponentSpec, ComponentStatus, NamedReference } from '../../../contract/component';
import { durationMillis } from '../../../contract/duration';
import { ObjectHeader, ObjectMeta } from '../../kube';
import { failed } from '../result';

export const COMPONENT_TYPE = { apiVersion: COMPONENT_API_VERSION, kind: 'Component' };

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
const MIN_INTERVAL_MS = 1000;

export function intervalsOf(spec: ComponentSpec, defaultReapplyMs: number): Intervals {
  const millis = (text: string | undefined): number | undefined => {
    const value = durationMillis(text ?? '0');
    return value ? Math.max(value, MIN_INTERVAL_MS) : undefined;
  };
  const requeueMs = millis(spec.requeueInterval) ?? DEFAULT_REQUEUE_MS;
  return {
    requeueMs,
    retryMs: millis(spec.retryInterval) ?? Math.min(requeueMs, DEFAULT_RETRY_MS),
    timeoutMs: millis(spec.timeout) ?? requeueMs,
    reapplyMs: millis(spec.reapplyInterval) ?? Math.max(defaultReapplyMs, MIN_INTERVAL_MS),
  };
}

export function releaseOf({ metadata, spec }: Component): { name: string; namespace: string } {
  return { name: spec.name || metadata.name, namespace: spec.namespace || metadata.namespace };
}

/** Fills in a reference's namespace. */
export function resolved(component: Component, reference: NamedReference): Required<NamedReference> {
  return { namespace: reference.namespace || component.metadata.namespace, name: reference.name };
}

/** Like `resolved`, but refuses another namespace unless the admin allows it. */
export function permitted(component: Component, kind: string, reference: NamedReference, crossNamespace: boolean): Required<NamedReference> {
  const { namespace, name } = resolved(component, reference);
  if (namespace !== component.metadata.namespace && !crossNamespace) {
    throw failed('CrossNamespaceReference', `${kind} ${namespace}/${name} is in another namespace. `
      + `Put it in ${component.metadata.namespace}, or have the operator started with --allow-cross-namespace-refs.`);
  }
  return { namespace, name };
}
