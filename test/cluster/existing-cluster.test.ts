import { App, Stack } from 'aws-cdk-lib';
import * as legacy from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { AccessEntryGrant, AccessManagedCluster, AccessMechanism, AccessPrincipal, AuthenticationMode, SelfManagedNodegroup } from '../../src';
import { ENTRY, VERSION, existingCluster, flatten, importedRole, importedVpc, newApp, newStack, only, role, warningIds } from '../app';

const userData = (stack: Stack) => flatten(only(stack, 'AWS::EC2::LaunchTemplate').Properties.LaunchTemplateData.UserData);

describe('fromClusterAttributes', () => {
  test('a grant needs only the name and the mode', () => {
    const stack = newStack();
    AccessManagedCluster.fromClusterAttributes(stack, 'C', { clusterName: 'prod', authenticationMode: AuthenticationMode.API })
      .grantAccess('Dev', { principal: role('dev') });
    expect(only(stack, ENTRY).Properties.ClusterName).toBe('prod');
  });

  test.each(['serviceCidr', 'clusterEndpoint', 'clusterCertificateAuthorityData', 'clusterSecurityGroupId', 'vpc', 'version'])(
    'a nodegroup never guesses a missing %s', (name) => {
      const stack = newStack();
      expect(() => new SelfManagedNodegroup(stack, 'Nodes', { cluster: existingCluster(stack, { [name]: undefined }) }))
        .toThrow(new RegExp(`${name} is (needed|not known)`));
    });

  test('CONFIG_MAP needs an adminRole', () => {
    expect(() => existingCluster(newStack(), { authenticationMode: AuthenticationMode.CONFIG_MAP }))
      .toThrow(/^Stack\/Existing: .*needs an adminRole: a role that is already a cluster admin/);
  });
});

describe('fromLookup', () => {
  const LIVE = {
    AccessConfig: { AuthenticationMode: 'CONFIG_MAP' },
    CertificateAuthorityData: 'TElWRQ==',
    ClusterSecurityGroupId: 'sg-live',
    Endpoint: 'https://live.example.com',
    KubernetesNetworkConfig: { IpFamily: 'ipv4', ServiceIpv4Cidr: '10.100.0.0/16' },
    ResourcesVpcConfig: { EndpointPublicAccess: false, PublicAccessCidrs: [] },
    Version: '1.33',
  };
  const VPC = {
    vpcId: 'vpc-live',
    vpcCidrBlock: '10.0.0.0/16',
    availabilityZones: [],
    subnetGroups: [{ name: 'P', type: 'Private', subnets: [{ subnetId: 'subnet-live', cidr: '10.0.0.0/24', availabilityZone: 'a', routeTableId: 'r' }] }],
  };

  /** Answers lookups and synthesizes again, as the CDK's CLI does. */
  function synthUntilSettled(build: (stack: Stack) => void, live: object = LIVE) {
    const context = {};
    const asked: string[] = [];
    for (;;) {
      const stack = newStack(newApp(context));
      build(stack);
      const { missing = [] } = (stack.node.root as App).synth().manifest;
      if (missing.length === 0) {
        return { stack, asked };
      }
      for (const { key, props } of missing as any[]) {
        asked.push(props.exactIdentifier ?? props.filter['vpc-id']);
        const found = { 'AWS::EKS::Cluster': live, 'AWS::EC2::SecurityGroup': { VpcId: 'vpc-live' } }[props.typeName];
        context[key] = found ? [Object.fromEntries(props.propertiesToReturn.map((name) => [name, found[name]]))] : VPC;
      }
    }
  }

  test('reads the mode, version, endpoint, service range and VPC', () => {
    const { stack, asked } = synthUntilSettled((scope) => {
      const cluster = AccessManagedCluster.fromLookup(scope, 'C', { clusterName: 'prod', adminRole: importedRole(scope, 'admin') });
      new SelfManagedNodegroup(scope, 'Nodes', { cluster });
      // Right for the live mode, and wrong for the first pass's stand-in.
      cluster.grantAccess('Account', { principal: AccessPrincipal.fromAccount('111122223333') });
      cluster.grantAccess('Dev', { principal: role('dev'), username: 'dev-{{SessionName}}' });
    });
    expect(asked).toEqual(['prod', 'sg-live', 'vpc-live']);
    expect(userData(stack)).toMatch(/live\.example\.com[^]*TElWRQ==[^]*10\.100\.0\.0\/16/);
    expect(only(stack, 'AWS::EC2::LaunchTemplate').Properties.LaunchTemplateData.ImageId.Ref).toContain('optimizedami133');
    expect(only(stack, 'AWS::Lambda::Function').Properties.VpcConfig).toEqual({ SecurityGroupIds: ['sg-live'], SubnetIds: ['subnet-live'] });
  });

  test('looks up no VPC for grants alone', () => {
    const { stack, asked } = synthUntilSettled((scope) => {
      AccessManagedCluster.fromLookup(scope, 'C', { clusterName: 'prod' }).grantAccess('Dev', { principal: role('dev') });
    }, { ...LIVE, AccessConfig: { AuthenticationMode: 'API' } });
    expect([asked, only(stack, ENTRY).Properties.ClusterName]).toEqual([['prod'], 'prod']);
  });

  test('refuses a mechanism that the live mode does not allow', () => {
    const options = { clusterName: 'prod', accessMechanism: AccessMechanism.BOTH };
    expect(() => synthUntilSettled((scope) => AccessManagedCluster.fromLookup(scope, 'C', options))).toThrow(/BOTH does not work in .* CONFIG_MAP/);
  });
});

