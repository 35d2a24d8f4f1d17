/** The rules of kstatus, with a Job ready only once it is complete, and with hints for resources whose status comes late. */
import type { V1Condition } from '@kubernetes/client-node';
import { groupKind } from './kinds';
import { StatusHints } from '../../contract/apply';
import { KubeObject, Wire } from '../kube';

export interface Obstacle {
  readonly message: string;
  /** It will not become ready by itself. */
  readonly failed: boolean;
}

type Condition = Wire<V1Condition>;
type Rule = (object: KubeObject, now: number) => Obstacle | undefined;

const NO_PROGRESS_DEADLINE = 2 ** 31 - 1;
const SCHEDULING_PATIENCE_MS = 15_000;

const pending = (message: string): Obstacle => ({ message, failed: false });
const failed = (message: string): Obstacle => ({ message, failed: true });

/** What keeps an object from being ready, or undefined if it is ready. */
export function obstacleTo(object: KubeObject, hints?: StatusHints, now: number = Date.now()): Obstacle | undefined {
  const { deletionTimestamp, generation, finalizers } = object.metadata;
  if (deletionTimestamp) {
    return pending(finalizers?.length ? `it is being deleted, and is held by the finalizer ${finalizers.join(', ')}` : 'it is being deleted');
  }
  const observed = object.status?.observedGeneration
    ?? (hints?.hasObservedGeneration ? conditionOf(object, 'Ready')?.observedGeneration ?? -1 : undefined);
  if (observed !== undefined && generation !== undefined && String(observed) !== String(generation)) {
    return pending(`its controller has not yet seen generation ${generation}`);
  }
  if (isTrue(object, 'Reconciling')) {
    return pending(describe(object, 'Reconciling'));
  }
  if (isTrue(object, 'Stalled')) {
    return failed(describe(object, 'Stalled'));
  }
  const hinted = [...hints?.hasReadyCondition ? ['Ready'] : [], ...hints?.conditions ?? []];
  return (RULES.get(groupKind(object)) ?? anyOther)(object, now) ?? awaiting(object, ...hinted);
}

const anyOther: Rule = (object) => conditionOf(object, 'Ready') && awaiting(object, 'Ready');

const deployment: Rule = (object) => {
  const progressing = conditionOf(object, 'Progressing');
  if (progressing?.reason === 'ProgressDeadlineExceeded') {
    return failed(describe(object, 'Progressing'));
  }
  const wanted = object.spec?.replicas ?? 1;
  const rolledOut = (object.spec?.progressDeadlineSeconds ?? NO_PROGRESS_DEADLINE) === NO_PROGRESS_DEADLINE
    || (progressing?.status === 'True' && progressing.reason === 'NewReplicaSetAvailable');
  return (isTrue(object, 'ReplicaFailure') ? pending(describe(object, 'ReplicaFailure')) : undefined)
    ?? short(object, wanted, 'replicas', 'updatedReplicas')
    ?? surplus(object, wanted)
    ?? short(object, wanted, 'readyReplicas', 'availableReplicas')
    ?? (rolledOut ? undefined : pending('its new ReplicaSet is not yet available'))
    ?? awaiting(object, 'Available');
};

const statefulSet: Rule = (object) => {
  const { replicas: wanted = 1, updateStrategy } = object.spec ?? {};
  if (updateStrategy?.type === 'OnDelete') {
    return undefined;
  }
  const partition = updateStrategy?.rollingUpdate?.partition;
  const running = short(object, wanted, 'replicas', 'readyReplicas') ?? surplus(object, wanted);
  if (partition !== undefined) {
    return running ?? short(object, wanted - partition, 'updatedReplicas');
  }
  const updated = object.status?.currentRevision === object.status?.updateRevision;
  return running ?? short(object, wanted, 'currentReplicas') ?? (updated ? undefined : pending('its pods are not all at the new revision'));
};

const daemonSet: Rule = (object) => {
  const { observedGeneration, desiredNumberScheduled: wanted } = object.status ?? {};
  if (observedGeneration === undefined || wanted === undefined) {
    return pending('its controller has not yet seen it');
  }
  return short(object, wanted, 'currentNumberScheduled', 'updatedNumberScheduled', 'numberAvailable', 'numberReady');
};

