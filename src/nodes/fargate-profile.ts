import { Stack, Token } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { CfnFargateProfile } from 'aws-cdk-lib/aws-eks';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { IAccessManagedCluster } from '../cluster/cluster-base';
import { ClusterHandle } from '../cluster/handle';
import { inTurn } from '../cluster/node-order';
import { fail } from '../private/diagnostics';
import { sortedEntries } from '../private/key-order';
import { acknowledgeNag } from '../private/nag';
import { awsPolicies } from '../private/policies';

const MAX_SELECTORS = 5;
const MAX_LABELS = 5;

/** Properties of a `FargateProfile`. A change to any of them replaces the profile, which stops its pods. */
export interface FargateProfileProps {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /** Which pods run on Fargate: up to five selectors, each with a namespace. Names and labels may hold `*` and `?`. */
  readonly selectors: eks.Selector[];

  /**
   * The pods' subnets, which must be private.
   *
   * @default - the private subnets, else the isolated ones
   */
  readonly subnets?: ec2.SubnetSelection;

  /**
   * The role that pulls the pods' images and writes their logs. The pods themselves do not get it: use `WorkloadIdentity` with IRSA.
   *
   * @default - a new role
   */
  readonly podExecutionRole?: iam.IRole;

  /**
   * The profile's name. CloudFormation cannot replace a profile that has one.
   *
   * @default - CloudFormation generates one
   */
  readonly fargateProfileName?: string;
}

/** Runs some pods on Fargate. EKS makes the role's access entry or row. A stack's profiles are created and deleted one at a time. */
export class FargateProfile extends Construct {
  /** The role that pulls the pods' images and writes their logs. */
  public readonly podExecutionRole: iam.IRole;
  /** The profile's ARN. */
  public readonly fargateProfileArn: string;

  constructor(scope: Construct, id: string, props: FargateProfileProps) {
    super(scope, id);
    const { cluster, selectors } = props;
    const handle = ClusterHandle.reachedBy(this, cluster);
    this.checkSelectors(selectors);
    const subnets = cluster.vpc.selectSubnets(props.subnets);
    if (subnets.hasPublic && !subnets.isPendingLookup) {
      fail(this, 'Fargate runs pods in private subnets only, and these are public. Give private ones.');
    }
    this.podExecutionRole = props.podExecutionRole ?? this.createRole(handle);
    const others = handle.state.resources('AWS::EKS::FargateProfile');
    const resource = new CfnFargateProfile(this, 'Resource', {
      clusterName: cluster.clusterName,
      fargateProfileName: props.fargateProfileName,
      podExecutionRoleArn: this.podExecutionRole.roleArn,
      subnets: subnets.subnetIds,
      selectors: selectors.map(({ namespace, labels }) => ({
        namespace,
        labels: labels && sortedEntries(labels).map(([key, value]) => ({ key, value })),
      })),
    });
    resource.node.addDependency(subnets.internetConnectivityEstablished);
    inTurn(resource, others);
    this.fargateProfileArn = resource.attrArn;
  }

  private checkSelectors(selectors: eks.Selector[]): void {
    if (!Array.isArray(selectors) || selectors.length < 1 || selectors.length > MAX_SELECTORS) {
      fail(this, `a profile has 1 to ${MAX_SELECTORS} selectors, and this has ${selectors?.length ?? 0}. Use wildcards, or more profiles.`);
    }
    for (const { namespace, labels = {} } of selectors) {
      if (!Token.isUnresolved(namespace) && !/^[a-z0-9*?-]{1,63}$/.test(namespace ?? '')) {
        fail(this, `a selector's namespace is ${JSON.stringify(namespace)}. Give a namespace's name, which may hold * and ?.`);
      }
      if (Object.keys(labels).length > MAX_LABELS) {
        fail(this, `the selector for ${namespace} has ${Object.keys(labels).length} labels, and EKS allows ${MAX_LABELS}. Remove some.`);
      }
    }
  }

  private createRole({ plainName }: ClusterHandle): iam.IRole {
    const profiles = Stack.of(this).formatArn({ service: 'eks', resource: 'fargateprofile', resourceName: `${plainName}/*` });
    const role = new iam.Role(this, 'Role', {
      assumedBy: new iam.ServicePrincipal('eks-fargate-pods.amazonaws.com').withConditions({ ArnLike: { 'aws:SourceArn': profiles } }),
      managedPolicies: awsPolicies('AmazonEKSFargatePodExecutionRolePolicy'),
    });
    acknowledgeNag(role, 'IAM4', 'EKS requires its managed policy on a pod execution role.');
    return role;
  }
}
