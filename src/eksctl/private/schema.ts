/** Every key of eksctl's ClusterConfig, so that a real one is never taken for a misspelling. */
import { readDocument } from './document';
import { Findings } from './findings';
import { Read, always, dictionary, flag, freeForm, list, matching, oneOf, section, text, unsupported, whole } from './readers';
import { OUTPOSTS, arn, managedNodeGroup, nodeGroup, pairs, securityGroupId, strings } from './schema-nodes';
import { CLUSTER_NAME, CLUSTER_NAME_FORM } from '../../contract/cluster-name';
import { ENTRY_TYPES } from '../../contract/entries';
import { MODES } from '../../contract/modes';

export const LOG_TYPES = ['api', 'audit', 'authenticator', 'controllerManager', 'scheduler'] as const;

const GITOPS = 'GitOps is left out of this library. Bootstrap Flux with its own CLI once the cluster is deployed.';
const CONTROL_PLANE = "The control plane's own settings are left out of this library. Use: aws eks update-cluster-config";
const OWN_IPV6 = 'A new VPC gets its IPv6 range from Amazon. For another, use a VPC that exists.';

const cidr = matching(/^[\d.]+\/\d+$/, 'a range, such as 192.168.0.0/16');
const subnets = dictionary(section({ id: matching(/^subnet-\w+$/, "a subnet's id"), az: text, cidr }));
const remoteNetworks = list(section({ cidrs: strings }, 'cidrs'));

const accessPolicies = list(section({
  policyARN: text,
  accessScope: section({ type: oneOf('cluster', 'namespace'), namespaces: strings }, 'type'),
}, 'policyARN', 'accessScope'));

const wellKnownPolicies = section({
  autoScaler: flag,
  awsLoadBalancerController: flag,
  certManager: flag,
  ebsCSIController: flag,
  efsCSIController: flag,
  externalDNS: flag,
  imageBuilder: flag,
});

const policyFields = { attachPolicyARNs: list(arn), attachPolicy: freeForm, permissionsBoundary: arn };

const podIdentity = section({
  namespace: text,
  serviceAccountName: text,
  createServiceAccount: flag,
  roleARN: arn,
  roleName: text,
  permissionsBoundaryARN: arn,
  permissionPolicyARNs: list(arn),
  permissionPolicy: freeForm,
  permissionPolicyName: text,
  wellKnownPolicies,
  targetRoleARN: arn,
  disableSessionTags: flag,
  policy: text,
  tags: pairs,
}, 'serviceAccountName');

const serviceAccount = section({
  ...policyFields,
  metadata: section({ name: text, namespace: text, labels: pairs, annotations: pairs }, 'name'),
  attachRoleARN: arn,
  wellKnownPolicies,
  roleName: text,
  roleOnly: flag,
  subjectPattern: text,
  tags: pairs,
  // eksctl writes it, and never reads it.
  status: freeForm,
}, 'metadata');

const addon = section({
  ...policyFields,
  name: matching(/^[\w.-]+$/, "an add-on's name"),
  version: text,
  configurationValues: text,
  namespaceConfig: section({ namespace: text }),
  serviceAccountRoleARN: arn,
  wellKnownPolicies,
  podIdentityAssociations: list(podIdentity),
  useDefaultPodIdentityAssociations: flag,
  resolveConflicts: oneOf('none', 'overwrite', 'preserve'),
  tags: pairs,
  // These three only filter eksctl's search for versions.
  owners: strings,
  publishers: strings,
  types: strings,
}, 'name');

const capability = section({
  ...policyFields,
  name: text,
  type: oneOf('ACK', 'ARGOCD', 'KRO'),
  roleArn: arn,
  deletePropagationPolicy: oneOf('RETAIN'),
  accessPolicies,
  tags: pairs,
  configuration: section({
    argocd: section({
      namespace: text,
      awsIdc: section({ idcInstanceArn: text, idcRegion: text }, 'idcInstanceArn'),
      networkAccess: section({ vpceIds: strings }),
      rbacRoleMappings: list(section({ role: text, identities: list(section({ id: text, type: text }, 'id', 'type')) }, 'role', 'identities')),
    }, 'awsIdc'),
  }),
}, 'name', 'type');

const vpc = section({
  id: matching(/^vpc-\w+$/, "a VPC's id"),
  cidr,
  extraCIDRs: list(cidr),
  extraIPv6CIDRs: strings,
  subnets: section({ private: subnets, public: subnets }),
  securityGroup: securityGroupId,
  sharedNodeSecurityGroup: securityGroupId,
  controlPlaneSecurityGroupIDs: list(securityGroupId),
  controlPlaneSubnetIDs: strings,
  controlPlaneOnPrivateSubnets: flag,
  controlPlaneEgressMode: unsupported(CONTROL_PLANE),
  nat: section({ gateway: oneOf('Single', 'HighlyAvailable', 'Disable') }),
  clusterEndpoints: section({ publicAccess: flag, privateAccess: flag }),
  publicAccessCIDRs: strings,
  hostnameType: oneOf('ip-name', 'resource-name'),
  autoAllocateIPv6: flag,
  ipv6Cidr: unsupported(OWN_IPV6),
  ipv6Pool: unsupported(OWN_IPV6),
  manageSharedNodeSecurityGroupRules: always(true, "every node is in the cluster's security group"),
});

