import { readFileSync, readdirSync } from 'node:fs';
import { Stack } from 'aws-cdk-lib';
import { InstanceArchitecture, InstanceType } from 'aws-cdk-lib/aws-ec2';
import { CfnAddon, CfnFargateProfile } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Construct } from 'constructs';
import { AccessManagedCluster, AuthenticationMode, ComponentOperator, KubernetesResources, SelfManagedNodegroup, XdsGateway } from '../../src';
import { existingCluster, newApp, newCluster, newStack, only, resources, warningIds, warnings } from '../app';

const SET = 'Custom::EksAccessKubernetesResources';
const ARM = [new InstanceType('m7g.large')];
const TAINT = { key: 'gpu', value: 'yes', effect: eks.TaintEffect.NO_SCHEDULE };
const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } };

let stack: Stack;
let cluster: AccessManagedCluster;
beforeEach(() => {
  stack = newStack();
  cluster = newCluster(stack, { clusterName: 'prod' });
});

const operator = (props = {}) => new ComponentOperator(stack, 'Operator', { cluster, image: 'operator', ...props });
const managed = (id: string, props = {}) => new eks.Nodegroup(stack, id, { cluster, ...props });
const fargate = (namespace: string) =>
  new CfnFargateProfile(stack, 'Fargate', { clusterName: 'prod', podExecutionRoleArn: 'arn:aws:iam::111122223333:role/f', selectors: [{ namespace }] });
const autoMode = (...nodePools: string[]) => Object.assign(cluster.node.defaultChild!, { computeConfig: { enabled: true, nodePools } });
const nodeWarnings = () => warningIds(stack).filter((id) => id.startsWith('noNodes'));

function architecture() {
  const sets = Object.values(resources(stack, SET));
  const { outdir } = stack.node.root as any;
  const files = readdirSync(outdir).filter((name) => name.startsWith('manifests.')).map((name) => readFileSync(`${outdir}/${name}`, 'utf8'));
  return /"kubernetes.io\/arch":"(\w+)"/.exec([...sets.map((set) => set.Properties.Document), ...files].join())![1];
}

describe('the platform of a companion', () => {
  test.each([
    ['the operator', operator],
    ['the gateway', () => new XdsGateway(stack, 'Gateway', { cluster, image: 'xds' })],
  ])('%s follows a managed nodegroup that is declared later, and waits for it', (_, declare) => {
    declare();
    managed('Arm', { instanceTypes: ARM });
    expect(architecture()).toBe('arm64');
    const { id } = only(stack, 'AWS::EKS::Nodegroup');
    Object.values(resources(stack, SET)).forEach((set) => expect(set.DependsOn).toContain(id));
    expect(nodeWarnings()).toEqual([]);
  });

  test.each([
    ['tainted', { taints: [TAINT] }],
    ['empty', { minSize: 0 }],
  ])('a group that is %s does not count', (_, props) => {
    operator();
    new SelfManagedNodegroup(stack, 'X86', { cluster, ...props });
    managed('Arm', { instanceTypes: ARM });
    expect(architecture()).toBe('arm64');
  });

  test("the pods' tolerations and node selector choose among groups", () => {
    operator({ pods: { tolerations: [{ key: 'gpu', value: 'yes' }], nodeSelector: { pool: 'system' } } });
    managed('X86');
    managed('Arm', { instanceTypes: ARM, taints: [TAINT], labels: { pool: 'system' } });
    expect([architecture(), nodeWarnings()]).toEqual(['arm64', []]);
  });

  test('nodes that were declared on an import of the cluster count', () => {
    operator();
    new SelfManagedNodegroup(stack, 'Arm', { cluster: existingCluster(stack), instanceTypes: ARM });
    expect(architecture()).toBe('arm64');
  });

  test.each<[string, () => unknown, string | undefined]>([
    ['no nodes', () => undefined, 'it declares none'],
    ['tainted nodes', () => managed('Gpu', { taints: [TAINT] }), 'Stack/Gpu/Resource has the taint gpu:NoSchedule'],
    ['an empty group', () => new SelfManagedNodegroup(stack, 'Idle', { cluster, minSize: 0 }), 'Stack/Idle starts with no node'],
    ["another namespace's Fargate profile", () => fargate('jobs'), 'Stack/Fargate does not select them'],
    ["Auto Mode's system pool", () => autoMode('system'), 'has the taint CriticalAddonsOnly:NoSchedule'],
    ['a Fargate profile that selects it', () => fargate('eks-access-*'), undefined],
    ["Auto Mode's general pool", () => autoMode('general-purpose'), undefined],
  ])('on a cluster with %s, the reason that it cannot run is: %p', (_, declare, reason) => {
    operator();
    declare();
    const found = warnings(stack).filter((text) => text.includes('noNodes'));
    expect(found).toEqual(reason ? [expect.stringContaining(reason)] : []);
  });

  test('an architecture that no node has gets a warning', () => {
    operator({ architecture: InstanceArchitecture.ARM_64 });
    managed('X86');
    expect([architecture(), nodeWarnings()]).toEqual(['arm64', ['noNodesOfArchitecture']]);
  });

  test('an existing cluster with no nodes in the app gets none', () => {
    operator({ cluster: existingCluster(stack, { clusterName: 'other' }) });
    expect(nodeWarnings()).toEqual([]);
  });
});

