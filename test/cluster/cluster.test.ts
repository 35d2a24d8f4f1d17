import { DefaultStackSynthesizer, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { AccessManagedClusterProps, AccessMechanism, AccessPolicy, AuthenticationMode, SelfManagedNodegroup } from '../../src';
import { A, ENTRY, ENV, flatten, importedRole, newApp, newCluster, newStack, only, policiesOf, properties, resources, role, warningIds } from '../app';

const CLUSTER = 'AWS::EKS::Cluster';
const { API, API_AND_CONFIG_MAP, CONFIG_MAP } = AuthenticationMode;
type Props = Partial<AccessManagedClusterProps>;

function built(props: Props | ((stack: Stack) => Props) = {}) {
  const stack = newStack();
  return { stack, cluster: newCluster(stack, typeof props === 'function' ? props(stack) : props) };
}

test('the default is a native cluster in API mode, in a tagged VPC, with no Lambda function', () => {
  const stack = newStack(newApp({ '@aws-cdk/aws-ec2:restrictDefaultSecurityGroup': true }));
  newCluster(stack, { vpc: undefined });
  expect(only(stack, CLUSTER).Properties).toMatchObject({
    Version: '1.35',
    AccessConfig: { AuthenticationMode: 'API', BootstrapClusterCreatorAdminPermissions: true },
    KubernetesNetworkConfig: { IpFamily: 'ipv4', ServiceIpv4Cidr: '172.20.0.0/16' },
    ResourcesVpcConfig: { EndpointPrivateAccess: true, EndpointPublicAccess: true },
  });
  expect(resources(stack, 'AWS::Lambda::Function')).toEqual({});
  expect(properties(stack, 'AWS::EC2::Subnet').map(({ Tags }) => Tags.find(({ Key }) => Key.startsWith('kubernetes.io/role/')).Key.slice(19)))
    .toEqual(['elb', 'elb', 'elb', 'internal-elb', 'internal-elb', 'internal-elb']);
  expect(Object.values<any>(Template.fromStack(stack).toJSON().Outputs).map(({ Value }) => flatten(Value)))
    .toEqual(['aws eks update-kubeconfig --name <ClusterEB0386A7> --region us-east-1']);
});

test('the settings of a production cluster reach the resource', () => {
  const { stack } = built((scope) => ({
    clusterName: 'prod',
    role: importedRole(scope, 'eks'),
    endpointAccess: eks.EndpointAccess.PUBLIC_AND_PRIVATE.onlyFrom('203.0.113.0/24'),
    clusterLogging: [eks.ClusterLoggingTypes.AUDIT, eks.ClusterLoggingTypes.AUDIT],
    logRetention: RetentionDays.ONE_MONTH,
    secretsEncryptionKey: kms.Key.fromKeyArn(scope, 'Key', 'arn:aws:kms:us-east-1:111122223333:key/k'),
    securityGroups: [ec2.SecurityGroup.fromSecurityGroupId(scope, 'Extra', 'sg-9')],
    serviceIpv4Cidr: '10.100.0.0/20',
    tags: { team: 'a' },
    outputConfigCommand: false,
  }));
  const logs = only(stack, 'AWS::Logs::LogGroup');
  expect(logs.Properties).toEqual({ LogGroupName: '/aws/eks/prod/cluster', RetentionInDays: 30 });
  expect(only(stack, CLUSTER)).toMatchObject({
    DependsOn: [logs.id],
    Properties: {
      Name: 'prod',
      RoleArn: `${A}:role/eks`,
      Logging: { ClusterLogging: { EnabledTypes: [{ Type: 'audit' }] } },
      EncryptionConfig: [{ Resources: ['secrets'], Provider: { KeyArn: 'arn:aws:kms:us-east-1:111122223333:key/k' } }],
      ResourcesVpcConfig: { PublicAccessCidrs: ['203.0.113.0/24'], SecurityGroupIds: ['sg-9'], SubnetIds: ['subnet-1', 'subnet-2'] },
      KubernetesNetworkConfig: { ServiceIpv4Cidr: '10.100.0.0/20' },
      Tags: [{ Key: 'eks-access.dev/managed', Value: '1' }, { Key: 'team', Value: 'a' }],
    },
  });
  expect(Template.fromStack(stack).toJSON().Outputs).toBeUndefined();
});

test('an IPv6 cluster gets a dual-stack VPC and no IPv4 service range', () => {
  const { stack } = built({ vpc: undefined, ipFamily: eks.IpFamily.IP_V6 });
  expect(only(stack, CLUSTER).Properties.KubernetesNetworkConfig).toEqual({ IpFamily: 'ipv6' });
  expect(properties(stack, 'AWS::EC2::Subnet').filter((subnet) => subnet.AssignIpv6AddressOnCreation)).toHaveLength(6);
});

test('a retained cluster keeps its role and network, and never a revoked grant', () => {
  const { stack, cluster } = built({ vpc: undefined, removalPolicy: RemovalPolicy.RETAIN });
  cluster.grantAccess('Dev', { principal: role('dev') });
  const kept = Object.values<any>(Template.fromStack(stack).toJSON().Resources).filter(({ DeletionPolicy }) => DeletionPolicy !== 'Retain');
  expect(kept.map(({ Type }) => Type)).toEqual([ENTRY]);
});

test('changing the mode changes nothing else about the cluster', () => {
  const [first, ...rest] = [CONFIG_MAP, API_AND_CONFIG_MAP, API].map((authenticationMode) => {
    const accessMechanism = authenticationMode === API ? undefined : AccessMechanism.AWS_AUTH;
    const { stack } = built((scope) => ({ authenticationMode, accessMechanism, adminRole: importedRole(scope, 'admin') }));
    return JSON.stringify(Template.fromStack(stack).toJSON()).replace(`"AuthenticationMode":"${authenticationMode}"`, '');
  });
  expect(rest).toEqual([first, first]);
});

describe('synth refuses', () => {
  const admin = (stack: Stack) => importedRole(stack, 'admin');
  const vpc = (stack: Stack, props: ec2.VpcProps) => ({ vpc: new ec2.Vpc(stack, 'Own', props) });
  test.each<[string, Props | ((stack: Stack) => Props), RegExp]>([
    ['CONFIG_MAP without the creator', { authenticationMode: CONFIG_MAP, bootstrapClusterCreatorAdminPermissions: false }, /cannot be false in CONFIG_MAP/],
    ['CONFIG_MAP without an adminRole', { authenticationMode: CONFIG_MAP },
      /execution role of your own.*"aws:PrincipalArn":"arn:aws:iam::111122223333:role\/eks-access\/\*".*API_AND_CONFIG_MAP with accessMechanism AWS_AUTH/],
    ['entries in CONFIG_MAP', { authenticationMode: CONFIG_MAP, accessMechanism: AccessMechanism.BOTH }, /BOTH does not work.*Use AWS_AUTH/],
    ['aws-auth in API', { accessMechanism: AccessMechanism.AWS_AUTH }, /AWS_AUTH does not work.*Use ACCESS_ENTRIES/],
    ['the obvious edit of the mode', (s) => ({ authenticationMode: API_AND_CONFIG_MAP, adminRole: admin(s) }), /explicit accessMechanism/],
    ['a skipped mode', { previousAuthenticationMode: CONFIG_MAP }, /in one step. Go to API_AND_CONFIG_MAP first/],
    ['a reversed mode', { previousAuthenticationMode: API, authenticationMode: API_AND_CONFIG_MAP }, /cannot go back from API/],
    ['a mode step that is not alone', { previousAuthenticationMode: CONFIG_MAP, authenticationMode: API_AND_CONFIG_MAP }, /Set accessMechanism to AWS_AUTH/],
    ['an unknown mode', { authenticationMode: 'api' as any }, /authenticationMode is 'api'/],
    ['a bad name', { clusterName: '-prod' }, /clusterName is "-prod"/],
    ['a long name', { clusterName: 'x'.repeat(101) }, /1 to 100/],
    ['a patch version', { version: eks.KubernetesVersion.of('1.35.1') }, /version is "1.35.1"/],
    ...['100.64.0.0/16', '10.0.0.0/8', '10.0.0.0/25', '192.168.0.0/15', 'ten'].map((cidr): [string, Props, RegExp] =>
      [`the service range ${cidr}`, { serviceIpv4Cidr: cidr }, /from \/12 to \/24 inside/]),
    ['a service range with host bits', { serviceIpv4Cidr: '10.100.0.1/16' }, /Write 10.100.0.0\/16/],
    ['a VPC on the default service range', (s) => vpc(s, { ipAddresses: ec2.IpAddresses.cidr('172.20.128.0/17') }), /overlaps the VPC's 172.20.128.0\/17/],
    ['an IPv4 range for IPv6', { ipFamily: eks.IpFamily.IP_V6, serviceIpv4Cidr: '10.100.0.0/16' }, /IPv6 cluster. Leave it out/],
    ['one zone', (s) => vpc(s, { maxAzs: 1 }), /two availability zones/],
    ['a private endpoint without DNS', (s) => vpc(s, { enableDnsHostnames: false }), /needs DNS/],
    ['an address for a range', { endpointAccess: eks.EndpointAccess.PUBLIC_AND_PRIVATE.onlyFrom('203.0.113.7') }, /'203.0.113.7'.*\/32/],
    ['a retention without a name', { logRetention: RetentionDays.ONE_DAY }, /logRetention needs a clusterName/],
  ])('%s', (_, props, message) => {
    expect(() => built(props)).toThrow(new RegExp(`^Stack/Cluster: .*${message.source}`));
  });
});

describe('admins', () => {
  test('a cluster with none is an error', () => {
    const { stack, cluster } = built({ bootstrapClusterCreatorAdminPermissions: false });
    cluster.grantAccess('Almost', { principal: role('a'), policies: [AccessPolicy.admin(), AccessPolicy.clusterAdmin({ namespaces: ['a'] })] });
    new SelfManagedNodegroup(stack, 'Nodes', { cluster, drain: {} });
    expect(() => Template.fromStack(stack)).toThrow(/Nobody could administer this cluster.*clusterAdmin\(\)/);
  });

  test('the deploying role alone is a warning', () => {
    expect(warningIds(built().stack)).toEqual(['onlyDeployerIsAdmin']);
  });

  test('a grant in any stack counts, and so does an entry of aws-eks-v2', () => {
    const ours = built({ bootstrapClusterCreatorAdminPermissions: false });
    const entryStack = newStack(ours.stack.node.root as any, 'Team');
    ours.cluster.grantAccess('Admins', { principal: role('a'), policies: [AccessPolicy.clusterAdmin()], entryStack });
    const theirs = built({ bootstrapClusterCreatorAdminPermissions: false });
    new eks.AccessEntry(theirs.stack, 'Admins', {
      cluster: theirs.cluster,
      principal: `${A}:role/a`,
      accessPolicies: [eks.AccessPolicy.fromAccessPolicyName('AmazonEKSClusterAdminPolicy', { accessScopeType: eks.AccessScopeType.CLUSTER })],
    });
    expect([warningIds(ours.stack), warningIds(theirs.stack)]).toEqual([[], []]);
  });

  test.each([
    ['the stock execution role', 'cdk-hnb659fds-cfn-exec-role-111122223333-us-east-1', undefined],
    ["one's own", 'deployer', `${A}:role/deployer`],
  ])('a grant for %s must adopt the entry that EKS makes', (_, name, cloudFormationExecutionRole) => {
    const stack = new Stack(newApp(), 'Stack', { env: ENV, synthesizer: new DefaultStackSynthesizer({ cloudFormationExecutionRole }) });
    newCluster(stack).grantAccess('Creator', { principal: role(name), policies: [AccessPolicy.clusterAdmin()] });
    expect(() => Template.fromStack(stack)).toThrow(/is the cluster's creator.*adopt: true/);
  });

  test('an adminRole that does not create the CONFIG_MAP cluster is a warning', () => {
    const { stack } = built((scope) => ({ authenticationMode: CONFIG_MAP, adminRole: importedRole(scope, 'admin') }));
    expect(warningIds(stack)).toContain('adminRoleIsNotCreator');
  });
});

test('an old version is a warning', () => {
  expect(warningIds(built({ version: eks.KubernetesVersion.of('1.29') }).stack)).toContain('oldVersion');
});

describe('the constructs of aws-eks-v2', () => {
  const kubectl = (stack: Stack) => ({
    kubectlProviderOptions: { kubectlLayer: lambda.LayerVersion.fromLayerVersionArn(stack, 'Kubectl', 'arn:aws:lambda:us-east-1:111122223333:layer:k:1') },
  });

  test('Addon and Nodegroup work, with no Lambda function', () => {
    const { stack, cluster } = built();
    new eks.Addon(stack, 'Dns', { cluster, addonName: 'coredns' });
    new eks.Nodegroup(stack, 'Managed', { cluster });
    expect(flatten(only(stack, 'AWS::EKS::Addon').Properties.ClusterName)).toBe('<ClusterEB0386A7>');
    expect(only(stack, 'AWS::EKS::Nodegroup').Properties.Subnets).toEqual(['subnet-1', 'subnet-2']);
    expect(resources(stack, 'AWS::Lambda::Function')).toEqual({});
  });

  test("ServiceAccount and HelmChart work with the kubectl provider, and wait for the provider's access", () => {
    const { stack, cluster } = built(kubectl);
    new eks.ServiceAccount(stack, 'Irsa', { cluster });
    cluster.addServiceAccount('One', { identityType: eks.IdentityType.POD_IDENTITY });
    cluster.addServiceAccount('Two', { identityType: eks.IdentityType.POD_IDENTITY });
    cluster.addHelmChart('Chart', { chart: 'a', repository: 'https://example.com' });
    cluster.addManifest('Namespace', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'a' } });
    const entry = only(stack, ENTRY);
    expect(policiesOf(entry.Properties)).toEqual(['ClusterAdmin: *']);
    const provider = only(stack, 'Custom::AWSCDK-EKS-HelmChart').Properties.ServiceToken['Fn::GetAtt'][0];
    expect(resources(stack, 'AWS::Lambda::Function')[provider].DependsOn).toContain(entry.id);
    expect(only(stack, 'AWS::EKS::Addon').Properties.AddonName).toBe('eks-pod-identity-agent');
    expect(properties(stack, 'AWS::IAM::OIDCProvider')).toHaveLength(1);
    expect(warningIds(stack)).toEqual(['onlyDeployerIsAdmin']);
  });

  test('without the provider, the error says how to opt in', () => {
    expect(() => built().cluster.addHelmChart('Chart', { chart: 'a' })).toThrow(/addHelmChart\(\) needs.*kubectlProviderOptions/);
  });

  test('a role shared with a managed nodegroup is refused, since EKS makes its entry', () => {
    const { stack, cluster } = built();
    const shared = new iam.Role(stack, 'Shared', { assumedBy: new iam.ServicePrincipal('ec2.amazonaws.com') });
    new SelfManagedNodegroup(stack, 'Nodes', { cluster, role: shared });
    new eks.Nodegroup(stack, 'Managed', { cluster, nodeRole: shared });
    expect(() => Template.fromStack(stack)).toThrow(/Stack\/Nodes: Stack\/Shared is also the role of Stack\/Managed.*separate role/);
  });

  test('a principal with an entry of theirs and a grant of ours is refused', () => {
    const { stack, cluster } = built();
    cluster.grantAccess('Dev', { principal: role('dev') });
    new eks.AccessEntry(stack, 'Theirs', { cluster, principal: `${A}:role/dev`, accessPolicies: [] });
    expect(() => Template.fromStack(stack)).toThrow(/also has the access entry Stack\/Theirs/);
  });
});
