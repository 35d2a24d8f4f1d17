/** Takes what decides rights from a Kubernetes object, whether an app declares it or a cluster holds it. */
import { Json, list } from './template';
import { RBAC_GROUP, Rule } from '../../contract/rbac';
import { ClusterObject, serviceAccountUser } from '../model/objects';

const IRSA_ANNOTATION = 'eks.amazonaws.com/role-arn';
const WORKLOAD = /^(Pod|ReplicationController|(Deployment|DaemonSet|StatefulSet|ReplicaSet)\.apps|(Job|CronJob)\.batch)$/;
const DEFAULT_ACCOUNT_FLAG = '--default-service-account=';

/** Such as `Deployment.apps`. */
export function qualifiedKind({ apiVersion, kind }: Json): string {
  const group = /^(.*)\//.exec(apiVersion)?.[1];
  return group ? `${kind}.${group}` : String(kind);
}

/** Undefined for an object that has no bearing on rights. A list or a map may be one placeholder. */
export function clusterObject(manifest: Json, defaultNamespace: string): ClusterObject | undefined {
  const { kind, metadata = {} } = manifest;
  const name = String(metadata.name);
  const namespace = String(metadata.namespace || defaultNamespace);
  const type = qualifiedKind(manifest);
  switch (type) {
    case `Role.${RBAC_GROUP}`:
      return { kind, namespace, name, rules: list(manifest.rules).map(ruleOf) };
    case `ClusterRole.${RBAC_GROUP}`: {
      const selectors = manifest.aggregationRule ? list(manifest.aggregationRule.clusterRoleSelectors).map(withoutNulls) : undefined;
      return { kind, name, rules: selectors ? [] : list(manifest.rules).map(ruleOf), labels: metadata.labels ?? undefined, selectors };
    }
    case `RoleBinding.${RBAC_GROUP}`:
    case `ClusterRoleBinding.${RBAC_GROUP}`: {
      const own = kind === 'RoleBinding' ? namespace : undefined;
      const roleRef = { kind: manifest.roleRef?.kind ?? 'ClusterRole', name: String(manifest.roleRef?.name ?? manifest.roleRef) };
      return { kind, namespace: own, name, roleRef, subjects: [...new Set(list(manifest.subjects).flatMap((subject) => namesOf(subject, own)))] };
    }
    case 'ServiceAccount':
      return { kind, namespace, name, roleArn: metadata.annotations?.[IRSA_ANNOTATION] || undefined };
    case 'Secret': {
      const serviceAccountName = metadata.annotations?.['kubernetes.io/service-account.name'];
      return serviceAccountName ? { kind, namespace, name, serviceAccountName } : undefined;
    }
    case 'Namespace':
      return { kind, name };
  }
  if (!WORKLOAD.test(type)) {
    return undefined;
  }
  const pod = (manifest.spec?.jobTemplate?.spec ?? manifest.spec)?.template?.spec ?? manifest.spec ?? {};
  const flag = list(pod.containers).flatMap((container) => list(container.args)).find((arg) => String(arg).startsWith(DEFAULT_ACCOUNT_FLAG));
  return {
    kind: 'Workload',
    namespace,
    name: `${kind} ${name}`,
    serviceAccountName: String(pod.serviceAccountName || pod.serviceAccount || 'default'),
    defaultServiceAccount: flag?.slice(DEFAULT_ACCOUNT_FLAG.length),
  };
}

function ruleOf(rule: Json): Rule {
  if (typeof rule !== 'object') {
    return { verbs: [String(rule)], apiGroups: [String(rule)], resources: [String(rule)] };
  }
  // In YAML the core group is often an empty item, which the API server reads as ''.
  const texts = (value: Json): string[] | undefined => (value === undefined || value === null ? undefined : [value].flat().map((item) => String(item ?? '')));
  return {
    verbs: texts(rule.verbs) ?? [],
    apiGroups: texts(rule.apiGroups),
    resources: texts(rule.resources),
    resourceNames: texts(rule.resourceNames),
    nonResourceURLs: texts(rule.nonResourceURLs),
  };
}

function namesOf(subject: Json, bindingNamespace: string | undefined): string[] {
  if (typeof subject !== 'object') {
    return [`User/${subject}`, `Group/${subject}`];
  }
  const { kind, name, namespace } = subject;
  if (kind === 'ServiceAccount') {
    return namespace || bindingNamespace ? [`User/${serviceAccountUser(namespace || bindingNamespace, name)}`] : [];
  }
  return kind === 'User' || kind === 'Group' ? [`${kind}/${name}`] : [];
}

function withoutNulls(value: Json): Json {
  return JSON.parse(JSON.stringify(value), (_, field) => field ?? undefined);
}
