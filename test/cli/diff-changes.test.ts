/** What `diff` says of accounts, versions, nodes and removals. */
import { KubectlV34Layer } from '@aws-cdk/lambda-layer-kubectl-v34';
import { RemovalPolicy, Stack, Stage } from 'aws-cdk-lib';
import * as eksV1 from 'aws-cdk-lib/aws-eks';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { synth } from './assembly';
import { cli, json } from './run';
import {
  AccessEntryGrant, AccessMechanism, AccessPolicy, AccessPrincipal, AuthenticationMode, AutoModeNodeClass, FargateProfile, HybridNodesRole, Karpenter,
  ManagedNodegroup, NodeImage, NodePool, SelfManagedNodegroup,
} from '../../src';
import { A, ENV, existingCluster, importedRole, newCluster, role } from '../app';

const PINNED = { image: NodeImage.amazonLinux2023({ amiId: 'ami-0123456789abcdef0' }) };
const VIEW = { policies: [AccessPolicy.view()] };

/** Each hazard's kind, and each line about nodes. */
async function verdict(before: string, after: string): Promise<string[]> {
  const [{ hazards, nodes }] = (await json('diff', before, after)).clusters;
  return [...hazards.map(({ kind }) => kind), ...nodes.map(({ kind, outcome, reason }) => `${kind} ${outcome}: ${reason}`)];
}

const clusterWith = (version: string, add?: (stack: Stack, cluster) => unknown, props = {}, tags?) => synth((_, app) => {
  const main = new Stack(app, 'Main', { env: ENV, tags });
  const cluster = newCluster(main, { clusterName: 'prod', version: KubernetesVersion.of(version), ...props });
  add?.(main, cluster);
});
const group = (props = {}) => (stack: Stack, cluster) => new SelfManagedNodegroup(stack, 'Nodes', { cluster, ...props });
const managed = (props = {}) => (stack: Stack, cluster) =>
  new eksV1.CfnNodegroup(stack, 'Managed', { clusterName: cluster.clusterName, nodeRole: `${A}:role/nodes`, subnets: ['subnet-1'], ...props });

test('clusters of one name in several accounts are told apart, in every format', async () => {
  const app = (viewers: string[]) => synth((_, root) => ['111122223333', '444455556666'].forEach((account) => {
    const stack = new Stack(new Stage(root, `In${account}`, { env: { account, region: 'eu-west-1' } }), 'Access');
    const cluster = existingCluster(stack);
    ['ops', ...viewers.includes(account) ? ['intern'] : []].forEach((name) => cluster.grantAccess(name, { principal: role(name), ...VIEW }));
  }));
  const [before, after] = [app([]), app(['444455556666'])];
  for (const format of ['text', 'markdown']) {
    expect((await cli('diff', before, after, '--format', format)).stdout.match(/Cluster .*/g)).toEqual([expect.stringContaining('(444455556666, eu-west-1)')]);
  }
  expect((await json('diff', before, after)).clusters.map(({ account, region, changes }) => [account, region, changes.length]))
    .toEqual([['111122223333', 'eu-west-1', 0], ['444455556666', 'eu-west-1', 1]]);
  const can = async (place: string) => (await cli('can', 'intern', 'get', 'pods', after, '--in', place)).code;
  expect([await can('444455556666/*'), await can('111122223333/*')]).toEqual([0, 4]);
});

test.each([['1.36', ['version-skipped']], ['1.33', ['version-reversed']], ['1.35', []]])('from 1.34 to %s', async (version, expected) => {
  const [before, after] = ['1.34', version].map((each) => clusterWith(each));
  expect([await verdict(before, after), (await cli('diff', before, after)).stdout])
    .toEqual([expected, expect.stringContaining(`The Kubernetes version goes from 1.34 to ${version}.`)]);
});

