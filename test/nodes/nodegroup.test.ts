import { App, CfnParameter, Duration, Size, Stack, Tags } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { NodeImage, SelfManagedNodegroup, SelfManagedNodegroupProps, WindowsEdition, WindowsVersion } from '../../src';
import { A, ENTRY, existingCluster, flatten, importedRole, newCluster, newStack, only, properties, resources, warningIds, warnings } from '../app';

const GROUP = 'AWS::AutoScaling::AutoScalingGroup';
const windows = NodeImage.windows();
const bottlerocket = NodeImage.bottlerocket();
const types = (...names: string[]) => ({ instanceTypes: names.map((name) => new ec2.InstanceType(name)) });
type Props = Partial<SelfManagedNodegroupProps>;

function nodes(props: Props | ((stack: Stack) => Props) = {}, version = '1.35') {
  const stack = newStack();
  const cluster = existingCluster(stack, { version: eks.KubernetesVersion.of(version) });
  new SelfManagedNodegroup(stack, 'Nodes', { cluster, ...(typeof props === 'function' ? props(stack) : props) });
  return stack;
}

const launchData = (stack: Stack) => only(stack, 'AWS::EC2::LaunchTemplate').Properties.LaunchTemplateData;
const managedPolicies = (resource: any) => resource.ManagedPolicyArns.map((arn) => flatten(arn).split('/').pop());

describe('the image', () => {
  const al = (tail: string) => `eks/optimized-ami/1.35/amazon-linux-2023/${tail}/recommended/image_id`;
  test.each<[Props, string]>([
    [{}, al('x86_64/standard')],
    ...Object.entries({
      'm7g.large': 'arm64/standard',
      'a1.large': 'arm64/standard',
      'im4gn.large': 'arm64/standard',
      'm7i-flex.large': 'x86_64/standard',
      'u-6tb1.metal': 'x86_64/standard',
      'g5.xlarge': 'x86_64/nvidia',
      'gr6.4xlarge': 'x86_64/nvidia',
      'g5g.xlarge': 'arm64/nvidia',
      'p6-b200.48xlarge': 'x86_64/nvidia',
      'p6e-gb200.36xlarge': 'arm64/nvidia',
      'g4ad.xlarge': 'x86_64/standard',
      'inf2.xlarge': 'x86_64/neuron',
      'trn1n.32xlarge': 'x86_64/neuron',
    }).map(([name, tail]): [Props, string] => [types(name), al(tail)]),
    [types('m5.large', 'g5.xlarge'), al('x86_64/nvidia')],
    [{ image: bottlerocket, ...types('m7g.large') }, 'bottlerocket/aws-k8s-1.35/arm64/latest/image_id'],
    [{ image: NodeImage.bottlerocket({ fips: true }), ...types('g5.xlarge') }, 'bottlerocket/aws-k8s-1.35-nvidia-fips/x86_64/latest/image_id'],
    [{ image: windows }, 'ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1.35/image_id'],
    [{ image: NodeImage.windows({ version: WindowsVersion.SERVER_2025, edition: WindowsEdition.FULL }) },
      'ami-windows-latest/Windows_Server-2025-English-Full-EKS_Optimized-1.35/image_id'],
  ])('%#: follows from the family and the instance types', (props, parameter) => {
    const stack = nodes(props, '1.35');
    expect(Template.fromStack(stack).toJSON().Parameters[launchData(stack).ImageId.Ref].Default).toBe(`/aws/service/${parameter}`);
  });

  test('can be pinned, and then no deployment reads a parameter', () => {
    const stack = nodes({ image: NodeImage.amazonLinux2023({ amiId: 'ami-0123456789abcdef0' }) });
    expect(launchData(stack).ImageId).toBe('ami-0123456789abcdef0');
    expect(Object.keys(Template.fromStack(stack).toJSON().Parameters)).toEqual(['BootstrapVersion']);
  });
});

