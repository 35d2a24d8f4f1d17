import { Stack } from 'aws-cdk-lib';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { CALLS, CLUSTER, STAGES, Scenario, Settings, anyShapeCrd, label, newCluster } from './scenario';
import {
  AccessManagedCluster, AccessManagedClusterProps, AccessPolicy, AutoModeNodeClass, CapabilityType, ClusterAddon, ClusterCapability, FargateProfile,
  HybridNodesRole, Karpenter, ManagedNodegroup, NodePool, OidcIdentityProvider, WorkloadIdentity,
} from '../../src';
import { Step } from '../bed/cloudformation/run';

const world = Scenario.forEachTest({ controllers: true });

type Build = (stack: Stack, cluster: AccessManagedCluster) => unknown;

function deploy(props: Partial<AccessManagedClusterProps>, build?: Build, stage: Settings = STAGES.api) {
  return world.deploy(world.synth((stack) => {
    const main = stack('Main');
    const cluster = newCluster(main, stage, props);
    build?.(main, cluster);
  }));
}

const live = () => world.bed.eks.cluster(CLUSTER);
const roleArn = (part: string): string => world.bed.iam.all().find(({ name }) => name.includes(part))!.arn;
const deletions = (steps: Step[]): string[] => steps.filter(({ action }) => action === 'delete').map(label);

test('Auto Mode and the features of the control plane are turned on for a deployed cluster, and nothing is replaced', async () => {
  await Promise.all([anyShapeCrd('karpenter.sh', 'NodePool'), anyShapeCrd('eks.amazonaws.com', 'NodeClass')].map((crd) => world.bed.plane.admin.create(crd)));
  await deploy({});
  const props = { autoMode: {}, zonalShift: true, remoteNetworks: { nodeCidrs: ['10.80.0.0/16'] } };
  const build = (stack: Stack, cluster: AccessManagedCluster) => {
    new NodePool(stack, 'Own', { cluster, nodeClass: new AutoModeNodeClass(stack, 'Private', { cluster }) });
    new HybridNodesRole(stack, 'Hybrid', { cluster });
    new OidcIdentityProvider(stack, 'People', { cluster, issuerUrl: 'https://id.example.test', clientId: 'eks' });
    new ClusterCapability(stack, 'Kro', { cluster, type: CapabilityType.KRO, accessPolicies: [AccessPolicy.view()] });
  };
  expect(deletions(await deploy({ ...props, deletionProtection: true }, build))).toEqual([]);
  expect(['PrivateRole', 'HybridRole'].map((part) => live().entry(roleArn(part)).type)).toEqual(['EC2', 'HYBRID_LINUX']);
  expect([...live().entry(roleArn('KroRole')).policies.keys()].map((arn) => arn.split('/').pop()).sort()).toEqual(['AmazonEKSKROPolicy', 'AmazonEKSViewPolicy']);
  const { spec } = await world.bed.plane.admin.get('/apis/eks.amazonaws.com/v1/nodeclasses/private');
  expect(roleArn('PrivateRole')).toContain(spec.role);

  await deploy(props, build);
  const order = deletions(await world.destroy('Main')).flatMap((step) => /delete (Own|AccessEntryPrivate)/.exec(step)?.[1] ?? []);
  expect(order).toEqual(['Own', 'AccessEntryPrivate']);
  expect(world.bed.eks.clusters.size).toBe(0);
});

test.each(['configMap', 'dualBoth', 'api'] as const)('managed, Fargate and Karpenter nodes get in at the stage %s', async (stage) => {
  // The cluster's name is a token here, so the controller's policy has keys that only the deployment knows.
  await deploy({ clusterName: undefined }, (stack, cluster) => {
    new ManagedNodegroup(stack, 'System', { cluster });
    new FargateProfile(stack, 'Batch', { cluster, selectors: [{ namespace: 'batch' }] });
    new Karpenter(stack, 'Scaler', { cluster });
  }, STAGES[stage]);
  for (const part of ['SystemRole', 'BatchRole', 'ScalerRole']) {
    expect([part, await world.status(roleArn(part), CALLS.node)]).toEqual([part, 200]);
  }
  await world.destroy('Main');
});

test("a managed group's tags, size and version change in updates that EKS accepts", async () => {
  const group = (tags: Record<string, string>, maxSize: number) =>
    (stack: Stack, cluster: AccessManagedCluster) => new ManagedNodegroup(stack, 'System', { cluster, tags, maxSize });
  await deploy({}, group({ team: 'a' }, 3));
  await deploy({}, group({ team: 'a' }, 5));
  await deploy({ version: KubernetesVersion.of('1.35') }, group({ team: 'b' }, 5));
  expect([...live().managed.values()]).toMatchObject([{ version: '1.35', rollouts: 1 }]);
});

test("an add-on's version is looked up, and one that EKS lacks fails with those that it has", async () => {
  const addon = (version: string) => (stack: Stack, cluster: AccessManagedCluster) =>
    new ClusterAddon(stack, 'Ebs', { cluster, addonName: 'aws-ebs-csi-driver', version }).addIdentity({ serviceAccountName: 'ebs-csi-controller-sa' });
  await deploy({}, addon('latest'));
  expect(Object.fromEntries(live().addons)).toMatchObject({ 'aws-ebs-csi-driver': 'v1.34.1-eksbuild.1', 'eks-pod-identity-agent': expect.any(String) });
  await expect(deploy({}, addon('v9'))).rejects.toThrow('Give one of v1.34.1-eksbuild.1, v1.34.0-eksbuild.1');
});

test("renaming a workload identity's construct collides with nothing", async () => {
  const identity = (id: string) => (stack: Stack, cluster: AccessManagedCluster) =>
    new WorkloadIdentity(stack, id, { cluster, namespace: 'default', serviceAccountName: 'web', createServiceAccount: true });
  await deploy({}, identity('Before'));
  await deploy({}, identity('After'));
  expect([...live().podIdentities.values()]).toMatchObject([{ serviceAccount: 'web', roleArn: roleArn('AfterRole') }]);
  expect(await world.bed.plane.admin.find('/api/v1/namespaces/default/serviceaccounts/web')).toBeDefined();
});
