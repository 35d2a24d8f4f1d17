import { App, CfnParameter, Duration, Size, Stack } from 'aws-cdk-lib';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import { UserPool, UserPoolClient } from 'aws-cdk-lib/aws-cognito';
import {
  EscapedSlashes, GatewayBackendTls, GatewayCompression, GatewayExposure, GatewayGrpcRoute, GatewayListenerSet, GatewayProtocol, GatewayTcpRoute,
  GatewayTlsRoute, JwtGuard, KubernetesResources, LoadBalancerProvider, XdsGateway,
} from '../../src';
import { resolveParameters } from '../../src/runtime/xds/model/parameters';
import { warningIds } from '../app';
import { importedCluster, setsOf } from '../manifests/sets';

const ARN = 'arn:aws:acm:us-east-1:111122223333:certificate/1';
const backends = [{ serviceName: 'app', port: 80 }];
const jwt = JwtGuard.serviceAccounts('shop');
const pods = { loadBalancerProvider: LoadBalancerProvider.LOAD_BALANCER_CONTROLLER };
const udp = { name: 'dns', protocol: GatewayProtocol.UDP, port: 53 };
const tcp = { name: 'db', protocol: GatewayProtocol.TCP, port: 5432 };

let stack;
let cluster;
beforeEach(() => ({ stack, cluster } = importedCluster()));

const create = (props = {}) => new XdsGateway(stack, 'Edge', { cluster, image: 'example.test/xds:1', ...props });
const ofKind = (kind) => setsOf(stack).flatMap(({ objects }) => objects).filter((object) => object.kind === kind);
const certificates = () => [Certificate.fromCertificateArn(stack, 'Site', ARN)];
const guarded = (trafficPolicy, props = {}) => create(props).addHttpRoute('Shop', { trafficPolicy, rules: [{ backends }] });

test("every option of the proxies and their Service is one that the control plane reads, and an autoscaler replaces the class's count", () => {
  const edge = create(pods);
  edge.addGateway('Busy', {
    proxy: {
      autoscaling: { maxReplicas: 9 },
      minReadyTime: Duration.minutes(1),
      http: { escapedSlashes: EscapedSlashes.REJECT, requestTimeout: Duration.minutes(5) },
      accessLog: { json: { code: '{status}' } },
      tracing: { collectorNamespace: 'otel', collectorServiceName: 'collector' },
      metrics: { byRoute: true },
      outlierDetection: { ejectionTime: Duration.minutes(1) },
    },
    service: { certificates: certificates(), trustedHops: 1 },
  });
  const maps = ofKind('ConfigMap');
  const refs = maps.map(({ metadata }) => ({ group: '', kind: 'ConfigMap', ...metadata }));
  expect(resolveParameters(refs, (_, name) => maps.find(({ metadata }) => metadata.name === name))).toEqual({
    autoscaling: { maxReplicas: 9 },
    minReadySeconds: 60,
    http: { escapedSlashes: 'Reject', requestTimeoutSeconds: 300 },
    accessLog: { format: { code: '{status}' } },
    tracing: { collector: { namespace: 'otel', name: 'collector', port: 4317 } },
    metrics: { byRoute: true },
    outlierDetection: { ejectionSeconds: 60 },
    clientAddress: { trustedHops: 1 },
    service: expect.objectContaining({ certificateArns: [ARN] }),
  });
});

test.each([
  [{}, 'conditions=eks-access.dev/ListenersProgrammed;Programmed'],
  [{ 'cert-manager.io/cluster-issuer': 'letsencrypt' }, 'conditions=Programmed'],
])('a deployment waits for every certificate, unless cert-manager issues it later (%#)', (annotations, hint) => {
  create({ defaultGateway: { annotations } }).addListener({ name: 'https', certificateSecretName: 'site' });
  expect(ofKind('Gateway')[0].metadata.annotations).toEqual({ ...annotations, 'eks-access.dev/status-hint': hint });
});

test('a deployment does not wait for a Secret that the app declares, which may come after it', () => {
  const edge = create();
  edge.addListener({ name: 'https', certificateSecretName: 'site' });
  const manifests = [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'site' } }];
  new KubernetesResources(stack, 'Site', { cluster, namespace: 'eks-access-gateway', manifests }).node.addDependency(edge);
  expect(ofKind('Gateway')[0].metadata.annotations['eks-access.dev/status-hint']).toBe('conditions=Programmed');
});

