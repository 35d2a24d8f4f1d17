/**
 * The roles and bindings that a cluster starts with, for when the cluster itself is not read.
 *
 * They are those of Kubernetes 1.34 that people bind or belong to, and a test holds them against a real API server.
 * The control plane's other roles are not here, so a binding to one of them gives an unknown answer.
 */
import { ADMIN_RULES, ALL_RULES, EDIT_RULES, VIEW_RULES } from '../../contract/policy-rules';
import { RBAC_GROUP, READ_VERBS, Rule, WRITE_VERBS, rulesOf } from '../../contract/rbac';
import { Role, RoleBinding, serviceAccountUser } from '../model/objects';

const AGGREGATOR = 'clusterrole-aggregation-controller';
const CLAIMS = 'resourceclaims resourceclaimtemplates';

const get = (paths: string): Rule => ({ verbs: ['get'], nonResourceURLs: paths.split(' ') });
const partOf = (level: string): Record<string, string> => ({ [`${RBAC_GROUP}/aggregate-to-${level}`]: 'true' });

function role(name: string, rules: Rule[], more: Partial<Role> = {}): Role {
  const labels = { 'kubernetes.io/bootstrapping': 'rbac-defaults', ...more.labels };
  return { kind: 'ClusterRole', name, rules, builtIn: true, ...more, labels };
}

function binding(name: string, ...subjects: string[]): RoleBinding {
  return { kind: 'ClusterRoleBinding', name, roleRef: { kind: 'ClusterRole', name }, subjects, builtIn: true };
}

/** The most that the Node authorizer allows a node. It narrows much of that to the node's own pods and what they use. */
export const NODE_RULES: Rule[] = [
  ...rulesOf('get', {
    '': 'endpoints persistentvolumeclaims persistentvolumes serviceaccounts',
    'storage.k8s.io': 'volumeattachments',
    'resource.k8s.io': 'resourceclaims',
  }),
  ...rulesOf(READ_VERBS, { '': 'configmaps nodes pods secrets services', 'storage.k8s.io': 'csidrivers', 'node.k8s.io': 'runtimeclasses' }),
  ...rulesOf('create', {
    '': 'events nodes pods pods/eviction serviceaccounts/token',
    'authentication.k8s.io': 'tokenreviews',
    'authorization.k8s.io': 'localsubjectaccessreviews subjectaccessreviews',
  }),
  ...rulesOf('patch update', { '': 'events nodes nodes/status pods/status' }),
  ...rulesOf('get patch update', { '': 'persistentvolumeclaims/status' }),
  ...rulesOf('delete', { '': 'pods' }),
  ...rulesOf(`create ${READ_VERBS}`, { 'certificates.k8s.io': 'certificatesigningrequests' }),
  ...rulesOf('create delete get patch update', { 'coordination.k8s.io': 'leases', 'storage.k8s.io': 'csinodes' }),
  ...rulesOf('deletecollection', { 'resource.k8s.io': 'resourceslices' }),
];

export const BUILT_IN_ROLES: Role[] = [
  role('cluster-admin', ALL_RULES),
  role('admin', [], { selectors: [{ matchLabels: partOf('admin') }] }),
  role('edit', [], { selectors: [{ matchLabels: partOf('edit') }], labels: partOf('admin') }),
  role('view', [], { selectors: [{ matchLabels: partOf('view') }], labels: partOf('edit') }),
  role('system:aggregate-to-admin', ADMIN_RULES, { labels: partOf('admin') }),
  role('system:aggregate-to-edit', [
    ...EDIT_RULES,
    ...rulesOf('create', { '': 'pods/eviction serviceaccounts/token' }),
    ...rulesOf(`${READ_VERBS} ${WRITE_VERBS}`, { 'coordination.k8s.io': 'leases' }),
    ...rulesOf(WRITE_VERBS, { 'resource.k8s.io': CLAIMS }),
  ], { labels: partOf('edit') }),
  role('system:aggregate-to-view', [...VIEW_RULES, ...rulesOf(READ_VERBS, { 'resource.k8s.io': `${CLAIMS} resourceclaims/status` })], {
    labels: partOf('view'),
  }),
  role('system:basic-user', rulesOf('create', {
    'authorization.k8s.io': 'selfsubjectaccessreviews selfsubjectrulesreviews',
    'authentication.k8s.io': 'selfsubjectreviews',
  })),
  role('system:discovery', [get('/api /api/* /apis /apis/* /healthz /livez /openapi /openapi/* /readyz /version /version/')]),
  role('system:public-info-viewer', [get('/healthz /livez /readyz /version /version/')]),
  role('system:service-account-issuer-discovery', [
    get('/.well-known/openid-configuration /.well-known/openid-configuration/ /openid/v1/jwks /openid/v1/jwks/'),
  ]),
  role('system:monitoring', [
    get('/healthz /healthz/* /livez /livez/* /metrics /metrics/slis /readyz /readyz/*'),
    ...rulesOf('get', { '': 'nodes/metrics' }),
  ]),
  role('system:auth-delegator', rulesOf('create', { 'authentication.k8s.io': 'tokenreviews', 'authorization.k8s.io': 'subjectaccessreviews' })),
  role('system:kubelet-api-admin', [
    ...rulesOf(`${READ_VERBS} proxy`, { '': 'nodes' }),
    ...rulesOf('*', { '': 'nodes/configz nodes/healthz nodes/log nodes/metrics nodes/pods nodes/proxy nodes/stats' }),
  ]),
  role('system:node', NODE_RULES),
  role('system:node-bootstrapper', rulesOf(`create ${READ_VERBS}`, { 'certificates.k8s.io': 'certificatesigningrequests' })),
  role('system:node-proxier', [
    ...rulesOf('list watch', { '': 'endpoints services', 'networking.k8s.io': 'servicecidrs', 'discovery.k8s.io': 'endpointslices' }),
    ...rulesOf(READ_VERBS, { '': 'nodes' }),
    ...rulesOf('create patch update', { '': 'events', 'events.k8s.io': 'events' }),
  ]),
  // It is why whoever runs pods in kube-system can become admin.
  role(`system:controller:${AGGREGATOR}`, rulesOf(`${READ_VERBS} escalate patch update`, { [RBAC_GROUP]: 'clusterroles' })),
  {
    kind: 'Role',
    namespace: 'kube-system',
    name: 'extension-apiserver-authentication-reader',
    rules: [{ ...rulesOf(READ_VERBS, { '': 'configmaps' })[0], resourceNames: ['extension-apiserver-authentication'] }],
    builtIn: true,
  },
];

export const BUILT_IN_BINDINGS: RoleBinding[] = [
  binding('cluster-admin', 'Group/system:masters'),
  binding('system:basic-user', 'Group/system:authenticated'),
  binding('system:discovery', 'Group/system:authenticated'),
  binding('system:public-info-viewer', 'Group/system:authenticated', 'Group/system:unauthenticated'),
  binding('system:service-account-issuer-discovery', 'Group/system:serviceaccounts'),
  binding('system:monitoring', 'Group/system:monitoring'),
  binding(`system:controller:${AGGREGATOR}`, `User/${serviceAccountUser('kube-system', AGGREGATOR)}`),
  { ...binding('system:node-proxier', 'Group/eks:kube-proxy-windows'), name: 'eks:kube-proxy-windows' },
];
