import { CfnCluster, IClusterRef } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import { Construct } from 'constructs';
import { attribute } from '../../private/attribute';
import { customResourceConfig, endpointSettings } from '../../private/cdk-internals';
import { fail, warn } from '../../private/diagnostics';
import { referencedResource } from '../../private/tokens';
import { FromClusterOptions } from '../cluster-props';
import { ImportedCluster } from '../imported-cluster';
import { AccessMechanism, AuthenticationMode } from '../modes';
import { isRestricted } from '../network';

/** What the clusters of aws-eks and aws-eks-v2 have in common, when they have it. */
interface Peer extends Partial<eks.ICluster> {
  readonly authenticationMode?: AuthenticationMode;
  readonly endpointAccess?: eks.EndpointAccess;
}

/** The settings of a cluster that this app creates. */
interface Settings {
  readonly version?: string;
  readonly accessConfig?: { readonly authenticationMode?: AuthenticationMode };
  readonly kubernetesNetworkConfig?: { readonly serviceIpv4Cidr?: string; readonly ipFamily?: eks.IpFamily };
  readonly resourcesVpcConfig?: { readonly endpointPublicAccess?: boolean; readonly publicAccessCidrs?: string[] };
}

/** Imports a cluster of aws-eks or aws-eks-v2, or a `CfnCluster`, with all that can be read from it. */
export function wrapCluster(scope: Construct, id: string, cluster: IClusterRef, options: FromClusterOptions): ImportedCluster {
  const peer = cluster as Peer;
  const { clusterName, clusterArn } = cluster.clusterRef;
  const resource = referencedResource(clusterName);
  const native = resource?.cfnResourceType === 'AWS::EKS::Cluster' ? resource as CfnCluster : undefined;
  const legacy = resource?.cfnResourceType === 'Custom::AWSCDK-EKS-Cluster' ? resource : undefined;
  const settings = native as Settings | undefined ?? (legacy && customResourceConfig<Settings>(legacy));

  const authenticationMode = options.authenticationMode ?? peer.authenticationMode
    ?? (settings && (settings.accessConfig?.authenticationMode ?? AuthenticationMode.CONFIG_MAP))
    ?? fail(scope, `${id}: the authentication mode of ${cluster.node.path} is not known. Give fromCluster() an authenticationMode.`);
  const ipFamily = options.ipFamily ?? settings?.kubernetesNetworkConfig?.ipFamily ?? peer.ipFamily;
  const { endpointPublicAccess: publicAccess = true, publicAccessCidrs: publicCidrs } = settings?.resourcesVpcConfig ?? {};
  const serviceCidr = ipFamily === eks.IpFamily.IP_V6
    ? native?.attrKubernetesNetworkConfigServiceIpv6Cidr
    : settings?.kubernetesNetworkConfig?.serviceIpv4Cidr;

  const wrapped = new ImportedCluster(scope, id, {
    ...options,
    clusterName,
    authenticationMode,
    ipFamily,
    version: options.version ?? (settings?.version === undefined ? undefined : eks.KubernetesVersion.of(settings.version)),
    serviceCidr: options.serviceCidr ?? serviceCidr,
    clusterEndpoint: options.clusterEndpoint ?? native?.attrEndpoint ?? attribute(() => peer.clusterEndpoint),
    clusterCertificateAuthorityData: options.clusterCertificateAuthorityData ?? native?.attrCertificateAuthorityData
      ?? attribute(() => peer.clusterCertificateAuthorityData),
    clusterSecurityGroupId: options.clusterSecurityGroupId ?? native?.attrClusterSecurityGroupId ?? attribute(() => peer.clusterSecurityGroupId),
  }, {
    clusterArn,
    env: cluster.env,
    restrictedEndpoint: isRestricted(peer.endpointAccess
      ? endpointSettings(peer.endpointAccess)
      : { privateAccess: true, publicAccess, publicCidrs }),
    kubectlProvider: native ? peer.kubectlProvider : undefined,
    encryptionKeyArn: attribute(() => peer.clusterEncryptionConfigKeyArn),
    vpc: () => attribute(() => peer.vpc),
    openIdConnectProvider: () => attribute(() => peer.openIdConnectProvider),
    podIdentityAgent: () => peer.eksPodIdentityAgent,
  });
  if (legacy && wrapped.accessMechanism !== AccessMechanism.ACCESS_ENTRIES) {
    warn(wrapped, 'awsAuthOverwritten', `The AwsAuth of ${cluster.node.path} replaces the whole ConfigMap whenever its own rows change, `
      + 'which drops the rows written here. Use access entries, or keep every mapping in one of the two.');
  }
  return wrapped;
}
