import * as fs from 'node:fs';
import * as path from 'node:path';
import { NestedStack } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { ENGINEER, Engineer, parsed, runCli } from './run';
import { AccessEntryGrant, AccessPolicy, AccessPrincipal, SelfManagedNodegroup } from '../../src';
import { A, CALLS, CLUSTER, CREATOR, STAGES, Scenario, grant, newCluster } from '../access/scenario';
import { POLICY_PREFIX } from '../bed/aws/access-policies';
import { AwsError } from '../bed/aws/service';

const world = Scenario.forEachTest();
const engineer = Engineer.forEachTest(world);
const DEVELOPERS = { kubernetesGroups: ['developers'] };
const VIEW = `${POLICY_PREFIX}AmazonEKSViewPolicy`;
const DUAL = 'API_AND_CONFIG_MAP';

const writes = () => world.bed.endpoint.calls.filter(({ action }) => !/:(Describe|List|Get)/.test(action)).map(({ action }) => action);

function file(name: string, content: string): string {
  const target = path.join(fs.mkdtempSync(path.join(world.bed.folder, 'file-')), name);
  fs.writeFileSync(target, content);
  return target;
}

/** An app with generated names, a permission set and a nested stack, under both mechanisms. */
function team(): string {
  world.principal('role/aws-reserved/sso.amazonaws.com/AWSReservedSSO_Admin_0123456789abcdef');
  const developer = world.principal('user/alice');
  return world.synth((stack) => {
    const main = stack('Main');
    const cluster = newCluster(main, { ...STAGES.dualBoth, withAdminRole: false });
    const role = new iam.Role(main, 'CiRole', { path: '/ci/', assumedBy: new iam.AccountRootPrincipal() });
    new SelfManagedNodegroup(main, 'Nodes', { cluster });
    new AccessEntryGrant(main, 'Admins', { cluster, principal: AccessPrincipal.fromPermissionSet('Admin'), policies: [AccessPolicy.clusterAdmin()] });
    new AccessEntryGrant(main, 'Ci', { cluster, principal: AccessPrincipal.fromRole(role), ...DEVELOPERS });
    grant(new NestedStack(main, 'Team'), 'Alice', cluster, developer, { ...DEVELOPERS, username: 'alice' });
  });
}

describe('report', () => {
  test('names the construct behind each live principal, and shows what was added by hand', async () => {
    const assembly = team();
    await world.deploy(assembly);
    world.bed.eks.cluster(CLUSTER).createEntry({ principalArn: world.principal('role/by-hand') });
    const [{ principals }] = parsed(await engineer.live('report', assembly, '--format', 'json')).clusters;
    const about = (part: string) => principals.find(({ arn }) => arn.includes(part));
    expect(principals.map(({ arn }) => arn.toLowerCase()).sort()).toEqual(world.entries());
    expect(['AWSReservedSSO_Admin', 'role/ci/', 'alice', 'NodesRole', 'by-hand'].map((part) => about(part).declaredBy))
      .toEqual([['Main/Admins'], ['Main/Ci'], ['Main/Team/Alice'], ['Main/Nodes'], []]);
    expect([about('alice'), about('AWSReservedSSO')]).toMatchObject([{ username: 'alice', overridesRow: true }, { clusterAdmin: true }]);
  });

  test('reads aws-auth from the cluster, as the caller or as --role-arn, and says so if neither may', async () => {
    const reader = world.bed.iam.addRole({ name: 'reader', trust: [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { AWS: ENGINEER } }] }).arn;
    const cluster = world.existingCluster(DUAL);
    await world.writeAwsAuth({ mapRoles: `- {rolearn: '${reader}', username: reader, groups: [system:masters]}` });
    const report = (...more: string[]) => engineer.run('report', '--cluster', CLUSTER, ...more);
    const shown = { code: 0, stderr: '', stdout: expect.stringMatching(/role\/reader +cluster-admin +whole cluster +aws-auth +mapRoles\[0\]/) };
    expect(await report()).toEqual({ code: 3, stdout: '', stderr: expect.stringMatching(/does not let you in\. Give --role-arn/) });
    expect(await report('--role-arn', reader)).toEqual(shown);
    cluster.createEntry({ principalArn: ENGINEER });
    expect(await report()).toMatchObject({ code: 3, stderr: expect.stringContaining('does not let you get kube-system/aws-auth') });
    cluster.associate(ENGINEER, VIEW, { type: 'namespace', namespaces: ['kube-system'] });
    expect(await report()).toEqual(shown);
  });

  test('reads 3,000 entries, every page of them, many at once, and with progress', async () => {
    const cluster = world.existingCluster('API');
    for (let index = 1; index < 3000; index++) {
      const { principal } = cluster.createEntry({ principalArn: world.principal(`role/team-${index}`) });
      cluster.associate(principal.arn, VIEW, { type: 'namespace', namespaces: [`team-${index}`] });
    }
    const pageSize = jest.replaceProperty(world.bed.eks, 'pageSize', 100);
    // No entry is served until eight are asked for at once.
    const waiting: (() => void)[] = [];
    world.bed.endpoint.beforeCall = ({ action }) => (action !== 'eks:DescribeAccessEntry' || waiting.length >= 8 ? undefined : new Promise((resolve) => {
      if (waiting.push(resolve) === 8) {
        waiting.forEach((release) => release());
      }
    }));
    const result = await engineer.run('report', '--cluster', CLUSTER, '--format', 'json').finally(() => pageSize.restore());
    const [{ principals: [creator, ...others] }] = parsed(result).clusters;
    expect([creator.arn, others.length]).toEqual([CREATOR, 2999]);
    expect(others.filter(({ arn, policies }) => arn !== `${A}:role/${policies[0].namespaces}`)).toEqual([]);
    expect(result.stderr.trim().split('\n')).toEqual(Array.from({ length: 10 }, (_, tenth) => `Reading access entries: ${300 * (tenth + 1)} of 3000`));
  });
});