test('manifests do not wait for nodes that wait for them through other constructs', () => {
  const first = new KubernetesResources(stack, 'First', { cluster, manifests: [CONFIG_MAP] });
  const addon = new CfnAddon(stack, 'Addon', { clusterName: 'prod', addonName: 'kube-proxy' });
  addon.node.addDependency(first);
  const holder = new Construct(stack, 'Holder');
  holder.node.addDependency(addon);
  new eks.Nodegroup(holder, 'Nodes', { cluster });
  expect(only(stack, SET).DependsOn).not.toContain(only(stack, 'AWS::EKS::Nodegroup').id);
});

describe.each([
  ['operator', (scope, given) => new ComponentOperator(scope, 'One', { cluster: given }), /Stack\/One runs in/],
  ['gateway', (scope, given) => new XdsGateway(scope, 'One', { cluster: given }), /has the XdsGateway Stack\/One/],
])('a second %s', (_, declare, message) => {
  test.each([
    ['its name', (scope) => existingCluster(scope)],
    ['a reference', (scope) => existingCluster(scope, { clusterName: cluster.clusterName })],
    ['fromCluster', (scope) => AccessManagedCluster.fromCluster(scope, 'Wrapped', cluster, { authenticationMode: AuthenticationMode.API })],
  ])('is refused on an import by %s', (__, importIt) => {
    declare(stack, cluster);
    const other = newStack(stack.node.root as any, 'Other');
    expect(() => declare(other, importIt(other))).toThrow(message);
  });

  test('is accepted on a namesake in another region', () => {
    const app = newApp();
    for (const region of ['us-east-1', 'eu-west-1']) {
      const regional = new Stack(app, region, { env: { account: '111122223333', region } });
      expect(() => declare(regional, existingCluster(regional))).not.toThrow();
    }
  });
});

test('a CfnAddon for the Pod Identity agent is the add-on that the cluster gives', () => {
  const resource = new CfnAddon(stack, 'Agent', { clusterName: cluster.clusterName, addonName: 'eks-pod-identity-agent' });
  const agent = cluster.eksPodIdentityAgent!;
  expect([agent.addonName, stack.resolve(agent.addonArn)]).toEqual(['eks-pod-identity-agent', stack.resolve(resource.attrArn)]);
  expect(cluster.eksPodIdentityAgent).toBe(agent);
  new KubernetesResources(stack, 'After', { cluster, manifests: [CONFIG_MAP] }).node.addDependency(agent);
  expect(only(stack, SET).DependsOn).toContain(only(stack, 'AWS::EKS::Addon').id);
});
