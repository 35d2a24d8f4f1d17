import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import {
  AccessManagedCluster, AuthenticationMode, AutoModeNodeClass, CapabilityType, ClusterAddon, ClusterCapability, ComponentOperator, FargateProfile,
  HybridNodesRole, Karpenter, ManagedNodegroup, NodeImage, NodePool, OidcIdentityProvider,
} from '../../src';
import { ENTRY, existingCluster, flatten, newCluster, newStack, only, policiesOf, properties, resources, warningIds } from '../app';

const GROUP = 'AWS::EKS::Nodegroup';
const BATCH = [{ namespace: 'batch' }];

function setUp(props = {}) {
  const stack = newStack();
  return { stack, cluster: newCluster(stack, props) };
}

describe('a managed group', () => {
  test("has the cluster's version, and leaves its entry to EKS", () => {
    const { stack, cluster } = setUp();
    new ManagedNodegroup(stack, 'Arm', { cluster, image: NodeImage.bottlerocket(), instanceTypes: [new ec2.InstanceType('m8g.large')], labels: { a: 'b' } });
    expect(only(stack, GROUP).Properties).toMatchObject({ AmiType: 'BOTTLEROCKET_ARM_64', Version: '1.35', Labels: { a: 'b' } });
    expect(resources(stack, ENTRY)).toEqual({});
  });

  test('with a custom image has no version or type, and bootstraps itself', () => {
    const { stack, cluster } = setUp();
    new ManagedNodegroup(stack, 'Own', { cluster, image: NodeImage.amazonLinux2023({ amiId: 'ami-0123456789abcdef0' }), labels: { a: 'b' } });
    expect(Object.keys(only(stack, GROUP).Properties).filter((key) => /Version|AmiType/.test(key))).toEqual([]);
    expect(flatten(only(stack, 'AWS::EC2::LaunchTemplate').Properties.LaunchTemplateData.UserData)).toMatch(/apiServerEndpoint[^]*node-labels=a=b/);
  });
});

test('Fargate profiles wait for each other', () => {
  const { stack, cluster } = setUp();
  ['A', 'B'].forEach((id) => new FargateProfile(stack, id, { cluster, selectors: BATCH }));
  const [[first], [, second]] = Object.entries(resources(stack, 'AWS::EKS::FargateProfile'));
  expect(second.DependsOn).toContain(first);
});

test('a node class of Auto Mode has an EC2 entry, which outlives its pool', () => {
  const { stack, cluster } = setUp({ autoMode: { nodePools: [] } });
  new NodePool(stack, 'Apps', { cluster, nodeClass: new AutoModeNodeClass(stack, 'Own', { cluster }) });
  const [id, entry] = Object.entries(resources(stack, ENTRY)).find(([, { Properties }]) => Properties.Type === 'EC2')!;
  expect(policiesOf(entry.Properties)).toEqual(['AutoNode: *']);
  const all = Template.fromStack(stack).toJSON().Resources;
  const [pool, nodeClass] = ['Apps', 'OwnObject'].map((start) => Object.keys(all).find((each) => each.startsWith(start))!);
  expect([all[pool].DependsOn, all[nodeClass].DependsOn]).toEqual([expect.arrayContaining([nodeClass]), expect.arrayContaining([id])]);
});

describe('Karpenter', () => {
  test('without an operator gives the values for its chart, and needs no function', () => {
    const { stack, cluster } = setUp({ clusterName: 'shop' });
    new ManagedNodegroup(stack, 'System', { cluster });
    const { chartValues } = new Karpenter(stack, 'Karpenter', { cluster, values: { settings: { batchMaxDuration: '5s' } } });
    expect(Object.keys(chartValues.settings)).toEqual(['clusterName', 'interruptionQueue', 'batchMaxDuration']);
    expect(only(stack, ENTRY).Properties.Type).toBe('EC2_LINUX');
    expect(only(stack, 'AWS::EKS::PodIdentityAssociation').Properties.ServiceAccount).toBe('karpenter');
    expect(properties(stack, 'AWS::Events::Rule')).toHaveLength(5);
    expect(resources(stack, 'AWS::Lambda::Function')).toEqual({});
  });

  test('with an operator comes after CoreDNS, and no tenant of that operator waits for its pools', () => {
    const { stack, cluster } = setUp();
    new ManagedNodegroup(stack, 'System', { cluster });
    const operator = new ComponentOperator(stack, 'Operator', { cluster, defaultServiceAccount: 'deployer' });
    new Karpenter(stack, 'Karpenter', { cluster, operator }).addNodePool('Apps');
    operator.addTenant('Shop', { namespace: 'shop' });
    new ClusterAddon(stack, 'Dns', { cluster, addonName: 'coredns' });
    // Template.fromStack refuses a cycle.
    const [, chart] = Object.entries(resources(stack, 'Custom::EksAccessKubernetesResources')).find(([id]) => id.startsWith('KarpenterChart'))!;
    expect(chart.DependsOn).toContainEqual(expect.stringMatching(/^Dns/));
  });

  test('warns when nothing can run its controller', () => {
    const { stack, cluster } = setUp();
    new Karpenter(stack, 'Karpenter', { cluster }).addNodePool('Apps');
    expect(warningIds(stack)).toContain('noNodesForPods');
  });
});

