/** The engine's judge is SubjectAccessReview on the real API server, asked about the identity that the authenticator really gives. */
import { CloudAssembly } from 'aws-cdk-lib/cx-api';
import * as fc from 'fast-check';
import { ENGINEER, Engineer, parsed } from './run';
import { AccessPolicy, AccessReview, KubernetesResources } from '../../src';
import { POLICY_RULES } from '../../src/contract/policy-rules';
import { SERVED_TYPES } from '../../src/contract/resource-types';
import { BUILT_IN_BINDINGS, BUILT_IN_ROLES } from '../../src/review/rights/built-in';
import { binding } from '../../test/rbac';
import { CLUSTER, STAGES, Scenario, grant, newCluster } from '../access/scenario';
import { POLICY_PREFIX } from '../bed/aws/access-policies';
import { eventually } from '../bed/eventually';

const world = Scenario.forEachTest({ controllers: ['clusterrole-aggregation'] });
const engineer = Engineer.forEachTest(world);

const RBAC = 'rbac.authorization.k8s.io';
const QUESTIONS_PER_ROUND = 3500;
const NAMESPACES = ['shop', 'pay', 'dev-a', 'dev-b'];
const VERBS = ['get', 'list', 'create', 'patch', 'delete', 'impersonate'];
const OBJECTS = ['db', 'web'];
/** Group, resource, subresource, and whether it is in a namespace. */
const TARGETS: [string, string, string | undefined, boolean][] = [
  ['', 'secrets', undefined, true], ['', 'pods', undefined, true], ['', 'pods', 'exec', true], ['', 'pods', 'log', true],
  ['', 'endpoints', undefined, true], ['', 'serviceaccounts', undefined, true], ['', 'serviceaccounts', 'token', true],
  ['', 'nodes', undefined, false], ['', 'nodes', 'proxy', false], ['apps', 'deployments', undefined, true], ['apps', 'deployments', 'scale', true],
  ['apps', 'statefulsets', 'scale', true], ['coordination.k8s.io', 'leases', undefined, true], [RBAC, 'rolebindings', undefined, true],
  ['example.com', 'widgets', undefined, true], ['example.com', 'widgets', 'status', true],
];
const URLS = ['/metrics', '/metrics/slis', '/logs/a', '/logs', '/healthz', '/apis/x'];
const PEOPLE = ['role/r0', 'role/r1', 'role/team/r2', 'role/r3', 'user/u0', 'user/team/u1'];
const SESSIONS = ['alice', 'bob@example.com'];
const ACCOUNTS = ['shop/api', 'shop/default', 'pay/api'];
const GROUPS = ['g0', 'g1', 'g2', 'g3'];
const POLICIES = ['ClusterAdmin', 'Admin', 'Edit', 'View', 'AdminView', 'SecretReader'].map((name) => `AmazonEKS${name}Policy`);

const one = <T>(items: T[]) => fc.constantFrom(...items);
const some = <T>(items: T[], maxLength = 2) => fc.uniqueArray(one(items), { minLength: 1, maxLength });
const perhaps = <T>(value: fc.Arbitrary<T>, freq = 2) => fc.option(value, { nil: undefined, freq });

const resourceRule = fc.record({
  verbs: some([...VERBS, '*'], 3),
  apiGroups: some(['', '', 'apps', 'example.com', '*']),
  resources: some([...TARGETS.map(([, resource, part]) => (part ? `${resource}/${part}` : resource)), '*', '*/scale', 'pods/*'], 4),
  resourceNames: fc.oneof(fc.constant(undefined), fc.constant([]), some(OBJECTS, 1)),
});
const urlRule = fc.record({ verbs: some(['get', 'post', '*']), nonResourceURLs: some([...URLS, '/logs/*', '/met*', '*']) });
const labels = fc.dictionary(one(['a', 'b', `${RBAC}/aggregate-to-view`, `${RBAC}/aggregate-to-admin`]), one(['true', 'false']), { maxKeys: 2 });
const selector = fc.oneof(
  one(['a', 'b']).map((key) => ({ matchLabels: { [key]: 'true' } })),
  fc.tuple(one(['In', 'NotIn']), some(['true', 'false'], 1))
    .map(([operator, values]) => ({ matchExpressions: [{ key: 'a', operator: 'Exists' }, { key: 'b', operator, values }] })),
  fc.constant({ matchLabels: { b: 'true' }, matchExpressions: [{ key: 'a', operator: 'DoesNotExist' }] }),
);
const subject = one([
  ...[...GROUPS, ...GROUPS, 'system:authenticated', 'system:serviceaccounts', 'system:serviceaccounts:shop'].map((name) => `Group/${name}`),
  ...['fixed', 'dev:alice', 'dev:bob-example.com', 'raw:bob@example.com', 'system:serviceaccount:pay:api'].map((name) => `User/${name}`),
  ...['sts::111122223333:assumed-role/r2/alice', 'sts::111122223333:assumed-role/r0/bob-example.com', 'iam::111122223333:user/team/u1']
    .map((arn) => `User/arn:aws:${arn}`),
  ...ACCOUNTS.map((name) => `ServiceAccount/${name}`),
]);
const exactly = <T>(item: fc.Arbitrary<T>, length: number) => fc.array(item, { minLength: length, maxLength: length });
const rules = (rule: fc.Arbitrary<object>) => fc.array(rule, { minLength: 1, maxLength: 3 });

