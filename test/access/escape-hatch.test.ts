import { RemovalPolicies, RemovalPolicy, Stack, Tags } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { AccessEntryType, AccessMechanism, AccessPolicy, AuthenticationMode } from '../../src';
import { ENTRY, existingCluster, newStack, only, policiesOf, resources, role, warnings } from '../app';

const ROWS = { authenticationMode: AuthenticationMode.API_AND_CONFIG_MAP, accessMechanism: AccessMechanism.AWS_AUTH };

let stack: Stack;
beforeEach(() => {
  stack = newStack();
});

const grant = (options = {}, attributes = {}) => existingCluster(stack, attributes).grantAccess('Bob', { principal: role('bob'), ...options });

test("aspects of a grant reach its entry, and win over its stack's", () => {
  const bob = grant();
  RemovalPolicies.of(bob).retain();
  Tags.of(bob).add('team', 'shop');
  Tags.of(stack).add('team', 'platform');
  RemovalPolicies.of(stack).destroy();
  expect(only(stack, ENTRY)).toMatchObject({ DeletionPolicy: 'Retain', Properties: { Tags: [{ Key: 'team', Value: 'shop' }] } });
});

test('the default child is the entry, and its properties can be set', () => {
  const bob = grant({ kubernetesGroups: ['a'] });
  expect(bob.node.defaultChild).toBe(bob.entryResource);
  (bob.node.defaultChild as CfnAccessEntry).kubernetesGroups = ['b'];
  expect(only(stack, ENTRY).Properties.KubernetesGroups).toEqual(['b']);
});

test('the default child follows an entry that a later grant adopts', () => {
  const cluster = existingCluster(stack);
  const first = cluster.grantAccess('First', { principal: role('bob') });
  cluster.grantAccess('Second', { principal: role('bob'), adopt: true });
  expect(first.node.defaultChild).toMatchObject({ cfnResourceType: 'Custom::EksAccessAdoptedEntry' });
});

test.each([
  ['a row', {}, ROWS, 'it is an aws-auth row'],
  ['an adopted entry', { adopt: true }, {}, 'its entry is adopted'],
  ["a node's entry", { type: AccessEntryType.EC2_LINUX }, {}, "a node's entry"],
])('tags that cannot reach %s get a warning', (_, options, attributes, reason) => {
  Tags.of(grant(options, attributes)).add('team', 'shop');
  expect(warnings(stack)).toEqual([expect.stringContaining(reason)]);
});

test('removalPolicy retains an entry, and is refused for a row', () => {
  grant({ removalPolicy: RemovalPolicy.RETAIN });
  expect(only(stack, ENTRY).DeletionPolicy).toBe('Retain');
  stack = newStack();
  expect(() => grant({ removalPolicy: RemovalPolicy.RETAIN }, ROWS)).toThrow(/Existing\/Bob: removalPolicy is 'retain', but this is written to aws-auth/);
});

test("retaining a whole stack never keeps the rights that a row's update takes away", () => {
  grant({}, ROWS);
  RemovalPolicies.of(stack).retain();
  expect(Object.values(resources(stack, 'Custom::EksAccessAwsAuth'))).toMatchObject([{ DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Delete' }]);
});

test("a policy of aws-eks-v2 works, and merges with this library's", () => {
  const theirs = eks.AccessPolicy.fromAccessPolicyName('AmazonEKSViewPolicy', { accessScopeType: eks.AccessScopeType.NAMESPACE, namespaces: ['a'] });
  grant({ policies: [theirs, AccessPolicy.view({ namespaces: ['b'] })] });
  expect(policiesOf(only(stack, ENTRY).Properties)).toEqual(['View: a,b']);
});

test.each([[['view'], /policies\[0\] is not an AccessPolicy/], [AccessPolicy.view(), /policies is not a list/]])('the policies %j are refused', (policies, error) => {
  expect(() => grant({ policies })).toThrow(error);
});
