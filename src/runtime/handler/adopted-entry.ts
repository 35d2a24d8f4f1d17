import { EntrySnapshot, LiveEntry } from './live-entry';
import { OwnerChange, ownerChange } from './owner';
import { Context, ResourceContext, ResourceHandler, ResourceRequest, ResourceResult, Superseded } from './resource';
import { StackOperation, stackOperation } from './stack-operation';
import { Owner, ownerId, stackName } from '../../contract/aws-auth';
import { entryOnlyProblems, entryProblems } from '../../contract/entries';
import { EntryClaim, EntryRecord, claimTags, earlierTags, isRecordTag, readEntryRecord, recordKeys } from '../../contract/entry-record';
import { EntryState, policiesOf, unite, united } from '../../contract/entry-state';
import { AdoptedEntryProperties } from '../../contract/resources';

type Request = ResourceRequest<AdoptedEntryProperties>;

const MAX_TAGS = 50;
const MAX_OPTIONAL_CALL_MS = 10_000;
const NO_ENTRY = { absent: true, groups: [], policies: {}, tags: {} };

/**
 * While it has owners, the entry is the union of what they declare. After the last, a borrowed one is what it was before the first,
 * and an owned one is deleted or left as it is. A rollback always puts back what was there.
 */
export const adoptedEntry: ResourceHandler<AdoptedEntryProperties> = async (request, context) => {
  const { ClusterName, PrincipalArn, Type, OnRemoval } = request.properties;
  const change = ownerChange(request, [ClusterName, PrincipalArn, Type, stateOf(request.properties), ...OnRemoval ? [OnRemoval] : []]);
  const { physicalId } = change;
  const entry = new LiveEntry(context, ClusterName, PrincipalArn);
  const { mode } = await context.cluster();
  if (change.leaves) {
    return mode === 'CONFIG_MAP' ? { physicalId } : release(entry, request, change, await operationOf(request, context));
  }

  const [, partition, , , account] = request.stackId.split(':');
  const problems = entryProblems(request.properties, { partition, account });
  if (problems.length > 0) {
    throw new Error(`The access entry of ${PrincipalArn} cannot be adopted: ${problems.join('; ')}`);
  }
  if (mode === 'CONFIG_MAP') {
    throw new Error(`The authentication mode of the cluster '${ClusterName}' is CONFIG_MAP, which has no access entries. `
      + 'Declare that mode, or first change it to API_AND_CONFIG_MAP');
  }
  return claim(entry, request, change, context);
};

/** An entry that may be deleted has no place for a record of requests, so CloudFormation is asked whether this one still counts. */
async function operationOf(request: Request, context: Context): Promise<StackOperation> {
  if (request.properties.OnRemoval) {
    return context.retry(() => stackOperation(request, context, context.signal)).catch((cause: Error) => {
      throw cause instanceof Superseded ? cause : new Error('The handler must ask CloudFormation whether the stack is rolling back, and cannot: '
        + `${cause.message}. If the handler is in a VPC, give its subnets a route to CloudFormation's API`, { cause });
    });
  }
  if (request.signedAt === undefined) {
    return 'forward';
  }
  // Borrowing has always worked in a VPC with no route to CloudFormation.
  return stackOperation(request, context, AbortSignal.timeout(MAX_OPTIONAL_CALL_MS)).catch((error: Error) => {
    if (error instanceof Superseded) {
      throw error;
    }
    context.log('The order of requests was not checked', { error: error.message });
    return 'forward';
  });
}

