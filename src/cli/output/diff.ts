import { ClusterDiff } from '../../review/diff';
import { count } from '../../review/words';
import { code, markdownTable, plain } from './markdown';
import { Paint, Style } from './terminal';
import { Change, changeInWords } from '../../review/checks/changes';

export function diffText(clusters: ClusterDiff[], paint: Paint): string {
  const sections = clusters.filter(differs).map((cluster) => [
    paint(`Cluster ${cluster.name}`, 'bold'),
    ...modeChange(cluster).map((line) => `  ~ ${line}`),
    ...cluster.changes.map((change) => {
      const [sign, style] = markOf(change);
      return `  ${paint(`${sign} ${change.principal}`, style)} ${paint(changeInWords(change))}`;
    }),
    ...cluster.notes.map((note) => `  ${paint(`Note: ${note}`, 'dim')}`),
    ...cluster.hazards.map(({ kind, message, allowed }) =>
      `  ${paint(allowed ? `Allowed (${kind}):` : `HAZARD (${kind}):`, allowed ? 'yellow' : 'red')} ${paint(message)}`),
    '',
  ]);
  return [...sections.flat(), summary(clusters), ''].join('\n');
}

export function diffMarkdown(clusters: ClusterDiff[]): string {
  const sections = clusters.filter(differs).map((cluster) => [
    `### Cluster ${code(cluster.name)}`,
    ...cluster.hazards.map(({ kind, message, allowed }) => `> [!${allowed ? 'WARNING' : 'CAUTION'}]\n> **${kind}${allowed ? ' (allowed)' : ''}:** ${plain(message)}`),
    ...modeChange(cluster),
    ...cluster.changes.length === 0 ? [] : [markdownTable(['Principal', 'Change', 'Declared by'], cluster.changes.map((change) =>
      [code(change.principal), plain(changeInWords(change)), change.declaredBy.map(code).join('<br>')]))],
    ...cluster.notes.map(plain),
  ]);
  return `${['## EKS access', summary(clusters), ...sections.flat()].join('\n\n')}\n`;
}

function markOf({ gains, loses }: Change): [sign: string, style: Style] {
  if (gains.length > 0 && loses.length === 0) {
    return ['+', 'green'];
  }
  if (loses.length > 0 && gains.length === 0) {
    return ['-', 'red'];
  }
  return ['~', 'yellow'];
}

function modeChange({ modeBefore, modeAfter }: ClusterDiff): string[] {
  return modeBefore && modeAfter && modeBefore !== modeAfter ? [`The authentication mode goes from ${modeBefore} to ${modeAfter}.`] : [];
}

function differs(cluster: ClusterDiff): boolean {
  return cluster.changes.length + cluster.hazards.length + cluster.notes.length + modeChange(cluster).length > 0;
}

function summary(clusters: ClusterDiff[]): string {
  const changes = clusters.flatMap((cluster) => cluster.changes).length;
  const hazards = clusters.flatMap((cluster) => cluster.hazards);
  const allowed = hazards.filter((hazard) => hazard.allowed).length;
  const verdict = hazards.length === 0 ? 'No hazards.' : `${count(hazards.length, 'hazard')}${allowed > 0 ? `, ${allowed} allowed` : ''}.`;
  return `${changes === 0 ? "Nobody's access changes." : `Access changes for ${count(changes, 'principal')}.`} ${verdict}`;
}
