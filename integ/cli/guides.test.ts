/** The guides in docs/guides, step by step, while every identity calls the API server. The other tool's side is a stand-in, but for aws-eks-v2. */
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import * as path from 'node:path';
import * as cdk from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { transformSync } from 'esbuild';
import * as yaml from 'yaml';
import { bindByName, rightsOf } from './rights';
import { Engineer, parsed } from './run';
import * as library from '../../src';
import { CALLS, CLUSTER, CREATOR, STAGES, Scenario, grant, importCluster } from '../access/scenario';
import { POLICY_PREFIX } from '../bed/aws/access-policies';
import { RunOptions } from '../bed/cloudformation/run';

const world = Scenario.forEachTest();
const engineer = Engineer.forEachTest(world);
const [BOTH, ENTRIES, API] = [STAGES.dualBoth, STAGES.dualEntries, STAGES.api].map((stage) => ({ ...stage, withAdminRole: false }));
const NODE_ROW = { username: 'system:node:{{EC2PrivateDNSName}}', groups: ['system:bootstrappers', 'system:nodes'] };

let admin: string; let developer: string; let ci: string; let managed: string; let nodes: string;
let callers: [string, string][];
beforeEach(async () => {
  [admin, developer, ci, managed, nodes] = ['role/team/admin', 'user/dev', 'role/ci', 'role/managed', 'role/nodes'].map((each) => world.principal(each));
  callers = [
    [admin, CALLS.admin], [developer, CALLS.developer], [ci, CALLS.developer], [managed, CALLS.node], [nodes, CALLS.node], [CREATOR, CALLS.admin],
  ];
  await bindByName(world, 'User', "dev's \"own\" name");
});

const allRights = () => Promise.all(callers.map(([arn]) => rightsOf(world, arn)));

/** Nobody is refused during it, and everyone has the same rules after it. */
async function step(work: (options: RunOptions) => Promise<unknown>): Promise<void> {
  const before = await allRights();
  await world.withNoRefusal(callers, work);
  expect(await allRights()).toEqual(before);
}

