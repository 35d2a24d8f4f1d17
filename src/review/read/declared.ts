/** Reads the access that an app's templates declare, whether with this library, the CDK's EKS modules or plain resources. */
import { principalKey } from '../../contract/arn';
import { InputError } from '../errors';
import { IamReader } from './iam-links';
import { OBJECT_READERS, withDefaultAccounts } from './manifests';
import { NodeReader, autoModeNodes, fargateProfile, withNodeClasses } from './nodes';
import { declaredPrincipals } from './principals';
import { CLUSTER_TYPES, ResolvedApp, StackResource, Scope } from './resolve';
import { Json, list } from './template';
import { CONSTRUCT_IDS } from '../../contract/assembly';
import { CLUSTER_ADMIN_POLICY, policyName } from '../../contract/entries';
import { Mode, isMode } from '../../contract/modes';
import { HANDLER_ENVIRONMENT, RESOURCE_TYPES } from '../../contract/resources';
import { ClusterAccess, Nodegroup, byPrincipal, emptyCluster, groupBy } from '../model/access';
import { principalName } from '../model/names';
import { UNDECLARED } from '../model/objects';

type MutableCluster = { -readonly [Key in keyof ClusterAccess]: ClusterAccess[Key] };

interface Declaration {
  readonly construct: string;
  readonly holder: string;
  readonly arn: string;
}

interface Declarations {
  readonly all: Declaration[];
  readonly byHolder: Map<string, Declaration[]>;
  readonly byPrincipal: Map<string, Declaration[]>;
}

const ENTRY = 'AWS::EKS::AccessEntry';

/** An app's stacks, and what they declare of one cluster. */
export interface Declared {
  readonly app: ResolvedApp;
  readonly cluster: ClusterAccess;
}

export function declaredAccess(app: ResolvedApp): ClusterAccess[] {
  return new Reader(app).read();
}

class Reader {
  private readonly clusters = new Map<string, MutableCluster>();
  private readonly declarations = new Map<Scope, Declarations>();
  private readonly resources: StackResource[];
  private readonly nodes: NodeReader;

  constructor(private readonly app: ResolvedApp) {
    this.resources = app.resources;
    this.nodes = new NodeReader(app);
  }

  public read(): ClusterAccess[] {
    const isCluster = ({ Type }: StackResource): boolean => CLUSTER_TYPES.includes(Type);
    for (const resource of [...this.resources.filter(isCluster), ...this.resources.filter((each) => !isCluster(each))]) {
      try {
        this.readResource(resource);
      } catch (error) {
        throw error instanceof TypeError || error instanceof SyntaxError
          ? new InputError(`${resource.origin.constructs[0]} is not a valid ${resource.Type} (${error.message}).`, { cause: error })
          : error;
      }
    }
    const iam = new IamReader(this.app);
    declaredPrincipals(this.app).forEach(({ constructs }, key) => this.app.labels.set(key, constructs[0]));
    const all = [...this.clusters.values()];
    const isAlone = (cluster: ClusterAccess): boolean => all.filter(({ account }) => account === cluster.account).length === 1;
    return all.map((cluster) => ({
      ...cluster,
      objects: [...cluster.objects, ...isAlone(cluster) ? iam.trustedAccounts(cluster) : []],
      nodegroups: withNodeClasses(cluster.nodegroups),
      iamLinks: iam.linksOf(cluster),
      unread: [...cluster.created ? [] : [UNDECLARED], ...withDefaultAccounts(cluster)],
    }));
  }

  private readResource(resource: StackResource): void {
    const properties = (): Json => resource.scope.resolve(resource.Properties ?? {});
    const readObjects = OBJECT_READERS.get(resource.Type);
    if (readObjects) {
      const resolved = properties();
      return readObjects(this.cluster(resource, resolved.ClusterName), resource, resolved);
    }
    switch (resource.Type) {
      case CLUSTER_TYPES[0]: return this.addCluster(resource, properties());
      case CLUSTER_TYPES[1]: return this.addCustomCluster(resource, properties());
      case ENTRY:
      case RESOURCE_TYPES.adoptedEntry: return this.addEntry(resource, properties());
      case RESOURCE_TYPES.awsAuth: return this.addRows(resource, properties());
      case 'AWS::EKS::Capability': return this.addCapability(resource, properties());
      case 'AWS::AutoScaling::AutoScalingGroup': return this.addGroup(resource, properties());
      case 'AWS::Lambda::Function': return this.addHandler(resource, properties().Environment?.Variables ?? {});
      case 'AWS::EKS::Nodegroup': {
        const group = properties();
        const type = /^WINDOWS/.test(group.AmiType) ? 'EC2_WINDOWS' : 'EC2_LINUX';
        return this.addManagedNodes(resource, group.ClusterName, this.nodes.managed(resource, group), type);
      }
      case 'AWS::EKS::FargateProfile':
      case 'Custom::AWSCDK-EKS-FargateProfile': {
        const { Config, ClusterName = Config.clusterName, PodExecutionRoleArn = Config.podExecutionRoleArn } = properties();
        return this.addManagedNodes(resource, ClusterName, fargateProfile(resource, PodExecutionRoleArn, Config ?? properties()), 'FARGATE_LINUX');
      }
    }
  }

