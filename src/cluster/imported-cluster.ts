import { Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct, IConstruct } from 'constructs';
import { ClusterBase } from './cluster-base';
import { ClusterAttributes } from './cluster-props';
import { ClusterHandle } from './handle';
import { AccessMechanism, AuthenticationMode } from './modes';
import { isRestricted } from './network';
import { checkClusterName } from './private/cluster-checks';
import { chooseMechanism } from './private/mechanism';
import { ClusterEnvironment } from './state';
import { endpointSettings } from '../private/cdk-internals';
import { fail, warn } from '../private/diagnostics';
import { literal } from '../private/tokens';

/** What a lookup or a wrapped cluster adds to the attributes. The functions run on first use, as they may create or look up something. */
export interface ClusterSource {
  readonly clusterArn?: string;
  readonly env?: ClusterEnvironment;
  readonly restrictedEndpoint?: boolean;
  readonly provisional?: boolean;
  readonly kubectlProvider?: eks.IKubectlProvider;
  readonly encryptionKeyArn?: string;
  readonly vpc?: (cluster: Construct) => ec2.IVpc | undefined;
  readonly openIdConnectProvider?: () => iam.IOpenIdConnectProvider | undefined;
  readonly podIdentityAgent?: () => eks.IAddon | undefined;
}

/** A cluster that something else creates. */
export class ImportedCluster extends ClusterBase {
  public readonly authenticationMode: AuthenticationMode;
  public readonly accessMechanism: AccessMechanism;
  public readonly version?: eks.KubernetesVersion;
  public readonly clusterName: string;
  public readonly clusterArn: string;
  public readonly ipFamily?: eks.IpFamily;
  private knownVpc?: ec2.IVpc;

  constructor(scope: Construct, id: string, private readonly attributes: ClusterAttributes, private readonly source: ClusterSource = {}) {
    super(scope, id);
    checkClusterName(this, attributes.clusterName);
    this.clusterName = attributes.clusterName;
    this.clusterArn = source.clusterArn ?? Stack.of(this).formatArn({ service: 'eks', resource: 'cluster', resourceName: this.clusterName });
    this.version = attributes.version;
    this.ipFamily = attributes.ipFamily ?? (literal(attributes.serviceCidr)?.includes(':') ? eks.IpFamily.IP_V6 : eks.IpFamily.IP_V4);
    this.authenticationMode = attributes.authenticationMode;
    this.accessMechanism = chooseMechanism(this, this.authenticationMode, attributes, false);
    new ClusterHandle(this, {
      ...attributes,
      created: false,
      env: source.env,
      restrictedEndpoint: attributes.endpointAccess ? isRestricted(endpointSettings(attributes.endpointAccess)) : source.restrictedEndpoint ?? false,
      provisional: source.provisional,
      enableWindows: warnOfWindowsNeeds,
    });
    this._useKubectl(attributes.kubectlProviderOptions, source.kubectlProvider);
  }

  public get vpc(): ec2.IVpc {
    return this.knownVpc ??= this.attributes.vpc ?? this.source.vpc?.(this) ?? this.missing('vpc');
  }

  public get serviceCidr(): string {
    return this.attributes.serviceCidr ?? this.missing('serviceCidr');
  }

  public get clusterEndpoint(): string {
    return this.attributes.clusterEndpoint ?? this.missing('clusterEndpoint');
  }

  public get clusterCertificateAuthorityData(): string {
    return this.attributes.clusterCertificateAuthorityData ?? this.missing('clusterCertificateAuthorityData');
  }

  public get clusterSecurityGroupId(): string {
    return this.attributes.clusterSecurityGroupId ?? this.missing('clusterSecurityGroupId');
  }

  public get clusterEncryptionConfigKeyArn(): string {
    return this.source.encryptionKeyArn ?? fail(this, 'the encryption key of an existing cluster is not known. Refer to the key itself.');
  }

  public get openIdConnectProvider(): iam.IOpenIdConnectProvider {
    return this.attributes.openIdConnectProvider ?? this.source.openIdConnectProvider?.()
      ?? fail(this, 'openIdConnectProvider is not known. Give it to fromClusterAttributes() or fromCluster(), or use Pod Identity.');
  }

  public get eksPodIdentityAgent(): eks.IAddon | undefined {
    return this.source.podIdentityAgent?.();
  }

  private missing(name: keyof ClusterAttributes): never {
    fail(this, `${name} is needed, and this existing cluster was not given it. Give it, or use AccessManagedCluster.fromLookup(), which reads it.`);
  }
}

function warnOfWindowsNeeds(nodegroup: IConstruct): IConstruct[] {
  warn(nodegroup, 'windowsOnExistingCluster', 'Windows nodes need two things that cannot be set on an existing cluster from here: the policy '
    + 'AmazonEKSVPCResourceController on the cluster\'s role, and {"enableWindowsIpam":"true"} in the configuration of the vpc-cni add-on.');
  return [];
}