/** `diff` must first find no hazard, and no change of anybody's rights. The handler's own are new. */
async function deploy(assembly: string): Promise<void> {
  const { code, clusters: [{ hazards, changes }] } = parsed(await engineer.live('diff', assembly, '--format', 'json'));
  const changed = changes.filter(({ principal, gains, loses, mayNow, mayNoLonger }) =>
    !/handler|role\/eks-access\//.test(principal) && [gains, loses, mayNow, mayNoLonger].flat().length > 0);
  expect({ code, hazards, changed }).toEqual({ code: 0, hazards: [], changed: [] });
  await step((watched) => world.deploy(assembly, watched));
}

async function printed(...args: string[]): Promise<string> {
  const { code, stdout } = await engineer.live(...args);
  expect(code).toBe(0);
  return stdout;
}

/** The function that a command printed. */
function compiled(source: string): (cluster: library.IAccessManagedCluster) => void {
  const module = { exports: {} };
  new Function('module', 'require', transformSync(source, { loader: 'ts', format: 'cjs' }).code)(module, (name) => (name === 'aws-cdk-lib' ? cdk : library));
  return Object.values<any>(module.exports)[0];
}

const ownApp = (settings, ...parts: ((cluster: library.IAccessManagedCluster) => void)[]) => world.synth((stack) => {
  const cluster = importCluster(stack('Access'), settings);
  parts.forEach((part) => part(cluster));
});

async function finishInApiMode(change: () => Promise<unknown>): Promise<void> {
  expect(parsed(await engineer.live('audit', '--format', 'json')).apiMode).toEqual({ safe: true, obstacles: [] });
  await step(change);
  expect(world.bed.eks.cluster(CLUSTER).mode).toBe('API');
}

const setMode = (mode: string) => async () => world.bed.eks.cluster(CLUSTER).changeMode(mode);

/** A cluster whose admin, CI role and self-managed nodes have only rows. */
async function clusterWithRows(mode: string, more: object[] = []) {
  const live = world.existingCluster(mode);
  const mapRoles = yaml.stringify([{ rolearn: admin.replace('team/', ''), username: 'admin', groups: ['system:masters'] }, { rolearn: nodes, ...NODE_ROW }, ...more]);
  await world.writeAwsAuth({ mapRoles });
  await world.bed.eks.addManagedCompute(live, 'managed', managed);
  return live;
}

test('from aws-eks', async () => {
  await clusterWithRows('CONFIG_MAP', [{ rolearn: ci, username: 'ci', groups: ['developers'] }, { rolearn: developer, username: 'dev', groups: ['developers'] }]);
  await step(setMode('API_AND_CONFIG_MAP'));
  const grants = compiled(await printed('migrate', '--format', 'typescript'));
  await deploy(ownApp(BOTH, grants));
  await deploy(ownApp(ENTRIES, grants));
  await finishInApiMode(setMode('API'));
  await deploy(ownApp(API, grants));
});

test('from aws-eks-v2', async () => {
  const common = { clusterName: CLUSTER, version: eks.KubernetesVersion.of('1.35') };
  const capacity = { defaultCapacityType: eks.DefaultCapacityType.NODEGROUP };
  const before = world.synth((stack) => {
    const cluster = new eks.Cluster(stack('Main'), 'Cluster', { ...common, ...capacity });
    cluster.grantClusterAdmin('Admin', admin);
    cluster.grantAccess('Dev', developer, [eks.AccessPolicy.fromAccessPolicyName('AmazonEKSViewPolicy', { accessScopeType: eks.AccessScopeType.CLUSTER })]);
  });
  await world.deploy(before);
  const [{ roleArn }] = world.bed.eks.cluster(CLUSTER).managed.values();
  callers = [[admin, CALLS.admin], [developer, CALLS.developer], [roleArn, CALLS.node], [CREATOR, CALLS.admin]];
  const after = (ids: string[]) => world.synth((stack) => {
    const main = stack('Main');
    const cluster = new library.AccessManagedCluster(main, 'Cluster', { ...common, fromEksV2: capacity });
    grant(main, 'Admin', cluster, admin, { policies: [library.AccessPolicy.clusterAdmin()], keepLogicalId: ids[0] });
    grant(main, 'Dev', cluster, developer, { policies: [library.AccessPolicy.view()], keepLogicalId: ids[1] });
  });
  const advice = [...(await engineer.run('diff', before, after([]))).stdout.matchAll(/entry-collision.*keepLogicalId: '(\w+)'/g)].map(([, id]) => id);
  expect(await engineer.run('diff', before, after(advice))).toMatchObject({ code: 0, stdout: "Nobody's access changes. No hazards.\n" });
  await deploy(after(advice));
});

test("from eksctl, and then from the CLI's stack into an app", async () => {
  await clusterWithRows('API_AND_CONFIG_MAP', [{ rolearn: ci, username: 'ci', groups: ['developers'] }]);
  const eksctlStack = (policy: cdk.RemovalPolicy) => world.synth((stack) => new CfnAccessEntry(stack('eksctl-prod-accessentry-A'), 'AccessEntry', {
    clusterName: CLUSTER, principalArn: developer, kubernetesGroups: ['developers'], username: "dev's \"own\" name",
  }).applyRemovalPolicy(policy));
  await world.deploy(eksctlStack(cdk.RemovalPolicy.DESTROY));
  await step((watched) => world.deploy(eksctlStack(cdk.RemovalPolicy.RETAIN), watched));
  await step((watched) => world.destroy('eksctl-prod-accessentry-A', watched));

  const [config, rows] = [yaml.parse(await printed('import', '--format', 'yaml')), yaml.parse(await printed('migrate'))];
  config.accessConfig.accessEntries.push(...rows.accessConfig.accessEntries);
  const synth = async (...flags: string[]) => {
    const folder = fs.mkdtempSync(path.join(world.bed.folder, 'eksctl-'));
    fs.writeFileSync(path.join(folder, 'access.yaml'), yaml.stringify(config));
    expect(await engineer.run('synth', path.join(folder, 'access.yaml'), '--existing', '--adopt', ...flags, '--out', path.join(folder, 'out'))).toMatchObject({ code: 0 });
    return path.join(folder, 'out');
  };
  await deploy(await synth('--access-mechanism', 'BOTH'));
  await deploy(await synth());
  await finishInApiMode(() => printed('update-authentication-mode', '--authentication-mode', 'API', '--approve'));

  config.accessConfig.authenticationMode = 'API';
  await deploy(await synth('--retain-entries'));
  const source = await printed('import');
  expect(source).toContain('The stack eks-access-on-prod holds the entry of');
  await deploy(ownApp(API, compiled(source)));
  await step((watched) => world.destroy('eks-access-on-prod', watched));
  await world.destroy('Access');
  expect(world.entries()).toEqual([managed]);
});

test('from Terraform', async () => {
  const live = await clusterWithRows('API_AND_CONFIG_MAP');
  live.createEntry({ principalArn: developer, kubernetesGroups: ['developers'], username: "dev's \"own\" name" });
  live.createEntry({ principalArn: ci });
  live.associate(ci, `${POLICY_PREFIX}AmazonEKSEditPolicy`, { type: 'namespace', namespaces: ['default', 'dev-*'] });
  live.associate(ci, `${POLICY_PREFIX}AmazonEKSSecretReaderPolicy`, { type: 'cluster' });
  world.bed.iam.remove(live.createEntry({ principalArn: world.principal('role/gone') }).principal);

  const { entries, leftOut } = JSON.parse(await printed('import', '--format', 'json'));
  expect([entries.map(({ PrincipalArn }) => PrincipalArn), leftOut.map(({ reason }) => reason)])
    .toEqual([[ci, CREATOR, developer], [expect.stringContaining('no longer exists'), expect.stringContaining('managed nodegroup, so EKS owns its entry')]]);
  const script = 'import ast, json, sys; print(json.dumps([n.value for n in ast.walk(ast.parse(sys.stdin.read())) if isinstance(n, ast.Constant)]))';
  expect(JSON.parse(execFileSync('python3', ['-c', script], { input: await printed('import', '--format', 'python'), encoding: 'utf8' })))
    .toEqual(expect.arrayContaining([ci, 'dev-*', "dev's \"own\" name", 'AmazonEKSSecretReaderPolicy']));

  const parts = [compiled(await printed('import')), compiled(await printed('migrate', '--format', 'typescript'))];
  await deploy(ownApp(BOTH, ...parts));
  await deploy(ownApp(ENTRIES, ...parts));
  await finishInApiMode(setMode('API'));
  await deploy(ownApp(API, ...parts));
});

test('offboarding: a borrowed entry is given back, and an owned one goes', async () => {
  const live = world.existingCluster('API');
  live.createEntry({ principalArn: admin });
  live.associate(admin, `${POLICY_PREFIX}AmazonEKSClusterAdminPolicy`, { type: 'cluster' });
  const app = (options?: object) => ownApp(API, (cluster) => {
    cluster.grantAccess('Ci', { principal: library.AccessPrincipal.fromArn(ci), kubernetesGroups: ['developers'] });
    options && cluster.grantAccess('Leaver', { principal: library.AccessPrincipal.fromArn(admin), policies: [library.AccessPolicy.view()], adopt: true, ...options });
  });
  const [borrowed, owned, gone] = [app({}), app({ removalPolicy: cdk.RemovalPolicy.DESTROY }), app()];
  await world.deploy(borrowed);
  expect(await engineer.run('diff', borrowed, gone)).toMatchObject({ code: 1, stdout: expect.stringMatching(/access-remains.*perhaps cluster-admin/) });
  expect(await engineer.live('diff', gone))
    .toMatchObject({ code: 1, stdout: expect.stringMatching(/NEW CLUSTER ADMIN: \S+admin [^]*access-remains.*gets back cluster-admin/) });
  await world.deploy(gone);
  expect([await world.status(admin, CALLS.admin), (await engineer.live('audit', gone, '--principal', 'admin')).stdout])
    .toEqual([200, expect.stringContaining(`${admin} is not in the assembly, and has cluster-admin`)]);

  await world.deploy(owned);
  expect(await engineer.live('diff', gone)).toMatchObject({ code: 0, stdout: expect.stringContaining(`${admin} loses all access`) });
  await world.deploy(gone);
  expect([await world.status(admin, CALLS.developer), parsed(await engineer.live('audit', gone, '--principal', 'admin', '--format', 'json')).findings]).toEqual([401, []]);
});

test('audit names a row of ours that no stack holds, and the way to follow a permission set that was made again', async () => {
  const live = world.existingCluster('API_AND_CONFIG_MAP');
  await world.writeAwsAuth({ mapRoles: `- {rolearn: '${ci}', username: ci, groups: [eks-access:cluster-admins]}` });
  world.bed.iam.remove(live.createEntry({ principalArn: world.principal('role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admin_0123456789abcdef') }).principal);
  expect(await engineer.live('audit')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/principal-gone.*permission set Admin was made again.*-c cdk-eks-access:refresh=[^]*left-behind.*eks-access:cluster-admins/),
  });
});
