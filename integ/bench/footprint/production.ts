import { synthesize } from './given';
import { ProductionStack } from '../../../examples/production';

synthesize((stack, vpc) => {
  new ProductionStack(stack.node.root, 'Production', { env: { account: stack.account, region: stack.region }, vpc, version: '1.34' });
});
