/**
 * What the access constructs send to the handler.
 *
 * Deployed stacks store these properties, and old shapes keep arriving after an upgrade: add, never change.
 * Every scalar is a string, because CloudFormation delivers nothing else.
 */

/** The value of `FormatVersion` in every custom resource. */
export const RESOURCE_FORMAT_VERSION = '1';

/** The group that stands for cluster-wide admin in aws-auth. Entries refuse `system:masters`, so that could not migrate. */
export const CLUSTER_ADMINS_GROUP = 'eks-access:cluster-admins';

/** The IAM path of every handler's role, so that a trust policy can be written before any of them exists. */
export const HANDLER_ROLE_PATH = '/eks-access/';

/**
 * The handler's environment variables.
 *
 * Its way in is here and not among a resource's properties, so that a Delete uses today's way in and not that of the last update.
 */
export const HANDLER_ENVIRONMENT = {
  /** The one cluster that this handler serves. */
  clusterName: 'CLUSTER_NAME',
  /** The role to assume for Kubernetes calls, unless the live mode is `API`. Without it, the handler uses its own access entry. */
  adminRoleArn: 'ADMIN_ROLE_ARN',
} as const;

/** The CDK context whose value, whenever it changes, makes the handler write each row and adopted entry and look each permission set up again. */
export const REFRESH_CONTEXT = 'cdk-eks-access:refresh';

export const RESOURCE_TYPES = {
  awsAuth: 'Custom::EksAccessAwsAuth',
  adoptedEntry: 'Custom::EksAccessAdoptedEntry',
  permissionSetRole: 'Custom::EksAccessPermissionSetRole',
  addonVersion: 'Custom::EksAccessAddonVersion',
  kubernetesResources: 'Custom::EksAccessKubernetesResources',
} as const;

export interface CommonProperties {
  readonly FormatVersion: string;
  readonly ClusterName: string;
  /** How many seconds CloudFormation waits for the answer. */
  readonly ServiceTimeout?: string;
  /** The value of `REFRESH_CONTEXT`. It means nothing, and only causes an Update. */
  readonly Refresh?: string;
}

export interface AwsAuthRowProperties {
  /** A role or a user, path included. The handler strips a role's path. */
  readonly Arn: string;
  /** Absent: the name that EKS would give the principal's access entry, so that a migration keeps it. */
  readonly Username?: string;
  readonly Groups?: string[];
}

/**
 * A set of aws-auth rows.
 *
 * A row that leaves the set stays in aws-auth until the stack's clean-up, so rows may move between resources with no gap.
 */
export interface AwsAuthProperties extends CommonProperties {
  /** The mode that the app declares. Absent in the cluster's own stack, where a mode change must be the only change. */
  readonly DeclaredMode?: string;
  readonly Rows?: AwsAuthRowProperties[];
  readonly Accounts?: string[];
}

export interface AccessPolicyProperties {
  readonly PolicyArn: string;
  readonly AccessScope: { readonly Type: string; readonly Namespaces?: string[] };
}

/** An access entry that exists already. The fields are those of `AWS::EKS::AccessEntry`. Its attribute is `AccessEntryArn`. */
export interface AdoptedEntryProperties extends CommonProperties {
  readonly PrincipalArn: string;
  readonly Type: string;
  readonly Username?: string;
  readonly KubernetesGroups?: string[];
  readonly AccessPolicies?: AccessPolicyProperties[];
  readonly Tags?: { readonly Key: string; readonly Value: string }[];
  /** Set if the app owns the entry, which is then created if it is missing. Absent: it is borrowed, and put back on removal. */
  readonly OnRemoval?: 'Delete' | 'Retain';
}

/** Finds the role of an IAM Identity Center permission set in this account. Its attribute is `Arn`, path included. */
export interface PermissionSetRoleProperties extends CommonProperties {
  readonly PermissionSetName: string;
}

/** Finds a version of an EKS add-on. Its attribute is `Version`. */
export interface AddonVersionProperties extends CommonProperties {
  readonly AddonName: string;
  /** `default`, `latest`, or the beginning of a version, such as `v1.19`. */
  readonly Wanted: string;
  /** Absent: the one that the cluster has. */
  readonly KubernetesVersion?: string;
}
