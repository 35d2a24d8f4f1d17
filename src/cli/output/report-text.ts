import { count } from '../../review/words';
import { code, markdownTable, plain } from './markdown';
import { Cell, Paint, Style, table } from './terminal';
import { ReportedCluster, ReportedPrincipal } from '../../review/model/report';
import { nodeWord, policyWord } from '../../review/model/levels';

const HEADINGS = ['Principal', 'Access', 'Where', 'Through', 'Declared by'];

interface Line {
  readonly access: string;
  readonly where: string;
  readonly style?: Style;
}

/** What there is to say of a cluster besides its name. */
export function clusterFacts({ account, region, authenticationMode, createdBy, principals }: ReportedCluster): string {
  const mode = authenticationMode ? `mode ${authenticationMode}` : 'mode not declared';
  return [mode, account, region, createdBy && `created by ${createdBy}`, count(principals.length, 'principal')].filter(Boolean).join(', ');
}

export function through({ mechanism, overridesRow }: ReportedPrincipal): string {
  return overridesRow ? `${mechanism}, over aws-auth` : mechanism;
}

export function reportTable(clusters: ReportedCluster[], paint: Paint): string {
  return clusters.map((cluster) => {
    const rows = cluster.principals.flatMap((principal) => linesOf(principal).map(({ access, where, style }, index): Cell[] => [
      { text: index === 0 ? principal.principal : '' },
      { text: access, style },
      { text: where },
      { text: index === 0 ? through(principal) : '' },
      { text: index === 0 ? principal.declaredBy.join(', ') : '', style: 'dim' },
    ]));
    const headings = HEADINGS.map((text): Cell => ({ text: text.toUpperCase(), style: 'bold' }));
    return [
      `${paint(`Cluster ${cluster.name}`, 'bold')} ${paint(`(${clusterFacts(cluster)})`)}`,
      '',
      ...rows.length > 0 ? table([headings, ...rows], paint) : ['Nobody has access.'],
      ...cluster.notes.length > 0 ? ['', ...cluster.notes.map((note) => paint(`Note: ${note}`, 'yellow'))] : [],
      '',
    ].join('\n');
  }).join('\n');
}

export function reportMarkdown(clusters: ReportedCluster[]): string {
  return clusters.map((cluster) => {
    const rows = cluster.principals.map((principal) => {
      const lines = linesOf(principal);
      return [
        code(principal.principal),
        lines.map(({ access }) => plain(access)).join('<br>'),
        lines.map(({ where }) => plain(where)).join('<br>'),
        through(principal),
        principal.declaredBy.map(code).join('<br>'),
      ];
    });
    return [
      `## Cluster ${code(cluster.name)}`,
      plain(clusterFacts(cluster)),
      rows.length > 0 ? markdownTable(HEADINGS, rows) : 'Nobody has access.',
      ...cluster.notes.length > 0 ? [cluster.notes.map((note) => `- ${plain(note)}`).join('\n')] : [],
    ].join('\n\n') + '\n';
  }).join('\n');
}

function linesOf(principal: ReportedPrincipal): Line[] {
  const { policies, groups, username } = principal;
  const node = nodeWord(principal);
  const granted = policies.map(({ name, namespaces }): Line => ({
    access: policyWord(name),
    where: namespaces?.join(', ') ?? 'whole cluster',
    style: policyWord(name) === 'cluster-admin' ? 'red' : undefined,
  }));
  if (node) {
    return [{ access: node, where: 'whole cluster', style: 'cyan' }, ...granted];
  }
  const lines = [
    ...granted,
    ...groups.map((group) => ({ access: `group ${group}`, where: 'by RBAC' })),
    ...username ? [{ access: `user ${username}`, where: 'by RBAC' }] : [],
  ];
  return lines.length > 0 ? lines : [{ access: 'signs in', where: 'by RBAC' }];
}