async function claim(entry: LiveEntry, request: Request, change: OwnerChange, context: ResourceContext): Promise<ResourceResult> {
  const { properties, oldProperties } = request;
  const { ClusterName, PrincipalArn, Type, OnRemoval } = properties;
  const { physicalId, owner } = change;
  const state = stateOf(properties);
  const operation = await operationOf(request, context);
  if (change.unchanged && oldProperties?.ClusterName === ClusterName && oldProperties.PrincipalArn !== PrincipalArn) {
    // A failed Update to another principal is being rolled back, and no Delete will come for what it did.
    const abandoned = new LiveEntry(context, ClusterName, oldProperties.PrincipalArn);
    await settle(abandoned, await abandoned.read(), change);
  }
  let live = await entry.read();
  if (operation === 'rollback' && !change.unchanged && !hasClaim(readEntryRecord(PrincipalArn, live?.tags ?? {}).claims, owner)) {
    throw new Superseded();
  }
  if (!live && OnRemoval && operation === 'forward') {
    context.willWrite(physicalId);
    live = await entry.create(Type, state, { ...earlierTags(NO_ENTRY), ...claimTags({ owner, order: 1, state }) });
  }
  if (live?.type !== Type) {
    const problem = live
      ? `The access entry of ${PrincipalArn} has the type ${live.type}, not ${Type}, and a type cannot change. Declare that type, or delete the entry`
      : `The cluster '${ClusterName}' has no access entry for ${PrincipalArn} to adopt. Check the ARN and its path, or leave out adopt. `
        + 'If the entry was deleted after it was adopted, add removalPolicy DESTROY, which makes it again';
    if (!change.unchanged) {
      throw new Error(problem);
    }
    return { physicalId, data: { AccessEntryArn: live?.arn ?? '' }, note: problem };
  }
  const tags = tagsToClaim(entry, live, change, state);
  context.willWrite(physicalId);
  await entry.tag(live.arn, tags);
  await settle(entry, { ...live, tags: { ...live.tags, ...tags } }, change, owner);
  return { physicalId, data: { AccessEntryArn: live.arn } };
}

async function release(entry: LiveEntry, { properties }: Request, change: OwnerChange, operation: StackOperation): Promise<ResourceResult> {
  const { physicalId, owner } = change;
  let live = await entry.read();
  if (!live) {
    return { physicalId };
  }
  const { earlier, claims } = readEntryRecord(entry.principalArn, live.tags);
  const staying = claims.filter((each) => !change.releases(each.owner));
  const onRemoval = operation === 'forward' ? properties.OnRemoval : undefined;
  if (onRemoval && staying.length === 0) {
    await (onRemoval === 'Delete' ? entry.delete() : entry.untag(live.arn, Object.keys(live.tags).filter(isRecordTag)));
    return { physicalId };
  }
  const isGivenUp = !staying.some((each) => each.owner.stack === owner.stack);
  if (onRemoval === 'Delete' && isGivenUp && !earlier?.absent) {
    // Another stack still needs the entry. When that goes, it must not bring the earlier rights back.
    const tags = earlierTags({ ...earlier ?? NO_ENTRY, absent: true });
    await entry.tag(live.arn, tags);
    live = { ...live, tags: { ...live.tags, ...tags } };
  }
  await settle(entry, live, change);
  if (operation === 'rollback' || !isGivenUp || (staying.length === 0 && earlier?.absent)) {
    return { physicalId };
  }
  return { physicalId, note: `${entry.principalArn} still has an access entry, ${whyItStays(staying, earlier)}` };
}

function whyItStays(staying: EntryClaim[], earlier: EntryRecord['earlier']): string {
  if (staying.length > 0) {
    return `which the stack ${stackName(staying[0].owner)} declares`;
  }
  if (!earlier) {
    return 'with the rights that it has now, since the record of its earlier ones has been removed. Delete it by hand if it should go';
  }
  const rights = [...Object.keys(earlier.policies).map((arn) => arn.split('/').pop()), ...earlier.groups.map((group) => `the group ${group}`)];
  return `with what it had before it was adopted: ${rights.join(', ') || 'no policy or group'}. Delete it by hand if it should go`;
}

function hasClaim(claims: EntryClaim[], owner: Owner): boolean {
  return claims.some((each) => ownerId(each.owner) === ownerId(owner));
}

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
  if (!hasClaim(claims, owner)) {
    const rival = claims.find((each) => each.owner.stack !== owner.stack && each.state.username !== undefined);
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
    if (claimant && !hasClaim(staying, claimant)) {
      // EKS has answered from before our own write. To follow that would undo it.
      return;
    }
    if (staying.length === 0 && record.earlier?.absent) {
      await entry.delete();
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
