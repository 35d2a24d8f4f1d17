import * as iam from 'aws-cdk-lib/aws-iam';

/** Who a grant is for. */
export class AccessPrincipal {
  /**
   * An IAM role.
   *
   * `Role.fromRoleName` loses a role's path, which an access entry needs. Import such a role by its ARN.
   */
  public static fromRole(role: iam.IRole): AccessPrincipal {
    return new AccessPrincipal('arn', role.roleArn, role);
  }

  /** An IAM user. */
  public static fromUser(user: iam.IUser): AccessPrincipal {
    return new AccessPrincipal('arn', user.userArn);
  }

  /** A role or a user by its ARN, path included. If a token hides its account or name, the grant needs an `entryId`. */
  public static fromArn(arn: string): AccessPrincipal {
    return new AccessPrincipal('arn', arn);
  }

  /**
   * The role of an IAM Identity Center permission set in the cluster's account.
   *
   * The role's name ends in a random suffix, so a Lambda function looks it up at deploy time.
   */
  public static fromPermissionSet(permissionSetName: string): AccessPrincipal {
    return new AccessPrincipal('permission-set', permissionSetName);
  }

  /** Every principal of an account, each under its own ARN and in no group. Only aws-auth can say this, as `mapAccounts`. */
  public static fromAccount(accountId: string): AccessPrincipal {
    return new AccessPrincipal('account', accountId);
  }

  /** @internal */
  public readonly _kind: 'arn' | 'permission-set' | 'account';
  /** @internal */
  public readonly _value: string;
  /** @internal */
  public readonly _role?: iam.IRole;

  private constructor(kind: 'arn' | 'permission-set' | 'account', value: string, role?: iam.IRole) {
    this._role = role;
    this._kind = kind;
    this._value = value;
  }
}
