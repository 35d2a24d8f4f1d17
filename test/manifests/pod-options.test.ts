import { Aws } from 'aws-cdk-lib';
import { TaintEffect } from 'aws-cdk-lib/aws-eks-v2';
import { importedCluster, setsOf } from './sets';
import { ComponentOperator } from '../../src';
import { tolerates } from '../../src/contract/pods';

function templateWith(pods) {
  const { stack, cluster } = importedCluster();
  new ComponentOperator(stack, 'Operator', { cluster, image: 'example.test/operator:1', pods });
  return setsOf(stack)[0].objects.find(({ kind }) => kind === 'Deployment').spec.template;
}

test('every option reaches the pod', () => {
  const affinity = { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [] } };
  const { metadata, spec } = templateWith({
    tolerations: [{ key: 'system', value: 'true', effect: TaintEffect.NO_SCHEDULE }, { operator: 'Exists', effect: 'NoExecute' }],
    nodeSelector: { pool: 'system' },
    affinity,
    topologySpreadConstraints: [{ topologyKey: 'rack', maxSkew: 2, whenUnsatisfiable: 'DoNotSchedule' }],
    priorityClassName: 'system-cluster-critical',
    imagePullSecrets: [`registry-${Aws.REGION}`],
    environment: { HTTPS_PROXY: 'http://proxy:3128', PRICE: '$(NOT_EXPANDED)' },
    environmentSecrets: ['proxy'],
    labels: { 'team': 'platform', 'app.kubernetes.io/name': 'other' },
    annotations: { 'example.com/note': 'a b' },
  });
  expect(metadata).toEqual({
    labels: { 'team': 'platform', 'app.kubernetes.io/name': 'eks-access-operator' },
    annotations: { 'example.com/note': 'a b' },
  });
  expect(spec).toMatchObject({
    tolerations: [{ key: 'system', value: 'true', effect: 'NoSchedule' }, { operator: 'Exists', effect: 'NoExecute' }],
    nodeSelector: { 'pool': 'system', 'kubernetes.io/os': 'linux' },
    affinity,
    topologySpreadConstraints: [{ topologyKey: 'rack', labelSelector: { matchLabels: { 'app.kubernetes.io/name': 'eks-access-operator' } } }],
    priorityClassName: 'system-cluster-critical',
    imagePullSecrets: [{ name: 'registry-<0>' }],
  });
  expect(spec.containers[0].envFrom).toEqual([{ secretRef: { name: 'proxy' } }]);
  expect(spec.containers[0].env).toEqual(expect.arrayContaining([
    { name: 'HTTPS_PROXY', value: 'http://proxy:3128' },
    { name: 'PRICE', value: '$$(NOT_EXPANDED)' },
  ]));
});

test.each([
  [{ tolerations: [{ value: 'x' }] }, 'pods.tolerations[0] has no key'],
  [{ tolerations: [{ key: 'a', operator: 'Exists', value: 'x' }] }, "has the operator Exists and the value 'x'"],
  [{ tolerations: [{ key: 'a', effect: 'Never' }] }, 'pods.tolerations[0].effect must be one of NoSchedule'],
  [{ tolerations: [{ key: 'a', tolerationSeconds: 5 }] }, 'Give it the effect NoExecute'],
  [{ nodeSelector: { 'a b': 'c' } }, 'each key of pods.nodeSelector must be a key such as'],
  [{ affinity: { node: {} } }, 'pods.affinity.node is unknown'],
  [{ environment: { PORT: 80 } }, 'pods.environment.PORT must be a string'],
  [{ priorityClassName: 'High' }, 'pods.priorityClassName must be a name'],
])('%j is refused', (pods, message) => {
  expect(() => templateWith(pods)).toThrow(message);
});

test.each([
  [{ operator: 'Exists' }, true],
  [{ key: 'pool', operator: 'Exists' }, true],
  [{ key: 'pool', value: 'system', effect: 'NoSchedule' }, true],
  [{ key: 'pool' }, false],
  [{ key: 'other', operator: 'Exists' }, false],
  [{ key: 'pool', value: 'system', effect: 'NoExecute' }, false],
])('%j tolerates pool=system:NoSchedule: %s', (toleration, expected) => {
  expect(tolerates([toleration], { key: 'pool', value: 'system', effect: 'NoSchedule' })).toBe(expected);
});
