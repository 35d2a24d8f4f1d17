import { Size, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as kms from 'aws-cdk-lib/aws-kms';
import { Construct } from 'constructs';
import { FileContext } from './context';
import { selectInstanceTypes } from './instance-selector';
import { UNKNOWN_VPC_ID, nodeSubnets } from './network';
import { commandsOf, imageOf } from './node-image';
import { nodeRoleOf } from './node-role';
import { CommonNodeConfig } from './schema-nodes';
import { sshAccess } from './ssh';
import { CapacityReservation, NodeVolume, NodegroupOptions } from '../../nodes/nodegroup-options';
import { fail } from '../../private/diagnostics';

const DEFAULT_SIZE = 2;
const DEFAULT_IOPS: Record<string, number | undefined> = { io1: 100, io2: 100 };
const EFFECTS = {
  NoSchedule: eks.TaintEffect.NO_SCHEDULE,
  PreferNoSchedule: eks.TaintEffect.PREFER_NO_SCHEDULE,
  NoExecute: eks.TaintEffect.NO_EXECUTE,
};

type VolumeConfig = Pick<CommonNodeConfig, 'volumeSize' | 'volumeType' | 'volumeIOPS' | 'volumeThroughput' | 'volumeKmsKeyID'>;

/** What a nodegroup has whoever makes its launch template, with eksctl's defaults. */
export function groupSettings(scope: Construct, group: CommonNodeConfig, context: FileContext, listed?: string[]): NodegroupOptions {
  const { config, cluster, findings } = context;
  const types = listed?.length ? listed : selectInstanceTypes(scope, group, findings);
  const single = group.instanceType === 'mixed' ? undefined : group.instanceType;
  if (types && single) {
    fail(scope, `instanceType is ${single}, and there is a list of instanceTypes or an instanceSelector too. Keep one.`);
  }
  const instanceTypes = (types ?? (single ? [single] : undefined))?.map((name) => new ec2.InstanceType(name.trim()));
  const minSize = group.minSize ?? group.desiredCapacity ?? Math.min(DEFAULT_SIZE, group.maxSize ?? DEFAULT_SIZE);
  const clusterLabel = config.metadata.name.slice(0, 63).replace(/[-_]+$/, '');
  return {
    cluster,
    image: imageOf(scope, group, context, instanceTypes?.[0]),
    instanceTypes,
    minSize,
    maxSize: group.maxSize ?? Math.max(minSize, group.desiredCapacity ?? 0),
    desiredSize: group.desiredCapacity,
    subnets: nodeSubnets(scope, config, cluster.vpc, group),
    role: nodeRoleOf(scope, group),
    cniPolicy: !context.cniHasRole,
    // Workloads select nodes by these.
    labels: { 'alpha.eksctl.io/cluster-name': clusterLabel, 'alpha.eksctl.io/nodegroup-name': group.name, ...group.labels },
    taints: group.taints?.map(({ key, value, effect }) => ({ key, value, effect: EFFECTS[effect] })),
    tags: group.tags,
    inheritTags: true,
  };
}

/** What goes into a launch template. */
export function templateSettings(
  scope: Construct, group: CommonNodeConfig, context: FileContext, { image, labels }: NodegroupOptions,
): Partial<NodegroupOptions> {
  const ssh = sshAccess(scope, group, context, image!._family === 'Windows');
  if (group.efaEnabled && context.cluster.vpc.vpcId === UNKNOWN_VPC_ID) {
    context.findings.note(group.where('efaEnabled'), "EFA's security group needs the VPC's id, and the deployment fails without it. Give vpc.id.");
  }
  const prefix = group.instancePrefix ? `${group.instancePrefix}-` : '';
  const attached = [...new Set(group.securityGroups?.attachIDs)].map((id) => ec2.SecurityGroup.fromSecurityGroupId(scope, id, id));
  return {
    ...commandsOf(group, image!, context, labels!),
    securityGroups: [...attached, ...ssh.groups],
    keyPair: ssh.keyPair,
    instanceName: `${prefix}${group.instanceName ?? `${context.config.metadata.name}-${group.name}-Node`}`,
    maxPods: group.maxPodsPerNode || undefined,
    bottlerocketSettings: bottlerocketSettings(group, image!._family === 'Bottlerocket' && ssh.keyPair !== undefined),
    metadataHopLimit: group.disablePodIMDS ? 1 : 2,
    detailedMonitoring: group.enableDetailedMonitoring,
    volume: volumeOf(scope, 'VolumeKey', group),
    additionalVolumes: group.additionalVolumes?.map((volume, index) =>
      ({ ...volumeOf(scope, `VolumeKey${index}`, volume), deviceName: volume.volumeName, snapshotId: volume.snapshotID })),
    efa: group.efaEnabled ? {} : undefined,
    placementGroupName: group.placement?.groupName,
    capacityReservation: reservationOf(group),
  };
}

function volumeOf(scope: Construct, keyId: string, volume: VolumeConfig): NodeVolume {
  const { volumeSize, volumeType, volumeIOPS, volumeThroughput, volumeKmsKeyID } = volume;
  return {
    size: volumeSize ? Size.gibibytes(volumeSize) : undefined,
    type: volumeType as ec2.EbsDeviceVolumeType | undefined,
    iops: volumeIOPS ?? DEFAULT_IOPS[volumeType ?? ''],
    throughput: volumeThroughput,
    encryptionKey: volumeKmsKeyID ? kms.Key.fromKeyArn(scope, keyId, keyArn(scope, volumeKmsKeyID)) : undefined,
  };
}

function keyArn(scope: Construct, key: string): string {
  return key.startsWith('arn:') ? key : Stack.of(scope).formatArn({ service: 'kms', resource: key.startsWith('alias/') ? key : `key/${key}` });
}

function reservationOf({ capacityReservation, instanceMarketOptions }: CommonNodeConfig): CapacityReservation | undefined {
  const reservation = {
    id: capacityReservation?.capacityReservationTarget?.capacityReservationID,
    resourceGroupArn: capacityReservation?.capacityReservationTarget?.capacityReservationResourceGroupARN,
    preference: capacityReservation?.capacityReservationPreference,
    capacityBlock: instanceMarketOptions?.marketType !== undefined,
  };
  return Object.values(reservation).some(Boolean) ? reservation : undefined;
}

function bottlerocketSettings({ bottlerocket }: CommonNodeConfig, ssh: boolean): Record<string, unknown> | undefined {
  // SSH reaches Bottlerocket only through its admin container.
  const enabled = bottlerocket?.enableAdminContainer ?? (ssh || undefined);
  const containers = bottlerocket?.settings?.['host-containers'];
  return enabled === undefined
    ? bottlerocket?.settings
    : { ...bottlerocket?.settings, 'host-containers': { ...containers, admin: { ...containers?.admin, enabled } } };
}
