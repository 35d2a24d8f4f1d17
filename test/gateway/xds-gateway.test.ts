import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { CfnParameter, Duration, Size, Stack } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { Cluster, IpFamily, KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { AccessManagedCluster, AuthenticationMode, GatewayExposure, GatewayHttpRoute, GatewayInstance, LoadBalancerProvider, XdsGateway } from '../../src';
import { resolveParameters } from '../../src/runtime/xds/model/parameters';
import { xdsCommand } from '../../src/runtime/xds/options';
import { importedCluster, setsOf } from '../manifests/sets';

const ANNOTATION = 'service.beta.kubernetes.io/aws-load-balancer';
const rules = [{ backends: [{ serviceName: 'app', port: 80 }] }];

let stack;
let cluster;
beforeEach(() => ({ stack, cluster } = importedCluster()));

const create = (props = {}) => new XdsGateway(stack, 'Edge', { cluster, image: 'example.test/xds:1', ...props });
const ofKind = (kind, from = stack) => setsOf(from).flatMap(({ objects }) => objects).filter((object) => object.kind === kind);
const pod = () => ofKind('Deployment')[0].spec.template.spec;

/** What the control plane will make of a Gateway's parameters and its class's. */
function parametersOf(name) {
  const { metadata, spec } = ofKind('Gateway').find((gateway) => gateway.metadata.name === name);
  const own = spec.infrastructure ? [{ ...spec.infrastructure.parametersRef, namespace: metadata.namespace }] : [];
  const maps = ofKind('ConfigMap');
  return resolveParameters([ofKind('GatewayClass')[0].spec.parametersRef, ...own], (namespace, wanted) =>
    maps.find((map) => map.metadata.namespace === namespace && map.metadata.name === wanted));
}

describe('the control plane', () => {
  test('logical ids are stable, and each part comes after what it needs', () => {
    create().addHttpRoute('App', { rules });
    const sets = setsOf(stack);
    expect(sets.map(({ id, properties }) => [id, properties.Mode])).toEqual([
      ['EdgeCrds80D5504D', 'IfMissing'],
      ['EdgeControlPlaneE7613062', 'Ready'],
      ['EdgeDefaultGateway0A23F05A', 'Ready'],
      ['EdgeDefaultGatewayApp3AB13B77', 'Applied'],
    ]);
    sets.slice(1).forEach(({ dependsOn }, index) => expect(dependsOn).toContain(sets[index].id));
  });

  test('by default it has two restricted pods, a disruption budget, and an xDS port for proxies alone', () => {
    create();
    expect(ofKind('Deployment')[0].spec.replicas).toBe(2);
    expect(ofKind('Namespace')[0].metadata.labels).toEqual({ 'pod-security.kubernetes.io/enforce': 'restricted' });
    expect(ofKind('PodDisruptionBudget')[0].spec.selector).toEqual(ofKind('Deployment')[0].spec.selector);
    expect(ofKind('NetworkPolicy')[0].spec.ingress.filter(({ ports }) => ports[0].port === 18000).map(({ from }) => from)).toEqual([
      [{ namespaceSelector: {}, podSelector: { matchLabels: { 'app.kubernetes.io/managed-by': 'eks-access-xds' } } }],
    ]);
  });

  test('a namespace that others may share gets no Pod Security label', () => {
    create({ namespace: 'kube-system' });
    expect(ofKind('Namespace')[0].metadata.labels).toBeUndefined();
  });

  test('it may not write pods, tokens, RBAC or Secrets outside its namespace', () => {
    create();
    const written = ofKind('ClusterRole')[0].rules.filter(({ verbs }) => verbs.some((verb) => !['get', 'list', 'watch'].includes(verb)));
    expect(written.flatMap(({ resources }) => resources).filter((resource) => !/\/(status|finalizers)$/.test(resource)))
      .toEqual([
        'serviceaccounts', 'configmaps', 'services', 'deployments', 'poddisruptionbudgets', 'horizontalpodautoscalers', 'networkpolicies',
        'gatewayclasses', 'namespaces',
      ]);
  });

  test('every prop reaches the program', () => {
    create({
      namespace: 'xds',
      tokenAudience: 'edge',
      tokenLifetime: Duration.minutes(20),
      tokenReview: true,
      caSecretName: 'mine',
      proxyImage: 'example.test/envoy:1',
      maxRequestBytes: 2048,
      maxRouteSize: Size.kibibytes(4),
      maxNamespaceSize: Size.kibibytes(8),
      resources: { cpuMillicores: 250, memoryLimit: Size.mebibytes(200) },
    });
    const [{ args, resources }] = pod().containers;
    expect(xdsCommand().exitOverride().parse(args, { from: 'user' }).opts()).toMatchObject({
      namespace: 'xds',
      listen: { port: 18000 },
      audience: 'edge',
      tokenLifetime: 1200,
      tokenReview: true,
      tls: true,
      caSecret: 'mine',
      proxyImage: 'example.test/envoy:1',
      maxRequestBytes: 2048,
      maxRouteBytes: 4096,
      maxNamespaceBytes: 8192,
    });
    expect(resources).toEqual({ requests: { cpu: '250m', memory: '200Mi' }, limits: { memory: '200Mi' } });
    expect(ofKind('ClusterRole')[0].rules).toContainEqual({ apiGroups: ['authentication.k8s.io'], resources: ['tokenreviews'], verbs: ['create'] });
  });

  test('turning TLS off gives a warning', () => {
    create({ tls: false });
    expect(pod().containers[0].args).toContain('--no-tls');
    Annotations.fromStack(stack).hasWarning('/Stack/Edge', Match.stringLikeRegexp('unencrypted'));
  });

  test('numbers may be known only at deploy time', () => {
    const { valueAsNumber } = new CfnParameter(stack, 'Count', { type: 'Number' });
    create({ tokenLifetime: Duration.seconds(valueAsNumber), proxy: { replicas: valueAsNumber } });
    expect(pod().containers[0].args.slice(-2)).toEqual(['--token-lifetime', expect.stringMatching(/^<\d>$/)]);
    expect(ofKind('ConfigMap')[0].data.parameters).toMatch(/^\{"replicas":<\d>,/);
  });

  test('the CRDs come from the release, pinned, unless a folder has them', () => {
    create();
    expect(setsOf(stack)[0].properties.Downloads).toEqual(Array(10).fill({
      Url: expect.stringMatching(/^https:.*\/v1\.6\.1\/.*\.yaml$/),
      Sha256: expect.stringMatching(/^[0-9a-f]{64}$/),
    }));
  });

  test('a folder that lacks a CRD is refused', () => {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'crds-'));
    const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata: { name: 'gatewayclasses.gateway.networking.k8s.io' } };
    fs.writeFileSync(path.join(folder, 'one.json'), JSON.stringify(crd));
    expect(() => create({ crdsPath: folder })).toThrow('lacks the CRD gateways.gateway.networking.k8s.io');
    fs.rmSync(folder, { recursive: true });
  });

  test('an IPv6 cluster needs a provider whose targets are pods', () => {
    const attributes = (clusterName) => ({ clusterName, authenticationMode: AuthenticationMode.API, ipFamily: IpFamily.IP_V6 });
    const six = (name) => AccessManagedCluster.fromClusterAttributes(stack, name, attributes(name));
    create({ cluster: six('one'), loadBalancerProvider: LoadBalancerProvider.LOAD_BALANCER_CONTROLLER });
    expect(xdsCommand().exitOverride().parse(pod().containers[0].args, { from: 'user' }).opts().ipv6).toBe(true);
    expect(() => new XdsGateway(stack, 'Second', { cluster: six('two') })).toThrow('makes IPv4 load balancers alone');
  });

  test.each([
    ['1.29', {}, 'has Kubernetes 1.29'],
    ['1.33', { service: { proxyProtocol: true } }, 'cannot turn the PROXY protocol on'],
  ])('Kubernetes %s is too old for %j', (version, props, message) => {
    const attributes = { clusterName: 'old', authenticationMode: AuthenticationMode.API, version: KubernetesVersion.of(version) };
    expect(() => create({ ...props, cluster: AccessManagedCluster.fromClusterAttributes(stack, 'Old', attributes) })).toThrow(message);
  });

  test('the provider follows a cluster that has Auto Mode', () => {
    const peer = new Cluster(stack, 'Peer', { version: KubernetesVersion.of('1.34') });
    create({ cluster: AccessManagedCluster.fromCluster(stack, 'Wrapped', peer) });
    expect(parametersOf('default').service).toMatchObject({
      loadBalancerClass: 'eks.amazonaws.com/nlb', annotations: { [`${ANNOTATION}-scheme`]: 'internet-facing' },
    });
  });

  test('a cluster has only one', () => {
    create();
    expect(() => new XdsGateway(stack, 'Second', { cluster })).toThrow('has the XdsGateway Stack/Edge already');
  });
});

