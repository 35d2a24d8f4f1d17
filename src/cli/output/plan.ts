import { printable } from './terminal';
import { ImportPlan } from '../../review/checks/import';
import { Plan, SkippedRow } from '../../review/checks/migration';
import { count } from '../../review/words';

/** What the plan leaves out and why, and whether `API` mode is safe after it. */
export function planRemarks({ entries, cannotMove, needsNoEntry, notes, apiSafeAfterwards }: Plan): string[] {
  const why = ({ row, reason }: SkippedRow): string => `${row}: ${reason}.`;
  return [
    `${count(entries.length, 'row moves', 'rows move')} to access entries.`,
    ...list('Cannot move:', cannotMove.map(why)),
    ...list('Needs no entry:', needsNoEntry.map(why)),
    ...list('Check:', notes),
    apiSafeAfterwards ? 'API mode is safe once this plan is deployed.' : 'API mode is not safe yet, even once this plan is deployed.',
  ].map(printable);
}

export function importRemarks({ entries, leftOut, notes }: ImportPlan, format: string): string[] {
  return [
    `This takes over ${count(entries.length, 'access entry', 'access entries')}. Once it is deployed, removing one from it deletes that entry.`,
    ...format === 'yaml' ? ['Synthesize it with: eks-access synth FILE --existing --adopt'] : [],
    ...list('Left out:', leftOut.map(({ principal, reason }) => `${principal}: ${reason}.`)),
    ...list('Check:', notes),
  ].map(printable);
}

function list(heading: string, items: string[]): string[] {
  return items.length > 0 ? [heading, ...items.map((item) => `  ${item}`)] : [];
}
