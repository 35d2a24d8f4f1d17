import { RemovalPolicy, Size } from 'aws-cdk-lib';
import { A, newCluster, newStack, properties, role } from './app';
import { AccessPolicy, ComponentOperator, PodSecurityLevel, Team, TeamLevel, XdsGateway } from '../src';
import { synth } from './cli/assembly';
import { cli } from './cli/run';

const app = (team?: object) => synth((stack) => {
  const main = stack('Main');
  const cluster = newCluster(main, { clusterName: 'prod' });
  cluster.grantAccess('Admin', { principal: role('admin'), policies: [AccessPolicy.clusterAdmin()] });
  new Team(main, 'Pay', { cluster, namespaces: ['pay'], members: [{ principal: role('pay'), level: TeamLevel.VIEW }] });
  team && new Team(main, 'Shop', { cluster, namespaces: ['shop'], members: [{ principal: role('shop') }], ...team });
});

test('its namespaces have a Pod Security level, a quota and a NetworkPolicy', () => {
  const stack = newStack();
  const quota = { cpu: 2.5, memory: Size.gibibytes(4), hard: { 'services.loadbalancers': '0' } };
  new Team(stack, 'Shop', { cluster: newCluster(stack), namespaces: ['shop', 'jobs'], podSecurity: PodSecurityLevel.RESTRICTED, quota, allowIngressFrom: ['metrics'] });
  expect(JSON.parse(properties(stack, 'Custom::EksAccessKubernetesResources')[0].Document)).toMatchObject([
    { kind: 'Namespace', metadata: { name: 'shop', labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } } },
    { spec: { hard: { 'pods': '500', 'requests.cpu': '2.5', 'requests.memory': '4096Mi', 'services.loadbalancers': '0' } } },
    { spec: { limits: [{ defaultRequest: { cpu: '100m', memory: '128Mi' } }] } },
    { spec: { ingress: [{ from: [{ namespaceSelector: { matchExpressions: [{ values: ['jobs', 'metrics', 'shop'] }] } }] }] } },
  ]);
});

test('diff says whether the namespaces of a team that goes are kept or deleted', async () => {
  const [kept, gone] = [app({}), app()];
  expect(await cli('diff', kept, gone)).toMatchObject({
    code: 0, stdout: expect.stringMatching(/role\/shop loses all access\n +may no longer read and change Secrets.* in shop\n.*The namespace shop leaves the app, and is kept/),
  });
  expect(await cli('diff', app({ removalPolicy: RemovalPolicy.DESTROY }), gone))
    .toMatchObject({ code: 1, stdout: expect.stringContaining('HAZARD (namespace-deleted): The namespace shop (Main/Shop/Namespace-shop)') });
  expect((await cli('report', kept, '-n', 'shop', '--principal', 'shop')).stdout).toMatch(new RegExp(`${A}:role/shop .*\\n +role edit +shop +RBAC`));
});

test("its members can reach its workloads' roles", async () => {
  const { stdout } = await cli('paths', app({ workloadIdentities: [{ serviceAccountName: 'api' }] }), '--to-role', '*Identity*');
  expect([stdout.includes(`${A}:role/shop\n`), stdout.includes(`${A}:role/pay\n`)]).toEqual([true, false]);
});

test.each<[(stack, cluster) => object, RegExp]>([
  [() => ({ namespaces: [] }), /Give at least one name/],
  [() => ({ namespaces: ['dev-*'] }), /one of namespaces is 'dev-\*'/],
  [() => ({ namespaces: ['kube-system'] }), /a namespace of its own/],
  [() => ({ hostnames: ['shop.example.com'] }), /go together/],
  [() => ({ members: [{ principal: role('a'), level: 'owner' }] }), /level is "owner"/],
  [() => ({ workloadIdentities: [{ serviceAccountName: 'api', namespace: 'pay' }] }), /not in one of the team's namespaces/],
  [(stack, cluster) => ({ operator: new ComponentOperator(stack, 'Operator', { cluster }) }), /as a cluster admin/],
  [(stack, cluster) => {
    const shared = { gateway: new XdsGateway(stack, 'Edge', { cluster }).defaultGateway, hostnames: ['shop.example.com'] };
    new Team(stack, 'First', { cluster, namespaces: ['first'], ...shared });
    return shared;
  }, /listener named 'team-shop.example.com' already/],
])('a mistake is refused: %#', (props, message) => {
  const stack = newStack();
  const cluster = newCluster(stack);
  expect(() => new Team(stack, 'Shop', { cluster, namespaces: ['shop'], ...props(stack, cluster) })).toThrow(message);
});
