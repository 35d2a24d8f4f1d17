import { Annotations } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { NodeContext, nodeSettings } from './node-settings';
import { CommonNodeConfig, ManagedNodeGroupConfig, NodeGroupConfig } from './schema';
import { ClusterBase } from '../../cluster/cluster-base';
import { NodeImage, WindowsEdition } from '../../nodes/image';
import { SelfManagedNodegroup } from '../../nodes/nodegroup';
import { Hardware, hardwareOf } from '../../nodes/private/hardware';
import { parseKubelet } from '../../nodes/private/kubelet';
import { createLaunchTemplate } from '../../nodes/private/launch-template';
import { nodeRole } from '../../nodes/private/role';
import { renderManagedUserData } from '../../nodes/private/user-data';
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
  const nodegroup = new SelfManagedNodegroup(scope, 'Nodes', {
    ...settings,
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
  const { cluster, image = NodeImage.amazonLinux2023(), instanceTypes = [] } = settings;
  const userData = renderManagedUserData(scope, image, settings, parseKubelet(scope, settings));
  const launchTemplate = createLaunchTemplate(scope, image, settings, userData === undefined ? {} : { userData: ec2.UserData.custom(userData) });
  setEbsOptimized(scope, group);
  const role = nodeRole(scope, settings);
  // With a fixed name, CloudFormation could never replace the group. The label alpha.eksctl.io/nodegroup-name has the file's name.
  const nodegroup = new eks.Nodegroup(scope, 'Nodes', {
    cluster,
    amiType: amiType(image, hardwareOf(scope, instanceTypes)),
    instanceTypes,
    capacityType: group.spot ? eks.CapacityType.SPOT : eks.CapacityType.ON_DEMAND,
    minSize: settings.minSize,
    maxSize: Math.max(1, settings.maxSize!),
    desiredSize: settings.desiredSize ?? settings.minSize,
    subnets: settings.subnets,
    nodeRole: role,
    labels: settings.labels,
    taints: settings.taints,
    tags: group.tags,
    releaseVersion: group.releaseVersion,
    maxUnavailable: group.updateConfig?.maxUnavailable,
    maxUnavailablePercentage: group.updateConfig?.maxUnavailablePercentage,
    enableNodeAutoRepair: group.nodeRepairConfig?.enabled,
    forceUpdate: false,
    launchTemplateSpec: { id: launchTemplate.launchTemplateId!, version: launchTemplate.latestVersionNumber },
  });
  nodegroup.node.addDependency(role, cluster.vpc.selectSubnets(settings.subnets).internetConnectivityEstablished);
  if (image._family === 'Windows') {
    nodegroup.node.addDependency(...ClusterBase._of(cluster)._enableWindows(nodegroup));
  }
  return nodegroup;
}

function amiType(image: NodeImage, { architecture, accelerator }: Hardware): eks.NodegroupAmiType {
  const cpu = architecture === 'arm64' ? 'ARM_64' : 'x86_64';
  const { edition, version } = image._options;
  return {
    AmazonLinux2023: `AL2023_${cpu}_${(accelerator ?? 'standard').toUpperCase()}`,
    Bottlerocket: `BOTTLEROCKET_${cpu}${accelerator === 'nvidia' ? '_NVIDIA' : ''}`,
    Windows: `WINDOWS_${edition === WindowsEdition.FULL ? 'FULL' : 'CORE'}_${version}_${cpu}`,
  }[image._family] as eks.NodegroupAmiType;
}

function setEbsOptimized(owner: Construct, { ebsOptimized }: CommonNodeConfig): void {
  if (ebsOptimized !== undefined) {
    (owner.node.findChild('LaunchTemplate').node.defaultChild as ec2.CfnLaunchTemplate).addPropertyOverride('LaunchTemplateData.EbsOptimized', ebsOptimized);
  }
}
