import { Duration, Size } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import { NodeImage } from './image';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { AccessEntryOptions } from '../access/grant-options';

/** The volume that holds a node's images and pods. It is always encrypted. */
export interface NodeVolume {
  /**
   * Its size.
   *
   * @default Size.gibibytes(80)
   */
  readonly size?: Size;

  /**
   * Its type.
   *
   * @default EbsDeviceVolumeType.GP3
   */
  readonly type?: ec2.EbsDeviceVolumeType;

  /**
   * Its provisioned operations per second.
   *
   * @default - the type's baseline
   */
  readonly iops?: number;

  /**
   * Its throughput in MiB/s, for gp3.
   *
   * @default - the type's baseline
   */
  readonly throughput?: number;

  /**
   * The key. Its policy must admit the service-linked role of Auto Scaling.
   *
   * @default - the account's default key for EBS
   */
  readonly encryptionKey?: kms.IKey;
}

/** How a node is drained before it is terminated. */
export interface DrainOptions {
  /**
   * How long evictions may wait for disruption budgets, at most 13 minutes. The node is terminated after that, drained or not.
   *
   * @default Duration.minutes(10)
   */
  readonly timeout?: Duration;
}

/** Properties of a `SelfManagedNodegroup`. */
export interface SelfManagedNodegroupProps extends AccessEntryOptions {
  /** The cluster that the nodes join. */
  readonly cluster: IAccessManagedCluster;

  /**
   * The operating system.
   *
   * @default NodeImage.amazonLinux2023()
   */
  readonly image?: NodeImage;

  /**
   * The instance types, all of one architecture, the most wanted first.
   *
   * @default - m5.large
   */
  readonly instanceTypes?: ec2.InstanceType[];

  /**
   * The processor architecture. Required if an instance type is a token.
   *
   * @default - that of the instance types
   */
  readonly architecture?: ec2.InstanceArchitecture;

  /**
   * The fewest nodes.
   *
   * @default - 2, or `desiredSize` or `maxSize` if that is less
   */
  readonly minSize?: number;

  /**
   * The most nodes.
   *
   * @default - one more than `minSize` or `desiredSize`, which leaves room for a rolling update
   */
  readonly maxSize?: number;

  /**
   * The number of nodes. Leave it out if an autoscaler owns the group, because a deployment may reset the group to it.
   *
   * @default - the group starts at `minSize`, and deployments leave its size alone
   */
  readonly desiredSize?: number;

  /**
   * Whether every node is a Spot instance, from the pools with the best price and capacity.
   *
   * @default false
   */
  readonly spot?: boolean;

  /**
   * A mix of On-Demand and Spot instances. Its fields override those that `spot` sets.
   *
   * @default - as `spot` says
   */
  readonly instancesDistribution?: autoscaling.InstancesDistribution;

  /**
   * Whether a Spot instance is replaced when it is at risk, before it is interrupted.
   *
   * @default - true with `spot`
   */
  readonly capacityRebalance?: boolean;

  /**
   * The subnets, in the cluster's VPC.
   *
   * @default - the private subnets, else the isolated ones, else the public ones
   */
  readonly subnets?: ec2.SubnetSelection;

  /**
   * Whether the nodes get public addresses.
   *
   * @default - as their subnet says
   */
  readonly associatePublicIpAddress?: boolean;

  /**
   * Security groups besides the cluster's own. None may have the tag `kubernetes.io/cluster/NAME`: two with it break load balancers.
   *
   * @default - none
   */
  readonly securityGroups?: ec2.ISecurityGroup[];

  /**
   * The nodes' role. Groups of one operating system may share it. A role that this app creates gets the policies that nodes need.
   *
   * @default - that of `instanceProfile`, else a new one
   */
  readonly role?: iam.IRole;

  /**
   * The nodes' instance profile. An imported one needs its `role` given too.
   *
   * @default - a new one
   */
  readonly instanceProfile?: iam.IInstanceProfile;

  /**
   * Kubernetes labels for the nodes.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * Kubernetes taints for the nodes. Each needs a key and an effect.
   *
   * @default - none
   */
  readonly taints?: eks.TaintSpec[];

  /**
   * The most pods on a node.
   *
   * @default - what the image works out from the instance type
   */
  readonly maxPods?: number;

  /**
   * Fields of the kubelet's configuration file, such as `evictionHard`. For Amazon Linux 2023 only.
   *
   * @default - none
   */
  readonly kubeletConfig?: Record<string, any>;

  /**
   * Flags for the kubelet, each as `--name=value` with no spaces or quotes. For Amazon Linux 2023 and Windows.
   *
   * @default - none
   */
  readonly kubeletFlags?: string[];

  /**
   * Commands that run before the kubelet starts: bash on Amazon Linux 2023, PowerShell on Windows. Bottlerocket has no shell.
   *
   * @default - none
   */
  readonly preBootstrapCommands?: string[];

  /**
   * What goes under `[settings]` in Bottlerocket's user data, such as `{ kubernetes: { 'image-gc-high-threshold-percent': 80 } }`.
   *
   * @default - none
   */
  readonly bottlerocketSettings?: Record<string, any>;

  /**
   * The volume for images and pods.
   *
   * @default - 80 GiB of encrypted gp3
   */
  readonly volume?: NodeVolume;

  /**
   * The hop limit of the instance metadata service, which always requires version 2. At 2, ordinary pods can use the node's role.
   *
   * @default 1
   */
  readonly metadataHopLimit?: number;

  /**
   * A key pair for SSH or Remote Desktop. It opens no port.
   *
   * @default - none
   */
  readonly keyPair?: ec2.IKeyPair;

  /**
   * Whether CloudWatch gets the instances' metrics every minute.
   *
   * @default false
   */
  readonly detailedMonitoring?: boolean;

  /**
   * How nodes are replaced when their launch template changes.
   *
   * @default - one at a time, with a pause for each new node to join: 3 minutes, or 10 on Windows
   */
  readonly updatePolicy?: autoscaling.UpdatePolicy;

  /**
   * Drains each node before it is terminated by scaling in, a rolling update or the group's deletion. It needs the Lambda function.
   *
   * @default - nodes are terminated with their pods running
   */
  readonly drain?: DrainOptions;

  /**
   * Whether the group has the tags by which Cluster Autoscaler finds it, and learns its labels and taints while it has no node.
   *
   * @default false
   */
  readonly autoscalerTags?: boolean;

  /**
   * The instances' `Name` tag.
   *
   * @default - the construct's path
   */
  readonly instanceName?: string;

  /**
   * Tags for the group, its instances and their volumes.
   *
   * @default - none
   */
  readonly tags?: Record<string, string>;

  /**
   * Tags for the access entry. The stack's `Tags` stay off it, since tagging a node's entry has failed stack updates.
   *
   * @default - none
   */
  readonly entryTags?: Record<string, string>;
}
