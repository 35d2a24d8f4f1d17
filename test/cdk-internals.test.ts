import { CfnResource } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as legacy from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { LayerVersion } from 'aws-cdk-lib/aws-lambda';
import { importedVpc, newCluster, newStack } from './app';
import { customResourceConfig, endpointSettings, kubectlEntryPoint, markAsPendingLookup } from '../src/private/cdk-internals';
import { masked } from '../src/private/tokens';

const layer = (stack) => LayerVersion.fromLayerVersionArn(stack, 'Layer', 'arn:aws:lambda:us-east-1:111122223333:layer:kubectl:1');

test('an EndpointAccess tells its settings', () => {
  expect(endpointSettings(eks.EndpointAccess.PUBLIC_AND_PRIVATE.onlyFrom('10.0.0.0/8')))
    .toEqual({ privateAccess: true, publicAccess: true, publicCidrs: ['10.0.0.0/8'] });
});

test("the custom resource of aws-eks's cluster tells its settings", () => {
  const stack = newStack();
  new legacy.Cluster(stack, 'Old', { version: legacy.KubernetesVersion.of('1.34'), kubectlLayer: layer(stack), defaultCapacity: 0 });
  const resource = stack.node.findAll().find((child) => (child as CfnResource).cfnResourceType === 'Custom::AWSCDK-EKS-Cluster');
  expect(customResourceConfig(resource as CfnResource)).toMatchObject({ version: '1.34' });
});

test('a pending lookup has no error for subnets that it lacks', () => {
  const vpc = markAsPendingLookup(importedVpc(newStack()));
  expect(vpc.selectSubnets({ subnetType: ec2.SubnetType.PUBLIC })).toMatchObject({ subnetIds: [], isPendingLookup: true });
});

test("a kubectl provider's service token is that of its entry point", () => {
  const stack = newStack();
  const provider = new eks.KubectlProvider(stack, 'Kubectl', { cluster: newCluster(stack), kubectlLayer: layer(stack) });
  expect(stack.resolve((kubectlEntryPoint(provider) as any).serviceToken)).toEqual(stack.resolve(provider.serviceToken));
});

test('tokens are found in a string', () => {
  expect(masked(`a${newStack().stackId}b`)).toBe('a\u0000b');
});
