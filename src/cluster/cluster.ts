import { CfnOutput, RemovalPolicies, Resource } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { IClusterRef } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, IConstruct } from 'constructs';
import { ClusterAddon } from './addon';
import { ClusterBase, IAccessManagedCluster } from './cluster-base';
import { AccessManagedClusterProps, ClusterAttributes, ClusterLookupOptions, FromClusterOptions, VpcCniOptions } from './cluster-props';
import { ClusterHandle } from './handle';
import { ImportedCluster } from './imported-cluster';
import { AccessMechanism, AuthenticationMode } from './modes';
import { checkEndpoint, checkRemoteNetworks, createVpc, isRestricted, serviceIpv4Cidr } from './network';
import { addonOf } from './private/addons';
import { prepareAutoMode } from './private/auto-mode';
import { adminProblems, checkClusterProps, strayProblems, warnOfNoNetwork } from './private/cluster-checks';
import { createClusterResource } from './private/cluster-resource';
import { addEksV2Contents, eksV2OidcProvider, withEksV2Defaults } from './private/eks-v2';
import { lookUpCluster } from './private/lookup';
import { chooseMechanism } from './private/mechanism';
import { wrapCluster } from './private/wrapped-cluster';
import { atSynth } from '../private/at-synth';
import { endpointSettings } from '../private/cdk-internals';
import { fail, warn } from '../private/diagnostics';
import { acknowledgeNag } from '../private/nag';

/**
 * An EKS cluster whose grants and nodegroups are written in whichever way its authentication mode allows.
 *
 * It is always a native `AWS::EKS::Cluster`, and changing the mode changes nothing else about it.
 */
export class AccessManagedCluster extends ClusterBase {
  /** An existing cluster, by what you know of it. */
  public static fromClusterAttributes(scope: Construct, id: string, attributes: ClusterAttributes): IAccessManagedCluster {
    return new ImportedCluster(scope, id, attributes);
  }

  /**
   * An existing cluster, whose mode, version, endpoint, service range and VPC are read at synth and kept in `cdk.context.json`.
   *
   * The stack needs an account and a region. After the cluster's mode or version changes, run `cdk context --reset`.
   */
  public static fromLookup(scope: Construct, id: string, options: ClusterLookupOptions): IAccessManagedCluster {
    return lookUpCluster(scope, id, options);
  }

  /** A cluster that was made or imported with aws-eks or aws-eks-v2, or a `CfnCluster`. */
  public static fromCluster(scope: Construct, id: string, cluster: IClusterRef, options: FromClusterOptions = {}): IAccessManagedCluster {
    return wrapCluster(scope, id, cluster, options);
  }

  /** Where the cluster looks up IAM principals. */
  public readonly authenticationMode: AuthenticationMode;
  /** How grants and nodegroups are written to the cluster. */
  public readonly accessMechanism: AccessMechanism;
  /** The Kubernetes version. */
  public readonly version?: eks.KubernetesVersion;
  /** The address family of pods and Services. */
  public readonly ipFamily?: eks.IpFamily;
  /** The cluster's VPC. */
  public readonly vpc: ec2.IVpc;
  /** The role of the control plane. */
  public readonly role: iam.IRole;
  /** The role of the nodes in Auto Mode's built-in pools, if there are any. */
  public readonly autoModeNodeRole?: iam.IRole;
  /** The cluster's name. */
  public readonly clusterName: string;
  /** The cluster's ARN. */
  public readonly clusterArn: string;
  /** The URL of the Kubernetes API. */
  public readonly clusterEndpoint: string;
  /** The cluster's CA certificate, in base64. */
  public readonly clusterCertificateAuthorityData: string;
  /** The id of the security group that EKS created for the cluster. */
  public readonly clusterSecurityGroupId: string;
  /** The ARN of the key that encrypts Secrets. */
  public readonly clusterEncryptionConfigKeyArn: string;
  /** The issuer of the cluster's service-account tokens. */
  public readonly clusterOpenIdConnectIssuerUrl: string;

