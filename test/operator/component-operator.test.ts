import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { App, Aws, Duration, Size, Stack } from 'aws-cdk-lib';
import { Annotations, Match } from 'aws-cdk-lib/assertions';
import { InstanceType } from 'aws-cdk-lib/aws-ec2';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { Command } from 'commander';
import {
  AccessManagedCluster, AdoptionPolicy, ComponentOperator, ComponentSource, MissingNamespacesPolicy, ObjectDeletePolicy, ObjectUpdatePolicy,
  OperatorTenant, SelfManagedNodegroup, XdsGateway,
} from '../../src';
import { divideMemory } from '../../src/contract/operator';
import { addSettings, settingsOf } from '../../src/runtime/operator/settings';
import { addProgramOptions } from '../../src/runtime/program';
import { importedCluster, setsOf } from '../manifests/sets';

let stack;
let cluster;
let folder;
beforeEach(() => {
  ({ stack, cluster } = importedCluster());
  folder = fs.mkdtempSync(path.join(os.tmpdir(), 'chart-'));
});
afterEach(() => fs.rmSync(folder, { recursive: true }));

const create = (props = {}) => new ComponentOperator(stack, 'Operator', { cluster, image: 'example.test/operator:1', ...props });
const confined = (props = {}) => create({ defaultServiceAccount: 'deployer', ...props });
const setNamed = (name) => setsOf(stack).find(({ id }) => id.startsWith(`Operator${name}`));
const ofKind = (kind, set = 'Controller') => setNamed(set).objects.filter((object) => object.kind === kind);
const pod = () => ofKind('Deployment')[0].spec.template.spec;
const fromUrl = (url = 'https://charts.example.test/web.tgz', options?) =>
  ({ namespace: 'a', name: 'web', source: ComponentSource.fromUrl(url, options) });

test('every prop reaches the program, and every flag of the program has a prop', () => {
  confined({
    allowedUsers: [{ namespace: 'a', name: 'ann' }],
    allowedGroups: [{ namespace: '*', name: 'ops' }],
    allowCrossNamespaceRefs: true,
    allowedSourceHosts: ['*.example.test'],
    allowedFluxHosts: ['flux'],
    allowedKubeconfigHosts: ['api:6443'],
    maxSourceSize: Size.mebibytes(1),
    sourceTimeout: Duration.seconds(5),
    sourcePollInterval: Duration.seconds(6),
    renderTimeout: Duration.seconds(7),
    adoptionPolicy: AdoptionPolicy.NEVER,
    updatePolicy: ObjectUpdatePolicy.REPLACE,
    deletePolicy: ObjectDeletePolicy.ORPHAN,
    missingNamespacesPolicy: MissingNamespacesPolicy.DO_NOT_CREATE,
    reapplyInterval: Duration.hours(2),
    fieldOwner: 'owner',
    finalizer: 'example.test/hold',
    maxConcurrentReconciles: 3,
    maxWatches: 0,
    debugLogging: true,
  }).addComponent('Web', fromUrl('http://charts.other.test/web.tgz'));
  const command = addProgramOptions(addSettings(new Command().exitOverride())).parse(pod().containers[0].args, { from: 'user' });
  const settings = settingsOf(command);
  expect(settings).toMatchObject({
    identities: { defaultServiceAccount: 'deployer' },
    sourceLimits: { maxBytes: 1_048_576, timeoutMs: 5000 },
    pollMs: 6000,
    renderTimeoutMs: 7000,
    engine: { adoptionPolicy: 'Never', updatePolicy: 'Replace', deletePolicy: 'Orphan', missingNamespacesPolicy: 'DoNotCreate' },
    reapplyMs: 7_200_000,
    concurrency: 3,
    maxWatches: 0,
  });
  expect(['http://charts.other.test/', 'http://charts.other.test:81/'].map((url) => settings.sourceHosts.allows(new URL(url))))
    .toEqual([true, false]);
  expect(command.options.filter((option) => command.getOptionValueSource(option.attributeName()) !== 'cli').map(({ long }) => long))
    .toEqual(['--memory-limit-mib', '--render-namespace', '--leader-election-namespace', '--kubeconfig']);
});

