/** Names, numbers and durations, as the gateway's constructs check and write them. */
import { isIP } from 'node:net';
import { Duration, Token, Tokenization } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { UNKNOWN } from '../../contract/arn';
import { isDnsSubdomain } from '../../contract/dns';
import { podSettingsProblems } from '../../contract/pods';
import { checkName } from '../../manifests/workload';
import { fail, failOn } from '../../private/diagnostics';
import { withSortedKeys } from '../../private/key-order';
import { masked } from '../../private/tokens';

type Labels = Record<string, string>;

/** The name that was given, or one from the construct's id. */
export function objectName(scope: IConstruct, name: string | undefined): string {
  const result = name ?? scope.node.id.replace(/([a-z0-9])([A-Z])/g, '$1-$2').toLowerCase().replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');
  checkName(scope, 'name', result);
  return result;
}

export function checkRange(scope: IConstruct, prop: string, value: number | undefined, least: number, most: number): void {
  if (value !== undefined && !Token.isUnresolved(value) && !(Number.isInteger(value) && value >= least && value <= most)) {
    fail(scope, `${prop} is ${value}. Give a whole number from ${least} to ${most}.`);
  }
}

export function checkHostname(scope: IConstruct, prop: string, value: string | undefined): void {
  if (value === undefined || Token.isUnresolved(value)) {
    return;
  }
  if (value.length > 253 || isIP(value) || !isDnsSubdomain(value.replace(/^\*\./, ''))) {
    fail(scope, `${prop} is '${value}'. Give a DNS name in lower case with no port, such as app.example.com or *.example.com.`);
  }
}

/** An object's labels and annotations, checked and copied. */
export function objectMetadata(scope: IConstruct, props: { labels?: Labels; annotations?: Labels }): { labels?: Labels; annotations?: Labels } {
  const metadata = withSortedKeys({ labels: props.labels, annotations: props.annotations });
  failOn(scope, podSettingsProblems(withoutTokens(metadata), ''));
  return metadata;
}

/** As the Gateway API writes one, where a number has five digits at most. */
export function goDuration(duration: Duration): string {
  if (duration.isUnresolved()) {
    return `${Tokenization.stringifyNumber(duration.toSeconds())}s`;
  }
  const millis = duration.toMilliseconds();
  const parts = { h: Math.floor(millis / 3_600_000), m: Math.floor(millis / 60_000) % 60, s: Math.floor(millis / 1000) % 60, ms: millis % 1000 };
  return Object.entries(parts).filter(([, amount]) => amount > 0).map(([unit, amount]) => `${amount}${unit}`).join('') || '0s';
}

/** Plain data as the rules in contract/ take it. A number that is known only at deploy time becomes one that every rule admits. */
export function withoutTokens<T>(value: T): T {
  return JSON.parse(JSON.stringify(value, (key, each) => {
    if (typeof each === 'number' && Token.isUnresolved(each)) {
      return key === 'maxReplicas' ? 10_000 : 1;
    }
    if (Array.isArray(each) && Token.isUnresolved(each)) {
      return [UNKNOWN];
    }
    return typeof each === 'string' ? masked(each) : each;
  }));
}

/** The Gateway API's way to admit the object's own namespace, some, or all. */
export function namespaceSelection(own: string, names: ReadonlySet<string>): object {
  if (names.has('*')) {
    return { from: 'All' };
  }
  const selector = { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: [...names].sort() }] };
  return names.size === 1 && names.has(own) ? { from: 'Same' } : { from: 'Selector', selector };
}
