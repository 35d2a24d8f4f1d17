import fc from 'fast-check';
import { selfSigned } from './key-pairs';
import { gateway, gatewayClass, httpsListener, policy, route, rule, service, slice, tlsSecret } from './objects';
import { World } from './world';
import { routeStatus } from '../../../../src/runtime/xds/status/route';

/** Everything that proxies and statuses get, by content. */
function outputs({ translator, configs }: World) {
  const versions = (resources) => [...resources.values()].map(({ name, version }) => `${name} ${version}`).sort();
  return {
    gateways: Object.fromEntries([...configs.entries()].map(([uid, config]) => {
      const { listener, route: tables, secret } = config.frontend();
      const upstreams = [...config.upstreams.values()].flatMap(({ cluster, endpoints }) => [cluster, endpoints]);
      const attached = [...translator.gateways.get(uid)!.routes].map(([name, routes]) => `${name} ${routes.size}`);
      return [uid, [listener, tables, secret, upstreams].map(versions).concat([attached])];
    })),
    routes: Object.fromEntries([...translator.routes].map(([key, state]) => [key, routeStatus(translator.inputs.peek(key)!, state, new Date(0))])),
  };
}

const inNamespace = (namespace: string, object, more = {}) => ({ ...object, metadata: { ...object.metadata, namespace, ...more } });

const authorizer = (header: string) => ({ authorizer: { protocol: 'HTTP', backendRef: { name: 'a', port: 80 }, headersToBackend: [header] } });

test('any history of changes gives what translating the final objects afresh gives', () => {
  const pairs = [selfSigned(), selfSigned()];
  const pick = fc.constantFrom;
  const [namespace, backend, hostname] = [pick('default', 'other'), pick('a', 'b'), pick('a.test', 'b.test', '*.test', '*.a.test', 'x.a.test')];
  const from = pick({ from: 'All' }, { from: 'Same' }, { from: 'Selector', selector: { matchLabels: { open: 'yes' } } });
  const listeners = fc.tuple(fc.option(hostname, { nil: undefined }), hostname, from, pick(80, 81)).map(([first, second, namespaces, port]) => [
    { name: 'one', port: 80, protocol: 'HTTP', hostname: first, allowedRoutes: { namespaces } },
    { name: 'two', port, protocol: 'HTTP', hostname: second, allowedRoutes: { namespaces: { from: 'All' } } },
    httpsListener('tls', 443, 'cert'),
  ]);
  const rules = fc.array(fc.tuple(pick('/', '/x'), backend, namespace), { minLength: 1, maxLength: 2 })
    .map((all) => all.map(([path, name, home]) => rule(path, name, { backendRefs: [{ name, namespace: home, port: 80 }] })));
  const routes = fc.tuple(
    namespace, pick('r1', 'r2', 'r3'), pick('HTTPRoute', 'HTTPRoute', 'GRPCRoute'), rules, fc.uniqueArray(hostname, { maxLength: 2 }),
    fc.subarray(['edge', 'inner']), pick('2020', '2021'),
  ).map(([home, name, kind, all, hostnames, parents, creationTimestamp]) => inNamespace(
    home, route(name, all, { hostnames, parentRefs: parents.map((parent) => ({ name: parent, namespace: 'default' })) }, kind), { creationTimestamp },
  ));
  const object = fc.oneof(
    { weight: 6, arbitrary: routes },
    { weight: 2, arbitrary: fc.tuple(pick('edge', 'inner'), listeners).map(([name, all]) => gateway(name, all)) },
    { weight: 2, arbitrary: fc.tuple(namespace, backend).map(([home, name]) => inNamespace(home, service(name))) },
    fc.tuple(namespace, backend, backend, fc.subarray(['10.0.0.1', '10.0.0.2']))
      .map(([home, name, owner, addresses]) => inNamespace(home, slice(owner, addresses), { name })),
    {
      weight: 2,
      arbitrary: fc.tuple(namespace, pick('x-user', 'x-role'), pick('HTTPRoute/r1', 'HTTPRoute/r2', 'Gateway/edge/one'))
        .map(([home, header, target]) => inNamespace(home, policy('login', authorizer(header), target))),
    },
    fc.tuple(namespace, pick('yes', 'no')).map(([name, open]) => ({ kind: 'Namespace', metadata: { name, labels: { open } } })),
    fc.tuple(namespace, namespace).map(([home, source]) => inNamespace(home, {
      kind: 'ReferenceGrant',
      metadata: { name: 'grant' },
      spec: { from: [{ group: 'gateway.networking.k8s.io', kind: 'HTTPRoute', namespace: source }], to: [{ group: '', kind: 'Service' }] },
    })),
    pick(...pairs.map((pair) => tlsSecret('cert', pair)), gatewayClass(), gatewayClass(), gatewayClass('xds', 'example.com/other')),
  );
  const step = fc.record({ object, remove: pick(false, false, false, true), settle: fc.boolean() });

  fc.assert(fc.property(fc.array(step, { minLength: 20, maxLength: 50 }), (steps) => {
    const world = new World();
    world.put(gateway(), service('a'));
    let before = outputs(world);
    let announced = new Set<string>();
    for (const each of steps) {
      const changes = each.remove ? world.remove(each.object) : each.settle ? world.put(each.object) : void world.stage(each.object);
      if (changes) {
        // Whatever changes a route's status must also be announced, or it would never be written.
        const after = outputs(world);
        announced = changes.routes;
        const changed = Object.keys({ ...before.routes, ...after.routes })
          .filter((key) => JSON.stringify(before.routes[key]) !== JSON.stringify(after.routes[key]));
        expect(changed.filter((key) => !announced.has(key))).toEqual([]);
        before = after;
      }
    }
    world.settle();
    const fresh = new World();
    fresh.remove(gatewayClass());
    fresh.put(...[...world.translator.inputs.keys()].reverse().map((key) => world.translator.inputs.peek(key)));
    expect(outputs(world)).toEqual(outputs(fresh));
  }), { seed: 20_260_101, numRuns: 60 });
});

