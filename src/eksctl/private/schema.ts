import { readDocument } from './document';
import { Findings } from './findings';
import { Read, Reader, always, decimal, dictionary, flag, freeForm, list, matching, oneOf, section, text, unsupported, whole } from './readers';
import { CLUSTER_NAME, CLUSTER_NAME_FORM } from '../../contract/cluster-name';
import { ENTRY_TYPES } from '../../contract/entries';
import { MODES } from '../../contract/modes';

export const LOG_TYPES = ['api', 'audit', 'authenticator', 'controllerManager', 'scheduler'] as const;

const strings = list(text);
const pairs = dictionary(text);
const arn = matching(/^arn:\S+$/, 'an ARN');
const cidr = matching(/^[\d.]+\/\d+$/, 'a range, such as 192.168.0.0/16');
const securityGroupId = matching(/^sg-\w+$/, 'the id of a security group');
const effect = oneOf('NoSchedule', 'PreferNoSchedule', 'NoExecute');
const taintList = list(section({ key: text, value: text, effect }, 'key', 'effect'));

// eksctl also takes a map of key: "value:Effect".
const taints: Reader<{ key: string; value?: string; effect: Read<typeof effect> }[]> = (value, findings) => {
  if (value.kind !== 'map') {
    return taintList(value, findings);
  }
  return [...value.entries].flatMap(([key, each]) => {
    const parts = (text(each, findings) ?? '').split(':');
    const read = effect({ kind: 'scalar', at: each.at, text: parts.pop()!, typed: '' }, findings);
    return read ? [{ key, value: parts.join(':'), effect: read }] : [];
  });
};

const amiFamily: Reader<string> = (value, findings) => {
  const name = text(value, findings)?.trim();
  return name === undefined || /^(AmazonLinux2023|Bottlerocket|WindowsServer20(19|22|25)(Core|Full)Container)$/i.test(name)
    ? name?.toLowerCase()
    : findings.unsupported(value.at, `'${name}' is not supported. Use AmazonLinux2023, the default, or Bottlerocket or a WindowsServer family.`);
};

const nodeFields = {
  name: matching(/^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/, 'up to 63 letters and digits, with -_. inside'),
  amiFamily,
  instanceType: text,
  minSize: whole,
  maxSize: whole,
  desiredCapacity: whole,
  privateNetworking: flag,
  availabilityZones: strings,
  subnets: strings,
  labels: pairs,
  taints,
  tags: pairs,
  instanceName: text,
  instancePrefix: text,
  volumeSize: whole,
  volumeType: oneOf('gp3', 'gp2', 'io1', 'io2'),
  volumeIOPS: whole,
  volumeThroughput: whole,
  volumeEncrypted: always(true, 'volumes are always encrypted'),
  volumeKmsKeyID: text,
  ebsOptimized: flag,
  enableDetailedMonitoring: flag,
  disableIMDSv1: always(true, 'nodes always require IMDSv2'),
  disablePodIMDS: flag,
  maxPodsPerNode: whole,
  preBootstrapCommands: strings,
  bottlerocket: section({ enableAdminContainer: flag, settings: freeForm }),
  securityGroups: section({
    attachIDs: list(securityGroupId),
    withShared: always(true, "every node is in the cluster's security group"),
    withLocal: always(true, "every node is in the cluster's security group"),
  }),
  ssh: section({
    allow: flag,
    publicKeyName: text,
    publicKey: text,
    publicKeyPath: unsupported("Give the key's text as publicKey, or an EC2 key pair as publicKeyName."),
    sourceSecurityGroupIds: list(securityGroupId),
    enableSsm: always(true, 'a new role always admits Systems Manager'),
  }),
  iam: section({
    instanceRoleARN: arn,
    instanceProfileARN: arn,
    instanceRoleName: text,
    instanceRolePermissionsBoundary: arn,
    attachPolicyARNs: list(arn),
    attachPolicy: freeForm,
    withAddonPolicies: section({
      autoScaler: flag, certManager: flag, cloudWatch: flag, ebs: flag, externalDNS: flag, imageBuilder: flag, xRay: flag,
    }),
  }),
};

const nodeGroup = section({
  ...nodeFields,
  ami: matching(/^(ami-\w+|auto|auto-ssm)$/, "an AMI's id, or auto-ssm"),
  clusterDNS: text,
  kubeletExtraConfig: freeForm,
  propagateASGTags: flag,
  targetGroupARNs: list(arn),
  instancesDistribution: section({
    instanceTypes: strings,
    maxPrice: decimal,
    onDemandBaseCapacity: whole,
    onDemandPercentageAboveBaseCapacity: whole,
    spotInstancePools: whole,
    spotAllocationStrategy: oneOf('lowest-price', 'capacity-optimized', 'capacity-optimized-prioritized', 'price-capacity-optimized'),
    capacityRebalance: flag,
  }, 'instanceTypes'),
}, 'name');

