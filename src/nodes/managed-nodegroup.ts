import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Construct } from 'constructs';
import { NodeImage, WindowsEdition } from './image';
import { SelfManagedNodegroupProps } from './nodegroup-props';
import { hardwareOf } from './private/hardware';
import { parseKubelet } from './private/kubelet';
import { createLaunchTemplate } from './private/launch-template';
import { nodeRole } from './private/role';
import { renderManagedUserData } from './private/user-data';
import { ClusterHandle } from '../cluster/handle';
import { Hardware } from '../private/instance-types';

/** A nodegroup that EKS manages, with the launch template and the user data of a self-managed one. */
export function createManagedNodegroup(scope: Construct, settings: SelfManagedNodegroupProps, options: eks.NodegroupOptions): eks.Nodegroup {
  const { cluster, image = NodeImage.amazonLinux2023(), instanceTypes = [] } = settings;
  const userData = renderManagedUserData(scope, image, settings, parseKubelet(scope, settings));
  const launchTemplate = createLaunchTemplate(scope, image, settings, userData === undefined ? {} : { userData: ec2.UserData.custom(userData) });
  const role = nodeRole(scope, settings);
  // With a fixed name, CloudFormation could never replace the group. The label alpha.eksctl.io/nodegroup-name has the file's name.
  const nodegroup = new eks.Nodegroup(scope, 'Nodes', {
    ...options,
    cluster,
    amiType: amiType(image, hardwareOf(scope, instanceTypes)),
    instanceTypes,
    minSize: settings.minSize,
    maxSize: Math.max(1, settings.maxSize!),
    desiredSize: settings.desiredSize ?? settings.minSize,
    subnets: settings.subnets,
    nodeRole: role,
    labels: settings.labels,
    taints: settings.taints,
    tags: settings.tags,
    forceUpdate: false,
    launchTemplateSpec: { id: launchTemplate.launchTemplateId!, version: launchTemplate.latestVersionNumber },
  });
  nodegroup.node.addDependency(role, cluster.vpc.selectSubnets(settings.subnets).internetConnectivityEstablished);
  if (image._family === 'Windows') {
    nodegroup.node.addDependency(...ClusterHandle.of(scope, cluster).settings.enableWindows(nodegroup));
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
