import { Stack } from 'aws-cdk-lib';
import * as eks from 'aws-cdk-lib/aws-eks-v2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as s3 from 'aws-cdk-lib/aws-s3';
import { KubernetesResources, ManagedNodegroup, WorkloadIdentity, WorkloadIdentityType } from '../../src';
import { ENV, existingCluster, flatten, importedRole, newApp, newCluster, newStack, only, properties, resources, warningIds, warnings } from '../app';

const ASSOCIATION = 'AWS::EKS::PodIdentityAssociation';
const API = { namespace: 'shop', serviceAccountName: 'api' };
const IRSA = { type: WorkloadIdentityType.IRSA };
const trustOf = (stack: Stack, id: RegExp) => Object.entries(resources(stack, 'AWS::IAM::Role')).find(([key]) => id.test(key))![1].Properties.AssumeRolePolicyDocument;
const addons = (stack: Stack) => properties(stack, 'AWS::EKS::Addon').map(({ AddonName }) => AddonName);

function identity(props = {}, clusterProps = {}, id = 'Api') {
  const stack = newStack();
  const cluster = newCluster(stack, { clusterName: 'main', ...clusterProps });
  return { stack, cluster, api: new WorkloadIdentity(stack, id, { cluster, ...API, ...props }) };
}

test('by default it is Pod Identity, with the agent, no function, and a role that trusts one service account', () => {
  const { stack, api } = identity();
  s3.Bucket.fromBucketName(stack, 'Bucket', 'orders').grantRead(api);
  const [{ Action, Principal, Condition }] = trustOf(stack, /^ApiRole/).Statement;
  expect([Action, Principal]).toEqual([['sts:AssumeRole', 'sts:TagSession'], { Service: 'pods.eks.amazonaws.com' }]);
  expect(Object.values(Condition.StringEquals).map(flatten)).toEqual(['arn:aws:eks:us-east-1:111122223333:cluster/main', 'shop', 'api']);
  expect(only(stack, 'AWS::IAM::Policy').Properties.Roles).toEqual([{ Ref: expect.stringMatching(/^ApiRole/) }]);
  expect(only(stack, ASSOCIATION).DependsOn).toEqual([only(stack, 'AWS::EKS::Addon').id]);
  expect(properties(stack, 'AWS::Lambda::Function')).toEqual([]);
});

test('the agent is added once, and only where nodes need it', () => {
  const own = identity();
  new WorkloadIdentity(own.stack, 'Second', { cluster: own.cluster, ...API, serviceAccountName: 'web' });
  new eks.Addon(own.stack, 'Later', { cluster: own.cluster, addonName: 'eks-pod-identity-agent' });
  const mixed = identity({}, { autoMode: {} });
  new ManagedNodegroup(mixed.stack, 'Nodes', { cluster: mixed.cluster });
  expect([own, identity({}, { autoMode: {} }), mixed].map(({ stack }) => addons(stack).length)).toEqual([1, 0, 1]);
});

test.each([[undefined, 0, ['podIdentityAgent']], [true, 1, []], [false, 0, []]])('on an existing cluster, installAgent %s', (installAgent, count, ids) => {
  const stack = newStack();
  new WorkloadIdentity(stack, 'Api', { cluster: existingCluster(stack), ...API, installAgent });
  expect([addons(stack).length, warningIds(stack)]).toEqual([count, ids]);
});

test("a rename keeps the association's id, and a second identity names both", () => {
  const { stack, cluster } = identity();
  expect(() => new WorkloadIdentity(stack, 'Twin', { cluster, ...API, ...IRSA })).toThrow(/^Stack\/Twin: the service account shop\/api .* Stack\/Api too/);
  expect(only(identity({}, {}, 'Renamed').stack, ASSOCIATION).id).toBe('PodIdentityShopApi' + only(identity().stack, ASSOCIATION).id.slice(-12));
});

test('IRSA writes the issuer into the keys of the trust policy with no function of its own, and annotates the account', () => {
  const trust = JSON.parse(flatten(trustOf(identity({ ...IRSA, createServiceAccount: false }).stack, /^ApiRole/)));
  expect(trust.Statement[0].Condition).toEqual({ StringEquals: { '<Fn::Select>:aud': 'sts.amazonaws.com', '<Fn::Select>:sub': 'system:serviceaccount:shop:api' } });
  const { stack } = identity(IRSA);
  expect(only(stack, 'Custom::EksAccessKubernetesResources').Properties.Document).toContain('eks.amazonaws.com/role-arn');
  expect([addons(stack), properties(stack, ASSOCIATION), properties(stack, 'AWS::Lambda::Function').length]).toEqual([[], [], 1]);
});

test('a service account waits for the manifests that declare its namespace', () => {
  const { stack, cluster } = identity({ createServiceAccount: true });
  new KubernetesResources(stack, 'Namespaces', { cluster, manifests: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } }] });
  const sets = Object.entries(resources(stack, 'Custom::EksAccessKubernetesResources'));
  expect(sets.find(([id]) => id.startsWith('Api'))![1].DependsOn).toContainEqual(expect.stringMatching(/^Namespaces/));
});