  private cluster({ scope: { account, region } }: StackResource, name: string): MutableCluster {
    const key = JSON.stringify([account, region, text(name)]);
    if (!this.clusters.has(key)) {
      this.clusters.set(key, { ...emptyCluster({ name, account, region }), labels: this.app.labels });
    }
    return this.clusters.get(key)!;
  }

  private addCluster(resource: StackResource, properties: Json, creatorArn?: string): void {
    const { scope, logicalId, origin } = resource;
    const { Name, RoleArn, AccessConfig, KubernetesNetworkConfig: network, ComputeConfig } = properties;
    const name = scope.resolve({ Ref: logicalId });
    const cluster = this.cluster(resource, name);
    const creatorIsAdmin = AccessConfig?.BootstrapClusterCreatorAdminPermissions;
    if (cluster.created) {
      throw new InputError(`${cluster.created.constructs![0]} and ${origin.constructs[0]} both create the cluster ${name}, and their stacks name `
        + 'no account or region that tells them apart. Give each stack an env, or give the folder of one stage.');
    }
    cluster.mode = modeOf(AccessConfig?.AuthenticationMode ?? 'CONFIG_MAP');
    cluster.version = properties.Version?.toString();
    cluster.created = {
      ...origin,
      fixed: {
        'Name': Name,
        'RoleArn': RoleArn,
        'EncryptionConfig': properties.EncryptionConfig,
        'OutpostConfig': properties.OutpostConfig,
        'BootstrapSelfManagedAddons': properties.BootstrapSelfManagedAddons?.toString(),
        'KubernetesNetworkConfig.IpFamily': network?.IpFamily,
        'KubernetesNetworkConfig.ServiceIpv4Cidr': network?.ServiceIpv4Cidr,
        'AccessConfig.BootstrapClusterCreatorAdminPermissions': creatorIsAdmin?.toString(),
      },
    };
    if (String(creatorIsAdmin) !== 'false') {
      const deployer = scope.stack.executionRoleArn && scope.resolve({ 'Fn::Sub': scope.stack.executionRoleArn });
      const arn = creatorArn ?? deployer ?? this.app.unknown(`whoever deploys ${scope.stack.name}`);
      cluster.entries.push({ ...origin, retained: false, arn, groups: [], policies: [{ name: CLUSTER_ADMIN_POLICY }], madeFor: 'creator' });
    }
    if (ComputeConfig?.NodeRoleArn && list(ComputeConfig.NodePools).length > 0) {
      this.addManagedNodes(resource, name, autoModeNodes(resource, ComputeConfig.NodeRoleArn), 'EC2');
    }
  }

  // aws-eks creates its cluster with an SDK call, under a role of its own.
  private addCustomCluster(resource: StackResource, { Config: { name, roleArn, version, accessConfig }, AssumeRoleArn }: Json): void {
    const AccessConfig = {
      AuthenticationMode: accessConfig?.authenticationMode,
      BootstrapClusterCreatorAdminPermissions: accessConfig?.bootstrapClusterCreatorAdminPermissions ?? true,
    };
    this.addCluster(resource, { Name: name, RoleArn: roleArn, Version: version, AccessConfig }, AssumeRoleArn);
  }

  private addEntry(resource: StackResource, properties: Json): void {
    const { ClusterName, PrincipalArn, Type, Username, KubernetesGroups, AccessPolicies, OnRemoval } = properties;
    const cluster = this.cluster(resource, ClusterName);
    cluster.entries.push({
      ...this.originOf(resource),
      arn: text(PrincipalArn),
      type: Type,
      username: Username,
      groups: list(KubernetesGroups).map(text),
      policies: list(AccessPolicies).map((policy) => {
        const { PolicyArn = policy, AccessScope } = policy;
        const name = policyName(text(PolicyArn)) ?? PolicyArn;
        return AccessScope?.Type === 'namespace' ? { name, namespaces: list(AccessScope.Namespaces).map(text) } : { name };
      }),
      adopted: resource.Type === RESOURCE_TYPES.adoptedEntry,
      borrowed: resource.Type === RESOURCE_TYPES.adoptedEntry && OnRemoval === undefined,
      retained: resource.origin.retained || OnRemoval === 'Retain',
    });
  }

