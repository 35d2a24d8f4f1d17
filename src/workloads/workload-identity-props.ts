import * as iam from 'aws-cdk-lib/aws-iam';
import { IAccessManagedCluster } from '../cluster/cluster-base';

/** How a service account's pods get their role. */
export enum WorkloadIdentityType {
  /** EKS Pod Identity. It works on Linux nodes, but not on Fargate or Windows. */
  POD_IDENTITY = 'POD_IDENTITY',
  /** IAM roles for service accounts, through the cluster's OpenID Connect provider. It works everywhere. */
  IRSA = 'IRSA',
}

/** Properties of a `WorkloadIdentity`. */
export interface WorkloadIdentityProps {
  /** The cluster. */
  readonly cluster: IAccessManagedCluster;

  /** The service account's namespace. */
  readonly namespace: string;

  /** The service account's name. With IRSA it may hold `*`, for several accounts that you annotate yourself. */
  readonly serviceAccountName: string;

  /**
   * How the pods get the role.
   *
   * @default WorkloadIdentityType.POD_IDENTITY
   */
  readonly type?: WorkloadIdentityType;

  /**
   * The role, in the cluster's account. One that this app creates is made to trust the service account; an imported one must do so already.
   *
   * @default - a new role
   */
  readonly role?: iam.IRole;

  /**
   * A role, in any account, that EKS assumes from `role` and gives to the pods. Grants to the identity go to it. For Pod Identity only.
   *
   * @default - the pods get `role`
   */
  readonly targetRole?: iam.IRole;

  /**
   * Narrows what the pods may do to a part of their role's permissions. For Pod Identity only, and it turns session tags off.
   *
   * @default - the pods may do all that the role may
   */
  readonly sessionPolicy?: iam.PolicyDocument;

  /**
   * Whether sessions are tagged with their cluster, namespace, service account and pod. Without, trust can be narrowed only to the cluster.
   *
   * @default - true, unless there is a `sessionPolicy`
   */
  readonly sessionTags?: boolean;

  /**
   * Whether the service account is created too, which needs the Lambda function.
   *
   * @default - true for IRSA, whose account needs an annotation, and false for Pod Identity
   */
  readonly createServiceAccount?: boolean;

  /**
   * Whether the namespace of that service account is created if it is missing. It is then never deleted.
   *
   * @default - the namespace exists, or a `KubernetesResources` of this app declares it
   */
  readonly createNamespace?: boolean;

  /**
   * Labels for that service account.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * Annotations for that service account.
   *
   * @default - only what IRSA needs
   */
  readonly annotations?: Record<string, string>;

  /**
   * Whether the Pod Identity agent is added to the cluster, unless the app has added it.
   *
   * @default - if this app creates the cluster and has nodes besides Auto Mode's. For an existing cluster, false with a warning
   */
  readonly installAgent?: boolean;
}