test.each<[string, string, any, any, RegExp[]]>([
  ['a pinned image stays', '1.34', group(PINNED), group(PINNED), []],
  ['a pinned image is left behind', '1.35', group(PINNED), group(PINNED), [/^node-version/]],
  ['the latest image', '1.34', group(), group(), [/^self-managed may be replaced: each deployment of Main takes the latest image/]],
  ['the image follows the version', '1.35', group(), group(), [/^self-managed replaced: ImageId changes/]],
  ['a new label', '1.34', group(PINNED), group({ ...PINNED, labels: { a: 'b' } }), [/^self-managed replaced: UserData changes/]],
  ['a new size', '1.34', group(PINNED), group({ ...PINNED, maxSize: 9 }), []],
  ['the group goes', '1.34', group(PINNED), () => true, [/^self-managed removed/]],
  ["a managed group's version", '1.35', managed({ version: '1.34' }), managed({ version: '1.35' }), [/^managed replaced: Version/]],
  ['the same with a label', '1.35', managed({ version: '1.34' }), managed({ version: '1.35', labels: { a: 'b' } }), [/^nodegroup-refused/, /^managed replaced/]],
  ['a managed group ahead of its cluster', '1.34', managed({ version: '1.34' }), managed({ version: '1.35' }), [/^node-version/, /^managed replaced/]],
  ['a named group cannot be replaced', '1.34', managed({ nodegroupName: 'a' }), managed({ nodegroupName: 'a', diskSize: 9 }), [/^nodegroup-refused/, /DiskSize/]],
])('nodes: %s', async (_, version, before, after, expected) => {
  expect(await verdict(clusterWith('1.34', before), clusterWith(version, after))).toEqual(expected.map((each) => expect.stringMatching(each)));
});

test("nodes: a stack's tags, Auto Mode and Karpenter", async () => {
  expect(await verdict(clusterWith('1.34', group(PINNED)), clusterWith('1.34', group(PINNED), {}, { team: 'a' })))
    .toEqual([expect.stringMatching(/^self-managed (may be )?replaced: .*[Tt]ag/)]);
  const auto = (version: string) => clusterWith(version, () => true, { autoMode: {} });
  expect(await verdict(auto('1.34'), auto('1.35'))).toEqual(['Auto Mode replaced: they follow the version of the cluster']);
  const karpenter = (amiAlias: string, spot: boolean) => clusterWith('1.34', (stack, cluster) => {
    const controller = new Karpenter(stack, 'Karpenter', { cluster });
    controller.addNodePool('Apps', { nodeClass: controller.addNodeClass('Default', { amiAlias }), spot });
  });
  const first = karpenter('al2023@v20260101', false);
  expect([await verdict(first, karpenter('al2023@v20260202', false)), await verdict(first, karpenter('al2023@v20260101', true))])
    .toEqual([['Karpenter may be replaced: EC2NodeClass changes'], ['Karpenter may be replaced: NodePool changes']]);
});

test('report names every kind of node, and diff warns only of the hybrid ones, which outlive the app', async () => {
  const props = { autoMode: {}, remoteNetworks: { nodeCidrs: ['192.168.0.0/16'] } };
  const all = clusterWith('1.35', (stack, cluster) => {
    new NodePool(stack, 'Batch', { cluster, nodeClass: new AutoModeNodeClass(stack, 'Isolated', { cluster }) });
    new ManagedNodegroup(stack, 'System', { cluster });
    new FargateProfile(stack, 'Jobs', { cluster, selectors: [{ namespace: 'jobs' }] });
    new HybridNodesRole(stack, 'Machines', { cluster });
  }, props);
  expect((await cli('report', all)).stdout.match(/\b(Auto Mode|Linux|Fargate|hybrid) node/g)!.sort())
    .toEqual(['Auto Mode node', 'Auto Mode node', 'Fargate node', 'Linux node', 'hybrid node']);
  expect((await verdict(all, clusterWith('1.35', undefined, props))).map((line) => line.split(':')[0]).sort())
    .toEqual(['Auto Mode removed', 'Fargate removed', 'managed removed', 'nodes-lose-access']);
});

test('nodes that may be replaced in a step of the mode are a hazard', async () => {
  const step = (props: object) => [AuthenticationMode.API_AND_CONFIG_MAP, AuthenticationMode.API]
    .map((authenticationMode) => clusterWith('1.34', group(props), { authenticationMode, accessMechanism: AccessMechanism.ACCESS_ENTRIES })) as [string, string];
  expect([(await verdict(...step({})))[0], await verdict(...step(PINNED))]).toEqual(['nodes-replaced', []]);
});

