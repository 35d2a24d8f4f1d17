/** The rules of routes. They refuse what the CRDs would refuse at deploy time. */
import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { checkRange, goDuration } from './values';
import { checkName } from '../../manifests/workload';
import { fail } from '../../private/diagnostics';
import { sortedEntries } from '../../private/key-order';
import { GatewayGrpcMatch, GatewayGrpcRule, GatewayRouteBackend, GatewayRouteMatch, GatewayRouteRule, GatewayRuleOptions } from '../route-options';

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'DELETE', 'CONNECT', 'OPTIONS', 'TRACE', 'PATCH'];

export interface Rule extends Record<string, unknown> {
  readonly name?: string;
  readonly matches?: unknown[];
  readonly filters?: unknown[];
}

export function httpRule(scope: IConstruct, rule: string, options: GatewayRouteRule): Rule {
  const { matches, timeout, backendTimeout, retry } = options;
  const [whole, attempt] = [timeout, backendTimeout].map((each) => each?.isUnresolved() ? undefined : each?.toMilliseconds());
  if (whole && attempt && attempt > whole) {
    fail(scope, `${rule} has a backendTimeout that is longer than its timeout. Shorten it.`);
  }
  checkRange(scope, `retry.attempts in ${rule}`, retry?.attempts, 1, 10);
  retry?.statusCodes?.forEach((code) => checkRange(scope, `one of retry.statusCodes in ${rule}`, code, 400, 599));
  const timeouts = { request: timeout && goDuration(timeout), backendRequest: backendTimeout && goDuration(backendTimeout) };
  return {
    ...anyRule(scope, rule, options, matches?.map((match) => renderMatch(scope, rule, match))),
    timeouts: timeout ?? backendTimeout ? timeouts : undefined,
    retry: retry && { attempts: retry.attempts, codes: retry.statusCodes, backoff: retry.backoff && goDuration(retry.backoff) },
  };
}

export function grpcRule(scope: IConstruct, rule: string, options: GatewayGrpcRule): Rule {
  return anyRule(scope, rule, options, options.matches?.map((match) => renderGrpcMatch(scope, rule, match)));
}

export function backendRefs(scope: IConstruct, place: string, backends: GatewayRouteBackend[], least: number): unknown[] {
  checkRange(scope, `the number of backends in ${place}`, backends.length, least, 16);
  return backends.map(({ serviceName, port, weight }) => {
    checkName(scope, `a serviceName in ${place}`, serviceName, 63);
    checkRange(scope, `a port in ${place}`, port, 1, 65535);
    checkRange(scope, `a weight in ${place}`, weight, 0, 1_000_000);
    return { name: serviceName, port, weight };
  });
}

function anyRule(scope: IConstruct, rule: string, { name, backends, filters }: GatewayRuleOptions, matches: unknown[] | undefined): Rule {
  if (!backends?.length && !filters?.length) {
    fail(scope, `${rule} has no backends and no filters, so it would answer with 500. Give one of them.`);
  }
  checkName(scope, `the name of ${rule}`, name);
  checkRange(scope, `the number of matches in ${rule}`, matches?.length, 1, 64);
  return { name, matches, filters, backendRefs: backends && backendRefs(scope, rule, backends, 0) };
}

function renderGrpcMatch(scope: IConstruct, rule: string, { service, method, headers }: GatewayGrpcMatch): unknown {
  const wrong = (text: string | undefined, form: RegExp): boolean => text !== undefined && !Token.isUnresolved(text) && !form.test(text);
  if (wrong(service, /^\.?[a-z_]\w*(\.[a-z_]\w*)*$/i) || wrong(method, /^[a-z_]\w*$/i)) {
    fail(scope, `${rule} matches the service '${service ?? ''}' and the method '${method ?? ''}'. Give names such as shop.v1.Cart and AddItem.`);
  }
  return { method: service ?? method ? { service, method } : undefined, headers: headers && renderHeaders(scope, rule, headers) };
}

function renderMatch(scope: IConstruct, rule: string, { path, pathPrefix, headers, method }: GatewayRouteMatch): unknown {
  const value = path ?? pathPrefix ?? '/';
  if (path !== undefined && pathPrefix !== undefined) {
    fail(scope, `a match in ${rule} has both path '${path}' and pathPrefix '${pathPrefix}'. Make it two matches.`);
  }
  if (!Token.isUnresolved(value) && (!/^\/([\w\-/.~!$&'()*+,;=:@]|%[0-9a-f]{2})*$/i.test(value) || /\/\/|\/\.\.?(\/|$)|%2f/i.test(value))) {
    fail(scope, `${rule} has the path '${value}'. Give an absolute, percent-encoded path with no query, and no empty, '.' or '..' segment.`);
  }
  if (method !== undefined && !Token.isUnresolved(method) && !METHODS.includes(method)) {
    fail(scope, `${rule} has the method '${method}'. Give one of ${METHODS.join(', ')}.`);
  }
  return { path: { type: path === undefined ? 'PathPrefix' : 'Exact', value }, method, headers: headers && renderHeaders(scope, rule, headers) };
}

function renderHeaders(scope: IConstruct, rule: string, headers: Record<string, string>): unknown[] {
  return sortedEntries(headers).map(([name, text]) => {
    if (!Token.isUnresolved(name) && (!/^[\w!#$%&'*+.^`|~-]{1,256}$/.test(name) || text === '')) {
      fail(scope, `${rule} matches the header '${name}' with '${text}'. Give the name of an HTTP header, and a value that is not empty.`);
    }
    return { name, value: text };
  });
}
