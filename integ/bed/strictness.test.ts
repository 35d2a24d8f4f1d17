/** Where AWS refuses, fails or surprises, the models do too. Each app here is plain CloudFormation, so that the product plays no part. */
import * as fs from 'node:fs';
import * as path from 'node:path';
import { App, CfnOutput, CfnResource, Fn, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { Bed } from './bed';
import { bootFrom } from './judges/user-data';

let bed: Bed;
beforeAll(async () => { bed = await Bed.start(); });
afterEach(() => bed.reset());
afterAll(() => bed?.stop());

function synth(build, env = undefined) {
  const app = new App({ outdir: fs.mkdtempSync(path.join(bed.folder, 'assembly-')) });
  const stack = new Stack(app, 'Stack', { env });
  build((id, type, properties) => new CfnResource(stack, id, { type: `AWS::${type}`, properties }), stack);
  return app.synth().directory;
}

const deploy = (build, options = {}, env = undefined) => bed.cloudFormation.deploy(synth(build, env), options);
const trusting = (Service) => ({ Statement: [{ Effect: 'Allow', Action: 'sts:AssumeRole', Principal: { Service } }] });
const allowing = (Action) => [{ PolicyName: 'own', PolicyDocument: { Statement: [{ Effect: 'Allow', Action, Resource: '*' }] } }];

function cluster(add, more = {}) {
  const role = add('Role', 'IAM::Role', { AssumeRolePolicyDocument: trusting('eks.amazonaws.com') });
  const basics = { Name: 'main', Version: '1.34', AccessConfig: { AuthenticationMode: 'API' }, ResourcesVpcConfig: { SubnetIds: ['subnet-1'] } };
  return add('Cluster', 'EKS::Cluster', { ...basics, RoleArn: role.getAtt('Arn'), ...more });
}

function lambda(add, stack, source, actions, more = {}) {
  const folder = fs.mkdtempSync(path.join(bed.folder, 'code-'));
  fs.writeFileSync(path.join(folder, 'index.js'), source);
  const { s3BucketName, s3ObjectKey } = new Asset(stack, 'Code', { path: folder });
  const role = add('FunctionRole', 'IAM::Role', { AssumeRolePolicyDocument: trusting('lambda.amazonaws.com'), Policies: allowing(actions) });
  const Code = { S3Bucket: s3BucketName, S3Key: s3ObjectKey };
  return add('Function', 'Lambda::Function', { Runtime: 'nodejs24.x', Handler: 'index.handler', Timeout: 60, Code, Role: role.getAtt('Arn'), ...more });
}

test('clusters of one name in two accounts and regions are two clusters', async () => {
  const other = { account: '444455556666', region: 'eu-west-1' };
  const { arn } = bed.iam.addRole({ name: 'intern' });
  await deploy((add) => cluster(add));
  await deploy((add) => add('Entry', 'EKS::AccessEntry', { ClusterName: cluster(add).ref, PrincipalArn: arn }), {}, other);
  const clusters = [bed.eks.cluster('main'), bed.in(other).eks.cluster('main')];
  expect(clusters[1].arn).toBe('arn:aws:eks:eu-west-1:444455556666:cluster/main');
  const statuses = await Promise.all(clusters.map(async (each) => (await bed.kubeAs(arn, 'laptop', each).request('GET', '/api')).status));
  expect(statuses).toEqual([401, 200]);
});

test.each([
  ["an export of the cluster's CA", /Max length of 1024/, (add, stack) =>
    new CfnOutput(stack, 'Ca', { exportName: 'ca', value: cluster(add).getAtt('CertificateAuthorityData').toString() })],
  ['a managed policy that AWS does not have', /does not exist/, (add) =>
    add('Role', 'IAM::Role', { AssumeRolePolicyDocument: trusting('ec2.amazonaws.com'), ManagedPolicyArns: ['arn:aws:iam::aws:policy/AmazonEBSCSIDriverPolicy'] })],
  ['long user data', /16384/, (add) => add('Template', 'EC2::LaunchTemplate', { LaunchTemplateData: { UserData: Fn.base64('x'.repeat(16_385)) } })],
  ['a version that EKS has retired', /unsupported Kubernetes version/, (add) => cluster(add, { Version: '1.29' })],
  ['an IPv6 cluster in IPv4 subnets', /IPv6 CIDR/, (add) => cluster(add, {
    KubernetesNetworkConfig: { IpFamily: 'ipv6' },
    ResourcesVpcConfig: { SubnetIds: [add('Subnet', 'EC2::Subnet', { VpcId: 'vpc-1' }).ref] },
  })],
])('%s is refused', async (_, reason, build) => {
  await expect(deploy(build)).rejects.toThrow(reason);
});

test('a version goes up by one, may go back, and is not taken back by a rollback', async () => {
  const at = (Version, options?) => deploy((add) => add('After', 'SSM::Parameter', { Value: Version }).addDependency(cluster(add, { Version })), options);
  await at('1.34');
  await expect(at('1.36')).rejects.toThrow('from 1.34 to 1.36');
  await expect(at('1.33')).rejects.toThrow('from 1.34 to 1.33');
  await at('1.35');
  await at('1.34');
  await expect(at('1.35', { fail: ({ logicalId }) => logicalId === 'After' ? 'before' : undefined })).rejects.toMatchObject({ status: 'UPDATE_ROLLBACK_FAILED' });
  expect(bed.eks.cluster('main').version).toBe('1.35');
});

test('a managed nodegroup takes a version update only by itself', async () => {
  const NodeRole = bed.iam.addRole({ name: 'nodes' }).arn;
  const group = (Version, Labels) =>
    deploy((add) => add('Nodes', 'EKS::Nodegroup', { ClusterName: cluster(add).ref, NodegroupName: 'a', NodeRole, Version, Labels }));
  await group('1.33', { a: '1' });
  await expect(group('1.34', { a: '2' })).rejects.toThrow('cannot be combined with other updates');
  await bed.cloudFormation.destroy('Stack');
  await group('1.33', { a: '1' });
  await group('1.34', { a: '1' });
  expect(bed.eks.cluster('main').managed.get('a')).toMatchObject({ version: '1.34', rollouts: 1 });
});

test("EKS makes a logging cluster's log group, which then collides, unless it is imported", async () => {
  const app = (withGroup) => (add) => {
    cluster(add, { Logging: { ClusterLogging: { EnabledTypes: [{ Type: 'audit' }] } } });
    withGroup && add('Logs', 'Logs::LogGroup', { LogGroupName: '/aws/eks/main/cluster' }).applyRemovalPolicy(RemovalPolicy.RETAIN);
  };
  await deploy(app(false));
  await expect(deploy(app(true))).rejects.toThrow('already exists');
  expect((await deploy(app(true), { importExisting: true })).map(({ action }) => action)).toEqual(['import']);
});

test('an import changes nothing, takes nothing from another stack, and comes alone', async () => {
  const { arn } = bed.iam.addRole({ name: 'dev' });
  const live = bed.eks.addCluster({ name: 'main', mode: 'API', creatorArn: arn });
  const app = (extra) => synth((add) => {
    add('Entry', 'EKS::AccessEntry', { ClusterName: 'main', PrincipalArn: arn }).applyRemovalPolicy(RemovalPolicy.DESTROY);
    extra && add(extra, 'EKS::AccessEntry', { ClusterName: 'main', PrincipalArn: arn }).applyRemovalPolicy(RemovalPolicy.RETAIN);
  });
  await expect(bed.cloudFormation.import(app('Other'), 'Stack', { Entry: `${arn}|main` })).rejects.toThrow('during import operations: [Other]');
  await bed.cloudFormation.import(app(''), 'Stack', { Entry: `${arn}|main` });
  expect(live.entry(arn).policies.size).toBe(1);
  await expect(bed.cloudFormation.import(app('Other'), 'Stack', { Other: `${arn}|main` })).rejects.toThrow('already exists in stack');
  await bed.cloudFormation.destroy('Stack');
  expect(live.entries.size).toBe(0);
});

describe('an Auto Scaling group', () => {
  const group = (rolling, Description = 'first') => deploy((add) => {
    const profile = add('Profile', 'IAM::InstanceProfile', { Roles: [add('Role', 'IAM::Role', { AssumeRolePolicyDocument: trusting('ec2.amazonaws.com') }).ref] });
    const ImageId = '{{resolve:ssm:/aws/service/bottlerocket/aws-k8s-1.34/x86_64/latest/image_id}}';
    const UserData = Fn.base64('[settings.kubernetes]\ncluster-name = "main"\n');
    const template = add('Template', 'EC2::LaunchTemplate', { LaunchTemplateData: { ImageId, UserData, IamInstanceProfile: { Name: profile.ref } } });
    const LaunchTemplate = { LaunchTemplateId: template.ref, Version: template.getAtt('LatestVersionNumber') };
    add('Group', 'AutoScaling::AutoScalingGroup', { AutoScalingGroupName: 'nodes', MinSize: '2', MaxSize: '3', LaunchTemplate })
      .addOverride('UpdatePolicy.AutoScalingRollingUpdate', rolling);
    add('Unrelated', 'SSM::Parameter', { Value: Description });
  });

  test('is rolled by an unrelated change once there is a new image', async () => {
    await group({ MinInstancesInService: 2 });
    await group({ MinInstancesInService: 2 }, 'second');
    const { instances, terminated } = bed.autoScaling.group('nodes');
    expect(terminated).toEqual([]);
    bed.ec2.releaseImages();
    await group({ MinInstancesInService: 2 }, 'third');
    expect([instances.length, terminated.length, instances[0].imageId === terminated[0].imageId]).toEqual([2, 2, false]);
  });

  test.each([[{ MinInstancesInService: 3 }, /must be less than/], [{ WaitOnResourceSignals: true }, /Received 0 SUCCESS/]])(
    'is not rolled with %j', async (policy, reason) => {
      await group(policy);
      bed.ec2.releaseImages();
      await expect(group(policy)).rejects.toThrow(reason);
    });
});

test.each([[true, []], [false, ['stuck']]])("a function's interface goes only if its role still may delete it (%s)", async (keeps, states) => {
  const app = (inVpc) => (add, stack) => {
    const subnet = add('Subnet', 'EC2::Subnet', { VpcId: 'vpc-1' });
    lambda(add, stack, '', inVpc || keeps ? 'ec2:*' : 'logs:*', inVpc && { VpcConfig: { SubnetIds: [subnet.ref], SecurityGroupIds: [] } });
  };
  await deploy(app(true));
  await deploy(app(false));
  expect(bed.ec2.interfaces.map(({ state }) => state)).toEqual(states);
  expect(await bed.cloudFormation.destroy('Stack').then(() => true, () => false)).toBe(keeps);
});

test('a function runs on Node.js 24, and can get an event twice, late, and again', async () => {
  const source = `exports.handler = async (event) => {
    console.log(event.RequestType, process.versions.node.split('.')[0]);
    await fetch(event.ResponseURL, { method: 'PUT', body: JSON.stringify({ ...event, Status: 'SUCCESS', PhysicalResourceId: 'a' }) });
  };`;
  const app = (Value) => (add, stack) =>
    add('Custom', 'CloudFormation::CustomResource', { ServiceToken: lambda(add, stack, source, 'logs:*', { FunctionName: 'f' }).getAtt('Arn'), Value });
  await deploy(app(1), { deliver: () => 'twice' });
  await expect(deploy(app(2), { deliver: ({ ResourceProperties }) => ResourceProperties.Value === '2' ? 'late' : undefined })).rejects.toThrow('did not receive');
  const { events } = bed.cloudFormation;
  await bed.cloudFormation.redeliver(events[1]);
  expect(bed.logs.group('/aws/lambda/f').text).toBe('Create 24\nCreate 24\nUpdate 24\nUpdate 24\n');
  const times = events.map(({ ResponseURL }) => new URL(ResponseURL).searchParams.get('X-Amz-Date'));
  expect([...new Set(times)].sort()).toEqual(times);
});

test('a function that breaks aws-auth fails the test', async () => {
  const check = await bed.beforeInvocation();
  await bed.plane.admin.post('/api/v1/namespaces/kube-system/configmaps', { metadata: { name: 'aws-auth' }, data: { mapRoles: '- username: {{x}}' } });
  await check();
  expect(() => bed.endpoint.throwFaults()).toThrow('aws-iam-authenticator cannot read');
});

describe('user data', () => {
  const cluster2023 = { name: 'main', apiServerEndpoint: 'https://a.test', certificateAuthority: 'Y2E=', cidr: '172.20.0.0/16' };
  const linux = (kubelet) => `MIME-Version: 1.0\nContent-Type: application/node.eks.aws\n\n${JSON.stringify({ spec: { cluster: cluster2023, kubelet } })}`;
  const windows = (rest) => `<powershell>\n& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1" -EKSClusterName 'main' ${rest}\n</powershell>`;

  test.each([
    [linux({ flags: ['--node-labels=a=b'], config: { maxPods: 110 } }), undefined],
    [linux({ config: { maxPods: '110' } }), expect.stringContaining('maxPods')],
    [linux({ config: { maxPod: 110 } }), expect.stringContaining('unknown field')],
    [linux({ flags: ['--container-runtime=remote'] }), expect.stringContaining('unknown flag')],
    [windows("-KubeletExtraArgs '--node-labels=a=b'"), undefined],
    [windows("-KubeletExtraArgs '--node-labels=node-role.kubernetes.io/x=y'"), expect.stringContaining('node-role')],
    [windows("-KubeletExtraArgs 'it's'"), expect.stringContaining('PowerShell')],
    ['[settings.kubernetes]\ncluster-name = "prod-"\n', expect.stringContaining('label value')],
  ])('%j has the problem %s', (text, problem) => {
    expect(bootFrom(text).problem).toEqual(problem);
  });
});
