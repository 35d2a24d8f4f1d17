import { Duration, SizeRoundingBehavior } from 'aws-cdk-lib';
import { IConstruct } from 'constructs';
import { goDuration, withoutTokens } from './values';
import { ANNOTATIONS } from '../../contract/apply';
import { PolicyTarget, TRAFFIC_POLICY, TrafficPolicySpec, trafficPolicyProblems } from '../../contract/traffic-policy';
import { failOn } from '../../private/diagnostics';
import { withSortedKeys } from '../../private/key-order';
import { TrafficPolicyOptions } from '../traffic-policy';

const OPTIONS: readonly (keyof TrafficPolicyOptions)[] = [
  'jwt', 'allowAddresses', 'denyAddresses', 'rateLimit', 'authorizer', 'sessionAffinity', 'compression', 'maxRequestBody',
];

/** The props that the resource has under other names. */
const PROP_NAMES = {
  'addresses.allow': 'allowAddresses',
  'addresses.deny': 'denyAddresses',
  'jwt, addresses,': 'jwt, allowAddresses, denyAddresses,',
  'maxRequestBodyBytes': 'maxRequestBody',
};

/** Checks the options that were given as `prop`, and copies them. */
export function policySpec(scope: IConstruct, prop: string, options: TrafficPolicyOptions): TrafficPolicySpec {
  failOn(scope, untypedProblems(prop, options));
  const { allowAddresses: allow, denyAddresses: deny, rateLimit, authorizer, sessionAffinity, compression } = options;
  const spec: TrafficPolicySpec = withSortedKeys({
    jwt: options.jwt?._spec,
    addresses: allow ?? deny ? { allow, deny } : undefined,
    rateLimit: rateLimit && { ...rateLimit, per: goDuration(rateLimit.per ?? Duration.seconds(1)) },
    authorizer: authorizer && {
      protocol: authorizer.grpc ? 'GRPC' : 'HTTP',
      backendRef: { name: authorizer.serviceName, port: authorizer.port },
      pathPrefix: authorizer.pathPrefix,
      timeout: authorizer.timeout && goDuration(authorizer.timeout),
      headersToBackend: authorizer.headersToBackend,
    },
    sessionAffinity: sessionAffinity && { cookie: sessionAffinity.cookieName, ttl: sessionAffinity.ttl && goDuration(sessionAffinity.ttl) },
    compression: compression && { algorithms: compression },
    maxRequestBodyBytes: options.maxRequestBody?.toBytes({ rounding: SizeRoundingBehavior.NONE }),
  });
  failOn(scope, trafficPolicyProblems(withoutTokens(spec), prop).map((problem) =>
    Object.entries(PROP_NAMES).reduce((message, [field, name]) => message.replace(field, name), problem)));
  return spec;
}

/** Plain JavaScript has no compiler to catch these, and a guard that is misspelt would be left out. */
function untypedProblems(prop: string, options: TrafficPolicyOptions): string[] {
  const unknown = Object.keys(options).filter((key) => !(OPTIONS as readonly string[]).includes(key));
  return [
    ...unknown.map((key) => `${prop} has the unknown option '${key}'. Use any of ${OPTIONS.join(', ')}`),
    ...options.jwt && !options.jwt._spec ? [`${prop}.jwt must be a JwtGuard, such as JwtGuard.fromKeysUrl(...)`] : [],
    ...options.maxRequestBody !== undefined && !options.maxRequestBody.toBytes ? [`${prop}.maxRequestBody must be a Size`] : [],
  ];
}

/** It is applied before what it guards, and deleted after it. */
export function policyManifest(namespace: string, name: string, spec: TrafficPolicySpec, target?: PolicyTarget): Record<string, unknown> {
  const annotations = { [ANNOTATIONS.applyOrder]: '-1', [ANNOTATIONS.deleteOrder]: '1' };
  return { ...TRAFFIC_POLICY, metadata: { namespace, name, annotations }, spec: { ...spec, targetRefs: target && [target] } };
}
