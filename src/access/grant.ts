import { Construct, Dependable } from 'constructs';
import type { IAccessManagedCluster } from '../cluster/cluster-base';
import { GrantOptions } from './grant-options';
import { Authorization } from './private/binding';
import { ClusterAccess } from './private/cluster-access';
import { declareAccess } from './private/declare';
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
 * A construct that depends on the grant waits for the access.
 */
export class AccessEntryGrant extends Construct {
  private readonly authorization: Authorization;

  constructor(scope: Construct, id: string, props: AccessEntryGrantProps) {
    super(scope, id);
    const authorization = declareAccess(this, ClusterAccess.of(this, props.cluster), props);
    this.authorization = authorization;
    Dependable.implement(this, {
      get dependencyRoots() {
        return authorization.resources;
      },
    });
  }

  /** The ARN of the principal's access entry. Reading it is an error if there is only an aws-auth row. */
  public get accessEntryArn(): string {
    return this.authorization.entryArn ?? fail(this, 'this grant is written to aws-auth, so it has no access entry. Enable access entries first.');
  }
}