describe('pods', () => {
  const tolerations = [{ key: 'ingress', operator: 'Exists', effect: 'NoSchedule' }];

  test("the control plane's and the proxies' are adjusted apart, and a Gateway's settings go over its class's", () => {
    const edge = create({ pods: { priorityClassName: 'high', environment: { HTTPS_PROXY: 'http://proxy.test' } }, proxy: { pods: { tolerations } } });
    edge.addGateway('Private', { proxy: { pods: { imagePullSecrets: ['registry'] } } });
    expect(pod()).toMatchObject({ priorityClassName: 'high', containers: [{ env: [{ name: 'HTTPS_PROXY', value: 'http://proxy.test' }] }] });
    expect(pod().tolerations).toBeUndefined();
    expect(parametersOf('private').pods).toEqual({ tolerations, imagePullSecrets: ['registry'] });
  });

  test('a wrong setting is refused', () => {
    expect(() => create({ proxy: { pods: { tolerations: [{ effect: 'Never' }] } } })).toThrow('proxy.pods.tolerations[0].effect must be');
  });
});

test('another app adds routes to an imported gateway, and deploys nothing else', () => {
  XdsGateway.fromXdsGatewayAttributes(stack, 'Edge', { cluster }).addHttpRoute('Shop', { namespace: 'shop', rules });
  const inner = GatewayInstance.fromGatewayAttributes(stack, 'Inner', { cluster, gatewayName: 'inner', namespace: 'platform' });
  new GatewayHttpRoute(stack, 'Admin', { gateway: inner, listenerNames: ['https'], rules });
  expect(setsOf(stack).flatMap(({ objects }) => objects).map(({ kind, metadata, spec }) => [kind, metadata.namespace, spec.parentRefs])).toEqual([
    ['HTTPRoute', 'shop', [{ namespace: 'eks-access-gateway', name: 'default' }]],
    ['HTTPRoute', 'platform', [{ namespace: 'platform', name: 'inner', sectionName: 'https' }]],
  ]);
});

