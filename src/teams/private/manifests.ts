import { Size, SizeRoundingBehavior, Tokenization } from 'aws-cdk-lib';
import { AccessRule } from '../../access/custom-policy';
import { ANNOTATIONS } from '../../contract/apply';
import { PodSecurityLevel, TeamProps } from '../team-props';

type Manifest = Record<string, unknown>;

export const ROUTE_WRITE_VERBS = ['create', 'update', 'patch', 'delete', 'deletecollection'];

const NAME = 'eks-access-team';
const DEFAULT_MAX_PODS = 500;

export function namespaceOf(name: string, { podSecurity = PodSecurityLevel.BASELINE, namespaceLabels }: TeamProps, deletes: boolean): Manifest {
  const labels = { ...namespaceLabels, 'pod-security.kubernetes.io/enforce': podSecurity };
  // Without this, a namespace that was taken over would never be deleted.
  const annotations = deletes ? { [ANNOTATIONS.deletePolicy]: 'delete' } : undefined;
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels, annotations } };
}

/** The quota, the requests that a quota makes necessary, and the NetworkPolicy. */
export function guardManifests(namespace: string, props: TeamProps): Manifest[] {
  const { quota: { pods = DEFAULT_MAX_PODS, cpu, memory, storage, hard } = {}, networkPolicy = true } = props;
  const metadata = { namespace, name: NAME };
  const limits = {
    'pods': Tokenization.stringifyNumber(pods),
    'requests.cpu': cpu === undefined ? undefined : Tokenization.stringifyNumber(cpu),
    'requests.memory': mebibytes(memory),
    'requests.storage': mebibytes(storage),
    ...hard,
  };
  const defaultRequest = { cpu: limits['requests.cpu'] && '100m', memory: limits['requests.memory'] && '128Mi' };
  const sources = [...new Set([...props.namespaces, ...props.gateway ? [props.gateway.namespace] : [], ...props.allowIngressFrom ?? []])].sort();
  const namespaceSelector = { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: sources }] };
  return [
    { apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard: limits } },
    ...defaultRequest.cpu || defaultRequest.memory
      ? [{ apiVersion: 'v1', kind: 'LimitRange', metadata, spec: { limits: [{ type: 'Container', defaultRequest }] } }]
      : [],
    ...networkPolicy
      ? [{
        apiVersion: 'networking.k8s.io/v1',
        kind: 'NetworkPolicy',
        metadata,
        spec: { podSelector: {}, policyTypes: ['Ingress'], ingress: [{ from: [{ namespaceSelector }] }] },
      }]
      : [],
  ];
}

/** The kinds of the gateway that are a team's own. Gateways are not among them. */
export function routeRules(writeVerbs: string[]): AccessRule[] {
  const verbs = ['get', 'list', 'watch', ...writeVerbs];
  const resources = ['backendtlspolicies', 'grpcroutes', 'httproutes', 'referencegrants', 'tcproutes', 'tlsroutes', 'udproutes'];
  return [
    { apiGroups: ['gateway.networking.k8s.io'], resources, verbs },
    { apiGroups: ['gateway.eks-access.dev'], resources: ['trafficpolicies'], verbs },
  ];
}

function mebibytes(size: Size | undefined): string | undefined {
  return size && `${size.toMebibytes({ rounding: SizeRoundingBehavior.FLOOR })}Mi`;
}