test.each([
  [{}, { StringEquals: expect.objectContaining({ 'aws:RequestTag/kubernetes-service-account': 'api' }) }],
  [{ sessionTags: false }, { StringLike: { 'sts:ExternalId': 'us-east-1/111122223333/main/shop/api' } }],
])('a target role in another account trusts this role alone, and gets the grants (%j)', (props, condition) => {
  const app = newApp();
  const [stack, data] = [newStack(app), new Stack(app, 'Data', { env: { ...ENV, account: '444455556666' } })];
  const targetRole = new iam.Role(data, 'Reader', { roleName: 'reader', assumedBy: new iam.AccountRootPrincipal() });
  const api = new WorkloadIdentity(stack, 'Api', { cluster: newCluster(stack, { clusterName: 'main' }), ...API, targetRole, ...props });
  s3.Bucket.fromBucketName(data, 'Bucket', 'orders').grantRead(api);
  const { Condition } = trustOf(data, /^Reader/).Statement[1];
  const { RoleName } = properties(stack, 'AWS::IAM::Role').find((role) => role.RoleName);
  expect([flatten(Condition.ArnEquals['aws:PrincipalArn']), Condition]).toEqual([`arn:aws:iam::111122223333:role/${RoleName}`, expect.objectContaining(condition)]);
  expect(only(stack, 'AWS::IAM::Policy').Properties.PolicyDocument.Statement[0].Action).toEqual(['sts:AssumeRole', 'sts:TagSession']);
  expect(flatten(only(stack, ASSOCIATION).Properties.TargetRoleArn)).toBe('arn:aws:iam::444455556666:role/reader');
  expect(JSON.stringify(only(data, 'AWS::IAM::Policy'))).toContain('s3:GetObject');
});

test('a session policy turns the tags off, and the trust no longer asks for them', () => {
  const sessionPolicy = new iam.PolicyDocument({ statements: [new iam.PolicyStatement({ actions: ['s3:GetObject'], resources: ['*'] })] });
  const { stack } = identity({ sessionPolicy });
  expect(only(stack, ASSOCIATION).Properties).toMatchObject({ DisableSessionTags: true, Policy: expect.stringContaining('"s3:GetObject"') });
  expect(Object.keys(trustOf(stack, /^ApiRole/).Statement[0].Condition.ArnEquals)).toEqual(['aws:SourceArn']);
});

test('an imported role gets a warning with the statement that it needs', () => {
  const stack = newStack();
  new WorkloadIdentity(stack, 'Api', { cluster: newCluster(stack), ...API, role: importedRole(stack, 'api') });
  expect(warnings(stack)).toContainEqual(expect.stringMatching(/It needs: .*kubernetes-namespace":"shop".*pods\.eks\.amazonaws\.com/));
});

test.each([
  [{ serviceAccountName: 'Api' }, /serviceAccountName is "Api"/],
  [{ serviceAccountName: 'api-*' }, /only IRSA takes \*/],
  [{ namespace: undefined }, /namespace/],
  [{ ...IRSA, sessionTags: false }, /sessionTags is for Pod Identity/],
  [{ labels: { a: 'b' } }, /Set createServiceAccount/],
])('%j is refused', (props, message) => {
  expect(() => identity(props)).toThrow(message);
});

test('without kubectl, the errors say what to use', () => {
  const { cluster } = identity();
  expect(() => cluster.addServiceAccount('A')).toThrow('Use WorkloadIdentity');
  expect(() => cluster.addHelmChart('A', { chart: 'a' })).toThrow("ComponentOperator's addHelmChart()");
});

test.each([['role', IRSA], ['targetRole', {}]])('the statement for an imported %s is plain JSON, and names the role', (prop, type) => {
  const stack = newStack();
  const arn = 'arn:aws:iam::444455556666:role/data';
  const cluster = newCluster(stack, { clusterName: 'main' });
  new WorkloadIdentity(stack, 'Api', { cluster, ...API, ...type, [prop]: iam.Role.fromRoleArn(stack, 'Data', arn) });
  const text = warnings(stack).find((each) => each.includes(arn))!;
  expect(JSON.stringify(JSON.parse(/\{.*\}/.exec(text)![0]))).not.toMatch(/Fn::|Token|AWS::Partition/);
});

test('a resource of another account can be granted to it', () => {
  const { stack, api } = identity();
  const other = new Stack(stack.node.root, 'Other', { env: { ...ENV, account: '444455556666' } });
  new s3.Bucket(other, 'Data', { bucketName: 'data' }).grantRead(api);
  expect(JSON.stringify(only(other, 'AWS::S3::BucketPolicy'))).toContain(':iam::111122223333:role/');
});
