/** Reads a question that is written as for `kubectl auth can-i`. */
import { Request } from './request';
import { isDnsLabel } from '../../contract/dns';
import { Rule } from '../../contract/rbac';
import { KNOWN_TYPES, plural, typeOf } from '../../contract/resource-types';
import { InputError } from '../errors';
import { sortedSet } from '../model/access';
import { inWords } from '../words';

export interface Question {
  readonly verb: string;
  /** `TYPE[.GROUP][/NAME]`, or a path such as `/metrics`. */
  readonly resource: string;
  readonly subresource?: string;
  readonly namespace?: string;
}

const VERBS = 'get list watch create update patch delete deletecollection impersonate bind escalate approve sign attest use proxy *'.split(' ');
const URL_VERBS = 'get head post put patch delete options *'.split(' ');

/** To kubectl `pods/exec` is a pod named exec. Nobody means that, and the answer would mislead. */
const SUBRESOURCES = new RegExp('^(pods/(attach|binding|ephemeralcontainers|eviction|exec|log|portforward|proxy|resize)|services/proxy'
  + '|nodes/(log|metrics|proxy|stats)|serviceaccounts/token|namespaces/finalize|certificatesigningrequests/approval'
  + '|(?!secrets/|configmaps/|namespaces/|serviceaccounts/)[^/]+/(scale|status))$');

/**
 * A misspelt word is an error, since "nobody may" would be believed.
 *
 * @param rules all that the clusters have, whose own verbs and custom resources are then known words too
 */
export function parseQuestion(question: Question, rules: () => Rule[]): Request {
  const { resource, subresource, namespace } = question;
  const isUrl = resource.startsWith('/');
  const known = isUrl ? URL_VERBS : VERBS;
  const verb = known.includes(question.verb.toLowerCase()) ? question.verb.toLowerCase() : question.verb;
  if (!known.includes(verb) && !rules().some(({ verbs }) => verbs.includes(verb))) {
    throw new InputError(`'${verb}' is no verb of Kubernetes, and no rule has it. Give one of ${known.join(', ')}.`);
  }
  if (namespace !== undefined && !isDnsLabel(namespace)) {
    throw new InputError(`'${namespace}' is not the name of a namespace. Give one name, or none for the whole cluster.`);
  }
  if (isUrl) {
    if (subresource !== undefined) {
      throw new InputError(`${resource} is a path, which has no subresource. Leave out '${subresource}'.`);
    }
    return { verb, url: resource };
  }

  const [typeName, afterSlash] = resource.split(/\/(.*)/s);
  const type = findType(typeName.toLowerCase(), rules);
  const isSubresource = subresource === undefined && SUBRESOURCES.test(`${type.resource}/${afterSlash}`);
  const part = isSubresource ? afterSlash : subresource;
  const name = isSubresource ? undefined : afterSlash || undefined;
  const request = { verb, group: type.group, resource: part ? `${type.resource}/${part}` : type.resource, name };
  if (type.group === '' && type.resource === 'namespaces') {
    // The API server takes a request for one namespace to be in it.
    const one = ['list', 'create', 'deletecollection'].includes(verb) ? undefined : name ?? namespace;
    return { ...request, name: one, namespace: one };
  }
  const inNamespace = typeOf(type.group, type.resource)?.namespaced !== false || verb === 'bind';
  return { ...request, namespace: inNamespace ? namespace : undefined };
}

function findType(text: string, rules: () => Rule[]): { group: string; resource: string } {
  if (text === '*') {
    return { group: '*', resource: '*' };
  }
  const [name, rest] = text.split(/\.(.*)/s);
  const group = rest?.replace(/^v\d+((alpha|beta)\d+)?(\.|$)/, '');
  const builtIn = KNOWN_TYPES.find((type) => (group ?? type.group) === type.group
    && (type.resource === name || type.kind.toLowerCase() === name || type.shortNames.includes(name)));
  if (builtIn) {
    return builtIn;
  }
  const named = rules().flatMap(({ apiGroups = [], resources = [] }) => resources.map((each) => each.split('/')[0])
    .filter((each) => each === name || each === plural(name))
    .flatMap((each) => apiGroups.filter((other) => (group ?? other) === other).map((other) => `${each}.${other}`)));
  const found = sortedSet(named);
  if (found.length > 1) {
    throw new InputError(`'${text}' could mean ${inWords(found, 5)}. Give one of those.`);
  }
  const namesake = KNOWN_TYPES.find((type) => type.resource === name);
  // The group of a custom resource has a dot, and is not one of Kubernetes' own.
  const couldBeCustom = group?.includes('.') && !(namesake && /(^|\.)k8s\.io$/.test(group));
  if (found.length === 0 && (name === '' || !(couldBeCustom || (name === '*' && KNOWN_TYPES.some((type) => type.group === group))))) {
    const fix = namesake ? `Write ${name}${namesake.group && `.${namesake.group}`}` : 'Check the spelling, or give its group, as in widgets.example.com';
    throw new InputError(`'${text}' is no resource of Kubernetes, and no rule has it. ${fix}.`);
  }
  const [resource, foundGroup] = (found[0] ?? `${name}.${group}`).split(/\.(.*)/s);
  return { group: foundGroup, resource };
}

/** The request as it was understood, such as `create pods/exec in shop`. */
export function requestInWords({ verb, url, group, resource = '', name, namespace }: Request): string {
  if (url !== undefined) {
    return `${verb} ${url}`;
  }
  const [type, part] = resource.split(/\/(.*)/s);
  const what = `${type}${group && group !== '*' ? `.${group}` : ''}${part ? `/${part}` : ''}${name ? ` named ${name}` : ''}`;
  return `${verb} ${what} ${namespace === undefined ? 'in the whole cluster' : `in ${namespace}`}`;
}
