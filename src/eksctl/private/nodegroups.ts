import { Annotations } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { NodeContext, nodeSettings } from './node-settings';
import { CommonNodeConfig, ManagedNodeGroupConfig, NodeGroupConfig } from './schema';
import { ManagedNodegroup } from '../../nodes/managed-nodegroup';
import { SelfManagedNodegroup } from '../../nodes/nodegroup';
import { fail } from '../../private/diagnostics';

const TEMPLATE_TAG = 'k8s.io/cluster-autoscaler/node-template';

export function createSelfManaged(scope: Construct, group: NodeGroupConfig, context: NodeContext): SelfManagedNodegroup {
  const { instancesDistribution: mix, iam: { instanceProfileARN, withAddonPolicies } = {} } = group;
  const settings = nodeSettings(scope, group, context, mix?.instanceTypes, group.ami?.startsWith('ami-') ? group.ami : undefined);
  const templateTags = [
    ...Object.entries(settings.labels!).map(([key, value]) => [`${TEMPLATE_TAG}/label/${key}`, value]),
    ...(group.taints ?? []).map(({ key, value = '', effect }) => [`${TEMPLATE_TAG}/taint/${key}`, `${value}:${effect}`]),
  ];
  Annotations.of(scope).acknowledgeWarning('@aws-cdk/aws-autoscaling:desiredCapacitySet', 'The file asks for it.');
  Annotations.of(scope).acknowledgeWarning('cdk-eks-access:unpinnedImage', 'The file is told in its own terms.');
  const nodegroup = new SelfManagedNodegroup(scope, 'Nodes', {
    ...settings,
    ...context.entryOptions,
    tags: { ...(group.propagateASGTags && Object.fromEntries(templateTags)), ...settings.tags },
    autoscalerTags: withAddonPolicies?.autoScaler,
    instanceProfile: instanceProfileARN ? iam.InstanceProfile.fromInstanceProfileArn(scope, 'Profile', instanceProfileARN) : undefined,
    kubeletConfig: { ...(group.clusterDNS && { clusterDNS: [group.clusterDNS] }), ...group.kubeletExtraConfig },
    capacityRebalance: mix?.capacityRebalance,
    instancesDistribution: mix && {
      onDemandBaseCapacity: mix.onDemandBaseCapacity,
      onDemandPercentageAboveBaseCapacity: mix.onDemandPercentageAboveBaseCapacity,
      spotAllocationStrategy: mix.spotAllocationStrategy as autoscaling.SpotAllocationStrategy | undefined,
      spotInstancePools: mix.spotInstancePools,
      spotMaxPrice: mix.maxPrice?.toString(),
    },
  });
  if (group.targetGroupARNs?.length) {
    (nodegroup.autoScalingGroup.node.defaultChild as autoscaling.CfnAutoScalingGroup).targetGroupArns = group.targetGroupARNs;
  }
  setEbsOptimized(nodegroup, group);
  return nodegroup;
}

export function createManaged(scope: Construct, group: ManagedNodeGroupConfig, context: NodeContext): eks.Nodegroup {
  if (group.iam?.instanceProfileARN) {
    fail(scope, "EKS creates a managed nodegroup's instance profile itself. Remove iam.instanceProfileARN.");
  }
  const settings = nodeSettings(scope, group, context, group.instanceTypes);
  // This id stays out of the logical ids. The group has no fixed name, with which CloudFormation could never replace it.
  const managed = new ManagedNodegroup(scope, 'Default', {
    ...settings,
    maxSize: Math.max(1, settings.maxSize!),
    inheritTags: true,
    followClusterVersion: false,
    spot: group.spot,
    releaseVersion: group.releaseVersion,
    maxUnavailable: group.updateConfig?.maxUnavailable,
    maxUnavailablePercentage: group.updateConfig?.maxUnavailablePercentage,
    nodeRepair: group.nodeRepairConfig?.enabled ? { enabled: true } : undefined,
  });
  setEbsOptimized(managed, group);
  return managed.nodegroup;
}

function setEbsOptimized(owner: Construct, { ebsOptimized }: CommonNodeConfig): void {
  if (ebsOptimized !== undefined) {
    (owner.node.findChild('LaunchTemplate').node.defaultChild as ec2.CfnLaunchTemplate).addPropertyOverride('LaunchTemplateData.EbsOptimized', ebsOptimized);
  }
}
