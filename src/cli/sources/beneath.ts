import { awsAuthLists } from './aws-auth';
import type { LiveAccess } from './live';
import { policyName } from '../../contract/entries';
import { editAwsAuth, stackName } from '../../contract/aws-auth';
import { readEntryRecord } from '../../contract/entry-record';
import { CliError, EXIT } from '../errors';
import { AccessEntry, ClusterAccess, byPrincipal, principalKey } from '../model/access';

/** What a live cluster would be left with if the given stacks gave up all that they hold, by the handler's own rules and records. */
export function beneathStacks(live: LiveAccess, deployed: ClusterAccess, stacks: string[]): ClusterAccess {
  const held = byPrincipal(deployed.entries);
  try {
    const entries = live.entries.flatMap((entry): AccessEntry[] => {
      const holders = held.get(principalKey(entry.arn)) ?? [];
      const { earlier } = holders.some(({ adopted }) => adopted) ? readEntryRecord(entry.arn, entry.tags ?? {}) : {};
      if (!earlier) {
        return holders.some(({ retained }) => !retained) ? [] : [entry];
      }
      const policies = Object.entries(earlier.policies)
        .map(([arn, namespaces]) => ({ name: policyName(arn) ?? arn, namespaces: namespaces.length > 0 ? namespaces : undefined }));
      return [{ ...entry, username: earlier.username, groups: earlier.groups, policies }];
    });
    const content = { data: live.awsAuth?.data ?? {}, annotations: live.awsAuth?.metadata?.annotations ?? {} };
    const { data } = editAwsAuth(content, { release: (owner) => stacks.includes(stackName(owner)) });
    return { ...live, entries, ...awsAuthLists(data) };
  } catch (cause) {
    throw new CliError(`${(cause as Error).message}.`, EXIT.failure, { cause });
  }
}