const managedNodeGroup = section({
  ...nodeFields,
  instanceTypes: strings,
  spot: flag,
  releaseVersion: text,
  updateConfig: section({ maxUnavailable: whole, maxUnavailablePercentage: whole }),
  nodeRepairConfig: section({ enabled: flag }),
}, 'name');

const ADDON_ROLE = 'Use podIdentityAssociations with permissionPolicyARNs, or give a serviceAccountRoleARN.';
const addon = section({
  name: matching(/^[\w.-]+$/, "an add-on's name"),
  version: text,
  configurationValues: text,
  serviceAccountRoleARN: arn,
  resolveConflicts: oneOf('none', 'overwrite', 'preserve'),
  tags: pairs,
  podIdentityAssociations: list(section({ namespace: text, serviceAccountName: text, roleARN: arn, permissionPolicyARNs: list(arn) }, 'serviceAccountName')),
  attachPolicyARNs: unsupported(ADDON_ROLE),
  attachPolicy: unsupported(ADDON_ROLE),
  wellKnownPolicies: unsupported(ADDON_ROLE),
}, 'name');

const subnets = dictionary(section({ id: matching(/^subnet-\w+$/, "a subnet's id"), az: text, cidr }));

const clusterConfig = section({
  apiVersion: matching(/^eksctl\.io\/v1alpha5$/, 'eksctl.io/v1alpha5'),
  kind: matching(/^ClusterConfig$/, 'ClusterConfig'),
  metadata: section({
    name: matching(CLUSTER_NAME, CLUSTER_NAME_FORM),
    region: matching(/^[a-z]+(-[a-z]+)+-\d+$/, 'a region, such as eu-west-1'),
    version: matching(/^(1\.\d\d+|auto|default)$/, "a Kubernetes version, such as '1.34'"),
    tags: pairs,
  }, 'name', 'region'),
  availabilityZones: strings,
  vpc: section({
    id: matching(/^vpc-\w+$/, "a VPC's id"),
    cidr,
    subnets: section({ private: subnets, public: subnets }),
    securityGroup: securityGroupId,
    controlPlaneSecurityGroupIDs: list(securityGroupId),
    controlPlaneSubnetIDs: strings,
    nat: section({ gateway: oneOf('Single', 'HighlyAvailable', 'Disable') }),
    clusterEndpoints: section({ publicAccess: flag, privateAccess: flag }),
    publicAccessCIDRs: strings,
    autoAllocateIPv6: always(false, 'set kubernetesNetworkConfig.ipFamily to IPv6'),
    manageSharedNodeSecurityGroupRules: always(true, "every node is in the cluster's security group"),
  }),
  kubernetesNetworkConfig: section({ ipFamily: oneOf('IPv4', 'IPv6'), serviceIPv4CIDR: cidr }),
  cloudWatch: section({ clusterLogging: section({ enableTypes: list(oneOf(...LOG_TYPES, 'all', '*')), logRetentionInDays: whole }) }),
  secretsEncryption: section({ keyARN: arn }, 'keyARN'),
  iam: section({
    serviceRoleARN: arn,
    withOIDC: flag,
    serviceAccounts: unsupported('In a CDK app, use cluster.addServiceAccount().'),
  }),
  accessConfig: section({
    authenticationMode: oneOf(...MODES),
    bootstrapClusterCreatorAdminPermissions: flag,
    accessEntries: list(section({
      principalARN: text,
      type: oneOf(...ENTRY_TYPES),
      kubernetesGroups: strings,
      kubernetesUsername: text,
      accessPolicies: list(section({
        policyARN: text,
        accessScope: section({ type: oneOf('cluster', 'namespace'), namespaces: strings }, 'type'),
      }, 'policyARN', 'accessScope')),
    }, 'principalARN')),
  }),
  iamIdentityMappings: list(section({
    arn: text,
    username: text,
    groups: strings,
    account: text,
    serviceName: text,
    namespace: text,
    noDuplicateARNs: flag,
  })),
  nodeGroups: list(nodeGroup),
  managedNodeGroups: list(managedNodeGroup),
  addons: list(addon),
  addonsConfig: section({ disableDefaultAddons: flag }),
  outpost: unsupported('Without it, the control plane would be in the region and not on the Outpost.'),
}, 'apiVersion', 'kind', 'metadata');

export type ClusterConfig = Read<typeof clusterConfig>;
export type NodeGroupConfig = Read<typeof nodeGroup>;
export type ManagedNodeGroupConfig = Read<typeof managedNodeGroup>;
export type CommonNodeConfig = NodeGroupConfig | ManagedNodeGroupConfig;
export type AddonConfig = Read<typeof addon>;

/** Reads an eksctl file as far as it can be read, and files all that is wrong with it. */
export function readClusterConfig(file: string, findings: Findings): ClusterConfig | undefined {
  const document = readDocument(file, findings);
  return document && clusterConfig(document, findings);
}
