import * as os from 'node:os';
import { KubeClient, KubeObject } from '../kube-client';

const UNITS: Record<string, number> = { '': 1, 'm': 1e-3, 'k': 1e3, 'M': 1e6, 'G': 1e9, 'Ki': 2 ** 10, 'Mi': 2 ** 20, 'Gi': 2 ** 30 };

/** A container's variables, from the pod's spec and the Services that it can see. `pod` carries its addresses in its status. */
export async function environmentOf(
  client: KubeClient, pod: KubeObject, container: KubeObject, services: KubeObject[],
): Promise<Record<string, string>> {
  const env: Record<string, string> = Object.assign({}, ...services.map(serviceVariables));
  const read = async (plural: string, reference: KubeObject): Promise<Record<string, Buffer>> => {
    const path = `/api/v1/namespaces/${pod.metadata.namespace}/${plural}/${reference.name}`;
    return dataOf(plural, await (reference.optional ? client.find(path) : client.get(path)));
  };
  for (const { prefix = '', configMapRef, secretRef } of container.envFrom ?? []) {
    const data = await read(secretRef ? 'secrets' : 'configmaps', secretRef ?? configMapRef);
    Object.entries(data).forEach(([key, value]) => env[prefix + key] = value.toString());
  }
  for (const { name, value = '', valueFrom } of container.env ?? []) {
    const reference = valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef;
    if (!reference) {
      env[name] = valueFrom ? downwardValue(pod, valueFrom, container) : expand(value, env);
      continue;
    }
    const found = (await read(valueFrom.secretKeyRef ? 'secrets' : 'configmaps', reference))[reference.key];
    if (found) {
      env[name] = found.toString();
    } else if (!reference.optional) {
      throw new Error(`${reference.name} has no key ${reference.key}, which the variable ${name} needs.`);
    }
  }
  return env;
}

/** Replaces `$(NAME)`. An unknown name stays as it is, and `$$` is a dollar sign. */
export function expand(text: string, env: Record<string, string>): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (match, name?: string) => name === undefined ? '$' : env[name] ?? match);
}

/** The contents of a ConfigMap or a Secret. */
export function dataOf(plural: string, object: KubeObject | undefined): Record<string, Buffer> {
  const decode = (data: Record<string, string> | undefined, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);
  return Object.fromEntries([...decode(object?.data, plural === 'secrets' ? 'base64' : 'utf8'), ...decode(object?.binaryData, 'base64')]);
}

/** The value of a `fieldRef` or a `resourceFieldRef`. */
export function downwardValue(pod: KubeObject, { fieldRef, resourceFieldRef }: KubeObject, own?: KubeObject): string {
  if (resourceFieldRef) {
    const container = pod.spec.containers.find((each: KubeObject) => each.name === resourceFieldRef.containerName) ?? own;
    const [kind, resource] = resourceFieldRef.resource.split('.');
    const fallback = kind === 'requests' ? 0 : resource === 'cpu' ? os.availableParallelism() : os.totalmem();
    return `${Math.ceil(quantity(container.resources?.[kind]?.[resource] ?? `${fallback}`) / (quantity(resourceFieldRef.divisor ?? '1') || 1))}`;
  }
  const [, section, field, key] = /^(\w+)\.(\w+)(?:\['(.+)'\])?$/.exec(fieldRef.fieldPath)!;
  const value = pod[section][field];
  if (key !== undefined) {
    return value?.[key] ?? '';
  }
  if (Array.isArray(value)) {
    return value.map(({ ip }) => ip).join(',');
  }
  return typeof value === 'string' ? value : Object.entries(value ?? {}).map(([name, text]) => `${name}=${JSON.stringify(text)}`).sort().join('\n');
}

function serviceVariables({ metadata, spec }: KubeObject): Record<string, string> {
  const prefix = metadata.name.toUpperCase().replace(/-/g, '_');
  const [{ port, protocol }] = spec.ports;
  return {
    [`${prefix}_SERVICE_HOST`]: spec.clusterIP,
    [`${prefix}_SERVICE_PORT`]: `${port}`,
    [`${prefix}_PORT`]: `${protocol.toLowerCase()}://${spec.clusterIP}:${port}`,
  };
}

function quantity(text: string): number {
  const [, digits, unit] = /^([\d.]*)(.*)$/.exec(text)!;
  if (!Object.hasOwn(UNITS, unit)) {
    throw new Error(`The node does not know the unit of ${text}.`);
  }
  return Number(digits) * UNITS[unit];
}
