/** A request as an authorizer sees it, and whether a rule allows it, by the API server's own logic. */
import { Rule } from '../../contract/rbac';
import { matchesGlob } from '../glob';

export interface Request {
  readonly verb: string;
  /** Set for a path that is no resource. The fields below are then absent. */
  readonly url?: string;
  readonly group?: string;
  /** With its subresource, as in `pods/exec`. */
  readonly resource?: string;
  readonly name?: string;
  /** Absent: the whole cluster. */
  readonly namespace?: string;
}

const PLACEHOLDERS = /\$\{[^}]*\}/g;

/** It ignores the namespace, which is the binding's to judge. */
export function allows(rule: Rule, request: Request): boolean {
  return allowsSomeName(rule, request) && (request.url !== undefined || !rule.resourceNames?.length || rule.resourceNames.includes(request.name ?? ''));
}

/** Whether a rule allows the request for any object at all. */
export function allowsSomeName({ verbs, apiGroups, resources, nonResourceURLs }: Rule, { verb, url, group = '', resource = '' }: Request): boolean {
  if (!has(verbs, verb)) {
    return false;
  }
  if (url !== undefined) {
    return nonResourceURLs?.some((each) => each === url || (each.endsWith('*') && url.startsWith(each.replace(/\*+$/, '')))) ?? false;
  }
  if (!has(apiGroups, group)) {
    return false;
  }
  const slash = resource.indexOf('/');
  return has(resources, resource) || (slash >= 0 && (resources?.includes(`*${resource.slice(slash)}`) ?? false));
}

/** Whether a rule could allow the request once its placeholders have their values. */
export function mightAllow(rule: Rule, request: Request): boolean {
  const fill = (list: string[] | undefined, value: string | undefined): string[] | undefined =>
    list?.map((item) => (value !== undefined && mightEqual(item, value) ? value : item));
  return allows({
    verbs: fill(rule.verbs, request.verb)!,
    apiGroups: fill(rule.apiGroups, request.group),
    resources: fill(rule.resources, request.resource),
    resourceNames: fill(rule.resourceNames, request.name),
    nonResourceURLs: fill(rule.nonResourceURLs, request.url),
  }, request);
}

/** Whether text with placeholders could turn out to be a value. */
export function mightEqual(text: string, value: string): boolean {
  return text.includes('${') && matchesGlob(text.replace(PLACEHOLDERS, '*'), value);
}

export function allowsEverything(rule: Rule): boolean {
  return allows(rule, { verb: '*', group: '*', resource: '*' });
}

function has(list: string[] | undefined, value: string): boolean {
  return list !== undefined && (list.includes(value) || list.includes('*'));
}