test.each<[string, Props | ((stack: Stack) => Props), RegExp, string?]>([
  ['two architectures', types('m5.large', 'm7g.large'), /m5.large is x86_64 and m7g.large is arm64/],
  ['two accelerators', types('g5.xlarge', 'inf2.xlarge'), /nvidia image and inf2.xlarge the neuron/],
  ['no instance type', types(), /at least one type/],
  ['a misspelt instance type', types('m5large'), /'m5large' is not an instance type/],
  ['a token with no architecture', (s) => types(new CfnParameter(s, 'Type').valueAsString), /Give the architecture prop/],
  ['Windows on Arm', { image: windows, ...types('m7g.large') }, /Windows does not run on Arm/],
  ['an image that does not exist', { image: NodeImage.amazonLinux2() }, /no AmazonLinux2 image for Kubernetes 1.35/],
  ['a version before the image', {}, /no AmazonLinux2023 image for Kubernetes 1.14/, '1.14'],
  ['a bad AMI', { image: NodeImage.bottlerocket({ amiId: 'latest' }) }, /amiId is 'latest'/],
  ['sizes out of order', { minSize: 3, maxSize: 2 }, /minSize 3, maxSize 2/],
  ['a desired size outside them', { minSize: 1, desiredSize: 4, maxSize: 2 }, /desiredSize 4/],
  ['a negative size', { minSize: -1 }, /minSize is -1/],
  ['a small volume', { image: windows, volume: { size: Size.gibibytes(30) } }, /30 GiB.*needs 50/],
  ['a profile with an unknown role', (s) => ({ instanceProfile: iam.InstanceProfile.fromInstanceProfileName(s, 'P', 'p') }), /Give the role prop too/],
  ['a long drain', { drain: { timeout: Duration.minutes(20) } }, /drain.timeout is 20 minutes/],
])('synth refuses %s', (_, props, message, version = '1.35') => {
  expect(() => nodes(props, version)).toThrow(new RegExp(`^Stack/Nodes: .*${message.source}`));
}, 60_000);

