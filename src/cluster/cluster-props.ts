import { RemovalPolicy } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import * as logs from 'aws-cdk-lib/aws-logs';
import { AutoModeOptions, ControlPlaneTier, FromEksV2Options, RemoteNetworks, SupportType } from './cluster-options';
import { AccessMechanism, AuthenticationMode } from './modes';

/** How this library gets into a cluster, new or existing. */
export interface AccessOptions {
  /**
   * How grants and nodegroups are written. Only `API_AND_CONFIG_MAP` leaves a choice, and with an `adminRole` it must be made.
   *
   * @default - `AWS_AUTH` in `CONFIG_MAP` mode, otherwise `ACCESS_ENTRIES`
   */
  readonly accessMechanism?: AccessMechanism;

  /**
   * A role that is already a cluster admin, for the Lambda function to assume. Required in `CONFIG_MAP` mode, and unused in `API` mode.
   *
   * It must trust the account's roles under the path `/eks-access/`.
   *
   * @default - the function gets an access entry of its own
   */
  readonly adminRole?: iam.IRole;

  /**
   * Where the Lambda function runs. The subnets must reach the cluster's endpoint, and the APIs of EKS, STS and S3.
   *
   * Permission sets add IAM, `drain` Auto Scaling, an owned entry CloudFormation, and `waitForJoin` both of those.
   *
   * @default - the private subnets with egress if the endpoint is private or restricted, otherwise outside the VPC
   */
  readonly handlerSubnets?: ec2.SubnetSelection;

  /**
   * The security groups of the Lambda function, which then runs in the VPC. The cluster's must admit them on port 443.
   *
   * @default - the cluster's security group
   */
  readonly handlerSecurityGroups?: ec2.ISecurityGroup[];

  /**
   * The role of the Lambda function in every stack. It becomes a cluster admin, and gets the policies that it needs unless it is immutable.
   *
   * @default - a new role for each function
   */
  readonly handlerRole?: iam.IRole;

  /**
   * The key that encrypts the Lambda function's logs. The policy of an imported one must admit CloudWatch Logs.
   *
   * @default - CloudWatch's own encryption
   */
  readonly handlerLogKey?: kms.IKey;

  /**
   * More environment variables for the Lambda function. It honours `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`.
   *
   * @default - none
   */
  readonly handlerEnvironment?: Record<string, string>;

  /**
   * Creates the kubectl provider of aws-eks-v2 and makes it an admin, for that module's `ServiceAccount`, `HelmChart` and `KubernetesManifest`.
   *
   * @default - no kubectl provider
   */
  readonly kubectlProviderOptions?: eks.KubectlProviderOptions;
}

/** Settings of the `vpc-cni` add-on. */
export interface VpcCniOptions {
  /**
   * The add-on's version, in any form that `ClusterAddon` takes.
   *
   * @default - EKS's default when the add-on is created, which then stays
   */
  readonly addonVersion?: string;

  /**
   * The add-on's configuration. A Windows nodegroup adds `enableWindowsIpam`.
   *
   * @default - none
   */
  readonly configurationValues?: Record<string, any>;

  /**
   * The role of the add-on's service account.
   *
   * @default - the add-on uses each node's role
   */
  readonly serviceAccountRole?: iam.IRole;
}

/** Properties of an `AccessManagedCluster`. */
export interface AccessManagedClusterProps extends AccessOptions {
  /** The Kubernetes version. */
  readonly version: eks.KubernetesVersion;

  /**
   * Where the cluster looks up IAM principals. A change cannot be rolled back, so deploy it by itself.
   *
   * @default AuthenticationMode.API
   */
  readonly authenticationMode?: AuthenticationMode;

  /**
   * The mode that the deployed cluster is in, so that synth can refuse a change that EKS would refuse, or that skips a step.
   *
   * @default - the change is not checked
   */
  readonly previousAuthenticationMode?: AuthenticationMode;

