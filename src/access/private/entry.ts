import { CfnResource, IResolvable, Lazy, Stack } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { Construct } from 'constructs';
import { ScopedPolicy } from './declaration';
import { MergedAccess } from './merge';
import { ClusterHandle } from '../../cluster/handle';
import { AccessPolicyProperties, CLUSTER_ADMINS_GROUP } from '../../contract/resources';
import { ClusterHandler } from '../../handler/handler';
import { sortedEntries } from '../../private/key-order';
import { AccessEntryType } from '../grant-options';

/** Creates the resource for a principal's access entry. It reads `merged` at synth, so later grants count. */
export function createEntry(scope: Construct, id: string, handle: ClusterHandle, merged: MergedAccess, principalArn: string): CfnResource {
  const stack = Stack.of(scope);
  const { type } = merged.first;
  const username = Lazy.uncachedString({ produce: () => merged.username });
  // An entry overrides the principal's row a moment before its policies arrive. The row's group bridges that moment.
  const groups = (): string[] => merged.groups(stack, [
    ...handle.writesRows && merged.isAdmin ? [CLUSTER_ADMINS_GROUP] : [],
    ...merged.declarations.flatMap(({ bridgingGroups }) => bridgingGroups),
  ]);
  const policies = (): CfnAccessEntry.AccessPolicyProperty[] => merged.policies(stack).map(({ arn, namespaces }) => ({
    policyArn: arn,
    accessScope: namespaces ? { type: 'namespace', namespaces } : { type: 'cluster' },
  }));
  const tags = lazyList(() => sortedEntries(merged.tags).map(([Key, Value]) => ({ Key, Value })));

  if (merged.adopt) {
    const resource = ClusterHandler.of(scope, handle.cluster).adoptedEntry(scope, id, {
      PrincipalArn: principalArn,
      Type: type,
      Username: username,
      KubernetesGroups: lazyList(groups),
      AccessPolicies: lazyList(() => merged.policies(stack).map(policyProperties)),
      Tags: tags,
      OnRemoval: Lazy.uncachedString({ produce: () => merged.onRemoval }),
    });
    return resource.node.defaultChild as CfnResource;
  }

  const entry = new CfnAccessEntry(scope, id, {
    clusterName: handle.cluster.clusterName,
    principalArn,
    // Adding it later would replace the entry. So ours always have it, and one that was deployed without it never does.
    type: Lazy.uncachedString({ produce: () => (merged.kept?.typed === false ? undefined : type) }),
    username,
    kubernetesGroups: Lazy.uncachedList({ produce: groups }, { omitEmpty: true }),
    accessPolicies: lazyList(policies),
  });
  if (type !== AccessEntryType.STANDARD) {
    // A new tag has been seen to fail the update of a node's entry, so the stack's tags stay off it.
    entry.addPropertyOverride('Tags', tags);
  }
  return entry;
}

/** A policy as CloudFormation spells it. */
function policyProperties({ arn, namespaces }: ScopedPolicy): AccessPolicyProperties {
  return { PolicyArn: arn, AccessScope: namespaces ? { Type: 'namespace', Namespaces: namespaces } : { Type: 'cluster' } };
}

function lazyList(produce: () => unknown[]): IResolvable {
  return Lazy.uncachedAny({ produce }, { omitEmptyArray: true });
}
