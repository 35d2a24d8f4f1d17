import { ArnFormat, CustomResource, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import * as logs from 'aws-cdk-lib/aws-logs';
import { Construct, IConstruct } from 'constructs';
import { ClusterAccess } from '../access/private/cluster-access';
import { parseDeclaration } from '../access/private/declaration';
import { logicalIdFor } from '../access/private/identity';
import { HANDLER_ROLE_PATH } from '../cluster/private/mechanism';
import { Registry } from '../access/private/registry';
import { HANDLER_ENVIRONMENT, RESOURCE_FORMAT_VERSION, RESOURCE_TYPES } from '../contract/resources';
import { assetPath } from '../private/assets';
import { fail } from '../private/diagnostics';
import { acknowledgeNag } from '../private/nag';
import type { IAccessManagedCluster } from '../cluster/cluster-base';
import { AccessPolicy } from '../access/policy';
import { AccessPrincipal } from '../access/principal';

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
    const access = ClusterAccess.of(scope, cluster);
    const id = logicalIdFor('EksAccessHandler', stack, access.settings.identity);
    const existing = stack.node.tryFindChild(id) as ClusterHandler | undefined;
    if (existing && existing.access.settings.adminRole?.roleArn !== access.settings.adminRole?.roleArn) {
      fail(scope, `${cluster.node.path} and ${existing.access.cluster.node.path} are one cluster with different adminRoles. Import it once.`);
    }
    return existing ?? new ClusterHandler(stack, id, access, scope);
  }

  public readonly role: iam.Role;
  public readonly function: lambda.Function;
  private wayIn?: IConstruct[];

  private constructor(private readonly stack: Stack, id: string, private readonly access: ClusterAccess, user: IConstruct) {
    super(stack, id);
    const { cluster, settings: { adminRole } } = access;
    const network = networkOf(access, user);
    const logGroup = new logs.LogGroup(this, 'Logs', { retention: logs.RetentionDays.THREE_MONTHS, removalPolicy: RemovalPolicy.DESTROY });

    this.role = new iam.Role(this, 'Role', { assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com'), path: HANDLER_ROLE_PATH });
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
    const entries = this.access.stack.formatArn({
      service: 'eks',
      resource: 'access-entry',
      resourceName: `${this.access.cluster.clusterName}/*`,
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
    if (this.access.settings.adminRole && this.access.writesRows) {
      return [];
    }
    if (!this.wayIn) {
      const grant = { principal: AccessPrincipal.fromRole(this.role), policies: [AccessPolicy.clusterAdmin()] };
      const declaration = { ...parseDeclaration(this, this.access, grant), entryOnly: true };
      this.wayIn = Registry.of(this.access).bind(this.stack, this.access, declaration).resources;
    }
    return this.wayIn;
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
      properties: { FormatVersion: RESOURCE_FORMAT_VERSION, ClusterName: this.access.cluster.clusterName, ...properties },
    });
    resource.node.addDependency(...needs);
    return resource;
  }
}

/** Where a function must run to reach a restricted endpoint. It also calls EKS, STS and S3, so its subnets need a way out. */
export function networkOf(access: ClusterAccess, user: IConstruct): Pick<lambda.FunctionProps, 'vpc' | 'vpcSubnets' | 'securityGroups'> | undefined {
  const { cluster, settings } = access;
  if (!settings.restrictedEndpoint && !settings.handlerSubnets) {
    return undefined;
  }
  if (!settings.handlerSubnets && cluster.vpc.privateSubnets.length === 0) {
    fail(user, `this needs a Lambda function inside the VPC, because the endpoint of ${cluster.node.path} is private or restricted, but the VPC has `
      + 'no private subnet with egress. Add one, or give the cluster handlerSubnets that reach the EKS, STS and S3 APIs.');
  }
  return {
    vpc: cluster.vpc,
    vpcSubnets: settings.handlerSubnets ?? { subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS },
    securityGroups: [cluster.clusterSecurityGroup],
  };
}
