import { Size } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import { NodeImage } from './image';
import { IAccessManagedCluster } from '../cluster/cluster-base';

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
   * The key. The policy of an imported one must admit the service-linked role of Auto Scaling.
   *
   * @default - the account's default key for EBS
   */
  readonly encryptionKey?: kms.IKey;
}

/** One more volume for each node. Nothing formats or mounts it. */
export interface AdditionalVolume extends NodeVolume {
  /** Its device, such as `/dev/xvdc`. */
  readonly deviceName: string;

  /**
   * The snapshot that it starts from.
   *
   * @default - it starts empty
   */
  readonly snapshotId?: string;
}

/** Elastic Fabric Adapters for each node. */
export interface EfaOptions {
  /**
   * How many, one on each network card.
   *
   * @default - as many as the instance types are known to have cards, else one
   */
  readonly interfaces?: number;
}

/** The reserved capacity that nodes launch into. */
export interface CapacityReservation {
  /**
   * The id of one reservation. The group's subnets must be in its zone.
   *
   * @default - none
   */
  readonly id?: string;

  /**
   * The ARN of a resource group of reservations.
   *
   * @default - none
   */
  readonly resourceGroupArn?: string;

  /**
   * `open`, `none` or `capacity-reservations-only`.
   *
   * @default - any open reservation that fits, unless one is named
   */
  readonly preference?: string;

  /**
   * Whether `id` is a Capacity Block.
   *
   * @default false
   */
  readonly capacityBlock?: boolean;
}

/** What self-managed and managed nodegroups share. */
export interface NodegroupOptions {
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
   * Whether every node is a Spot instance.
   *
   * @default false
   */
  readonly spot?: boolean;

  /**
   * The subnets, in the cluster's VPC.
   *
   * @default - the private subnets, else the isolated ones, else the public ones
   */
  readonly subnets?: ec2.SubnetSelection;

  /**
   * Security groups besides the primary one. None may have the tag `kubernetes.io/cluster/NAME`: two with it break load balancers.
   *
   * @default - none
   */
  readonly securityGroups?: ec2.ISecurityGroup[];

  /**
   * The nodes' role. Groups of one operating system may share it. A role that this app creates gets the policies that nodes need.
   *
   * @default - that of a self-managed group's `instanceProfile`, else a new one
   */
  readonly role?: iam.IRole;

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
   * Flags for the kubelet, each as `--name=value` with no spaces or quotes. For Amazon Linux and Windows.
   *
   * @default - none
   */
  readonly kubeletFlags?: string[];

  /**
   * Commands that run before the kubelet starts: one bash script on Amazon Linux, PowerShell on Windows. Bottlerocket has no shell.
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
   * The instances' `Name` tag.
   *
   * @default - the construct's path
   */
  readonly instanceName?: string;

  /**
   * Tags for the instances and their volumes. A change replaces every node.
   *
   * @default - none
   */
  readonly tags?: Record<string, string>;

  /**
   * Whether the tags of `Tags.of(stack)` reach the launch template, and so the volumes. A change to one of them then replaces every node.
   *
   * @default - true for a self-managed group, whose new instances get them either way, and false for a managed one
   */
  readonly inheritTags?: boolean;

  /**
   * The security group that the nodes have in place of the cluster's, such as the node group of terraform-aws-eks.
   *
   * It must let them reach the control plane and the other nodes.
   *
   * @default - the cluster's security group
   */
  readonly primarySecurityGroup?: ec2.ISecurityGroup;

  /**
   * Whether a role that this app creates gets the VPC CNI's policy. Turn it off if the CNI has a role of its own.
   *
   * @default true
   */
  readonly cniPolicy?: boolean;

  /**
   * The address that pods send DNS queries to, such as that of a node-local cache.
   *
   * @default - CoreDNS's address in the service range
   */
  readonly clusterDns?: string;

  /**
   * Scripts that run after `preBootstrapCommands`, each by itself, even if the one before has failed. For Amazon Linux only.
   *
   * @default - none
   */
  readonly preBootstrapScripts?: string[];

  /**
   * One more `spec` of nodeadm's `NodeConfig`, which overrides the library's. For Amazon Linux 2023 only.
   *
   * @default - none
   */
  readonly nodeConfig?: Record<string, any>;

  /**
   * What runs in place of the image's bootstrap script, on Amazon Linux 2 and Windows.
   *
   * On Windows, the script's path is in `$EKSBootstrapScriptFile`, and each of its parameters in a variable of that name.
   *
   * @default - the image's own script
   */
  readonly bootstrapCommand?: string;

  /**
   * More volumes for each node.
   *
   * @default - none
   */
  readonly additionalVolumes?: AdditionalVolume[];

  /**
   * Gives the nodes Elastic Fabric Adapters. They then run in the first zone of `subnets`, and in a placement group unless capacity is reserved.
   *
   * @default - none
   */
  readonly efa?: EfaOptions;

  /**
   * The name of a placement group for the nodes.
   *
   * @default - none, or a new one with `efa`
   */
  readonly placementGroupName?: string;

  /**
   * The reserved capacity that the nodes launch into.
   *
   * @default - any open reservation that fits
   */
  readonly capacityReservation?: CapacityReservation;
}
