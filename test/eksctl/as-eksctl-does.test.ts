/** Files whose result once differed from eksctl's without a word, or that were refused though eksctl takes them. */
import { Stack } from 'aws-cdk-lib';
import { parse as parseToml } from 'smol-toml';
import { HEAD, folder, saved } from './file';
import { AccessPrincipal, EksctlCluster, EksctlClusterProps } from '../../src';
import { A, ENTRY, flatten, newApp, only, policiesOf, properties, resources, warnings } from '../app';

const MAIN = 'managedNodeGroups: [{name: main}]\n';
const NODE_MAPPING = `iamIdentityMappings:
- {arn: '${A}:role/nodes', username: 'system:node:{{EC2PrivateDNSName}}', groups: [system:bootstrappers, system:nodes]}
`;

function read(body: string, props: Partial<EksctlClusterProps> = {}) {
  const stack = new Stack(newApp(), 'Stack', { env: { region: 'eu-west-1' } });
  new EksctlCluster(stack, 'File', { file: saved(HEAD + body), ...props });
  return stack;
}

const userData = (stack: Stack) => flatten(only(stack, 'AWS::EC2::LaunchTemplate').Properties.LaunchTemplateData.UserData);
/** The ids of the roles that have one of AWS's policies. */
const holdersOf = (stack: Stack, policy: string) =>
  Object.entries(resources(stack, 'AWS::IAM::Role')).filter(([, role]) => JSON.stringify(role).includes(policy)).map(([id]) => id);

test('with OIDC, a bare CSI add-on gets a role, and the CNI takes its policy from the nodes', () => {
  const stack = read(`iam: {withOIDC: true}\naddons: [{name: aws-ebs-csi-driver}, {name: aws-efs-csi-driver}]\n${MAIN}`);
  const roles = Object.fromEntries(properties(stack, 'AWS::EKS::Addon').map((addon) => [addon.AddonName, addon.ServiceAccountRoleArn['Fn::GetAtt'][0]]));
  expect(Object.keys(roles).sort()).toEqual(['aws-ebs-csi-driver', 'aws-efs-csi-driver', 'vpc-cni']);
  expect(holdersOf(stack, 'AmazonEKS_CNI_Policy')).toEqual([roles['vpc-cni']]);
});

test('each command is a script of its own', () => {
  const parts = userData(read('nodeGroups: [{name: a, preBootstrapCommands: [exit 0, echo second]}]')).split('text/x-shellscript');
  expect(parts.slice(1).map((part) => /exit 0|echo second/.exec(part)?.[0])).toEqual(['exit 0', 'echo second']);
});

test('a managed group follows the version, and tags stay off the group', () => {
  const body = `  version: '1.35'\n  tags: {team: a}\n${MAIN}`;
  const group = only(read(body), 'AWS::EKS::Nodegroup').Properties;
  expect([group.Version, group.Tags]).toEqual(['1.35', undefined]);
  expect(only(read(body, { nodesFollowVersion: false }), 'AWS::EKS::Nodegroup').Properties.Version).toBeUndefined();
});

test('accelerated groups take any instance type, and say how to get their device plugin', () => {
  const stack = read('managedNodeGroups: [{name: gpu, instanceType: p5.48xlarge}, {name: neuron, instanceType: inf2.xlarge}]');
  expect(properties(stack, 'AWS::EKS::Nodegroup').map(({ AmiType }) => AmiType)).toEqual(['AL2023_x86_64_NVIDIA', 'AL2023_x86_64_NEURON']);
  expect(warnings(stack).filter((text) => text.includes('device plugin'))).toHaveLength(2);
});

test('clusterDNS reaches Bottlerocket', () => {
  const { settings } = parseToml(userData(read('nodeGroups: [{name: a, amiFamily: Bottlerocket, clusterDNS: 169.254.20.10}]')));
  expect(settings).toMatchObject({ kubernetes: { 'cluster-dns-ip': '169.254.20.10' } });
});

test("the shape of Karpenter's guide gives an association, a node's entry and one agent", () => {
  const stack = read(`iam:
  withOIDC: true
  podIdentityAssociations: [{namespace: kube-system, serviceAccountName: karpenter, permissionPolicyARNs: ['${A}:policy/controller']}]
addons: [{name: eks-pod-identity-agent}]
${NODE_MAPPING}${MAIN}`);
  expect(only(stack, 'AWS::EKS::PodIdentityAssociation').Properties).toMatchObject({ Namespace: 'kube-system', ServiceAccount: 'karpenter' });
  expect(only(stack, ENTRY).Properties.Type).toBe('EC2_LINUX');
  expect(properties(stack, 'AWS::EKS::Addon').filter(({ AddonName }) => AddonName === 'eks-pod-identity-agent')).toHaveLength(1);
});