const clusterConfig = section({
  apiVersion: matching(/^eksctl\.io\/v1alpha5$/, 'eksctl.io/v1alpha5'),
  kind: matching(/^ClusterConfig$/, 'ClusterConfig'),
  metadata: section({
    name: matching(CLUSTER_NAME, CLUSTER_NAME_FORM),
    region: matching(/^[a-z]+(-[a-z]+)+-\d+$/, 'a region, such as eu-west-1'),
    version: matching(/^(1\.\d\d+|auto|default)$/, "a Kubernetes version, such as '1.35'"),
    tags: pairs,
    // eksctl passes over them too.
    annotations: pairs,
    forceUpdateVersion: flag,
    rollbackConfig: unsupported(CONTROL_PLANE),
  }, 'name', 'region'),
  availabilityZones: strings,
  localZones: strings,
  vpc,
  privateCluster: section({ enabled: flag, skipEndpointCreation: flag, additionalEndpointServices: strings }),
  kubernetesNetworkConfig: section({
    ipFamily: oneOf('IPv4', 'IPv6'),
    serviceIPv4CIDR: cidr,
    serviceIPv6CIDR: unsupported('EKS chooses that range itself. Remove it.'),
  }),
  remoteNetworkConfig: section({
    remoteNodeNetworks: remoteNetworks,
    remotePodNetworks: remoteNetworks,
    vpcGatewayID: matching(/^[tv]gw-\w+$/, 'the id of a transit gateway or a virtual private gateway'),
    iam: section({ provider: oneOf('SSM', 'IRA'), roleARN: arn, caBundleCert: text }),
  }, 'remoteNodeNetworks'),
  cloudWatch: section({ clusterLogging: section({ enableTypes: list(oneOf(...LOG_TYPES, 'all', '*')), logRetentionInDays: whole }) }),
  secretsEncryption: section({ keyARN: arn }),
  upgradePolicy: section({ supportType: oneOf('STANDARD', 'EXTENDED') }),
  zonalShiftConfig: section({ enabled: flag }),
  controlPlaneScalingConfig: section({ tier: oneOf('standard', 'tier-xl', 'tier-2xl', 'tier-4xl', 'tier-8xl') }),
  autoModeConfig: section({ enabled: flag, nodePools: strings, nodeRoleARN: arn, permissionsBoundaryARN: arn }),
  iam: section({
    serviceRoleARN: arn,
    serviceRolePermissionsBoundary: arn,
    vpcResourceControllerPolicy: flag,
    fargatePodExecutionRoleARN: arn,
    fargatePodExecutionRolePermissionsBoundary: arn,
    withOIDC: flag,
    serviceAccounts: list(serviceAccount),
    podIdentityAssociations: list(podIdentity),
  }),
  accessConfig: section({
    authenticationMode: oneOf(...MODES),
    bootstrapClusterCreatorAdminPermissions: flag,
    accessEntries: list(section({
      principalARN: text,
      type: oneOf(...ENTRY_TYPES),
      kubernetesGroups: strings,
      kubernetesUsername: text,
      accessPolicies,
    }, 'principalARN')),
  }),
  iamIdentityMappings: list(section({
    arn: text,
    username: text,
    groups: strings,
    account: text,
    serviceName: text,
    namespace: text,
    noDuplicateARNs: flag,
  })),
  identityProviders: list(section({
    type: oneOf('oidc'),
    name: text,
    issuerURL: text,
    clientID: text,
    usernameClaim: text,
    usernamePrefix: text,
    groupsClaim: text,
    groupsPrefix: text,
    requiredClaims: pairs,
    tags: pairs,
  }, 'name', 'issuerURL', 'clientID')),
  nodeGroups: list(nodeGroup),
  managedNodeGroups: list(managedNodeGroup),
  fargateProfiles: list(section({
    name: matching(/^\w[\w-]*$/, 'letters, digits, - and _'),
    selectors: list(section({ namespace: text, labels: pairs }, 'namespace')),
    podExecutionRoleARN: arn,
    subnets: strings,
    tags: pairs,
    status: text,
  }, 'name', 'selectors')),
  karpenter: section({ version: text, createServiceAccount: flag, defaultInstanceProfile: text, withSpotInterruptionQueue: flag }, 'version'),
  addons: list(addon),
  addonsConfig: section({ disableDefaultAddons: flag, autoApplyPodIdentityAssociations: flag }),
  capabilities: list(capability),
  kubeAPIServerConfig: unsupported(CONTROL_PLANE),
  kubeControllerManagerConfig: unsupported(CONTROL_PLANE),
  kubeSchedulerConfig: unsupported(CONTROL_PLANE),
  gitops: unsupported(GITOPS),
  git: unsupported(GITOPS),
  outpost: unsupported(`${OUTPOSTS} Without this, the control plane would be in the region.`),
}, 'apiVersion', 'kind', 'metadata');

export type ClusterConfig = Read<typeof clusterConfig>;
export type AddonConfig = Read<typeof addon>;
export type PodIdentityConfig = Read<typeof podIdentity>;
export type AccessPoliciesConfig = Read<typeof accessPolicies>;

/** Reads an eksctl file as far as it can be read, and files all that is wrong with it. */
export function readClusterConfig(file: string, findings: Findings): ClusterConfig | undefined {
  const document = readDocument(file, findings);
  return document && clusterConfig(document, findings);
}
