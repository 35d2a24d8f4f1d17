/** What some permits allow beyond others, in a reviewer's words and as exact rules. */
import { Permit, covers } from './authorizer';
import { Request, allows } from './request';
import { NODE_AUTHORIZER, RuleSet } from './roles';
import { Rule } from '../../contract/rbac';
import { plural, typeOf } from '../../contract/resource-types';
import { groupBy, sortedSet } from '../model/access';
import { compareText, inWords } from '../words';

export interface Ability {
  /** Such as `read Secrets in payments`. */
  readonly text: string;
  /** The same without the place. */
  readonly action: string;
  /** Names or patterns. Absent: the whole cluster. */
  readonly namespaces?: string[];
  /** Empty if they could not be read. */
  readonly rules: Rule[];
}

interface Summary {
  readonly words: string;
  readonly rules: Rule[];
}

const READS = ['get', 'list', 'watch'];
const WRITES = ['create', 'update', 'patch', 'delete'];
const MAX_NAMED = 4;

/** What a reviewer must not miss comes first, and so is never among "3 more". */
const SENSITIVE = [
  '*', 'secrets', 'clusterrolebindings', 'clusterroles', 'rolebindings', 'roles', 'mutatingwebhookconfigurations', 'nodes/proxy', 'pods/exec',
  'serviceaccounts/token', 'users', 'groups', 'pods', 'deployments', 'serviceaccounts', 'configmaps', 'services',
];
const PHRASES: Record<string, [verbs: string[], words: string] | undefined> = {
  'pods/exec': [['create', 'get', '*'], 'run commands in pods'],
  'serviceaccounts/token': [['create', '*'], 'make tokens of ServiceAccounts'],
};

/** Keeps what it has worked out, since many subjects have the same roles. */
export class Abilities {
  private readonly ids = new Map<RuleSet, number>();
  private readonly idsByContent = new Map<string, number>();
  private readonly summaries = new Map<string, Summary | undefined>();

  /** Equal for sets with equal rules, in whichever revision of a cluster. */
  public idOf(set: RuleSet): number {
    let id = this.ids.get(set);
    if (id === undefined) {
      const content = set.unread === undefined ? JSON.stringify(set.rules.map(({ rule }) => rule)) : set.name;
      id = this.idsByContent.get(content) ?? this.idsByContent.size;
      this.idsByContent.set(content, id);
      this.ids.set(set, id);
    }
    return id;
  }

  /** What `permits` allow and `others` do not. The whole cluster comes first. */
  public beyond(permits: Permit[], others: Permit[]): Ability[] {
    const real = (all: Permit[]): Permit[] => all.filter(({ set }) => set !== NODE_AUTHORIZER);
    const [own, rest] = [real(permits), real(others)];
    const restByScope = groupBy(rest, ({ scope }) => (scope === undefined || scope.includes('*') ? '*' : scope));
    const wide = own.filter(({ scope }) => scope === undefined);
    const places = new Map<Summary, string[]>();
    for (const [scope, here] of groupBy(own, (permit) => permit.scope ?? '')) {
      const namespace = scope || undefined;
      const covering = [...restByScope.get('*') ?? [], ...restByScope.get(scope) ?? [], ...namespace ? wide : []]
        .filter((other) => covers(other.scope, namespace));
      const summary = this.summarize(here, covering, namespace !== undefined);
      if (summary) {
        places.set(summary, places.get(summary) ?? []).get(summary)!.push(scope);
      }
    }
    return [...places].map(([{ words, rules }, scopes]): Ability => {
      const namespaces = scopes[0] === '' ? undefined : scopes.sort();
      return { text: `${words}${words.includes(';') ? '; all' : ''} in ${namespaces ? inWords(namespaces, 5) : 'the whole cluster'}`, action: words, namespaces, rules };
    }).sort((a, b) => compareText(a.namespaces?.[0] ?? '', b.namespaces?.[0] ?? ''));
  }

  private summarize(permits: Permit[], covering: Permit[], inNamespace: boolean): Summary | undefined {
    const covered = new Set(covering.map(({ set }) => this.idOf(set)));
    const sets = permits.map(({ set }) => set).filter((set) => !covered.has(this.idOf(set)));
    if (sets.length === 0) {
      return undefined;
    }
    const key = `${inNamespace} ${sets.map((set) => this.idOf(set)).sort()} ${[...covered].sort()}`;
    if (!this.summaries.has(key)) {
      const otherRules = [...new Set(covering.map(({ set }) => set))].flatMap(({ rules }) => rules.map(({ rule }) => rule));
      const isCovered = (request: Request): boolean => otherRules.some((rule) => allows(rule, request));
      const requests = sets.flatMap(({ rules }) => rules.flatMap(({ rule }) => requestsOf(rule)))
        .filter((request) => (!inNamespace || countsInNamespace(request)) && !isCovered(request));
      const unread = isCovered({ verb: '*', group: '*', resource: '*' }) ? [] : sets.filter((set) => set.unread !== undefined);
      const rules = compact(requests);
      const phrases = [...phrasesOf(rules), ...unread.map(({ name }) => `do whatever ${name} allows`)];
      this.summaries.set(key, phrases.length > 0 ? { words: phrases.join('; '), rules } : undefined);
    }
    return this.summaries.get(key);
  }
}

