import { Aws, CfnResource, CustomResource, Duration, Names, Stack } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct, IConstruct } from 'constructs';
import { createLogGroup } from './logs';
import { handlerNetwork, networkStatement } from './network';
import type { IAccessManagedCluster } from '../cluster/cluster-base';
import { ClusterHandle } from '../cluster/handle';
import { CONSTRUCT_IDS } from '../contract/assembly';
import { CLUSTER_ADMIN_POLICY } from '../contract/entries';
import { HANDLER_ENVIRONMENT, HANDLER_ROLE_PATH, REFRESH_CONTEXT, RESOURCE_FORMAT_VERSION, RESOURCE_TYPES } from '../contract/resources';
import { assetPath } from '../private/assets';
import { fail } from '../private/diagnostics';
import { withSortedKeys } from '../private/key-order';
import { byPath, logicalIdFor, topStack } from '../private/logical-ids';
import { acknowledgeNag } from '../private/nag';
import { ENTRY_ID_PREFIX, noteDeclaredBy } from '../private/own-entries';
import { allow } from '../private/policies';
import { identifyRole } from '../private/principals';

/** The function gives up, and says why, before CloudFormation stops waiting. */
const FUNCTION_TIMEOUT = Duration.minutes(14);
const SERVICE_TIMEOUT = Duration.minutes(15);

/** A refresh is about access. It must not upgrade an add-on. */
const REFRESHED: string[] = [RESOURCE_TYPES.awsAuth, RESOURCE_TYPES.adoptedEntry, RESOURCE_TYPES.permissionSetRole];

const ADOPTION_ACTIONS = [
  'eks:AssociateAccessPolicy',
  'eks:DeleteAccessEntry',
  'eks:DescribeAccessEntry',
  'eks:DisassociateAccessPolicy',
  'eks:ListAssociatedAccessPolicies',
  'eks:TagResource',
  'eks:UntagResource',
  'eks:UpdateAccessEntry',
];

/**
 * The one Lambda function of a stack and a cluster.
 *
 * A removed resource gets its Delete after the rest of the stack has been updated. So the function's own settings never depend on
 * what uses it, and whatever one use needs is a separate resource, which that use depends on and which therefore outlives it.
 */
export class ClusterHandler extends Construct {
  public static of(scope: IConstruct, cluster: IAccessManagedCluster): ClusterHandler {
    const stack = Stack.of(scope);
    const handle = ClusterHandle.reachedBy(scope, cluster);
    const id = logicalIdFor(CONSTRUCT_IDS.handler, stack, handle.state.name);
    const existing = stack.node.tryFindChild(id) as ClusterHandler | undefined;
    if (existing && existing.handle.settings.adminRole?.roleArn !== handle.settings.adminRole?.roleArn) {
      fail(scope, `${cluster.node.path} and ${existing.handle.cluster.node.path} are one cluster with different adminRoles. Import it once.`);
    }
    return existing ?? new ClusterHandler(stack, id, handle, scope);
  }

  public readonly role: iam.IRole;
  public readonly function: lambda.Function;
  /** How many event rules invoke the function. */
  public rules = 0;
  private ownEntry?: IConstruct;

