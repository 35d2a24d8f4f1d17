import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { CfnNodegroup } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { NodeImage, WindowsEdition, WindowsVersion } from './image';
import { NodegroupOptions } from './nodegroup-options';
import { checkImage, machineImage } from './private/ami';
import { createLaunchTemplate } from './private/launch-template';
import { NodePlan } from './private/node-plan';
import { nodeRole } from './private/role';
import { renderManagedUserData, renderUserData } from './private/user-data';
import { fail } from '../private/diagnostics';
import { Hardware } from '../private/instance-types';
import { literal } from '../private/tokens';

/** Properties of a `ManagedNodegroup`. */
export interface ManagedNodegroupProps extends NodegroupOptions {
  /**
   * The group's name. CloudFormation cannot replace a group that has one, so its instance types and subnets can then never change.
   *
   * @default - CloudFormation generates one
   */
  readonly nodegroupName?: string;

  /**
   * Whether the nodes are upgraded with the cluster, after its control plane.
   *
   * @default - true, unless `releaseVersion`, an `amiId` or a `launchTemplate` of your own decides their version
   */
  readonly followClusterVersion?: boolean;

  /**
   * The release of the EKS-optimized image, such as `1.35.0-20260120`. Raise it together with the cluster's version.
   *
   * @default - the latest, each time the nodes are replaced
   */
  readonly releaseVersion?: string;

  /**
   * How many nodes an update may take away at once.
   *
   * @default 1
   */
  readonly maxUnavailable?: number;

  /**
   * The same as a percentage, in place of `maxUnavailable`.
   *
   * @default - none
   */
  readonly maxUnavailablePercentage?: number;

  /**
   * Whether an update terminates a node whose pods a disruption budget holds. Otherwise the update fails.
   *
   * @default false
   */
  readonly forceUpdate?: boolean;

  /**
   * Whether EKS replaces unhealthy nodes, and within which limits.
   *
   * @default - it does not
   */
  readonly nodeRepair?: CfnNodegroup.NodeRepairConfigProperty;

  /**
   * A launch template of your own, in place of every prop that would go into one.
   *
   * @default - the group makes its own
   */
  readonly launchTemplate?: eks.LaunchTemplateSpec;
}

const IN_LAUNCH_TEMPLATE = [
  'additionalVolumes', 'bootstrapCommand', 'bottlerocketSettings', 'capacityReservation', 'clusterDns', 'detailedMonitoring', 'efa', 'instanceName',
  'keyPair', 'kubeletConfig', 'kubeletFlags', 'maxPods', 'metadataHopLimit', 'nodeConfig', 'placementGroupName', 'preBootstrapCommands',
  'preBootstrapScripts', 'primarySecurityGroup', 'securityGroups', 'volume',
] as const;

/**
 * A nodegroup that EKS manages: it makes the role's access entry or row, and drains nodes in updates and on deletion.
 *
 * EKS refuses an update that changes the nodes and the group's own settings at once. So each prop reaches only one of the two.
 */
export class ManagedNodegroup extends Construct implements iam.IGrantable {
  /** The group, as aws-eks-v2 knows one. Its default child is the `AWS::EKS::Nodegroup`. */
  public readonly nodegroup: eks.Nodegroup;
  /** The launch template that the group made, unless it was given one. */
  public readonly launchTemplate?: ec2.LaunchTemplate;
  /** The nodes' role. */
  public readonly role: iam.IRole;
  /** The nodes' role, for `grant` methods. */
  public readonly grantPrincipal: iam.IPrincipal;