  private readonly handle: ClusterHandle;
  private readonly knownServiceCidr?: string;
  private oidcProvider?: iam.IOpenIdConnectProvider;
  private vpcCni?: ClusterAddon;

  constructor(scope: Construct, id: string, given: AccessManagedClusterProps) {
    super(scope, id, { physicalName: given.clusterName });
    const props = given.fromEksV2 ? withEksV2Defaults(this, given) : given;
    this.authenticationMode = props.authenticationMode ?? AuthenticationMode.API;
    checkClusterProps(this, props, this.authenticationMode);
    this.accessMechanism = chooseMechanism(this, this.authenticationMode, props, true);
    this.version = props.version;
    this.ipFamily = props.ipFamily ?? eks.IpFamily.IP_V4;
    const ipv6 = this.ipFamily === eks.IpFamily.IP_V6;
    if (ipv6 && props.serviceIpv4Cidr !== undefined) {
      fail(this, `serviceIpv4Cidr is ${props.serviceIpv4Cidr}, but EKS chooses the service range of an IPv6 cluster. Leave it out.`);
    }
    this.vpc = props.vpc ?? createVpc(this, ipv6);
    this.role = props.role ?? this.createRole();
    const endpoint = endpointSettings(props.endpointAccess ?? eks.EndpointAccess.PUBLIC_AND_PRIVATE);
    checkEndpoint(this, this.vpc, endpoint);
    const leftToEks = ipv6 || (props.fromEksV2 && props.serviceIpv4Cidr === undefined);
    const ipv4Cidr = leftToEks ? undefined : serviceIpv4Cidr(this, this.vpc, props.serviceIpv4Cidr);
    checkRemoteNetworks(this, props, this.vpc, endpoint, ipv4Cidr);
    const autoMode = prepareAutoMode(this, props, this.role);
    this.autoModeNodeRole = autoMode?.nodeRole;
    const resource = createClusterResource(this, props, {
      name: this.physicalName, vpc: this.vpc, role: this.role, endpoint, serviceIpv4Cidr: ipv4Cidr, autoMode,
    });

    this.clusterName = this.getResourceNameAttribute(resource.ref);
    this.clusterArn = this.getResourceArnAttribute(resource.attrArn, { service: 'eks', resource: 'cluster', resourceName: this.physicalName });
    this.clusterEndpoint = resource.attrEndpoint;
    this.clusterCertificateAuthorityData = resource.attrCertificateAuthorityData;
    this.clusterSecurityGroupId = resource.attrClusterSecurityGroupId;
    this.clusterEncryptionConfigKeyArn = resource.attrEncryptionConfigKeyArn;
    this.clusterOpenIdConnectIssuerUrl = resource.attrOpenIdConnectIssuerUrl;
    this.knownServiceCidr = ipv6 ? resource.attrKubernetesNetworkConfigServiceIpv6Cidr : ipv4Cidr ?? props.fromEksV2?.serviceCidr;

    this.handle = new ClusterHandle(this, {
      ...props,
      created: true,
      creatorIsAdmin: props.bootstrapClusterCreatorAdminPermissions ?? true,
      restrictedEndpoint: isRestricted(endpoint),
      enableWindows: (nodegroup) => this.enableWindows(nodegroup),
    });
    this.node.addValidation({ validate: () => [...adminProblems(this.handle), ...strayProblems(this.handle)] });
    if (props.bootstrapSelfManagedAddons === false) {
      atSynth(this, () => warnOfNoNetwork(this.handle));
    }

    if (props.removalPolicy !== undefined) {
      // A kept cluster is of no use without its role and its network.
      const parts = this.node.children.filter((child) => !(props.adoptLogGroup && child.node.id === 'Logs'));
      parts.forEach((child) => RemovalPolicies.of(child).apply(props.removalPolicy!));
    }
    for (const cidr of [...props.remoteNetworks?.nodeCidrs ?? [], ...props.remoteNetworks?.podCidrs ?? []]) {
      this.connections.allowDefaultPortFrom(ec2.Peer.ipv4(cidr), 'Hybrid nodes');
    }
    if (props.vpcCni) {
      this.vpcCni = this.createVpcCni(props.vpcCni);
    }
    if (props.outputConfigCommand ?? true) {
      new CfnOutput(this, 'ConfigCommand', {
        description: 'Adds the cluster to your kubeconfig',
        value: `aws eks update-kubeconfig --name ${this.clusterName} --region ${this.stack.region}`,
      });
    }
    this._useKubectl(props.kubectlProviderOptions);
    if (props.fromEksV2) {
      addEksV2Contents(this, props.fromEksV2);
    }
  }