  private constructor(private readonly stack: Stack, id: string, private readonly handle: ClusterHandle, user: IConstruct) {
    super(stack, id);
    const { cluster, settings: { adminRole, handlerRole, handlerLogKey } } = handle;
    const network = handlerNetwork(handle, user);
    const logGroup = createLogGroup(this, handlerLogKey);
    const statements = [
      allow(['logs:CreateLogStream', 'logs:PutLogEvents'], logGroup.logGroupArn),
      allow(['eks:DescribeCluster'], this.arnOf('cluster')),
      ...adminRole ? [allow(['sts:AssumeRole'], adminRole.roleArn)] : [],
      networkStatement(network !== undefined),
    ];
    const whyWildcard = 'Lambda needs its network interface actions on every resource to run a function in a VPC, and to take it out again.';
    const needs: IConstruct[] = [];
    if (handlerRole) {
      this.role = handlerRole;
      needs.push(this.policy('Base', statements, whyWildcard));
    } else {
      this.role = new iam.Role(this, CONSTRUCT_IDS.handlerRole, { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com'), path: HANDLER_ROLE_PATH });
      statements.forEach((statement) => this.role.addToPrincipalPolicy(statement));
      acknowledgeNag(this.role, 'IAM5', whyWildcard);
    }

    this.function = new lambda.Function(this, 'Function', {
      description: 'Manages access to an EKS cluster, for cdk-eks-access',
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      handler: 'index.handler',
      code: lambda.Code.fromAsset(assetPath('handler')),
      timeout: FUNCTION_TIMEOUT,
      memorySize: 512,
      role: this.role,
      logGroup,
      environment: {
        ...withSortedKeys(handle.settings.handlerEnvironment),
        [HANDLER_ENVIRONMENT.clusterName]: cluster.clusterName,
        ...(adminRole && { [HANDLER_ENVIRONMENT.adminRoleArn]: adminRole.roleArn }),
      },
      ...network,
    });
    this.function.node.addDependency(...needs);
    acknowledgeNag(this.function, 'L1', 'The runtime is pinned, so that an upgrade of the CDK alone changes no template.');
  }

  /** A custom resource that calls the Kubernetes API, ordered after the function's own access. */
  public kubernetesResource(scope: Construct, id: string, type: string, properties: Record<string, unknown>, timeout?: Duration): CustomResource {
    return this.resource(scope, id, type, properties, this.kubernetesAccess(), timeout);
  }

  public adoptedEntry(scope: Construct, id: string, properties: Record<string, unknown>): CustomResource {
    const stacks = [...new Set([this.stack, topStack(this)])].map(({ stackId }) => stackId);
    const statements = [allow(ADOPTION_ACTIONS, `${this.arnOf('access-entry')}/*`), allow(['cloudformation:DescribeStacks'], ...stacks)];
    const policy = this.policy('Adoption', statements, "An entry's ARN ends in an id that only EKS knows.");
    return this.resource(scope, id, RESOURCE_TYPES.adoptedEntry, properties, [policy]);
  }

  /** What lets the function create an entry that the app owns. `holder` is the entry's construct. */
  public ownership(holder: Construct, type: string, principalArn: string): IConstruct[] {
    const creation = this.policy('Ownership', [allow(['eks:CreateAccessEntry', 'eks:TagResource'], this.arnOf('cluster'))]);
    return type.startsWith('EC2_') ? [creation, this.policy(`PassRole${holder.node.id}`, [allow(['iam:PassRole'], principalArn)])] : [creation];
  }

  public permissionSetRoleArn(scope: Construct, id: string, name: string): string {
    const policy = this.policy('RoleLookup', [allow(['iam:ListRoles'], '*')], 'iam:ListRoles has no resource type.');
    return this.resource(scope, id, RESOURCE_TYPES.permissionSetRole, { PermissionSetName: name }, [policy]).getAttString('Arn');
  }

  public addonVersion(scope: Construct, id: string, addonName: string, wanted: string): string {
    const policy = this.policy('AddonLookup', [allow(['eks:DescribeAddonVersions'], '*')], 'eks:DescribeAddonVersions has no resource type.');
    const properties = { AddonName: addonName, Wanted: wanted, KubernetesVersion: this.handle.cluster.version?.version };
    return this.resource(scope, id, RESOURCE_TYPES.addonVersion, properties, [policy]).getAttString('Version');
  }

  /** A policy of the function's role, for a use to depend on. All the uses that give one id share it. */
  public policy(id: string, statements: iam.PolicyStatement[], whyWildcard?: string): IConstruct {
    const existing = this.node.tryFindChild(id);
    if (existing) {
      return existing;
    }
    // The functions of several stacks may share a given role, on which a policy's name must be unique.
    const policyName = this.handle.settings.handlerRole && `${Names.uniqueResourceName(this, { maxLength: 60 })}${id.slice(-60)}`;
    const policy = new iam.Policy(this, id, { policyName, statements });
    this.role.attachInlinePolicy(policy);
    if (whyWildcard) {
      acknowledgeNag(policy, 'IAM5', whyWildcard);
    }
    return policy;
  }

  /** What must exist before the function can call the Kubernetes API. */
  public kubernetesAccess(): IConstruct[] {
    // Once the rows have gone, the function gets its entry even while it still assumes adminRole, which it stops doing by itself
    // in API mode. So the last step of a migration, which cannot roll back, has nothing to create.
    if (this.handle.settings.adminRole && this.handle.writesRows) {
      return [];
    }
    this.ownEntry ??= this.createOwnEntry();
    return [this.ownEntry];
  }

  /** It is no grant: a grant may need a row, and the function cannot write its own. */
  private createOwnEntry(): IConstruct {
    const principalArn = this.role.roleArn;
    const { identity = byPath(this.role) } = identifyRole(this.role, this.stack.account);
    // A given role has one entry, however many stacks' functions use it.
    const stack = this.handle.settings.handlerRole ? this.handle.stack : this.stack;
    const id = logicalIdFor(ENTRY_ID_PREFIX, stack, this.handle.state.name, identity);
    const existing = stack.node.tryFindChild(id);
    if (existing) {
      return existing;
    }
    const holder = new Construct(stack, id);
    const entry = new CfnAccessEntry(holder, 'Resource', {
      clusterName: this.handle.cluster.clusterName,
      principalArn,
      type: 'STANDARD',
      accessPolicies: [{ policyArn: `arn:${Aws.PARTITION}:eks::aws:cluster-access-policy/${CLUSTER_ADMIN_POLICY}`, accessScope: { type: 'cluster' } }],
    });
    entry.overrideLogicalId(id);
    noteDeclaredBy(holder, this, principalArn);
    return holder;
  }

  /** From the name, which entries import too. An export of the ARN would have to go with this function, and could not while it is in use. */
  private arnOf(resource: 'cluster' | 'access-entry'): string {
    return this.stack.formatArn({ service: 'eks', resource, resourceName: this.handle.cluster.clusterName });
  }

  private resource(scope: Construct, id: string, type: string, properties: object, needs: IConstruct[], timeout?: Duration): CustomResource {
    const refresh = REFRESHED.includes(type) ? scope.node.tryGetContext(REFRESH_CONTEXT) : undefined;
    const resource = new CustomResource(scope, id, {
      resourceType: type,
      serviceToken: this.function.functionArn,
      serviceTimeout: timeout ?? SERVICE_TIMEOUT,
      properties: { FormatVersion: RESOURCE_FORMAT_VERSION, ClusterName: this.handle.cluster.clusterName, Refresh: refresh, ...properties },
    });
    resource.node.addDependency(...needs);
    // A change of content is a replacement. If an aspect retained what is replaced, rights that were taken away would stay.
    (resource.node.defaultChild as CfnResource).addOverride('UpdateReplacePolicy', 'Delete');
    return resource;
  }
}
