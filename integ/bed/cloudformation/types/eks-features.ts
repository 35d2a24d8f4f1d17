/** What runs in a cluster, or beside it, at EKS's hands. */
import { randomUUID } from 'node:crypto';
import type { Aws } from '../../aws';
import { addonVersions, checkAddonVersion } from '../../aws/addons';
import { EksCluster, invalid } from '../../aws/eks-cluster';
import { AwsError, onlyKnown } from '../../aws/service';
import { Properties, ResourceType, generatedName, inOneStep } from '../resource';

const inUse = (what: string): AwsError => new AwsError('ResourceInUseException', `${what} already exists.`, 409);
const arnOf = (cluster: EksCluster, kind: string, name: string): string => `${cluster.arn.replace(':cluster/', `:${kind}/`)}/${name}/bed`;

/** It looks at who is trusted and for what, and not at conditions. */
function checkTrust({ iam, account }: Aws, roleArn: string, service: string, actions: string[]): void {
  const role = iam.find(roleArn);
  const trusted = (role?.trust ?? []).filter(({ Principal }) => typeof Principal === 'object' && [Principal.Service].flat().includes(service));
  if (role?.account !== account || !actions.every((action) => trusted.some(({ Action }) => [Action].flat().includes(action)))) {
    throw invalid(`The role ${roleArn} does not exist in this account, or does not allow ${service} ${actions.join(' and ')}`);
  }
}

const checkPodRole = (aws: Aws, roleArn: string): void => checkTrust(aws, roleArn, 'pods.eks.amazonaws.com', ['sts:AssumeRole', 'sts:TagSession']);

const addon = inOneStep({
  createOnly: ['ClusterName', 'AddonName', 'NamespaceConfig'],
  put(resource, { aws }, old) {
    const { ClusterName, AddonName, AddonVersion, ConfigurationValues, PodIdentityAssociations = [] } = resource.properties;
    const cluster = aws.eks.cluster(ClusterName);
    if (!old && cluster.addons.has(AddonName)) {
      throw inUse(`The add-on ${AddonName}`);
    }
    const version = AddonVersion ?? cluster.addons.get(AddonName) ?? addonVersions(cluster.version)[1].addonVersion;
    if (version !== cluster.addons.get(AddonName)) {
      checkAddonVersion(version, cluster.version);
    }
    if (ConfigurationValues !== undefined && typeof ConfigurationValues !== 'string') {
      throw invalid('ConfigurationValues must be a string');
    }
    PodIdentityAssociations.forEach(({ RoleArn }: Properties) => checkPodRole(aws, RoleArn));
    cluster.addons.set(AddonName, version);
    Object.assign(resource, { physicalId: `${ClusterName}|${AddonName}`, attributes: { Arn: arnOf(cluster, 'addon', AddonName) } });
  },
  remove: ({ properties }, { aws }) => aws.eks.clusters.get(properties.ClusterName)?.addons.delete(properties.AddonName),
});

const podIdentity = inOneStep({
  createOnly: ['ClusterName', 'Namespace', 'ServiceAccount'],
  put(resource, { aws }, old) {
    const { ClusterName, Namespace: namespace, ServiceAccount: serviceAccount, RoleArn, TargetRoleArn } = resource.properties;
    const { Policy, DisableSessionTags } = resource.properties;
    const cluster = aws.eks.cluster(ClusterName);
    if (!old && [...cluster.podIdentities.values()].some((each) => each.namespace === namespace && each.serviceAccount === serviceAccount)) {
      throw inUse(`An association for ${namespace}/${serviceAccount}`);
    }
    if (Policy !== undefined && String(DisableSessionTags) !== 'true') {
      throw invalid('When policy is specified, disableSessionTags must be set to true');
    }
    checkPodRole(aws, RoleArn);
    const id = resource.attributes?.AssociationId as string | undefined ?? `a-${randomUUID().replaceAll('-', '').slice(0, 17)}`;
    cluster.podIdentities.set(id, { namespace, serviceAccount, roleArn: RoleArn, targetRoleArn: TargetRoleArn });
    resource.physicalId = arnOf(cluster, 'podidentityassociation', id);
    resource.attributes = { AssociationId: id, AssociationArn: resource.physicalId, ExternalId: `${aws.region}/${aws.account}/${ClusterName}` };
  },
  remove: ({ properties, attributes }, { aws }) =>
    aws.eks.clusters.get(properties.ClusterName)?.podIdentities.delete(attributes.AssociationId as string),
});

