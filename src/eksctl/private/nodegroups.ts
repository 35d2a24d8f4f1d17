import { Annotations } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { FileContext, fieldsOf } from './context';
import { isUbuntu } from './node-image';
import { groupSettings, templateSettings } from './node-settings';
import { CommonNodeConfig, ManagedNodeGroupConfig, NodeGroupConfig } from './schema-nodes';
import { ManagedNodegroup } from '../../nodes/managed-nodegroup';
import { SelfManagedNodegroup } from '../../nodes/nodegroup';
import { fail } from '../../private/diagnostics';

const TEMPLATE_TAG = 'k8s.io/cluster-autoscaler/node-template';

/** What eksctl refuses beside a launch template, or would put into its own. */
const IN_LAUNCH_TEMPLATE = [
  'additionalVolumes', 'bottlerocket', 'capacityReservation', 'disablePodIMDS', 'efaEnabled', 'instanceName', 'instancePrefix', 'maxPodsPerNode',
  'overrideBootstrapCommand', 'placement', 'preBootstrapCommands', 'volumeKmsKeyID', 'volumeSize',
] as const;

export function createSelfManaged(scope: Construct, group: NodeGroupConfig, context: FileContext): SelfManagedNodegroup {
  const { instancesDistribution: mix, iam: { instanceProfileARN, withAddonPolicies } = {} } = group;
  const settings = groupSettings(scope, group, context, mix?.instanceTypes);
  const template = templateSettings(scope, group, context, settings);
  const shared = context.config.vpc?.sharedNodeSecurityGroup;
  const templateTags = [
    ...Object.entries(settings.labels!).map(([key, value]) => [`${TEMPLATE_TAG}/label/${key}`, value]),
    ...(group.taints ?? []).map(({ key, value = '', effect }) => [`${TEMPLATE_TAG}/taint/${key}`, `${value}:${effect}`]),
  ];
  Annotations.of(scope).acknowledgeWarning('@aws-cdk/aws-autoscaling:desiredCapacitySet', 'The file asks for it.');
  const nodegroup = new SelfManagedNodegroup(scope, 'Nodes', {
    ...settings,
    ...template,
    ...context.entryOptions,
    securityGroups: [...template.securityGroups!, ...shared ? [ec2.SecurityGroup.fromSecurityGroupId(scope, 'Shared', shared)] : []],
    tags: { ...(group.propagateASGTags && Object.fromEntries(templateTags)), ...settings.tags },
    autoscalerTags: withAddonPolicies?.autoScaler,
    instanceProfile: instanceProfileARN ? iam.InstanceProfile.fromInstanceProfileArn(scope, 'Profile', instanceProfileARN) : undefined,
    clusterDns: group.clusterDNS,
    kubeletConfig: group.kubeletExtraConfig,
    capacityRebalance: mix?.capacityRebalance,
    instancesDistribution: mix && {
      onDemandBaseCapacity: mix.onDemandBaseCapacity,
      onDemandPercentageAboveBaseCapacity: mix.onDemandPercentageAboveBaseCapacity,
      spotAllocationStrategy: mix.spotAllocationStrategy as autoscaling.SpotAllocationStrategy | undefined,
      spotInstancePools: mix.spotInstancePools,
      spotMaxPrice: mix.maxPrice?.toString(),
    },
  });
  adjustGroup(nodegroup.autoScalingGroup.node.defaultChild as autoscaling.CfnAutoScalingGroup, group, context);
  adjustTemplate(scope, nodegroup.launchTemplate, group, {
    'CreditSpecification.CpuCredits': group.cpuCredits,
    'EnclaveOptions.Enabled': group.enclaveEnabled || undefined,
  });
  if (template.keyPair && group.securityGroups?.withLocal === false) {
    context.findings.note(group.where('ssh'), 'a new security group opens the port for remote access, which eksctl leaves closed when withLocal is false. '
      + 'To limit who can connect, give ssh.sourceSecurityGroupIds.');
  }
  if (!group.ami?.startsWith('ami-')) {
    context.findings.note(group.at, 'the latest image is read at each deployment, so any deployment may replace these nodes. To pin one, give ami.');
  }
  return nodegroup;
}

