import { isIP } from 'node:net';
import { IConstruct } from 'constructs';
import { METRICS_PORT } from './operator-flags';
import { OPERATOR_LABELS } from './operator-manifests';
import { OPERATOR_NAME } from '../../contract/operator';
import { checkNamespace } from '../../manifests/workload';

/** The metrics name every tenant's Components. Returns what makes the NetworkPolicy before them, given the ordinary tenants' namespaces. */
export function metricsPolicy(scope: IConstruct, namespace: string, readers: string[] | undefined): (tenants: string[]) => object[] {
  const namespaces = (operator: 'In' | 'NotIn', values: string[]): object =>
    ({ namespaceSelector: { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator, values }] } });
  const named = readers?.map((reader) => {
    if (isIP(/^(.+)\/\d+$/.exec(reader)?.[1] ?? '')) {
      return { ipBlock: { cidr: reader } };
    }
    checkNamespace(scope, 'an item of metricsReaders that is no CIDR block', reader);
    return namespaces('In', [reader]);
  });
  return (tenants) => {
    if (!named && tenants.length === 0) {
      return [];
    }
    const from = named ?? [namespaces('NotIn', [...tenants].sort())];
    // A rule with no peers would admit everyone.
    const ingress = from.length > 0 ? [{ from, ports: [{ protocol: 'TCP', port: METRICS_PORT }] }] : [];
    return [{
      apiVersion: 'networking.k8s.io/v1',
      kind: 'NetworkPolicy',
      metadata: { namespace, name: OPERATOR_NAME },
      spec: { podSelector: { matchLabels: OPERATOR_LABELS }, policyTypes: ['Ingress'], ingress },
    }];
  };
}
