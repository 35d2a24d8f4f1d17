import * as path from 'node:path';
import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { AwsSolutionsChecks } from 'cdk-nag';
import { ENV, newApp, newStack, properties } from './app';
import { ProductionStack } from '../examples/production';
import { addExamples } from '../examples/stacks';
import { EksctlCluster } from '../src';

function examples(app = newApp()) {
  const stacks = addExamples(app);
  const eksctl = new Stack(app, 'Eksctl');
  new EksctlCluster(eksctl, 'Default', { file: path.join(__dirname, '../examples/cluster.yaml') });
  return [...stacks, eksctl];
}

const templates = () => Object.fromEntries(examples().map((stack) => [stack.stackName, Template.fromStack(stack).toJSON()]));
const first = templates();

// A logical id that changes here replaces a resource in every user's stack.
test.each(Object.keys(first))('the template of %s is pinned', (name) => {
  // The hashes of the bundles change with their source.
  expect(JSON.parse(JSON.stringify(first[name]).replace(/[0-9a-f]{64}/g, 'HASH'))).toMatchSnapshot();
});

test('a second synth gives the same bytes', () => {
  expect(JSON.stringify(templates())).toBe(JSON.stringify(first));
});

test("of cdk-nag's AwsSolutions rules, only those that are the user's choice remain", () => {
  const app = newApp();
  examples(app);
  app.synth();
  const rules = new AwsSolutionsChecks().validateScope(app).violations.map(({ ruleName }) => ruleName);
  // docs/reference/cluster.md explains each.
  expect([...new Set(rules)].sort()).toEqual(['AwsSolutions-AS3', 'AwsSolutions-EKS1', 'AwsSolutions-VPC7']);
});

test('the production example has one function, no layer, and no finding of cdk-nag', () => {
  const app = newApp();
  const stack = new ProductionStack(app, 'Production', { env: ENV, vpc: new ec2.Vpc(newStack(app, 'Network'), 'Vpc'), version: '1.35' });
  expect(properties(stack, 'AWS::Lambda::Function').map(({ Layers }) => Layers)).toEqual([undefined]);
  expect(new AwsSolutionsChecks().validateScope(stack).violations).toEqual([]);
});
