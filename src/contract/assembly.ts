/** The type of the cloud assembly's metadata that says which construct asked for a principal's access. */
export const DECLARED_BY_METADATA = 'cdk-eks-access:declared-by';

/** It is in the stack that holds the entry or the row, once for each grant or nodegroup. */
export interface DeclaredBy {
  readonly version: 1;
  /** The path of the grant or nodegroup. */
  readonly construct: string;
  /** The principal's ARN, or the account's id, as that stack's template writes it. */
  readonly principalArn: unknown;
}

/** The tag by which the CLI knows a cluster that this library synthesized. Its value is the version of this format. */
export const MANAGED_CLUSTER_TAG = 'eks-access.dev/managed';

/** The construct ids by which a review finds its way in an assembly. Logical ids follow from them, so they never change. */
export const CONSTRUCT_IDS = {
  /** The start of a handler's id, and so of the logical ids of all its resources. */
  handler: 'EksAccessHandler',
  handlerRole: 'Role',
  /** The Auto Scaling group of a self-managed nodegroup. */
  nodegroupGroup: 'Group',
} as const;

/** CloudFormation's limit. */
export const MAX_STACK_RESOURCES = 500;
