import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { EndpointAccess } from 'aws-cdk-lib/aws-eks-v2';
import {
  AccessEntryGrant, AccessEntryType, AccessMechanism, AccessPolicy, AccessPrincipal, AuthenticationMode, GrantOptions, NodeImage,
  SelfManagedNodegroup,
} from '../../src';
import { A, ENTRY, existingCluster, flatten, importedRole, newCluster, newStack, only, policiesOf, properties, resources, role, warningIds } from '../app';

const ROWS = 'Custom::EksAccessAwsAuth';
const FUNCTION = 'AWS::Lambda::Function';
const { API, API_AND_CONFIG_MAP, CONFIG_MAP } = AuthenticationMode;
const { ACCESS_ENTRIES, AWS_AUTH, BOTH } = AccessMechanism;
const ADMIN = [AccessPolicy.clusterAdmin()];

function onAwsAuth(...grants: Partial<GrantOptions>[]) {
  const stack = newStack();
  const cluster = existingCluster(stack, { authenticationMode: CONFIG_MAP, adminRole: importedRole(stack, 'admin') });
  grants.forEach((options, index) => new AccessEntryGrant(stack, `Grant${index}`, { cluster, principal: role('dev'), ...options }));
  return { stack, cluster };
}

function actions(stack: Stack) {
  return properties(stack, 'AWS::IAM::Policy').flatMap((policy) => policy.PolicyDocument.Statement).flatMap((statement) => statement.Action);
}

describe('under AWS_AUTH', () => {
  test("a stack's grants are one resource and no entry", () => {
    const { stack } = onAwsAuth(
      { kubernetesGroups: ['b'], username: 'dev:{{SessionName}}' },
      { kubernetesGroups: ['a'], policies: ADMIN },
      { principal: AccessPrincipal.fromArn(`${A}:user/team/bob`) },
      { principal: AccessPrincipal.fromAccount('012345678901') },
    );
    expect(only(stack, ROWS).Properties).toEqual({
      ServiceToken: { 'Fn::GetAtt': [only(stack, FUNCTION).id, 'Arn'] },
      ServiceTimeout: '900',
      FormatVersion: '1',
      ClusterName: 'prod',
      DeclaredMode: 'CONFIG_MAP',
      Accounts: ['012345678901'],
      Rows: [{ Arn: `${A}:user/team/bob` }, { Arn: `${A}:role/dev`, Username: 'dev:{{SessionName}}', Groups: ['a', 'b', 'eks-access:cluster-admins'] }],
    });
    expect(resources(stack, ENTRY)).toEqual({});
  });

  test('1,000 grants take a few resources, each of which fits an event twice', () => {
    const { stack } = onAwsAuth(...Array.from({ length: 1000 }, (_, i) => ({ principal: role(`${'r'.repeat(55)}-${i}`), policies: ADMIN })));
    const parts = properties(stack, ROWS);
    expect(parts).toHaveLength(3);
    expect(new Set(parts.flatMap((part) => part.Rows.map((row) => row.Arn))).size).toBe(1000);
    expect(Math.max(...parts.map((part) => JSON.stringify(part).length))).toBeLessThan(100_000);
  });

  test.each([
    [NodeImage.amazonLinux2023(), ['system:bootstrappers', 'system:nodes']],
    [NodeImage.windows(), ['eks:kube-proxy-windows', 'system:bootstrappers', 'system:nodes']],
  ])('nodes wait for their row', (image, groups) => {
    const { stack, cluster } = onAwsAuth();
    const nodeRole = importedRole(stack, 'node');
    new SelfManagedNodegroup(stack, 'One', { cluster, image, role: nodeRole });
    new SelfManagedNodegroup(stack, 'Two', { cluster, image, role: nodeRole });
    const row = only(stack, ROWS);
    expect(row.Properties.Rows).toEqual([{ Arn: `${A}:role/node`, Username: 'system:node:{{EC2PrivateDNSName}}', Groups: groups }]);
    expect(Object.values(resources(stack, 'AWS::AutoScaling::AutoScalingGroup')).map((group) => group.DependsOn)).toEqual([[row.id], [row.id]]);
  });

  test('several stacks may need one row', () => {
    const { stack, cluster } = onAwsAuth({ kubernetesGroups: ['a'] });
    const team = newStack(stack.node.root as App, 'Team');
    new AccessEntryGrant(team, 'Dev', { cluster, principal: role('dev'), kubernetesGroups: ['b'] });
    expect([stack, team].map((each) => only(each, ROWS).Properties.Rows[0].Groups)).toEqual([['a'], ['b']]);
    expect(only(team, FUNCTION).id).toBe(only(stack, FUNCTION).id);
  });

  test.each<[string, Partial<GrantOptions>, RegExp]>([
    ['another policy', { policies: [AccessPolicy.view()] }, /cannot say AmazonEKSViewPolicy.*Enable access entries/],
    ['a scoped admin', { policies: [AccessPolicy.clusterAdmin({ namespaces: ['a'] })] }, /with namespace scope.*Enable access entries/],
    ['Auto Mode nodes', { type: AccessEntryType.EC2 }, /type EC2. Enable access entries/],
    ['hybrid nodes in CONFIG_MAP', { type: AccessEntryType.HYBRID_LINUX }, /Enable access entries/],
    ['system:masters', { kubernetesGroups: ['system:masters'] }, /clusterAdmin\(\)/],
    ['an account with groups', { principal: AccessPrincipal.fromAccount('111122223333'), kubernetesGroups: ['a'] }, /can have no policies, groups/],
    ['an account as a number', { principal: AccessPrincipal.fromAccount(12345678901 as any) }, /12345678901 is not an account id/],
  ])('%s is refused', (_, options, message) => {
    expect(() => onAwsAuth(options)).toThrow(message);
  });

  test('what only aws-auth can say works, with a warning', () => {
    const { stack } = onAwsAuth({ username: 'dev-{{SessionName}}' });
    expect([only(stack, ROWS).Properties.Rows[0].Username, warningIds(stack)]).toEqual(['dev-{{SessionName}}', ['cannotMigrate']]);
  });

  test('a grant may not demote the adminRole', () => {
    expect(() => Template.fromStack(onAwsAuth({ principal: role('admin'), kubernetesGroups: ['a'] }).stack)).toThrow(/is the adminRole.*clusterAdmin\(\)/);
  });

  test('a grant has no entry to name', () => {
    expect(() => onAwsAuth().cluster.grantAccess('Dev', { principal: role('dev') }).accessEntryArn).toThrow(/has no access entry/);
  });
});

