import { Scenario } from '../access/scenario';

const REVIEWS = '/apis/authorization.k8s.io/v1';
const RBAC = 'rbac.authorization.k8s.io';

/** Gives a user or a group a right that nobody else has, so that the loss of that name shows. */
export async function bindByName(world: Scenario, kind: 'User' | 'Group', name: string): Promise<void> {
  const metadata = { name: `by-name-${Buffer.from(kind + name).toString('hex')}` };
  const { admin } = world.bed.plane;
  const rule = { apiGroups: [''], resources: ['configmaps'], verbs: ['get'], resourceNames: [metadata.name] };
  await admin.apply({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata, rules: [rule] });
  await admin.apply({
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata,
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: metadata.name },
    subjects: [{ apiGroup: RBAC, kind, name }],
  });
}

/** Every rule that the API server's RBAC gives a principal in the default namespace, sorted. Undefined if it does not get in. */
export async function rightsOf(world: Scenario, arn: string): Promise<string[] | undefined> {
  const { status, body } = await world.bed.kubeAs(arn).request('POST', `${REVIEWS}/selfsubjectrulesreviews`, { spec: { namespace: 'default' } });
  if (status === 401) {
    return undefined;
  }
  const rules = new Set<string>([...body.status.resourceRules, ...body.status.nonResourceRules].map((rule) => JSON.stringify(rule)));
  const everything = JSON.stringify({ verbs: ['*'], apiGroups: ['*'], resources: ['*'] });
  return rules.has(everything) ? ['everything'] : [...rules].sort();
}
