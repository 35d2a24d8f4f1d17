import { Size, Stack, Tags } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { NodeImage } from './image';
import { NodeVolume, SelfManagedNodegroupProps } from './nodegroup-props';
import { machineImage } from './private/ami';
import { launching, sizing } from './private/capacity';
import { Drain } from './private/drain';
import { hardwareOf } from './private/hardware';
import { Kubelet, parseKubelet } from './private/kubelet';
import { nodeRole } from './private/role';
import { renderUserData } from './private/user-data';
import { ClusterBase } from '../access/cluster-base';
import { AccessEntryType } from '../access/grant-options';
import { AccessPrincipal } from '../access/principal';
import { ClusterAccess } from '../access/private/cluster-access';
import { declareAccess } from '../access/private/declare';
import { identifyPrincipal } from '../access/private/identity';
import { fail } from '../private/diagnostics';
import { referencedResource } from '../private/tokens';

const AUTOSCALER = 'k8s.io/cluster-autoscaler';

/** An Auto Scaling group whose instances join a cluster. They start after their role has access, and it keeps it until they have gone. */
export class SelfManagedNodegroup extends Construct implements iam.IGrantable {
  /** The Auto Scaling group. */
  public readonly autoScalingGroup: autoscaling.AutoScalingGroup;
  /** The nodes' role. */
  public readonly role: iam.IRole;
  /** The nodes' role, for `grant` methods. */
  public readonly grantPrincipal: iam.IPrincipal;

  constructor(scope: Construct, id: string, props: SelfManagedNodegroupProps) {
    super(scope, id);
    const { cluster, image = NodeImage.amazonLinux2023(), instanceTypes = [new ec2.InstanceType('m5.large')] } = props;
    const access = ClusterAccess.of(this, cluster);
    const windows = image._family === 'Windows';
    const hardware = hardwareOf(this, instanceTypes, props.architecture);
    const kubelet = parseKubelet(this, props);
    const ami = machineImage(this, image, hardware, cluster.version?.version);
    const userData = renderUserData(this, image, props, kubelet);

    this.role = nodeRole(this, props);
    this.grantPrincipal = this.role;
    const createdRole = identifyPrincipal(this.role.roleArn, access.stack.account).resource;
    const authorization = declareAccess(this, access, {
      principal: AccessPrincipal.fromRole(this.role),
      type: windows ? AccessEntryType.EC2_WINDOWS : AccessEntryType.EC2_LINUX,
      // With its role, or else with the cluster: either way the entry outlives any one group that shares it.
      entryStack: props.entryStack ?? (createdRole ? Stack.of(createdRole) : access.stack),
      entryId: props.entryId,
      adopt: props.adopt,
      tags: props.entryTags,
    });

    const launchTemplate = new ec2.LaunchTemplate(this, 'LaunchTemplate', {
      machineImage: ami,
      instanceType: instanceTypes[0],
      userData: ec2.UserData.custom(userData),
      instanceProfile: props.instanceProfile
        && iam.InstanceProfile.fromInstanceProfileAttributes(this, 'Profile', { instanceProfileArn: props.instanceProfile.instanceProfileArn, role: this.role }),
      role: props.instanceProfile ? undefined : this.role,
      // It allows all traffic between its members, so a node needs no rule of its own, and another stack no reference back.
      securityGroup: cluster.clusterSecurityGroup,
      associatePublicIpAddress: props.associatePublicIpAddress,
      blockDevices: this.blockDevices(image, props.volume),
      httpTokens: ec2.LaunchTemplateHttpTokens.REQUIRED,
      httpPutResponseHopLimit: props.metadataHopLimit ?? 1,
      httpProtocolIpv6: cluster.ipFamily === eks.IpFamily.IP_V6 ? true : undefined,
      keyPair: props.keyPair,
      detailedMonitoring: props.detailedMonitoring,
    });
    props.securityGroups?.forEach((group) => launchTemplate.addSecurityGroup(group));

    this.autoScalingGroup = new autoscaling.AutoScalingGroup(this, 'Group', {
      vpc: cluster.vpc,
      vpcSubnets: props.subnets,
      ...sizing(this, props, windows),
      ...launching(props, launchTemplate, instanceTypes),
    });
    // A node that boots before its route out exists never joins.
    this.autoScalingGroup.node.addDependency(...authorization.resources, cluster.vpc.selectSubnets(props.subnets).internetConnectivityEstablished);
    this.addTags(props, kubelet, launchTemplate);
    if (props.drain) {
      new Drain(this, 'Drain', cluster, props.drain).attach(this.autoScalingGroup);
    }

    const internals = ClusterBase.of(cluster);
    internals._addNodegroup({ construct: this, linux: !windows, architecture: hardware.architecture === 'arm64' ? 'arm64' : 'amd64' });
    if (windows) {
      this.autoScalingGroup.node.addDependency(...internals._enableWindows(this));
    }
  }

  private blockDevices(image: NodeImage, volume: NodeVolume = {}): ec2.BlockDevice[] {
    const gibibytes = (volume.size ?? Size.gibibytes(80)).toGibibytes();
    if (image._family === 'Windows' && gibibytes >= 0 && gibibytes < 50) {
      fail(this, `volume.size is ${gibibytes} GiB, and the Windows image needs 50. Give at least that.`);
    }
    const common = { encrypted: true, kmsKey: volume.encryptionKey, deleteOnTermination: true, volumeType: ec2.EbsDeviceVolumeType.GP3 };
    const data = ec2.BlockDeviceVolume.ebs(gibibytes, { ...common, volumeType: volume.type ?? common.volumeType, iops: volume.iops, throughput: volume.throughput });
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

  private addTags(props: SelfManagedNodegroupProps, { labels, taints }: Kubelet, launchTemplate: ec2.LaunchTemplate): void {
    const { clusterName } = props.cluster;
    const tags = { Name: props.instanceName ?? this.node.path, ...props.tags };
    for (const [key, value] of Object.entries(tags)) {
      Tags.of(this.autoScalingGroup).add(key, value);
      Tags.of(launchTemplate).add(key, value, { priority: 101 });
    }
    const resource = this.autoScalingGroup.node.defaultChild as autoscaling.CfnAutoScalingGroup;
    // A user's own tag with the same key would be a duplicate once the cluster's name is resolved.
    const add = (prefix: string, key: string, value: string, onInstances: boolean): void => {
      const name = (referencedResource(key) as { name?: string } | undefined)?.name ?? key;
      if (!(`${prefix}/${name}` in tags)) {
        resource.tags.setTag(`${prefix}/${key}`, value, 0, onInstances);
      }
    };
    add('kubernetes.io/cluster', clusterName, 'owned', true);
    if (props.autoscalerTags) {
      add(AUTOSCALER, 'enabled', 'true', false);
      add(AUTOSCALER, clusterName, 'owned', false);
      labels.forEach(([key, value]) => add(`${AUTOSCALER}/node-template/label`, key, value, false));
      taints.forEach(({ key, value, effect }) => add(`${AUTOSCALER}/node-template/taint`, key, `${value}:${effect}`, false));
    }
  }
}