describe('a migration', () => {
  function step(authenticationMode: AuthenticationMode, accessMechanism?: AccessMechanism) {
    const stack = newStack();
    const cluster = newCluster(stack, { authenticationMode, accessMechanism, adminRole: importedRole(stack, 'creator') });
    new SelfManagedNodegroup(stack, 'Nodes', { cluster, drain: {} });
    cluster.grantAccess('Admin', { principal: role('admin'), policies: ADMIN });
    cluster.grantAccess('Creator', { principal: role('creator'), policies: ADMIN, adopt: true });
    return stack;
  }
  const withoutMode = (stack: Stack) => JSON.stringify(Template.fromStack(stack).toJSON()).replace(/"AuthenticationMode":"\w+"/, '');
  const adminEntry = (stack: Stack) => Object.values(resources(stack, ENTRY)).find((entry) => entry.Properties.PrincipalArn === `${A}:role/admin`);

  test('changes nothing but the mode in the two steps that cannot roll back', () => {
    expect(withoutMode(step(API_AND_CONFIG_MAP, AWS_AUTH))).toBe(withoutMode(step(CONFIG_MAP)));
    expect(withoutMode(step(API))).toBe(withoutMode(step(API_AND_CONFIG_MAP, ACCESS_ENTRIES)));
  });

  test("keeps the rows under BOTH, and an admin's entry has their group until they go", () => {
    const both = step(API_AND_CONFIG_MAP, BOTH);
    expect(resources(both, ROWS)).toEqual(resources(step(CONFIG_MAP), ROWS));
    expect(adminEntry(both).Properties.KubernetesGroups).toEqual(['eks-access:cluster-admins']);
    expect(adminEntry(both).DependsOn).toEqual([expect.stringMatching(/^AwsAuth/)]);
    expect(adminEntry(step(API_AND_CONFIG_MAP, ACCESS_ENTRIES)).Properties.KubernetesGroups).toBeUndefined();
  });
});

