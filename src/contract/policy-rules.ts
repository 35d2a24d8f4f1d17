/** What EKS's access policies allow, as far as AWS publishes it. They are fixed lists: nothing aggregates into them. */
import { RBAC_GROUP, READ_VERBS, Rule, WRITE_VERBS, rulesOf } from './rbac';

const withStatus = (resources: string): string => resources.split(' ').map((name) => `${name} ${name}/status`).join(' ');

const INTO_PODS = 'pods/attach pods/exec pods/portforward pods/proxy';

export const VIEW_RULES: Rule[] = rulesOf(READ_VERBS, {
  '': 'bindings configmaps endpoints events limitranges pods/log replicationcontrollers/scale serviceaccounts '
    + withStatus('namespaces persistentvolumeclaims pods replicationcontrollers resourcequotas services'),
  'apps': 'controllerrevisions deployments/scale replicasets/scale statefulsets/scale '
    + withStatus('daemonsets deployments replicasets statefulsets'),
  'autoscaling': withStatus('horizontalpodautoscalers'),
  'batch': withStatus('cronjobs jobs'),
  'discovery.k8s.io': 'endpointslices',
  'extensions': 'deployments/scale networkpolicies replicasets/scale replicationcontrollers/scale '
    + withStatus('daemonsets deployments ingresses replicasets'),
  'networking.k8s.io': `networkpolicies ${withStatus('ingresses')}`,
  'policy': withStatus('poddisruptionbudgets'),
});

/** What `edit` has beyond `view`. */
export const EDIT_RULES: Rule[] = [
  ...rulesOf(`${READ_VERBS} ${WRITE_VERBS}`, { '': `secrets services/proxy ${INTO_PODS}` }),
  ...rulesOf(WRITE_VERBS, {
    '': 'configmaps events persistentvolumeclaims pods replicationcontrollers replicationcontrollers/scale serviceaccounts services',
    'apps': 'daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale statefulsets statefulsets/scale',
    'autoscaling': 'horizontalpodautoscalers',
    'batch': 'cronjobs jobs',
    'extensions': 'daemonsets deployments deployments/rollback deployments/scale ingresses networkpolicies replicasets replicasets/scale '
      + 'replicationcontrollers/scale',
    'networking.k8s.io': 'ingresses networkpolicies',
    'policy': 'poddisruptionbudgets',
  }),
  ...rulesOf('impersonate', { '': 'serviceaccounts' }),
];

/** What `admin` has beyond `edit`. */
export const ADMIN_RULES: Rule[] = [
  ...rulesOf(`${READ_VERBS} ${WRITE_VERBS}`, { [RBAC_GROUP]: 'rolebindings roles' }),
  ...rulesOf('create', { 'authorization.k8s.io': 'localsubjectaccessreviews' }),
];

export const ALL_RULES: Rule[] = [...rulesOf('*', { '*': '*' }), { nonResourceURLs: ['*'], verbs: ['*'] }];

/** By the policy's name. The rules of any other policy are unknown. */
export const POLICY_RULES: ReadonlyMap<string, Rule[]> = new Map([
  ['AmazonEKSClusterAdminPolicy', ALL_RULES],
  ['AmazonEKSAdminPolicy', [...VIEW_RULES, ...EDIT_RULES, ...ADMIN_RULES]],
  ['AmazonEKSEditPolicy', [...VIEW_RULES, ...EDIT_RULES]],
  ['AmazonEKSViewPolicy', VIEW_RULES],
  ['AmazonEKSAdminViewPolicy', rulesOf(READ_VERBS, { '*': '*' })],
  ['AmazonEKSSecretReaderPolicy', rulesOf(READ_VERBS, { '': 'secrets' })],
  ['AmazonEKSHybridPolicy', rulesOf('list', { '*': 'nodes' })],
]);
