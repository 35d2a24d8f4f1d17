import { awsAuthLists } from './aws-auth';
import { principalKey } from '../../contract/arn';
import { editAwsAuth, stackName } from '../../contract/aws-auth';
import { policyName } from '../../contract/entries';
import { readEntryRecord } from '../../contract/entry-record';
import { unite } from '../../contract/entry-state';
import { AccessEntry, ClusterAccess, byPrincipal } from '../model/access';
import { LiveAccess } from '../model/live';

/**
 * What a live cluster would be left with if the given stacks gave up all that they hold, by the handler's own rules and records.
 *
 * Throws if a record is damaged.
 */
export function withoutStacks(live: LiveAccess, deployed: ClusterAccess, stacks: string[]): ClusterAccess {
  const held = byPrincipal(deployed.entries);
  const entries = live.entries.flatMap((entry): AccessEntry[] => {
    const holders = held.get(principalKey(entry.arn)) ?? [];
    const adopter = holders.find(({ adopted }) => adopted);
    if (!adopter) {
      return holders.some(({ retained, madeFor }) => !retained && madeFor !== 'creator') ? [] : [entry];
    }
    const record = readEntryRecord(entry.arn, entry.tags ?? {});
    const others = record.claims.filter(({ owner }) => !stacks.includes(stackName(owner)));
    if (others.length === 0 && !adopter.retained && (!adopter.borrowed || record.earlier?.absent)) {
      return [];
    }
    const earlier = others.length > 0 ? unite(others.map(({ state }) => state)) : record.earlier;
    if (!earlier || (adopter.retained && others.length === 0)) {
      return [entry];
    }
    const policies = Object.entries(earlier.policies)
      .map(([arn, namespaces]) => ({ name: policyName(arn) ?? arn, namespaces: namespaces.length > 0 ? namespaces : undefined }));
    return [{ ...entry, username: earlier.username, groups: earlier.groups, policies }];
  });
  const content = { data: live.awsAuth?.data ?? {}, annotations: live.awsAuth?.metadata?.annotations ?? {} };
  const { data } = editAwsAuth(content, { release: (owner) => stacks.includes(stackName(owner)) });
  return { ...live, entries, ...awsAuthLists(data) };
}
