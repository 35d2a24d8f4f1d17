import { CONTROLLER_NAME, proxyName } from '../../../../src/contract/gateway';
import { OwnerChain } from '../../../../src/runtime/xds/auth/owner-chain';

function setUp({ gateway = 'edge', cached = true } = {}) {
  const name = proxyName(gateway);
  const object = (apiVersion, kind, objectName, parent, spec) => ({
    apiVersion,
    kind,
    spec,
    metadata: {
      namespace: 'web',
      name: objectName,
      uid: `${kind}-uid`,
      labels: { 'app.kubernetes.io/managed-by': 'eks-access-xds', 'app': 'proxy' },
      ownerReferences: parent && [
        { apiVersion: parent.apiVersion, kind: parent.kind, name: parent.metadata.name, uid: parent.metadata.uid, controller: true },
      ],
    },
  });
  const workload = () => ({ selector: { matchLabels: { app: 'proxy' } }, template: { spec: { serviceAccountName: name } } });
  const Gateway = object('gateway.networking.k8s.io/v1', 'Gateway', gateway, undefined, { gatewayClassName: 'ours' });
  const Deployment = object('apps/v1', 'Deployment', name, Gateway, workload());
  const ReplicaSet = object('apps/v1', 'ReplicaSet', 'set', Deployment, workload());
  const world: any = {
    Gateway,
    Deployment,
    ReplicaSet,
    GatewayClass: { metadata: { name: 'ours' }, spec: { controllerName: CONTROLLER_NAME } },
    Pod: object('v1', 'Pod', 'pod', ReplicaSet, { serviceAccountName: name }),
    ServiceAccount: object('v1', 'ServiceAccount', name, Gateway, undefined),
    token: { namespace: 'web', pod: { name: 'pod', uid: 'Pod-uid' }, serviceAccount: { name, uid: 'ServiceAccount-uid' } },
  };
  const find = (kind, namespace, wanted) =>
    world[kind]?.metadata.name === wanted && world[kind].metadata.namespace === namespace ? world[kind] : undefined;
  const read = jest.fn(async (ref) => find(ref.kind, ref.namespace, ref.name));
  const chain = new OwnerChain({
    cached: (...place) => cached ? find(...place) : undefined,
    gatewayUid: (...place) => cached && world.GatewayClass?.spec.controllerName === CONTROLLER_NAME ? find('Gateway', ...place)?.metadata.uid : undefined,
    read,
  });
  return { world, read, chain, identify: () => chain.identify(world.token) };
}

const owner = (object) => object.metadata.ownerReferences[0];

test('a cached chain costs no API call', async () => {
  const { identify, read } = setUp();
  expect(await identify()).toMatchObject({ gatewayUid: 'Gateway-uid', pod: 'web/pod' });
  expect(read).not.toHaveBeenCalled();
});

test('the pod of a Gateway with the longest name is admitted before any cache has seen it', async () => {
  const { identify } = setUp({ gateway: 'g'.repeat(253), cached: false });
  expect(await identify()).toMatchObject({ gatewayUid: 'Gateway-uid' });
});

test('a terminating pod is still served, since it drains', async () => {
  const { identify, world } = setUp();
  world.Pod.metadata.deletionTimestamp = new Date().toISOString();
  expect(await identify()).toMatchObject({ podUid: 'Pod-uid' });
});

test.each([
  ['was deleted', (w) => delete w.Pod],
  ['was replaced by one of the same name', (w) => w.Pod.metadata.uid = 'new'],
  ['has failed', (w) => w.Pod.status = { phase: 'Failed' }],
  ['is in another namespace than the token says', (w) => w.token.namespace = 'other'],
])('a pod that %s is unauthenticated', async (_, change) => {
  const { identify, world } = setUp();
  change(world);
  await expect(identify()).rejects.toMatchObject({ reason: 'pod_gone', code: 16 });
});

test.each([
  ...['Pod', 'ReplicaSet', 'Deployment', 'ServiceAccount'].flatMap((kind) => [
    [`the ${kind} has no owner`, (w) => delete w[kind].metadata.ownerReferences],
    [`the ${kind}'s owner is not its controller`, (w) => owner(w[kind]).controller = false],
    [`the ${kind}'s owner has another uid`, (w) => owner(w[kind]).uid = 'other'],
    [`the ${kind}'s owner is of another kind`, (w) => owner(w[kind]).kind = 'Other'],
    [`the ${kind}'s owner is of another group`, (w) => owner(w[kind]).apiVersion = 'example.com/v1'],
    [`the ${kind} lacks our label`, (w) => delete w[kind].metadata.labels['app.kubernetes.io/managed-by']],
  ]),
  ...['ReplicaSet', 'Deployment'].flatMap((kind) => [
    [`the ${kind} selects other labels`, (w) => w[kind].spec.selector.matchLabels.app = 'other'],
    [`the ${kind} names another account`, (w) => w[kind].spec.template.spec.serviceAccountName = 'xds-proxy-other'],
    [`the ${kind} is in another namespace`, (w) => w[kind].metadata.namespace = 'other'],
  ]),
  ['the Deployment is not the one that we made', (w) => w.Deployment.metadata.name = owner(w.ReplicaSet).name = 'copy'],
  ['the pod has another account', (w) => w.Pod.spec.serviceAccountName = 'xds-proxy-other'],
  ['the account was made again', (w) => w.ServiceAccount.metadata.uid = 'new'],
  ['the Gateway was made again', (w) => w.Gateway.metadata.uid = 'new'],
  ['the Gateway has gone', (w) => delete w.Gateway],
  ["the class is another controller's", (w) => w.GatewayClass.spec.controllerName = 'example.com/other'],
] as any)('permission is denied if %s', async (_, change: any) => {
  const { identify, world } = setUp();
  change(world);
  await expect(identify()).rejects.toMatchObject({ reason: 'not_a_proxy', code: 7 });
});

test('another workload is refused without an API call', async () => {
  const { identify, world, read } = setUp({ cached: false });
  world.token.serviceAccount.name = 'default';
  await expect(identify()).rejects.toMatchObject({ code: 7 });
  expect(read).not.toHaveBeenCalled();
});

test("a deleted pod's retries share one read", async () => {
  const { identify, world, read } = setUp();
  delete world.Pod;
  await Promise.allSettled(Array.from({ length: 100 }, identify));
  expect(read).toHaveBeenCalledTimes(1);
});

test('a live answer is not used again once the object has changed', async () => {
  const { identify, world, chain } = setUp({ cached: false });
  await identify();
  delete world.Pod;
  chain.forget('Pod-uid');
  await expect(identify()).rejects.toMatchObject({ reason: 'pod_gone' });
});