test('an add-on with a whole version, or the initial one, needs no function', () => {
  const { stack, cluster } = setUp();
  new ClusterAddon(stack, 'Dns', { cluster, addonName: 'coredns', version: '1.12.1-eksbuild.2' });
  new ClusterAddon(stack, 'Proxy', { cluster, addonName: 'kube-proxy', version: 'initial' });
  expect(properties(stack, 'AWS::EKS::Addon').map(({ AddonVersion }) => AddonVersion)).toEqual(['v1.12.1-eksbuild.2', undefined]);
  expect(resources(stack, 'AWS::Lambda::Function')).toEqual({});
});

test("removing one of the network's add-ons leaves its software running", () => {
  const { stack, cluster } = setUp();
  ['coredns', 'metrics-server'].forEach((addonName) => new ClusterAddon(stack, addonName, { cluster, addonName }));
  expect(properties(stack, 'AWS::EKS::Addon').map(({ PreserveOnDelete }) => PreserveOnDelete)).toEqual([true, undefined]);
});

test('nodes with no CNI, and a storage driver with no role, are warned of', () => {
  const { stack, cluster } = setUp({ autoMode: {}, bootstrapSelfManagedAddons: false });
  new ManagedNodegroup(stack, 'System', { cluster });
  new ClusterAddon(stack, 'Ebs', { cluster, addonName: 'aws-ebs-csi-driver' });
  expect(warningIds(stack)).toEqual(expect.arrayContaining(['noNetworkAddons', 'addonWithoutIdentity']));
});

test.each<[string, (stack: Stack, cluster: AccessManagedCluster) => unknown, RegExp]>([
  ['a managed group that can have no node', (stack, cluster) => new ManagedNodegroup(stack, 'A', { cluster, minSize: 0, maxSize: 0 }), /at least 1/],
  ['a release that is newer than the cluster', (stack, cluster) => new ManagedNodegroup(stack, 'A', { cluster, releaseVersion: '1.36.0-20261201' }), /of 1.35/],
  ['user data beside a template', (stack, cluster) => new ManagedNodegroup(stack, 'A', { cluster, launchTemplate: { id: 'lt-1' }, maxPods: 9 }), /no effect/],
  ['a profile with no selector', (stack, cluster) => new FargateProfile(stack, 'A', { cluster, selectors: [] }), /1 to 5 selectors/],
  ['a node class without Auto Mode', (stack, cluster) => new AutoModeNodeClass(stack, 'A', { cluster }), /Give it autoMode/],
  ['a pool with no class', (stack, cluster) => new NodePool(stack, 'A', { cluster }), /Give a nodeClass/],
  ['a Karpenter that is too old', (stack, cluster) => new Karpenter(stack, 'A', { cluster, version: '1.5.0' }), /1.9 or later/],
  ['hybrid nodes with no networks', (stack, cluster) => new HybridNodesRole(stack, 'A', { cluster }), /Give it remoteNetworks/],
  ['an issuer in plain HTTP', (stack, cluster) => new OidcIdentityProvider(stack, 'A', { cluster, issuerUrl: 'http://a', clientId: 'a' }), /https/],
  ['Argo CD with no Identity Center', (stack, cluster) => new ClusterCapability(stack, 'A', { cluster, type: CapabilityType.ARGOCD }), /Identity Center/],
  ['a capability in CONFIG_MAP', (stack) => new ClusterCapability(stack, 'A', {
    cluster: existingCluster(stack, { authenticationMode: AuthenticationMode.CONFIG_MAP }), type: CapabilityType.ACK,
  }), /CONFIG_MAP/],
  ["a word for an add-on's version", (stack, cluster) => new ClusterAddon(stack, 'A', { cluster, addonName: 'coredns', version: 'new' }), /Give latest/],
  ['a kube-proxy that is far behind', (stack, cluster) => new ClusterAddon(stack, 'A', { cluster, addonName: 'kube-proxy', version: '1.29' }), /of 1.35/],
  ['JSON for values', (stack, cluster) => new ClusterAddon(stack, 'A', { cluster, addonName: 'a', configurationValues: '{}' as any }), /object itself/],
  ['Amazon Linux 2 for Karpenter', (stack, cluster) => new Karpenter(stack, 'A', { cluster }).addNodeClass('B', { amiAlias: 'al2@latest' }), /al2023/],
  ["Auto Mode's label under Karpenter", (stack, cluster) => new Karpenter(stack, 'A', { cluster }).addNodePool('B', {
    requirements: [{ key: 'eks.amazonaws.com/instance-category', operator: 'In', values: ['m'] }],
  }), /Give karpenter.k8s.aws\/instance-category/],
  ['one add-on twice', (stack, cluster) => [
    new ClusterAddon(stack, 'A', { cluster, addonName: 'coredns' }), new eks.Addon(stack, 'B', { cluster, addonName: 'coredns' }), Template.fromStack(stack),
  ], /second coredns add-on/],
])('synth refuses %s', (_, build, message) => {
  const { stack, cluster } = setUp();
  expect(() => build(stack, cluster)).toThrow(message);
});
