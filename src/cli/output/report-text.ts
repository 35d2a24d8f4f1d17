import { code, markdownTable, plain } from './markdown';
import { Cell, Paint, Style, table } from './terminal';
import { POLICY_GROUP_PREFIX } from '../../contract/rbac';
import { sortedSet } from '../../review/model/access';
import { nodeWord, policyWord } from '../../review/model/levels';
import { placeInWords } from '../../review/model/names';
import { ReportedCluster, ReportedPrincipal, ReportedSubject } from '../../review/report';
import { count, inWords } from '../../review/words';

const HEADINGS = ['Principal', 'Access', 'Where', 'Through', 'Declared by'];
const WRAPPED_PART = /[^ ].{0,43}(?= |$)|[^ ]+/gs;

interface Line {
  readonly access: string;
  readonly where: string;
  readonly through?: string;
  readonly declaredBy?: string[];
  readonly style?: Style;
}

/** What there is to say of a cluster besides its name. */
export function clusterFacts(cluster: ReportedCluster): string {
  const { authenticationMode, createdBy, principals } = cluster;
  const mode = authenticationMode ? `mode ${authenticationMode}` : 'mode not in the templates';
  return [mode, placeInWords(cluster), createdBy && `created by ${createdBy}`, count(principals.length, 'principal')].filter(Boolean).join(', ');
}

export function through({ mechanism, overridesRow }: ReportedPrincipal): string {
  return overridesRow ? `${mechanism}, over aws-auth` : mechanism;
}

/** A custom policy shows as what it allows, and not as its generated group. */
export function namedGroups({ groups }: ReportedPrincipal): string[] {
  return groups.filter((group) => !group.startsWith(POLICY_GROUP_PREFIX));
}

/** The notes, and what could not be read. */
export function remarksOn({ notes, unread }: ReportedCluster): string[] {
  return [...notes.map((note) => `Note: ${note}`), ...unread.map((what) => `Not read: ${what}.`)];
}

export function reportTable(clusters: ReportedCluster[], paint: Paint): string {
  return clusters.map((cluster) => {
    const rows = subjectsOf(cluster).flatMap(([name, lines]) => lines.flatMap(wrapped).map((line, index): Cell[] => [
      { text: index === 0 ? name : '' },
      { text: line.access, style: line.style },
      { text: line.where },
      { text: line.through ?? '' },
      { text: line.declaredBy?.join(', ') ?? '', style: 'dim' },
    ]));
    const headings = HEADINGS.map((text): Cell => ({ text: text.toUpperCase(), style: 'bold' }));
    const remarks = remarksOn(cluster);
    return [
      `${paint(`Cluster ${cluster.name}`, 'bold')} ${paint(`(${clusterFacts(cluster)})`)}`,
      '',
      ...rows.length > 0 ? table([headings, ...rows], paint) : ['Nobody has access.'],
      ...remarks.length > 0 ? ['', ...remarks.map((remark) => paint(remark, 'yellow'))] : [],
      '',
    ].join('\n');
  }).join('\n');
}

export function reportMarkdown(clusters: ReportedCluster[]): string {
  return clusters.map((cluster) => {
    const rows = subjectsOf(cluster).map(([name, lines]) => [
      code(name),
      lines.map(({ access }) => plain(access)).join('<br>'),
      lines.map(({ where }) => plain(where)).join('<br>'),
      [...new Set(lines.flatMap((line) => line.through ?? []))].join('<br>'),
      sortedSet(lines.flatMap(({ declaredBy = [] }) => declaredBy)).map(code).join('<br>'),
    ]);
    const remarks = remarksOn(cluster);
    return [
      `## Cluster ${code(cluster.name)}`,
      plain(clusterFacts(cluster)),
      rows.length > 0 ? markdownTable(HEADINGS, rows) : 'Nobody has access.',
      ...remarks.length > 0 ? [remarks.map((remark) => `- ${plain(remark)}`).join('\n')] : [],
    ].join('\n\n') + '\n';
  }).join('\n');
}

/** Breaks only at spaces, so that every name stays whole. */
function wrapped(line: Line): Line[] {
  const [first = '', ...more] = line.access.match(WRAPPED_PART) ?? [];
  return [{ ...line, access: first }, ...more.map((part) => ({ access: `  ${part}`, where: '', style: line.style }))];
}

function subjectsOf({ principals, others }: ReportedCluster): [name: string, lines: Line[]][] {
  return [
    ...principals.map((principal): [string, Line[]] => [principal.principal, linesOf(principal)]),
    ...others.map((subject): [string, Line[]] => [subject.principal, rbacLines(subject)]),
  ];
}

function linesOf(principal: ReportedPrincipal): Line[] {
  const { policies, username, declaredBy } = principal;
  const node = nodeWord(principal);
  const granted = policies.map(({ name, namespaces }): Line => ({
    access: policyWord(name),
    where: namespaces?.join(', ') ?? 'whole cluster',
    style: policyWord(name) === 'cluster-admin' ? 'red' : undefined,
  }));
  const names = [...namedGroups(principal).map((group) => `group ${group}`), ...username ? [`user ${username}`] : []];
  const [first = { access: 'signs in', where: 'by RBAC' }, ...more]: Line[] = node
    ? [{ access: node, where: 'whole cluster', style: 'cyan' }, ...granted]
    : [...granted, ...names.map((access) => ({ access, where: 'by RBAC' }))];
  return [{ ...first, through: through(principal), declaredBy }, ...more, ...rbacLines(principal)];
}

/** A long list of rights takes a line for each kind, so that the table stays narrow. */
function rbacLines({ rbac, iamRoles = [], pathToAdmin }: ReportedSubject): Line[] {
  return [
    ...rbac.flatMap(({ access, namespaces, declaredBy }) => access.split('; ').map((part, index): Line => ({
      access: part,
      where: namespaces ? inWords(namespaces, 5) : 'whole cluster',
      ...index === 0 && { through: 'RBAC', declaredBy },
      style: !namespaces && /^(role cluster-admin|do anything)$/.test(part) ? 'red' : undefined,
    }))),
    ...iamRoles.map((role): Line => ({ access: `IAM role ${role}`, where: 'AWS' })),
    ...pathToAdmin ? [{ access: 'can become cluster-admin', where: 'whole cluster', through: pathToAdmin[0].kind, style: 'yellow' } as const] : [],
  ];
}
