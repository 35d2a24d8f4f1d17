import { METRICS_PORT } from './operator-flags';
import { ANNOTATIONS } from '../../contract/apply';
import { COMPONENT_GROUP } from '../../contract/component';
import {
  MEMORY_LIMIT_VARIABLE, OPERATOR_NAME, OperatorRule, divideMemory, operatorClusterRules, operatorOwnRules, operatorTenantRules,
} from '../../contract/operator';
import { CONTAINER_SECURITY_CONTEXT, POD_SECURITY_CONTEXT, PodSettings, adjustPod, escapeExpansion, spread } from '../../contract/pods';
import { ProgramImage } from '../../manifests/program-image';
import { disruptionBudget } from '../../manifests/workload';

type Manifest = Record<string, unknown>;

export interface Subject {
  readonly namespace: string;
  readonly name: string;
}

export interface OperatorWorkload extends ProgramImage {
  readonly namespace: string;
  readonly args: string[];
  readonly replicas: number;
  readonly memoryMiB: number;
  readonly pods: PodSettings;
}

const RBAC = 'rbac.authorization.k8s.io';
const TENANT_ROLE = `${OPERATOR_NAME}-tenant`;
export const OPERATOR_LABELS = { 'app.kubernetes.io/name': OPERATOR_NAME };

const ALL_VERBS = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete', 'deletecollection'];

/** What attaches to a Gateway, as far as the Gateway allows. A Gateway itself is left out, since each brings a load balancer. */
const ROUTE_RULES: OperatorRule[] = [
  {
    apiGroups: ['gateway.networking.k8s.io'],
    resources: ['httproutes', 'grpcroutes', 'tlsroutes', 'tcproutes', 'udproutes', 'backendtlspolicies', 'referencegrants', 'listenersets'],
    verbs: ALL_VERBS,
  },
  { apiGroups: ['gateway.eks-access.dev'], resources: ['trafficpolicies'], verbs: ALL_VERBS },
];

export function operatorWorkload({ namespace, args, replicas, memoryMiB, image, nodeSelector, pods }: OperatorWorkload): Manifest[] {
  const probe = (path: string): Manifest => ({ httpGet: { path, port: 'metrics' }, timeoutSeconds: 5 });
  const nodeOptions = `--max-old-space-size=${divideMemory(memoryMiB).heapMiB} ${escapeExpansion(pods.environment?.NODE_OPTIONS ?? '')}`.trim();
  const container = {
    name: 'operator',
    image,
    args,
    // Variables, which a prebuilt image of an earlier release ignores, where it would refuse a flag.
    env: [{ name: MEMORY_LIMIT_VARIABLE, value: String(memoryMiB) }, { name: 'NODE_OPTIONS', value: nodeOptions }],
    ports: [{ name: 'metrics', containerPort: METRICS_PORT }],
    readinessProbe: { ...probe('/readyz'), periodSeconds: 5 },
    livenessProbe: { ...probe('/healthz'), failureThreshold: 6 },
    resources: { requests: { cpu: '100m', memory: '256Mi' }, limits: { memory: `${memoryMiB}Mi` } },
    securityContext: CONTAINER_SECURITY_CONTEXT,
  };
  const pod = {
    serviceAccountName: OPERATOR_NAME,
    nodeSelector,
    securityContext: POD_SECURITY_CONTEXT,
    topologySpreadConstraints: spread(OPERATOR_LABELS),
    containers: [container],
  };
  const metadata = { namespace, name: OPERATOR_NAME, labels: OPERATOR_LABELS };
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { replicas, selector: { matchLabels: OPERATOR_LABELS }, template: adjustPod({ metadata: { labels: OPERATOR_LABELS }, spec: pod }, pods) },
    },
    disruptionBudget(namespace, OPERATOR_NAME, OPERATOR_LABELS),
  ];
}

/** An operator that applies as itself. A binding's role cannot change, so its name is not that of the confined one. */
export function unconfinedRights(operator: Subject): Manifest[] {
  return [binding(undefined, `${OPERATOR_NAME}-cluster-admin`, 'ClusterRole', 'cluster-admin', operator)];
}

/** An operator that can neither impersonate an account nor read a Secret until a tenant's RoleBinding lets it. */
export function confinedRights(operator: Subject, users: string[], groups: string[]): Manifest[] {
  return [
    role(undefined, OPERATOR_NAME, operatorClusterRules(users, groups)),
    binding(undefined, OPERATOR_NAME, 'ClusterRole', OPERATOR_NAME, operator),
    role(undefined, TENANT_ROLE, operatorTenantRules()),
    role(operator.namespace, OPERATOR_NAME, operatorOwnRules()),
    binding(operator.namespace, OPERATOR_NAME, 'Role', OPERATOR_NAME, operator),
    // Whoever may create a Component can act as any service account in its namespace, as `edit` can anyway.
    // `view` gets nothing, since values may be secret.
    role(undefined, `${OPERATOR_NAME}-edit`, [{ apiGroups: [COMPONENT_GROUP], resources: ['components', 'blueprints'], verbs: ALL_VERBS }], {
      [`${RBAC}/aggregate-to-edit`]: 'true',
    }),
  ];
}

/** Lets the operator impersonate these accounts, and no others in their namespaces. */
export function accountImpersonation(operator: Subject, accounts: Subject[]): Manifest[] {
  const name = `${OPERATOR_NAME}-allowed-accounts`;
  return [...new Set(accounts.map(({ namespace }) => namespace))].flatMap((namespace) => {
    const resourceNames = [...new Set(accounts.filter((account) => account.namespace === namespace).map((account) => account.name))];
    return [
      role(namespace, name, [{ apiGroups: [''], resources: ['serviceaccounts'], verbs: ['impersonate'], resourceNames }]),
      binding(namespace, name, 'Role', name, operator),
    ];
  });
}

/** `operator` is given when it is confined, and so must be let in. */
export function tenantManifests(account: Subject, clusterRole: string, clusterWide: boolean, operator?: Subject): Manifest[] {
  const { namespace, name } = account;
  const annotations = { [ANNOTATIONS.adoptionPolicy]: 'if-unowned', [ANNOTATIONS.missingNamespacesPolicy]: 'do-not-create' };
  const routes = `eks-access:${name}:routes`;
  const deploys = clusterRole === 'admin' || clusterRole === 'edit';
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name, annotations } },
    clusterWide
      ? binding(undefined, `eks-access:${namespace}:${name}:${clusterRole}`, 'ClusterRole', clusterRole, account)
      : binding(namespace, `eks-access:${name}:${clusterRole}`, 'ClusterRole', clusterRole, account),
    ...deploys ? [role(namespace, routes, ROUTE_RULES), binding(namespace, routes, 'Role', routes, account)] : [],
    ...operator ? [binding(namespace, TENANT_ROLE, 'ClusterRole', TENANT_ROLE, operator)] : [],
  ];
}

function role(namespace: string | undefined, name: string, rules: OperatorRule[], labels?: Record<string, string>): Manifest {
  return { apiVersion: `${RBAC}/v1`, kind: namespace ? 'Role' : 'ClusterRole', metadata: { namespace, name, labels }, rules };
}

function binding(namespace: string | undefined, name: string, kind: string, roleName: string, account: Subject): Manifest {
  return {
    apiVersion: `${RBAC}/v1`,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: { namespace, name },
    roleRef: { apiGroup: RBAC, kind, name: roleName },
    subjects: [{ kind: 'ServiceAccount', namespace: account.namespace, name: account.name }],
  };
}