describe('the group', () => {
  test('has IMDSv2, encrypted gp3, the cluster tag and rolling updates', () => {
    const stack = nodes((scope) => ({ securityGroups: [ec2.SecurityGroup.fromSecurityGroupId(scope, 'Extra', 'sg-2')] }));
    expect(launchData(stack)).toMatchObject({
      MetadataOptions: { HttpTokens: 'required', HttpPutResponseHopLimit: 1 },
      BlockDeviceMappings: [{ DeviceName: '/dev/xvda', Ebs: { Encrypted: true, VolumeType: 'gp3', VolumeSize: 80 } }],
      SecurityGroupIds: ['sg-1', 'sg-2'],
    });
    const { Properties, UpdatePolicy } = only(stack, GROUP);
    expect([Properties.MinSize, Properties.MaxSize, Properties.DesiredCapacity]).toEqual(['2', '3', undefined]);
    expect(Properties.Tags).toContainEqual({ Key: 'kubernetes.io/cluster/prod', Value: 'owned', PropagateAtLaunch: true });
    expect(UpdatePolicy.AutoScalingRollingUpdate).toMatchObject({ MaxBatchSize: 1, MinInstancesInService: 2, PauseTime: 'PT3M' });
    expect(managedPolicies(only(stack, 'AWS::IAM::Role').Properties))
      .toEqual(['AmazonEKSWorkerNodePolicy', 'AmazonEC2ContainerRegistryPullOnly', 'AmazonEKS_CNI_Policy']);
  });

  test.each([[{ maxSize: 1 }, '1', '1', 0], [{ minSize: 2, maxSize: 2 }, '2', '2', 1], [{ desiredSize: 0 }, '0', '1', 0]])(
    'with %j leaves CloudFormation room to roll', (props, min, max, inService) => {
      const { Properties, UpdatePolicy } = only(nodes(props), GROUP);
      expect([Properties.MinSize, Properties.MaxSize, UpdatePolicy.AutoScalingRollingUpdate.MinInstancesInService]).toEqual([min, max, inService]);
    });

  test('mixes types and markets', () => {
    const stack = nodes({ ...types('m5.large', 'm6i.large'), spot: true, instancesDistribution: { onDemandBaseCapacity: 1 } });
    expect(only(stack, GROUP).Properties).toMatchObject({
      CapacityRebalance: true,
      MixedInstancesPolicy: {
        InstancesDistribution: { OnDemandBaseCapacity: 1, OnDemandPercentageAboveBaseCapacity: 0, SpotAllocationStrategy: 'price-capacity-optimized' },
        LaunchTemplate: { Overrides: [{ InstanceType: 'm5.large' }, { InstanceType: 'm6i.large' }] },
      },
    });
  });

  test("tells the autoscaler of its labels and taints, and never repeats a user's tag", () => {
    const stack = newStack();
    new SelfManagedNodegroup(stack, 'Nodes', {
      cluster: newCluster(stack, { clusterName: 'prod' }),
      autoscalerTags: true,
      labels: { a: 'b' },
      taints: [{ key: 't', value: 'v', effect: eks.TaintEffect.NO_EXECUTE }],
      tags: { 'k8s.io/cluster-autoscaler/prod': 'yes' },
    });
    expect(only(stack, GROUP).Properties.Tags.map(({ Key, Value }) => `${flatten(Key)}=${Value}`).filter((tag) => tag.startsWith('k8s.io'))).toEqual([
      'k8s.io/cluster-autoscaler/enabled=true',
      'k8s.io/cluster-autoscaler/node-template/label/a=b',
      'k8s.io/cluster-autoscaler/node-template/taint/t=v:NoExecute',
      'k8s.io/cluster-autoscaler/prod=yes',
    ]);
  });

  test('uses a given profile, and a bare role name for a profile of its own', () => {
    const given = nodes((s) => ({ role: importedRole(s, 'node'), instanceProfile: iam.InstanceProfile.fromInstanceProfileName(s, 'P', 'p') }));
    expect(flatten(launchData(given).IamInstanceProfile.Arn)).toBe(`${A}:instance-profile/p`);
    expect(only(nodes((s) => ({ role: importedRole(s, 'team/node') })), 'AWS::IAM::InstanceProfile').Properties.Roles).toEqual(['node']);
  });

  test("on IPv6 has the CNI's IPv6 rights in place of its IPv4 ones", () => {
    const stack = newStack();
    const { role } = new SelfManagedNodegroup(stack, 'Nodes', { cluster: existingCluster(stack, { serviceCidr: 'fd12::/108' }) });
    expect(managedPolicies(only(stack, 'AWS::IAM::Role').Properties)).not.toContain('AmazonEKS_CNI_Policy');
    expect(only(stack, 'AWS::IAM::Policy').Properties).toMatchObject({
      Roles: [stack.resolve(role.roleName)],
      PolicyDocument: { Statement: [{ Action: expect.arrayContaining(['ec2:AssignIpv6Addresses']) }, { Action: 'ec2:CreateTags' }] },
    });
  });

  test('with draining has a hook of its own, and all that serves the hook outlives it', () => {
    const stack = nodes({ drain: { timeout: Duration.minutes(5) } });
    const { Properties: { LifecycleHookSpecificationList: [hook], Tags: tags }, DependsOn } = only(stack, GROUP);
    const rule = only(stack, 'AWS::Events::Rule');
    expect(hook).toMatchObject({ LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING', DefaultResult: 'CONTINUE', HeartbeatTimeout: 900 });
    expect(rule.Properties.EventPattern.detail).toEqual({ LifecycleHookName: [hook.LifecycleHookName] });
    expect(rule.Properties.Targets[0].InputTransformer.InputTemplate).toBe('{"drain":<detail>,"timeoutSeconds":300}');
    expect(tags).toContainEqual({ Key: 'eks-access.dev/drain', Value: hook.LifecycleHookName, PropagateAtLaunch: false });
    expect(DependsOn).toEqual(expect.arrayContaining([rule.id, only(stack, 'AWS::Lambda::Permission').id]));
    expect(rule.DependsOn).toEqual([expect.stringMatching(/^AccessEntryEksAccessHandler/), expect.stringMatching(/^EksAccessHandler.*Drain/)]);
  });
});

describe('the entry', () => {
  test.each([[NodeImage.amazonLinux2023(), 'EC2_LINUX'], [bottlerocket, 'EC2_LINUX'], [windows, 'EC2_WINDOWS']])(
    "%#: is bare, whatever the stack's tags, and the group waits for it", (image, type) => {
      const stack = nodes({ image });
      Tags.of(stack).add('team', 'x');
      const entry = only(stack, ENTRY);
      expect(entry.Properties).toEqual({ ClusterName: 'prod', Type: type, PrincipalArn: { 'Fn::GetAtt': [only(stack, 'AWS::IAM::Role').id, 'Arn'] } });
      expect(only(stack, GROUP).DependsOn).toEqual([entry.id]);
    });

  test('is one for groups that share a role, and keeps its id when the first goes', () => {
    const build = (...ids: string[]) => {
      const stack = newStack();
      const cluster = existingCluster(stack);
      ids.forEach((id) => new SelfManagedNodegroup(stack, id, { cluster, role: importedRole(stack, 'node') }));
      return stack;
    };
    const both = build('ng1', 'ng2');
    const { id } = only(both, ENTRY);
    expect(Object.values(resources(both, GROUP)).map((group) => group.DependsOn)).toEqual([[id], [id]]);
    expect(only(build('ng2'), ENTRY).id).toBe(id);
  });

  test('cannot serve Linux and Windows at once', () => {
    const stack = newStack();
    const cluster = newCluster(stack);
    const { role } = new SelfManagedNodegroup(stack, 'Linux', { cluster });
    expect(() => new SelfManagedNodegroup(stack, 'Windows', { cluster, role, image: windows }))
      .toThrow(/^Stack\/Windows: .*'EC2_WINDOWS' here but 'EC2_LINUX' in Stack\/Linux. Use a separate role/);
  });

  test.each([
    ['its own role', 'One', () => undefined],
    ['an imported role', 'Base', (stack: Stack) => importedRole(stack, 'node')],
    ['a role from another stack', 'Roles', (_: Stack, roles: Stack) => new iam.Role(roles, 'Node', { assumedBy: new iam.AnyPrincipal() })],
  ])('for %s lives in %s, whichever stacks share it', (_, home, create) => {
    const base = newStack();
    const app = base.node.root as App;
    const [roles, one, two] = ['Roles', 'One', 'Two'].map((id) => newStack(app, id));
    const cluster = newCluster(base, { vpc: undefined });
    const first = new SelfManagedNodegroup(one, 'Nodes', { cluster, role: create(one, roles), image: windows });
    new SelfManagedNodegroup(two, 'Nodes', { cluster, role: first.role, image: windows });
    const stacks = { Base: base, Roles: roles, One: one, Two: two };
    expect(Object.keys(stacks).filter((id) => properties(stacks[id], ENTRY).length > 0)).toEqual([home]);
    expect(two.dependencies).toContain(stacks[home]);
    expect(base.dependencies).toEqual([]);
  });
});

describe('Windows', () => {
  test('groups turn on address management once, and removing them leaves the CNI', () => {
    const stack = newStack();
    const cluster = newCluster(stack, { vpcCni: { configurationValues: { env: { A: 'b' } } } });
    ['One', 'Two'].forEach((id) => new SelfManagedNodegroup(stack, id, { cluster, image: windows }));
    const addon = only(stack, 'AWS::EKS::Addon');
    expect(addon.Properties).toMatchObject({ ConfigurationValues: '{"enableWindowsIpam":"true","env":{"A":"b"}}', PreserveOnDelete: true });
    expect(managedPolicies(properties(stack, 'AWS::IAM::Role')[0])).toEqual(['AmazonEKSClusterPolicy', 'AmazonEKSVPCResourceController']);
    expect(Object.values(resources(stack, GROUP))[0].DependsOn).toContain(addon.id);
    expect(warningIds(stack)).toContain('windowsNeedsLinux');
  });

  test('beside a managed Linux group needs no warning', () => {
    const stack = newStack();
    const cluster = newCluster(stack);
    new SelfManagedNodegroup(stack, 'Windows', { cluster, image: windows });
    new eks.Nodegroup(stack, 'Linux', { cluster });
    expect(warningIds(stack)).not.toContain('windowsNeedsLinux');
  });

  test('refuses a second vpc-cni add-on', () => {
    const stack = newStack();
    const cluster = newCluster(stack);
    new eks.Addon(stack, 'Cni', { cluster, addonName: 'vpc-cni' });
    new SelfManagedNodegroup(stack, 'Windows', { cluster, image: windows });
    expect(() => Template.fromStack(stack)).toThrow(/Stack\/Cni\/Resource is a second vpc-cni.*vpcCni prop/);
  });

  test('on an existing cluster gets a warning that lists both needs', () => {
    expect(warnings(nodes({ image: windows }))).toEqual([expect.stringMatching(/AmazonEKSVPCResourceController.*"enableWindowsIpam":"true"/)]);
  });
});

test('a nodegroup is connectable, and shows its launch template', () => {
  const stack = newStack();
  const cluster = existingCluster(stack);
  const group = new SelfManagedNodegroup(stack, 'Nodes', { cluster });
  ec2.SecurityGroup.fromSecurityGroupId(stack, 'Database', 'sg-db').connections.allowFrom(group, ec2.Port.POSTGRES);
  expect(properties(stack, 'AWS::EC2::SecurityGroupIngress')).toMatchObject([{ GroupId: 'sg-db', SourceSecurityGroupId: 'sg-1', ToPort: 5432 }]);
  expect(stack.resolve(group.launchTemplate.launchTemplateId)).toEqual({ Ref: only(stack, 'AWS::EC2::LaunchTemplate').id });
});
