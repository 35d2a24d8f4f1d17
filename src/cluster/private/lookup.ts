import { ContextProvider, Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { ContextProvider as Provider } from 'aws-cdk-lib/cloud-assembly-schema';
import { Construct } from 'constructs';
import { markAsPendingLookup } from '../../private/cdk-internals';
import { fail } from '../../private/diagnostics';
import { ClusterLookupOptions } from '../cluster-props';
import { ImportedCluster } from '../imported-cluster';
import { AuthenticationMode } from '../modes';
import { isRestricted } from '../network';

/** What Cloud Control returns of an `AWS::EKS::Cluster`. It fails on a missing path, so optional fields are read through their parents. */
interface LiveCluster {
  readonly AccessConfig: { readonly AuthenticationMode?: AuthenticationMode };
  readonly CertificateAuthorityData: string;
  readonly ClusterSecurityGroupId: string;
  readonly Endpoint: string;
  readonly KubernetesNetworkConfig: { readonly IpFamily?: eks.IpFamily; readonly ServiceIpv4Cidr?: string; readonly ServiceIpv6Cidr?: string };
  readonly ResourcesVpcConfig: { readonly EndpointPublicAccess?: boolean; readonly PublicAccessCidrs?: string[] };
  readonly Version: string;
}

const STAND_IN: LiveCluster = {
  AccessConfig: {},
  CertificateAuthorityData: 'Q0E=',
  ClusterSecurityGroupId: 'sg-12345678',
  Endpoint: 'https://lookup-pending.invalid',
  KubernetesNetworkConfig: { ServiceIpv4Cidr: '172.20.0.0/16' },
  ResourcesVpcConfig: {},
  // Later than any image's first version.
  Version: '1.99',
};

/** Imports a cluster with what the CDK's context knows of it. The first synth gets stand-ins, and the CDK's CLI then runs the app again. */
export function lookUpCluster(scope: Construct, id: string, options: ClusterLookupOptions): ImportedCluster {
  if (Token.isUnresolved(options.clusterName)) {
    fail(scope, `${id}: fromLookup() needs a clusterName that is known at synth. For a token, use fromClusterAttributes().`);
  }
  const live = read(scope, 'AWS::EKS::Cluster', options.clusterName, STAND_IN);
  const provisional = live === STAND_IN;
  const standInMode = options.accessMechanism ? AuthenticationMode.API_AND_CONFIG_MAP : AuthenticationMode.API;
  const { IpFamily: ipFamily, ServiceIpv4Cidr, ServiceIpv6Cidr } = live.KubernetesNetworkConfig;
  const { EndpointPublicAccess: publicAccess = true, PublicAccessCidrs: publicCidrs } = live.ResourcesVpcConfig;
  return new ImportedCluster(scope, id, {
    ...options,
    authenticationMode: provisional ? standInMode : live.AccessConfig.AuthenticationMode ?? AuthenticationMode.CONFIG_MAP,
    version: eks.KubernetesVersion.of(live.Version),
    clusterEndpoint: live.Endpoint,
    clusterCertificateAuthorityData: live.CertificateAuthorityData,
    clusterSecurityGroupId: live.ClusterSecurityGroupId,
    ipFamily,
    serviceCidr: ipFamily === eks.IpFamily.IP_V6 ? ServiceIpv6Cidr : ServiceIpv4Cidr,
  }, {
    provisional,
    restrictedEndpoint: isRestricted({ privateAccess: true, publicAccess, publicCidrs }),
    vpc: (cluster) => lookUpVpc(cluster, provisional ? undefined : live.ClusterSecurityGroupId),
  });
}

// The cluster's resource does not name its VPC, but its security group does.
function lookUpVpc(cluster: Construct, securityGroupId: string | undefined): ec2.IVpc {
  const vpcId = securityGroupId && read(cluster, 'AWS::EC2::SecurityGroup', securityGroupId, { VpcId: '' }).VpcId;
  if (vpcId) {
    return ec2.Vpc.fromLookup(cluster, 'Vpc', { vpcId });
  }
  const vpc = ec2.Vpc.fromVpcAttributes(cluster, 'Vpc', {
    vpcId: 'vpc-12345',
    availabilityZones: ['dummy1a', 'dummy1b'],
    ...Object.fromEntries(['public', 'private', 'isolated'].flatMap((kind) => [
      [`${kind}SubnetIds`, [`${kind}-12345`, `${kind}-67890`]],
      [`${kind}SubnetRouteTableIds`, [`rtb-${kind}-12345`, `rtb-${kind}-67890`]],
    ])),
  });
  return markAsPendingLookup(vpc);
}

function read<T extends object>(scope: Construct, typeName: string, exactIdentifier: string, standIn: T): T {
  return ContextProvider.getValue(scope, {
    provider: Provider.CC_API_PROVIDER,
    props: { typeName, exactIdentifier, propertiesToReturn: Object.keys(standIn) },
    dummyValue: [standIn],
  }).value[0];
}
