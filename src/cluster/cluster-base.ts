import { Resource } from 'aws-cdk-lib';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { ClusterReference } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { AccessMechanism, AuthenticationMode } from './modes';
import { createKubectlProvider } from './private/kubectl-provider';
import { AccessEntryGrant } from '../access/grant';
import { GrantOptions } from '../access/grant-options';
import { fail } from '../private/diagnostics';

const WITHOUT_KUBECTL = {
  addServiceAccount: 'WorkloadIdentity',
  addManifest: 'KubernetesResources',
  addCdk8sChart: 'KubernetesResources with chart.toJson()',
  addHelmChart: "a ComponentOperator's addHelmChart()",
};

/** A cluster whose access this library manages. The constructs of aws-eks-v2 accept it too. */
export interface IAccessManagedCluster extends eks.ICluster {
  /** Where the cluster looks up IAM principals. */
  readonly authenticationMode: AuthenticationMode;

  /** How grants and nodegroups are written to the cluster. */
  readonly accessMechanism: AccessMechanism;

  /** The Kubernetes version, if it is known. */
  readonly version?: eks.KubernetesVersion;

  /** The range of Service addresses, IPv4 or IPv6. */
  readonly serviceCidr: string;

  /** Grants access from the cluster's own stack, so that code in several stacks can grant to one principal. */
  grantAccess(id: string, options: GrantOptions): AccessEntryGrant;
}

/** What new and existing clusters share. It is not for subclassing: take an `IAccessManagedCluster`. */
export abstract class ClusterBase extends Resource implements IAccessManagedCluster {
  public abstract readonly authenticationMode: AuthenticationMode;
  public abstract readonly accessMechanism: AccessMechanism;
  public abstract readonly version?: eks.KubernetesVersion;
  public abstract readonly serviceCidr: string;
  public abstract readonly vpc: ec2.IVpc;
  public abstract readonly clusterName: string;
  public abstract readonly clusterArn: string;
  public abstract readonly clusterEndpoint: string;
  public abstract readonly clusterCertificateAuthorityData: string;
  public abstract readonly clusterSecurityGroupId: string;
  public abstract readonly clusterEncryptionConfigKeyArn: string;
  public abstract readonly openIdConnectProvider: iam.IOpenIdConnectProvider;
  public abstract readonly ipFamily?: eks.IpFamily;
  public abstract readonly eksPodIdentityAgent?: eks.IAddon;

  /** Whether aws-eks-v2's manifests delete the objects that leave them. */
  public readonly prune: boolean = true;

  private securityGroup?: ec2.ISecurityGroup;
  private provider?: eks.IKubectlProvider;
  private providerOptions?: eks.KubectlProviderOptions;

  public get clusterRef(): ClusterReference {
    return { clusterName: this.clusterName, clusterArn: this.clusterArn };
  }

  /** The security group that EKS created for the cluster. The control plane and every node are in it. */
  public get clusterSecurityGroup(): ec2.ISecurityGroup {
    return this.securityGroup ??= ec2.SecurityGroup.fromSecurityGroupId(this, 'ClusterSecurityGroup', this.clusterSecurityGroupId);
  }

  /** The rules of the cluster's security group. The default port is the Kubernetes API's. */
  public get connections(): ec2.Connections {
    return new ec2.Connections({ securityGroups: [this.clusterSecurityGroup], defaultPort: ec2.Port.tcp(443) });
  }

  /** The kubectl provider of aws-eks-v2, if `kubectlProviderOptions` asked for one. */
  public get kubectlProvider(): eks.IKubectlProvider | undefined {
    return this.provider;
  }

  /** What that provider was created with. */
  public get kubectlProviderOptions(): eks.KubectlProviderOptions | undefined {
    return this.providerOptions;
  }

  /** Grants access from the cluster's own stack, so that code in several stacks can grant to one principal. */
  public grantAccess(id: string, options: GrantOptions): AccessEntryGrant {
    return new AccessEntryGrant(this, id, { ...options, cluster: this });
  }

  /** Adds a service account with an IAM role. It needs `kubectlProviderOptions`. */
  public addServiceAccount(id: string, options: eks.ServiceAccountOptions = {}): eks.ServiceAccount {
    return new eks.ServiceAccount(this, id, { ...options, cluster: this.withKubectl('addServiceAccount') });
  }

  /** Applies manifests with kubectl. It needs `kubectlProviderOptions`, which `KubernetesResources` does not. */
  public addManifest(id: string, ...manifest: Record<string, any>[]): eks.KubernetesManifest {
    return new eks.KubernetesManifest(this, `manifest-${id}`, { cluster: this.withKubectl('addManifest'), manifest });
  }

  /** Installs a Helm chart. It needs `kubectlProviderOptions`. */
  public addHelmChart(id: string, options: eks.HelmChartOptions): eks.HelmChart {
    return new eks.HelmChart(this, `chart-${id}`, { ...options, cluster: this.withKubectl('addHelmChart') });
  }

  /** Applies a cdk8s chart with kubectl. It needs `kubectlProviderOptions`. */
  public addCdk8sChart(id: string, chart: Construct, options: eks.KubernetesManifestOptions = {}): eks.KubernetesManifest {
    const manifest = (chart as { toJson?: () => Record<string, any>[] }).toJson?.()
      ?? fail(this, `${chart.node.path} has no toJson method. Give a cdk8s Chart.`);
    return new eks.KubernetesManifest(this, id, { ...options, cluster: this.withKubectl('addCdk8sChart'), manifest });
  }

  /** Always an error: use `SelfManagedNodegroup`. */
  public connectAutoScalingGroupCapacity(autoScalingGroup: autoscaling.AutoScalingGroup, options: eks.AutoScalingGroupOptions): void {
    void options; // jsii wants the interface's name for it.
    fail(this, `${autoScalingGroup.node.path} cannot be connected this way, which knows only Amazon Linux 2. `
      + 'Use SelfManagedNodegroup, or write its user data yourself and grant its role with type EC2_LINUX or EC2_WINDOWS.');
  }

  /** @internal */
  protected _useKubectl(options: eks.KubectlProviderOptions | undefined, existing?: eks.IKubectlProvider): void {
    this.providerOptions = options;
    this.provider = options ? createKubectlProvider(this, options) : existing;
  }

  private withKubectl(method: keyof typeof WITHOUT_KUBECTL): eks.ICluster {
    return this.provider ? this : fail(this, `${method}() needs the kubectl provider of aws-eks-v2. Use ${WITHOUT_KUBECTL[method]}, `
      + 'which needs none, or give the cluster kubectlProviderOptions.');
  }
}
