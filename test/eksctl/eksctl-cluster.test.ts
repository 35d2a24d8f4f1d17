import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { parse as parseToml } from 'smol-toml';
import { parse } from 'yaml';
import { HEAD, folder, saved } from './file';
import { AccessMechanism, EksctlCluster, EksctlClusterProps } from '../../src';
import { A, ENTRY, flatten, importedRole, newApp, only, policiesOf, properties, resources, warnings } from '../app';

const GROUP = 'AWS::AutoScaling::AutoScalingGroup';
const CLUSTER = 'AWS::EKS::Cluster';
const EXISTING_VPC = `vpc:
  id: vpc-1
  cidr: 10.0.0.0/16
  subnets:
    private:
      eu-west-1a: {id: subnet-a}
      second: {id: subnet-b, az: eu-west-1b}
    public:
      eu-west-1a: {id: subnet-p}
`;

function whole(content: string | Buffer, props: (stack: Stack) => Partial<EksctlClusterProps> = () => ({})) {
  const stack = new Stack(newApp(), 'Stack', { env: { region: 'eu-west-1' } });
  new EksctlCluster(stack, 'File', { file: saved(content), ...props(stack) });
  return stack;
}

/** The body begins on line 6. */
const read = (body: string, props?: (stack: Stack) => Partial<EksctlClusterProps>) => whole(HEAD + body, props);
const launchData = (stack: Stack) => properties(stack, 'AWS::EC2::LaunchTemplate').map((template) => template.LaunchTemplateData);

describe('the cluster', () => {
  test("has eksctl's defaults, and no Lambda function", () => {
    const stack = read('nodeGroups: [{name: ng}]');
    expect(only(stack, CLUSTER).Properties).toMatchObject({
      Name: 'shop',
      Version: '1.34',
      AccessConfig: { AuthenticationMode: 'API_AND_CONFIG_MAP', BootstrapClusterCreatorAdminPermissions: true },
      ResourcesVpcConfig: { EndpointPublicAccess: true, EndpointPrivateAccess: false },
      KubernetesNetworkConfig: { ServiceIpv4Cidr: '10.100.0.0/16' },
    });
    expect(properties(stack, 'AWS::EC2::Subnet').map((subnet) => subnet.CidrBlock)).toEqual([0, 32, 64, 96, 128, 160].map((n) => `192.168.${n}.0/19`));
    expect(properties(stack, 'AWS::EC2::NatGateway')).toHaveLength(1);
    expect(only(stack, GROUP).Properties).toMatchObject({ MinSize: '2', MaxSize: '2' });
    expect(only(stack, GROUP).Properties.VPCZoneIdentifier.map(flatten)).toEqual(Array(3).fill(expect.stringContaining('PublicSubnet')));
    expect(launchData(stack)[0]).toMatchObject({ InstanceType: 'm5.large', MetadataOptions: { HttpPutResponseHopLimit: 2 } });
    expect(resources(stack, 'AWS::Lambda::Function')).toEqual({});
  });

  test('takes zones, NAT, endpoints, logs, encryption, tags and OIDC', () => {
    const stack = read(`  version: 1.30
  tags: {cost: 007}
availabilityZones: [eu-west-1a, eu-west-1c]
vpc: {cidr: 10.1.0.0/16, nat: {gateway: HighlyAvailable}, publicAccessCIDRs: [203.0.113.0/24]}
cloudWatch: {clusterLogging: {enableTypes: ['*'], logRetentionInDays: 60}}
secretsEncryption: {keyARN: 'arn:aws:kms:eu-west-1:111122223333:key/k'}
iam: {withOIDC: yes}`);
    const cluster = only(stack, CLUSTER).Properties;
    expect(cluster).toMatchObject({
      Version: '1.30',
      KubernetesNetworkConfig: { ServiceIpv4Cidr: '172.20.0.0/16' },
      ResourcesVpcConfig: { EndpointPrivateAccess: true, PublicAccessCidrs: ['203.0.113.0/24'] },
      EncryptionConfig: [{ Provider: { KeyArn: 'arn:aws:kms:eu-west-1:111122223333:key/k' } }],
      Tags: expect.arrayContaining([{ Key: 'cost', Value: '007' }]),
    });
    expect(cluster.Logging.ClusterLogging.EnabledTypes).toHaveLength(5);
    expect(properties(stack, 'AWS::EC2::NatGateway')).toHaveLength(2);
    expect(only(stack, 'AWS::Logs::LogGroup').Properties.RetentionInDays).toBe(60);
    expect(properties(stack, 'AWS::IAM::OIDCProvider')).toHaveLength(1);
    expect(warnings(stack)).toContainEqual(expect.stringMatching(/:9: vpc.publicAccessCIDRs: the private endpoint is turned on too/));
  });

  test('uses an existing VPC, whose subnets groups pick by privacy, zone, key or id', () => {
    const stack = read(`${EXISTING_VPC}nodeGroups:
- {name: a}
- {name: b, privateNetworking: true}
- {name: c, privateNetworking: true, availabilityZones: [eu-west-1b]}
- {name: d, subnets: [second, subnet-other]}`);
    expect(resources(stack, 'AWS::EC2::VPC')).toEqual({});
    expect(only(stack, CLUSTER).Properties.ResourcesVpcConfig.SubnetIds).toEqual(['subnet-p', 'subnet-a', 'subnet-b']);
    expect(properties(stack, GROUP).map((group) => group.VPCZoneIdentifier))
      .toEqual([['subnet-p'], ['subnet-a', 'subnet-b'], ['subnet-b'], ['subnet-b', 'subnet-other']]);
  });
});