  constructor(scope: Construct, id: string, props: ManagedNodegroupProps) {
    super(scope, id);
    const plan = new NodePlan(this, props);
    const { cluster, capacityReservation } = props;
    const { image, sizes } = plan;
    const custom = image._options.amiId !== undefined;
    this.check(props, plan);
    this.launchTemplate = props.launchTemplate ? undefined : this.createTemplate(props, plan);
    this.role = nodeRole(this, props);
    this.grantPrincipal = this.role;

    const capacityType = props.spot ? eks.CapacityType.SPOT : eks.CapacityType.ON_DEMAND;
    this.nodegroup = new eks.Nodegroup(this, 'Nodes', {
      cluster,
      nodegroupName: props.nodegroupName,
      nodeRole: this.role,
      subnets: plan.subnets,
      minSize: sizes.min,
      maxSize: sizes.max,
      desiredSize: sizes.desired ?? sizes.min,
      capacityType: capacityReservation?.capacityBlock ? eks.CapacityType.CAPACITY_BLOCK : capacityType,
      // EKS adds nothing to the user data of a custom image, which therefore has them itself.
      labels: custom ? undefined : props.labels,
      taints: custom ? undefined : props.taints,
      tags: props.launchTemplate && props.tags,
      releaseVersion: props.releaseVersion,
      maxUnavailable: props.maxUnavailable,
      maxUnavailablePercentage: props.maxUnavailablePercentage,
      forceUpdate: props.forceUpdate ?? false,
      launchTemplateSpec: props.launchTemplate ?? { id: this.launchTemplate!.launchTemplateId!, version: this.launchTemplate!.latestVersionNumber },
    });
    this.nodegroup.node.addDependency(this.role);
    plan.register('managed', this.nodegroup);

    // These go past aws-eks-v2, whose lists of instance types and images are out of date.
    const resource = this.node.defaultChild = this.nodegroup.node.defaultChild as CfnNodegroup;
    const leftToTemplate = (given: unknown): boolean => props.launchTemplate !== undefined && given === undefined;
    resource.instanceTypes = leftToTemplate(props.instanceTypes) || capacityReservation?.capacityBlock ? undefined : plan.instanceTypes.map(String);
    resource.amiType = custom || leftToTemplate(props.image) ? undefined : amiType(image, plan.hardware);
    resource.nodeRepairConfig = props.nodeRepair;
    if (props.followClusterVersion ?? !(custom || props.releaseVersion || props.launchTemplate)) {
      resource.version = cluster.version?.version;
    }
    if (props.inheritTags && this.launchTemplate) {
      resource.addPropertyDeletionOverride('Tags');
    }
  }

  private check(props: ManagedNodegroupProps, { image, hardware, sizes, instanceTypes }: NodePlan): void {
    const version = props.cluster.version?.version;
    checkImage(this, image, hardware, version);
    if (sizes.max === 0) {
      fail(this, 'maxSize is 0, and EKS wants at least 1. For a group with no node, give minSize 0 and desiredSize 0.');
    }
    const lost = IN_LAUNCH_TEMPLATE.filter((name) => props[name] !== undefined);
    if (props.launchTemplate && (lost.length > 0 || image._options.amiId !== undefined)) {
      fail(this, `${lost.join(' and ') || 'amiId'} would have no effect with a launchTemplate of your own. Put that in the template.`);
    }
    if (image._options.amiId !== undefined && (props.releaseVersion || props.followClusterVersion)) {
      fail(this, "a custom image decides its nodes' version, so EKS refuses a releaseVersion or the cluster's version beside it. Remove one.");
    }
    const release = image._family.startsWith('AmazonLinux') ? /^1\.\d+/.exec(props.releaseVersion ?? '')?.[0] : undefined;
    if (release && literal(version) && release.localeCompare(version!, 'en', { numeric: true }) > 0) {
      fail(this, `releaseVersion ${props.releaseVersion} is for Kubernetes ${release}, and the cluster has ${version}. Give a release of ${version}.`);
    }
    if (props.capacityReservation?.capacityBlock && instanceTypes.length > 1) {
      fail(this, `a Capacity Block is for one instance type, and there are ${instanceTypes.length}. Keep the block's.`);
    }
  }

  private createTemplate(props: ManagedNodegroupProps, { image, hardware, kubelet, instanceTypes }: NodePlan): ec2.LaunchTemplate {
    const custom = image._options.amiId !== undefined;
    const userData = custom ? renderUserData(this, image, props, kubelet) : renderManagedUserData(this, image, props, kubelet);
    return createLaunchTemplate(this, image, props, {
      machineImage: custom ? machineImage(this, image, hardware, undefined) : undefined,
      userData: userData === undefined ? undefined : ec2.UserData.custom(userData),
      instanceType: props.capacityReservation?.capacityBlock ? instanceTypes[0] : undefined,
    });
  }
}

function amiType(image: NodeImage, { architecture, accelerator }: Hardware): string {
  const cpu = architecture === 'arm64' ? 'ARM_64' : 'x86_64';
  const { edition, version = WindowsVersion.SERVER_2022, fips } = image._options;
  return {
    AmazonLinux2023: `AL2023_${cpu}_${(accelerator ?? 'standard').toUpperCase()}`,
    AmazonLinux2: `AL2_${cpu}${accelerator && architecture !== 'arm64' ? '_GPU' : ''}`,
    Bottlerocket: `BOTTLEROCKET_${cpu}${accelerator === 'nvidia' ? '_NVIDIA' : ''}${fips ? '_FIPS' : ''}`,
    Windows: `WINDOWS_${edition === WindowsEdition.FULL ? 'FULL' : 'CORE'}_${version}_${cpu}`,
  }[image._family];
}
