import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { CfnCluster } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import * as logs from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import { vpcCniOptions } from './addons';
import { acknowledge } from './context';
import { Findings } from './findings';
import { allSubnets, fileSubnets, findSubnet } from './network';
import { equipRole, existingRole } from './policies';
import { ClusterConfig, LOG_TYPES } from './schema';
import { AccessManagedCluster } from '../../cluster/cluster';
import { AutoModeOptions, ControlPlaneTier, SupportType } from '../../cluster/cluster-options';
import { AccessManagedClusterProps } from '../../cluster/cluster-props';
import { AuthenticationMode } from '../../cluster/modes';

const DEFAULT_VERSION = '1.34';

/** The file's cluster, with eksctl's defaults where they differ from this library's. */
export function createCluster(
  scope: Construct, config: ClusterConfig, vpc: ec2.IVpc, options: Partial<AccessManagedClusterProps>, findings: Findings,
): AccessManagedCluster {
  const { metadata, accessConfig, kubernetesNetworkConfig: network, remoteNetworkConfig: remote } = config;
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
    handlerSubnets: options.handlerSubnets ?? (vpc.privateSubnets.length === 0 && config.privateCluster?.enabled ? {} : undefined),
    clusterName: metadata.name,
    version: eks.KubernetesVersion.of(hasVersion(config) ? metadata.version! : DEFAULT_VERSION),
    authenticationMode: (accessConfig?.authenticationMode ?? 'API_AND_CONFIG_MAP') as AuthenticationMode,
    bootstrapClusterCreatorAdminPermissions: accessConfig?.bootstrapClusterCreatorAdminPermissions,
    bootstrapSelfManagedAddons: !config.addonsConfig?.disableDefaultAddons,
    vpc,
    vpcSubnets: [{ subnets: controlPlaneSubnets(scope, config, vpc) }],
    securityGroups: securityGroupIds.length > 0 ? securityGroupIds.map((id) => ec2.SecurityGroup.fromSecurityGroupId(scope, id, id)) : undefined,
    endpointAccess: endpointAccess(config, findings),
    ipFamily: ipv6 ? eks.IpFamily.IP_V6 : eks.IpFamily.IP_V4,
    serviceIpv4Cidr: network?.serviceIPv4CIDR ?? (ipv6 ? undefined : serviceCidr),
    clusterLogging: LOG_TYPES.filter((type) => everything || logTypes.includes(type)) as eks.ClusterLoggingTypes[],
    logRetention: logRetention(config, findings),
    secretsEncryptionKey: config.secretsEncryption?.keyARN ? kms.Key.fromKeyArn(scope, 'SecretsKey', config.secretsEncryption.keyARN) : undefined,
    role: config.iam?.serviceRoleARN ? iam.Role.fromRoleArn(scope, 'ServiceRole', config.iam.serviceRoleARN, { mutable: false }) : undefined,
    vpcCni: vpcCniOptions(config, findings),
    autoMode: autoMode(scope, config, findings),
    supportType: config.upgradePolicy?.supportType as SupportType | undefined,
    zonalShift: config.zonalShiftConfig?.enabled,
    controlPlaneTier: config.controlPlaneScalingConfig?.tier as ControlPlaneTier | undefined,
    remoteNetworks: remote && {
      nodeCidrs: remote.remoteNodeNetworks.flatMap(({ cidrs }) => cidrs),
      podCidrs: remote.remotePodNetworks?.flatMap(({ cidrs }) => cidrs),
    },
  });
  adjust(cluster, config);
  if (!hasVersion(config)) {
    acknowledge(cluster, 'oldVersion');
    findings.note(metadata.at, `there is no version, so the cluster has ${DEFAULT_VERSION}, which is past EKS's standard support. Give one.`);
  }
  if (config.cloudWatch?.clusterLogging?.logRetentionInDays && !options.adoptLogGroup) {
    findings.note(config.cloudWatch.clusterLogging.where('logRetentionInDays'), 'if a cluster of this name has logged before, its log group exists, and the '
      + 'deployment fails. Then use --adopt-log-group (in an app: adoptLogGroup), and deploy with --import-existing-resources.');
  }
  return cluster;
}

export function hasVersion({ metadata }: ClusterConfig): boolean {
  return metadata.version?.startsWith('1.') ?? false;
}

function adjust(cluster: AccessManagedCluster, config: ClusterConfig): void {
  const { iam: settings, vpc } = config;
  if (settings?.withOIDC) {
    void cluster.openIdConnectProvider; // Reading it creates it.
  }
  if (!settings?.serviceRoleARN) {
    // Security groups for pods need it.
    const policyArns = settings?.vpcResourceControllerPolicy === false ? [] : ['arn:aws:iam::aws:policy/AmazonEKSVPCResourceController'];
    equipRole(cluster.role, { policyArns, boundary: settings?.serviceRolePermissionsBoundary });
  }
  if (cluster.autoModeNodeRole && !config.autoModeConfig?.nodeRoleARN) {
    equipRole(cluster.autoModeNodeRole, { boundary: config.autoModeConfig?.permissionsBoundaryARN });
  }
  const peers = [...vpc?.extraCIDRs?.map(ec2.Peer.ipv4) ?? [], ...vpc?.extraIPv6CIDRs?.map(ec2.Peer.ipv6) ?? []];
  peers.forEach((peer) => cluster.connections.allowDefaultPortFrom(peer, 'The Kubernetes API'));
  (cluster.node.defaultChild as CfnCluster).force = config.metadata.forceUpdateVersion || undefined;
}

function controlPlaneSubnets(scope: Construct, config: ClusterConfig, vpc: ec2.IVpc): ec2.ISubnet[] {
  const { controlPlaneSubnetIDs: ids, controlPlaneOnPrivateSubnets } = config.vpc ?? {};
  if (ids?.length) {
    return ids.map((id) => findSubnet(scope, config, vpc, id));
  }
  return allSubnets(vpc).filter((subnet) => !(controlPlaneOnPrivateSubnets && vpc.publicSubnets.includes(subnet)));
}

function autoMode(scope: Construct, { autoModeConfig: settings, addonsConfig }: ClusterConfig, findings: Findings): AutoModeOptions | undefined {
  if (!settings?.enabled) {
    return settings?.enabled === false ? { enabled: false } : undefined;
  }
  // It cannot follow from Auto Mode, which may be turned on for a deployed cluster.
  if (!addonsConfig?.disableDefaultAddons) {
    findings.note(settings.at, 'EKS may refuse to create an Auto Mode cluster that has the default add-ons. For a new cluster, set '
      + 'addonsConfig.disableDefaultAddons to true. For a deployed one, leave that as it is: a change replaces the cluster.');
  }
  return { nodePools: settings.nodePools, nodeRole: existingRole(scope, 'AutoModeRole', settings.nodeRoleARN) };
}

function endpointAccess({ vpc, privateCluster }: ClusterConfig, findings: Findings): eks.EndpointAccess {
  if (privateCluster?.enabled) {
    if (vpc?.clusterEndpoints?.publicAccess) {
      findings.invalid(vpc.where('clusterEndpoints'), 'a private cluster has no public endpoint. Remove this, or privateCluster.');
    }
    return eks.EndpointAccess.PRIVATE;
  }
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