describe('nodeGroups', () => {
  test('take sizes, spot, volumes, labels, taints and commands', () => {
    const stack = read(`${EXISTING_VPC}nodeGroups:
- name: spot
  minSize: 1
  maxSize: 5
  desiredCapacity: 3
  instancesDistribution: {instanceTypes: [t4g.small, t4g.medium], maxPrice: 0.017, onDemandPercentageAboveBaseCapacity: 50}
  volumeSize: 100
  ebsOptimized: true
  disablePodIMDS: true
  labels: {gpu: 0, spot: true}
  taints: {special: "yes:NoSchedule"}
  propagateASGTags: true
  kubeletExtraConfig: {kubeReserved: {cpu: 300m}, maxParallelImagePulls: 5, serializeImagePulls: no}
  preBootstrapCommands: [echo hello]
  targetGroupARNs: ['arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/a/1']`);
    expect(only(stack, GROUP).Properties).toMatchObject({
      MinSize: '1',
      MaxSize: '5',
      DesiredCapacity: '3',
      TargetGroupARNs: [expect.stringContaining('targetgroup/a')],
      MixedInstancesPolicy: { InstancesDistribution: { SpotMaxPrice: '0.017', OnDemandPercentageAboveBaseCapacity: 50 } },
      Tags: expect.arrayContaining([expect.objectContaining({ Key: 'k8s.io/cluster-autoscaler/node-template/taint/special', Value: 'yes:NoSchedule' })]),
    });
    const [data] = launchData(stack);
    expect(data).toMatchObject({
      EbsOptimized: true, BlockDeviceMappings: [{ Ebs: { VolumeSize: 100 } }], MetadataOptions: { HttpPutResponseHopLimit: 1 },
    });
    expect(data.ImageId.Ref).toContain('arm64');
    expect(flatten(data.UserData)).toContain('"serializeImagePulls": false');
    expect(flatten(data.UserData)).toMatch(/"maxParallelImagePulls": 5[^]*nodegroup-name=spot,gpu=0,spot=true[^]*special=yes:NoSchedule[^]*echo hello/);
  });

  test("open SSH through Bottlerocket's admin container, and private nodes only to the VPC", () => {
    const stack = read(`${EXISTING_VPC}nodeGroups:
- {name: a, amiFamily: Bottlerocket, privateNetworking: true, ssh: {allow: true, publicKeyName: k}, bottlerocket: {settings: {motd: hi}}}`);
    const [data] = launchData(stack);
    expect(data.KeyName).toBe('k');
    expect(parseToml(flatten(data.UserData)).settings).toMatchObject({ 'motd': 'hi', 'host-containers': { admin: { enabled: true } } });
    expect(only(stack, 'AWS::EC2::SecurityGroup').Properties.SecurityGroupIngress).toMatchObject([{ CidrIp: '10.0.0.0/16', FromPort: 22 }]);
  });

  test('get each policy once', () => {
    const stack = read(`${EXISTING_VPC}nodeGroups:
- name: a
  iam:
    attachPolicyARNs: ['arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy', '${A}:policy/own']
    withAddonPolicies: {cloudWatch: true, autoScaler: true, ebs: false}`);
    const role = properties(stack, 'AWS::IAM::Role')[1];
    expect(role.ManagedPolicyArns.map((arn) => flatten(arn).split('/').pop())).toEqual([
      'AmazonSSMManagedInstanceCore', 'CloudWatchAgentServerPolicy', 'AmazonEKSWorkerNodePolicy', 'own',
      'AmazonEC2ContainerRegistryPullOnly', 'AmazonEKS_CNI_Policy',
    ]);
    expect(role.Policies[0].PolicyDocument.Statement[0].Action).toContain('autoscaling:SetDesiredCapacity');
  });

  test("share an existing role's one entry, also with accessEntries", () => {
    const iam = `iam: {instanceRoleARN: '${A}:role/node', instanceProfileARN: '${A}:instance-profile/node'}`;
    const stack = read(`${EXISTING_VPC}nodeGroups: [{name: a, ${iam}}, {name: b, ${iam}}]
accessConfig: {accessEntries: [{principalARN: '${A}:role/node', type: EC2_Linux}]}`);
    expect(only(stack, ENTRY).Properties).toMatchObject({ PrincipalArn: `${A}:role/node`, Type: 'EC2_LINUX' });
    expect(resources(stack, 'AWS::IAM::InstanceProfile')).toEqual({});
  });
});