test('a key that asks for nothing is accepted', () => {
  const stack = read(`privateCluster: {enabled: false}
managedNodeGroups:
- name: main
  efaEnabled: false
  instanceSelector: {}
  releaseVersion: ""
  ssh: {allow: false, publicKeyPath: ""}
  iam: {withAddonPolicies: {efs: false, albIngress: false}}`);
  expect(only(stack, 'AWS::EKS::Nodegroup').Properties).toEqual(only(read(MAIN), 'AWS::EKS::Nodegroup').Properties);
});

test("the cluster's role can give pods security groups, unless the file says no", () => {
  expect(holdersOf(read(MAIN), 'AmazonEKSVPCResourceController')).toHaveLength(1);
  expect(holdersOf(read(`iam: {vpcResourceControllerPolicy: false}\n${MAIN}`), 'AmazonEKSVPCResourceController')).toEqual([]);
});

test("a new VPC takes in a group's zone", () => {
  const stack = read('managedNodeGroups: [{name: main, availabilityZones: [eu-west-1c]}]');
  const [subnet, ...others] = only(stack, 'AWS::EKS::Nodegroup').Properties.Subnets;
  expect([resources(stack, 'AWS::EC2::Subnet')[subnet.Ref].Properties.AvailabilityZone, others]).toEqual(['eu-west-1c', []]);
});

test('a file with no admin gets advice in its own terms, which admins follows', () => {
  expect(warnings(read(MAIN))).toContainEqual(expect.stringMatching(/--admin/));
  expect(policiesOf(only(read(MAIN, { admins: [AccessPrincipal.fromArn(`${A}:role/me`)] }), ENTRY).Properties)).toEqual(['ClusterAdmin: *']);
});

test("EKS's own entry serves a role that a mapping and a managed group share", () => {
  expect(resources(read(`${NODE_MAPPING}managedNodeGroups: [{name: main, iam: {instanceRoleARN: '${A}:role/nodes'}}]`), ENTRY)).toEqual({});
});

test('Auto Mode, Fargate, Karpenter and the rest reach their constructs', () => {
  const stack = read(`  version: '1.35'
autoModeConfig: {enabled: true}
upgradePolicy: {supportType: STANDARD}
zonalShiftConfig: {enabled: true}
iam:
  withOIDC: true
  serviceAccounts: [{metadata: {name: dns, namespace: edge}, wellKnownPolicies: {externalDNS: true}}]
fargateProfiles: [{name: batch, selectors: [{namespace: batch}]}]
identityProviders: [{name: people, type: oidc, issuerURL: 'https://id.example.com', clientID: eks}]
addons: [{name: coredns, version: latest}]`);
  expect(only(stack, 'AWS::EKS::Cluster').Properties).toMatchObject({
    ComputeConfig: { Enabled: true }, UpgradePolicy: { SupportType: 'STANDARD' }, ZonalShiftConfig: { Enabled: true },
  });
  expect(only(stack, 'Custom::EksAccessAddonVersion').Properties).toMatchObject({ AddonName: 'coredns', Wanted: 'latest' });
  ['AWS::EKS::FargateProfile', 'AWS::EKS::IdentityProviderConfig', 'AWS::IAM::OIDCProvider'].forEach((type) => only(stack, type));
  only(read(`iam: {withOIDC: true}\nkarpenter: {version: 1.14.1}\n${MAIN}`), 'AWS::SQS::Queue');
});

test.each([
  ['a key file that is not there', `nodeGroups: [{name: a, ssh: {allow: true, publicKeyPath: '${folder}/none.pub'}}]`, /there is no SSH key/],
  ['Amazon Linux 2 on a version that lacks it', 'nodeGroups: [{name: a, amiFamily: AmazonLinux2}]', /no AmazonLinux2 image for Kubernetes 1.34/],
  ['a script for a NodeConfig', 'nodeGroups: [{name: a, overrideBootstrapCommand: /etc/eks/bootstrap.sh}]', /it is a NodeConfig/],
])('%s fails the run, unless the user says to go on', (_, body, message) => {
  expect(() => read(body)).toThrow(message);
  expect(warnings(read(body, { ignoreUnsupported: true }))).toContainEqual(expect.stringMatching(message));
});

test('a private key is refused and not quoted', () => {
  const body = `nodeGroups: [{name: a, ssh: {publicKeyPath: '${saved('-----BEGIN OPENSSH PRIVATE KEY-----\nhidden')}'}}]`;
  expect(() => read(body, { ignoreUnsupported: true })).toThrow(/^(?![^]*hidden)[^]*is not a public RSA or ED25519 key/);
});

