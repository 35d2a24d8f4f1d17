import * as fs from 'node:fs';
import { CfnCondition, CfnParameter, Fn, NestedStack, Stack, Stage } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks';
import * as eksV2 from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { synth } from './assembly';
import { cli, file, fixture, json, onTerminal, scratch } from './run';
import { AccessEntryGrant, AccessMechanism, AccessPolicy, AccessPrincipal, AuthenticationMode, SelfManagedNodegroup } from '../../src';
import { A, VERSION, existingCluster, newCluster, role } from '../app';

const newRole = (stack: Stack, id: string, props = {}) => new iam.Role(stack, id, { assumedBy: new iam.AccountRootPrincipal(), ...props });

async function summary(directory: string) {
  return (await json('report', directory)).clusters.map(({ name, principals }) => [name, ...principals.map((each) =>
    `${each.principal} | ${each.policies.map(({ name: policy }) => policy.slice(9, -6)).join() || each.type} | ${each.mechanism} | ${each.declaredBy}`)]);
}

const team = synth((stack) => {
  const main = stack('Main');
  const cluster = newCluster(main, { clusterName: 'prod' });
  new SelfManagedNodegroup(main, 'Linux', { cluster });
  cluster.grantAccess('Admins', { principal: AccessPrincipal.fromRole(newRole(main, 'AdminRole')), policies: [AccessPolicy.clusterAdmin()] });
  cluster.grantAccess('Read', { principal: role('dev'), policies: [AccessPolicy.view({ namespaces: ['default'] })], kubernetesGroups: ['a|b'] });
  cluster.grantAccess('Write', { principal: role('dev'), policies: [AccessPolicy.edit({ namespaces: ['dev-*', 'test'] })] });
});

test('the table says who has what, where, how and from which construct', async () => {
  expect(await cli('report', team)).toEqual({
    code: 0,
    stderr: '',
    stdout: `Cluster prod (mode API, 111122223333, us-east-1, created by Main/Cluster, 4 principals)

PRINCIPAL                           ACCESS         WHERE          THROUGH       DECLARED BY
Main/AdminRole                      cluster-admin  whole cluster  access entry  Main/Cluster/Admins
arn:aws:iam::111122223333:role/dev  edit           dev-*, test    access entry  Main/Cluster/Read, Main/Cluster/Write
                                    view           default
                                    group a|b      by RBAC
the cluster's creator               cluster-admin  whole cluster  access entry  Main/Cluster
Main/Linux/Role                     Linux node     whole cluster  access entry  Main/Linux
`,
  });
});

test('colour is for terminals that want it', async () => {
  jest.replaceProperty(process, 'env', { TERM: 'xterm-256color' });
  expect((await onTerminal('report', team)).stdout).toContain('\u001b[31mcluster-admin\u001b[39m');
  process.env.NO_COLOR = '1';
  expect((await onTerminal('report', team)).stdout).not.toContain('\u001b');
  jest.restoreAllMocks();
});

test('JSON and Markdown say the same', async () => {
  const { formatVersion, clusters } = await json('report', team);
  expect([formatVersion, clusters[0].principals[1]]).toEqual([1, {
    principal: `${A}:role/dev`,
    arn: `${A}:role/dev`,
    kind: 'principal',
    rbac: [],
    type: 'STANDARD',
    mechanism: 'access entry',
    clusterAdmin: false,
    policies: [{ name: 'AmazonEKSEditPolicy', namespaces: ['dev-*', 'test'] }, { name: 'AmazonEKSViewPolicy', namespaces: ['default'] }],
    groups: ['a|b'],
    declaredBy: ['Main/Cluster/Read', 'Main/Cluster/Write'],
    overridesRow: false,
  }]);
  expect((await cli('report', team, '--format', 'markdown')).stdout).toContain(
    `| \`${A}:role/dev\` | edit<br>view<br>group a\\|b | dev-\\*, test<br>default<br>by RBAC | access entry | \`Main/Cluster/Read\`<br>\`Main/Cluster/Write\` |`);
});