test("a rule names its route's policy and its own, which keeps its name when rules change places", () => {
  const edge = create();
  const rules = [{ matches: [{ pathPrefix: '/admin' }], backends, trafficPolicy: { jwt } }, { backends }];
  const trafficPolicy = { compression: [GatewayCompression.GZIP] };
  edge.addHttpRoute('One', { name: 'shop', namespace: 'one', trafficPolicy, rules });
  edge.addHttpRoute('Two', { name: 'shop', namespace: 'two', trafficPolicy, rules: [...rules].reverse() });
  const [one, two] = ofKind('HTTPRoute').map(({ spec }) => spec.rules.map(({ filters }) => filters.map(({ extensionRef }) => extensionRef.name)));
  expect(one).toEqual([['httproute.shop', expect.stringMatching(/^httproute\.shop\.\w+$/)], ['httproute.shop']]);
  expect(two).toEqual([...one].reverse());
  expect(ofKind('TrafficPolicy').slice(0, 2).map(({ metadata }) => metadata.name)).toEqual(one[0]);
});

test.each([
  [false, { requiredClaims: [{ name: 'token_use', values: ['access'] }, { name: 'client_id', values: ['web'] }] }],
  [true, { requiredClaims: [{ name: 'token_use', values: ['id'] }], audiences: ['web'] }],
])("Cognito's tokens are told apart, and each kind names its client in its own way (%#)", (idTokens, expected) => {
  const pool = UserPool.fromUserPoolArn(stack, 'Pool', 'arn:aws:cognito-idp:eu-west-1:111122223333:userpool/eu-west-1_abc');
  guarded({ jwt: JwtGuard.cognito(pool, { idTokens, clients: [UserPoolClient.fromUserPoolClientId(stack, 'Web', 'web')] }) });
  const { issuer, keys, ...rest } = ofKind('TrafficPolicy')[0].spec.jwt;
  expect(issuer).toMatch(/^https:\/\/cognito-idp\.eu-west-1\..*\/eu-west-1_abc$/);
  expect([keys, rest]).toEqual([{ url: `${issuer}/.well-known/jwks.json` }, expected]);
});

describe('a setting that would not do as it says', () => {
  const secure = { listeners: [{ name: 'secure', port: 443 }] };
  const sourceRanges = ['203.0.113.0/24'];

  test.each([
    ['us-east-1', true, {}, secure, []],
    ['eu-west-1', true, {}, secure, ['certificateRegion']],
    [undefined, true, {}, secure, []],
    ['us-east-1', true, {}, {}, ['noTlsListener']],
    ['us-east-1', true, { tlsPorts: [80] }, {}, []],
    ['us-east-1', true, {}, { listenerSetNamespaces: ['team'] }, []],
    ['us-east-1', true, { exposure: GatewayExposure.CLUSTER }, secure, ['noLoadBalancer']],
    ['us-east-1', false, { exposure: GatewayExposure.CLUSTER, sourceRanges }, {}, ['noLoadBalancer']],
    ['us-east-1', false, { trustedHops: 1 }, {}, ['openTrustedHops']],
    ['us-east-1', false, { trustedHops: 1, sourceRanges }, {}, []],
  ])('gets a warning (%#)', (region, hasCertificate, service, defaultGateway, expected) => {
    ({ stack, cluster } = importedCluster(new Stack(new App(), 'Stack', { env: { region } })));
    create({ service: { ...service, certificates: hasCertificate ? certificates() : undefined }, defaultGateway });
    expect(warningIds(stack)).toEqual(expected);
  });
});

test('durations and names in a policy may be known only at deploy time', () => {
  const { valueAsNumber, valueAsString } = new CfnParameter(stack, 'Value', { type: 'Number' });
  guarded({ rateLimit: { requests: 5, per: Duration.seconds(valueAsNumber) }, jwt: JwtGuard.serviceAccounts(valueAsString) });
  expect(ofKind('TrafficPolicy')[0].spec.rateLimit.per).toMatch(/^<\d>s$/);
});

test('a ListenerSet is admitted by its Gateway, and admits its routes', () => {
  const gateway = create().defaultGateway;
  const set = new GatewayListenerSet(stack, 'Team', { gateway, namespace: 'team', listeners: [{ name: 'web', hostname: 'team.test' }] });
  set.addHttpRoute('App', { rules: [{ backends }] });
  expect(ofKind('Gateway')[0].spec.allowedListeners.namespaces.selector.matchExpressions[0].values).toEqual(['team']);
  expect(ofKind('HTTPRoute')[0].spec.parentRefs).toEqual([{ kind: 'ListenerSet', namespace: 'team', name: 'team' }]);
});