  /**
   * Whether the role that creates the cluster, which is CloudFormation's execution role, becomes an admin. A change replaces the cluster.
   *
   * @default true
   */
  readonly bootstrapClusterCreatorAdminPermissions?: boolean;

  /**
   * The cluster's name. A change replaces the cluster.
   *
   * @default - CloudFormation generates one
   */
  readonly clusterName?: string;

  /**
   * The VPC. Tag the subnets of your own for load balancers yourself.
   *
   * @default - a new one, with public and private subnets that are tagged for load balancers, and a NAT gateway in each zone
   */
  readonly vpc?: ec2.IVpc;

  /**
   * The subnets for the control plane's network interfaces, in at least two zones.
   *
   * @default - the private subnets, else the isolated ones, else the public ones
   */
  readonly vpcSubnets?: ec2.SubnetSelection[];

  /**
   * Security groups for the control plane's network interfaces, besides the one that EKS creates.
   *
   * @default - none
   */
  readonly securityGroups?: ec2.ISecurityGroup[];

  /**
   * Who can reach the Kubernetes API. Limit the public side with `onlyFrom()`.
   *
   * @default EndpointAccess.PUBLIC_AND_PRIVATE
   */
  readonly endpointAccess?: eks.EndpointAccess;

  /**
   * The address family of pods and Services. IPv6 makes a VPC that the cluster creates dual-stack. A change replaces the cluster.
   *
   * @default IpFamily.IP_V4
   */
  readonly ipFamily?: eks.IpFamily;

  /**
   * The range of Service addresses: private, from /12 to /24, and clear of the VPC. A change replaces the cluster.
   *
   * @default - 172.20.0.0/16, or none for IPv6
   */
  readonly serviceIpv4Cidr?: string;

  /**
   * The control plane's logs to send to CloudWatch.
   *
   * @default - none
   */
  readonly clusterLogging?: eks.ClusterLoggingTypes[];

  /**
   * How long those logs are kept. It needs a `clusterName`, because their log group must exist before the cluster does.
   *
   * @default - for ever
   */
  readonly logRetention?: logs.RetentionDays;

  /**
   * Whether the log group of `logRetention` may exist already, as it does if the cluster logs, or if one of its name has logged.
   *
   * With true the group is retained, which lets `cdk deploy --import-existing-resources` take it over.
   *
   * @default - false, with a warning
   */
  readonly adoptLogGroup?: boolean;

  /**
   * The key that encrypts Kubernetes Secrets. A change replaces the cluster.
   *
   * @default - a key that AWS owns
   */
  readonly secretsEncryptionKey?: kms.IKeyRef;

  /**
   * The role of the control plane. A change replaces the cluster.
   *
   * @default - a new role with `AmazonEKSClusterPolicy`
   */
  readonly role?: iam.IRole;

  /**
   * Whether EKS installs the VPC CNI, kube-proxy and CoreDNS at creation. A change replaces the cluster.
   *
   * @default true
   */
  readonly bootstrapSelfManagedAddons?: boolean;

  /**
   * Creates the `vpc-cni` add-on with these settings. Use this in place of an `Addon` if the cluster has Windows nodes.
   *
   * @default - the add-on is created only for Windows nodes
   */
  readonly vpcCni?: VpcCniOptions;

  /**
   * Lets EKS run the nodes, block storage and load balancers. It can be turned on for a deployed cluster.
   *
   * @default - Auto Mode is left as it is: off for a new cluster
   */
  readonly autoMode?: AutoModeOptions;

  /**
   * Whether EKS refuses to delete the cluster. Deploy false before you destroy or replace it.
   *
   * @default - off for a new cluster
   */
  readonly deletionProtection?: boolean;

  /**
   * What happens when the version's standard support ends.
   *
   * @default - extended support
   */
  readonly supportType?: SupportType;

  /**
   * Whether Application Recovery Controller can shift the cluster's traffic away from a zone.
   *
   * @default - off for a new cluster
   */
  readonly zonalShift?: boolean;

