import { selfSigned } from './key-pairs';
import { gateway, httpsListener, policy, route, rule, service, tlsSecret } from './objects';
import { World, asJson } from './world';
import { routeStatus } from '../../../../src/runtime/xds/status/route';

const many = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const paths = (count: number) => many(count, (index) => ({ path: { value: `/p${index}` } }));
const setting = (count: number, size: number) =>
  [{ type: 'RequestHeaderModifier', requestHeaderModifier: { set: many(count, (index) => ({ name: `h${index}`, value: 'x'.repeat(size) })) } }];
const table = (world: World) => world.config().frontend().route.get('http-80')!;

function accepted({ translator }: World, name: string, namespace = 'default') {
  const key = `HTTPRoute/${namespace}/${name}`;
  return routeStatus(translator.inputs.peek(key)!, translator.routes.get(key), new Date()).parents![0].conditions[0].reason;
}

test('a small route that would multiply into hundreds of MiB is refused, and its neighbour is served', () => {
  const world = new World();
  const backendRefs = many(16, () => ({ name: 'a', port: 80, filters: setting(1, 10) }));
  const hostnames = many(16, (index) => `h${index}.test`);
  world.put(gateway(), service('a'), route('small', [rule('/', 'a')]));
  world.put(route('huge', [{ matches: paths(64), filters: setting(12, 4096), backendRefs }], { hostnames }));
  expect([accepted(world, 'huge'), accepted(world, 'small')]).toEqual(['BudgetExceeded', 'Accepted']);
  expect(table(world).bytes.length).toBeLessThan(1000);
});

test.each([300, 3000])('a route with no hostname costs about its own size beside %d hosts', (hosts) => {
  const world = new World();
  world.put(gateway(), service('a'), service('b'), ...many(hosts, (index) => route(`r${index}`, [rule('/', 'a')], { hostnames: [`h${index}.test`] })));
  const before = table(world).bytes.length;
  const backendRefs = [{ name: 'a', port: 80, weight: 9 }, { name: 'b', port: 80, filters: setting(1, 5) }];
  world.put(route('wide', [{ matches: paths(30), filters: setting(2, 1500), backendRefs }]));
  expect(accepted(world, 'wide')).toBe('Accepted');
  expect(table(world).bytes.length).toBeLessThan(2 * before + 30 * 3000 * 2);
});

test("a namespace's oldest routes fill its budget, no other namespace notices, and a deletion makes room", () => {
  const world = new World({ budget: { route: 5000, namespace: 8000 } });
  const sized = (name: string, creationTimestamp: string, namespace = 'default') => ({
    ...route(name, [rule(`/${name}`, 'a', { filters: setting(1, 3000) })], { parentRefs: [{ name: 'edge', namespace: 'default' }] }),
    metadata: { name, namespace, creationTimestamp },
  });
  world.put(gateway('edge', [{ name: 'http', port: 80, protocol: 'HTTP', allowedRoutes: { namespaces: { from: 'All' } } }]), service('a'));
  world.put(sized('new', '2023'), sized('old', '2021'), sized('middle', '2022'), sized('other', '2024', 'other'));
  expect([...['old', 'middle', 'new'].map((name) => accepted(world, name)), accepted(world, 'other', 'other')])
    .toEqual(['Accepted', 'Accepted', 'BudgetExceeded', 'Accepted']);
  expect(world.remove(sized('old', '2021')).routes).toContain('HTTPRoute/default/new');
  expect(accepted(world, 'new')).toBe('Accepted');
});

test('a guarded route that outgrows the budget is closed, and not left to a wider route', () => {
  const world = new World({ budget: { route: 2000, namespace: 8000 } });
  world.put(gateway(), service('a'), route('open', [rule('/', 'a')]), route('admin', [rule('/admin', 'a')]));
  world.put(policy('office', { addresses: { allow: many(200, (index) => `10.0.${index}.0/24`) } }, 'HTTPRoute/admin'));
  expect(accepted(world, 'admin')).toBe('BudgetExceeded');
  expect(asJson('route', table(world)).virtual_hosts[0].routes[0])
    .toMatchObject({ match: { path_separated_prefix: '/admin' }, direct_response: { status: 500 } });
  expect(world.translator.gateways.get('Gateway/default/edge')!.routes.get('http')!.size).toBe(1);
});

test("a ListenerSet's route table does not grow with the number of others", () => {
  const world = new World();
  const edge = gateway();
  const sets = many(200, (index) => ({
    kind: 'ListenerSet', metadata: { name: `s${index}` }, spec: { parentRef: { name: 'edge' }, listeners: [httpsListener('web', 443, 'site', `h${index}.test`)] },
  }));
  world.put({ ...edge, spec: { ...edge.spec, allowedListeners: { namespaces: { from: 'Same' } } } }, tlsSecret('site', selfSigned()), ...sets);
  const hosts = asJson('route', world.config().frontend().route.get('https-443/default/s7/web')!).virtual_hosts;
  expect(hosts.map(({ domains, routes }) => [domains[0], routes?.[0].direct_response.status])).toEqual([['h7.test', undefined], ['*', 421]]);
});

test('no route of another kind displaces a route that serves, whatever is deleted', () => {
  const world = new World();
  const aged = (object, creationTimestamp: string) => ({ ...object, metadata: { ...object.metadata, creationTimestamp } });
  const oldest = aged(route('oldest', [rule('/', 'a')], { hostnames: ['a.test'] }), '2020');
  world.put(gateway(), service('a'), oldest, aged(route('grpc', [{ backendRefs: [{ name: 'a', port: 80 }] }], {}, 'GRPCRoute'), '2021'));
  world.put(aged(route('tenant', [rule('/', 'a')], { hostnames: ['b.test'] }), '2022'));
  world.remove(oldest);
  expect(accepted(world, 'tenant')).toBe('Accepted');
  expect(asJson('route', table(world)).virtual_hosts[0].routes[0].name).toBe('HTTPRoute/default/tenant/0');
});
