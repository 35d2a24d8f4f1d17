import { App, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { A, ENV, existingCluster, newCluster, role } from './app';
import { binding } from './rbac';
import { AccessPolicy, AccessPrincipal, AccessReview, AccessVerdict, KubernetesResources, SelfManagedNodegroup } from '../src';

function review(manifests: object[] = [], make = newCluster, options = {}) {
  const stack = new Stack(new App(), 'Main', { env: ENV });
  const cluster = make(stack, { clusterName: 'prod' });
  cluster.grantAccess('Admins', { principal: role('admin'), policies: [AccessPolicy.clusterAdmin()] });
  for (const team of ['shop', 'pay']) {
    cluster.grantAccess(team, { principal: role(team), policies: [AccessPolicy.edit({ namespaces: [team] })], kubernetesGroups: [team] });
  }
  new SelfManagedNodegroup(stack, 'Nodes', { cluster });
  new KubernetesResources(stack, 'Rbac', { cluster, manifests });
  return AccessReview.fromAssembly((stack.node.root as App).synth(), options);
}

const ADMINS = ['admin', "the cluster's creator", '* (handler)'];
const clean = review();

test('it answers who can', () => {
  expect(clean.whoCan('get', 'secrets', { namespace: 'shop' }).map(({ principal, answer }) => `${answer} ${principal}`)).toEqual([
    'yes Main (handler)', `yes ${A}:role/admin`, `yes ${A}:role/shop`, "yes the cluster's creator", 'unknown Main/Nodes/Role',
  ]);
  expect(clean.can('pay', 'get', 'secrets', { namespace: 'shop' })).toMatchObject({ cluster: 'prod', answer: AccessVerdict.NO, path: [] });
});

test('assertions pass for an app that keeps to them', () => {
  expect(() => {
    clean.assertOnlyAdmins(ADMINS);
    clean.assertOnlyPathsToAdmin(ADMINS);
    clean.assertOnly([...ADMINS, 'shop'], 'get', 'secrets', { namespace: 'shop' });
    clean.assertCannot('pay', 'get', 'secrets', { namespace: 'shop' });
    clean.assertCan('pay', 'get', 'secrets', { namespace: 'pay' });
  }).not.toThrow();
});

test('a failure holds the path', () => {
  const leaky = review([binding('shop/oops', 'ClusterRole/edit', 'Group/pay'), binding('ci', 'ClusterRole/cluster-admin', 'ServiceAccount/pay/ci')]);
  expect(() => leaky.assertCannot('pay', 'get', 'secrets', { namespace: 'shop' }))
    .toThrow(/may not get secrets in shop\.\n.*role\/pay can, in the cluster prod:\n[^]*RoleBinding shop\/oops .*\[Main\/Rbac\]/);
  expect(() => leaky.assertOnlyAdmins(ADMINS)).toThrow('service account pay/ci can');
  expect(() => leaky.assertOnlyPathsToAdmin([...ADMINS, 'service account pay/ci'])).toThrow(/role\/pay can.*\n +may create pods in pay/);
  expect(() => leaky.assertCan('shop', 'get', 'nodes')).toThrow('nothing allows that');
});

test('neither a slip nor an unread part lets an assertion pass', () => {
  expect(() => clean.assertCannot('pya', 'get', 'secrets')).toThrow("Nobody who gets in is called 'pya'");
  const imported = review([], existingCluster as any);
  expect(() => imported.assertOnlyAdmins(ADMINS)).toThrow('Not read: the entries, rows, roles and bindings that the app does not declare');
  expect(() => imported.assertCannot('pay', 'get', 'nodes')).toThrow('role/pay might');
  expect(review([], existingCluster as any, { trust: ['*does not declare*'] }).unread).toEqual([]);
});

test('every way to write a principal works in a list', () => {
  const stack = new Stack(new App(), 'Main');
  const cluster = newCluster(stack, { bootstrapClusterCreatorAdminPermissions: false });
  const admin = new Role(stack, 'Admin', { roleName: 'demo-admin', assumedBy: new AccountRootPrincipal() });
  cluster.grantAccess('Admins', { principal: AccessPrincipal.fromRole(admin), policies: [AccessPolicy.clusterAdmin()] });
  new KubernetesResources(stack, 'Rbac', { cluster, manifests: [binding('ci', 'ClusterRole/cluster-admin', 'ServiceAccount/ci/ci', 'Group/oidc')] });
  const found = AccessReview.fromAssembly((stack.node.root as App).synth());
  for (const name of ['demo-admin', 'role/demo-admin', 'Main/Admin', `${A}:role/demo-admin`]) {
    const admins = [name, '* (handler)', 'system:serviceaccount:ci:ci', 'group:oidc'];
    expect(() => [found.assertOnlyAdmins(admins), found.assertOnlyPathsToAdmin(admins), found.assertOnly(admins, 'get', 'nodes')]).not.toThrow();
  }
});

test('without a namespace an assertion means anywhere, and bad options are refused', () => {
  expect(() => clean.assertCannot('pay', 'get', 'secrets')).toThrow(/may not get secrets anywhere[^]*AmazonEKSEditPolicy in pay/);
  expect(() => clean.assertOnly([...ADMINS, 'shop'], 'get', 'secrets')).toThrow('role/pay can');
  expect(() => clean.assertCannot('pay', 'get', 'secrets', 'pay' as any)).toThrow('are not the options of a question');
  expect(() => clean.assertCannot('pay', 'create', 'deployments.app')).toThrow('Write deployments.apps');
});

test("one team reaches another's Secrets through its own pods", () => {
  const leaky = review([binding('pay/oops', 'ClusterRole/edit', 'Group/system:serviceaccounts:shop')]);
  const ask = (indirect: boolean) => () => leaky.assertCannot('shop', 'get', 'secrets', { namespace: 'pay', indirect });
  expect(ask(false)).not.toThrow();
  expect(ask(true)).toThrow(/may create pods in shop[^]*service account shop\/default/);
});