export function createManaged(scope: Construct, group: ManagedNodeGroupConfig, context: FileContext): ManagedNodegroup {
  const { launchTemplate, nodeRepairConfig: repair, releaseVersion } = group;
  if (group.iam?.instanceProfileARN) {
    fail(scope, "EKS creates a managed nodegroup's instance profile itself. Remove iam.instanceProfileARN.");
  }
  const lost = [...IN_LAUNCH_TEMPLATE.filter((key) => group[key]), ...group.ssh?.allow ? ['ssh'] : [], ...group.securityGroups?.attachIDs ? ['securityGroups'] : []];
  if (launchTemplate && lost.length > 0) {
    fail(scope, `${lost.join(' and ')} would have no effect beside launchTemplate. Put that in the template.`);
  }
  const settings = groupSettings(scope, group, context, group.instanceTypes);
  const decidesVersion = releaseVersion || launchTemplate || settings.image!._options.amiId;
  // This id stays out of the logical ids. The group has no fixed name, with which CloudFormation could never replace it.
  const managed = new ManagedNodegroup(scope, 'Default', {
    ...settings,
    ...launchTemplate
      ? { launchTemplate: fieldsOf(launchTemplate), image: group.amiFamily || group.ami ? settings.image : undefined }
      : templateSettings(scope, group, context, settings),
    maxSize: Math.max(1, settings.maxSize!),
    followClusterVersion: context.nodesFollowVersion && !decidesVersion,
    spot: group.spot,
    releaseVersion,
    maxUnavailable: group.updateConfig?.maxUnavailable,
    maxUnavailablePercentage: group.updateConfig?.maxUnavailablePercentage,
    nodeRepair: repair?.enabled ? { ...fieldsOf(repair), nodeRepairConfigOverrides: repair.nodeRepairConfigOverrides?.map(fieldsOf) } : undefined,
  });
  if (managed.launchTemplate) {
    adjustTemplate(scope, managed.launchTemplate, group);
  }
  if (group.propagateASGTags) {
    context.findings.note(group.where('propagateASGTags'), "the Auto Scaling group is EKS's, and gets no tags. Cluster Autoscaler reads a managed "
      + "nodegroup's labels and taints from EKS.");
  }
  return managed;
}

function adjustGroup(resource: autoscaling.CfnAutoScalingGroup, group: NodeGroupConfig, { findings }: FileContext): void {
  const unlessEmpty = <T>(items: T[] | undefined): T[] | undefined => (items?.length ? items : undefined);
  resource.targetGroupArns = unlessEmpty(group.targetGroupARNs);
  resource.loadBalancerNames = unlessEmpty(group.classicLoadBalancerNames);
  resource.metricsCollection = unlessEmpty(group.asgMetricsCollection?.map(fieldsOf));
  resource.maxInstanceLifetime = group.maxInstanceLifetime || undefined;
  const rolling = resource.cfnOptions.updatePolicy?.autoScalingRollingUpdate;
  if (rolling && group.asgSuspendProcesses?.length) {
    resource.addOverride('UpdatePolicy.AutoScalingRollingUpdate.SuspendProcesses', [...new Set([...rolling.suspendProcesses ?? [], ...group.asgSuspendProcesses])]);
    findings.note(group.where('asgSuspendProcesses'), 'these are suspended during rolling updates only. For good, use: aws autoscaling suspend-processes');
  }
  if (group.updateConfig) {
    findings.note(group.where('updateConfig'), 'this is for managed nodegroups. These nodes are replaced one at a time.');
  }
}

/** Sets what the constructs have no prop for. */
function adjustTemplate(scope: Construct, template: ec2.LaunchTemplate, group: CommonNodeConfig, more: Record<string, unknown> = {}): void {
  const resource = template.node.defaultChild as ec2.CfnLaunchTemplate;
  const dataVolume = group.amiFamily?.startsWith('bottlerocket') ? 1 : 0;
  if (isUbuntu(group) && (group.maxPodsPerNode || (group as NodeGroupConfig).kubeletExtraConfig || (group as NodeGroupConfig).clusterDNS)) {
    fail(scope, "on Ubuntu, the kubelet's configuration cannot be set from here. Remove that, or set it in overrideBootstrapCommand.");
  }
  const overrides = {
    'EbsOptimized': group.ebsOptimized,
    'MetadataOptions.HttpTokens': group.disableIMDSv1 === false && !group.disablePodIMDS ? 'optional' : undefined,
    [`BlockDeviceMappings.${dataVolume}.DeviceName`]: group.volumeName ?? (isUbuntu(group) ? '/dev/sda1' : undefined),
    ...more,
  };
  for (const [path, value] of Object.entries(overrides).filter(([, each]) => each !== undefined)) {
    resource.addPropertyOverride(`LaunchTemplateData.${path}`, value);
  }
}
