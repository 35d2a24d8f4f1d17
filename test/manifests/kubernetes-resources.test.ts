import * as fs from 'node:fs';
import * as os from 'node:os';
import * as path from 'node:path';
import { App, Aws, CfnParameter, Duration, Fn, Lazy, RemovalPolicy, SecretValue, Stack } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { InstanceType } from 'aws-cdk-lib/aws-ec2';
import { KubernetesVersion } from 'aws-cdk-lib/aws-eks-v2';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import * as fc from 'fast-check';
import { importedCluster, setsOf } from './sets';
import { AccessManagedCluster, KubernetesResources, SelfManagedNodegroup } from '../../src';
import { decodeDocument } from '../../src/contract/kubernetes-resources';
import { encodeManifests } from '../../src/manifests/private/document';

const object = (name, rest = {}) => ({ apiVersion: 'example.test/v1', kind: 'Widget', ...rest, metadata: { name, ...(rest as any).metadata } });

let stack;
let cluster;
beforeEach(() => ({ stack, cluster } = importedCluster()));

const declare = (manifests, props = {}, id = 'Objects') => new KubernetesResources(stack, id, { cluster, manifests, ...props });

test('the logical id and the stored properties are fixed, and there is one function with no layer', () => {
  declare([object('a')]);
  declare([object('b')], {}, 'More');
  const [{ id, properties }] = setsOf(stack);
  expect({ id, properties }).toEqual({
    id: 'ObjectsA92BA4F1',
    properties: {
      ServiceToken: expect.anything(),
      ServiceTimeout: '900',
      FormatVersion: '1',
      ClusterName: 'main',
      Digest: expect.stringMatching(/^[0-9a-f]{64}$/),
      Document: '[{"apiVersion":"example.test/v1","kind":"Widget","metadata":{"name":"a"}}]',
      Namespace: 'default',
      AdoptionPolicy: 'Never',
      DeletePolicy: 'Delete',
      Mode: 'Applied',
    },
  });
  expect(Object.values(Template.fromStack(stack).findResources('AWS::Lambda::Function')).map((each) => each.Properties.Layers)).toEqual([undefined]);
});