test("a guest of a Service decides what its own routes remove, and the Service's owner what everyone's do", () => {
  const world = new World();
  const toShared = (name: string) => route(name, [rule(`/${name}`, 'a', { backendRefs: [{ name: 'a', namespace: 'default', port: 80 }] })], {
    parentRefs: [{ name: 'edge', namespace: 'default' }],
  });
  const from = [{ group: 'gateway.networking.k8s.io', kind: 'HTTPRoute', namespace: 'guest' }];
  world.put(
    gateway('edge', [{ name: 'http', port: 80, protocol: 'HTTP', allowedRoutes: { namespaces: { from: 'All' } } }]),
    service('a'),
    { kind: 'ReferenceGrant', metadata: { name: 'grant' }, spec: { from, to: [{ group: '', kind: 'Service' }] } },
    ...['default', 'guest'].flatMap((home) => [toShared('open'), toShared('shut'), policy('login', authorizer(home), 'HTTPRoute/shut')]
      .map((object) => inNamespace(home, object))),
  );
  const removed = (home: string) => world.translator.routes.get(`HTTPRoute/${home}/open`)!.model.rules[0].forgeable;
  expect([removed('default'), removed('guest')]).toEqual([['default'], ['default', 'guest']]);
});

describe('the work for a change', () => {
  let world: World;
  const touched = ({ defined, routed, backends, routes }) => [
    ...[...defined, ...routed, ...backends.keys()].map(({ key }) => key), ...routes,
  ].filter((key, index, all) => all.indexOf(key) === index).sort();

  beforeEach(() => {
    world = new World();
    world.put(gateway('edge', [httpsListener('tls', 443, 'cert')]), gateway('inner'), service('a'), service('b'));
    for (let index = 0; index < 20; index++) {
      world.put(route(`edge${index}`, [rule(`/${index}`, 'a')]));
      world.put(route(`inner${index}`, [rule(`/${index}`, 'b')], { parentRefs: [{ name: 'inner' }] }));
    }
  });

  test('to a route is that route and its Gateway', () => {
    const other = world.config('inner').frontend();
    expect(touched(world.put(route('edge7', [rule('/new', 'a')])))).toEqual(['Gateway/default/edge', 'HTTPRoute/default/edge7']);
    expect(world.config('inner').frontend()).toBe(other);
  });

  test('to endpoints, or to a certificate, is no route', () => {
    const frontend = world.config('inner').frontend();
    expect(touched(world.put(slice('b', ['10.0.0.1'])))).toEqual(['Gateway/default/inner']);
    expect(world.config('inner').frontend()).toBe(frontend);
    expect(touched(world.put(tlsSecret('cert', selfSigned())))).toEqual(['Gateway/default/edge']);
  });

  test("to a status, or to a Service's annotations, is none", () => {
    const again = (key: string) => ({ ...world.translator.inputs.peek(key), status: {} });
    expect(touched(world.put(again('HTTPRoute/default/edge7'), again('Gateway/default/edge'), service('a')))).toEqual([]);
  });

  test('to a backend that two Gateways share is done once', () => {
    world.put(route('both', [rule('/', 'a')], { parentRefs: [{ name: 'inner' }] }), slice('a', ['10.0.0.1']));
    expect(world.config('inner').upstreams.get('default/a/80')).toBe(world.config().upstreams.get('default/a/80'));
  });
});
