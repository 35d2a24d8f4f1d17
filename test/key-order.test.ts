import { CfnParameter } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { newCluster, newStack, role } from './app';
import { ComponentOperator, ComponentSource, KubernetesResources, NodeImage, SelfManagedNodegroup, XdsGateway } from '../src';

type Order = (entries: [string, any][]) => [string, any][];

/** Every prop that takes a map, with the entries of each map in the given order. */
function template(order: Order) {
  const stack = newStack();
  const map = (object: Record<string, any>) => Object.fromEntries(order(Object.entries(object)));
  const pair = map({ a: '1', b: '2' });
  const nested = map({ first: pair, second: [pair] });
  const [left, right] = ['Left', 'Right'].map((id) => new CfnParameter(stack, id).valueAsString);
  const withTokens = map({ [left]: right, [right]: left, a: left, b: right });

  const cluster = newCluster(stack, { tags: pair, vpcCni: { configurationValues: nested } });
  cluster.grantAccess('Developers', { principal: role('dev'), kubernetesGroups: ['dev'], tags: pair });
  new SelfManagedNodegroup(stack, 'Linux', { cluster, labels: withTokens, kubeletConfig: nested, tags: pair, entryTags: pair });
  new SelfManagedNodegroup(stack, 'Bottlerocket', {
    cluster, image: NodeImage.bottlerocket(), labels: pair, bottlerocketSettings: map({ kubernetes: nested, kernel: nested }),
  });
  new KubernetesResources(stack, 'Objects', {
    cluster, manifests: [map({ apiVersion: 'v1', kind: 'ConfigMap', metadata: map({ name: 'settings', labels: pair }), data: withTokens })],
  });
  const operator = new ComponentOperator(stack, 'Operator', { cluster, image: 'example.test/operator:1', defaultServiceAccount: 'deployer' });
  operator.addTenant('Shop', { namespace: 'shop', namespaceLabels: pair });
  operator.addComponent('Web', {
    namespace: 'shop',
    name: 'web',
    source: ComponentSource.fromUrl('https://charts.example.test/web.tgz'),
    values: nested,
    spec: map({ suspend: false, timeout: '5m' }),
  });
  new XdsGateway(stack, 'Edge', { cluster, image: 'example.test/xds:1', proxy: { nodeSelector: pair }, service: { annotations: pair } })
    .addHttpRoute('Web', { rules: [{ matches: [{ headers: pair }], filters: [nested], backends: [{ serviceName: 'web', port: 80 }] }] });
  return Template.fromStack(stack).toJSON();
}

test('the order of a map\'s keys, which Java and Go do not keep, changes nothing in a template', () => {
  expect(template((entries) => entries.reverse())).toEqual(template((entries) => entries));
});
