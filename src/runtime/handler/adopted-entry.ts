import { EntryClaim, EntryRecord, claimTags, earlierTags, isRecordTag, readEntryRecord, recordKeys } from '../../contract/entry-record';
import { EntryState, policiesOf, unite, united } from '../../contract/entry-state';
import { EntrySnapshot, LiveEntry } from './live-entry';
import { OwnerChange, ownerChange } from './owner';
import { ResourceHandler } from './resource';
import { entryOnlyProblems, entryProblems } from '../../contract/entries';
import { AdoptedEntryProperties } from '../../contract/resources';
import { Owner, ownerId, stackName } from '../../contract/aws-auth';

const MAX_TAGS = 50;

/** While it has owners, the entry is the union of what they declare. After the last, it is what it was before the first. */
export const adoptedEntry: ResourceHandler<AdoptedEntryProperties> = async (request, context) => {
  const { properties, oldProperties } = request;
  const { ClusterName, PrincipalArn, Type } = properties;
  const state = stateOf(properties);
  const change = ownerChange(request, [ClusterName, PrincipalArn, Type, state]);
  const { physicalId } = change;
  const entry = new LiveEntry(context, ClusterName, PrincipalArn);
  const { mode } = await context.cluster();
  if (request.type === 'Delete') {
    if (mode !== 'CONFIG_MAP') {
      await settle(entry, await entry.read(), change);
    }
    return { physicalId };
  }

  const [, partition, , , account] = request.stackId.split(':');
  const problems = entryProblems(properties, { partition, account });
  if (problems.length > 0) {
    throw new Error(`The access entry of ${PrincipalArn} cannot be adopted: ${problems.join('; ')}`);
  }
  if (mode === 'CONFIG_MAP') {
    throw new Error(`The authentication mode of the cluster '${ClusterName}' is CONFIG_MAP, which has no access entries. `
      + 'Declare that mode, or first change it to API_AND_CONFIG_MAP');
  }
  if (change.unchanged && oldProperties?.ClusterName === ClusterName && oldProperties.PrincipalArn !== PrincipalArn) {
    // A failed Update to another principal is being rolled back, and no Delete will come for what it did.
    const abandoned = new LiveEntry(context, ClusterName, oldProperties.PrincipalArn);
    await settle(abandoned, await abandoned.read(), change);
  }
  const live = await entry.read();
  if (live?.type !== Type) {
    const problem = live
      ? `The access entry of ${PrincipalArn} has the type ${live.type}, not ${Type}, and a type cannot change. Declare that type, or delete the entry`
      : `The cluster '${ClusterName}' has no access entry for ${PrincipalArn} to adopt. Check the ARN and its path, or leave out adopt`;
    if (!change.unchanged) {
      throw new Error(problem);
    }
    return { physicalId, data: { AccessEntryArn: live?.arn ?? '' }, note: problem };
  }
  const tags = tagsToClaim(entry, live, change, state);
  context.willWrite(physicalId);
  await entry.tag(live.arn, tags);
  await settle(entry, { ...live, tags: { ...live.tags, ...tags } }, change, change.owner);
  return { physicalId, data: { AccessEntryArn: live.arn } };
};

function stateOf({ Username, KubernetesGroups = [], AccessPolicies = [], Tags = [] }: AdoptedEntryProperties): EntryState {
  const tags = Tags.map(({ Key, Value }) => [Key, Value]).sort();
  return { username: Username, groups: united(KubernetesGroups), policies: policiesOf(AccessPolicies), tags: Object.fromEntries(tags) };
}

/** The tags that record the claim and, for a first owner, the earlier state. Throws if the claim cannot be granted. */
function tagsToClaim({ principalArn }: LiveEntry, live: EntrySnapshot, { owner }: OwnerChange, state: EntryState): Record<string, string> {
  const { earlier, claims } = readEntryRecord(principalArn, live.tags);
  const refuse = (why: string) => new Error(`The access entry of ${principalArn} cannot be adopted: ${why}`);
  const tags: Record<string, string> = {};
  if (!earlier) {
    const { type, username, groups, policies } = live;
    const [problem] = type === 'STANDARD' ? entryOnlyProblems({ PrincipalArn: principalArn, Type: type, Username: username, KubernetesGroups: groups }) : [];
    if (problem) {
      throw refuse(`EKS would not let it be put back afterwards, as ${problem.split('. ')[0]}. Leave this entry to EKS`);
    }
    const own = Object.entries(live.tags).filter(([key]) => !isRecordTag(key) && !key.startsWith('aws:'));
    Object.assign(tags, earlierTags({ username, groups, policies, tags: Object.fromEntries(own) }));
  }
  if (!claims.some((claim) => ownerId(claim.owner) === ownerId(owner))) {
    const rival = claims.find((claim) => claim.owner.stack !== owner.stack && claim.state.username !== undefined);
    if (rival && state.username !== undefined && state.username !== live.username) {
      throw refuse(`the stack ${stackName(rival.owner)} gives it the username '${rival.state.username}', not '${state.username}'. Give the same one`);
    }
    Object.assign(tags, claimTags({ owner, order: (claims.at(-1)?.order ?? 0) + 1, state }));
    const count = Object.keys({ ...live.tags, ...state.tags, ...tags }).filter((key) => !key.startsWith('aws:')).length;
    if (count > MAX_TAGS) {
      throw refuse(`with the record of its earlier state it would have ${count} tags, and EKS allows ${MAX_TAGS}. Remove some tags`);
    }
  }
  return tags;
}

/** Makes the entry follow its record without the released owners, and only then strikes them from it, so that a retry finishes the job. */
async function settle(entry: LiveEntry, first: EntrySnapshot | undefined, { releases }: OwnerChange, claimant?: Owner): Promise<void> {
  let settledFor: string | undefined;
  // Tags have no compare-and-swap, so it looks again until no other owner has come or gone meanwhile.
  for (let live = first; live; live = await entry.read()) {
    const record = readEntryRecord(entry.principalArn, live.tags);
    const staying = record.claims.filter(({ owner }) => !releases(owner));
    if (claimant && !staying.some(({ owner }) => ownerId(owner) === ownerId(claimant))) {
      // EKS has answered from before our own write. To follow that would undo it.
      return;
    }
    const owners = staying.map(({ owner }) => ownerId(owner)).join();
    if (owners === settledFor || (!record.earlier && record.claims.length === 0)) {
      await entry.untag(live.arn, staying.length === 0 ? recordKeys(live.tags) : []);
      return;
    }
    await follow(entry, live, record, staying);
    const { tags } = live;
    await entry.untag(live.arn, record.claims.filter(({ owner }) => releases(owner)).flatMap(({ owner }) => recordKeys(tags, owner)));
    settledFor = owners;
  }
}

async function follow(entry: LiveEntry, live: EntrySnapshot, { earlier = live, claims }: EntryRecord, staying: EntryClaim[]): Promise<void> {
  const target = staying.length > 0 ? unite(staying.map(({ state }) => state)) : earlier;
  await entry.changeRights(live, { ...target, username: target.username ?? earlier.username });

  // Only the tags that some owner has declared are ours to set or to put back.
  const wanted = { ...earlier.tags, ...target.tags };
  const stale = united(...claims.map(({ state }) => Object.keys(state.tags))).filter((key) => live.tags[key] !== wanted[key]);
  await entry.untag(live.arn, stale.filter((key) => !(key in wanted)));
  await entry.tag(live.arn, Object.fromEntries(stale.filter((key) => key in wanted).map((key) => [key, wanted[key]])));
}
