import { inWords } from '../words';
import { Deployment } from './deployment';
import { versionNotes } from './nodes';
import { keptObjectNotes } from './removals';
import { rowMeaning } from '../../contract/rows';
import { byPrincipal, isKnown, sortedSet } from '../model/access';
import { effectiveAccess, isAdmin } from '../model/effective';
import { principalName } from '../model/names';

/** What a reviewer should know of a deployment besides its hazards, and what the comparison could not see. */
export function notesOn(deployment: Deployment): string[] {
  const { before, after, wanted, steps, live } = deployment;
  const stacks = new Set(wanted.app.stacks.map(({ stack }) => stack.name));
  const removed = steps.map(({ stack }) => stack).filter((stack) => !stacks.has(stack));
  const opaque = live ? wanted.cluster.entries.filter(({ arn }) => !isKnown(arn) && !arn.startsWith('arn:')) : [];
  const interrupted = interruptedAdmins(deployment);
  const needsEntries = !wanted.cluster.created && before.mode === 'CONFIG_MAP' && wanted.cluster.entries.some(({ madeFor }) => !madeFor);
  const names = (entries: { arn: string }[]): string => inWords(sortedSet(entries.map(({ arn }) => principalName(arn, after))), 5);
  return [
    removed.length > 0 && `cdk deploy leaves ${inWords(removed)} in place. This shows what holds once you have destroyed that too.`,
    opaque.length > 0 && `Known only at deploy time, and so not compared with the cluster: ${names(opaque)}.`,
    ...deployment.liveNotes,
    ...keptObjectNotes(deployment),
    ...versionNotes(deployment),
    interrupted.length > 0 && `Refused for a moment, because an entry hides a row before its policy arrives: ${names(interrupted)}. `
      + 'For rows that the app writes, a deployment with accessMechanism BOTH avoids that.',
    !live && needsEntries && 'The cluster was in CONFIG_MAP mode, which refuses access entries, and the app does not change that. Check it with --cluster.',
    !live && before.mode !== undefined && before.mode !== 'API' && after.mode === 'API'
      && 'API mode also ends the aws-auth rows that this app does not declare. Compare with --cluster to see those.',
  ].filter((note) => note !== false);
}

/** The admins by a row whose new entry has no group that keeps them admins. */
function interruptedAdmins({ before, after }: Deployment): { arn: string }[] {
  const [olds, entries] = [effectiveAccess(before), byPrincipal(after.entries)];
  return [...effectiveAccess(after)].filter(([key, access]) => olds.get(key)?.mechanism === 'aws-auth' && isAdmin(olds.get(key))
    && access.mechanism === 'access entry' && isAdmin(access)
    && !entries.get(key)!.some(({ madeFor, groups }) => madeFor || rowMeaning(undefined, groups).clusterAdmin)).map(([, access]) => access);
}
