import { CfnCapability } from 'aws-cdk-lib/aws-eks';
import * as iam from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import type { IAccessManagedCluster } from './cluster-base';
import { ClusterHandle } from './handle';
import { AuthenticationMode } from './modes';
import { AccessEntryGrant } from '../access/grant';
import { AccessPolicy } from '../access/policy';
import { AccessPrincipal } from '../access/principal';
import { fail } from '../private/diagnostics';
import { trustingRole } from '../workloads/trust';

/** A controller that EKS runs outside the cluster. */
export enum CapabilityType {
  /** AWS Controllers for Kubernetes. */
  ACK = 'ACK',
  /** Argo CD. */
  ARGOCD = 'ARGOCD',
  /** Kube Resource Orchestrator. */
  KRO = 'KRO',
}

/** Properties of a `ClusterCapability`. */
export interface ClusterCapabilityProps {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /** Which capability. A cluster has each at most once. */
  readonly type: CapabilityType;

  /**
   * Its name in EKS.
   *
   * @default - the type, in lower case
   */
  readonly capabilityName?: string;

  /**
   * The role that it acts as, in AWS and in the cluster.
   *
   * @default - a new role, with no permissions in AWS
   */
  readonly role?: iam.IRole;

  /**
   * What it may do in the cluster, beyond what EKS gives it. They are added to EKS's entry for the role, by the Lambda function.
   *
   * @default - nothing more
   */
  readonly accessPolicies?: AccessPolicy[];

  /**
   * The settings of Argo CD, which needs IAM Identity Center.
   *
   * @default - none, for the other types
   */
  readonly argoCd?: CfnCapability.ArgoCdProperty;
}

/** An EKS capability. EKS makes its role's access entry, and leaves what it has deployed when it is removed. */
export class ClusterCapability extends Construct implements iam.IGrantable {
  /** The capability's role. */
  public readonly role: iam.IRole;
  /** The capability's role, for `grant` methods. */
  public readonly grantPrincipal: iam.IPrincipal;

  constructor(scope: Construct, id: string, props: ClusterCapabilityProps) {
    super(scope, id);
    const { cluster, type, argoCd } = props;
    const { state } = ClusterHandle.reachedBy(this, cluster);
    if (cluster.authenticationMode === AuthenticationMode.CONFIG_MAP) {
      fail(this, 'a capability enters by an access entry, which the authentication mode CONFIG_MAP lacks. Use API_AND_CONFIG_MAP or API.');
    }
    if ((type === CapabilityType.ARGOCD) !== (argoCd !== undefined)) {
      fail(this, argoCd ? `the settings of Argo CD are of no use to ${type}. Remove them.` : 'Argo CD needs an IAM Identity Center instance. Give it.');
    }
    const twin = state.resources<CfnCapability>('AWS::EKS::Capability').find((other) => other.type === type);
    if (twin) {
      fail(this, `${twin.node.path} is ${type} too, and a cluster has each capability once. Keep one.`);
    }
    this.role = trustingRole(this, 'Role', new iam.ServicePrincipal('capabilities.eks.amazonaws.com').withSessionTags(), props.role);
    this.grantPrincipal = this.role;
    const resource = new CfnCapability(this, 'Resource', {
      clusterName: cluster.clusterName,
      capabilityName: props.capabilityName ?? type.toLowerCase(),
      type,
      roleArn: this.role.roleArn,
      deletePropagationPolicy: 'RETAIN',
      configuration: argoCd && { argoCd },
    });
    if (props.accessPolicies?.length) {
      const policies = [...policiesFromEks(props), ...props.accessPolicies];
      const grant = new AccessEntryGrant(this, 'Access', { cluster, principal: AccessPrincipal.fromRole(this.role), policies, adopt: true });
      grant.entryResource.node.addDependency(resource);
    }
  }
}

/** An adopted entry has only what is declared, so these are declared again. */
function policiesFromEks({ type, argoCd }: ClusterCapabilityProps): AccessPolicy[] {
  if (type !== CapabilityType.ARGOCD) {
    return [AccessPolicy.of(`AmazonEKS${type}Policy`)];
  }
  return [AccessPolicy.of('AmazonEKSArgoCDClusterPolicy'), AccessPolicy.of('AmazonEKSArgoCDPolicy', { namespaces: [argoCd!.namespace ?? 'argocd'] })];
}