  /** The range of Service addresses, IPv4 or IPv6. */
  public get serviceCidr(): string {
    return this.knownServiceCidr ?? fail(this, 'nodes need the range of Service addresses, which EKS chose. Give it as fromEksV2.serviceCidr. '
      + 'To read it: aws eks describe-cluster --name NAME --query cluster.kubernetesNetworkConfig');
  }

  /** The IAM provider for the roles of service accounts. It is created on first use. */
  public get openIdConnectProvider(): iam.IOpenIdConnectProvider {
    const url = this.clusterOpenIdConnectIssuerUrl;
    return this.oidcProvider ??= this.handle.settings.fromEksV2 ? eksV2OidcProvider(this, url) : new eks.OidcProviderNative(this, 'OidcProvider', { url });
  }

  /** The Pod Identity agent add-on. It is created on first use, unless the app has added it already. */
  public get eksPodIdentityAgent(): eks.IAddon | undefined {
    const addonName = 'eks-pod-identity-agent';
    const existing = this.handle.state.addon(addonName);
    const id = this.handle.settings.fromEksV2 ? 'EksPodIdentityAgentAddon' : 'PodIdentityAgent';
    return existing ? addonOf(existing) : new eks.Addon(this, id, { cluster: this, addonName });
  }

  /** The `vpc-cni` add-on, if `vpcCni` or a Windows nodegroup has asked for it. */
  public get vpcCniAddon(): ClusterAddon | undefined {
    return this.vpcCni;
  }

  private createVpcCni({ addonVersion: version = 'initial', configurationValues, serviceAccountRole }: VpcCniOptions): ClusterAddon {
    const addon = new ClusterAddon(this, 'VpcCni', { cluster: this, addonName: 'vpc-cni', version, configurationValues });
    addon.resource.serviceAccountRoleArn = serviceAccountRole?.roleArn;
    return addon;
  }

  private enableWindows(nodegroup: IConstruct): IConstruct[] {
    this.vpcCni ??= this.createVpcCni({});
    // Here, since the add-on would undo an edit of its ConfigMap. Its schema wants a string.
    this.vpcCni.configure('enableWindowsIpam', 'true');
    if (Resource.isOwnedResource(this.role)) {
      this.role.addManagedPolicy(iam.ManagedPolicy.fromAwsManagedPolicyName('AmazonEKSVPCResourceController'));
    } else {
      warn(nodegroup, 'windowsClusterRole', "Windows nodes need the policy AmazonEKSVPCResourceController on the cluster's role, which is imported. "
        + 'Attach it there.');
    }
    nodegroup.node.addValidation({
      validate: () => {
        if (!this.handle.state.nodeSources.some(({ os }) => os === 'linux')) {
          warn(nodegroup, 'windowsNeedsLinux', 'CoreDNS runs only on Linux, and this cluster has no Linux nodes. Add a Linux nodegroup.');
        }
        return [];
      },
    });
    return [this.vpcCni];
  }

  private createRole(): iam.IRole {
    const role = new iam.Role(this, 'Role', {
      assumedBy: new iam.ServicePrincipal('eks.amazonaws.com'),
      managedPolicies: [iam.ManagedPolicy.fromAwsManagedPolicyName('AmazonEKSClusterPolicy')],
    });
    acknowledgeNag(role, 'IAM4', 'EKS requires its managed policies on the role of a cluster, and changes them as the service changes.');
    return role;
  }
}
