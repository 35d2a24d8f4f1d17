import { loadBalancerOf } from '../../../../src/contract/load-balancer';
import { accessObjects, workloadObjects } from '../../../../src/runtime/xds/deployer/manifests';
import { parametersRefs, resolveParameters } from '../../../../src/runtime/xds/model/parameters';
import { newCa } from '../certificates/credentials';

const ANNOTATION = 'service.beta.kubernetes.io/aws-load-balancer';
const ports = [{ port: 80, containerPort: 10080, protocol: 'TCP' }];
const gateway = { namespace: 'web', name: 'edge', uid: 'u1', labels: {}, annotations: {}, ports, addresses: [], loadBalancer: loadBalancerOf({}, {}, false) };
const settings = { image: 'envoy:v1', audience: 'xds', tokenLifetimeSeconds: 900, xds: { host: 'xds.test', port: 1, serverName: 'xds.test' } };
const byKind = (objects) => Object.fromEntries(objects.map((object) => [object.kind, object]));
const workload = (parameters = {}, changes = {}, other = {}) =>
  byKind(workloadObjects({ ...gateway, loadBalancer: loadBalancerOf(parameters, {}, false), ...changes }, { ...settings, ...other }));

describe("a Gateway's objects", () => {
  test('the pod has a token for our audience, and none for the API', () => {
    const { spec } = workload().Deployment.spec.template;
    expect(spec.automountServiceAccountToken).toBe(false);
    expect(spec.volumes.flatMap((volume) => volume.projected?.sources ?? [])).toEqual([
      { serviceAccountToken: { audience: 'xds', expirationSeconds: 900, path: 'token' } },
    ]);
  });

  test('a new bootstrap replaces the pods, and a new listener does not', () => {
    const { template } = workload().Deployment.spec;
    expect(workload({}, { ports: [{ port: 443, containerPort: 10443, protocol: 'TCP' }] }).Deployment.spec.template).toEqual(template);
    expect(workload({}, {}, { xds: { ...settings.xds, port: 2 } }).Deployment.spec.template).not.toEqual(template);
  });

  test('the ConfigMap holds every root, and no key', async () => {
    const roots = [(await newCa()).root, (await newCa()).root];
    const { data } = byKind(accessObjects(gateway, settings, roots)).ConfigMap;
    expect(data['ca.crt']).toBe(roots.join(''));
    expect(data.roots).toMatch(/^[0-9a-f]{16},[0-9a-f]{16}$/);
    expect(JSON.stringify(data)).not.toContain('PRIVATE KEY');
  });

  test("infrastructure's labels and annotations reach everything, but cannot replace ours or steer the apply engine", () => {
    const changed = {
      ...gateway,
      labels: { 'team': 'a', 'app.kubernetes.io/managed-by': 'other' },
      annotations: { 'note': 'b', 'eks-access.dev/adoption-policy': 'always' },
    };
    const objects = [...accessObjects(changed, settings, []), ...workloadObjects(changed, settings)];
    for (const { metadata } of [...objects, byKind(objects).Deployment.spec.template]) {
      expect(metadata.labels).toEqual({ 'team': 'a', 'app.kubernetes.io/managed-by': 'eks-access-xds', 'gateway.networking.k8s.io/gateway-name': 'edge' });
      expect(metadata.annotations.note).toBe('b');
      expect(Object.keys(metadata.annotations)).not.toContain('eks-access.dev/adoption-policy');
    }
  });

  test("the pods take the user's settings, whose variables do not reach the shell of the drain hook", () => {
    const pods = { tolerations: [{ operator: 'Exists' }], imagePullSecrets: ['registry'], environment: { BASH_ENV: 'x' } };
    const { spec } = workload({ pods }).Deployment.spec.template;
    expect(spec).toMatchObject({ tolerations: pods.tolerations, imagePullSecrets: [{ name: 'registry' }] });
    expect(spec.containers[0].lifecycle.preStop.exec.command.slice(0, 2)).toEqual(['/usr/bin/env', '-i']);
  });

  test('the replica count is left to others unless it is given', () => {
    expect(workload().Deployment.spec).not.toHaveProperty('replicas');
    expect(workload({ replicas: 0 }).Deployment.spec.replicas).toBe(0);
  });

  test('settings for load balancers stay off a ClusterIP Service', () => {
    const service = { loadBalancerClass: 'a/b', loadBalancerSourceRanges: ['10.0.0.0/8'], externalTrafficPolicy: 'Local' };
    expect(workload({ service }).Service.spec).toMatchObject(service);
    expect(Object.keys(workload({ service: { ...service, type: 'ClusterIP' } }).Service.spec)).toEqual(['type', 'selector', 'ports']);
  });

  test('an image with no shell drains by sleeping', () => {
    const [container] = workload({}, {}, { image: 'envoy:distroless-v1' }).Deployment.spec.template.spec.containers;
    expect(container.lifecycle).toEqual({ preStop: { sleep: { seconds: 15 } } });
  });
});