/** A star stays a star, which only another star covers. */
function requestsOf({ verbs, apiGroups = [], resources = [], resourceNames, nonResourceURLs = [] }: Rule): Request[] {
  const names = resourceNames?.length ? resourceNames : [undefined];
  return verbs.flatMap((verb): Request[] => [
    ...nonResourceURLs.map((url) => ({ verb, url })),
    ...apiGroups.flatMap((group) => resources.flatMap((resource) => names.map((name) => ({ verb, group, resource, name })))),
  ]);
}

function countsInNamespace({ verb, url, group = '', resource = '' }: Request): boolean {
  const isAsked = resource.startsWith('namespaces') || (resource === 'clusterroles' && (verb === 'bind' || verb === '*'));
  return url === undefined && (typeOf(group, resource)?.namespaced !== false || isAsked);
}

/** One rule for each resource and set of verbs. */
function compact(requests: Request[]): Rule[] {
  const targets = [...groupBy(requests, ({ url, group, resource, name }) => JSON.stringify([url, group, resource, name])).values()]
    .map((same) => ({ ...same[0], verbs: sortedSet(same.map(({ verb }) => verb)) }));
  return [...groupBy(targets, ({ url, group, resource, name, verbs }) => JSON.stringify([url, group, resource, name === undefined, verbs])).values()]
    .map((same): Rule => {
      const [{ url, group, resource, name, verbs }] = same;
      const resourceNames = name === undefined ? undefined : same.map((each) => each.name!);
      return url === undefined ? { verbs, apiGroups: [group!], resources: [resource!], resourceNames } : { verbs, nonResourceURLs: [url] };
    });
}

function phrasesOf(rules: Rule[]): string[] {
  const nameOf = ({ apiGroups, resources }: Rule): string => `${apiGroups}/${resources}`;
  if (rules.some((rule) => nameOf(rule) === '*/*' && rule.verbs.includes('*') && !rule.resourceNames)) {
    return ['do anything'];
  }
  // No server has served that group since 1.22.
  const served = rules.filter(({ apiGroups }) => apiGroups?.[0] !== 'extensions');
  const whole = new Set(served.map(nameOf));
  const rank = ({ resources = [''] }: Rule): number => (SENSITIVE.includes(resources[0]) ? SENSITIVE.indexOf(resources[0]) : SENSITIVE.length);
  const shown = (served.length > 0 ? served : rules)
    .filter((rule) => !/\/(status|scale|rollback)$/.test(nameOf(rule)) || !whole.has(nameOf(rule).replace(/\/\w+$/, '')))
    .sort((a, b) => rank(a) - rank(b));
  const parts = shown.flatMap((rule): { verbs: string; noun?: string; isMinor?: boolean }[] => {
    const [verbs, phrase] = PHRASES[rule.resources?.[0] ?? ''] ?? [];
    if (phrase && !rule.resourceNames && rule.verbs.some((verb) => verbs!.includes(verb))) {
      return [{ verbs: phrase }];
    }
    return verbsInWords(rule).map((words) => ({ verbs: words, noun: nounOf(rule), isMinor: words === 'read' && rank(rule) === SENSITIVE.length }));
  });
  const phrases = [...groupBy(parts, ({ verbs }) => verbs)];
  // Beside a long list of what may be changed, a list of harmless reads is noise.
  const isLong = phrases.some(([verbs, same]) => verbs === 'read and change' && same.length > MAX_NAMED);
  return phrases.filter(([, same]) => !isLong || !same.every(({ isMinor }) => isMinor))
    .map(([verbs, same]) => `${verbs} ${inWords([...new Set(same.flatMap(({ noun }) => noun ?? []))], MAX_NAMED)}`.trim());
}

function verbsInWords({ verbs, nonResourceURLs }: Rule): string[] {
  if (verbs.includes('*')) {
    return ['do anything to'];
  }
  if (nonResourceURLs) {
    return [inWords(verbs)];
  }
  const writes = WRITES.filter((verb) => verbs.includes(verb) || (verb === 'delete' && verbs.includes('deletecollection')));
  const usual = [...verbs.some((verb) => READS.includes(verb)) ? ['read'] : [], ...writes.length === WRITES.length ? ['change'] : writes];
  const special = verbs.filter((verb) => ![...READS, ...WRITES, 'deletecollection'].includes(verb));
  return [...special, ...usual.length > 0 ? [inWords(usual)] : []];
}

function nounOf({ apiGroups: [group] = [''], resources: [resource] = [''], resourceNames, nonResourceURLs }: Rule): string {
  if (nonResourceURLs) {
    return nonResourceURLs[0];
  }
  const kind = resource.includes('/') ? undefined : typeOf(group === '*' ? '' : group, resource)?.kind;
  const groupName = { '*': 'any group', '': 'the core group' }[group] ?? group;
  let noun = kind ? plural(kind) : resource.replace(/^[^/]*/, (type) => (typeOf(group, type) || group === '' ? type : `${type}.${group}`));
  if (resource.startsWith('*/')) {
    noun = `the ${resource.slice(2)} of anything${group === '*' ? '' : ` in ${groupName}`}`;
  } else if (resource === '*') {
    noun = group === '*' ? 'everything' : `everything of ${groupName}`;
  }
  return resourceNames ? `${noun} named ${inWords(resourceNames, 3)}` : noun;
}