const cluster = fc.record({
  people: exactly(fc.record({
    kubernetesGroups: perhaps(some(GROUPS)),
    username: perhaps(one(['fixed', 'dev:{{SessionName}}', 'raw:{{SessionNameRaw}}'])),
    policies: fc.uniqueArray(fc.tuple(one(POLICIES), perhaps(some(['shop', 'pay', 'dev-*', '*-b']), 5)), { maxLength: 2, selector: ([name]) => name }),
  }), PEOPLE.length),
  plain: exactly(fc.record({ labels, rules: rules(fc.oneof(resourceRule, resourceRule, urlRule)) }), 10),
  aggregated: exactly(fc.record({ labels, selectors: fc.array(selector, { minLength: 1, maxLength: 2 }) }), 3),
  roles: exactly(rules(resourceRule), NAMESPACES.length),
  bindings: exactly(fc.record({
    namespace: perhaps(one(NAMESPACES), 5),
    role: one(['view', 'edit', 'admin', 'own', 'own', ...Array.from({ length: 13 }, (_, index) => `c${index}`)]),
    subjects: fc.uniqueArray(subject, { minLength: 1, maxLength: 2 }),
  }), 30),
});

const question = fc.oneof(
  { weight: 1, arbitrary: fc.tuple(one(['get', 'post']), one(URLS)).map(([verb, url]) => ({ verb, text: url, options: {}, spec: { nonResourceAttributes: { verb, path: url } } })) },
  {
    weight: 8,
    arbitrary: fc.tuple(one(VERBS), one(TARGETS), perhaps(one(OBJECTS)), perhaps(one(NAMESPACES), 6)).map(([verb, target, name, place]) => {
      const [group, resource, subresource, namespaced] = target;
      const namespace = namespaced ? place : undefined;
      const text = `${resource}${group && `.${group}`}${name ? `/${name}` : ''}`;
      const resourceAttributes = { verb, group, resource, subresource, name, namespace };
      return { verb, text, options: { namespace, subresource }, spec: { resourceAttributes } };
    }),
  },
);

function manifestsOf({ plain, aggregated, roles, bindings }): object[] {
  const header = (kind: string, metadata: object) => ({ apiVersion: `${RBAC}/v1`, kind, metadata });
  return [
    ...plain.map((role, index) => ({ ...header('ClusterRole', { name: `c${index}`, labels: { ...role.labels } }), rules: role.rules.map((rule) => ({ ...rule })) })),
    ...aggregated.map((role, index) =>
      ({ ...header('ClusterRole', { name: `c${index + 10}`, labels: { ...role.labels } }), aggregationRule: { clusterRoleSelectors: role.selectors } })),
    ...roles.map((own, index) => ({ ...header('Role', { namespace: NAMESPACES[index], name: 'own' }), rules: own.map((rule) => ({ ...rule })) })),
    ...bindings.map(({ namespace, role, subjects }, index) => {
      const ref = role === 'own' ? namespace && 'Role/own' : `ClusterRole/${role}`;
      return binding(`${namespace ? `${namespace}/` : ''}b${index}`, ref ?? 'ClusterRole/c0', ...subjects);
    }),
  ];
}

async function identityOf(arn: string, session: string) {
  const { status } = await world.bed.kubeAs(arn, session).post('/apis/authentication.k8s.io/v1/selfsubjectreviews', {});
  return { user: status.userInfo.username, groups: status.userInfo.groups };
}

