/** The rights by which someone can come to act as someone else. docs/guides/who-can.md describes each. */
import { COMPONENT_GROUP } from '../../contract/component';
import { RBAC_GROUP } from '../../contract/rbac';

export type Technique =
  'pods' | 'exec' | 'nodes-proxy' | 'token' | 'create-secret' | 'read-secret' | 'component' | 'webhook' | 'aws-auth'
  | 'impersonate-account' | 'impersonate-user' | 'impersonate-group'
  | 'bind' | 'create-binding' | 'create-cluster-binding' | 'escalate' | 'change-role' | 'escalate-cluster' | 'change-cluster-role'
  | 'create-cluster-role';

export interface Probe {
  readonly technique: Technique;
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
}

const CHANGE = 'update patch';
const WRITE = `create ${CHANGE}`;

function probes(technique: Technique, verbs: string, group: string, resources: string): Probe[] {
  return resources.split(' ').flatMap((resource) => verbs.split(' ').map((verb) => ({ technique, verb, group, resource })));
}

export const PROBES: Probe[] = [
  ...probes('pods', 'create', '', 'pods'),
  ...probes('pods', WRITE, 'apps', 'deployments daemonsets statefulsets replicasets'),
  ...probes('pods', WRITE, 'batch', 'cronjobs'),
  ...probes('pods', 'create', 'batch', 'jobs'),
  ...probes('pods', WRITE, '', 'replicationcontrollers'),
  // A WebSocket begins with a GET, and a pod's image can be changed in place.
  ...probes('exec', 'create get', '', 'pods/exec pods/attach'),
  ...probes('exec', CHANGE, '', 'pods pods/ephemeralcontainers'),
  ...probes('nodes-proxy', 'create get', '', 'nodes/proxy'),
  ...probes('token', 'create', '', 'serviceaccounts/token'),
  ...probes('create-secret', 'create', '', 'secrets'),
  ...probes('read-secret', 'get list watch', '', 'secrets'),
  ...probes('component', WRITE, COMPONENT_GROUP, 'components'),
  ...probes('webhook', WRITE, 'admissionregistration.k8s.io', 'mutatingwebhookconfigurations'),
  ...probes('aws-auth', CHANGE, '', 'configmaps'),
  ...probes('impersonate-account', 'impersonate', '', 'serviceaccounts'),
  ...probes('impersonate-user', 'impersonate', '', 'users'),
  ...probes('impersonate-group', 'impersonate', '', 'groups'),
  ...probes('bind', 'bind', RBAC_GROUP, 'clusterroles'),
  ...probes('create-binding', 'create', RBAC_GROUP, 'rolebindings'),
  ...probes('create-cluster-binding', WRITE, RBAC_GROUP, 'clusterrolebindings'),
  ...probes('escalate', 'escalate', RBAC_GROUP, 'roles'),
  ...probes('change-role', CHANGE, RBAC_GROUP, 'roles'),
  ...probes('escalate-cluster', 'escalate', RBAC_GROUP, 'clusterroles'),
  ...probes('create-cluster-role', 'create', RBAC_GROUP, 'clusterroles'),
  ...probes('change-cluster-role', CHANGE, RBAC_GROUP, 'clusterroles'),
];