describe('the Lambda function', () => {
  test('has no layer, a log retention, and only what it needs', () => {
    const { stack } = onAwsAuth({});
    const { id, Properties } = only(stack, FUNCTION);
    expect(id).toMatchInlineSnapshot('"EksAccessHandlerProd711F78FD1040Function7E25D80E"');
    expect(only(stack, ROWS).id).toMatchInlineSnapshot('"AwsAuthProd711F78FD1040Part12D207F85"');
    expect(Properties).toMatchObject({ Environment: { Variables: { CLUSTER_NAME: 'prod', ADMIN_ROLE_ARN: `${A}:role/admin` } } });
    expect([Properties.Layers, Properties.VpcConfig]).toEqual([undefined, undefined]);
    expect(only(stack, 'AWS::Logs::LogGroup').Properties.RetentionInDays).toBe(90);
    expect(only(stack, 'AWS::IAM::Role').Properties).toEqual({ AssumeRolePolicyDocument: expect.anything(), Path: '/eks-access/' });
    expect(actions(stack)).toEqual(['logs:CreateLogStream', 'logs:PutLogEvents', 'eks:DescribeCluster', 'sts:AssumeRole', 'ec2:DeleteNetworkInterface', 'ec2:DescribeNetworkInterfaces']);
  });

  test('gets in by an entry of its own where there is no adminRole', () => {
    const stack = newStack();
    existingCluster(stack, { authenticationMode: API_AND_CONFIG_MAP, accessMechanism: AWS_AUTH }).grantAccess('Dev', { principal: role('dev') });
    const entry = only(stack, ENTRY);
    expect(entry.Properties.PrincipalArn).toEqual({ 'Fn::GetAtt': [only(stack, 'AWS::IAM::Role').id, 'Arn'] });
    expect([policiesOf(entry.Properties), entry.Properties.KubernetesGroups]).toEqual([['ClusterAdmin: *'], undefined]);
    expect(only(stack, ROWS)).toMatchObject({ DependsOn: [entry.id], Properties: { Rows: [{ Arn: `${A}:role/dev` }] } });
  });

  test.each([EndpointAccess.PRIVATE, EndpointAccess.PUBLIC_AND_PRIVATE.onlyFrom('203.0.113.0/24')])(
    'runs behind the NAT, after its routes, if the endpoint is restricted', (endpointAccess) => {
      const stack = newStack();
      newCluster(stack, { vpc: undefined, endpointAccess, authenticationMode: API_AND_CONFIG_MAP, accessMechanism: AWS_AUTH })
        .grantAccess('Dev', { principal: role('dev') });
      const { Properties: { VpcConfig }, DependsOn } = only(stack, FUNCTION);
      expect(VpcConfig.SecurityGroupIds.map(flatten)).toEqual(['<ClusterSecurityGroupId>']);
      expect(VpcConfig.SubnetIds.map(flatten)).toEqual(Array(3).fill(expect.stringContaining('PrivateSubnet')));
      expect(DependsOn.filter((id) => /PrivateSubnet\dDefaultRoute/.test(id))).toHaveLength(3);
    });

  test('is refused subnets with no way out, unless they are chosen', () => {
    const build = (handlerSubnets?: ec2.SubnetSelection) => {
      const stack = newStack();
      const vpc = new ec2.Vpc(stack, 'Vpc', { natGateways: 0 });
      newCluster(stack, { vpc, handlerSubnets, endpointAccess: EndpointAccess.PRIVATE }).grantAccess('Dev', { principal: role('dev'), adopt: true });
      return only(stack, FUNCTION).Properties.VpcConfig.SubnetIds;
    };
    expect(() => build()).toThrow(/no private subnet with egress.*handlerSubnets/);
    expect(build({ subnetType: ec2.SubnetType.PRIVATE_ISOLATED })).toHaveLength(3);
  });

  test('adopts an entry under the logical id that a created one would have, with rights that outlive it', () => {
    const build = (adopt: boolean) => {
      const stack = newStack();
      existingCluster(stack).grantAccess('Dev', { principal: role('dev'), policies: [AccessPolicy.view()], adopt });
      return stack;
    };
    const stack = build(true);
    const adopted = only(stack, 'Custom::EksAccessAdoptedEntry');
    const created = only(build(false), ENTRY);
    expect(adopted).toMatchObject({ id: created.id, Properties: created.Properties, DependsOn: [expect.stringContaining('Adoption')] });
    expect(resources(stack, ENTRY)).toEqual({});
  });

  test("looks up a permission set's role once, for its entry", () => {
    const stack = newStack();
    const cluster = existingCluster(stack);
    cluster.grantAccess('A', { principal: AccessPrincipal.fromPermissionSet('Admin'), policies: ADMIN });
    cluster.grantAccess('B', { principal: AccessPrincipal.fromPermissionSet('Admin'), kubernetesGroups: ['b'] });
    const lookup = only(stack, 'Custom::EksAccessPermissionSetRole');
    expect(lookup.Properties.PermissionSetName).toBe('Admin');
    expect(only(stack, ENTRY).Properties.PrincipalArn).toEqual({ 'Fn::GetAtt': [lookup.id, 'Arn'] });
  });

  test("a permission set's role may not be granted by ARN too", () => {
    const stack = newStack();
    const cluster = existingCluster(stack);
    cluster.grantAccess('A', { principal: AccessPrincipal.fromPermissionSet('Admin') });
    cluster.grantAccess('B', { principal: role('aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admin_0123456789abcdef') });
    expect(() => Template.fromStack(stack)).toThrow(/is the role of the permission set in Stack\/Existing\/A/);
  });
});