  private addRows(resource: StackResource, { ClusterName, DeclaredMode, Rows, Accounts }: Json): void {
    const cluster = this.cluster(resource, ClusterName);
    cluster.mode ??= modeOf(DeclaredMode);
    for (const { Arn, Username, Groups } of list(Rows)) {
      cluster.rows.push({ ...this.originOf(resource, Arn), arn: text(Arn), username: Username, groups: list(Groups).map(text) });
    }
    cluster.accounts.push(...list(Accounts).map((id) => ({ ...this.originOf(resource, id), id })));
  }

  private addManagedNodes(resource: StackResource, clusterName: string, nodes: Nodegroup, type: string): void {
    const cluster = this.cluster(resource, clusterName);
    const policies = type === 'EC2' ? [{ name: 'AmazonEKSAutoNodePolicy' }] : [];
    cluster.entries.push({ ...resource.origin, arn: text(nodes.roleArn), type, groups: [], policies, madeFor: 'managed nodes' });
    cluster.nodegroups.push(nodes);
  }

  private addGroup(resource: StackResource, properties: Json): void {
    const clusterName = list(properties.Tags).map(({ Key }) => /^kubernetes\.io\/cluster\/(.+)/.exec(Key)?.[1]).find(Boolean);
    const nodes = clusterName && this.nodes.selfManaged(resource, properties, () => this.declaredRole(resource));
    if (nodes) {
      this.cluster(resource, clusterName).nodegroups.push(nodes);
    }
  }

  private addCapability(resource: StackResource, { ClusterName, RoleArn, Type }: Json): void {
    const policies = [{ name: `AmazonEKS${Type === 'ARGOCD' ? 'ArgoCD' : Type}Policy` }];
    this.cluster(resource, ClusterName).entries.push({ ...resource.origin, arn: text(RoleArn), groups: [], policies, madeFor: 'capability' });
  }

  private addHandler(resource: StackResource, variables: Json): void {
    const adminRoleArn = variables[HANDLER_ENVIRONMENT.adminRoleArn];
    if (resource.logicalId.startsWith(CONSTRUCT_IDS.handler) && adminRoleArn) {
      const cluster = this.cluster(resource, variables[HANDLER_ENVIRONMENT.clusterName]);
      cluster.notes.push(`The handler of ${resource.origin.stack} enters as ${principalName(adminRoleArn, cluster)}, which must already be an admin.`);
    }
  }

  // An imported instance profile hides its role, but the nodegroup has asked for that role's access.
  private declaredRole({ origin, scope, DependsOn }: StackResource): string | undefined {
    const declaration = this.app.scopes.flatMap((each) => this.declarationsIn(each).all)
      .find(({ construct }) => origin.constructs[0].startsWith(`${construct}/${CONSTRUCT_IDS.nodegroupGroup}/`));
    const entry = list(DependsOn).map((id) => scope.source.template.Resources[id]).find((other) => /^EC2_/.test(other?.Properties?.Type));
    return declaration?.arn ?? scope.resolve(entry?.Properties.PrincipalArn);
  }

  /** An entry is a construct of its own. Rows share one, so each is known by its principal. */
  private originOf({ origin, scope }: StackResource, rowPrincipal?: string): StackResource['origin'] {
    const known = this.declarationsIn(scope);
    const declarations = rowPrincipal === undefined
      ? known.byHolder.get(origin.constructs[0])
      : known.byPrincipal.get(principalKey(text(rowPrincipal)));
    return { ...origin, constructs: declarations?.map(({ construct }) => construct) ?? origin.constructs };
  }

  private declarationsIn(scope: Scope): Declarations {
    if (!this.declarations.has(scope)) {
      const all = scope.source.declaredBy
        .map(({ construct, holder, principalArn }) => ({ construct, holder, arn: text(scope.resolve(principalArn)) }));
      this.declarations.set(scope, { all, byHolder: groupBy(all, ({ holder }) => holder), byPrincipal: byPrincipal(all) });
    }
    return this.declarations.get(scope)!;
  }
}

function modeOf(value: unknown): Mode | undefined {
  return isMode(value) ? value : undefined;
}

function text(value: Json): string {
  if (typeof value !== 'string') {
    throw new TypeError(`${JSON.stringify(value)} stands where text must`);
  }
  return value;
}
