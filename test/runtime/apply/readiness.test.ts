import { obstacleTo, readDirectives } from '../../../src/runtime/apply';

const NOW = Date.parse('2030-01-01T00:01:00Z');
const VERSIONS = {
  Job: 'batch/v1',
  CustomResourceDefinition: 'apiextensions.k8s.io/v1',
  APIService: 'apiregistration.k8s.io/v1',
  Widget: 'example.test/v1',
};

const conditions = (...each) => ({
  conditions: each.map((text) => /(\w+)=(\w+):?(\w*)/.exec(text)).map(([, type, status, reason]) => ({ type, status, reason })),
});

function verdict(kind, { spec = {}, status = {}, metadata = {}, hint = '' }) {
  const apiVersion = VERSIONS[kind] ?? (/Set$|Deployment/.test(kind) ? 'apps/v1' : 'v1');
  const { hints } = readDirectives({ 'eks-access.dev/status-hint': hint }, (problem) => { throw new Error(problem); });
  const obstacle = obstacleTo({ apiVersion, kind, metadata: { name: 'x', generation: 2, ...metadata }, spec, status }, hints, NOW);
  return obstacle ? (obstacle.failed ? 'failed' : 'pending') : 'ready';
}

const rolled = {
  replicas: 2,
  updatedReplicas: 2,
  readyReplicas: 2,
  availableReplicas: 2,
  ...conditions('Available=True', 'Progressing=True:NewReplicaSetAvailable'),
};
const deployment = (status) => ({ spec: { replicas: 2, progressDeadlineSeconds: 600 }, status: { ...rolled, ...status } });
const statefulSet = (status, updateStrategy?) => ({ spec: { replicas: 2, updateStrategy }, status: { replicas: 2, readyReplicas: 2, ...status } });
const daemons = {
  observedGeneration: 2,
  desiredNumberScheduled: 2,
  currentNumberScheduled: 2,
  updatedNumberScheduled: 2,
  numberAvailable: 2,
  numberReady: 2,
};
const unschedulable = (creationTimestamp) =>
  ({ metadata: { creationTimestamp }, status: { phase: 'Pending', ...conditions('PodScheduled=False:Unschedulable') } });

test.each([
  ['ready', 'Deployment', 'rolled out', deployment({})],
  ['pending', 'Deployment', 'at an older generation', deployment({ observedGeneration: 1 })],
  ['pending', 'Deployment', 'with an old pod left', deployment({ replicas: 3 })],
  ['pending', 'Deployment', 'with a pod not available', deployment({ availableReplicas: 1 })],
  ['pending', 'Deployment', 'still progressing', deployment(conditions('Available=True', 'Progressing=True:ReplicaSetUpdated'))],
  ['failed', 'Deployment', 'past its deadline', deployment(conditions('Progressing=False:ProgressDeadlineExceeded'))],
  ['ready', 'StatefulSet', 'at one revision', statefulSet({ currentReplicas: 2, currentRevision: 'a', updateRevision: 'a' })],
  ['pending', 'StatefulSet', 'between revisions', statefulSet({ currentReplicas: 2, currentRevision: 'a', updateRevision: 'b' })],
  ['ready', 'StatefulSet', 'updated down to its partition', statefulSet({ updatedReplicas: 1 }, { rollingUpdate: { partition: 1 } })],
  ['pending', 'StatefulSet', 'short of its partition', statefulSet({ updatedReplicas: 1 }, { rollingUpdate: { partition: 0 } })],
  ['ready', 'StatefulSet', 'under OnDelete', statefulSet({ readyReplicas: 0 }, { type: 'OnDelete' })],
  ['ready', 'DaemonSet', 'on every node', { status: daemons }],
  ['pending', 'DaemonSet', 'half updated', { status: { ...daemons, updatedNumberScheduled: 1 } }],
  ['pending', 'DaemonSet', 'just created', { status: { desiredNumberScheduled: 0 } }],
  ['ready', 'ReplicaSet', 'at zero', { spec: { replicas: 0 } }],
  ['pending', 'ReplicaSet', 'that cannot create pods', { spec: { replicas: 0 }, status: conditions('ReplicaFailure=True') }],
  ['ready', 'Pod', 'running and ready', { status: { phase: 'Running', ...conditions('Ready=True') } }],
  ['ready', 'Pod', 'that has ended', { status: { phase: 'Failed' } }],
  ['failed', 'Pod', 'that crashes', { status: { phase: 'Running', containerStatuses: [{ state: { waiting: { reason: 'CrashLoopBackOff' } } }] } }],
  ['pending', 'Pod', 'just found unschedulable', unschedulable('2030-01-01T00:00:50Z')],
  ['failed', 'Pod', 'long unschedulable', unschedulable('2030-01-01T00:00:00Z')],
  ['pending', 'Job', 'that has started', { status: { active: 1 } }],
  ['ready', 'Job', 'that is complete', { status: conditions('Complete=True') }],
  ['failed', 'Job', 'that failed', { status: conditions('Failed=True') }],
  ['pending', 'PersistentVolumeClaim', 'not bound', { status: { phase: 'Pending' } }],
  ['ready', 'Service', 'with no ingress address', { spec: { type: 'LoadBalancer', clusterIP: '10.0.0.1' } }],
  ['pending', 'CustomResourceDefinition', 'not established', { status: conditions('NamesAccepted=True') }],
  ['failed', 'CustomResourceDefinition', 'whose names are taken', { status: conditions('NamesAccepted=False') }],
  ['pending', 'APIService', 'not available', { status: conditions('Available=False') }],
  ['pending', 'ConfigMap', 'being deleted', { metadata: { deletionTimestamp: 'now' } }],
  ['ready', 'Widget', 'with no status', {}],
  ['ready', 'Widget', 'with conditions of another shape', { status: { conditions: { Ready: false } } }],
  ['pending', 'Widget', 'not ready', { status: conditions('Ready=False') }],
  ['pending', 'Widget', 'reconciling', { status: conditions('Ready=True', 'Reconciling=True') }],
  ['failed', 'Widget', 'stalled', { status: conditions('Stalled=True') }],
  ['pending', 'Widget', 'that owes a Ready condition', { hint: 'has-ready-condition' }],
  ['pending', 'Widget', 'that owes a generation', { hint: 'has-observed-generation', status: conditions('Ready=True') }],
  ['ready', 'Widget', 'with its generation in Ready',
    { hint: 'has-observed-generation', status: { conditions: [{ type: 'Ready', status: 'True', observedGeneration: 2 }] } }],
  ['pending', 'Widget', 'with one of two conditions', { hint: 'conditions=A;B', status: conditions('A=True') }],
  ['ready', 'Widget', 'with both conditions', { hint: 'conditions=A;B', status: conditions('A=True', 'B=True') }],
])('%s: a %s %s', (expected, kind, _, object) => {
  expect(verdict(kind, object)).toBe(expected);
});
