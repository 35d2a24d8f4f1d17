import { CONSTRUCT_IDS } from '../contract/assembly';
import { ArnFormat, Aws, CfnResource, CustomResource, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import * as logs from 'aws-cdk-lib/aws-logs';
import { Construct, IConstruct } from 'constructs';
import { handlerNetwork } from './network';
import type { IAccessManagedCluster } from '../cluster/cluster-base';
import { ClusterHandle } from '../cluster/handle';
import { CLUSTER_ADMIN_POLICY } from '../contract/entries';
import { HANDLER_ENVIRONMENT, HANDLER_ROLE_PATH, RESOURCE_FORMAT_VERSION, RESOURCE_TYPES } from '../contract/resources';
import { assetPath } from '../private/assets';
import { fail } from '../private/diagnostics';
import { byPath, logicalIdFor } from '../private/logical-ids';
import { acknowledgeNag } from '../private/nag';
import { ENTRY_ID_PREFIX, noteDeclaredBy } from '../private/own-entries';
import { identifyPrincipal } from '../private/principals';
import { withSortedKeys } from '../private/key-order';

/** The function gives up, and says why, before CloudFormation stops waiting. */
const FUNCTION_TIMEOUT = Duration.minutes(14);
const SERVICE_TIMEOUT = Duration.minutes(15);

const NETWORK_ACTIONS = [
  'ec2:AssignPrivateIpAddresses',
  'ec2:CreateNetworkInterface',
  'ec2:DeleteNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:UnassignPrivateIpAddresses',
];
const ADOPTION_ACTIONS = [
  'eks:AssociateAccessPolicy',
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
    const handle = ClusterHandle.of(scope, cluster);
    const id = logicalIdFor(CONSTRUCT_IDS.handler, stack, handle.state.name);
    const existing = stack.node.tryFindChild(id) as ClusterHandler | undefined;
    if (existing && existing.handle.settings.adminRole?.roleArn !== handle.settings.adminRole?.roleArn) {
      fail(scope, `${cluster.node.path} and ${existing.handle.cluster.node.path} are one cluster with different adminRoles. Import it once.`);
    }
    return existing ?? new ClusterHandler(stack, id, handle, scope);
  }

  public readonly role: iam.Role;
  public readonly function: lambda.Function;
  private ownEntry?: IConstruct;

  private constructor(private readonly stack: Stack, id: string, private readonly handle: ClusterHandle, user: IConstruct) {
    super(stack, id);
    const { cluster, settings: { adminRole } } = handle;
    const network = handlerNetwork(handle, user);
    const logGroup = new logs.LogGroup(this, 'Logs', { retention: logs.RetentionDays.THREE_MONTHS, removalPolicy: RemovalPolicy.DESTROY });

    this.role = new iam.Role(this, CONSTRUCT_IDS.handlerRole, { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com'), path: HANDLER_ROLE_PATH });
    const allow = (actions: string[], resource: string): void => {
      this.role.addToPrincipalPolicy(new iam.PolicyStatement({ actions, resources: [resource] }));
    };
    allow(['logs:CreateLogStream', 'logs:PutLogEvents'], logGroup.logGroupArn);
    // From the name, which entries import too. An export of the ARN would have to go with this function, and could not while it is in use.
    allow(['eks:DescribeCluster'], stack.formatArn({ service: 'eks', resource: 'cluster', resourceName: cluster.clusterName }));
    if (adminRole) {
      allow(['sts:AssumeRole'], adminRole.roleArn);
    }
    if (network) {
      allow(NETWORK_ACTIONS, '*');
      acknowledgeNag(this.role, 'IAM5', 'Lambda needs its network interface actions on every resource to run a function in a VPC.');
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
    acknowledgeNag(this.function, 'L1', 'The runtime is pinned, so that an upgrade of the CDK alone changes no template.');
  }

  /** A custom resource that calls the Kubernetes API, ordered after the function's own access. */
  public kubernetesResource(scope: Construct, id: string, type: string, properties: Record<string, unknown>, timeout?: Duration): CustomResource {
    return this.resource(scope, id, type, properties, this.kubernetesAccess(), timeout);
  }

  public adoptedEntry(scope: Construct, id: string, properties: Record<string, unknown>): CustomResource {
    const entries = this.handle.stack.formatArn({
      service: 'eks',
      resource: 'access-entry',
      resourceName: `${this.handle.cluster.clusterName}/*`,
      arnFormat: ArnFormat.SLASH_RESOURCE_NAME,
    });
    const policy = this.policy('Adoption', ADOPTION_ACTIONS, entries, "An entry's ARN ends in an id that only EKS knows.");
    return this.resource(scope, id, RESOURCE_TYPES.adoptedEntry, properties, [policy]);
  }

  public permissionSetRoleArn(scope: Construct, id: string, name: string): string {
    const policy = this.policy('RoleLookup', ['iam:ListRoles'], '*', 'iam:ListRoles has no resource type.');
    return this.resource(scope, id, RESOURCE_TYPES.permissionSetRole, { PermissionSetName: name }, [policy]).getAttString('Arn');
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
    const { identity = byPath(this.role) } = identifyPrincipal(principalArn, this.stack.account);
    const id = logicalIdFor(ENTRY_ID_PREFIX, this.stack, this.handle.state.name, identity);
    const holder = new Construct(this.stack, id);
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

  private policy(id: string, actions: string[], resource: string, whyWildcard: string): IConstruct {
    let policy = this.node.tryFindChild(id);
    if (!policy) {
      policy = new iam.Policy(this, id, { roles: [this.role], statements: [new iam.PolicyStatement({ actions, resources: [resource] })] });
      acknowledgeNag(policy, 'IAM5', whyWildcard);
    }
    return policy;
  }

  private resource(scope: Construct, id: string, type: string, properties: object, needs: IConstruct[], timeout?: Duration): CustomResource {
    const resource = new CustomResource(scope, id, {
      resourceType: type,
      serviceToken: this.function.functionArn,
      serviceTimeout: timeout ?? SERVICE_TIMEOUT,
      properties: { FormatVersion: RESOURCE_FORMAT_VERSION, ClusterName: this.handle.cluster.clusterName, ...properties },
    });
    resource.node.addDependency(...needs);
    // A change of content is a replacement. If an aspect retained what is replaced, rights that were taken away would stay.
    (resource.node.defaultChild as CfnResource).addOverride('UpdateReplacePolicy', 'Delete');
    return resource;
  }
}
