import { Token } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { checkRange } from './settings';
import { checkName } from '../../manifests/workload';
import { fail } from '../../private/diagnostics';
import { sortedEntries } from '../../private/key-order';
import { GatewayRouteMatch, GatewayRouteRule } from '../gateway-options';

const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'DELETE', 'CONNECT', 'OPTIONS', 'TRACE', 'PATCH'];

/** An HTTPRoute's rules. It refuses what the CRD would refuse at deploy time. */
export function routeRules(scope: IConstruct, rules: GatewayRouteRule[]): unknown[] {
  checkRange(scope, 'the number of rules', rules.length, 1, 16);
  return rules.map(({ matches, backends, filters }, index) => {
    const rule = `rules[${index}]`;
    if (!backends?.length && !filters?.length) {
      fail(scope, `${rule} has no backends and no filters, so it would answer with 500. Give one of them.`);
    }
    checkRange(scope, `the number of matches in ${rule}`, matches?.length, 1, 64);
    checkRange(scope, `the number of backends in ${rule}`, backends?.length, 0, 16);
    return {
      matches: matches?.map((match) => renderMatch(scope, rule, match)),
      filters,
      backendRefs: backends?.map(({ serviceName, port, weight }) => {
        checkName(scope, `a serviceName in ${rule}`, serviceName, 63);
        checkRange(scope, `a port in ${rule}`, port, 1, 65535);
        checkRange(scope, `a weight in ${rule}`, weight, 0, 1_000_000);
        return { name: serviceName, port, weight };
      }),
    };
  });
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
  return {
    path: { type: path === undefined ? 'PathPrefix' : 'Exact', value },
    method,
    headers: headers && sortedEntries(headers).map(([name, text]) => {
      if (!Token.isUnresolved(name) && (!/^[\w!#$%&'*+.^`|~-]{1,256}$/.test(name) || text === '')) {
        fail(scope, `${rule} matches the header '${name}' with '${text}'. Give the name of an HTTP header, and a value that is not empty.`);
      }
      return { name, value: text };
    }),
  };
}
