import { Size, Tags } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Construct } from 'constructs';
import { fail } from '../../private/diagnostics';
import { literal } from '../../private/tokens';
import { NodeImage } from '../image';
import { NodeVolume, SelfManagedNodegroupProps } from '../nodegroup-props';

/** A node's launch template. `own` is what EKS supplies for a managed nodegroup, and the library for a self-managed one. */
export function createLaunchTemplate(
  scope: Construct, image: NodeImage, props: SelfManagedNodegroupProps, own: ec2.LaunchTemplateProps,
): ec2.LaunchTemplate {
  const launchTemplate = new ec2.LaunchTemplate(scope, 'LaunchTemplate', {
    // It allows all traffic between its members, so a node needs no rule of its own, and another stack no reference back.
    securityGroup: props.cluster.clusterSecurityGroup,
    associatePublicIpAddress: props.associatePublicIpAddress,
    blockDevices: blockDevices(scope, image, props.volume),
    httpTokens: ec2.LaunchTemplateHttpTokens.REQUIRED,
    httpPutResponseHopLimit: props.metadataHopLimit ?? 1,
    httpProtocolIpv6: props.cluster.ipFamily === eks.IpFamily.IP_V6 ? true : undefined,
    keyPair: props.keyPair,
    detailedMonitoring: props.detailedMonitoring,
    ...own,
  });
  props.securityGroups?.forEach((group) => launchTemplate.addSecurityGroup(group));
  // The launch template has given itself a Name at the default priority.
  Object.entries(instanceTags(scope, props)).forEach(([key, value]) => Tags.of(launchTemplate).add(key, value, { priority: 101 }));
  return launchTemplate;
}

export function instanceTags(scope: Construct, props: SelfManagedNodegroupProps): Record<string, string> {
  return { Name: props.instanceName ?? scope.node.path, ...props.tags };
}

function blockDevices(scope: Construct, image: NodeImage, volume: NodeVolume = {}): ec2.BlockDevice[] {
  const gibibytes = (volume.size ?? Size.gibibytes(80)).toGibibytes();
  const least = { AmazonLinux2023: 20, Bottlerocket: 20, Windows: 50 }[image._family];
  if (image._options.amiId === undefined && (literal(gibibytes) ?? least) < least) {
    fail(scope, `the volume's size is ${gibibytes} GiB, and the ${image._family} image needs ${least}. Give at least that.`);
  }
  const common = { encrypted: true, kmsKey: volume.encryptionKey, deleteOnTermination: true, volumeType: ec2.EbsDeviceVolumeType.GP3 };
  const data = ec2.BlockDeviceVolume.ebs(gibibytes, {
    ...common, volumeType: volume.type ?? common.volumeType, iops: volume.iops, throughput: volume.throughput,
  });
  switch (image._family) {
    case 'AmazonLinux2023':
      return [{ deviceName: '/dev/xvda', volume: data }];
    case 'Bottlerocket':
      // The first holds only the system, which takes 4 GiB in the NVIDIA variant.
      return [{ deviceName: '/dev/xvda', volume: ec2.BlockDeviceVolume.ebs(4, common) }, { deviceName: '/dev/xvdb', volume: data }];
    case 'Windows':
      return [{ deviceName: '/dev/sda1', volume: data }];
  }
}
