import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';

/** Settings of EKS Auto Mode. */
export interface AutoModeOptions {
  /**
   * Give false to turn Auto Mode off for a deployed cluster, which terminates its nodes. Leaving `autoMode` out does not do that.
   *
   * @default true
   */
  readonly enabled?: boolean;

  /**
   * The built-in pools, of `system` and `general-purpose`. With none, add an `AutoModeNodeClass` and a `NodePool`.
   *
   * @default - both
   */
  readonly nodePools?: string[];

  /**
   * The role of the built-in pools' nodes, whose access entry EKS makes. It cannot be changed later.
   *
   * @default - a new role
   */
  readonly nodeRole?: iam.IRole;
}

/** What happens when a Kubernetes version's standard support ends. */
export enum SupportType {
  /** EKS upgrades the cluster by itself. */
  STANDARD = 'STANDARD',
  /** The cluster stays at its version, and costs more. */
  EXTENDED = 'EXTENDED',
}

/** The capacity that is set aside for a control plane. */
export enum ControlPlaneTier {
  /** It scales with its load. */
  STANDARD = 'standard',
  /** Provisioned, size XL. */
  XL = 'tier-xl',
  /** Provisioned, size 2XL. */
  XL2 = 'tier-2xl',
  /** Provisioned, size 4XL. */
  XL4 = 'tier-4xl',
  /** Provisioned, size 8XL. */
  XL8 = 'tier-8xl',
}

/** The private IPv4 ranges of nodes outside AWS. They must be clear of each other, of the VPC and of the service range. */
export interface RemoteNetworks {
  /** The nodes' ranges. */
  readonly nodeCidrs: string[];

  /**
   * The pods' ranges.
   *
   * @default - none, so the control plane cannot call a webhook on those nodes
   */
  readonly podCidrs?: string[];
}

/** The props that the `Cluster` of aws-eks-v2 had, and that have no other place. Give each as it was, and leave out what was left out. */
export interface FromEksV2Options {
  /**
   * The kind of default capacity. What `compute` said goes in `autoMode`.
   *
   * @default DefaultCapacityType.AUTOMODE
   */
  readonly defaultCapacityType?: eks.DefaultCapacityType;

  /**
   * The size of the default nodegroup.
   *
   * @default 2
   */
  readonly defaultCapacity?: number;

  /**
   * The instance type of the default nodegroup.
   *
   * @default - m5.large
   */
  readonly defaultCapacityInstance?: ec2.InstanceType;

  /**
   * A role that is a cluster admin.
   *
   * @default - none
   */
  readonly mastersRole?: iam.IRole;

  /**
   * The control plane's security group.
   *
   * @default - the one that aws-eks-v2 created
   */
  readonly securityGroup?: ec2.ISecurityGroup;

  /**
   * The range of Service addresses that EKS chose, if there was no `serviceIpv4Cidr`. Nodes need it; the cluster's resource does not get it.
   *
   * @default - unknown
   */
  readonly serviceCidr?: string;
}