test('managedNodeGroups get no entry, and only their own user data', () => {
  const stack = read(`${EXISTING_VPC}managedNodeGroups:
- {name: a, instanceTypes: [g5g.xlarge], spot: true, desiredCapacity: 3, taints: [{key: k, effect: NoExecute}], maxPodsPerNode: 40}
- {name: b, amiFamily: WindowsServer2022FullContainer}`);
  expect(properties(stack, 'AWS::EKS::Nodegroup')).toMatchObject([
    { AmiType: 'AL2023_ARM_64_NVIDIA', CapacityType: 'SPOT', ScalingConfig: { MinSize: 3, MaxSize: 3, DesiredSize: 3 }, Taints: [{ Effect: 'NO_EXECUTE' }] },
    { AmiType: 'WINDOWS_FULL_2022_x86_64', Labels: { 'alpha.eksctl.io/nodegroup-name': 'b' } },
  ]);
  const [linux, windows] = launchData(stack);
  expect(parse(/\{[^]*\}/.exec(flatten(linux.UserData))![0]).spec).toEqual({ kubelet: { config: { maxPods: 40 } } });
  expect([linux.ImageId, linux.IamInstanceProfile, windows.UserData]).toEqual([undefined, undefined, undefined]);
  expect(resources(stack, ENTRY)).toEqual({});
  expect(only(stack, 'AWS::EKS::Addon').Properties.ConfigurationValues).toBe('{"enableWindowsIpam":"true"}');
});

test('addons come before or after the nodes, and vpc-cni stays one', () => {
  const stack = read(`${EXISTING_VPC}nodeGroups: [{name: w, amiFamily: WindowsServer2019CoreContainer}]
addons:
- {name: vpc-cni, version: 1.19.2-eksbuild.1, configurationValues: "env: {A: b}"}
- {name: eks-pod-identity-agent}
- name: aws-ebs-csi-driver
  podIdentityAssociations: [{serviceAccountName: ebs, permissionPolicyARNs: ['${A}:policy/ebs']}]`);
  const [[cniId, cni], [agentId], [, ebs]] = Object.entries(resources(stack, 'AWS::EKS::Addon'));
  const group = only(stack, GROUP);
  expect(cni.Properties).toMatchObject({ AddonVersion: 'v1.19.2-eksbuild.1', ConfigurationValues: '{"enableWindowsIpam":"true","env":{"A":"b"}}' });
  expect(group.DependsOn).toEqual(expect.arrayContaining([cniId, agentId]));
  expect(ebs).toMatchObject({ DependsOn: [agentId, group.id], Properties: { PodIdentityAssociations: [{ ServiceAccount: 'ebs' }] } });
});

