import { inWords } from '../words';
import { ClusterAccess } from '../model/access';
import { Access, Mechanism, effectiveAccess } from '../model/effective';
import { accessName, originNames, readable } from '../model/names';
import { rightsBeyond } from '../model/levels';

export interface Change {
  readonly principal: string;
  readonly gains: string[];
  readonly loses: string[];
  /** The mechanism. Absent: no access. */
  readonly before?: Mechanism;
  readonly after?: Mechanism;
  readonly declaredBy: string[];
}

/** Who gains and who loses what. Losses come first. */
export function changesBetween(before: ClusterAccess, after: ClusterAccess): Change[] {
  const [olds, news] = [effectiveAccess(before), effectiveAccess(after)];
  const beyond = (a: Access | undefined, b: Access | undefined): string[] => {
    const rights = a ? rightsBeyond(a, b).map((right) => readable(right, after)) : [];
    return a && !b && rights.length === 0 ? ['the right to sign in'] : rights;
  };
  return [...new Set([...olds.keys(), ...news.keys()])].map((key): Change => {
    const [old, now] = [olds.get(key), news.get(key)];
    return {
      principal: accessName((now ?? old)!, after),
      gains: beyond(now, old),
      loses: beyond(old, now),
      before: old?.mechanism,
      after: now?.mechanism,
      declaredBy: originNames((now ?? old)!.origins),
    };
  })
    .filter((change) => change.gains.length + change.loses.length > 0 || change.before !== change.after)
    .sort((a, b) => Math.sign(b.loses.length) - Math.sign(a.loses.length) || (a.principal < b.principal ? -1 : 1));
}

/** The rest of a sentence that begins with the principal. */
export function changeInWords({ gains, loses, before, after }: Change): string {
  if (!after) {
    return `loses all access: ${inWords(loses)}`;
  }
  const parts = [loses.length > 0 && `loses ${inWords(loses)}`, gains.length > 0 && `gains ${inWords(gains)}`].filter(Boolean);
  const moved = before && before !== after ? `, now through ${after === 'access entry' ? 'an access entry' : after}` : '';
  return `${parts.join('; ') || 'keeps its rights'}${moved}`;
}
