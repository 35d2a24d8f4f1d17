import { Template } from 'aws-cdk-lib/assertions';
import { AccessEntryGrant, AccessEntryType, AccessPolicy, AccessReview, AuthenticationMode, KubernetesResources } from '../../src';
import { ENTRY, existingCluster, importedRole, newApp, newCluster, newStack, properties, role, warningIds } from '../app';

const PODS = { apiGroups: [''], resources: ['pods'], verbs: ['get'] };

function grant(options, more = {}) {
  const stack = newStack();
  existingCluster(stack).grantAccess('Grant', { principal: role('dev'), policies: [AccessPolicy.custom(options)], ...more });
  return stack;
}

test('a custom policy allows its rules, of a custom resource too, and only where it says', () => {
  const app = newApp();
  const rules = [{ apiGroups: ['example.com'], resources: ['widgets'], verbs: ['patch'], resourceNames: ['a'] }];
  const policies = [AccessPolicy.custom({ namespaces: ['shop'], rules }), AccessPolicy.custom({ rules: [{ nonResourceUrls: ['/metrics'], verbs: ['get'] }] })];
  newCluster(newStack(app)).grantAccess('Grant', { principal: role('dev'), policies });
  const review = AccessReview.fromAssembly(app.synth());
  const answers = [['widgets/a', 'shop'], ['widgets/b', 'shop'], ['widgets/a', 'pay']].map(([name, namespace]) => review.can('dev', 'patch', name, { namespace }));
  expect([...answers, review.can('dev', 'get', '/metrics')].map(({ answer }) => answer)).toEqual(['yes', 'no', 'no', 'yes']);
});

test('principals with one policy share its objects, whatever the order of its namespaces', () => {
  const stack = newStack();
  const cluster = existingCluster(stack);
  [['a', 'b'], ['b', 'a']].forEach((namespaces, index) =>
    cluster.grantAccess(`Grant${index}`, { principal: role(`r${index}`), policies: [AccessPolicy.custom({ namespaces, rules: [PODS] })] }));
  const [{ Document }] = properties(stack, 'Custom::EksAccessKubernetesResources');
  const objects = JSON.parse(Document);
  expect(objects.map(({ kind }) => kind)).toEqual(['ClusterRole', 'RoleBinding', 'RoleBinding']);
  expect(properties(stack, ENTRY).flatMap(({ KubernetesGroups = [] }) => KubernetesGroups)).toEqual(Array(2).fill(objects[1].subjects[0].name));
});

test.each([
  [{ namespaces: ['dev-*'], rules: [PODS] }, /cannot have the namespace 'dev-\*'.*AccessPolicy\.edit/],
  [{ namespaces: [], rules: [PODS] }, /at least one name/],
  [{ namespaces: ['Shop'], rules: [PODS] }, /is 'Shop'/],
  [{}, /exactly one of rules, clusterRole and role/],
  [{ rules: [PODS], clusterRole: 'view' }, /exactly one/],
  [{ role: 'reader' }, /Give namespaces/],
  [{ rules: [] }, /has no rules/],
  [{ rules: [{ ...PODS, apiGroups: undefined }] }, /rules\[0\].*nothing as apiGroups.*'' for the core group/],
  [{ rules: [PODS, { ...PODS, resourceNames: [] }] }, /rules\[1\].*\[\] as resourceNames/],
  [{ rules: [{ ...PODS, resourceName: ['a'] }] }, /the field 'resourceName'/],
  [{ namespaces: ['a'], rules: [{ verbs: ['get'], nonResourceUrls: ['/metrics'] }] }, /policy of their own/],
])('%j is refused', (options, message) => {
  expect(() => grant(options)).toThrow(message);
});

test('nodes take none, and a wildcard does not fall back to aws-auth', () => {
  expect(() => grant({ rules: [PODS] }, { type: AccessEntryType.EC2_LINUX })).toThrow('needs type STANDARD');
  const stack = newStack();
  const cluster = existingCluster(stack, { authenticationMode: AuthenticationMode.CONFIG_MAP, adminRole: importedRole(stack, 'admin') });
  expect(() => cluster.grantAccess('Dev', { principal: role('dev'), policies: [AccessPolicy.edit({ namespaces: ['dev-*'] })] })).toThrow('without a wildcard');
});

test.each([
  [{ rules: [{ ...PODS, resources: ['deployments'] }] }, true],
  [{ rules: [{ ...PODS, resources: ['Pod'] }] }, true],
  [{ rules: [{ ...PODS, resources: ['nodes'] }], namespaces: ['a'] }, true],
  [{ rules: [{ ...PODS, apiGroups: ['metrics.k8s.io'] }] }, false],
])('%j allows nothing: %s', (options, warns) => {
  expect(warningIds(grant(options)).includes('ruleAllowsNothing')).toBe(warns);
});

test('a namespace that a later stack declares gets a warning, unless the grant is there too', () => {
  const build = (inLater: boolean) => {
    const app = newApp();
    const [first, later] = [newStack(app, 'First'), newStack(app, 'Later')];
    const cluster = newCluster(first);
    new KubernetesResources(later, 'Shop', { cluster, manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } }] });
    const stack = inLater ? later : first;
    new AccessEntryGrant(stack, 'Dev', { cluster, principal: role('dev'), policies: [AccessPolicy.custom({ clusterRole: 'view', namespaces: ['shop'] })] });
    Template.fromStack(stack);
    return warningIds(stack).includes('namespaceComesLater');
  };
  expect([build(false), build(true)]).toEqual([true, false]);
});