describe('AWS', () => {
  test('credentials and the region can come from a profile', async () => {
    world.existingCluster('API');
    const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN, AWS_ENDPOINT_URL } = world.bed.environment(ENGINEER);
    const keys = `aws_access_key_id=${AWS_ACCESS_KEY_ID}\naws_secret_access_key=${AWS_SECRET_ACCESS_KEY}\naws_session_token=${AWS_SESSION_TOKEN}`;
    const AWS_CONFIG_FILE = file('config', `[profile work]\nregion=us-east-1\n${keys}\n[profile nowhere]\n${keys}\n`);
    const report = (...more: string[]) => runCli(['report', '--cluster', CLUSTER, ...more], { AWS_ENDPOINT_URL, AWS_CONFIG_FILE, AWS_SHARED_CREDENTIALS_FILE: '/dev/null' });
    expect(await report('--profile', 'work')).toMatchObject({ code: 0, stdout: expect.stringContaining(CREATOR) });
    expect(await report('--profile', 'nowhere', '--region', 'us-east-1')).toMatchObject({ code: 0 });
    expect(await report('--profile', 'nowhere')).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining('No region is set') });
  });

  test('a refusal or a wrong name is one line', async () => {
    world.existingCluster('API');
    expect(await runCli(['audit', '--cluster', CLUSTER], world.bed.environment(CREATOR)))
      .toEqual({ code: 3, stdout: '', stderr: expect.stringMatching(/^eks-access: Could not read the cluster prod: .*eks:DescribeCluster.*\n$/) });
    expect(await engineer.run('audit', '--cluster', 'prdo'))
      .toEqual({ code: 2, stdout: '', stderr: 'eks-access: There is no cluster prdo in us-east-1. Check the name, the region and --profile.\n' });
  });

  test('throttling is ridden out, however many calls it hits, and so is a failure of the service', async () => {
    const cluster = world.existingCluster('API');
    const arns = Array.from({ length: 110 }, (_, index) => world.principal(`role/team-${index}`));
    arns.forEach((principalArn) => cluster.createEntry({ principalArn }));
    // More policies than fit a page.
    ['Admin', 'Edit', 'View', 'AdminView'].forEach((name) => cluster.associate(CREATOR, `${POLICY_PREFIX}AmazonEKS${name}Policy`, { type: 'cluster' }));
    const seen = new Set<string>();
    world.bed.endpoint.beforeCall = ({ action, resource }) => {
      if (seen.size < seen.add(action + resource).size) {
        throw action === 'eks:DescribeCluster' ? new AwsError('ServerException', 'Try again', 500) : new AwsError('ThrottlingException', 'Rate exceeded', 429);
      }
    };
    const [{ principals: [creator, ...others] }] = parsed(await engineer.run('report', '--cluster', CLUSTER, '--format', 'json')).clusters;
    expect([creator.policies.length, others.map(({ arn }) => arn)]).toEqual([5, arns.sort()]);
  });
});

