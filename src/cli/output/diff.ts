import { heading, unreadLines } from './answers';
import { code, markdownTable, plain } from './markdown';
import { Paint, Style } from './terminal';
import { Change, changeInWords } from '../../review/checks/changes';
import { nodeChangeInWords } from '../../review/checks/nodes';
import { ClusterDiff } from '../../review/diff';
import { placeInWords } from '../../review/model/names';
import { count } from '../../review/words';

export function diffText(clusters: ClusterDiff[], paint: Paint): string {
  const sections = clusters.filter(differs).map((cluster) => [
    heading(cluster, paint),
    ...settingChanges(cluster).map((line) => `  ~ ${paint(line)}`),
    ...allChanges(cluster).flatMap((change) => {
      const [sign, style] = markOf(change);
      const [first, ...more] = changeInWords(change);
      return [`  ${paint(`${sign} ${change.principal}`, style)} ${paint(first)}`, ...more.map((line) => `      ${paint(line)}`)];
    }),
    ...unreadLines(cluster.unread, paint),
    ...cluster.notes.map((note) => `  ${paint(`Note: ${note}`, 'dim')}`),
    ...cluster.hazards.map(({ kind, message, allowed }) =>
      `  ${paint(allowed ? `Allowed (${kind}):` : `HAZARD (${kind}):`, allowed ? 'yellow' : 'red')} ${paint(message)}`),
    '',
  ]);
  return [...sections.flat(), summary(clusters), ''].join('\n');
}

export function diffMarkdown(clusters: ClusterDiff[]): string {
  const sections = clusters.filter(differs).map((cluster) => {
    const changes = allChanges(cluster);
    return [
      `### Cluster ${code(cluster.name)} (${plain(placeInWords(cluster))})`,
      ...cluster.hazards.map(({ kind, message, allowed }) => `> [!${allowed ? 'WARNING' : 'CAUTION'}]\n> **${kind}${allowed ? ' (allowed)' : ''}:** ${plain(message)}`),
      ...changes.filter(({ newAdmin }) => newAdmin).map(({ principal }) => `> [!IMPORTANT]\n> **New cluster admin:** ${code(principal)}`),
      ...changes.filter(({ pathToAdmin }) => pathToAdmin).map(({ principal }) => `> [!IMPORTANT]\n> **Can now become a cluster admin:** ${code(principal)}`),
      ...settingChanges(cluster).map(plain),
      ...changes.length === 0 ? [] : [markdownTable(['Principal', 'Change', 'Declared by'], changes.map((change) =>
        [code(change.principal), changeInWords(change).map(plain).join('<br>'), change.declaredBy.map(code).join('<br>')]))],
      ...cluster.unread.map((what) => plain(`Not read: ${what}.`)),
      ...cluster.notes.map(plain),
    ];
  });
  return `${['## EKS access', summary(clusters), ...sections.flat()].join('\n\n')}\n`;
}

/** Those who come to be admins are first, whatever they are. */
export function allChanges({ changes, otherChanges }: ClusterDiff): Change[] {
  const all = [...changes, ...otherChanges];
  return [...all.filter(risesToAdmin), ...all.filter((change) => !risesToAdmin(change))];
}

export function risesToAdmin({ newAdmin, pathToAdmin }: Change): boolean {
  return newAdmin || pathToAdmin !== undefined;
}

function markOf(change: Change): [sign: string, style: Style] {
  if (risesToAdmin(change)) {
    return [change.newAdmin ? '! NEW CLUSTER ADMIN:' : '!', 'red'];
  }
  const [gains, loses] = [change.gains.length + change.mayNow.length > 0, change.loses.length + change.mayNoLonger.length > 0];
  if (gains === loses) {
    return ['~', 'yellow'];
  }
  return gains ? ['+', 'green'] : ['-', 'red'];
}

function settingChanges({ modeBefore, modeAfter, versionBefore, versionAfter, nodes }: ClusterDiff): string[] {
  const change = (what: string, from?: string, to?: string): string[] => (from && to && from !== to ? [`The ${what} goes from ${from} to ${to}.`] : []);
  return [...change('authentication mode', modeBefore, modeAfter), ...change('Kubernetes version', versionBefore, versionAfter), ...nodes.map(nodeChangeInWords)];
}

function differs(cluster: ClusterDiff): boolean {
  return [allChanges(cluster), cluster.hazards, cluster.notes, cluster.unread, settingChanges(cluster)].some((list) => list.length > 0);
}

function summary(clusters: ClusterDiff[]): string {
  const changes = clusters.flatMap(allChanges);
  const hazards = clusters.flatMap((cluster) => cluster.hazards);
  const [allowed, admins, rising, unread] = [
    hazards.filter((hazard) => hazard.allowed),
    changes.filter(({ newAdmin }) => newAdmin),
    changes.filter(({ pathToAdmin }) => pathToAdmin),
    clusters.flatMap((cluster) => cluster.unread),
  ].map(({ length }) => length);
  const unchanged = unread > 0 ? 'No access changes in what could be read.' : "Nobody's access changes.";
  return [
    changes.length === 0 ? unchanged : `Access changes for ${count(changes.length, 'principal')}.`,
    admins > 0 && `${count(admins, 'new cluster admin')}.`,
    rising > 0 && `${rising} can now become a cluster admin.`,
    unread > 0 && `${count(unread, 'part was', 'parts were')} not read.`,
    hazards.length === 0 ? 'No hazards.' : `${count(hazards.length, 'hazard')}${allowed > 0 ? `, ${allowed} allowed` : ''}.`,
  ].filter(Boolean).join(' ');
}