test("a name is not expanded by the kubelet, and a token in a URL's host is allowed as it is", () => {
  confined({ allowedUsers: [{ namespace: 'a', name: 'x$(HOME)$$' }] }).addComponent('Web', fromUrl(`https://s3.${Aws.REGION}.example.test/a.tgz`));
  expect(pod().containers[0].args).toEqual(expect.arrayContaining(['--allow-user=a=x$$(HOME)$$$', '--allow-source-host=s3.<0>.example.test']));
});

test('without a default account it is a cluster admin, and no stock role may create Components', () => {
  create().addTenant('A', { namespace: 'a', serviceAccountName: 'app' });
  expect([ofKind('ClusterRoleBinding').map(({ roleRef }) => roleRef.name), ofKind('ClusterRole')]).toEqual([['cluster-admin'], []]);
  Annotations.fromStack(stack).hasWarning('*', Match.stringLikeRegexp('applied as a cluster admin'));
});

test('with one, what it has in the whole cluster reads no Secret and impersonates only the names allowed', () => {
  confined({ allowedUsers: [{ namespace: 'a', name: 'ann' }, { namespace: 'a', name: 'system:serviceaccount:b:ci' }] });
  const bound = ofKind('ClusterRoleBinding').map(({ roleRef }) => roleRef.name);
  const rules = ofKind('ClusterRole').filter(({ metadata }) => bound.includes(metadata.name)).flatMap((role) => role.rules);
  expect(bound).toEqual(['eks-access-operator']);
  expect(rules.filter(({ resources, verbs }) => /secrets|\*|impersonate/.test([...resources, ...verbs].join())))
    .toEqual([{ apiGroups: [''], resources: ['users'], verbs: ['impersonate'], resourceNames: ['ann'] }]);
  expect(ofKind('Role', 'AllowedAccounts')).toMatchObject([{ metadata: { namespace: 'b' }, rules: [{ resourceNames: ['ci'] }] }]);
});

test('a Component follows its tenant, whichever is declared first, and both follow the controller', () => {
  const operator = confined();
  operator.addComponent('Web', fromUrl());
  operator.addComponent('Stray', { ...fromUrl(), namespace: 'b' });
  operator.addTenant('A', { namespace: 'a' });
  const [controller, tenant, component] = ['Controller', 'TenantA', 'ComponentWeb'].map(setNamed);
  expect([controller.id, tenant.id, component.id]).toEqual(['OperatorController796CC1A6', 'OperatorTenantA297D956A', 'OperatorComponentWeb691570D5']);
  expect(component.dependsOn).toEqual(expect.arrayContaining([controller.id, tenant.id]));
  expect(tenant.dependsOn).toContain(controller.id);
  expect(Annotations.fromStack(stack).findWarning('*', Match.stringLikeRegexp('No tenant has')).map(({ id }) => id))
    .toEqual(['/Stack/Operator/ComponentStray']);
});

test('another app adds a tenant and a Component through an import, and deploys no operator', () => {
  const operator = ComponentOperator.fromComponentOperatorAttributes(stack, 'Operator', { cluster, defaultServiceAccount: 'deployer', namespace: 'ops' });
  const component = operator.addComponent('Web', fromUrl());
  const tenant = new OperatorTenant(stack, 'OperatorTenantA', { operator, namespace: 'a' });
  expect([tenant.serviceAccountName, component.namespace, component.componentName]).toEqual(['deployer', 'a', 'web']);
  expect(setsOf(stack)).toHaveLength(2);
  expect(setNamed('ComponentWeb').dependsOn).toContain(setNamed('TenantA').id);
  expect(ofKind('RoleBinding', 'TenantA').flatMap(({ subjects }) => subjects))
    .toContainEqual({ kind: 'ServiceAccount', namespace: 'ops', name: 'eks-access-operator' });
});

test('an import in the app of the operator itself shares its order and its allow-list', () => {
  const imported = ComponentOperator.fromComponentOperatorAttributes(stack, 'OperatorImport', { cluster, defaultServiceAccount: 'deployer' });
  imported.addComponent('Web', fromUrl());
  confined();
  expect(setNamed('ImportComponentWeb').dependsOn).toContain(setNamed('Controller').id);
  expect(pod().containers[0].args).toContain('--allow-source-host=charts.example.test:443');
});