describe('audit', () => {
  const audit = async (...args: string[]) => {
    const { findings, ...rest } = parsed(await engineer.live('audit', ...args, '--format', 'json'));
    return { ...rest, faults: findings.filter(({ severity }) => severity === 'fault').map(({ kind, message }) => `${kind}: ${message}`) };
  };

  test('finds no drift after a deployment, and then each change made by hand', async () => {
    const assembly = team();
    await world.deploy(assembly);
    expect(await audit(assembly)).toMatchObject({ code: 0, faults: [], apiMode: { safe: true } });

    const cluster = world.bed.eks.cluster(CLUSTER);
    cluster.deleteEntry(world.entries().find((arn) => arn.includes('role/ci/'))!);
    cluster.associate(`${A}:user/alice`, VIEW, { type: 'cluster' });
    cluster.createEntry({ principalArn: world.principal('role/intruder'), ...DEVELOPERS });
    const { code, faults, apiMode } = await audit(assembly);
    expect([code, apiMode.safe, ...faults.sort()]).toEqual([
      1,
      false,
      expect.stringMatching(/^drift: The access entry of \S+role\/ci\/\S+ \(Main\/Ci\) is missing/),
      `drift: The access entry of ${A}:user/alice (Main/Team/Alice) also has view in the whole cluster.`,
      `undeclared: ${A}:role/intruder is not in the assembly, and has the group developers.`,
    ]);
  });

  test('flags an entry whose role has gone, and one that is older than its role and so refuses it', async () => {
    const cluster = world.existingCluster('API');
    const [gone, again] = ['role/gone', 'role/again'].map((each) => cluster.createEntry({ principalArn: world.principal(each), ...DEVELOPERS }).principal);
    [gone, again].forEach((principal) => world.bed.iam.remove(principal));
    world.bed.iam.addRole({ name: 'again', createdAt: new Date(Date.now() + 5000) });
    expect(await audit()).toMatchObject({ code: 1, faults: [expect.stringMatching(/^principal-gone: \S+gone /), expect.stringMatching(/^principal-recreated: \S+again /)] });
    expect(await world.status(again.arn, CALLS.developer)).toBe(401);
  });

  test('flags rows that are dead, duplicated or shadowed, and says who holds API mode back', async () => {
    const [pathed, twice, demoted] = ['role/team/pathed', 'role/twice', 'role/demoted'].map((each) => world.principal(each));
    world.existingCluster(DUAL).createEntry({ principalArn: demoted });
    const rows = [[pathed, 'developers'], [twice, 'system:masters'], [twice, 'developers'], [demoted, 'developers']];
    await world.writeAwsAuth({ mapRoles: JSON.stringify(rows.map(([rolearn, group]) => ({ rolearn, username: 'u', groups: [group] }))) });
    expect(await audit()).toMatchObject({
      code: 1,
      faults: [/^row-dead: mapRoles\[0\]/, /^row-duplicated: mapRoles\[1\]/, /^row-shadowed: mapRoles\[3\].* lacks the group developers/].map((each) => expect.stringMatching(each)),
      apiMode: { safe: false, obstacles: [`${twice} would lose all access, because it is only in aws-auth.`] },
    });
    expect([await world.status(pathed, CALLS.developer), await world.status(twice, CALLS.admin), await world.status(demoted, CALLS.developer)])
      .toEqual([401, 403, 403]);
    expect((await engineer.live('audit')).stdout).toMatch(/^Cluster prod \(mode API_AND_CONFIG_MAP, 111122223333, us-east-1\)\n {2}FAULT \(row-dead\)[^]*API mode is not safe yet:[^]*3 faults\.\n$/);
  });
});

