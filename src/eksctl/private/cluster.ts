import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import * as logs from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { vpcCniOptions } from './addons';
import { Findings } from './findings';
import { allSubnets, fileSubnets, findSubnet } from './network';
import { ClusterConfig, LOG_TYPES } from './schema';
import { AccessManagedCluster } from '../../cluster/cluster';
import { AccessOptions } from '../../cluster/cluster-props';
import { AuthenticationMode } from '../../cluster/modes';

const DEFAULT_VERSION = '1.34';

/** The file's cluster, with eksctl's defaults where they differ from this library's. */
export function createCluster(
  scope: Construct, config: ClusterConfig, vpc: ec2.IVpc, options: AccessOptions, findings: Findings,
): AccessManagedCluster {
  const { metadata, accessConfig, kubernetesNetworkConfig: network } = config;
  const ipv6 = network?.ipFamily === 'IPv6';
  const logTypes = config.cloudWatch?.clusterLogging?.enableTypes ?? [];
  const everything = logTypes.includes('*') || logTypes.includes('all');
  const securityGroupIds = [...new Set([config.vpc?.securityGroup ?? [], config.vpc?.controlPlaneSecurityGroupIDs ?? []].flat())];
  // As EKS would choose it.
  const inTen = [config.vpc?.cidr, ...fileSubnets(config).map(({ cidr }) => cidr)].some((cidr) => cidr?.startsWith('10.'));
  const rangeUnknown = fileSubnets(config).length > 0 && !config.vpc?.cidr && fileSubnets(config).every(({ cidr }) => !cidr);
  const serviceCidr = inTen || rangeUnknown ? '172.20.0.0/16' : '10.100.0.0/16';
  if (rangeUnknown && !ipv6 && !network?.serviceIPv4CIDR) {
    findings.note(config.where('vpc'), `Services get ${serviceCidr}. If the VPC overlaps that, give vpc.cidr or kubernetesNetworkConfig.serviceIPv4CIDR.`);
  }

  const cluster = new AccessManagedCluster(scope, 'Cluster', {
    ...options,
    clusterName: metadata.name,
    version: eks.KubernetesVersion.of(metadata.version?.startsWith('1.') ? metadata.version : DEFAULT_VERSION),
    authenticationMode: (accessConfig?.authenticationMode ?? 'API_AND_CONFIG_MAP') as AuthenticationMode,
    bootstrapClusterCreatorAdminPermissions: accessConfig?.bootstrapClusterCreatorAdminPermissions,
    bootstrapSelfManagedAddons: !config.addonsConfig?.disableDefaultAddons,
    vpc,
    vpcSubnets: [{ subnets: config.vpc?.controlPlaneSubnetIDs?.map((id) => findSubnet(scope, config, vpc, id)) ?? allSubnets(vpc) }],
    securityGroups: securityGroupIds.length > 0 ? securityGroupIds.map((id) => ec2.SecurityGroup.fromSecurityGroupId(scope, id, id)) : undefined,
    endpointAccess: endpointAccess(config, findings),
    ipFamily: ipv6 ? eks.IpFamily.IP_V6 : eks.IpFamily.IP_V4,
    serviceIpv4Cidr: network?.serviceIPv4CIDR ?? (ipv6 ? undefined : serviceCidr),
    clusterLogging: LOG_TYPES.filter((type) => everything || logTypes.includes(type)) as eks.ClusterLoggingTypes[],
    logRetention: logRetention(config, findings),
    secretsEncryptionKey: config.secretsEncryption && kms.Key.fromKeyArn(scope, 'SecretsKey', config.secretsEncryption.keyARN),
    role: config.iam?.serviceRoleARN ? iam.Role.fromRoleArn(scope, 'ServiceRole', config.iam.serviceRoleARN, { mutable: false }) : undefined,
    vpcCni: vpcCniOptions(config, findings),
  });
  if (config.iam?.withOIDC) {
    void cluster.openIdConnectProvider; // Reading it creates it.
  }
  return cluster;
}

function endpointAccess({ vpc }: ClusterConfig, findings: Findings): eks.EndpointAccess {
  const { publicAccess = true, privateAccess = false } = vpc?.clusterEndpoints ?? {};
  const cidrs = vpc?.publicAccessCIDRs ?? [];
  if (!publicAccess) {
    if (!privateAccess) {
      findings.invalid(vpc!.where('clusterEndpoints'), 'nothing could reach the cluster. Set publicAccess or privateAccess to true.');
    } else if (cidrs.length > 0) {
      findings.note(vpc!.where('publicAccessCIDRs'), 'this has no effect while publicAccess is false.');
    }
    return eks.EndpointAccess.PRIVATE;
  }
  if (cidrs.length === 0 || cidrs.includes('0.0.0.0/0')) {
    return privateAccess ? eks.EndpointAccess.PUBLIC_AND_PRIVATE : eks.EndpointAccess.PUBLIC;
  }
  if (!privateAccess) {
    findings.note(vpc!.where('publicAccessCIDRs'), 'the private endpoint is turned on too, or these ranges would shut the nodes out.');
  }
  return eks.EndpointAccess.PUBLIC_AND_PRIVATE.onlyFrom(...cidrs);
}

function logRetention({ cloudWatch }: ClusterConfig, findings: Findings): logs.RetentionDays | undefined {
  const days = cloudWatch?.clusterLogging?.logRetentionInDays;
  const allowed = Object.values(logs.RetentionDays).filter((value) => typeof value === 'number' && value !== logs.RetentionDays.INFINITE);
  return !days || allowed.includes(days)
    ? days || undefined
    : findings.invalid(cloudWatch!.clusterLogging!.where('logRetentionInDays'), `CloudWatch cannot keep logs ${days} days. Give one of ${allowed.join(', ')}.`);
}
