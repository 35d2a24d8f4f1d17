import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { clusterFacts, namedGroups, remarksOn, through } from './report-text';
import { printable } from './terminal';
import { assetPath } from '../../private/assets';
import { ClusterAccess, Policy, groupBy } from '../../review/model/access';
import { appliesIn, includes, nodeWord, policyWord } from '../../review/model/levels';
import { ReportedCluster, ReportedPrincipal, ReportedSubject } from '../../review/report';

/** Beyond these, namespaces share one column, so that the page grows with the principals alone. */
const MAX_COLUMNS = 30;
/** Further rows are hidden until the reader filters or asks for them, since laying out thousands takes seconds. */
const MAX_SHOWN = 200;
const UNUSED_FIELDS = new Set(['tags', 'resource', 'retained', 'keptOn', 'createdAt']);
const STOCK_WORDS = ['cluster-admin', 'admin', 'edit', 'admin-view', 'view'];

const STYLE = `
:root { color-scheme: light dark; --text: light-dark(#1c2330, #e4e8ef); --soft: light-dark(#5a6577, #9aa5b6); --line: light-dark(#dfe3ea, #303846);
  --page: light-dark(#f6f7f9, #11151c); --card: light-dark(#fff, #1a202a); }
body { margin: 0; padding: 24px 28px; background: var(--page); color: var(--text); font: 14px/1.45 system-ui, sans-serif; }
header { display: flex; flex-wrap: wrap; gap: 8px 16px; align-items: center; }
h1 { margin: 0 auto 0 0; font-size: 22px; } h2 { margin: 24px 0 8px; font-size: 17px; } h2 small { margin-left: 8px; font-weight: 400; font-size: 13px; }
input { width: min(340px, 80vw); padding: 7px 10px; border: 1px solid var(--soft); border-radius: 6px; background: var(--card); color: inherit; font: inherit; }
small, output, footer, li, thead th { color: var(--soft); } footer { margin-top: 20px; font-size: 13px; }
.matrix { max-height: 80vh; overflow: auto; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
table { width: 100%; border-spacing: 0; }
th, td { padding: 7px 10px; border-bottom: 1px solid var(--line); text-align: left; white-space: nowrap; }
tr:last-child > td, tbody tr:last-child > th { border-bottom: 0; }
thead th { position: sticky; top: 0; z-index: 1; background: var(--card); font-size: 12px; }
tbody th { position: sticky; left: 0; background: var(--card); font-weight: 500; } td small, th small { display: block; font-size: 12px; font-weight: 400; }
.cell { border-left: 1px solid var(--line); text-align: center; } .cell:not(:has(+ .cell)) { border-right: 1px solid var(--line); }
code { font: 12.5px ui-monospace, monospace; }
b { --hue: 270; display: inline-block; margin: 1px; padding: 1px 9px; border: 1px solid transparent; border-radius: 10px; font-size: 12px; font-weight: 600;
  background: light-dark(hsl(var(--hue) 85% 91%), hsl(var(--hue) 45% 24%)); color: light-dark(hsl(var(--hue) 75% 26%), hsl(var(--hue) 85% 84%)); }
b.wider { border-color: light-dark(hsl(var(--hue) 55% 78%), hsl(var(--hue) 35% 36%)); background: none; font-weight: 400; }
b.cluster-admin { --hue: 355; } b.admin { --hue: 22; } b.edit { --hue: 42; } b.admin-view { --hue: 235; } b.view { --hue: 145; } b.node { --hue: 200; }
form { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin-top: 16px; } form input { width: 150px; }
button { padding: 7px 12px; border: 1px solid var(--soft); border-radius: 6px; background: var(--card); color: inherit; font: inherit; cursor: pointer; }
h3 { margin: 16px 0 6px; font-size: 15px; } h3 small { font-weight: 400; } #more, #answers button { margin-top: 8px; }
details { padding: 5px 10px; border-bottom: 1px solid var(--line); background: var(--card); overflow-wrap: anywhere; } summary { cursor: pointer; }
ol { margin: 4px 0; } ol li { color: inherit; } td small.right { max-width: 320px; color: inherit; white-space: normal; }
ul { margin: 8px 0 0; padding-left: 18px; font-size: 13px; }
@media (max-width: 800px) { tbody th { position: static; } }
`;

