import type { Aws } from '../../aws';
import { checkOffered, defaultUsername, invalid } from '../../aws/eks-cluster';
import { AwsError, onlyKnown } from '../../aws/service';
import { Context, Properties, Resource, ResourceType, generatedName, inOneStep, same, tagsOf } from '../resource';
import { validationError } from '../template';

const cluster = inOneStep({
  createOnly: [
    'Name', 'RoleArn', 'EncryptionConfig', 'OutpostConfig', 'BootstrapSelfManagedAddons', 'KubernetesNetworkConfig.IpFamily',
    'KubernetesNetworkConfig.ServiceIpv4Cidr', 'AccessConfig.BootstrapClusterCreatorAdminPermissions',
  ],
  identifier: ({ Name }) => Name,
  read: (resource, { aws }) => aws.eks.clusters.has(resource.physicalId!) && describeCluster(resource, aws),
  put(resource, context, old) {
    const { aws, stack, run } = context;
    const { eks } = aws;
    const { Name, Version, AccessConfig, KubernetesNetworkConfig, Logging, ComputeConfig } = resource.properties;
    if (!old) {
      checkNewCluster(resource.properties, aws);
    }
    const mode = AccessConfig?.AuthenticationMode ?? 'CONFIG_MAP';
    checkAutoMode(resource.properties, old);
    resource.physicalId ??= eks.addCluster({
      name: Name ?? generatedName(resource, context),
      mode,
      creatorArn: stack.executionRoleArn,
      creatorIsAdmin: AccessConfig?.BootstrapClusterCreatorAdminPermissions,
      version: Version,
      serviceIpv4Cidr: KubernetesNetworkConfig?.ServiceIpv4Cidr,
      ipFamily: KubernetesNetworkConfig?.IpFamily,
    }).name;
    const live = eks.cluster(resource.physicalId);
    // Assumed, not observed: the resource asks for a mode only when its template changes it, and the cluster is not in it yet.
    if (old && mode !== (old.AccessConfig?.AuthenticationMode ?? 'CONFIG_MAP') && mode !== live.mode) {
      live.changeMode(mode);
    }
    if (old && Version !== undefined && Version !== old.Version && Version !== live.version) {
      if (run.phase === 'rollback') {
        throw invalid(`Unsupported Kubernetes minor version update from ${live.version} to ${Version}`);
      }
      live.changeVersion(Version);
    }
    const computeConfig = ComputeConfig && { enabled: ComputeConfig.Enabled, nodeRoleArn: ComputeConfig.NodeRoleArn };
    live.settings = { roleArn: resource.properties.RoleArn, computeConfig };
    if (ComputeConfig?.NodeRoleArn) {
      live.addServiceEntry(ComputeConfig.NodeRoleArn, 'EC2', ['AmazonEKSAutoNodePolicy']);
    }
    if (Logging?.ClusterLogging?.EnabledTypes?.length > 0) {
      aws.logs.ensure(`/aws/eks/${live.name}/cluster`);
    }
    live.tags = {
      ...stack.tags,
      ...tagsOf(resource.properties),
      'aws:cloudformation:stack-name': stack.name,
      'aws:cloudformation:stack-id': stack.id,
      'aws:cloudformation:logical-id': resource.logicalId,
    };
    describeCluster(resource, aws);
  },
  remove({ physicalId, properties }, { aws: { eks, logs } }) {
    if (isOn(properties.DeletionProtection)) {
      throw new AwsError('InvalidRequestException', 'Cluster cannot be deleted while deletion protection is enabled');
    }
    if (eks.clusters.get(physicalId!)?.managed.size) {
      throw new AwsError('ResourceInUseException', 'Cluster has nodegroups attached', 409);
    }
    eks.clusters.delete(physicalId!);
    // EKS delivers the last logs late, and makes the group again if the stack has deleted it by then.
    if (properties.Logging?.ClusterLogging?.EnabledTypes?.length > 0) {
      logs.lastWrites.push(`/aws/eks/${physicalId}/cluster`);
    }
  },
});

function isOn(value: unknown): boolean {
  return String(value) === 'true';
}

function checkAutoMode({ ComputeConfig, StorageConfig, KubernetesNetworkConfig, AccessConfig }: Properties, old: Properties = {}): void {
  const switches = [ComputeConfig, StorageConfig?.BlockStorage, KubernetesNetworkConfig?.ElasticLoadBalancing].map((each) => isOn(each?.Enabled));
  if (new Set(switches).size > 1) {
    throw invalid('For EKS Auto Mode, compute, block storage and load balancing must be all enabled or all disabled');
  }
  if (switches[0] && (AccessConfig?.AuthenticationMode ?? 'CONFIG_MAP') === 'CONFIG_MAP') {
    throw invalid('EKS Auto Mode requires the authentication mode API or API_AND_CONFIG_MAP');
  }
  if ((ComputeConfig?.NodePools?.length > 0) !== (ComputeConfig?.NodeRoleArn !== undefined)) {
    throw invalid('Built-in node pools and nodeRoleArn must be given together');
  }
  if (old.ComputeConfig?.NodeRoleArn && ComputeConfig?.NodeRoleArn && old.ComputeConfig.NodeRoleArn !== ComputeConfig.NodeRoleArn) {
    throw invalid('nodeRoleArn cannot be changed while built-in node pools are enabled');
  }
}

