/** The script of the HTML report. It filters the table, and answers questions with the same engine as the CLI. */
import { InputError } from '../../review/errors';
import { ClusterAccess } from '../../review/model/access';
import { headingOf, placeInWords } from '../../review/model/names';
import { PathStep, allUnread, unreadInWords, whoCan, whoCanByListing, whoCanSomewhere } from '../../review/rights/answers';
import { Authorizer } from '../../review/rights/authorizer';
import { Paths } from '../../review/rights/paths';
import { parseQuestion, requestInWords } from '../../review/rights/question';
import { inWords } from '../../review/words';

/** The little of the DOM that this uses. Its own types would be global, and change those of the programs. */
interface PageElement {
  hidden: boolean;
  textContent: string;
  value: string;
  readonly dataset: Record<string, string>;
  append(...children: (PageElement | string)[]): void;
  replaceChildren(...children: PageElement[]): void;
  addEventListener(type: string, listener: (event: { preventDefault(): void }) => void): void;
}

declare const document: {
  createElement(tag: string): PageElement;
  querySelector(selector: string): PageElement;
  querySelectorAll(selector: string): Iterable<PageElement>;
};

interface Item {
  readonly label: string;
  readonly path: PathStep[];
}

const find = (selector: string): PageElement => document.querySelector(selector);
/** Laying out is what takes a browser's time, so more than this is shown only on request. */
const MAX_SHOWN = Number(find('main').dataset.shown);

let authorizers: Authorizer[] | undefined;

function clusters(): Authorizer[] {
  const models: (ClusterAccess & { labels: [string, string][] })[] = authorizers ? [] : JSON.parse(find('#model').textContent);
  return authorizers ??= models.map((model) => new Authorizer({ ...model, labels: new Map(model.labels) }));
}

/** Text is only ever appended as text. */
function element(tag: string, ...children: (PageElement | string)[]): PageElement {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function section({ cluster }: Authorizer, title: string, items: Item[], remarks: string[]): PageElement {
  const list = element('div');
  const more = element('button', `Show all ${items.length}`);
  const show = (some: Item[]): void => some.forEach(({ label, path }) => list.append(element('details', element('summary', label),
    element('ol', ...path.map(({ text, declaredBy }) => element('li', `${text} `, element('small', declaredBy.join(', '))))))));
  show(items.slice(0, MAX_SHOWN));
  more.hidden = items.length <= MAX_SHOWN;
  more.addEventListener('click', () => {
    show(items.slice(MAX_SHOWN));
    more.hidden = true;
  });
  const heading = headingOf(cluster);
  const where = element('small', `${heading.name} (${placeInWords(heading)})`);
  return element('section', element('h3', `${items.length} ${title} `, where), list, more, ...remarks.map((remark) => element('p', remark)));
}

function ask(): void {
  const [verb, resource, namespace] = ['#verb', '#resource', '#namespace'].map((id) => find(id).value.trim());
  try {
    const request = parseQuestion({ verb, resource, namespace: namespace || undefined }, () => clusters().flatMap(({ roles }) => roles.allRules));
    find('#answers').replaceChildren(...clusters().map((authorizer) => {
      const items = whoCan(authorizer, request).map(({ principal, answer, path }) => ({ label: answer === 'yes' ? principal : `${principal} (perhaps)`, path }));
      const [somewhere, listing] = [whoCanSomewhere(authorizer, request), whoCanByListing(authorizer, request)];
      return section(authorizer, `may ${requestInWords(request)}`, items, [
        ...somewhere.length > 0 ? [`Only in some namespaces: ${inWords(somewhere, 5)}.`] : [],
        ...listing.length > 0 ? [`By list or watch, which show the same: ${inWords(listing, 5)}.`] : [],
        ...authorizer.unreadFor(request).map((each) => `Not read: ${unreadInWords(each, authorizer.cluster)}.`),
      ]);
    }));
  } catch (error) {
    if (!(error instanceof InputError)) {
      throw error;
    }
    find('#answers').replaceChildren(element('p', error.message));
  }
}

function showAdmins(): void {
  find('#answers').replaceChildren(...clusters().map((authorizer) => {
    const items = new Paths(authorizer).routes().map(({ principal, direct, path }) => ({ label: direct ? principal : `${principal} (in steps)`, path }));
    return section(authorizer, 'are, or can become, a cluster admin', items, allUnread(authorizer).map((what) => `Not read: ${what}.`));
  }));
}

const rows = [...document.querySelectorAll('tbody tr')];

function filter(limit: number): void {
  const words = find('#filter').value.toLowerCase().split(/\s+/);
  let matches = 0;
  for (const row of rows) {
    row.hidden = !words.every((word) => row.dataset.words.includes(word)) || ++matches > limit;
  }
  find('output').value = `${matches} of ${rows.length} principals`;
  find('#more').hidden = matches <= limit;
}

find('#filter').addEventListener('input', () => filter(MAX_SHOWN));
find('#more').addEventListener('click', () => filter(Infinity));
find('#admins').addEventListener('click', showAdmins);
find('form').addEventListener('submit', (event) => {
  event.preventDefault();
  ask();
});
filter(MAX_SHOWN);