describe('update-authentication-mode', () => {
  const toMode = (mode: string, ...more: string[]) => engineer.live('update-authentication-mode', '--authentication-mode', mode, ...more);

  test('shows its plan, acts only when approved, takes one step at a time, and then has nothing to do', async () => {
    const cluster = world.existingCluster('CONFIG_MAP');
    expect(await toMode('API')).toEqual({
      code: 0,
      stdout: expect.stringMatching(/1\. CONFIG_MAP -> API_AND_CONFIG_MAP: .*\n {2}2\. API_AND_CONFIG_MAP -> API: /),
      stderr: 'Nothing was changed. Add --approve to carry out this plan.\n',
    });
    expect(writes()).toEqual([]);
    expect(await toMode('API', '--approve')).toMatchObject({ code: 0, stderr: expect.stringMatching(/Taking prod to API_AND_CONFIG_MAP[^]*Taking prod to API /) });
    expect(await toMode('API', '--approve')).toMatchObject({ code: 0, stdout: expect.stringContaining('nothing to do') });
    expect(await toMode(DUAL, '--approve')).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot go back') });
    expect([cluster.mode, writes()]).toEqual(['API', ['eks:UpdateClusterConfig', 'eks:UpdateClusterConfig']]);
  });

  test('refuses API while someone would lose access, or nobody can tell, unless it is forced', async () => {
    const [cluster, developer] = [world.existingCluster(DUAL), world.principal('role/dev')];
    await world.writeAwsAuth({ mapRoles: `- {rolearn: '${developer}', username: dev, groups: [developers]}` });
    expect(await toMode('API', '--approve')).toMatchObject({ code: 1, stderr: expect.stringContaining(`${developer} would lose all access`) });
    expect(await engineer.run('update-authentication-mode', '--cluster', CLUSTER, '--authentication-mode', 'API', '--approve'))
      .toMatchObject({ code: 1, stderr: expect.stringContaining('Nobody can tell who would lose access') });
    expect([cluster.mode, await world.status(developer, CALLS.developer)]).toEqual([DUAL, 200]);
    expect(await toMode('API', '--approve', '--force')).toMatchObject({ code: 0, stderr: expect.stringContaining(`warning: ${developer} would lose`) });
    expect(await world.status(developer, CALLS.developer)).toBe(401);
  });

  test('warns that the entry which EKS makes for a managed nodegroup lacks what Windows nodes on that role need', async () => {
    const [cluster, nodes] = [world.existingCluster('CONFIG_MAP'), world.principal('role/nodes')];
    cluster.managed.set('linux', { roleArn: nodes, type: 'EC2_LINUX' });
    await world.writeAwsAuth({ mapRoles: `- {rolearn: '${nodes}', username: 'system:node:{{EC2PrivateDNSName}}', groups: [system:nodes, eks:kube-proxy-windows]}` });
    expect(await world.status(nodes, CALLS.windowsNode)).toBe(200);
    expect(parsed(await engineer.live('migrate', '--format', 'json'))).toMatchObject({ entries: [], apiSafeAfterwards: false });
    expect(await toMode(DUAL, '--approve')).toMatchObject({ code: 0, stderr: expect.stringContaining(`warning: ${nodes} would lose the group eks:kube-proxy-windows`) });
    expect(await world.status(nodes, CALLS.windowsNode)).toBe(403);
  });

  test("sends the owner of this library's stack to that stack", async () => {
    await world.deploy(world.synth((stack) => newCluster(stack('Main'), STAGES.configMap)));
    expect(await toMode(DUAL, '--approve')).toMatchObject({ code: 1, stderr: expect.stringContaining('belongs to the stack Main, which cdk-eks-access synthesized. Change that stack instead') });
    expect(writes()).toEqual([]);
  });

  test("takes an eksctl file, and warns that eksctl's stack will drift", async () => {
    const cluster = world.existingCluster(DUAL);
    cluster.tags['aws:cloudformation:stack-name'] = 'eksctl-prod-cluster';
    const config = file('cluster.yaml', 'apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod, region: us-east-1}\n'
      + 'accessConfig: {authenticationMode: API}\nfargateProfiles: [{name: unsupported}]\n');
    expect(await engineer.run('update-authentication-mode', '-f', config, '--approve', '--aws-auth', file('aws-auth.yaml', 'kind: ConfigMap')))
      .toMatchObject({ code: 0, stderr: expect.stringContaining('warning: prod belongs to the stack eksctl-prod-cluster, which will drift') });
    expect(cluster.mode).toBe('API');
  });
});

test("synth --existing writes aws-auth rows in CONFIG_MAP mode, and leaves other people's alone", async () => {
  const [developer, other] = [world.principal('role/dev'), world.principal('role/other')];
  world.existingCluster('CONFIG_MAP');
  await world.writeAwsAuth({ mapRoles: `- {rolearn: '${other}', username: other, groups: [developers]}\n` });
  const config = file('cluster.yaml', 'apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod, region: us-east-1}\n'
    + `iamIdentityMappings: [{arn: '${developer}', groups: [developers]}]\n`);
  const out = path.join(path.dirname(config), 'out');
  expect(await engineer.run('synth', config, '--existing', '--admin-role', CREATOR, '--out', out)).toMatchObject({ code: 0 });
  expect(await engineer.live('diff', out)).toMatchObject({ code: 0, stdout: expect.stringContaining(`+ ${developer} gains the group developers\n`) });
  await world.deploy(out);
  expect([await world.status(developer, CALLS.developer), await world.status(other, CALLS.developer)]).toEqual([200, 200]);
});