describe('Gateways', () => {
  test('the default one has two proxies behind a load balancer that needs no controller', () => {
    create();
    expect(ofKind('Gateway')).toMatchObject([{
      metadata: { namespace: 'eks-access-gateway', name: 'default' },
      spec: { gatewayClassName: 'eks-access', listeners: [{ name: 'http', protocol: 'HTTP', port: 80, allowedRoutes: { namespaces: { from: 'Same' } } }] },
    }]);
    expect(parametersOf('default')).toMatchObject({ replicas: 2, service: { type: 'LoadBalancer', annotations: { [`${ANNOTATION}-type`]: 'nlb' } } });
  });

  test.each([
    [LoadBalancerProvider.BUILT_IN, 'internal', 'true', 'false', undefined],
    [LoadBalancerProvider.LOAD_BALANCER_CONTROLLER, 'scheme', 'internal', 'internet-facing', undefined],
    [LoadBalancerProvider.AUTO_MODE, 'scheme', 'internal', 'internet-facing', 'eks.amazonaws.com/nlb'],
  ])('with %s, a Gateway stays internal unless it says otherwise', (loadBalancerProvider, key, inside, outside, loadBalancerClass) => {
    const edge = create({ loadBalancerProvider, service: { exposure: GatewayExposure.VPC, sourceRanges: ['10.0.0.0/8'] } });
    edge.addGateway('Tuned', { proxy: { concurrency: 8 }, service: { preserveClientAddress: true } });
    edge.addGateway('PublicAPI', { service: { exposure: GatewayExposure.INTERNET } });
    edge.addGateway('Mesh', { service: { exposure: GatewayExposure.CLUSTER } });
    expect(parametersOf('tuned')).toMatchObject({
      replicas: 2,
      concurrency: 8,
      service: { annotations: { [`${ANNOTATION}-${key}`]: inside }, loadBalancerSourceRanges: ['10.0.0.0/8'], externalTrafficPolicy: 'Local' },
    });
    expect(parametersOf('public-api').service!.annotations![`${ANNOTATION}-${key}`]).toBe(outside);
    expect(parametersOf('public-api').service!.loadBalancerClass).toBe(loadBalancerClass);
    expect(parametersOf('mesh').service!.type).toBe('ClusterIP');
  });

  test('a route in another stack and namespace is admitted by every listener', () => {
    const edge = create({ defaultGateway: { routeNamespaces: ['team'] } });
    const apps = new Stack(stack.node.root, 'Apps');
    new GatewayHttpRoute(apps, 'ShopFront', {
      gateway: edge.defaultGateway,
      namespace: 'shop',
      hostnames: ['*.example.com'],
      listenerNames: ['https'],
      rules: [{
        matches: [{ path: '/cart', method: 'POST', headers: { 'x-canary': 'yes' } }, { pathPrefix: '/v2' }],
        backends: [{ serviceName: 'old', port: 80, weight: 9 }, { serviceName: 'new', port: 80 }],
      }],
    });
    edge.addListener({ name: 'https', certificateSecretName: 'site' });
    expect(ofKind('HTTPRoute', apps)).toMatchObject([{
      metadata: { namespace: 'shop', name: 'shop-front' },
      spec: {
        parentRefs: [{ namespace: 'eks-access-gateway', name: 'default', sectionName: 'https' }],
        hostnames: ['*.example.com'],
        rules: [{
          matches: [
            { path: { type: 'Exact', value: '/cart' }, method: 'POST', headers: [{ name: 'x-canary', value: 'yes' }] },
            { path: { type: 'PathPrefix', value: '/v2' } },
          ],
          backendRefs: [{ name: 'old', port: 80, weight: 9 }, { name: 'new', port: 80 }],
        }],
      },
    }]);
    const { listeners } = ofKind('Gateway')[0].spec;
    expect(listeners[1]).toMatchObject({ protocol: 'HTTPS', port: 443, tls: { certificateRefs: [{ name: 'site' }] } });
    expect(listeners.map(({ allowedRoutes }) => allowedRoutes.namespaces.selector.matchExpressions[0].values))
      .toEqual(Array(2).fill(['eks-access-gateway', 'shop', 'team']));
    expect(apps.dependencies).toEqual([stack]);
  });
});

