import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { App, Aws, Lazy, Stack } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { Role } from 'aws-cdk-lib/aws-iam';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { AccessManagedCluster, ComponentOperator, ComponentSource, FluxSourceKind } from '../../src';
import { HostAllowList } from '../../src/runtime/operator/hosts';
import { importedCluster, setsOf } from '../manifests/sets';

let stack;
let operator;

function start({ stack: given, cluster }) {
  stack = given;
  operator = new ComponentOperator(stack, 'Operator', { cluster, image: 'example.test/operator:1', defaultServiceAccount: 'deployer' });
}

function startWithOwnCluster() {
  const own = new Stack(new App(), 'Stack', { env: { account: '111122223333', region: 'eu-west-1' } });
  start({ stack: own, cluster: new AccessManagedCluster(own, 'Cluster', { version: KubernetesVersion.of('1.34') }) });
}

const add = (source) => operator.addComponent('Web', { namespace: 'a', name: 'web', source });
const setNamed = (name) => setsOf(stack).find(({ id }) => id.startsWith(`Operator${name}`));
const allowed = () => setNamed('Controller').objects.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].args
  .flatMap((argument) => argument.split('--allow-source-host=')[1] ?? []);
const allows = (namespace, url) => new HostAllowList('--flag', allowed()).for(namespace).allows(new URL(url));
const statements = () => Object.entries(Template.fromStack(stack).findResources('AWS::IAM::Policy'))
  .filter(([id]) => id.includes('SourceRole')).flatMap(([, policy]) => policy.Properties.PolicyDocument.Statement);

beforeEach(() => start(importedCluster()));

test('addHelmChart installs as a platform tenant, after it, and waits', () => {
  const options = { repository: 'https://charts.example.test', chart: 'metrics-server', version: '3.x', namespace: 'kube-system' };
  operator.addHelmChart('Metrics', { ...options, values: { region: Aws.REGION } });
  operator.addHelmChart('Again', { ...options, namespace: 'other' });
  const [chart, tenant] = [setNamed('ChartMetrics'), setNamed('TenantHelmCharts')];
  expect(chart.objects).toMatchObject([{
    metadata: { namespace: 'eks-access-platform', name: 'kube-system-metrics-server' },
    spec: {
      sourceRef: { helmRepository: { url: options.repository, chart: 'metrics-server', version: '3.x' } },
      namespace: 'kube-system',
      name: 'metrics-server',
      values: { region: '<0>' },
    },
  }]);
  expect(Template.fromStack(stack).toJSON().Resources[chart.id].Properties.Mode).toBe('Ready');
  expect(chart.dependsOn).toContain(tenant.id);
  expect(tenant.objects).toContainEqual(expect.objectContaining({ kind: 'ClusterRoleBinding' }));
  expect(allows('eks-access-platform', 'https://charts.example.test/index.yaml')).toBe(true);
});

test("a registry's blob hosts are allowed to the Component's namespace alone", () => {
  operator.addHelmChart('Karpenter', { repository: 'oci://public.ecr.aws/karpenter', chart: 'karpenter', namespace: 'kube-system' });
  add(ComponentSource.fromOciRepository('oci://registry.example.test/web', { additionalHosts: ['blobs.example.test'] }));
  const [ecr, blobs] = ['https://d1.cloudfront.net/', 'https://blobs.example.test/'];
  expect([allows('eks-access-platform', ecr), allows('a', ecr), allows('a', blobs), allows('b', blobs)]).toEqual([true, false, true, false]);
});

test.each([
  [ComponentSource.fromGitRepository('https://git.example.test/a.git', { semver: '1.x', secretName: 'login' }),
    { gitRepository: { url: 'https://git.example.test/a.git', ref: { semver: '1.x' }, secretRef: { name: 'login' } } }, ['git.example.test:443']],
  [ComponentSource.fromOciRepository('oci://registry.example.test/a/b', { tag: 'v1', insecure: true }),
    { ociRepository: { url: 'oci://registry.example.test/a/b', ref: { tag: 'v1' }, insecure: true } }, ['registry.example.test:80']],
  [ComponentSource.fromFlux(FluxSourceKind.HELM_CHART, 'podinfo'), { fluxHelmChart: { name: 'podinfo' } }, []],
])('source %# becomes its field', (source, sourceRef, hosts) => {
  add(source);
  expect([setNamed('ComponentWeb').objects[0].spec.sourceRef, allowed()]).toEqual([sourceRef, hosts]);
});

