import { inWords } from '../words';
import { Deployment } from './deployment';
import type { Hazard } from './hazards';
import { principalKey } from '../../contract/arn';
import { AccessEntry, OWN_ACCOUNT, groupBy, isKnown } from '../model/access';
import { originNames, principalName } from '../model/names';

const TWO_DEPLOYMENTS = 'Remove it in one deployment and add it in the next, or use a new role.';

/** EKS allows a principal one entry, and CloudFormation creates before it deletes. */
export function collisions(deployment: Deployment): Hazard[] {
  const { old, wanted, before, after } = deployment;
  // The account is left out, because a stack without an env may turn out to be in any.
  const key = ({ arn }: AccessEntry): string => arn.toLowerCase().replace(/:iam::[^:]*:/, '');
  const [olds, news, existing] = [old.cluster, wanted.cluster, before].map(({ entries }) => groupBy(entries, key));
  const stackOrder = wanted.app.stacks.map(({ stack }) => stack.name);

  const problemOf = (entry: AccessEntry): string | undefined => {
    const account = ({ arn }: AccessEntry): string => arn.split(':')[4];
    const sameIn = (all: Map<string, AccessEntry[]>): AccessEntry[] =>
      all.get(key(entry))?.filter((other) => account(other) === account(entry)) ?? [];
    const earlier = sameIn(olds).filter(({ madeFor }) => !madeFor);
    const itself = earlier.find(({ resource }) => resource === entry.resource);
    if (itself) {
      if (itself.adopted !== entry.adopted) {
        return `switches adopt ${entry.adopted ? 'on' : 'off'}, which CloudFormation refuses for a deployed entry. ${TWO_DEPLOYMENTS}`;
      }
      return itself.type === entry.type ? undefined : `would collide with itself: its type changes from ${itself.type ?? 'none'} to ${entry.type ?? 'none'}. `
        + (itself.type && entry.type ? TWO_DEPLOYMENTS : 'Write the type as it was.');
    }
    // A retained entry stays where it is, for an adoption to find.
    const moved = earlier.find(({ adopted, retained }) => !adopted && !(retained && entry.adopted));
    if (moved) {
      return movedProblem(moved, entry, stackOrder);
    }
    if (entry.adopted) {
      return undefined;
    }
    const rival = [...sameIn(existing), ...sameIn(news).filter((other) => other !== entry && !other.adopted)][0];
    if (rival) {
      const whose = rival.madeFor ? `the one that EKS makes for the ${rival.madeFor}` : ['one that exists', ...originNames([rival])].join(' in ');
      return `would collide with ${whose}. Take that over with adopt: true, or remove one of the two.`;
    }
    const staying = new Set(news.get(key(entry))!.map(({ resource }) => resource));
    const respelt = olds.get(key(entry))
      ?.find((other) => !other.madeFor && !staying.has(other.resource) && [other, entry].map(account).includes(OWN_ACCOUNT));
    return respelt && `would collide with itself if the stack's account is ${[respelt, entry].map(account).find((id) => id !== OWN_ACCOUNT)}, `
      + 'because its principal is now written in another way. Write it as it was, or give the stack an env.';
  };

  return wanted.cluster.entries.filter(({ madeFor }) => !madeFor).flatMap((entry): Hazard[] => {
    const collision = problemOf(entry);
    const problem = collision ?? refusal(deployment, entry, olds.get(key(entry)) ?? [], existing.has(key(entry)));
    if (!problem) {
      return [];
    }
    const message = `The access entry of ${principalName(entry.arn, after)} (${inWords(originNames([entry]), 3)}) ${problem}`;
    return [{ kind: collision ? 'entry-collision' : 'entry-refused', message }];
  });
}

/** Why a call for an entry would fail on the live cluster. */
function refusal({ live, iam, before, wanted }: Deployment, entry: AccessEntry, deployed: AccessEntry[], exists: boolean): string | undefined {
  const properties = ({ username, groups, policies, borrowed }: AccessEntry): string => JSON.stringify([username, groups, policies, borrowed]);
  const itself = deployed.find(({ resource }) => resource === entry.resource);
  if (!live || exists || before.mode === 'CONFIG_MAP' || !isKnown(entry.arn) || (itself && properties(itself) === properties(entry))) {
    return undefined;
  }
  if (iam(entry.arn) === 'gone') {
    return 'is for a principal that IAM does not have. Correct its ARN, or create it first.';
  }
  if (entry.borrowed && !wanted.cluster.entries.some(({ arn, madeFor }) => madeFor && madeFor !== 'creator' && principalKey(arn) === principalKey(entry.arn))) {
    return 'does not exist, so it cannot be borrowed. Give the grant removalPolicy DESTROY, which creates it.';
  }
  return itself && !entry.adopted ? `was deleted outside CloudFormation, so its update fails. ${TWO_DEPLOYMENTS}` : undefined;
}

function movedProblem(from: AccessEntry, to: AccessEntry, stackOrder: string[]): string {
  if (from.stack === to.stack) {
    const [was, is] = [from, to].map(({ resource }) => resource!.slice(to.stack!.length + 1));
    const option = /^AccessEntry\w*[0-9A-F]{12}$/.test(was) ? 'entryId' : 'keepLogicalId';
    const outcome = to.adopted ? 'would be deleted with its old resource' : 'would collide with itself';
    return `${outcome}: its logical id changes from ${was} to ${is}. Keep the old one, with ${option}: '${was}'.`;
  }
  const deletedFirst = stackOrder.includes(from.stack!) && stackOrder.indexOf(from.stack!) < stackOrder.indexOf(to.stack!) && !from.retained;
  const outcome = deletedFirst
    ? `It is gone between the two deployments, and would collide with itself if ${to.stack} went first`
    : 'It would collide with itself';
  return `moves from the stack ${from.stack} to ${to.stack}. ${to.adopted ? `${from.stack} would delete it` : outcome}. `
    + `First deploy it in ${from.stack} with removalPolicy RETAIN, and then move it with adopt: true and removalPolicy DESTROY.`;
}
