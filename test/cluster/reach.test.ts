/** A cluster's name means another cluster in another account or region. */
import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { AccessEntryGrant, AccessManagedCluster, AccessPrincipal, AuthenticationMode, KubernetesResources, ManagedNodegroup, SelfManagedNodegroup } from '../../src';
import { ENTRY, ENV, existingCluster, newApp, newCluster, newStack, properties, role, warningIds } from '../app';

const USES = {
  'a grant': (stack, cluster) => new AccessEntryGrant(stack, 'It', { cluster, principal: role('intern') }),
  'a grant with that entryStack': (stack, cluster) => cluster.grantAccess('It', { principal: role('intern'), entryStack: stack }),
  'a nodegroup': (stack, cluster) => new SelfManagedNodegroup(stack, 'It', { cluster }),
  'a managed nodegroup': (stack, cluster) => new ManagedNodegroup(stack, 'It', { cluster }),
  'manifests': (stack, cluster) => new KubernetesResources(stack, 'It', { cluster }),
  'a grant on a wrapper': (stack, cluster) =>
    AccessManagedCluster.fromCluster(stack, 'Wrapper', cluster, { authenticationMode: AuthenticationMode.API }).grantAccess('It', { principal: role('intern') }),
};

describe.each([{ ...ENV, account: '444455556666' }, { ...ENV, region: 'eu-west-1' }])('in %j', (env) => {
  test.each(Object.entries(USES))('%s is refused', (_, use) => {
    for (const make of [(stack) => newCluster(stack, { clusterName: 'prod' }), existingCluster]) {
      const app = newApp();
      const cluster = make(newStack(app));
      expect(() => use(new Stack(app, 'Other', { env }), cluster))
        .toThrow(`the stack Other is in ${env.account}/${env.region}, and the cluster prod is in 111122223333/us-east-1`);
    }
  });

  test("another module's construct is refused", () => {
    const app = newApp();
    new eks.Addon(new Stack(app, 'Other', { env }), 'Dns', { cluster: newCluster(newStack(app), { clusterName: 'prod' }), addonName: 'coredns' });
    expect(() => app.synth()).toThrow(/Other\/Dns\/Resource: the stack Other is in/);
  });
});

test("the entry of a node role from another region stays in the cluster's", () => {
  const app = newApp();
  const stack = newStack(app);
  const roles = new Stack(app, 'Roles', { env: { ...ENV, region: 'eu-west-1' } });
  const nodeRole = new iam.Role(roles, 'Nodes', { roleName: 'nodes', assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
  new SelfManagedNodegroup(stack, 'Nodes', { cluster: existingCluster(stack), role: nodeRole });
  expect([properties(roles, ENTRY).length, properties(stack, ENTRY).length]).toEqual([0, 1]);
});

test('what synth cannot tell is a rule of the template, or a warning', () => {
  const app = newApp();
  const [known, anywhere] = [newStack(app), new Stack(app, 'Anywhere')];
  USES['a grant'](anywhere, existingCluster(known));
  USES['a grant'](known, existingCluster(anywhere, { clusterName: 'other' }));
  expect(JSON.stringify(Template.fromStack(anywhere).toJSON().Rules)).toMatch(/AWS::AccountId"},"111122223333".*AWS::Region"},"us-east-1"/);
  expect(warningIds(known)).toContain('clusterEnvironmentUnknown');
});

test('two imports that grant one principal are told of entryStack, which works', () => {
  const app = newApp();
  const [one, two] = [newStack(app, 'One'), newStack(app, 'Two')];
  existingCluster(one).grantAccess('A', { principal: role('dev') });
  const second = existingCluster(two);
  expect(() => second.grantAccess('B', { principal: role('dev') })).toThrow('Give this one the stack One as its entryStack');
  second.grantAccess('C', { principal: role('dev'), entryStack: one });
  expect(properties(one, ENTRY)).toHaveLength(1);
});

test("a cycle through a team's role comes with the way out", () => {
  const app = newApp();
  const [main, team] = [newStack(app), newStack(app, 'Team')];
  const cluster = newCluster(main);
  new KubernetesResources(team, 'Objects', { cluster });
  cluster.grantAccess('Team', { principal: AccessPrincipal.fromRole(new iam.Role(team, 'Role', { assumedBy: new iam.AccountRootPrincipal() })) });
  expect(() => app.synth()).toThrow('If that stack uses the cluster, declare the grant there');
});