const accountIdentity = (account: string) => ({
  user: `system:serviceaccount:${account.replace('/', ':')}`,
  groups: ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${account.split('/')[0]}`],
});

const isAllowed = async (identity: object, spec: object): Promise<boolean> =>
  (await world.bed.plane.admin.post('/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec: { ...identity, ...spec } })).status.allowed;

/** Aggregation has ended when the roles stay as they are, and the authorizer's cache has caught up when it sees a later binding. */
async function settled(): Promise<void> {
  const { admin } = world.bed.plane;
  let [last, same] = ['', 0];
  await eventually(async () => {
    const versions = (await admin.list(`/apis/${RBAC}/v1/clusterroles`)).map(({ metadata }) => metadata.resourceVersion).join();
    [last, same] = [versions, versions === last ? same + 1 : 0];
    return same >= 8;
  });
  const name = `marker-${Date.now()}`;
  await admin.create(binding(name, 'ClusterRole/view', `User/${name}`));
  await eventually(() => isAllowed({ user: name }, { resourceAttributes: { verb: 'get', resource: 'pods' } }));
}

beforeAll(() => Promise.all(NAMESPACES.map((name) => world.bed.plane.admin.post('/api/v1/namespaces', { metadata: { name } }))));

const permissionsOf = (all: any[]): string[] => [...new Set(all.flatMap(({ verbs, apiGroups = [''], resources, nonResourceURLs, resourceNames = [] }) =>
  verbs.flatMap((verb) => apiGroups.flatMap((group) => (resources ?? nonResourceURLs).map((target) => `${verb} ${group} ${target} ${resourceNames}`)))))].sort();

test('the built-in roles, bindings and types are those of the real API server', async () => {
  const { admin } = world.bed.plane;
  for (const { kind, name, namespace, rules: own, labels: ownLabels, selectors } of BUILT_IN_ROLES) {
    const real = await admin.get(await admin.pathOf({ apiVersion: `${RBAC}/v1`, kind, metadata: { name, namespace } }));
    expect([name, permissionsOf(own), selectors, ownLabels ?? real.metadata.labels])
      .toEqual([name, selectors ? [] : permissionsOf(real.rules), real.aggregationRule?.clusterRoleSelectors, real.metadata.labels]);
  }
  for (const { name, roleRef, subjects } of BUILT_IN_BINDINGS.filter((each) => !each.name.startsWith('eks:'))) {
    const real = await admin.get(`/apis/${RBAC}/v1/clusterrolebindings/${name}`);
    const names = real.subjects.map((each) => (each.namespace ? `User/system:serviceaccount:${each.namespace}:${each.name}` : `${each.kind}/${each.name}`));
    expect([roleRef.name, subjects]).toEqual([real.roleRef.name, names]);
  }
  const bases = ['/api/v1', ...(await admin.get('/apis')).groups.map(({ preferredVersion }) => `/apis/${preferredVersion.groupVersion}`)];
  const served = (await Promise.all(bases.map((base) => admin.get(base)))).flatMap(({ groupVersion, resources }) => resources
    .filter(({ name }) => !name.includes('/'))
    .map(({ name, kind, namespaced, shortNames = [] }) => ({ group: groupVersion.replace(/\/?v\d+$/, ''), resource: name, kind, namespaced, shortNames })));
  expect(new Set(SERVED_TYPES)).toEqual(new Set(served));
});

test("the product's table of access policies and the bed's, which are written apart, agree", async () => {
  const live = world.existingCluster('API');
  const { principal } = live.createEntry({ principalArn: world.principal('role/all') });
  POLICIES.forEach((name) => live.associate(principal.arn, POLICY_PREFIX + name, { type: 'cluster' }));
  await world.whoIs(principal.arn);
  for (const name of POLICIES) {
    const real = await world.bed.plane.admin.get(`/apis/${RBAC}/v1/clusterroles/bed:${name}`);
    expect(permissionsOf(POLICY_RULES.get(name)!)).toEqual(permissionsOf(real.rules));
  }
  expect(permissionsOf(POLICY_RULES.get('AmazonEKSEditPolicy')!)).toHaveLength(372);
});

test.each([
  [1, 'api'], [2, 'dualRows'], [3, 'dualBoth'],
])('generated RBAC, seed %i, at the stage %s: no answer differs', async (seed, stage) => {
  const [model] = fc.sample(cluster, { seed, numRuns: 1, unbiased: true });
  const arns = PEOPLE.map((each) => world.principal(each));
  const assembly = world.synth((stack) => {
    const main = stack('Main');
    const made = newCluster(main, { ...STAGES[stage], withAdminRole: false });
    model.people.forEach(({ policies, username, kubernetesGroups }, index) => grant(main, `Grant${index}`, made, arns[index], {
      kubernetesGroups,
      username: PEOPLE[index].startsWith('user/') && username?.includes('{{') ? undefined : username,
      policies: stage === 'dualRows' ? [] : policies.map(([name, namespaces]) => AccessPolicy.of(name, { namespaces })),
    }));
    new KubernetesResources(main, 'Rbac', { cluster: made, manifests: manifestsOf(model) });
  });
  await world.deploy(assembly);
  const sessions = arns.flatMap((arn) => (arn.includes(':role/') ? SESSIONS : ['none']).map((session) => ({ arn, session })));
  const askers = [
    ...await Promise.all(sessions.map(async ({ arn, session }) => ({
      listedAs: arn,
      name: arn.replace(/:iam::(\d+):role\/(?:.*\/)?(.*)/, `:sts::$1:assumed-role/$2/${session}`),
      identity: await identityOf(arn, session),
    }))),
    ...ACCOUNTS.map((account) => ({ listedAs: undefined, name: accountIdentity(account).user, identity: accountIdentity(account) })),
  ];
  await settled();

  const review = AccessReview.fromAssembly(new CloudAssembly(assembly));
  const questions = fc.sample(fc.tuple(one(askers), question), { seed, numRuns: QUESTIONS_PER_ROUND, unbiased: true });
  const real = await Promise.all(questions.map(([{ identity }, { spec }]) => isAllowed(identity, spec)));
  const differences = questions.flatMap(([{ name }, { verb, text, options }], index) => {
    const { answer } = review.can(name, verb, text, options);
    return answer === (real[index] ? 'yes' : 'no') ? [] : [`${answer}: ${name} ${verb} ${text} ${JSON.stringify(options)}`];
  });
  expect(differences.slice(0, 10)).toEqual([]);
  const share = real.filter(Boolean).length / real.length;
  expect([share > 0.1, share < 0.9]).toEqual([true, true]);

  // The same cluster, read live, with a binding to a role that does not exist.
  const live = world.bed.eks.cluster(CLUSTER);
  live.associate(live.createEntry({ principalArn: ENGINEER }).principal.arn, `${POLICY_PREFIX}AmazonEKSAdminViewPolicy`, { type: 'cluster' });
  await world.bed.plane.admin.create(binding('dangling', 'ClusterRole/nowhere', 'Group/system:authenticated'));
  for (const [, { verb, text, options, spec }] of questions.slice(0, 4)) {
    const flags = Object.entries(options).flatMap(([name, value]) => (value ? [`--${name}`, String(value)] : []));
    const [{ answers, unread }] = parsed(await engineer.run('who-can', verb, text, ...flags, '--cluster', CLUSTER, '--format', 'json')).clusters;
    const allowed = await Promise.all(askers.map(({ identity }) => isAllowed(identity, spec)));
    expect([arns.filter((arn) => answers.some(({ principal }) => principal.toLowerCase().endsWith(`/${arn.split('/').pop()}`))), unread])
      .toEqual([arns.filter((arn) => askers.some(({ listedAs }, index) => listedAs === arn && allowed[index])), []]);
  }
  await world.destroy('Main');
});

test('a list that is refused is named, and the answer is then unknown', async () => {
  const live = world.existingCluster('API');
  const can = () => engineer.run('can', ENGINEER, 'get', 'secrets', '-n', 'shop', '--cluster', CLUSTER);
  live.createEntry({ principalArn: ENGINEER });
  expect(await can()).toMatchObject({ code: 4, stdout: expect.stringMatching(/Not read: the cluster's ClusterRoles, .*since you may not list them/) });
  live.associate(ENGINEER, `${POLICY_PREFIX}AmazonEKSAdminViewPolicy`, { type: 'cluster' });
  expect((await can()).code).toBe(0);
  expect((await engineer.run('can', ENGINEER, 'delete', 'secrets', '-n', 'shop', '--cluster', CLUSTER)).code).toBe(1);
});