test.each(['strong', 'weak'])('it follows %s references through stages, stacks and nested stacks', async (strength) => {
  const directory = synth((_, app) => {
    const stage = new Stage(app, 'Prod');
    const [base, people] = [new Stack(stage, 'Base'), new Stack(stage, 'People')];
    const cluster = newCluster(base, { bootstrapClusterCreatorAdminPermissions: false });
    const nested = new NestedStack(people, 'Team');
    new AccessEntryGrant(people, 'Sso', { cluster, principal: AccessPrincipal.fromPermissionSet('Admin'), policies: [AccessPolicy.clusterAdmin()] });
    new AccessEntryGrant(nested, 'Ci', { cluster, principal: AccessPrincipal.fromRole(newRole(base, 'Ci')), policies: [AccessPolicy.edit()] });
    new AccessEntryGrant(nested, 'Own', { cluster, principal: AccessPrincipal.fromRole(newRole(people, 'Own', { roleName: 'own', path: '/x/' })) });
    new SelfManagedNodegroup(nested, 'Nodes', { cluster, drain: {} });
  }, { '@aws-cdk/core:defaultCrossStackReferences': strength });
  expect(await summary(directory)).toEqual([[
    'Prod/Base/Cluster',
    'permission set Admin | ClusterAdmin | access entry | Prod/People/Sso',
    'Prod/Base/Ci | Edit | access entry | Prod/People/Team/Ci',
    'role/x/own | STANDARD | access entry | Prod/People/Team/Own',
    expect.stringMatching(/^Prod\/People\/Team \(handler\) \| ClusterAdmin/),
    'Prod/People/Team/Nodes/Role | EC2_LINUX | access entry | Prod/People/Team/Nodes',
  ]]);
});

test("it reads the CDK's own EKS modules", async () => {
  const directory = synth((stack) => {
    const [old, next] = [stack('Old'), stack('Recent')];
    const kubectlLayer = lambda.LayerVersion.fromLayerVersionArn(old, 'Layer', 'arn:aws:lambda:us-east-1:111122223333:layer:kubectl:1');
    const { awsAuth } = new eks.Cluster(old, 'Cluster', { version: eks.KubernetesVersion.of('1.34'), kubectlLayer });
    awsAuth.addMastersRole(newRole(old, 'Masters'));
    awsAuth.addAccount('012345678901');
    new eksV2.Cluster(next, 'Cluster', { version: VERSION, mastersRole: newRole(next, 'Masters') });
  });
  expect(await summary(directory)).toEqual([[
    'Old/Cluster',
    'Old/Masters | ClusterAdmin | aws-auth | Old/Cluster/AwsAuth/manifest',
    'everyone in the account 012345678901 | STANDARD | aws-auth | Old/Cluster/AwsAuth/manifest',
    "the cluster's creator | ClusterAdmin | creator | Old/Cluster",
    'Old/Cluster/NodegroupDefaultCapacity/NodeGroupRole | EC2_LINUX | aws-auth | Old/Cluster/AwsAuth/manifest',
  ], [
    'Recent/Cluster',
    'Recent/Masters | ClusterAdmin | access entry | Recent/Cluster/mastersRoleAccess',
    "the cluster's creator | ClusterAdmin | access entry | Recent/Cluster",
    'Recent/Cluster/ClusternodePoolRole | AutoNode | access entry | Recent/Cluster',
  ]]);
});

test('one role in two clusters is declared by the grant for each', async () => {
  const directory = synth((stack) => {
    const main = stack('Main');
    ['blue', 'green'].forEach((clusterName) => existingCluster(main, { clusterName }, clusterName).grantAccess('Dev', { principal: role('dev') }));
  });
  expect(await summary(directory)).toEqual(['blue', 'green'].map((name) => [name, `${A}:role/dev | STANDARD | access entry | Main/${name}/Dev`]));
});

test('what only a deployment knows is shown by its name, and a false condition hides an entry', async () => {
  const directory = synth((stack) => {
    const main = stack('Main');
    existingCluster(main, { clusterName: Fn.importValue('shared:name') }).grantAccess('Given', {
      principal: AccessPrincipal.fromArn(new CfnParameter(main, 'Arn').valueAsString), entryId: 'given', policies: [AccessPolicy.view()],
    });
    for (const region of ['us-east-1', 'eu-west-1']) {
      new eks.CfnAccessEntry(main, region, { clusterName: 'other', principalArn: `${A}:role/${region}` }).cfnOptions.condition =
        new CfnCondition(main, `In${region}`, { expression: Fn.conditionEquals(Fn.ref('AWS::Region'), region) });
    }
  });
  expect(await summary(directory)).toEqual([
    ['export shared:name', 'parameter Arn | View | access entry | Main/Existing/Given'],
    ['other', `${A}:role/us-east-1 | STANDARD | access entry | Main/us-east-1`],
  ]);
});

test('an entry that has a row beneath it says so', async () => {
  const directory = synth((stack) => {
    existingCluster(stack('Main'), { authenticationMode: AuthenticationMode.API_AND_CONFIG_MAP, accessMechanism: AccessMechanism.BOTH })
      .grantAccess('Admin', { principal: role('team/admin'), policies: [AccessPolicy.clusterAdmin()] });
  });
  expect((await cli('report', directory)).stdout).toMatch(/role\/team\/admin +cluster-admin +whole cluster +access entry, over aws-auth +Main\/Existing\/Admin\n/);
});