const fargateProfile = inOneStep({
  createOnly: ['ClusterName', 'FargateProfileName', 'PodExecutionRoleArn', 'Subnets', 'Selectors'],
  async put(resource, context, old) {
    const { ClusterName, FargateProfileName: name = generatedName(resource, context), PodExecutionRoleArn } = resource.properties;
    const cluster = context.aws.eks.cluster(ClusterName);
    if (old) {
      return;
    }
    if (cluster.managed.has(name)) {
      throw inUse(`The Fargate profile ${name}`);
    }
    checkTrust(context.aws, PodExecutionRoleArn, 'eks-fargate-pods.amazonaws.com', ['sts:AssumeRole']);
    await context.aws.eks.addManagedCompute(cluster, name, PodExecutionRoleArn, 'FARGATE_LINUX');
    Object.assign(resource, { physicalId: `${ClusterName}|${name}`, attributes: { Arn: arnOf(cluster, 'fargateprofile', name) } });
  },
  async remove({ physicalId }, { aws: { eks } }) {
    const [clusterName, name] = physicalId!.split('|');
    if (eks.clusters.get(clusterName)?.managed.has(name)) {
      await eks.removeManagedCompute(eks.cluster(clusterName), name);
    }
  },
});

const identityProvider = inOneStep({
  createOnly: ['ClusterName', 'IdentityProviderConfigName', 'Type', 'Oidc'],
  put(resource, context, old) {
    const { ClusterName, Oidc } = resource.properties;
    const cluster = context.aws.eks.cluster(ClusterName);
    if (!old && cluster.issuers.has(Oidc.IssuerUrl)) {
      throw inUse(`A provider with the issuer ${Oidc.IssuerUrl}`);
    }
    cluster.issuers.add(Oidc.IssuerUrl);
    resource.physicalId ??= generatedName(resource, context);
    resource.attributes = { IdentityProviderConfigArn: arnOf(cluster, 'identityproviderconfig', resource.physicalId) };
  },
  remove: ({ properties }, { aws }) => aws.eks.clusters.get(properties.ClusterName)?.issuers.delete(properties.Oidc.IssuerUrl),
});

const capability = inOneStep({
  createOnly: ['ClusterName', 'CapabilityName', 'Type'],
  put(resource, { aws }, old) {
    const { ClusterName, CapabilityName, Type, RoleArn } = resource.properties;
    onlyKnown(resource.type, resource.properties, ['ClusterName', 'CapabilityName', 'Type', 'RoleArn', 'DeletePropagationPolicy', 'Configuration', 'Tags']);
    const cluster = aws.eks.cluster(ClusterName);
    if (!old && cluster.capabilities.has(Type)) {
      throw inUse(`A capability of the type ${Type}`);
    }
    checkTrust(aws, RoleArn, 'capabilities.eks.amazonaws.com', ['sts:AssumeRole', 'sts:TagSession']);
    cluster.addServiceEntry(RoleArn, 'STANDARD', [Type === 'ARGOCD' ? 'AmazonEKSArgoCDClusterPolicy' : `AmazonEKS${Type}Policy`]);
    cluster.capabilities.add(Type);
    resource.physicalId = arnOf(cluster, 'capability', CapabilityName);
    resource.attributes = { Arn: resource.physicalId };
  },
  remove({ properties }, { aws }) {
    const cluster = aws.eks.clusters.get(properties.ClusterName);
    cluster?.capabilities.delete(properties.Type);
    cluster?.entries.delete(properties.RoleArn.toLowerCase());
  },
});

export const EKS_FEATURE_TYPES: Record<string, ResourceType> = {
  'AWS::EKS::Addon': addon,
  'AWS::EKS::Capability': capability,
  'AWS::EKS::FargateProfile': fargateProfile,
  'AWS::EKS::IdentityProviderConfig': identityProvider,
  'AWS::EKS::PodIdentityAssociation': podIdentity,
};
