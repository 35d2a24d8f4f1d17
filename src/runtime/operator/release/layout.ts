import * as path from 'node:path';
import { Source } from '../generate/types';
import { failed } from '../result';

export interface Layout {
  /** Clean, and empty for the root. */
  readonly folder: string;
  readonly isChart: boolean;
}

/** A link of such a name would have been rendered, had it led anywhere. */
const RENDERED_NAME = /\.(ya?ml|json|tpl|tgz)$|(^|\/)(templates|charts|crds)(\/|$)/;

/** Finds the folder to render. A packed chart is one folder with a Chart.yaml, and needs no path. */
export function layoutOf({ files, brokenLinks = [] }: Source, given: string = ''): Layout {
  let folder = path.posix.normalize(`./${given}`).replace(/^\.\/?$|\/$/, '');
  const holdsChart = (): boolean => files.has(path.posix.join(folder, 'Chart.yaml'));
  if (folder === '' && !holdsChart()) {
    const tops = new Set([...files.keys()].map((name) => name.split('/')[0]));
    const [top] = tops;
    folder = tops.size === 1 && files.has(`${top}/Chart.yaml`) ? top : '';
  }
  const broken = brokenLinks.find((link) => isWithin(folder, link) && RENDERED_NAME.test(link.slice(folder.length)));
  if (broken !== undefined) {
    throw failed('InvalidSource', `The source's ${JSON.stringify(broken.slice(0, 200))} is a link to nothing. Correct it or remove it.`);
  }
  return { folder, isChart: holdsChart() };
}

export function isWithin(folder: string, name: string): boolean {
  return folder === '' || name.startsWith(`${folder}/`);
}