/** One page that loads nothing else. It holds the model of each cluster, and the engine that answers questions from it. */
export function reportHtml(clusters: ReportedCluster[], models: ClusterAccess[]): string {
  const hash = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  const script = fs.readFileSync(path.join(assetPath('page'), 'index.js'), 'utf8');
  let count = 0;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${hash(STYLE)}; script-src ${hash(script)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>EKS access: ${html(clusters.map(({ name }) => name).join(', '))}</title>
<style>${STYLE}</style>
<header>
<h1>Who may do what</h1>
<output></output>
<input id="filter" type="search" aria-label="Filter" placeholder="Filter by name, namespace or policy">
</header>
<form>
Who may <input id="verb" aria-label="Verb" value="get" required> <input id="resource" aria-label="Resource" value="secrets" required>
in <input id="namespace" aria-label="Namespace" placeholder="the whole cluster">
<button>Ask</button> <button id="admins" type="button">Who can become admin?</button>
</form>
<div id="answers" aria-live="polite"></div>
<main data-shown="${MAX_SHOWN}">
${clusters.map((cluster) => section(cluster, () => ++count > MAX_SHOWN)).join('\n')}
</main>
<button id="more" hidden>Show every row</button>
<footer>A filled label is an access policy in that place. An outlined one comes from a wider scope. What RBAC gives adds to both.</footer>
<script id="model" type="application/json">${modelJson(models)}</script>
<script>${script}</script>
</html>
`;
}

/** Only what the engine reads. A live cluster also has tags and the text of aws-auth, which stay out of a page that is passed around. */
function modelJson(models: ClusterAccess[]): string {
  const parts = models.map(({ name, account, region, mode, entries, rows, accounts, objects, hasLiveObjects, iamLinks, unread, labels }) =>
    ({ name, account, region, mode, entries, rows, accounts, objects, hasLiveObjects, iamLinks, unread, labels: [...labels] }));
  return JSON.stringify(parts, function withoutUnused(this: object, key, value) {
    return UNUSED_FIELDS.has(key) && ('arn' in this || 'kind' in this) ? undefined : value;
  }).replaceAll('<', '\\u003c');
}

function section(cluster: ReportedCluster, isHidden: () => boolean): string {
  const remarks = remarksOn(cluster);
  const uses = groupBy(cluster.principals.flatMap(({ policies }) => policies.flatMap(({ namespaces }) => namespaces ?? [])), (name) => name);
  const columns = [...uses].sort(([a, first], [b, second]) => second.length - first.length || (a < b ? -1 : 1))
    .slice(0, MAX_COLUMNS).map(([name]) => name).sort();
  const overflows = uses.size > columns.length;
  const places = ['Whole cluster', ...columns.map((name) => `<code>${html(name)}</code>`), ...overflows ? ['Other namespaces'] : []];
  return `<section>
<h2>${html(cluster.name)} <small>${html(clusterFacts(cluster))}</small></h2>
<div class="matrix" tabindex="0"><table>
<thead><tr><th>Principal${places.map((place) => `<th class="cell">${place}`).join('')}<th>In RBAC<th>Declared by</thead>
<tbody>
${[...cluster.principals, ...cluster.others].map((subject) => row(subject, columns, overflows, isHidden())).join('\n')}
</tbody>
</table></div>
${remarks.length > 0 ? `<ul>${remarks.map((remark) => `<li>${html(remark)}`).join('')}</ul>` : ''}
</section>`;
}

function row(subject: ReportedSubject, columns: string[], overflows: boolean, hidden: boolean): string {
  const principal = subject.kind === 'principal' ? subject as ReportedPrincipal : undefined;
  const { policies = [], username } = principal ?? {};
  const groups = principal ? namedGroups(principal) : [];
  const declaredBy = [...new Set([...principal?.declaredBy ?? [], ...subject.rbac.flatMap((right) => right.declaredBy)])];
  const mechanism = principal && through(principal);
  const node = principal && nodeWord(principal);
  const rights = [
    ...subject.rbac.map(({ access, namespaces }) => `${access} in ${namespaces?.join(', ') ?? 'the whole cluster'}`),
    ...subject.iamRoles?.map((role) => `IAM role ${role}`) ?? [],
    ...subject.pathToAdmin ? ['can become cluster-admin'] : [],
  ];
  const elsewhere = policies.flatMap(({ name, namespaces = [] }) => {
    const others = namespaces.filter((namespace) => !columns.includes(namespace));
    return others.length > 0 ? [`${label(name)} <code>${html(others.join(', '))}</code>`] : [];
  });
  const cells = [
    (node ? `<b class="node">${html(node)}</b>` : '') + cell(policies, undefined),
    ...columns.map((namespace) => cell(policies, namespace)),
    ...overflows ? [elsewhere.join('<br>')] : [],
  ];
  const identities = node ? [] : [...groups.map((group) => ['group', group]), ...username ? [['user', username]] : []];
  const words = [
    subject.principal, mechanism, node, ...identities.flat(), ...declaredBy, ...rights,
    ...policies.flatMap(({ name, namespaces = [] }) => [name, policyWord(name), ...namespaces]),
    ...columns.filter((namespace) => policies.some((policy) => appliesIn(policy, namespace))),
  ];
  const [, account, resource = subject.principal] = /^arn:[^:]*:iam::([^:]*):(.*)$/.exec(subject.principal) ?? [];
  return `<tr${hidden ? ' hidden' : ''} data-words="${html(words.join(' ').toLowerCase())}">`
    + `<th scope="row">${html(resource)}<small>${html([account, mechanism].filter(Boolean).join(', '))}</small>`
    + cells.map((content) => `<td class="cell">${content}`).join('')
    + `<td>${identities.map(([kind, name]) => `<small>${kind} <code>${html(name)}</code></small>`).join('')}`
    + rights.map((right) => `<small class="right">${html(right)}</small>`).join('')
    + `<td>${declaredBy.map((name) => `<small>${html(name)}</small>`).join('')}`;
}

/** The policies that apply in a place, without those that another of them includes. */
function cell(policies: Policy[], namespace: string | undefined): string {
  const applying = policies.filter((policy) => appliesIn(policy, namespace));
  return applying.filter((policy) => !applying.some((other) => other !== policy && includes(other.name, policy.name)))
    .map(({ name, namespaces }) => label(name, namespace !== undefined && !namespaces?.includes(namespace))).join('');
}

function label(policy: string, wider: boolean = false): string {
  const word = policyWord(policy);
  return `<b class="${STOCK_WORDS.includes(word) ? word : 'other'}${wider ? ' wider' : ''}">${html(word)}</b>`;
}

function html(text: string): string {
  return printable(text).replace(/[&<>"']/g, (found) => `&#${found.charCodeAt(0)};`);
}