const replicaSet: Rule = (object) => {
  const wanted = object.spec?.replicas ?? 1;
  return isTrue(object, 'ReplicaFailure')
    ? pending(describe(object, 'ReplicaFailure'))
    : short(object, wanted, 'fullyLabeledReplicas', 'availableReplicas', 'readyReplicas') ?? surplus(object, wanted);
};

const pod: Rule = (object, now) => {
  const { phase, containerStatuses = [] } = object.status ?? {};
  if (phase === 'Succeeded' || phase === 'Failed' || (phase === 'Running' && isTrue(object, 'Ready'))) {
    return undefined;
  }
  const crashing = containerStatuses.find((container: KubeObject) => container.state?.waiting?.reason === 'CrashLoopBackOff');
  if (crashing) {
    return failed(`container ${crashing.name} is in CrashLoopBackOff`);
  }
  if (conditionOf(object, 'PodScheduled')?.reason === 'Unschedulable') {
    const patient = now - Date.parse(object.metadata.creationTimestamp ?? '') < SCHEDULING_PATIENCE_MS;
    return (patient ? pending : failed)(describe(object, 'PodScheduled'));
  }
  return pending(`it is ${phase ?? 'Pending'} and not ready`);
};

const job: Rule = (object) => {
  if (isTrue(object, 'Failed')) {
    return failed(describe(object, 'Failed'));
  }
  return isTrue(object, 'Complete') ? undefined : pending('it has not completed');
};

const crd: Rule = (object) => conditionOf(object, 'NamesAccepted')?.status === 'False'
  ? failed(describe(object, 'NamesAccepted'))
  : awaiting(object, 'Established', 'NamesAccepted');

const always: Rule = () => undefined;

const RULES = new Map<string, Rule>([
  ['Deployment.apps', deployment],
  ['StatefulSet.apps', statefulSet],
  ['DaemonSet.apps', daemonSet],
  ['ReplicaSet.apps', replicaSet],
  ['Pod', pod],
  ['Job.batch', job],
  ['PersistentVolumeClaim', ({ status }) => status?.phase === 'Bound' ? undefined : pending('it is not bound')],
  ['Service', ({ spec }) => spec?.type === 'LoadBalancer' && !spec.clusterIP ? pending('it has no cluster IP') : undefined],
  ['CustomResourceDefinition.apiextensions.k8s.io', crd],
  ['APIService.apiregistration.k8s.io', (object) => awaiting(object, 'Available')],
  ['CronJob.batch', always],
  ['PodDisruptionBudget.policy', always],
]);

function short(object: KubeObject, wanted: number, ...counters: string[]): Obstacle | undefined {
  const counter = counters.find((name) => (object.status?.[name] ?? 0) < wanted);
  return counter ? pending(`status.${counter} is ${object.status?.[counter] ?? 0} of ${wanted}`) : undefined;
}

function surplus(object: KubeObject, wanted: number): Obstacle | undefined {
  const extra = (object.status?.replicas ?? 0) - wanted;
  return extra > 0 ? pending(`it has ${extra} more than the ${wanted} replicas wanted`) : undefined;
}

function awaiting(object: KubeObject, ...types: string[]): Obstacle | undefined {
  const type = types.find((wanted) => !isTrue(object, wanted));
  return type ? pending(describe(object, type)) : undefined;
}

function conditionOf(object: KubeObject, type: string): Condition | undefined {
  const conditions: unknown = object.status?.conditions;
  return Array.isArray(conditions) ? conditions.find((condition) => condition?.type === type) : undefined;
}

function isTrue(object: KubeObject, type: string): boolean {
  return conditionOf(object, type)?.status === 'True';
}

function describe(object: KubeObject, type: string): string {
  const condition = conditionOf(object, type);
  if (!condition) {
    return `it has no ${type} condition yet`;
  }
  const why = [condition.reason, condition.message].filter(Boolean).join(': ').slice(0, 500);
  return `${type} is ${condition.status}${why && ` (${why})`}`;
}
