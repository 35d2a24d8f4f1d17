import { Paint } from './terminal';
import { ClusterHeading, placeInWords } from '../../review/model/names';
import { Answer, PathStep } from '../../review/rights/answers';
import { Hop, Route } from '../../review/rights/paths';
import { inWords } from '../../review/words';

/** What `who-can` and `can` print of each cluster, as JSON too. */
export interface AnsweredCluster extends ClusterHeading {
  readonly answers: Answer[];
  /** For `who-can` about the whole cluster: those who may only in some namespaces. */
  readonly inSomeNamespaces?: string[];
  /** For `who-can get`: those who may only list or watch, which shows the same. */
  readonly byListing?: string[];
  /** For `who-can --indirect`: those who can come to act as someone who may. */
  readonly indirect?: Route[];
  /** What may show a slip in the question. */
  readonly notes: string[];
  /** For `can`: whether the cluster lets the principal in at all. */
  readonly getsIn?: boolean;
  /** For `can`, unless the answer is yes. */
  readonly pathToAdmin?: Hop[];
  readonly unread: string[];
}

/** What `paths` prints of each cluster. A goal without a role is the cluster's admins. */
export interface RoutedCluster extends ClusterHeading {
  readonly goals: { readonly role?: string; readonly routes: Route[] }[];
  readonly unread: string[];
}

export function answersText(question: string, clusters: AnsweredCluster[], paint: Paint): string {
  return clusters.map((cluster) => {
    const { answers, inSomeNamespaces = [], byListing = [], indirect = [], notes, getsIn, pathToAdmin, unread } = cluster;
    const isWhoCan = getsIn === undefined;
    const lines = answers.flatMap(({ principal, answer, path }) => {
      const verdict = paint(`${answer}:`, ({ yes: 'green', no: 'red', unknown: 'yellow' } as const)[answer]);
      const head = isWhoCan
        ? `${paint(principal, 'bold')}${answer === 'yes' ? '' : paint(' (perhaps)', 'yellow')}`
        : `${verdict} ${paint(`${principal} ${{ yes: 'may', no: 'may not', unknown: 'might' }[answer]} ${question}`)}`;
      return [`  ${head}`, ...stepLines(path, paint)];
    });
    return [
      heading(cluster, paint) + (isWhoCan ? paint(`: who may ${question}`) : ''),
      ...lines.length > 0 ? lines : [`  Nobody${unread.length > 0 ? ', as far as could be read' : ''}.`],
      ...indirect.flatMap(({ principal, path }) => [`  ${paint(principal, 'bold')}${paint(' (in steps)', 'yellow')}`, ...stepLines(path, paint)]),
      ...getsIn === false ? ['    No access entry or aws-auth row that was read lets it in.'] : [],
      ...pathToAdmin ? [`  ${paint('But it can become a cluster admin:', 'yellow')}`, ...stepLines(pathToAdmin, paint)] : [],
      ...inSomeNamespaces.length > 0 ? [`  ${paint(`Only in some namespaces, which -n shows: ${inWords(inSomeNamespaces, 5)}.`)}`] : [],
      ...byListing.length > 0 ? [`  ${paint(`By list or watch, which show the same: ${inWords(byListing, 5)}.`)}`] : [],
      ...notes.map((note) => `  ${paint(`Note: ${note}`, 'yellow')}`),
      ...unreadLines(unread, paint),
      '',
    ].join('\n');
  }).join('\n');
}

export function routesText(clusters: RoutedCluster[], { toRole, principal: only }: { toRole?: string; principal?: string }, paint: Paint): string {
  return clusters.map((cluster) => [
    heading(cluster, paint) + (only === undefined ? '' : paint(`, only for ${only}`)),
    ...cluster.goals.length === 0 ? [`  ${paint(`No step that was read leads to a role called ${toRole}.`)}`] : [],
    ...cluster.goals.flatMap(({ role, routes }) => {
      const [direct, longer] = [true, false].map((wanted) => routes.filter((route) => route.direct === wanted));
      const nobody = `  Nobody else${cluster.unread.length > 0 ? ', as far as could be read' : ''}.`;
      return [
        ...role === undefined ? ['Cluster admins:', ...direct.length > 0 ? direct.map(({ principal }) => `  ${paint(principal)}`) : ['  None.']] : [],
        paint(role === undefined ? 'Can become one:' : `Can act as ${role}:`),
        ...longer.length > 0 ? longer.flatMap(({ principal, path }) => [`  ${paint(principal, 'bold')}`, ...stepLines(path, paint)]) : [nobody],
      ];
    }),
    ...unreadLines(cluster.unread, paint),
    '',
  ].join('\n')).join('\n');
}

export function heading(cluster: ClusterHeading, paint: Paint): string {
  return `${paint(`Cluster ${cluster.name}`, 'bold')} ${paint(`(${placeInWords(cluster)})`)}`;
}

export function unreadLines(unread: string[], paint: Paint): string[] {
  return unread.map((what) => `  ${paint(`Not read: ${what}.`, 'yellow')}`);
}

function stepLines(path: PathStep[], paint: Paint): string[] {
  return path.map(({ text, declaredBy }) => `    ${paint(text)}${declaredBy.length > 0 ? paint(`  [${inWords(declaredBy, 3)}]`, 'dim') : ''}`);
}
