import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import { AccessPolicy, AccessPrincipal, KubernetesResources, SelfManagedNodegroup } from '../../src';
import { ENTRY, existingCluster, importedRole, newApp, newCluster, newStack, only, properties } from '../app';

test('the functions of two stacks share a given role, with one entry and policies of different names', () => {
  const app = newApp();
  const [main, team] = [newStack(app), newStack(app, 'Team')];
  const cluster = existingCluster(main, { handlerRole: importedRole(main, 'handler') });
  [main, team].forEach((stack) => new KubernetesResources(stack, 'Objects', { cluster }));
  expect([main, team].map((stack) => [properties(stack, ENTRY).length, properties(stack, 'AWS::IAM::Role').length])).toEqual([[1, 0], [0, 0]]);
  const [first, second] = [main, team].map((stack) => only(stack, 'AWS::IAM::Policy'));
  expect(first.Properties.PolicyName).not.toBe(second.Properties.PolicyName);
  expect(only(team, 'AWS::Lambda::Function').DependsOn).toContain(second.id);
});

test('the function takes security groups and a key for its logs', () => {
  const stack = newStack();
  const handlerSecurityGroups = [ec2.SecurityGroup.fromSecurityGroupId(stack, 'Group', 'sg-2')];
  new KubernetesResources(stack, 'Objects', { cluster: existingCluster(stack, { handlerSecurityGroups, handlerLogKey: new kms.Key(stack, 'Key') }) });
  expect(only(stack, 'AWS::Lambda::Function').Properties.VpcConfig.SecurityGroupIds).toEqual(['sg-2']);
  expect(only(stack, 'AWS::Logs::LogGroup').Properties.KmsKeyId).toBeDefined();
  expect(JSON.stringify(only(stack, 'AWS::KMS::Key'))).toContain('logs.us-east-1.amazonaws.com');
});

describe('Role.customizeRoles', () => {
  function build(usePrecreatedRoles = {}) {
    const stack = newStack();
    iam.Role.customizeRoles(stack, { usePrecreatedRoles });
    const cluster = newCluster(stack, { clusterName: 'main', ipFamily: eks.IpFamily.IP_V6 });
    new SelfManagedNodegroup(stack, 'Nodes', { cluster, drain: {} });
    cluster.grantAccess('Sso', { principal: AccessPrincipal.fromPermissionSet('Admin'), policies: [AccessPolicy.clusterAdmin()], adopt: true });
    return stack;
  }

  test('with no role yet, synth reaches its report; with all of them, no role or policy is left', () => {
    const first = build();
    Template.fromStack(first);
    const roles = first.node.findAll().filter((each) => each instanceof iam.Role);
    expect(roles).toHaveLength(3);
    const stack = build(Object.fromEntries(roles.map(({ node }, index) => [node.path, `role${index}`])));
    expect([...properties(stack, 'AWS::IAM::Role'), ...properties(stack, 'AWS::IAM::Policy')]).toEqual([]);
    expect(properties(stack, ENTRY)).toHaveLength(2);
  });
});