test('a tenant can leave its namespace to another construct', () => {
  const operator = confined();
  operator.addTenant('A', { namespace: 'a', namespaceLabels: { team: 'a' } });
  operator.addTenant('B', { namespace: 'b', createNamespace: false });
  expect([ofKind('Namespace', 'TenantA'), ofKind('Namespace', 'TenantB')]).toMatchObject([[{ metadata: { labels: { team: 'a' } } }], []]);
});

test('a cluster-wide tenant is a cluster admin, and an ordinary one has its namespace and its routes', () => {
  const operator = confined();
  operator.addTenant('Platform', { namespace: 'platform', clusterWide: true });
  operator.addTenant('A', { namespace: 'a' });
  operator.addTenant('B', { namespace: 'b', clusterRole: 'view' });
  expect(ofKind('ClusterRoleBinding', 'TenantPlatform'))
    .toMatchObject([{ roleRef: { name: 'cluster-admin' }, subjects: [{ namespace: 'platform', name: 'deployer' }] }]);
  expect([ofKind('ClusterRoleBinding', 'TenantA'), ofKind('Role', 'TenantB')]).toEqual([[], []]);
  const resources = ofKind('Role', 'TenantA')[0].rules.flatMap((rule) => rule.resources);
  expect(['httproutes', 'trafficpolicies', 'gateways'].map((each) => resources.includes(each))).toEqual([true, true, false]);
});

test.each([
  [undefined, [{ namespaceSelector: { matchExpressions: [{ operator: 'NotIn', values: ['a'] }] } }]],
  [['monitoring', '10.0.0.0/16'], [{ namespaceSelector: { matchExpressions: [{ operator: 'In', values: ['monitoring'] }] } }, { ipBlock: { cidr: '10.0.0.0/16' } }]],
  [[], undefined],
])('a NetworkPolicy stands before the metrics, with the readers %j', (metricsReaders, from) => {
  const operator = confined({ metricsReaders });
  operator.addTenant('A', { namespace: 'a' });
  operator.addTenant('Platform', { namespace: 'platform', clusterWide: true });
  const [{ spec }] = ofKind('NetworkPolicy');
  expect(spec).toMatchObject({ podSelector: ofKind('Deployment')[0].spec.selector, policyTypes: ['Ingress'], ingress: from ? [{ from }] : [] });
});

test.each([512, 1536, 4096])('the heap and the renderers fit in a pod of %d MiB', (limit) => {
  confined({ memoryLimit: Size.mebibytes(limit), pods: { environment: { NODE_OPTIONS: '--use-openssl-ca' } } });
  const { heapMiB, renderers, rendererMiB } = divideMemory(limit);
  expect(heapMiB + renderers * rendererMiB).toBeLessThan(limit * 0.85);
  expect(pod().containers[0].env.map(({ value }) => value)).toEqual([String(limit), `--max-old-space-size=${heapMiB} --use-openssl-ca`]);
});

test("the image is built for the nodes' architecture, also when they are declared later", () => {
  stack = new Stack(new App(), 'Stack');
  cluster = new AccessManagedCluster(stack, 'Cluster', { version: KubernetesVersion.of('1.34') });
  confined({ image: undefined });
  new SelfManagedNodegroup(stack, 'Nodes', { cluster, instanceTypes: [new InstanceType('m7g.large')] });
  expect(pod().nodeSelector).toEqual({ 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'arm64' });
  const { dockerImages } = JSON.parse(fs.readFileSync(path.join(stack.node.root.outdir, 'Stack.assets.json'), 'utf8'));
  expect(Object.values(dockerImages)).toMatchObject([{ source: { platform: 'linux/arm64' } }]);
  expect(ofKind('PodDisruptionBudget')[0].spec.selector).toEqual(ofKind('Deployment')[0].spec.selector);
});

