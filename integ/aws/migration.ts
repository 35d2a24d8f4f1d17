import { DefaultStackSynthesizer, Stack } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import {
  AccessManagedCluster, AccessMechanism, AccessPolicy, AccessPrincipal, AuthenticationMode, KubernetesResources, SelfManagedNodegroup,
} from 'cdk-eks-access';
import { Construct } from 'constructs';
import { PATHS } from './checks';
import type { Check } from './probe';

export const CLUSTER_NAME = 'eks-access-migration';
export const STACK_NAME = 'EksAccessMigration';
const CREATOR_NAME = 'eks-access-migration-creator';
const RBAC = 'rbac.authorization.k8s.io';

const { CONFIG_MAP, API_AND_CONFIG_MAP, API } = AuthenticationMode;

/** The start, and the four deployments of docs/guides/migration.md. */
export const STEPS: [AuthenticationMode, AccessMechanism][] = [
  [CONFIG_MAP, AccessMechanism.AWS_AUTH],
  [API_AND_CONFIG_MAP, AccessMechanism.AWS_AUTH],
  [API_AND_CONFIG_MAP, AccessMechanism.BOTH],
  [API_AND_CONFIG_MAP, AccessMechanism.ACCESS_ENTRIES],
  [API, AccessMechanism.ACCESS_ENTRIES],
];

/** What is there before the cluster: its network, the role that creates it, and people. */
export class Base extends Stack {
  public readonly vpc = new ec2.Vpc(this, 'Vpc', { maxAzs: 2, natGateways: 1, restrictDefaultSecurityGroup: false });
  public readonly admin = new iam.Role(this, 'Admin', { assumedBy: new iam.AccountRootPrincipal(), path: '/people/' });
  public readonly developer = new iam.Role(this, 'Developer', { assumedBy: new iam.AccountRootPrincipal() });
  public readonly stranger = new iam.Role(this, 'Stranger', { assumedBy: new iam.AccountRootPrincipal() });
  public readonly creator = new iam.Role(this, 'Creator', {
    roleName: CREATOR_NAME,
    assumedBy: new iam.CompositePrincipal(
      new iam.ServicePrincipal('cloudformation.amazonaws.com'),
      new iam.AccountRootPrincipal().withConditions({
        ArnLike: { 'aws:PrincipalArn': `arn:${this.partition}:iam::${this.account}:role/eks-access/*` },
      }),
    ),
    managedPolicies: [iam.ManagedPolicy.fromAwsManagedPolicyName('AdministratorAccess')],
  });

  /** What must hold after every step. */
  public get checks(): Check[] {
    return [
      { roleArn: this.admin.roleArn, path: PATHS.secrets },
      { roleArn: this.developer.roleArn, path: PATHS.pods('default') },
      { roleArn: this.developer.roleArn, path: PATHS.secrets, status: 403 },
      { roleArn: this.stranger.roleArn, path: PATHS.pods('default'), status: 401 },
    ];
  }
}

/** The cluster's stack at one step. Every step has the same stack name, so deploying the next is an update. */
export class Step extends Stack {
  public constructor(scope: Construct, base: Base, step: number) {
    super(scope, `Step${step}`, {
      stackName: STACK_NAME,
      synthesizer: new DefaultStackSynthesizer({
        cloudFormationExecutionRole: `arn:\${AWS::Partition}:iam::\${AWS::AccountId}:role/${CREATOR_NAME}`,
        // The stock deploy role may pass only the stock execution role.
        deployRoleArn: '',
      }),
    });
    const [authenticationMode, accessMechanism] = STEPS[step];
    const cluster = new AccessManagedCluster(this, 'Cluster', {
      clusterName: CLUSTER_NAME,
      version: KubernetesVersion.of('1.34'),
      vpc: base.vpc,
      authenticationMode,
      accessMechanism,
      adminRole: base.creator,
    });
    new SelfManagedNodegroup(this, 'Nodes', { cluster, minSize: 1, instanceName: CLUSTER_NAME });
    cluster.grantAccess('Admin', { principal: AccessPrincipal.fromRole(base.admin), policies: [AccessPolicy.clusterAdmin()] });
    cluster.grantAccess('Developer', { principal: AccessPrincipal.fromRole(base.developer), kubernetesGroups: ['developers'] });
    const metadata = { namespace: 'default', name: 'developers' };
    new KubernetesResources(this, 'Rbac', {
      cluster,
      manifests: [
        { apiVersion: `${RBAC}/v1`, kind: 'Role', metadata, rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['list'] }] },
        {
          apiVersion: `${RBAC}/v1`,
          kind: 'RoleBinding',
          metadata,
          roleRef: { apiGroup: RBAC, kind: 'Role', name: 'developers' },
          subjects: [{ apiGroup: RBAC, kind: 'Group', name: 'developers' }],
        },
      ],
    });
  }
}
