import { code, markdownTable, plain } from './markdown';
import { Paint, count } from './terminal';
import { Mode } from '../../contract/modes';
import { Change, changeInWords } from '../checks/changes';
import { Hazard } from '../checks/hazards';

/** What `diff --format json` prints of each cluster. */
export interface ClusterDiff {
  readonly name: string;
  readonly modeBefore?: Mode;
  readonly modeAfter?: Mode;
  readonly hazards: (Hazard & { readonly allowed: boolean })[];
  readonly changes: Change[];
  readonly notes: string[];
}

export function diffText(clusters: ClusterDiff[], paint: Paint): string {
  const sections = clusters.filter(differs).map((cluster) => [
    paint(`Cluster ${cluster.name}`, 'bold'),
    ...modeChange(cluster).map((line) => `  ~ ${line}`),
    ...cluster.changes.map((change) => {
      const { gains, loses, principal } = change;
      const [sign, style] = gains.length > 0 === loses.length > 0 ? ['~', 'yellow'] as const : gains.length > 0 ? ['+', 'green'] as const : ['-', 'red'] as const;
      return `  ${paint(`${sign} ${principal}`, style)} ${paint(changeInWords(change))}`;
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