test('thousands of unknown keys give a short report', () => {
  expect(() => read(Array.from({ length: 5000 }, (_, index) => `key${index}: 1\n`).join(''))).toThrow(/and 4900 more/);
});

test("a policy may use CloudFormation's functions", () => {
  const Resource = { 'Fn::Sub': 'arn:${AWS::Partition}:s3:::b/*' };
  const policy = JSON.stringify({ Statement: [{ Effect: 'Allow', Action: 's3:GetObject', Resource }] });
  const stack = read(`iam: {withOIDC: true, serviceAccounts: [{metadata: {name: a}, attachPolicy: ${policy}}]}`);
  expect(JSON.stringify([resources(stack, 'AWS::IAM::Role'), resources(stack, 'AWS::IAM::Policy')])).toContain(JSON.stringify({ Resource }).slice(1, -1));
});

describe('with subnets and no VPC id', () => {
  const SUBNETS = 'subnets: {public: {eu-west-1a: {id: subnet-a}, eu-west-1b: {id: subnet-b}}}';
  const SSH_GROUPS = 'nodeGroups: [{name: a, ssh: {publicKeyName: k}}]\nmanagedNodeGroups: [{name: b, ssh: {publicKeyName: k}}]';
  const vpcIds = (stack: Stack): unknown[] => properties(stack, 'AWS::EC2::SecurityGroup').map((group) => group.VpcId);

  test('the groups for SSH read the id from one network interface', () => {
    const stack = read(`vpc: {${SUBNETS}}\n${SSH_GROUPS}`);
    const source = only(stack, 'AWS::EC2::NetworkInterface');
    const vpcId = { 'Fn::GetAtt': [source.id, 'VpcId'] };
    expect(source.Properties.SubnetId).toBe('subnet-a');
    expect(vpcIds(stack)).toEqual([vpcId, vpcId]);
  });

  test('giving the id takes the interface away', () => {
    const stack = read(`vpc: {id: vpc-a, ${SUBNETS}}\n${SSH_GROUPS}`);
    expect(resources(stack, 'AWS::EC2::NetworkInterface')).toEqual({});
    expect(vpcIds(stack)).toEqual(['vpc-a', 'vpc-a']);
  });

  test('EFA asks for the id', () => {
    const stack = read(`vpc: {${SUBNETS}}\nmanagedNodeGroups: [{name: a, instanceType: c5n.18xlarge, efaEnabled: true, subnets: [subnet-a]}]`);
    expect(warnings(stack)).toContainEqual(expect.stringMatching(/efaEnabled: .* Give vpc.id/));
  });
});

test('withShared: false asks nothing of a managed group', () => {
  const template = (body: string): unknown => only(read(body), 'AWS::EC2::LaunchTemplate');
  expect(template('managedNodeGroups: [{name: main, securityGroups: {withShared: false, withLocal: false}}]')).toEqual(template(MAIN));
});

test("an add-on without a role gets advice in the file's terms only", () => {
  const said = warnings(read(`addons: [{name: aws-ebs-csi-driver}]\n${MAIN}`)).join('\n');
  expect(said).toContain('useDefaultPodIdentityAssociations');
  expect(said).not.toContain('addIdentity');
});

const FARGATE = 'fargateProfiles: [{name: a, selectors: [{namespace: kube-system}]}]\n';
const ebsAccount = (roleOnly: boolean): string => `addons: [{name: aws-ebs-csi-driver}]
iam:
  withOIDC: true
  serviceAccounts:
  - {metadata: {name: ebs-csi-controller-sa, namespace: kube-system}, wellKnownPolicies: {ebsCSIController: true}, roleOnly: ${roleOnly}}
${MAIN}`;
const sshGroup = (withLocal: boolean): string => `nodeGroups: [{name: a, ssh: {publicKeyName: k}, securityGroups: {withLocal: ${withLocal}}}]`;

test.each([
  ['CoreDNS with only Fargate to run on', FARGATE, FARGATE + MAIN, 'rollout restart deployment coredns'],
  ['an account that an add-on creates too', ebsAccount(false), ebsAccount(true), 'creates this service account too'],
  ['a port that eksctl would leave closed', sshGroup(false), sshGroup(true), 'eksctl leaves closed'],
])('%s gets a warning', (_, differing, alike, message) => {
  expect(warnings(read(differing)).join('\n')).toContain(message);
  expect(warnings(read(alike)).join('\n')).not.toContain(message);
});
