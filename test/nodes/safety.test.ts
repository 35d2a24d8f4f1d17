/** What would keep nodes from booting, or from being created at all. */
import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as kms from 'aws-cdk-lib/aws-kms';
import { AccessManagedCluster, KubernetesResources, NodeImage, SelfManagedNodegroup } from '../../src';
import { VERSION, allWarnings, existingCluster, newApp, newCluster, newStack, only } from '../app';

function nodes(props = {}, attributes = {}, stack = newStack()) {
  new SelfManagedNodegroup(stack, 'Nodes', { cluster: existingCluster(stack, attributes), ...props });
  return stack;
}

test.each(['x'.repeat(64), 'prod-', 'prod_'])('Bottlerocket is refused in a cluster named %s', (clusterName) => {
  expect(() => nodes({ image: NodeImage.bottlerocket() }, { clusterName })).toThrow('Bottlerocket will not boot');
  nodes({}, { clusterName });
});

test('an image that is not pinned is a warning, unless that is asked for', () => {
  const warned = (options) => allWarnings(nodes({ image: NodeImage.amazonLinux2023(options) })).some((text) => text.includes('unpinnedImage'));
  expect([{}, { cachedInContext: false }, { cachedInContext: true }, { amiId: 'ami-12345678' }].map(warned)).toEqual([true, false, false, false]);
  expect(() => nodes({ image: NodeImage.bottlerocket({ cachedInContext: true }) }, {}, new Stack(newApp(), 'Anywhere'))).toThrow('a stack with an env');
});

test("the CA reaches another stack's nodes by an output that is no export", () => {
  const app = newApp();
  const [main, other] = [newStack(app), newStack(app, 'Nodes')];
  new SelfManagedNodegroup(other, 'Nodes', { cluster: newCluster(main) });
  const outputs = Object.values<any>(Template.fromStack(main).toJSON().Outputs).filter(({ Value }) => JSON.stringify(Value).includes('CertificateAuthorityData'));
  expect(outputs.map(({ Export }) => Export)).toEqual([undefined]);
});

test("a new volume key admits Auto Scaling's role", () => {
  const stack = newStack();
  nodes({ volume: { encryptionKey: new kms.Key(stack, 'Key') } }, {}, stack);
  expect(JSON.stringify(only(stack, 'AWS::KMS::Key'))).toMatch(/kms:CreateGrant.*AWSServiceRoleForAutoScaling/);
});

test("a group can be in another module's node security group, and not in the cluster's", () => {
  const stack = newStack();
  nodes({ primarySecurityGroup: ec2.SecurityGroup.fromSecurityGroupId(stack, 'Theirs', 'sg-2') }, {}, stack);
  expect(only(stack, 'AWS::EC2::LaunchTemplate').Properties.LaunchTemplateData.SecurityGroupIds).toEqual(['sg-2']);
});

test("the CNI's policy for IPv6 can describe security groups", () => {
  expect(JSON.stringify(only(nodes({}, { serviceCidr: 'fd00::/108' }), 'AWS::IAM::Policy'))).toContain('ec2:DescribeSecurityGroups');
});

test("more hooks than the function's policy holds are refused", () => {
  const stack = newStack();
  const cluster = existingCluster(stack);
  const add = (index: number) => new SelfManagedNodegroup(stack, `Nodes${index}`, { cluster, drain: {}, waitForJoin: {} });
  Array.from({ length: 20 }, (_, index) => add(index));
  expect(() => add(20)).toThrow('Put this group in another stack');
});

test("manifests wait for aws-eks-v2's Auto Scaling groups", () => {
  const stack = newStack();
  const theirs = new eks.Cluster(stack, 'Theirs', { version: VERSION, defaultCapacityType: eks.DefaultCapacityType.EC2 });
  new KubernetesResources(stack, 'Objects', { cluster: AccessManagedCluster.fromCluster(stack, 'Ours', theirs) });
  expect(only(stack, 'Custom::EksAccessKubernetesResources').DependsOn).toContain(only(stack, 'AWS::AutoScaling::AutoScalingGroup').id);
});