describe('behind a load balancer', () => {
  const builtIn = { annotations: { [`${ANNOTATION}-type`]: 'nlb' } };
  const controller = { annotations: { [`${ANNOTATION}-type`]: 'external', [`${ANNOTATION}-nlb-target-type`]: 'ip' } };
  const autoMode = { loadBalancerClass: 'eks.amazonaws.com/nlb' };
  const local = { externalTrafficPolicy: 'Local' };
  const annotation = (objects, name) => objects.Service.metadata.annotations[`${ANNOTATION}-${name}`];

  test.each([
    ['all nodes', builtIn, 15, undefined],
    ['nodes with a proxy', { ...builtIn, ...local }, 45, 45],
    ['pods', controller, 180, undefined],
    ['pods that have no gates', { ...autoMode, readinessGates: false }, 180, 180],
  ])('whose targets are %s, a rollout waits as long as that takes', (_name, service, drain, minReadySeconds) => {
    const { spec } = workload({ service }).Deployment;
    expect([spec.template.spec.terminationGracePeriodSeconds - 60, spec.minReadySeconds]).toEqual([drain, minReadySeconds]);
  });

  test.each([controller, autoMode])("the client's address is preserved by the target group, beside the user's own attributes", (provider: any) => {
    const annotations = { ...provider.annotations, [`${ANNOTATION}-target-group-attributes`]: 'stickiness.enabled=true' };
    expect(annotation(workload({ service: { ...provider, ...local, annotations } }), 'target-group-attributes'))
      .toBe('stickiness.enabled=true,preserve_client_ip.enabled=true');
  });

  test.each([builtIn, controller, autoMode])('each provider gets the certificate, the PROXY protocol and Elastic IPs', (provider: any) => {
    const annotations = { ...provider.annotations, [`${ANNOTATION}-internal`]: 'false' };
    const service = { ...provider, annotations, certificateArns: ['arn:aws:acm:us-east-1:111122223333:certificate/1'] };
    const objects = workload({ service, clientAddress: { proxyProtocol: true } }, { addresses: [{ type: 'NamedAddress', value: 'eipalloc-1' }] });
    expect(['ssl-cert', 'ssl-ports', 'target-group-attributes', 'eip-allocations'].map((name) => annotation(objects, name)))
      .toEqual([service.certificateArns[0], '443', 'proxy_protocol_v2.enabled=true', 'eipalloc-1']);
  });

  test('UDP in an IPv6 cluster gets a dual-stack load balancer whose health check has a TCP port', () => {
    const both = ['TCP', 'UDP'].map((protocol) => ({ port: 53, containerPort: 10053, protocol }));
    const objects = workload({}, { ports: both, loadBalancer: loadBalancerOf({ service: controller }, {}, true) });
    expect(['ip-address-type', 'healthcheck-port', 'enable-tcp-udp-listener', 'enable-prefix-for-ipv6-source-nat'].map((name) => annotation(objects, name)))
      .toEqual(['dualstack', '19002', 'true', 'on']);
    expect(objects.Service.spec.ports.map(({ name }) => name)).toEqual(['tcp-53', 'udp-53']);
  });

  test('only pods of the named namespaces may read the statistics', () => {
    const { ingress } = workload({ metrics: { readerNamespaces: ['monitoring'] } }).NetworkPolicy.spec;
    expect(ingress.map(({ from, ports: open }) => [from?.[0].namespaceSelector.matchExpressions[0].values, open.map(({ port }) => port)]))
      .toEqual([[undefined, [10080, 19002]], [['monitoring'], [19001]]]);
  });

  test.each([['1Gi', 858_993_460], ['500M', 400_000_000], [1e9, 800_000_000], [undefined, 2 ** 31]])('a limit of %s sizes the heap', (memory, bytes) => {
    const loadBalancer = loadBalancerOf({ resources: { limits: memory === undefined ? {} : { memory } } }, {}, false);
    const { data } = byKind(accessObjects({ ...gateway, loadBalancer } as any, settings, [])).ConfigMap;
    expect(JSON.parse(data['bootstrap.json']).overload_manager.resource_monitors[1].typed_config.max_heap_size_bytes).toBe(bytes);
  });
});