describe('access', () => {
  const entries = (stack: Stack) => properties(stack, ENTRY)
    .map((entry) => [entry.PrincipalArn.slice(A.length + 1), entry.Type, entry.Username, entry.KubernetesGroups, ...policiesOf(entry)].filter(Boolean).join(' '));
  const MAPPINGS = `iamIdentityMappings:
- {arn: '${A}:role/admin', username: first, groups: [a]}
- {arn: '${A}:role/admin', username: admin, groups: [system:masters, auditors]}
- {arn: '${A}:role/admin', username: never, noDuplicateARNs: true}
- {arn: '${A}:role/win', username: 'system:node:{{EC2PrivateDNSName}}', groups: [system:nodes, system:bootstrappers, eks:kube-proxy-windows]}
`;

  test('entries are kept whole', () => {
    expect(entries(read(`accessConfig:
  accessEntries:
  - principalARN: ${A}:user/bob
    kubernetesUsername: bob
    kubernetesGroups: [g]
    accessPolicies:
    - {policyARN: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy', accessScope: {type: namespace, namespaces: [dev-*, 123]}}
    - {policyARN: 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy', accessScope: {type: cluster}}`)))
      .toEqual(['user/bob STANDARD bob g Edit: * View: 123,dev-*']);
  });

  test('a mapping becomes the entry that says the same as the row in force', () => {
    const stack = read(MAPPINGS);
    expect(entries(stack)).toEqual(['role/admin STANDARD admin auditors ClusterAdmin: *', 'role/win EC2_WINDOWS']);
    expect(warnings(stack).filter((text) => text.includes('overrides'))).toEqual([expect.stringMatching(/:7: .*line 8 .* overrides it/), expect.stringMatching(/:9: .*line 8 .* overrides it/)]);
  });

  test('a mapping that no entry can say is a row, or in API mode is reported', () => {
    expect(only(read('iamIdentityMappings: [{account: 012345678901}]'), 'Custom::EksAccessAwsAuth').Properties.Accounts).toEqual(['012345678901']);
    expect(() => read(`iamIdentityMappings:
- account: 012345678901
- {serviceName: emr-containers, namespace: emr}
- {arn: '${A}:role/a', username: 'a-{{SessionName}}'}
accessConfig: {authenticationMode: API}`))
      .toThrow(/:7: .*whole account, such as 012345678901.*\n.*:8: .*service emr-containers.*\n.*:9: .*needs a colon/);
  });

  test.each([
    ['CONFIG_MAP', undefined], ['API_AND_CONFIG_MAP', AccessMechanism.AWS_AUTH],
  ])('in %s, mappings and accounts can be rows', (mode, accessMechanism) => {
    const stack = read(`${MAPPINGS}- account: 012345678901\naccessConfig: {authenticationMode: ${mode}}`,
      (scope) => ({ accessMechanism, adminRole: importedRole(scope, 'deployer') }));
    expect(properties(stack, 'Custom::EksAccessAwsAuth')).toMatchObject([
      { Accounts: ['012345678901'], Rows: [{ Username: 'admin', Groups: ['auditors', 'eks-access:cluster-admins'] }] },
      { Rows: [{ Arn: `${A}:role/win` }] },
    ]);
  });

  test('entries in CONFIG_MAP mode fail early', () => {
    expect(() => read(`accessConfig:\n  authenticationMode: CONFIG_MAP\n  accessEntries: [{principalARN: '${A}:role/a'}]`))
      .toThrow(/:8: accessConfig.accessEntries: .*Enable access entries/);
  });
});

