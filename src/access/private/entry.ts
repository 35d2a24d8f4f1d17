import { CfnResource, Lazy, Stack } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { Construct } from 'constructs';
import { ClusterAccess } from './cluster-access';
import { ClusterHandler } from '../../handler/handler';
import { MergedAccess } from './merge';
import { CLUSTER_ADMINS_GROUP } from '../../contract/resources';
import { sortedEntries } from '../../private/key-order';
import { AccessEntryType } from '../grant-options';

/** Creates the resource for a principal's access entry. It reads `merged` at synth, so later grants count. */
export function createEntry(scope: Construct, id: string, access: ClusterAccess, merged: MergedAccess, principalArn: string): CfnResource {
  const stack = Stack.of(scope);
  const { type, entryOnly } = merged.first;
  const username = Lazy.uncachedString({ produce: () => merged.username });
  // An entry overrides the principal's row a moment before its policies arrive. The row's group bridges that moment.
  const hasRow = access.writesRows && !entryOnly;
  const groups = lazyList(() => merged.groups(stack, hasRow && merged.isAdmin ? [CLUSTER_ADMINS_GROUP] : []));
  const policies = lazyList(() => merged.policies(stack).map(({ arn, namespaces }) => ({
    PolicyArn: arn,
    AccessScope: namespaces ? { Type: 'namespace', Namespaces: namespaces } : { Type: 'cluster' },
  })));
  const tags = lazyList(() => sortedEntries(merged.tags).map(([Key, Value]) => ({ Key, Value })));

  if (merged.adopt) {
    const properties = { PrincipalArn: principalArn, Type: type, Username: username, KubernetesGroups: groups, AccessPolicies: policies, Tags: tags };
    return ClusterHandler.of(scope, access.cluster).adoptedEntry(scope, id, properties).node.defaultChild as CfnResource;
  }

  // The type is always written out: adding it later would replace the entry.
  const entry = new CfnAccessEntry(scope, id, { clusterName: access.cluster.clusterName, principalArn, type, username });
  entry.addPropertyOverride('KubernetesGroups', groups);
  entry.addPropertyOverride('AccessPolicies', policies);
  if (type !== AccessEntryType.STANDARD) {
    // A new tag has been seen to fail the update of a node's entry, so the stack's tags stay off it.
    entry.addPropertyOverride('Tags', tags);
  }
  return entry;
}

function lazyList(produce: () => unknown[]): unknown {
  return Lazy.uncachedAny({ produce }, { omitEmptyArray: true });
}