test('aws-eks with a managed group goes to API mode with no hazard, though it drops its AwsAuth', async () => {
  const app = (authenticationMode: eksV1.AuthenticationMode) => synth((stack) => {
    const main = stack('Main');
    const kubectlLayer = new KubectlV34Layer(main, 'Kubectl');
    const cluster = new eksV1.Cluster(main, 'Cluster', { version: eksV1.KubernetesVersion.of('1.34'), kubectlLayer, authenticationMode });
    existingCluster(stack('Access'), { clusterName: cluster.clusterName }).grantAccess('Admin', { principal: role('admin'), policies: [AccessPolicy.clusterAdmin()] });
    authenticationMode === eksV1.AuthenticationMode.API || cluster.awsAuth.addMastersRole(importedRole(main, 'admin'));
  });
  const [rows, dual, api] = [eksV1.AuthenticationMode.CONFIG_MAP, eksV1.AuthenticationMode.API_AND_CONFIG_MAP, eksV1.AuthenticationMode.API].map(app);
  expect([await verdict(rows, dual), await verdict(dual, api)]).toEqual([[], []]);
});

test('a role that becomes its permission set collides, and diff gives the entryId that avoids it', async () => {
  const app = (principal: AccessPrincipal, entryId?: string) => synth((stack) => existingCluster(stack('Main')).grantAccess('Sso', { principal, entryId, ...VIEW }));
  const before = app(role('aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Read_Only_0123456789abcdef'));
  const { code, stdout } = await cli('diff', before, app(AccessPrincipal.fromPermissionSet('Read_Only')));
  const [, entryId] = /entry-collision.*entryId: '(\w+)'/.exec(stdout)!;
  expect([code, await cli('diff', before, app(AccessPrincipal.fromPermissionSet('Read_Only'), entryId))])
    .toMatchObject([1, { code: 0, stdout: "Nobody's access changes. No hazards.\n" }]);
});

test.each([
  [{ adopt: true }, /goes back to the rights that it had before[^]*access-remains.*only borrowed/],
  [{ removalPolicy: RemovalPolicy.RETAIN }, /access-remains.*keeps view in the whole cluster, since its entry is retained/],
  [{ adopt: true, removalPolicy: RemovalPolicy.RETAIN }, /access-remains.*retained/],
  [{ adopt: true, removalPolicy: RemovalPolicy.DESTROY }, /role\/bob loses all access[^]*No hazards/],
])('the removal of a grant with %j', async (options, expected) => {
  const app = (names: string[]) => synth((stack) => {
    const cluster = existingCluster(stack('Main'));
    names.forEach((name) => cluster.grantAccess(name, { principal: role(name), ...VIEW, ...options }));
  });
  expect((await cli('diff', app(['ann', 'bob']), app(['ann']))).stdout).toMatch(expected);
});

test('an entry that is retained and then adopted moves with no hazard, and one that is owned leaves a gap', async () => {
  const app = (where: string, options: object) => synth((stack) => {
    const stacks = { Main: stack('Main'), Next: stack('Next') };
    new AccessEntryGrant(stacks[where], 'Bob', { cluster: existingCluster(stacks.Main), principal: role('bob'), ...VIEW, ...options });
  });
  const owned = { adopt: true, removalPolicy: RemovalPolicy.DESTROY };
  const moves = [{ removalPolicy: RemovalPolicy.RETAIN }, owned, {}].map((options) => [app('Main', options), app('Next', owned)]);
  expect([await verdict(moves[0][0], moves[0][1]), await verdict(moves[1][0], moves[1][1]), await verdict(moves[2][0], moves[2][1])])
    .toEqual([[], ['access-interrupted'], ['entry-collision']]);
});

test('the last grant of a stack takes an export away that is still in use', async () => {
  const app = (granted: boolean) => synth((stack) => {
    const [cluster, people] = [newCluster(stack('Main')), stack('People')];
    granted && new AccessEntryGrant(people, 'Bob', { cluster, principal: role('bob'), ...VIEW });
  }, { '@aws-cdk/core:defaultCrossStackReferences': 'strong' });
  expect(await verdict(app(true), app(false))).toEqual(['export-in-use']);
});
