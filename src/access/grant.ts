import { CfnResource } from 'aws-cdk-lib';
import { Construct, Dependable } from 'constructs';
import { Authorization, declareAccess } from './declare';
import { GrantOptions } from './grant-options';
import type { IAccessManagedCluster } from '../cluster/cluster-base';
import { ClusterHandle } from '../cluster/handle';
import { fail } from '../private/diagnostics';

/** Properties of an `AccessEntryGrant`. */
export interface AccessEntryGrantProps extends GrantOptions {
  /** The cluster to grant access to. */
  readonly cluster: IAccessManagedCluster;
}

/**
 * Lets an IAM principal into a cluster: by an access entry, or by an aws-auth row where the cluster needs one.
 *
 * The resource sits directly under the stack, so a grant can be renamed or moved within its stack freely.
 * A construct that depends on the grant waits for the access. `node.defaultChild`, `Tags.of(grant)` and `RemovalPolicies.of(grant)`
 * reach the entry, which every grant for the same principal shares.
 */
export class AccessEntryGrant extends Construct {
  private readonly authorization: Authorization;

  constructor(scope: Construct, id: string, props: AccessEntryGrantProps) {
    super(scope, id);
    const authorization = declareAccess(this, ClusterHandle.of(this, props.cluster), props);
    this.authorization = authorization;
    authorization.standIn?.(this);
    Dependable.implement(this, {
      get dependencyRoots() {
        return authorization.resources;
      },
    });
  }

  /** The ARN of the principal's access entry. Reading it is an error if there is only an aws-auth row. */
  public get accessEntryArn(): string {
    return this.authorization.entryArn ?? this.hasNoEntry();
  }

  /**
   * The resource of the principal's access entry: a `CfnAccessEntry`, or a custom resource if the entry is adopted.
   *
   * Reading it is an error if there is only an aws-auth row.
   */
  public get entryResource(): CfnResource {
    return this.authorization.entry ?? this.hasNoEntry();
  }

  private hasNoEntry(): never {
    fail(this, 'this grant is written to aws-auth, so it has no access entry. Enable access entries first.');
  }
}
