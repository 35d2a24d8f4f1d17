import { CfnResource, Stack } from 'aws-cdk-lib';
import { MAX_STACK_RESOURCES } from '../../contract/assembly';

const LIMIT_CONTEXT = '@aws-cdk/core:stackResourceLimit';

const watched = new WeakSet<Stack>();

/** Gets ahead of the CDK's own error for an overfull stack, which would invite moving deployed entries. */
export function watchResourceLimit(stack: Stack): void {
  if (watched.has(stack)) {
    return;
  }
  watched.add(stack);
  stack.node.addValidation({
    validate: () => {
      const limit = Number(stack.node.tryGetContext(LIMIT_CONTEXT) ?? MAX_STACK_RESOURCES);
      const count = stack.node.findAll().filter((child) => CfnResource.isCfnResource(child) && Stack.of(child) === stack).length;
      return limit > 0 && count > limit
        ? [`This stack has ${count} resources, and CloudFormation allows ${limit}. Put new grants and nodegroups in another stack. `
          + 'To move a deployed grant, first deploy it with removalPolicy RETAIN, and then declare it there with adopt and removalPolicy DESTROY.']
        : [];
    },
  });
}