describe('parameters', () => {
  const ref = (name) => ({ group: '', kind: 'ConfigMap', namespace: 'web', name });
  const configMap = (parameters, version = '1'): any => ({ metadata: { labels: { 'eks-access.dev/proxy-parameters': version } }, data: { parameters } });
  const read = (found) => resolveParameters([ref('p')], () => found);

  test("a Gateway's override its class's", () => {
    const maps = {
      class: configMap('{ replicas: 2, concurrency: 4, service: { type: NodePort, annotations: { a: "1", b: "1" } } }'),
      own: configMap('{ replicas: 3, service: { annotations: { b: "2" } } }'),
    };
    expect(resolveParameters([ref('class'), ref('own')], (_, name) => maps[name]))
      .toEqual({ replicas: 3, concurrency: 4, service: { type: 'NodePort', annotations: { a: '1', b: '2' } } });
  });

  test('a Gateway cannot reach into another namespace', () => {
    const object = { metadata: { namespace: 'web' }, spec: { infrastructure: { parametersRef: { ...ref('p'), namespace: 'other' } } } };
    expect(parametersRefs(object as any, { spec: {} } as any)).toEqual([ref('p')]);
  });

  test.each(['replicas: 2\n', '\uFEFFreplicas: 2\r\n', '{"replicas":2}', '\uFEFF{\r\n\t"replicas": 2\r\n}', '---\n# two\nreplicas: 2'])('%j is read', (text) => {
    expect(read(configMap(text)).replicas).toBe(2);
  });

  test.each([
    [undefined, 'does not exist, or lacks the label'],
    [configMap('{}', '2'), 'this release reads version "1"'],
    [configMap(undefined), "has no key 'parameters'"],
    [configMap('a: ['), 'this is not valid YAML'],
    [configMap('['.repeat(30_000)), 'ConfigMap web/p'],
    [configMap('#'.repeat(140_000)), 'larger than 128 KiB'],
    [configMap('- 1'), 'the parameters must be a map'],
    [configMap('accessLog: { format: "{request:Authorization}" }'), 'would log the header authorization'],
    [configMap('accessLog: { format: { a: "{query}" } }'), 'accessLog.format.a has the unknown field {query}'],
    [configMap('{ replicas: 2, autoscaling: { maxReplicas: 3 } }'), 'Leave one out'],
    [configMap('tracing: { collector: { name: otel } }'), 'tracing.collector.namespace is missing'],
    [configMap('image: mine'), 'image is unknown. Use one of replicas'],
    [configMap('constructor: 1'), 'constructor is unknown'],
    [configMap('replicas: -1'), 'replicas must be a whole number from 0 to 10000, got -1'],
    [configMap('service: { annotations: { internal: true } }'), 'service.annotations.internal must be a string (quote it), got true'],
    [configMap('resources: { limits: { memory: 1GB } }'), 'resources.limits.memory must be a quantity'],
  ])('bad parameters are explained: %#', (found, message) => {
    expect(() => read(found)).toThrow(message);
  });

  test('another kind is refused', () => {
    expect(() => resolveParameters([{ ...ref('p'), kind: 'Secret' }], () => undefined)).toThrow('Name a ConfigMap');
  });
});