test("an asset is read by a role that trusts the tenant's account and may read that one object", () => {
  startWithOwnCluster();
  add(ComponentSource.fromAsset(path.join(__dirname, '../../integ/upgrade/chart')));
  const { objects: [{ spec: { sourceRef: { s3Object } } }], dependsOn } = setNamed('ComponentWeb');
  expect(s3Object).toMatchObject({ bucket: 'cdk-hnb659fds-assets-111122223333-eu-west-1', region: 'eu-west-1', roleArn: '<0>' });
  expect(statements()).toHaveLength(1);
  expect(JSON.stringify(statements()[0].Resource)).toContain(`/${s3Object.key}`);
  expect(dependsOn).toContainEqual(expect.stringContaining('SourceRoleDefaultPolicy'));
  expect(allowed()).toEqual([`${s3Object.bucket}.s3.amazonaws.com`]);

  const [, role] = Object.entries(Template.fromStack(stack).findResources('AWS::IAM::Role')).find(([id]) => id.includes('SourceRole'));
  const trust = JSON.parse(role.Properties.AssumeRolePolicyDocument['Fn::Join'][1].map((part) => typeof part === 'string' ? part : 'X').join(''));
  expect(trust.Statement).toMatchObject([{ Condition: { StringEquals: { 'X:aud': 'sts.amazonaws.com', 'X:sub': 'system:serviceaccount:a:deployer' } } }]);
});

test('an object in a bucket, and a chart in ECR, get a role that may read them', () => {
  startWithOwnCluster();
  add(ComponentSource.fromBucket(Bucket.fromBucketName(stack, 'Bucket', 'charts'), 'web.tgz', { versionId: '7' }));
  operator.addHelmChart('Own', { repository: `oci://${Aws.ACCOUNT_ID}.dkr.ecr.${Aws.REGION}.amazonaws.com/charts`, chart: 'own', namespace: 'own' });
  const text = JSON.stringify(statements());
  ['s3:GetObjectVersion', ':::charts/web.tgz', 'ecr:GetAuthorizationToken', ':repository/charts/own'].forEach((part) => expect(text).toContain(part));
  expect(allowed().join()).toContain('starport-layer-bucket');
});

const CHART = path.join(__dirname, '../../integ/upgrade/chart');
const chart = (options) => () => operator.addHelmChart('A', { repository: 'https://example.test', chart: 'a', namespace: 'a', ...options });

test('a spec may hold tokens of any type', () => {
  const [text, list] = [Lazy.string({ produce: () => '5m' }), Lazy.any({ produce: () => [] })];
  chart({ version: Aws.REGION, spec: { timeout: text, ignore: list, rollback: { toRevision: Lazy.number({ produce: () => 1 }) } } })();
  expect(setNamed('ChartA').objects[0].spec).toHaveProperty('timeout');
});

test('a private key in a folder is warned of', () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'source-'));
  fs.writeFileSync(path.join(folder, 'keys.txt'), '# created\nAGE-SECRET-KEY-1EXAMPLE\n');
  add(ComponentSource.fromFolder(folder));
  fs.rmSync(folder, { recursive: true });
  Annotations.fromStack(stack).hasWarning('*', Match.stringLikeRegexp('keys.txt holds a private age key'));
});

test.each([
  [chart({ spec: { rollback: { onfailure: true } } }), /spec.rollback.onfailure is not a field.*onFailure/],
  [chart({ spec: { crds: 'CreateReplace' } }), /Give one of Update, Create, Skip/],
  [chart({ spec: { timeout: '5 minutes' } }), /spec.timeout is '5 minutes'/],
  [chart({ spec: { ignore: [{ paths: ['spec.replicas'] }] } }), /spec.ignore\[0\].paths\[0\] is/],
  [chart({ spec: { valuesFrom: [{ key: 'a' }] } }), /spec.valuesFrom\[0\].name is missing/],
  [chart({ values: 'a: b' }), /spec.values is a string. Give a map/],
  [chart({ version: 1.2 }), /version is a number. Give a string/],
  [chart({ version: 'latest' }), /version is 'latest'/],
  [chart({ chart: 'bitnami/redis' }), /the chart's name alone/],
  [() => operator.addComponent('A', { namespace: 'a', name: 'a', source: ComponentSource.fromFolder(CHART), path: 'nope' }), /no such folder/],
  [() => add(ComponentSource.fromAsset(path.join(CHART, 'Chart.yaml'), { role: Role.fromRoleName(stack, 'Role', 'a') })), /Give a folder, or a/],
  [() => add(ComponentSource.fromGitRepository('ssh://git@example.test/a.git')), /begins with https/],
  [() => add(ComponentSource.fromGitRepository('https://example.test/a.git', { branch: 'main', tag: 'v1' })), /has branch and tag. Give one/],
  [() => add(ComponentSource.fromGitRepository('https://example.test/a.git', { commit: 'abc123' })), /commit is 'abc123'/],
  [() => add(ComponentSource.fromOciRepository('oci://example.test/a:1.0')), /the tag or the digest as an option/],
  [() => add(ComponentSource.fromUrl('https://example.test/a', { additionalHosts: ['https://b'] })), /additionalHosts holds/],
  [() => operator.addHelmChart('A', { repository: 'example.test', chart: 'a', namespace: 'a' }), /begins with https:.. or http:.. or oci/],
  [() => operator.addHelmChart('A', { repository: 'https://example.test', chart: 'a' }), /needs repository, chart and namespace/],
])('bad input %# is refused', (declare, message) => expect(declare).toThrow(message));