function checkNewCluster({ Version = '1.34', RoleArn, KubernetesNetworkConfig, ResourcesVpcConfig }: Properties, { iam, ec2, account }: Aws): void {
  checkOffered(Version);
  if (iam.find(RoleArn)?.account !== account) {
    throw invalid(`Role with arn: ${RoleArn}, could not be assumed because it does not exist or the trusted entity is not correct`);
  }
  // Of a subnet that no stack made, the bed knows nothing.
  const ipv4Only = ResourcesVpcConfig.SubnetIds.find((id: string) => ec2.subnets.get(id)?.ipv6 === false);
  if (KubernetesNetworkConfig?.IpFamily === 'ipv6' && ipv4Only) {
    throw invalid(`Subnet ${ipv4Only} must have an IPv6 CIDR block`);
  }
}

function describeCluster(resource: Resource, { eks, region }: Aws): true {
  const { arn, serviceIpv6Cidr, securityGroupId } = eks.cluster(resource.physicalId!);
  resource.attributes = {
    'Arn': arn,
    'Endpoint': eks.plane.server,
    'CertificateAuthorityData': Buffer.from(eks.plane.ca).toString('base64'),
    'ClusterSecurityGroupId': securityGroupId,
    'EncryptionConfigKeyArn': '',
    'KubernetesNetworkConfig.ServiceIpv6Cidr': serviceIpv6Cidr,
    'OpenIdConnectIssuerUrl': `https://oidc.eks.${region}.amazonaws.com/id/BED`,
  };
  return true;
}

/** The entry and each of its policies are separate calls, with a moment between them. */
const accessEntry: ResourceType = {
  createOnly: ['ClusterName', 'PrincipalArn', 'Type'],
  identifier: ({ ClusterName, PrincipalArn }) => `${PrincipalArn}|${ClusterName}`,
  read(resource, { aws }) {
    const [principalArn, clusterName] = resource.physicalId!.split('|');
    const entry = aws.eks.clusters.get(clusterName)?.entries.get(principalArn.toLowerCase());
    resource.attributes = { AccessEntryArn: entry?.arn };
    return entry !== undefined;
  },
  async create(resource, context) {
    const { ClusterName, PrincipalArn, Type, Username, KubernetesGroups } = resource.properties;
    await context.step('create', () => {
      checkEntrySchema(resource);
      const input = { principalArn: PrincipalArn, type: Type, username: Username, kubernetesGroups: KubernetesGroups };
      const entry = context.aws.eks.cluster(ClusterName).createEntry({ ...input, tags: tagsOf(resource.properties) });
      resource.physicalId = `${PrincipalArn}|${ClusterName}`;
      resource.attributes = { AccessEntryArn: entry.arn };
    });
    await changePolicies(resource.properties, {}, context);
  },
  async update(resource, old, context) {
    const { ClusterName, PrincipalArn, Username, KubernetesGroups = [] } = resource.properties;
    await context.step('update', () => {
      checkEntrySchema(resource);
      const live = context.aws.eks.cluster(ClusterName);
      const { principal, type } = live.entry(PrincipalArn);
      const username = Username ?? (type === 'STANDARD' ? defaultUsername(principal) : undefined);
      live.updateEntry({ principalArn: PrincipalArn, username, kubernetesGroups: KubernetesGroups }).tags = tagsOf(resource.properties);
    });
    await changePolicies(resource.properties, old, context);
  },
  delete: ({ properties }, { aws, step }) => step('delete', () => {
    aws.eks.clusters.get(properties.ClusterName)?.entries.delete(properties.PrincipalArn.toLowerCase());
  }),
};

// AWS does not publish the order. Taking away first is the one that can open a gap.
async function changePolicies({ ClusterName, PrincipalArn, AccessPolicies = [] }: Properties, old: Properties, context: Context): Promise<void> {
  const live = context.aws.eks.cluster(ClusterName);
  const { policies } = live.entry(PrincipalArn);
  for (const { PolicyArn } of old.AccessPolicies ?? []) {
    if (policies.has(PolicyArn) && !AccessPolicies.some((policy: Properties) => policy.PolicyArn === PolicyArn)) {
      await context.step(`disassociate ${PolicyArn.split('/').pop()}`, () => live.disassociate(PrincipalArn, PolicyArn));
    }
  }
  for (const { PolicyArn, AccessScope } of AccessPolicies) {
    const scope = { type: AccessScope.Type, namespaces: AccessScope.Namespaces ?? [] };
    if (!same(policies.get(PolicyArn)?.scope, scope)) {
      await context.step(`associate ${PolicyArn.split('/').pop()}`, () => live.associate(PrincipalArn, PolicyArn, scope));
    }
  }
}

function checkEntrySchema({ type, properties }: Resource): void {
  onlyKnown(type, properties, ['ClusterName', 'PrincipalArn', 'Type', 'Username', 'KubernetesGroups', 'AccessPolicies', 'Tags']);
  const { KubernetesGroups = [], AccessPolicies = [], Tags = [] } = properties;
  const namespaces = AccessPolicies.map((policy: Properties) => policy.AccessScope.Namespaces ?? []);
  const lists: unknown[][] = [KubernetesGroups, AccessPolicies, Tags, ...namespaces];
  if (lists.some((list) => new Set(list.map((item) => JSON.stringify(item))).size < list.length)) {
    throw validationError('Properties validation failed: array items are not unique');
  }
}

export const EKS_TYPES: Record<string, ResourceType> = {
  'AWS::EKS::Cluster': cluster,
  'AWS::EKS::AccessEntry': accessEntry,
};
