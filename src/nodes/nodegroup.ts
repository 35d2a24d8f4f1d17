import { Duration, Tags } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { SelfManagedNodegroupProps } from './nodegroup-props';
import { machineImage } from './private/ami';
import { launching, updatePolicyOf } from './private/capacity';
import { Hook, MAX_HOOK_TIMEOUT } from './private/hooks';
import { Kubelet } from './private/kubelet';
import { createLaunchTemplate, instanceTags } from './private/launch-template';
import { NodePlan } from './private/node-plan';
import { nodeEntryStack, nodeRole } from './private/role';
import { renderUserData } from './private/user-data';
import { declareAccess } from '../access/declare';
import { AccessEntryType } from '../access/grant-options';
import { AccessPrincipal } from '../access/principal';
import { CONSTRUCT_IDS } from '../contract/assembly';
import { acknowledgeNag } from '../private/nag';
import { referencedResource } from '../private/tokens';

const DEFAULT_HOOK_TIMEOUT = Duration.minutes(10);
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
    const plan = new NodePlan(this, props);
    const { handle, image, instanceTypes, sizes } = plan;
    const { cluster } = props;
    const ami = machineImage(this, image, plan.hardware, cluster.version?.version);
    const userData = renderUserData(this, image, props, plan.kubelet);

    this.role = nodeRole(this, props);
    this.grantPrincipal = this.role;
    const authorization = declareAccess(this, handle, {
      principal: AccessPrincipal.fromRole(this.role),
      type: plan.windows ? AccessEntryType.EC2_WINDOWS : AccessEntryType.EC2_LINUX,
      entryStack: props.entryStack ?? nodeEntryStack(this.role, handle),
      entryId: props.entryId,
      keepLogicalId: props.keepLogicalId,
      adopt: props.adopt,
      removalPolicy: props.removalPolicy,
      tags: props.entryTags,
    });

    const instanceProfileArn = props.instanceProfile?.instanceProfileArn;
    const launchTemplate = createLaunchTemplate(this, image, { ...props, inheritTags: props.inheritTags ?? true }, {
      associatePublicIpAddress: props.associatePublicIpAddress,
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

    const patience = props.waitForJoin && (props.waitForJoin.timeout ?? (plan.windows ? MAX_HOOK_TIMEOUT : DEFAULT_HOOK_TIMEOUT));
    this.autoScalingGroup = new autoscaling.AutoScalingGroup(this, CONSTRUCT_IDS.nodegroupGroup, {
      vpc: cluster.vpc,
      vpcSubnets: plan.subnets,
      minCapacity: sizes.min,
      maxCapacity: sizes.max,
      desiredCapacity: sizes.desired,
      updatePolicy: updatePolicyOf(this, props, sizes, patience),
      ...launching(props, launchTemplate, instanceTypes),
    });
    this.autoScalingGroup.node.addDependency(...authorization.resources);
    acknowledgeNag(this.autoScalingGroup, 'EC26', 'Every volume is encrypted. The rule cannot read the template of a mixed-instances policy.');
    this.addTags(props, plan.kubelet);
    if (props.drain) {
      new Hook(this, 'Drain', cluster, 'drain', props.drain.timeout ?? DEFAULT_HOOK_TIMEOUT).attach(this.autoScalingGroup);
    }
    if (patience) {
      new Hook(this, 'Join', cluster, 'join', patience).attach(this.autoScalingGroup);
    }
    plan.register('self-managed', this.autoScalingGroup);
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