test.each([
  [() => create({ tokenLifetime: Duration.seconds(3607) }), 'tokenLifetime must not be 3607'],
  [() => create({ tokenLifetime: Duration.minutes(5) }), 'got 300'],
  [() => create({ tokenAudience: 'sts.amazonaws.com' }), 'opens another service'],
  [() => create({ caSecretName: 'eks-access-xds-ca' }), 'keeps its own state'],
  [() => create({ caSecretName: 'mine', tls: false }), 'no use when tls is false'],
  [() => create({ replicas: 0 }), 'replicas is 0'],
  [() => create({ proxy: { replicas: 1.5 } }), 'proxy.replicas is 1.5'],
  [() => create({ resources: { memory: Size.gibibytes(2), memoryLimit: Size.gibibytes(1) } }), 'Raise the limit'],
  [() => create({ service: { sourceRanges: ['10.0.0.1'] } }), "has '10.0.0.1'"],
  [() => create({ service: { sourceRanges: [] } }), 'takes as everyone'],
  [() => create({ defaultGateway: { listeners: [] } }), 'there are 0 listeners'],
  [() => create().addListener({ name: 'http', port: 81 }), "named 'http' already"],
  [() => create().addListener({ name: 'again' }), 'the same port, 80, and the same hostname'],
  [() => create().addListener({ name: 'tls', port: 80, hostname: 'a.test', certificateSecretName: 'a' }), 'HTTP and HTTPS on port 80'],
  [() => create().addListener({ name: 'a', hostname: 'https://a.test' }), "is 'https://a.test'"],
  [() => create().addGateway('Default2', { name: 'default' }), 'is declared by'],
  [() => create().addHttpRoute('R', { rules: [] }), 'the number of rules is 0'],
  [() => create().addHttpRoute('R', { rules: [{}] }), 'no backends and no filters'],
  [() => create().addHttpRoute('R', { rules, listenerNames: ['https'] }), "the Gateway's listeners are: http"],
  [() => create().addHttpRoute('R', { rules: [{ ...rules[0], matches: [{ pathPrefix: 'api' }] }] }), "has the path 'api'"],
  [() => create().addHttpRoute('R', { rules: [{ ...rules[0], matches: [{ path: '/a', pathPrefix: '/b' }] }] }), 'two matches'],
  [() => create().addHttpRoute('R', { rules: [{ ...rules[0], matches: [{ method: 'get' }] }] }), "the method 'get'"],
  [() => create().addHttpRoute('R', { rules: [{ ...rules[0], matches: [{ headers: { 'a b': 'c' } }] }] }), "the header 'a b'"],
  [() => create().addHttpRoute('R', { rules: [{ backends: [{ serviceName: 'app', port: 0 }] }] }), 'a port in rules[0] is 0'],
])('a mistake is refused at synth: %#', (build, message) => {
  expect(() => {
    build();
    setsOf(stack);
  }).toThrow(message);
});