  /**
   * The capacity that is set aside for the control plane.
   *
   * @default - the standard tier
   */
  readonly controlPlaneTier?: ControlPlaneTier;

  /**
   * The networks of hybrid nodes. `HybridNodesRole` lets those nodes in.
   *
   * @default - none
   */
  readonly remoteNetworks?: RemoteNetworks;

  /**
   * Continues a deployed `Cluster` of aws-eks-v2 that had this construct's scope and id, and replaces nothing of it. Keep it for good.
   *
   * The defaults of the other props are then those of aws-eks-v2.
   *
   * @default - the cluster is this library's own
   */
  readonly fromEksV2?: FromEksV2Options;

  /**
   * Tags for the cluster.
   *
   * @default - none
   */
  readonly tags?: Record<string, string>;

  /**
   * What happens to the cluster, and to the role, VPC and log group that it creates, when it leaves the stack.
   *
   * Grants are always removed.
   *
   * @default RemovalPolicy.DESTROY
   */
  readonly removalPolicy?: RemovalPolicy;

  /**
   * Whether the stack has an output with the `aws eks update-kubeconfig` command.
   *
   * @default true
   */
  readonly outputConfigCommand?: boolean;
}

/** Options of `AccessManagedCluster.fromLookup`. */
export interface ClusterLookupOptions extends AccessOptions {
  /** The cluster's name. */
  readonly clusterName: string;

  /**
   * The cluster's VPC.
   *
   * @default - looked up when something needs it
   */
  readonly vpc?: ec2.IVpc;
}

/** What nodes and functions need to know of an existing cluster. Using something that needs a missing one is an error that names it. */
export interface ExistingClusterOptions extends AccessOptions {
  /**
   * The Kubernetes version, for nodegroups without a pinned AMI.
   *
   * @default - unknown
   */
  readonly version?: eks.KubernetesVersion;

  /**
   * The cluster's VPC, for nodegroups and restricted endpoints.
   *
   * @default - unknown
   */
  readonly vpc?: ec2.IVpc;

  /**
   * The URL of the Kubernetes API, for nodegroups.
   *
   * @default - unknown
   */
  readonly clusterEndpoint?: string;

  /**
   * The cluster's CA certificate in base64, for nodegroups.
   *
   * @default - unknown
   */
  readonly clusterCertificateAuthorityData?: string;

  /**
   * The security group that EKS created for the cluster, for nodegroups and restricted endpoints.
   *
   * @default - unknown
   */
  readonly clusterSecurityGroupId?: string;

  /**
   * The range of Service addresses, IPv4 or IPv6, for nodegroups.
   *
   * @default - unknown
   */
  readonly serviceCidr?: string;

  /**
   * The address family of pods and Services.
   *
   * @default - that of `serviceCidr`, else IPv4
   */
  readonly ipFamily?: eks.IpFamily;

  /**
   * Who can reach the Kubernetes API.
   *
   * @default - anyone
   */
  readonly endpointAccess?: eks.EndpointAccess;

  /**
   * The cluster's OpenID Connect provider, for the IAM roles of service accounts.
   *
   * @default - unknown
   */
  readonly openIdConnectProvider?: iam.IOpenIdConnectProvider;
}

/** Options of `AccessManagedCluster.fromCluster`. Each one that is given overrides what the wrapped cluster says. */
export interface FromClusterOptions extends ExistingClusterOptions {
  /**
   * The cluster's authentication mode. Required if the wrapped cluster is itself imported.
   *
   * @default - that of the wrapped cluster
   */
  readonly authenticationMode?: AuthenticationMode;
}

/** An existing cluster. */
export interface ClusterAttributes extends ExistingClusterOptions {
  /** The cluster's name. */
  readonly clusterName: string;

  /** The mode that the cluster is in now. */
  readonly authenticationMode: AuthenticationMode;
}
