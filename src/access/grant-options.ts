import { RemovalPolicy, Stack } from 'aws-cdk-lib';
import { AccessPolicy } from './policy';
import { AccessPrincipal } from './principal';

/** What an access entry is for. Changing the type of a deployed entry takes two deployments, or a new role. */
export enum AccessEntryType {
  /** A person or a program. */
  STANDARD = 'STANDARD',
  /** Self-managed Linux and Bottlerocket nodes. */
  EC2_LINUX = 'EC2_LINUX',
  /** Self-managed Windows nodes. */
  EC2_WINDOWS = 'EC2_WINDOWS',
  /** A Fargate pod execution role. */
  FARGATE_LINUX = 'FARGATE_LINUX',
  /** EKS Hybrid Nodes. */
  HYBRID_LINUX = 'HYBRID_LINUX',
  /** EKS Auto Mode nodes. The only node type that takes policies. */
  EC2 = 'EC2',
  /** SageMaker HyperPod nodes. */
  HYPERPOD_LINUX = 'HYPERPOD_LINUX',
}

/** Which resource holds a principal's access entry. */
export interface AccessEntryOptions {
  /**
   * Names the entry, so that its logical id does not depend on how the principal is written.
   *
   * Required when a token hides the principal's account or name. To keep a deployed entry through a refactoring, give its logical id.
   *
   * @default - the logical id follows from the cluster and the principal
   */
  readonly entryId?: string;

  /**
   * The logical id of an `AWS::EKS::AccessEntry` that another construct, such as aws-eks-v2's, has deployed in this stack for the principal.
   *
   * The entry is then updated in place. Its type is written only if `type` is given, since adding one would replace it.
   *
   * @default - the entry is this library's own
   */
  readonly keepLogicalId?: string;

  /**
   * The stack that holds the entry, or the aws-auth row. To move a deployed entry, retain it first, and then adopt it.
   *
   * @default - a grant's own stack. For a nodegroup, its role's stack if this app creates the role, otherwise the cluster's
   */
  readonly entryStack?: Stack;

  /**
   * Takes over an entry that exists already, such as the one that EKS makes for the cluster's creator.
   *
   * By itself it borrows the entry, and removing the grant gives the principal its earlier rights back. With a `removalPolicy` the app
   * owns the entry, and creates it if it is missing. This needs the Lambda function, and cannot be switched on or off for a deployed entry.
   *
   * @default false
   */
  readonly adopt?: boolean;

  /**
   * What happens to the entry when the last grant for its principal is removed. An aws-auth row cannot be retained.
   *
   * @default - an adopted entry is put back as it was, and any other is deleted
   */
  readonly removalPolicy?: RemovalPolicy;
}

/** Who may do what. */
export interface GrantOptions extends AccessEntryOptions {
  /** Who the grant is for. Grants for one principal merge into one entry. */
  readonly principal: AccessPrincipal;

  /**
   * What EKS lets the principal do.
   *
   * @default - nothing beyond what RBAC gives its groups and its username
   */
  readonly policies?: AccessPolicy[];

  /**
   * The groups that RBAC sees the principal in.
   *
   * @default - none
   */
  readonly kubernetesGroups?: string[];

  /**
   * The name that RBAC and the audit log see. It may hold `{{SessionName}}`, after a colon.
   *
   * @default - a user's ARN, or the ARN of a role's session
   */
  readonly username?: string;

  /**
   * What the entry is for.
   *
   * @default AccessEntryType.STANDARD
   */
  readonly type?: AccessEntryType;

  /**
   * Tags for the entry. A `STANDARD` entry also gets those of `Tags.of(stack)`, and any entry those of `StackProps.tags`.
   *
   * @default - none
   */
  readonly tags?: Record<string, string>;
}