test('any JSON survives the trip, in ASCII that holds no dynamic reference', () => {
  const tricky = fc.dictionary(fc.constantFrom('$join', '$entries', '$token', '__proto__'),
    fc.oneof(fc.jsonValue(), fc.constant('{{{resolve:ssm:x}}')));
  const inKeyOrder = (_, value) => value && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.keys(value).sort().map((key) => [key, value[key]])) : value;
  fc.assert(fc.property(fc.array(fc.oneof(fc.jsonValue({ stringUnit: 'binary' }), tricky)), (values) => {
    const { document } = encodeManifests(stack, values);
    expect(document).not.toMatch(/[^ -~]|\{\{resolve:/);
    expect(JSON.stringify(decodeDocument(document), inKeyOrder)).toBe(JSON.stringify(values, inKeyOrder));
  }), { seed: 4 });
});

test('lazy values keep their types, and deploy-time tokens get theirs back', () => {
  const count = new CfnParameter(stack, 'Count', { type: 'Number' }).valueAsNumber;
  const spec = {
    lazy: [Lazy.number({ produce: () => 3 }), Lazy.any({ produce: () => ({ on: true }) }), `a${Lazy.string({ produce: () => 'b' })}`],
    absent: Lazy.string({ produce: () => undefined }),
    count,
    text: `${count} in ${Aws.REGION}`,
    [Aws.REGION]: Fn.getAzs(),
    optional: Fn.conditionIf('Condition', 'x', Aws.NO_VALUE),
  };
  const { document, tokens } = encodeManifests(stack, [spec]);
  const given = { '{"Ref":"Count"}': '7', '{"Ref":"AWS::Region"}': 'eu-west-1', '{"Fn::GetAZs":""}': ['a', 'b'] };
  const values = stack.resolve(tokens).map(({ Value }) => ({ Value: given[JSON.stringify(Value)] }));
  expect(decodeDocument(document, values))
    .toEqual([{ 'lazy': [3, { on: true }, 'ab'], 'count': 7, 'text': '7 in eu-west-1', 'eu-west-1': ['a', 'b'] }]);
  expect(() => decodeDocument(document, values.map(({ Value }) => ({ Value: Value === '7' ? '' : Value })))).toThrow(/manifests\[0\].count is declared as a number/);
});

test("a token from another stack is imported, and the caller's later changes do not count", () => {
  const manifest = object('a', { spec: { url: new Queue(new Stack(stack.node.root, 'Other'), 'Queue').queueUrl } });
  declare([manifest]).addManifest({ kind: 'List', items: [object('b')] });
  manifest.metadata.name = 'changed';
  const [{ objects, properties }] = setsOf(stack);
  expect(objects).toEqual([object('a', { spec: { url: '<0>' } }), object('b')]);
  expect(JSON.stringify(properties.Tokens)).toMatch(/Fn::(ImportValue|GetStackOutput)/);
});

test('what would swell the template goes to S3, with only its tokens left behind', () => {
  declare([object('large', { text: `${'x'.repeat(2_000_000)} ${Aws.REGION}` })]);
  for (let index = 0; index < 25; index++) {
    declare([object(`o${index}`, { text: `${index}`.padEnd(15_000) })], {}, `Medium${index}`);
  }
  const [large] = setsOf(stack);
  expect(large.properties).toMatchObject({
    DocumentLocation: { Key: expect.stringMatching(/\.json$/) },
    Tokens: [{ Value: { Ref: 'AWS::Region' } }],
  });
  expect(large.dependsOn).toContainEqual(expect.stringContaining('ReadManifests'));
  expect(JSON.stringify(Template.fromStack(stack)).length).toBeLessThan(300_000);
});

test('it follows nodegroups, even later ones, unless told not to or they come after it', () => {
  const app = new App();
  stack = new Stack(app, 'Stack');
  cluster = new AccessManagedCluster(stack, 'Cluster', { version: KubernetesVersion.of('1.34') });
  declare([object('a')], { waitForReady: true });
  declare([object('b')], { afterNodegroups: false }, 'Early');
  const instanceTypes = [new InstanceType('m7i.large')];
  new SelfManagedNodegroup(stack, 'Near', { cluster, instanceTypes }).node.addDependency(declare([object('c')], {}, 'Needed'));
  new SelfManagedNodegroup(new Stack(app, 'Later'), 'Far', { cluster, instanceTypes });
  expect(setsOf(stack).map(({ dependsOn }) => dependsOn.some((id) => id.startsWith('Near')))).toEqual([true, false, false]);
  Annotations.fromStack(stack).hasWarning('/Stack/Objects/Default', Match.stringLikeRegexp('Later/Far are in a stack that is deployed later'));
});

test('a secure dynamic reference gets a warning', () => {
  declare([object('a', { password: SecretValue.secretsManager('db').unsafeUnwrap() })]);
  Annotations.fromStack(stack).hasWarning('*', Match.stringLikeRegexp('does not support in custom resources'));
});

test('folders are read by name, and a bad or empty one is refused', () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'manifests-'));
  try {
    expect(() => declare([], { manifestPaths: [folder] }, 'Empty')).toThrow(/holds no manifest/);
    fs.writeFileSync(path.join(folder, 'b.yml'), `${JSON.stringify(object('b'))}\n---\n${JSON.stringify(object('c'))}`);
    fs.writeFileSync(path.join(folder, 'a.json'), JSON.stringify(object('a')));
    fs.writeFileSync(path.join(folder, 'values.txt'), 'replicas: 2');
    expect(() => declare([], { manifestPaths: [path.join(folder, 'values.txt')] }, 'Bad'))
      .toThrow(/Manifest 1 in \S+values.txt: it has no apiVersion/);
    declare([], { manifestPaths: [folder] });
    expect(setsOf(stack).at(-1).objects).toEqual(['a', 'b', 'c'].map((name) => object(name)));
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
});

const circular: any = object('loop');
circular.spec = circular;

test.each([
  [['text'], {}, /Manifest 1: it is a string/],
  [[{ apiVersion: 'v1', kind: 'Pod', metadata: { generateName: 'x-' } }], {}, /generateName/],
  [[object('a/b')], {}, /metadata.name is 'a\/b'/],
  [[object('a\n')], {}, /metadata.name is 'a\\n'.* a control character/],
  [[object('a', { kind: 'Widget ' })], {}, /kind is 'Widget '. Give a name such as ConfigMap/],
  [[object('a', { apiVersion: 'Apps/V1' })], {}, /apiVersion is 'Apps\/V1'. Give a version such as/],
  [[object('a', { metadata: { labels: { port: 80 } } })], {}, /Widget a: metadata.labels\['port'\] is a number/],
  [[object('a', { metadata: { annotations: { 'eks-access.dev/delete-policy': 'keep' } } })], {},
    /delete-policy is 'keep'. Give one of delete, orphan/],
  [[object('a', { spec: { size: NaN } })], {}, /spec.size is NaN/],
  [[circular], {}, /nested more than 200 deep, or refers to itself/],
  [[object('a', { zones: ['x', ...Fn.getAzs()] })], {}, /an item of a list token/],
  [[object('a'), object('a', { apiVersion: 'example.test/v2' })], {}, /Widget a is declared twice/],
  [[object('taken', { metadata: { namespace: 'default' } })], {}, /is declared by Stack\/First\/Default too/],
  [Array.from({ length: 5001 }, (_, index) => object(`o${index}`)), {}, /the most in one set is 5000/],
  [[], { namespace: 'Team_A' }, /namespace is 'Team_A'/],
  [[], { timeout: Duration.hours(1) }, /timeout is 1 hour/],
  [[], { removalPolicy: RemovalPolicy.SNAPSHOT }, /Give DESTROY or RETAIN/],
])('bad input %# is refused', (manifests, props, message) => {
  declare([object('taken')], {}, 'First');
  expect(() => {
    declare(manifests, props);
    setsOf(stack);
  }).toThrow(message);
});
