import { KubectlV34Layer } from '@aws-cdk/lambda-layer-kubectl-v34';
import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { AccessManagedCluster, SelfManagedNodegroup } from '../../src';
import { VERSION, importedRole, newApp, newStack } from '../app';

const NODEGROUP = { defaultCapacityType: eks.DefaultCapacityType.NODEGROUP, defaultCapacityInstance: new ec2.InstanceType('m6i.large') };
const SETTINGS = { clusterName: 'main', serviceIpv4Cidr: '10.100.0.0/16', bootstrapClusterCreatorAdminPermissions: false };

jest.spyOn(console, 'warn').mockImplementation();

function resourcesOf(native, create) {
  const stack = newStack(newApp({ '@aws-cdk/aws-eks:useNativeOidcProvider': native }));
  const cluster = create(stack);
  void [cluster.openIdConnectProvider, cluster.eksPodIdentityAgent];
  const all = Object.entries<any>(Template.fromStack(stack).toJSON().Resources).filter(([id]) => !id.includes('KubectlReadyBarrier'));
  // Our mark is the one difference. The kubectl provider's function may leave the VPC, which replaces nothing.
  return Object.fromEntries(all.map(([id, { Type, Properties }]) =>
    [id, /Lambda|EKS::Cluster/.test(Type) || id.includes('KubectlProvider') ? { ...Properties, Tags: 0, VpcConfig: 0, ManagedPolicyArns: 0 } : Properties]));
}

test.each([
  ['Auto Mode, the default', () => [{}, { fromEksV2: {} }]],
  ['a nodegroup and an admin', (stack) => {
    const options = { ...NODEGROUP, mastersRole: importedRole(stack, 'admin') };
    return [{ ...SETTINGS, ...options }, { ...SETTINGS, fromEksV2: options }];
  }],
  ['one pool and kubectl', (stack) => {
    const kubectlProviderOptions = { kubectlLayer: new KubectlV34Layer(stack, 'Kubectl') };
    return [{ kubectlProviderOptions, compute: { nodePools: ['system'] } }, { kubectlProviderOptions, autoMode: { nodePools: ['system'] }, fromEksV2: {} }];
  }],
])('with %s, every resource keeps its id and its properties', (name, props: any) => {
  const native = !name.includes('kubectl');
  expect(resourcesOf(native, (stack) => new AccessManagedCluster(stack, 'Main', { version: VERSION, ...props(stack)[1] })))
    .toEqual(resourcesOf(native, (stack) => new eks.Cluster(stack, 'Main', { version: VERSION, ...props(stack)[0] })));
});

test('nodes need the service range that EKS chose', () => {
  const nodes = (fromEksV2) => {
    const stack = newStack();
    return new SelfManagedNodegroup(stack, 'Nodes', { cluster: new AccessManagedCluster(stack, 'Main', { version: VERSION, fromEksV2 }) });
  };
  expect(() => nodes({})).toThrow('fromEksV2.serviceCidr');
  expect(nodes({ serviceCidr: '172.20.0.0/16' }).launchTemplate.userData!.render()).toContain('172.20.0.0/16');
});