describe('fromCluster', () => {
  const common = (stack: Stack) => ({ version: VERSION as any, vpc: importedVpc(stack), vpcSubnets: [{}], serviceIpv4Cidr: '10.100.0.0/16' });
  const oldCluster = (stack: Stack, authenticationMode?: legacy.AuthenticationMode) => new legacy.Cluster(stack, 'Theirs', {
    ...common(stack),
    authenticationMode,
    defaultCapacity: 0,
    kubectlLayer: lambda.LayerVersion.fromLayerVersionArn(stack, 'Kubectl', 'arn:aws:lambda:us-east-1:111122223333:layer:k:1'),
  });

  test.each([
    ['aws-eks-v2', (stack: Stack) => new eks.Cluster(stack, 'Theirs', common(stack))],
    ['aws-eks', (stack: Stack) => oldCluster(stack, legacy.AuthenticationMode.API)],
  ])('reads all that a nodegroup needs from %s', (_, create) => {
    const stack = newStack();
    const cluster = AccessManagedCluster.fromCluster(stack, 'Ours', create(stack));
    const nodes = newStack(stack.node.root as App, 'Nodes');
    new SelfManagedNodegroup(nodes, 'Nodes', { cluster });
    expect([cluster.authenticationMode, cluster.version?.version]).toEqual(['API', '1.35']);
    expect(userData(nodes)).toContain('"cidr": "10.100.0.0/16"');
    expect(only(nodes, ENTRY).Properties.Type).toBe('EC2_LINUX');
  });

  test('aws-eks without a mode is in CONFIG_MAP, and its AwsAuth is a danger', () => {
    const stack = newStack();
    const cluster = AccessManagedCluster.fromCluster(stack, 'Ours', oldCluster(stack), { adminRole: importedRole(stack, 'admin') });
    expect([cluster.authenticationMode, warningIds(stack)]).toEqual(['CONFIG_MAP', ['awsAuthOverwritten']]);
  });

  test('their mastersRole may not be granted again', () => {
    const stack = newStack();
    const theirs = new eks.Cluster(stack, 'Theirs', { ...common(stack), mastersRole: importedRole(stack, 'admin') });
    AccessManagedCluster.fromCluster(stack, 'Ours', theirs).grantAccess('Admin', { principal: role('admin') });
    expect(() => only(stack, ENTRY)).toThrow(/also has the access entry Stack\/Theirs/);
  });

  test('their imports carry no mode, and their clusters must be wrapped', () => {
    const stack = newStack();
    const theirs = eks.Cluster.fromClusterAttributes(stack, 'Theirs', { clusterName: 'prod' });
    expect(() => AccessManagedCluster.fromCluster(stack, 'A', theirs)).toThrow(/mode of Stack\/Theirs is not known/);
    expect(() => new AccessEntryGrant(stack, 'G', { cluster: theirs as any, principal: role('dev') })).toThrow(/Wrap .* fromCluster|fromCluster\(\)/);
    AccessManagedCluster.fromCluster(stack, 'B', theirs, { authenticationMode: AuthenticationMode.API }).grantAccess('G', { principal: role('dev') });
    expect(only(stack, ENTRY).Properties.ClusterName).toBe('prod');
  });
});
