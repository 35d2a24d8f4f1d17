import { Size, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as kms from 'aws-cdk-lib/aws-kms';
import { Construct } from 'constructs';
import { Findings } from './findings';
import { UNKNOWN_VPC_ID, nodeSubnets } from './network';
import { nodeRoleOf } from './node-role';
import { ClusterConfig, CommonNodeConfig } from './schema';
import { AccessEntryOptions } from '../../access/grant-options';
import { IAccessManagedCluster } from '../../cluster/cluster-base';
import { NodeImage, WindowsEdition, WindowsVersion } from '../../nodes/image';
import { SelfManagedNodegroupProps } from '../../nodes/nodegroup-props';
import { attribute } from '../../private/attribute';
import { fail } from '../../private/diagnostics';

export interface NodeContext {
  readonly config: ClusterConfig;
  readonly cluster: IAccessManagedCluster;
  readonly findings: Findings;
  readonly entryOptions: AccessEntryOptions;
}

const DEFAULT_SIZE = 2;
const EFFECTS = {
  NoSchedule: eks.TaintEffect.NO_SCHEDULE,
  PreferNoSchedule: eks.TaintEffect.PREFER_NO_SCHEDULE,
  NoExecute: eks.TaintEffect.NO_EXECUTE,
};

/** What self-managed and managed nodegroups share, with eksctl's defaults. */
export function nodeSettings(
  scope: Construct, group: CommonNodeConfig, context: NodeContext, types?: string[], amiId?: string,
): SelfManagedNodegroupProps {
  const { config, cluster, findings } = context;
  const image = imageOf(group.amiFamily, amiId);
  if (types && group.instanceType && group.instanceType !== 'mixed') {
    fail(scope, `instanceType is ${group.instanceType}, and there is a list of instanceTypes too. Keep one.`);
  }
  const minSize = group.minSize ?? group.desiredCapacity ?? Math.min(DEFAULT_SIZE, group.maxSize ?? DEFAULT_SIZE);
  const ssh = sshAccess(scope, group, cluster.vpc, image._family === 'Windows', findings);
  const prefix = group.instancePrefix ? `${group.instancePrefix}-` : '';
  return {
    cluster,
    image,
    instanceTypes: (types ?? [group.instanceType ?? 'm5.large']).map((name) => new ec2.InstanceType(name.trim())),
    minSize,
    maxSize: group.maxSize ?? Math.max(minSize, group.desiredCapacity ?? 0),
    desiredSize: group.desiredCapacity,
    subnets: nodeSubnets(scope, config, cluster.vpc, group),
    role: nodeRoleOf(scope, group),
    securityGroups: [...new Set(group.securityGroups?.attachIDs)].map((id) => ec2.SecurityGroup.fromSecurityGroupId(scope, id, id))
      .concat(ssh.groups),
    keyPair: ssh.keyPair,
    // Workloads select nodes by these.
    labels: { 'alpha.eksctl.io/cluster-name': config.metadata.name.slice(0, 63).replace(/[-_]+$/, ''), 'alpha.eksctl.io/nodegroup-name': group.name, ...group.labels },
    taints: group.taints?.map(({ key, value, effect }) => ({ key, value, effect: EFFECTS[effect] })),
    tags: group.tags,
    instanceName: `${prefix}${group.instanceName ?? `${config.metadata.name}-${group.name}-Node`}`,
    maxPods: group.maxPodsPerNode || undefined,
    preBootstrapCommands: group.preBootstrapCommands,
    bottlerocketSettings: bottlerocketSettings(group, image._family === 'Bottlerocket' && ssh.keyPair !== undefined),
    metadataHopLimit: group.disablePodIMDS ? 1 : 2,
    detailedMonitoring: group.enableDetailedMonitoring,
    volume: {
      size: group.volumeSize ? Size.gibibytes(group.volumeSize) : undefined,
      type: group.volumeType as ec2.EbsDeviceVolumeType | undefined,
      iops: group.volumeIOPS,
      throughput: group.volumeThroughput,
      encryptionKey: group.volumeKmsKeyID ? kms.Key.fromKeyArn(scope, 'VolumeKey', keyArn(scope, group.volumeKmsKeyID)) : undefined,
    },
  };
}

function imageOf(family: string | undefined, amiId: string | undefined): NodeImage {
  const [, version, edition] = /^windowsserver(\d+)(core|full)/.exec(family ?? '') ?? [];
  if (version) {
    return NodeImage.windows({ amiId, version: version as WindowsVersion, edition: edition === 'full' ? WindowsEdition.FULL : WindowsEdition.CORE });
  }
  return family === 'bottlerocket' ? NodeImage.bottlerocket({ amiId }) : NodeImage.amazonLinux2023({ amiId });
}

function keyArn(scope: Construct, key: string): string {
  return key.startsWith('arn:') ? key : Stack.of(scope).formatArn({ service: 'kms', resource: key.startsWith('alias/') ? key : `key/${key}` });
}

function bottlerocketSettings({ bottlerocket }: CommonNodeConfig, ssh: boolean): Record<string, unknown> | undefined {
  // SSH reaches Bottlerocket only through its admin container.
  const enabled = bottlerocket?.enableAdminContainer ?? (ssh || undefined);
  const containers = bottlerocket?.settings?.['host-containers'];
  return enabled === undefined
    ? bottlerocket?.settings
    : { ...bottlerocket?.settings, 'host-containers': { ...containers, admin: { ...containers?.admin, enabled } } };
}

function sshAccess(scope: Construct, group: CommonNodeConfig, vpc: ec2.IVpc, windows: boolean, findings: Findings):
{ readonly keyPair?: ec2.IKeyPair; readonly groups: ec2.ISecurityGroup[] } {
  const { ssh } = group;
  // As in eksctl, a key alone allows SSH.
  if (!ssh || !(ssh.allow ?? Boolean(ssh.publicKeyName ?? ssh.publicKey))) {
    return { groups: [] };
  }
  if (!ssh.publicKeyName && !ssh.publicKey) {
    findings.unsupported(ssh.at, 'the key in ~/.ssh is not read. Give publicKeyName or publicKey.');
    return { groups: [] };
  }
  if (ssh.publicKeyName && ssh.publicKey) {
    fail(scope, 'ssh has both publicKeyName and publicKey. Keep one.');
  }
  if (vpc.vpcId === UNKNOWN_VPC_ID) {
    fail(scope, "ssh needs a new security group, and so the VPC's id. Give vpc.id.");
  }
  const securityGroup = new ec2.SecurityGroup(scope, 'Ssh', { vpc, description: `Remote access to the nodes of ${group.name}` });
  const insideVpc = (): string => attribute(() => vpc.vpcCidrBlock) ?? fail(scope, "ssh to private nodes is opened to the VPC's range. Give vpc.cidr.");
  const peers = ssh.sourceSecurityGroupIds?.length
    ? ssh.sourceSecurityGroupIds.map((id) => ec2.Peer.securityGroupId(id))
    : [group.privateNetworking ? ec2.Peer.ipv4(insideVpc()) : ec2.Peer.anyIpv4()];
  peers.forEach((peer) => securityGroup.addIngressRule(peer, windows ? ec2.Port.RDP : ec2.Port.SSH, 'Remote access'));
  return {
    groups: [securityGroup],
    keyPair: ssh.publicKeyName
      ? ec2.KeyPair.fromKeyPairName(scope, 'KeyPair', ssh.publicKeyName)
      : new ec2.KeyPair(scope, 'KeyPair', { publicKeyMaterial: ssh.publicKey!.trim() }),
  };
}
