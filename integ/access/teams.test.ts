/** Two teams on one cluster, with the real operator, xDS control plane and Envoy. Each is allowed at home and refused next door. */
import { RemovalPolicy } from 'aws-cdk-lib';
import { STAGES, Scenario, newCluster } from './scenario';
import { AccessPrincipal, ComponentOperator, Team, TeamLevel, XdsGateway } from '../../src';
import { binding } from '../../test/rbac';
import { eventually } from '../bed/eventually';
import { GATEWAY_API } from '../bed/gateway-api';
import { BedNode } from '../bed/node';
import { gatewayApiCrds } from '../bed/tools/installers/gateway-api-crds';

const world = Scenario.forEachTest({ controllers: true });
const TEAMS = ['shop', 'pay'];
const COMPONENTS = 'components.eks-access.dev/v1alpha1';
let node: BedNode;
afterEach(() => node?.stop());

const configMap = (namespace: string, name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name } });
const pod = (namespace: string, name: string, hostNetwork = false) =>
  ({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace, name }, spec: { hostNetwork, containers: [{ name: 'c', image: 'x' }] } });
const route = (namespace: string, name: string, host: string) => ({
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind: 'HTTPRoute',
  metadata: { namespace, name },
  spec: { parentRefs: [{ namespace: 'eks-access-gateway', name: 'default' }], hostnames: [`${host}.example.com`] },
});
const component = (namespace: string, name: string) =>
  ({ apiVersion: COMPONENTS, kind: 'Component', metadata: { namespace, name }, spec: { sourceRef: { blueprint: { name } } } });

test('the matrix holds, and a team that is removed keeps its namespace unless it was told otherwise', async () => {
  const { bed } = world;
  const { admin } = bed.plane;
  node = await BedNode.start(bed.plane);
  const people = Object.fromEntries(TEAMS.flatMap((team) => Object.values(TeamLevel).map((level) => [`${team}-${level}`, world.principal(`role/${team}-${level}`)])));
  const app = (teams: string[]) => world.synth((stack) => {
    const main = stack('Main');
    const cluster = newCluster(main, STAGES.api);
    const operator = new ComponentOperator(main, 'Operator', { cluster, defaultServiceAccount: 'deployer', replicas: 1 });
    const edge = new XdsGateway(main, 'Edge', { cluster, crdsPath: gatewayApiCrds(), proxy: { replicas: 1, concurrency: 1 } });
    teams.forEach((team) => new Team(main, team, {
      cluster,
      operator,
      gateway: edge.defaultGateway,
      hostnames: [`${team}.example.com`],
      namespaces: [team],
      members: Object.values(TeamLevel).map((level) => ({ principal: AccessPrincipal.fromArn(people[`${team}-${level}`]), level })),
      removalPolicy: team === 'pay' ? RemovalPolicy.DESTROY : undefined,
    }));
  });
  const first = app(TEAMS);
  node.addAssembly(first);
  await world.deploy(first);

  const allowed = async (arn: string, namespace: string): Promise<string> => {
    const client = bed.kubeAs(arn);
    const creates = async (object: any) => client.request('POST', `${(await admin.pathOf(object)).replace(/\/[^/]*$/, '')}?dryRun=All`, object);
    const calls = {
      pods: client.request('GET', `/api/v1/namespaces/${namespace}/pods`),
      secrets: client.request('GET', `/api/v1/namespaces/${namespace}/secrets`),
      pod: creates(pod(namespace, 'a')),
      onHost: creates(pod(namespace, 'a', true)),
      component: creates(component(namespace, 'a')),
      route: creates(route(namespace, 'a', namespace)),
      binding: creates(binding(`${namespace}/a`, 'ClusterRole/view', 'Group/a')),
      quota: client.request('DELETE', `/api/v1/namespaces/${namespace}/resourcequotas/eks-access-team?dryRun=All`),
    };
    const statuses = await Promise.all(Object.values(calls));
    return Object.keys(calls).filter((_, index) => statuses[index].status !== 403).join(' ');
  };
  const AT_HOME = { view: 'pods', edit: 'pods secrets pod component route', admin: 'pods secrets pod component route binding' };
  for (const [name, arn] of Object.entries(people)) {
    const [team, level] = name.split('-');
    await eventually(async () => expect([name, ...await Promise.all(TEAMS.map((namespace) => allowed(arn, namespace)))])
      .toEqual([name, ...TEAMS.map((namespace) => (namespace === team ? AT_HOME[level] : ''))]));
  }

  // What the operator and the gateway do for a team ends at its own namespace and hosts, too.
  const shop = bed.kubeAs(people['shop-edit']);
  const applies = async (name: string, object: object): Promise<string> => {
    await shop.create({ apiVersion: COMPONENTS, kind: 'Blueprint', metadata: { namespace: 'shop', name }, spec: { files: { 'a.yaml': JSON.stringify(object) } } });
    const made = await admin.pathOf(await shop.create(component('shop', name)));
    return eventually(async () => /^(Ready|Error)$/.exec((await admin.get(made)).status?.state)?.[0] ?? false);
  };
  expect([await applies('home', configMap('shop', 'a')), await applies('away', configMap('pay', 'a'))]).toEqual(['Ready', 'Error']);
  const attaches = async (host: string): Promise<string> => {
    await shop.create(route('shop', host, host));
    return eventually(async () => (await admin.get(`${GATEWAY_API}/namespaces/shop/httproutes/${host}`))
      .status?.parents[0]?.conditions.find(({ type }) => type === 'Accepted').status ?? false);
  };
  expect([await attaches('shop'), await attaches('pay')]).toEqual(['True', 'False']);

  await world.deploy(app([]));
  const kept = ['/api/v1/namespaces/shop/resourcequotas/eks-access-team', '/apis/networking.k8s.io/v1/namespaces/shop/networkpolicies/eks-access-team'];
  expect((await Promise.all([...kept, '/api/v1/namespaces/pay'].map((path) => admin.find(path)))).map(Boolean)).toEqual([true, true, false]);
  expect(await world.status(people['shop-admin'], '/api/v1/namespaces/shop/pods')).toBe(401);
}, 600_000);
