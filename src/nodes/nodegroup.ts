import { CONSTRUCT_IDS } from '../contract/assembly';
import { Stack, Tags } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { NodeImage } from './image';
import { SelfManagedNodegroupProps } from './nodegroup-props';
import { machineImage } from './private/ami';
import { launching, sizing } from './private/capacity';
import { Drain } from './private/drain';
import { hardwareOf } from './private/hardware';
import { Kubelet, parseKubelet } from './private/kubelet';
import { createLaunchTemplate, instanceTags } from './private/launch-template';
import { nodeRole } from './private/role';
import { renderUserData } from './private/user-data';
import { declareAccess } from '../access/declare';
import { AccessEntryType } from '../access/grant-options';
import { AccessPrincipal } from '../access/principal';
import { ClusterHandle } from '../cluster/handle';
import { kubernetesArchitecture } from '../cluster/node-sources';
import { acknowledgeNag } from '../private/nag';
import { identifyPrincipal } from '../private/principals';
import { literal, referencedResource } from '../private/tokens';

const AUTOSCALER = 'k8s.io/cluster-autoscaler';

/** An Auto Scaling group whose instances join a cluster. They start after their role has access, and it keeps it until they have gone. */
export class SelfManagedNodegroup extends Construct implements iam.IGrantable, ec2.IConnectable {
  /** The Auto Scaling group. */
  public readonly autoScalingGroup: autoscaling.AutoScalingGroup;
  /** The launch template of the group's instances. */
  public readonly launchTemplate: ec2.LaunchTemplate;
  /** The rules of the nodes' security groups. One of those is the cluster's, so a rule applies to the control plane and to other nodes too. */
  public readonly connections: ec2.Connections;
  /** The nodes' role. */
  public readonly role: iam.IRole;
  /** The nodes' role, for `grant` methods. */
  public readonly grantPrincipal: iam.IPrincipal;

  constructor(scope: Construct, id: string, props: SelfManagedNodegroupProps) {
    super(scope, id);
    const { cluster, image = NodeImage.amazonLinux2023(), instanceTypes = [new ec2.InstanceType('m5.large')] } = props;
    const handle = ClusterHandle.of(this, cluster);
    const windows = image._family === 'Windows';
    const hardware = hardwareOf(this, instanceTypes, props.architecture);
    const kubelet = parseKubelet(this, props);
    const ami = machineImage(this, image, hardware, cluster.version?.version);
    const userData = renderUserData(this, image, props, kubelet);

    this.role = nodeRole(this, props);
    this.grantPrincipal = this.role;
    const createdRole = identifyPrincipal(this.role.roleArn, handle.stack.account).resource;
    const authorization = declareAccess(this, handle, {
      principal: AccessPrincipal.fromRole(this.role),
      type: windows ? AccessEntryType.EC2_WINDOWS : AccessEntryType.EC2_LINUX,
      // With its role, or else with the cluster: either way the entry outlives any one group that shares it.
      entryStack: props.entryStack ?? (createdRole ? Stack.of(createdRole) : handle.stack),
      entryId: props.entryId,
      adopt: props.adopt,
      removalPolicy: props.removalPolicy,
      tags: props.entryTags,
    });

    const instanceProfileArn = props.instanceProfile?.instanceProfileArn;
    const launchTemplate = createLaunchTemplate(this, image, props, {
      machineImage: ami,
      instanceType: instanceTypes[0],
      userData: ec2.UserData.custom(userData),
      // An imported profile does not know its role, and the group takes its role from the profile.
      ...(instanceProfileArn
        ? { instanceProfile: iam.InstanceProfile.fromInstanceProfileAttributes(this, 'Profile', { instanceProfileArn, role: this.role }) }
        : { role: this.role }),
    });

    this.launchTemplate = launchTemplate;
    this.connections = launchTemplate.connections;

    const sizes = sizing(this, props, windows);
    this.autoScalingGroup = new autoscaling.AutoScalingGroup(this, CONSTRUCT_IDS.nodegroupGroup, {
      vpc: cluster.vpc,
      vpcSubnets: props.subnets,
      ...sizes,
      ...launching(props, launchTemplate, instanceTypes),
    });
    // A node that boots before its route out exists never joins.
    this.autoScalingGroup.node.addDependency(...authorization.resources, cluster.vpc.selectSubnets(props.subnets).internetConnectivityEstablished);
    acknowledgeNag(this.autoScalingGroup, 'EC26', 'Every volume is encrypted. The rule cannot read the template of a mixed-instances policy.');
    this.addTags(props, kubelet);
    if (props.drain) {
      new Drain(this, 'Drain', cluster, props.drain).attach(this.autoScalingGroup);
    }

    handle.state.addNodeSource({
      construct: this,
      kind: 'self-managed',
      os: windows ? 'windows' : 'linux',
      architectures: [kubernetesArchitecture(hardware.architecture)],
      taints: kubelet.taints,
      labels: Object.fromEntries(kubelet.labels),
      initialSize: literal(sizes.desiredCapacity ?? sizes.minCapacity),
      maxSize: literal(sizes.maxCapacity),
    });
    if (windows) {
      this.autoScalingGroup.node.addDependency(...handle.settings.enableWindows(this));
    }
  }

  private addTags(props: SelfManagedNodegroupProps, { labels, taints }: Kubelet): void {
    const { clusterName } = props.cluster;
    const tags = instanceTags(this, props);
    Object.entries(tags).forEach(([key, value]) => Tags.of(this.autoScalingGroup).add(key, value));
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
