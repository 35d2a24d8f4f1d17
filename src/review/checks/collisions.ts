import { inWords } from '../words';
import { Deployment } from './deployment';
import type { Hazard } from './hazards';
import { AccessEntry, OWN_ACCOUNT, groupBy } from '../model/access';
import { originNames, principalName } from '../model/names';

const TWO_DEPLOYMENTS = 'Remove it in one deployment and add it in the next, or use a new role.';

/** EKS allows a principal one entry, and CloudFormation creates before it deletes. */
export function collisions({ old, wanted, before, after }: Deployment): Hazard[] {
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
    const moved = earlier.find(({ adopted }) => !adopted);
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
    const problem = problemOf(entry);
    const message = `The access entry of ${principalName(entry.arn, after)} (${inWords(originNames([entry]), 3)}) ${problem}`;
    return problem ? [{ kind: 'entry-collision', message }] : [];
  });
}

function movedProblem(from: AccessEntry, to: AccessEntry, stackOrder: string[]): string {
  if (from.stack === to.stack) {
    const [was, is] = [from, to].map(({ resource }) => resource!.slice(to.stack!.length + 1));
    return `would collide with itself: its logical id changes from ${was} to ${is}. Keep the old one, which entryId can pin.`;
  }
  const deletedFirst = stackOrder.includes(from.stack!) && stackOrder.indexOf(from.stack!) < stackOrder.indexOf(to.stack!) && !from.retained;
  const outcome = deletedFirst
    ? `It is gone between the two deployments, and would collide with itself if ${to.stack} went first`
    : 'It would collide with itself';
  return `moves from the stack ${from.stack} to ${to.stack}. ${outcome}. Leave it where it is, with entryStack.`;
}
