import { Lazy, Stack } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { Declaration } from './declaration';
import { MergedAccess, sortedSet } from './merge';
import { ClusterHandle } from '../../cluster/handle';
import { NODE_ROWS } from '../../contract/entries';
import { AwsAuthRowProperties, CLUSTER_ADMINS_GROUP, RESOURCE_TYPES } from '../../contract/resources';
import { ClusterHandler } from '../../handler/handler';
import { logicalIdFor, topStack } from '../../private/logical-ids';
import { compare, masked } from '../../private/tokens';

/** An Update carries the old and the new properties, and must fit the 256 KB of an asynchronous Lambda event. */
const BYTES_PER_RESOURCE = 80_000;
/** A row's field names, the longest usual ARN and the admins' group. */
const BYTES_PER_ROW = 200;

interface Member {
  readonly merged: MergedAccess;
  readonly arn: string;
  bytes: number;
}

/** The aws-auth rows of one stack's grants on one cluster, in as few resources as their size allows. */
export class GrantRows extends Construct {
  public static of(stack: Stack, handle: ClusterHandle): GrantRows {
    const id = logicalIdFor('AwsAuth', stack, handle.state.name);
    return stack.node.tryFindChild(id) as GrantRows | undefined ?? new GrantRows(stack, id, handle);
  }

  private readonly members = new Map<string, Member>();
  private readonly accounts: string[] = [];
  private bytes = 0;
  private parts = 0;

  private constructor(private readonly stack: Stack, id: string, private readonly handle: ClusterHandle) {
    super(stack, id);
    this.addPart();
  }

  /** Counts in one more declaration for the principal with the given sort key. */
  public addRow(key: string, merged: MergedAccess, arn: string, declaration: Declaration): void {
    const member = this.members.get(key) ?? { merged, arn, bytes: 0 };
    const texts = [declaration.username ?? '', ...declaration.groups];
    const bytes = texts.reduce((sum, text) => sum + masked(text).length + 3, member.bytes === 0 ? BYTES_PER_ROW : 0);
    member.bytes += bytes;
    this.members.set(key, member);
    this.bytes += bytes;
    while (this.parts * BYTES_PER_RESOURCE < this.bytes) {
      this.addPart();
    }
  }

  public addAccount(account: string): void {
    this.accounts.push(account);
  }

  private addPart(): void {
    const index = this.parts++;
    writeRows(this, `Part${index + 1}`, this.handle, {
      Rows: Lazy.uncachedAny({ produce: () => this.rowsOf(index) }, { omitEmptyArray: true }),
      Accounts: index === 0 ? Lazy.uncachedList({ produce: () => sortedSet(this.stack, this.accounts) }, { omitEmpty: true }) : undefined,
    });
  }

  // A new grant may push a row into the next part. That is safe, as the handler drops nothing before the clean-up.
  private rowsOf(part: number): AwsAuthRowProperties[] {
    const rows: AwsAuthRowProperties[] = [];
    let offset = 0;
    for (const [, { merged, arn, bytes }] of [...this.members].sort(([a], [b]) => compare(a, b))) {
      if (Math.floor(offset / BYTES_PER_RESOURCE) === part) {
        const groups = merged.groups(this.stack, merged.isAdmin ? [CLUSTER_ADMINS_GROUP] : []);
        rows.push({ Arn: arn, Username: merged.username, Groups: groups.length > 0 ? groups : undefined });
      }
      offset += bytes;
    }
    return rows;
  }
}

/**
 * Writes a node role's row, if aws-auth has one for its type.
 *
 * It is a resource of its own, so that no change to a grant ever rewrites it, and so that a node waits for its own role alone.
 */
export function writeNodeRow(scope: Construct, handle: ClusterHandle, type: string, arn: string): void {
  const row = NODE_ROWS[type];
  if (row) {
    writeRows(scope, 'Row', handle, { Rows: [{ Arn: arn, Username: row.username, Groups: row.groups }] });
  }
}

function writeRows(scope: Construct, id: string, handle: ClusterHandle, properties: Record<string, unknown>): void {
  // A mode change cannot roll back, so nothing else in the cluster's stack may change with it.
  const besideCluster = handle.settings.created && topStack(Stack.of(scope)) === topStack(handle.stack);
  ClusterHandler.of(scope, handle.cluster).kubernetesResource(scope, id, RESOURCE_TYPES.awsAuth, {
    DeclaredMode: besideCluster ? undefined : handle.cluster.authenticationMode,
    ...properties,
  });
}
