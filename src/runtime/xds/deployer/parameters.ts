import {
  PARAMETERS_KEY, PARAMETERS_LABEL, PARAMETERS_VERSION, type ProxyParameters, proxyParametersProblems,
} from '../../../contract/proxy-parameters';
import { PROXY_PARAMETERS_YAML, readYamlData } from '../../../contract/yaml';
import type { KubeObject } from '../../kube';
import type { ManagedGateway } from '../managed-gateway';

/** Its message goes into the Gateway's status. */
export class InvalidParametersError extends Error {}

export interface ParametersRef {
  readonly group: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

/** The class's reference, then the Gateway's own, which is always to its own namespace. */
export function parametersRefs({ gatewayClass, object, namespace }: ManagedGateway): ParametersRef[] {
  const own = object.spec.infrastructure?.parametersRef;
  return [gatewayClass.spec.parametersRef, own && { ...own, namespace }].filter((ref) => ref !== undefined);
}

/** A later reference overrides an earlier one field by field, and inside `pods` and `service` too. Service annotations are merged. */
export function resolveParameters(refs: ParametersRef[], find: (namespace: string, name: string) => KubeObject | undefined): ProxyParameters {
  return refs.map((ref) => read(ref, find)).reduce((base, own) => ({
    ...base,
    ...own,
    ...(base.pods || own.pods) && { pods: { ...base.pods, ...own.pods } },
    service: { ...base.service, ...own.service, annotations: { ...base.service?.annotations, ...own.service?.annotations } },
  }), {});
}

function read({ group, kind, namespace, name }: ParametersRef, find: Parameters<typeof resolveParameters>[1]): ProxyParameters {
  if (group !== '' || kind !== 'ConfigMap' || !namespace) {
    throw new InvalidParametersError(`parametersRef names ${kind} '${name}' in group '${group}'. Name a ConfigMap, in group '' and in a namespace`);
  }
  const refuse = (why: string): never => {
    throw new InvalidParametersError(`ConfigMap ${namespace}/${name} ${why}`);
  };
  const configMap = find(namespace, name) ?? refuse(`does not exist, or lacks the label ${PARAMETERS_LABEL}: "${PARAMETERS_VERSION}"`);
  const version = configMap.metadata.labels?.[PARAMETERS_LABEL];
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