test.each([
  [() => create({ proxy: { replicas: 2, autoscaling: { maxReplicas: 4 } } }), 'replicas and autoscaling are both given'],
  [() => create({ proxy: { accessLog: { text: '{request:cookie}' } } }), 'holds credentials'],
  [() => create({ proxy: { accessLog: { text: 'a', json: { a: 'a' } } } }), 'both json and text'],
  [() => create({ service: { proxyProtocol: true, preserveClientAddress: true } }), "would break kube-proxy's health check"],
  [() => create({ ...pods, service: { annotations: { 'service.beta.kubernetes.io/aws-load-balancer-proxy-protocol': '*' } } }), 'sets both sides'],
  [() => create({ service: { certificates: certificates() } }).addListener({ name: 'a', certificateSecretName: 'a' }), 'ends TLS on port 443'],
  [() => create().addListener(udp), 'cannot mix UDP and TCP'],
  [() => create().addListener({ name: 'db', protocol: GatewayProtocol.TCP }), 'no usual port'],
  [() => create().addListener({ ...tcp, hostname: 'db.test' }), 'names no host'],
  [() => create().addListener({ name: 'a', protocol: GatewayProtocol.HTTPS }), 'Give it a certificateSecretName'],
  [() => create({ defaultGateway: { addresses: ['10.0.0.1'] } }), 'takes Elastic IPs'],
  [() => create({ service: { exposure: GatewayExposure.VPC }, defaultGateway: { addresses: ['10.0.0.1'] } }), 'cannot fix the addresses'],
  [() => create({ defaultGateway: { labels: { team: 'a b' } } }), 'labels.team must be'],
  [() => create({ defaultGateway: { trafficPolicy: { jwt } } }).addListener(tcp), 'TCP has no requests to check'],
  [() => create({ defaultGateway: { clientValidation: [{ caConfigMapName: 'a' }, { caConfigMapName: 'b' }] } }), 'two without a port'],
  [() => create({ experimentalCrds: true, crdsPath: '.' }), 'no use with crdsPath'],
  [() => guarded({}), 'sets nothing'],
  [() => guarded({ allowAddresses: ['10.0.0.0/8'] }), "hides the client's address"],
  [() => guarded({ allowAddresses: [] }, { service: { preserveClientAddress: true } }), 'must have 1 to 1024 items'],
  [() => guarded({ denyAddresses: ['10.0.0.0/33'] }), 'a CIDR range'],
  [() => guarded({ jwt: JwtGuard.fromKeysUrl('http://a.test', { issuer: 'a' }) }), 'an https URL'],
  [() => guarded({ rateLimit: { requests: 1, per: Duration.millis(500) } }), 'whole seconds'],
  [() => guarded({ maxRequestBody: Size.gibibytes(2) }), 'maxRequestBody must be'],
  [() => guarded({ maxRequestBody: 1024 }), 'must be a Size'],
  [() => guarded({ jwt: { issuer: 'a' } }), 'must be a JwtGuard'],
  [() => guarded({ jwt, allowedAddresses: ['10.0.0.1'] }), "unknown option 'allowedAddresses'"],
  [() => guarded({ jwt: JwtGuard.serviceAccounts('a', { requiredClaims: { groups: 'staff' as never } }) }), 'values must be'],
  [() => guarded({ jwt: JwtGuard.fromKeys('{"keys":[{"kty":"EC","d":"a"}]}', { issuer: 'a' }) }), 'private or shared key'],
  [() => guarded({ jwt: JwtGuard.fromKeys('-----BEGIN PUBLIC KEY-----', { issuer: 'a' }) }), 'JSON Web Key Set'],
  [() => guarded({ rateLimit: { requests: 1, byClientAddress: true } }), "hides the client's address"],
  [() => create().addListener({ ...tcp, trafficPolicy: { rateLimit: { requests: 1 } } }), 'TCP has no requests to check'],
  [() => create({ proxy: { accessLog: { text: '{request::path}' } } }), 'cannot be logged'],
  [() => create({ defaultGateway: { addresses: ['eipalloc-1', 'eipalloc-1'] } }), 'given twice'],
  [() => create().addHttpRoute('R', { rules: [{ backends, timeout: Duration.seconds(1), backendTimeout: Duration.seconds(2) }] }), 'Shorten it'],
  [() => new GatewayTcpRoute(stack, 'R', { gateway: create().defaultGateway, backends }), 'none of its listeners takes a TCPRoute'],
  [() => new GatewayTlsRoute(stack, 'R', { gateway: create().defaultGateway, backends, hostnames: [] }), 'hostnames is 0'],
  [() => new GatewayGrpcRoute(stack, 'R', { gateway: create().defaultGateway, rules: [{ backends, matches: [{ service: '/a' }] }] }), "service '/a'"],
  [() => new GatewayBackendTls(stack, 'T', { gateway: create().defaultGateway, serviceName: 'a', hostname: '*.a' }), "hostname is '*.a'"],
])('a mistake is refused at synth: %#', (build, message) => {
  expect(() => {
    build();
    setsOf(stack);
  }).toThrow(message);
});
