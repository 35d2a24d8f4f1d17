import type { Lookup, Problem } from './types';
import { proxyName } from '../../../contract/gateway';
import { LoadBalancer, loadBalancerOf, loadBalancerProblems } from '../../../contract/load-balancer';
import {
  PARAMETERS_KEY, PARAMETERS_LABEL, PARAMETERS_VERSION, type ProxyParameters, mergeParameters, proxyParametersProblems,
} from '../../../contract/proxy-parameters';
import { PROXY_PARAMETERS_YAML, readYamlData } from '../../../contract/yaml';
import { ConfigMap, LAST_PARAMETERS_KEY } from '../api/core';
import type { Gateway, GatewayClass, ParametersReference } from '../api/gateway';

type FindConfigMap = (namespace: string, name: string) => ConfigMap | undefined;

/** Its message goes into a status. */
class InvalidParametersError extends Error {}

/** While the parameters are invalid, the proxies go on with the last valid ones, which a replica that has just started finds too. */
export function settingsOf(
  gateway: Gateway, gatewayClass: GatewayClass, ipv6: boolean, lookup: Lookup,
): { loadBalancer: LoadBalancer; invalidParameters?: Problem } {
  const balancer = (parameters: ProxyParameters): LoadBalancer => loadBalancerOf(parameters, gateway.spec.infrastructure?.annotations ?? {}, ipv6);
  try {
    const loadBalancer = balancer(resolveParameters(parametersRefs(gateway, gatewayClass), (...place) => lookup.configMap(...place)));
    const problems = loadBalancerProblems(loadBalancer);
    if (problems.length > 0) {
      throw new InvalidParametersError(`The load balancer cannot be made: ${problems.join('; ')}`);
    }
    return { loadBalancer };
  } catch (error) {
    return { loadBalancer: balancer(lastValid(gateway, lookup)), invalidParameters: asProblem(error) };
  }
}

export function classProblem({ spec: { parametersRef } }: GatewayClass, lookup: Lookup): Problem | undefined {
  try {
    resolveParameters(parametersRef ? [parametersRef] : [], (...place) => lookup.configMap(...place));
    return undefined;
  } catch (error) {
    return asProblem(error);
  }
}

/** The class's reference, then the Gateway's own, which is always to its own namespace. */
export function parametersRefs({ metadata: { namespace }, spec }: Gateway, gatewayClass: GatewayClass): ParametersReference[] {
  const own = spec.infrastructure?.parametersRef;
  return [gatewayClass.spec.parametersRef, own && { ...own, namespace }].filter((ref) => ref !== undefined);
}

/** A later reference overrides an earlier one. */
export function resolveParameters(refs: ParametersReference[], find: FindConfigMap): ProxyParameters {
  return refs.map((ref) => read(ref, find)).reduce(mergeParameters, {});
}

function lastValid({ metadata: { namespace, name } }: Gateway, lookup: Lookup): ProxyParameters {
  try {
    const value = JSON.parse(lookup.configMap(namespace, proxyName(name))?.data?.[LAST_PARAMETERS_KEY] ?? '{}');
    return proxyParametersProblems(value).length === 0 ? value : {};
  } catch {
    return {};
  }
}

function asProblem(error: unknown): Problem {
  if (!(error instanceof InvalidParametersError)) {
    throw error;
  }
  return { reason: 'InvalidParameters', message: error.message };
}

function read({ group, kind, namespace, name }: ParametersReference, find: FindConfigMap): ProxyParameters {
  if (group !== '' || kind !== 'ConfigMap' || !namespace) {
    throw new InvalidParametersError(`parametersRef names ${kind} '${name}' in group '${group}'. Name a ConfigMap, in group '' and in a namespace`);
  }
  const refuse = (why: string): never => {
    throw new InvalidParametersError(`ConfigMap ${namespace}/${name} ${why}`);
  };
  const configMap = find(namespace, name) ?? refuse(`does not exist, or lacks the label ${PARAMETERS_LABEL}: "${PARAMETERS_VERSION}"`);
  const version = configMap.metadata.labels?.[PARAMETERS_LABEL];
  if (version === undefined) {
    refuse(`lacks the label ${PARAMETERS_LABEL}: "${PARAMETERS_VERSION}"`);
  }
  if (version !== PARAMETERS_VERSION) {
    refuse(`has the label ${PARAMETERS_LABEL}: "${version}", and this release reads version "${PARAMETERS_VERSION}"`);
  }
  const text: string = configMap.data?.[PARAMETERS_KEY] ?? refuse(`has no key '${PARAMETERS_KEY}'`);
  let value: unknown;
  try {
    value = readYamlData(text, PROXY_PARAMETERS_YAML) ?? {};
  } catch (error) {
    refuse(`cannot be read: ${(error as Error).message}`);
  }
  const problems = proxyParametersProblems(value);
  return problems.length === 0 ? value as ProxyParameters : refuse(`is invalid: ${problems.slice(0, 5).join('; ')}`);
}
