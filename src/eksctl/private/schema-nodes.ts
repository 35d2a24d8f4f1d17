/** The keys of eksctl's two kinds of nodegroup. */
import { Read, Reader, always, decimal, dictionary, flag, freeForm, list, matching, oneOf, section, text, unsupported, whole } from './readers';

export const strings = list(text);
export const pairs = dictionary(text);
export const arn = matching(/^arn:\S+$/, 'an ARN');
export const securityGroupId = matching(/^sg-\w+$/, 'the id of a security group');
export const OUTPOSTS = 'Outposts are left out of this library.';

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

const FAMILIES = /^(AmazonLinux2(023)?|Bottlerocket(Fips)?|Ubuntu(Pro)?2[0246]04|WindowsServer20(19|22|25)(Core|Full)Container)$/i;

const amiFamily: Reader<string> = (value, findings) => {
  const name = text(value, findings)?.trim();
  return name === undefined || FAMILIES.test(name)
    ? name?.toLowerCase()
    : findings.unsupported(value.at, `'${name}' is not supported. Use AmazonLinux2023, the default, or a Bottlerocket, Ubuntu or WindowsServer family.`);
};

const volumeFields = {
  volumeName: text,
  volumeSize: whole,
  volumeType: oneOf('gp3', 'gp2', 'io1', 'io2', 'sc1', 'st1'),
  volumeIOPS: whole,
  volumeThroughput: whole,
  // False is eksctl's default, and leaves it to the account. Volumes are always encrypted.
  volumeEncrypted: flag,
  volumeKmsKeyID: text,
};

const securityGroupFields = {
  attachIDs: list(securityGroupId),
  withShared: always(true, "every node is in the cluster's security group"),
  // No group gets a security group of its own, and none needs one.
  withLocal: flag,
};

const nodeFields = {
  ...volumeFields,
  name: matching(/^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/, 'up to 63 letters and digits, with -_. inside'),
  ami: matching(/^(ami-\w+|auto|auto-ssm)$/, "an AMI's id, or auto-ssm"),
  amiFamily,
  instanceType: text,
  instanceSelector: section({
    vCPUs: whole,
    memory: matching(/^\d+(\.\d+)? ?(GiB|Gi|GB|G)?$/i, 'GiB, such as 4 or 4GiB'),
    gpus: whole,
    cpuArchitecture: oneOf('x86_64', 'amd64', 'arm64'),
    allow: text,
    deny: text,
    neuron_devices: unsupported('Give the instance types, such as inf2.xlarge.'),
  }),
  minSize: whole,
  maxSize: whole,
  desiredCapacity: whole,
  privateNetworking: flag,
  availabilityZones: strings,
  subnets: strings,
  labels: pairs,
  taints,
  tags: pairs,
  propagateASGTags: flag,
  instanceName: text,
  instancePrefix: text,
  additionalVolumes: list(section({ ...volumeFields, snapshotID: text }, 'volumeName')),
  ebsOptimized: flag,
  efaEnabled: flag,
  placement: section({ groupName: text, spreadLevel: unsupported(OUTPOSTS) }),
  capacityReservation: section({
    capacityReservationPreference: text,
    capacityReservationTarget: section({ capacityReservationID: text, capacityReservationResourceGroupARN: arn }),
  }),
  instanceMarketOptions: section({ marketType: oneOf('capacity-block') }),
  enableDetailedMonitoring: flag,
  disableIMDSv1: flag,
  disablePodIMDS: flag,
  maxPodsPerNode: whole,
  preBootstrapCommands: strings,
  overrideBootstrapCommand: text,
  updateConfig: section({ maxUnavailable: whole, maxUnavailablePercentage: whole }),
  outpostARN: unsupported(OUTPOSTS),
  bottlerocket: section({ enableAdminContainer: flag, settings: freeForm }),
  securityGroups: section(securityGroupFields),
  ssh: section({
    allow: flag,
    publicKeyName: text,
    publicKey: text,
    publicKeyPath: text,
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
      albIngress: flag,
      appMesh: flag,
      appMeshPreview: flag,
      autoScaler: flag,
      awsLoadBalancerController: flag,
      certManager: flag,
      cloudWatch: flag,
      ebs: flag,
      efs: flag,
      externalDNS: flag,
      fsx: flag,
      imageBuilder: flag,
      xRay: flag,
    }),
  }),
};

export const nodeGroup = section({
  ...nodeFields,
  clusterDNS: text,
  containerRuntime: oneOf('containerd'),
  kubeletExtraConfig: freeForm,
  localZones: strings,
  targetGroupARNs: list(arn),
  classicLoadBalancerNames: strings,
  asgSuspendProcesses: strings,
  asgMetricsCollection: list(section({ granularity: text, metrics: strings }, 'granularity')),
  maxInstanceLifetime: whole,
  cpuCredits: oneOf('standard', 'unlimited'),
  enclaveEnabled: flag,
  instancesDistribution: section({
    instanceTypes: strings,
    maxPrice: decimal,
    onDemandBaseCapacity: whole,
    onDemandPercentageAboveBaseCapacity: whole,
    spotInstancePools: whole,
    spotAllocationStrategy: oneOf('lowest-price', 'capacity-optimized', 'capacity-optimized-prioritized', 'price-capacity-optimized'),
    capacityRebalance: flag,
  }),
}, 'name');

export const managedNodeGroup = section({
  ...nodeFields,
  instanceTypes: strings,
  spot: flag,
  // eksctl never puts managed nodes in its shared group, so false asks for nothing.
  securityGroups: section({ ...securityGroupFields, withShared: flag }),
  releaseVersion: text,
  launchTemplate: section({ id: text, version: text }, 'id'),
  asgSuspendProcesses: unsupported("EKS owns a managed nodegroup's Auto Scaling group. Use: aws autoscaling suspend-processes"),
  nodeRepairConfig: section({
    enabled: flag,
    maxParallelNodesRepairedCount: whole,
    maxParallelNodesRepairedPercentage: whole,
    maxUnhealthyNodeThresholdCount: whole,
    maxUnhealthyNodeThresholdPercentage: whole,
    nodeRepairConfigOverrides: list(section({
      nodeMonitoringCondition: text, nodeUnhealthyReason: text, minRepairWaitTimeMins: whole, repairAction: text,
    })),
  }),
}, 'name');

export type NodeGroupConfig = Read<typeof nodeGroup>;
export type ManagedNodeGroupConfig = Read<typeof managedNodeGroup>;
export type CommonNodeConfig = NodeGroupConfig | ManagedNodeGroupConfig;