test('an aws-auth file is reported with the rows that do nothing', async () => {
  const [{ principals, notes }] = (await json('report', '--aws-auth', fixture('terraform-dump.yaml'))).clusters;
  expect(principals.map(({ declaredBy }) => declaredBy)).toEqual([['mapRoles[2]'], ['mapRoles[0]']]);
  expect(notes).toEqual(['mapRoles[1]', 'mapRoles[3]', 'mapUsers[0]'].map((place) => expect.stringContaining(`${place} (arn:`)));
});

test('names cannot steer a terminal or write Markdown', async () => {
  const rows = JSON.stringify([{ rolearn: `${A}:role/a`, groups: ['\u001b[2J\n<img src=x> [a](b) @team `'] }]);
  const source = file(JSON.stringify({ kind: 'ConfigMap', data: { mapRoles: rows } }));
  expect((await cli('report', '--aws-auth', source)).stdout).toContain('group \\u001b[2J\\u000a<img');
  expect((await cli('report', '--aws-auth', source, '--format', 'markdown')).stdout).toContain('\\<img src=x\\> \\[a\\](b) @&#8203;team \\` |');
});

describe('a mistake gets a message and exit code 2', () => {
  const assembly = (template: unknown, manifest: object = {}) => {
    const directory = scratch();
    const artifacts = { Main: { type: 'aws:cloudformation:stack', environment: 'aws://unknown-account/unknown-region', properties: { templateFile: 'main.json' } } };
    fs.writeFileSync(`${directory}/manifest.json`, JSON.stringify({ version: '48.0.0', artifacts, ...manifest }));
    fs.writeFileSync(`${directory}/main.json`, typeof template === 'string' ? template : JSON.stringify(template));
    return directory;
  };
  const circle = { Resources: { A: { Type: 'AWS::EKS::Cluster', Properties: { Name: { Ref: 'A' } } } } };

  test.each<[string, () => string[]]>([
    ['Give one thing to report on', () => ['report']],
    ['it does not exist', () => ['report', `${scratch()}/missing`]],
    ['it has no manifest.json', () => ['report', scratch()]],
    ['main.json is not valid JSON', () => ['report', assembly('{"Resources":')]],
    ['is not a CloudFormation template', () => ['report', assembly({ Resources: { A: null } })]],
    ['is damaged', () => ['report', assembly({}, { artifacts: { Main: { type: 'aws:cloudformation:stack' } } })]],
    ['the lookup vpc is pending', () => ['report', assembly({}, { missing: [{ key: 'vpc' }] })]],
    ['go round in a circle', () => ['report', assembly(circle)]],
    ['nested more than 200 deep', () => ['report', assembly(`{"Metadata":${'['.repeat(5000)}${']'.repeat(5000)}}`)]],
    ['Main/A is not a valid AWS::EKS::AccessEntry', () => ['report', assembly({ Resources: { A: { Type: 'AWS::EKS::AccessEntry' } } })]],
    ['Allowed choices are table, json, markdown, html', () => ['report', team, '--format', 'pdf']],
    ["is not a cluster's name", () => ['report', '--cluster', 'arn:aws:eks:us-east-1:111122223333:cluster/prod']],
    ['Give two cloud assemblies', () => ['diff', team]],
    ['The kinds are last-admin', () => ['diff', team, team, '--allow', 'all']],
    ['Give the cluster to audit', () => ['audit']],
    ['Give what to migrate', () => ['migrate']],
    ['Give --cluster NAME and --authentication-mode MODE', () => ['update-authentication-mode', '--cluster', 'prod']],
    ['cannot be used with option', () => ['update-authentication-mode', '-f', 'cluster.yaml', '--cluster', 'prod']],
    ['has no accessConfig.authenticationMode', () => ['update-authentication-mode', '-f',
      file('apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: prod, region: us-east-1}')]],
  ])('%s', async (message, args) => {
    const { code, stdout, stderr } = await cli(...args());
    expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(message) });
    expect(stderr).not.toMatch(/^\s+at /m);
  });
});

test.each(['report', 'who-can', 'can', 'paths', 'import', 'diff', 'audit', 'migrate', 'update-authentication-mode'])('%s --help has examples and the exit codes', async (command) => {
  expect(await cli(command, '--help')).toMatchObject({ code: 0, stdout: expect.stringMatching(`Examples:\n  eks-access ${command} [^]*Exit codes:`) });
});