test('a folder becomes a Blueprint, byte for byte and without .git', () => {
  fs.mkdirSync(path.join(folder, '.git'));
  fs.mkdirSync(path.join(folder, 'charts'));
  Object.entries({ '.git/HEAD': 'x', '.helmignore': '\ufeffé\r\n', 'charts/db.tgz': Buffer.from([0x1f, 0x8b, 0]) })
    .forEach(([name, content]) => fs.writeFileSync(path.join(folder, name), content));
  confined().addComponent('Web',
    { namespace: 'a', name: 'web', source: ComponentSource.fromFolder(folder), values: { n: 1 }, spec: { suspend: false } });
  const [blueprint, component] = setNamed('ComponentWeb').objects;
  expect(blueprint.spec).toEqual({ files: { '.helmignore': '\ufeffé\r\n' }, binaryFiles: { 'charts/db.tgz': 'H4sA' } });
  expect(component.spec).toEqual({ sourceRef: { blueprint: { name: blueprint.metadata.name } }, values: { n: 1 }, suspend: false });
});

const withFolder = (prepare) => () => {
  prepare();
  confined().addComponent('Web', { namespace: 'a', name: 'web', source: ComponentSource.fromFolder(folder) });
};

test.each([
  [() => create({ defaultServiceAccount: '' }), /defaultServiceAccount is ''/],
  [() => create({ replicas: 0 }), /replicas is 0/],
  [() => create({ memoryLimit: Size.mebibytes(256) }), /memoryLimit is 256 MiB. Give at least 512/],
  [() => create({ metricsReaders: ['10.0.0.0'] }), /an item of metricsReaders/],
  [() => confined().addTenant('A', { namespace: 'eks-access-xds' }), /could act as its service accounts/],
  [() => confined().addTenant('A', { namespace: 'kube-system', clusterWide: true, clusterRole: 'view' }), /could act as its service accounts/],
  [() => confined().addTenant('A', { namespace: 'edge' }) && new XdsGateway(stack, 'Gateway', { cluster, namespace: 'edge' }) && setsOf(stack), /in 'edge' could act/],
  [() => create({ renderTimeout: Duration.seconds(0) }), /renderTimeout is/],
  [() => create({ allowedSourceHosts: ['https://example.test'] }), /allowedSourceHosts holds 'https:/],
  [() => create({ allowedKubeconfigHosts: [] }), /allowedKubeconfigHosts is empty/],
  [() => create({ allowedGroups: [{ namespace: 'a', name: '*' }] }), /Give one exact name/],
  [() => create() && new ComponentOperator(stack, 'Second', { cluster }), /Stack\/Operator runs in Stack\/Cluster already/],
  [() => create().addTenant('A', { namespace: 'a' }), /has no service account/],
  [() => confined().addTenant('A', { namespace: 'eks-access-operator' }), /could act as its service accounts/],
  [() => confined().addTenant('A', { namespace: 'kube-system' }), /could act as its service accounts/],
  [() => confined().addComponent('Web', fromUrl('oci://example.test/web')), /begins with https/],
  [() => confined().addComponent('Web', fromUrl('https://me:hunter2@example.test/web')), /^(?!.*hunter2).*holds a user name or a password/],
  [() => confined().addComponent('Web', fromUrl(Aws.STACK_ID)), /Give the operator allowedSourceHosts/],
  [() => confined().addComponent('Web', fromUrl(undefined, { sha256: 'abc' })), /sha256 is 'abc'/],
  [() => confined().addComponent('Web', { ...fromUrl(), spec: { interval: '1m' } }), /spec.interval is not a field that the operator implements/],
  [() => confined().addComponent('Web', { ...fromUrl(), spec: { sourceRef: {} } }), /spec.sourceRef is set by another option/],
  [() => confined().addComponent('Web', { namespace: 'a', name: 'web' }), /ComponentWeb: source is missing/],
  [withFolder(() => undefined), /is empty/],
  [withFolder(() => fs.writeFileSync(path.join(folder, 'big'), Buffer.alloc(900_000))), /more than the 1 MiB/],
  [withFolder(() => fs.symlinkSync(folder, path.join(folder, 'loop'))), /a link to a folder that holds it/],
])('bad input %# is refused', (declare, message) => {
  expect(declare).toThrow(message);
});