describe('nothing is dropped in silence', () => {
  const BODY = 'gitops: {flux: {owner: a}}\nnodeGroups:\n- name: a\n  instanceTpye: m5.xlarge\n  securityGroups: {withShared: false}\n';
  const LINES = [
    /cluster.yaml:6: gitops: .*GitOps is left out/,
    /cluster.yaml:9: nodeGroups\[0\].instanceTpye: .*Did you mean instanceType\?/,
    /cluster.yaml:10: nodeGroups\[0\].securityGroups.withShared: only true is supported/,
  ];

  test('every unsupported key fails the run, with its line', () => {
    expect(() => read(BODY)).toThrow(new RegExp(`${LINES.map((line) => line.source).join('.*\n.*')}[^]*--ignore-unsupported`));
  });

  test('or is a warning, if the user says so', () => {
    expect(warnings(read(BODY, () => ({ ignoreUnsupported: true }))))
      .toEqual(expect.arrayContaining(LINES.map((line) => expect.stringMatching(line))));
  });

  test.each<[string, string, RegExp]>([
    ['a word for a number', 'nodeGroups:\n- name: a\n  minSize: two', /:8: nodeGroups\[0\].minSize: this is 'two'. Give a whole number/],
    ['a map for a list', 'nodeGroups:\n  name: a', /:6: nodeGroups: this is a map. Give a list/],
    ['a group with no name', 'nodeGroups:\n- minSize: 1', /:7: nodeGroups\[0\]: name is missing/],
    ['one name twice', 'nodeGroups: [{name: a}]\nmanagedNodeGroups: [{name: a}]', /:7: .*name a is used twice/],
    ['one key twice', 'vpc: {}\nvpc: {}', /:7: the key 'vpc' is there twice/],
    ['what a construct refuses', 'nodeGroups:\n- {name: a, labels: {node-role.kubernetes.io/x: y}}', /:7: nodeGroups\[0\]: the kubelet will not start/],
    ['a placeholder', 'accessConfig:\n  accessEntries:\n  - principalARN: <role arn>', /:8: .*'<role arn>' is not an ARN/],
    ['cluster scope with namespaces', `accessConfig: {accessEntries: [{principalARN: '${A}:role/a', accessPolicies: [
  {policyARN: 'arn:aws:eks::aws:cluster-access-policy/P', accessScope: {type: cluster, namespaces: [a]}}]}]}`, /:7: .*cluster scope and the namespaces a/],
    ['public nodes with no public subnet', `${EXISTING_VPC.split('    public')[0]}nodeGroups: [{name: a}]`, /no public subnets.*privateNetworking to true/],
    ['a profile with no role', `nodeGroups: [{name: a, iam: {instanceProfileARN: '${A}:instance-profile/a'}}]`, /Give iam.instanceRoleARN too/],
    ['a retention that does not exist', 'cloudWatch: {clusterLogging: {logRetentionInDays: 45}}', /45 days. Give one of 1, 3, 5/],
    ['broken YAML', 'vpc:\n\tid: a', /:7: this is not valid YAML/],
    ['a pasted no-break space', 'vpc:\u00A0x\niam: {}', /not valid YAML: replace the no-break space/],
    ['a second document', '---\nkind: Other', /:7: a second document/],
    ['an alias with no anchor', 'availabilityZones: *zones', /:6: an alias has no anchor/],
  ])('%s is an error even then', (_, body, message) => {
    expect(() => read(body, () => ({ ignoreUnsupported: true }))).toThrow(message);
  });

  test.each<[string, string | Buffer, RegExp]>([
    ['an empty file', '# nothing\n', /the file is empty/],
    ['another kind of file', 'apiVersion: v1\nkind: ConfigMap\n', /'v1'. Give eksctl.io\/v1alpha5/],
    ['another region than the stack', HEAD.replace('eu-west-1', 'us-west-2'), /:5: metadata.region: .*stack is in eu-west-1/],
    ['Latin-1', Buffer.from(`${HEAD}# caf\xe9\n`, 'latin1'), /not UTF-8/],
    ['more than 1 MiB', HEAD + '#'.repeat(1024 * 1024), /larger than 1 MiB/],
    ['deep nesting', `${HEAD}a: ${'['.repeat(500_000)}`, /nested more than 256 levels/],
    ['an alias inside itself', `${HEAD}a: &a [*a]`, /no anchor/],
    ['aliases that multiply', `${HEAD}l0: &l0 [a]\n${Array.from({ length: 9 }, (_, i) => `l${i + 1}: &l${i + 1} [${Array(9).fill(`*l${i}`)}]\n`).join('')}`,
      /aliases expand to more than 4 MiB/],
  ])('%s is refused', (_, content, message) => {
    expect(() => whole(content)).toThrow(message);
  });

  test('a missing file or a folder is named', () => {
    expect(() => read('', () => ({ file: `${folder}/none.yaml` }))).toThrow(/none.yaml:1: cannot be read: there is no such file/);
    expect(() => read('', () => ({ file: folder }))).toThrow(/it is a folder/);
  });
});

describe('a file gives the same template', () => {
  const CLEAN = `${HEAD}${EXISTING_VPC}nodeGroups:
- name: a
  privateNetworking: true
  minSize: 1
  labels: {team: "007"}
  preBootstrapCommands:
  - |
    echo é
    echo b
`;
  const template = (content: string | Buffer) => Template.fromStack(whole(content)).toJSON();
  test.each<[string, string | Buffer]>([
    ['with a BOM', `\ufeff${CLEAN}`],
    ['with CRLF', CLEAN.replace(/\n/g, '\r\n')],
    ['in UTF-16', Buffer.from(`\ufeff${CLEAN}`, 'utf16le')],
    ['as JSON', JSON.stringify(parse(CLEAN), undefined, '\t')],
    ['between separators', `# top\n---\n${CLEAN}---\n`],
    ['with no quotes', CLEAN.replace('"007"', '007')],
    ['with more quotes', CLEAN.replace('minSize: 1', 'minSize: "1"')],
    ['in YAML 1.1', CLEAN.replace('true', 'yes')],
    ['with keys in another case', CLEAN.replace('nodeGroups', 'nodegroups')],
    ['with empty keys', `${CLEAN}managedNodeGroups:\naddons: ~\n`],
    ['with a merge key', CLEAN.replace('  minSize: 1', '  <<: {minSize: 1, name: other}')],
  ])('%s', (_, content) => {
    expect(template(content)).toEqual(template(CLEAN));
  });
});
