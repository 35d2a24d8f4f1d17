import { defaultUsername } from '../../aws/eks-cluster';
import { AwsError, REGION, onlyKnown } from '../../aws/service';
import { Context, Properties, Resource, ResourceType, generatedName, inOneStep, same, tagsOf } from '../resource';
import { validationError } from '../template';

const cluster = inOneStep({
  createOnly: [
    'Name', 'RoleArn', 'EncryptionConfig', 'OutpostConfig', 'BootstrapSelfManagedAddons', 'KubernetesNetworkConfig.IpFamily',
    'KubernetesNetworkConfig.ServiceIpv4Cidr', 'AccessConfig.BootstrapClusterCreatorAdminPermissions',
  ],
  put(resource, context, old) {
    const { aws: { eks }, stack } = context;
    const { Name, Version, AccessConfig, KubernetesNetworkConfig } = resource.properties;
    const mode = AccessConfig?.AuthenticationMode ?? 'CONFIG_MAP';
    resource.physicalId ??= eks.addCluster({
      name: Name ?? generatedName(resource, context),
      mode,
      creatorArn: stack.executionRoleArn,
      creatorIsAdmin: AccessConfig?.BootstrapClusterCreatorAdminPermissions,
      version: Version,
      serviceIpv4Cidr: KubernetesNetworkConfig?.ServiceIpv4Cidr,
    }).name;
    const live = eks.cluster(resource.physicalId);
    // Assumed, not observed: the resource asks for a mode only when its template changes it, and the cluster is not in it yet.
    if (old && mode !== (old.AccessConfig?.AuthenticationMode ?? 'CONFIG_MAP') && mode !== live.mode) {
      live.changeMode(mode);
    }
    live.tags = {
      ...stack.tags,
      ...tagsOf(resource.properties),
      'aws:cloudformation:stack-name': stack.name,
      'aws:cloudformation:stack-id': stack.id,
      'aws:cloudformation:logical-id': resource.logicalId,
    };
    resource.attributes = {
      Arn: live.arn,
      Endpoint: eks.plane.server,
      CertificateAuthorityData: Buffer.from(eks.plane.ca).toString('base64'),
      ClusterSecurityGroupId: 'sg-0c1a5',
      EncryptionConfigKeyArn: '',
      OpenIdConnectIssuerUrl: `https://oidc.eks.${REGION}.amazonaws.com/id/BED`,
    };
  },
  remove({ physicalId }, { aws: { eks } }) {
    if (eks.clusters.get(physicalId!)?.managed.size) {
      throw new AwsError('ResourceInUseException', 'Cluster has nodegroups attached', 409);
    }
    eks.clusters.delete(physicalId!);
  },
});

/** The entry and each of its policies are separate calls, with a moment between them. */
const accessEntry: ResourceType = {
  createOnly: ['ClusterName', 'PrincipalArn', 'Type'],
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

const nodegroup = inOneStep({
  createOnly: ['ClusterName', 'NodegroupName', 'NodeRole', 'AmiType', 'InstanceTypes', 'Subnets'],
  async put(resource, context) {
    const { eks } = context.aws;
    const { ClusterName, NodegroupName = generatedName(resource, context), NodeRole, AmiType } = resource.properties;
    if (resource.physicalId === undefined) {
      await eks.addManagedCompute(eks.cluster(ClusterName), NodegroupName, NodeRole, /^WINDOWS/.test(AmiType) ? 'EC2_WINDOWS' : 'EC2_LINUX');
      resource.physicalId = `${ClusterName}/${NodegroupName}`;
      resource.attributes = { Arn: `${eks.cluster(ClusterName).arn.replace(':cluster/', ':nodegroup/')}/${NodegroupName}/bed`, NodegroupName };
    }
  },
  async remove({ properties, attributes }, { aws: { eks } }) {
    const [live, name] = [eks.clusters.get(properties.ClusterName), attributes.NodegroupName as string];
    if (live?.managed.has(name)) {
      await eks.removeManagedCompute(live, name);
    }
  },
});

export const EKS_TYPES: Record<string, ResourceType> = {
  'AWS::EKS::Cluster': cluster,
  'AWS::EKS::AccessEntry': accessEntry,
  'AWS::EKS::Nodegroup': nodegroup,
};
