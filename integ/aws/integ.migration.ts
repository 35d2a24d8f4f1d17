/** A cluster on real EKS goes from CONFIG_MAP to API. After each deployment, everyone must have what they had, at the first try. */
import { ExpectedResult, IntegTest, Match } from '@aws-cdk/integ-tests-alpha';
import { App, Stack } from 'aws-cdk-lib';
import { Checks, PATHS } from './checks';
import { Base, CLUSTER_NAME, STACK_NAME, STEPS, Step } from './migration';

const app = new App();
const base = new Base(app, `${STACK_NAME}Base`);
const stacks: Stack[] = [base];
STEPS.forEach(([mode], index) => {
  const step = new Step(app, base, index);
  step.addDependency(stacks.at(-1)!);
  stacks.push(step, new Checks(app, `${STACK_NAME}Checks${index}`, step, {
    clusterName: CLUSTER_NAME,
    mode,
    // Only the first node needs time, to boot.
    patienceSeconds: index === 0 ? 600 : 0,
    checks: [...base.checks, { roleArn: base.admin.roleArn, path: PATHS.nodes, ready: 1 }],
  }));
});

const { assertions } = new IntegTest(app, `${STACK_NAME}Test`, { testCases: stacks, stackUpdateWorkflow: false });
const entries = assertions.awsApiCall('EKS', 'listAccessEntries', { clusterName: CLUSTER_NAME });
entries.expect(ExpectedResult.objectLike({ accessEntries: Match.arrayWith([base.admin.roleArn]) }));
Stack.of(entries).addDependency(stacks.at(-1)!);
